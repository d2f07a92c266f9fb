"""LIEGE's iterative substitution (Algorithm 1), updated incrementally.

A mapping M picks one candidate m_i for each of a list's n items. Its linking quality is

    LQ(M) = Σ_i own(m_i) + Σ_{i<j} (β Sim_hr(m_i, m_j) + γ Sim_ds(m_i, m_j)) / (n − 1).

The slides count each pair twice, so their β and γ are half of these.
"""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, kernel, number_groups
from tablelink.kb.index import Index
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.overlap import unit_weights
from tablelink.model.features.type_similarity import Taxonomy, Typings, compare_types

# Smaller gains are rounding, on which the search could go round in circles.
_LEAST_GAIN = 1e-7


class Outcome(NamedTuple):
    # Each candidate's mean similarities to the entities of its list's other items, at the end.
    type_similarity: np.ndarray
    context_similarity: np.ndarray
    # The candidates that were put in, in order.
    steps: np.ndarray


class Bags(NamedTuple):
    """Sparse vectors: a row of different terms for each, and each term's weight."""

    terms: Ragged
    weights: np.ndarray


class _Lists(NamedTuple):
    items: np.ndarray
    candidates: np.ndarray
    taxonomy: Taxonomy
    typings: Typings
    bags: Bags
    # For each term of a list, the candidates that have it.
    holders: Bags


class _Sums(NamedTuple):
    """Similarities to all of a list's chosen entities, and to that of a candidate's own item."""

    by_typing: np.ndarray
    context: np.ndarray
    own_type: np.ndarray
    own_context: np.ndarray


def substitute(
    index: Index, lists: Coherence, own: np.ndarray, type_weight: float, context_weight: float
) -> Outcome:
    """Starts from the likeliest candidates, and makes the best substitution until none helps."""
    terms = index.text_words.take(lists.entity)
    rows, weights = terms.rows, unit_weights(index, terms)
    term, firsts = number_groups(lists.group[rows], terms.values)
    places = Ragged.grouped(term, np.arange(len(term)), len(firsts))
    typings = Typings.of(index, lists.by_group(lists.entity))
    known = _Lists(
        lists.groups,
        lists.mentions,
        Taxonomy.of(index),
        typings,
        Bags(Ragged(terms.offsets, term), weights),
        Bags(places.mapped(rows), weights[places.values]),
    )
    sums = _Sums(np.zeros(typings.classes.size), *np.zeros((3, len(own))))
    chosen = np.full(len(lists.mentions) - 1, -1)
    best = np.flatnonzero(lists.is_best())
    chosen[lists.mention[best]] = best
    others = np.maximum(np.bincount(lists.group[best], minlength=len(lists.groups) - 1) - 1, 1)
    steps = _search(known, sums, chosen, own, type_weight / others, context_weight / others)
    return Outcome(
        (sums.by_typing[typings.number] - sums.own_type) / others[lists.group],
        (sums.context - sums.own_context) / others[lists.group],
        np.array(steps, int),
    )


@kernel
def _search(
    lists: _Lists,
    sums: _Sums,
    chosen: np.ndarray,
    own: np.ndarray,
    type_weight: np.ndarray,
    context_weight: np.ndarray,
) -> list[int]:
    typing, quality, steps = lists.typings.number, np.empty(len(own)), []
    by_typing, context, own_type, own_context = sums
    for number in range(len(lists.items) - 1):
        items = range(lists.items[number], lists.items[number + 1])
        for item in items:
            if chosen[item] >= 0:
                _count(lists, sums, number, item, chosen[item], 1.0)
        while True:
            gain, best_item, best = _LEAST_GAIN, -1, -1
            for item in items:
                candidates = range(lists.candidates[item], lists.candidates[item + 1])
                for at in candidates:
                    quality[at] = (
                        own[at]
                        + type_weight[number] * (by_typing[typing[at]] - own_type[at])
                        + context_weight[number] * (context[at] - own_context[at])
                    )
                for at in candidates:
                    if quality[at] - quality[chosen[item]] > gain:
                        gain, best_item, best = quality[at] - quality[chosen[item]], item, at
            if best < 0:
                break
            _count(lists, sums, number, best_item, chosen[best_item], -1.0)
            _count(lists, sums, number, best_item, best, 1.0)
            chosen[best_item] = best
            steps.append(best)
    return steps


@kernel
def _count(lists: _Lists, sums: _Sums, number: int, item: int, choice: int, sign: float) -> None:
    """Puts an item's choice into the sums, or takes it out."""
    typings, (terms, weights), (holders, held) = lists.typings, lists.bags, lists.holders
    by_typing, context, own_type, own_context = sums
    first, last = lists.candidates[item], lists.candidates[item + 1]
    start = typings.starts[number]
    similarity = compare_types(lists.taxonomy, typings, number, typings.number[choice])
    for at in range(len(similarity)):
        by_typing[start + at] += sign * similarity[at]
    for at in range(first, last):
        own_type[at] += sign * similarity[typings.number[at] - start]
        own_context[at] -= context[at]
    for at in range(terms.offsets[choice], terms.offsets[choice + 1]):
        term, weight = terms.values[at], sign * weights[at]
        for place in range(holders.offsets[term], holders.offsets[term + 1]):
            context[holders.values[place]] += weight * held[place]
    for at in range(first, last):
        own_context[at] += context[at]
