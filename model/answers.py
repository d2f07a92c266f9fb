"""From the chances of candidates to one answer for each mention."""

import numpy as np
import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.kb.ragged import Ragged
from tablelink.model.records import ANSWER

TOP_K = 5


def chances(logits: Ragged) -> np.ndarray:
    """The softmax of each row, in which NIL competes with a logit of 0."""
    odds, rows = np.exp(logits.values.clip(-30, 30).astype(np.float64)), logits.rows
    return (odds / (1 + np.bincount(rows, odds))[rows]).astype(np.float32)


def answer_columns(
    index: Index, entities: Ragged, scores: np.ndarray, linked: np.ndarray | None = None
) -> dict[str, pa.Array]:
    """The ANSWER columns, from each mention's candidates in the order of their ids.

    `scores` are chances, and what a mention's leave of 1 is NIL's. The likeliest answer is given,
    unless `linked` says for each mention whether its best candidate is taken.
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
