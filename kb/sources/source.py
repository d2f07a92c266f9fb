"""KB sources, merged by id into one set of tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import KbError
from tablelink.common.ragged import numbers
from tablelink.kb.buckets import Buckets
from tablelink.kb.sources.merge.database import Database, open_database
from tablelink.kb.sources.merge.entities import merge_entities
from tablelink.kb.sources.merge.ids import CONFIRMED, OWN, Repairs, find, number_entities
from tablelink.kb.sources.merge.statements import Statements
from tablelink.kb.sources.merge.taxonomy import merge_taxonomy
from tablelink.kb.sources.merged import (
    ALIASES,
    ENTITIES,
    REDIRECTS,
    TAXONOMY,
    ChunkedSource,
    Source,
    in_order,
)
from tablelink.kb.sources.stored.index_source import GivenTables, IndexSource
from tablelink.kb.sources.tables.discovery import SourceFiles, find_tables
from tablelink.kb.sources.tables.source_schemas import TABLES
from tablelink.kb.sources.tables.table_reader import Catalogue, read_table
from tablelink.kb.workspace import CHUNK, Workspace, chunk_count, workspace

_NO_ID = "entities without an id dropped"
_UNCONFIRMED = "items without an article, and unused labels, dropped"
# The rows of entities, each with its place among those of all the sources; and with its entity.
_ROWS = TABLES["entities"].append(pa.field("row", pa.int64()))
_FOUND_ROWS = pa.schema([*_ROWS, ("entity", pa.int32()), ("precedence", pa.int8())])


def read_source(paths: Sequence[str], catalogue: Catalogue | None = None) -> Source:
    """The KB that files, folders, globs and URLs hold together. Earlier ones give the titles."""
    with workspace() as work:
        return merge_files(find_tables(paths), catalogue or Catalogue(), work).whole()


def merge_files(files: SourceFiles, catalogue: Catalogue, work: Workspace) -> ChunkedSource:
    repairs = Counter[str]()
    tables = _Tables(files, catalogue, repairs, Buckets(work, TABLES["values"]))
    merged = {"wikis": in_order(work, TABLES["wikis"], [_distinct_wikis(tables.whole("wikis"))])}
    with open_database(work) as db:
        rows, size = _number_rows(tables, db, work)
        statements = Statements(db, work, repairs)
        views = Buckets(work, ALIASES.remove(0))
        statements.counts("views", tables.batches("views"), views)
        entities, names = _merge_rows(rows, views, size, db, work, repairs)
        merged["entities"] = entities
        merged["aliases"] = statements.aliases(tables.batches("aliases"), names)
        merged["links"], merged["outsiders"] = statements.links(tables.batches("links"), size)
        values = chain(tables.further_values, tables.batches("values"))
        merged["values"] = statements.values(values, entities)
        tables.further_values.close()
        moved = f"SELECT id AS source, entity AS target FROM ids WHERE precedence <> {OWN}"
        merged["redirects"] = in_order(work, REDIRECTS, db.query(f"{moved} ORDER BY id"))
        excluded = db.query("FROM excluded ORDER BY id")
        merged["excluded"] = in_order(work, TABLES["excluded"], excluded)
    taxonomy = pa.table(merge_taxonomy(tables.whole("taxonomy"), repairs), schema=TAXONOMY)
    labels = _first_of_each(tables.whole("property_labels").drop_null())
    datatypes = _distinct(tables.whole("property_datatypes").drop_null())
    small = {"taxonomy": taxonomy, "property_labels": labels, "property_datatypes": datatypes}
    for name, table in small.items():
        merged[name] = in_order(work, table.schema, [table])
    return ChunkedSource(merged, dict(sorted((+repairs).items())), tuple(files.additions))


def source_batches(
    files: SourceFiles, catalogue: Catalogue, repairs: Repairs, work: Workspace
) -> Iterator[tuple[str, pa.Table]]:
    """The rows of each table as they are given, not merged."""
    tables = _Tables(files, catalogue, repairs, Buckets(work, TABLES["values"]))
    for name in TABLES:
        yield from ((name, batch) for batch in tables.batches(name))
    yield from (("values", batch) for batch in tables.further_values)


@dataclass(frozen=True)
class _Tables:
    files: SourceFiles
    catalogue: Catalogue
    repairs: Repairs
    # The cells of the entities' other columns, gathered as the entities are read.
    further_values: Buckets

    def batches(self, name: str) -> Iterator[pa.Table]:
        standard = replace(self.catalogue, columns=())
        for table, part in self.files.tables:
            if table != name:
                continue
            if isinstance(part, IndexSource | GivenTables):
                yield from part.batches(name)
                continue
            is_catalogue = any(part is each for each in self.files.catalogues)
            # Beside a catalogue, a source that is laid out as usual keeps the usual names.
            mapped = is_catalogue or (table == "entities" and not self.files.catalogues)
            file = part if isinstance(part, pa.Table) else part.path
            for rows, values in read_table(file, name, self.catalogue if mapped else standard):
                if len(values):
                    self.further_values.put(len(self.further_values), values)
                yield self._described(rows) if is_catalogue else rows

    def _described(self, rows: pa.Table) -> pa.Table:
        """A spreadsheet's totals and footnotes have text in the id column alone."""
        kept = numbers(pc.coalesce(rows["title"], rows["abstract"]).is_valid())
        for name in ("aliases", "types"):
            kept |= numbers(pc.list_value_length(rows[name]).fill_null(0)) > 0
        self.repairs["catalogue rows with no name or description dropped"] += int((~kept).sum())
        return rows if kept.all() else rows.filter(kept)

    def whole(self, name: str) -> pa.Table:
        return pa.concat_tables([TABLES[name].empty_table(), *self.batches(name)])


def _first_of_each(table: pa.Table) -> pa.Table:
    """Of a table of keys and values: each key, in order, with the first value that it has."""
    key, value = table.column_names
    groups = table.filter(table[key].is_valid()).group_by(key, use_threads=False)
    firsts = groups.aggregate([(value, "first")])
    return pa.table([firsts[key], firsts[f"{value}_first"]], schema=table.schema).sort_by(key)


def _distinct(table: pa.Table) -> pa.Table:
    rows = table.group_by(table.column_names, use_threads=False).aggregate([])
    return rows.sort_by([(name, "ascending") for name in table.column_names])


def _distinct_wikis(wikis: pa.Table) -> pa.Table:
    wikis = _first_of_each(wikis)
    editions = sorted(host for host in wikis["host"].to_pylist() if host.endswith(".wikipedia.org"))
    if len(editions) > 1:
        raise KbError(
            f"the sources take their ids from {' and '.join(editions)}, where one title can mean "
            "two things; give one edition, and name it as --site for Wikidata or YAGO"
        )
    return wikis


def _number_rows(tables: _Tables, db: Database, work: Workspace) -> tuple[Buckets, int]:
    """Reads the rows of entities, and numbers their ids in `db`. Returns them and the count."""
    repairs, rows, count = tables.repairs, Buckets(work, _ROWS), 0

    def numbered(name: str) -> Iterator[pa.Table]:
        nonlocal count
        for batch in tables.batches(name):
            yield batch.append_column(
                "row", pa.array(np.arange(count, count := count + len(batch)))
            )

    for name in ("redirects", "excluded"):
        db.stream(f"given_{name}", TABLES[name], tables.batches(name))
    db.run("CREATE TABLE excluded AS SELECT DISTINCT id FROM given_excluded WHERE id NOTNULL")
    db.run("CREATE TABLE redirects AS FROM given_redirects")
    for number, batch in enumerate(numbered("entities")):
        repairs[_NO_ID] += batch["id"].null_count
        rows.put(number, batch.filter(batch["id"].is_valid()) if batch["id"].null_count else batch)
    pending = numbered("pending_entities")
    if (first := next(pending, None)) is not None:
        db.stream("pending", _ROWS, chain([first], pending))
        for batch in db.query(f"FROM pending SEMI JOIN ({CONFIRMED}) ON id = source"):
            rows.put(len(rows), batch.cast(_ROWS))
        repairs[_UNCONFIRMED] += count - rows.rows - repairs[_NO_ID]
    ids = (rows.read(number, ["id"]) for number in range(len(rows)))
    db.stream("given", TABLES["excluded"], ids)
    declared = db.run("CREATE TABLE declared AS SELECT DISTINCT id FROM given")
    repairs["duplicate ids merged"] += rows.rows - declared
    if size := number_entities(db, repairs):
        return rows, size
    raise KbError(
        "the KB has no entities; add a table of them with an id and a title, "
        "or a dump that has articles, items or labelled resources"
        + (" (--only-with-article needs one with sitelinks)" if repairs[_UNCONFIRMED] else "")
    )


def _merge_rows(
    rows: Buckets, views: Buckets, size: int, db: Database, work: Workspace, repairs: Repairs
) -> tuple[Buckets, Buckets]:
    """The entities, and the other names that their rows give."""
    found = Buckets(work, _FOUND_ROWS)
    for batch in find(db, rows, "id"):
        batch = batch.rename_columns({"id_at": "entity"}).cast(_FOUND_ROWS)
        batch = batch.filter(pc.greater_equal(batch["entity"], 0))
        found.deal(batch, numbers(batch["entity"]) // CHUNK)
    rows.close()
    entities, names = Buckets(work, ENTITIES), Buckets(work, ALIASES)

    def merge_chunk(chunk: int) -> int:
        merged, named, untitled = merge_entities(found.read(chunk), views.read(chunk))
        entities.put(chunk, merged)
        names.put(chunk, named)
        return untitled

    untitled = work.map(merge_chunk, chunk_count(size), "Merging entities")
    repairs["entities without a title named after their id"] += sum(untitled)
    found.close()
    views.close()
    return entities, names
