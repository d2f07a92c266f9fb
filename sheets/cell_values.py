"""A table's text as the cells of a new CSV file or sheet, so that each stays what it was."""

import csv
import datetime
import io
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from tablelink.corpus.formats.formulas import guarded
from tablelink.sheets.entity_fields import PLAIN_NUMBER, are_codes

_DATE = re.compile(r"(?:19[0-9][1-9]|19[1-9]0|2[0-9]{3})-[01][0-9]-[0-3][0-9]")
_PHONE = re.compile(r"\+[0-9][0-9 ()./\-\xa0]*(?:(?:x|ext\.?) ?[0-9]+)?")
# What calls a function, another program or another file.
_ACTIVE = re.compile(r"\s*[=＝]|.*?(?:[^\W\d][\w.]*\s*[(（]|[|!｜！])", re.DOTALL)


def csv_text(text: str, is_own: bool) -> str:
    """Guards a cell against being read as a formula, unless it is a telephone number.

    A cell of the user's own spreadsheet is guarded only if it could run something.
    """
    if (safe := guarded(text)) is text or _PHONE.fullmatch(text):
        return text
    return text if is_own and not _ACTIVE.match(text) else safe


def write_csv_rows(
    file: IO[bytes], rows: Iterable[Sequence[Any]], encoding: str, separator: str = ","
) -> None:
    text = io.TextIOWrapper(file, encoding, newline="")
    csv.writer(text, delimiter=separator).writerows(rows)
    text.detach()


def typed(grid: Sequence[Sequence[str]]) -> list[tuple[Any, ...]]:
    """Text with its plain numbers and ISO dates as such. A column of codes stays text."""

    def column(texts: Sequence[str]) -> list[Any]:
        codes = are_codes(texts)
        return [
            text if not text[-1:].isdecimal() or (codes and text.isdecimal()) else _value(text)
            for text in texts
        ]

    return list(zip(*map(column, zip(*grid, strict=True)), strict=True))


def _value(text: str) -> Any:
    if PLAIN_NUMBER.fullmatch(text):
        return float(text)
    try:
        return datetime.date.fromisoformat(text) if _DATE.fullmatch(text) else text
    except ValueError:
        return text
