"""What the likely entities of the rest of the table say about a candidate.

A mention never vouches for itself, and nor do its copies in its column.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tablelink.common.ragged import Ragged, offsets_of
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.kernels import agreement, centrality, leads
from tablelink.model.tables.jhstabel.row_features import Features
from tablelink.model.tables.layout import Layout, number_groups

# Of the pages that link to an entity, this many stand for all when columns are compared.
_MOST_SOURCES = 48
# Candidates are compared with what the column's other answers are like in these.
_COMPARED_WITH_COLUMN = (
    "exact",
    "is_title",
    "popularity",
    "title_words",
    "title_unexplained",
    "row_in_text",
    "header_fit",
    "name_in_context",
)
_COMPARED_WITH_RIVALS = (
    "kind_common",
    "types_common",
    "title_common",
    "text_common",
    "kind_central",
    "row_links",
    "values_common",
    "values_typical",
)


@dataclass(frozen=True)
class _Votes:
    """Each (query, entity) once, with its mean probability. `of` gives each candidate's place."""

    of: np.ndarray
    entity: np.ndarray
    probability: np.ndarray
    query: np.ndarray
    # Offsets of each query's votes, and of each column's and table's queries.
    queries: np.ndarray
    columns: np.ndarray
    tables: np.ndarray

    @classmethod
    def cast(cls, layout: Layout, groups: Ragged, probabilities: np.ndarray) -> Self:
        query = layout.query[groups.rows]
        of, firsts = number_groups(query, groups.values)
        query = query[firsts]
        return cls(
            of,
            groups.values[firsts],
            np.bincount(of, probabilities) / np.bincount(layout.query)[query],
            query,
            offsets_of(np.bincount(query, minlength=len(layout.first_mentions))),
            offsets_of(np.bincount(layout.column[layout.first_mentions])),
            offsets_of(np.bincount(layout.table[layout.first_mentions])),
        )


def joint_features(
    layout: Layout, groups: Ragged, probabilities: np.ndarray, local: Features, index: Index
) -> Features:
    """`groups` holds each mention's entities, and `probabilities` the first pass's scores."""
    votes = _Votes.cast(layout, groups, probabilities)
    features = {
        name: values[votes.of] for name, values in _agreements(layout, votes, index).items()
    }
    features |= _row_links(layout, groups, probabilities, index)
    features |= {
        f"{name}_lead": leads(groups.offsets, features[name].astype(np.float32))
        for name in _COMPARED_WITH_RIVALS
    }

    rows = groups.rows
    query = layout.query[rows]
    column, table = layout.column[layout.first_mentions], layout.table[layout.first_mentions]
    share = probabilities / np.bincount(layout.query)[query]

    def others(group: np.ndarray, by_query: np.ndarray) -> np.ndarray:
        return np.bincount(group, by_query)[group] - by_query

    def usual(values: np.ndarray) -> np.ndarray:
        weights = share * ~np.isnan(values)
        total = np.bincount(query, weights * np.nan_to_num(values), len(column))
        weight = others(column, np.bincount(query, weights, len(column)))
        return (others(column, total) / np.where(weight > 0.05, weight, np.nan))[query]

    linked, ones = np.bincount(query, share, len(column)), np.ones(len(column))
    for name, group in (("column", column), ("table", table)):
        features[f"{name}_linked"] = ((others(group, linked) + 0.5) / (others(group, ones) + 1))[
            query
        ]
    in_row = np.bincount(rows, probabilities, groups.size)
    features["row_linked"] = (
        (others(layout.record, in_row) + 0.5) / (others(layout.record, np.ones(groups.size)) + 1)
    )[rows]
    for name in _COMPARED_WITH_COLUMN:
        features[f"{name}_over_column"] = local[name] - usual(local[name].astype(np.float32))
    features["header_contradicts_column"] = usual(local["header_contradicts"])
    for name in ("kind_common", "types_common", "text_common", "kind_central", "row_links"):
        features[f"{name}_in_column"] = usual(features[name])
        features[f"{name}_over_column"] = features[name] - features[f"{name}_in_column"]
    return features


def _agreements(layout: Layout, votes: _Votes, index: Index) -> Features:
    def agree(groups: np.ndarray, bags: Ragged, weights: np.ndarray | None = None) -> np.ndarray:
        weights = np.ones(len(bags.values)) if weights is None else weights
        return agreement(groups, votes.queries, votes.probability, bags, weights.astype(np.float32))

    def agree_in_words(groups: np.ndarray, bags: Ragged) -> np.ndarray:
        return agree(groups, bags, index.word_idf[bags.values])

    entity, features = votes.entity, {}
    types = index.all_types.take(entity)
    specific = 1 - np.log(index.type_counts[types.values]) / np.log(len(index) + 10)
    text, sources = index.text_words.take(entity, 32), index.in_links.take(entity, _MOST_SOURCES)
    for name, (usual, common) in {
        "kind": agree_in_words(votes.columns, index.kind_words.take(entity)),
        "types": agree(votes.columns, types, specific),
        "roles": agree(votes.columns, index.roles.take(entity)),
        "title": agree_in_words(votes.columns, index.title_words.take(entity, 12).distinct(12)),
        "text": agree_in_words(votes.columns, text),
        "targets": agree(votes.columns, index.out_links.take(entity, 16).distinct(16)),
        "sources": agree(votes.columns, sources),
        "values": agree(votes.columns, index.values.take(entity, 24).distinct(24)),
        "table_text": agree_in_words(votes.tables, text),
        "table_sources": agree(votes.tables, sources),
    }.items():
        features[f"{name}_typical"], features[f"{name}_common"] = usual, common
    kinds, topics = index.kind_vectors[entity], index.topic_vectors[entity]
    features["kind_central"] = centrality(votes.columns, votes.queries, votes.probability, kinds)
    features["topic_central"] = centrality(votes.columns, votes.queries, votes.probability, topics)
    features["table_central"] = centrality(votes.tables, votes.queries, votes.probability, topics)
    for name, group in (("column", layout.column), ("table", layout.table)):
        same, _ = number_groups(group[layout.first_mentions][votes.query], entity)
        features[f"elsewhere_in_{name}"] = (
            np.bincount(same, votes.probability)[same] - votes.probability
        )
    features["out_links"] = index.out_links.lengths_at(entity)
    return features


def _row_links(layout: Layout, groups: Ragged, probabilities: np.ndarray, index: Index) -> Features:
    """The KB's links between candidates of one row, and whether other rows have such links too."""
    size, rows = len(probabilities), groups.rows
    keys = layout.record[rows] << 32 | groups.values
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    links = index.out_links.places(groups.values)
    targets, properties = links.mapped(index.out_links.values), links.mapped(index.out_properties)
    wanted = layout.record[rows][targets.rows] << 32 | targets.values
    at = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    hits = np.flatnonzero(distinct[at] == wanted)
    ends = Ragged(np.append(starts, size), order).take(at[hits], 8)
    start, end = targets.rows[hits][ends.rows], ends.values
    column = layout.column[rows]
    apart = column[start] != column[end]
    start, end, kind = start[apart], end[apart], properties.values[hits][ends.rows][apart]

    relation, _ = number_groups(number_groups(column[start], column[end])[0], kind)
    both = probabilities[start] * probabilities[end]
    length = np.bincount(layout.column)[column[start]]
    strength = (np.bincount(relation, both)[relation] - both) / length
    near, far = np.concatenate([start, end]), np.concatenate([end, start])
    return {
        "row_links": np.bincount(near, probabilities[far], size).clip(max=3),
        "row_links_out": np.bincount(start, probabilities[end], size),
        "row_links_possible": np.bincount(near, minlength=size),
        "row_relations": np.bincount(near, probabilities[far] * np.tile(strength, 2), size),
    }
