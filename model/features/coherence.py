"""How well a candidate fits the likely entities of the other mentions in its list or passage."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, kernel, numbers, offsets_of
from tablelink.kb.index import Index
from tablelink.kb.vectors import SCALE
from tablelink.model.features.overlap import unit_weights

_MOST_VOTERS = 64


@dataclass(frozen=True)
class Coherence:
    """Candidates, sorted by mention. Mentions are sorted by group: their list or passage."""

    mention: np.ndarray
    entity: np.ndarray
    probability: np.ndarray
    group: np.ndarray
    # The offsets of each mention's candidates, and of each group's mentions.
    mentions: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, candidates: pa.Table, group: np.ndarray) -> Self:
        """`group` is that of each mention."""
        mention, entity, probability = (
            numbers(candidates[n]) for n in ("mention", "entity", "probability")
        )
        mentions = offsets_of(np.bincount(mention, minlength=len(group)))
        return cls(
            mention, entity, probability, group[mention], mentions, offsets_of(np.bincount(group))
        )

    def by_group(self, values: np.ndarray) -> Ragged:
        return Ragged(self.mentions[self.groups], values)

    def is_best(self) -> np.ndarray:
        return Ragged(self.mentions, self.probability).ranks(1) == 0

    def voters(self, votes: np.ndarray) -> Ragged:
        """The positions of the candidates with the most votes in each group."""
        is_voter = (votes > 0) & (self.by_group(votes).ranks(_MOST_VOTERS) < _MOST_VOTERS)
        return self.by_group(np.arange(len(votes))).where(is_voter)

    def mean(self, sums: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Divides sums by the other mentions' votes, smoothed towards 0."""
        own = np.bincount(self.mention, votes)[self.mention]
        return sums / (np.bincount(self.group, votes)[self.group] - own + 0.5)

    def cosine(self, index: Index, words: Ragged) -> np.ndarray:
        """The mean TF-IDF cosine with the other mentions' candidates. `words` are by entity."""
        bags = words.take(self.entity)
        rows, weights = bags.rows, unit_weights(index, bags)

        def votes_within(owner: np.ndarray) -> np.ndarray:
            keys = pa.array(owner[rows].astype(np.int64) << 32 | bags.values)
            term = numbers(keys.dictionary_encode().indices)
            return np.bincount(term, weights * self.probability[rows])[term]

        votes = (votes_within(self.group) - votes_within(self.mention)).clip(0)
        return self.mean(np.bincount(rows, weights * votes, bags.size), self.probability)

    def closeness(self, vectors: np.ndarray) -> np.ndarray:
        """Each vector's cosine with the sum of the other mentions', weighted by probability."""
        return _closeness(vectors, self.probability, self.mentions, self.groups)


@kernel
def _closeness(
    vectors: np.ndarray, votes: np.ndarray, mentions: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    cosines = np.zeros(len(votes))
    own = np.zeros((len(mentions) - 1, vectors.shape[1]))
    for group in range(len(groups) - 1):
        for mention in range(groups[group], groups[group + 1]):
            for at in range(mentions[mention], mentions[mention + 1]):
                for axis in range(vectors.shape[1]):
                    own[mention, axis] += votes[at] * vectors[at, axis] / SCALE
        total = own[groups[group] : groups[group + 1]].sum(axis=0)
        for mention in range(groups[group], groups[group + 1]):
            others = total - own[mention]
            others /= SCALE * np.sqrt((others * others).sum() + 0.25)
            for at in range(mentions[mention], mentions[mention + 1]):
                for axis in range(vectors.shape[1]):
                    cosines[at] += others[axis] * vectors[at, axis]
    return cosines
