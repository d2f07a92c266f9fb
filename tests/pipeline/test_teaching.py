"""Answers teach the cells that they were not given for, through every way in."""

import json
import random
from itertools import product
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tablelink.corpus.mentions import windows
from tablelink.pipeline import Linker
from tablelink.pipeline.cli import main

TOWNS = str(Path(__file__).parents[1] / "towns")
FIRMS = [
    " ".join(words)
    for words in product(
        ["Alder", "Birch", "Cedar", "Hazel", "Maple", "Rowan", "Spruce", "Willow"],
        ["Freight", "Dairy", "Optics", "Textiles", "Marine"],
    )
]
NICKNAME = "Zyxwv Qrst"


@pytest.fixture(scope="module")
def towns():
    return Linker(TOWNS)


@pytest.fixture(scope="module")
def firms(tmp_path_factory):
    path = tmp_path_factory.mktemp("firms") / "firms.csv"
    pd.DataFrame({"id": FIRMS, "title": FIRMS}).to_csv(path, index=False)
    return path


def cells(answers, table="table", col=0):
    """Corrections of cells, from their entities by row."""
    lines = [(table, row, col, entity) for row, entity in answers.items()]
    return pd.DataFrame(lines, columns=["table_id", "row", "col", "entity"])


def answered_first(linker, frame, entity, **options):
    """The ids and confidences of the rows after the first, once that has its answer."""
    fixes = cells({1: entity}).assign(mention=frame.iloc[0, 0])
    matched = linker.match(frame, [0], corrections=fixes, **options)
    return matched.iloc[1:, 1].tolist(), matched.iloc[1:, 3].tolist()


def test_answers_shift_their_columns_rate_of_nil_and_no_others(firms):
    loose = [f"{name} Overseas Holdings" for name in FIRMS]
    frame, linker = pd.DataFrame({"Buyer": loose, "Seller": loose[::-1]}), Linker(firms)

    def linked_share(fixes):
        links = linker.link(frame, columns=["Buyer", "Seller"], corrections=fixes).to_pandas()
        links["score"] = [sum(one["score"] for one in own) for own in links["candidates"]]
        return links[links["row"] > 20].groupby("col")["score"].mean()

    before, rows = linked_share(None), range(1, 21)
    more = linked_share(cells({row: FIRMS[row - 1] for row in rows})) - before
    fewer = linked_share(cells(dict.fromkeys(rows, "NIL"))) - before
    assert fewer[0] < 0 < more[0]
    assert more[0] - fewer[0] > 0.3
    # The other column gets no shift, but the model still reads the answers in its rows.
    assert abs(more[1] - fewer[1]) < (more[0] - fewer[0]) / 2


@pytest.mark.parametrize("method", ["jhstabel", "prior"])
def test_an_answered_text_is_a_name_for_other_rows_and_never_a_pin(method):
    names = [NICKNAME, NICKNAME.upper(), f"{NICKNAME}s", "Qqq Jjj", "Eugene"]
    ids, confidences = answered_first(Linker(TOWNS, method=method), pd.DataFrame(names), "T5")
    assert ids[:3] == ["T5", "T5", "NIL"] and ids[3] != "T5"
    assert 1 > confidences[0] > confidences[1]


def test_an_answer_by_value_teaches_a_file_that_only_has_a_variant(towns):
    frame = pd.DataFrame({"From": [f"{NICKNAME}s"], "To": [f"{NICKNAME}s"]})
    fixes = pd.DataFrame({"col": ["To"], "mention": [NICKNAME], "entity": ["T5"]})
    matched = towns.match(frame, ["From", "To"], corrections=fixes)
    assert matched[["From id", "To id"]].to_numpy().tolist() == [["NIL", "T5"]]


def test_a_rows_facts_outweigh_a_taught_name(towns):
    states = ["Arizona", "Maine", "", "Arizona"]
    frame = pd.DataFrame({"City": NICKNAME, "State": states, "Clerk": list("abcd")})
    assert answered_first(towns, frame, "T5")[0] == ["NIL", "T5", "T5"]


def test_a_taught_name_meets_the_constraints(towns):
    frame = pd.DataFrame({"City": NICKNAME, "Where": ["Arizona", "Maine", "Arizona"]})
    assert answered_first(towns, frame, "T5", require={"Where": "state"})[0] == ["NIL", "T5"]
    assert answered_first(towns, frame, "T5", types={"City": "Person"})[0] == ["NIL", "NIL"]


@pytest.mark.parametrize("entity", ["T2", "NIL"])
def test_an_answer_among_namesakes_does_not_overrule_the_others(towns, entity):
    frame = pd.DataFrame(
        {
            "City": ["Salem", "Salem", "Salem", "Portland", "Tucson"],
            "State": ["", "Oregon", "Massachusetts", "Maine", "Arizona"],
        }
    )
    assert answered_first(towns, frame, entity)[0] == ["T1", "T2", "T4", "T5"]


def test_a_text_with_two_answers_teaches_neither(towns):
    links = towns.link([NICKNAME] * 3, corrections=cells({0: "T5", 1: "T8"}))
    assert links["entity_id"].to_pylist() == ["T5", "T8", None]


def test_every_window_of_a_long_file_learns_the_same(firms, monkeypatch):
    for name in ("FEWEST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(windows, name, 16)
    names = [*(f"{name} Overseas" for name in FIRMS), *[NICKNAME] * 30]
    rows, linker = [(name, f"order {at}") for at, name in enumerate(names)], Linker(firms)
    lines = [(*row, firm) for row, firm in zip(rows[:5], FIRMS, strict=False)]
    fixes = pd.DataFrame([*lines, (*rows[-1], FIRMS[0])], columns=["mention", "Order", "entity"])

    def match():
        frame = pd.DataFrame(rows, columns=["Firm", "Order"])
        return linker.match(frame, ["Firm"], corrections=fixes).set_index("Order").sort_index()

    first = match()
    assert set(first[first["Firm"] == NICKNAME]["Firm id"]) == {FIRMS[0]}
    random.Random(0).shuffle(rows)
    pd.testing.assert_frame_equal(match(), first)


def test_a_files_tables_with_one_header_learn_together_however_it_is_cut(
    run_link, firms, tmp_path, monkeypatch
):
    def write(name, headers):
        with open(tmp_path / f"{name}.jsonl", "w") as file:
            for at, header in enumerate(headers):
                rows = [[NICKNAME], [f"{FIRMS[at]} Overseas"]]
                print(
                    json.dumps({"id": f"{name}{at}", "header": [header], "rows": rows}), file=file
                )
        return tmp_path / f"{name}.jsonl"

    inputs = write("a", [*["Firm"] * 20, "Ship"]), write("b", ["Firm"])
    cells({1: FIRMS[0], 2: "NIL"}, "a3").to_csv(fixes := tmp_path / "fixes.csv", index=False)
    options = "--kb", firms, "--method", "jhstabel", "--columns", "0", "--corrections", fixes
    whole = run_link(*inputs, *options, "--workers", "1").rows()
    taught = {r["table_id"] for r in whole if r["mention"] == NICKNAME and r["entity_id"]}
    assert taught == {f"a{at}" for at in range(20)}

    monkeypatch.setattr("tablelink.runs.packing.BLOCK_CELLS", 20)
    cut = run_link(*inputs, *options, "--workers", "1", output="cut").rows()
    assert [r["entity_id"] for r in cut] == [r["entity_id"] for r in whole]
    confidences = ([r["confidence"] for r in rows] for rows in (cut, whole))
    assert next(confidences) == pytest.approx(next(confidences), abs=1e-4)


def test_link_and_match_learn_alike_from_a_long_table(run_link, firms, tmp_path, monkeypatch):
    for name in ("FEWEST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(windows, name, 16)
    frame = pd.DataFrame({"Firm": [f"{name} Overseas" for name in FIRMS]})
    frame.to_csv(path := tmp_path / "firms.csv", index=False)
    fixes = pd.DataFrame({"mention": frame["Firm"][:8], "entity": "NIL"})
    fixes.to_csv(tmp_path / "fixes.csv", index=False)
    options = "--kb", firms, "--method", "jhstabel", "--columns", "Firm", "--workers", "1"
    links = run_link(path, *options, "--corrections", tmp_path / "fixes.csv").rows()
    matched = Linker(firms).match(frame, ["Firm"], corrections=fixes)
    linked = [link["confidence"] for link in sorted(links, key=lambda link: link["row"])]
    assert linked == pytest.approx(matched["Firm confidence"].tolist(), abs=2e-3)


def test_sheets_with_one_header_learn_together(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("June")):
        for row in (["City"], [NICKNAME], ["Tucson"]):
            sheet.append(row)
    book.save(path := tmp_path / "in.xlsx")
    answer = cells({1: "T5"}, "in#June").assign(mention=NICKNAME)
    answer.to_csv(fixes := tmp_path / "fixes.csv", index=False)
    options = "--kb", TOWNS, "--columns", "City", "--corrections", fixes
    assert main(["match", *map(str, [path, *options, "--output", tmp_path / "out.xlsx"])]) == 0
    for sheet in pd.read_excel(tmp_path / "out.xlsx", sheet_name=None).values():
        assert sheet["City id"].tolist() == ["T5", "T5"]
