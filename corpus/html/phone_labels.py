"""Column headers that a page repeats in every cell, to show when a phone stacks the cells."""

from collections import defaultdict

from tablelink.corpus.html.table_cells import CELL_TAGS, Cells
from tablelink.corpus.html.tree import Element
from tablelink.corpus.table import Table

_COLONS = ":："
# How many rows of data are looked at to see whether a table may have such labels.
_SAMPLE = 2


def find_phone_labels(cells: Cells, slots: list[tuple[int, int]], table: Table) -> list[Element]:
    """The elements that start most of a column's cells with its header.

    "<b>Lake</b> Como" under "Lake" is a name, unless other columns are labelled too.
    """
    if not (table.header and table.body and _starts_with_header(table)):
        return []
    headers = [
        {name.rstrip(_COLONS) for name in column} - {""}
        for column in zip(*table.grid[: table.body[0]], strict=True)
    ]
    body = set(table.body)
    elements = (cell for row in cells.rows for cell in row.iterchildren(*CELL_TAGS))
    labels: dict[int, list[Element]] = defaultdict(list)
    is_set_off = False
    for (row, col), cell in zip(slots, elements, strict=True):
        if row in body and (label := _label(cell, headers[col])) is not None:
            labels[col].append(label)
            rest = table.grid[row][col].removeprefix(_text(label).rstrip(_COLONS))
            is_set_off |= label.tag in ("div", "p") or not rest.startswith(" ")
    columns = [own for own in labels.values() if 2 * len(own) > len(body)]
    return [label for own in columns for label in own] if is_set_off or len(columns) > 1 else []


def _starts_with_header(table: Table) -> bool:
    return any(
        name and cell != name
        for names in table.grid[: table.body[0]]
        for row in table.body[:_SAMPLE]
        for name, cell in zip(names, table.grid[row], strict=True)
        if cell.startswith(name)
    )


def _label(element: Element, names: set[str]) -> Element:
    """The element, other than a link, that starts a cell and holds just one of the names."""
    for _ in range(4):
        if not len(element) or (element.text or "").strip() or (element := element[0]).tag == "a":
            break
        if _text(element).rstrip(_COLONS + " ") in names:
            return element
    return None


def _text(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
