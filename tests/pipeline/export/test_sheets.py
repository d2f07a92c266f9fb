import csv
import json

import openpyxl
import pytest

from tablelink.pipeline.cli import main

HOSTILE = ['=HYPERLINK("x")', "+cmd|' /C calc'!A0", "@SUM(1)", "-2+3", "{=1+1}", "<r><t>x</r>"]


@pytest.fixture
def export(run_link, tmp_path):
    def run(tables, *options, link=()):
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, tables)))
        folder = run_link(tmp_path / "in.jsonl", *link).folder
        assert main(["export", str(folder), *options]) == 0
        return folder / "export"

    return run


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_each_linked_column_is_followed_by_its_ids_titles_and_confidences(export):
    rows = [["Deutschland", "007", "x"], ["Atlantis", "-3", ""], ["France; Spain", "1.10", ""]]
    folder = export([{"id": "t", "header": ["Country", "Code", "Note"], "rows": rows}])
    header, *rows = read(folder / "t.linked.csv")
    assert header == [
        "Country",
        "Country id",
        "Country title",
        "Country confidence",
        "Code",
        "Note",
    ]
    assert [row[:3] + row[4:5] for row in rows] == [
        ["Deutschland", "Germany", "Germany", "007"],
        ["Atlantis", "NIL", "", "-3"],
        ["France; Spain", "France | Spain", "France | Spain", "1.10"],
    ]
    assert 0.5 < float(rows[0][3]) <= 1


def test_a_table_without_a_header_loses_no_row_and_doubtful_links_can_be_left_out(export):
    folder = export([{"id": "t", "rows": [["France"], ["Georgia"]]}], "--min-confidence", "0.9")
    assert [row[:2] for row in read(folder / "t.linked.csv")] == [
        ["", "column 0 id"],
        ["France", "France"],
        ["Georgia", ""],
    ]


def test_a_table_that_runs_across_gets_rows_below_the_linked_one(export):
    relation = [["Country", "Size"], ["France", "1"], ["Spain", "2"]]
    folder = export([{"relation": relation, "hasHeader": True, "headerPosition": "FIRST_COLUMN"}])
    [_, [name, *_]] = read(folder / "index.linked.csv")
    rows = read(folder / name)
    assert [row[0] for row in rows][::4] == ["Country", "Size"]
    assert rows[1] == ["Country id", "France", "Spain"]


def test_text_never_becomes_a_formula(export):
    rows = [["France", text] for text in HOSTILE] + [["Spain", "007"], ["Spain", "12.5"]]
    tables = [{"id": "=t", "header": ["=Country", "Note"], "rows": rows}]
    folder = export(tables)
    cells = [cell for file in folder.iterdir() for row in read(file) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert {"'=Country id", "'=t", *HOSTILE[4:], *(f"'{t}" for t in HOSTILE[:4])} <= set(cells)

    workbook = openpyxl.load_workbook(export(tables, "--format", "xlsx") / "tables-1.linked.xlsx")
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} == {"s", "n"}
    assert [cell.value for cell in workbook["t"]["E"]] == ["Note", *HOSTILE, "007", 12.5]


def test_any_table_ids_give_distinct_files_and_sheets_inside_the_folder(export, tmp_path):
    ids = ["../../up", "/etc/x", "same", "same", "SAME", "index", "名" * 200, "?*[]"]
    tables = [{"id": id, "header": ["a"], "rows": [["France"]]} for id in ids]
    folder = export(tables)
    listed = read(folder / "index.linked.csv")[1:]
    assert [row[1] for row in listed] == ids
    assert len({row[0].lower() for row in listed}) == len(ids)
    assert {file.parent for file in tmp_path.rglob("*.linked.csv")} == {folder}
    workbook = openpyxl.load_workbook(export(tables, "--format", "xlsx") / "tables-1.linked.xlsx")
    assert len(workbook.sheetnames) == len(ids) + 1


def test_a_cell_too_long_for_excel_is_refused_and_not_cut(export, tmp_path, capfd):
    export([{"id": "t", "header": ["a", "b"], "rows": [["France", "9" * 40_000]]}])
    assert main(["export", str(tmp_path / "out"), "--format", "xlsx"]) == 2
    assert "use --format csv" in capfd.readouterr().err
    assert not list(tmp_path.rglob("*xlsx*"))
