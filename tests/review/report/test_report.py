"""The report's content, read from the data in its file."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.table import Table
from tablelink.pipeline.cli import main
from tablelink.review.report.answer_file import Answer, with_answers
from tablelink.review.report.cases import Candidate, Case, Fact
from tablelink.review.report.profiles import Profile
from tablelink.review.report.sentences import Reasons


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_it_replaces_an_earlier_report_and_nothing_else(run_link, report, pages, capfd):
    folder = run_link(pages).folder
    report(folder), report(folder)
    (pages / "link.html").symlink_to(pages / "films.html")
    before = (pages / "films.html").read_bytes()
    for path in (pages / "films.html", pages / "link.html", folder / "manifest.json"):
        assert main(["report", str(folder), "--output", str(path)]) != 0
        assert f"{path} exists, and this command did not write it" in capfd.readouterr().err
    assert (pages / "films.html").read_bytes() == before


def test_a_few_long_tables_do_not_crowd_out_short_bad_ones(run_link, report, tmp_path):
    tables = {f"long{n}": ["Georgia"] * (9 - n) + ["Germany"] * 200 for n in range(4)}
    tables |= {"bad": ["Georgia"] * 3, "fine": ["Germany"] * 3}
    lines = (json.dumps({"id": id, "rows": [*zip(names)]}) for id, names in tables.items())
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    folder = run_link(tmp_path / "t.jsonl").folder
    report(folder, "--mentions", 400, "--entities", 5)
    data = data_of(folder / "report.html")
    assert [part["table_id"] for part in data["parts"]] == ["long0", "long1", "bad"]
    assert [part["table_id"] for part in data["absent"]] == ["long2", "long3", "fine"]
    assert "leaves out 13 of 33 doubtful mentions" in data["left_out"]
    assert len(data["names"]) <= 5 and "searches them all" in data["names_note"]


def test_reasons_name_the_row_the_column_and_what_nil_lacks(run_link, report, pages):
    (pages / "x.csv").write_text("Name,Score\nHouston Rockets,1\nZzyzx,2\n")
    folder = run_link(pages, "--method", "jhstabel").folder
    report(folder)
    parts = data_of(folder / "report.html")["parts"]
    why = {(p["name"][:6], m["mention"], m["col"]): m["why"] for p in parts for m in p["mentions"]}
    assert why["Europe", "Paris", 1].startswith(
        "“France” in column Country agrees; “Paris, Texas” has country “United States”."
    )
    assert "Its type, chemical element, is that of" in why["Metals", "Mercury", 0]
    assert why["x", "Zzyzx", 0].startswith("No name in the KB is close to this one.")
    assert all(0 < len(text) < 300 for text in why.values())


def candidate(title, score, prior, *facts, **profile):
    return Candidate(Profile(title + str(score), title, **profile), score, prior, list(facts))


def state(value):
    return Fact("State", "Oregon", "state", value, value == "Oregon")


@pytest.mark.parametrize(
    ("text", "linked", "candidates", "expected"),
    [
        (
            "Salem",
            True,
            [
                candidate("Salem", 0.9, 0.2, state("Oregon")),
                candidate("Salem", 0.1, 0.8, state("Ohio")),
            ],
            "“Oregon” in column State agrees; the other Salem has state “Ohio”.",
        ),
        # What speaks for the loser, or for both, is no reason for the winner.
        (
            "Salem",
            True,
            [
                candidate("Salem", 0.9, 0.2, state("Oregon")),
                candidate("Salem", 0.1, 0.8, state("Oregon")),
            ],
            "No one fact decides between it and the other Salem.",
        ),
        (
            "Salem",
            True,
            [candidate("Salem", 0.6, 1, state("Ohio"))],
            "It alone has exactly this name. "
            "But it has state “Ohio”, not “Oregon” in column State.",
        ),
        (
            "Salem",
            True,
            [candidate("Salem", 0.9, 0.5, abstract="In Oregon."), candidate("Salem", 0.1, 0.5)],
            "Its description mentions “Oregon” in column State; that of the other Salem does not.",
        ),
        (
            "Salem",
            False,
            [candidate("Salem", 0.1, 1, state("Ohio"))],
            "“Salem” has this name, but it has state “Ohio”, not “Oregon” in column State.",
        ),
        (
            "Sodium nitrite",
            False,
            [candidate("Sodium nitrate", 0.1, 0)],
            "The nearest is “Sodium nitrate”, but it has “nitrate” where the cell has “nitrite”.",
        ),
        (
            "Marfa",
            False,
            [candidate("Marie Curie", 0.1, 0)],
            "No name in the KB is close to this one.",
        ),
    ],
)
def test_a_reason_holds_for_the_answer_and_not_for_its_rival(text, linked, candidates, expected):
    table = Table(header=["Town", "State"], grid=[[text, "Oregon"]], body=[0])
    case = Case(0, 0, text, candidates[0].score if linked else 0.9, candidates, linked)
    assert Reasons(table, [case], None).why(case) == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", None])), max_size=12))
def test_the_file_holds_the_last_answer_for_each_cell(answers):
    corrections = Corrections()
    for row, entity in answers:
        line = Correction("t", row, 0, "x", entity, 0, f"k{row}--1-1")
        corrections = with_answers(corrections, [Answer(line)])
    expected = {row: entity for row, entity in dict(answers).items() if entity}
    assert sorted((line.row, line.entity) for line in corrections.lines) == sorted(expected.items())
