"""The terms by which names, entities and the cells of a row meet in an inverted index."""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.kb.lookup import keys
from tablelink.kb.words import Spellings, spell, split_words

_MOST_WORDS = 48


def _shortened(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(33)).astype(np.int32)


def as_name(terms: Ragged) -> Ragged:
    """Marks terms as from a name, so that they differ from the same words in a description."""
    return Ragged(terms.offsets, terms.values ^ np.int32(0x2545F491))


def word_terms(texts: Ragged, words: Spellings) -> Ragged:
    """A term for each word that is no stop word."""
    texts = texts.where(~words.stop[texts.values])
    return Ragged(texts.offsets, _shortened(keys.word_keys(words.hash[texts.values])))


def whole_terms(texts: Ragged, words: Spellings) -> Ragged:
    """One term for each text that has words: that of all of them run together into one."""
    present = texts.lengths > 0
    return Ragged.of_lengths(present, _shortened(keys.whole_keys(texts, words, keys.WORD))[present])


def text_terms(folded: pa.Array) -> Ragged:
    """The term of each text as a whole, then those of its first words."""
    texts, words = split_words(folded)
    return split_terms(texts, spell(words))


def split_terms(texts: Ragged, spellings: Spellings) -> Ragged:
    """The same for texts that are already split."""
    opening = texts.take(np.arange(texts.size), _MOST_WORDS)
    return whole_terms(texts, spellings).then(word_terms(opening, spellings)).distinct(_MOST_WORDS)
