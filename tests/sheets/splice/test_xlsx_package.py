import datetime
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter
from lxml import etree
from python_calamine import CalamineWorkbook

from tablelink.corpus.table import ReadOptions
from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice import worksheet
from tablelink.sheets.splice.table_file import TableFile

SHEET = "Bob's list"
NEW = [[None, None], [None, None], ["=Q1", 0.5], [" <b>\x01_x0041_", 1.0]]
# Two new columns after B.
INSERTION = Insertion({1: 2}, ["City id", "City confidence"], 1, lambda: NEW)
HEADER = ["No", "City", "Size", "Price"]


def workbook(fill=lambda book, sheet: None):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet(SHEET)
        book.add_worksheet("Other").write("C1", 100)
        sheet.write("A1", "Title")
        sheet.write_row("A2", HEADER, book.add_format({"bold": True}))
        sheet.write_row("A3", [1, "Salem", 10, 7])
        sheet.write_row("A4", [2, "Paris", 20, 9])
        fill(book, sheet)
    return file.getvalue()


@pytest.fixture
def spliced(tmp_path):
    def splice(content):
        (path := tmp_path / "in.xlsx").write_bytes(content)
        TableFile.read(str(path), ReadOptions()).splice({SHEET: INSERTION}, sink := io.BytesIO())
        return sink.getvalue()

    return splice


def opened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def edited(content, name, old, new):
    files = parts(content)
    assert old in files[name]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for path, text in (files | {name: files[name].replace(old, new)}).items():
            package.writestr(path, text)
    return file.getvalue()


def place_of_ids(content):
    cells = (cell for sheet in opened(content) for cell in sheet[2])
    [cell] = [cell for cell in cells if cell.value == "City id"]
    return cell.parent.title, cell.column_letter


def test_cells_keep_their_values_types_and_formats_and_new_text_stays_text(spliced, monkeypatch):
    def fill(book, sheet):
        sheet.write_datetime("C5", datetime.date(2024, 2, 1), book.add_format({"num_format": 14}))
        sheet.write_string("D5", "02134")
        sheet.set_column("A:D", 33, None, {"hidden": True})
        sheet.freeze_panes(2, 0)

    monkeypatch.setattr(worksheet, "_CHUNK_BYTES", 100)
    content = spliced(workbook(fill))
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


def chart(book, sheet, last=2):
    bars = book.add_chart({"type": "bar"})
    bars.add_series({"values": [SHEET, 2, 2, 2, last]})
    book.get_worksheet_by_name("Other").insert_chart("G1", bars)


def rule(area, formula):
    return lambda _, s: s.conditional_format(area, {"type": "formula", "criteria": formula})


def table(area, *names):
    return lambda _, s: s.add_table(area, {"columns": [{"header": name} for name in names]})


@pytest.mark.parametrize(
    ("fill", "column"),
    [
        (lambda _, s: s.write("A9", "=C3"), "E"),
        (lambda _, s: s.write_formula("G9", '=""', value=""), "H"),
        (lambda _, s: s.write_row("E9", ["=C3", " "]), "G"),
        (lambda b, _: b.define_name("All", "='Bob''s list'!$A$3:$D$4"), "E"),
        (lambda _, s: s.write_url("A3", "https://example.org/"), "E"),
        (lambda _, s: s.write_comment("D3", "cheap"), "E"),
        (lambda _, s: s.data_validation("C3:Z4", {"validate": "list", "source": "=$D$3"}), "E"),
        (rule("A3:Z4", "=$C3>10"), "E"),
        (lambda _, s: s.add_sparkline("A9", {"range": "C3:D3"}), "E"),
        (lambda _, s: s.merge_range("A1:Z1", "Title"), "E"),
        (lambda _, s: s.merge_range("D4:F4", "9"), "G"),
        (lambda _, s: s.freeze_panes(2, 3), "E"),
        (lambda _, s: s.repeat_rows(1), "E"),
        (table("F2:F4", "Codes"), "G"),
        (chart, "E"),
    ],
)
def test_where_anything_refers_to_a_cell_the_answers_come_last_and_nothing_moves(
    fill, column, spliced
):
    before = workbook(fill)
    after = spliced(before)
    assert place_of_ids(after) == (SHEET, column)
    assert [cell.value for cell in opened(after)[SHEET][2]][:4] == HEADER

    def unchanged(name, content):
        if not name.endswith((".xml", ".rels")):
            return content
        root = etree.fromstring(content)
        if name.endswith("sheet1.xml"):
            etree.strip_elements(root, "{*}sheetData", "{*}cols", "{*}dimension")
        return etree.tostring(root, method="c14n")

    old, new = ({n: unchanged(n, c) for n, c in parts(each).items()} for each in (before, after))
    assert old == new


@pytest.mark.parametrize(
    "fill",
    [
        lambda _, s: s.write("A9", "=COUNTA(3:3)"),
        lambda _, s: s.write("A9", "=SUM(C3:K3)"),
        lambda b, _: b.get_worksheet_by_name("Other").write("A1", '=INDIRECT("x"&C1)'),
        lambda b, _: b.define_name("Next", "='Bob''s list'!B1"),
        rule("A3:D4", '=B3=""'),
        lambda b, s: chart(b, s, last=9),
        lambda _, s: s.autofilter("A2:C4"),
        lambda _, s: s.merge_range("A9:XFD9", "x"),
        table("A2:D4", *HEADER),
    ],
)
def test_where_even_that_would_change_something_they_get_a_sheet_of_their_own(fill, spliced):
    before = workbook(fill)
    after = spliced(before)
    assert place_of_ids(after) == (f"{SHEET} matched", "C")
    assert opened(after).worksheets[-1]["E3"].value == 10
    old, new = parts(before), parts(after)
    lists = {"[Content_Types].xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
    assert {name for name in old if old[name] != new[name]} <= lists


def test_a_filter_takes_in_the_answers_so_that_sorting_keeps_them_with_their_rows(spliced):
    content = spliced(workbook(lambda _, sheet: sheet.autofilter("A2:D4")))
    assert opened(content)[SHEET].auto_filter.ref == "A2:F4"
    assert b"!$A$2:$F$4<" in parts(content)["xl/workbook.xml"]


def test_a_note_as_excel_saves_it_is_kept(spliced):
    path = "xl/drawings/vmlDrawing1.vml"
    noted = workbook(lambda _, sheet: sheet.write_comment("D3", "cheap"))
    before = edited(noted, path, b"</x:Anchor>", b"</x:Anchor>\r\n   ")
    assert parts(spliced(before))[path] == parts(before)[path]


def test_a_shared_formula_reads_as_far_as_it_is_filled(spliced):
    content = workbook(lambda _, sheet: sheet.write("A9", "=B3"))
    shared = edited(content, "xl/worksheets/sheet1.xml", b"<f>", b'<f t="shared" ref="A9:D9">')
    assert place_of_ids(spliced(shared))[0] != place_of_ids(spliced(content))[0] == SHEET


def test_cells_without_places_and_missing_rows_as_other_programs_write_them():
    xml = (
        '<x:worksheet xmlns:x="urn:x"><x:sheetData><x:row><x:c/><x:c/><x:c/></x:row>'
        '<x:row r="4"><x:c/></x:row></x:sheetData></x:worksheet>'
    )
    root = etree.fromstring(b"".join(worksheet.rewrite_sheet(xml.encode(), INSERTION)))
    places = " ".join(cell.get("r") for cell in root.iter("{urn:x}c"))
    assert places == "A1 B1 E1 C2 D2 C3 D3 A4 C4 D4"
