"""Hybrid semantic matching (section 3.2): the two matchers' features, fused into a local score."""

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.kb.vectors import DIMENSIONS, SCALE
from tablelink.model.tables.jhstabel.conv_knrm import ConvKnrm
from tablelink.model.tables.jhstabel.matcher_inputs import MEANINGS
from tablelink.model.tables.jhstabel.pairs import Pairs, Texts
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import SiameseLstm, perceptron

# Bounds Conv-KNRM's translation matrices. With the default sizes a whole slice is one step.
_COSINES_AT_ONCE = 1 << 20


def as_floats(stored: Tensor) -> Tensor:
    """Stored unit vectors, with components of about unit variance."""
    return stored.float() * (DIMENSIONS**0.5 / SCALE)


class HybridMatcher(nn.Module):
    centre: Tensor
    spread: Tensor
    trust: Tensor

    def __init__(self, settings: Settings, features: int) -> None:
        super().__init__()
        self.informed, self.size = settings.informed, settings.hybrid_size
        self.as_published = settings.inputs == "paper"
        self.siamese = SiameseLstm(settings) if settings.representation else None
        self.conv_knrm = ConvKnrm(settings) if settings.interaction else None
        self.grams = len(settings.ngrams)
        features += MEANINGS * (settings.inputs == "pieces")
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        size = sum(part.size for part in (self.siamese, self.conv_knrm) if part)
        if self.as_published:
            # Equation 4's sums run to hundreds and would drown V_abs. The next layer is linear, so
            # standardising them changes only training.
            self.standard = nn.BatchNorm1d(size, eps=1e-3, affine=False)
            self.similarity: nn.Module = perceptron(size, 1, settings)
        else:
            self.fuse = perceptron(size + self.informed * (features + 1), self.size, settings)
            self.similarity = nn.Linear(self.size, 1)
        # The weights of the pruner's logit and of this network's. Format 1 learned them.
        self.register_buffer("trust", torch.tensor([float(self.informed), 1]))

    def standardise(self, features: np.ndarray) -> None:
        """Take the centre and spread of the pruner's features from a sample of them."""
        squashed = torch.from_numpy(np.arcsinh(features))
        self.centre = squashed.nanmean(dim=0).nan_to_num()
        self.spread = (squashed - self.centre).square().nanmean(dim=0).nan_to_num().sqrt() + 0.02

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.centre.device)

    def _encoded(self, model: SiameseLstm | ConvKnrm, texts: Texts) -> Tensor:
        words, lengths = as_floats(self._tensor(texts.words)), self._tensor(texts.lengths)
        encoded = (
            model.encode(words, lengths) if isinstance(model, SiameseLstm) else model.encode(words)
        )
        return encoded.index_select(0, self._tensor(texts.of_pair))

    def abstract(self, context: Texts, description: Texts) -> Tensor:
        """V_abs, [pairs, siamese.size]."""
        assert self.siamese
        return self.siamese(*(self._encoded(self.siamese, t) for t in (context, description)))

    def concrete(self, mention: Texts, name: Texts) -> Tensor:
        """V_con, [pairs, conv_knrm.size]."""
        assert self.conv_knrm
        own = mention.of_pair
        by_pair = mention.weights[own], mention.parts[own], name.lengths[name.of_pair]
        encoded = (self._encoded(self.conv_knrm, texts) for texts in (mention, name))
        return self.conv_knrm(*encoded, *map(self._tensor, by_pair))

    def forward(self, pairs: Pairs) -> tuple[Tensor, Tensor]:
        """sim(M, e) of equation 7, [pairs], and the hybrid features behind it, [pairs, size]."""
        evidence, logits = [], self._tensor(pairs.logits)
        if self.siamese:
            evidence.append(self.abstract(pairs.context, pairs.description))
        if self.conv_knrm:
            evidence.append(self.concrete(pairs.mention, pairs.name))
        if self.as_published:
            hybrid = self.standard(torch.cat(evidence, dim=1))
            return self.similarity(hybrid)[:, 0], hybrid
        if self.informed:
            features = (self._tensor(np.arcsinh(pairs.features)) - self.centre) / self.spread
            evidence += [features.nan_to_num().clamp(-4, 4), logits[:, None] / 3]
        hybrid = self.fuse(torch.cat(evidence, dim=1)).tanh()
        return self.trust[0] * logits + self.trust[1] * self.similarity(hybrid)[:, 0], hybrid

    def match(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        groups = pairs.groups()
        logits = np.empty(len(groups.values), np.float32)
        hybrid = np.empty((len(logits), self.size), np.float32)
        cosines = self.grams**2 * pairs.mention.words.shape[1] * pairs.name.words.shape[1]
        step = _COSINES_AT_ONCE // cosines * (1 if self.centre.is_cpu else 16)
        for start in range(0, groups.size, step):
            mentions = np.arange(start, min(start + step, groups.size))
            at = groups.take(mentions).values
            logits[at], hybrid[at] = (part.cpu().numpy() for part in self(pairs.take(mentions, at)))
        return logits, hybrid
