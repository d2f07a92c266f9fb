"""Tables as people abbreviate them, through the shipped model."""

import pandas as pd
import pytest

from tablelink.pipeline import Linker

TOWNS = "Salem OR, Salem MA, Portland OR, Portland ME, Eugene OR, Boston MA, Bangor ME, Växjö SE"


def frame(header, *rows):
    return pd.DataFrame([row.split("|") for row in rows], columns=header.split("|"))


@pytest.fixture(scope="module")
def towns():
    states = {"OR": "Oregon", "MA": "Massachusetts", "ME": "Maine", "SE": "Småland"}
    rows = (f"{town}|{town[:-3]}|{states[town[-2:]]}" for town in TOWNS.split(", "))
    return Linker(frame("id|title|state", *rows))


@pytest.mark.parametrize("above", [None, '"', "idem", ""])
def test_a_state_that_is_written_once_decides_the_towns_below_it(towns, above):
    groups = {
        "Oregon": ["Eugene", "Salem", "Portland"],
        "Massachusetts": ["Boston", "Salem"],
        "Maine": ["Bangor", "Portland"],
    }
    if above is None:
        rows = [r for state, own in groups.items() for r in (f"{state}|", *(f"{t}|7" for t in own))]
        table = frame("Town|Farms", *rows)
    else:
        rows = [f"{above if n else s}|{t}" for s, own in groups.items() for n, t in enumerate(own)]
        table = frame("State|Town", *rows)
    matched = towns.match(table, ["Town"])
    assert matched[table.columns].equals(table)
    found = [id for id in matched["Town id"] if id != "NIL"]
    assert found == [
        *("Eugene OR", "Salem OR", "Portland OR"),
        *("Boston MA", "Salem MA", "Bangor ME", "Portland ME"),
    ]


def test_records_have_the_cells_as_they_are_written(towns):
    links = towns.link(frame("Towns", "VÃ¤xjÃ¶; Eugene", "Boston", "〃", "Boston"))
    assert [
        tuple(r.values()) for r in links.select(["mention", "end", "entity_id"]).to_pylist()
    ] == [
        ("VÃ¤xjÃ¶", 7, "Växjö SE"),
        ("Eugene", 15, "Eugene OR"),
        ("Boston", 6, "Boston MA"),
        ("〃", 1, "Boston MA"),
        ("Boston", 6, "Boston MA"),
    ]


def test_an_answer_depends_neither_on_where_nor_on_how_often_its_row_stands(towns):
    rows = ["Salem|Oregon", "Salem|Maine", "Portlnd|Maine", "Bangor|Maine", "Eugen|", "Ayr|Oregon"]

    def answers(rows):
        matched = towns.match(frame("Town|State", *rows), ["Town"])
        return set(zip(rows, matched["Town id"], matched["Town confidence"], strict=True))

    assert answers(rows) == answers(rows[::-1]) == answers(rows[1:2] * 5000 + rows)


def test_an_amount_in_another_unit_is_the_same_name():
    kb = frame("id|title", "a|Metformin 500 mg", "b|Metformin 1000 mg", "c|Digoxin 125 mcg")
    names = ["Metformin 1 g", "Metformin 0.5 g", "Digoxin 125 µg"]
    links = Linker(kb).link(names)
    assert links.select(["mention", "entity_id"]).to_pydict() == {
        "mention": names,
        "entity_id": ["b", "a", "c"],
    }


def test_a_catalogue_may_be_as_garbled_as_the_table():
    linker = Linker(frame("id|title", "a|VÃ¤xjÃ¶", "b|Ã–rebro", "c|Lund"))
    assert linker.link(["VÃ¤xjÃ¶", "Örebro"])["entity_id"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize(
    ("column", "old", "live"),
    [
        ("status", "Retired", "Active"),
        ("is_active", "false", "true"),
        ("replaced_by", "x1", ""),
        ("abstract", "OBSOLETE. Do not use.", "A part."),
    ],
)
def test_an_obsolete_entry_loses_to_its_live_twin_unless_the_row_is_of_it(column, old, live):
    makers = {"Valve": "Acme Bolt", "Pump": "Cogs Dyno", "Gasket": "Echo Fizz", "Hose": "Gale Hull"}
    rows = [
        f"{name}-{age}|{name}|{mark}|{maker}"
        for name, both in makers.items()
        for age, mark, maker in zip(("old", "used"), (old, live), both.split(), strict=True)
    ]
    linker = Linker(frame(f"id|title|{column}|maker", *rows, f"seal|Seal|{old}|Acme"))
    found = linker.link([*makers, "Seal"])["entity_id"].to_pylist()
    assert found == [*(f"{name}-used" for name in makers), "seal"]
    table = frame("Part|Maker", "Valve|Acme", "Pump|Dyno", "Gasket|Fizz", "Hose|Hull", "Seal|Acme")
    assert linker.match(table, ["Part"])["Part id"][0] == "Valve-old"
