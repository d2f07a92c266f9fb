import csv
import datetime
import json

import openpyxl
import pytest
import xlsxwriter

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
    cells = [cell for file in folder.glob("*.csv") for row in read(file) for cell in row]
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
    assert "use CSV" in capfd.readouterr().err
    assert not list(tmp_path.rglob("*xlsx*"))


def test_a_spreadsheets_own_text_is_left_as_it_was_unless_it_could_act(run_link, tmp_path):
    kept, active = ["+1 520 555-0100", "@ann", "-ish", "-2+3", "+44 (0)20"], HOSTILE[:3]
    rows = [["Country", "Note", "ZIP", "Day"]]
    rows += [["France", text, "85701", "2024-02-01"] for text in kept + active]
    with open(tmp_path / "own.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    folder = run_link(tmp_path / "own.csv").folder
    assert main(["export", str(folder)]) == main(["export", str(folder), "--format", "xlsx"]) == 0
    notes = [row[4] for row in read(folder / "export" / "own.linked.csv")[1:]]
    assert notes == kept + [f"'{text}" for text in active]
    sheet = openpyxl.load_workbook(folder / "export" / "tables-1.linked.xlsx")["own"]
    assert list(sheet.values)[1][4:] == (kept[0], "85701", datetime.datetime(2024, 2, 1))


def test_a_workbook_keeps_its_types_and_comes_back_whole(run_link, tmp_path):
    day = datetime.datetime(2024, 2, 1, 9, 30)
    with xlsxwriter.Workbook(tmp_path / "own.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Cover").write("A1", "=Sales!D2")
        sheet = book.add_worksheet("Sales")
        sheet.write_row("A1", ["Country", "Code", "When", "Sum"])
        for row, country in enumerate(["France", "Spain"], 1):
            sheet.write_row(row, 0, [country, "75", day, 1234.56789012])
        book.add_worksheet("Hidden").hide()
    folder = run_link(tmp_path / "own.xlsx").folder
    assert main(["export", str(folder), "--format", "xlsx"]) == 0
    tables, whole = (
        openpyxl.load_workbook(folder / "export" / f"{name}.linked.xlsx")
        for name in ("tables-1", "own")
    )
    own, answers = ("75", day, 1234.56789012), ("Spain", "Spain", 1)
    assert list(tables["own"].values)[2] == ("Spain", *answers, *own)
    assert list(whole["Sales"].values)[2] == ("Spain", *own, *answers)
    assert whole.sheetnames == ["Cover", "Sales", "Hidden"]
    assert whole["Cover"]["A1"].value == "=Sales!D2"


@pytest.mark.parametrize("name", ["b.linked.csv", "tables-1.linked.xlsx"])
def test_an_edited_export_is_never_replaced(name, export, capfd):
    tables = [{"id": id, "header": ["Country"], "rows": [["Georgia"]]} for id in "ab"]
    options = ["--format", name.rpartition(".")[2]]
    folder = export(tables, *options)
    command = ["export", str(folder.parent), *options]
    assert main(command) == 0
    (folder / name).write_bytes(edited := (folder / name).read_bytes() + b"checked")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert main([*command, "--min-confidence", "1"]) == 2
    assert name in capfd.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before

    # Earlier releases left no receipts.
    for receipt in folder.glob(".*"):
        receipt.unlink()
    assert main(command) == 0
    assert (folder / "earlier" / name).read_bytes() == edited != (folder / name).read_bytes()


def test_text_in_a_guessed_encoding_is_written_only_if_the_guess_is_accepted(
    run_link, tmp_path, capfd
):
    path, lines = tmp_path / "own.csv", tmp_path / "own.jsonl"
    path.write_bytes("Town;Country\nZürich;Switzerland\nSão Paulo;Brazil\n".encode("cp1252"))
    run_link(path)
    # Another method links the stored tables, and does not read the file again.
    folder = run_link(path, "--method", "liege").folder
    commands = {
        folder / "export" / "own.linked.csv": ["export", str(folder)],
        lines: ["extract", str(path), "--output", str(lines)],
    }
    for output, command in commands.items():
        assert main(command) == 2
        assert "--encoding" in capfd.readouterr().err
        assert not output.exists()
        assert main([*command, "--accept-guess"]) == 0
        assert "Zürich" in output.read_text("utf-8")


def test_link_and_extract_read_the_encoding_that_is_given(run_link, tmp_path):
    path, lines = tmp_path / "own.csv", tmp_path / "own.jsonl"
    path.write_bytes("Town;Country\nBalinţ;France\nGermană;Spain\n".encode("cp1250"))
    assert "give --encoding" in run_link(path).out
    run = run_link(path, "--encoding", "cp1250")
    assert "give --encoding" not in run.out
    assert main(["export", str(run.folder)]) == 0
    assert read(run.folder / "export" / "own.linked.csv")[1][0] == "Balinţ"
    assert main(["extract", str(path), "--encoding", "cp1250", "--output", str(lines)]) == 0
    assert json.loads(lines.read_text("utf-8"))["rows"][0][0] == "Balinţ"
