"""Rows that add up others, found from their text, since only .xlsx files show their formulas."""

import re
from collections.abc import Sequence

import numpy as np

from tablelink.corpus.formats.references import sums_rows_above
from tablelink.corpus.mentions.finding.vocabulary import letters_of
from tablelink.corpus.table import Table

_WORDS = """total totals totale totales totaal totalt subtotal subtotals sum summe gesamt insgesamt
    gesamtsumme gesamtergebnis ergebnis zwischensumme somme soma somma suma summa razem celkem
    toplam yhteensä összesen итого итог всего 合計 総計 小計 集計 合计 总计 小计 汇总 합계 소계"""
_LABELS = frozenset(_WORDS.split())
_AMOUNT = re.compile(
    r"[^\w(-]{0,3}(-?[0-9][0-9.,' \xa0\u202f]{0,30}?)(?:([.,])([0-9]{1,2}|[0-9]{4,}))?\W{0,3}"
)
# Sums of round or small numbers agree by chance. An empty cell in the row counts as a digit.
_DIGITS_BEYOND_CHANCE = 4
# A total may have been taken before its terms were rounded.
_ROUNDING = 1e-3


def totals_rows(table: Table, cols: Sequence[int]) -> set[int]:
    """Those that are labelled as totals, in `cols` or the first column; and perhaps the last."""
    labelled = _labelled_totals(table, {0, *cols})
    rest = [row for row in table.body if row not in labelled]
    return labelled | {rest[-1]} if len(rest) > 2 and _ends_in_totals(table, rest) else labelled


def _labelled_totals(table: Table, cols: set[int]) -> set[int]:
    """A label is not enough, since a firm may be called Total.

    One of the row's numbers must be the sum of the data since the top, or since an earlier total.
    """
    grid, body = table.grid, table.body
    labelled = sorted({at for c in cols for at, row in enumerate(body) if _is_label(grid[row][c])})
    by_formula = {body[at] for at in labelled if _has_sum_formula(table, body[at])}
    numeric = {col for at in labelled for col in np.flatnonzero(_amounts(grid[body[at]])).tolist()}
    if not numeric:
        return by_formula
    amounts = np.column_stack([_amounts([grid[row][col] for row in body]) for col in numeric])
    # [the top or an earlier total, column]: the sum of the data since there, and its terms' count.
    sums, terms = np.zeros((2, 1, len(numeric)))
    found, start, has_several_terms = set(), 0, False
    for at in labelled:
        sums, terms = sums + amounts[start:at].sum(0), terms + (amounts[start:at] != 0).sum(0)
        start, adds_up = at, np.isclose(sums, amounts[at], _ROUNDING, 0) & (amounts[at] != 0)
        if adds_up.any():
            found.add(body[at])
            has_several_terms |= bool((terms[adds_up] > 1).any())
            sums, terms = (np.pad(part, ((0, 1), (0, 0))) for part in (sums, terms))
            start += 1
    # A number that only repeats the one above is a subtotal only in a table that has others.
    return by_formula | found if has_several_terms else by_formula


def _is_label(cell: str) -> bool:
    """Such as "Total", "Total sales" or "Oregon Total:"."""
    words = letters_of(cell)
    return bool(words) and (words[0] in _LABELS or words[-1] in _LABELS)


def _ends_in_totals(table: Table, rows: list[int]) -> bool:
    """Without a label, all the last row's numbers must be sums, and too long to be so by chance."""
    if _has_sum_formula(table, rows[-1]):
        return True
    above, cells = (table.grid[row] for row in rows[-2:])
    digits: int = any(other and not own for other, own in zip(above, cells, strict=True))
    for col in np.flatnonzero(_amounts(cells)).tolist():
        *terms, total = _amounts([table.grid[row][col] for row in rows])
        if np.count_nonzero(terms) < 2 or not np.isclose(np.sum(terms), total, 1e-9, 0):
            return False
        digits += len(re.sub(r"\D", "", cells[col]).strip("0"))
    return digits >= _DIGITS_BEYOND_CHANCE


def _has_sum_formula(table: Table, row: int) -> bool:
    """A CSV file has its formulas as text."""
    cells = enumerate(table.grid[row])
    return any(cell[:1] == "=" and sums_rows_above(cell[1:], row, col) for col, cell in cells)


def _amounts(cells: Sequence[str]) -> list[float]:
    """Numbers with either decimal mark, and any mark between their thousands. 0 for other text."""
    parts = [found.groups("") if (found := _AMOUNT.fullmatch(c)) else ("0", "", "") for c in cells]
    # Beside "2.5", "1.125" is not a thousand.
    points = {point for _, point, _ in parts if point}
    return [
        float(f"{re.sub(r'[^0-9-]', '', whole)}.{fraction}")
        / (1000 if not point and len(points) == 1 and whole[-4:-3] in points else 1)
        for whole, point, fraction in parts
    ]
