"""The cells of a block of tables as flat arrays, so that no step loops over cells in Python."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Room for any offset in a cell, so that cell * STRIDE + offset sorts by cell, then by offset.
# It has 64 bits, so that a product with 32-bit numbers does not overflow.
STRIDE = np.int64(1 << 24)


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
        grids = tables["grid"].combine_chunks()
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

    def columns(self, cell: np.ndarray) -> np.ndarray:
        """A number for each cell's column. Where a table's entities run across, that is its row."""
        table, field, _ = self._turned(cell)
        return self._numbered(table, field, np.where(self.across, self._heights, self.widths))

    def records(self, cell: np.ndarray) -> np.ndarray:
        """The same for rows."""
        table, _, record = self._turned(cell)
        return self._numbered(table, record, np.where(self.across, self.widths, self._heights))

    @staticmethod
    def _numbered(table: np.ndarray, line: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Numbers the distinct rows or columns from 0, given how many each table has."""
        line = (counts.cumsum() - counts)[table] + line
        return np.asarray((np.bincount(line) > 0).cumsum()[line] - 1)

    def record(self, cell: int) -> list[str]:
        """The texts of a cell's row, or of its column if entities run across."""
        table, row, col = (int(part[0]) for part in self.place(np.array([cell])))
        grid = self.tables["grid"][table].values
        return [line[col].as_py() for line in grid] if self.across[table] else grid[row].as_py()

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
        return np.asarray(self.tables["across"].to_numpy(), bool)

    @cached_property
    def widths(self) -> np.ndarray:
        return np.diff(self.first_cell[self.first_row]) // np.maximum(self._heights, 1)

    @cached_property
    def _heights(self) -> np.ndarray:
        return np.diff(self.first_row)

    def _turned(self, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        table, row, col = self.place(cell)
        return table, np.where(self.across[table], row, col), np.where(self.across[table], col, row)

    def marks(self, column: str) -> tuple[np.ndarray, pa.StructArray]:
        """All of `spans`, `breaks` or `anchors`, with the number of each one's cell."""
        lists = self.tables[column].combine_chunks()
        items, table = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
        return self.number(
            table, items.field("row").to_numpy(), items.field("col").to_numpy()
        ), items

    def in_body(self) -> np.ndarray:
        """Which cells hold data of their own: not headers, labels, repeats of a span or layout."""
        body = self.tables["body"].combine_chunks()
        table = pc.list_parent_indices(body).to_numpy()
        lines = self.first_row[table] + body.flatten().to_numpy()
        is_data = np.zeros(len(self.first_cell) - 1, bool)
        is_data[lines] = ~self.tables["layout"].to_numpy()[table]
        widths = np.diff(self.first_cell)
        mask = np.repeat(is_data, widths)
        labelled = lines[self.across[table]]
        mask[self.first_cell[labelled[widths[labelled] > 0]]] = False
        if len(self.tables["spans"].combine_chunks().values):
            mask[self._covered(widths)] = False
        return mask

    def _covered(self, widths: np.ndarray) -> np.ndarray:
        """The slots of each span but its first."""
        cell, spans = self.marks("spans")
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
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _starts(lists: pa.ListArray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(pc.list_value_length(lists).to_numpy(), dtype=np.int64)])
