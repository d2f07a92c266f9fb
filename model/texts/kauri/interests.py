"""KAURI's interest propagation, s = λp + (1 − λ)Bs, over all of each user's posts.

The graph has a node for each candidate of each mention, and B joins those of different names by
their entities' relatedness, each column scaled to sum to at most 1. A user's mentions of one name
have the same edges, so their nodes are added up first. That changes no score, and a user who
writes about the same things again costs no more memory.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.model.features.relatedness import related_pairs

# `user` and `name` are hashes. A name's includes its user.
NODES = pa.schema(
    [
        ("user", pa.int64()),
        ("name", pa.int64()),
        ("entity", pa.int32()),
        ("probability", pa.float32()),
    ]
)
LAMBDA = 0.4
# Interest spreads among this many of a user's nodes, the likeliest, and from them to the rest.
MOST_NODES = 256
# The error shrinks by 1 − λ each time. A fixed number keeps users independent of each other.
_ITERATIONS = 24
_KEY = ["user", "name", "entity"]
_MOST_WAITING = 500_000
_NODES_AT_ONCE = 8192


@dataclass(frozen=True)
class Interests:
    index: Index
    # Sorted, with the nodes of each.
    users: np.ndarray
    nodes: Ragged
    # Of each node: its name and entity, and what it gives per unit of relatedness.
    name: np.ndarray
    entity: np.ndarray
    flow: np.ndarray

    @classmethod
    def of(cls, index: Index, parts: Iterable[pa.Table]) -> Self:
        """`parts` are the NODES of some users, all of them, in any order."""
        user, name, entity, local, count = map(numbers, added_up(parts).columns)
        users, sizes = np.unique(user, return_counts=True)
        nodes = Ragged.of_lengths(sizes, np.arange(len(user)))
        nodes = nodes.where(nodes.mapped(local).ranks(MOST_NODES) < MOST_NODES)
        # A user with one name has no edges.
        several = (
            np.bincount(nodes.rows, np.diff(name[nodes.values], prepend=-1) != 0, len(users)) > 1
        )
        nodes = nodes.where(several[nodes.rows])
        name, entity, local, count = (part[nodes.values] for part in (name, entity, local, count))
        nodes = Ragged(nodes.offsets, np.arange(len(name)))
        flow = np.zeros(len(name))
        batch = nodes.offsets[:-1] // _NODES_AT_ONCE
        for some in np.split(np.arange(len(users)), np.flatnonzero(np.diff(batch)) + 1):
            rows = nodes.take(some)
            at = rows.values
            flow[at] = _propagate(index, rows.mapped(entity), name[at], local[at], count[at])
        return cls(index, users, nodes, name, entity, flow)

    def received(self, nodes: pa.Table) -> np.ndarray:
        """The interest that each of some NODES gets from its user's other names.

        That is (Bs), which does not grow with the number of posts, brought into the range 0 to 1.
        """
        user, name, entity = (numbers(nodes[key]) for key in _KEY)
        kind, firsts = number_groups(number_groups(name)[0], entity)
        users, row = np.unique(user[firsts], return_inverse=True)
        asked = Ragged.grouped(row, firsts, len(users))
        givers = self.nodes.take(np.searchsorted(self.users, users))
        pairs = related_pairs(self.index, asked.mapped(entity), givers.mapped(self.entity))
        taker, giver = asked.values[pairs.left], givers.values[pairs.right]
        given = pairs.value * self.flow[giver] * (name[taker] != self.name[giver])
        received = np.bincount(kind[taker], given, len(firsts))[kind]
        return received / (1 + received)


def added_up(parts: Iterable[pa.Table]) -> pa.Table:
    """The sum of the probabilities, and the number of mentions, of each different node, sorted."""

    def counted(nodes: pa.Table) -> pa.Table:
        local, count = nodes["probability"].cast(pa.float64()), pa.repeat(1, len(nodes))
        return nodes.select(_KEY).append_column("local", local).append_column("count", count)

    def merged(tables: list[pa.Table]) -> pa.Table:
        grouped = pa.concat_tables(tables).group_by(_KEY, use_threads=False)
        sums = grouped.aggregate([("local", "sum"), ("count", "sum")])
        return sums.select([*_KEY, "local_sum", "count_sum"]).rename_columns(tables[0].column_names)

    tables, waiting = [counted(NODES.empty_table())], 0
    for part in parts:
        tables.append(counted(part))
        waiting += len(part)
        if waiting > max(_MOST_WAITING, len(tables[0])):
            tables, waiting = [merged(tables)], 0
    return merged(tables).sort_by([(key, "ascending") for key in _KEY])


def _propagate(
    index: Index, entities: Ragged, name: np.ndarray, local: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """Each node's final score over the weight of its edges. `entities` has a row for each user."""
    pairs = related_pairs(index, entities, entities)
    taker, giver, weight = pairs.where(name[pairs.left] != name[pairs.right])
    weight = weight * count[taker]
    # A node with one weak edge does not pour all of its score into it.
    degree = np.bincount(giver, weight, len(name)).clip(1)
    scores = local
    for _ in range(_ITERATIONS):
        spread = np.bincount(taker, weight * (scores / degree)[giver], len(name))
        scores = LAMBDA * local + (1 - LAMBDA) * spread
    return scores / degree
