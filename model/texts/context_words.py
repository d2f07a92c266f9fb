"""How well the words of a candidate's title, definition and abstract fit those of its text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.model.features.overlap import Context, Overlap, overlap
from tablelink.model.texts.spotting import Spans
from tablelink.model.texts.tokens import Tokens

WORD_FEATURES = (
    "context_similarity",
    "abstract_in_text",
    "abstract_nearby",
    "kind_in_text",
    "kind_nearby",
    "title_in_opening",
    "name_described",
)
# These may count either way.
SIGNED_WORD_FEATURES = ("name_in_title",)
# Tokens on each side of a mention.
_NEAR = 6
# A text says what it is about in this many tokens.
_OPENING = 30
_OWN_WORDS = 16


@dataclass(frozen=True)
class ContextWords:
    index: Index
    # Of each name: its text's words, the first of those, the words beside it, and its own.
    in_text: Context
    opening: Context
    nearby: Context
    own: Ragged

    @classmethod
    def of(cls, index: Index, tokens: Tokens, names: Spans, size: int) -> Self:
        """`size` is the number of texts."""
        (first, stop), text = names.among(tokens), names.text
        bounds = np.searchsorted(tokens.text, np.arange(size + 1))
        before = tokens.words_between(np.maximum(first - _NEAR, bounds[text]), first)
        after = tokens.words_between(stop, np.minimum(stop + _NEAR, bounds[text + 1]))
        forms = Ragged(bounds, tokens.form)
        return cls(
            index,
            Context(tokens.words.gather(forms).as_sets(), text),
            Context(tokens.words.gather(forms.take(np.arange(size), _OPENING)), text),
            Context(before.then(after), np.arange(len(text))),
            tokens.words_between(first, stop).distinct(_OWN_WORDS),
        )

    @property
    def own_square(self) -> np.ndarray:
        """The sum of the squared IDF of each name's words."""
        return np.bincount(self.own.rows, self.index.word_idf[self.own.values] ** 2, self.own.size)

    def overlap(self, words: Ragged, candidates: pa.Table, context: Context) -> Overlap:
        return overlap(self.index, words, candidates, self.own, context)

    def features(self, candidates: pa.Table) -> dict[str, np.ndarray]:
        """WORD_FEATURES and SIGNED_WORD_FEATURES."""
        index = self.index
        abstract, abstract_nearby, kind, kind_nearby = (
            self.overlap(words, candidates, context)
            for words in (index.text_words, index.kind_words)
            for context in (self.in_text, self.nearby)
        )
        title = self.overlap(index.title_words, candidates, self.opening)
        # The share of the mention's own words that the title has, and that the abstract has.
        own = self.own_square[numbers(candidates["mention"])] + 0.01
        in_title, in_abstract = ((o.whole - o.others) / own for o in (title, abstract))
        return {
            "context_similarity": abstract.cosine,
            "abstract_in_text": np.log1p(abstract.shared),
            "abstract_nearby": np.log1p(abstract_nearby.shared),
            "kind_in_text": kind.shared / (kind.others + 0.1),
            "kind_nearby": np.sqrt(kind_nearby.shared),
            "title_in_opening": np.sqrt(title.shared),
            "name_in_title": in_title,
            "name_described": np.maximum(in_title, in_abstract),
        }
