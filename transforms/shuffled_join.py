"""The rounds of the shuffled join."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from tablelink.runs.blocks import Block
from tablelink.runs.shuffled_join import ROUNDS, Message, ShuffledJoin
from tablelink.transforms.stages import ONE_AT_A_TIME, count


@dataclass(eq=False)
class JoinByShard(beam.PTransform):
    join: ShuffledJoin

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        def sending(function: Callable[..., Any], *arguments: object) -> beam.PTransform:
            return beam.FlatMap(function, self.join, *arguments).with_output_types(Message)

        messages = blocks | "Start" >> sending(_alone, "start")
        for n in range(1, ROUNDS + 1):
            answered = (
                messages
                | f"GroupByShard{n}" >> beam.GroupByKey()
                | f"Answer{n}" >> sending(_answer)
                | f"GroupByBlock{n}" >> beam.GroupByKey()
            )
            if n < ROUNDS:
                messages = answered | f"Resume{n}" >> sending(_alone, "resume")
        return answered | "Finish" >> beam.Map(_finish, self.join).with_output_types(Block)


def _alone(element: Any, join: ShuffledJoin, step: str) -> Any:
    with ONE_AT_A_TIME:
        return getattr(join, step)(element)


def _answer(group: Any, join: ShuffledJoin) -> Any:
    return join.answer(group)


def _finish(group: Any, join: ShuffledJoin) -> Block:
    block: Block = _alone(group, join, "finish")
    rows = {name: len(block[name]) for name in ("mentions", "candidates")}
    count("join", {"blocks": 1, "cpu_ms": round(block.seconds["join"] * 1000), **rows})
    return block
