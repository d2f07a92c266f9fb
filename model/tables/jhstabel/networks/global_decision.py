"""The global decision model (section 3.3): an LSTM that reads a column from easy to hard.

It reads the hybrid features and the local score of one candidate for each mention, and an MLP says
whether that candidate is right.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.common.ragged import Ragged, number_groups
from tablelink.model.tables.jhstabel.networks.siamese import perceptron
from tablelink.model.tables.jhstabel.settings import Settings

_LAYERS = 2
_LEAST_LIKELY = 0.01
# A longer column is read as several.
_LONGEST = 48


class Columns(NamedTuple):
    """Columns of mentions, one after another, with their candidates."""

    # By column: its number of mentions. By mention: its number of candidates, which is not 0.
    lengths: np.ndarray
    counts: np.ndarray
    # By candidate: the local score and the hybrid features.
    logits: np.ndarray
    hybrid: np.ndarray

    @classmethod
    def of(
        cls, column: np.ndarray, groups: Ragged, logits: np.ndarray, hybrid: np.ndarray
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """Of the mentions that have positions in `groups`; and the order of those and of these."""
        mentions = np.flatnonzero(groups.lengths)
        mentions = mentions[np.argsort(column[mentions], kind="stable")]
        column, listed = column[mentions], groups.take(mentions)
        place = np.arange(len(column)) - column.searchsorted(column)
        lengths, at = np.bincount(number_groups(column, place // _LONGEST)[0]), listed.values
        return cls(lengths, listed.lengths, logits[at], hybrid[at]), mentions, at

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
        return Columns(
            self.lengths[columns], self.counts[mentions], self.logits[at], self.hybrid[at]
        )


class GlobalDecision(nn.Module):
    # Turns local scores, which equation 8 sets only a tenth apart, into logits.
    sharpness: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.order, self.informed, units = settings.order, settings.informed, settings.global_units
        directions = 2 if self.order == "both ways" else 1
        self.cells = nn.ModuleList(
            nn.LSTMCell(settings.hybrid_size + 1, units) for _ in range(directions)
        )
        self.label = perceptron(directions * units, 1, replace(settings, layers=_LAYERS))
        self.register_buffer("sharpness", torch.tensor(1.0))
        # It corrects the local log odds, and so starts by ranking as the matcher does.
        for weights in self.label[-1].parameters():
            nn.init.zeros_(weights)

    def odds(self, columns: Columns) -> Ragged:
        """The log odds of each candidate's "being the target", by mention."""
        local = columns.groups()[1].mapped(columns.logits)
        if self.informed:
            return local
        likely = softmax(local, float(self.sharpness)).clip(_LEAST_LIKELY, 1 - _LEAST_LIKELY)
        return Ragged(local.offsets, np.log(likely / (1 - likely)))

    def select(self, columns: Columns, rng: np.random.Generator | None = None) -> np.ndarray:
        """A candidate of each mention: drawn by its probability, or else the likeliest."""
        local = columns.groups()[1].mapped(columns.logits * float(self.sharpness))
        noise = rng.gumbel(size=len(local.values)) if rng else 0
        return np.flatnonzero(Ragged(local.offsets, local.values + noise).ranks(1) == 0)

    def forward(self, columns: Columns, selected: np.ndarray | None = None) -> Tensor:
        """The logit of y' for each candidate, were it selected after the mentions before it.

        Those mentions' candidates are `selected`, or else the likeliest.
        """
        (members, groups), odds = columns.groups(), self.odds(columns)
        selected = self.select(columns) if selected is None else selected
        inputs = self.sharpness.new_tensor(np.column_stack([columns.hybrid, odds.values]))
        orders = _reading_orders(self.order, members, odds.maxima(0))
        outputs = [
            _read(cell, inputs, order, groups, selected)
            for cell, order in zip(self.cells, orders, strict=True)
        ]
        return inputs[:, -1] + self.label(torch.cat(outputs, dim=1))[:, 0]


def softmax(scores: Ragged, factor: float) -> np.ndarray:
    """Within each row, of the scores times the factor."""
    powers = np.exp(factor * (scores.values - scores.maxima(-np.inf)[scores.rows]))
    return (powers / np.bincount(scores.rows, powers)[scores.rows]).astype(np.float32)


def _reading_orders(order: str, members: Ragged, ease: np.ndarray) -> list[Ragged]:
    """For each LSTM, the mentions of each column in the order in which it reads them."""
    if order == "unranked":
        return [members]
    if order == "both ways":
        return [members, Ragged(members.offsets, np.lexsort((-members.values, members.rows)))]
    # Rounded, so that mentions that are alike keep their order on any processor.
    return [Ragged(members.offsets, np.lexsort((-ease.round(1), members.rows)))]


def _read(
    cell: Any, inputs: Tensor, columns: Ragged, groups: Ragged, selected: np.ndarray
) -> Tensor:
    """The LSTM's output for each candidate, [candidates, units]. All columns advance together."""
    columns = columns.take(np.argsort(-columns.lengths, kind="stable"))
    step = np.arange(len(columns.values)) - columns.offsets[columns.rows]
    mentions, sizes = columns.values[np.argsort(step, kind="stable")], np.bincount(step).tolist()
    # The state before each step, for the columns that reach it.
    states = [(inputs.new_zeros(sizes[0], cell.hidden_size),) * 2]
    for read, size in zip(inputs[selected[mentions]].split(sizes), sizes[1:], strict=False):
        states.append(cell(read[:size], tuple(part[:size] for part in states[-1])))
    places = np.argsort(mentions)[groups.rows]
    return cell(inputs, tuple(torch.cat(part)[places] for part in zip(*states, strict=True)))[0]
