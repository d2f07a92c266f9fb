"""The stages of `populate`, as plain functions on blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa

from tablelink.common.retries import retry
from tablelink.kb.index import Index
from tablelink.knowledge.entities.new_entities import earlier_observations
from tablelink.knowledge.knowledge_records import Record, as_tables, table_blocks
from tablelink.knowledge.merging import merge_entities, merge_statements
from tablelink.knowledge.observations import Observation, combine, from_arrow, to_arrow
from tablelink.knowledge.ontology import ontology_of
from tablelink.knowledge.rejections import Rejections
from tablelink.knowledge.table_claims import read_tables
from tablelink.runs.blocks import Block
from tablelink.runs.ledger_file import read_ledger
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.results import read_records
from tablelink.runs.resources import Resource
from tablelink.runs.units import Unit

_BLOCK_ROWS = 20_000


def read_linked(unit: Unit, folder: Folder, first: str) -> Iterator[Block]:
    """Blocks with the parts `tables` and `links`. The unit's pieces are links files.

    The ledger's entities are read along with the file `first`, so that they keep their ids.
    """

    def read(file: str) -> pa.Table:
        return retry(lambda: read_records(folder.path(file)), f"read {folder.path(file)}")

    for piece in unit.pieces:
        name = piece.path.rpartition("/")[2]
        for tables, links in table_blocks(
            read(f"tables/{name}"), read(f"links/{name}"), _BLOCK_ROWS
        ):
            counts = {piece.path: {"records": len(tables)}}
            yield Block(unit, {"tables": tables, "links": links}, counts, last=False)
        earlier = earlier_observations(read_ledger(folder) if name == first else ())
        while some := list(islice(earlier, _BLOCK_ROWS)):
            yield Block(unit, {"mentions": to_arrow(some)}, last=False)
    yield Block(unit)


@dataclass(frozen=True)
class Populating:
    kb: Resource[Index]
    threshold: float
    rejected: Rejections

    def find_claims(self, block: Block) -> Block:
        """Gives each table's own records, and the parts `mentions` and `observations`."""
        if "tables" not in block.parts:
            return block
        records, *parts = read_tables(
            block["tables"], block["links"], self.kb.get(), self.threshold, self.rejected
        )
        mentions, observations = (to_arrow(combine(part)) for part in parts)
        return replace(block, parts=as_tables(records)).with_parts(
            mentions=mentions, observations=observations
        )

    def judge_mentions(self, parts: Iterable[pa.Table]) -> Iterator[Block]:
        """Gives new entities, and the part `observations` for their facts."""
        ontology = ontology_of(self.kb.get())
        return _blocks(merge_entities(_combined(parts), ontology, self.threshold, self.rejected))

    def judge_observations(self, parts: Iterable[pa.Table]) -> Iterator[Block]:
        ontology = ontology_of(self.kb.get())
        return _blocks(merge_statements(_combined(parts), ontology, self.threshold, self.rejected))


def _combined(parts: Iterable[pa.Table]) -> list[Observation]:
    observations: list[Observation] = []
    combined = _BLOCK_ROWS
    for part in parts:
        observations += from_arrow(part)
        if len(observations) > 2 * combined:
            observations = combine(observations)
            combined = max(len(observations), combined)
    return combine(observations)


def _blocks(found: Iterator[Record | Observation]) -> Iterator[Block]:
    while some := list(islice(found, _BLOCK_ROWS)):
        records = as_tables([one for one in some if not isinstance(one, Observation)])
        observations = to_arrow([one for one in some if isinstance(one, Observation)])
        yield Block(Unit(""), records | {"observations": observations})
