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
from tablelink.model.tables.jhstabel.conv_knrm import CONTEXT_PARTS
from tablelink.model.tables.jhstabel.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.hybrid import HybridMatcher
from tablelink.model.tables.jhstabel.pairs import Pairs, Texts
from tablelink.model.tables.jhstabel.paper_decision import PaperDecision, softmax
from tablelink.model.tables.jhstabel.settings import Settings

_MARGIN = 0.1

# The mean loss of some items.
Loss = Callable[[np.ndarray], Tensor]


class Truth(NamedTuple):
    # By candidate.
    right: np.ndarray
    # By mention.
    nil: np.ndarray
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
        context, description = (forgetful(t, settings.word_dropout, rng) for t in batch[:2])
        logits, _ = matcher(batch._replace(context=context, description=description))
        return _loss(logits, batch.logits, part, mentions, truth, settings, hinge_loss)

    useful = np.arange(groups.size)
    if matcher.as_published:
        # Equation 8 has a term only for a right candidate with a rival.
        useful = useful[(np.bincount(groups.rows, truth.right) > 0) & (groups.lengths > 1)]
    batches = shuffled(len(useful), settings.matcher_batch, settings.matcher_epochs, rng)
    steps = [useful[batch] for batch in batches]
    pretrained = [matcher.siamese, matcher.conv_knrm] if settings.pretraining else []
    descend(matcher, steps, loss, settings, nn.ModuleList(filter(None, pretrained)))


def fit_decider(
    decider: GlobalDecision, columns: Columns, truth: Truth, settings: Settings
) -> None:
    members, groups = columns.groups()
    rng = np.random.default_rng(settings.seed)

    def loss(chosen: np.ndarray) -> Tensor:
        mentions = members.take(chosen).values
        part = groups.take(mentions)
        batch = columns.take(chosen, mentions, part.values)
        logits, absence = decider(batch, rng)
        total = _loss(logits, batch.logits, part, mentions, truth, settings, _label_loss)
        if absence is None:
            return total
        unmatched = np.bincount(part.rows, truth.right[part.values], part.size) == 0
        losses = _binary_loss(absence, absence.new_tensor(truth.nil[mentions]))
        return total + (losses * losses.new_tensor(truth.weights[mentions] * unmatched)).mean()

    steps = shuffled(members.size, settings.global_batch, settings.global_epochs, rng)
    descend(decider, steps, loss, settings)


def fit_paper_decider(
    decider: PaperDecision, columns: Columns, truth: Truth, settings: Settings
) -> None:
    members, groups = columns.groups()
    rng = np.random.default_rng(settings.seed)
    decider.sharpness.fill_(sharpness(groups.mapped(columns.logits), truth.right))

    def loss(chosen: np.ndarray) -> Tensor:
        mentions = members.take(chosen).values
        at = groups.take(mentions).values
        batch = columns.take(chosen, mentions, at)
        selected = decider.select(batch, rng)
        logits = decider(batch, selected)[0][selected]
        return _binary_loss(
            logits, logits.new_tensor(truth.right[at[selected]])
        ).mean()  # equation 9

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
    papers_loss: Callable[[Tensor, Tensor], Tensor],
) -> Tensor:
    """Of a network that turned the logits `before` into `logits`."""
    biased = logits + logits.new_tensor(truth.bias[mentions][groups.rows])
    scores, answers = choices(biased, groups, truth.right[groups.values])
    if settings.loss == "paper":
        losses = papers_loss(scores, answers)
    else:
        losses = functional.cross_entropy(scores, answers, reduction="none")
    weights = losses.new_tensor(truth.weights[mentions])
    moved = (logits - logits.new_tensor(before)).square().sum() / max(len(before), 1)
    return (losses * weights).sum() / (weights.sum() + 1e-6) + settings.restraint * moved


def hinge_loss(scores: Tensor, answers: Tensor) -> Tensor:
    """Equation 8. A mention whose entity is no candidate has no pairs; NIL is judged later."""
    gaps = _MARGIN - scores.gather(1, answers[:, None]) + scores[:, 1:]
    return (gaps.relu().sum(dim=1) - _MARGIN) * (answers > 0)


def _label_loss(scores: Tensor, answers: Tensor) -> Tensor:
    """Equation 9 for every candidate, as the paper's preset of format 1 had it."""
    labels = functional.one_hot(answers, scores.shape[1])
    return _binary_loss(scores[:, 1:], labels[:, 1:]).sum(dim=1)


def forgetful(texts: Texts, rate: float, rng: np.random.Generator) -> Texts:
    """Less some words and whole parts, or the matcher learns pages by heart."""
    parts = np.take_along_axis(rng.random((len(texts.parts), CONTEXT_PARTS)), texts.parts, axis=1)
    kept = (rng.random(texts.parts.shape) >= rate) & (parts >= rate)
    return texts._replace(words=texts.words * kept[..., None])


def _binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")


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


def descend(
    network: nn.Module,
    steps: list[np.ndarray],
    loss: Loss,
    settings: Settings,
    pretrained: nn.Module | None = None,
) -> None:
    """AdamW at a rate that warms up and then falls to 0. The `pretrained` parts learn slowly."""
    slow = list(pretrained.parameters()) if pretrained else []
    fast = [p for p in network.train().parameters() if not any(p is other for other in slow)]
    optimiser = torch.optim.AdamW(
        [{"params": fast}, {"params": slow}], weight_decay=settings.weight_decay, fused=True
    )
    for step, items in enumerate(tqdm(steps, type(network).__name__, disable=None, leave=False)):
        rate = settings.learning_rate * min((step + 1) / 30, 1 - step / len(steps))
        for group, share in zip(optimiser.param_groups, (1, 0.3), strict=True):
            group["lr"] = rate * share
        optimiser.zero_grad()
        loss(items).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
    network.eval()
