"""Observations: the cells that support a claim, and how many independent pages they come from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from operator import eq
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from tablelink.knowledge.knowledge_records import CELL

MOST_SOURCES = 1000
# Observations are compared in pairs, and more than this many could not raise a confidence.
_MOST_COMPARED = 100
_SKETCH = 32
# Tables that have about two thirds of their entries in common are copies.
_COPY = 21
_MULTIPLIERS = np.array(
    [xxhash.xxh3_64_intdigest(bytes([n])) | 1 for n in range(_SKETCH)], np.uint64
)


class Claim(IntEnum):
    FACT = 0
    ALIAS = 1
    NEW_ENTITY = 2
    VALUE = 3
    # A cell that the ledger gives as a source of an entity.
    EARLIER_ENTITY = 4


class Observation(NamedTuple):
    """Observations with the same `topic` are judged together.

    claim           topic                 property         value
    FACT            the subject's id      the property     the object's id
    VALUE           the subject's id      the property     datatype, unit and literal, with tabs
    ALIAS           the folded mention                     the entity's id
    NEW_ENTITY      the name's block      the name's key   the type of its peers, or ""
    EARLIER_ENTITY  the name's block      the name's key   the entity's id
    """

    claim: int
    topic: str
    property: str
    value: str
    # The probability that the cells are rightly linked, and that the claim is true if they are.
    # For a new entity: that the mention is a name, and that the KB lacks what it names.
    linked: float
    trust: float
    sketch: bytes
    # The fields of CELL.
    source: str
    url: str
    table_id: str
    row: int
    col: int
    mention: str
    # Whether the property takes one value, and whether the KB gives it another.
    single: bool = False
    conflict: bool = False
    # Whether an earlier run added the alias, or an entity of this name, to the KB.
    added: bool = False
    as_of: str = ""
    # Of a new entity: what its row says of it, as `row_facts.encode` writes that.
    row_facts: bytes = b""


OBSERVATIONS = pa.schema(
    [
        ("claim", pa.int8()),
        *((name, pa.string()) for name in ("topic", "property", "value")),
        *((name, pa.float64()) for name in ("linked", "trust")),
        ("sketch", pa.binary()),
        *CELL,
        *((name, pa.bool_()) for name in ("single", "conflict", "added")),
        ("as_of", pa.string()),
        ("row_facts", pa.binary()),
    ]
)


def to_arrow(observations: list[Observation]) -> pa.Table:
    columns = list(zip(*observations, strict=True))
    return pa.table(columns, schema=OBSERVATIONS) if observations else OBSERVATIONS.empty_table()


def from_arrow(table: pa.Table) -> Iterable[Observation]:
    return map(Observation, *(column.to_pylist() for column in table.columns))


def sketch(entries: Iterable[str]) -> bytes:
    """A MinHash: two sets agree in about the share of its bytes that they have in common."""
    hashes = np.array([xxhash.xxh3_64_intdigest(entry.encode()) for entry in entries], np.uint64)
    least = np.multiply.outer(_MULTIPLIERS, hashes).min(axis=1)
    return (least >> np.uint64(24)).astype(np.uint8).tobytes()


def combine(observations: Iterable[Observation]) -> list[Observation]:
    """The best observations for each claim, in order, different tables before copies.

    Combining parts and then their results gives the same as combining all at once.
    """
    claims = defaultdict(list)
    for observation in observations:
        claims[observation[:4]].append(observation)
    return [observation for claim in sorted(claims) for observation in _best(claims[claim])]


def _best(observations: list[Observation]) -> list[Observation]:
    if len(observations) == 1:
        return observations
    copies = Counter[bytes]()
    ranked: list[tuple[int, int, Observation]] = []
    for observation in sorted(observations, key=lambda o: (-o.linked * o.trust, o)):
        ranked.append((copies[observation.sketch], len(ranked), observation))
        copies[observation.sketch] += 1
    return [observation for *_, observation in sorted(ranked)[:MOST_SOURCES]]


class Verdict(NamedTuple):
    confidence: float
    support: int
    # The fields of CELL.
    sources: Sequence[tuple[object, ...]]
    # The date of the latest source that has one.
    as_of: str | None


def weigh(observations: list[Observation]) -> Verdict:
    """A noisy-or over pages of `trust`. Link errors repeat on every page, so `linked` caps it."""
    ranked = _best(observations)
    pages = independent(ranked)
    # Links are taken as fully correlated: if one is right, so are all that are surer.
    confidence, doubt = 0.0, 1.0
    for observation in sorted(pages, key=lambda o: -o.linked):
        confidence += observation.linked * doubt * observation.trust
        doubt *= 1 - observation.trust
    as_of = max(observation.as_of for observation in ranked) or None
    cells = [(o.source, o.url, o.table_id, o.row, o.col, o.mention) for o in ranked]
    return Verdict(confidence, len(pages), cells, as_of)


def best_of_each_page(observations: list[Observation]) -> list[Observation]:
    """A page is a URL or, for want of one, a table's id up to the number of its table or sheet."""
    pages: dict[str, Observation] = {}
    for observation in _best(observations):
        # A table without an id is named after its line in a file, which is no page.
        id = "" if observation.table_id == observation.source else observation.table_id
        pages.setdefault(
            (observation.url or id).partition("#")[0] or observation.table_id, observation
        )
    return list(pages.values())


def independent(observations: list[Observation]) -> list[Observation]:
    """The best observation of each page, less those whose tables are copies of a better one's."""
    kept: list[Observation] = []
    for observation in best_of_each_page(observations)[:_MOST_COMPARED]:
        if not any(sum(map(eq, observation.sketch, other.sketch)) >= _COPY for other in kept):
            kept.append(observation)
    return kept
