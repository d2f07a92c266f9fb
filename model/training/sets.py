"""Labelled tables, as batches of mentions with their candidates and right answers."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.common.files import expand
from tablelink.corpus.mentions.answers import pins
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.readers import read_tables
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.table import Table, to_arrow
from tablelink.corpus.table_ids import with_table_names
from tablelink.kb.index import Index
from tablelink.kb.lookup.wiki_language import is_foreign
from tablelink.model.linking import NIL, join_candidates
from tablelink.model.tables.candidates import Joined
from tablelink.model.tables.known_answers import entities_at, wiki_page
from tablelink.model.tables.layout import SLICE

# In place of a labels file: the pages' own hyperlinks.
HYPERLINKS = "hyperlinks"
_LEAST_KNOWN = 0.05


@dataclass(frozen=True)
class LabelledSet:
    """Tables, the file of their labels, and the KB that those refer to."""

    input: str
    labels: str
    index: Index
    # What a NIL label counts for beside a link.
    nil_weight: float = 1
    # From its labelled tables or texts, those to learn from (held_out.py).
    chosen: Callable[[list[Any]], list[Any]] = list


class Label(NamedTuple):
    row: int
    col: int
    # None for the whole cell.
    mention: str | None
    entity: str


class Labelled(NamedTuple):
    table: Table
    labels: list[Label]

    def rewritten(self, change: Callable[[Label, str], str]) -> "Labelled":
        """With each mention, in its label and its cell, as `change` makes it from its old text."""
        grid, labels = [list(row) for row in self.table.grid], []
        for label in self.labels:
            inside = label.row < len(grid) and label.col < len(grid[label.row])
            cell = grid[label.row][label.col] if inside else ""
            old = label.mention or cell
            labels.append(label._replace(mention=(new := change(label, old))))
            if inside:
                grid[label.row][label.col] = cell.replace(old, new)
        return Labelled(replace(self.table, grid=grid), labels)


@dataclass(frozen=True)
class Batch:
    """`gold` is each mention's entity, or -1 where the index lacks it."""

    joined: Joined
    index: Index
    gold: np.ndarray


def read_inputs(pattern: str) -> Iterator[Table]:
    for file in with_table_names(expand([pattern])):
        yield from (
            item for item in read_tables(file.path, name=file.name) if isinstance(item, Table)
        )


def read_labelled(labelled: LabelledSet) -> list[Labelled]:
    if labelled.labels == HYPERLINKS:
        labels_of = partial(_hyperlink_labels, labelled.index)
        advice = "its cells need links to the KB's ids or to wiki pages"
    else:
        labels_of = partial(_listed_labels, read_corrections(labelled.labels))
        advice = (
            f"{labelled.labels} needs the columns table_id,row,col,entity, with its tables' ids"
        )
    tables = (Labelled(table, labels_of(table)) for table in read_inputs(labelled.input))
    if not (found := [table for table in tables if table.labels]):
        raise InputError(f"no table of {labelled.input} is labelled; {advice}")
    named = sorted({label.entity for _, labels in found for label in labels} - {NIL})
    sample = named[:: 1 + len(named) // 1000]
    known = labelled.index.find(sample) >= 0
    if sample and known.mean() < _LEAST_KNOWN:
        raise InputError(
            f"the KB lacks nearly all the entities of {labelled.labels}, such as "
            f"{sample[known.argmin()]!r}; give the KB that they refer to"
        )
    return labelled.chosen(found)


def _listed_labels(corrections: Corrections, table: Table) -> list[Label]:
    return [Label(*label) for label in pins.labels(corrections, table)]


def _hyperlink_labels(index: Index, table: Table) -> list[Label]:
    """A link to an article that the KB lacks is NIL. Links to anything else say nothing."""
    body = set() if table.layout else set(table.body)
    anchors = [
        anchor
        for anchor in table.anchors
        if anchor[0] in body and not is_foreign(anchor[-1], index)
    ]
    if not anchors:
        return []
    entities = entities_at([anchor[-1] for anchor in anchors], index)
    ids = index.entity_id.take(pa.array(entities, mask=entities < 0)).to_pylist()
    labels = []
    for (row, col, start, end, url), entity in zip(anchors, ids, strict=True):
        text = table.grid[row][col][start:end].strip()
        article = (page := wiki_page(url)) and not re.search(r":[^_]", page)
        if (entity or article) and any(map(str.isalpha, text)):
            labels.append(Label(row, col, text, entity or NIL))
    return labels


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
    """Without hyperlinks: lookup does less for a mention that has one, which would give it away."""
    tables = to_arrow([replace(example.table, anchors=[]) for example in group])
    ids = [f"{number:09}" for number in range(len(group))]
    tables = tables.set_column(tables.column_names.index("table_id"), "table_id", pa.array(ids))
    rows = [
        {"table_id": name, **label._asdict()}
        for name, example in zip(ids, group, strict=True)
        for label in example.labels
    ]
    targets = Targets.of(pa.Table.from_pylist(rows, TARGETS))
    joined = join_candidates(tables, explode_mentions(tables, targets), index)
    gold = index.find(targets.rows["entity"].to_pylist())
    if len(index.hidden):
        gold[index.hidden[gold]] = -1
    return Batch(joined, index, gold)
