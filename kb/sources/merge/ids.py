"""Numbering the entities, following redirects to them, and finding the entity of any id."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers
from tablelink.kb.sources.merge.database import Database

Repairs = Counter[str]
# How an id reaches its entity: as its own, by a redirect, or by a redirect from an excluded id.
OWN, REDIRECTED, EXCLUDED = range(3)
ITEM = r"^Q\d+$"
# The ids whose pending rows count: those that redirect, or that a page redirects to.
CONFIRMED = f"""
    SELECT source FROM redirects
    UNION ALL SELECT target FROM redirects WHERE NOT regexp_matches(source, '{ITEM}')"""
# The ids that redirects join, numbered, with those of entity rows first.
_NODES = """
    CREATE TABLE nodes AS
    SELECT id, declared.id NOTNULL AS declared,
        (row_number() OVER (ORDER BY declared.id ISNULL, id) - 1)::INT AS node
    FROM (
        SELECT source AS id FROM redirects WHERE source NOTNULL
        UNION SELECT target FROM redirects SEMI JOIN declared ON target = id
    ) LEFT JOIN declared USING (id)"""
# Of several targets a Wikidata item wins, since a page that redirects to a broader article can be
# the sitelink of an item of its own. Otherwise the first in order wins.
_STEPS = f"""
    SELECT s.node AS source, count(DISTINCT t.node) AS targets, count(*) AS found,
        coalesce(min(t.node) FILTER (regexp_matches(t.id, '{ITEM}')), min(t.node)) AS target
    FROM redirects JOIN nodes s ON source = s.id JOIN nodes t ON target = t.id GROUP BY s.node"""
_ENTITIES = f"""
    CREATE TABLE ids AS
    SELECT id, (row_number() OVER (ORDER BY id) - 1)::INT AS entity, {OWN}::TINYINT AS precedence
    FROM declared"""
_REDIRECTED = f"""
    INSERT INTO ids
    SELECT moved.id, entity, if(excluded.id ISNULL, {REDIRECTED}, {EXCLUDED})
    FROM ids JOIN moved ON ids.id = target LEFT JOIN excluded ON moved.id = excluded.id"""


def number_entities(db: Database, repairs: Repairs) -> int:
    """Makes the table `ids` of the tables `declared`, `redirects` and `excluded`.

    Returns how many entities there are.
    """
    if redirects := db.run("SELECT count(*) FROM redirects"):
        _follow_redirects(db, redirects, repairs)
    size = db.run(
        _ENTITIES
        + " ANTI JOIN moved USING (id)" * bool(redirects)
        + " ANTI JOIN excluded USING (id)"
    )
    db.run(f"{_REDIRECTED if redirects else ''}; DROP TABLE declared; DROP TABLE redirects")
    return size


def find(db: Database, tables: Iterable[pa.Table], *columns: str) -> Iterator[pa.Table]:
    """The rows, in any order, with the entity of each of these columns of ids, or -1.

    That of `source` is `source_at`, and `precedence` says how the first column reaches its entity.
    """
    tables = iter(tables)
    if (first := next(tables, None)) is None:
        return
    db.stream("given", first.schema, chain([first], tables))
    found = ", ".join(f"coalesce(of_{name}.entity, -1) AS {name}_at" for name in columns)
    joins = " ".join(f"LEFT JOIN ids of_{name} ON given.{name} = of_{name}.id" for name in columns)
    yield from db.query(f"SELECT given.*, {found}, of_{columns[0]}.precedence FROM given {joins}")


def _follow_redirects(db: Database, redirects: int, repairs: Repairs) -> None:
    """Makes the table `moved`, of each id that stands for another and the id where it ends."""
    steps = np.arange(db.run(_NODES), dtype=np.int32)
    for rows in db.query(_STEPS):
        steps[numbers(rows["source"])] = numbers(rows["target"])
        repairs["second targets of redirects dropped"] += int((numbers(rows["targets"]) - 1).sum())
        redirects -= int(numbers(rows["found"]).sum())
    repairs["redirects to unknown entities dropped"] += redirects
    declared = db.run("SELECT count(*) FROM nodes WHERE declared")
    ends = _ends(steps)
    looping = steps[ends] != ends
    repairs["redirects into loops dropped"] += int(looping.sum())
    # An entity whose redirects lead nowhere stays an entity.
    stuck = np.flatnonzero((looping | (ends >= declared))[:declared])
    steps[stuck] = stuck
    ends = _ends(steps)
    moved = np.flatnonzero((ends < declared) & (ends != np.arange(len(ends))))
    paths = pa.table({"first": moved.astype(np.int32), "last": ends[moved]})
    db.stream("paths", paths.schema, [paths])
    db.run(
        """CREATE TABLE moved AS SELECT s.id, t.id AS target
        FROM paths JOIN nodes s ON first = s.node JOIN nodes t ON last = t.node; DROP TABLE nodes"""
    )


def _ends(steps: np.ndarray) -> np.ndarray:
    """Doubles the stride until every chain has reached its end or is inside its loop."""
    ends = steps.copy()
    moving = np.flatnonzero(steps[steps] != steps)
    for _ in range(len(moving).bit_length()):
        ends[moving] = ends[ends[moving]]
    return ends
