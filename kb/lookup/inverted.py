"""An inverted index whose lists are never cut, and a search that intersects the rarest of them."""

from typing import NamedTuple, Self

import numpy as np

from tablelink.common.kernels import prefetch
from tablelink.common.ragged import (
    Ragged,
    bare_kernel,
    kernel,
    offsets_of,
    slot,
    slots_for,
    stable_order,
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
        offsets, items, scores = _search(self.items, self.norms, query, most, cosine, hidden)
        return Hits(Ragged(offsets, items), scores[:, 0].copy(), scores[:, 1].copy())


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
        prefetch(offsets, at[n])
    for n in range(len(hashes)):
        counts[n] = (offsets[at[n] + 1] - offsets[at[n]]) * (terms[at[n]] == hashes[n])


@kernel
def _search(
    lists: Ragged, norms: np.ndarray, query: Query, most: int, cosine: bool, hidden: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    offsets = np.zeros(len(query.budget) + 1, np.int64)
    found = np.empty(most * len(query.budget), np.int32)
    found_scores = np.empty((len(found), 2), np.float32)
    for row in range(len(query.budget)):
        first, last = query.terms.offsets[row], query.terms.offsets[row + 1]
        unread, size = first, 0
        while unread < last:
            term = query.terms.values[unread]
            length = lists.offsets[term + 1] - lists.offsets[term]
            if size + length > query.budget[row]:
                break
            unread, size = unread + 1, size + length
            prefetch(lists.values, lists.offsets[term])
        items, scores = np.empty(size, np.int32), np.zeros((size, 2), np.float32)
        count = _read_lists(lists, query, first, unread, hidden, items, scores)
        lows = np.empty(count, np.uint32)
        for decisive in (True, False):
            for at in range(unread, last):
                if query.decisive[at] == decisive:
                    if not decisive or count > 32 * _LIVE:
                        count = _keep_best(items, scores, count)
                    _probe(lists, query, at, items[:count], scores, lows)
        for at in range(count * cosine):
            prefetch(norms, items[at])
        start = end = offsets[row]
        for at in range(count):
            score = scores[at, 0] / np.sqrt(norms[items[at]]) if cosine else scores[at, 0]
            if end - start == most and score <= found_scores[end - 1, 0]:
                continue
            end = min(end + 1, start + most)
            place = end - 1
            while place > start and score > found_scores[place - 1, 0]:
                found[place] = found[place - 1]
                for part in range(2):
                    found_scores[place, part] = found_scores[place - 1, part]
                place -= 1
            found[place] = items[at]
            found_scores[place, 0], found_scores[place, 1] = score, scores[at, 1]
        offsets[row + 1] = end
    return offsets, found[: offsets[-1]], found_scores[: offsets[-1]]


@kernel
def _read_lists(
    lists: Ragged,
    query: Query,
    first: int,
    last: int,
    hidden: np.ndarray,
    items: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Add up these terms' lists into `items` and `scores`, and count the items."""
    table = np.full(slots_for(len(items)), -1, np.int32)
    places = np.empty(len(table), np.int32)
    count = 0
    for at in range(first, last):
        term, weight = query.terms.values[at], query.weights[at]
        for item in lists.values[lists.offsets[term] : lists.offsets[term + 1]]:
            if len(hidden) and hidden[item]:
                continue
            free = slot(table, item)
            if table[free] < 0:
                table[free], places[free], items[count] = item, count, item
                count += 1
            scores[places[free], 0] += weight
            scores[places[free], 1] += weight * query.decisive[at]
    return count


@bare_kernel
def _probe(
    lists: Ragged, query: Query, at: int, items: np.ndarray, scores: np.ndarray, lows: np.ndarray
) -> None:
    """Add a term's weight for the items that binary search finds in its list.

    All the searches take each step together, so that their waits for memory overlap.
    """
    term, weight = query.terms.values[at], query.weights[at]
    listed = lists.values[lists.offsets[term] : lists.offsets[term + 1]]
    length = len(listed)
    lows[: len(items)] = 0
    while length > 1:
        half = np.uint32(length // 2)
        for place in range(len(items)):
            lows[place] += half * np.uint32(listed[np.uint32(lows[place] + half)] <= items[place])
        length -= length // 2
    for place in range(len(items)):
        if listed[lows[place]] == items[place]:
            scores[place, 0] += weight
            scores[place, 1] += weight * query.decisive[at]


@kernel
def _keep_best(items: np.ndarray, scores: np.ndarray, count: int) -> int:
    """Move the best to the front, with all that tie, so that no item is lost for its number."""
    if count <= _LIVE:
        return count
    best = np.zeros(_LIVE, np.float32)
    for score in scores[:count, 0]:
        at = _LIVE - 1
        if score > best[at]:
            while at and score > best[at - 1]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = score
    kept = 0
    for at in range(count):
        score = scores[at, 0]
        items[kept], scores[kept, 0], scores[kept, 1] = items[at], score, scores[at, 1]
        kept += score >= best[-1]
    return kept
