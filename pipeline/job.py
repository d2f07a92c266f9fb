"""The driver of every job: claim the folder, plan what changed, and run that on Beam."""

import logging
import uuid
from functools import partial
from typing import Any

import apache_beam as beam

from tablelink.common.errors import JobFailed, TablelinkError
from tablelink.common.retries import retry
from tablelink.pipeline.progress import showing_progress
from tablelink.pipeline.runners import Runner
from tablelink.runs.output import lease
from tablelink.runs.output.finish import finish_run
from tablelink.runs.output.receipts import committed_ids
from tablelink.runs.output.run import Run, check_owner, claim, scratch_folder
from tablelink.runs.planner import Job, Plan, plan_run
from tablelink.runs.resources import share_index
from tablelink.runs.sharing import shares_begun
from tablelink.transforms.stages import ReadPlan

# Estimated CPU seconds of work below which starting workers takes longer than it saves.
WORTH_A_WORKER = 1.0
# The least estimate for a block: a window of short names.
_BLOCK_SECONDS = 0.1
_log = logging.getLogger(__name__)


def run_job(job: Job, runner: Runner) -> dict[str, Any] | None:
    """Returns the manifest, or None if the job was only built or only submitted."""
    folder = job.output.folder
    runner.check_reachable([folder.url, *(file.path for file in job.inputs)])
    if runner.dry_run:
        check_owner(job.output)
        run = Run(job.output, uuid.uuid4().hex, hold=True)
        plan = plan_run(job, run.id, runner.workers)
        _run(job, run, runner, 1)
        _log.info("Built the job for %s units; it was not run", f"{len(plan.work):,}")
        return None
    with claim(job.output) as run_id, scratch_folder(folder) as scratch:
        plan = retry(partial(plan_run, job, run_id, runner.workers), f"read {folder.url}")
        shared = scratch if runner.is_local else None
        run = Run(job.output, run_id, plan.replaces, shared, plan.is_uneven(runner.workers))
        run.write_plan(plan.kept, sorted(plan.work, key=lambda unit: -plan.work[unit]))
        if plan.work or runner.detached:
            for resource in () if runner.is_local else job.resources:
                share_index(resource)
            job.prepare(not runner.is_local)
            costs = {unit.id: seconds for unit, seconds in plan.work.items()}
            with showing_progress(partial(_finished, run), costs, folder.is_local):
                _run(job, run, runner, _useful_workers(job, runner, plan))
        else:
            finish_run(run, [])
        if runner.detached:
            lease.detach(folder, run_id)
            _log.info("Submitted the job; it ends by writing %s", folder.path(folder.manifest))
            return None
        manifest = retry(lambda: folder.read_json(folder.manifest), f"read {folder.url}")
        if not manifest or manifest["run"] != run_id:
            raise JobFailed(f"the job wrote no manifest; check that its workers share {folder.url}")
        folder.remove([run.plan_file])
        return manifest


def _run(job: Job, run: Run, runner: Runner, workers: int) -> None:
    def build(pipeline: beam.Pipeline) -> None:
        job.wire(pipeline | ReadPlan(run, workers, skips_committed=not job.regroups), run)

    try:
        runner.run(build, workers)
    except TablelinkError:
        # An index that was rebuilt during the job looks damaged to a worker. Report the rebuild.
        for resource in job.resources:
            resource.check()
        raise


def _finished(run: Run) -> dict[str, float]:
    """The finished share of each unit. Only local workers report progress within one."""
    begun = shares_begun(run.scratch) if run.scratch else {}
    return begun | dict.fromkeys(committed_ids(run.folder), 1.0)


def _useful_workers(job: Job, runner: Runner, plan: Plan) -> int:
    seconds = sum(plan.work.values())
    wanted = runner.requested_workers or min(runner.workers, int(seconds / WORTH_A_WORKER))
    blocks = int(seconds / _BLOCK_SECONDS) if job.shares_units else 0
    return max(1, min(wanted, max(len(plan.work), blocks)))
