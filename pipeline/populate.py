"""The job that turns a finished run's links into knowledge."""

import logging
from functools import partial
from math import ceil
from typing import Any

import apache_beam as beam

from tablelink.common.files import expand
from tablelink.kb.index import Index
from tablelink.knowledge.knowledge_records import OUTPUTS
from tablelink.knowledge.merging import settings
from tablelink.knowledge.rejections import FILE_NAME, Rejections, read_rejections, unknown_terms
from tablelink.knowledge.witnesses import WITNESSES
from tablelink.runs.finished import run_kb
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.results import open_results
from tablelink.runs.output.run import Output, Run
from tablelink.runs.planner import Job
from tablelink.runs.populating import find_claims, merge_witnesses, read_linked
from tablelink.runs.shuffle import Regrouping
from tablelink.runs.splitting import Splitting
from tablelink.transforms.regroup import RegroupRows
from tablelink.transforms.stages import MapBlocks, ReadBlocks
from tablelink.transforms.write import WriteRecords

# A bucket's witnesses are in one worker's memory together: about one for two mentions.
MENTIONS_PER_BUCKET = 200_000
_SECONDS_PER_MB = 3.0

log = logging.getLogger(__name__)


def populate_job(location: str, kb: str | None, threshold: float, reject: str | None = None) -> Job:
    results = open_results(location)
    names = {links.rpartition("/")[2] for links, _ in results.pairs()}
    index = run_kb(results, kb)
    index.get().verify()
    rejected = _rejections(results.folder, reject, index.get())
    files = expand([results.folder.path("links")]) if names else []
    output = Output(
        Folder.at(location, "populate"),
        "populate",
        OUTPUTS,
        settings={"index": index.fingerprint, **settings(threshold, rejected)},
        notes={"paths": {"kb": index.path}, "links": results.manifest["units"]},
    )
    buckets = ceil(results.manifest["totals"].get("links", 0) / MENTIONS_PER_BUCKET) or 1
    merge = partial(merge_witnesses, kb=index, threshold=threshold, rejected=rejected)

    def wire(units: beam.PCollection, run: Run) -> beam.PCollection:
        return (
            units
            | ReadBlocks(partial(read_linked, folder=results.folder))
            | MapBlocks("claims", find_claims, index, threshold)
            | RegroupRows("merge", Regrouping("witnesses", WITNESSES, "topic", buckets, merge), run)
            | WriteRecords(run)
        )

    inputs = [file for file in files if file.path.rpartition("/")[2] in names]
    whole = Splitting(lambda *_: 1, lambda piece: piece.size / 1e6 * _SECONDS_PER_MB)
    return Job(inputs, output, wire, whole, [index], regroups=True)


def _rejections(folder: Folder, given: str | None, index: Index) -> Rejections:
    own = folder.path(FILE_NAME) if folder.exists(FILE_NAME) else None
    rejected: Rejections = frozenset()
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
    count = {name: f"{manifest['totals'].get(name, 0):,}" for name in OUTPUTS}
    return (
        f"Column types {count['columns']}, relations {count['relations']}, facts {count['facts']}, "
        f"new entities {count['new_entities']}, new aliases {count['new_aliases']}, "
        f"in {seconds:.1f} s\n"
        f"At confidence {manifest['settings']['threshold']}: facts {count['additions/links']}, "
        f"values {count['additions/values']}, entities {count['additions/entities']}, "
        f"aliases {count['additions/aliases']}\n"
        f"To grow the KB: tablelink kb build INDEX {location}/additions --output GROWN"
    )
