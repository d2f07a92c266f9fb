"""What a run has to do: the inputs that no committed unit covers."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from tablelink.common.errors import InputError, JobError
from tablelink.common.files import InputFile, expand, file_system
from tablelink.corpus.table_ids import with_table_names
from tablelink.runs.blocks import DAMAGED, UNOPENED
from tablelink.runs.output.receipts import Receipt, intact_outputs, read_receipts, total_counts
from tablelink.runs.output.run import Output, Run
from tablelink.runs.resources import Resource
from tablelink.runs.splitting import LONGEST_UNIT, Splitting
from tablelink.runs.units import Piece, Unit

# Settings that do not affect reading. If only these change, the stored tables and texts are reused.
_AFTER_READING = {"index", "method", "model", "columns", "require", "types", "closest"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    inputs: Sequence[InputFile]
    output: Output
    # Wires a PCollection of Units to `WriteRecords(run)`. Every unit must reach it as a block.
    wire: Callable[[Any, Run], object]
    splitting: Splitting = field(default_factory=Splitting)
    resources: Sequence[Resource] = ()
    # Whether records are regrouped across inputs, so that one change means doing all again.
    regroups: bool = False
    # Settings whose change does not invalidate a committed unit.
    tolerated: frozenset[str] = frozenset()
    # Takes the id of a committed unit, and says whether to link it again from what is stored.
    is_stale: Callable[[str], bool] = lambda unit_id: False
    # Whether `wire` has `ShareBlocks`, so that there is work for more workers than units.
    shares_units: bool = False
    # Runs on the driver before the workers start, such as to copy files for a cluster.
    prepare: Callable[[bool], None] = lambda is_cluster: None


@dataclass(frozen=True)
class Plan:
    # The ids of the committed units that are still valid.
    kept: list[str]
    # The others, with their estimated CPU seconds.
    work: dict[Unit, float]
    # Whether the folder has records that the run may replace.
    replaces: bool

    def is_uneven(self, workers: int) -> bool:
        """Whether one unit takes long, and longer than each worker's share of all the work."""
        share = sum(self.work.values()) / workers
        return max(self.work.values(), default=0) > max(2 * LONGEST_UNIT, share)


def plan_run(job: Job, run_id: str, workers: int) -> Plan:
    """Reads the output folder, and changes nothing."""
    folder, stored = job.output.folder, job.output.stored
    manifest = folder.read_json(folder.manifest)
    published = set(manifest["units"] if manifest else ())
    receipts = sorted(read_receipts(folder), key=lambda receipt: receipt.unit.id not in published)
    if job.output.missing == "keep" and published - {receipt.unit.id for receipt in receipts}:
        raise JobError(
            f"{folder.path(folder.state('units'))} has lost receipts, so what to keep is unknown; "
            "restore them, or name every input and leave out `--missing keep`"
        )
    intact, recipe = intact_outputs(folder, receipts), job.output.recipe
    for receipt in receipts:
        # Retry the files that a failed run could not read, even if they look unchanged.
        if receipt.unit.id not in published and DAMAGED in total_counts([receipt]):
            intact[receipt.unit.id] = set()
    changed = {receipt.unit.id: receipt.differences(recipe) for receipt in receipts}
    unnamed = _kept_inputs(job, receipts, published) if stored else []
    files = [*job.inputs, *unnamed]
    if stored:
        # Tonight's data.csv must not get the table id of one that is kept from last night.
        files[: len(job.inputs)] = with_table_names(files)[: len(job.inputs)]

    # Likewise for files that were missing or forbidden.
    unopened = {path for r in receipts for path, counts in r.counts.items() if UNOPENED in counts}
    cover, kept = Coverage(files, unnamed, unopened), []
    for receipt in receipts:
        unit = receipt.unit
        holds = changed[unit.id] <= job.tolerated and intact[unit.id] == receipt.sizes.keys()
        holds = holds and not job.is_stale(unit.id)
        if holds and (unit.id in published or not job.regroups) and cover.take(*unit.pieces):
            kept.append(unit.id)
    if job.regroups and (set(kept) != published or any(cover.gaps())):
        cover, kept = Coverage(files, unnamed, unopened), []

    is_read_anew = any(names - _AFTER_READING for names in changed.values())
    gone = {f.path for f in _gone(job, unnamed)} if is_read_anew else set()
    pieces = [
        piece._replace(stored=receipt.unit.id)
        for receipt in receipts
        if stored and receipt.stores(stored, intact[receipt.unit.id])
        for piece in receipt.unit.pieces
        if (changed[receipt.unit.id] <= _AFTER_READING or piece.path in gone) and cover.take(piece)
    ]
    gaps = list(cover.gaps())
    unread = {piece.path for piece in gaps}
    if lost := _gone(job, [file for file in unnamed if file.path in unread]):
        raise JobError(
            f"{lost[0].path} is gone or changed, and {folder.url} has no copy of its {stored} to "
            "link again; restore it, or drop its records with `--missing retire`"
        )
    if receipts and stored:
        _describe(len(files), len(unread), pieces)

    position = {file.path: number for number, file in enumerate(files)}
    pieces = sorted(pieces + gaps, key=lambda piece: (position[piece.path], piece.start))
    # The ids, and so the output's files, sort in the order of the inputs.
    units = [
        Unit(f"{position[own[0].path]:07x}{own[0].start:011x}{run_id[:14]}", tuple(own))
        for own in job.splitting.split(pieces, workers)
    ]
    work = {unit: sum(map(job.splitting.seconds, unit.pieces)) for unit in units}
    return Plan(kept, work, replaces=bool(manifest) or len(kept) < len(receipts))


class Coverage:
    """The byte ranges of a run's inputs that are accounted for."""

    def __init__(
        self,
        files: Sequence[InputFile],
        unnamed: Sequence[InputFile] = (),
        anew: Container[str] = (),
    ) -> None:
        self._files = {file.path: Piece.of(file) for file in files}
        # Storage that gives no version cannot show that a file is unchanged.
        self._known = {f.path for f in files if f.version and f.path not in anew}
        self._known |= {f.path for f in unnamed}
        self._ranges: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def take(self, *pieces: Piece) -> bool:
        """Adds all of the pieces, unless one is outdated or covered already."""
        if taken := all(map(self._lacks, pieces)):
            for piece in pieces:
                self._ranges[piece.path].append((piece.start, piece.end))
        return taken

    def gaps(self) -> Iterator[Piece]:
        for path, whole in self._files.items():
            ranges = sorted(self._ranges.get(path, ()))
            for (_, start), (end, _) in pairwise([(0, 0), *ranges, (whole.size, whole.size)]):
                if start < end or not ranges:
                    yield whole._replace(start=start, end=end)

    def _lacks(self, piece: Piece) -> bool:
        return (
            piece.path in self._known
            and Piece.of(piece.file) == self._files[piece.path]
            and not any(
                (start, end) == (piece.start, piece.end)
                or (start < piece.end and piece.start < end)
                for start, end in self._ranges.get(piece.path, ())
            )
        )


def _kept_inputs(job: Job, receipts: Sequence[Receipt], published: set[str]) -> list[InputFile]:
    """The inputs of earlier runs that this one does not name, and whose records stay."""
    earlier: dict[str, InputFile] = {}
    with_records = set()
    for receipt in receipts:
        for piece in receipt.unit.pieces:
            # Version 0.1's `WriteLinks` counted pages from a user's own source under no path.
            counts = receipt.counts.get(piece.path) or receipt.counts.get("", {})
            # Forget a file with rejects and no published records, or it would fail later runs.
            if "rejects" not in counts or ("records" in counts and receipt.unit.id in published):
                earlier.setdefault(piece.path, piece.file)
                with_records.update([piece.path] if "records" in counts else [])
    named = {file.path for file in job.inputs}
    missing = [file for path, file in sorted(earlier.items()) if path not in named]
    if job.output.missing == "keep":
        return missing
    if missing := [file for file in missing if file.path in with_records]:
        if job.output.missing is None:
            _check_deleted(job, missing, len(with_records))
        _log.info("Retiring the records of %s input(s), such as %s", len(missing), missing[0].path)
    return []


def _check_deleted(job: Job, missing: Sequence[InputFile], earlier: int) -> None:
    """Raises unless the missing files look deleted, and not overlooked or out of reach."""
    folders = {posixpath.dirname(file.path) for file in job.inputs}
    doubtful = next((f for f in missing if posixpath.dirname(f.path) not in folders), None)
    if doubtful is None and 2 * len(missing) > earlier:
        doubtful = missing[0]
    if doubtful is None:
        doubtful = next((f for f in missing if file_system(f.path)[0].exists(f.path)), None)
    if doubtful:
        raise JobError(
            f"{job.output.folder.url} holds the records of {len(missing):,} of {earlier:,} earlier "
            f"inputs that this run does not have, such as {doubtful.path}; check the inputs, give "
            "another output folder, or add `--missing keep` or `--missing retire`"
        )


def _gone(job: Job, files: Sequence[InputFile]) -> list[InputFile]:
    """Those that can no longer be read as they were."""

    def is_there(file: InputFile) -> bool:
        with suppress(InputError):
            return bool(file.version) and expand([file.path]) == [file]
        return False

    found = job.output.folder.map(is_there, files)
    return [file for file, there in zip(files, found, strict=True) if not there]


def _describe(inputs: int, unread: int, stored: Sequence[Piece]) -> None:
    again = len({piece.path for piece in stored})
    more = f"; {again:,} more are linked again from what the folder stores" if again else ""
    _log.info("%s of %s inputs are to be read%s", f"{unread:,}", f"{inputs:,}", more)
