"""Cells as witnesses for claims, and how many independent pages they amount to."""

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
# Witnesses are compared in pairs, and more than this many could not raise a confidence.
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


class Witness(NamedTuple):
    """Witnesses with the same `topic` are judged together.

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


WITNESSES = pa.schema(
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


def to_arrow(witnesses: list[Witness]) -> pa.Table:
    columns = list(zip(*witnesses, strict=True))
    return pa.table(columns, schema=WITNESSES) if witnesses else WITNESSES.empty_table()


def from_arrow(table: pa.Table) -> Iterable[Witness]:
    return map(Witness, *(column.to_pylist() for column in table.columns))


def sketch(entries: Iterable[str]) -> bytes:
    """A MinHash: two sets agree in about the share of its bytes that they have in common."""
    hashes = np.array([xxhash.xxh3_64_intdigest(entry.encode()) for entry in entries], np.uint64)
    least = np.multiply.outer(_MULTIPLIERS, hashes).min(axis=1)
    return (least >> np.uint64(24)).astype(np.uint8).tobytes()


def combine(witnesses: Iterable[Witness]) -> list[Witness]:
    """The best witnesses for each claim, in order, different tables before copies.

    Combining parts and then their results gives the same as combining all at once.
    """
    claims = defaultdict(list)
    for witness in witnesses:
        claims[witness[:4]].append(witness)
    return [witness for claim in sorted(claims) for witness in _best(claims[claim])]


def _best(witnesses: list[Witness]) -> list[Witness]:
    if len(witnesses) == 1:
        return witnesses
    copies = Counter[bytes]()
    ranked: list[tuple[int, int, Witness]] = []
    for witness in sorted(witnesses, key=lambda w: (-w.linked * w.trust, w)):
        ranked.append((copies[witness.sketch], len(ranked), witness))
        copies[witness.sketch] += 1
    return [witness for *_, witness in sorted(ranked)[:MOST_SOURCES]]


class Verdict(NamedTuple):
    confidence: float
    support: int
    # The fields of CELL.
    sources: Sequence[tuple[object, ...]]
    # The date of the latest source that has one.
    as_of: str | None


def weigh(witnesses: list[Witness]) -> Verdict:
    """Pages are independent about what is true, but not about what a name means."""
    ranked = _best(witnesses)
    pages = independent(ranked)
    # Each link confidence in turn is the probability that this page and all surer ones are right.
    confidence, doubt = 0.0, 1.0
    for witness in sorted(pages, key=lambda w: -w.linked):
        confidence += witness.linked * doubt * witness.trust
        doubt *= 1 - witness.trust
    as_of = max(witness.as_of for witness in ranked) or None
    cells = [(w.source, w.url, w.table_id, w.row, w.col, w.mention) for w in ranked]
    return Verdict(confidence, len(pages), cells, as_of)


def best_of_each_page(witnesses: list[Witness]) -> list[Witness]:
    """A page is a URL or, for want of one, a table's id up to the number of its table or sheet."""
    pages: dict[str, Witness] = {}
    for witness in _best(witnesses):
        # A table without an id is named after its line in a file, which is no page.
        id = "" if witness.table_id == witness.source else witness.table_id
        pages.setdefault((witness.url or id).partition("#")[0] or witness.table_id, witness)
    return list(pages.values())


def independent(witnesses: list[Witness]) -> list[Witness]:
    """The best witness of each page, less those whose tables are copies of a better one's."""
    kept: list[Witness] = []
    for witness in best_of_each_page(witnesses)[:_MOST_COMPARED]:
        if not any(sum(map(eq, witness.sketch, other.sketch)) >= _COPY for other in kept):
            kept.append(witness)
    return kept
