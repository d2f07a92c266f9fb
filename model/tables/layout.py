"""Where mentions stand in their tables: which share a column or a row, and what surrounds them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, kernel, numbers, offsets_of, stable_order, whole
from tablelink.kb.words import fold_all

# A longer table is compared with itself in slices of this many mentions, which bounds memory.
SLICE = 4096
_ROW_CELLS = 24
# How many cells of a row are compared with a candidate's facts.
_FIELDS = 64


def number_groups(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number distinct keys, or pairs of keys, in sorted order: (the numbers, first of each)."""
    merged = keys[0].astype(np.int64)
    if len(keys) > 1:
        merged = merged << 32 | keys[1].astype(np.uint32)
    return _numbered(merged, stable_order(merged))


@kernel
def _numbered(keys: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    groups, firsts, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for at, place in enumerate(order):
        firsts[count] = place
        count += at == 0 or keys[place] != keys[order[at - 1]]
        groups[place] = count - 1
    return groups, firsts[:count]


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
        table, row, col, across = _places(tables, mentions)
        column, _ = number_groups(table, np.where(across, row, col))
        record, _ = number_groups(table, np.where(across, col, row))
        text = numbers(whole(mentions["mention"]).dictionary_encode().indices)
        # Queries keep their order within a column whatever other tables hold.
        query, first_mentions = number_groups(column, text)
        query, first_mentions = number_groups(column, first_mentions[query])
        return cls(number_groups(table)[0], column, record, query, first_mentions)


def _places(tables: pa.Table, mentions: pa.Table) -> tuple[np.ndarray, ...]:
    table, row, col = (numbers(mentions[name]) for name in ("table", "row", "col"))
    return table, row, col, numbers(tables["across"].fill_null(False))[table]


class _Grid:
    """The cells of a block's tables by (table, row, column); null where there is no such cell."""

    def __init__(self, tables: pa.Table) -> None:
        grid = whole(tables["grid"])
        self._tables, self._rows = np.asarray(grid.offsets), np.asarray(grid.values.offsets)
        self._cells = grid.values.values

    def heights(self, table: np.ndarray) -> np.ndarray:
        return self._tables[table + 1] - self._tables[table]

    def widths(self, table: np.ndarray, row: np.ndarray) -> np.ndarray:
        inside = (row >= 0) & (row < self.heights(table))
        line = self._tables[table].astype(np.int64) + row
        return np.append(np.diff(self._rows), 0)[np.where(inside, line, -1)]

    def at(self, table: np.ndarray, row: np.ndarray, col: np.ndarray) -> pa.Array:
        last = len(self._rows) - 1
        line = self._tables[table].astype(np.int64) + row
        inside = (row >= 0) & (col >= 0) & (line < self._tables[table + 1])
        cell = self._rows[line.clip(0, last)].astype(np.int64) + col
        inside &= cell < self._rows[(line + 1).clip(0, last)]
        return self._cells.take(pa.array(cell, mask=~inside))


def headers(tables: pa.Table, mentions: pa.Table, wanted: np.ndarray) -> list[str]:
    """The header of each `wanted` mention."""
    return _headers_at(tables, *(part[wanted] for part in _places(tables, mentions)))


def _headers_at(
    tables: pa.Table, table: np.ndarray, row: np.ndarray, col: np.ndarray, across: np.ndarray
) -> list[str]:
    listed = {number: tables["header"][number].as_py() or [] for number in set(table.tolist())}
    labels = _Grid(tables).at(table, row, np.zeros_like(col)).fill_null("").to_pylist()
    return [
        label if turned else listed[number][place] if 0 <= place < len(listed[number]) else ""
        for number, place, turned, label in zip(
            table.tolist(), col.tolist(), across, labels, strict=True
        )
    ]


def record_headers(tables: pa.Table, number: int) -> list[str]:
    """The header of each place in the records of a table."""
    if tables["across"][number].as_py():
        return [row[0] if row else "" for row in tables["grid"][number].as_py()]
    return tables["header"][number].as_py() or []


def places_across(tables: pa.Table, mentions: pa.Table) -> np.ndarray:
    """Each mention's place in its record: its column, or its row where entities run across."""
    _, row, col, across = _places(tables, mentions)
    return np.where(across, row, col)


def cells_at(tables: pa.Table, mentions: pa.Table, place: np.ndarray) -> pa.Array:
    """The cell at a place in each mention's record; "" where there is none."""
    table, row, col, across = _places(tables, mentions)
    row, col = np.where(across, place, row), np.where(across, col, place)
    return _Grid(tables).at(table, row, col).fill_null("")


def cell_shares(tables: pa.Table, mentions: pa.Table) -> np.ndarray:
    """How much of its cell each mention takes up."""
    cells = _Grid(tables).at(*_places(tables, mentions)[:3]).fill_null("")
    own, whole_cell = (
        numbers(pc.binary_length(texts)) + 1 for texts in (mentions["mention"], cells)
    )
    return (own / whole_cell).clip(max=1)


def page_texts(tables: pa.Table, mentions: pa.Table, wanted: np.ndarray) -> list[str]:
    """The page title, caption and section heading of each `wanted` mention."""
    parts = tables.select(["title", "caption", "section"]).take(mentions["table"].take(wanted))
    texts = (pc.utf8_slice_codeunits(part.fill_null(""), 0, 160) for part in parts.columns)
    return list(pc.binary_join_element_wise(*texts, " ").to_pylist())


def record_cells(
    tables: pa.Table, mentions: pa.Table, wanted: np.ndarray, most: int = _FIELDS
) -> tuple[Ragged, pa.Array, Callable[[np.ndarray], list[str]]]:
    """The cells in the row of each `wanted` mention: their places, texts, and a way to headers."""
    table, row, col, across = (part[wanted] for part in _places(tables, mentions))
    grid = _Grid(tables)
    lengths = np.where(across, grid.heights(table), grid.widths(table, row)).clip(0, most)
    owner = np.repeat(np.arange(len(wanted)), lengths)
    steps = np.arange(len(owner)) - offsets_of(lengths)[owner]
    table, across = table[owner], across[owner]
    row, col = np.where(across, steps, row[owner]), np.where(across, col[owner], steps)

    def headers_at(cells: np.ndarray) -> list[str]:
        return _headers_at(tables, table[cells], row[cells], col[cells], across[cells])

    return Ragged.of_lengths(lengths, steps), grid.at(table, row, col).fill_null(""), headers_at


def folded_records(tables: pa.Table, mentions: pa.Table, wanted: np.ndarray) -> pa.Array:
    """The opening of each cell in the row of each `wanted` mention, as one folded text."""
    rows, cells, _ = record_cells(tables, mentions, wanted, _ROW_CELLS)
    distinct = whole(pc.utf8_slice_codeunits(cells, 0, 120).dictionary_encode())
    folded = fold_all(distinct.dictionary).take(distinct.indices)
    filled = pc.not_equal(folded, "")
    lists = pa.LargeListArray.from_arrays(
        rows.where(numbers(filled)).offsets, folded.filter(filled)
    )
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string()))
