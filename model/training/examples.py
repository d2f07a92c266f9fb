"""Labelled sets as training examples: clean, with noise, and generated from their KBs."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import xxhash

from tablelink.kb.build.name_table import TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.linking import NIL
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.generated.scenes import scenes
from tablelink.model.training.hyperlinks import OwnLinks
from tablelink.model.training.noise import excerpts, less_some_answers, roughen, thinned
from tablelink.model.training.sets import (
    Batch,
    Labelled,
    LabelledSet,
    batch_of,
    grouped,
    read_labelled,
)

# Pages are dealt into this many folds.
FOLDS = 8
_NOISY_WEIGHT = 0.4
_GENERATED_WEIGHT = 0.8
# People stray further from a name than the generator does, so a poor match is less often NIL.
_GENERATED_NIL_WEIGHT = 0.5
# A table with this many labelled rows is also learned from in excerpts.
_LONG_TABLE = 1000
_EXCERPT_PASSES = 5


@dataclass
class Example:
    """A batch on its way through the pruner. All copies of a page are in one fold."""

    fold: int
    index: Index
    gold: np.ndarray
    weights: np.ndarray
    context: Context
    shortlist: Shortlist
    # Set while the shortlist has no features yet, which would take ten times the memory.
    candidates: pa.Table | None = None

    @classmethod
    def of(cls, batch: Batch) -> "Example":
        example = cls.lean(batch)
        return replace(example, shortlist=example.featured(), candidates=None)

    @classmethod
    def lean(
        cls, batch: Batch, fold: int = 0, weight: float = 1, nil_weight: float = 1
    ) -> "Example":
        context = Context.of(batch.tables, batch.mentions, batch.index)
        # Copies of a mention, and the rest of a long column, mostly teach the same lesson again.
        query, column = context.layout.query, context.layout.column
        crowding = np.bincount(query)[query] * np.sqrt((np.bincount(column)[column] / 20).clip(1))
        weights = np.where(batch.gold < 0, nil_weight, 1) * weight / np.sqrt(crowding)
        bare = Shortlist.bare(batch.candidates, len(batch.gold))
        return cls(
            fold, batch.index, batch.gold, weights.astype("f4"), context, bare, batch.candidates
        )

    def featured(self) -> Shortlist:
        if self.candidates is None:
            return self.shortlist
        return Shortlist.of(self.context, self.candidates, self.index)

    @property
    def right(self) -> np.ndarray:
        """Whether each candidate is its mention's entity."""
        return self.shortlist.groups.values == self.gold[self.shortlist.groups.rows]


def make_examples(sets: Sequence[LabelledSet], settings: Settings) -> Iterator[Example]:
    rng = random.Random(settings.seed)
    for labelled in sets:
        tables = [_trusted(table, labelled.index) for table in read_labelled(labelled)]
        own_links = OwnLinks(labelled)
        for fold in range(FOLDS):
            own = [table for table in tables if table.labels and _fold(table) == fold]
            for group, index, weight in _variants(own, own_links, settings, rng):
                yield Example.lean(batch_of(group, index), fold, weight, labelled.nil_weight)


def generated_examples(index: Index, settings: Settings) -> Iterator[Example]:
    rng = random.Random(settings.seed + len(index))
    for number, (tables, kb, weight) in enumerate(scenes(index, settings.generated_rounds, rng)):
        for group in grouped(tables):
            batch = batch_of(group, kb)
            yield Example.lean(
                batch, number % FOLDS, weight * _GENERATED_WEIGHT, _GENERATED_NIL_WEIGHT
            )


def _fold(labelled: Labelled) -> int:
    return xxhash.xxh32_intdigest((labelled.table.url or labelled.table.table_id).encode()) % FOLDS


def _trusted(labelled: Labelled, index: Index) -> Labelled:
    """Less the NILs that are a title but for case or punctuation: most are renamed entities."""
    absent = [label for label in labelled.labels if label.entity == NIL and label.mention]
    if not absent:
        return labelled
    names = exact_names(index, [label.mention or "" for label in absent])
    names = names.where(index.name_origin[names.values] & TITLE > 0)
    titles = index.entity_title.take(index.name_entity[names.values]).to_pylist()
    renamed = {
        absent[at]
        for at, title in zip(names.rows, titles, strict=True)
        if title != absent[at].mention
    }
    return labelled._replace(labels=[label for label in labelled.labels if label not in renamed])


def _variants(
    tables: list[Labelled], own_links: OwnLinks, settings: Settings, rng: random.Random
) -> Iterator[tuple[list[Labelled], Index, float]]:
    def rough(group: list[Labelled]) -> list[Labelled]:
        labels = (label for table in group for label in table.labels)
        strangers = [label.mention for label in labels if label.entity == NIL and label.mention]
        return [noisy for table in group if (noisy := roughen(table, rng, strangers)).labels]

    for group in grouped(tables):
        index = own_links.left_out(group)
        yield group, index, 1
        for _ in range(settings.noisy_passes):
            if noisy := rough(group):
                yield noisy, thinned(index, noisy, rng), _NOISY_WEIGHT
        long = [
            t
            for t in group
            if not t.table.across and len({la.row for la in t.labels}) >= _LONG_TABLE
        ]
        for _ in range(_EXCERPT_PASSES * bool(long and settings.noisy_passes)):
            for part in (long, [part for table in long for part in excerpts(table, rng)]):
                yield part, less_some_answers(index, part, rng), _NOISY_WEIGHT
