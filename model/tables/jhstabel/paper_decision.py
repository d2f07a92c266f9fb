"""The global decision model just as section 3.3 has it, for `--preset paper`.

An LSTM reads the hybrid features and the local score of one candidate for each mention of a column,
and an MLP says whether that candidate is right.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from tablelink.common.ragged import Ragged
from tablelink.model.tables.jhstabel.global_decision import Columns, choose, reading_orders
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import perceptron

_LAYERS = 2
_LEAST_LIKELY = 0.01
# At the start this many of the LSTM's units carry the local log odds, scaled to tanh's linear part.
_CARRIERS, _CARRIED = 32, 0.15


class PaperDecision(nn.Module):
    # Turns local scores, which equation 8 sets only a tenth apart, into logits.
    sharpness: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.order, units = settings.order, settings.global_units
        directions = 2 if self.order == "both ways" else 1
        self.cells = nn.ModuleList(
            nn.LSTMCell(settings.hybrid_size + 1, units) for _ in range(directions)
        )
        self.label = perceptron(directions * units, 1, replace(settings, layers=_LAYERS))
        self.register_buffer("sharpness", torch.tensor(1.0))
        self._start_from_local_scores()

    @torch.no_grad()
    def _start_from_local_scores(self) -> None:
        """Sets weights with which it ranks as the matcher does.

        From random ones it needs hundreds of steps, at many times the paper's rate, to draw level.
        """
        lstm = dict(self.cells[0].named_parameters())
        # Each is [input gate, forget gate, cell, output gate] by carrier.
        gates = {name: value.unflatten(0, (4, -1))[:, :_CARRIERS] for name, value in lstm.items()}
        for weights in gates.values():
            weights.zero_()
        gates["bias_ih"] += torch.tensor([4.0, -4, 0, 4])[:, None]
        gates["weight_ih"][2, :, -1] = _CARRIED
        # One rectified unit passes on a carrier's positive part, and one its negative.
        hidden, output = (layer for layer in self.label if isinstance(layer, nn.Linear))
        signs = torch.cat([torch.eye(_CARRIERS), -torch.eye(_CARRIERS)])
        hidden.weight[: len(signs)] = hidden.bias[: len(signs)] = output.weight[:] = 0
        hidden.weight[: len(signs), :_CARRIERS] = signs
        output.weight[0, : len(signs)] = signs.sum(dim=1) / (_CARRIERS * _CARRIED)

    def likely(self, columns: Columns) -> Ragged:
        """The local score as "the probability of an entity being the target", by mention."""
        local = columns.groups()[1].mapped(columns.logits)
        return local._replace(values=softmax(local, float(self.sharpness)))

    def select(self, columns: Columns, rng: np.random.Generator | None = None) -> np.ndarray:
        """A candidate of each mention: drawn by its probability, or else the likeliest."""
        likely = self.likely(columns)
        scores = likely.values / (rng.exponential(size=len(likely.values)) if rng else 1)
        return choose(likely, scores, np.full(likely.size, -np.inf))

    def inputs(self, columns: Columns) -> Tensor:
        """Each candidate's hybrid features and local log odds, [candidates, hybrid + 1]."""
        odds = logit(self.likely(columns).values.clip(_LEAST_LIKELY, 1 - _LEAST_LIKELY))
        return self.sharpness.new_tensor(np.column_stack([columns.hybrid, odds]))

    def forward(self, columns: Columns, selected: np.ndarray | None = None) -> tuple[Tensor, None]:
        """The logit of y' for each candidate, were it selected after the mentions before it.

        Those mentions' candidates are `selected`, or else the likeliest.
        """
        members, groups = columns.groups()
        selected = self.select(columns) if selected is None else selected
        orders = reading_orders(self.order, members, self.likely(columns).maxima(0))
        inputs = self.inputs(columns)
        outputs = [
            _read(cell, inputs, order, groups, selected)
            for cell, order in zip(self.cells, orders, strict=True)
        ]
        return self.label(torch.cat(outputs, dim=1))[:, 0], None


def softmax(scores: Ragged, factor: float) -> np.ndarray:
    """Within each row, of the scores times the factor."""
    powers = np.exp(factor * (scores.values - scores.maxima(-np.inf)[scores.rows]))
    return (powers / np.bincount(scores.rows, powers)[scores.rows]).astype(np.float32)


def _read(
    cell: nn.Module, inputs: Tensor, columns: Ragged, groups: Ragged, selected: np.ndarray
) -> Tensor:
    """The LSTM's output for each candidate, [candidates, units]. All columns advance together."""
    columns = columns.take(np.argsort(-columns.lengths, kind="stable"))
    outputs, places = [], []
    state: tuple[Tensor, ...] | None = None
    for step in range(columns.lengths[0]):
        mentions = columns.values[columns.offsets[:-1][columns.lengths > step] + step]
        tried = groups.take(mentions)
        before = tuple(part[tried.rows.astype(np.int64)] for part in state) if state else None
        output, memory = cell(inputs[tried.values], before)
        kept = np.flatnonzero(tried.values == selected[mentions][tried.rows])
        state = output[kept], memory[kept]
        outputs.append(output)
        places.append(tried.values)
    return torch.cat(outputs)[np.argsort(np.concatenate(places))]
