"""Turning lists of keys or terms round, into the postings and inverted indexes that lookup reads.

Entries wait on disk in buckets by their top bits, and each bucket is sorted by itself.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.buckets import Buckets
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.lookup.inverted import idf_of
from tablelink.kb.lookup.postings import top_bits

# Keys, a value for each, and how many values each key keeps.
Entries: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
_ENTRIES = pa.schema([("key", pa.uint64()), ("value", pa.int32()), ("limit", pa.uint8())])
_TOPS = pa.schema([("top", pa.uint32())])
_PAIRS = pa.schema([("pair", pa.int64())])
_BUCKET_ROWS = 1 << 21


def write_postings(
    build: Build, name: str, entries: Callable[[int], Entries], parts: int, expected: int
) -> None:
    """Stores the `entries` of each part. A key keeps its first values.

    `expected` is roughly how many entries there are.
    """
    _, store, work = build
    bits = (expected // _BUCKET_ROWS).bit_length()
    filed = Buckets(work, _ENTRIES, compress=False)
    for keys, values, limits in work.map(entries, parts, f"Listing {name}"):
        rows = pa.table([keys, values.astype(np.int32), limits.astype(np.uint8)], schema=_ENTRIES)
        filed.deal(rows, top_bits(keys, bits))
    tops = Buckets(work, _TOPS, compress=False)

    def table(part: int) -> Part:
        keys, values = _kept(filed.read(part), bits)
        tops.put(part, pa.table([top_bits(keys, 32).astype(np.uint32)], schema=_TOPS))
        return {f"{name}.0.table": np.stack([keys.astype(np.int32), values], axis=1)}

    def starts() -> Iterator[Part]:
        """Where each of the table's buckets starts. They hold two to four entries on average."""
        finer = max((tops.rows // 4).bit_length(), bits) - bits
        kind, first = np.int32 if tops.rows < 1 << 31 else np.int64, 0
        yield {f"{name}.0.buckets": np.zeros(1, kind)}
        for rows in tops:
            own = (numbers(rows[0]).astype(np.int64) >> 32 - bits - finer) & (1 << finer) - 1
            yield {f"{name}.0.buckets": first + np.bincount(own, minlength=1 << finer).cumsum()}
            first += len(rows)

    # One table, however large: each file that linking maps takes a file descriptor.
    store.put(f"{name}.bits", np.array([0]))
    build.write(table, f"Sorting {name}", 1 << bits)
    filed.close()
    store.put_parts(starts(), work.folder)
    tops.close()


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

    NumPy is quick to sort plain numbers: here each key with its position as its lowest bits. That
    leaves next to nothing out of order, which a stable sort is quick to mend.
    """
    low = np.uint64((1 << len(keys).bit_length()) - 1)
    order = np.sort(keys & ~low | np.arange(len(keys), dtype=np.uint64)) & low
    return order.view(np.int64)[np.argsort(keys[order.view(np.int64)], kind="stable")]


class Inversion:
    """An `InvertedIndex` in the making. `expected` is roughly how many terms its items have."""

    def __init__(self, build: Build, expected: int) -> None:
        self._build, self._size = build, 0
        self._bits = (expected // _BUCKET_ROWS).bit_length()
        self._pairs = Buckets(build.work, _PAIRS, compress=False)

    def add(self, terms: Ragged) -> None:
        """The distinct terms of each of the next items."""
        pairs = terms.values.astype(np.int64) << 32 | (terms.rows + self._size)
        self._pairs.deal(pa.table([pairs], schema=_PAIRS), terms.values >> 31 - self._bits)
        self._size += terms.size

    def write(self, name: str) -> None:
        _, store, work = self._build
        norms = np.zeros(self._size, np.float32)

        def invert(bucket: int) -> tuple[np.ndarray, Ragged, np.ndarray]:
            pairs = np.sort(self._pairs.read(bucket)[0].to_numpy())
            terms = (pairs >> 32).astype(np.int32)
            starts = np.flatnonzero(np.diff(terms, prepend=np.int32(-1)))
            lists = Ragged(np.append(starts, len(pairs)), pairs.astype(np.int32))
            weights = np.square(idf_of(lists.lengths, self._size)).repeat(lists.lengths)
            return terms[starts], lists, weights

        def parts() -> Iterator[Part]:
            for terms, lists, weights in work.map(invert, 1 << self._bits, f"Sorting {name}"):
                np.add.at(norms, lists.values, weights)
                yield {f"{name}.terms": terms, f"{name}.items": lists}
            self._pairs.close()

        store.put_parts(parts(), work.folder)
        store.put(f"{name}.norms", norms)
