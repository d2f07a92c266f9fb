"""Lists of lists as two flat arrays, the form that compiled kernels take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.kernels import bare_kernel as bare_kernel
from tablelink.common.kernels import kernel as kernel
from tablelink.common.kernels import subroutine as subroutine

_STRINGS = pa.large_string()
# Below this many keys, NumPy's own stable sort is faster than packing them.
_FEW_KEYS = 1000


class Ragged(NamedTuple):
    """Row i is values[offsets[i]:offsets[i + 1]]."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of_lengths(cls, lengths: np.ndarray, values: np.ndarray) -> Self:
        return cls(offsets_of(lengths), values)

    @classmethod
    def grouped(cls, rows: np.ndarray, values: np.ndarray, size: int) -> Self:
        """Each value in the row given for it, in their order."""
        order = stable_order(rows)
        return cls.of_lengths(np.bincount(rows, minlength=size), values[order])

    @classmethod
    def of_strings(cls, strings: pa.Array | pa.ChunkedArray) -> Self:
        """The UTF-8 bytes of each string."""
        array = whole(strings if strings.type == _STRINGS else strings.cast(_STRINGS))
        if not len(array):
            return cls(np.zeros(1, np.int64), np.zeros(0, np.uint8))
        _, offsets, data = array.buffers()
        ends = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
        return cls(ends - ends[0], np.frombuffer(data, np.uint8)[ends[0] : ends[-1]].copy())

    @classmethod
    def stacked(cls, parts: Sequence["Ragged"]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(lengths, np.concatenate([part.values for part in parts]))

    @staticmethod
    def labelled(parts: Sequence["Ragged"]) -> tuple["Ragged", np.ndarray]:
        """The parts' rows end to end, and which part each value is from."""
        labels = [Ragged(p.offsets, np.full(len(p.values), n, "u1")) for n, p in enumerate(parts)]
        return Ragged.then(*parts), Ragged.then(*labels).values

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.arange(self.size, dtype=np.int32).repeat(self.lengths)

    def row(self, number: int | np.integer) -> np.ndarray:
        return self.values[self.offsets[number] : self.offsets[number + 1]]

    def lengths_at(self, rows: np.ndarray) -> np.ndarray:
        return self.offsets[rows + 1] - self.offsets[rows]

    def take(self, rows: np.ndarray, limit: int | None = None) -> "Ragged":
        """These rows, each cut to `limit` values."""
        offsets, places = self.places(rows, limit)
        return Ragged(offsets, self.values.take(places, axis=0))

    def places(self, rows: np.ndarray, limit: int | None = None) -> "Ragged":
        """The positions in `values` of these rows."""
        starts = self.offsets.take(rows).astype(np.int64, copy=False)
        lengths = self.offsets[1:].take(rows) - starts
        offsets = offsets_of(lengths if limit is None else np.minimum(lengths, limit))
        places = np.empty(offsets[-1], np.int64)
        _count_from(starts, offsets, places)
        return Ragged(offsets, places)

    def find(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The position of each value in its row, which is sorted; or -1."""
        return _positions(self, rows.astype(np.int64), values.astype(np.int64))

    def gather(self, groups: "Ragged", limit: int | None = None) -> "Ragged":
        """For each group of row numbers, those rows end to end, each cut to `limit` values."""
        taken = self.take(groups.values, limit)
        return Ragged(taken.offsets[groups.offsets], taken.values)

    def then(self, *others: "Ragged") -> "Ragged":
        """Each row followed by the same row of the others."""
        parts = [self, *others]
        order = np.arange(self.size)[:, None] + self.size * np.arange(len(parts))
        offsets, values = Ragged.stacked(parts).take(order.ravel())
        return Ragged(offsets[:: len(parts)].copy(), values)

    def where(self, keep: np.ndarray) -> "Ragged":
        if len(keep) != len(self.values):
            raise IndexError(f"{len(keep)} marks for {len(self.values)} values")
        places = np.flatnonzero(keep)
        return Ragged(offsets_of(keep.astype(bool)).take(self.offsets), self.values.take(places, 0))

    def mapped(self, table: np.ndarray) -> "Ragged":
        return Ragged(self.offsets, table.take(self.values, axis=0))

    def distinct(self, limit: int) -> "Ragged":
        """The first `limit` different values of each row."""
        ends, kept = np.zeros(len(self.offsets), np.int64), np.empty(len(self.values), np.int64)
        _distinct(self._widened(), limit, ends, kept)
        return Ragged(ends, kept[: ends[-1]].astype(self.values.dtype))

    def without(self, others: "Ragged") -> "Ragged":
        """Each row less the values in the same row of `others`, which are few."""
        absent = np.ones(len(self.values), bool)
        _strike(self._widened(), others._widened(), absent)
        return self.where(absent)

    def _widened(self) -> "Ragged":
        """A kernel is compiled once more for every other type of integer."""
        return Ragged(*(np.ascontiguousarray(part, np.int64) for part in self))

    def as_sets(self) -> "Ragged":
        """Each row sorted and without repeats. Values are 32-bit and not negative."""
        pairs = self.rows.astype(np.int64) << 32 | self.values
        pairs.sort()
        return Ragged(self.offsets, pairs.astype(np.int32)).where(np.diff(pairs, prepend=-1) != 0)

    def maxima(self, empty: float) -> np.ndarray:
        """The largest value of each row."""
        result = np.full(self.size, empty, np.result_type(self.values, np.float32))
        filled = self.lengths > 0
        result[filled] = np.maximum.reduceat(self.values, self.offsets[:-1][filled])
        return result

    def ranks(self, limit: int) -> np.ndarray:
        """Each value's place in its row from the largest, up to `limit`; the earlier wins ties."""
        ranks = np.full(len(self.values), limit, np.int32)
        scores = np.ascontiguousarray(self.values, np.float32)
        _rank(self.offsets, scores, np.empty(limit + 1, np.int64), ranks)
        return ranks

    def strings(self) -> pa.Array:
        """Rows of UTF-8 bytes as Arrow strings, without a copy."""
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.values)]
        return pa.Array.from_buffers(_STRINGS, self.size, buffers)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of integers. NumPy sorts plain numbers several times as fast, so where
    there is room each key gets its position as its lowest bits."""
    bits = len(keys).bit_length()
    if len(keys) < _FEW_KEYS or max(int(keys.max()), -int(keys.min())) >> 63 - bits:
        return keys.argsort(kind="stable")
    packed = keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))
    packed.sort()
    return packed & (1 << bits) - 1


def number_groups(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number distinct keys, or pairs of keys, in sorted order: (the numbers, first of each)."""
    merged = keys[0].astype(np.int64)
    if len(keys) > 1:
        merged = merged << 32 | keys[1].astype(np.uint32)
    order = stable_order(merged)
    merged, is_first = merged.take(order), np.ones(len(order), bool)
    np.not_equal(merged[1:], merged[:-1], out=is_first[1:])
    merged[order] = is_first.cumsum() - 1
    return merged, order[is_first]


def batches(size: int, step: int = 100_000) -> Iterator[np.ndarray]:
    """The numbers below `size`, a run at a time."""
    for start in range(0, size, step):
        yield np.arange(start, min(start + step, size))


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def numbers(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A writable copy: Numba compiles a kernel once more for each read-only argument."""
    return np.array(array)


def run_starts(rows: pa.Table) -> np.ndarray:
    """Whether each row differs from the one before it."""
    starts = np.zeros(len(rows), bool)
    starts[:1] = True
    for column in rows.columns if len(rows) > 1 else ():
        starts[1:] |= numbers(pc.not_equal(column[1:], column[:-1]))
    return starts


@bare_kernel
def _count_from(starts: np.ndarray, offsets: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(starts)):
        for at in range(offsets[row], offsets[row + 1]):
            places[at] = starts[row] + at - offsets[row]


@bare_kernel
def _distinct(lists: Ragged, limit: int, ends: np.ndarray, kept: np.ndarray) -> None:
    count = 0
    for row in range(len(ends) - 1):
        for at in range(lists.offsets[row], lists.offsets[row + 1]):
            if count - ends[row] == limit:
                break
            kept[count], earlier = lists.values[at], ends[row]
            while kept[earlier] != kept[count]:
                earlier += 1
            count += earlier == count
        ends[row + 1] = count


@bare_kernel
def _strike(lists: Ragged, others: Ragged, absent: np.ndarray) -> None:
    for row in range(len(lists.offsets) - 1):
        for other in range(others.offsets[row], others.offsets[row + 1]):
            for at in range(lists.offsets[row], lists.offsets[row + 1]):
                absent[at] &= lists.values[at] != others.values[other]


@subroutine
def position(lists: Ragged, row: int, value: int) -> int:
    """Where a value is in a sorted row, or -1."""
    low, high = lists.offsets[row], lists.offsets[row + 1]
    while low < high:
        middle = (low + high) // 2
        if lists.values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low if low < lists.offsets[row + 1] and lists.values[low] == value else -1


@kernel
def _positions(lists: Ragged, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    found = np.empty(len(rows), np.int64)
    for at in range(len(rows)):
        found[at] = position(lists, rows[at], values[at])
    return found


@subroutine
def slot(table: np.ndarray, value: int) -> int:
    """Where `value` is or belongs in a hash table of a power of two slots, -1 in the free ones."""
    mask = len(table) - 1
    at = (value * 2654435761 >> 12) & mask
    while table[at] != value and table[at] >= 0:
        at = (at + 1) & mask
    return at


@subroutine
def slots_for(count: int) -> int:
    size = 16
    while size < 3 * count:
        size *= 2
    return size


@bare_kernel
def _rank(offsets: np.ndarray, scores: np.ndarray, best: np.ndarray, ranks: np.ndarray) -> None:
    """An insertion sort of each row into `best`, whose last place takes what falls off."""
    for row in range(len(offsets) - 1):
        count = 0
        for item in range(offsets[row], offsets[row + 1]):
            at = count
            while at and scores[item] > scores[best[at - 1]]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = item
            count += count + 1 < len(best)
        for rank in range(count):
            ranks[best[rank]] = rank
