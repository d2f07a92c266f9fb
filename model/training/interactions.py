"""A small network over a method's features, for what no weighted sum of them can say."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablelink.common.ragged import numbers
from tablelink.model.features.weights import Network, Scorer, with_columns
from tablelink.model.training.max_margin import NIL_WORTH, Examples, calibrated, fit_weights

_MEMBERS, _UNITS = 4, 28
_EPOCHS = 24
_BATCH = 256
_RATE = 0.01
_DECAY = 0.2


def fit_with_network(
    examples: Examples, features: Sequence[str], later: Sequence[str], seed: int
) -> Scorer:
    """A network over `features`, plus a weighted sum of those that linking only knows `later`."""
    network, weights = fit_network(examples, features, seed), {}
    if later:
        scored = with_columns(examples.candidates, network=network.scores(examples.candidates))
        names = ["network", *later]
        weights = fit_weights(examples._replace(candidates=scored), names, positive=names)
        factor = weights.pop("network")
        network = replace(network, output=[round(factor * unit, 4) for unit in network.output])
    return calibrated(Scorer(weights, network=network), examples)


def fit_network(examples: Examples, features: Sequence[str], seed: int) -> Network:
    """The mean of a few networks, which is one wider network, and depends less on the seed."""
    matrix = np.stack([numbers(examples.candidates[name]) for name in features], axis=1)
    centre, spread = matrix.mean(axis=0), matrix.std(axis=0).clip(0.2)
    matrix = np.column_stack([(matrix - centre) / spread, np.ones(len(matrix), np.float32)])
    rng = np.random.default_rng(seed)
    weights = np.hstack([_descend(examples, matrix, rng) for _ in range(_MEMBERS)])
    layer = weights[1:-1] / spread[:, None]
    return Network(
        dict(zip(features, layer.astype(float).round(4).tolist(), strict=True)),
        (weights[-1] - centre @ layer).astype(float).round(4).tolist(),
        (weights[0] / _MEMBERS).astype(float).round(4).tolist(),
    )


def _descend(examples: Examples, matrix: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Maximises the likelihood of the right answers, with NIL as one more choice that scores 0."""
    entities = examples.entities
    right = entities.values == examples.gold[entities.rows]
    rows = entities._replace(values=np.arange(len(matrix)))
    # A mention whose entity was not retrieved says nothing about how to rank.
    usable = np.flatnonzero((examples.gold < 0) | (np.bincount(rows.rows, right, rows.size) > 0))
    weight = examples.weight * np.where(examples.gold < 0, NIL_WORTH, 1)
    # The first row is the output's weights, and the rest are the hidden layer's.
    weights = rng.normal(0, 0.1, (1 + matrix.shape[1], _UNITS)).astype(np.float32)
    mean, square = np.zeros((2, *weights.shape), np.float32)
    order = np.concatenate([rng.permutation(usable) for _ in range(_EPOCHS)])
    steps = range(0, len(order), _BATCH)
    for step, start in enumerate(steps, 1):
        mentions = order[start : start + _BATCH]
        batch = rows.take(mentions)
        inputs, owner = matrix[batch.values], batch.rows
        hidden = (inputs @ weights[1:]).clip(0)
        odds = np.exp((hidden @ weights[0]).clip(max=30))
        errors = odds / (1 + np.bincount(owner, odds))[owner] - right[batch.values]
        errors = (errors * weight[mentions][owner] / _BATCH).astype(np.float32)
        back = errors[:, None] * weights[0] * (hidden > 0)
        gradient = np.vstack([errors @ hidden, inputs.T @ back])
        # AdamW, with a rate that falls to 0.
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        change = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        weights -= _RATE * (1 - step / len(steps)) * (change + _DECAY * weights)
    return weights
