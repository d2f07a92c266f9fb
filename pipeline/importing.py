"""The job that imports dumps as a KB source. Run again, it does only the unfinished units."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

import apache_beam as beam

from tablelink.common.errors import JobError
from tablelink.common.files import file_system
from tablelink.common.retries import retry_items
from tablelink.kb.sources.dumps.dump_units import most_spans, parse_span, settle_options
from tablelink.kb.sources.dumps.kinds import Dump
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.tables.source_schemas import TABLES
from tablelink.pipeline.job import run_job
from tablelink.pipeline.runners import Runner
from tablelink.runs.blocks import Block
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.receipts import read_receipts, total_counts
from tablelink.runs.output.run import Output, Run
from tablelink.runs.planner import Job
from tablelink.runs.splitting import Splitting
from tablelink.runs.units import Unit, digest
from tablelink.transforms.stages import ReadBlocks
from tablelink.transforms.write import WriteRecords

# An import of fewer stored bytes is quick to do again.
_WORTH_KEEPING = 8 << 20
# The estimated CPU seconds for `ImportOptions.unit_bytes` of a dump.
_SECONDS_PER_UNIT = 60.0


def import_dumps(
    dumps: Sequence[Dump], output: str, options: ImportOptions, runner: Runner
) -> dict[str, int] | None:
    """Writes a KB source, or finishes one. Returns its counts, or None if the job was not run."""
    # Unset options are not recorded, so that a new option does not invalidate earlier imports.
    unset = {name for name, value in asdict(options).items() if value is None}
    options, folder = settle_options(dumps, options), Folder.at(output, "import")
    chosen = {name: value for name, value in asdict(options).items() if name not in unset}
    by_path = {dump.file.path: dump for dump in dumps}
    settings = {"dumps": [asdict(dump.file) for dump in dumps], "options": chosen}
    source = Output(folder, "kb import", TABLES, settings, sparse=True)
    earlier = folder.read_json(folder.manifest) or {}
    # Release 0.1 marked a finished import with `complete`.
    if earlier.get("complete") and digest({k: earlier[k] for k in settings}) == digest(settings):
        return earlier["counts"]
    if any(r.differences(source.recipe) & settings.keys() for r in read_receipts(folder)):
        raise JobError(f"{output} holds an import of other dumps or options; use a new folder")

    def wire(units: beam.PCollection, run: Run) -> beam.PCollection:
        parse = partial(_parse_unit, dumps=by_path, options=options)
        return units | "ParseDumps" >> ReadBlocks(parse) | WriteRecords(run)

    splitting = Splitting(
        lambda piece, _: most_spans(by_path[piece.path], piece.end - piece.start, options),
        lambda piece: _SECONDS_PER_UNIT * (piece.end - piece.start) / options.unit_bytes,
    )
    finished = run_job(Job([dump.file for dump in dumps], source, wire, splitting), runner)
    return total_counts(read_receipts(folder)) if finished else None


@contextmanager
def imported_beside(
    index: str, dumps: Sequence[Dump], options: ImportOptions, runner: Runner
) -> Iterator[tuple[str, dict[str, int]]]:
    """A temporary KB source and its counts. A large one outlives a failure, to be used again."""
    if runner.dry_run or runner.detached:
        raise JobError("`kb build` has to wait for its import; use `kb import` for this")
    system, root = file_system(index)
    root += f".import-{digest([[asdict(dump.file) for dump in dumps], asdict(options)])[:12]}"
    folder = system.unstrip_protocol(root) if "://" in index else root
    is_needed = sum(dump.file.size for dump in dumps) >= _WORTH_KEEPING
    try:
        yield folder, import_dumps(dumps, folder, options, runner) or {}
        is_needed = False
    finally:
        if not is_needed:
            Folder.at(folder).delete()


def _parse_unit(unit: Unit, dumps: dict[str, Dump], options: ImportOptions) -> Iterator[Block]:
    for piece in unit.pieces:
        parse = partial(parse_span, dumps[piece.path], piece.span, options)
        for rows in retry_items(parse, f"import {piece.path}"):
            yield Block(unit, rows.tables(), {piece.path: dict(rows.counts)}, last=False)
    yield Block(unit)
