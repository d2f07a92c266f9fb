"""The records that `populate` writes."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The datatypes of literals.
AS_NUMBER, AS_DATE, AS_CODE = "number", "date", "code"


class Kind(StrEnum):
    ENTITY = "entity"
    ALIAS = "alias"
    FACT = "fact"
    VALUE = "value"


class Status(StrEnum):
    ADDED = "added"
    WITHDRAWN = "withdrawn"
    REJECTED = "rejected"


_TABLE = [("source", pa.string()), ("url", pa.string()), ("table_id", pa.string())]
_CONFIDENCE = ("confidence", pa.float32())
# Where a table's entities run along its rows, the numbers of "columns" are those of rows.
_ACROSS = ("across", pa.bool_())
CELL = pa.struct([*_TABLE, ("row", pa.int32()), ("col", pa.int32()), ("mention", pa.string())])
# `support` counts pages, those with copies of one table once.
_EVIDENCE = [_CONFIDENCE, ("support", pa.int32()), ("sources", pa.list_(CELL))]


def _texts(*names: str) -> list[tuple[str, pa.DataType]]:
    return [(name, pa.string()) for name in names]


_STATEMENT = _texts("subject", "property", "object", "value", "unit", "datatype")
_ALIASES, _CONFLICT = ("aliases", pa.list_(pa.string())), ("conflict", pa.bool_())
# An entity has its type as `object` and its name as `value`. An alias is a `value` too.
_ADDITION = [*_texts("kind"), *_STATEMENT, _ALIASES, *_EVIDENCE, *_texts("as_of")]
LEDGER = pa.schema([*_ADDITION, *_texts("first_seen", "changed", "status")])
# The output from which the ledger is brought up to date: all that is sure enough.
PASSED = ".tablelink/passed"

OUTPUTS = {
    "columns": pa.schema([*_TABLE, ("col", pa.int32()), *_texts("type"), _CONFIDENCE, _ACROSS]),
    "relations": pa.schema(
        [
            *_TABLE,
            ("subject_col", pa.int32()),
            ("object_col", pa.int32()),
            *_texts("property"),
            _CONFIDENCE,
            _ACROSS,
        ]
    ),
    "facts": pa.schema([*_STATEMENT, _CONFLICT, *_EVIDENCE, *_texts("as_of")]),
    "new_entities": pa.schema([*_texts("id", "name", "type"), _ALIASES, *_EVIDENCE]),
    "new_aliases": pa.schema([*_texts("entity_id", "alias"), *_EVIDENCE]),
    # A KB source.
    "additions/entities": pa.schema(
        [*_texts("id", "title"), *((name, pa.list_(pa.string())) for name in ("aliases", "types"))]
    ),
    "additions/aliases": pa.schema(_texts("alias", "entity")),
    "additions/links": pa.schema(_texts("source", "target", "property")),
    "additions/values": pa.schema(_texts("entity", "property", "value", "unit")),
    PASSED: pa.schema([*_ADDITION, _CONFLICT]),
}

# The name of an output, and one of its rows, which may have further fields.
Record = tuple[str, dict[str, Any]]


def iso_date(date: int) -> str:
    """From YYYYMMDD, less the parts that are zero."""
    text = f"{date // 10_000:04}-{date // 100 % 100:02}-{date % 100:02}"
    return text.removesuffix("-00").removesuffix("-00")


def as_tables(records: list[Record]) -> dict[str, pa.Table]:
    rows: dict[str, list[dict[str, object]]] = {}
    for output, row in records:
        rows.setdefault(output, []).append(row)
    return {output: pa.Table.from_pylist(own, OUTPUTS[output]) for output, own in rows.items()}


def table_positions(tables: pa.Table, links: pa.Table) -> np.ndarray:
    """The position among `tables` of each link's table."""
    wanted, known = (
        pc.binary_join_element_wise(part["source"], part["table_id"], "\n")
        for part in (links, tables)
    )
    return pc.index_in(wanted, known.combine_chunks()).to_numpy()


def table_blocks(
    tables: pa.Table, links: pa.Table, size: int
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """A unit's tables with their links, whole and about `size` links at a time."""
    positions = table_positions(tables, links)
    links = links.take(np.argsort(positions, kind="stable"))
    ends = np.cumsum(np.bincount(positions, minlength=len(tables))).tolist()
    first = start = 0
    for last, end in enumerate(ends, 1):
        if end - start >= size or last == len(tables):
            yield tables[first:last], links[start:end]
            first, start = last, end
