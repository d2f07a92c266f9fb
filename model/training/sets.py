"""Labelled tables, as batches of mentions with their candidates and right answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.corpus.errors import InputError
from tablelink.corpus.files import expand
from tablelink.corpus.mentions import explode_mentions
from tablelink.corpus.readers import read_tables
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.table import Table, to_arrow
from tablelink.corpus.targets import Targets, read_targets
from tablelink.kb.index import Index
from tablelink.model.layout import SLICE
from tablelink.model.linking import join_candidates


@dataclass(frozen=True)
class LabelledSet:
    """Tables, the file of their labels, and the KB that those refer to."""

    input: str
    labels: str
    index: Index


class Label(NamedTuple):
    row: int
    col: int
    # None for the whole cell.
    mention: str | None
    entity: str


class Labelled(NamedTuple):
    table: Table
    labels: list[Label]


@dataclass(frozen=True)
class Batch:
    """`gold` is each mention's entity, or -1 where the index lacks it."""

    tables: pa.Table
    mentions: pa.Table
    candidates: pa.Table
    index: Index
    gold: np.ndarray


def read_inputs(pattern: str) -> Iterator[Table]:
    for file in expand([pattern]):
        yield from (item for item in read_tables(file.path) if isinstance(item, Table))


def read_labelled(labelled: LabelledSet) -> list[Labelled]:
    targets, found = read_targets(labelled.labels), []
    for table in read_inputs(labelled.input):
        if table.table_id in targets:
            rows = targets.select([table.table_id]).select(Label._fields).to_pylist()
            if labels := [Label(**row) for row in rows if row["entity"]]:
                found.append(Labelled(table, labels))
    if not found:
        raise InputError(
            f"{labelled.labels} labels no table of {labelled.input}; "
            "it needs the columns table_id,row,col,entity, with those tables' ids"
        )
    return found


def batches(examples: Iterable[Labelled], index: Index) -> Iterator[Batch]:
    return (batch_of(group, index) for group in grouped(examples))


def grouped(examples: Iterable[Labelled]) -> Iterator[list[Labelled]]:
    """Groups of at most a slice of labels. A longer table is cut, as it is when linking."""
    group: list[Labelled] = []
    size = 0
    for table, labels in examples:
        for start in range(0, len(labels), SLICE):
            part = labels[start : start + SLICE]
            if size + len(part) > SLICE:
                yield group
                group, size = [], 0
            group.append(Labelled(table, part))
            size += len(part)
    if group:
        yield group


def batch_of(group: list[Labelled], index: Index) -> Batch:
    tables = to_arrow([example.table for example in group])
    ids = [f"{number:09}" for number in range(len(group))]
    tables = tables.set_column(tables.column_names.index("table_id"), "table_id", pa.array(ids))
    rows = [
        {"table_id": name, **label._asdict()}
        for name, example in zip(ids, group, strict=True)
        for label in example.labels
    ]
    targets = Targets.of(pa.Table.from_pylist(rows, TARGETS))
    mentions, candidates = join_candidates(tables, explode_mentions(tables, targets), index)
    gold = index.find(targets.rows["entity"].to_pylist())
    if len(index.hidden):
        gold[index.hidden[gold]] = -1
    return Batch(tables, mentions, candidates, index, gold)
