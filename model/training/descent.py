"""Training the hybrid matcher and the global decision model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from tablelink.common.ragged import Ragged
from tablelink.model.tables.jhstabel.conv_knrm import CONTEXT_PARTS
from tablelink.model.tables.jhstabel.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings

_MARGIN = 0.1
_CALIBRATION_BATCH = 256

# The mean loss of some items. It is given a generator in training, and none in calibration.
Loss = Callable[[np.ndarray, np.random.Generator | None], Tensor]


class Truth(NamedTuple):
    # By candidate.
    right: np.ndarray
    # By mention.
    nil: np.ndarray
    weights: np.ndarray
    held_out: np.ndarray

    @classmethod
    def stacked(cls, many: Sequence["Truth"]) -> "Truth":
        return cls(*(np.concatenate(field) for field in zip(*many, strict=True)))


def fit_matcher(matcher: HybridMatcher, pairs: Pairs, truth: Truth, settings: Settings) -> None:
    groups = pairs.groups()

    def loss(mentions: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        part = groups.take(mentions)
        batch = pairs.take(mentions, part.values)
        logits, _ = matcher(_forgetful(batch, settings.word_dropout, rng) if rng else batch)
        scores, answers = _choices(logits, part, truth.right[part.values])
        if settings.loss == "paper":
            # Equation 8, with NIL as one more candidate.
            gaps = _MARGIN - scores.gather(1, answers[:, None]) + scores
            losses = gaps.relu().sum(dim=1) - _MARGIN
        else:
            losses = functional.cross_entropy(scores, answers, reduction="none")
        return (losses * losses.new_tensor(truth.weights[mentions])).mean()

    _fit(matcher, loss, truth.held_out, settings.matcher_batch, settings.matcher_epochs, settings)


def fit_decider(
    decider: GlobalDecision, columns: Columns, truth: Truth, settings: Settings
) -> None:
    members, groups = columns.groups()

    def loss(chosen: np.ndarray, rng: np.random.Generator | None) -> Tensor:
        mentions = members.take(chosen).values
        part = groups.take(mentions)
        logits, absence = decider(columns.take(chosen, mentions, part.values), rng)
        scores, answers = _choices(logits, part, truth.right[part.values])
        if settings.loss == "paper":
            labels = functional.one_hot(answers, scores.shape[1])
            losses = _binary_loss(scores[:, 1:], labels[:, 1:]).sum(dim=1)  # equation 9
        else:
            losses = functional.cross_entropy(scores, answers, reduction="none")
        losses = losses + _binary_loss(absence, absence.new_tensor(truth.nil[mentions])) * (
            answers == 0
        )
        return (losses * losses.new_tensor(truth.weights[mentions])).mean()

    held_out = truth.held_out[members.offsets[:-1]]
    _fit(decider, loss, held_out, settings.global_batch, settings.global_epochs, settings)


def _forgetful(pairs: Pairs, rate: float, rng: np.random.Generator) -> Pairs:
    """Less some words and whole parts of contexts, or the matcher learns pages by heart."""
    parts = np.take_along_axis(rng.random((len(pairs.parts), CONTEXT_PARTS)), pairs.parts, axis=1)
    kept = (rng.random(pairs.parts.shape) >= rate) & (parts >= rate)
    described = rng.random(pairs.entity_words.shape[:2]) >= rate / 2
    return pairs._replace(
        mention_words=pairs.mention_words * kept[..., None],
        weights=pairs.weights * kept,
        entity_words=pairs.entity_words * described[..., None],
    )


def _binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")


def _choices(logits: Tensor, groups: Ragged, right: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each mention's logits after a 0 for "none of these", [mentions, 1 + K], and the right one."""
    rows = groups.rows.astype(np.int64)
    places = 1 + np.arange(len(rows)) - groups.offsets[rows]
    scores = logits.new_full((groups.size, 1 + int(groups.lengths.max())), -1e4)
    scores[:, 0] = 0
    scores[rows, places] = logits
    answers = np.zeros(groups.size, np.int64)
    answers[rows[right]] = places[right]
    return scores, torch.from_numpy(answers).to(logits.device)


def _fit(
    network: HybridMatcher | GlobalDecision,
    loss: Loss,
    held_out: np.ndarray,
    batch: int,
    epochs: int,
    settings: Settings,
) -> None:
    """Train on the items that aren't held out; then learn from those how far to trust it."""
    rng = np.random.default_rng(settings.seed)
    weights = [p for p in network.parameters() if p is not network.trust]
    steps = _shuffled(np.flatnonzero(~held_out), batch, epochs, rng)
    _descend(
        network.train(),
        weights,
        steps,
        lambda items: loss(items, rng),
        settings.learning_rate,
        0.05,
    )
    steps = _shuffled(np.flatnonzero(held_out), _CALIBRATION_BATCH, 3, rng)
    _descend(network.eval(), [network.trust], steps, lambda items: loss(items, None), 0.03, 0)


def _shuffled(
    items: np.ndarray, batch: int, epochs: int, rng: np.random.Generator
) -> list[np.ndarray]:
    orders = (rng.permutation(items) for _ in range(epochs))
    return [order[at : at + batch] for order in orders for at in range(0, len(items), batch)]


def _descend(
    network: nn.Module,
    parameters: list[nn.Parameter],
    steps: list[np.ndarray],
    loss: Callable[[np.ndarray], Tensor],
    rate: float,
    decay: float,
) -> None:
    """AdamW at a rate that warms up and then falls to 0."""
    network.requires_grad_(False)
    for parameter in parameters:
        parameter.requires_grad_(True)
    optimiser = torch.optim.AdamW(parameters, weight_decay=decay)
    for step, items in enumerate(tqdm(steps, type(network).__name__, disable=None, leave=False)):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 30, 1 - step / len(steps))
        optimiser.zero_grad()
        loss(items).backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
