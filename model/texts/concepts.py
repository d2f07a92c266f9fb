"""How well a candidate fits the concepts of its text: the likely entities of the other names."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, kernel, numbers, offsets_of
from tablelink.kb.vectors import SCALE
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.relatedness import Pairs, related_pairs
from tablelink.model.texts.kinds import PLACE, REGION, kinds_of
from tablelink.model.texts.passages import LEAST_SPORT, Reading
from tablelink.model.texts.sports import sports_of

# Each also has a `_gap`: how far it is below that of the name's best candidate by that measure.
_COMPARED = (
    "relatedness",
    "closest_relatedness",
    "links",
    "concepts_topic",
    "concepts_sport",
)
CONCEPT_FEATURES = (*_COMPARED, *(f"{name}_gap" for name in _COMPARED))
# These describe the text, or may count against a candidate.
SETTING_FEATURES = ("concepts", "coverage", "usual_relatedness", "placed_here", "placed_elsewhere")
_LEAST_CONCEPT = 0.1


@dataclass(frozen=True)
class Concepts:
    """The pairs are found once, and each stage weighs them by its own probabilities."""

    reading: Reading
    # The candidates of all names, and the positions of those that are to be judged.
    coherence: Coherence
    judged: np.ndarray
    # Positions in `coherence`, by text.
    voters: Ragged
    # From a position in `judged` to one in `coherence`.
    related: Pairs
    linked: Pairs

    @classmethod
    def of(cls, reading: Reading, candidates: pa.Table) -> Self:
        coherence, index = Coherence.of(candidates, reading.firsts.text), reading.index
        is_judged, probability = reading.asked[coherence.mention], coherence.probability
        # Where there are too many, those that were given and that recur come first.
        priority = probability * (1 + is_judged) * np.sqrt(reading.repeats[coherence.mention])
        # Only a text with several names needs voters.
        has_others = np.bincount(reading.firsts.text, np.diff(coherence.mentions) > 0) > 1
        may_vote = (probability >= _LEAST_CONCEPT) & has_others[coherence.group]
        voters = coherence.voters(priority * may_vote)
        judged = coherence.by_group(np.arange(len(probability))).where(is_judged)
        spelling = reading.spelling[coherence.mention]

        def of_others(pairs: Pairs) -> Pairs:
            pairs = pairs._replace(right=voters.values[pairs.right])
            return pairs.where(spelling[judged.values[pairs.left]] != spelling[pairs.right])

        sides = judged.mapped(coherence.entity), voters.mapped(coherence.entity)
        bits = _link_bits(index.out_links, *sides, np.zeros((len(index), 2), "u8")).view(np.uint8)
        left, bit = np.divmod(np.flatnonzero(np.unpackbits(bits, bitorder="little")), 64)
        linked = Pairs(left, voters.offsets[judged.rows[left]] + bit, np.ones(len(left)))
        related = related_pairs(index, *sides)
        return cls(reading, coherence, judged.values, voters, of_others(related), of_others(linked))

    def given(self, candidates: pa.Table) -> Self:
        """With the latest probabilities of the judged candidates."""
        probability = self.coherence.probability.copy()
        probability[self.judged] = numbers(candidates["probability"])
        return replace(self, coherence=replace(self.coherence, probability=probability))

    def relatedness(self, votes: np.ndarray) -> np.ndarray:
        """The mean relatedness to the other names' candidates, weighted by `votes`."""
        cast = np.bincount(self.voters.values, votes[self.voters.values], len(votes))
        sums = np.zeros(len(votes))
        sums[self.judged] = self._sums(self.related, votes[self.related.right])
        return self.coherence.mean(sums, cast)[self.judged]

    def answers_relatedness(self) -> np.ndarray:
        return self.relatedness(self.coherence.probability * self.coherence.is_best())

    def features(self) -> dict[str, np.ndarray]:
        """CONCEPT_FEATURES and SETTING_FEATURES."""
        reading, coherence = self.reading, self.coherence
        judged, related = self.judged, self.related
        index, probability = reading.index, coherence.probability
        name, text = coherence.mention[judged], coherence.group[judged]
        votes, closest = probability[related.right], np.zeros(len(judged))
        np.maximum.at(closest, related.left, related.value * votes)
        in_sport = reading.sport.amount[coherence.group] >= LEAST_SPORT
        sports = np.zeros((len(probability), reading.sport.shares.shape[1]), np.int16)
        sports[in_sport] = SCALE * sports_of(index, coherence.entity[in_sport])
        features = {
            "relatedness": self.relatedness(probability),
            "closest_relatedness": closest,
            "links": np.log1p(self._sums(self.linked, probability[self.linked.right])),
            "concepts_topic": coherence.closeness(index.topic_vectors(coherence.entity))[judged],
            "concepts_sport": coherence.closeness(sports)[judged].clip(0, 1),
        }
        offsets = offsets_of(np.bincount(name))
        for measure in _COMPARED:
            best = Ragged(offsets, features[measure]).maxima(0)
            features[f"{measure}_gap"] = features[measure] - best[name]
        concepts = np.bincount(coherence.group, probability)[text]
        usual = np.bincount(text, features["relatedness"] * probability[judged])
        return features | {
            "concepts": np.log1p(concepts),
            "coverage": (concepts + 2) / (np.bincount(reading.firsts.text)[text] + 4),
            "usual_relatedness": (usual / (np.bincount(text, probability[judged]) + 0.5))[text],
            **self._placed(),
        }

    def _sums(self, pairs: Pairs, weights: np.ndarray) -> np.ndarray:
        return np.bincount(pairs.left, pairs.value * weights, len(self.judged))

    def _placed(self) -> dict[str, np.ndarray]:
        """For a town before a region's name, as in "Paris, Texas": whether it lies there."""
        reading, coherence, index = self.reading, self.coherence, self.reading.index
        best = np.flatnonzero(coherence.is_best() & (coherence.probability > 0.3))
        # The extra last entry serves names whose qualifier is -1.
        answer = np.full(len(reading.written) + 1, -1)
        answer[coherence.mention[best]] = coherence.entity[best]
        region = answer[reading.qualifier[coherence.mention[self.judged]]]
        at = np.flatnonzero(region >= 0)
        at = at[kinds_of(index, region[at]) == REGION]
        region, entity = region[at], coherence.entity[self.judged[at]]
        described = index.title_words.take(entity).then(index.text_words.take(entity))
        words = index.title_words.take(region)
        here = words.without(described).lengths < words.lengths
        here |= index.out_links.find(entity, region) >= 0
        placed = np.zeros((2, len(self.judged)))
        placed[:, at] = here & (kinds_of(index, entity) & PLACE > 0), ~here
        # A region before a region is more likely a list of them.
        placed[1, at] *= kinds_of(index, entity) != REGION
        return {"placed_here": placed[0], "placed_elsewhere": placed[1]}


@kernel
def _link_bits(links: Ragged, left: Ragged, right: Ragged, marks: np.ndarray) -> np.ndarray:
    """For each entity on the left, a bit for each in that row of `right` with a link either way.

    A row of `right` has at most 64 entities, as `Coherence.voters` gives.
    `marks` are zeros by entity, for the bits of those that it is and of those that link to it.
    """
    bits = np.zeros(len(left.values), np.uint64)
    for row in range(len(left.offsets) - 1):
        others = right.values[right.offsets[row] : right.offsets[row + 1]]
        _flip_marks(marks, links, others)
        for at in range(left.offsets[row], left.offsets[row + 1]):
            entity = left.values[at]
            bits[at] = marks[entity, 1]
            for link in range(links.offsets[entity], links.offsets[entity + 1]):
                bits[at] |= marks[links.values[link], 0]
        _flip_marks(marks, links, others)
    return bits


@bare_kernel
def _flip_marks(marks: np.ndarray, links: Ragged, entities: np.ndarray) -> None:
    for at in range(len(entities)):
        entity, bit, last = entities[at], np.uint64(1) << np.uint64(at), -1
        marks[entity, 0] ^= bit
        for link in range(links.offsets[entity], links.offsets[entity + 1]):
            # Several properties may link the same two.
            if links.values[link] != last:
                last = links.values[link]
                marks[last, 1] ^= bit
