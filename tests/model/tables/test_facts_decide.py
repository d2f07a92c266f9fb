"""The shipped model on catalogues of our own making: a floor under its accuracy."""

import csv
import itertools
import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from tablelink.common.errors import KbError
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.model.linking import (
    decide_columns,
    fetch_records,
    join_candidates,
    load_method,
    score_candidates,
)
from tablelink.model.tables.constraints import Constraints


def made_up(count, rng):
    syllables = ["".join(pair) for pair in itertools.product("bdfgklmnprstvz", "aeiou")]
    return sorted({"".join(rng.choices(syllables, k=4)).title() for _ in range(count)})


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory, example_index):
    def build(header, rows, **tables):
        folder = tmp_path_factory.mktemp("catalogue")
        (folder / "kb").mkdir()
        for name, lines in {"entities": [header, *rows], **tables}.items():
            with (folder / "kb" / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows(lines)
        source = read_source([str(folder / "kb")])
        build_index(source, str(folder / "index"), Index.open(example_index).vectors)
        return Index.open(str(folder / "index"))

    return build


def block(index, header, rows, constraints=None, columns=(0,)):
    grid = [header, *([str(cell) for cell in row] for row in rows)]
    tables = to_arrow([Table(header=header, grid=grid, body=list(range(1, len(grid))))])
    mentions = explode_mentions(tables, columns=columns)
    return join_candidates(tables, mentions, index, constraints)


def records(index, header, rows, constraints=None, columns=(0,)):
    method = load_method("jhstabel")
    joined = fetch_records(block(index, header, rows, constraints, columns), index, method)
    # Scoring reads nothing from the index.
    return decide_columns(score_candidates(joined, None, method), index, method)


def link(*arguments, **options):
    return records(*arguments, **options)["entity_id"].to_pylist()


def accuracy(found, wanted):
    return sum(a == b for a, b in zip(found, wanted, strict=True)) / len(wanted)


@pytest.fixture(scope="module")
def chapels(catalogue):
    rng = random.Random(0)
    rows = [
        [f"c{n}", "Old Chapel", town, 1000 + 7 * n, f"Chapel in {town}"]
        for n, town in enumerate(made_up(6000, rng))
    ]
    header = ["id", "title", "parish", "seats"]
    return {
        "rows": rng.sample(rows, 40),
        "values": catalogue(header, [row[:4] for row in rows]),
        "abstracts": catalogue(["id", "title", "abstract"], [[*r[:2], r[4]] for r in rows]),
    }


@pytest.mark.parametrize("kb", ["values", "abstracts"])
def test_one_column_separates_thousands_of_namesakes(chapels, kb):
    rows = chapels["rows"]
    found = link(chapels[kb], ["Building", "Where"], [row[1:3] for row in rows])
    assert accuracy(found, [row[0] for row in rows]) >= 0.97


def test_a_number_separates_them_however_it_is_written(chapels):
    rows = chapels["rows"]
    found = link(chapels["values"], ["Building", "Size"], [[r[1], f"{r[3]:,}"] for r in rows])
    assert accuracy(found, [row[0] for row in rows]) >= 0.97


def test_matched_columns_are_named(chapels):
    index, method = chapels["values"], load_method("jhstabel")
    rows = [[row[1], row[2], number] for number, row in enumerate(chapels["rows"])]
    linked = block(index, ["Building", "Where", "Rank"], rows)
    assert score_candidates(linked, index, method).matched == [("Where", "parish")]


@pytest.fixture(scope="module")
def firms(catalogue):
    rng = random.Random(1)
    towns = made_up(200, rng)
    rows = [
        [f"f{n}", f"{name} Works", rng.choice(towns), f"555-{rng.randint(1000, 9999)}"]
        for n, name in enumerate(made_up(300, rng))
    ]
    return rows, catalogue(["id", "title", "town", "phone"], rows)


def contradicted(firms, count):
    """The records of rows that have a firm's name, and another town and telephone."""
    rows, index = firms
    table = [row[1:] for row in rows[:60]]
    table += [[row[1], "Elsewhere", f"777-0{n:03}"] for n, row in enumerate(rows[60 : 60 + count])]
    found = records(index, ["Firm", "Seat", "Tel"], table).to_pylist()
    assert [record["entity_id"] for record in found[:60]] == [row[0] for row in rows[:60]]
    return found[60:]


def test_a_row_that_contradicts_the_only_candidate_is_nil(firms):
    assert [record["entity_id"] for record in contradicted(firms, 2)] == [None, None]


def test_where_many_rows_contradict_theirs_none_is_a_sure_link(firms):
    assert not [r for r in contradicted(firms, 10) if r["entity_id"] and r["confidence"] >= 0.9]


def test_a_code_among_the_aliases_settles_namesakes(catalogue):
    index = catalogue(
        ["id", "title", "aliases"], [[f"w{n}", "Aach", f"DE-{4100 + n}"] for n in range(60)]
    )
    assert link(index, ["Town", "Key"], [["Aach", "DE-4157"], ["Aach", "DE-4102"]]) == ["w57", "w2"]


def test_a_missing_value_says_nothing(firms):
    rows, index = firms
    table = [row[1:] for row in rows[:60]] + [[row[1], "", ""] for row in rows[60:70]]
    assert link(index, ["Firm", "Seat", "Tel"], table) == [row[0] for row in rows[:70]]


def test_a_cell_that_is_only_said_of_the_rows_entity_is_not_linked_to_it(firms):
    rows, index = firms
    table = [[*row[1:], f"Qwertz {row[2]}"] for row in rows[:20]]
    found = link(index, ["Firm", "Seat", "Tel", "Owner"], table, columns=(0, 1, 3))
    assert found == [answer for row in rows[:20] for answer in (row[0], None, None)]


def test_long_notes_and_many_columns_do_not_hide_the_one_that_decides(catalogue):
    rng = random.Random(3)
    rows = [
        [f"s{n}", "Springfield", *(rng.randrange(3) for _ in range(30)), state]
        for n, state in enumerate(made_up(200, rng))
    ]
    index = catalogue(["id", "title", *(f"flag {n}" for n in range(30)), "state"], rows)
    notes = [" ".join(made_up(25, rng)) for _ in range(5)]
    table = [
        [row[1], *notes, *(rng.randrange(3) for _ in range(20)), row[-1]] for row in rows[-12:]
    ]
    assert link(index, ["Town", *[""] * 25, "Where"], table) == [row[0] for row in rows[-12:]]


def test_reordered_words_and_respaced_codes_find_their_products(catalogue):
    rng = random.Random(2)
    parts = list(itertools.product(*(made_up(count, rng) for count in (7, 6, 7, 6, 5))))
    rows = [[f"p{n}", " ".join(words)] for n, words in enumerate(parts)]
    coded = [[f"q{n}", f"Tolva Disc Player SD-P{n}S"] for n in range(100, 400)]
    index = catalogue(["id", "title"], rows + coded)
    asked = rng.sample(rows, 60)
    table = [[" ".join(rng.sample(title.split(), 5))] for _, title in asked]
    assert accuracy(link(index, ["Item"], table), [row[0] for row in asked]) >= 0.97
    table = [[f"SDP{n}S portable player, Tolva"] for n in range(100, 400, 10)]
    assert accuracy(link(index, ["Item"], table), [row[0] for row in coded[::10]]) >= 0.9


@pytest.fixture(scope="module")
def mercuries(catalogue):
    rows = [[f"m{n}", "Mercury", "ship", 9, "Virginia"] for n in range(150)]
    rows += [
        ["planet", "Mercury", "rocky planet", 1, ""],
        ["west", "Mercury", "ship", 0, "West Virginia"],
    ]
    taxonomy = [["child", "parent"], ["rocky planet", "Planet"]]
    return catalogue(["id", "title", "types", "popularity", "Home state"], rows, taxonomy=taxonomy)


def candidates_of(index, header, rows, constraints):
    found = block(index, header, rows, constraints).candidates
    ids = pa.table({"at": found["mention"], "id": index.entity_id.take(found["entity"])})
    return [{r["id"] for r in ids.to_pylist() if r["at"] == at} for at in range(len(rows))]


def test_a_type_admits_those_below_it_however_many_namesakes_are_better_known(mercuries):
    constraints = Constraints(types=(("Body", "planet"),))
    assert candidates_of(mercuries, ["Body"], [["Mercury"]], constraints) == [{"planet"}]
    assert link(mercuries, ["Body"], [["Mercury"]], constraints) == ["planet"]


def test_a_required_column_binds_unless_its_cell_is_empty(mercuries):
    constraints = Constraints(require=(("State", "home_state"),))
    rows = [["Mercury", "west virginia"], ["Mercury", "Ohio"], ["Mercury", ""]]
    west, ohio, unknown = candidates_of(mercuries, ["Ship", "State"], rows, constraints)
    assert (west, ohio) == ({"west"}, set())
    assert len(unknown) > 10


def test_a_required_value_is_equal_but_for_its_format(catalogue):
    same = {
        "U.S.A.": "usa",
        "AB-123": "AB123",
        "1,200": "1200",
        "797 ft": "243 m",
        "1980": "1980-03-04",
    }
    other = {"10.5": "10", "AAA": "AAAA", "SKU-0001": "SKU-00001", "12000": "-12000", "221B": "221"}
    pairs = [*same.items(), *other.items(), ("4006381333931", "4006381333948")]
    names = made_up(len(pairs), random.Random(4))
    index = catalogue(
        ["id", "title", "code"], [[n, n, v] for n, (_, v) in zip(names, pairs, strict=True)]
    )
    rows = [[name, *[""] * 80, cell] for name, (cell, _) in zip(names, pairs, strict=True)]
    found = candidates_of(index, [""] * 82, rows, Constraints(require=((81, "code"),)))
    assert [name in ids for name, ids in zip(names, found, strict=True)] == [True] * 5 + [False] * 6


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (Constraints(require=((1, "Hom stat"),)), "no property 'Hom stat'; it has Home state"),
        (Constraints(types=((0, "shop"),)), "no type 'shop'; it has ship"),
    ],
)
def test_an_unknown_property_or_type_is_refused_with_those_like_it(mercuries, constraints, message):
    with pytest.raises(KbError, match=message):
        constraints.check(mercuries)


@pytest.mark.parametrize("written", ["abbreviated", "coded"])
def test_a_column_in_other_words_than_the_catalogues_separates_namesakes(catalogue, written):
    rng = random.Random(5)
    states = ["Balder", "Kontia", "Meridan", "Ravenport", "Tusculia", "Westmarch"]
    cells = {state: state[0] + state[-1].upper() for state in states}
    if written == "coded":
        cells = {state: f"Z{40 + 7 * n}" for n, state in enumerate(states)}
    names = made_up(160, rng)
    rows = [[f"u{n}", name, rng.choice(states)] for n, name in enumerate(names[20:])]
    shared = [[f"{name}-{s}", name, s] for name in names[:20] for s in rng.sample(states, 3)]
    index, asked = catalogue(["id", "title", "state"], rows + shared), rows[:80] + shared[::3]
    found = link(index, ["Town", "In"], [[name, cells[state]] for _, name, state in asked])
    assert accuracy(found[80:], [row[0] for row in shared[::3]]) >= 0.9


def test_the_screen_drops_most_chance_names_and_no_namesake(catalogue):
    rng = random.Random(4)
    towns = made_up(30, rng)
    titles = [f"{town} {other}" for town in towns for other in made_up(12, rng)]
    titles += [f"{town} ({number})" for town in towns[:3] for number in range(50)]
    index = catalogue(["id", "title"], [[title, title] for title in titles + towns])
    joined = block(index, ["Name"], [[town] for town in towns])
    # Stricter than the default, so that no one of fifty namesakes would pass by its own score.
    method = load_method("jhstabel")
    method.model = replace(method.model, settings=replace(method.model.settings, screened=0.05))
    [kept] = fetch_records(joined, index, method).slices
    found = joined.candidates, kept.candidates
    before, after = (np.bincount(np.array(c["prior"]) > 0, minlength=2) for c in found)
    assert after[1] == before[1] > 4 * len(towns)
    assert after[0] < before[0] / 2


def test_nil_is_surer_among_exact_names_than_among_loose_ones(catalogue):
    rng = random.Random(5)
    names = [
        f"{first} {last}"
        for first, last in zip(*(rng.sample(made_up(99, rng), 60) for _ in "ab"), strict=True)
    ]
    index = catalogue(["id", "title"], [[name, name] for name in names])

    def confidence(written):
        found = records(index, ["Name"], [[name] for name in [*written, "Qyx"]]).to_pylist()[-1]
        assert found["entity_id"] is None
        return found["confidence"]

    assert confidence(names) > confidence([f"{name[:-2]}y Holdings" for name in names]) + 0.1


@pytest.mark.parametrize(("header", "linked"), [("Town", 1), ("Ship", 0)])
def test_a_header_keeps_things_from_linking_to_the_towns_that_they_are_named_after(
    catalogue, header, linked
):
    names = made_up(80, random.Random(6))
    rows = [[name, name, f"{name} is a market town in Norland."] for name in names[:60]]
    rows += [[name, name, f"{name} was a cargo ship of Norland."] for name in names[60:]]
    index = catalogue(["id", "title", "abstract"], rows)
    found = link(index, [header], [[name] for name in names[:4]])
    assert found == [name if linked else None for name in names[:4]]


def test_the_column_that_decides_is_found_among_hundreds(catalogue):
    rng = random.Random(7)
    states = made_up(60, rng)
    rows = [
        [f"s{n}", "Salem", *(rng.randrange(3) for _ in range(299)), s] for n, s in enumerate(states)
    ]
    header = [*(f"flag {n}" for n in range(299)), "state"]
    index = catalogue(["id", "title", *header], rows)
    table = [[row[1], *(rng.randrange(3) for _ in range(299)), row[-1]] for row in rows[:20]]
    assert link(index, ["Town", *[""] * 300], table) == [row[0] for row in rows[:20]]


def test_an_amount_that_equals_one_namesakes_figure_by_chance_decides_nothing(catalogue):
    rng = random.Random(8)
    towns = made_up(40, rng)
    rows = [[f"j{n}", "Jackson", 300 + 37 * n] for n in range(19)]
    rows += [[town, town, rng.randint(200, 9000)] for town in towns]
    index = catalogue(["id", "title", "population"], rows)
    table = [["Jackson", "484.65"], *([town, f"{rng.uniform(5, 900):.2f}"] for town in towns[:15])]
    found = records(index, ["Town", "Amount"], table).to_pylist()[0]
    assert max(one["score"] for one in found["candidates"]) < 0.4


def test_a_date_agrees_with_the_period_that_holds_it(catalogue):
    rng, rows, table = random.Random(9), [], []
    for town in made_up(12, rng):
        first, second, third = sorted(rng.sample(range(1800, 2020, 10), 3))
        rows += [
            [f"{town}{a}", town, f"{a}-01-01", f"{b - 1}-12-31"]
            for a, b in [(first, second), (second, third)]
        ]
        start = rng.choice([first, second])
        table.append([town, f"{start + rng.randint(1, 8)}-05-17", f"{town}{start}"])
    index = catalogue(["id", "title", "founded", "dissolved"], rows)
    found = link(index, ["Town", "Born"], [row[:2] for row in table])
    assert accuracy(found, [row[2] for row in table]) > 0.9
