"""An inverted index from 64-bit keys to short lists of numbers.

A key's top bits choose its bucket, and the lowest 32 are kept as a check.
"""

import numpy as np

from tablelink.common.kernels import prefetch
from tablelink.common.ragged import Ragged, kernel
from tablelink.kb.store import Store

# A bucket is fetched from memory this many keys before it is read.
_AHEAD = 12


def top_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return ((keys >> np.uint64(32)) >> np.uint64(32 - bits)).astype(np.int64)


class Postings:
    def __init__(self, store: Store, name: str) -> None:
        self._starts, self._table = (store.array(f"{name}.0.{n}") for n in ("buckets", "table"))

    def get(self, keys: np.ndarray) -> Ragged:
        """The values of each key."""
        buckets = top_bits(keys, (len(self._starts) - 2).bit_length())
        starts, ends = self._starts.take(buckets), self._starts[1:].take(buckets)
        room = np.empty(int((ends - starts).sum()) + 1, np.int32)
        offsets = _scan(self._table, starts, ends, keys.astype(np.int32), room)
        return Ragged(offsets, room[: offsets[-1]])


@kernel
def _scan(
    table: np.ndarray, starts: np.ndarray, ends: np.ndarray, checks: np.ndarray, values: np.ndarray
) -> np.ndarray:
    offsets = np.zeros(len(checks) + 1, np.int64)
    count = np.uint64(0)
    for key in range(len(checks)):
        if key + _AHEAD < len(checks):
            prefetch(table, starts[key + _AHEAD])
            prefetch(table, ends[key + _AHEAD] - 1)
        # Unsigned indexes spare a check for negative ones.
        for entry in range(np.uint64(starts[key]), np.uint64(ends[key])):
            values[count] = table[entry, 1]
            count += np.uint64(table[entry, 0] == checks[key])
        offsets[key + 1] = count
    return offsets
