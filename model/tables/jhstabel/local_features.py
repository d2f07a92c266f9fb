"""The pruner's features of a candidate by itself: its name, popularity and fit with the cell.

No feature belongs to a particular entity, type or word, so the same trees serve any KB.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA, Indel
from rapidfuzz.process import cpdist

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import IMPLIED
from tablelink.kb.lookup.similar import name_cosines
from tablelink.kb.vectors import pool
from tablelink.kb.words import fold_all
from tablelink.model.features.lookup_features import lookup_features
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.habit_features import coverage_features, difference_habits
from tablelink.model.tables.jhstabel.header_features import header_features
from tablelink.model.tables.jhstabel.kernels import cosines, leads, overlaps
from tablelink.model.tables.jhstabel.row_features import Features, term_features
from tablelink.model.tables.jhstabel.spelling_features import spelling_features
from tablelink.model.tables.layout import number_groups

_COMPARED_WITH_RIVALS = (
    "match",
    "popularity",
    "title_likeness",
    "name_likeness",
    "title_unexplained",
    "context_in_text",
    "header_like_kind",
    "header_fit",
    "gram_cosine",
    "joined_gram_cosine",
    "head_gram_cosine",
    "code_shared",
    "entity_names",
    "mention_in_names",
    "name_meaning",
    "unexcused_missing",
    "row_in_title",
    "row_in_text",
    "page_in_text",
    "types_coverage",
    "words_coverage_total",
    "sources_coverage",
)
_CONJOINED = "[a-z]( and | & |-)[A-Z]"
# As in "T?bingen", from a file that was read in the wrong encoding.
_LOST_LETTER = "[?\ufffd][a-z]"


def local_features(
    context: Context, candidates: pa.Table, groups: Ragged, index: Index
) -> Features:
    """`groups` holds the entities of each mention's `candidates`."""
    features = _name_features(context, candidates, groups, index)
    features |= _context_features(context, groups, index)
    features |= header_features(context, groups, index)
    features |= term_features(context, groups, index)
    features |= _qualifier_features(groups, features)
    features |= {
        f"{name}_lead": leads(groups.offsets, features[name].astype(np.float32))
        for name in _COMPARED_WITH_RIVALS
    }
    # Case and punctuation only tell candidates apart; they say nothing about NIL.
    del features["title_likeness"]
    rows = groups.rows
    mentions = _mention_features(context, groups, features, index)
    features |= {name: values[rows] for name, values in mentions.items()}
    return features | kb_features(index, len(rows))


def _qualifier_features(groups: Ragged, known: Features) -> Features:
    """Beside "Indiana", "Oxford" is all of "Oxford, Indiana", and speaks against other Oxfords."""
    qualified = known["exact"] & (known["row_in_title"] > 0) & (known["title_unexplained"] > -0.01)
    best = Ragged(groups.offsets, known["facts_terms"] * qualified).maxima(0)[groups.rows]
    return {
        "row_qualifies": qualified * known["row_in_title"],
        "row_qualifies_rival": ~qualified * (best - known["facts_terms"]).clip(0),
    }


def kb_features(index: Index, size: int) -> Features:
    """A loose match is likelier right in a small catalogue than in an encyclopedia.

    They are coarse, so that the trees cannot tell one KB of their training from another.
    """
    values = {
        "kb_size": np.log10(len(index)).clip(2, 5) // 1,
        "kb_links": index.info["links"] > 0,
        "kb_aliases": index.info["names"] > 1.5 * len(index),
        "kb_thesaurus": index.info["names"] > 3 * len(index) and len(index) < 10**5,
    }
    return {name: np.full(size, value) for name, value in values.items()}


def _name_features(
    context: Context, candidates: pa.Table, groups: Ragged, index: Index
) -> Features:
    features = lookup_features(index, candidates)
    features["column_implies"] = numbers(candidates["found"]) & IMPLIED > 0
    features["match_rank"] = Ragged(groups.offsets, features["match"]).ranks(12)

    rows, exact = groups.rows, features["exact"]
    # A KB's popularity may be in any unit, so only its ratios mean the same in all.
    popularity = exact * (index.popularity[groups.values] + 1e-3)
    features["popularity_share"] = popularity / (np.bincount(rows, popularity)[rows] + 1e-9)
    features["exact_titles"] = np.bincount(rows, exact & features["is_title"])[rows]
    full_name = exact & (features["is_title"] | features["is_alias"])
    features["exact_full_names"] = np.bincount(rows, full_name)[rows] - full_name
    features["entity_names"] = np.log1p(index.entity_names.lengths_at(groups.values))

    query = context.layout.query[groups.rows]
    pairs, firsts = number_groups(query, groups.values)
    name = numbers(candidates["name"])
    for feature, own, stored, listed, scorer in (
        ("title_likeness", context.texts, index.entity_title, groups.values, Indel),
        ("name_likeness", context.folded, index.name_text, name, OSA),
    ):
        left = own.to_numpy(zero_copy_only=False)[query[firsts]].tolist()
        right = stored.take(listed[firsts]).to_numpy(zero_copy_only=False).tolist()
        features[feature] = cpdist(left, right, scorer=scorer.normalized_similarity)[pairs]
    features["name_words"] = index.name_words.lengths_at(name)
    spelled = spelling_features(context.folded, query[firsts], name[firsts], index)
    heads = fold_all(split_title(text)[0] or text for text in context.texts.to_pylist())
    cut = firsts[is_cut := numbers(pc.not_equal(heads, context.folded))[query[firsts]]]
    spelled["head_gram_cosine"] = (spelled["gram_cosine"] + spelled["joined_gram_cosine"]) / 2
    spelled["head_gram_cosine"][is_cut] = name_cosines(index, heads, query[cut], name[cut])
    # Brackets say which bearer of a name this is. What follows a comma may make it another thing.
    titles = index.entity_title.take(groups.values[firsts])
    spelled["title_bracketed"] = numbers(pc.ends_with(titles, ")"))
    queries, entities = query[firsts], groups.values[firsts]
    by_query = Ragged.of_lengths(np.bincount(queries), features["match"][firsts])
    is_best = by_query.ranks(1) == 0
    spelled |= difference_habits(context, queries, entities, name[firsts], is_best, index)
    alike = features["mention_alike"][firsts]
    spelled |= coverage_features(context.layout, queries, entities, alike, index)
    mention = pool(context.own, context.vectors, context.lexicon.idf)
    named = pool(index.name_words.take(name[firsts]), index.word_vectors, index.word_idf)
    spelled["name_meaning"] = cosines(mention, query[firsts], named, np.arange(len(firsts)))
    return features | {feature: values[pairs] for feature, values in spelled.items()}


def _context_features(context: Context, groups: Ragged, index: Index) -> Features:
    layout, lexicon, entities, rows = context.layout, context.lexicon, groups.values, groups.rows
    words, label = Ragged.labelled(context.parts(np.arange(groups.size)))
    known = lexicon.number[words.values] >= 0
    label, words = label[known], words.where(known)
    numbered, idf = words.mapped(lexicon.number), lexicon.idf[words.values]
    title, kind, text = (
        overlaps(numbered, label, idf, groups, bags)
        for bags in (index.title_words, index.kind_words, index.text_words)
    )
    titles = index.title_words.take(entities)
    title_idf = np.bincount(titles.rows, index.word_idf[titles.values], len(entities))
    own_idf = np.bincount(context.own.rows, lexicon.idf[context.own.values], context.own.size)
    own_idf = own_idf[layout.query[rows]] + 0.01

    def vectors(bags: Ragged) -> np.ndarray:
        return pool(bags, context.vectors, lexicon.idf)

    header, column = vectors(context.header), layout.column[rows]
    page, table = vectors(context.page), layout.table[rows]
    return {
        "mention_in_title": title[0, 0] / own_idf,
        "header_in_title": title[0, 1],
        "page_in_title": title[0, 2],
        "row_in_title": title[0, 3],
        "title_unexplained": title[0].sum(axis=0) - title_idf,
        "title_words": titles.lengths,
        "header_in_kind": kind[0, 1],
        "context_in_kind": kind[0, 2] + kind[0, 3],
        "mention_in_text": text[0, 0] / own_idf,
        "header_in_text": text[0, 1],
        "page_in_text": text[0, 2],
        "rarest_page_in_text": text[1, 2],
        "row_in_text": text[0, 3],
        "rarest_row_in_text": text[1, 3],
        "context_in_text": text[0, 1:].sum(axis=0),
        "kind_words": index.kind_words.lengths_at(entities),
        "text_words": index.text_words.lengths_at(entities),
        "header_like_kind": cosines(header, column, index.kind_vectors, entities),
        "header_like_topic": cosines(header, column, index.topic_vectors, entities),
        "page_like_kind": cosines(page, table, index.kind_vectors, entities),
        "page_like_topic": cosines(page, table, index.topic_vectors, entities),
        "row_like_topic": cosines(vectors(context.row), rows, index.topic_vectors, entities),
        "column_like_topic": cosines(
            vectors(context.column), column, index.topic_vectors, entities
        ),
    }


def _mention_features(
    context: Context, groups: Ragged, candidates: Features, index: Index
) -> Features:
    """What is the same for all of a mention's candidates, and so weighs them against NIL."""
    layout, own, lexicon, rows = context.layout, context.own, context.lexicon, groups.rows
    column, table = layout.column[layout.first_mentions], layout.table[layout.first_mentions]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values, groups.size)[layout.first_mentions]

    def over_words(values: np.ndarray) -> np.ndarray:
        return np.bincount(own.rows, values[own.values], own.size) / np.maximum(own.lengths, 1)

    def mean(group: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (np.bincount(group, values) / np.bincount(group))[group]

    namesakes, unknown = total(candidates["exact"]), over_words(lexicon.number < 0)
    closest = Ragged(groups.offsets, candidates["gram_cosine"]).maxima(0)[layout.first_mentions]
    # On a page about 1986, "Dallas" may be Dallas's season of 1986, whether the KB has that or not.
    specific = (candidates["mention_alike"] > 0.9) & (candidates["name_in_context"] > 0.2)
    by_query = {
        "mention_words": own.lengths,
        "mention_length": numbers(pc.utf8_length(context.texts)),
        "mention_idf": over_words(lexicon.idf),
        "mention_unknown": unknown,
        "mention_numerals": over_words(lexicon.spellings.numeral),
        "mention_lost_letters": numbers(pc.count_substring_regex(context.texts, _LOST_LETTER)),
        "mention_conjoined": numbers(pc.match_substring_regex(context.texts, _CONJOINED)),
        "mention_count": total(candidates["count"]),
        "mention_repeats": np.bincount(layout.query),
        "namesakes": namesakes,
        "column_size": np.bincount(column)[column],
        "column_named": mean(column, namesakes > 0),
        "column_respelled": mean(column, total(candidates["respelled"]) > 0),
        "table_named": mean(table, namesakes > 0),
        "table_unknown": mean(table, unknown),
        "column_gram_cosine": mean(column, closest),
        "column_specific": mean(column, total(specific) > 0),
        "page_words": context.page.lengths[table],
        "page_numerals": context.page.mapped(lexicon.spellings.numeral).maxima(0)[table],
    }
    features = {name: values.astype(np.float32)[layout.query] for name, values in by_query.items()}
    whole_cells = mean(layout.table, context.cell_share > 0.9)
    return features | {
        "row_words": context.row.lengths,
        "mention_cell_share": context.cell_share,
        # The model knows cut cells only from encyclopedias, and would take a catalogue for one.
        "table_cell_share": whole_cells if index.info["links"] else np.ones_like(whole_cells),
    }
