"""The joint pass's features: what the rest of the table's likely entities say of a candidate."""

import numpy as np

from tablelink.common.ragged import Ragged, number_groups, stable_order
from tablelink.model.answers import probabilities
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.jhstabel.features.matrix import (
    JOINT,
    LOCAL,
    add_leads,
    as_matrix,
    derived,
    leads,
    names_of,
)
from tablelink.model.tables.jhstabel.features.votes import Voters, agreement
from tablelink.model.tables.layout import Layout

_FIRST = len(names_of(LOCAL))
# With no rival, a lead is larger than any real one.
_NO_RIVAL = 20


def widened(local: np.ndarray) -> np.ndarray:
    """JOINT with the LOCAL features filled in, and the others 0."""
    features = np.zeros(len(local), JOINT)
    as_matrix(features)[:, :_FIRST] = as_matrix(local)
    return features


def add_joint(
    layout: Layout,
    records: Records,
    groups: Ragged,
    pairs: np.ndarray,
    logits: np.ndarray,
    features: np.ndarray,
) -> None:
    """All but the facts and the word edits, which must be there. `logits` are the first pass's."""
    likely, mention = probabilities(Ragged(groups.offsets, logits)), groups.rows
    query = layout.query[mention]
    copies = np.bincount(layout.query)[query]
    linked = np.bincount(mention, likely, groups.size)
    features["first_logit"], features["first_probability"] = logits, likely
    features["first_nil"] = 1 - linked[mention]
    linked = np.bincount(query, likely / copies, len(layout.first_mentions))
    features["column_linked"] = _others_linked(layout.query_columns, linked)[query]
    features["table_linked"] = _others_linked(layout.query_tables, linked)[query]
    _add_coherence(layout, records, query, pairs, likely / copies, features)
    features["row_links"] = _row_links(layout, records, groups, likely)

    support = features["facts_weight"] + features["facts_recoded"]
    weighed = Ragged(groups.offsets, logits + support / 2)
    features["facts_logit"] = weighed.values
    features["facts_probability"] = likely = probabilities(weighed)
    add_leads(groups, features, _FIRST)
    taken, is_contested = _add_rivals(layout.column[mention], groups, features)

    matrix, means = as_matrix(features), _ColumnMeans(layout.query_columns, query)
    for pattern, sign in (("{}_in_column", 0), ("{}_over_column", 1)):
        targets, sources = derived(JOINT, pattern)
        usual = means.of(matrix[:, sources], likely / copies)
        matrix[:, targets] = matrix[:, sources] - usual if sign else usual
    # Whether the column's rows name each entity once, as a list does, or again and again.
    features["column_shared_entities"] = means.of(taken[:, None], likely * likely / copies)[:, 0]
    targets, sources = derived(JOINT, "column_best_{}")
    values = np.column_stack([np.nan_to_num(matrix[:, sources], nan=0.3), is_contested])
    best = means.of(values, (weighed.ranks(1) == 0) / copies)
    matrix[:, targets], features["column_contested"] = best[:, :-1], best[:, -1]


def _others_linked(group: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """The smoothed mean of the other members of each one's group."""
    return (np.bincount(group, linked)[group] - linked + 0.5) / np.bincount(group)[group]


def _add_coherence(
    layout: Layout,
    records: Records,
    query: np.ndarray,
    pairs: np.ndarray,
    shares: np.ndarray,
    features: np.ndarray,
) -> None:
    """Each pair votes once, with its mean probability."""
    at, firsts = number_groups(pairs)
    query, entity, votes = query[firsts], records.entity[pairs[firsts]], np.bincount(at, shares)
    entities, voters = records.entities, Voters.of(layout.query_columns, query, entity, votes)
    for name, bags, limit in (
        ("kind_common", entities.kind_words, 12),
        ("types_common", entities.types, 64),
        ("title_common", entities.title_words, 12),
        ("text_common", entities.text_words, 32),
        ("roles_common", entities.roles, 64),
    ):
        features[name] = agreement(voters, bags, limit)[1, at]
    features["sources_typical"] = agreement(voters, entities.sources, 48)[0, at]
    in_table = agreement(Voters.of(layout.query_tables, query, entity, votes), entities.sources, 48)
    features["table_sources_typical"], features["table_sources_common"] = in_table[:, at]
    same, _ = number_groups(layout.query_tables[query], entity)
    features["elsewhere_in_table"] = (np.bincount(same, votes)[same] - votes)[at]


def _row_links(layout: Layout, records: Records, groups: Ragged, likely: np.ndarray) -> np.ndarray:
    """The probability of the row's other candidates that the KB links with each, either way."""
    record, column = layout.record[groups.rows], layout.column[groups.rows]
    targets = records.entities.links.lists.take(groups.values)
    keys = record << 32 | records.entities.number[groups.values]
    order, wanted = stable_order(keys), record[targets.rows] << 32 | targets.values
    first = keys[order].searchsorted(wanted)
    hits = np.flatnonzero(np.append(keys[order], -1)[first] == wanted)
    last = np.minimum(keys[order].searchsorted(wanted[hits], "right"), first[hits] + 8)
    ends = Ragged(np.stack([first[hits], last], axis=1).ravel(), order).take(
        2 * np.arange(len(hits))
    )
    start, end = targets.rows[hits][ends.rows], ends.values
    apart = column[start] != column[end]
    near, far = np.append(start[apart], end[apart]), np.append(end[apart], start[apart])
    return np.bincount(near, likely[far], len(likely)).clip(max=3)


def _add_rivals(
    column: np.ndarray, groups: Ragged, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the probability of other rows' claims on each entity, and whether one is ahead."""
    likely, claim = features["facts_probability"], number_groups(column, groups.values)[0]
    claims = Ragged.grouped(claim, np.arange(len(claim)), 0)
    lead = np.empty(len(claim), np.float32)
    lead[claims.values] = leads(claims.offsets, features["facts_logit"][claims.values])
    features["rival_facts_logit_lead"] = np.where(np.isnan(lead), _NO_RIVAL, lead)
    features["rival_probability"] = taken = np.bincount(claim, likely)[claim] - likely
    # One step towards an assignment: a candidate that another row has taken gives way.
    free = likely / (likely + taken + 0.05) * likely
    features["rival_share"] = free / (np.bincount(groups.rows, free)[groups.rows] + 1e-4)
    return taken.clip(max=1), lead < 0


class _ColumnMeans:
    """Weighted means over the candidates of the other queries of each candidate's column."""

    def __init__(self, column: np.ndarray, query: np.ndarray) -> None:
        self._query, firsts = number_groups(query)
        self._column, self._columns = number_groups(column[query[firsts]])
        self._order = stable_order(query)
        self._queries = self._query[self._order].searchsorted(np.arange(len(firsts)))

    def of(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of each column of `values`, in which NaN does not count; NaN where little else does."""
        values, weights = values[self._order], weights[self._order, None]
        is_known = ~np.isnan(values)
        terms = np.hstack([np.where(is_known, values, 0), is_known]) * weights
        own = np.add.reduceat(terms, self._queries)
        others = np.add.reduceat(own, self._columns)[self._column] - own
        totals, weights = others[:, : values.shape[1]], others[:, values.shape[1] :]
        return (totals / np.where(weights > 0.05, weights, np.nan)).astype("f4")[self._query]
