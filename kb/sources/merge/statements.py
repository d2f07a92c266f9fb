"""Partitioning aliases, links and values by their entity's chunk, and removing duplicates."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, run_starts, whole
from tablelink.kb.buckets import Buckets
from tablelink.kb.sources.merge.database import Database
from tablelink.kb.sources.merge.ids import ITEM, Repairs, find
from tablelink.kb.sources.merged import ALIASES, LINKS, VALUES
from tablelink.kb.sources.tables.source_schemas import TABLES, TEXT
from tablelink.kb.workspace import CHUNK, Workspace

# What spreadsheets, databases and pandas write for no value. Kept, each would contradict a row's
# true value. "NA", "None" and "Nan" can be codes and names.
_MISSING = pa.array(
    [
        *("n/a", "N/A", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "\\N", "-", "–", "—"),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    ],
    TEXT,
)
_OUTSIDE_LINKS = pa.schema([("id", TEXT), ("target", pa.int32()), ("property", TEXT)])


class Statements:
    """Merges the tables that speak of entities by id, once `db` has numbered the entities."""

    def __init__(self, db: Database, work: Workspace, repairs: Repairs) -> None:
        self._db, self._work, self._repairs = db, work, repairs

    def _kept(self, rows: pa.Table, wanted: pa.ChunkedArray, repair: str) -> pa.Table:
        kept = rows.filter(wanted)
        self._repairs[repair] += len(rows) - len(kept)
        return kept

    def _known(self, rows: pa.Table, name: str) -> pa.Table:
        known = pc.greater_equal(rows["entity_at"], 0)
        rows = self._kept(rows, known, f"{name} of unknown entities dropped")
        return rows.drop_columns("entity").rename_columns({"entity_at": "entity"})

    def counts(self, name: str, tables: Iterable[pa.Table], found: Buckets) -> Buckets:
        """Adds the rows of aliases or views to `found`."""
        for rows in find(self._db, tables, "entity"):
            rows = self._known(rows, name).select(found.schema.names)
            rows = rows.set_column(rows.num_columns - 1, "count", rows["count"].fill_null(0))
            rows = rows.drop_null()
            found.deal(rows, numbers(rows["entity"]) // CHUNK)
        return found

    def aliases(self, tables: Iterable[pa.Table], listed: Buckets) -> Buckets:
        """`listed` are the names that the rows of the entities give."""

        def summed(rows: pa.Table) -> pa.Table:
            rows = _sorted(rows, ["entity", "alias", "count"])
            starts = np.flatnonzero(run_starts(rows.select(["entity", "alias"])))
            counts = np.add.reduceat(numbers(rows["count"]), starts)
            return rows.take(starts).set_column(2, "count", pa.array(counts))

        return self._by_chunk(self.counts("aliases", tables, listed), ALIASES, summed, "aliases")

    def links(self, tables: Iterable[pa.Table], size: int) -> tuple[Buckets, Buckets]:
        """The links, and the ids of their sources that are none of the `size` entities."""
        db, outsiders = self._db, Buckets(self._work, TABLES["excluded"])

        def numbered() -> Iterator[pa.Table]:
            outside = Buckets(self._work, _OUTSIDE_LINKS)
            for rows in find(db, tables, "source", "target"):
                known = pc.and_(pc.greater_equal(rows["target_at"], 0), rows["source"].is_valid())
                rows = self._kept(rows, known, "links to unknown entities dropped")
                rest = [rows["target_at"], rows["property"].fill_null("")]
                inner = pc.greater_equal(rows["source_at"], 0)
                yield pa.table([rows["source_at"], *rest], LINKS.names).filter(inner)
                outer = pa.table([rows["source"], *rest], schema=outside.schema)
                outside.put(len(outside), outer.filter(pc.invert(inner)))
            if not outside.rows:
                return
            db.stream("outside", outside.schema, outside)
            last = size - 1
            for rows in db.query(
                f"""SELECT (dense_rank() OVER (ORDER BY id) + {last})::INT AS source, *
                FROM outside ORDER BY source"""
            ):
                source = numbers(rows["source"])
                first, last = np.diff(source, prepend=last) != 0, source[-1]
                outsiders.deal(rows.select(["id"]).filter(first), (source[first] - size) // CHUNK)
                yield rows.select(LINKS.names)
            outside.close()

        return self._distinct("links", LINKS, numbered()), outsiders

    def values(self, tables: Iterable[pa.Table], entities: Buckets) -> Buckets:
        units: set[str] = set()
        titles: dict[str, str] = {}

        def numbered() -> Iterator[pa.Table]:
            for rows in find(self._db, tables, "entity"):
                rows = rows.filter(rows["value"].is_valid())
                is_value = pc.invert(pc.is_in(rows["value"], _MISSING))
                rows = self._kept(rows, is_value, "marks of missing values, such as n/a, dropped")
                rows = self._known(rows, "values")
                is_named = rows["property"].is_valid()
                rows = self._kept(rows, is_named, "values without a property dropped")
                unit = rows["unit"].fill_null("")
                units.update(pc.unique(unit).to_pylist())
                yield rows.select(VALUES.names[:3]).append_column("unit", unit)
            titles.update(self._unit_titles(pa.array(units, TEXT), entities))

        def with_titles(rows: pa.Table) -> pa.Table:
            unit = whole(rows["unit"]).dictionary_encode()
            named = [titles.get(name, name) for name in unit.dictionary.to_pylist()]
            return rows.set_column(3, "unit", pa.array(named, pa.string()).take(unit.indices))

        return self._distinct("values", VALUES, numbered(), with_titles)

    def _unit_titles(self, units: pa.Array, entities: Buckets) -> Iterator[tuple[str, str]]:
        """A unit that is given as a Wikidata item gets that item's title, such as "light-year"."""
        items = pa.table({"unit": units.filter(pc.match_substring_regex(units, ITEM))})
        for rows in find(self._db, [items] if len(items) else [], "unit"):
            for unit, entity in zip(*rows.select([0, 1]).to_pydict().values(), strict=True):
                if entity >= 0:
                    yield unit, entities.read(entity // CHUNK, ["title"])[0][entity % CHUNK].as_py()

    def _distinct(
        self,
        name: str,
        schema: pa.Schema,
        tables: Iterable[pa.Table],
        mend: Callable[[pa.Table], pa.Table] = lambda rows: rows,
    ) -> Buckets:
        """The rows sorted and each once, in the chunks of their first column."""
        found, used = None, set()
        for rows in tables:
            found = Buckets(self._work, rows.schema) if found is None else found
            found.deal(rows, numbers(rows[0]) // CHUNK)
            used.update(pc.unique(rows["property"]).to_pylist())
        if found is None:
            return Buckets(self._work, schema)
        names, at = pa.array(sorted(used), pa.string()), schema.get_field_index("property")

        def distinct(rows: pa.Table) -> pa.Table:
            codes = pc.index_in(rows[at], names.cast(TEXT))
            rows = _sorted(mend(rows).set_column(at, "property", codes), schema.names)
            rows = rows.filter(run_starts(rows))
            coded = pa.DictionaryArray.from_arrays(whole(rows[at]), names)
            return rows.set_column(at, "property", coded)

        merged = self._by_chunk(found, schema, distinct, name)
        self._repairs[f"duplicate {name} merged"] += found.rows - merged.rows
        return merged

    def _by_chunk(
        self, found: Buckets, schema: pa.Schema, merge: Callable[[pa.Table], pa.Table], name: str
    ) -> Buckets:
        merged = Buckets(self._work, schema)

        def merge_chunk(chunk: int) -> None:
            if len(rows := found.read(chunk)):
                merged.put(chunk, merge(rows))

        self._work.run(merge_chunk, len(found), f"Merging {name}")
        found.close()
        return merged


def _sorted(rows: pa.Table, columns: list[str]) -> pa.Table:
    return rows.sort_by([(name, "ascending") for name in columns])
