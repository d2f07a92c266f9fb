"""Training the hybrid matcher and the global decision model."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from tablelink.kb.ragged import Ragged
from tablelink.model.jhstabel.global_decision import Columns, GlobalDecision
from tablelink.model.jhstabel.hybrid import HybridMatcher
from tablelink.model.jhstabel.pairs import Pairs
from tablelink.model.jhstabel.settings import Settings

_MARGIN = 0.1


def fit_matcher(
    matcher: HybridMatcher, pairs: Pairs, right: np.ndarray, settings: Settings
) -> None:
    """`right` says which pairs hold their mention's entity."""
    groups = pairs.groups()

    def loss(mentions: np.ndarray, _: np.random.Generator) -> Tensor:
        part = groups.take(mentions)
        logits, _hybrid = matcher(pairs.take(mentions, part.values))
        scores, answers = _choices(logits, part, right[part.values])
        if settings.loss == "paper":
            # Equation 8, with NIL as one more candidate.
            gaps = _MARGIN - scores.gather(1, answers[:, None]) + scores
            return gaps.relu().sum(dim=1).mean() - _MARGIN
        return functional.cross_entropy(scores, answers)

    _descend(matcher, loss, groups.size, settings.matcher_batch, settings.matcher_epochs, settings)


def fit_decider(
    decider: GlobalDecision,
    columns: Columns,
    right: np.ndarray,
    nil: np.ndarray,
    settings: Settings,
) -> None:
    """`right` says which candidates are right, and `nil` which mentions the KB lacks."""
    members, groups = columns.groups()

    def loss(chosen: np.ndarray, rng: np.random.Generator) -> Tensor:
        mentions = members.take(chosen).values
        part = groups.take(mentions)
        logits, absence = decider(columns.take(chosen, mentions, part.values), rng)
        scores, answers = _choices(logits, part, right[part.values])
        if settings.loss == "paper":
            total = _binary_loss(logits, right[part.values]).sum()  # equation 9
        else:
            total = functional.cross_entropy(scores, answers, reduction="sum")
        return (total + _binary_loss(absence, nil[mentions])[answers == 0].sum()) / len(mentions)

    _descend(decider, loss, members.size, settings.global_batch, settings.global_epochs, settings)


def _binary_loss(logits: Tensor, truth: np.ndarray) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, logits.new_tensor(truth), reduction="none"
    )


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


def _descend(
    network: nn.Module,
    loss: Callable[[np.ndarray, np.random.Generator], Tensor],
    size: int,
    batch: int,
    epochs: int,
    settings: Settings,
) -> None:
    """AdamW over shuffled batches of range(size), at a rate that warms up and then falls to 0."""
    rng = np.random.default_rng(settings.seed)
    orders = (rng.permutation(size) for _ in range(epochs))
    steps = [order[at : at + batch] for order in orders for at in range(0, size, batch)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    network.train()
    for step, chosen in enumerate(tqdm(steps, type(network).__name__, disable=None, leave=False)):
        rate = settings.learning_rate * min((step + 1) / 30, 1 - step / len(steps))
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss(chosen, rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
    network.eval()
