"""The shipped model, on the example pages and on a catalogue that it has never seen."""

import json
import random
import shutil
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablelink.common.errors import InputError, ModelError
from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.answers.corrections import read_corrections
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import found_by_keys, knows
from tablelink.kb.resolve import resolve_kb
from tablelink.model.linking import join_candidates, link_tables, load_method
from tablelink.model.tables.jhstabel.model_folder import SHIPPED
from tablelink.model.tables.layout import SLICE, slices
from tablelink.model.training.sets import read_inputs


@pytest.fixture(scope="module")
def index(example_index):
    return Index.open(example_index)


@pytest.fixture(scope="module")
def pages(examples):
    return list(read_inputs(str(examples / "pages")))


shipped = cache(lambda: load_method("jhstabel"))


def link(tables, index, targets=None, corrections=None):
    arrow = to_arrow(tables)
    mentions = explode_mentions(arrow, targets, corrections)
    return link_tables(arrow, mentions, index, shipped()).to_pylist()


def table(header, *rows, **fields):
    grid = [header, *map(list, rows)]
    return Table(table_id="t", header=header, grid=grid, body=list(range(1, len(grid))), **fields)


def cells(*rows):
    named = [dict(zip(TARGETS.names, ("t", *row), strict=False)) for row in rows]
    return Targets.of(pa.Table.from_pylist(named, TARGETS))


def test_a_tables_links_do_not_depend_on_its_neighbours(pages, index):
    shuffled = random.Random(0).sample(pages, len(pages))
    together = link(shuffled, index)
    alone = [record for page in shuffled for record in link([page], index)]
    assert [r["entity_id"] for r in together] == [r["entity_id"] for r in alone]
    assert [r["confidence"] for r in together] == pytest.approx(
        [r["confidence"] for r in alone], abs=1e-4
    )


def test_candidates_are_the_best_five_and_the_answer_is_the_first(pages, index):
    for record in link(pages, index):
        scores = [candidate["score"] for candidate in record["candidates"]]
        assert scores == sorted(scores, reverse=True)[:5]
        assert sum(scores) <= 1 + 1e-5
        if record["entity_id"]:
            assert record["candidates"][0] == {
                "entity_id": record["entity_id"],
                "score": record["confidence"],
            }


def test_a_catalogue_of_parts_needs_no_training(tmp_path):
    kinds = ["hex bolt", "carriage bolt", "wing nut", "lock washer", "set screw"]
    parts = {
        f"{k}{size:02}{f}": f"{finish} {kind} M{size}"
        for k, kind in enumerate(kinds)
        for size in (4, 6, 8, 10, 12)
        for f, finish in enumerate(["Zinc", "Stainless", "Brass"])
    }
    lines = [f"{number},{title}" for number, title in parts.items()]
    (tmp_path / "parts.csv").write_text("\n".join(["id,title", *lines]))
    order = {
        "Zinc hex bolt M8": "0080",
        "BRASS WING NUT M6": "2062",
        "Stainless lock washer M10": "3101",
        "Zinc set screw M4": "4040",
        "Brass carriage bolt M12": "1122",
        "Stainles hex bolt M12": "0121",
        "M6 zinc lock washer": "3060",
        "Rubber grommet": None,
    }
    rows = [[name, "100"] for name in order]
    index = Index.open(resolve_kb(str(tmp_path / "parts.csv")))
    records = link([table(["Part", "Quantity"], *rows)], index)
    assert {record["mention"]: record["entity_id"] for record in records} == order


@pytest.mark.parametrize("mention", ["Paris", "the city"])
def test_a_hyperlink_to_an_entity_decides_its_mention(index, mention):
    cell = f'<a href="/wiki/Paris,_Texas">{mention}</a>'
    html = f"<table><tr><th>City<th>Country<tr><td>{cell}<td>France<tr><td>Athens<td>Greece</table>"
    [page] = [
        t for t in read_page(html, "https://en.wikipedia.org/wiki/X", "x") if isinstance(t, Table)
    ]
    page.table_id = "t"
    assert link([page], index, cells((1, 0)))[0]["entity_id"] == "Paris,_Texas"


def test_a_link_within_another_wiki_decides_nothing(index):
    url = "https://fans.example/wiki/Paris,_Texas"
    rows = ["Paris", "France"], ["Athens", "Greece"]
    cities = table(["City", "Country"], *rows, anchors=[(1, 0, 0, 5, url)])
    assert link([cities], index, cells((1, 0)))[0]["entity_id"] == "Paris"


def test_codes_that_differ_in_a_sign_or_a_point_are_not_the_same(tmp_path):
    titles = ["C", "C++", "C#", "Bolt M1.6", "Hose 25 m", "AB-12-3", "A-101"]
    (tmp_path / "codes.csv").write_text("\n".join(["id,title", *(f"{t},{t}" for t in titles)]))
    index = Index.open(resolve_kb(str(tmp_path / "codes.csv")))
    others = ["Bolt M16", "Hose 2.5 m", "AB-1-23", "B-101"]
    items = table(["Item"], *([name] for name in titles + others))
    records = link([items], index, cells(*((row, 0) for row in items.body)))
    linked = {
        r["mention"]: r["entity_id"] for r in records if r["entity_id"] and r["confidence"] > 0.5
    }
    assert linked == {title: title for title in titles}
    assert not knows(index, others).any()


def test_corrections_are_kept_with_full_confidence(index):
    cities = table(["City", "Country"], ["Paris", "France"], ["Athens", "Greece"])
    fixes = read_corrections(cells((1, 0, None, "Chicago"), (2, 0, None, "NIL")).rows)
    records = link([cities], index, cells((1, 0), (2, 0)), fixes)
    assert [(r["entity_id"], r["confidence"]) for r in records] == [("Chicago", 1), (None, 1)]
    with pytest.raises(InputError, match="'Atlantis', which is not in the KB"):
        link([cities], index, corrections=read_corrections(cells((1, 0, None, "Atlantis")).rows))


TEXT = st.sampled_from(["Paris", "", "Georgia (US)", "???", "of the", "x" * 400]) | st.text(
    max_size=9
)


@settings(max_examples=25)
@given(st.lists(st.lists(TEXT, min_size=2, max_size=2), max_size=3), st.booleans())
def test_any_target_gets_one_record(index, rows, across):
    places = [(row, col) for row in range(5) for col in range(3)]
    records = link([table(["a", "b"], *rows, across=across)], index, cells(*places))
    assert [(record["row"], record["col"]) for record in records] == places
    assert all(0 <= record["confidence"] <= 1 for record in records)


@given(st.lists(st.sampled_from([0, 1, 900, SLICE, SLICE + 1, 3 * SLICE]), min_size=1, max_size=5))
def test_slices_cover_the_mentions_and_cut_a_table_the_same_way_anywhere(sizes):
    def cuts(sizes):
        return list(slices(pa.table({"table": np.repeat(np.arange(len(sizes)), sizes)})))

    ranges = cuts(sizes)
    assert [at for start, stop in ranges for at in range(start, stop)] == list(range(sum(sizes)))
    assert all(0 < stop - start <= SLICE for start, stop in ranges)
    before = sum(sizes[:-1])
    assert [s - before for s, _ in ranges if s > before] == [s for s, _ in cuts(sizes[-1:])[1:]]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("joint.safetensors", b"", "damaged"),
        ("word_edits.safetensors", b"", "damaged"),
        ("model.json", b"{", "damaged"),
        ("model.json", json.dumps({"method": "jhstabel", "format": 9}).encode(), "format 9"),
        ("first.safetensors", None, "not a whole model"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, file, content, message):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / file).unlink() if content is None else (folder / file).write_bytes(content)
    with pytest.raises(ModelError, match=message):
        load_method("jhstabel", str(folder))


def test_without_searches_only_the_candidates_that_no_key_finds_are_missing(pages, index):
    tables = to_arrow([*pages, table(["Name"], ["Albertein Steinn"], ["ionelmess"])])
    found = [
        join_candidates(tables, explode_mentions(tables), index, None, search).candidates
        for search in (True, False)
    ]
    assert len(found[0]) > len(found[1])
    searched, by_keys = (
        set(zip(c["mention"], c["entity"], strict=True))
        for c in (found_by_keys(found[0]), found[1])
    )
    assert searched == by_keys
