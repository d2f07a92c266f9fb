"""From the probabilities of candidates to one answer for each mention."""

from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.model.records import ANSWER

TOP_K = 5
# However sure of NIL a method is, this share of its doubt is about an entity that it never saw.
_LEAST_MISSED = 0.03


class Decision(NamedTuple):
    """Each candidate's probability, and each mention's of NIL if that is not the remainder."""

    probabilities: np.ndarray
    nil: np.ndarray | None = None


class Chances(NamedTuple):
    """The probabilities of each mention's answers. The rest is for entities that lookup missed."""

    # By mention: its candidates in the order of their ids. `scores` is by candidate.
    entities: Ragged
    scores: np.ndarray
    nil: np.ndarray

    @property
    def missed(self) -> np.ndarray:
        listed = np.bincount(self.entities.rows, self.scores, self.entities.size)
        return (1 - listed - self.nil).clip(0)

    def best(self, beating: np.ndarray | float = -1) -> np.ndarray:
        """Each mention's likeliest candidate if its probability is above `beating`, or else -1."""
        ranked, found = Ragged(self.entities.offsets, self.scores), np.full(len(self.nil), -1)
        found[ranked.lengths > 0] = self.entities.values[ranked.ranks(1) == 0]
        return np.where(ranked.maxima(0) > beating, found, -1)

    def without_nil(self) -> "Chances":
        """Given that the KB has every answer."""
        rest = 1 - (1 - _LEAST_MISSED) * self.nil
        scores = (self.scores / rest[self.entities.rows]).clip(max=1).astype(np.float32)
        return Chances(self.entities, scores, np.zeros_like(self.nil))


class Labels(Protocol):
    """Entities' ids and titles by number, as an index has them."""

    @property
    def entity_id(self) -> pa.Array: ...

    @property
    def entity_title(self) -> pa.Array: ...


def probabilities(logits: Ragged) -> np.ndarray:
    """The softmax of each row, in which NIL competes with a logit of 0."""
    powers, rows = np.exp(np.minimum(logits.values, 30), dtype=np.float32), logits.rows
    return (powers / (1 + np.bincount(rows, powers))[rows]).astype(np.float32)


def answer_columns(
    index: Labels,
    entities: Ragged,
    scores: np.ndarray,
    linked: np.ndarray | None = None,
    nil: np.ndarray | None = None,
) -> dict[str, pa.Array]:
    """The ANSWER columns, from each mention's candidates in the order of their ids.

    `scores` are probabilities; that of NIL is `nil`, or else 1 less a mention's scores. The
    likeliest answer is given, unless `linked` says for each mention whether to take a candidate.
    """
    ranks = Ragged(entities.offsets, scores).ranks(TOP_K)
    rows = entities.rows
    top = Ragged(entities.offsets, np.arange(len(scores))).where(ranks < TOP_K)
    order = np.empty_like(top.values)
    order[top.offsets[rows[top.values]] + ranks[top.values]] = top.values
    best, entity = np.zeros(entities.size, np.float32), np.zeros(entities.size, np.int32)
    best[rows[ranks == 0]], entity[rows[ranks == 0]] = (
        scores[ranks == 0],
        entities.values[ranks == 0],
    )
    if nil is None:
        nil = (1 - np.bincount(rows, scores, entities.size)).clip(0, 1)
    linked = (best > nil if linked is None else linked) & (entities.lengths > 0)
    chosen = pa.array(entity, mask=~linked)
    listed = pa.StructArray.from_arrays(
        [index.entity_id.take(entities.values[order]), pa.array(scores[order])],
        ["entity_id", "score"],
    )
    columns = [
        index.entity_id.take(chosen),
        index.entity_title.take(chosen),
        pa.array(np.where(linked, best, nil).astype(np.float32)),
        pa.ListArray.from_arrays(top.offsets.astype(np.int32), listed),
    ]
    return {name: column.cast(kind) for (name, kind), column in zip(ANSWER, columns, strict=True)}
