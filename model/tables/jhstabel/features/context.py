"""A candidate's title, description and facts against its mention's header, page and row."""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, slot, subroutine
from tablelink.kb.vectors import cosines, pool
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Bags, Records

# The parts of a context. A word that is in several counts for the first.
_OWN, _HEADER, _PAGE, _ROW = range(4)
# A context's words and its terms are hashed into this many slots, and fill a quarter at most.
_SLOTS = 512


class _Contexts(NamedTuple):
    """Texts as words or as terms, of which those that the KB lacks are -1."""

    texts: Bags
    # By mention: the rows of `texts` that it has, and each one's part.
    rows: Ragged
    parts: np.ndarray


def add_topics(encoded: Encoded, records: Records, query: np.ndarray, pairs: np.ndarray) -> None:
    """By word vectors. `query` and the features `pairs` are by pair."""
    entities, entity, kinds = records.entities, records.entity, records.header_kinds
    column, table = encoded.layout.query_columns[query], encoded.layout.query_tables[query]
    vectors = records.lexicon_vectors, encoded.texts.lexicon.idf
    header, page = pool(encoded.header, *vectors), pool(encoded.page, *vectors)
    pairs["header_like_kind"] = cosines(header, column, entities.kind_vectors, entity)
    pairs["page_like_topic"] = cosines(page, table, entities.topic_vectors, entity)
    fit = cosines(kinds.vectors, column, entities.kind_vectors, entity)
    purity = kinds.purity[column]
    fit[np.isnan(purity) | (entities.kind_words.lists.lengths[entity] == 0)] = np.nan
    pairs["header_fit"], pairs["header_kind_purity"] = fit, np.log(purity)
    pairs["header_contradicts"] = (kinds.cohesion[column] - fit) * purity


def add_overlaps(encoded: Encoded, records: Records, groups: Ragged, features: np.ndarray) -> None:
    """By shared words and terms. `groups` holds each mention's entities."""
    layout, cells, entities = encoded.layout, encoded.cells, records.entities
    words, lexicon, every = encoded.words, encoded.texts.lexicon, np.arange(groups.size + 1)
    own, header, page = (Ragged(every, rows) for rows in encoded.text_rows())
    row = Ragged(cells.of_mention.offsets, cells.of_mention.values + cells.first)
    own_cell = Ragged(every, cells.own + cells.first).where(cells.own >= 0)
    rows, parts = Ragged.labelled([own, header, page, own_cell, row])
    bags = Bags(*words.mapped(lexicon.number), lexicon.idf[words.values])
    terms = np.where(encoded.term_counts > 0, encoded.terms.values, np.int32(-1))
    term_rows, term_parts = Ragged.labelled([own, row])
    _overlap(
        _Contexts(bags, rows, np.minimum(parts, _ROW)),
        _Contexts(
            Bags(encoded.terms.offsets, terms, np.square(encoded.term_idf)), term_rows, term_parts
        ),
        groups,
        (entities.title_words, entities.kind_words, entities.text_words),
        entities.terms,
        entities.term_norms,
        np.empty((4, _SLOTS), np.int32),
        np.empty((6, 5)),
        features,
    )
    features["page_words"] = encoded.page.lengths[layout.table][groups.rows]


@subroutine
def _hash_context(
    contexts: _Contexts, mention: int, table: np.ndarray, places: np.ndarray, totals: np.ndarray
) -> int:
    """Files each value under its position and part, sums weights by part, and counts the row's.

    What the KB lacks counts only for the mention itself.
    """
    table[:] = -1
    totals[:] = 0
    texts, count, in_row = contexts.texts, 0, 0
    for listed in range(contexts.rows.offsets[mention], contexts.rows.offsets[mention + 1]):
        row, part = contexts.rows.values[listed], contexts.parts[listed]
        for at in range(texts.offsets[row], texts.offsets[row + 1]):
            value = texts.values[at]
            free = slot(table, value)
            is_new = (value >= 0) & (table[free] < 0) & (4 * count < _SLOTS)
            if is_new:
                table[free], places[free], count = value, 4 * at + part, count + 1
            totals[part] += texts.weights[at] * (is_new | (value < 0) & (part == _OWN))
            in_row += (is_new | (value < 0)) & (part == _ROW)
    return in_row


@subroutine
def _share(
    offsets: np.ndarray,
    values: np.ndarray,
    entity: int,
    table: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    shared: np.ndarray,
) -> None:
    """The weight by part of what an entity shares with a context, then the largest in the page."""
    shared[:] = 0
    for at in range(offsets[entity], offsets[entity + 1]):
        free = slot(table, values[at])
        if table[free] >= 0:
            weight = weights[places[free] >> 2]
            shared[places[free] & 3] += weight
            if places[free] & 3 == _PAGE and weight > shared[4]:
                shared[4] = weight


@bare_kernel
def _overlap(
    words: _Contexts,
    terms: _Contexts,
    groups: Ragged,
    described: tuple[Bags, Bags, Bags],
    said: Ragged,
    norms: np.ndarray,
    tables: np.ndarray,
    sums: np.ndarray,
    features: np.ndarray,
) -> None:
    title, kind, text, facts = sums[0], sums[1], sums[2], sums[3]
    word_totals, term_totals, word_weights = sums[4], sums[5], words.texts.weights
    for mention in range(len(groups.offsets) - 1):
        if groups.offsets[mention] == groups.offsets[mention + 1]:
            continue
        row_words = _hash_context(words, mention, tables[0], tables[1], word_totals)
        _hash_context(terms, mention, tables[2], tables[3], term_totals)
        own_terms, row_terms = term_totals[0], term_totals[1]
        for candidate in range(groups.offsets[mention], groups.offsets[mention + 1]):
            entity, row = groups.values[candidate], features[candidate]
            for at in range(3):
                offsets, values, _ = described[at]
                _share(offsets, values, entity, tables[0], tables[1], word_weights, sums[at])
            _share(said[0], said[1], entity, tables[2], tables[3], terms.texts.weights, facts)
            unexplained = title[_OWN] + title[_HEADER] + title[_PAGE] + title[_ROW]
            for at in range(described[0].offsets[entity], described[0].offsets[entity + 1]):
                unexplained -= described[0].weights[at]
            row.mention_in_title = title[_OWN] / (word_totals[_OWN] + 0.01)
            row.page_in_title, row.row_in_title = title[_PAGE], title[_ROW]
            row.title_unexplained, row.row_words = unexplained, row_words
            row.header_in_kind = kind[_HEADER]
            row.rarest_page_in_text = text[4]
            row.context_in_text = text[_HEADER] + text[_PAGE] + text[_ROW]
            row.facts_terms = facts[1]
            row.facts_terms_possible, row.facts_terms_share = (
                row_terms,
                facts[1] / (row_terms + 0.2),
            )
            length = np.sqrt((own_terms + row_terms) * norms[entity] + 0.01)
            row.facts_terms_cosine = (facts[0] + facts[1]) / length
            row.mention_in_facts = facts[0] / (own_terms + 0.01)
