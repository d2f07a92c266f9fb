"""The rounds of the shuffled join."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from tablelink.runs.blocks import Block
from tablelink.runs.fragments import fragments, reassembled
from tablelink.runs.shuffled_join import ROUNDS, Message, ShuffledJoin
from tablelink.runs.table_linker import ONE_AT_A_TIME
from tablelink.transforms.stages import count


@dataclass(eq=False)
class JoinByShard(beam.PTransform):
    join: ShuffledJoin

    def expand(self, blocks: beam.PCollection) -> beam.PCollection:
        def sending(step: Callable[[Any, ShuffledJoin], Iterator[Message]]) -> beam.PTransform:
            return beam.FlatMap(step, self.join).with_output_types(Message)

        messages = blocks | "Start" >> sending(_start)
        for n in range(1, ROUNDS + 1):
            answered = (
                messages
                | f"GroupByShard{n}" >> beam.GroupByKey()
                | f"Answer{n}" >> sending(_answer)
                | f"GroupByBlock{n}" >> beam.GroupByKey()
            )
            if n < ROUNDS:
                messages = answered | f"Resume{n}" >> sending(_resume)
        return answered | "Finish" >> beam.Map(_finish, self.join).with_output_types(Block)


def _start(block: Block, join: ShuffledJoin) -> Iterator[Message]:
    with ONE_AT_A_TIME:
        return fragments(join.start(block))


def _answer(group: Any, join: ShuffledJoin) -> Iterator[Message]:
    return fragments(join.answer((group[0], reassembled(group[1]))))


def _resume(group: Any, join: ShuffledJoin) -> Iterator[Message]:
    with ONE_AT_A_TIME:
        return fragments(join.resume((group[0], reassembled(group[1]))))


def _finish(group: Any, join: ShuffledJoin) -> Block:
    with ONE_AT_A_TIME:
        block = join.finish((group[0], reassembled(group[1])))
    rows = {name: len(block[name]) for name in ("mentions", "candidates")}
    count("join", {"blocks": 1, "cpu_ms": round(block.seconds["join"] * 1000), **rows})
    return block
