"""An inverted index from 64-bit keys to short lists of numbers, sharded by key.

A key's top bits choose its shard, the next ones its bucket, and the lowest 32 are kept as a check.
"""

import numpy as np

from tablelink.common.ragged import Ragged, kernel
from tablelink.kb.store import Store


def top_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return ((keys >> np.uint64(32)) >> np.uint64(32 - bits)).astype(np.int64)


class Postings:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._bits = int(store.array(f"{name}.bits")[0])

    def get(self, keys: np.ndarray) -> Ragged:
        """The values of each key. Only shards that hold one of the keys are opened."""
        if not self._bits:
            return self._in_shard(0, keys)
        shards = top_bits(keys, self._bits).astype(np.uint16)
        by_shard = Ragged.grouped(shards, np.arange(len(keys)), 1 << self._bits)
        found = [Ragged(np.zeros(1, np.int64), np.zeros(0, np.int32))]
        for shard in np.flatnonzero(by_shard.lengths):
            found.append(self._in_shard(shard, keys[by_shard.row(shard)]))
        places = np.empty(len(keys), np.int64)
        places[by_shard.values] = np.arange(len(keys))
        return Ragged.stacked(found).take(places)

    def _in_shard(self, shard: int | np.integer, keys: np.ndarray) -> Ragged:
        starts = self._store.array(f"{self._name}.{shard}.buckets")
        table = self._store.array(f"{self._name}.{shard}.table")
        buckets = top_bits(keys << np.uint64(self._bits), (len(starts) - 2).bit_length())
        return Ragged(*_scan(table, starts[buckets], starts[buckets + 1], keys.astype(np.int32)))


@kernel
def _scan(
    table: np.ndarray, starts: np.ndarray, ends: np.ndarray, checks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.zeros(len(checks) + 1, np.int64)
    values = np.empty((ends - starts).sum() + 1, np.int32)
    count = 0
    for key in range(len(checks)):
        for entry in range(starts[key], ends[key]):
            values[count] = table[entry, 1]
            count += table[entry, 0] == checks[key]
        offsets[key + 1] = count
    return offsets, values[:count]
