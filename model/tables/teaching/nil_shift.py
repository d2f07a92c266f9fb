"""How much more or less often a column's cells are NIL than the model thinks.

Two numbers are added to logits: that of NIL, and that of an entity which lookup missed. They are
the posterior means, on a grid, given the column's answers.
"""

from typing import NamedTuple

import numpy as np

# The kinds of answer: a candidate, NIL, and an entity that lookup missed.
LISTED, ABSENT, MISSED = range(3)

_GRID = np.dstack(np.meshgrid(np.linspace(-6, 6, 49), np.linspace(-6, 6, 13))).reshape(-1, 2)
# By point of the grid and kind of answer.
_FACTORS = np.exp(np.column_stack([np.zeros(len(_GRID)), _GRID]))
_LOG_PRIOR = -0.5 * ((_GRID / (1.2, 1.5)) ** 2).sum(axis=1)
# The share of answers that no shift explains: slips, and what only the reviewer knows.
_UNEXPLAINED = 0.02
# Many people write down only the mistakes that they find. These are how readily a right answer is
# saved, against a wrong one, and the prior of each.
_CONFIRMING, _CONFIRMING_PRIOR = np.array([1, 0.3, 0.1, 0.01]), np.array([0.7, 0.1, 0.1, 0.1])
_MOST_REVIEWED = 1000


class Outcomes(NamedTuple):
    """One answer for each of some cells, as the model weighed it without any reviewer's."""

    # [cell, kind]: the probability of each kind of answer.
    totals: np.ndarray
    # The kind of this answer, and its probability.
    kind: np.ndarray
    probability: np.ndarray

    def take(self, cells: np.ndarray) -> "Outcomes":
        return Outcomes(*(part[cells] for part in self))

    def shifted(self) -> np.ndarray:
        """[point of the grid, cell]: the answer's probability."""
        return self.probability * _FACTORS[:, self.kind] / (_FACTORS @ self.totals.T)


def fit_shifts(given: Outcomes, confirmed: int, reviewed: Outcomes) -> tuple[float, float]:
    """The shifts of NIL and of a missed entity.

    `given` are the reviewer's answers, of which `confirmed` are the model's too. `reviewed` are the
    model's own answers for the cells that a reviewer would look at.
    """
    likelihood = np.log((1 - _UNEXPLAINED) * given.shifted() + _UNEXPLAINED / 3).sum(axis=1)
    size = len(reviewed.kind)
    right = reviewed.take(np.arange(0, size, 1 + size // _MOST_REVIEWED)).shifted().mean(axis=1)
    saved = 1 - np.outer(1 - _CONFIRMING, right.clip(max=1))
    selection = np.log(_CONFIRMING_PRIOR) + confirmed * np.log(_CONFIRMING)
    selection = selection[:, None] - len(given.kind) * np.log(saved)
    posterior = _LOG_PRIOR + likelihood + np.logaddexp.reduce(selection)
    nil, missed = np.average(_GRID, axis=0, weights=np.exp(posterior - posterior.max()))
    return float(nil), float(missed)
