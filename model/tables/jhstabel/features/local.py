"""The first pass's features: a candidate's name, popularity and fit with cell and column."""

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.build.name_table import ALIAS, TITLE
from tablelink.kb.lookup.word_match import EXACT, GIVEN, MEASURES, MENTION_WORDS
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.jhstabel.features.context import add_overlaps, add_topics
from tablelink.model.tables.jhstabel.features.matrix import (
    LOCAL,
    NEARNESS,
    add_leads,
    as_matrix,
    names_of,
)
from tablelink.model.tables.jhstabel.features.spelling import add_spelling
from tablelink.model.tables.jhstabel.features.votes import FITTING, Voters, coverage

_COPIED = [name for name in ("prior", "match", *MEASURES) if name in names_of(LOCAL)]
_ENCODERS = names_of(LOCAL).index(names_of(NEARNESS)[0])


def local_features(
    encoded: Encoded,
    records: Records,
    candidates: np.ndarray,
    groups: Ragged,
    nearness: np.ndarray | None = None,
) -> np.ndarray:
    """LOCAL for each of the CANDIDATEs. `groups` holds each mention's entities."""
    found = candidates.take(records.candidate)
    query, pairs = encoded.layout.query[found["mention"]], np.empty(len(found), LOCAL)
    by_query = Ragged.of_lengths(np.bincount(query, minlength=len(encoded.written)), query)
    _add_lookup(records, found, by_query, pairs)
    add_spelling(encoded, records, query, pairs)
    add_topics(encoded, records, query, pairs)
    _add_held_words(encoded, found["held"], query, pairs)
    _add_coverage(encoded, records, found, query, pairs)
    _add_table(encoded, records, found, by_query, pairs)

    features = pairs.take(records.pair)
    add_overlaps(encoded, records, groups, features)
    features["mention_cell_share"] = encoded.cell_share[groups.rows]
    encoders = as_matrix(features)[:, _ENCODERS : _ENCODERS + len(names_of(NEARNESS))]
    encoders[:] = np.nan if nearness is None else as_matrix(nearness)
    # Lookup did not find these, so nothing is known of their names.
    as_matrix(features)[candidates["found"] & GIVEN > 0] = np.nan
    add_leads(groups, features)
    return features


def _add_lookup(records: Records, found: np.ndarray, by_query: Ragged, pairs: np.ndarray) -> None:
    entities, entity, query = records.entities, records.entity, by_query.values
    for name in _COPIED:
        pairs[name] = found[name]
    exact, is_title = found["found"] & EXACT > 0, found["origin"] & TITLE > 0
    pairs["exact"], pairs["is_title"] = exact, is_title
    pairs["is_alias"] = found["origin"] & ALIAS > 0
    pairs["entity_names"] = np.log1p(entities.name_counts)[entity]
    pairs["count"] = np.log1p(found["count"])
    pairs["match_rank"] = Ragged(by_query.offsets, found["match"]).ranks(12)
    pairs["popularity"] = np.log1p(popularity := entities.popularity[entity])
    # A KB's popularity may be in any unit, so only its ratios mean the same in all.
    popularity = exact * (popularity + 1e-3)
    pairs["popularity_share"] = popularity / (np.bincount(query, popularity)[query] + 1e-9)
    pairs["namesakes"] = np.bincount(query, exact)[query]
    pairs["title_words"] = entities.title_words.lists.lengths[entity]
    pairs["text_words"] = entities.text_words.lists.lengths[entity]
    pairs["facts_held"] = np.minimum(entities.value_counts, 6)[entity]


def _add_held_words(
    encoded: Encoded, held: np.ndarray, query: np.ndarray, pairs: np.ndarray
) -> None:
    """The IDF of the query's words that are in any of the entity's names."""
    own, lexicon = encoded.texts.words.take(query, MENTION_WORDS), encoded.texts.lexicon
    owner, idf = own.rows, (lexicon.idf * ~lexicon.spellings.stop)[own.values]
    is_held = held[owner] >> np.arange(len(owner)) - own.offsets[owner] & 1
    pairs["shared_idf"] = shared = np.bincount(owner, idf * is_held, len(query))
    pairs["mention_in_names"] = shared / (np.bincount(owner, idf, len(query)) + 1e-6)


def _add_coverage(
    encoded: Encoded, records: Records, found: np.ndarray, query: np.ndarray, pairs: np.ndarray
) -> None:
    """How many of the column's other queries have a fitting candidate that is like this one.

    This needs no scores, so a reading of the whole column that is unlikely cell by cell, such as
    clubs that go by the names of their towns, is not lost in the first pass.
    """
    entities, is_fitting = records.entities, found["mention_alike"] > FITTING
    voters = Voters.of(encoded.layout.query_columns, query, records.entity, is_fitting)
    types, words = coverage(voters, entities.types, 8), coverage(voters, entities.opening, 26)
    pairs["types_coverage"], pairs["types_coverage_total"] = types
    pairs["words_coverage"], pairs["words_coverage_total"] = words
    pairs["sources_coverage"] = coverage(voters, entities.sources, 12)[0]


def _add_table(
    encoded: Encoded, records: Records, found: np.ndarray, by_query: Ragged, pairs: np.ndarray
) -> None:
    """What is the same for all of a query's candidates, and so weighs them against NIL."""
    layout, own, query, kb = encoded.layout, encoded.own, by_query.values, records.kb
    column, table = layout.query_columns, layout.query_tables

    def mean(group: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (np.bincount(group, values) / np.bincount(group))[group]

    def over_words(values: np.ndarray) -> np.ndarray:
        return np.bincount(own.rows, values[own.values], own.size) / np.maximum(own.lengths, 1)

    is_named = np.bincount(query, pairs["exact"], own.size) > 0
    closest = Ragged(by_query.offsets, pairs["gram_cosine"]).maxima(0)
    # On a page about 1986, "Dallas" may be Dallas's season of 1986, whether the KB has that or not.
    is_specific = (found["mention_alike"] > 0.9) & (found["name_in_context"] > 0.2)
    whole_cells = mean(layout.table, encoded.cell_share > 0.9)[layout.first_mentions]
    features = {
        "mention_words": own.lengths,
        "table_unknown": mean(table, over_words(encoded.texts.lexicon.number < 0)),
        "mention_idf": over_words(encoded.texts.lexicon.idf),
        "mention_length": Ragged.of_strings(encoded.written).lengths,
        "column_size": np.bincount(column)[column],
        "column_named": mean(column, is_named),
        "table_named": mean(table, is_named),
        "column_gram_cosine": mean(column, closest),
        "column_specific": mean(column, np.bincount(query, is_specific, own.size) > 0),
        # The model knows cut cells only from encyclopedias, and would take a catalogue for one.
        "table_cell_share": whole_cells if kb.has_links else np.ones(own.size),
    }
    for name, values in features.items():
        pairs[name] = values[query]
    pairs["kb_size"], pairs["kb_links"] = kb.digits // 1, kb.has_links
    pairs["kb_thesaurus"] = kb.is_thesaurus
