import itertools
import json
import random
import signal
import threading
from graphlib import TopologicalSorter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.errors import JobFailed, KbError
from tablelink.kb.sources import merged as schemas
from tablelink.kb.sources.merge.database import open_database
from tablelink.kb.sources.source import read_source
from tablelink.kb.sources.tables.source_schemas import TABLES
from tablelink.kb.workspace import workspace


def write(folder, **tables):
    """Each table from tuples, which may leave out the last columns."""
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        records = [dict(zip(TABLES[name].names, row, strict=False)) for row in rows]
        pq.write_table(pa.Table.from_pylist(records, TABLES[name]), folder / f"{name}.parquet")
    return str(folder)


def named(*ids):
    return [(id, id.upper()) for id in ids]


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_the_example_kb_has_the_declared_schemas_and_needs_no_repair(examples):
    source = read_source([str(examples / "kb")])
    assert source.entities.schema == schemas.ENTITIES
    assert source.aliases.schema == schemas.ALIASES
    assert source.links.schema == schemas.LINKS
    assert source.taxonomy.schema == schemas.TAXONOMY
    assert (len(source.entities), source.repairs) == (133, {})


def test_sources_merge_by_id(tmp_path):
    first = write(
        tmp_path / "a",
        entities=[("b", "Bern", "A city.", ["Berne"], ["City"], 5), ("a", "Aare")],
        aliases=[("Berne", "b", 2)],
    )
    second = write(
        tmp_path / "b",
        entities=[("b", "Bärn", "A Swiss city.", [], ["Capital", "City"], 3)],
        aliases=[("Berne", "b", 4)],
        links=[("b", "a", "river")],
        views=[("b", 10), ("b", 1)],
    )
    source = read_source([first, second])
    assert rows(source.entities) == [
        ("a", "Aare", "", [], 0),
        ("b", "Bern", "A Swiss city.", ["City", "Capital"], 16),
    ]
    assert rows(source.aliases) == [("Berne", 1, 6), ("Bärn", 1, 0)]
    assert rows(source.links) == [(1, 0, "river")]
    assert source.repairs == {"duplicate ids merged": 1}


def test_what_points_at_no_entity_is_dropped_and_counted(tmp_path):
    source = read_source(
        [
            write(
                tmp_path,
                entities=[*named("a", "gone"), (" ", "No id"), ("http://x.org/New_York",)],
                aliases=[("x", "unknown", 1)],
                links=[("z", "a"), ("y", "a"), ("z", "a"), ("a", "unknown"), ("a", "gone")],
                views=[("unknown", 3)],
                excluded=[("gone",)],
            )
        ]
    )
    assert source.entities["title"].to_pylist() == ["A", "New York"]
    assert rows(source.links) == [(2, 0, ""), (3, 0, "")]
    assert source.repairs == {
        "entities without an id dropped": 1,
        "entities without a title named after their id": 1,
        "aliases of unknown entities dropped": 1,
        "views of unknown entities dropped": 1,
        "links to unknown entities dropped": 2,
        "duplicate links merged": 1,
    }


def test_a_redirected_entity_merges_into_its_target(tmp_path):
    path = write(
        tmp_path,
        entities=[("old", "Old", "Text."), ("new", "New")],
        redirects=[("older", "old"), ("old", "new"), ("x", "y"), ("y", "x")],
        links=[("older", "older", "p")],
    )
    source = read_source([path])
    assert rows(source.entities) == [("new", "New", "Text.", [], 0)]
    assert rows(source.aliases) == [("Old", 0, 0)]
    assert rows(source.links) == [(0, 0, "p")]
    assert source.repairs == {"redirects into loops dropped": 2}


LETTERS = st.sampled_from("abcdefgh")


@given(st.sets(LETTERS, min_size=1), st.dictionaries(LETTERS, LETTERS))
def test_redirects_end_where_walking_them_does(tmp_path_factory, entities, redirects):
    steps = {a: b for a, b in redirects.items() if b in entities or b in redirects}

    def walk(node):
        path = [node]
        while (step := steps.get(path[-1], path[-1])) not in path:
            path.append(step)
        if step == path[-1] and step in entities:
            return step
        return next((node for node in path if node in entities), None)

    path = write(
        tmp_path_factory.mktemp("kb"),
        entities=named(*entities),
        redirects=list(redirects.items()),
        aliases=[(f"to {letter}", letter, 1) for letter in "abcdefgh"],
    )
    source = read_source([path])
    found = source.entities["id"].to_pylist()
    assert found == sorted({walk(entity) for entity in entities})
    ends = {alias[3:]: found[at] for alias, at, count in rows(source.aliases) if count}
    assert ends == {letter: walk(letter) for letter in "abcdefgh" if walk(letter)}


@given(st.sets(st.tuples(LETTERS, LETTERS)))
def test_only_edges_that_close_a_cycle_leave_the_taxonomy(tmp_path_factory, edges):
    source = read_source(
        [write(tmp_path_factory.mktemp("kb"), entities=named("a"), taxonomy=edges)]
    )
    kept = set(rows(source.taxonomy))
    above = {letter: {letter} for letter in "abcdefgh"}
    parents = {letter: [b for a, b in kept if a == letter] for letter in above}
    for letter in TopologicalSorter(parents).static_order():
        above[letter].update(*(above[parent] for parent in parents[letter]))
    assert kept <= edges
    assert all(child in above[parent] for child, parent in edges - kept)
    assert source.repairs.get("taxonomy edges that closed a cycle dropped", 0) == len(edges - kept)


def test_order_and_batching_of_rows_change_nothing(tmp_path):
    rng = random.Random(0)
    entities = [{"id": f"e{n}", "title": f"E {n}"} for n in range(20)]
    tables = {
        "entities": entities,
        "aliases": [
            {"alias": f"a{rng.randrange(5)}", "entity": f"e{rng.randrange(25)}", "count": 1}
            for _ in range(400)
        ],
        "links": [
            {"source": f"e{rng.randrange(40)}", "target": f"e{rng.randrange(25)}", "property": p}
            for p in rng.choices(["p", "q", None], k=400)
        ],
    }

    def read(folder, parts):
        for name, records in tables.items():
            (folder / name).mkdir(parents=True)
            rng.shuffle(records)
            for part in range(parts):
                lines = "\n".join(map(json.dumps, records[part::parts]))
                (folder / name / f"{part}.jsonl").write_text(lines)
        return read_source([str(folder)])

    assert read(tmp_path / "parts", 9) == read(tmp_path / "whole", 1)


def test_a_source_without_entities_is_refused(tmp_path):
    with pytest.raises(KbError, match="no entities"):
        read_source([write(tmp_path, links=[("a", "b")])])


def test_a_bad_row_far_into_a_joined_table_is_named(tmp_path):
    (tmp_path / "entities.csv").write_text("id,title\na,A\n")
    (tmp_path / "aliases-1.csv").write_text("alias,entity,count\nx,a,1\n")
    (tmp_path / "aliases-2.csv").write_text("alias,entity,count\ny,a,1\nz,a,many\n")
    with pytest.raises(KbError, match=r"aliases-2.csv, row 3: count holds 'many'"):
        read_source([str(tmp_path)])


def test_duckdbs_error_for_ctrl_c_is_an_interrupt():
    with pytest.raises(KeyboardInterrupt), workspace() as work, open_database(work):
        raise RuntimeError("Query interrupted")


def test_ctrl_c_stops_a_statement_that_would_never_end():
    schema, waiter = pa.schema([("n", pa.int64())]), threading.get_ident()

    def endless():
        signal.pthread_kill(waiter, signal.SIGINT)
        yield from itertools.repeat(pa.table([[1]], schema=schema))

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), workspace() as work, open_database(work) as db:
            db.stream("endless", schema, endless())
            db.run("SELECT sum(n) FROM endless")
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_merge_that_lacks_memory_says_so_in_one_line():
    with (
        pytest.raises(JobFailed, match=r"cannot merge the KB .*Out of Memory.*\Z"),
        workspace() as work,
        open_database(work) as db,
    ):
        db.run("SET memory_limit = '1MB'")
        list(db.query("SELECT DISTINCT range FROM range(1000000)"))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"abstract": pa.array([b"caf\xe9"]).view(pa.string())}, "abstract .* not UTF-8"),
        ({"popularity": [1e308]}, "row 1: popularity holds"),
    ],
)
def test_what_an_index_cannot_hold_is_refused_by_name(tmp_path, column, message):
    pq.write_table(pa.table({"id": ["a"], "title": ["A"]} | column), tmp_path / "kb.parquet")
    with pytest.raises(KbError, match=f"kb.parquet.*{message}"):
        read_source([str(tmp_path)])
