"""The columns that `match` adds to a table, and knowing them again in a matched file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.mapped import mapped_if_large
from tablelink.common.ragged import numbers
from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.model.answers import TOP_K
from tablelink.model.linking import NIL
from tablelink.sheets.annotated import (
    PARTS,
    SEPARATOR,
    Insertion,
    Value,
    header_row,
    label_stems,
)
from tablelink.sheets.entity_fields import PLAIN_NUMBER, find_field, is_quantity, read_field

_FIELD, _RUNNER_UP = "KB", "runner-up"
_BATCH_ROWS = 4096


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


class Answers(NamedTuple):
    table: Table
    # By matched column, from left to right: the new columns, with a row for each of the grid's.
    columns: dict[int, pa.Table]

    def insertion(self) -> Insertion:
        def cells() -> Iterator[Sequence[Value]]:
            for start in range(0, len(self.table.grid), _BATCH_ROWS):
                batch = (c for new in self.columns.values() for c in new[start:][:_BATCH_ROWS])
                yield from zip(*(column.to_pylist() for column in batch), strict=True)

        widths = {col: new.num_columns for col, new in self.columns.items()}
        labels = [name for new in self.columns.values() for name in new.column_names]
        return Insertion(widths, labels, header_row(self.table), cells)


def answers_for(
    table: Table, cols: Sequence[int], links: pa.Table, index: Index, extras: Extras
) -> Answers:
    """`links` has at most one record for a cell."""
    columns = {}
    links = links.select(["row", "col", "entity_id", "confidence", "candidates"])
    if not extras.runners_up:
        links = links.drop_columns("candidates")
    for col, stem in label_stems(table.header, sorted(cols)).items():
        own = links.filter(pc.equal(links["col"], col))
        answer = own["entity_id"].fill_null(NIL), own["confidence"]
        new = _described(stem, *answer, index, extras.fields)
        for rank in range(extras.runners_up):
            other = _runner_up(own, rank)
            new |= _described(f"{stem} {_RUNNER_UP} {rank + 1}", *other, index, extras.fields)
        record = np.full(len(table.grid), -1)
        record[numbers(own["row"])] = np.arange(len(own))
        columns[col] = mapped_if_large(pa.table(new).take(pa.array(record, mask=record < 0)))
    return Answers(table, columns)


def _runner_up(links: pa.Table, rank: int) -> tuple[pa.Array, pa.Array]:
    """The id and score of the candidate that is so far behind the answer, which may be NIL."""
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
    columns = dict(zip(PARTS, (ids, titles, rounded), strict=True))
    for name in fields:
        texts = [SEPARATOR.join(map(str, own)) or None for own in read_field(index, entities, name)]
        column = pa.array(texts, pa.string())
        if is_quantity(index, name) and all(map(PLAIN_NUMBER.fullmatch, filter(None, texts))):
            is_whole = not any("." in text for text in texts if text)
            column = column.cast(pa.int64() if is_whole else pa.float64())
        columns[f"{_FIELD} {name}"] = column.take(at)
    return {f"{stem} {part}": column for part, column in columns.items()}


def earlier_answers(header: Sequence[str]) -> dict[int, list[int]]:
    """For each column that has been matched, the columns that were added for it."""
    found: dict[int, list[int]] = {}
    at = 1
    while at < len(header):
        stem, end = header[at].removesuffix(" id"), at + len(PARTS)
        if list(header[at:end]) != [f"{stem} {part}" for part in PARTS]:
            at += 1
            continue
        extra = (f"{stem} {_FIELD} ", f"{stem} {_RUNNER_UP} ")
        while end < len(header) and header[end].startswith(extra):
            end += 1
        # They follow their column, unless a formula sent them to the end of the row.
        names = (stem, re.sub(r" \(\d+\)$", "", stem))
        col = max((n for n in range(at) if header[n] in names), default=at - 1)
        found.setdefault(col, []).extend(range(at, end))
        at = end
    return found
