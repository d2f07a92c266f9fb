"""The steps of a build that need only one shard each, as a Beam job."""

import json
import uuid
from typing import Any

import apache_beam as beam

from tablelink.common.errors import JobError, JobFailed
from tablelink.common.files import file_system, open_output, storage_failures
from tablelink.kb.build.shard_indexes import Step
from tablelink.kb.shard import Shard
from tablelink.kb.store import Store
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.workspace import workspace
from tablelink.pipeline.runners import Runner
from tablelink.runs.output.folder import absolute
from tablelink.runs.table_linker import ONE_AT_A_TIME


def check_runner(runner: Runner, index: str) -> None:
    runner.check_reachable([index])
    if runner.dry_run or runner.detached:
        raise JobError("`kb build` has to wait for its shards; leave out the dry run or template")


def run_shards(runner: Runner, step: Step, draft: Store) -> dict[str, dict[str, Any]]:
    """Each worker writes into the index's folder, and leaves there a list of what it wrote."""
    path, text, shards = absolute(draft.path), draft.text, range(draft.info["shards"])
    job = uuid.uuid4().hex

    def build(pipeline: beam.Pipeline) -> None:
        numbers = pipeline | beam.Create(shards)
        numbers | "BuildShard" >> beam.Map(_build_shard, step, path, text, job)

    system, root = file_system(path)
    listing: dict[str, dict[str, Any]] = {}
    receipts = [_receipt(root, job, shard) for shard in shards]
    with storage_failures("read", path):
        try:
            runner.run(build, min(runner.workers, len(shards)))
            system.invalidate_cache()
            for receipt in receipts:
                listing |= json.loads(system.cat_file(receipt))
        except FileNotFoundError:
            raise JobFailed(f"a shard is missing; check that the workers share {path}") from None
        finally:
            for receipt in filter(system.exists, receipts):
                system.rm_file(receipt)
    return listing


def _build_shard(shard: int, step: Step, path: str, text: bytes, job: str) -> None:
    with ONE_AT_A_TIME, workspace(threads=1) as work:
        step(Shard(Store(path, text), shard), store := StoreWriter(path), work)
    with open_output(_receipt(path, job, shard)) as file:
        file.write(json.dumps(store.listing).encode())


def _receipt(folder: str, job: str, shard: int) -> str:
    return f"{folder}/.shard-{shard}-{job}.json"
