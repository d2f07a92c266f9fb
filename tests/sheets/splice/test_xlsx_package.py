import datetime
import io
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice import worksheet
from tablelink.sheets.splice.cell_references import Formulas, Unshiftable, copied
from tablelink.sheets.splice.xlsx_package import splice_xlsx

SHEET = "Bob's list"
NEW = [[None, None], [None, None], ["=Q1", 0.5], [" <b>\x01_x0041_", 1.0]]
# Two new columns after B.
INSERTION = Insertion({1: 2}, ["City id", "City confidence"], 1, lambda: NEW)
KEPT = {
    "SUM(A3:D4)": "SUM(A3:B4,E3:F4)",
    "C3*$D$4+A3": "E3*$F$4+A3",
    'IF(C3>1,"C3, ""D4""",LOG10(D3))': 'IF(E3>1,"C3, ""D4""",LOG10(F3))',
    "VLOOKUP(2, A:D, 4, FALSE)": "VLOOKUP(2, A:F, 6, FALSE)",
    "VLOOKUP(2,A3:D4,2,0)": "VLOOKUP(2,A3:F4,2,0)",
    "VLOOKUP(2,Everything,3,0)": "VLOOKUP(2,Everything,5,0)",
    "INDEX(B3:D4,MATCH(2,A3:A4,0),2)": "INDEX(B3:F4,MATCH(2,A3:A4,0),4)",
    "ROWS(A3:D4)+SUM(C:C,{1,2})": "ROWS(A3:F4)+SUM(E:E,{1,2})",
    "Other!C1+MAX('Bob''s list'!B3:C4)": "Other!C1+MAX('Bob''s list'!B3:B4,'Bob''s list'!E3:E4)",
}


def workbook(fill=lambda book, sheet: None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet, other = book.add_worksheet(SHEET), book.add_worksheet("Other")
        sheet.merge_range("A1:D1", "Title")
        sheet.write_row("A2", ["No", "City", "Size", "Price"], book.add_format({"bold": True}))
        sheet.write_row("A3", [1, "Salem", 10, 7])
        sheet.write_row("A4", [2, "Paris", 20, 9])
        other.write("C1", 100)
        other.write_formula("D1", "='Bob''s list'!D3+C1", value=107)
        book.define_name("Everything", "='Bob''s list'!$A$3:$D$4")
        fill(book, sheet)
    return file.getvalue()


def spliced(content):
    return splice_xlsx(content, {SHEET: INSERTION}, {SHEET: 3})


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options)


def part(content, name):
    return zipfile.ZipFile(io.BytesIO(content)).read(name).decode()


def with_formulas(book, sheet):
    for row, formula in enumerate(KEPT, 9):
        sheet.write_formula(row, 0, f"={formula}", value="")


def test_cells_keep_their_values_types_and_formats_and_new_text_stays_text(monkeypatch):
    def fill(book, sheet):
        sheet.write_datetime("C5", datetime.date(2024, 2, 1), book.add_format({"num_format": 14}))
        sheet.write_string("D5", "02134")
        sheet.set_column("A:D", 33, None, {"hidden": True})

    monkeypatch.setattr(worksheet, "_CHUNK_BYTES", 100)
    content, formula = spliced(workbook(fill))
    assert formula is None
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    assert book.get_sheet_by_name(SHEET, load_merged_cells=False).to_python()[1:] == [
        ["No", "City", "City id", "City confidence", "Size", "Price"],
        [1, "Salem", "=Q1", 0.5, 10, 7],
        [2, "Paris", " <b>\x01_x0041_", 1, 20, 9],
        ["", "", "", "", datetime.date(2024, 2, 1), "02134"],
    ]
    sheet = opened(content)[SHEET]
    assert (sheet["C3"].data_type, sheet["C2"].font.b, sheet["C3"].font.b) == ("s", True, False)
    assert [(c.min, c.max, c.hidden) for c in sheet.column_dimensions.values()] == [
        (1, 2, True),
        (3, 4, False),
        (5, 6, True),
    ]
    assert opened(content)["Other"]["D1"].value == "='Bob''s list'!F3+C1"
    assert opened(content, data_only=True)["Other"]["D1"].value == 107


def test_whatever_names_a_cell_follows_it():
    def fill(book, sheet):
        sheet.write_url("C6", "https://example.org/")
        sheet.write_comment("D3", "cheap")
        sheet.data_validation("C3:C4", {"validate": "list", "source": "=$D$3:$D$4"})
        sheet.conditional_format("D3:D4", {"type": "formula", "criteria": "=$C3>10"})
        sheet.autofilter("A2:D4")
        sheet.filter_column("C", "x > 1")
        sheet.freeze_panes(2, 3)
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": [SHEET, 2, 2, 3, 2]})
        sheet.insert_chart("G1", chart)

    content, _ = spliced(workbook(fill))
    book = opened(content)
    sheet = book[SHEET]
    assert str(sheet.merged_cells) == "A1:F1"
    assert (sheet["E6"].hyperlink.target, sheet["F3"].comment.text) == (
        "https://example.org/",
        "cheap",
    )
    [rule] = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("E3:E4", "$F$3:$F$4")
    [shading] = sheet.conditional_formatting
    assert (str(shading.sqref), shading.rules[0].formula) == ("F3:F4", ["$E3>10"])
    assert (sheet.auto_filter.ref, sheet.auto_filter.filterColumn[0].colId) == ("A2:F4", 4)
    assert (sheet.freeze_panes, sheet.sheet_view.pane.xSplit) == ("F3", 5)
    assert book.defined_names["Everything"].value == "'Bob''s list'!$A$3:$F$4"
    assert "!$E$3:$E$4<" in part(content, "xl/charts/chart1.xml")
    assert "<xdr:from><xdr:col>8<" in part(content, "xl/drawings/drawing1.xml")
    assert "<x:Column>5<" in part(content, "xl/drawings/vmlDrawing1.vml")


@pytest.mark.parametrize(
    ("area", "names", "new"),
    [("A2:B4", ["No", "City"], "A2:D4"), ("B2:C4", ["City", "Size"], "B2:E4")],
)
def test_an_excel_table_takes_in_the_new_columns(area, names, new):
    columns = {"columns": [{"header": name} for name in names]}
    content, _ = spliced(workbook(lambda book, sheet: sheet.add_table(area, columns)))
    sheet = opened(content)[SHEET]
    table = sheet.tables["Table1"]
    assert table.ref == table.autoFilter.ref == new
    assert table.column_names == [cell.value for cell in sheet[new][0]]
    assert len({column.id for column in table.tableColumns}) == 4


def test_formulas_are_rewritten_to_keep_their_results():
    sheet = opened(spliced(workbook(with_formulas))[0])[SHEET]
    assert [cell.value[1:] for cell in sheet["A"][9:]] == list(KEPT.values())


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_computes_the_same_results_before_and_after(tmp_path):
    (tmp_path / "before.xlsx").write_bytes(content := workbook(with_formulas))
    (tmp_path / "after.xlsx").write_bytes(spliced(content)[0])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "csv", "before.xlsx", "after.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    before, after = (
        [line.rstrip(",") for line in (tmp_path / name).read_text().splitlines()[9:]]
        for name in ("before.csv", "after.csv")
    )
    assert before == after
    assert before[:2] == ["49", "91"]


@pytest.mark.parametrize(
    "formula",
    [
        'COUNTIF(A3:D3,">0")',
        "VLOOKUP(2,A:D,A3+1,0)",
        "INDEX(A3:D3,3)",
        "SUM(A3:D3*2)",
        "SUM(3:3)",
        "SUM(Everything)",
        'INDIRECT("C3")',
        "OFFSET(A3,0,2)",
        "SUM(First:Last!C3)",
    ],
)
def test_a_formula_that_cannot_be_kept_sends_the_new_columns_to_the_end(formula):
    content, named = spliced(workbook(lambda book, sheet: sheet.write("A9", f"={formula}")))
    sheet = opened(content)[SHEET]
    assert named == sheet["A9"].value == f"={formula}"
    assert [cell.value for cell in sheet[2]][2:] == ["Size", "Price", "City id", "City confidence"]


def test_shared_formulas_and_cells_without_places_as_other_programs_write_them():
    xml = (
        '<x:worksheet xmlns:x="urn:x"><x:sheetData><x:row><x:c><x:f t="shared" si="0" ref="A1:C1">'
        'B5+$A5</x:f></x:c><x:c><x:f t="shared" si="0"/></x:c><x:c><x:f t="shared" si="0"/></x:c>'
        "</x:row></x:sheetData></x:worksheet>"
    )
    formulas = Formulas({"s": INSERTION}, careful=True)
    root = worksheet.parse(b"".join(worksheet.rewrite_sheet(xml.encode(), "S", formulas)))
    assert [(cell.get("r"), cell[0].text, cell[0].attrib) for cell in root.iter("{*}c")] == [
        ("A1", "B5+$A5", {}),
        ("B1", "E5+$A5", {}),
        ("E1", "F5+$A5", {}),
    ]


@given(st.text("ABCXZ$:!'\"(),[]{} 019.#+"))
def test_any_formula_is_unchanged_where_nothing_moves(formula):
    formulas = Formulas({"s": Insertion({16_383: 0}, [], None, list)}, careful=False)
    assert formulas.rewritten(formula, "S", in_cell=True) == formula
    assert copied(formula, 0, 0).replace("0", "") == formula.replace("0", "")


def test_references_to_other_workbooks_and_to_table_columns_stay():
    formulas = Formulas({"s": INSERTION}, careful=True)
    formulas.define("T", "A1:D9", "S")
    formula = "[1]S!C3+T[[#This Row],[C3]]+ZZZ1+SUM(T[Size])"
    assert formulas.rewritten(formula, "S", in_cell=True) == formula
    with pytest.raises(Unshiftable):
        formulas.rewritten("SUM(T[[No]:[Size]])", "S", in_cell=True)
