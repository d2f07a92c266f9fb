"""The tables that KB sources are merged into, and that an index is built from."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers, whole
from tablelink.kb.buckets import Buckets
from tablelink.kb.sources.tables.source_schemas import TABLES, TEXT, TEXTS
from tablelink.kb.workspace import CHUNK, Workspace, chunk_count

PROPERTY = pa.dictionary(pa.int32(), pa.string())
# Sorted by id, each id once. No nulls: a missing field is "", [] or 0.
ENTITIES = pa.schema(
    [
        ("id", TEXT),
        ("title", TEXT),
        ("abstract", TEXT),
        ("types", TEXTS),
        ("popularity", pa.float64()),
    ]
)
# `entity` is a position in the entities. Redirects and other names without a count have count 0.
# Each pair of alias and entity is there once.
ALIASES = pa.schema([("alias", TEXT), ("entity", pa.int32()), ("count", pa.float64())])
# Ends are positions in the entities; a source that is no entity is numbered past the last of them.
# `property` is "" where a link has none. Sorted, each row once.
LINKS = pa.schema([("source", pa.int32()), ("target", pa.int32()), ("property", PROPERTY)])
# `entity` is a position in the entities, and `unit` is "" where a value has none. Sorted by entity,
# property and value, each row once.
VALUES = pa.schema(
    [("entity", pa.int32()), ("property", PROPERTY), ("value", TEXT), ("unit", pa.string())]
)
REDIRECTS = pa.schema([("source", TEXT), ("target", pa.int32())])
TAXONOMY = pa.schema([("child", pa.string()), ("parent", pa.string())])
# The column by which a table's rows go into the chunks of the entities.
_OWNERS = {"aliases": "entity", "links": "source", "values": "entity"}


@dataclass(frozen=True)
class Source:
    """A whole KB in memory: no duplicate ids or links, no unknown entities, no taxonomy cycles."""

    entities: pa.Table
    aliases: pa.Table
    links: pa.Table
    taxonomy: pa.Table
    values: pa.Table = field(default_factory=VALUES.empty_table)
    repairs: dict[str, int] = field(default_factory=dict)
    # Other ids of entities, such as Wikipedia's titles for Wikidata's items. Sorted by `source`.
    redirects: pa.Table = field(default_factory=REDIRECTS.empty_table)
    # The ids of the links' sources that are no entities, in the order of their numbers.
    outsiders: pa.Table = field(default_factory=TABLES["excluded"].empty_table)
    excluded: pa.Table = field(default_factory=TABLES["excluded"].empty_table)
    wikis: pa.Table = field(default_factory=TABLES["wikis"].empty_table)
    property_labels: pa.Table = field(default_factory=TABLES["property_labels"].empty_table)
    property_datatypes: pa.Table = field(default_factory=TABLES["property_datatypes"].empty_table)
    # The `additions` folders that were merged in.
    additions: tuple[str, ...] = ()

    def chunked(self, work: Workspace) -> "ChunkedSource":
        tables = {}
        for name, table in vars(self).items():
            if name in _OWNERS:
                tables[name] = Buckets(work, table.schema)
                tables[name].deal(
                    table.unify_dictionaries(), numbers(table[_OWNERS[name]]) // CHUNK
                )
            elif isinstance(table, pa.Table):
                tables[name] = in_order(work, table.schema, [table])
        return ChunkedSource(tables, self.repairs, self.additions)


@dataclass(frozen=True)
class ChunkedSource:
    """The tables of a `Source` on disk. Aliases, links and values are in their entities' chunks."""

    tables: dict[str, Buckets]
    repairs: dict[str, int]
    additions: tuple[str, ...]

    def __getitem__(self, name: str) -> Buckets:
        return self.tables[name]

    @property
    def size(self) -> int:
        return self["entities"].rows

    @property
    def chunks(self) -> int:
        return chunk_count(self.size)

    def properties(self, name: str) -> pa.Array:
        """The dictionary that all of the links, or all of the values, share."""
        rows = next((rows for rows in self[name] if len(rows)), self[name].read(0))
        return whole(rows["property"]).dictionary

    def whole(self) -> Source:
        tables = {name: rows.whole() for name, rows in self.tables.items()}
        return Source(**tables, repairs=self.repairs, additions=self.additions)


def in_order(work: Workspace, schema: pa.Schema, tables: Iterable[pa.Table]) -> Buckets:
    """The rows as they come, a chunk's worth to a bucket."""
    buckets, count = Buckets(work, schema), 0
    for table in tables:
        buckets.deal(table, np.arange(count, count := count + len(table)) // CHUNK)
    return buckets
