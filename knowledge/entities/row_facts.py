"""The facts that a row gives a NIL mention. They are kept until its entity has an id."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import orjson

from tablelink.knowledge.columns.linked_tables import Cell
from tablelink.knowledge.observations import Observation


class RowFact(NamedTuple):
    # Its `topic` is empty if the new entity is the subject, and else its `value` is.
    observation: Observation
    # How often linked rows agree with the KB, and how often two rows would agree by chance.
    agrees: float
    by_chance: float
    # Whether an entity has only one such fact.
    is_exclusive: bool

    def about(self, id: str) -> Observation:
        return (
            self.observation._replace(value=id)
            if self.observation.topic
            else self.observation._replace(topic=id)
        )


class NilFact(NamedTuple):
    """A RowFact with what is needed to look for its entity in the KB under another name."""

    cell: Cell
    fact: RowFact
    # The entities of which the KB says the same, and the share of linked rows whose entity is one.
    holders: np.ndarray
    held_share: float
    # How many holders there would be by chance, which matters where there is just one.
    expected: float = 1


def encode(facts: Collection[RowFact]) -> bytes:
    rows = [(*fact.observation[:-1], *fact[1:]) for fact in facts]
    return orjson.dumps(rows, bytes.hex, orjson.OPT_SERIALIZE_NUMPY) if rows else b""


def decode(encoded: bytes) -> Iterable[RowFact]:
    for *fields, agrees, by_chance, is_exclusive in orjson.loads(encoded or b"[]"):
        observation = Observation(*fields)
        observation = observation._replace(sketch=bytes.fromhex(str(observation.sketch)))
        yield RowFact(observation, agrees, by_chance, is_exclusive)
