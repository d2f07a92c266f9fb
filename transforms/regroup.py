"""The shuffle that groups KAURI's posts by user, and `populate`'s observations by topic."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import apache_beam as beam

from tablelink.runs.blocks import Block
from tablelink.runs.output.run import Run
from tablelink.runs.shuffle import Regrouping, spill, unspill
from tablelink.transforms.stages import ReadBlocks

_Share = tuple[str, bytes]


@dataclass(eq=False)
class RegroupRows(beam.PTransform):
    """On a cluster this is Beam's own shuffle. The local runner keeps a shuffle in the driver's
    memory, so there the rows wait on disk, and only the names of their files are shuffled."""

    stage: str
    regrouping: Regrouping
    run: Run

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        regrouping, run = self.regrouping, self.run

        def scatter(block: Block) -> Iterator[_Share]:
            for key, share in regrouping.scatter(block):
                yield from spill(key, share, run.scratch) if run.scratch else [(key, share)]

        def gather(group: tuple[str, Iterable[bytes]]) -> Iterator[Block]:
            key, shares = group
            return regrouping.gather((key, unspill(shares) if run.scratch else shares), run.id)

        return (
            blocks
            | "Scatter" >> beam.FlatMap(scatter).with_output_types(_Share)
            | "GroupByBucket" >> beam.GroupByKey()
            | "Reduce" >> ReadBlocks(gather, self.stage, exclusive=True)
        )
