"""An inverted index whose lists are never cut, and a search that intersects the rarest of them."""

from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import (
    Ragged,
    bare_kernel,
    offsets_of,
    slot,
    slots_for,
    stable_order,
    subroutine,
)
from tablelink.kb.store import Store

# How many items, besides those that tie with the last, are looked for in the long lists.
_LIVE = 32


def idf_of(counts: np.ndarray, total: int) -> np.ndarray:
    """Inverse document frequency on a scale from 0 to 1, so that it means the same in any KB."""
    return (1 - np.log(np.maximum(counts, 1)) / np.log(total + 10)).astype(np.float32)


class Query(NamedTuple):
    """Each query's terms by number, the rarest first, with a weight for each."""

    terms: Ragged
    weights: np.ndarray
    # Such terms are looked up for every item that is found, before any is given up.
    decisive: np.ndarray
    # How many items' worth of lists each query reads whole.
    budget: np.ndarray


class InvertedIndex(NamedTuple):
    """Terms are 31-bit hashes, and items are names or entities."""

    terms: np.ndarray
    items: Ragged
    # Each item's sum of IDF².
    norms: np.ndarray

    @classmethod
    def read(cls, store: Store, name: str) -> Self:
        return cls(
            store.array(f"{name}.terms"),
            store.ragged(f"{name}.items"),
            store.array(f"{name}.norms"),
        )

    def find(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's number, and how many items have it."""
        numbers, counts = np.zeros((2, len(hashes)), np.int64)
        if len(self.terms):
            _find(self.terms, self.items.offsets, hashes.astype(np.int64), numbers, counts)
        return numbers, counts

    def idf(self, counts: np.ndarray) -> np.ndarray:
        return idf_of(counts, len(self.norms))

    def query(
        self,
        terms: Ragged,
        counts: np.ndarray,
        weights: np.ndarray,
        decisive: np.ndarray,
        budget: np.ndarray,
        insist: np.ndarray,
    ) -> Query:
        """Where `insist` is set, the rarest term's list is read however long it is."""
        order = stable_order(terms.rows * (counts.max(initial=0) + np.int64(1)) + counts)
        order = order[counts[order] > 0]
        offsets = offsets_of(counts > 0)[terms.offsets]
        rarest = np.append(counts[order], 0)[offsets[:-1]]
        return Query(
            Ragged(offsets, terms.values[order]),
            weights[order].astype(np.float32),
            decisive[order],
            np.maximum(budget, rarest * insist).astype(np.int64),
        )

    def search(self, query: Query, most: int, cosine: bool, hidden: np.ndarray) -> "Hits":
        """The best items, by the weight of the terms that they have, over their norm if `cosine`.

        `hidden` marks items to pass over, or is empty.
        """
        size = int(query.budget.max(initial=0)) + 1
        offsets = np.zeros(len(query.budget) + 1, np.int64)
        items = np.empty(most * len(query.budget), np.int32)
        hits = Hits(Ragged(offsets, items), *np.empty((2, len(items)), np.float32))
        room = _Room(
            *np.empty((2, 6 * size + 16), np.int32),
            *np.empty((2, size), np.int32),
            *np.empty((3, max(size, _LIVE)), np.float32),
        )
        _search(self.items, self.norms[: None if cosine else 0], query, most, hidden, room, hits)
        count = offsets[-1]
        return Hits(Ragged(offsets, items[:count]), hits.scores[:count], hits.decisive[:count])


class _Room(NamedTuple):
    """What one query needs: a hash table of its items, and the items with their scores."""

    table: np.ndarray
    places: np.ndarray
    items: np.ndarray
    # Where each item's binary search stands.
    lows: np.ndarray
    scores: np.ndarray
    decisive: np.ndarray
    best: np.ndarray


class Hits(NamedTuple):
    """Each query's items, the best first, with their scores and the decisive terms' part."""

    items: Ragged
    scores: np.ndarray
    decisive: np.ndarray


@bare_kernel
def _find(
    terms: np.ndarray, offsets: np.ndarray, hashes: np.ndarray, at: np.ndarray, counts: np.ndarray
) -> None:
    """Hashes are spread evenly, so the gap between two says about how many terms lie between."""
    last = len(terms) - 1
    for _ in range(4):
        for n in range(len(hashes)):
            guess = at[n] + ((hashes[n] - terms[at[n]]) * last >> 31)
            at[n] = 0 if guess < 0 else last if guess > last else guess
    for n in range(len(hashes)):
        while at[n] > 0 and terms[at[n] - 1] >= hashes[n]:
            at[n] -= 1
        while at[n] < last and terms[at[n]] < hashes[n]:
            at[n] += 1
    for n in range(len(hashes)):
        counts[n] = (offsets[at[n] + 1] - offsets[at[n]]) * (terms[at[n]] == hashes[n])


@bare_kernel
def _search(
    lists: Ragged,
    norms: np.ndarray,
    query: Query,
    most: int,
    hidden: np.ndarray,
    room: _Room,
    hits: Hits,
) -> None:
    """Reads each query's rarest lists whole, and probes the others. `norms` may be empty."""
    terms, (offsets, found) = query.terms.values, hits.items
    for row in range(len(query.budget)):
        first, last = query.terms.offsets[row], query.terms.offsets[row + 1]
        unread, size = first, 0
        while unread < last:
            length = lists.offsets[terms[unread] + 1] - lists.offsets[terms[unread]]
            if size + length > query.budget[row]:
                break
            unread, size = unread + 1, size + length
        table, count = room.table[: slots_for(size)], 0
        table[:] = -1
        for at in range(first, unread):
            for entry in range(lists.offsets[terms[at]], lists.offsets[terms[at] + 1]):
                item = lists.values[entry]
                if len(hidden) and hidden[item]:
                    continue
                free = slot(table, item)
                if table[free] < 0:
                    table[free], room.places[free], room.items[count] = item, count, item
                    room.scores[count] = room.decisive[count] = 0
                    count += 1
                room.scores[room.places[free]] += query.weights[at]
                room.decisive[room.places[free]] += query.weights[at] * query.decisive[at]
        for decisive in (True, False):
            for at in range(unread, last):
                if query.decisive[at] == decisive:
                    if count > (32 * _LIVE if decisive else _LIVE):
                        count = _keep_best(room, count)
                    listed = lists.values[lists.offsets[terms[at]] : lists.offsets[terms[at] + 1]]
                    _probe(listed, query.weights[at], decisive, room, count)
        start = end = offsets[row]
        for at in range(count):
            score = room.scores[at] / np.sqrt(norms[room.items[at]] if len(norms) else 1.0)
            if end - start == most and score <= hits.scores[end - 1]:
                continue
            end += end - start < most
            place = end - 1
            while place > start and score > hits.scores[place - 1]:
                found[place], hits.scores[place] = found[place - 1], hits.scores[place - 1]
                hits.decisive[place] = hits.decisive[place - 1]
                place -= 1
            found[place], hits.scores[place] = room.items[at], score
            hits.decisive[place] = room.decisive[at]
        offsets[row + 1] = end


@subroutine
def _probe(listed: np.ndarray, weight: float, decisive: bool, room: _Room, count: int) -> None:
    """Adds a term's weight for the items that binary search finds in its list.

    All the searches take each step together, so that their waits for memory overlap.
    """
    items, lows, length = room.items, room.lows, len(listed)
    lows[:count] = 0
    while length > 1:
        half = length // 2
        for at in range(count):
            lows[at] += half * (listed[np.uint32(lows[at] + half)] <= items[at])
        length -= half
    for at in range(count):
        if listed[lows[at]] == items[at]:
            room.scores[at] += weight
            room.decisive[at] += weight * decisive


@subroutine
def _keep_best(room: _Room, count: int) -> int:
    """Moves the best to the front, with all that tie, so that no item is lost for its number."""
    best, kept = room.best, 0
    best[:_LIVE] = 0
    for item in range(count):
        at, score = _LIVE - 1, room.scores[item]
        if score > best[at]:
            while at and score > best[at - 1]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = score
    for item in range(count):
        room.items[kept], room.scores[kept] = room.items[item], room.scores[item]
        room.decisive[kept] = room.decisive[item]
        kept += room.scores[kept] >= best[_LIVE - 1]
    return kept
