"""The columns that `match` adds to a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.mapped import mapped_if_large
from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.model.answers import TOP_K
from tablelink.model.linking import NIL
from tablelink.sheets.annotated import PARTS, SEPARATOR
from tablelink.sheets.earlier_answers import FIELD, RUNNER_UP, Earlier
from tablelink.sheets.entity_fields import PLAIN_NUMBER, find_field, is_quantity, read_field


@dataclass(frozen=True)
class Extras:
    """What is added besides the answer."""

    fields: Sequence[str] = ()
    runners_up: int = 0

    def checked(self, index: Index) -> "Extras":
        if self.runners_up not in range(TOP_K):
            raise InputError(f"ask for 0 to {TOP_K - 1} runners-up, not {self.runners_up!r}")
        fields = dict.fromkeys(find_field(index, name) for name in self.fields)
        return Extras(list(fields), self.runners_up)


def extras_in(earlier: Earlier, asked: Extras, index: Index) -> Extras:
    """Those asked for, and those of the earlier answers, which would otherwise go stale."""
    ends = [label.removeprefix(f"{earlier.stem} ") for label in earlier.places]
    fields = [end.removeprefix(f"{FIELD} ") for end in ends if end.startswith(f"{FIELD} ")]
    ranks = sum(bool(re.fullmatch(rf"{RUNNER_UP} \d id", end)) for end in ends)
    try:
        return Extras([*fields, *asked.fields], max(ranks, asked.runners_up)).checked(index)
    except InputError as error:
        raise InputError(
            f"the earlier answers of {earlier.stem!r} cannot be replaced: {error}. "
            "Delete or rename the columns of that field"
        ) from error


def answer_columns(stem: str, links: pa.Table, rows: int, index: Index, extras: Extras) -> pa.Table:
    """The new columns, with `rows` rows. `links` are of one column, and at most one for a cell."""
    answer = links["entity_id"].fill_null(NIL), links["confidence"]
    new = _described(stem, *answer, index, extras.fields)
    for rank in range(extras.runners_up):
        other = _runner_up(links, rank)
        new |= _described(f"{stem} {RUNNER_UP} {rank + 1}", *other, index, extras.fields)
    record = np.full(rows, -1)
    record[numbers(links["row"])] = np.arange(len(links))
    return mapped_if_large(pa.table(new).take(pa.array(record, mask=record < 0)))


def _runner_up(links: pa.Table, rank: int) -> tuple[pa.Array, pa.Array]:
    """The id and score of each runner-up of this rank, from 0. After NIL, the best is first."""
    listed = links["candidates"].combine_chunks()
    offsets = numbers(listed.offsets)
    at = offsets[:-1] + rank + numbers(links["entity_id"].is_valid())
    found = listed.values.take(pa.array(at, mask=at >= offsets[1:]))
    return pc.struct_field(found, "entity_id"), pc.struct_field(found, "score")


def _described(
    stem: str, ids: pa.Array, confidences: pa.Array, index: Index, fields: Sequence[str]
) -> dict[str, pa.Array]:
    distinct = pc.drop_null(pc.unique(ids))
    distinct = distinct.filter(pc.not_equal(distinct, NIL))
    entities, at = index.find(distinct.to_pylist()), pc.index_in(ids, distinct)
    titles = index.entity_title.take(entities).cast(pa.string()).take(at)
    rounded = pc.round(confidences.cast(pa.float64()), 3)
    # A reviewer's answer is known by its confidence of 1, so no other is rounded up to that.
    is_rounded_up = pc.and_(pc.equal(rounded, 1), pc.less(confidences, 1))
    rounded = pc.if_else(is_rounded_up, 0.999, rounded)
    columns = dict(zip(PARTS, (ids, titles, rounded), strict=True))
    for name in fields:
        texts = [SEPARATOR.join(map(str, own)) or None for own in read_field(index, entities, name)]
        column = pa.array(texts, pa.string())
        if is_quantity(index, name) and all(map(PLAIN_NUMBER.fullmatch, filter(None, texts))):
            is_whole = not any("." in text for text in texts if text)
            column = column.cast(pa.int64() if is_whole else pa.float64())
        columns[f"{FIELD} {name}"] = column.take(at)
    return {f"{stem} {part}": column for part, column in columns.items()}
