"""The report's content, read from the data in its file."""

import json
import re
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.kb.index import Index
from tablelink.kb.words import fold
from tablelink.pipeline.cli import main
from tablelink.review.report.answer_file import Answer, apply, cell_edit, renumbered
from tablelink.review.report.wording import Wording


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


def test_by_default_it_names_no_entity_but_the_candidates(run_link, report, tmp_path):
    (table := tmp_path / "t.csv").write_text("Country\nGermany\n")
    folder = run_link(table).folder
    report(folder)
    assert "Ridley" not in (folder / "report.html").read_text("utf-8")
    report(folder, "--entities", 1000)
    assert "Ridley" in (folder / "report.html").read_text("utf-8")


def test_evidence_from_a_blank_or_a_ditto_mark_shows_what_it_stands_for(report, tmp_path):
    towns, output = str(Path(__file__).parents[2] / "towns"), tmp_path / "out"
    for name, above in {"blank": "", "ditto": "〃"}.items():
        rows = f"Oregon,Salem\n{above},Portland\nMaine,Portland\nHawaii,Tucson\n{above},Kahaluʻu\n"
        (tmp_path / f"{name}.csv").write_text(f"State,Town\n{rows}", "utf-8")
    options = "--kb", towns, "--columns", "Town", "--header-rows", "1", "--workers", "1"
    assert main(["link", str(tmp_path / "*.csv"), *options, "--output", str(output)]) == 0
    report(output)
    parts = data_of(output / "report.html")["parts"]
    assert [part["cols"] for part in parts] == [[0, 1]] * 2
    for portland in (part["mentions"][1] for part in parts):
        assert (portland["answer"], portland["read"]) == ("T3", {"0": "Oregon"})


def test_every_piece_of_evidence_can_be_checked_on_the_page(run_link, report, pages, example_index):
    folder = run_link(pages, "--method", "jhstabel").folder
    report(folder)
    data = data_of(folder / "report.html")
    assert faults_of_evidence(data, Index.open(example_index)) == []
    [europe] = [part for part in data["parts"] if part["name"].startswith("Europe")]
    [paris] = [m for m in europe["mentions"] if (m["mention"], m["col"]) == ("Paris", 1)]
    cards = {id: evidence for id, _, *evidence in paris["candidates"]}
    assert cards["Paris"][:2] == cards["Paris,_Texas"][:2] == ["Paris", True]
    assert [0, "country", "France", 1] in cards["Paris"][2]
    assert [0, "country", "United States", -1] in cards["Paris,_Texas"][2]


def faults_of_evidence(data, index):
    """Each name and value is the candidate's in the KB, and each cell is in the grid shown."""
    faults, described = [], {entity["id"] for entity in data["entities"]}
    for part in data["parts"]:
        for mention in part["mentions"]:
            ids = [id for id, *_ in mention["candidates"]]
            assert described.issuperset(ids) and mention["answer"] in ("NIL", *ids)
            for (id, _, name, _, facts), entity in zip(
                mention["candidates"], index.find(ids), strict=True
            ):
                names, values = said_of(entity, index)
                faults += [(id, name)] if name and letters(name) not in names else []
                for place, property, value, agreement in facts:
                    at = (place, mention["col"]) if part["across"] else (mention["row"], place)
                    cell = part["texts"][part["rows"].index(at[0])][part["cols"].index(at[1])]
                    is_own = any(letters(value) in own for own in (*names, *values))
                    if not (cell and is_own) or (agreement < 0 and letters(cell) == letters(value)):
                        faults.append((id, cell, property, value))
    return faults


def letters(text):
    return re.sub(r"\W", "", fold(text))


def said_of(entity, index):
    names = index.name_text.take(index.entity_names.row(entity)).to_pylist()
    linked = np.append(index.out_links.row(entity), index.in_links.row(entity))
    texts = index.entity_title.take(linked[linked < len(index)]).to_pylist()
    texts.append(index.entity_abstract[entity].as_py())
    for row in index.entity_values(np.array([entity])).to_pylist():
        texts.append(
            Wording.of(index).value(row["property"], f"{row['value']} {row['unit']}".strip())
        )
    return set(map(letters, names)), set(map(letters, texts))


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", None])), max_size=12))
def test_the_file_holds_the_last_answer_for_each_cell(answers):
    corrections, lines = Corrections(), {}
    for row, entity in answers:
        line = Correction("t", row, 0, "x", entity, 0, f"k{row}--1-1")
        apply(lines, cell_edit(corrections, Answer(line)))
        corrections = renumbered(lines.values())
    expected = {row: entity for row, entity in dict(answers).items() if entity}
    assert sorted((line.row, line.entity) for line in corrections.lines) == sorted(expected.items())
