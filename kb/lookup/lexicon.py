"""The words of some texts, and the KB's words that they are or may be misspellings of."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.lookup import keys
from tablelink.kb.words import Spellings, spell, split_words

_RESPELLINGS = 3
_LEAST_LIKENESS = 0.6
# Doubled letters are all that tells such words apart.
_SQUEEZED_LIKENESS = 0.97


@dataclass(frozen=True)
class Lexicon:
    text: pa.Array
    spellings: Spellings
    # Each word's number in the index, or -1.
    number: np.ndarray
    idf: np.ndarray

    @classmethod
    def of(cls, index: Index, words: pa.Array) -> Self:
        spellings = spell(words)
        found = index.vocabulary.get(keys.word_keys(spellings.hash))
        number = np.full(len(words), -1, np.int32)
        number[found.rows] = found.values
        idf = np.where(number >= 0, index.word_idf[number], np.float32(1))
        return cls(words, spellings, number, idf)

    def extended(self, index: Index, numbers: np.ndarray) -> "Lexicon":
        """These words and then some of the index's."""
        pairs = zip(self.spellings, index.words, strict=True)
        return Lexicon(
            pa.concat_arrays([self.text, index.word_text.take(numbers)]),
            Spellings(*(np.concatenate([own, stored[numbers]]) for own, stored in pairs)),
            np.concatenate([self.number, numbers]),
            np.concatenate([self.idf, index.word_idf[numbers]]),
        )


@dataclass(frozen=True)
class Texts:
    """Folded texts that are split and looked up once, for all later stages to share."""

    folded: pa.Array
    # Positions in `lexicon`.
    words: Ragged
    lexicon: Lexicon

    @classmethod
    def of(cls, index: Index, folded: pa.Array) -> Self:
        words, distinct = split_words(folded)
        return cls(folded, words, Lexicon.of(index, distinct))


def respell(index: Index, lexicon: Lexicon, wanted: np.ndarray) -> tuple[Ragged, np.ndarray]:
    """For each word, if `wanted`, the index's words most like it, best first; and how alike."""
    asked = np.flatnonzero(wanted & ~lexicon.spellings.numeral & ~lexicon.spellings.stop)
    if not len(asked):
        return Ragged(np.zeros(len(wanted) + 1, np.int64), lexicon.number[:0]), lexicon.idf[:0]
    squeezed = _squeezed(lexicon.text.take(asked))
    looked = keys.spelling_keys(squeezed)
    found = index.spellings.get(looked.values)
    found = Ragged(found.offsets[looked.offsets], found.values).distinct(64)
    found = found.where(found.values != lexicon.number[asked][found.rows])
    likeness = cpdist(
        squeezed.strings().take(found.rows).to_pylist(),
        _squeezed(index.word_text.take(found.values)).strings().to_pylist(),
        scorer=OSA.normalized_similarity,
        dtype=np.float32,
    ).clip(0, _SQUEEZED_LIKENESS)
    merit = likeness - np.float32(0.1) * index.word_idf[found.values]
    ranks = Ragged(found.offsets, merit).ranks(_RESPELLINGS)
    kept = np.flatnonzero((ranks < _RESPELLINGS) & (likeness >= _LEAST_LIKENESS))
    kept = kept[np.argsort(ranks[kept], kind="stable")]
    chosen = Ragged.grouped(asked[found.rows[kept]], kept, len(wanted))
    return chosen.mapped(found.values), likeness[chosen.values]


def _squeezed(words: pa.Array) -> Ragged:
    return keys.squeezed(Ragged.of_strings(words))
