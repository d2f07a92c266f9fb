"""The title and header rows of a CSV file, a sheet or a list, where no markup shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_high

from tablelink.corpus.header_odds import ROWS_BELOW, header_odds
from tablelink.corpus.shape import is_numeric

Grid = Sequence[list[str]]
# The first and last (row, col) of a merged range.
Range = tuple[tuple[int, int], tuple[int, int]]

_MAX_TITLE_ROWS = 30
_MAX_HEADER_ROWS = 3
# All in log odds. Files of several columns mostly have a header, and lists often have none.
_PRIOR, _LIST_PRIOR, _FURTHER_ROW_PRIOR = 3.5, 0.5, -6.0
# The cost of skipping a row as a title: if it looks like one, and if it looks like a list's item.
_TITLE_COST, _ITEM_COST = 0.5, 5.0
_UNNAMED_COST = 8.0
_GROUPS_BONUS = 5.0
_CERTAIN = 20.0
_CLOSE = 2.0
# A header of unknown words above columns of words scores down to this, so the user is told.
_MAY_BE_HEADER = -5.0


@dataclass(frozen=True)
class Header:
    # The rows before `start` are titles and notes.
    start: int
    rows: list[int]
    # For the user, if it was a close call.
    note: str = ""


def find_header(grid: Grid, merged: Sequence[Range] = (), count: int | None = None) -> Header:
    """`grid` has a filled cell, and its merged cells are not yet spread. `count` overrules."""
    filled = list(islice((n for n, row in enumerate(grid) if any(row)), 200))
    widths = [len(grid[n]) - grid[n].count("") for n in filled]
    # An unquoted comma or a note in the margin makes one row wider, but not the usual one.
    usual = median_high(widths[len(widths) // 3 :])
    costs = _title_costs(grid, filled, widths, usual, merged)

    def below(at: int) -> Grid:
        rows = [grid[n] for n in filled[at + 1 : at + 1 + ROWS_BELOW]]
        others = [row for row in rows if row != grid[filled[at]]]
        # Ignore repeats of the row further down. An immediate repeat shows that it is data.
        return others if usual > 1 and others[:1] == rows[:1] else rows

    scores = [_first_row_odds(grid[filled[at]], below(at), usual) - c for at, c in enumerate(costs)]
    best = max(range(len(scores)), key=scores.__getitem__)
    odds = scores[best] + costs[best] * (costs[best] < _ITEM_COST)
    if count == 0 or (count is None and odds < 0):
        # Without a header, only what an empty row sets off is a title.
        at = max((at for at in _after_gaps(filled)[:1] if at < len(costs)), default=0)
        at = at if count is None and usual > 1 else 0
        close = count is None and odds > _MAY_BE_HEADER
        return Header(filled[at], [], _note(grid, filled[best], False) if close else "")
    if count is not None:
        # Rows of group names are narrow like titles, and are among the rows that were counted.
        while count > 1 and best and widths[best - 1] > 1 and filled[best - 1] == filled[best] - 1:
            best -= 1
        return Header(filled[best], filled[best : best + count])
    last, note = best, _note(grid, filled[best], True) if odds < _CLOSE or best > 5 else ""
    while last + 2 < len(filled) and last + 1 - best < _MAX_HEADER_ROWS and usual > 1:
        further = _further_row_odds(grid, filled[last], filled[last + 1], below(last + 1), merged)
        if abs(further) < _CLOSE:
            note = _note(grid, filled[last + 1], further > 0)
        if further <= 0:
            break
        last += 1
    return Header(filled[best], filled[best : last + 1], note)


def _title_costs(
    grid: Grid, filled: list[int], widths: list[int], usual: int, merged: Sequence[Range]
) -> list[float]:
    """For each row that may be the first of the header, the cost of dropping those above it."""
    gaps = _after_gaps(filled)
    groups = {top for (top, left), (_, right) in merged if left < right}
    costs = [0.0]
    for at, width in enumerate(widths[: min(_MAX_TITLE_ROWS, len(filled) - 1)]):
        is_set_off = any(at < gap for gap in gaps)
        if width > 1 and filled[at] in groups:
            break
        if width == 1 < usual or 2 * width < usual or (is_set_off and width <= max(2, usual - 1)):
            costs.append(costs[-1] + (_TITLE_COST if usual > 1 else 3 * _TITLE_COST))
        elif width == 1:
            costs.append(costs[-1] + (_TITLE_COST if widths[at + 1] > 1 == at + 1 else _ITEM_COST))
        else:
            break
    return costs


def _after_gaps(filled: list[int]) -> list[int]:
    """The places, among the first rows, that follow an empty row in a file that has few."""
    gaps = [at for at, (above, row) in enumerate(pairwise(filled), 1) if row > above + 1]
    early = [at for at in gaps if at <= _MAX_TITLE_ROWS and at + 1 < len(filled)]
    return [] if len(gaps) > 3 and 3 * len(gaps) > len(filled) else early[:3]


def _first_row_odds(row: list[str], below: Grid, usual: int) -> float:
    used = [col for col in range(len(row)) if 2 * sum(bool(r[col]) for r in below) > len(below)]
    if _is_numbering(row, below):
        return _CERTAIN
    # The first column may be an index, which has no name.
    unnamed = sum(not row[col] for col in used[1:]) / max(len(used) - 1, 1)
    prior = _PRIOR if usual > 1 or len(row) - row.count("") > 1 else _LIST_PRIOR
    return prior + header_odds(row, below) - _UNNAMED_COST * unnamed**2


def _is_numbering(row: list[str], below: Grid) -> bool:
    """Whether a row stands above pandas' index, or has numbers, letters or years for names."""
    index = [other[0] for other in below]
    if not row[0] and index and index == [str(n) for n in range(len(index))]:
        return True
    if row == [str(n) for n in range(len(row))] and index[:1] != ["1"]:
        return True
    if len(row) > 1 and all(len(cell) == 1 and cell.isascii() and cell.isalpha() for cell in row):
        return any(len(cell) > 1 for other in below for cell in other)
    years = [int(cell) for cell in row[1:] if len(cell) == 4 and cell.isdecimal()]
    steps = {later - earlier for earlier, later in pairwise(years)}
    if len(steps) != 1 or not 0 < abs(min(steps)) <= 10 or not 1700 < years[0] < 2100:
        return False
    # Columns of years, such as "from" and "to", hold more of them.
    col = row.index(str(years[-1]))
    return 2 * sum(r[col].isdecimal() and 1700 < int(r[col][:5]) < 2100 for r in below) < len(below)


def _further_row_odds(
    grid: Grid, above: int, number: int, below: Grid, merged: Sequence[Range]
) -> float:
    """The log odds that the row under a header row belongs to the header too."""
    upper, row = grid[above], grid[number]
    if any(top <= above and number <= bottom for (top, _), (bottom, _) in merged):
        return _CERTAIN
    if number > above + 1 or row == upper or not any(row[1:]):
        return -_CERTAIN
    # A group's name is repeated over its columns, or written over the first alone.
    has_groups = any(
        cell and own in ("", left) and any(upper[:col])
        for col, (left, own, cell) in enumerate(zip(upper, upper[1:], row[1:], strict=False), 1)
    )
    odds = _CERTAIN if has_groups and _is_numbering(row, below) else header_odds(row, below)
    # Where rows of data look like headers too, that counts for nothing.
    if len(below) > 3:
        odds -= max(header_odds(below[2], [*below[:2], *below[3:]]), 0)
    # A row of units has no name and no number, while every row below has both.
    has_units = not row[0] and not _has_number(row) and all(r[0] and _has_number(r) for r in below)
    return _FURTHER_ROW_PRIOR + odds + _GROUPS_BONUS * (has_groups or has_units)


def _has_number(row: list[str]) -> bool:
    return any(map(is_numeric, row))


def _note(grid: Grid, number: int, is_header: bool) -> str:
    shown = ", ".join(filter(None, grid[number]))
    shown = shown if len(shown) <= 60 else f"{shown[:59]}…"
    taken = "a header" if is_header else "data, not as a header"
    return f"took row {number + 1} ({shown!r}) as {taken}; if that is wrong, give --header-rows"
