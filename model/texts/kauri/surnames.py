"""A surname in one post stands for the person whom its user names in full in others."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.model.texts.expansion import SURE
from tablelink.model.texts.kauri.interests import NODES, added_up
from tablelink.model.texts.kauri.posts import candidate_lists, candidates_of


@dataclass(frozen=True)
class Surnames:
    index: Index
    # Sorted keys of surnames; the entity whose full name most often ends in each; its mean score.
    key: np.ndarray
    entity: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, index: Index, parts: Iterable[pa.Table]) -> Self:
        """`parts` are POSTED."""
        _, key, entity, own, count = map(numbers, added_up(map(_offers, parts)).columns)
        order = np.lexsort((-index.popularity[entity], -count, key))
        best = order[number_groups(key[order])[1]]
        return cls(index, key[best], entity[best], own[best] / count[best])

    def applied(self, part: pa.Table) -> pa.Table:
        """Each surname has that entity as its one candidate, unless it means a better known one."""
        if not len(self.key):
            return part
        entities, probability, own = candidates_of(part)
        name, rows = numbers(part["name_key"]), entities.rows
        at = np.searchsorted(self.key, name).clip(max=len(self.key) - 1)
        popularity = np.bincount(
            rows, (probability > SURE) * self.index.popularity[entities.values], len(part)
        )
        taken = (self.key[at] == name) & (self.index.popularity[self.entity[at]] > popularity)
        at = at[taken]

        def replaced(values: np.ndarray, others: np.ndarray) -> Ragged:
            kept = Ragged(entities.offsets, values).where(~taken[rows])
            return kept.then(Ragged.of_lengths(taken, others.astype(values.dtype)))

        lists = candidate_lists(
            replaced(entities.values, self.entity[at]),
            replaced(probability, np.full(len(at), SURE)).values,
            replaced(own, self.own[at]).values,
        )
        return part.drop_columns("candidates").append_column("candidates", lists)


def _offers(part: pa.Table) -> pa.Table:
    """NODES of the sure entities of full names, by surname. `probability` holds their scores."""
    entities, probability, own = candidates_of(part)
    sure = (probability > SURE) & numbers(part["surname_key"].is_valid())[entities.rows]
    keys = part.select(["user_key", "surname_key"]).take(entities.rows[sure])
    return pa.table([*keys.columns, entities.values[sure], own[sure]], schema=NODES)
