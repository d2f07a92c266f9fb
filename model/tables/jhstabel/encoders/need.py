"""Where the encoders are worth their time, judged from what lookup found. This needs no torch."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.build.name_table import ALIAS, ANCHOR, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.word_match import EXACT
from tablelink.kb.summaries.scripts import in_other_script
from tablelink.kb.vectors import SCALE, pool
from tablelink.model.tables.candidates import UNANSWERED, Slice
from tablelink.model.tables.encoding import Encoded

# Names that the KB lists, as against those that the build derives from titles and abstracts.
LISTED = TITLE | ALIAS | ANCHOR
# A KB is judged by about this many of its names.
_SAMPLE = 1000
# Spelling has failed in a column if fewer of its texts than this share are much like a name.
# `_BENEFIT` of them are taken to be so beforehand, and as many not.
_FEW_NAMED, _BENEFIT = 0.3, 3
# A column is in the KB's language if this share of its longer words are known.
_KNOWN_WORDS, _LONG_WORD = 0.6, 4
# Names are in English if this share of their longer words are English word pieces.
_ENGLISH_WORDS = 0.3


class Need(NamedTuple):
    """By query."""

    # Nobody has answered it, and it is no name that the KB lists.
    is_unknown: np.ndarray
    # It is in a script that the KB lacks, or spelling has failed in its column.
    is_unread: np.ndarray
    in_other_script: np.ndarray

    @classmethod
    def of(cls, part: Slice, index: Index) -> Self:
        layout, found, size = part.encoded.layout, part.candidates, len(part.encoded.written)
        query, column = layout.query[found["mention"]], layout.query_columns
        is_listed = (found["found"] & EXACT > 0) & (found["origin"] & LISTED > 0)
        is_unknown = np.bincount(layout.query, part.answers == UNANSWERED, size) > 0
        is_unknown &= np.bincount(query, is_listed, size) == 0
        is_unknown &= numbers(pc.match_substring_regex(part.encoded.written, r"\pL"))
        is_like = (found["mention_alike"] > 0.9) & (found["name_shared"] > 0.4)
        is_named = (np.bincount(query, is_like, size) > 0) | ~is_unknown
        named = (np.bincount(column, is_named) + _BENEFIT) / (np.bincount(column) + 2 * _BENEFIT)
        is_other = in_other_script(part.encoded.written, index)
        # A column that nobody asked for may well be about other things than the KB is.
        has_failed = (named < _FEW_NAMED)[column] & part.is_asked
        is_unknown &= ~np.broadcast_to(part.is_crawled, len(layout.query))[layout.first_mentions]
        return cls(is_unknown, is_other | has_failed, is_other)


def _sample(size: int) -> np.ndarray:
    return np.arange(0, size, 1 + size // _SAMPLE)


def title_vectors(index: Index, entities: np.ndarray) -> np.ndarray:
    """The mean word vector of each title, with a 1 appended."""
    equally = np.ones(len(index.word_idf), np.float32)
    pooled = pool(index.title_words.take(entities), index.word_vectors, equally) / SCALE
    return np.column_stack([pooled, np.ones(len(entities))])


def common_noun_share(index: Index, weights: np.ndarray) -> float:
    """About how many of the KB's titles are common nouns, by a logistic regression."""
    return float(np.mean(1 / (1 + np.exp(-title_vectors(index, _sample(len(index))) @ weights))))


def in_other_language(encoded: Encoded, index: Index) -> np.ndarray:
    """By query: whether its column, or else the KB, is in another language than English."""
    lexicon, column = encoded.texts.lexicon, encoded.layout.query_columns
    if not _is_in_english(index):
        return np.ones(len(column), bool)
    words = encoded.own.where(_is_telling(lexicon.text)[encoded.own.values])
    is_known = (lexicon.number >= 0) | _is_english(lexicon.text, index)
    owner, size = column[words.rows], column.max() + 1
    known = np.bincount(owner, is_known[words.values], size) + 2 * _BENEFIT
    return (known < _KNOWN_WORDS * (np.bincount(owner, minlength=size) + 2 * _BENEFIT))[column]


@lru_cache(maxsize=4)
def _is_in_english(index: Index) -> bool:
    words = index.word_text.take(index.name_words.take(_sample(len(index.name_origin))).values)
    words = words.filter(_is_telling(words))
    return not len(words) or _is_english(words, index).mean() >= _ENGLISH_WORDS


def _is_telling(words: pa.Array) -> np.ndarray:
    """Short words and codes are alike in many languages."""
    return numbers(pc.match_substring_regex(words, rf"^\pL{{{_LONG_WORD},}}$|[^\x00-\x7f]"))


def _is_english(words: pa.Array, index: Index) -> np.ndarray:
    return (index.vectors.split(words).lengths == 1) & numbers(pc.string_is_ascii(words))
