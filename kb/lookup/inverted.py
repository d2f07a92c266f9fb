"""An inverted index whose lists are never cut, and a search that intersects the rarest of them."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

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
from tablelink.kb.layout import INVERTED, bounds_of, inverted_name
from tablelink.kb.lookup.postings import merged_lists
from tablelink.kb.store import Store

# How many items, besides those that tie with the last, are looked for in the long lists.
_LIVE = 32


def idf_of(counts: np.ndarray, total: int) -> np.ndarray:
    """Inverse document frequency on a scale from 0 to 1, so that it means the same in any KB."""
    return (1 - np.log(np.maximum(counts, 1)) / np.log(total + 10)).astype(np.float32)


class Query(NamedTuple):
    """Each query's terms, the rarest first, with a weight for each."""

    terms: Ragged
    weights: np.ndarray
    # These terms are probed first, before the items are pruned to the best few.
    decisive: np.ndarray
    # The lists of a query's first terms are read whole. The others are only probed.
    is_read: np.ndarray

    @classmethod
    def of(
        cls,
        terms: Ragged,
        counts: np.ndarray,
        weights: np.ndarray,
        decisive: np.ndarray,
        budget: np.ndarray,
        insist: np.ndarray,
    ) -> Self:
        """Reads lists of `budget` items in all, and with `insist` the rarest at any length."""
        order = stable_order(terms.rows * (counts.max(initial=0) + np.int64(1)) + counts)
        order = order[counts[order] > 0]
        kept = Ragged(offsets_of(counts > 0)[terms.offsets], terms.values[order])
        rarest, before = np.append(counts[order], 0)[kept.offsets[:-1]], offsets_of(counts[order])
        ends = before[kept.offsets[:-1]] + np.maximum(budget, rarest * insist)
        is_read = before[1:] <= ends[kept.rows]
        return cls(kept, weights[order].astype(np.float32), decisive[order], is_read)


class Hits(NamedTuple):
    """Each query's items, the best first, with their scores and the decisive terms' part."""

    items: Ragged
    scores: np.ndarray
    decisive: np.ndarray
    # The place in its query of the first term that an item has. The lowest wins a tie.
    first: np.ndarray

    @classmethod
    def merged(cls, found: Sequence["Hits"], most: int, ranks: Any = None) -> "Hits":
        """The best of all shards' hits. `ranks` is as for postings."""
        filled = [hits for hits in found if len(hits.scores)]
        if len(filled) < 2:
            return filled[0] if filled else found[0]
        rows, items, scores, decisive, first = map(
            np.concatenate,
            zip(*((h.items.rows, h.items.values, *h[1:]) for h in filled), strict=True),
        )
        order = np.lexsort((items if ranks is None else ranks.take(items), first, -scores, rows))
        every = Ragged(np.sum([hits.items.offsets for hits in filled], axis=0), order)
        best = every.take(np.arange(every.size), most)
        return cls(best.mapped(items), *(part[best.values] for part in (scores, decisive, first)))


class InvertedIndex(NamedTuple):
    """Of one shard. Terms are 31-bit hashes. Items are names or entities, from 0 in each shard."""

    terms: np.ndarray
    items: Ragged
    # Each item's sum of IDF², by the counts of all shards.
    norms: np.ndarray

    @classmethod
    def read(cls, array: Callable[[str], np.ndarray], name: str) -> Self:
        items = Ragged(array(f"{name}.items.offsets"), array(f"{name}.items.values"))
        return cls(array(f"{name}.terms"), items, array(f"{name}.norms"))

    def lists(self, hashes: np.ndarray, most: int, start: int) -> Ragged:
        """The items of each term that has up to `most` here. `start` is the shard's."""
        numbers, counts = find_terms(self.terms, self.items.offsets, hashes)
        is_short = (counts > 0) & (counts <= most)
        items = self.items.gather(Ragged.of_lengths(is_short, numbers[is_short]))
        return Ragged(items.offsets, items.values + np.int32(start))

    def search(self, query: Query, most: int, cosine: bool, hidden: np.ndarray, start: int) -> Hits:
        """The best items, by the weight of the terms that they have, over their norm if `cosine`.

        `hidden` marks the shard's items to pass over, or is empty.
        """
        numbers, counts = find_terms(self.terms, self.items.offsets, query.terms.values)
        starts = self.items.offsets.take(numbers).astype(np.int64)
        sizes = np.diff(offsets_of(counts * query.is_read)[query.terms.offsets])
        size, offsets = int(sizes.max(initial=0)) + 1, np.zeros(len(sizes) + 1, np.int64)
        items, first = np.empty((2, most * len(sizes)), np.int32)
        scores, decisive = np.empty((2, len(items)), np.float32)
        room = _Room(
            *np.empty((2, 6 * size + 16), np.int32),
            *np.empty((3, size), np.int32),
            *np.empty((3, max(size, _LIVE)), np.float32),
        )
        lists = _Lists(self.items.values, starts, starts + counts, sizes)
        hits = Hits(Ragged(offsets, items), scores, decisive, first)
        _search(lists, self.norms[: None if cosine else 0], query, most, hidden, room, hits)
        count = offsets[-1]
        found = Ragged(offsets, items[:count] + np.int32(start))
        return Hits(found, scores[:count], decisive[:count], first[:count])


class TermIndex:
    """The inverted indexes of all shards. Every query goes to each, and the best hits are kept."""

    def __init__(self, store: Store, name: str, ranks: np.ndarray | None = None) -> None:
        bounds = bounds_of(store.info, INVERTED[name])
        self._size, self._ranks = bounds[-1], ranks
        self._shards = [
            (InvertedIndex.read(store.array, inverted_name(name, shard)), start, stop)
            for shard, (start, stop) in enumerate(pairwise(bounds))
        ]

    def idf(self, counts: np.ndarray) -> np.ndarray:
        return idf_of(counts, self._size)

    def counts(self, hashes: np.ndarray) -> np.ndarray:
        """How many items have each term."""
        found = [find_terms(s.terms, s.items.offsets, hashes)[1] for s, _, _ in self._shards]
        return np.asarray(np.sum(found, axis=0))

    def lists(self, hashes: np.ndarray, most: int) -> Ragged:
        """The items of each term that has up to `most`."""
        found = merged_lists([shard.lists(hashes, most, start) for shard, start, _ in self._shards])
        return found.where((self.counts(hashes) <= most)[found.rows])

    def norms(self, items: np.ndarray) -> np.ndarray:
        norms = np.empty(len(items), np.float32)
        for shard, start, stop in self._shards:
            is_own = (items >= start) & (items < stop)
            norms[is_own] = shard.norms.take(items[is_own] - start)
        return norms

    def search(self, query: Query, most: int, cosine: bool, hidden: np.ndarray) -> Hits:
        found = [
            shard.search(query, most, cosine, hidden[start:stop], start)
            for shard, start, stop in self._shards
        ]
        return Hits.merged(found, most, self._ranks)


def find_terms(
    terms: np.ndarray, offsets: np.ndarray, hashes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each hash's place among the `terms` of one inverted index, and the length of its list."""
    numbers, counts = np.zeros((2, len(hashes)), np.int64)
    if len(terms):
        _find(terms, offsets, hashes.astype(np.int64), numbers, counts)
    return numbers, counts


class _Lists(NamedTuple):
    """Where the list of each term of the queries is, and how many items each query reads."""

    values: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    sizes: np.ndarray


class _Room(NamedTuple):
    """What one query needs: a hash table of its items, and the items with their scores."""

    table: np.ndarray
    places: np.ndarray
    items: np.ndarray
    first: np.ndarray
    # Where each item's binary search stands.
    lows: np.ndarray
    scores: np.ndarray
    decisive: np.ndarray
    best: np.ndarray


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
    lists: _Lists,
    norms: np.ndarray,
    query: Query,
    most: int,
    hidden: np.ndarray,
    room: _Room,
    hits: Hits,
) -> None:
    """Reads each query's rarest lists whole, and probes the others. `norms` may be empty."""
    offsets, found = hits.items
    for row in range(len(lists.sizes)):
        first, last = query.terms.offsets[row], query.terms.offsets[row + 1]
        unread = first
        while unread < last and query.is_read[unread]:
            unread += 1
        table, count = room.table[: slots_for(lists.sizes[row])], 0
        table[:] = -1
        for at in range(first, unread):
            for entry in range(lists.starts[at], lists.ends[at]):
                item = lists.values[entry]
                if len(hidden) and hidden[item]:
                    continue
                free = slot(table, item)
                if table[free] < 0:
                    table[free], room.places[free], room.items[count] = item, count, item
                    room.scores[count] = room.decisive[count] = 0
                    room.first[count], count = at - first, count + 1
                room.scores[room.places[free]] += query.weights[at]
                room.decisive[room.places[free]] += query.weights[at] * query.decisive[at]
        for decisive in (True, False):
            for at in range(unread, last):
                if query.decisive[at] == decisive:
                    if count > (32 * _LIVE if decisive else _LIVE):
                        count = _keep_best(room, count)
                    listed = lists.values[lists.starts[at] : lists.ends[at]]
                    _probe(listed, query.weights[at], decisive, room, count * (len(listed) > 0))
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
                hits.first[place] = hits.first[place - 1]
                place -= 1
            found[place], hits.scores[place] = room.items[at], score
            hits.decisive[place], hits.first[place] = room.decisive[at], room.first[at]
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
    """Moves the best to the front, with all that tie, so that item numbers never decide."""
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
        room.decisive[kept], room.first[kept] = room.decisive[item], room.first[item]
        kept += room.scores[kept] >= best[_LIVE - 1]
    return kept
