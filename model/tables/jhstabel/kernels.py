"""Compiled comparisons of candidates with their contexts and with each other."""

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel, slot, slots_for
from tablelink.kb.vectors import DIMENSIONS, SCALE

PARTS = 4


@kernel
def cosines(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Between left[rows] and right[others], which are stored unit vectors."""
    result = np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        first, second = left[rows[pair]], right[others[pair]]
        total = np.int32(0)
        for axis in range(DIMENSIONS):
            total += np.int32(first[axis]) * np.int32(second[axis])
        result[pair] = total / SCALE**2
    return result


@kernel
def overlaps(
    contexts: Ragged, parts: np.ndarray, idf: np.ndarray, candidates: Ragged, bags: Ragged
) -> np.ndarray:
    """The idf of the words that each candidate's bag shares with its mention's context.

    The result is [sum or maximum, part, candidate]. `parts` and `idf` have a value for each word
    of `contexts`; a word in several parts counts for the first.
    """
    shared = np.zeros((2, PARTS, len(candidates.values)), np.float32)
    table = np.empty(512, np.int32)
    places = np.empty(len(table), np.int64)
    for mention in range(len(contexts.offsets) - 1):
        first, last = candidates.offsets[mention], candidates.offsets[mention + 1]
        if first == last:
            continue
        table[:] = -1
        for word in range(contexts.offsets[mention + 1] - 1, contexts.offsets[mention] - 1, -1):
            at = slot(table, contexts.values[word])
            table[at], places[at] = contexts.values[word], word
        for candidate in range(first, last):
            entity = candidates.values[candidate]
            for item in range(bags.offsets[entity], bags.offsets[entity + 1]):
                at = slot(table, bags.values[item])
                if table[at] >= 0:
                    part, weight = parts[places[at]], idf[places[at]]
                    shared[0, part, candidate] += weight
                    shared[1, part, candidate] = max(shared[1, part, candidate], weight)
    return shared


@kernel
def agreement(
    groups: np.ndarray,
    voters: np.ndarray,
    probabilities: np.ndarray,
    bags: Ragged,
    weights: np.ndarray,
) -> np.ndarray:
    """How each item's bag agrees with those of the other voters in its group.

    `groups` are offsets into voters, and `voters` into items. With s(v) the share of the others'
    probability that falls on bags holding v, and w(v) its weight, the result's rows are
    Σ w s / Σ w over the bag: how usual its values are; and
    Σ w s² over the bag / Σ w s² over all: how much it has of what the others have in common.
    Both are NaN for an empty bag, or where the others have none.
    """
    result = np.full((2, len(probabilities)), np.nan, np.float32)
    slots = np.empty(len(bags.values), np.int64)
    for group in range(len(groups) - 1):
        first, last = voters[groups[group]], voters[groups[group + 1]]
        table = np.full(slots_for(bags.offsets[last] - bags.offsets[first]), -1, np.int32)
        for value in range(bags.offsets[first], bags.offsets[last]):
            slots[value] = slot(table, bags.values[value])
            table[slots[value]] = bags.values[value]
        votes, totals = np.zeros(len(table)), np.zeros(2)
        _vote(first, last, 1.0, probabilities, bags.offsets, weights, slots, votes, totals)
        for voter in range(groups[group], groups[group + 1]):
            own, end = voters[voter], voters[voter + 1]
            _vote(own, end, -1.0, probabilities, bags.offsets, weights, slots, votes, totals)
            for item in range(own, end):
                weight = usual = common = 0.0
                for value in range(bags.offsets[item], bags.offsets[item + 1]):
                    weight += weights[value]
                    usual += weights[value] * votes[slots[value]]
                    common += weights[value] * votes[slots[value]] ** 2
                if weight > 0 and totals[0] > 0.02:
                    result[0, item] = usual / weight / (totals[0] + 0.3)
                    result[1, item] = common / (totals[1] + 0.1)
            _vote(own, end, 1.0, probabilities, bags.offsets, weights, slots, votes, totals)
    return result


@bare_kernel
def _vote(
    first: int,
    last: int,
    sign: float,
    probabilities: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    votes: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Cast or withdraw some items' votes. `totals` are the probability cast and Σ w votes²."""
    for item in range(first, last):
        vote = sign * probabilities[item]
        totals[0] += vote * (offsets[item + 1] > offsets[item])
        squares = 0.0
        for value in range(offsets[item], offsets[item + 1]):
            squares += weights[value] * (2 * votes[slots[value]] + vote)
            votes[slots[value]] += vote
        totals[1] += vote * squares


@kernel
def centrality(
    groups: np.ndarray, voters: np.ndarray, probabilities: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    """The cosine of each item's vector with the others' mean, grouped as in `agreement`."""
    result = np.full(len(probabilities), np.nan, np.float32)
    total, others = np.empty(DIMENSIONS), np.empty(DIMENSIONS)
    for group in range(len(groups) - 1):
        total[:] = 0
        for item in range(voters[groups[group]], voters[groups[group + 1]]):
            for axis in range(DIMENSIONS):
                total[axis] += probabilities[item] * vectors[item, axis]
        for voter in range(groups[group], groups[group + 1]):
            square = 0.0
            for axis in range(DIMENSIONS):
                others[axis] = total[axis]
                for item in range(voters[voter], voters[voter + 1]):
                    others[axis] -= probabilities[item] * vectors[item, axis]
                square += others[axis] ** 2
            for item in range(voters[voter], voters[voter + 1]):
                dot = 0.0
                for axis in range(DIMENSIONS):
                    dot += others[axis] * vectors[item, axis]
                if dot != 0 and square > (0.02 * SCALE) ** 2:
                    result[item] = dot / np.sqrt(square) / SCALE
    return result


@kernel
def leads(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How far each value is ahead of the best other in its row; NaN without another."""
    result = np.empty(len(values), np.float32)
    for row in range(len(offsets) - 1):
        best = second = -np.inf
        for value in values[offsets[row] : offsets[row + 1]]:
            if value > best:
                best, second = value, best
            elif value > second:
                second = value
        for at in range(offsets[row], offsets[row + 1]):
            rival = second if values[at] == best else best
            result[at] = values[at] - rival if rival > -np.inf else np.nan
    return result
