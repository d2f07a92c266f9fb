"""The global decision model (section 3.3): an LSTM that reads a column from easy to hard.

Each candidate is judged against the LSTM's memory of the entities chosen before it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.vectors import DIMENSIONS
from tablelink.model.answers import probabilities
from tablelink.model.tables.jhstabel.hybrid import as_floats
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import perceptron
from tablelink.model.tables.layout import Layout

_SIGNS = 5
# This many of the settled mentions of a column speak for the rest.
_SETTLED_READ = 12


class Columns(NamedTuple):
    """Columns of mentions, one after another, with their candidates."""

    # By column: its number of mentions.
    lengths: np.ndarray
    # By mention: its number of candidates, and the share of its column and table that is linked.
    counts: np.ndarray
    coverage: np.ndarray
    # By candidate: the local score, the hybrid features, and the entity's kind and topic.
    logits: np.ndarray
    hybrid: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(
        cls,
        layout: Layout,
        groups: Ragged,
        logits: np.ndarray,
        hybrid: np.ndarray,
        index: Index,
        judged: np.ndarray,
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """The columns of the `judged` mentions, and where their mentions and candidates were."""
        linked = np.bincount(
            groups.rows, probabilities(Ragged(groups.offsets, logits)), groups.size
        )
        wanted = np.bincount(layout.column, judged) > 0
        # The first copy of each other name that is linked.
        shown = layout.first_mentions[(~judged & (linked > 0.5))[layout.first_mentions]]
        settled = Ragged.grouped(layout.column[shown], shown, len(wanted))
        settled = settled.take(np.flatnonzero(wanted), _SETTLED_READ)
        mentions = np.union1d(np.flatnonzero(judged), settled.values)
        mentions = mentions[np.argsort(layout.column[mentions], kind="stable")]
        at = groups.places(mentions).values
        coverage = [
            (np.bincount(group, linked) / np.bincount(group))[group[mentions]]
            for group in (layout.column, layout.table)
        ]
        entities = groups.values[at]
        columns = cls(
            np.bincount(layout.column[mentions], minlength=len(wanted))[wanted],
            groups.lengths[mentions],
            np.stack(coverage, axis=1).astype(np.float32),
            logits[at],
            hybrid[at],
            np.hstack([index.kind_vectors[entities], index.topic_vectors[entities]]),
        )
        return columns, mentions, at

    @classmethod
    def stacked(cls, many: Sequence["Columns"]) -> Self:
        return cls(*(np.concatenate(field) for field in zip(*many, strict=True)))

    def groups(self) -> tuple[Ragged, Ragged]:
        """The positions of each column's mentions, and of each mention's candidates."""
        return (
            Ragged.of_lengths(self.lengths, np.arange(len(self.counts))),
            Ragged.of_lengths(self.counts, np.arange(len(self.logits))),
        )

    def take(self, columns: np.ndarray, mentions: np.ndarray, at: np.ndarray) -> "Columns":
        by_mention = self.counts[mentions], self.coverage[mentions]
        return Columns(
            self.lengths[columns], *by_mention, self.logits[at], self.hybrid[at], self.vectors[at]
        )


class GlobalDecision(nn.Module):
    trust: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.order, units = settings.order, settings.global_units
        directions = 2 if self.order == "both ways" else 1
        self.describe = nn.Linear(2 * DIMENSIONS + settings.hybrid, units)
        self.lstms = nn.ModuleList(
            nn.LSTM(units + _SIGNS, units, batch_first=True) for _ in range(directions)
        )
        self.expect = nn.Linear(directions * units, units)
        self.judge = perceptron(3 * units + _SIGNS + 2, 1, settings)
        # Format 1 judged absence here, and learned how far to trust the local score and each judge.
        older = settings.inputs == "bags"
        self.judge_absence = perceptron(2 * units + _SIGNS, 1, settings) if older else None
        self.register_buffer("trust", torch.ones(3))

    def forward(
        self, columns: Columns, rng: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Each candidate's logit; in format 1 also each mention's of NIL, if none is right.

        The LSTM is shown an answer drawn by its local probability if there is `rng`, else the best.
        """

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self.expect.weight.device)

        members, groups = columns.groups()
        likely, rows = probabilities(Ragged(groups.offsets, columns.logits)), groups.rows
        none = 1 - np.bincount(rows, likely, groups.size).astype(np.float32)
        best = choose(groups, columns.logits, np.zeros(groups.size))
        chosen = best
        if rng:
            drawn = columns.logits + rng.gumbel(size=len(rows))
            chosen = choose(groups, drawn, rng.gumbel(size=groups.size))
        top = np.append(likely, 0)[best].astype(np.float32)
        sure = np.where(chosen < 0, none, np.append(likely, 0)[chosen])
        signs = np.column_stack([chosen < 0, sure, none, columns.coverage]).astype(np.float32)
        # What a mention is judged by must not depend on the draw.
        own = tensor(
            np.column_stack([columns.counts == 0, top, none, columns.coverage]).astype(np.float32)
        )

        described = torch.cat([as_floats(tensor(columns.vectors)), tensor(columns.hybrid)], dim=1)
        entities = self.describe(described).tanh()
        padded = nn.functional.pad(entities, (0, 0, 0, 1))
        steps = torch.cat([padded[tensor(chosen)], tensor(signs)], dim=1)
        orders = reading_orders(self.order, members, top)
        memory = [_read(lstm, steps, order) for lstm, order in zip(self.lstms, orders, strict=True)]
        expected = self.expect(torch.cat(memory, dim=1))

        mention, logits = tensor(rows.astype(np.int64)), tensor(columns.logits)
        against = expected.index_select(0, mention)
        local = torch.stack([logits.clamp(-8, 8) / 4, tensor(likely)], dim=1)
        evidence = torch.cat([entities, against, entities * against, own[mention], local], dim=1)
        local_trust, own_trust, absence_trust = self.trust
        judged = local_trust * logits + own_trust * self.judge(evidence)[:, 0]
        if not self.judge_absence:
            return judged, None
        nearest = expected.new_zeros(expected.shape).index_add(0, mention, entities) / 2
        absence = self.judge_absence(torch.cat([expected, nearest, own], dim=1))
        return judged, absence_trust * absence[:, 0]


def reading_orders(order: str, members: Ragged, ease: np.ndarray) -> list[Ragged]:
    """For each LSTM, the mentions of each column in the order in which it reads them."""
    if order == "unranked":
        return [members]
    if order == "both ways":
        return [members, Ragged(members.offsets, np.lexsort((-members.values, members.rows)))]
    # Rounded, so that mentions that are alike keep their order on any processor.
    return [Ragged(members.offsets, np.lexsort((-ease.round(2), members.rows)))]


def choose(groups: Ragged, scores: np.ndarray, nil: np.ndarray) -> np.ndarray:
    """The position of each mention's best candidate, or -1 where none beats NIL."""
    firsts = np.flatnonzero(
        (Ragged(groups.offsets, scores).ranks(1) == 0) & (scores > nil[groups.rows])
    )
    chosen = np.full(groups.size, -1)
    chosen[groups.rows[firsts]] = firsts
    return chosen


def _read(lstm: nn.Module, steps: Tensor, orders: Ragged) -> Tensor:
    """The LSTM's output just before each mention, [mentions, units].

    Columns of like length are read together, so that padding never doubles the work.
    """
    outputs, places = [], []
    classes = np.ceil(np.log2(orders.lengths.clip(min=4)))
    for size in np.unique(classes):
        part = orders.take(np.flatnonzero(classes == size))
        slots = part.offsets[:-1, None] + np.arange(part.lengths.max())
        real = np.flatnonzero(slots < part.offsets[1:, None])
        before = torch.from_numpy(part.values[(slots - 1).clip(0, len(part.values) - 1)]).to(
            steps.device
        )
        started = (torch.arange(slots.shape[1], device=steps.device) > 0)[:, None]
        read = lstm(steps[before] * started)[0].flatten(0, 1)
        outputs.append(read.index_select(0, torch.from_numpy(real).to(steps.device)))
        places.append(part.values)
    order = torch.from_numpy(np.argsort(np.concatenate(places))).to(steps.device)
    return torch.cat(outputs).index_select(0, order)
