"""Which rows of a grid are its title, its header and its data, and which way its entities run."""

import re
from collections.abc import Sequence
from itertools import chain

from tablelink.corpus.limits import MAX_LABEL, check_cells, check_text
from tablelink.corpus.table import Table

_NUMERIC = re.compile(r"[\W_]*\d[\d\W]*[^\W\d]{0,3}\W*")
_SAMPLE = 12


def is_numeric(cell: str) -> bool:
    return len(cell) < 40 and _NUMERIC.fullmatch(cell) is not None


def square(grid: list[list[str]]) -> list[list[str]]:
    """Pads short rows, and refuses a grid that is past the limits."""
    width = max(map(len, grid), default=0)
    check_cells(width * len(grid))
    total = sum(map(len, chain.from_iterable(grid)))
    check_text(total, max(map(len, chain.from_iterable(grid)), default=0))
    for row in grid:
        if len(row) < width:
            row.extend([""] * (width - len(row)))
    return grid


def join_header(rows: Sequence[list[str]]) -> list[str]:
    """One string a column from several header rows, a cell that spans them counting once."""
    if len(rows) == 1:
        return list(rows[0])
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True)]


def arrange(table: Table, headings: set[int], banners: set[int], labelled: bool) -> None:
    """Sets a table's header, body and direction, and its caption if a title row gives one.

    `headings` are the rows marked as headers, `banners` those that are one cell across the table.
    `labelled` says that the first column is marked as headers.
    """
    grid = table.grid
    filled = [number for number, row in enumerate(grid) if any(row)]
    rows = [number for number in filled if number not in banners] if banners else filled
    if not rows:
        rows = [number for number in filled if number not in headings]
    if not rows:
        return
    if filled[0] < rows[0] and not table.caption:
        table.caption = next(filter(None, grid[filled[0]]))[:MAX_LABEL]
    top = _header_rows(table, rows, headings)
    body = rows[len(top) :]
    if labelled and _runs_across(grid, top, body):
        table.across, table.body = True, rows
        return
    if not top and _is_unmarked_header(grid, rows):
        top, body = rows[:1], rows[1:]
    if top:
        table.header = join_header([grid[number] for number in top])
        # Compared by text: a long table repeats its header, often without the markup.
        repeats = [grid[number] for number in top]
        body = [number for number in body if grid[number] not in repeats]
    table.body = body


def _header_rows(table: Table, rows: list[int], headings: set[int]) -> list[int]:
    """The marked rows at the top. If all are marked, marks only style the table."""
    count = next((i for i, number in enumerate(rows) if number not in headings), 1)
    if count > 1:
        # A bold winner or total under the header is data; a header of several rows has spans.
        spanned = {row for row, *_ in table.spans}
        while count > 1 and spanned.isdisjoint(rows[count - 2 : count]):
            count -= 1
    return rows[:count]


def _is_unmarked_header(grid: Sequence[list[str]], rows: list[int]) -> bool:
    """Whether the first row is all words, although a column below it is all numbers."""
    first, below = grid[rows[0]], [grid[number] for number in rows[1:_SAMPLE]]
    if len(below) < 2 or any(map(is_numeric, first)):
        return False
    return any(
        any(map(str.isalpha, name)) and all(map(is_numeric, column))
        for name, column in zip(first, zip(*below, strict=True), strict=True)
    )


def _runs_across(grid: Sequence[list[str]], top: list[int], body: list[int]) -> bool:
    """Whether a table whose first column is marked has attributes there, not entities."""
    if not body or len(grid[0]) < 2:
        return False
    if len(grid[0]) == 2:
        return not top
    values = [grid[number][1:_SAMPLE] for number in body[:_SAMPLE]]
    along_rows, along_columns = _mixed(values), _mixed(list(zip(*values, strict=True)))
    if top:
        return len(top) == 1 and along_rows == 0 and along_columns > 0.6
    return along_rows <= along_columns


def _mixed(lines: Sequence[Sequence[str]]) -> float:
    """The share of the lines that hold both numbers and words."""
    kinds = (
        {is_numeric(cell) for cell in line if len(cell) > 1 or cell.isalnum()} for line in lines
    )
    return sum(len(kind) == 2 for kind in kinds) / len(lines)
