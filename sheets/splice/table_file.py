"""A CSV, Excel or Parquet file: its tables, and the same file again with new columns."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError
from tablelink.common.files import open_input, split_name
from tablelink.corpus.formats.delimited import WORKBOOKS
from tablelink.corpus.formats.sheets import sheet_tables
from tablelink.corpus.limits import read_limited
from tablelink.corpus.readers import read_tables
from tablelink.corpus.table import ReadOptions, Reject, Stream, Table
from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice.csv_records import splice_csv
from tablelink.sheets.splice.xlsx_package import splice_xlsx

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

    @classmethod
    def read(cls, path: str, options: ReadOptions) -> Self:
        if (extension := split_name(path)[1]) not in KINDS:
            raise InputError(
                f"{path} is not named as a CSV, Excel or Parquet file; rename it, or use `link`"
            )
        with open_input(path) as file:
            content = read_limited(file, path, _MAX_BYTES)
        try:
            if KINDS[extension] == EXCEL:
                sheets = sheet_tables(Stream(path, io.BytesIO(content), options=options))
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
        return cls(path, extension, content, parts)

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

    def splice(self, insertions: dict[str, Insertion], file: IO[bytes]) -> str:
        """Writes the file with new columns, given by sheet. Returns a note for the user, or ""."""
        tables = {part.sheet: part.table for part in self.parts}
        if KINDS[self.extension] == PARQUET:
            self._splice_parquet(insertions[""], file)
            return ""
        if KINDS[self.extension] == CSV:
            return splice_csv(self.content, self.extension, tables[""], insertions[""], file)
        last_columns = {sheet: len(tables[sheet].grid[0]) - 1 for sheet in insertions}
        try:
            content, formula = splice_xlsx(self.content, insertions, last_columns)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        file.write(content)
        if not formula:
            return ""
        return f"the new columns come last, since moving columns would change {formula:.80}"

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
        for after, group in reversed(list(new.groups(new_columns(new, 1, len(table))))):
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


def new_columns(new: Insertion, start: int, size: int) -> list[tuple[str, pa.Array]]:
    """Each new column's label and cells, for `size` rows of the grid from `start`."""
    rows = islice(new.rows(), start, start + size)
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
