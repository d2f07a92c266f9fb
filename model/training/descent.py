"""Training the hybrid matcher and the global decision model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from tablelink.common.ragged import Ragged
from tablelink.model.answers import probabilities
from tablelink.model.tables.jhstabel.networks.global_decision import (
    Columns,
    GlobalDecision,
    softmax,
)
from tablelink.model.tables.jhstabel.networks.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings

_MARGIN = 0.1

# The mean loss of some items.
Loss = Callable[[np.ndarray], Tensor]


class Truth(NamedTuple):
    # By candidate.
    right: np.ndarray
    # By mention.
    weights: np.ndarray
    # What is added to the logits of its table while the networks learn; see `table_biases`.
    bias: np.ndarray

    @classmethod
    def stacked(cls, many: Sequence["Truth"]) -> "Truth":
        return cls(*(np.concatenate(field) for field in zip(*many, strict=True)))


def table_biases(logits: Ragged, right: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each mention, the shift of all its table's logits that fits the labels best.

    How many of a table's names its KB lacks is mostly a habit of the data set. A network that must
    explain it learns to recognise the sets of its training, and misleads on any other.
    """
    bias, linked = np.zeros(table.max() + 1), np.bincount(logits.rows, right, logits.size)
    for _ in range(4):
        shifted = (logits.values + bias[table[logits.rows]]).astype(np.float32)
        likely = probabilities(Ragged(logits.offsets, shifted))
        likely = np.bincount(logits.rows, likely, logits.size)
        # A step of Newton's method, with a standard normal prior.
        slope = np.bincount(table, linked - likely) - bias
        bias += (slope / (np.bincount(table, likely * (1 - likely)) + 1)).clip(-1, 1)
    return bias[table].astype(np.float32)


def fit_matcher(matcher: HybridMatcher, pairs: Pairs, truth: Truth, settings: Settings) -> None:
    groups, rng = pairs.groups(), np.random.default_rng(settings.seed)

    def loss(mentions: np.ndarray) -> Tensor:
        part = groups.take(mentions)
        batch = pairs.take(mentions, part.values)
        logits, _ = matcher(batch)
        return _loss(logits, batch.logits, part, mentions, truth, settings)

    useful = np.arange(groups.size)
    if settings.loss == "paper":
        # Equation 8 has a term only for a right candidate with a rival.
        useful = useful[(np.bincount(groups.rows, truth.right) > 0) & (groups.lengths > 1)]
    batches = shuffled(len(useful), settings.matcher_batch, settings.matcher_epochs, rng)
    descend(matcher, [useful[batch] for batch in batches], loss, settings)


def fit_decider(
    decider: GlobalDecision, columns: Columns, truth: Truth, settings: Settings
) -> None:
    members, groups = columns.groups()
    rng = np.random.default_rng(settings.seed)
    if not settings.informed:
        decider.sharpness.fill_(sharpness(groups.mapped(columns.logits), truth.right))

    def loss(chosen: np.ndarray) -> Tensor:
        mentions = members.take(chosen).values
        part = groups.take(mentions)
        batch = columns.take(chosen, mentions, part.values)
        logits = decider(batch, selected := decider.select(batch, rng))
        if settings.loss == "softmax":
            return _loss(logits, batch.logits, part, mentions, truth, settings)
        labels = logits.new_tensor(truth.right[part.values[selected]])
        return functional.binary_cross_entropy_with_logits(logits[selected], labels)  # equation 9

    steps = shuffled(members.size, settings.global_batch, settings.global_epochs, rng)
    descend(decider, steps, loss, settings)


def sharpness(local: Ragged, right: np.ndarray) -> float:
    """The factor with which the softmax of local scores best predicts the right candidates."""

    def loss(factor: float) -> float:
        return -np.log(softmax(local, factor)[right] + 1e-6).sum() + 1e-3 * factor**2

    return float(minimize_scalar(loss, bounds=(0.1, 100)).x)


def _loss(
    logits: Tensor,
    before: np.ndarray,
    groups: Ragged,
    mentions: np.ndarray,
    truth: Truth,
    settings: Settings,
) -> Tensor:
    """Of a network that turned the logits `before` into `logits`."""
    biased = logits + logits.new_tensor(truth.bias[mentions][groups.rows])
    scores, answers = choices(biased, groups, truth.right[groups.values])
    if settings.loss == "paper":
        losses = hinge_loss(scores, answers)
    else:
        losses = functional.cross_entropy(scores, answers, reduction="none")
    weights = losses.new_tensor(truth.weights[mentions])
    moved = (logits - logits.new_tensor(before)).square().sum() / max(len(before), 1)
    return (losses * weights).sum() / (weights.sum() + 1e-6) + settings.restraint * moved


def hinge_loss(scores: Tensor, answers: Tensor) -> Tensor:
    """Equation 8. A mention whose entity is no candidate has no pairs; NIL is judged later."""
    gaps = _MARGIN - scores.gather(1, answers[:, None]) + scores[:, 1:]
    return (gaps.relu().sum(dim=1) - _MARGIN) * (answers > 0)


def choices(logits: Tensor, groups: Ragged, right: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each mention's logits after a 0 for "none of these", [mentions, 1 + K], and the right one."""
    rows = groups.rows.astype(np.int64)
    places = 1 + np.arange(len(rows)) - groups.offsets[rows]
    scores = logits.new_full((groups.size, 1 + int(groups.lengths.max())), -1e4)
    scores[:, 0] = 0
    scores[rows, places] = logits
    answers = np.zeros(groups.size, np.int64)
    answers[rows[right]] = places[right]
    return scores, torch.from_numpy(answers).to(logits.device)


def shuffled(size: int, batch: int, epochs: int, rng: np.random.Generator) -> list[np.ndarray]:
    orders = (rng.permutation(size) for _ in range(epochs))
    return [order[at : at + batch] for order in orders for at in range(0, size, batch)]


def descend(network: nn.Module, steps: list[np.ndarray], loss: Loss, settings: Settings) -> None:
    """AdamW at a rate that warms up and then falls to 0."""
    weights = network.train().parameters()
    optimiser = torch.optim.AdamW(weights, weight_decay=settings.weight_decay, fused=True)
    for step, items in enumerate(tqdm(steps, type(network).__name__, disable=None, leave=False)):
        share = min((step + 1) / 30, 1 - step / len(steps))
        optimiser.param_groups[0]["lr"] = settings.learning_rate * share
        optimiser.zero_grad()
        loss(items).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
    network.eval()
