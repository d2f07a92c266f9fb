"""Hybrid semantic matching (section 3.2): the two matchers' features, fused into a local score."""

import numpy as np
import torch
from torch import Tensor, nn

from tablelink.kb.vectors import DIMENSIONS, SCALE
from tablelink.model.tables.jhstabel.conv_knrm import ConvKnrm
from tablelink.model.tables.jhstabel.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.siamese import SiameseLstm, perceptron

# Small enough for a step's tensors to stay in the processor's cache.
_MENTIONS_AT_ONCE = 128


def as_floats(stored: Tensor) -> Tensor:
    """Stored unit vectors, with components of about unit variance."""
    return stored.float() * (DIMENSIONS**0.5 / SCALE)


class HybridMatcher(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, settings: Settings, features: int) -> None:
        super().__init__()
        self.informed, self.size = settings.informed, settings.hybrid
        self.siamese = SiameseLstm(settings) if settings.representation else None
        self.conv_knrm = ConvKnrm(settings) if settings.interaction else None
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        size = sum(part.size for part in (self.siamese, self.conv_knrm) if part)
        self.fuse = perceptron(size + self.informed * (features + 1), self.size, settings)
        self.similarity = nn.Linear(self.size, 1)
        # The weights of the pruner's logit and of this network's, learned on held-out pages.
        self.trust = nn.Parameter(torch.tensor([float(self.informed), 1]))

    def standardise(self, features: np.ndarray) -> None:
        """Take the centre and spread of the pruner's features from a sample of them."""
        squashed = torch.from_numpy(features).asinh()
        self.centre = squashed.nanmean(dim=0).nan_to_num()
        self.spread = (squashed - self.centre).square().nanmean(dim=0).nan_to_num().sqrt() + 0.02

    def forward(self, pairs: Pairs) -> tuple[Tensor, Tensor]:
        """sim(M, e) of equation 7, [pairs], and the hybrid features behind it, [pairs, size]."""

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self.centre.device)

        mentions, entities = (
            as_floats(tensor(pairs.mention_words)),
            as_floats(tensor(pairs.entity_words)),
        )
        mention, entity = torch.repeat_interleave(tensor(pairs.counts)), tensor(pairs.entity)

        def paired(part: SiameseLstm | ConvKnrm) -> tuple[Tensor, Tensor]:
            return part.encode(mentions).index_select(0, mention), part.encode(
                entities
            ).index_select(0, entity)

        evidence, logits = [], tensor(pairs.logits)
        if self.siamese:
            evidence.append(self.siamese(*paired(self.siamese)))
        if self.conv_knrm:
            words = tensor(pairs.weights)[mention], tensor(pairs.parts)[mention]
            evidence.append(
                self.conv_knrm(*paired(self.conv_knrm), *words, tensor(pairs.lengths)[entity])
            )
        if self.informed:
            features = (tensor(pairs.features).asinh() - self.centre) / self.spread
            evidence += [features.nan_to_num().clamp(-4, 4), logits[:, None] / 3]
        hybrid = self.fuse(torch.cat(evidence, dim=1)).tanh()
        return self.trust[0] * logits + self.trust[1] * self.similarity(hybrid)[:, 0], hybrid

    def match(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        groups = pairs.groups()
        logits = np.empty(len(groups.values), np.float32)
        hybrid = np.empty((len(logits), self.size), np.float32)
        step = _MENTIONS_AT_ONCE if self.centre.is_cpu else 32 * _MENTIONS_AT_ONCE
        for start in range(0, groups.size, step):
            mentions = np.arange(start, min(start + step, groups.size))
            at = groups.take(mentions).values
            logits[at], hybrid[at] = (part.cpu().numpy() for part in self(pairs.take(mentions, at)))
        return logits, hybrid
