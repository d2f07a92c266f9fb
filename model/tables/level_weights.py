"""What each level of agreement weighs, in Fellegi and Sunter's model.

A level has a frequency m among right candidates and u among wrong ones, and weighs log(m / u).
"""

import numpy as np

from tablelink.common.ragged import bare_kernel, kernel
from tablelink.model.tables.fact_levels import LEVELS

# Before any row is seen: u, and m where a header is the property's name. Each counts as some rows.
_USUAL_U = np.array([0.72, 0.1, 0.06, 0.04, 0.03, 0.05])
_USUAL_M = np.array([0.04, 0.03, 0.04, 0.06, 0.13, 0.7])
_PRIOR_ROWS = 2.0


@kernel
def estimate_weights(
    pairing: np.ndarray,
    level: np.ndarray,
    mention: np.ndarray,
    likely: np.ndarray,
    by_chance: np.ndarray,
    named: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One step of EM: each level's log(m / u) and Σ m log(m / u), and each pairing's such sum."""
    right, wrong = np.zeros(by_chance.shape), by_chance.astype(np.float64)
    _tally(0, len(level), 1.0, pairing, level, likely, right, wrong)
    weight, expected = np.empty(len(level)), np.empty(len(level))
    weights = np.empty(by_chance.shape)
    information = np.empty(len(named))
    seen = np.full(len(named), -1, np.int64)
    first = 0
    while first < len(level):
        last = first
        while last < len(level) and mention[last] == mention[first]:
            last += 1
        _tally(first, last, -1.0, pairing, level, likely, right, wrong)
        for at in range(first, last):
            own = pairing[at]
            if seen[own] != first:
                seen[own] = first
                information[own] = _weigh(right, wrong, own, named[own], weights)
            weight[at], expected[at] = weights[own, level[at]], information[own]
        _tally(first, last, 1.0, pairing, level, likely, right, wrong)
        first = last
    for own in range(len(named)):
        information[own] = _weigh(right, wrong, own, named[own], weights)
    return weight, expected, information


@bare_kernel
def _tally(
    first: int,
    last: int,
    sign: float,
    pairing: np.ndarray,
    level: np.ndarray,
    likely: np.ndarray,
    right: np.ndarray,
    wrong: np.ndarray,
) -> None:
    for at in range(first, last):
        right[pairing[at], level[at]] += sign * likely[at]
        # A likely candidate that is still in doubt would teach that wrong ones agree.
        wrong[pairing[at], level[at]] += sign * (1 - likely[at]) ** 4


@bare_kernel
def _weigh(
    right: np.ndarray, wrong: np.ndarray, own: int, named: bool, weights: np.ndarray
) -> float:
    """Fill a pairing's row of `weights`, and give their mean among right candidates."""
    rights = wrongs = _PRIOR_ROWS
    for level in range(LEVELS):
        rights += right[own, level]
        wrongs += wrong[own, level]
    information = direction = 0.0
    for level in range(LEVELS):
        u = (wrong[own, level] + _PRIOR_ROWS * _USUAL_U[level]) / wrongs
        m = (right[own, level] + _PRIOR_ROWS * (_USUAL_M[level] if named else u)) / rights
        weights[own, level] = np.log(np.float32((m + 0.003) / (u + 0.003)))
        information += m * weights[own, level]
        direction += (m - u) * level
    # Where right candidates agree less than wrong ones, the difference is noise.
    if direction <= 0:
        for level in range(LEVELS):
            weights[own, level] = 0
        return 0.0
    return information
