"""What a slice takes along from the index, so that nothing reads the index after the join."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.kb.layout import SOURCES
from tablelink.kb.literals import TEXT, Literals
from tablelink.kb.lookup.grams import gram_shares
from tablelink.kb.lookup.retrieval import whole_names
from tablelink.kb.lookup.word_match import EXACT
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.header_kinds import HeaderKinds
from tablelink.model.tables.properties import (
    BUILT_IN,
    all_property_names,
    first_link_property,
    has_facts,
)

# Past this many, an entity's links are compared with a cell by exact name alone.
_LINKS_SPELLED = 48
# Past this many, its values count only as terms of its description.
_VALUES = 1024
_NAMED_PER_CELL = 8


class Bags(NamedTuple):
    """Lists of numbers, with a weight for each."""

    offsets: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, lists: Ragged, weights: np.ndarray | None = None) -> Self:
        """`weights` are by value; without them all weigh 1."""
        own = np.ones(len(lists.values), "f4") if weights is None else weights.take(lists.values)
        return cls(lists.offsets, lists.values.astype(np.int32, copy=False), own)

    @property
    def lists(self) -> Ragged:
        return Ragged(self.offsets, self.values)


class KbProfile(NamedTuple):
    """All that the model knows of a KB as a whole. It is coarse, so that it identifies no KB."""

    digits: float
    has_links: bool
    has_facts: bool
    # It is small, and has many names for each entity.
    is_thesaurus: bool

    @classmethod
    def of(cls, index: Index) -> Self:
        info = index.store.info
        names = info["names"] / len(index)
        digits = float(np.log10(len(index)).clip(2, 5))
        return cls(digits, info["links"] > 0, has_facts(index), names > 3 and digits < 5)


@dataclass(frozen=True)
class Facts:
    """Some entities' values and linked titles, and the entities that a slice's cells name."""

    # By entity: positions in `texts`, sorted by property, and the property (properties.py) of each.
    listed: Ragged
    property: np.ndarray
    # The folded values that are numbered `values` in the index, and then the titles of `linked`.
    texts: pa.Array
    literals: Literals
    values: np.ndarray
    linked: np.ndarray
    property_names: list[str]
    # By cell: the entities that it names, and the properties by which others link to those.
    named: Ragged
    named_as: Ragged

    @classmethod
    def of(cls, index: Index, encoded: Encoded, entities: np.ndarray, links: Bags) -> Self:
        held = index.values.places(entities, _VALUES)
        held = held.where(~index.is_added_property[index.value_properties[held.values]])
        value_at, firsts = number_groups(stored := index.values.values[held.values])
        values, first_link = stored[firsts], first_link_property(index)
        named_links = Ragged(links.offsets, np.arange(len(links.values)))
        named_links = named_links.where(_is_named(index)[links.weights - first_link])
        named_links = named_links.take(np.arange(len(entities)), _LINKS_SPELLED)
        title_at, firsts = number_groups(targets := links.values[named_links.values])
        owner = np.append(held.rows, named_links.rows)
        kinds = index.value_properties[held.values] + len(BUILT_IN)
        kinds = np.append(kinds, links.weights[named_links.values]).astype(np.int32)
        order = np.argsort(owner.astype(np.int64) << 32 | kinds, kind="stable")
        listed = np.append(value_at, title_at + len(values))[order]
        linked = targets[firsts]

        cells, texts = encoded.cells, encoded.texts
        is_asked = (cells.literals.kind == TEXT) & has_facts(index)
        words = texts.words.take(cells.first + np.arange(len(cells.field)))
        named = whole_names(index, words.where(is_asked[words.rows]), texts.lexicon.spellings)
        named = named.take(np.arange(named.size), _NAMED_PER_CELL).mapped(index.name_entity)
        roles = index.roles.gather(named.take(np.arange(named.size), 2))
        roles = roles.where(roles.values % 2 == 1)
        return cls(
            Ragged.of_lengths(held.lengths + named_links.lengths, listed),
            kinds[order],
            pa.concat_arrays([index.value_folded.take(values), index.entity_title.take(linked)]),
            index.literals.take(values).then(Literals.of_texts(len(linked))),
            values,
            linked,
            all_property_names(index),
            named,
            Ragged(roles.offsets, (roles.values // 2 + first_link).astype(np.int32)),
        )


@dataclass(frozen=True)
class Entities:
    """The index's columns (kb/index.py) for some entities. Words keep their numbers there."""

    # Sorted. Everywhere else in a slice, an entity is a position in this.
    number: np.ndarray
    title: pa.Array
    popularity: np.ndarray
    # Weighted by IDF.
    title_words: Bags
    kind_words: Bags
    text_words: Bags
    # The first words of those three together.
    opening: Bags
    types: Bags
    roles: Bags
    sources: Bags
    # The weight of a link is its property.
    links: Bags
    terms: Ragged
    term_norms: np.ndarray
    value_counts: np.ndarray
    name_counts: np.ndarray
    kind_vectors: np.ndarray
    topic_vectors: np.ndarray

    @classmethod
    def of(cls, index: Index, entities: np.ndarray) -> Self:
        links, idf = index.out_links.places(entities), index.word_idf
        properties = index.out_properties.take(links.values) + np.int32(first_link_property(index))
        whole_title = index.title_words.take(entities)
        title = whole_title.distinct(32)
        kind, text = index.kind_words.take(entities), index.text_words.take(entities)
        every = np.arange(len(entities))
        return cls(
            entities,
            index.entity_title.take(entities),
            index.popularity.take(entities),
            Bags.of(title, idf),
            Bags.of(kind, idf),
            Bags.of(text, idf),
            Bags.of(title.take(every, 8).then(kind.take(every, 6), text.take(every, 12)), idf),
            Bags.of(index.all_types.take(entities), _type_idf(index)),
            Bags.of(index.roles.take(entities)),
            Bags.of(index.in_links.take(entities, SOURCES)),
            Bags(*links.mapped(index.out_links.values), properties.astype(np.int32, copy=False)),
            index.entity_terms.take(entities),
            index.entities_by_term.norms(entities),
            index.values.lengths_at(entities),
            index.entity_names.lengths_at(entities),
            index.pooled(kind, by_idf=False),
            index.pooled(whole_title.then(kind, text), by_idf=True),
        )


@dataclass(frozen=True)
class Records:
    """A pair is a query and an entity. The candidates of a query's mentions share its pairs."""

    kb: KbProfile
    entities: Entities
    facts: Facts
    header_kinds: HeaderKinds
    # By candidate.
    pair: np.ndarray
    # By pair, in the order of their queries: its first candidate, its entity, the name by which
    # that was found, and the `gram_shares` of that name with the query and with the query's head.
    candidate: np.ndarray
    entity: np.ndarray
    name: pa.Array
    name_words: Ragged
    gram_shares: np.ndarray
    head_gram_shares: np.ndarray
    # The index's numbers of all these words, in order, with their vectors.
    words: np.ndarray
    vectors: np.ndarray
    # By word of the slice's lexicon; 0 for one that the KB lacks.
    lexicon_vectors: np.ndarray

    @classmethod
    def of(cls, index: Index, encoded: Encoded, candidates: np.ndarray) -> Self:
        query = encoded.layout.query[candidates["mention"]]
        pair, candidate = number_groups(query, candidates["entity"])
        query, name = query[candidate], candidates["name"][candidate]
        entity, firsts = number_groups(numbered := candidates["entity"][candidate])
        entities = Entities.of(index, numbered[firsts])
        name_words = index.name_words.take(name)

        inexact = np.flatnonzero(candidates["found"][candidate] & EXACT == 0)
        head, texts = query[inexact] + len(encoded.written), encoded.texts
        has_head = texts.words.lengths_at(head) > 0
        rows, headed = np.append(query[inexact], head[has_head]), inexact[has_head]
        names = name[np.append(inexact, headed)]
        found = gram_shares(texts.folded, rows, index.name_text, names, index.gram_idf)
        shares = np.ones((2, 2, len(name)), np.float32)
        shares[..., inexact] = found[..., : len(inexact)]
        head_shares = shares.copy()
        head_shares[..., headed] = found[..., len(inexact) :]

        is_used = np.zeros(len(index.word_idf), bool)
        for used in (name_words, entities.kind_words, entities.text_words):
            is_used[used.values] = True
        words, known = np.flatnonzero(is_used).astype(np.int32), texts.lexicon.number
        return cls(
            KbProfile.of(index),
            entities,
            Facts.of(index, encoded, entities.number, entities.links),
            HeaderKinds.of(index, encoded.header.mapped(texts.lexicon.number)),
            pair,
            candidate,
            entity,
            index.name_text.take(name),
            name_words,
            shares,
            head_shares,
            words,
            index.word_vectors.take(words, axis=0),
            index.word_vectors.take(known, axis=0) * (known >= 0)[:, None],
        )

    def take(self, candidates: np.ndarray) -> Self:
        """For these candidates alone."""
        pair, candidate = number_groups(self.pair[candidates])
        at = self.pair[candidates[candidate]]
        return replace(
            self,
            pair=pair,
            candidate=candidate,
            entity=self.entity[at],
            name=self.name.take(at),
            name_words=self.name_words.take(at),
            gram_shares=self.gram_shares[..., at],
            head_gram_shares=self.head_gram_shares[..., at],
        )

    def vector_rows(self, words: Ragged) -> Ragged:
        """From the index's numbers of words to their positions in `words`."""
        return Ragged(words.offsets, self.words.searchsorted(words.values))


@lru_cache(maxsize=4)
def _type_idf(index: Index) -> np.ndarray:
    return (1 - np.log(index.type_counts.clip(1)) / np.log(len(index) + 10)).astype(np.float32)


@lru_cache(maxsize=4)
def _is_named(index: Index) -> np.ndarray:
    """By property of links."""
    return numbers(pc.binary_length(index.property_names)) > 0
