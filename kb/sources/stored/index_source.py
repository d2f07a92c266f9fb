"""An index as a KB source, so that it can be merged with others or built anew."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from tablelink.kb.added import MARK
from tablelink.kb.sources.stored import current
from tablelink.kb.sources.tables.source_schemas import TABLES
from tablelink.kb.store import Store

# The columns of each table in which what `populate` added is marked.
_MARKED = {
    "entities": ["id"],
    "aliases": ["alias", "entity"],
    "links": ["property", "source", "target"],
    "values": ["property", "entity"],
}


@dataclass(frozen=True, eq=False)
class GivenTables:
    """Tables that have been read already, with the schemas of `TABLES`."""

    tables: Mapping[str, Iterable[pa.Table]]

    def batches(self, name: str) -> Iterator[pa.Table]:
        return iter(self.tables.get(name, ()))


class IndexSource:
    def __init__(self, path: str) -> None:
        self.store = Store(path)
        # Damage must not pass into a new index under a new checksum.
        self.store.verify()
        self.base, self.keeps_additions = self.store.base(), True

    @property
    def additions(self) -> list[str]:
        """The `additions` folders that the index holds."""
        return list(self.store.info.get("additions", []))

    @cached_property
    def added(self) -> GivenTables:
        """The sources of its shard of additions."""

        def batches(name: str) -> Iterator[pa.Table]:
            for rows in current.read_table(self.store, current.ADDED_TABLE + name):
                yield self._kept(name, rows.cast(TABLES[name]))

        return GivenTables({name: list(batches(name)) for name in _MARKED})

    def _kept(self, name: str, rows: pa.Table) -> pa.Table:
        for column in () if self.keeps_additions else _MARKED.get(name, ()):
            rows = rows.filter(pc.invert(pc.starts_with(rows[column], MARK).fill_null(False)))
        return rows

    def batches(self, name: str) -> Iterator[pa.Table]:
        """The rows of one table, with the schema `TABLES[name]`."""
        for batch in self._stored(name):
            # Numbers are positions among the entities and, past those, the outsiders.
            numbered = [field.name for field in batch.schema if field.type == pa.int32()]
            columns = [
                self._ids(batch[column]) if column in numbered else batch[column]
                for column in TABLES[name].names
            ]
            yield self._kept(name, pa.table(columns, TABLES[name].names).cast(TABLES[name]))
        yield from self.added.batches(name)

    def _stored(self, name: str) -> Iterator[pa.Table]:
        if name in ("views", "pending_entities"):
            # They are part of the entities by now.
            return
        if self.store.format > 1:
            tables: Iterable[pa.Table] = current.read_table(self.store, name)
        else:
            tables = [self._recovered[name]] if name in self._recovered else []
        start = 0
        for table in tables:
            if name == "entities":
                for column in current.ENTITY_TEXTS:
                    texts = self.base.ragged(f"entity_{column}").strings()
                    table = table.append_column(column, texts.slice(start, len(table)))
                for field in map(TABLES[name].field, ("aliases", "language_rank")):
                    table = table.append_column(field, pa.nulls(len(table), field.type))
            start += len(table)
            yield table

    @cached_property
    def _recovered(self) -> dict[str, pa.Table]:
        from tablelink.kb.sources.stored.format_1 import recover_tables

        return recover_tables(self.store)

    @cached_property
    def _outsiders(self) -> pa.Array:
        tables = [TABLES["excluded"].empty_table(), *self._stored("outsiders")]
        return pa.concat_tables(tables)["id"].combine_chunks()

    def _ids(self, column: pa.ChunkedArray) -> pa.Array:
        # Arrow would copy all the ids to take from the two as one.
        ids, at = self.base.ragged("entity_id").strings(), column.to_numpy()
        outside = at >= len(ids)
        outsiders = self._outsiders.take(pa.array(at - len(ids), mask=~outside))
        return pc.coalesce(ids.take(pa.array(at, mask=outside)), outsiders)
