"""An HTML table as a grid, by the HTML standard's algorithm for forming a table."""

from tablelink.corpus.html.document import Document
from tablelink.corpus.html.phone_labels import find_phone_labels
from tablelink.corpus.html.roles import find_roles
from tablelink.corpus.html.table_cells import Cells, gather_cells
from tablelink.corpus.html.tree import Element
from tablelink.corpus.html.visible_text import (
    BREAK,
    CELL,
    END_LINK,
    LINK,
    alternative_text,
    tidy,
    unmark,
)
from tablelink.corpus.limits import check_cells, check_text
from tablelink.corpus.shape import arrange
from tablelink.corpus.table import Table


def read_grid(element: Element, document: Document) -> Table:
    """A table's grid, header and body. Raises InputError if it is past a limit."""
    cells = gather_cells(element, links=True)
    table, slots = _arranged(element, cells, document)
    if labels := find_phone_labels(cells, slots, table):
        for label in labels:
            label.set("hidden", "")
            label.tail = (label.tail or "").lstrip().lstrip(":：")
        table, _ = _arranged(element, gather_cells(element, links=True), document)
    return table


def _arranged(
    element: Element, cells: Cells, document: Document
) -> tuple[Table, list[tuple[int, int]]]:
    texts = tidy("".join(cells.text.pieces)).split(CELL)[:-1]
    table = Table()
    slots = _place(cells, table)
    unmark_cells(texts, slots, cells.text.hrefs, document, table)
    table.grid = _fill(cells, texts, slots)
    headings, banners, labelled = find_roles(cells, texts, len(table.grid[0]) if table.grid else 0)
    is_infobox = "infobox" in element.get("class", "") and headings <= banners
    arrange(table, headings, banners, labelled or is_infobox)
    return table, slots


def read_menu_grid(element: Element) -> Table:
    """Only the text of a navigation table, in case a target points into it."""
    cells = gather_cells(element, links=False)
    texts = tidy("".join(cells.text.pieces).replace(BREAK, " ")).split(CELL)[:-1]
    table = Table(layout=True)
    table.grid = _fill(cells, texts, _place(cells, table))
    table.body = [number for number, row in enumerate(table.grid) if any(row)]
    return table


def _place(cells: Cells, table: Table) -> list[tuple[int, int]]:
    """Each cell's top-left slot. Sets `table.spans`, cut to the rows that exist."""
    slots, spans = [], cells.spans
    if not spans:
        widths = [end - start for start, end in zip([0, *cells.ends], cells.ends, strict=False)]
        check_cells(max(widths, default=0) * len(widths))
        return [(row, col) for row, width in enumerate(widths) for col in range(width)]
    # For each column, the first row that no cell from above reaches.
    free_from: dict[int, int] = {}
    start = area = 0
    for row, end in enumerate(cells.ends):
        col = 0
        for number in range(start, end):
            while col in free_from and free_from[col] > row:
                col += 1
            slots.append((row, col))
            if number in spans:
                height, width = spans[number]
                height = min(height, cells.group_ends[row] - row)
                spans[number] = height, width
                area += height * width
                check_cells(area)
                if height > 1:
                    for below in range(col, col + width):
                        free_from[below] = max(free_from.get(below, 0), row + height)
                col += width
            else:
                col += 1
        check_cells(col * len(cells.ends))
        start = end
    table.spans = [(*slots[number], *size) for number, size in spans.items() if size != (1, 1)]
    return slots


def unmark_cells(
    texts: list[str],
    slots: list[tuple[int, int]],
    hrefs: list[str],
    document: Document,
    table: Table,
) -> None:
    """Moves the marks in `texts` to the table's breaks and anchors."""
    links, resolve = iter(hrefs), document.resolve
    for number, marked in enumerate(texts):
        if LINK not in marked and BREAK not in marked:
            continue
        row, col = slots[number]
        text = marked[1:-1]
        # Most marked cells are one link.
        if marked[0] == LINK and marked[-1] == END_LINK and text.isprintable():
            texts[number] = text = text.strip()
            if (url := resolve(next(links, "#"))) and text:
                table.anchors.append((row, col, 0, len(text), url))
            continue
        texts[number], breaks, spans = unmark(marked)
        if breaks:
            table.breaks += [(row, col, at) for at in breaks]
        for (start, end), href in zip(spans, links, strict=False):
            if start < end and (url := resolve(href)):
                table.anchors.append((row, col, start, end, url))


def _fill(cells: Cells, texts: list[str], slots: list[tuple[int, int]]) -> list[list[str]]:
    for number, image in cells.images.items():
        texts[number] = texts[number] or alternative_text(image)
    repeated = sum(len(texts[number]) * h * w for number, (h, w) in cells.spans.items())
    check_text(repeated, max(map(len, texts), default=0))
    if not cells.spans:
        grid = [texts[start:end] for start, end in zip([0, *cells.ends], cells.ends, strict=False)]
        width = max(map(len, grid), default=0)
        return [row if len(row) == width else row + [""] * (width - len(row)) for row in grid]
    last = [end - 1 for end in cells.ends if end]
    width = max(slots[number][1] + cells.spans.get(number, (1, 1))[1] for number in last)
    grid = [[""] * width for _ in cells.ends]
    for number, (height, along) in cells.spans.items():
        row, col = slots[number]
        for below in grid[row : row + height]:
            below[col : col + along] = [texts[number]] * along
    for (row, col), text in zip(slots, texts, strict=True):
        grid[row][col] = text
    return grid
