"""Rewriting a workbook's references and formulas for new columns, so that no result changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from tablelink.sheets.annotated import Insertion

COLUMNS = 16_384
_CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?(?:(\$?)(\d+))?")
_CELL = r"\$?[A-Z]{1,3}\$?\d+"
_TOKEN = re.compile(
    rf"""(?P<text>"(?:[^"]|"")*"|\{{[^}}]*\}})
    |(?:(?P<sheet>'(?:[^']|'')+'|(?:\[\d+\])?[\w.]+(?::[\w.]+)?)!)?
        (?P<area>{_CELL}(?::{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d+:\$?\d+)(?![\w.(\[!])
    |(?P<function>[\w.]*)\(
    |(?P<name>[\w.\\]+)(?P<part>\[(?:'.|[^\[\]']|\[(?:'.|[^\]'])*\])*\])?
    |.""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# These take any number of ranges, so a range can be cut around the new columns.
_AGGREGATES = re.compile("SUM|AVERAGEA?|COUNTA?|(MIN|MAX)A?|MEDIAN|PRODUCT|CONCAT|(STDEV|VAR).*")
# Which argument is the range whose columns the third argument counts.
_LOOKUPS = {"VLOOKUP": 1, "INDEX": 0}
_BY_POSITION = {"OFFSET", "COLUMN", "ADDRESS"}


class Unshiftable(Exception):
    """The result of this formula would change, however it was rewritten."""


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1])) - 1


@cache
def column_letters(col: int) -> str:
    return column_letters(col // 26 - 1) + chr(65 + col % 26) if col >= 0 else ""


def corners(area: str) -> list[tuple[str, ...]]:
    """For each end of `$A1:B$2`: the column's dollar, its letters, the row's dollar, its digits."""
    return [found.groups("") for end in area.split(":") if (found := _CORNER.fullmatch(end))]


def extent(area: str) -> tuple[int, int]:
    """The first and the last column."""
    cols = [column_number(letters) for _, letters, _, _ in corners(area) if letters]
    return min(cols, default=0), max(cols, default=COLUMNS - 1)


def _with_columns(area: str, *cols: int) -> str:
    if max(extent(area)) >= COLUMNS:
        # It is a name that only looks like a cell, such as ZZZ1.
        return area
    return ":".join(
        f"{fixed}{column_letters(min(col, COLUMNS - 1)) if letters else ''}{fixed_row}{row}"
        for (fixed, letters, fixed_row, row), col in zip(corners(area), cols, strict=False)
    )


def shifted(areas: str, insertion: Insertion, grow: bool = False) -> str:
    """Areas, spaces apart, in their new places. With `grow`, one that ends at a column takes in
    those added after it, as a filter must if sorting is to keep answers with their rows.
    """

    def one(area: str) -> str:
        first, last = extent(area)
        end = insertion.moved(last + 1) - 1 if grow else insertion.moved(last)
        return _with_columns(area, insertion.moved(first), end) or area

    return " ".join(map(one, areas.split()))


def copied(formula: str, rows: int, cols: int) -> str:
    """A formula as it reads when it is filled that far down and to the right."""

    def token(found: re.Match[str]) -> str:
        if not found["area"] or max(extent(found["area"])) >= COLUMNS:
            return found[0]
        ends = (
            fixed
            + (letters and column_letters((column_number(letters) + cols * (not fixed)) % COLUMNS))
            + fixed_row
            + (row and str(int(row) + rows * (not fixed_row)))
            for fixed, letters, fixed_row, row in corners(found["area"])
        )
        return found[0].removesuffix(found["area"]) + ":".join(ends)

    return _TOKEN.sub(token, formula)


@dataclass
class _Call:
    function: str
    argument: int = 0
    # The sheet's insertion and the first column of the range that a lookup counts in.
    counted: tuple[Insertion, int] | None = None


@dataclass
class Formulas:
    # By the sheet's name, case-folded.
    insertions: dict[str, Insertion]
    # Whether to raise Unshiftable for a cell's formula.
    careful: bool
    # The defined names and tables that get new columns, with their first columns.
    _widened: dict[str, tuple[Insertion, int]] = field(default_factory=dict)

    def define(self, name: str, formula: str, sheet: str = "") -> None:
        for found in _TOKEN.finditer(formula):
            if found["area"] and (insertion := self._insertion(found, sheet)):
                first, last = extent(found["area"])
                if any(first <= after < last for after in insertion.widths):
                    self._widened[name.casefold()] = insertion, first

    def rewritten(self, formula: str, sheet: str = "", in_cell: bool = False) -> str:
        """`sheet` is the one that holds the formula. Outside cells, as in a chart or a print area,
        a range simply stretches over new columns.
        """
        tokens = [found for found in _TOKEN.finditer(formula) if found[0] != " " or not in_cell]
        pieces, end = [], 0
        new = self._in_cell(tokens, sheet) if in_cell else (self._moved(t, sheet) for t in tokens)
        for found, text in zip(tokens, new, strict=True):
            if text is None and self.careful:
                raise Unshiftable(formula)
            pieces += [formula[end : found.start()], text or self._moved(found, sheet)]
            end = found.end()
        return "".join(pieces) + formula[end:]

    def _insertion(self, found: re.Match[str], sheet: str) -> Insertion | None:
        if named := found["sheet"]:
            sheet = named[1:-1].replace("''", "'") if named[0] == "'" else named
        return self.insertions.get(sheet.casefold())

    def _moved(self, found: re.Match[str], sheet: str) -> str:
        if found["area"] and (insertion := self._insertion(found, sheet)):
            return found[0].removesuffix(found["area"]) + shifted(found["area"], insertion)
        return found[0]

    def _in_cell(self, tokens: list[re.Match[str]], sheet: str) -> Iterator[str | None]:
        """The new text of each token, or None where no text keeps the result."""
        calls, texts = [_Call("")], ["", *(found[0] for found in tokens), ""]
        for before, found, after in zip(texts, tokens, texts[2:], strict=False):
            call = calls[-1]
            whole = before.endswith(("(", ",")) and after in (",", ")")
            if found["function"] is not None:
                calls.append(_Call(name := found["function"].upper().removeprefix("_XLFN.")))
                here = sheet.casefold() in self.insertions or "!" in found.string
                yield None if name == "INDIRECT" or (name in _BY_POSITION and here) else found[0]
            elif found[0] == ")" and len(calls) > 1:
                yield None if calls.pop().counted else ")"
            elif found[0] == ",":
                call.argument += 1
                yield ","
            elif call.counted and call.argument == 2 and whole and found[0].isdecimal():
                (insertion, first), call.counted, count = call.counted, None, int(found[0])
                new = insertion.moved(first + count - 1) - insertion.moved(first) + 1
                yield str(new) if count else None
            else:
                yield self._operand(found, sheet, call if whole else _Call(""))

    def _operand(self, found: re.Match[str], sheet: str, call: _Call) -> str | None:
        cuts = []
        if found["area"] and (insertion := self._insertion(found, sheet)):
            first, last = extent(found["area"])
            cuts = [after for after in insertion.widths if first <= after < last]
            widened = (insertion, first) if cuts else None
        elif ":" in (found["sheet"] or "") and "[" not in found["sheet"]:
            # The same cell of several sheets, of which one may move.
            return None
        else:
            widened = self._widened.get((found["name"] or "").casefold())
            if found["part"] and not re.search(r"\]:\[|^\[(#[\w ]+)?\]$", found["part"]):
                widened = None
        if not widened or call.function == "ROWS":
            return self._moved(found, sheet)
        if _LOOKUPS.get(call.function) == call.argument and ":" not in (found["part"] or ""):
            call.counted = widened
            return self._moved(found, sheet)
        if not (cuts and _AGGREGATES.fullmatch(call.function) and corners(found["area"])[0][1]):
            return None
        prefix, moved = found[0].removesuffix(found["area"]), widened[0].moved
        runs = zip([first, *(cut + 1 for cut in cuts)], [*cuts, last], strict=True)
        return ",".join(prefix + _with_columns(found["area"], moved(a), moved(b)) for a, b in runs)
