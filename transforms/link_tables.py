"""The transforms from pages to links. Each checks its arguments while the graph is built."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import apache_beam as beam

from tablelink.common.files import expand
from tablelink.corpus.mentions.answers.corrections import read_corrections
from tablelink.corpus.mentions.targets import read_targets
from tablelink.corpus.table import ReadOptions
from tablelink.corpus.table_ids import with_table_names
from tablelink.model.linking import load_method
from tablelink.model.tables.constraints import Constraints
from tablelink.runs import packing, steps
from tablelink.runs.file_lessons import FileLessons
from tablelink.runs.join_choice import choose_join
from tablelink.runs.output.folder import Folder, Location
from tablelink.runs.resources import Resource, file_resource, index_resource, model_resource
from tablelink.runs.shuffled_join import ShuffledJoin
from tablelink.runs.units import Piece, Unit
from tablelink.transforms.shuffled_join import JoinByShard
from tablelink.transforms.stages import MapBlocks, ReadBlocks

_BATCH_PAGES = 200
_BATCH_BYTES = 8 << 20


@dataclass(eq=False)
class ExtractTables(beam.PTransform):
    """Reads tables into blocks with the parts `tables` and `rejects`.

    With `inputs` (files, folders, globs or URLs) it starts a pipeline. Without, it takes a
    PCollection of `(url, html)` pairs, of `corpus.table.Page`s, or of units planned for `folder`.
    """

    inputs: Location | Sequence[Location] | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    folder: Folder | None = None

    def expand(self, source: Any) -> beam.PCollection:
        corpus = packing.table_corpus(self.options)
        if self.inputs is not None:
            inputs = [self.inputs] if isinstance(self.inputs, str | os.PathLike) else self.inputs
            files = with_table_names(expand(os.fspath(path) for path in inputs))
            units = [Unit(uuid.uuid4().hex, (Piece.of(file),)) for file in files]
            source = source | "Units" >> beam.Create(units)
        if source.element_type is Unit:
            return source | ReadBlocks(
                partial(packing.read_unit, corpus=corpus, folder=self.folder)
            )
        return (
            source
            | "AsPages" >> beam.Map(packing.as_page)
            | beam.BatchElements(_BATCH_BYTES, _BATCH_BYTES, element_size_fn=_page_weight)
            | ReadBlocks(partial(packing.read_pages, corpus=corpus))
        )


def _page_weight(page: object) -> int:
    return max(len(getattr(page, "content", "")), _BATCH_BYTES // _BATCH_PAGES)


@dataclass(eq=False)
class LearnFromAnswers(beam.PTransform):
    """Adds the part `lessons`: what the corrections say of the cells that they do not answer.

    It follows `ExtractTables`, and takes the arguments that the other transforms are given.
    """

    corrections: Location | Resource
    kb: Location | Resource
    model: Location | Resource | None = None
    method: str = "jhstabel"
    device: str = "cpu"
    targets: Location | Resource | None = None
    columns: Sequence[str | int] | None = None
    require: Sequence[tuple[str | int, str]] = ()
    types: Sequence[tuple[str | int, str]] = ()
    closest: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    folder: Folder | None = None

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        corrections = file_resource(read_corrections, self.corrections)
        assert corrections
        step = FileLessons(
            corrections,
            *_UseModel(self.kb, self.model, self.method, self.device).resources(),
            Constraints(tuple(self.require), tuple(self.types), self.closest),
            file_resource(read_targets, self.targets),
            self.columns,
            self.options,
            self.folder,
        )
        return blocks | MapBlocks("learn", step)


@dataclass(eq=False)
class ExplodeMentions(beam.PTransform):
    """Adds the part `mentions`: the cells that a targets file names, or else those with text."""

    targets: Location | Resource | None = None
    corrections: Location | Resource | None = None
    # Headers or numbers. Only these columns are linked, each cell whole.
    columns: Sequence[str | int] | None = None

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        targets = file_resource(read_targets, self.targets)
        corrections = file_resource(read_corrections, self.corrections)
        return blocks | MapBlocks("mentions", steps.explode, targets, corrections, self.columns)


@dataclass(eq=False)
class JoinCandidates(beam.PTransform):
    """Settles the mentions' spans and adds the part `candidates`. `kb` is an index or a source."""

    kb: Location | Resource
    # Pairs of a column and the property that its cells must agree with, or its entities' type.
    require: Sequence[tuple[str | int, str]] = ()
    types: Sequence[tuple[str | int, str]] = ()
    # Whether to search for similar names, which only the method jhstabel can judge.
    search: bool = True
    # The job's method. With it, JHSTabEL's records are fetched here, and not when it scores.
    method: Resource | None = None
    # "local" against the whole index, "shuffle" by shard, or "auto": local if the index fits.
    join: str = "auto"
    # For the shuffle: the number of workers that answer each shard's requests.
    lanes: int = 1
    # A folder that the workers share, if they are on one machine.
    scratch: str | None = None

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        kb = index_resource(self.kb)
        constraints = Constraints(tuple(self.require), tuple(self.types))
        constraints.check(kb.get())
        method, runner = self.method, blocks.pipeline.runner
        is_local = type(runner).__name__.endswith(("DirectRunner", "FnApiRunner"))
        choice = choose_join(kb.get(), method.get() if method else None, self.join, is_local)
        if self.join == "auto":
            choice.report()
        if choice.shuffles and method:
            join = ShuffledJoin(kb, constraints, self.search, method, self.lanes, self.scratch)
            return blocks | JoinByShard(join)
        return blocks | MapBlocks("join", steps.join, kb, constraints, self.search, self.method)


@dataclass(eq=False)
class _UseModel(beam.PTransform):
    kb: Location | Resource
    # A model folder, or None for the one that ships with tablelink.
    model: Location | Resource | None = None
    method: str = "jhstabel"
    device: str = "cpu"

    def resources(self) -> tuple[Resource, Resource]:
        kb = index_resource(self.kb)
        model = model_resource(load_method, self.method, self.model, self.device)
        model.get().check_fits(kb.get())
        return kb, model


class ScoreCandidates(_UseModel):
    """Prunes each mention's candidates and scores the rest against the mention's context."""

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        return blocks | MapBlocks("score", steps.score, *self.resources())


@dataclass(eq=False)
class DecideColumns(_UseModel):
    """Decides each column's mentions together. Leaves the parts `links`, `tables` and `rejects`."""

    # Whether every mention has an answer in the KB, and so gets its best candidate.
    closest: bool = False
    # As for JoinCandidates. An entity that answers teach must meet them too.
    require: Sequence[tuple[str | int, str]] = ()
    types: Sequence[tuple[str | int, str]] = ()

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        constraints = Constraints(tuple(self.require), tuple(self.types), self.closest)
        return blocks | MapBlocks("decide", steps.decide, *self.resources(), constraints)
