"""Where mentions stand in their tables: which share a column or a row, and what surrounds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers, offsets_of, whole

# A longer table is compared with itself in slices of this many mentions, which bounds memory.
SLICE = 4096


def slices(mentions: pa.Table) -> Iterator[tuple[int, int]]:
    """Ranges of mentions to work on together. Where a table is cut depends on that table alone."""
    start = 0
    offsets = offsets_of(np.bincount(numbers(mentions["table"]))).tolist()
    for first, last in pairwise(offsets):
        if last - start > SLICE:
            if first > start:
                yield start, first
            start = first
        if last - first > SLICE:
            cuts = np.linspace(first, last, -(-(last - first) // SLICE) + 1).astype(int).tolist()
            yield from pairwise(cuts)
            start = last
    if start < len(mentions):
        yield start, len(mentions)


@dataclass(frozen=True)
class Layout:
    """Group numbers for each mention. Where a table's entities run across, its rows are columns."""

    table: np.ndarray
    column: np.ndarray
    record: np.ndarray
    # Mentions of one column with the same text. They are numbered in the order of their columns.
    query: np.ndarray
    # The first mention of each query.
    first_mentions: np.ndarray

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table) -> Self:
        return cls.at(Places.of(tables, mentions), mentions["mention"])

    @classmethod
    def at(cls, places: "Places", texts: pa.ChunkedArray) -> Self:
        column, _ = number_groups(places.table, places.field)
        record, _ = number_groups(places.table, places.record)
        text = numbers(whole(texts).dictionary_encode().indices)
        # Queries keep their order within a column whatever other tables hold.
        query, first_mentions = number_groups(column, text)
        query, first_mentions = number_groups(column, first_mentions[query])
        return cls(number_groups(places.table)[0], column, record, query, first_mentions)

    @property
    def query_columns(self) -> np.ndarray:
        return self.column[self.first_mentions]

    @property
    def query_tables(self) -> np.ndarray:
        return self.table[self.first_mentions]


class Places(NamedTuple):
    """Cells of a block by record and field, which are row and column unless entities run across."""

    table: np.ndarray
    record: np.ndarray
    field: np.ndarray
    across: np.ndarray

    @classmethod
    def of(cls, tables: pa.Table, mentions: pa.Table) -> Self:
        table, row, col = (numbers(mentions[name]) for name in ("table", "row", "col"))
        across = numbers(tables["across"].fill_null(False))[table]
        return cls(table, np.where(across, col, row), np.where(across, row, col), across)

    def take(self, rows: np.ndarray) -> "Places":
        return Places(*(part[rows] for part in self))


class Grid:
    """The texts of a block's tables. Where there is no such cell or header, the text is ""."""

    def __init__(self, tables: pa.Table) -> None:
        grid, headers = whole(tables["grid"]), whole(tables["header"])
        self._tables = np.asarray(grid.offsets).astype(np.int64)
        # An empty row after the last stands for all that do not exist.
        self._rows = np.pad(np.asarray(grid.values.offsets), (0, 1), "edge").astype(np.int64)
        self._cells, self._headers = grid.values.values, headers

    def _lines(self, table: np.ndarray, row: np.ndarray) -> np.ndarray:
        line = self._tables[table] + row
        return np.where((row >= 0) & (line < self._tables[table + 1]), line, len(self._rows) - 2)

    def cells(self, places: Places) -> pa.Array:
        table, record, field, across = places
        line, col = (
            self._lines(table, np.where(across, field, record)),
            np.where(across, record, field),
        )
        return _within(self._cells, self._rows[line], self._rows[line + 1], col)

    def headers(self, places: Places) -> pa.Array:
        bounds = np.asarray(self._headers.offsets)
        starts, ends = bounds[places.table], bounds[places.table + 1]
        above = _within(self._headers.values, starts, ends, places.field)
        if not places.across.any():
            return above
        first = places._replace(record=np.zeros_like(places.record))
        return pc.if_else(places.across, self.cells(first), above)

    def records(self, places: Places, most: int) -> tuple[Ragged, Places]:
        """The first cells of these places' records."""
        table, record, _, across = places
        line, heights = self._lines(table, record), np.diff(self._tables)[table]
        lengths = np.where(across, heights, self._rows[line + 1] - self._rows[line]).clip(max=most)
        cells = Ragged.of_lengths(lengths, np.arange(lengths.sum()))
        owner = cells.rows
        return cells, places.take(owner)._replace(field=cells.values - cells.offsets[owner])


def _within(texts: pa.Array, starts: np.ndarray, ends: np.ndarray, at: np.ndarray) -> pa.Array:
    found = texts.take(pa.array(starts + at, mask=(at < 0) | (starts + at >= ends)))
    return found.fill_null("") if found.null_count else found


def record_headers(tables: pa.Table, number: int) -> list[str]:
    """The header of each place in the records of a table."""
    if tables["across"][number].as_py():
        return [row[0] if row else "" for row in tables["grid"][number].as_py()]
    return tables["header"][number].as_py() or []
