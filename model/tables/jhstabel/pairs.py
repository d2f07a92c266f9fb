"""The hybrid matcher's input: what each of its two models reads of a mention and a candidate."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged, offsets_of


class Texts(NamedTuple):
    """Distinct texts, each encoded once, and which of them each pair has."""

    # [texts, words, dimensions], and each word's weight and part of the context. Padding is 0.
    words: np.ndarray
    weights: np.ndarray
    parts: np.ndarray
    lengths: np.ndarray
    of_pair: np.ndarray

    @classmethod
    def of(
        cls,
        parts: Sequence[Ragged],
        vectors: np.ndarray,
        weights: np.ndarray,
        width: int,
        of_pair: np.ndarray,
    ) -> Self:
        """The first `width` words of the parts, end to end. A word is a position in `vectors`."""
        texts, labels = Ragged.labelled(parts)
        places = texts.offsets[:-1, None] + np.arange(width)
        places[padding := places >= texts.offsets[1:, None]] = -1
        words = np.append(texts.values, 0)[places]
        embedded = vectors.take(words, axis=0)
        embedded[padding] = 0
        return cls(
            embedded,
            weights[words] * ~padding,
            np.append(labels, np.uint8(0))[places],
            texts.lengths.clip(max=width),
            of_pair.astype(np.int64),
        )

    @classmethod
    def stacked(cls, many: Sequence["Texts"]) -> Self:
        firsts = offsets_of(np.array([len(texts.lengths) for texts in many]))
        shifted = [t._replace(of_pair=t.of_pair + at) for t, at in zip(many, firsts, strict=False)]
        return cls(*(np.concatenate(field) for field in zip(*shifted, strict=True)))

    def take(self, pairs: np.ndarray) -> "Texts":
        used, of_pair = np.unique(self.of_pair[pairs], return_inverse=True)
        by_text = (self.words, self.weights, self.parts, self.lengths)
        words, weights, parts, lengths = (field.take(used, axis=0) for field in by_text)
        return Texts(words, weights, parts, lengths, of_pair)


class Pairs(NamedTuple):
    """Pairs of a mention and a candidate, in the order of their mentions."""

    # X_M and X_e for the siamese LSTM, and then for Conv-KNRM.
    context: Texts
    description: Texts
    mention: Texts
    name: Texts
    # By mention: its number of pairs.
    counts: np.ndarray
    # By pair: the features and the logit of the pruner.
    features: np.ndarray
    logits: np.ndarray

    @classmethod
    def stacked(cls, many: Sequence["Pairs"]) -> Self:
        fields = list(zip(*many, strict=True))
        return cls._make([*map(Texts.stacked, fields[:4]), *map(np.concatenate, fields[4:])])

    def groups(self) -> Ragged:
        """The positions of each mention's pairs."""
        return Ragged.of_lengths(self.counts, np.arange(len(self.logits)))

    def take(self, mentions: np.ndarray, pairs: np.ndarray) -> "Pairs":
        """These mentions, whose pairs are `pairs`."""
        texts = (texts.take(pairs) for texts in self[:4])
        return Pairs._make(
            [*texts, self.counts[mentions], self.features[pairs], self.logits[pairs]]
        )
