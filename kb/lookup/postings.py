"""An inverted index from 64-bit keys to short lists of numbers.

A key's top bits choose its bucket, and the lowest 32 are kept as a check.
"""

from collections.abc import Callable, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel
from tablelink.kb.store import Store


def top_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return ((keys >> np.uint64(32)) >> np.uint64(32 - bits)).astype(np.int64)


class PostingTable(NamedTuple):
    """One shard's entries. A key's list was cut to its limit before the shards got their parts."""

    starts: np.ndarray
    table: np.ndarray

    @classmethod
    def read(cls, array: Callable[[str], np.ndarray], name: str, shard: int) -> Self:
        return cls(array(f"{name}.{shard}.buckets"), array(f"{name}.{shard}.table"))

    def get(self, keys: np.ndarray) -> Ragged:
        """The values of each key."""
        buckets = top_bits(keys, (len(self.starts) - 2).bit_length())
        starts, ends = self.starts.take(buckets), self.starts[1:].take(buckets)
        # Reading each bucket's first entry here lets the waits for memory overlap.
        self.table.take(starts[starts < ends], axis=0)
        room = np.empty(int((ends - starts).sum()) + 1, np.int32)
        offsets = np.zeros(len(keys) + 1, np.int64)
        _scan(self.table, starts, ends, keys.astype(np.int32), Ragged(offsets, room))
        return Ragged(offsets, room[: offsets[-1]])


class Postings:
    """The tables of all shards. `ranks` order the values, if their numbers do not."""

    def __init__(self, store: Store, name: str, ranks: np.ndarray | None = None) -> None:
        shards = takewhile(lambda shard: f"{name}.{shard}.table" in store, count())
        self._tables = [PostingTable.read(store.array, name, shard) for shard in shards]
        self._ranks = ranks

    def get(self, keys: np.ndarray) -> Ragged:
        return merged_lists([table.get(keys) for table in self._tables], self._ranks)


def merged_lists(found: Sequence[Ragged], ranks: Any = None) -> Ragged:
    """Each row's values from all shards, in the order of the shards or of a column of `ranks`."""
    filled = [lists for lists in found if len(lists.values)]
    if len(filled) < 2:
        return filled[0] if filled else found[0]
    values = np.concatenate([lists.values for lists in filled])
    keys = np.concatenate([lists.rows for lists in filled]).astype(np.int64)
    if ranks is not None:
        keys = keys << 31 | ranks.take(values)
    # Each shard's keys are in order, and NumPy's stable sort merges such runs.
    values = values.take(keys.argsort(kind="stable"))
    return Ragged(np.sum([lists.offsets for lists in filled], axis=0), values)


@bare_kernel
def _scan(
    table: np.ndarray, starts: np.ndarray, ends: np.ndarray, checks: np.ndarray, found: Ragged
) -> None:
    # Unsigned indexes spare a check for negative ones.
    count = np.uint64(0)
    for key in range(len(checks)):
        for entry in range(np.uint64(starts[key]), np.uint64(ends[key])):
            found.values[count] = table[entry, 1]
            count += np.uint64(table[entry, 0] == checks[key])
        found.offsets[key + 1] = count
