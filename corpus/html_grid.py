"""An HTML table as a grid, by the HTML standard's algorithm for forming a table."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from lxml import etree

from tablelink.corpus.html_document import Document
from tablelink.corpus.html_text import (
    BREAK,
    CELL,
    END_LINK,
    LINK,
    Gatherer,
    alternative_text,
    tidy,
    unmark,
)
from tablelink.corpus.html_tree import Element
from tablelink.corpus.limits import MAX_COLSPAN, MAX_ROWSPAN, check_cells, check_text
from tablelink.corpus.shape import arrange, is_numeric
from tablelink.corpus.table import Table

_GROUPS = ("thead", "tbody", "tfoot")
_CELLS = ("td", "th")
_NOT_ROWS = ("caption", "colgroup", "col", "script", "style", "template")
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)")
_DIGITS = re.compile(r"\s*\+?(\d{1,9})", re.ASCII)


@dataclass
class Cells:
    """A table's cells in document order, before they are laid out."""

    text: Gatherer
    rows: list[Element] = field(default_factory=list)
    # For each row, the number of cells up to its end, and the row at which its group ends.
    ends: list[int] = field(default_factory=list)
    group_ends: list[int] = field(default_factory=list)
    # By a cell's number.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    images: dict[int, Element] = field(default_factory=dict)
    th: set[int] = field(default_factory=set)


def read_grid(element: Element, document: Document) -> Table:
    """A table's grid, header and body. Raises InputError if it is past a limit."""
    cells = _gather(element, links=True)
    texts = tidy("".join(cells.text.pieces)).split(CELL)[:-1]
    table = Table()
    slots = _place(cells, table)
    unmark_cells(texts, slots, cells.text.hrefs, document, table)
    table.grid = _fill(cells, texts, slots)
    headings, banners, labelled = _roles(cells, texts, len(table.grid[0]) if table.grid else 0)
    is_infobox = "infobox" in element.get("class", "") and headings <= banners
    arrange(table, headings, banners, labelled or is_infobox)
    return table


def read_menu_grid(element: Element) -> Table:
    """Only the text of a navigation table, in case a target points into it."""
    cells = _gather(element, links=False)
    texts = tidy("".join(cells.text.pieces).replace(BREAK, " ")).split(CELL)[:-1]
    table = Table(layout=True)
    table.grid = _fill(cells, texts, _place(cells, table))
    table.body = [number for number, row in enumerate(table.grid) if any(row)]
    return table


def _row_groups(table: Element) -> tuple[list[list[Element]], bool]:
    """The rows of each <thead>, <tbody> and <tfoot>, and whether anything else is among them."""
    groups: list[list[Element]] = [[]]
    stray = False
    for child in table:
        tag = child.tag
        if tag == "tr":
            groups[-1].append(child)
        elif tag in _GROUPS:
            groups += [child.findall("tr"), []]
            stray |= len(groups[-2]) != len(child)
        else:
            stray |= tag not in _NOT_ROWS
    return groups, stray


def _gather(table: Element, links: bool) -> Cells:
    cells = _gather_rows(table, links)
    if cells.text.misnested:
        _renest(table)
        return _gather_rows(table, links)
    return cells


def _gather_rows(table: Element, links: bool) -> Cells:
    cells = Cells(Gatherer(links))
    text = cells.text
    append = text.pieces.append
    groups, text.misnested = _row_groups(table)
    number = 0
    for group in groups:
        cells.rows += group
        cells.group_ends += [len(cells.rows)] * len(group)
        for row in group:
            for cell in row:
                tag = cell.tag
                if tag != "td":
                    if tag != "th":
                        text.misnested |= tag not in _NOT_ROWS
                        continue
                    cells.th.add(number)
                names = cell.keys()
                if names and ("colspan" in names or "rowspan" in names):
                    cells.spans[number] = _spans(cell.get("rowspan", ""), cell.get("colspan", ""))
                if len(cell):
                    text.add(cell)
                    if text.image is not None:
                        cells.images[number], text.image = text.image, None
                elif content := cell.text:
                    append(content)
                append(CELL)
                number += 1
            cells.ends.append(number)
    return cells


@lru_cache(maxsize=1024)
def _spans(rowspan: str, colspan: str) -> tuple[int, int]:
    """A cell's height and width. A rowspan of 0 reaches the end of its group of rows."""
    down, along = _DIGITS.match(rowspan), _DIGITS.match(colspan)
    height = min(int(down[1]) or MAX_ROWSPAN, MAX_ROWSPAN) if down else 1
    return height, min(int(along[1]) or 1, MAX_COLSPAN) if along else 1


def _renest(table: Element) -> None:
    """Puts rows and cells where a browser does: lxml leaves them inside unclosed tags and forms."""
    # Each part, with the tag of the row or group that it lies in.
    parts, pending = [], [(child, "") for child in reversed(table)]
    while pending:
        element, within = pending.pop()
        if element.tag in (*_GROUPS, "tr", *_CELLS):
            parts.append((element, within))
            within = within if element.tag in _CELLS else element.tag
        if element.tag not in ("table", "template"):
            pending.extend((child, within) for child in reversed(element))
    # Innermost first, so that no subtree is moved twice.
    for part, _ in reversed(parts):
        part.getparent().remove(part)
    group, row, implied = table, None, False
    for part, within in parts:
        if part.tag in _GROUPS:
            table.append(group := part)
            row = None
        elif part.tag == "tr":
            group = group if within else table
            group.append(row := part)
            implied = False
        else:
            if row is None or (within != "tr" and not implied):
                row, implied = etree.SubElement(group, "tr"), True
            row.append(part)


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
            text = text.strip()
            spans = [(0, len(text))]
        else:
            text, breaks, spans = unmark(marked)
            table.breaks += [(row, col, at) for at in breaks]
        texts[number] = text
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


def _roles(cells: Cells, texts: list[str], width: int) -> tuple[set[int], set[int], bool]:
    """The arguments of `shape.arrange`, from the markup."""
    headings: set[int] = set()
    banners, labels, others = set(), 0, 0
    start, at_top, wide = 0, True, max(width - 1, 2)
    for row, end in enumerate(cells.ends):
        if start == end:
            continue
        spans = cells.spans.get(start)
        if spans and spans[1] >= wide and not any(texts[start + 1 : end]):
            banners.add(row)
        if at_top and any(texts[start:end]):
            # Bold text under a header of <th> is a winner or a total.
            bold_counts = not cells.th or headings <= banners
            if _is_heading(cells, row, range(start, end), texts, bold_counts):
                headings.add(row)
            elif row not in banners:
                at_top = False
        elif headings - banners and _is_subheader(cells, texts, start, end):
            banners.add(row)
        if end - start > 1 and row not in headings and row not in banners:
            if (
                start in cells.th
                or texts[start].endswith((":", "："))
                or (
                    width == 2
                    and not headings - banners
                    and _is_bold(cells.rows[row][0], texts[start])
                )
            ):
                labels += 1
            else:
                others += 1
        start = end
    return headings, banners, labels > 3 * others


def _is_subheader(cells: Cells, texts: list[str], start: int, end: int) -> bool:
    """Whether a row among the data names the columns anew."""
    if start not in cells.th or end - start < 2 or not cells.th.issuperset(range(start, end)):
        return False
    return all(texts[start:end]) and not any(map(is_numeric, texts[start:end]))


def _is_heading(cells: Cells, row: int, numbers: range, texts: list[str], bold: bool) -> bool:
    element = cells.rows[row]
    if element.getparent().tag == "thead" or cells.th.issuperset(numbers):
        return True
    filled = [number for number in numbers if texts[number]]
    # A label whose value is missing is no header, and a plain corner does not spoil one.
    if len(numbers) == 2 and filled == [numbers[0]]:
        return False
    if cells.th.issuperset(filled[len(filled) > 2 :]):
        return True
    own = zip(numbers, element.iterchildren(*_CELLS), strict=True)
    return bold and all(_is_bold(cell, texts[number]) for number, cell in own if texts[number])


def _is_bold(cell: Element, text: str) -> bool:
    if _BOLD_STYLE.search(cell.get("style", "")):
        return True
    bold = "".join("".join(part.itertext()) for part in cell.iter("b", "strong"))
    return len("".join(bold.split())) >= len(text.replace(" ", "").rstrip(":*")) > 0
