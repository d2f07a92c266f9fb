"""Each entity's description: as terms for the inverted index, and as words for features."""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.buckets import ChunkLists
from tablelink.kb.build.entity_types import Types
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.build.vocabulary import TEXT_WORDS, Vocabulary, Words
from tablelink.kb.lookup import terms

_KIND_WORDS = 12
_KIND_TYPES = 4
_NEIGHBOURS = 16


class Descriptions(NamedTuple):
    build: Build
    vocabulary: Vocabulary
    words: Words
    types: Types
    out_links: ChunkLists

    def write_terms(self, values: ChunkLists) -> None:
        """An entity's terms are those of its title, abstract, types, values and linked titles."""
        type_words = self.vocabulary.of("type", 0)

        def read(chunk: int) -> Part:
            text = self.vocabulary.of("title", chunk).then(
                self.vocabulary.of("abstract", chunk),
                type_words.gather(self.types.own[chunk]),
                self.words.titles.gather(self.out_links[chunk]),
            )
            said = terms.word_terms(text, self.words.spellings)
            return {"entity_terms": said.then(values[chunk]).as_sets()}

        self.build.write(read, "Listing terms")
        values.buckets.close()

    def write_words(self) -> None:
        """What kind of thing each entity is and what is said of it, from the fields that it has."""
        (spellings, _, titles), words_of = self.words, self.vocabulary.of
        type_words = words_of("type", 0)

        def content(text: Ragged, limit: int) -> Ragged:
            return text.where(~spellings.stop[text.values]).distinct(limit)

        def describe(chunk: int) -> Part:
            title = words_of("title", chunk)
            rows = np.arange(title.size)
            typed = type_words.gather(self.types.all(chunk).take(rows, _KIND_TYPES))
            kind = words_of("qualifier", chunk).then(words_of("definition", chunk), typed)
            kind = content(kind.where(~spellings.numeral[kind.values]), _KIND_WORDS)
            neighbours = titles.gather(self.out_links[chunk].take(rows, _NEIGHBOURS))
            text = content(words_of("abstract", chunk).then(neighbours), TEXT_WORDS)
            return {"kind_words": kind, "text_words": text}

        self.build.write(describe, "Describing entities")
