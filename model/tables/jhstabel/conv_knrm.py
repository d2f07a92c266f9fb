"""The interaction-based model (section 3.2): Conv-KNRM."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tablelink.kb.vectors import DIMENSIONS
from tablelink.model.tables.jhstabel.kernel_pooling import soft_counts
from tablelink.model.tables.jhstabel.settings import Settings

# The mention itself, its header, its page, its row and its column.
CONTEXT_PARTS = 5
# Equation 4 would take the logarithm of 0 where no n-gram is near a kernel.
_LEAST_COUNT = 1e-5


class ConvKnrm(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.ngrams, self.kernels = settings.ngrams, settings.kernels
        self.weighted, self.as_published = settings.informed, settings.inputs == "paper"
        self.parts = CONTEXT_PARTS if settings.informed and settings.inputs == "bags" else 1
        self.filters = nn.ModuleList(
            nn.Linear(h * DIMENSIONS, settings.filters) for h in self.ngrams
        )
        self.size = len(self.ngrams) ** 2 * self.kernels * self.parts

    def encode(self, words: Tensor) -> Tensor:
        """Equation 2 at unit length: [texts, words, dimensions] -> [texts, h, words, filters]."""
        length = words.shape[1]
        padded = functional.pad(words, (0, 0, 0, max(self.ngrams) - 1))
        grams = [
            filters(torch.cat([padded[:, at : at + length] for at in range(h)], dim=2))
            for h, filters in zip(self.ngrams, self.filters, strict=True)
        ]
        return functional.normalize(torch.stack(grams, dim=1).relu(), dim=3, eps=1e-6)

    def forward(
        self, mention: Tensor, entity: Tensor, weights: Tensor, parts: Tensor, lengths: Tensor
    ) -> Tensor:
        """V_con, [pairs, size].

        `weights` (0 for padding) and `parts` are [pairs, mention words]; `lengths` are of entities.
        """
        pairs, grams, words, _ = mention.shape
        cosines = entity.flatten(1, 2) @ mention.flatten(1, 2).transpose(1, 2)  # equation 3
        cosines = cosines.view(pairs, grams, -1, grams * words)
        counts = soft_counts(cosines, lengths, self.kernels)  # equations 5 and 6
        if self.as_published:
            logarithms = counts.clamp(min=_LEAST_COUNT).log().view(pairs, -1, words)
            return (logarithms @ (weights > 0).float()[..., None])[..., 0]  # equation 4
        # Equation 4 with a smooth floor, weighted by word and summed for each part of the context.
        weights = weights if self.weighted else (weights > 0) / 8
        shares = functional.one_hot(parts.long() % self.parts, self.parts) * weights[..., None]
        return ((counts * 10 + 1).log().view(pairs, -1, words) @ shares).flatten(1) / 4
