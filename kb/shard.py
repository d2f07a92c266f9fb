"""One shard of an index, which a process can hold without the others."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.hiding import Hiding
from tablelink.kb.layout import ALIGNED, ROWS, bounds_of, inverted_name
from tablelink.kb.lookup.inverted import InvertedIndex
from tablelink.kb.lookup.postings import PostingTable
from tablelink.kb.store import ADDED_SUFFIX, Store


class Shard:
    """Reads each array when it is first used, and lets all of them go with itself.

    The rows of its columns, and the items of its inverted indexes, count from its `start`.
    """

    def __init__(self, store: Store, number: int) -> None:
        self.store, self.number = store, number
        self._is_added = "base" in store.info and number == store.info["shards"] - 1
        self._arrays: dict[str, np.ndarray] = {}
        self._lists: dict[str, Ragged] = {}
        self._hidden: dict[tuple[Hiding, str], np.ndarray] = {}

    @property
    def held_bytes(self) -> int:
        return sum(array.nbytes for array in self._arrays.values())

    def start(self, rows: str) -> int:
        return bounds_of(self.store.info, rows)[self.number]

    def size(self, rows: str) -> int:
        return bounds_of(self.store.info, rows)[self.number + 1] - self.start(rows)

    def array(self, name: str) -> np.ndarray:
        """Its rows of a column, or an array of its own."""
        if name not in self._arrays:
            if name.partition(".")[0] not in ROWS:
                self._arrays[name] = self.store.read(name)
            elif self._is_added:
                self._arrays[name] = self.store.read(name + ADDED_SUFFIX)
            else:
                self._arrays[name] = self.store.read(name, self.number)
        return self._arrays[name]

    def ragged(self, name: str) -> Ragged:
        if name in ALIGNED:
            return Ragged(self.ragged(ALIGNED[name]).offsets, self.array(name))
        if name not in self._lists:
            offsets = self.array(f"{name}.offsets")
            offsets = offsets - offsets[0] if offsets[0] else offsets
            self._lists[name] = Ragged(offsets, self.array(f"{name}.values"))
        return self._lists[name]

    @property
    def names(self) -> PostingTable:
        return PostingTable.read(self.array, "names", self.number)

    def inverted(self, name: str) -> InvertedIndex:
        return InvertedIndex.read(self.array, inverted_name(name, self.number))

    def hidden(self, hiding: Hiding, rows: str) -> np.ndarray:
        """By entity or by name; empty where nothing is hidden."""
        if not any(hiding):
            return np.zeros(0, bool)
        if (hiding, rows) not in self._hidden:
            start, own_types = self.start("entities"), hiding.types and self.ragged("own_types")
            hidden = hiding.marks(
                self.store, start + np.arange(self.size("entities")), own_types or None
            )
            if rows == "names":
                # An added alias may be of an earlier shard's entity. Lookup drops it if need be.
                hidden = np.append(False, hidden)[(self.array("name_entity") - start + 1).clip(0)]
            self._hidden[hiding, rows] = hidden
        return self._hidden[hiding, rows]


def column_pieces(store: Store) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    """Each array of the columns that are cut, with the range of it that each shard has."""
    for column, rows in ROWS.items():
        bounds = bounds_of(store.info, rows)
        if (name := f"{ALIGNED.get(column, column)}.offsets") not in store:
            yield column, list(pairwise(bounds))
            continue
        values = list(pairwise(store.array(name)[bounds].tolist()))
        if column in ALIGNED:
            yield column, values
        else:
            yield name, [(start, stop + 1) for start, stop in pairwise(bounds)]
            yield f"{column}.values", values
