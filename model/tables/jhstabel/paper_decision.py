"""The global decision model just as section 3.3 has it, for `--preset paper`.

An LSTM reads the hybrid features of one candidate for each mention of a column, and an MLP says
whether that candidate is right.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.common.ragged import Ragged
from tablelink.model.tables.jhstabel.global_decision import Columns, choose, reading_orders
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import perceptron

_LAYERS = 2


class PaperDecision(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.order, units = settings.order, settings.global_units
        directions = 2 if self.order == "both ways" else 1
        self.cells = nn.ModuleList(
            nn.LSTMCell(settings.hybrid_size, units) for _ in range(directions)
        )
        self.label = perceptron(directions * units, 1, replace(settings, layers=_LAYERS))

    def forward(self, columns: Columns, selected: np.ndarray | None = None) -> tuple[Tensor, None]:
        """The logit of y' for each candidate, were it selected after the mentions before it.

        Those mentions' candidates are `selected`, or else the ones with the best local score.
        """
        members, groups = columns.groups()
        selected = select(columns) if selected is None else selected
        hybrid = torch.from_numpy(columns.hybrid).to(next(self.parameters()).device)
        orders = reading_orders(self.order, members, groups.mapped(columns.logits).maxima(0))
        outputs = [
            _read(cell, hybrid, order, groups, selected)
            for cell, order in zip(self.cells, orders, strict=True)
        ]
        return self.label(torch.cat(outputs, dim=1))[:, 0], None


def select(columns: Columns, rng: np.random.Generator | None = None) -> np.ndarray:
    """A candidate of each mention: drawn by the softmax of the local scores, or else the best."""
    groups = columns.groups()[1]
    scores = columns.logits + (rng.gumbel(size=len(columns.logits)) if rng else 0)
    return choose(groups, scores, np.full(groups.size, -np.inf))


def _read(
    cell: nn.Module, hybrid: Tensor, columns: Ragged, groups: Ragged, selected: np.ndarray
) -> Tensor:
    """The LSTM's output for each candidate, [candidates, units]. All columns advance together."""
    columns = columns.take(np.argsort(-columns.lengths, kind="stable"))
    outputs, places = [], []
    state: tuple[Tensor, ...] | None = None
    for step in range(columns.lengths[0]):
        mentions = columns.values[columns.offsets[:-1][columns.lengths > step] + step]
        tried = groups.take(mentions)
        before = tuple(part[tried.rows.astype(np.int64)] for part in state) if state else None
        output, memory = cell(hybrid[tried.values], before)
        kept = np.flatnonzero(tried.values == selected[mentions][tried.rows])
        state = output[kept], memory[kept]
        outputs.append(output)
        places.append(tried.values)
    return torch.cat(outputs)[np.argsort(np.concatenate(places))]
