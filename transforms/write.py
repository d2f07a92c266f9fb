"""Transforms that commit blocks to an output folder."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows

from tablelink.common.errors import JobFailed
from tablelink.common.mapped import map_file
from tablelink.corpus.schemas import TABLES
from tablelink.model.records import LINKS
from tablelink.runs.blocks import Block
from tablelink.runs.fragments import fragments, reassembled
from tablelink.runs.output import lease
from tablelink.runs.output.commit import Spool, commit_unit
from tablelink.runs.output.finish import finish_run
from tablelink.runs.output.folder import Folder, Location
from tablelink.runs.output.receipts import committed_ids
from tablelink.runs.output.run import Output, Run, check_owner, claim
from tablelink.transforms.stages import count

LINK_OUTPUTS = {"links": LINKS, "tables": TABLES}


@dataclass(eq=False)
class WriteRecords(beam.PTransform):
    """Commits each unit as soon as its blocks have arrived, and then finishes the run."""

    # The run, or a side input that gives it.
    run: Run | beam.pvalue.AsSingleton

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        # Some runners lose side outputs, so one stream carries both an empty value for each
        # committed unit, and the blocks of units that were spread over several workers.
        return (
            blocks
            | "Commit" >> beam.ParDo(_Commit(), self.run).with_output_types(tuple[str, bytes])
            | "Cut"
            >> beam.FlatMap(lambda pair: fragments([pair])).with_output_types(tuple[str, bytes])
            | "GroupByUnit" >> beam.GroupByKey()
            | "CommitParted" >> beam.Map(_commit_parted, self.run)
            | "ListUnits" >> beam.combiners.ToList()
            | "Finish" >> beam.Map(_finish, self.run)
        )


@dataclass(eq=False)
class WriteLinks(beam.PTransform):
    """Writes links/, tables/, rejects/ and manifest.json to `output`.

    They replace the folder's earlier records when the pipeline ends. If those came from inputs
    that this pipeline did not read, it fails instead, unless `retire` is set.
    """

    output: Location | Run
    retire: bool = False

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        if isinstance(self.output, Run):
            return blocks | WriteRecords(self.output)
        missing = "retire" if self.retire else None
        output = Output(Folder.at(self.output), "link", LINK_OUTPUTS, missing=missing)
        check_owner(output)
        run = blocks.pipeline | beam.Impulse() | "Claim" >> beam.Map(lambda _: _begin(output))
        return blocks | WriteRecords(beam.pvalue.AsSingleton(run))


def _begin(output: Output) -> Run:
    with claim(output) as run_id:
        # No driver renews this lease, so a job that starts later takes over and this one fails.
        lease.detach(output.folder, run_id, seconds=0)
        return Run(output, run_id, hold=bool(committed_ids(output.folder)))


class _Commit(beam.DoFn):
    def start_bundle(self) -> None:
        self._unit_id = ""
        self._scratch: str | None = None
        self._spool = Spool()

    def process(self, block: Block, run: Run) -> Iterator[tuple[str, bytes]]:
        if block.unit.id != self._unit_id:
            yield from self._pass_on()
            self._unit_id, self._scratch = block.unit.id, run.scratch
        parts = {n: part for n, part in block.parts.items() if n in run.output.all_schemas}
        self._spool.add(replace(block, parts=parts))
        if self._spool.is_complete:
            _commit_spool(run, self._spool)
            self._spool = Spool()
            yield block.unit.id, b""

    def finish_bundle(self) -> Iterator[beam.utils.windowed_value.WindowedValue]:
        yield from map(GlobalWindows.windowed_value, self._pass_on())
        self._spool.close()

    def _pass_on(self) -> Iterator[tuple[str, bytes]]:
        with closing(self._spool) as spool:
            for block in spool:
                yield self._unit_id, _sent(block, self._scratch)
        self._spool = Spool()


def _sent(block: Block, scratch: str | None) -> bytes:
    """The local runner keeps a shuffle in the driver's memory, so there only a path goes on."""
    if not scratch:
        return block.encode()
    block.save(path := Path(scratch, uuid.uuid4().hex))
    return os.fsencode(path)


def _received(sent: bytes, scratch: str | None) -> Block:
    if not scratch:
        return Block.decode(sent)
    with open(sent, "rb") as file:
        return Block.decode(map_file(file))


def _commit_parted(unit: tuple[str, Iterable[bytes]], run: Run) -> str:
    unit_id, encoded_blocks = unit
    spool = Spool()
    for encoded in reassembled(encoded_blocks):
        if not encoded:
            spool.close()
            return unit_id
        spool.add(_received(encoded, run.scratch))
    if not spool.is_complete:
        raise JobFailed("blocks were dropped before the writer; empty a block's parts instead")
    _commit_spool(run, spool)
    return unit_id


def _commit_spool(run: Run, spool: Spool) -> None:
    with closing(spool):
        if receipt := commit_unit(run, spool):
            milliseconds = round(receipt.seconds["write"] * 1000)
            count("write", {"units": 1, "cpu_ms": milliseconds, **receipt.rows})


def _finish(unit_ids: list[str], run: Run) -> str:
    finish_run(run, unit_ids)
    return run.folder.path(run.folder.manifest)
