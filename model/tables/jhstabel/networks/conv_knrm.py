"""The interaction-based model (section 3.2): Conv-KNRM."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tablelink.kb.vectors import DIMENSIONS
from tablelink.model.tables.jhstabel.settings import Settings

_SIGMA, _EXACT_SIGMA = 0.1, 1e-3
# Equation 4 would take the logarithm of 0 where no n-gram is near a kernel.
_LEAST_COUNT = 1e-5
# Below this an exponential is too small to count, and much slower to compute.
_LEAST_EXPONENT = -30


class ConvKnrm(nn.Module):
    means: Tensor
    widths: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.ngrams, others = settings.ngrams, settings.kernels - 1
        self.filters = nn.ModuleList(
            nn.Linear(h * DIMENSIONS, settings.filters) for h in self.ngrams
        )
        self.size = len(self.ngrams) ** 2 * settings.kernels
        # Each kernel's μ and -1 / 2σ²: exact match, then 0.9, 0.7 and so on down.
        means = torch.tensor([1, *(0.9 - 0.2 * k for k in range(others))])
        widths = -0.5 / torch.tensor([_EXACT_SIGMA, *[_SIGMA] * others]) ** 2
        self.register_buffer("means", means[:, None, None], persistent=False)
        self.register_buffer("widths", widths[:, None, None], persistent=False)

    def encode(self, words: Tensor, _: Tensor) -> Tensor:
        """Equation 2 at unit length: [texts, words, dimensions] -> [texts, h, words, filters]."""
        length = words.shape[1]
        padded = functional.pad(words, (0, 0, 0, max(self.ngrams) - 1))
        grams = [
            filters(torch.cat([padded[:, at : at + length] for at in range(h)], dim=2))
            for h, filters in zip(self.ngrams, self.filters, strict=True)
        ]
        return functional.normalize(torch.stack(grams, dim=1).relu(), dim=3, eps=1e-6)

    def forward(self, mention: Tensor, entity: Tensor, own: Tensor, theirs: Tensor) -> Tensor:
        """V_con, [pairs, size]. `own` and `theirs` are [pairs, words], and 0 for padding."""
        pairs, grams, words, _ = mention.shape
        cosines = entity.flatten(1, 2) @ mention.flatten(1, 2).transpose(1, 2)  # equation 3
        gaps = cosines.view(pairs, grams, 1, -1, grams * words) - self.means
        near = (gaps * gaps * self.widths).clamp(min=_LEAST_EXPONENT).exp()  # equation 6
        counts = (near * theirs[:, None, None, :, None]).sum(dim=3)  # equation 5
        logarithms = counts.clamp(min=_LEAST_COUNT).log().view(pairs, -1, words)
        return (logarithms @ own[..., None])[..., 0]  # equation 4
