import datetime
import gzip
import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tablelink.corpus.mentions import windows
from tablelink.corpus.table import ReadOptions
from tablelink.pipeline.cli import main
from tablelink.sheets.match_file import Matching

KB = str(Path(__file__).parent.parent / "towns")
CLIENTS = "Client,City,State\nAnn,Salem,Oregon\nBob,Salem,Massachusetts\nCy,Atlantis,\nDi,,Maine\n"
DAY = datetime.datetime(2024, 2, 1)


@pytest.fixture
def match(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="in.csv", output=None, status=0):
        output = output or name.replace("in", "out")
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        options = options if "--columns" in options else ("--columns", "City", *options)
        method = () if "--method" in options else ("--method", "prior")
        assert main(["match", name, "--kb", KB, "--output", output, *method, *options]) == status
        return None if status else Path(output).read_bytes()

    return run


def frame(content):
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "utf-32"]
)
def test_a_csv_file_comes_back_character_for_character(match, encoding):
    # Each piece of the file, and what is added after it.
    pieces = {
        "sep=;\r\nKunden für März\r\n\r\nName;City": ";City id;City title;City confidence",
        ';Tel;Umsatz\r\n"Müller; ""Söhne""\nGmbH"; Tucson ': ";T5;Tucson;1",
        ';+1 520 555;1,50\r\nGrößer;"Atlantis"': ";NIL;;1",
        ";=1+1;007\r\nÖko;Salem": ";T1;Salem;0,5",
        ";;12,25\r\n\r\nBär;Sum Inc": ';T7;"\'=SUM(1), <b>Inc</b>";1',
    }
    mark = "\ufeff" * (encoding == "utf-16-be")
    after = mark + "".join(piece + added for piece, added in pieces.items())
    assert match((mark + "".join(pieces)).encode(encoding)) == after.encode(encoding)


def test_bytes_are_transcoded_only_from_an_encoding_that_is_given(match, capsys):
    content = "Name,City\nBalinţ,Kahaluu\nGermană,Tucson\n".encode("cp1250")
    for output in ("out.csv", "out.xlsx"):
        match(content, output=output, status=2)
        assert "--encoding" in capsys.readouterr().err
        assert not Path(output).exists()
    assert b"\nGerman\xe3,Tucson,T5," in match(content.replace(b"Kahaluu", b"Salem"))
    assert "give --encoding" in capsys.readouterr().out
    written = match(content, "--encoding", "cp1250")
    assert "Balinţ,Kahaluu,T6,Kahaluʻu,1\n" in written.decode("utf-8-sig")
    assert "written in UTF-8" in capsys.readouterr().out


def test_the_formulas_of_a_csv_file_keep_their_cells(match, capsys):
    top = "City,Qty,Price,Total\nTucson,2,3,"
    assert match(f"{top}=B2*C2\nTucson,1\n").decode().splitlines()[1:] == [
        "Tucson,2,3,=B2*C2,T5,Tucson,1",
        "Tucson,1,,,T5,Tucson,1",
    ]
    assert "after the last used column, from E" in capsys.readouterr().out
    assert b"\nTucson,2,3,=E2+F2,,,T5," in match(f"{top}=E2+F2\n")
    for text in ("+01:00", "-ABC1", '"=""007"""', "== A1 =="):
        assert b"\nTucson,T5," in match(f"{top}{text}\n")
    match(f"{top}=SUM(3:3)\n", status=2)
    assert "could change the result of =SUM(3:3)" in capsys.readouterr().err


def test_rs_layout_stays_and_one_that_may_be_it_is_refused(match, capsys):
    assert match('"City","N"\n"1","Tucson",5\n"2","Tucson",6\n').decode().splitlines()[:2] == [
        '"City",City id,City title,City confidence,"N"',
        '"1","Tucson",T5,Tucson,1,5',
    ]
    match("City,State\nAcme,Tucson,Arizona\nBolt,Salem,Oregon\n", status=2)
    assert "the header has one field fewer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("amounts", "is_total"),
    [
        (["1,200.50", "44", "1,244.50"], True),
        (["1.200,50 €", "-44", "1.156,50 €"], True),
        (["1", "2", "=SUM(B2:B3)"], True),
        (["100", "200", "300"], False),
        (["0", "1234", "1234"], False),
    ],
)
def test_a_last_row_that_adds_up_the_others_is_not_matched(amounts, is_total, match, capsys):
    rows = "".join(f"Tucson;{amount}\n" for amount in amounts)
    assert match(f"City;Sales\n{rows}").count(b"T5") == 3 - is_total
    assert ("row 4 left out as totals" in capsys.readouterr().out) == is_total


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        ("Tucson;100;3|Eugene;200;5|Total;300;4|Source: our books;;", "4"),
        ("Tucson;1.125;|Eugene;2.5;|Gesamt:;3.625;", "4"),
        ("Tucson;33.3;|Eugene;33.3;|Salem;33.4;|Grand total;100.01;", "5"),
        ("Tucson;7;|AZ Total;7;|Salem;1;|Eugene;2;|OR Total;3;|Total;10;", "3, 6, 7"),
        ("Tucson;1;|Eugene;2;|Subtotal;=SUM(B2:B3);|Salem;4;", "4"),
        ("Tucson;5;2024|Total;9;2024|Eugene;2;2024", ""),
        ("Tucson;5;|Eugene;2;|Total Wine;9;|Total;16;", "5"),
    ],
)
def test_a_row_labelled_as_a_total_is_left_out_only_if_it_adds_up(rows, totals, match, capsys):
    lines = match(f"City;Sales;Mean|{rows}".replace("|", "\n"), "--header-rows", "1").splitlines()
    answers = [line.count(b"NIL") + line.count(b";T") for line in lines[1:]]
    assert ", ".join(str(n) for n, count in enumerate(answers, 2) if not count) == totals
    assert (f"row {totals} left out as totals" in capsys.readouterr().out) == bool(totals)


def test_totals_are_found_in_a_workbook_whose_formulas_are_not_read(match):
    rows = [("Tucson", 100, ""), ("Eugene", 200, ""), ("Total", 300, "of:=SUM([.B2:.B3])")]
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}" table:formula="{}"/>'
    cells = [text.format("City") + text.format("Sales")]
    cells += [text.format(name) + number.format(*rest) for name, *rest in rows]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        package.writestr("content.xml", f'<table:table table:name="Sales">{table}</table:table>')
    matched = frame(match(ods.getvalue(), name="in.ods", output="out.csv"))
    assert list(matched["City id"] != "") == [True, True, False]


def test_a_list_keeps_its_commas_and_gets_no_header_that_it_lacked(match):
    written = match("Tucson\nParis, Texas\nSum Inc\n", "--columns", "0", "--header-rows", "0")
    assert written.decode().splitlines()[:2] == ["Tucson,T5,Tucson,1", '"Paris, Texas",NIL,,1']


def test_the_row_that_holds_the_columns_name_is_the_header(match):
    written = match("Paris\nTucson\nLondon\n", "--columns", "paris").decode()
    assert written.splitlines()[:2] == [
        "Paris,Paris id,Paris title,Paris confidence",
        "Tucson,T5,Tucson,1",
    ]


def test_other_columns_tell_namesakes_apart_and_the_summary_counts(match, capsys):
    matched = frame(match(CLIENTS, "--method", "jhstabel", "--require", "State=state"))
    assert matched["City id"].tolist() == ["T1", "T2", "NIL", ""]
    summary = capsys.readouterr().out.splitlines()
    sure = sum(float(text) >= 0.8 for text in matched["City confidence"][:2])
    assert summary[0].startswith(f"City: {sure} sure, {2 - sure} doubtful, 1 NIL")
    assert summary[-1] == "Review: tablelink serve out.csv"


def test_fields_and_runners_up_show_which_salem_is_which(match):
    options = "--fields", "State", "zip", "near", "--runners-up", "2"
    row = frame(
        match("City,Note\nSalem,a\nTucson,b\n", "--corrections", _fix("Tucson,T1"), *options)
    )
    salems = {
        tuple(row[f"{stem} {part}"][0] for part in ("id", "KB state", "KB zip"))
        for stem in ("City", "City runner-up 1", "City runner-up 2")
    }
    assert {("T1", "Oregon", "97301"), ("T2", "Massachusetts", "01970")} < salems
    assert row["City KB near"][1] == "Portland | Eugene"
    assert row["City runner-up 1 id"][1] == ""


def test_a_field_may_be_asked_for_by_its_label(match):
    Path("kb").mkdir()
    Path("kb/entities.csv").write_text("id,title,P17\nQ1,Tucson,USA\n")
    Path("kb/property_labels.csv").write_text("property,label\nP17,country\n")
    matched = frame(match(CLIENTS + "Ed,Tucson,\n", "--kb", "kb", "--fields", "Country"))
    assert matched["City KB P17"].tolist()[-1] == "USA"


def _fix(*lines, header="mention,entity"):
    Path("fixes.csv").write_text("\n".join([header, *lines]))
    return "fixes.csv"


def test_corrections_by_value_apply_to_next_months_file(match, capsys):
    fixes = _fix("Salem,T2,", "Salem,T1,Oregon", "Gone,NIL,", header="mention,entity,State")
    header, *rows = CLIENTS.splitlines()
    written = match("\n".join([header, *rows[::-1]]), "--corrections", fixes, name="in-may.csv")
    assert frame(written)["City id"].tolist() == ["", "NIL", "T2", "T1"]
    assert "2 applied, 0 stale, 1 unused" in capsys.readouterr().out


def test_a_type_and_a_catalogues_own_headers(match):
    Path("own.csv").write_text("Code,Label,Kind\nA,Eugene,Town\nB,Eugene,Person\n")
    mapping = [f"--kb-column={pair}" for pair in ("id=Code", "title=Label", "types=Kind")]
    written = match("City,N\nEugene,1\n", "--kb", "own.csv", *mapping, "--type", "City=Person")
    assert frame(written)["City id"].tolist() == ["B"]


def again(name, *options, status=0):
    output = Path(name).with_stem("again")
    assert main(["match", name, "--output", str(output), *options]) == status
    return None if status else output.read_bytes()


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_matching_a_matched_file_replaces_its_answers(output, match):
    options = "--columns", "City", "0", "--fields", "zip", "--runners-up", "1"
    match(CLIENTS, *options, "--require", "State=state", output=output)
    [target] = Matching.open(output, ReadOptions(), None, []).targets
    assert target.table.grid == [line.split(",") for line in CLIENTS.splitlines()]
    assert (target.cols, target.held()[2, 1], target.held()[3, 1]) == ([0, 1], "T2", "NIL")

    read = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}
    first, second = (
        read[Path(output).suffix](file)
        for file in (output, io.BytesIO(again(output, "--corrections", _fix("Atlantis,T5"))))
    )
    assert list(second) == list(first)
    assert second.drop(index=2).fillna("").equals(first.drop(index=2).fillna(""))
    assert (second["City id"][2], int(second["City KB zip"][2])) == ("T5", 85701)


def test_a_matched_file_knows_how_it_was_made_when_its_folder_has_moved(match, capsys):
    Path("may").mkdir()
    fixes = Path(_fix("in,3,1,Atlantis,T5", header="table_id,row,col,mention,entity"))
    options = "--corrections", str(fixes.rename("may/fixes.csv")), "--require", "State=state"
    first = match(CLIENTS, *options, output="may/out.csv")
    Path("may").rename("moved")
    assert again("moved/out.csv") == again("moved/out.csv") == first
    assert "Kept from the earlier match: --kb" in capsys.readouterr().out
    Path("moved/out.csv").rename("mailed.csv")
    again("mailed.csv", status=2)
    assert "no record of a KB" in capsys.readouterr().err


def test_answers_follow_the_users_edits_and_the_corrections_that_the_page_saved(match):
    edited = match(CLIENTS).replace(b"Ann,Salem", b"Ann,").replace(b"Di,", b"Di,Tucson")
    Path("out.csv").write_bytes(edited)
    Path(_fix("Atlantis,T6")).rename("out.corrections.csv")
    rows = frame(again("out.csv", "--fields", "state"))
    assert rows["City id"].tolist() == ["", "T1", "T6", "T5"]
    assert list(rows)[4:] == ["City confidence", "City KB state", "State"]


def test_a_matched_file_without_a_header_is_known_by_its_receipt(match):
    match("Tucson,a\nAtlantis,b\n", "--columns", "0", "--header-rows", "0")
    written = again("out.csv", "--corrections", _fix("Atlantis,T3"))
    assert written == b"Tucson,T5,Tucson,1,a\nAtlantis,T3,Portland,1,b\n"


def test_answers_at_the_end_are_not_taken_for_those_of_the_last_column(match, capsys):
    Path("out.csv").write_bytes(match("City,N\nTucson,=A2\n").replace(b"City,", b"Town,"))
    again("out.csv", status=2)
    assert "give --columns" in capsys.readouterr().err


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Notes").write_column("A1", ["Read me", "=Clients!E4*2"])
        sheet = book.add_worksheet("Clients")
        sheet.write("A1", "Clients in 2024")
        sheet.write_row("A3", ["Client", "City", "ZIP", "Since", "Sales", "Phone"])
        for row, city in enumerate(["Tucson", "Sum Inc"], 3):
            sheet.write_row(row, 0, ["Ann", city, "85701", None, 12.5, "+1 520 555"])
            sheet.write_datetime(row, 3, DAY, book.add_format({"num_format": "d mmm yy"}))
    return file.getvalue()


def test_a_workbook_comes_back_whole(match):
    book = openpyxl.load_workbook(io.BytesIO(match(workbook(), name="in.xlsx")))
    assert book.sheetnames == ["Notes", "Clients"]
    assert book["Notes"]["A2"].value == "=Clients!E4*2"
    rows = list(book["Clients"].values)
    assert rows[0][0] == "Clients in 2024"
    assert rows[2][5:] == ("Phone", "City id", "City title", "City confidence")
    assert rows[3] == ("Ann", "Tucson", "85701", DAY, 12.5, "+1 520 555", "T5", "Tucson", 1)
    assert book["Clients"]["D4"].number_format == "d mmm yy"
    assert book["Clients"]["H5"].data_type == "s"


@pytest.mark.parametrize("formula", ["=1", "=COUNTA(1:1)"])
@pytest.mark.parametrize(("column", "stem"), [("1", "Address City"), ("City", "City")])
def test_a_header_of_two_rows_takes_the_labels_in_its_last(column, stem, formula, match):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "Client")
        sheet.merge_range("B1:C1", "Address")
        sheet.write_row("B2", ["City", "ZIP"])
        sheet.write_row("A3", ["Ann", "Tucson", "85701"])
        sheet.write_row("A4", ["Bob", "Atlantis", "00000"])
        sheet.write_formula("C5", formula, value=1)
    written = match(file.getvalue(), "--columns", column, name="in.xlsx")
    columns = zip(*openpyxl.load_workbook(io.BytesIO(written)).worksheets[-1].values, strict=True)
    assert (None, f"{stem} id", "T5", "NIL", None) in columns
    [target] = Matching.open("out.xlsx", ReadOptions(), None, []).targets
    assert (target.table.header[1], target.cols) == (stem, [1])
    assert target.held() == {(2, 1): "T5", (3, 1): "NIL"}


def test_sparks_timestamps_and_a_file_of_no_rows_survive(match):
    table = pa.table({"City": ["Tucson"], "Until": [datetime.datetime(9999, 12, 31)]})
    for rows in (table, table[:0]):
        pq.write_table(rows, file := io.BytesIO(), store_schema=False, flavor="spark")
        written = pa.BufferReader(match(file.getvalue(), name="in.parquet"))
        matched = pq.read_table(written, coerce_int96_timestamp_unit="us")
        assert matched.select(table.column_names).equals(rows)
        assert matched["City confidence"].type == pa.float64()


def test_parquet_keeps_its_types_index_and_compression(match):
    original = pd.DataFrame(
        {
            "City": pd.Categorical(["Tucson", None, "City"]),
            "When": pd.to_datetime(["2024-02-01"] * 3, utc=True),
            "Tags": [["a"], [], None],
            "Count": pd.array([1, None, 2**60], "Int64"),
        },
        index=[7, 3, 9],
    )
    written = io.BytesIO(match(original.to_parquet(compression="zstd"), name="in.parquet"))
    matched = pd.read_parquet(written)
    pd.testing.assert_frame_equal(matched[original.columns], pd.read_parquet("in.parquet"))
    assert pq.read_table(written)["City id"].to_pylist() == ["T5", None, "NIL"]
    assert matched.columns[1:5].tolist() == ["City id", "City title", "City confidence", "When"]
    assert pq.read_metadata(written).row_group(0).column(0).compression == "ZSTD"


def test_the_outputs_name_chooses_its_format(match):
    assert frame(gzip.decompress(match(CLIENTS, output="out.csv.gz")))["City id"][2] == "NIL"
    lines = match(workbook(), name="in.xlsx", output="out.tsv").decode().splitlines()
    assert lines[3] == "Ann\tTucson\tT5\tTucson\t1.0\t85701\t2024-02-01\t12.5\t+1 520 555"
    assert "\t'=SUM" in lines[4]
    table = pq.read_table(pa.BufferReader(match(workbook(), name="in.xlsx", output="o.parquet")))
    assert list(table.to_pylist()[0].values())[2:8] == [
        "T5",
        "Tucson",
        1,
        "85701",
        DAY.date(),
        12.5,
    ]
    book = openpyxl.load_workbook(
        io.BytesIO(match("City,ZIP,N\nTucson,01970,3\n", output="o.xlsx"))
    )
    assert list(book.active.values)[1] == ("Tucson", "T5", "Tucson", 1, "01970", 3)


def test_workers_give_what_one_process_gives(match, monkeypatch):
    monkeypatch.setattr(windows, "FEWEST_ROWS", 2)
    monkeypatch.setattr(windows, "MOST_ROWS", 2)
    content = CLIENTS + CLIENTS.partition("\n")[2] * 4
    options = "--corrections", _fix("Atlantis,T5")
    written = match(content, "--workers", "2", *options)
    assert written == match(content, "--workers", "1", *options)
    assert frame(written)["City id"].tolist().count("T5") == 5


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        (["--columns", "Town"], {}, "in.csv has no column 'Town'; it has 'Client', 'City'"),
        (["--columns", "Atlantis"], {}, "in.csv has no column 'Atlantis'"),
        (["--require", "Land=state"], {}, "in.csv has no column 'Land'"),
        (["--require", "State=land"], {}, "the KB has no property 'land'"),
        (["--fields", "popultion"], {}, "no field 'popultion'; it has population"),
        (["--runners-up", "9"], {}, "0 to 4 runners-up"),
        (["--sheet", "Two"], {}, "in.csv has no sheet 'Two'"),
        ([], {"output": "in.csv"}, "is also an input"),
        ([], {"output": "out.pdf"}, "name it .csv"),
        ([], {"name": "in.xlsx"}, "in.xlsx: not a readable workbook"),
        ([], {"name": "in.parquet"}, "in.parquet: not a readable Parquet file"),
        ([], {"name": "in.html"}, "not named as a CSV, Excel or Parquet file"),
    ],
)
def test_what_cannot_be_done_is_one_line_and_writes_nothing(
    match, capsys, options, settings, message
):
    match(CLIENTS, *options, **settings, status=2)
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert [file.read_text() for file in Path().iterdir()] == [CLIENTS]
