"""The jobs of `link` and `link-text`: tables or texts in, links out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import apache_beam as beam
import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.common.files import InputFile
from tablelink.corpus.formats.running_text import TEXTS
from tablelink.corpus.mentions.targets import read_targets
from tablelink.corpus.readers import is_crawl
from tablelink.corpus.table import ReadOptions
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.model.linking import check_corrections, load_method, searches
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.jhstabel.encoders.files import NO_ENCODER
from tablelink.pipeline.runners import Runner
from tablelink.runs import steps
from tablelink.runs.audit import Audit, anchored_corrections
from tablelink.runs.inputs import list_inputs
from tablelink.runs.join_choice import choose_join
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.run import Output, Run
from tablelink.runs.packing import read_unit, text_corpus
from tablelink.runs.planner import Job
from tablelink.runs.rejected_entities import links_to_removed, without_rejected
from tablelink.runs.resources import Resource, file_resource, index_resource, model_resource
from tablelink.runs.shuffle import Regrouping
from tablelink.runs.splitting import estimate_seconds
from tablelink.runs.units import Piece
from tablelink.transforms import (
    DecideColumns,
    ExplodeMentions,
    ExtractTables,
    JoinCandidates,
    LearnFromAnswers,
    ScoreCandidates,
    WriteLinks,
)
from tablelink.transforms.regroup import RegroupRows
from tablelink.transforms.stages import MapBlocks, ReadBlocks, ShareBlocks
from tablelink.transforms.write import LINK_OUTPUTS, WriteRecords

# Estimated CPU seconds of input for each bucket of users. More buckets make smaller messages.
_SECONDS_PER_BUCKET = 2.0
_MOST_BUCKETS = 256
# Flink loads a whole group into a worker. This much input makes about 100 MB of requests.
_SECONDS_PER_LANE = 100.0
_CONSTRAINTS = ("require", "types", "closest")
_TABLE_OPTIONS = ("lists", "header_rows", "columns", *_CONSTRAINTS)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LinkSettings:
    inputs: Sequence[str]
    kb: str
    output: str
    method: str
    device: str = "cpu"
    model: str | None = None
    missing: str | None = None
    max_rejects: float | None = None
    relink: str = "all"
    catalogue: Catalogue = field(default_factory=Catalogue)
    encoding: str | None = None
    # For tables only.
    targets: str | None = None
    corrections: str | None = None
    lists: bool = False
    header_rows: int | None = None
    columns: Sequence[str] | None = None
    require: Sequence[tuple[str, str]] = ()
    types: Sequence[tuple[str, str]] = ()
    closest: bool = False
    join: str = "auto"


def link_job(settings: LinkSettings, runner: Runner | None = None) -> Job:
    """Checks everything that can be checked before the job starts, the quickest first."""
    folder = Folder.at(settings.output)
    inputs = list_inputs(settings.inputs, folder)
    targets = file_resource(read_targets, settings.targets)
    corrections = file_resource(anchored_corrections, settings.corrections, folder)
    if targets and not targets.get():
        raise InputError(f"{settings.targets} lists no targets; add some, or leave out --targets")
    shared = folder.path(folder.state("encoders"))
    model = model_resource(load_method, settings.method, settings.model, settings.device, shared)
    kb = index_resource(settings.kb, settings.catalogue, folder)
    kb.get().verify()
    model.get().check_fits(kb.get())
    constraints = Constraints(tuple(settings.require), tuple(settings.types))
    constraints.check(kb.get())
    if corrections:
        check_corrections(corrections.get(), kb.get())
    options = ReadOptions(
        settings.lists, bool(targets or corrections), settings.header_rows, settings.encoding
    )
    visible, runner = without_rejected(kb, folder), runner or Runner.from_flags()
    choice = choose_join(kb.get(), model.get(), settings.join, runner.is_local)
    choice.report()
    join = "shuffle" if choice.shuffles else "local"
    if choice.shuffles and kb.get().info.get("encoder", NO_ENCODER) != NO_ENCODER:
        _log.warning("Linking by spelling alone: the index's encoder needs --join local")

    def wire(units: beam.PCollection, run: Run) -> beam.PCollection:
        blocks = units | ExtractTables(options=options, folder=folder)
        known = {name: getattr(settings, name) for name in _CONSTRAINTS}
        if corrections:
            blocks |= LearnFromAnswers(
                corrections,
                visible,
                model,
                targets=targets,
                columns=settings.columns,
                options=options,
                folder=folder,
                **known,
            )
        return (
            blocks
            | ExplodeMentions(targets, corrections, settings.columns)
            | ShareBlocks(run)
            | JoinCandidates(
                visible,
                settings.require,
                settings.types,
                searches(model.get()),
                model,
                join,
                _lanes(inputs, runner, kb.get().shards) if choice.shuffles else 1,
                run.scratch,
            )
            | ScoreCandidates(visible, model)
            | DecideColumns(visible, model, **known)
            | WriteLinks(run)
        )

    def share_encoders(is_cluster: bool) -> None:
        if not is_cluster:
            Folder(shared).delete()
        elif encoders := getattr(model.get(), "encoders", None):
            are_pages = all(is_crawl(file.path) for file in inputs)
            encoders.share(kb.get(), is_crawl=are_pages and not (targets or settings.columns))

    resources: dict[str, Resource | None] = {"index": kb, "model": model}
    resources |= {"targets": targets, "corrections": corrections}
    job = _job("link", LINK_OUTPUTS, settings, inputs, wire, resources, _TABLE_OPTIONS)
    audit = Audit(targets, corrections, [*(settings.columns or ()), *constraints.columns])
    if job.tolerated or visible is not kb:
        job = replace(job, is_stale=partial(links_to_removed, kb=visible, folder=folder))
    output = replace(job.output, audit=audit, notes=job.output.notes | {"join": join})
    return replace(job, output=output, shares_units=True, prepare=share_encoders)


def _lanes(inputs: Sequence[InputFile], runner: Runner, shards: int) -> int:
    """Groups of requests for each shard: enough to busy every worker. Each fetches its shard."""
    lanes = -(-runner.workers // shards)
    if runner.is_local or runner.name == "dataflow":
        return lanes
    return max(lanes, int(_seconds(inputs) / _SECONDS_PER_LANE))


def _seconds(inputs: Sequence[InputFile]) -> float:
    return sum(estimate_seconds(Piece.of(file)) for file in inputs)


def link_text_job(settings: LinkSettings) -> Job:
    # A job for tables should not pay for importing these.
    from tablelink.model.texts.kauri.posts import POSTED
    from tablelink.model.texts.staged_method import TEXT_LINKS
    from tablelink.model.texts.text_methods import load_text_method

    folder = Folder.at(settings.output)
    inputs = list_inputs(settings.inputs, folder)
    model: Resource = model_resource(load_text_method, settings.method, settings.model)
    kb = index_resource(settings.kb, settings.catalogue, folder)
    kb.get().verify()
    by_user = settings.method == "kauri"

    def wire(units: beam.PCollection, run: Run) -> beam.PCollection:
        corpus = text_corpus(ReadOptions(encoding=settings.encoding))
        read = partial(read_unit, corpus=corpus, folder=folder)
        blocks = units | "ExtractTexts" >> ReadBlocks(read)
        if not by_user:
            link = MapBlocks("link", steps.link_texts, kb, model)
            return blocks | ShareBlocks(run) | link | WriteRecords(run)
        buckets = min(1 + int(_seconds(inputs) / _SECONDS_PER_BUCKET), _MOST_BUCKETS)
        link_users = partial(steps.link_users, kb=kb, model=model)
        users = Regrouping("posts", POSTED, "user_key", buckets, link_users)
        return (
            blocks
            | MapBlocks("score", steps.score_posts, kb, model)
            | RegroupRows("propagate", users, run)
            | WriteRecords(run)
        )

    schemas = {"links": TEXT_LINKS, "texts": TEXTS}
    job = _job("link-text", schemas, settings, inputs, wire, {"index": kb, "model": model})
    return replace(job, regroups=by_user, shares_units=not by_user)


def _job(
    command: str,
    schemas: dict[str, pa.Schema],
    settings: LinkSettings,
    inputs: Sequence[InputFile],
    wire: Callable[[beam.PCollection, Run], object],
    resources: dict[str, Resource | None],
    options: Sequence[str] = (),
) -> Job:
    """The records depend on the resources, the method, the encoding and the named `options`."""
    used = {name: resource for name, resource in resources.items() if resource}
    paths = {"kb" if name == "index" else name: resource.path for name, resource in used.items()}
    output = Output(
        Folder.at(settings.output),
        command,
        schemas,
        settings={name: resource.fingerprint for name, resource in used.items()}
        | {name: getattr(settings, name) for name in ("method", "encoding", *options)},
        notes={"paths": paths, "catalogue": asdict(settings.catalogue)},
        missing=settings.missing,
        max_rejects=settings.max_rejects,
    )
    tolerated = frozenset(("index", "model") if settings.relink == "new" else ())
    return Job(inputs, output, wire, resources=list(used.values()), tolerated=tolerated)
