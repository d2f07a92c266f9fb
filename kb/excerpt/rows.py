"""Some rows of a few columns, found by their keys. The form of requests and answers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel

# Each is a NumPy array, an Arrow array or a Ragged.
Columns: TypeAlias = Mapping[str, Any]
# The key of a row that is empty or zero, and of no question.
BLANK = -1


class Rows:
    def __init__(self, keys: np.ndarray, columns: Columns | None = None) -> None:
        self.keys, self.columns = keys, columns or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.keys, self.columns)

    def take(self, at: np.ndarray) -> "Rows":
        return Rows(self.keys.take(at), {n: taken(c, at) for n, c in self.columns.items()})

    @staticmethod
    def united(parts: Sequence["Rows"]) -> "Rows":
        """The first row of each key, in order."""
        columns = {name: _stacked([p.columns[name] for p in parts]) for name in parts[0].columns}
        rows = Rows(np.concatenate([part.keys for part in parts], dtype=np.int64), columns)
        is_first = rows.places(rows.keys) == np.arange(len(rows.keys))
        return rows if is_first.all() else rows.take(np.flatnonzero(is_first))

    def places(self, keys: np.ndarray) -> np.ndarray:
        """The first row with each key, or -1."""
        places = np.empty(len(keys), np.int32)
        _probe(self.keys, self._slots, np.ascontiguousarray(keys, np.int64), False, places)
        return places

    @cached_property
    def _slots(self) -> np.ndarray:
        slots = np.full(2 << len(self.keys).bit_length(), -1, np.int32)
        _probe(self.keys, slots, self.keys, True, np.empty(len(self.keys), np.int32))
        return slots


def taken(column: Any, at: np.ndarray) -> Any:
    return column.take(at, axis=0) if isinstance(column, np.ndarray) else column.take(at)


def _stacked(parts: list[Any]) -> Any:
    if isinstance(parts[0], Ragged):
        return Ragged.stacked(parts)
    return pa.concat_arrays(parts) if isinstance(parts[0], pa.Array) else np.concatenate(parts)


@bare_kernel
def _probe(
    keys: np.ndarray, slots: np.ndarray, wanted: np.ndarray, insert: bool, places: np.ndarray
) -> None:
    """`slots` is a hash table of positions in `keys`, with -1 in the free ones."""
    mask = len(slots) - 1
    for at in range(len(wanted)):
        slot = (
            np.int64(np.uint64(wanted[at]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
        )
        while slots[slot] >= 0 and keys[slots[slot]] != wanted[at]:
            slot = (slot + 1) & mask
        if insert and slots[slot] < 0:
            slots[slot] = at
        places[at] = slots[slot]
