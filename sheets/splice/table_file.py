"""A CSV, Excel or Parquet file: its tables, and the same file again with new columns."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO, Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError
from tablelink.common.files import open_input, split_name
from tablelink.corpus.formats.delimited import WORKBOOKS
from tablelink.corpus.formats.sheets import sheet_tables
from tablelink.corpus.formats.xlsx import ERRORS, Package
from tablelink.corpus.limits import read_limited
from tablelink.corpus.readers import read_tables
from tablelink.corpus.table import ReadOptions, Reject, Stream, Table
from tablelink.sheets.annotated import Annotated, Insertion, Value
from tablelink.sheets.splice.csv_records import CsvFile
from tablelink.sheets.splice.placement import Layout, Placement, beside
from tablelink.sheets.splice.xlsx_package import WorkbookEditor

CSV, EXCEL, PARQUET = "CSV", "Excel", "Parquet"
KINDS = (
    dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), CSV)
    | dict.fromkeys(WORKBOOKS, EXCEL)
    | {".parquet": PARQUET}
)
# Workbooks that are packages of XML, into which columns can be spliced.
PACKAGES = (".xlsx", ".xlsm")
_MAX_BYTES = 512 << 20
_BATCH_ROWS = 4096


class Part(NamedTuple):
    # Empty but in a workbook.
    sheet: str
    table: Table
    # A workbook's cells as numbers, dates and text.
    values: Sequence[Sequence[Any]] | None = None


@dataclass(frozen=True)
class TableFile:
    path: str
    extension: str
    content: bytes
    parts: list[Part]
    options: ReadOptions
    # The names of the sheets that are hidden, and not read.
    hidden: list[str]

    @classmethod
    def read(cls, path: str, options: ReadOptions) -> Self:
        if (extension := split_name(path)[1]) not in KINDS:
            raise InputError(
                f"{path} is not named as a CSV, Excel or Parquet file; rename it, or use `link`"
            )
        with open_input(path) as file:
            content = read_limited(file, path, _MAX_BYTES)
        hidden = []
        try:
            if KINDS[extension] == EXCEL:
                sheets = list(sheet_tables(Stream(path, io.BytesIO(content), options=options)))
                hidden = [sheet.name for sheet, _ in sheets if sheet.hidden]
                parts = [Part(s.name, t, s.values) for s, t in sheets if isinstance(t, Table)]
            else:
                items = list(read_tables(path, options))
                if rejects := [item for item in items if isinstance(item, Reject)]:
                    raise InputError(rejects[0].reason)
                parts = [Part("", item) for item in items if isinstance(item, Table)]
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if not parts:
            raise InputError(f"{path} is empty")
        if KINDS[extension] == PARQUET:
            # Here a row that repeats the columns' names is data.
            parts[0].table.body = list(range(1, len(parts[0].table.grid)))
        return cls(path, extension, content, parts, options, hidden)

    @cached_property
    def csv(self) -> CsvFile | None:
        if KINDS[self.extension] != CSV:
            return None
        return CsvFile(self.content, self.extension, self.options.encoding, self.parts[0].table)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def values(self, part: Part) -> Sequence[Sequence[Any]] | None:
        """The cells of a part's grid with their types, if the format has types."""
        if KINDS[self.extension] == PARQUET:
            table = self._parquet().read()
            try:
                listed = [table[at].to_pylist() for at in self._shown(table)]
            except (ValueError, OverflowError):
                # Python has no such date, and neither has Excel.
                return None
            return [part.table.header, *zip(*listed, strict=True)]
        width = len(part.table.grid[0])
        return part.values and [row[:width] for row in part.values[: len(part.table.grid)]]

    def can_splice(self, extension: str) -> bool:
        """Whether the file can be given back whole under a name with this extension."""
        if KINDS[self.extension] == CSV:
            tabs = {name in (".tsv", ".tab") for name in (self.extension, extension)}
            return KINDS.get(extension) == CSV and len(tabs) == 1
        if KINDS[self.extension] == EXCEL and not zipfile.is_zipfile(io.BytesIO(self.content)):
            return False
        return extension == self.extension and extension in (*PACKAGES, ".parquet")

    def splice(
        self, insertions: dict[str, Insertion], file: IO[bytes]
    ) -> tuple[dict[str, Placement], str]:
        """Writes the file with new columns. Returns where they went, and a note or "".

        Both dictionaries are by sheet.
        """
        with self.named_in_errors():
            if KINDS[self.extension] == PARQUET:
                self._splice_parquet(insertions[""], file)
                return {"": beside(insertions[""])}, ""
            if self.csv:
                placed = self.csv.place(insertions[""])
                return {"": placed}, self.csv.splice(placed.insertion, file)
            try:
                content, placements = self._splice_workbook(insertions)
            except ERRORS as error:
                raise InputError(
                    f"columns cannot be added to it ({error!r}); open it and save it as .xlsx"
                ) from error
        file.write(content)
        return placements, ""

    def _splice_workbook(
        self, insertions: dict[str, Insertion]
    ) -> tuple[bytes, dict[str, Placement]]:
        package = Package(zipfile.ZipFile(io.BytesIO(self.content)))
        layout, editor, placements = Layout(package), WorkbookEditor(package), {}
        parts = {part.sheet: part for part in self.parts}
        for sheet, wanted in insertions.items():
            width = max(map(len, parts[sheet].values or []))
            new, _, own_sheet = placements[sheet] = layout.place(sheet, wanted, width)
            if own_sheet:
                editor.add_sheet(own_sheet, _copy_with_answers(parts[sheet], new))
                new = new.only_replacing()
            if new.labels:
                editor.add_columns(sheet, new)
        return editor.zipped(), placements

    def _parquet(self) -> pq.ParquetFile:
        # Spark's INT96 times, such as 9999-12-31, would overflow as nanoseconds.
        return pq.ParquetFile(pa.BufferReader(self.content), coerce_int96_timestamp_unit="us")

    def _shown(self, table: pa.Table) -> list[int]:
        """The positions of the Parquet columns in the grid: not pandas' row numbers."""
        header = self.parts[0].table.header
        return [at for at, name in enumerate(table.column_names) if name.strip() in header]

    def _splice_parquet(self, new: Insertion, file: IO[bytes]) -> None:
        table = (source := self._parquet()).read()
        shown = self._shown(table)
        columns = new_columns(new, 1, len(table))
        for col, (_, column) in zip(new.replaced, columns[new.added :], strict=True):
            table = table.set_column(shown[col], table.column_names[shown[col]], column)
        for after, group in reversed(list(new.groups(columns))):
            for label, column in reversed(group):
                table = table.add_column(shown[after] + 1, label, column)
        stored = source.metadata.row_group(0).column(0) if source.num_row_groups else None
        codec = stored.compression if stored else "snappy"
        pq.write_table(
            table,
            file,
            compression="none" if codec == "UNCOMPRESSED" else codec,
            use_deprecated_int96_timestamps=any(c.physical_type == "INT96" for c in source.schema),
        )


def _copy_with_answers(part: Part, new: Insertion) -> list[list[Value]]:
    """A sheet's text and numbers, row for row, with the new columns beside theirs."""
    own = [
        [value if type(value) in (int, float) else text for text, value in zip(*pair, strict=False)]
        for pair in zip(part.table.grid, part.values or [], strict=True)
    ]
    return Annotated(part.table, new).rows(own)


def new_columns(new: Insertion, start: int, size: int) -> list[tuple[str, pa.Array]]:
    """Each new column's label and cells, for `size` rows of the grid from `start`."""
    cells = islice(new.cells(), start, start + size)
    rows = (
        ([None if cell == "" else cell for cell in row] for row in cells) if new.replaced else cells
    )
    names = list(map(str, range(len(new.labels))))
    batches = [pa.table([pa.nulls(0)] * len(names), names)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pa.table(list(map(pa.array, zip(*batch, strict=True))), names))
    columns = []
    joined = pa.concat_tables(batches, promote_options="permissive")
    for label, column in zip(new.labels, joined.columns, strict=True):
        if pa.types.is_null(column.type):
            column = column.cast(pa.float64() if label.endswith(" confidence") else pa.string())
        columns.append((label, column))
    return columns
