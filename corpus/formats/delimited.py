"""The rows of CSV, TSV and Excel files, as text: for tables, targets, labels and catalogues."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from tablelink.common.decoding import TextLines
from tablelink.common.errors import DamagedInput, InputError
from tablelink.common.files import open_input, split_name
from tablelink.corpus.formats.csv_dialect import Dialect, csv_dialect, sample_lines
from tablelink.corpus.formats.workbook import read_sheets
from tablelink.corpus.limits import MAX_CELL_CHARACTERS, too_large

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_MAX_ROW_CHARACTERS = 16 << 20
_MAX_TITLE_ROWS = 30
# Fixed-width exports pad a text with zeros. A crash leaves them where a line or the file ends.
_BINARY = re.compile(r"^\0|\0\Z|[\x01-\x08\x0e-\x1a]")


def read_rows(path: str) -> Iterator[list[str]]:
    """Every row of a delimited file, or of a workbook's first sheet of data.

    Empty rows are included, so rows count as in a spreadsheet. Rows may differ in length.
    """
    extension = split_name(path)[1]
    with open_input(path) as file:
        try:
            if extension in WORKBOOKS:
                yield from next((s.rows for s in read_sheets(file) if not s.hidden), [])
            else:
                yield from split_rows(text := text_lines(file), extension)
                if text.is_guess:
                    warn_of_guess(path, f"read as {text.encoding}")
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def warn_of_guess(path: str, guess: str) -> None:
    """For the files that `--encoding` does not apply to."""
    logging.getLogger(__name__).warning(
        "%s was %s; if that is wrong, save it as UTF-8", path, guess
    )


def column_key(name: str) -> str:
    """A column's name as it is compared: "Table ID " and "table_id" are the same."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def read_records(
    path: str, required: Sequence[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """As `read_header_and_records`, with each column's key in place of its name."""
    header, records = read_header_and_records(path, required)
    return list(map(column_key, header)), records


def read_header_and_records(
    path: str, required: Sequence[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    return find_records(path, read_rows(path), required)


def find_records(
    path: str, all_rows: Iterable[list[str]], required: Sequence[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header as it is spelled, and the rows of data with their numbers, counted from 1.

    The header is the first row that has the required columns. Empty rows and repeats of the header
    are left out, and every row has a value for each column.
    """
    rows = enumerate(all_rows, 1)
    wanted = [column_key(name) for name in required]
    widest: list[str] = []
    for _, row in islice(rows, _MAX_TITLE_ROWS):
        keys = [column_key(cell) for cell in row]
        if all(key in keys for key in wanted):
            if twice := next((key for key in wanted if keys.count(key) > 1), None):
                raise InputError(f"{path} has two columns named {twice!r}; rename one")
            return row, _data_rows(path, row, rows)
        widest = max(widest, [key for key in keys if key], key=len)
    missing = ", ".join(key for key in wanted if key not in widest)
    found = ", ".join(widest)[:200] or "nothing"
    raise InputError(f"{path} has no column {missing} (found: {found}); add it to the header")


def _data_rows(
    path: str, header: list[str], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for number, row in rows:
        if row == header or not "".join(row).strip():
            continue
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number} has more values than the header has columns; "
                    "put quotes around a value that holds the separator"
                )
            row = (row + [""] * width)[:width]
        yield number, row


def text_lines(file: IO[bytes], encoding: str | None = None) -> TextLines:
    return TextLines(file, _MAX_ROW_CHARACTERS, encoding)


def split_rows(text: TextLines, extension: str = "") -> Iterator[list[str]]:
    """The rows of delimited text, with whichever separator it uses."""
    try:
        lines = _lines(text)
        sample = sample_lines(lines)
        dialect = csv_dialect(sample, extension)
        rows = _checked_rows(chain(sample[dialect.declared :], lines), dialect)
        if dialect.row_names:
            yield ["", *next(rows)]
        yield from rows
    except csv.Error as error:
        raise InputError(
            "it has an unclosed quote, or a cell longer than the limit of "
            f"{MAX_CELL_CHARACTERS:,} characters"
        ) from error


def _lines(text: TextLines) -> Iterator[str]:
    for line in text:
        if len(line) == _MAX_ROW_CHARACTERS:
            raise too_large("a line", _MAX_ROW_CHARACTERS)
        if "\0" in line:
            if _BINARY.search(line):
                raise DamagedInput("it is binary data, not delimited text; save it as UTF-8 CSV")
            line = line.replace("\0", "")
        yield line


def _checked_rows(lines: Iterable[str], dialect: Dialect) -> Iterator[list[str]]:
    """The csv module lets a stray quote take in the rows after it, up to the next quote."""
    record: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line
        # A row that asks for another line after the last has a quote open.
        record.append("")

    number = 1 + dialect.declared
    for row in dialect.reader(remembered()):
        if len(record) > 1 and not dialect.fits(record):
            raise DamagedInput(f"line {number} opens a quote that is not closed; close it")
        number += len(record)
        record.clear()
        yield row
