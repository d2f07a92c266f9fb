"""A new .xlsx workbook of plain sheets."""

import datetime
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from tablelink.common.errors import InputError
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.references import COLUMNS, ROWS
from tablelink.sheets.splice.worksheet import CELL_CHARACTERS

Rows = Sequence[Sequence[Any]]

_MEASURED_ROWS, _NARROWEST, _WIDEST = 30, 8, 45
_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class Sheets:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._formats = {kind: book.add_format({"num_format": c}) for kind, c in _FORMATS.items()}

    def add(self, name: str, rows: Rows, what: str) -> str:
        """Returns the name that the sheet got. `what` names rows that Excel cannot hold."""
        from xlsxwriter.exceptions import XlsxInputError

        _check_fits(rows, what)
        try:
            sheet = self._book.add_worksheet(name)
        except XlsxInputError:
            # OpenDocument allows names that Excel does not.
            sheet = self._book.add_worksheet()
        for col, cells in enumerate(zip(*rows[:_MEASURED_ROWS], strict=True)):
            sheet.set_column(col, col, min(max(_NARROWEST, *map(len, map(str, cells))), _WIDEST))
        for number, row in enumerate(rows):
            for col, value in enumerate(row):
                if value is not None and value != "":
                    self._write(sheet, number, col, value)
        return str(sheet.name)

    def _write(self, sheet: Any, row: int, col: int, value: Any) -> None:
        kind = type(value)
        if kind in (int, float) and abs(value) < 1e15:
            sheet.write_number(row, col, value)
        elif kind is bool:
            sheet.write_boolean(row, col, value)
        # Excel has no time zones, and counts days rightly only after 1900.
        elif (
            kind in _FORMATS
            and not getattr(value, "tzinfo", 0)
            and getattr(value, "year", 2e3) > 1900
        ):
            sheet.write_datetime(row, col, value, self._formats[kind])
        else:
            # Unlike `write`, this never makes a formula or a hyperlink.
            sheet.write_string(row, col, cell_text(value))


@contextmanager
def new_workbook(file: IO[bytes]) -> Iterator[Sheets]:
    import xlsxwriter

    # XlsxWriter would wrap a full disk's error in one of its own.
    book = xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True})
    yield Sheets(book)
    book.close()
    file.write(content.getbuffer())


def _check_fits(rows: Rows, what: str) -> None:
    texts = [cell for cell in chain.from_iterable(rows) if type(cell) is str]
    sizes = len(rows), max(map(len, rows), default=0), max(map(len, texts), default=0)
    limits, nouns = (ROWS, COLUMNS, CELL_CHARACTERS), ("rows", "columns", "characters")
    for size, limit, noun in zip(sizes, limits, nouns, strict=True):
        if size > limit:
            raise InputError(f"{what} needs {size:,} {noun} where Excel allows {limit:,}; use CSV")
