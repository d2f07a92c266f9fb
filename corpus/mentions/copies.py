"""Equal rows, of which only the first is linked, and the links of all rows from those."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from tablelink.common.ragged import numbers, whole
from tablelink.corpus.cells import Cells, positions, with_columns

# The links of `row` are those of each row `copy` of the written table.
COPIES = pa.schema([(key, pa.int32()) for key in ("table", "row", "copy")])

_BATCH_ROWS = 16_384
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(cells: Cells) -> np.ndarray:
    """Of the texts of each row of the block."""
    rows = whole(cells.tables["grid"]).flatten()
    hashes = np.empty(len(rows), np.uint64)
    for start in range(0, len(rows), _BATCH_ROWS):
        joined = pc.binary_join(rows[start : start + _BATCH_ROWS], "\x1f").view(pa.binary())
        found = np.fromiter(map(xxh3_64_intdigest, joined.to_pylist()), np.uint64, len(joined))
        hashes[start : start + len(found)] = found
    return hashes


def first_copies(cells: Cells, hashes: np.ndarray, marks: Iterable[pa.Table]) -> np.ndarray:
    """For each row of the block, the first of its table that is equal to it.

    Equal rows hold data, and have the same texts, hyperlinks, line breaks, spans and `marks`,
    which are records with `table` and `row`.
    """
    firsts = np.arange(len(hashes))
    rows = (cells.is_data & ~cells.across.repeat(cells.heights)).nonzero()[0]
    table = np.arange(len(cells.heights), dtype=np.uint64).repeat(cells.heights)
    keys = hashes + table * _ODD
    ranked = np.sort(keys[rows])
    if not len(repeated := ranked[1:][ranked[1:] == ranked[:-1]]):
        return firsts
    rows = rows[np.isin(keys[rows], repeated)]
    is_repeated = np.zeros(len(firsts) + 1, bool)
    is_repeated[rows] = True
    for kind, (line, columns) in enumerate(_marks(cells, marks)):
        kept = is_repeated[line]
        if kept.any():
            np.add.at(keys, line[kept], _hashed(kind, [column.filter(kept) for column in columns]))
    _, first, same = np.unique(keys[rows], return_index=True, return_inverse=True)
    firsts[rows] = rows[first][same]
    return firsts


def _marks(cells: Cells, given: Iterable[pa.Table]) -> Iterator[tuple[np.ndarray, list[pa.Array]]]:
    """Each mark's row in the block, or -1, and what else there is to it."""
    for name in ("anchors", "breaks"):
        cell, items = cells.marks(name)
        line = cells.first_cell.searchsorted(cell, "right") - 1
        yield line, [items.field(field.name) for field in items.type if field.name != "row"]
    if len(cells.marks("spans")[0]):
        table, row, col = cells.place((~cells.in_body).nonzero()[0])
        yield cells.first_row[table] + row, [pa.array(col)]
    for records in given:
        table, row = (records[key].to_numpy() for key in ("table", "row"))
        line = np.where(row < cells.heights[table], cells.first_row[table] + row, -1)
        yield line, records.drop_columns(["table", "row"]).columns


def _hashed(kind: int, columns: Sequence[pa.Array]) -> np.ndarray:
    """Each kind of mark numbers its values from 0, so each has a seed of its own."""
    hashes = np.full(len(columns[0]), xxh3_64_intdigest(bytes([kind])), np.uint64)
    for column in columns:
        codes = whole(column).dictionary_encode("encode").indices.to_numpy()
        hashes = (hashes + codes.astype(np.uint64)) * _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes


def copied(links: pa.Table, copies: pa.Table) -> Iterator[pa.Table]:
    """Links with `table`, for each of their row's copies, in order.

    Targets below their tables have no copies, and stay as they are.
    """
    keys, old, new = _row_keys(links, "row"), _row_keys(copies, "row"), _row_keys(copies, "copy")
    if links["start"].null_count and len(others := np.setdiff1d(keys, old)):
        order = np.append(new, others).argsort()
        old, new = np.append(old, others)[order], np.append(new, others)[order]
    for start in range(0, max(len(old), 1), _BATCH_ROWS):
        part = slice(start, start + _BATCH_ROWS)
        first = keys.searchsorted(old[part])
        counts = keys.searchsorted(old[part], "right") - first
        found = links.take(first.repeat(counts) + positions(counts))
        yield with_columns(found, row=new[part].repeat(counts).astype(np.int32))


def _row_keys(records: pa.Table, row: str) -> np.ndarray:
    return np.asarray(numbers(records["table"]).astype(np.int64) << 32 | numbers(records[row]))


def in_order(windows: Iterable[tuple[object, pa.Table]]) -> Iterator[pa.Table]:
    """The links of windows by table and row. The windows of one long table have the same key."""
    for _, parts in groupby(windows, itemgetter(0)):
        yield from _merged([links for _, links in parts])


def _merged(parts: Sequence[pa.Table]) -> Iterator[pa.Table]:
    if len(parts) == 1:
        yield from parts
        return
    rows = [part["row"].to_numpy() for part in parts]
    steps = np.unique(np.concatenate([np.unique(own // _BATCH_ROWS) for own in rows])) * _BATCH_ROWS
    cuts = [[*own.searchsorted(steps).tolist(), len(own)] for own in rows]
    for at in range(len(steps)):
        found = (part[own[at] : own[at + 1]] for part, own in zip(parts, cuts, strict=True))
        yield pa.concat_tables(found).sort_by("row")
