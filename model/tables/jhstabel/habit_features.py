"""What a column's other mentions could be, and how they differ from their names as a rule.

These need no scores, so a reading of the whole column that is unlikely cell by cell, such as clubs
that go by the names of their towns, is not lost in the first pass.
"""

import numpy as np

from tablelink.common.ragged import Ragged, kernel, offsets_of, slot, slots_for
from tablelink.kb.index import Index
from tablelink.kb.lookup.terms import as_name, word_terms
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.row_features import Features
from tablelink.model.tables.layout import Layout, number_groups

# A difference is half excused once this many other mentions have it too.
_HALF_EXCUSED = 1.5
_FITTING = 0.6


def difference_habits(
    context: Context,
    queries: np.ndarray,
    entities: np.ndarray,
    names: np.ndarray,
    is_best: np.ndarray,
    index: Index,
) -> Features:
    """For pairs of a query and an entity with its name: the words that only one side has.

    One that the column's other queries lack or add too, beside their best names, counts for less.
    """
    layout, inverted = context.layout, index.entities_by_term
    column = layout.column[layout.first_mentions][queries]

    def unexcused(words: Ragged, idf: np.ndarray) -> Ragged:
        same, _ = number_groups(column[words.rows], words.values)
        own = is_best[words.rows]
        others = np.bincount(same, own)[same] - own
        return Ragged(words.offsets, idf * _HALF_EXCUSED / (_HALF_EXCUSED + others))

    hashes = as_name(word_terms(context.own, context.lexicon.spellings))
    terms, counts = inverted.find(hashes.values)
    asked = hashes.places(queries)
    held = inverted.items.find(terms[asked.values], entities[asked.rows]) >= 0
    held &= counts[asked.values] > 0
    idf = inverted.idf(counts)[asked.values]
    shared = np.bincount(asked.rows, idf * held, asked.size)
    missing = unexcused(asked.where(~held).mapped(hashes.values), idf[~held])
    added = index.name_words.take(names).without(
        context.own.mapped(context.lexicon.number).take(queries)
    )
    extra = unexcused(added, index.word_idf[added.values])
    features = {
        "mention_in_names": shared / (np.bincount(asked.rows, idf, asked.size) + 1e-6),
        "shared_idf": shared,
    }
    for name, words in (("missing", missing), ("extra", extra)):
        total = np.bincount(words.rows, words.values, words.size)
        features[f"unexcused_{name}"] = total / (total + shared + 1e-6)
        features[f"rarest_unexcused_{name}"] = words.maxima(0)
    return features


def coverage_features(
    layout: Layout, queries: np.ndarray, entities: np.ndarray, alike: np.ndarray, index: Index
) -> Features:
    """For pairs of a query and an entity: how many other queries have a fitting one like it.

    `alike` is the share of the query that the entity's name holds.
    """
    types = index.all_types.take(entities, 8)
    specific = 1 - np.log(index.type_counts[types.values]) / np.log(len(index) + 10)
    words = index.title_words.take(entities, 8).then(
        index.kind_words.take(entities, 6), index.text_words.take(entities, 12)
    )
    sources = index.in_links.take(entities, 12)
    features = {}
    for name, bags, weights in (
        ("types", types, specific),
        ("words", words, index.word_idf[words.values]),
        ("sources", sources, np.ones(len(sources.values))),
    ):
        features[f"{name}_coverage"], features[f"{name}_coverage_total"] = _covered(
            layout, queries, alike, bags, weights
        )
    return features


def title_coverage(layout: Layout, groups: Ragged, alike: np.ndarray, index: Index) -> np.ndarray:
    """The same by titles alone, for each mention's entities."""
    queries = layout.query[groups.rows]
    pairs, firsts = number_groups(queries, groups.values)
    words = index.title_words.take(groups.values[firsts], 8)
    covered = _covered(layout, queries[firsts], alike[firsts], words, index.word_idf[words.values])
    return covered[1, pairs]


def _covered(
    layout: Layout, queries: np.ndarray, alike: np.ndarray, bags: Ragged, weights: np.ndarray
) -> np.ndarray:
    columns = offsets_of(np.bincount(layout.column[layout.first_mentions]))
    voters = offsets_of(np.bincount(queries, minlength=len(layout.first_mentions)))
    return _coverage(columns, voters, alike > _FITTING, bags, weights.astype(np.float32))


@kernel
def _coverage(
    columns: np.ndarray, voters: np.ndarray, fitting: np.ndarray, bags: Ragged, weights: np.ndarray
) -> np.ndarray:
    """[2, item]: the largest w s, and Σ w s², over its bag.

    s is the share of its column's voters, less one, that have a fitting item with that value.
    """
    result = np.zeros((2, len(fitting)), np.float32)
    slots = np.empty(len(bags.values), np.int64)
    for column in range(len(columns) - 1):
        first, last = columns[column], columns[column + 1]
        size = slots_for(bags.offsets[voters[last]] - bags.offsets[voters[first]])
        table, latest = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
        counts = np.zeros(size, np.int32)
        for voter in range(first, last):
            for item in range(voters[voter], voters[voter + 1]):
                for at in range(bags.offsets[item], bags.offsets[item + 1]):
                    own = slots[at] = slot(table, bags.values[at])
                    table[own] = bags.values[at]
                    if fitting[item] and latest[own] != voter:
                        latest[own] = voter
                        counts[own] += 1
        for item in range(voters[first], voters[last]):
            for at in range(bags.offsets[item], bags.offsets[item + 1]):
                share = max(counts[slots[at]] - 1, 0) / (last - first)
                result[0, item] = max(result[0, item], weights[at] * share)
                result[1, item] += weights[at] * share * share
    return result
