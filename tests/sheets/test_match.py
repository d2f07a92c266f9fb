import datetime
import gzip
import io
import shlex
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tablelink.corpus.mentions import windows
from tablelink.corpus.table import ReadOptions
from tablelink.pipeline.cli import main, parse_args
from tablelink.review.matched_run import matched_table
from tablelink.sheets.splice.table_file import TableFile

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


def test_a_title_that_the_encoding_lacks_is_not_lost(match, capsys):
    written = match("Name,City\nMüller für Söhne,Kahaluu\nGrößer,Tucson\n".encode("cp1252"))
    assert "Müller für Söhne,Kahaluu,T6,Kahaluʻu,1\n" in written.decode("utf-8-sig")
    assert "written in UTF-8" in capsys.readouterr().out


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
    review = parse_args(shlex.split(summary[-1].removeprefix("Review: tablelink")))
    assert (review.path, review.kb, review.require) == ("out.csv", KB, [("State", "state")])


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


def test_a_matched_file_is_known_again_and_can_be_matched_again(match):
    first = match(CLIENTS, "--columns", "City", "0", "--fields", "zip", "--runners-up", "1")
    table, columns = matched_table(TableFile.read("out.csv", ReadOptions()), None, None)
    assert table.grid == [line.split(",") for line in CLIENTS.splitlines()]
    assert columns == [0, 1]
    again = frame(match(first))
    assert again.filter(regex=r"^(?!City \(2\))").equals(frame(first))
    assert again["City (2) id"].tolist() == again["City id"].tolist()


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
    assert book["Notes"]["A2"].value == "=Clients!H4*2"
    rows = list(book["Clients"].values)
    assert rows[0][0] == "Clients in 2024"
    assert rows[2][1:6] == ("City", "City id", "City title", "City confidence", "ZIP")
    assert rows[3] == ("Ann", "Tucson", "T5", "Tucson", 1, "85701", DAY, 12.5, "+1 520 555")
    assert book["Clients"]["G4"].number_format == "d mmm yy"
    assert book["Clients"]["D5"].data_type == "s"


def test_a_header_of_two_rows_takes_the_labels_in_its_last(match):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "Client")
        sheet.merge_range("B1:C1", "Address")
        sheet.write_row("B2", ["City", "ZIP"])
        sheet.write_row("A3", ["Ann", "Tucson", "85701"])
        sheet.write_row("A4", ["Bob", "Atlantis", "00000"])
    written = match(file.getvalue(), "--columns", "1", name="in.xlsx")
    rows = list(openpyxl.load_workbook(io.BytesIO(written)).active.values)
    assert [row[2] for row in rows] == [None, "Address City id", "T5", "NIL"]
    table, columns = matched_table(TableFile.read("out.xlsx", ReadOptions()), None, None)
    assert (table.header, columns) == (["Client", "Address City", "Address ZIP"], [1])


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
