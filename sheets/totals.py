"""A last row that adds up the others, in a table that has no markup to say so."""

import math
import re

from tablelink.corpus.formats.references import sums_rows_above
from tablelink.corpus.table import Table

_AMOUNT = re.compile(
    r"[^\w(-]{0,3}(-?[0-9][0-9.,' \xa0\u202f]{0,30}?)(?:[.,]([0-9]{1,2}|[0-9]{4,}))?\W{0,3}"
)
# Sums of round or small numbers agree by chance. An empty cell in the row counts as a digit.
_DIGITS_BEYOND_CHANCE = 4


def totals_row(table: Table) -> set[int]:
    """The last row if its formula or all its numbers are the sums of their columns, or none."""
    if len(table.body) < 3:
        return set()
    last = table.body[-1]
    cells = table.grid[last]
    if any(c[:1] == "=" and sums_rows_above(c[1:], last, col) for col, c in enumerate(cells)):
        return {last}
    digits: int = any(
        above and not own for above, own in zip(table.grid[table.body[-2]], cells, strict=True)
    )
    totals = {col: total for col, cell in enumerate(cells) if (total := _amount(cell))}
    for col, total in totals.items():
        terms = [_amount(table.grid[row][col]) for row in table.body[:-1]]
        if len(terms) - terms.count(0) < 2 or not math.isclose(math.fsum(terms), total):
            return set()
        digits += len(re.sub(r"\D", "", cells[col]).strip("0"))
    return {last} if digits >= _DIGITS_BEYOND_CHANCE else set()


def _amount(cell: str) -> float:
    """A number with either decimal mark, and any mark between its thousands. 0 for other text."""
    if not (found := _AMOUNT.fullmatch(cell)):
        return 0
    return float(f"{re.sub(r'[^0-9-]', '', found[1])}.{found[2] or 0}")
