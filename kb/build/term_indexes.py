"""Inverting lists of keys or terms into the postings and inverted indexes that lookup reads.

Entries wait on disk in buckets by their top bits, and each bucket is sorted by itself.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.buckets import Buckets
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.lookup.postings import top_bits
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.workspace import Workspace

# Keys, a value for each, and how many values each key keeps.
Entries: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
_ENTRIES = pa.schema([("key", pa.uint64()), ("value", pa.int32()), ("limit", pa.uint8())])
_TOPS = pa.schema([("top", pa.uint32())])
_PAIRS = pa.schema([("pair", pa.int64())])
_BUCKET_ROWS = 1 << 21


def write_postings(
    build: Build,
    name: str,
    entries: Callable[[int], Entries],
    parts: int,
    expected: int,
    cuts: Sequence[int] = (),
    first: int = 0,
) -> None:
    """Stores the `entries` of each part. A key keeps its first values.

    `expected` is roughly how many entries there are. The tables are those of the shards from
    `first` on, and each of the `cuts` is the lowest value of a further one.
    """
    _, store, work = build
    bits = (expected // _BUCKET_ROWS).bit_length()
    filed = Buckets(work, _ENTRIES, compress=False)
    for keys, values, limits in work.map(entries, parts, f"Listing {name}"):
        rows = pa.table([keys, values.astype(np.int32), limits.astype(np.uint8)], schema=_ENTRIES)
        filed.deal(rows, top_bits(keys, bits))
    tops = {
        f"{name}.{first + n}": Buckets(work, _TOPS, compress=False) for n in range(len(cuts) + 1)
    }

    def tables(part: int) -> Part:
        keys, values = _kept(filed.read(part), bits)
        shards = np.searchsorted(cuts, values, "right")
        places = Ragged.grouped(shards, np.arange(len(keys)), len(tops)) if len(cuts) else None
        written = {}
        for shard, (table, own) in enumerate(tops.items()):
            at = places.row(shard) if places else slice(None)
            own.put(part, pa.table([top_bits(keys[at], 32).astype(np.uint32)], schema=_TOPS))
            written[f"{table}.table"] = np.stack([keys[at].astype(np.int32), values[at]], axis=1)
        return written

    def starts(table: str, own: Buckets) -> Iterator[Part]:
        """Where each of the table's buckets starts. They hold two to four entries on average."""
        finer = max((own.rows // 4).bit_length(), bits) - bits
        kind, before = np.int32 if own.rows < 1 << 31 else np.int64, 0
        yield {f"{table}.buckets": np.zeros(1, kind)}
        for rows in own:
            low = (numbers(rows[0]).astype(np.int64) >> 32 - bits - finer) & (1 << finer) - 1
            yield {f"{table}.buckets": before + np.bincount(low, minlength=1 << finer).cumsum()}
            before += len(rows)

    build.write(tables, f"Sorting {name}", 1 << bits)
    filed.close()
    for table, own in tops.items():
        store.put_parts(starts(table, own), work.folder)
        own.close()


def _kept(entries: pa.Table, shared_bits: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys in order, with their first values. The top `shared_bits` of all are the same."""
    keys, values, limits = (column.to_numpy() for column in entries.columns)
    order = _stable_order(keys << np.uint64(shared_bits))
    keys, values = keys[order], values[order]
    first, fresh = np.ones((2, len(keys)), bool)
    first[1:] = keys[1:] != keys[:-1]
    fresh[1:] = first[1:] | (values[1:] != values[:-1])
    # How many different values each entry's key has had before it.
    earlier = np.cumsum(fresh, dtype=np.int32)
    earlier -= np.maximum.accumulate(earlier * first)
    kept = fresh & (earlier < limits[order])
    return keys[kept], values[kept]


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of hashes, in a fifth of the time.

    NumPy sorts values much faster than it argsorts, so each key's position replaces its lowest
    bits. A stable argsort then fixes the few keys that this leaves out of order.
    """
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    order = np.sort(keys & ~low | np.arange(len(keys), dtype=np.uint64)) & low
    return order.view(np.int64)[np.argsort(keys[order.view(np.int64)], kind="stable")]


def write_inverted(
    store: StoreWriter, work: Workspace, name: str, items: Iterable[Ragged], expected: int
) -> None:
    """Writes an `InvertedIndex` without its norms, from batches of each item's distinct terms.

    `expected` is roughly how many terms they have together.
    """
    bits, size = (expected // _BUCKET_ROWS).bit_length(), 0
    filed = Buckets(work, _PAIRS, compress=False)
    for terms in items:
        pairs = terms.values.astype(np.int64) << 32 | (terms.rows + size)
        filed.deal(pa.table([pairs], schema=_PAIRS), terms.values >> 31 - bits)
        size += terms.size

    def invert(bucket: int) -> Part:
        pairs = np.sort(filed.read(bucket)[0].to_numpy())
        terms = (pairs >> 32).astype(np.int32)
        starts = np.flatnonzero(np.diff(terms, prepend=np.int32(-1)))
        lists = Ragged(np.append(starts, len(pairs)), pairs.astype(np.int32))
        return {f"{name}.terms": terms[starts], f"{name}.items": lists}

    store.put_parts(work.map(invert, 1 << bits, f"Sorting {name}"), work.folder)
    filed.close()
