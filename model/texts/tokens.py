"""Texts as one sequence of tokens."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, offsets_of
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.words import fold_all, split_words

# In kana and Han each character is a token. Elsewhere a word goes on through combining marks.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W{_UNSPACED}]++|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
_TOKEN = re.compile(
    rf"(https?://\S+|(?:[A-Z]\.){{2,8}}|{_LETTER}++(?:['’&](?![sS]\b|ll\b|d\b){_LETTER}++)*+|[{_UNSPACED}])"
)
_LONGEST_TOKEN = 100


@dataclass(frozen=True)
class Tokens:
    # Of each token: its text's number, and its characters there.
    text: np.ndarray
    start: np.ndarray
    end: np.ndarray
    # Its position in `forms`, and that in `gaps` of what stands between it and the token before.
    form: np.ndarray
    gap: np.ndarray
    forms: pa.Array
    gaps: pa.Array
    # The index's words in each form, less stop words. A URL has none.
    words: Ragged

    @classmethod
    def of(cls, texts: list[str], index: Index) -> Self:
        # Each text gives gap, token, ... gap, token, and its last gap is of no use.
        split = [_TOKEN.split(text)[:-1] for text in texts]
        pieces = pa.array(list(chain.from_iterable(split)), pa.string())
        gaps, tokens = (
            pieces.take(np.arange(side, len(pieces), 2)).dictionary_encode() for side in (0, 1)
        )
        firsts = offsets_of(np.array([len(parts) for parts in split], int))
        text = np.repeat(np.arange(len(texts)), np.diff(firsts) // 2)
        places = offsets_of(numbers(pc.utf8_length(pieces)))
        start, end = (places[side::2] - places[firsts[text]] for side in (1, 2))
        forms = tokens.dictionary
        written = pc.utf8_slice_codeunits(forms, 0, _LONGEST_TOKEN)
        written = pc.if_else(pc.match_substring(forms, "://"), "", written)
        words, distinct = split_words(fold_all(written))
        lexicon = Lexicon.of(index, distinct)
        words = words.where(((lexicon.number >= 0) & ~lexicon.spellings.stop)[words.values])
        form, gap = numbers(tokens.indices), numbers(gaps.indices)
        return cls(
            text, start, end, form, gap, forms, gaps.dictionary, words.mapped(lexicon.number)
        )

    @cached_property
    def lowered(self) -> pa.Array:
        """`forms` in lower case."""
        return pc.replace_substring(pc.utf8_lower(self.forms), "’", "'")

    def matching(self, pattern: str) -> np.ndarray:
        """Whether each token holds the pattern."""
        return numbers(pc.match_substring_regex(self.forms, pattern))[self.form]

    def among(self, words: pa.Array) -> np.ndarray:
        """Whether each token, in lower case, is one of the words."""
        return numbers(pc.is_in(self.lowered, words))[self.form]

    def follows(self, pattern: str) -> np.ndarray:
        """Whether the gap before each token holds the pattern."""
        return numbers(pc.match_substring_regex(self.gaps, pattern))[self.gap]

    def after(self, text: np.ndarray, place: np.ndarray, ends: bool = False) -> np.ndarray:
        """The first token that starts, or else ends, past each place, or the next text's first."""
        known = self.text << 32 | (self.end if ends else self.start)
        return np.searchsorted(known, text.astype(np.int64) << 32 | place, "right")

    def words_between(self, first: np.ndarray, last: np.ndarray) -> Ragged:
        """The words of the tokens from each `first` up to its `last`."""
        offsets = offsets_of(last - first)
        tokens = np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], last - first)
        return self.words.gather(Ragged(offsets, self.form[tokens]))
