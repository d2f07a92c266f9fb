"""The steps that every job is wired from: its units, their blocks, and functions of blocks."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics
from apache_beam.transforms.window import GlobalWindows

from tablelink.common.retries import retry_items
from tablelink.runs.blocks import Block, add_up
from tablelink.runs.output.run import Run
from tablelink.runs.sharing import Exchange
from tablelink.runs.table_linker import ONE_AT_A_TIME
from tablelink.runs.units import Unit

Step = Callable[..., Block | Iterator[Block]]


class BlockCoder(beam.coders.Coder):
    def encode(self, value: Block) -> bytes:
        return pickle.dumps((value.encode(), value.records))

    def decode(self, encoded: bytes) -> Block:
        block, records = pickle.loads(encoded)
        return replace(Block.decode(block), records=records)

    def estimate_size(self, value: Block) -> int:
        return sum(part.get_total_buffer_size() for part in value.parts.values())

    def to_type_hint(self) -> type:
        return Block


beam.coders.registry.register_coder(Block, BlockCoder)


@dataclass(eq=False)
class ReadPlan(beam.PTransform):
    """The run's units. They come from a file, so the graph is small however many there are."""

    run: Run
    workers: int
    skips_committed: bool

    def expand(self, pipeline: beam.pvalue.PBegin) -> beam.PCollection:
        run = self.run
        if run.scratch:
            # The local runner assigns all elements up front. Claiming units balances the load.
            workers = pipeline | "Workers" >> beam.Create(range(self.workers))
            return workers | beam.FlatMap(lambda _: run.take_units()).with_output_types(Unit)
        units = (
            pipeline
            | beam.Impulse()
            | "Units" >> beam.FlatMap(lambda _: run.planned_units()).with_output_types(Unit)
            | "Deal" >> beam.Reshuffle()
        )
        if not self.skips_committed:
            return units
        # A cluster that loses a machine starts the stage again. With no pieces, a unit that was
        # committed meanwhile costs nothing, and the writer leaves its files alone.
        skip = beam.Map(lambda unit: Unit(unit.id) if run.is_committed(unit.id) else unit)
        return units | "SkipCommitted" >> skip.with_output_types(Unit)


@dataclass(eq=False)
class ReadBlocks(beam.PTransform):
    """Turns each element into the blocks of one unit, which it numbers and times."""

    read: Callable[..., Iterable[Block]]
    stage: str = "read"
    # Whether `read` uses an index or a model.
    exclusive: bool = False

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        read = beam.FlatMap(_read, self.stage, self.read, self.exclusive)
        return elements | "Read" >> read.with_output_types(Block)


class MapBlocks(beam.PTransform):
    """Gives `function(block, *arguments)`, which is a block, or an iterator of its windows.

    Its counters and CPU time go by the name `stage`.
    """

    def __init__(self, stage: str, function: Step, *arguments: object) -> None:
        super().__init__(stage.title())
        self._map = beam.FlatMap(_map, stage, function, arguments).with_output_types(Block)

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        return blocks | "Map" >> self._map


@dataclass(eq=False)
class ShareBlocks(beam.PTransform):
    """Lets several workers link the blocks of one unit. `WriteRecords` gathers them again."""

    run: Run

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        if self.run.scratch:
            return blocks | "Exchange" >> beam.ParDo(_Share(self.run.scratch))
        return blocks | "Deal" >> beam.Reshuffle() if self.run.is_uneven else blocks


class _Share(beam.DoFn):
    """A local worker has one bundle, which ends when no unit is left to take."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def start_bundle(self) -> None:
        self._exchange = Exchange(self._folder)

    def process(self, block: Block) -> Iterator[Block]:
        if not self._exchange.offer(block):
            yield block

    def finish_bundle(self) -> Iterator[beam.utils.windowed_value.WindowedValue]:
        yield from map(GlobalWindows.windowed_value, self._exchange.take())


def count(stage: str, totals: dict[str, int]) -> None:
    for name, value in totals.items():
        Metrics.counter("tablelink", f"{stage}.{name}").inc(value)


def _read(
    element: object, stage: str, read: Callable[..., Iterable[Block]], exclusive: bool
) -> Iterator[Block]:
    blocks = (replace(block, sequence=n) for n, block in enumerate(read(element)))
    return _timed(blocks, stage, exclusive, {})


def _map(block: Block, stage: str, function: Step, arguments: tuple) -> Iterator[Block]:
    def results() -> Iterator[Block]:
        result = function(block, *arguments)
        yield from [result] if isinstance(result, Block) else result

    blocks = retry_items(results, f"read a file for the {stage} stage")
    return _timed(blocks, stage, True, block.parts)


def _timed(
    blocks: Iterator[Block], stage: str, exclusive: bool, given: dict[str, pa.Table]
) -> Iterator[Block]:
    """Counts each block's CPU time, and the rows of its parts, except the unchanged `given`."""
    while True:
        with ONE_AT_A_TIME if exclusive else nullcontext():
            started = time.thread_time()
            block = next(blocks, None)
        if block is None:
            return
        seconds = time.thread_time() - started
        rows = {
            name: len(part) for name, part in block.parts.items() if part is not given.get(name)
        }
        count(stage, {"blocks": 1, "cpu_ms": round(seconds * 1000), **rows})
        yield replace(block, seconds=add_up([block.seconds, {stage: seconds}]))
