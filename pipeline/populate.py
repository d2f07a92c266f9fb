"""The job that turns a finished run's links into knowledge."""

import logging
import posixpath
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from math import ceil
from typing import Any

import apache_beam as beam

from tablelink.common.files import expand, file_system
from tablelink.kb.index import Index
from tablelink.knowledge.knowledge_records import OUTPUTS, PASSED
from tablelink.knowledge.merging import settings
from tablelink.knowledge.observations import OBSERVATIONS
from tablelink.knowledge.rejections import FILE_NAME, Rejections, read_rejections, unknown_terms
from tablelink.runs.finished import run_kb
from tablelink.runs.ledger_file import LedgerUpdate
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.receipts import read_receipts
from tablelink.runs.output.results import Results
from tablelink.runs.output.run import Output, Run
from tablelink.runs.planner import Job
from tablelink.runs.populating import Populating, read_linked
from tablelink.runs.shuffle import Regrouping
from tablelink.runs.splitting import Splitting
from tablelink.transforms.regroup import RegroupRows
from tablelink.transforms.stages import MapBlocks, ReadBlocks
from tablelink.transforms.write import WriteRecords

# A bucket's observations are in one worker's memory together: about one for two mentions.
MENTIONS_PER_BUCKET = 200_000
_SECONDS_PER_MB = 3.0

log = logging.getLogger(__name__)


def populate_job(
    results: Results, kb: str | None, threshold: float, reject: str | None = None
) -> Job:
    names = {links.rpartition("/")[2] for links, _ in results.pairs()}
    index = run_kb(results, kb)
    index.get().verify()
    rejected = _rejections(results.folder, reject, index.get())
    files = expand([results.folder.path("links")]) if names else []
    folder = Folder(results.folder.url, "populate")
    now = datetime.now(UTC).isoformat("T", "milliseconds")
    last = folder.read_json(folder.manifest) or {}
    notes = {"paths": {"kb": index.path}, "links": results.manifest["units"]}
    notes |= {"started": now, "since": last.get("started", ""), "known_as": _known_as(folder, last)}
    output = Output(
        folder,
        "populate",
        OUTPUTS,
        settings={"index": index.fingerprint, **settings(threshold, rejected)},
        notes=notes,
        audit=LedgerUpdate(folder, rejected, now, notes["since"]),
        audited=PASSED,
    )
    buckets = ceil(results.manifest["totals"].get("links", 0) / MENTIONS_PER_BUCKET) or 1
    stages = Populating(index, threshold, rejected)
    by_name = Regrouping("mentions", OBSERVATIONS, "topic", buckets, stages.judge_mentions)
    by_subject = Regrouping(
        "observations", OBSERVATIONS, "topic", buckets, stages.judge_observations
    )

    def wire(units: beam.PCollection, run: Run) -> beam.PCollection:
        return (
            units
            | ReadBlocks(partial(read_linked, folder=folder, first=min(names, default="")))
            | MapBlocks("claims", stages.find_claims)
            | "Entities" >> RegroupRows("entities", by_name, run)
            | "Statements" >> RegroupRows("statements", by_subject, run)
            | WriteRecords(run)
        )

    inputs = [file for file in files if file.path.rpartition("/")[2] in names]
    whole = Splitting(lambda *_: 1, lambda piece: piece.size / 1e6 * _SECONDS_PER_MB)
    return Job(inputs, output, wire, whole, [index], regroups=True)


def _known_as(folder: Folder, last: dict[str, Any]) -> list[str]:
    """Where additions/ has been, so that `kb build` replaces it after a move too."""
    read = {piece.path for receipt in read_receipts(folder) for piece in receipt.unit.pieces}
    runs = {folder.url, *(posixpath.dirname(posixpath.dirname(path)) for path in read)}
    places = (file_system(f"{run}/additions") for run in runs)
    return sorted({*last.get("known_as", ()), *(fs.unstrip_protocol(path) for fs, path in places)})


def _rejections(folder: Folder, given: str | None, index: Index) -> Rejections:
    own = folder.path(FILE_NAME) if folder.exists(FILE_NAME) else None
    rejected = Rejections()
    for path in filter(None, (own, given)):
        rejected |= (lines := read_rejections(path))
        if unknown := unknown_terms(lines, index):
            log.warning(
                "%s: the KB has no id or property %s, so such lines reject nothing",
                path,
                ", ".join(map(repr, unknown[:5])),
            )
    return rejected


def summarise(manifest: dict[str, Any], location: str, seconds: float) -> str:
    count = defaultdict(lambda: "0", {name: f"{n:,}" for name, n in manifest["totals"].items()})
    return (
        f"Since the last run: new {count['newly added']}, withdrawn {count['newly withdrawn']}, "
        f"rejected {count['newly rejected']}, in conflict {count['newly in conflict']}, "
        f"in {seconds:.1f} s\n"
        f"All additions at confidence {manifest['settings']['threshold']}: "
        f"entities {count['additions/entities']}, facts {count['additions/links']}, "
        f"values {count['additions/values']}, aliases {count['additions/aliases']}\n"
        f"To review them: tablelink serve {location}\n"
        f"To grow the KB: tablelink kb build INDEX {location}/additions --output GROWN"
    )
