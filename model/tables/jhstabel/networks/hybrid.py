"""Hybrid semantic matching (section 3.2): the two matchers' features, fused into a local score."""

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.kb.vectors import DIMENSIONS, SCALE
from tablelink.model.tables.jhstabel.networks.conv_knrm import ConvKnrm
from tablelink.model.tables.jhstabel.networks.pairs import Pairs, Texts
from tablelink.model.tables.jhstabel.networks.siamese import SiameseLstm, perceptron
from tablelink.model.tables.jhstabel.settings import Settings

# Bounds Conv-KNRM's translation matrices.
_COSINES_AT_ONCE = 1 << 16


class HybridMatcher(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Settings, features: int) -> None:
        super().__init__()
        self.informed, self.size, self.grams = (
            settings.informed,
            settings.hybrid_size,
            len(settings.ngrams),
        )
        self.siamese = SiameseLstm(settings) if settings.representation else None
        self.conv_knrm = ConvKnrm(settings) if settings.interaction else None
        # Equation 4's sums run to hundreds and would drown V_abs. The next layer is linear, so
        # standardising them changes only training.
        self.standard = nn.BatchNorm1d(self.size, eps=1e-3, affine=False)
        self.similarity = perceptron(self.size + self.informed * (features + 1), 1, settings)
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def standardise(self, features: np.ndarray) -> None:
        """Take the centre and spread of the pruner's features from a sample of them."""
        squashed = torch.from_numpy(np.arcsinh(features)).to(self.centre.device)
        self.centre = squashed.nanmean(dim=0).nan_to_num()
        self.spread = (squashed - self.centre).square().nanmean(dim=0).nan_to_num().sqrt() + 0.02

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.centre.device)

    def _encoded(self, model: SiameseLstm | ConvKnrm, texts: Texts) -> Tensor:
        # Stored unit vectors, with components of about unit variance.
        words = self._tensor(texts.words * np.float32(DIMENSIONS**0.5 / SCALE))
        return model.encode(words, self._tensor(texts.lengths))[self._tensor(texts.of_pair)]

    def _is_word(self, texts: Texts) -> Tensor:
        is_word = np.arange(texts.words.shape[1]) < texts.lengths[texts.of_pair, None]
        return self._tensor(is_word.astype(np.float32))

    def forward(self, pairs: Pairs) -> tuple[Tensor, Tensor]:
        """sim(M, e) of equation 7, [pairs], and V_abs with V_con, [pairs, size]."""
        parts = []
        if self.siamese:
            parts.append(self.siamese(*(self._encoded(self.siamese, texts) for texts in pairs[:2])))
        if self.conv_knrm:
            encoded = (self._encoded(self.conv_knrm, texts) for texts in pairs[:2])
            parts.append(self.conv_knrm(*encoded, *map(self._is_word, pairs[:2])))
        hybrid = torch.cat(parts, dim=1)
        # One pair has no spread to go by.
        hybrid = self.standard.train(self.training and len(hybrid) > 1)(hybrid)
        if not self.informed:
            return self.similarity(hybrid)[:, 0], hybrid
        logits = self._tensor(pairs.logits)
        features = (self._tensor(np.arcsinh(pairs.features)) - self.centre) / self.spread
        evidence = torch.cat(
            [hybrid, features.nan_to_num().clamp(-4, 4), logits[:, None] / 3], dim=1
        )
        return logits + self.similarity(evidence)[:, 0], hybrid

    def match(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        groups = pairs.groups()
        cosines = self.grams**2 * pairs.mention.words.shape[1] * pairs.entity.words.shape[1]
        step = 1 + _COSINES_AT_ONCE // cosines * (1 if self.centre.is_cpu else 256)
        steps = np.split(np.arange(groups.size), np.arange(step, groups.size, step))
        parts = (
            [pairs] if len(steps) == 1 else (pairs.take(at, groups.take(at).values) for at in steps)
        )
        logits, hybrid = (
            torch.cat(part).cpu().numpy() for part in zip(*map(self, parts), strict=True)
        )
        return logits, hybrid
