"""A job's last step: retire replaced records, publish held ones, and write the manifest."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from tablelink.common.errors import JobFailed
from tablelink.common.retries import retry
from tablelink.runs.blocks import APPLIED, Counts, add_up, commonest, merged
from tablelink.runs.output import lease
from tablelink.runs.output.checks import check_corpus, check_same_inputs
from tablelink.runs.output.commit import write_records
from tablelink.runs.output.folder import FORMAT
from tablelink.runs.output.receipts import (
    Receipt,
    committed_ids,
    locate,
    read_receipts,
    receipt_file,
    total_counts,
)
from tablelink.runs.output.run import Findings, Run, remove_other_records

AUDIT_ID = "0" * 32


def finish_run(run: Run, unit_ids: Collection[str]) -> None:
    """Makes these units, and those that the plan kept, the folder's only records."""
    retry(lambda: _finish(run, unit_ids), f"write to {run.folder.url}")


def _finish(run: Run, unit_ids: Collection[str]) -> None:
    folder = run.folder
    earlier = folder.read_json(folder.manifest) or {}
    if earlier.get("run") == run.id:
        return
    lease.confirm(folder, run.id)
    plan = folder.read_json(run.plan_file) or {}
    live = {*unit_ids, *plan.get("kept", ())}
    committed = read_receipts(folder)
    receipts = [receipt for receipt in committed if receipt.unit.id in live]
    if len(receipts) < len(live) or len(unit_ids) < len(plan.get("units", ())):
        raise JobFailed(f"the runner lost some of the work for {folder.url}; run again to resume")
    published = set(earlier["units"]) if earlier else {r.unit.id for r in committed} - live
    before = [receipt for receipt in committed if receipt.unit.id in published]
    if not plan:
        check_same_inputs(run, receipts, before)
    if run.output.stored:
        check_corpus(run, receipts, before)
    notes = merged(receipt.notes for receipt in receipts)
    findings = _audit(run, receipts, notes)

    lease.confirm(folder, run.id)
    folder.remove([folder.manifest])
    folder.remove(receipt_file(folder, id) for id in committed_ids(folder) - live)
    remove_other_records(run.output, live)
    if any(findings.rejects):
        write_records(run, "rejects", AUDIT_ID, findings.rejects)
    for name, content in findings.files.items():
        with folder.create(name) as file:
            file.write(content)
    for name in run.output.all_schemas:
        held = folder.state("held", name)
        if not run.output.sparse:
            folder.make_folder(name)
        moves = [(f"{held}/{file}", f"{name}/{file}") for file in folder.sizes(held)]
        folder.map(lambda move: folder.move(*move), moves)
    folder.write_json(folder.manifest, _manifest(run, receipts, notes, findings), indent=2)
    lease.release(folder, run.id)


def _audit(run: Run, receipts: Sequence[Receipt], notes: Counts) -> Findings:
    if run.output.audit is None:
        return Findings()
    folder = run.folder
    files = folder.map(lambda r: locate(folder, run.output.audited, r.unit.id), receipts)
    return run.output.audit(list(map(folder.path, files)), notes)


def _manifest(
    run: Run, receipts: Sequence[Receipt], notes: Counts, findings: Findings
) -> dict[str, Any]:
    rejects = {"rejects": sum(map(len, findings.rejects))}
    new = [receipt for receipt in receipts if receipt.run == run.id]
    seconds = add_up(receipt.seconds for receipt in new)
    indexes: dict[str, list[str]] = {}
    for receipt in receipts:
        if "index" in receipt.settings:
            indexes.setdefault(receipt.settings["index"], []).append(receipt.unit.id)
    return {
        "format": FORMAT,
        "command": run.output.command,
        "run": run.id,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {name: version(name) for name in ("tablelink", "apache-beam", "pyarrow")},
        "settings": run.output.settings,
        **run.output.notes,
        "totals": add_up([_totals(receipts), rejects, findings.totals]),
        "this_run": _totals(new),
        "cpu_seconds": {stage: round(value, 3) for stage, value in seconds.items()},
        "warnings": [_warning(rejects) for rejects in findings.rejects if rejects],
        "notes": {kind: texts for kind, texts in commonest(notes).items() if kind != APPLIED},
        "outputs": list(run.output.schemas),
        "units": [receipt.unit.id for receipt in receipts],
        "indexes": indexes,
    }


def _warning(rejects: pa.Table) -> str:
    [first] = rejects.slice(0, 1).to_pylist()
    others = f", and {len(rejects) - 1:,} more like it" if len(rejects) > 1 else ""
    return f"{first['source']}: {first['reason']}{others}"


def _totals(receipts: Sequence[Receipt]) -> dict[str, int]:
    inputs = {piece.path for receipt in receipts for piece in receipt.unit.pieces}
    rows = add_up(receipt.rows for receipt in receipts)
    return {"inputs": len(inputs), "units": len(receipts), **total_counts(receipts), **rows}
