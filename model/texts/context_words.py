"""How well the words of a candidate's title, definition and abstract fit those of its text."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, kernel, numbers
from tablelink.kb.index import Index
from tablelink.model.features.surroundings import Surroundings
from tablelink.model.texts.spotting import Spans
from tablelink.model.texts.tokens import Tokens

WORD_FEATURES = (
    "context_similarity",
    "topic",
    "near_kind",
    "near_topic",
    "abstract_in_text",
    "abstract_in_names",
    "abstract_nearby",
    "abstract_share",
    "kind_in_text",
    "kind_nearby",
    "title_in_opening",
    "abstract_in_opening",
    "opening_topic",
    "number_found",
    "name_described",
)
# These may count either way.
SIGNED_WORD_FEATURES = ("number_missing", "name_in_title")
# Tokens on each side of a mention.
_NEAR = 6
# A text says what it is about in this many tokens.
_OPENING = 30
_OWN_WORDS = 16
# Where a word is, as bits.
_IN_TEXT, _IN_NAMES, _IN_OPENING, _NEARBY, _OWN = 1, 2, 4, 8, 16


class Overlap(NamedTuple):
    """Sums of the squared IDF of a bag's words. All but the first leave out the mention's own."""

    whole: np.ndarray
    others: np.ndarray
    in_text: np.ndarray
    in_names: np.ndarray
    in_opening: np.ndarray
    nearby: np.ndarray


@dataclass(frozen=True)
class ContextWords:
    index: Index
    # By text: its different words, those that it writes with a capital or a digit, and its first.
    in_text: Ragged
    in_names: Ragged
    opening: Ragged
    # By name: its text, the words beside its first mention, and its own.
    text: np.ndarray
    nearby: Ragged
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
            tokens.words.gather(forms).as_sets(),
            tokens.words.gather(forms.where(tokens.matching(r"^[\p{Lu}\d]"))),
            tokens.words.gather(forms.take(np.arange(size), _OPENING)).as_sets(),
            text,
            before.then(after),
            tokens.words_between(first, stop).distinct(_OWN_WORDS),
        )

    def overlap(self, bags: Ragged, name: np.ndarray, entity: np.ndarray) -> Overlap:
        """Of each entity's row of `bags` with the words around a name. The names are sorted."""
        around = self.in_text, self.in_names, self.opening, self.nearby, self.own
        name, entity = name.astype(np.int32), entity.astype(np.int32)
        return Overlap(*_overlap(bags, self.index.word_idf, name, entity, self.text, *around))

    def features(self, candidates: pa.Table) -> dict[str, np.ndarray]:
        """WORD_FEATURES and SIGNED_WORD_FEATURES."""
        index, name, entity = self.index, *(numbers(candidates[n]) for n in ("mention", "entity"))
        abstract = self.overlap(index.text_words, name, entity)
        kind = self.overlap(index.kind_words, name, entity)
        title = self.overlap(index.title_words, name, entity)
        # A season or an election is told from its namesakes by its year.
        titles = index.title_words.take(entity)
        numerals = titles.where(index.words.numeral[titles.values] > 0)
        number = self.overlap(numerals, name, np.arange(len(name)))
        # The share of the mention's own words that the title has, and that the abstract has.
        own = np.bincount(self.own.rows, index.word_idf[self.own.values] ** 2, self.own.size)
        in_title, in_abstract = (
            (o.whole - o.others) / (own[name] + 0.01) for o in (title, abstract)
        )
        squares = index.word_idf[self.in_text.values].astype(float) ** 2
        text_square = np.bincount(self.in_text.rows, squares, self.in_text.size)[self.text[name]]
        around = Surroundings(index, candidates, self.own)
        # Only the names that have candidates are worth pooling for.
        names = np.unique(name)
        near = self.nearby.take(names), np.searchsorted(names, np.arange(self.own.size))
        return {
            "context_similarity": abstract.in_text / np.sqrt(abstract.whole * text_square + 1e-12),
            "topic": around.closeness(index.topic_vectors, (self.in_text, self.text)),
            "near_kind": around.closeness(index.kind_vectors, near),
            "near_topic": around.closeness(index.topic_vectors, near),
            "abstract_in_text": np.log1p(abstract.in_text),
            "abstract_in_names": np.log1p(abstract.in_names),
            "abstract_nearby": np.log1p(abstract.nearby),
            "abstract_share": abstract.in_text / (abstract.others + 1),
            "kind_in_text": kind.in_text / (kind.others + 0.1),
            "kind_nearby": np.sqrt(kind.nearby),
            "title_in_opening": np.sqrt(title.in_opening),
            "abstract_in_opening": np.log1p(abstract.in_opening),
            "opening_topic": around.closeness(index.topic_vectors, (self.opening, self.text)),
            "number_found": (number.in_text > 0) & (number.in_text == number.others),
            "number_missing": number.in_text < number.others,
            "name_in_title": in_title,
            "name_described": np.maximum(in_title, in_abstract),
        }


@kernel
def _overlap(
    bags: Ragged,
    idf: np.ndarray,
    names: np.ndarray,
    entities: np.ndarray,
    texts: np.ndarray,
    in_text: Ragged,
    in_names: Ragged,
    opening: Ragged,
    nearby: Ragged,
    own: Ragged,
) -> np.ndarray:
    """The words around a name are marked while its candidates are read."""
    marks = np.zeros(len(idf), np.uint8)
    sums = np.zeros((6, len(names)))

    def mark(words: Ragged, row: int, bit: int, on: bool) -> None:
        for at in range(words.offsets[row], words.offsets[row + 1]):
            marks[words.values[at]] = marks[words.values[at]] & ~bit | bit * on

    def mark_around(at: int, neighbour: int, on: bool) -> None:
        name, is_end = names[at], not 0 <= neighbour < len(names)
        if is_end or names[neighbour] != name:
            mark(nearby, name, _NEARBY, on)
            mark(own, name, _OWN, on)
        if is_end or texts[names[neighbour]] != texts[name]:
            mark(in_text, texts[name], _IN_TEXT, on)
            mark(in_names, texts[name], _IN_NAMES, on)
            mark(opening, texts[name], _IN_OPENING, on)

    for at in range(len(names)):
        mark_around(at, at - 1, True)
        for place in range(bags.offsets[entities[at]], bags.offsets[entities[at] + 1]):
            word = bags.values[place]
            square, found = idf[word] ** 2, marks[word]
            sums[0, at] += square
            if not found & _OWN:
                sums[1, at] += square
                for bit in range(4):
                    sums[2 + bit, at] += square * (found >> bit & 1)
        mark_around(at, at + 1, False)
    return sums
