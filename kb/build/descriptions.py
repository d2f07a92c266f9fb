"""What is said of each entity: as terms to find it by, and as words and vectors to compare."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.buckets import Buckets, ChunkLists, to_ragged
from tablelink.kb.build.entity_types import Types
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.build.term_indexes import Inversion
from tablelink.kb.build.vocabulary import TEXT_WORDS, Vocabulary, Words
from tablelink.kb.lookup import terms
from tablelink.kb.vectors import pool
from tablelink.kb.workspace import CHUNK

_KIND_WORDS = 12
_KIND_TYPES = 4
_NEIGHBOURS = 16


class Descriptions(NamedTuple):
    build: Build
    vocabulary: Vocabulary
    words: Words
    types: Types
    out_links: ChunkLists

    def write_terms(self, names: Buckets, values: ChunkLists) -> None:
        """An entity's terms are those of its title, abstract, types, values and linked titles."""
        (source, store, work), spellings = self.build, self.words.spellings
        type_words = self.vocabulary.of("type", 0)

        def read(chunk: int) -> tuple[Part, Ragged]:
            text = self.vocabulary.of("title", chunk).then(
                self.vocabulary.of("abstract", chunk),
                type_words.gather(self.types.own[chunk]),
                self.words.titles.gather(self.out_links[chunk]),
            )
            facts = terms.word_terms(text, spellings).then(values[chunk]).as_sets()
            entity, name, split = names.read(chunk).columns
            own = Ragged.grouped(numbers(entity) % CHUNK, np.arange(len(entity)), text.size)
            listed = to_ragged(split)
            named = terms.word_terms(listed, spellings).then(terms.whole_terms(listed, spellings))
            every = facts.then(terms.as_name(named.gather(own))).as_sets()
            return {"entity_names": own.mapped(numbers(name)), "entity_terms": facts}, every

        # Most terms are listed in one of these, at 4 bytes each; a linked title has about three.
        listed = names, values.buckets, self.vocabulary.texts["abstract"].buckets
        expected = sum(rows.nbytes for rows in listed) // 4 + 3 * source["links"].rows
        by_term = Inversion(self.build, expected)

        def parts() -> Iterator[Part]:
            for part, every in work.map(read, source.chunks, "Listing terms"):
                by_term.add(every)
                yield part

        store.put_parts(parts(), work.folder)
        names.close()
        values.buckets.close()
        by_term.write("entities_by_term")

    def write_words(self) -> None:
        """What kind of thing each entity is and what is said of it, from the fields that it has."""
        (spellings, idf, vectors, titles), words_of = self.words, self.vocabulary.of
        type_words, evenly = words_of("type", 0), np.ones(len(idf), np.float32)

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
            return {
                "kind_words": kind,
                "text_words": text,
                "kind_vectors": pool(kind, vectors, evenly),
                "topic_vectors": pool(title.then(kind, text), vectors, idf),
            }

        self.build.write(describe, "Describing entities")
