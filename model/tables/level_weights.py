"""What each level of agreement weighs, in Fellegi and Sunter's model.

A level has a frequency m among right candidates and u among wrong ones, and weighs log(m / u).
"""

import numpy as np

from tablelink.common.ragged import bare_kernel, subroutine
from tablelink.model.tables.fact_levels import LEVELS

# Before any row is seen: u, and m where a header is the property's name. Each counts as some rows.
_USUAL_U = np.array([0.72, 0.1, 0.06, 0.04, 0.03, 0.05])
_USUAL_M = np.array([0.04, 0.03, 0.04, 0.06, 0.13, 0.7])
_PRIOR_ROWS = 2.0


def estimate_weights(
    pairing: np.ndarray,
    level: np.ndarray,
    mention: np.ndarray,
    likely: np.ndarray,
    by_chance: np.ndarray,
    named: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One step of EM: each level's log(m / u) and Σ m log(m / u), and each pairing's such sum."""
    # A likely candidate that is still in doubt would teach that wrong ones agree.
    votes = np.stack([likely, np.square(np.square(1 - likely))], axis=1)
    cell = pairing * LEVELS + level
    counts = [np.bincount(cell, own, by_chance.size).reshape(-1, LEVELS) for own in votes.T]
    tallies = np.stack([counts[0], counts[1] + by_chance], axis=2).astype(float)
    weight, expected = np.empty((2, len(level)))
    weights, seen = np.empty((len(named), LEVELS + 1)), np.full(len(named), -1)
    _leave_out(pairing, level, mention, votes, named, tallies, weights, seen, weight, expected)
    return weight, expected, weights[:, LEVELS]


@bare_kernel
def _leave_out(
    pairing: np.ndarray,
    level: np.ndarray,
    mention: np.ndarray,
    votes: np.ndarray,
    named: np.ndarray,
    tallies: np.ndarray,
    weights: np.ndarray,
    seen: np.ndarray,
    weight: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Weighs each mention's levels without its own votes, and leaves `weights` as with all."""
    first = last = 0
    while first < len(level):
        while last < len(level) and mention[last] == mention[first]:
            for side in range(2):
                tallies[pairing[last], level[last], side] -= votes[last, side]
            last += 1
        for at in range(first, last):
            own = pairing[at]
            if seen[own] != first:
                seen[own] = first
                _weigh(tallies[own], named[own], weights[own])
            weight[at], expected[at] = weights[own, level[at]], weights[own, LEVELS]
        for at in range(first, last):
            for side in range(2):
                tallies[pairing[at], level[at], side] += votes[at, side]
        first = last
    for own in range(len(named)):
        _weigh(tallies[own], named[own], weights[own])


@subroutine
def _weigh(tally: np.ndarray, named: bool, weights: np.ndarray) -> None:
    """Fills in each level's weight, then their mean among right candidates."""
    rights = wrongs = _PRIOR_ROWS
    for level in range(LEVELS):
        rights, wrongs = rights + tally[level, 0], wrongs + tally[level, 1]
    weights[LEVELS] = direction = 0.0
    for level in range(LEVELS):
        u = (tally[level, 1] + _PRIOR_ROWS * _USUAL_U[level]) / wrongs
        m = (tally[level, 0] + _PRIOR_ROWS * (_USUAL_M[level] if named else u)) / rights
        weights[level] = np.log(np.float32((m + 0.003) / (u + 0.003)))
        weights[LEVELS] += m * weights[level]
        direction += (m - u) * level
    # Where right candidates agree less than wrong ones, the difference is noise.
    for level in range(LEVELS + 1):
        weights[level] *= direction > 1e-9
