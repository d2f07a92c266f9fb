"""The cells that a spreadsheet's references and formulas name. Rows and columns count from 0."""

import re
from functools import cache
from typing import NamedTuple

ROWS, COLUMNS = 1_048_576, 16_384

_CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?\$?(\d*)")
_CELL = r"\$?[A-Z]{1,3}\$?\d{1,7}"
_AREA = rf"{_CELL}(?::{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d{{1,7}}:\$?\d{{1,7}}"
_TOKEN = re.compile(
    rf""""(?:[^"]|"")*+"
    |(?:(?P<sheet>'(?:[^']|'')++'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?
        (?P<area>{_AREA})(?![\w.(\[!])
    |(?P<function>[\w.]*+)\(
    |[\w.\\]++(?:\[(?:'.|[^\[\]']|\[(?:'.|[^\]'])*+\])*+\])?
    |\S""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_SUM = re.compile(rf"(?:SUM\(|SUBTOTAL\(\d+[,;] ?)({_CELL}:{_CELL})\)", re.IGNORECASE)


class Area(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, reference: str) -> "Area":
        """From such as `B2`, `$A$1:C9`, `A:C` or `2:2`."""
        ends = _CORNER.findall(reference)
        rows = [int(digits) - 1 for _, _, digits in ends if digits] or [0, ROWS - 1]
        cols = [column_number(letters) for _, letters, _ in ends if letters] or [0, COLUMNS - 1]
        return cls(min(rows), min(cols), max(rows), max(cols))

    def __str__(self) -> str:
        return f"{cell_name(self.top, self.left)}:{cell_name(self.bottom, self.right)}"


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters.upper()[::-1])) - 1


@cache
def column_letters(col: int) -> str:
    return column_letters(col // 26 - 1) + chr(65 + col % 26) if col >= 0 else ""


def cell_name(row: int, col: int) -> str:
    return f"{column_letters(col)}{row + 1}"


def sums_rows_above(formula: str, row: int, col: int) -> bool:
    """Whether the formula of a cell is the total of some rows above it in its column."""
    if not (found := _SUM.fullmatch(formula)):
        return False
    area = Area.of(found[1])
    return area.left == area.right == col and area.top < area.bottom < row


def reach(formula: str, sheet: str, is_local: bool = True, filled: int = 0) -> int:
    """The last column of a sheet that a formula may read, or -1. It errs to the right.

    `is_local` says that references without a sheet mean this one, and `filled` over how many
    further columns the formula is repeated, as a shared formula or a rule is.
    """
    tokens, last, widest = list(_TOKEN.finditer(formula)), -1, 0
    beyond = _offsets(tokens)
    functions = {(token["function"] or "").upper() for token in tokens}
    if beyond is None or functions & {"INDIRECT", "EVALUATE"}:
        return COLUMNS
    for token in tokens:
        # A name may look like a cell past the last one, such as ZZZ1.
        if token["area"] and (area := Area.of(token["area"])).right < COLUMNS:
            widest = max(widest, area.right - area.left)
            if _means(token["sheet"], sheet) if token["sheet"] else is_local:
                ends = [(fixed, col) for fixed, col, _ in _CORNER.findall(token["area"]) if col]
                cols = (column_number(col) + filled * (not fixed) for fixed, col in ends)
                last = max(last, area.right, *cols)
    # These stretch their last range to the size of their first.
    stretch = widest if functions & {"SUMIF", "AVERAGEIF"} else 0
    return last + beyond + stretch if last >= 0 else -1


def _means(prefix: str, sheet: str) -> bool:
    """Any sheet may lie within a span of sheets."""
    name = prefix[1:-1].replace("''", "'") if prefix[0] == "'" else prefix
    return name.casefold() == sheet.casefold() or (":" in name and "[" not in name)


def _offsets(tokens: list[re.Match[str]]) -> int | None:
    """How far right of their ranges calls of OFFSET may read. None if one starts from no range."""
    total = 0
    # The open calls, with the tokens of each argument.
    calls: list[tuple[str, list[list[re.Match[str]]]]] = [("", [[]])]
    for token in tokens:
        if token[0] in (",", ";"):
            calls[-1][1].append([])
        elif token[0] != ")" or len(calls) == 1:
            calls[-1][1][-1].append(token)
            if token["function"] is not None:
                calls.append((token["function"].upper(), [[]]))
        elif (call := calls.pop())[0] == "OFFSET":
            if [bool(part["area"]) for part in call[1][0]] != [True]:
                return None
            # The shift to the right, and the width.
            texts = ["".join(part[0] for part in own) for own in call[1][2:5:2]]
            sizes = [int(n) if re.fullmatch(r"-?\d{1,5}", n) else COLUMNS * bool(n) for n in texts]
            total += sum(max(size - at, 0) for at, size in enumerate(sizes))
    return total
