"""New columns in delimited text. Every character that was there stays, quotes and spaces too."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import IO

from tablelink.common.decoding import encoding_of
from tablelink.corpus.formats.csv_dialect import ONE_COLUMN, csv_dialect, sample_lines
from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.table import Table
from tablelink.sheets.annotated import Insertion, Value

# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Any of them may be the separator to the program that opens the file.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^ | $')
_DECIMAL = re.compile(r"-?[\d .]*\d([.,])(?:\d{1,2}|\d{4,})")
_SAMPLE_ROWS = 200
_BATCH_ROWS = 4096


def splice_csv(
    content: bytes, extension: str, table: Table, new: Insertion, sink: IO[bytes]
) -> str:
    """Writes the new file. Returns a note if it could not keep its encoding."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    encoding = written = _MARKS.get(mark) or encoding_of(content)
    source, note = io.BytesIO(content), ""
    source.seek(len(mark))
    if lacking := _lacking(encoding, new):
        mark, written = codecs.BOM_UTF8, "utf-8"
        note = f"written in UTF-8, since {encoding} has no {lacking!r}"
    lines = io.TextIOWrapper(source, encoding, newline="")
    records = _Splicer(lines, extension, table, new).records()
    texts = iter(lambda: "".join(islice(records, _BATCH_ROWS)), "")
    sink.write(mark)
    for chunk in codecs.iterencode(texts, written):
        sink.write(chunk)
    return note


def _lacking(encoding: str, new: Insertion) -> str:
    """The first character of the new cells that the encoding cannot write."""
    if codecs.lookup(encoding).name.startswith("utf"):
        return ""
    try:
        for cells in chain([new.labels], new.cells()):
            "".join(cell for cell in cells if isinstance(cell, str)).encode(encoding)
    except UnicodeEncodeError as error:
        return error.object[error.start]
    return ""


class _Splicer:
    def __init__(self, lines: Iterator[str], extension: str, table: Table, new: Insertion) -> None:
        sample = sample_lines(lines)
        self._lines, self._new, self._width = chain(sample, lines), new, len(table.grid[0])
        self._dialect = dialect = csv_dialect(sample, extension)
        self._is_list = dialect.separator == ONE_COLUMN
        usual = "\t" if extension in (".tsv", ".tab") else ","
        self._separator = usual if self._is_list else dialect.separator
        self._has_quotes = self._is_list or dialect.quoting != csv.QUOTE_NONE
        quoted = r'(?: *"(?:[^"]|"")*+"?)?+' if dialect.quoting != csv.QUOTE_NONE else ""
        separator = re.escape(dialect.separator)
        self._field = re.compile(f"({quoted}[^{separator}]*){separator}")
        cells = (cell for row in islice(table.grid, _SAMPLE_ROWS) for cell in row)
        points = [found[1] for cell in cells if (found := _DECIMAL.fullmatch(cell))]
        # A spreadsheet that expects 0,935 reads 0.935 as 935.
        is_comma = self._separator != "," and points.count(",") > points.count(".")
        self._point = "," if is_comma else "."
        # From the right: a column of the file, and which of the new cells follow it.
        groups = new.groups(range(len(new.labels)))
        self._groups = [(after, slice(own[0], own[-1] + 1)) for after, own in groups][::-1]

    def records(self) -> Iterator[str]:
        def remembered() -> Iterator[str]:
            for line in self._lines:
                read.append(line)
                yield line

        read: list[str] = []
        yield from islice(self._lines, self._dialect.declared)
        reader = self._dialect.reader(remembered())
        for _, cells in zip(reader, self._new.rows(), strict=False):
            record = "".join(read)
            read.clear()
            text = record.removesuffix("\n").removesuffix("\r")
            yield self._widened(text, cells) + record[len(text) :]

    def _widened(self, record: str, cells: Sequence[Value]) -> str:
        if '"' in record:
            fields = self._field.findall(record + self._dialect.separator) or [record]
        else:
            fields = record.split(self._dialect.separator)
        if self._is_list and self._separator in record and not self._is_quoted(record):
            fields = [_quoted(record)]
        if cells.count(None) < len(cells):
            fields += [""] * (self._groups[0][0] + 1 - len(fields))
        elif (len(fields) < self._width and len(fields) <= min(self._new.widths) + 1) or not record:
            # A title or an empty line, which ends before any new column.
            return record
        texts = list(map(self._text, cells))
        for after, group in self._groups:
            if after < len(fields):
                fields[after + 1 : after + 1] = texts[group]
        return self._separator.join(fields)

    def _is_quoted(self, field: str) -> bool:
        pattern = r'"(?:[^"]|"")*+"\s*'
        return self._dialect.quoting != csv.QUOTE_NONE and bool(re.fullmatch(pattern, field))

    def _text(self, cell: Value) -> str:
        if not isinstance(cell, str):
            return "" if cell is None else _number(cell, self._point)
        if cell.isalnum():
            return cell
        text = guarded(cell)
        if not self._has_quotes:
            return guarded(re.sub(r"[\t\r\n]", " ", cell).lstrip('"'))
        return _quoted(text) if _NEEDS_QUOTES.search(text) or self._separator in text else text


@lru_cache(maxsize=2048, typed=True)
def _number(value: float, point: str) -> str:
    return str(value).removesuffix(".0").replace(".", point)


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))
