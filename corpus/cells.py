"""The cells of a block of tables as flat arrays, so that no step loops over cells in Python."""

import re
import string
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole

# Room for any offset in a cell, so that cell * STRIDE + offset sorts by cell, then by offset.
# It has 64 bits, so that a product with 32-bit numbers does not overflow.
STRIDE = np.int64(1 << 24)
# An optional column of tables that gives `in_body` for each cell, so that it is not derived.
OWN = "own"
# Up to this many texts, Python's `re` is faster, since Arrow compiles a pattern at each call.
_FEW_TEXTS = 400
_BATCH_CELLS = 1 << 16

# What a cell has. WIDE is any character beyond ASCII, and SIGN any that no other flag covers.
CAPITAL, SMALL, DIGIT, SPACE, JOINER, COMMA, COLON, UNDERSCORE, WIDE, SIGN = (
    1 << bit for bit in range(10)
)
_KIND_OF_BYTE = np.array([SIGN] * 128 + [WIDE] * 128, np.uint16)
for _kind, _characters in {
    CAPITAL: string.ascii_uppercase,
    SMALL: string.ascii_lowercase,
    DIGIT: string.digits,
    SPACE: string.whitespace,
    JOINER: "./-",
    COMMA: ",",
    COLON: ":",
    UNDERSCORE: "_",
}.items():
    _KIND_OF_BYTE[list(_characters.encode())] = _kind


@dataclass(frozen=True)
class Cells:
    """Cells are numbered through the block, by table, row and column."""

    tables: pa.Table
    text: pa.Array
    # The number of each table's first row, and of each row's first cell. Both end with the total.
    first_row: np.ndarray
    first_cell: np.ndarray

    @classmethod
    def of(cls, tables: pa.Table) -> "Cells":
        grids = whole(tables["grid"])
        rows = grids.flatten()
        return cls(tables, rows.flatten(), _starts(grids), _starts(rows))

    def number(self, table: np.ndarray, row: np.ndarray, col: np.ndarray) -> np.ndarray:
        """The numbers of cells, or -1 for those outside their table."""
        last = len(self.first_cell) - 1
        line = np.minimum(self.first_row[table] + row, last)
        cell = self.first_cell[line] + col
        inside = line < self.first_row[table + 1]
        return np.where(inside & (cell < self.first_cell[np.minimum(line + 1, last)]), cell, -1)

    def place(self, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tables, rows and columns of cells."""
        line = self.first_cell.searchsorted(cell, "right") - 1
        table = self.first_row.searchsorted(line, "right") - 1
        return table, line - self.first_row[table], cell - self.first_cell[line]

    def at(self, records: pa.Table) -> np.ndarray:
        """The numbers of the cells that these records' `table`, `row` and `col` name."""
        return self.number(*(np.asarray(whole(records[key])) for key in ("table", "row", "col")))

    def columns(self, cell: np.ndarray) -> np.ndarray:
        """A number for each cell's column. Where a table's entities run across, that is its row."""
        table, field, _ = self._turned(cell)
        return self._numbered(table, field, np.where(self.across, self.heights, self.widths))

    def records(self, cell: np.ndarray) -> np.ndarray:
        """The same for rows."""
        table, _, record = self._turned(cell)
        return self._numbered(table, record, np.where(self.across, self.widths, self.heights))

    @staticmethod
    def _numbered(table: np.ndarray, line: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Numbers the distinct rows or columns from 0, given how many each table has."""
        line = (counts.cumsum() - counts)[table] + line
        return np.asarray((np.bincount(line) > 0).cumsum()[line] - 1)

    def of_table(self, table: int, values: np.ndarray) -> np.ndarray:
        """A table's share of one value for each cell, as [row, column]."""
        first, last = self.first_cell[self.first_row[table : table + 2]]
        return values[first:last].reshape(self.heights[table], self.widths[table])

    def beside(self, cell: np.ndarray, most: int) -> Ragged:
        """The first cells of each cell's row, or of its column if entities run across."""
        table, row, col = self.place(cell)
        across, width = self.across[table], self.widths[table]
        counts = np.where(across, self.heights[table], width).clip(max=most)
        first, step = np.where(across, cell - row * width, cell - col), np.where(across, width, 1)
        return Ragged.of_lengths(
            counts, first.repeat(counts) + positions(counts) * step.repeat(counts)
        )

    def headers(self, cell: np.ndarray) -> list[str]:
        table, field, _ = (part.tolist() for part in self._turned(cell))
        return ["".join(self.fields[t][f : f + 1]) for t, f in zip(table, field, strict=True)]

    @cached_property
    def fields(self) -> list[list[str]]:
        """Each table's headers, or the labels of its rows if its entities run across."""
        fields = self.tables["header"].to_pylist()
        for table in np.flatnonzero(self.across):
            fields[table] = [row[0] for row in self.tables["grid"][table].as_py() if row]
        return list(fields)

    @cached_property
    def across(self) -> np.ndarray:
        return np.array(self.tables["across"].to_pylist(), bool)

    @cached_property
    def widths(self) -> np.ndarray:
        return _steps(self.first_cell[self.first_row]) // np.maximum(self.heights, 1)

    @cached_property
    def heights(self) -> np.ndarray:
        return _steps(self.first_row)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each cell, in bytes."""
        return _steps(self._offsets)

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kinds of character in each cell. They spare most cells a regular expression."""
        kinds, data = np.zeros(len(self.text), np.uint16), self.text.buffers()[2]
        for first in range(0, len(kinds), _BATCH_CELLS):
            offsets = self._offsets[first : first + _BATCH_CELLS + 1]
            if len(filled := _steps(offsets).nonzero()[0]):
                own = _KIND_OF_BYTE.take(np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]])
                kinds[first + filled] = np.bitwise_or.reduceat(own, offsets[filled] - offsets[0])
        return kinds

    def having(self, kinds: int, but_no: int = 0) -> np.ndarray:
        """Which cells have all of these kinds of character, and none of those."""
        return np.asarray(self.kinds & (kinds | but_no) == kinds)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return _offsets(self.text)

    def _turned(self, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's table, column and row, with the last two swapped if entities run across."""
        table, row, col = self.place(cell)
        if not self.across.any():
            return table, col, row
        return table, np.where(self.across[table], row, col), np.where(self.across[table], col, row)

    def marks(self, column: str) -> tuple[np.ndarray, pa.StructArray]:
        """All of `spans`, `breaks` or `anchors`, with the number of each one's cell."""
        lists = whole(self.tables[column])
        if not len(lists.values):
            return np.zeros(0, np.int64), lists.values
        items = lists.flatten()
        row, col = (items.field(key).to_numpy() for key in ("row", "col"))
        return self.number(_owners(lists), row, col), items

    @cached_property
    def is_data(self) -> np.ndarray:
        """Which rows of the block are in their table's body, unless that only lays out a page."""
        body = whole(self.tables["body"])
        table, is_data = _owners(body), np.zeros(len(self.first_cell) - 1, bool)
        layout = np.array(self.tables["layout"].to_pylist(), bool)
        is_data[self.first_row[table] + body.flatten().to_numpy()] = ~layout[table]
        return is_data

    @cached_property
    def last_rows(self) -> np.ndarray:
        """For each table, the row of its body that was written last, or -1."""
        body = whole(self.tables["body"])
        starts = _starts(body)
        return np.where(_steps(starts), np.append(body.flatten(), -1)[starts[1:] - 1], -1)

    @cached_property
    def in_body(self) -> np.ndarray:
        """Which cells hold data of their own: not headers, labels, repeats of a span or layout."""
        if OWN in self.tables.schema.names:
            return numbers(whole(self.tables[OWN]).flatten())
        widths = _steps(self.first_cell)
        mask = self.is_data.repeat(widths)
        if self.across.any():
            mask[self.first_cell[:-1][self.across.repeat(self.heights) & (widths > 0)]] = False
        cell, spans = self.marks("spans")
        if len(cell):
            mask[self._covered(cell, spans, widths)] = False
        return mask

    def _covered(self, cell: np.ndarray, spans: pa.StructArray, widths: np.ndarray) -> np.ndarray:
        """The slots of each span but its first."""
        height, width = (
            spans.field(key).to_numpy().astype(np.int64) for key in ("height", "width")
        )
        counts = height * width - 1
        span = np.repeat(np.arange(len(cell)), counts)
        down, along = np.divmod(positions(counts) + 1, width[span])
        stride = widths[np.searchsorted(self.first_cell, cell, "right") - 1]
        return cell[span] + down * stride[span] + along


def positions(counts: np.ndarray) -> np.ndarray:
    """Each item's position in its group, for groups of these sizes: 0 1 2 0 1 for 3 and 2."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)


def matching(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts have a pattern that Python and Arrow read alike. Its classes are ASCII."""
    if len(texts) > _FEW_TEXTS:
        return numbers(pc.match_substring_regex(texts, pattern))
    found = map(re.compile(pattern, re.ASCII).search, texts.to_pylist())
    return np.fromiter(found, bool, len(texts))


def lists_of(offsets: np.ndarray | list[int], items: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.asarray(offsets, np.int32), items)


def with_columns(table: pa.Table, /, **columns: Any) -> pa.Table:
    """With these columns in place of its own, or after them."""
    for name, values in columns.items():
        if (at := table.schema.get_field_index(name)) < 0:
            table = table.append_column(name, [values])
        else:
            field = table.schema.field(at)
            array = values if isinstance(values, pa.Array) else pa.array(values, field.type)
            table = table.set_column(at, field, array)
    return table


def _steps(starts: np.ndarray) -> np.ndarray:
    return np.asarray(starts[1:] - starts[:-1])


def _owners(lists: pa.ListArray) -> np.ndarray:
    return np.arange(len(lists)).repeat(_steps(_starts(lists)))


def _starts(lists: pa.ListArray) -> np.ndarray:
    offsets = _offsets(lists).astype(np.int64)
    return np.asarray(offsets - offsets[0])


def _offsets(array: pa.Array) -> np.ndarray:
    """Of lists or strings."""
    if not len(array):
        return np.zeros(1, np.int32)
    return np.frombuffer(array.buffers()[1], np.int32, len(array) + 1, 4 * array.offset)
