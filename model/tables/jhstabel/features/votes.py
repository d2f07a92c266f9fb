"""Sums over a column or a table: how much of a candidate's bag the other names' candidates share.

A name never vouches for itself, however often it is repeated.
"""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import bare_kernel, offsets_of, slot, slots_for, subroutine
from tablelink.model.tables.entity_records import Bags

# A candidate speaks for its column, before any scores, if its name holds this much of its mention.
FITTING = 0.6


class Voters(NamedTuple):
    """Items, such as pairs, in the order of their queries; and queries in that of their groups."""

    # Offsets of each group's queries, and of each query's items.
    groups: np.ndarray
    queries: np.ndarray
    # By item: its row of the bags, and its vote.
    rows: np.ndarray
    votes: np.ndarray

    @classmethod
    def of(
        cls, group: np.ndarray, query: np.ndarray, rows: np.ndarray, votes: np.ndarray
    ) -> "Voters":
        """`group` is by query, and the others by item."""
        queries = offsets_of(np.bincount(query, minlength=len(group)))
        return cls(offsets_of(np.bincount(group)), queries, rows, votes.astype(np.float32))


class _Ballots(NamedTuple):
    """Each item's values, cut to a limit, as slots of a hash table that holds one group."""

    offsets: np.ndarray
    slots: np.ndarray
    weights: np.ndarray
    table: np.ndarray
    # By slot.
    tally: np.ndarray

    @classmethod
    def of(cls, voters: Voters, bags: Bags, limit: int) -> "_Ballots":
        offsets = offsets_of(np.minimum(bags.lists.lengths_at(voters.rows), limit))
        size = 6 * int(np.diff(offsets[voters.queries[voters.groups]]).max()) + 16
        slots, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
        return cls(offsets, slots, weights, np.empty(size, np.int32), np.empty(size))


def coverage(voters: Voters, bags: Bags, limit: int) -> np.ndarray:
    """Two figures for each item, from the other queries with a voting item that has each value.

    With w a value's weight and s those queries' share of the group, they are max w s and Σ w s².
    """
    figures = np.empty((2, len(voters.rows)), np.float32)
    _coverage(voters, bags, _Ballots.of(voters, bags, limit), figures)
    return figures


def agreement(voters: Voters, bags: Bags, limit: int) -> np.ndarray:
    """Two figures for each item, from the votes s of other queries' items for each value.

    With w a value's weight, they are Σ w s / Σ w over its bag, as a share of all votes: how typical
    its values are; and Σ w s² over its bag / Σ w s² over all values: how much it has of what the
    others have in common. Both are NaN for an empty bag, or where the others have none.
    """
    figures = np.full((2, len(voters.rows)), np.nan, np.float32)
    _agreement(voters, bags, _Ballots.of(voters, bags, limit), figures)
    return figures


@subroutine
def _open_group(voters: Voters, group: int, bags: Bags, ballots: _Ballots) -> None:
    first, last = voters.queries[voters.groups[group]], voters.queries[voters.groups[group + 1]]
    table = ballots.table[: slots_for(ballots.offsets[last] - ballots.offsets[first])]
    table[:] = -1
    for item in range(first, last):
        stored = bags.offsets[voters.rows[item]] - ballots.offsets[item]
        for at in range(ballots.offsets[item], ballots.offsets[item + 1]):
            free = slot(table, bags.values[stored + at])
            table[free], ballots.tally[free] = bags.values[stored + at], 0
            ballots.slots[at], ballots.weights[at] = free, bags.weights[stored + at]


@bare_kernel
def _coverage(voters: Voters, bags: Bags, ballots: _Ballots, figures: np.ndarray) -> None:
    offsets, slots, weights, latest, tally = ballots
    for group in range(len(voters.groups) - 1):
        first, last = voters.groups[group], voters.groups[group + 1]
        _open_group(voters, group, bags, ballots)
        for query in range(first, last):
            for item in range(voters.queries[query], voters.queries[query + 1]):
                for at in range(offsets[item], offsets[item + 1] if voters.votes[item] else 0):
                    # The table has done its work, and now notes the last query to vote for a value.
                    tally[slots[at]] += latest[slots[at]] != -2 - query
                    latest[slots[at]] = -2 - query
        for item in range(voters.queries[first], voters.queries[last]):
            best = total = 0.0
            for at in range(offsets[item], offsets[item + 1]):
                count = tally[slots[at]]
                share = (count - (count > 0)) / (last - first)
                best = weights[at] * share if weights[at] * share > best else best
                total += weights[at] * share * share
            figures[0, item], figures[1, item] = best, total


@subroutine
def _cast(
    first: int, last: int, sign: float, votes: np.ndarray, ballots: _Ballots
) -> tuple[float, float]:
    """Casts or withdraws some items' votes. Gives the change in their total, and in Σ w s²."""
    cast = squares = 0.0
    for item in range(first, last):
        vote = sign * votes[item]
        cast += vote * (ballots.offsets[item + 1] > ballots.offsets[item])
        for at in range(ballots.offsets[item], ballots.offsets[item + 1]):
            squares += vote * ballots.weights[at] * (2 * ballots.tally[ballots.slots[at]] + vote)
            ballots.tally[ballots.slots[at]] += vote
    return cast, squares


@bare_kernel
def _agreement(voters: Voters, bags: Bags, ballots: _Ballots, figures: np.ndarray) -> None:
    queries, votes = voters.queries, voters.votes
    for group in range(len(voters.groups) - 1):
        first, last = voters.groups[group], voters.groups[group + 1]
        _open_group(voters, group, bags, ballots)
        cast, squares = _cast(queries[first], queries[last], 1.0, votes, ballots)
        for query in range(first, last):
            own, own_squares = _cast(queries[query], queries[query + 1], -1.0, votes, ballots)
            for item in range(queries[query], queries[query + 1]):
                weight = typical = common = 0.0
                for at in range(ballots.offsets[item], ballots.offsets[item + 1]):
                    others = ballots.tally[ballots.slots[at]]
                    weight += ballots.weights[at]
                    typical += ballots.weights[at] * others
                    common += ballots.weights[at] * others * others
                if weight > 0 and cast + own > 0.02:
                    figures[0, item] = typical / weight / (cast + own + 0.3)
                    figures[1, item] = common / (squares + own_squares + 0.1)
            _cast(queries[query], queries[query + 1], 1.0, votes, ballots)
