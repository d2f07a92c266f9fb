"""Sources that are added to an index, and whether they leave its own rows as they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.added import MARK
from tablelink.kb.index import Index
from tablelink.kb.sources.merged import ChunkedSource
from tablelink.kb.sources.source import merge_files, source_batches
from tablelink.kb.sources.stored.current import read_table
from tablelink.kb.sources.stored.index_source import GivenTables
from tablelink.kb.sources.tables.discovery import SourceFiles
from tablelink.kb.sources.tables.source_schemas import TABLES, TEXT
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.kb.workspace import Workspace

# The shard is built in memory.
_MOST_ROWS = 5_000_000
# Beyond this share of new entities, the index's statistics no longer stand for the whole.
_MOST_SHARE = 0.25
# The tables that a shard of additions can hold, with their columns of ids.
_IDS = {
    "entities": ["id"],
    "aliases": ["entity"],
    "links": ["source", "target"],
    "values": ["entity"],
}


class NeedsRebuild(Exception):
    """The sources cannot be a shard of their own. The message says why."""


@dataclass(frozen=True)
class Additions:
    tables: dict[str, pa.Table]
    # See `SourceFiles.additions`.
    folders: Sequence[str]
    repairs: dict[str, int]

    @classmethod
    def read(cls, files: SourceFiles, catalogue: Catalogue, work: Workspace) -> Self:
        parts = {name: [TABLES[name].empty_table()] for name in _IDS}
        repairs, count = Counter[str](), 0
        for name, batch in source_batches(files, catalogue, repairs, work):
            if len(batch) and name not in parts:
                raise NeedsRebuild(f"the sources have {name}")
            if (count := count + len(batch)) > _MOST_ROWS:
                raise NeedsRebuild(f"the sources have over {_MOST_ROWS:,} rows")
            if len(batch):
                parts[name].append(batch.cast(TABLES[name]))
        return cls({n: pa.concat_tables(p) for n, p in parts.items()}, files.additions, +repairs)

    def check(self, base: Index) -> None:
        """Raises NeedsRebuild if rows other than `populate`'s would change existing entities."""
        entities, aliases, links, values = (self.tables[name] for name in _IDS)
        new = entities["id"].drop_null().unique()
        if len(_unmarked(new)) > _MOST_SHARE * len(base):
            raise NeedsRebuild("the sources have too many entities beside the index's")
        described = [
            new,
            aliases["entity"].filter(pc.greater(aliases["count"], 0)),
            values["entity"].filter(~_are_marked(values["property"])),
        ]
        sources = links["source"].filter(~_are_marked(links["property"]))
        if _found(base, _united(described)).any() or not _among(sources, new).all():
            raise NeedsRebuild("the sources say more of entities that the index has")
        ids = self._ids()
        unknown = ids.filter(~_found(base, ids))
        for name, column in (("redirects", "source"), ("excluded", "id"), ("outsiders", "id")):
            if any(_among(rows[column], unknown).any() for rows in read_table(base.store, name)):
                raise NeedsRebuild(f"the sources have ids that are among the index's {name}")

    def merged(self, base: Index, work: Workspace) -> ChunkedSource:
        """The additions, with stubs of the base entities that they name, and their taxonomy."""
        types = pc.list_flatten(self.tables["entities"]["types"]).unique()
        known = numbers(pc.index_in(types, base.type_names).drop_null())
        above = base.type_names.take(base.type_ancestors.take(known).values)
        named = _united([self._ids(), types, above, self.tables["values"]["unit"]])
        found = base.find(named.to_pylist())
        # A source must have an entity with a name.
        at = np.union1d(found[found >= 0], base.name_entity[:1])
        stubs = {"id": base.entity_id.take(at), "title": base.entity_title.take(at)}
        columns = [stubs.get(f.name, pa.nulls(len(at), f.type)) for f in TABLES["entities"]]
        given = {name: [table] for name, table in self.tables.items()}
        given["entities"].append(pa.table(columns, schema=TABLES["entities"]))
        given["taxonomy"] = [
            rows.filter(_among(rows["child"], above)).cast(TABLES["taxonomy"])
            for rows in read_table(base.store, "taxonomy")
        ]
        files = SourceFiles([(name, GivenTables(given)) for name in given])
        merged = merge_files(files, Catalogue(), work)
        return replace(merged, repairs=dict(Counter(merged.repairs) + Counter(self.repairs)))

    def _ids(self) -> pa.Array:
        return _united([self.tables[name][column] for name, ids in _IDS.items() for column in ids])


def _united(columns: list[pa.Array | pa.ChunkedArray]) -> pa.Array:
    return pa.chunked_array([c.unique().cast(TEXT) for c in columns]).unique().drop_null()


def _are_marked(texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return numbers(pc.starts_with(texts, MARK).fill_null(False)).astype(bool)


def _unmarked(texts: pa.Array) -> pa.Array:
    return texts.filter(~_are_marked(texts))


def _among(texts: pa.ChunkedArray, others: pa.Array) -> np.ndarray:
    return numbers(pc.is_in(texts.cast(TEXT), others)).astype(bool)


def _found(index: Index, ids: pa.Array) -> np.ndarray:
    return index.find(ids.to_pylist()) >= 0
