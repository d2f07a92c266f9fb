"""Learning a Scorer: weights by max-margin, then the NIL threshold, then the confidence."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from scipy.optimize import minimize, minimize_scalar
from torch.nn import functional

from tablelink.common.ragged import Ragged, numbers
from tablelink.model.answers import probabilities
from tablelink.model.features.weights import Network, Scorer
from tablelink.model.tables.candidates import by_mention

# The slides' α: what a unit of slack costs against the squared length of the weights.
SLACK_COST = 0.1
# What a right NIL is worth beside a right link. A false link can be told by its confidence and
# dropped; a missed one is lost.
NIL_WORTH = 0.5
# How far the hinge's corner is rounded off: a little for a weighted sum, more for a network.
_SMOOTHING, _NETWORK_SMOOTHING = 0.1, 0.5
# A network is the mean of several small ones, which depends less on the seed.
_MEMBERS, _UNITS = 8, 16
_EPOCHS, _NETWORK_EPOCHS, _LEAST_STEPS, _BATCH = 6, 20, 300, 512
_RATE, _NETWORK_RATE, _NETWORK_DECAY = 0.04, 0.015, 0.3
# A feature that hardly varies is not scaled up by more than the inverse of this.
_LEAST_SPREAD = 0.2
# Labels with no rivals teach nothing, and then the prior breaks the ties.
_LEAST_PRIOR = 0.01


class Examples(NamedTuple):
    """Candidates with their features, and each mention's right entity, or -1 for NIL."""

    candidates: pa.Table
    gold: np.ndarray
    # How much each mention counts, about 1.
    weight: np.ndarray

    @property
    def entities(self) -> Ragged:
        return by_mention(self.candidates, len(self.gold)).mapped(
            numbers(self.candidates["entity"])
        )


def fit_scorer(
    examples: Examples,
    summed: Sequence[str],
    hidden: Sequence[str] = (),
    positive: Collection[str] = (),
    seed: int = 0,
) -> Scorer:
    """A weighted sum of the `summed` features, plus a network over the `hidden` ones, if any.

    Those of the summed features that are in `positive` cannot count against a candidate.
    """
    rng, names = np.random.default_rng(seed), [*summed, *hidden]
    matrix = np.zeros((len(examples.candidates), len(names)), np.float32)
    for column, name in enumerate(names):
        matrix[:, column] = numbers(examples.candidates[name])
    centre, spread = matrix.mean(axis=0), matrix.std(axis=0).clip(_LEAST_SPREAD)
    least = dict.fromkeys(positive, 0.0) | {"prior": _LEAST_PRIOR}
    model = _Members([least.get(name, -np.inf) for name in summed], len(hidden), rng)
    _descend(model, torch.from_numpy((matrix - centre) / spread), examples, rng)

    def rounded(values: np.ndarray) -> list:
        return values.astype(float).round(4).tolist()

    # The stored weights apply to the features as they come. The threshold absorbs the bias.
    weights, _, layer, biases, output = (part.detach().numpy() for part in model.parameters())
    weights = weights.mean(axis=1) / spread[: len(summed)]
    layer = layer / spread[len(summed) :, None]
    network = Network(
        dict(zip(hidden, rounded(layer), strict=True)),
        rounded(biases - centre[len(summed) :] @ layer),
        rounded(output.ravel() / len(output)),
    )
    sums = dict(zip(summed, rounded(weights), strict=True))
    return calibrated(Scorer(sums, network=network if hidden else None), examples)


class _Members(torch.nn.Module):
    """Several scorers that learn side by side. A weighted sum needs only one, with no units."""

    def __init__(self, least: Sequence[float], hidden: int, rng: np.random.Generator) -> None:
        super().__init__()
        members, units = (_MEMBERS, _UNITS) if hidden else (1, 0)

        def drawn(deviation: float, *shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(torch.from_numpy(rng.normal(0, deviation, shape)).float())

        self.least = torch.tensor(least)[:, None]
        self.weights, self.bias = drawn(0, len(least), members), drawn(0, members)
        self.layer, self.biases = drawn(0.07, hidden, members * units), drawn(0.07, members * units)
        self.output = drawn(0.1, members, units)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """[candidate, feature] to [candidate, member]."""
        summed, hidden = features.tensor_split([len(self.weights)], dim=1)
        units = (hidden @ self.layer + self.biases).relu().view(len(features), *self.output.shape)
        return summed @ self.weights + self.bias + (units * self.output).sum(dim=2)


def _descend(
    model: _Members, features: torch.Tensor, examples: Examples, rng: np.random.Generator
) -> None:
    """Minimises |w|² + α Σ ξ_m, where s_m(e*) − s_m(e) ≥ 1 − ξ_m for every other e (eq. 12).

    NIL is one more e, which scores 0. Mentions are drawn in proportion to their costs.
    """
    entities, is_nil = examples.entities, examples.gold < 0
    rows = entities._replace(values=np.arange(len(features)))
    # Each mention's right choice. NIL is choice 0.
    right = entities.values == examples.gold[rows.rows]
    answers = np.zeros(rows.size, int)
    answers[rows.rows[right]] = _choices(rows)[right]
    # A mention whose entity was not retrieved says nothing about how to rank.
    usable = (answers > 0) | (is_nil & (rows.lengths > 0))
    costs = SLACK_COST * examples.weight * np.where(is_nil, NIL_WORTH, 1) * usable
    if not costs.any():
        return
    has_network = len(model.layer) > 0
    smoothing = _NETWORK_SMOOTHING if has_network else _SMOOTHING
    epochs = _NETWORK_EPOCHS if has_network else _EPOCHS
    steps = max(epochs * int(usable.sum()) // _BATCH, _LEAST_STEPS)
    weights, bias, *network = model.parameters()
    groups = [
        {"params": [weights, bias], "lr": _RATE, "weight_decay": 0},
        {"params": network, "lr": _NETWORK_RATE, "weight_decay": _NETWORK_DECAY},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for mentions in rng.choice(rows.size, (steps, _BATCH), p=costs / costs.sum()):
        batch, answer = rows.take(mentions), torch.from_numpy(answers[mentions])
        # [mention, choice, member]
        scores = torch.full((_BATCH, 1 + batch.lengths.max(), len(bias)), -torch.inf)
        scores[:, 0] = 0
        scores[batch.rows, _choices(batch)] = model(features[batch.values])
        scores = scores - functional.one_hot(answer, scores.shape[1])[:, :, None]
        slack = functional.cross_entropy(scores / smoothing, answer[:, None].expand(-1, len(bias)))
        optimiser.zero_grad()
        (smoothing * slack + weights.square().sum() / len(bias) / costs.sum()).backward()
        optimiser.step()
        schedule.step()
        weights.data.clamp_(min=model.least)


def _choices(rows: Ragged) -> np.ndarray:
    """Each candidate's place among its mention's, from 1."""
    return 1 + np.arange(len(rows.values)) - rows.offsets[rows.rows]


def calibrated(scorer: Scorer, examples: Examples) -> Scorer:
    """The scorer with the threshold and confidence that suit its weights."""
    entities = examples.entities
    scores = Ragged(entities.offsets, scorer.scores(examples.candidates))
    right = entities.values == examples.gold[entities.rows]
    best_is_right = np.bincount(entities.rows, right & (scores.ranks(1) == 0), scores.size) > 0
    is_nil, weight = examples.gold < 0, examples.weight
    gains = weight * (NIL_WORTH * is_nil - best_is_right)
    threshold = fit_threshold(scores.maxima(-np.inf), gains)
    scorer = replace(
        scorer, threshold=threshold, scale=_fit_scale(scores, right, threshold, weight)
    )
    _, linked, evidence = scorer.evidence(scores)
    calibration = _fit_logistic(evidence, np.where(linked, best_is_right, is_nil), weight)
    return replace(scorer, calibration=calibration)


def fit_threshold(best: np.ndarray, gains: np.ndarray) -> float:
    """The score at or below which to answer NIL, given what that answer gains on each mention."""
    some = np.isfinite(best)
    if not some.any():
        return 0.0
    levels, level = np.unique(best[some], return_inverse=True)
    cuts = np.concatenate([levels[:1] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1:] + 1])
    total = np.cumsum([0, *np.bincount(level, gains[some])])
    # The middle one of the cuts that do about as well is less at the mercy of single mentions.
    good = np.flatnonzero(total >= total.max() - len(best) // 500)
    return float(cuts[good[len(good) // 2]])


def _fit_scale(scores: Ragged, right: np.ndarray, threshold: float, weight: np.ndarray) -> float:
    rows, has_right = scores.rows, np.bincount(scores.rows, right, scores.size) > 0

    def loss(scale: float) -> float:
        likely = probabilities(Ragged(scores.offsets, scale * (scores.values - threshold)))
        nil = 1 - np.bincount(rows, likely, scores.size)
        probability = np.where(has_right, np.bincount(rows, likely * right, scores.size), nil)
        return -weight @ np.log(probability.clip(1e-6))

    return round(float(minimize_scalar(loss, bounds=(0.05, 8)).x), 4)


def _fit_logistic(evidence: np.ndarray, right: np.ndarray, weight: np.ndarray) -> list[float]:
    """With few examples it stays near the default, which takes the probabilities as they are."""
    default = np.array(Scorer.calibration)

    def loss(weights: np.ndarray) -> float:
        odds, away = evidence @ weights, weights - default
        return float(weight @ (np.logaddexp(0, odds) - odds * right) + away @ away / 2)

    return minimize(loss, default, method="L-BFGS-B").x.round(4).tolist()
