"""An inverted index from 64-bit keys to short lists of numbers.

A key's top bits choose its bucket, and the lowest 32 are kept as a check.
"""

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel
from tablelink.kb.store import Store


def top_bits(keys: np.ndarray, bits: int) -> np.ndarray:
    return ((keys >> np.uint64(32)) >> np.uint64(32 - bits)).astype(np.int64)


class Postings:
    def __init__(self, store: Store, name: str) -> None:
        self._starts, self._table = (store.array(f"{name}.0.{n}") for n in ("buckets", "table"))

    def get(self, keys: np.ndarray) -> Ragged:
        """The values of each key."""
        buckets = top_bits(keys, (len(self._starts) - 2).bit_length())
        starts, ends = self._starts.take(buckets), self._starts[1:].take(buckets)
        # Reading each bucket's first entry here lets the waits for memory overlap.
        self._table.take(starts[starts < ends], axis=0)
        room = np.empty(int((ends - starts).sum()) + 1, np.int32)
        offsets = np.zeros(len(keys) + 1, np.int64)
        _scan(self._table, starts, ends, keys.astype(np.int32), Ragged(offsets, room))
        return Ragged(offsets, room[: offsets[-1]])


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
