"""The representation-based model (section 3.2): a siamese LSTM."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tablelink.kb.vectors import DIMENSIONS
from tablelink.model.tables.jhstabel.settings import Settings


def perceptron(inputs: int, outputs: int, settings: Settings) -> nn.Sequential:
    sizes = [inputs, *[settings.hidden] * (settings.layers - 1)]
    layers: list[nn.Module] = []
    for below, above in pairwise(sizes):
        layers += [nn.Linear(below, above), nn.ReLU(), nn.Dropout(settings.dropout)]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], outputs))


class SiameseLstm(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.size = settings.lstm_units
        self.lstm = nn.LSTM(DIMENSIONS, self.size, batch_first=True)
        self.compare = perceptron(2 * self.size, self.size, settings)

    def encode(self, words: Tensor, lengths: Tensor) -> Tensor:
        """The state after the last word: [texts, words, dimensions] -> [texts, units].

        Both sides are read with the same weights.
        """
        states = functional.pad(self.lstm(words)[0], (0, 0, 1, 0))
        return states[torch.arange(len(words), device=words.device), lengths]

    def forward(self, mention: Tensor, entity: Tensor) -> Tensor:
        """V_abs of equation 1, [pairs, units]."""
        return self.compare(torch.cat([mention, entity], dim=1))
