"""New columns in delimited text. Every character that was there stays, quotes and spaces too."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import IO

from tablelink.common.errors import InputError
from tablelink.corpus.formats.csv_dialect import ONE_COLUMN, csv_dialect, sample_lines
from tablelink.corpus.formats.delimited import text_lines
from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.formats.references import reach
from tablelink.corpus.table import Table
from tablelink.sheets.annotated import Insertion, Value
from tablelink.sheets.splice.placement import Placement, after_last, beside

# Any of them may be the separator to the program that opens the file.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^ | $')
_DECIMAL = re.compile(r"-?[\d .]*\d([.,])(?:\d{1,2}|\d{4,})")
_FORMULA = re.compile(r"=[^=]|[+-] *[$(A-Za-z]")
# Between the table and its answers, where formulas read past its end.
_MOST_EMPTY_COLUMNS = 100
_SAMPLE_ROWS = 200
_BATCH_ROWS = 4096


class CsvFile:
    """Delimited text that has been read as `table`."""

    def __init__(self, content: bytes, extension: str, encoding: str | None, table: Table) -> None:
        self._content, self._extension, self._table = content, extension, table
        lines = iter(text := text_lines(io.BytesIO(content), encoding))
        self.dialect = csv_dialect(lines, extension)
        if not content.isascii():
            # A guess is made only at the first line that is not ASCII.
            next((line for line in lines if not line.isascii()), None)
        self._mark, self.encoding, self.is_guess = text.mark, text.encoding, text.is_guess

    def place(self, new: Insertion) -> Placement:
        """A cell that starts like a formula is one to the spreadsheet that opens the file."""
        cells = chain.from_iterable(self._table.grid) if new.added else ()
        width = len(self._table.grid[0])
        reaches = ((reach(cell, ""), cell) for cell in filter(_FORMULA.match, cells))
        # After a sign, what names no column of the table is more likely a code, such as -ABC1.
        formulas = ((last, cell) for last, cell in reaches if cell[0] == "=" or last < width)
        last, formula = max(formulas, default=(-1, ""))
        if last < 0:
            return beside(new)
        if last >= width + _MOST_EMPTY_COLUMNS:
            raise InputError(
                f"new columns could change the result of {formula:.80}; save the file as .xlsx, "
                "in which the answers get a sheet of their own"
            )
        return after_last(new, max(last, width - 1), f"{formula:.80}")

    def refuse_guess(self, why: str) -> None:
        """To write a file's text as other bytes, its encoding must be known."""
        if self.is_guess:
            raise InputError(
                f"its encoding is only guessed to be {self.encoding}, and {why}; give that or the "
                "right one as --encoding, and the output is written in Unicode"
            )

    def splice(self, new: Insertion, sink: IO[bytes]) -> str:
        """Writes the new file. Returns a note if it could not keep its encoding."""
        mark, written, note = self._mark, self.encoding, ""
        if obstacle := self._obstacle(new):
            self.refuse_guess(obstacle)
            mark, written = codecs.BOM_UTF8, "utf-8"
            note = f"written in UTF-8 and not {self.encoding}: {obstacle}"
        source = io.BytesIO(self._content)
        source.seek(len(self._mark))
        lines = io.TextIOWrapper(source, self.encoding, newline="")
        records = _Splicer(lines, self._extension, self._table, new).records()
        texts = iter(lambda: "".join(islice(records, _BATCH_ROWS)), "")
        sink.write(mark)
        for chunk in codecs.iterencode(texts, written):
            sink.write(chunk)
        return note

    def _obstacle(self, new: Insertion) -> str:
        """Why the file cannot keep its bytes and take the new cells, or ""."""
        if self.encoding.lower().startswith("utf"):
            return ""
        try:
            # Some Asian encodings have two codes for a character.
            if self._content.decode(self.encoding).encode(self.encoding) != self._content:
                return "that does not give its bytes back"
            for cells in chain([new.labels], new.cells()):
                "".join(cell for cell in cells if isinstance(cell, str)).encode(self.encoding)
        except UnicodeEncodeError as error:
            return f"that has no {error.object[error.start]!r} for the answers"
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
        self._first = min(new.widths, default=self._width)
        self._least = max([*new.widths, *new.replaced]) + 1

    def records(self) -> Iterator[str]:
        def remembered() -> Iterator[str]:
            for line in self._lines:
                read.append(line)
                yield line

        read: list[str] = []
        yield from islice(self._lines, self._dialect.declared)
        reader = self._dialect.reader(remembered())
        for number, (_, cells) in enumerate(zip(reader, self._new.rows(), strict=False)):
            record = "".join(read)
            read.clear()
            text = record.removesuffix("\n").removesuffix("\r")
            lacking = self._dialect.row_names and not number
            yield self._widened(text, cells, lacking) + record[len(text) :]

    def _widened(self, record: str, cells: Sequence[Value], lacking: int) -> str:
        """`lacking` is 1 for a header that has no field for the first column."""
        if '"' in record:
            fields = self._field.findall(record + self._dialect.separator) or [record]
        else:
            fields = record.split(self._dialect.separator)
        if self._is_list and self._separator in record and not self._is_quoted(record):
            fields = [_quoted(record)]
        if lacking:
            fields.insert(0, "")
        if cells.count(None) < len(cells):
            fields += [""] * (self._least - len(fields))
        elif not record or len(fields) <= min(self._first + 1, self._width - 1):
            # A title or an empty line, which ends before any new column.
            return record
        texts = list(map(self._text, cells))
        for at, col in enumerate(self._new.replaced, self._new.added):
            # A formula that a user put among earlier answers stays.
            if cells[at] is not None and not fields[col].startswith(("=", '"=')):
                fields[col] = texts[at]
        for after, group in self._groups:
            if after < len(fields):
                fields[after + 1 : after + 1] = texts[group]
        return self._separator.join(fields[1:] if lacking else fields)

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
