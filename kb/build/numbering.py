"""Numbering strings that come a chunk at a time, in the order in which they first appear."""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel

_NO_LIMIT = 1 << 31


class Numbering:
    """Takes some 20 bytes for each distinct string besides its own, a third of what Arrow does.

    It stores only the first `most`, so a later string gets a new number each time.
    """

    def __init__(self, most: int = _NO_LIMIT) -> None:
        self.size, self._kept, self._most = 0, 0, most
        self._known = Ragged(np.zeros(1, np.int64), np.zeros(0, np.uint8))
        # A hash table of positions in `_known`, with -1 in the free slots.
        self._slots = np.full(1, -1, np.int32)

    def add(self, distinct: Ragged) -> np.ndarray:
        """The number of each of these strings. New ones are numbered from `size` on."""
        remember = self._kept < self._most
        if remember:
            self._make_room(distinct)
        found = np.empty(distinct.size, np.int32)
        self.size = _number(distinct, self._known, self._slots, self.size, remember, found)
        self._kept = self.size if remember else self._kept
        return found

    def strings(self) -> pa.Array:
        return Ragged(self._known.offsets[: self._kept + 1], self._known.values).strings()

    def _make_room(self, more: Ragged) -> None:
        offsets, text = self._known
        rows, length = self._kept + more.size, offsets[self._kept] + len(more.values)
        self._known = Ragged(with_room(offsets, rows + 1), with_room(text, length))
        if 2 * rows >= len(self._slots):
            self._slots = np.full(2 << rows.bit_length(), -1, np.int32)
            kept = Ragged(self._known.offsets[: self._kept + 1], self._known.values)
            _number(kept, self._known, self._slots, 0, True, np.empty(self._kept, np.int32))


def with_room(array: np.ndarray, size: int) -> np.ndarray:
    """The array, followed by zeros up to at least this size."""
    if size <= len(array):
        return array
    # Pages that are never written take no memory.
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


@bare_kernel
def _number(
    texts: Ragged, known: Ragged, slots: np.ndarray, count: int, remember: bool, found: np.ndarray
) -> int:
    mask = len(slots) - 1
    for row in range(len(found)):
        start, length = texts.offsets[row], texts.offsets[row + 1] - texts.offsets[row]
        hashed = np.uint64(length)
        for at in range(start, start + length):
            hashed = (hashed ^ np.uint64(texts.values[at])) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(hashed >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            other, same = known.offsets[slots[slot]], 0
            if known.offsets[slots[slot] + 1] - other == length:
                while same < length and known.values[other + same] == texts.values[start + same]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & mask
        found[row] = slots[slot] if slots[slot] >= 0 else count
        if slots[slot] < 0:
            if remember:
                slots[slot], end = count, known.offsets[count]
                for at in range(length):
                    known.values[end + at] = texts.values[start + at]
                known.offsets[count + 1] = end + length
            count += 1
    return count
