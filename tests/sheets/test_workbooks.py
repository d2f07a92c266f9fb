"""Workbooks that inserted columns once damaged, or whose rows got no answer."""

import io
import re
import shutil
import subprocess
import zipfile
from contextlib import redirect_stdout
from pathlib import Path

import openpyxl
import pytest

from tablelink.pipeline.cli import main

CASES = Path(__file__).parent / "workbooks"
OWN_SHEET = {"nametable", "query", "stacked", "total", "wholerow"}
NAMES = sorted(path.stem for path in CASES.glob("*.xlsx"))


def match(*arguments):
    with redirect_stdout(summary := io.StringIO()):
        assert main(["match", *map(str, arguments)]) == 0
    return summary.getvalue()


@pytest.fixture(scope="module")
def matched(tmp_path_factory):
    """The folder of the outputs, and each one's summary."""
    folder, summaries = tmp_path_factory.mktemp("matched"), {}
    for name in NAMES:
        column = "Firm" if name in ("array", "cf", "query", "total") else "City"
        options = "--kb", CASES / "towns.csv", "--columns", column, "--method", "prior"
        require = ("--require", "State=state") if name in ("vmerge", "months") else ()
        output = folder / f"{name}.xlsx"
        summaries[name] = match(CASES / output.name, *options, *require, "--output", output)
    return folder, summaries


def ids(path):
    """By sheet, the cells under the header of the ids."""
    return {
        sheet.title: list(column[1:])
        for sheet in openpyxl.load_workbook(path)
        for column in zip(*sheet.values, strict=True)
        if column[0] in ("City id", "Firm id")
    }


@pytest.mark.parametrize("name", NAMES)
def test_the_summary_says_where_the_answers_are_and_matching_again_changes_nothing(name, matched):
    folder, summaries = matched
    first, again = folder / f"{name}.xlsx", folder / "again" / f"{name}.xlsx"
    where = "on the new sheet" if name in OWN_SHEET else "after the last used column"
    assert ("beside their column" if name == "months" else where) in summaries[name]
    assert all(sheet.endswith(" matched") == (name in OWN_SHEET) for sheet in ids(first))
    assert "in place of the earlier ones" in match(first, "--output", again)
    one, other = (
        [list(s.values) for s in openpyxl.load_workbook(p, data_only=True)] for p in (first, again)
    )
    assert one == other


@pytest.mark.parametrize(
    ("name", "expected", "note"),
    [
        ("vmerge", ["T1", "T2", "T4"], ""),
        ("months", ["T1", "T11"] * 3, "Mar, City: 2 sure"),
        ("nocache", ["T1", None, "T3", None], "no result was saved with the formula in C3, C5"),
        ("total", ["NIL", "NIL", "NIL", None], "row 5 left out as totals"),
        ("merged", ["T1", "T1", "T3", "T8", "T7", "T3", "T3", None, "T10", None], "in row 11"),
        ("stacked", ["T1", "T1", "T3", None, None, "City id", "T1", "T1", "T3"], ""),
    ],
)
def test_every_row_gets_an_answer_or_a_word(name, expected, note, matched):
    folder, summaries = matched
    assert [id for own in ids(folder / f"{name}.xlsx").values() for id in own] == expected
    assert note in summaries[name]


def test_a_sheet_that_was_edited_gets_a_new_copy_and_the_old_one_stays(tmp_path):
    first, second, third = (tmp_path / f"{number}.xlsx" for number in range(3))
    options = "--kb", CASES / "towns.csv", "--columns", "City", "--method", "prior"
    match(CASES / "wholerow.xlsx", *options, "--output", first)
    book = openpyxl.load_workbook(first)
    book["Clients"]["B5"] = "Bangor"
    book.save(first)
    match(first, "--output", second)
    match(second, "--output", third)
    last = {sheet: column[-1] for sheet, column in ids(third).items()}
    assert last == {"Clients matched": "T8", "Clients matched 2": "T11"}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_computes_the_same_results_before_and_after(matched, tmp_path):
    for kind, folder in (("before", CASES), ("after", matched[0])):
        for name in NAMES:
            with (
                zipfile.ZipFile(folder / f"{name}.xlsx") as source,
                zipfile.ZipFile(tmp_path / f"{kind}-{name}.xlsx", "w") as copy,
            ):
                for part in source.namelist():
                    # Without saved results, every formula must be computed.
                    xml = source.read(part)
                    is_sheet = "worksheets/" in part
                    copy.writestr(
                        part, re.sub(rb"(?<=</f>)<v>[^<]*</v>", b"", xml) if is_sheet else xml
                    )
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "computed"]
    subprocess.run(
        [*command, *tmp_path.glob("*.xlsx")], cwd=tmp_path, check=True, capture_output=True
    )

    def computed(name):
        book = openpyxl.load_workbook(tmp_path / "computed" / f"{name}.xlsx", data_only=True)
        cells = (cell for sheet in book for row in sheet for cell in row if cell.value is not None)
        return {(cell.parent.title, cell.coordinate): cell.value for cell in cells}

    assert [computed("after-dynname")["Summary", cell] for cell in ("A1", "A2")] == [1300, 1544]
    for name in NAMES:
        before, after = computed(f"before-{name}"), computed(f"after-{name}")
        assert len(after) > len(before), name
        assert name == "months" or before.items() <= after.items(), name
