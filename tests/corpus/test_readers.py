import csv
import gzip
import io
import json
import tarfile
import zipfile

import fsspec
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFile
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.decoding import encoding_of
from tablelink.common.errors import InputError, StorageError
from tablelink.common.files import expand
from tablelink.corpus.formats.delimited import split_rows, text_lines
from tablelink.corpus.readers import read_tables
from tablelink.corpus.table import ReadOptions, Reject, Skipped, Table

HEADER = ["Name", "Place"]
ROWS = [["Musée Rodin", "Paris, France"], ["NA", "007"]]
CSV = 'Name,Place\nMusée Rodin,"Paris, France"\nNA,007\n'
LINE = json.dumps({"id": "t", "header": HEADER, "rows": ROWS}, ensure_ascii=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CSV),
        ("t.CSV.gz", gzip.compress(CSV.encode("utf-8-sig"))),
        ("t.csv", "Name;Place;\r\nMusée Rodin;Paris, France;\r\nNA;007;\r\n".encode("cp1252")),
        ("t.csv", "sep=|\nName|Place\nMusée Rodin|Paris, France\nNA|007"),
        ("t.tsv", "Name\tPlace\nMusée Rodin\tParis, France\nNA\t007\n".encode("utf-16")),
        ("t.csv", CSV.replace("Rodin", "Rodin\0\0").encode("cp1252")),
        ("t.csv", CSV.encode("utf-16-le")),
        ("t.jsonl", f"\ufeff{LINE}\r\n\r\n"),
        ("t.jsonl", LINE.encode("utf-16")),
        ("t.json", json.dumps(json.loads(LINE), indent=2)),
        ("t.json", f"[{LINE}]"),
    ],
    ids=range(11),
)
def test_a_table_is_the_same_however_it_was_saved(name, content, read_file):
    [table] = read_file(name, content)
    assert (table.table_id, table.header, table.rows, table.body) == ("t", HEADER, ROWS, [1, 2])


def test_title_rows_and_empty_rows_count_in_coordinates(read_file):
    [table] = read_file("t.csv", "Museums\n\n" + CSV.replace("NA", ",\nNA"))
    assert (table.caption, table.header, table.body) == ("Museums", HEADER, [3, 5])


def test_one_column_of_names_is_not_split(read_file):
    [table] = read_file("t.csv", "Name\nLouvre\nTate; Modern\nPrado\n")
    assert table.rows == [["Louvre"], ["Tate; Modern"], ["Prado"]]


def test_quotes_in_tsv_may_be_text(read_file):
    [table] = read_file("t.tsv", 'Name\tYear\n"Weird Al" Yankovic\t1959\n')
    assert table.rows == [['"Weird Al" Yankovic', "1959"]]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("t.csv", 'a,b\n"x,y\nz,w\n', "line 2 opens a quote"),
        ("t.csv", "a,b\nx," + "y" * 2_000_000, "longer than the limit"),
        ("t.csv.gz", gzip.compress(CSV.encode())[:-9], "damaged or cut short"),
        ("t.csv", CSV + "\0" * 500, "binary data"),
        ("t.xlsx", "not a workbook", "not a readable workbook"),
        ("t.parquet", "PAR1", "not a readable Parquet"),
        ("t.zip", "PK", "damaged or cut short"),
        ("t.jsonl", '{"id": "t", "cells": []}', "not a table"),
        ("t.jsonl", '{"rows": [{"a": 1}]}', "list of lists"),
        ("t.jsonl", '{"rows": [[{"text": "a"}]]}', "give its text"),
        ("t.jsonl", '{"rows": [], "origin": {"format": 9, "other_rows": []}}', "extract again"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_rejected_with_its_cause(name, content, reason, read_file):
    [reject] = read_file(name, content)
    assert reason in reject.reason


def test_a_bad_line_leaves_the_others(read_file):
    items = read_file("t.jsonl", f'{{"id": "cut", "rows": [\n{LINE}\n{LINE}')
    assert [type(item) for item in items] == [Reject, Table, Table]
    assert items[1].source != items[2].source


@given(st.integers(0, 6 * len(LINE)))
def test_two_ranges_of_json_lines_give_each_line_once(cut):
    content = f"{LINE}\n\nbad\n".encode() * 5
    fsspec.filesystem("memory").pipe("/cut.jsonl", content)
    path, cut = "memory://cut.jsonl", min(max(cut, 1), len(content) - 1)
    halves = [*read_tables(path, span=(0, cut)), *read_tables(path, span=(cut, len(content)))]
    assert halves == list(read_tables(path))
    assert len(halves) == 10


@pytest.mark.parametrize(
    ("fields", "header", "body", "across"),
    [
        ({"hasHeader": True, "headerRowIndex": 0}, ["a", "x"], [1, 2], False),
        ({"hasHeader": True, "headerRowIndex": 1}, ["b", "y"], [2], False),
        ({"hasHeader": False, "headerRowIndex": 0}, [], [0, 1, 2], False),
        ({"hasHeader": True, "tableOrientation": "VERTICAL"}, [], [0, 1, 2], True),
    ],
)
def test_web_data_commons_relations_are_columns(fields, header, body, across, read_file):
    record = {"relation": [["a", "b", "c"], ["x", "y", "z"]], "pageTitle": "Title", **fields}
    [table] = read_file("12_0.json", json.dumps(record))
    assert table.grid == [["a", "x"], ["b", "y"], ["c", "z"]]
    assert (table.table_id, table.title) == ("12_0", "Title")
    assert (table.header, table.body, table.across) == (header, body, across)


def saved(workbook):
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_keeps_its_sheets_merges_and_links(read_file):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "Exported on Monday"
    for name in ("Museums", "More"):
        sheet = workbook.create_sheet(name)
        for row in [
            [],
            ["Name", "Place", "Year"],
            ["Louvre", "Paris", 1793],
            ["Orsay", None, 1986],
        ]:
            sheet.append(row)
        sheet.merge_cells("B3:B4")
        sheet["A3"].hyperlink = "https://example.org/louvre"
    first, second, _ = read_file("art.xlsx", saved(workbook))
    assert (first.table_id, second.table_id, first.caption) == ("art", "art#More", "Museums")
    assert first.rows == [["Louvre", "Paris", "1793"], ["Orsay", "Paris", "1986"]]
    assert first.spans == [(2, 1, 2, 1)]
    assert first.anchors == [(2, 0, 0, 6, "https://example.org/louvre")]


def test_a_sheet_with_a_cell_in_its_far_corner_is_rejected(read_file):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = "x"
    [reject] = read_file("t.xlsx", saved(workbook))
    assert "10,000,000 cells" in reject.reason


def test_parquet_values_become_text(read_file):
    pq.write_table(
        pa.table({"Name": ["Louvre", None], "Year": [1793.0, None]}), file := io.BytesIO()
    )
    [table] = read_file("t.parquet", file.getvalue())
    assert table.grid == [["Name", "Year"], ["Louvre", "1793"], ["", ""]]


def test_archives_hold_mixed_files(museums, read_file):
    article = {"name": "Art", "url": "https://example.org/Art", "article_body": {"html": museums}}
    with zipfile.ZipFile(inner := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", CSV)
    members = {
        "dump.ndjson": json.dumps(article),
        "logo.png": "x",
        "._t.csv": "x",
        "t.tsv": "Name\nb",
    }
    with tarfile.open(fileobj=(outer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    page, skipped, table = read_file("all.tgz", outer.getvalue(), Table | Skipped | Reject)
    assert (page.table_id, page.title) == ("https://example.org/Art#0", "Art")
    assert (skipped.reason, table.rows) == ("unknown format (.png)", [["b"]])
    assert read_file("all.zip", inner.getvalue())[0].rows == ROWS


@pytest.mark.parametrize("name", ["index.php", "export.xls"])
def test_a_page_is_recognised_under_another_name(name, museums, read_file):
    assert read_file(name, museums, Table)[0].header == HEADER


def test_a_page_without_a_url_is_named_from_its_folder(museums, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pages").mkdir()
    for name in ("a [1].html", ".hidden.html"):
        (tmp_path / "pages" / name).write_text(museums)
    [file] = expand(["pages", "pages/a*", "pages/a [1].html"])
    assert list(read_tables(file.path, name=file.name))[1].table_id == "pages/a [1].html#0"
    with pytest.raises(InputError, match="no files at pages/b"):
        expand(["pages/b*"])


def test_a_failing_disk_is_not_taken_for_a_bad_file(monkeypatch):
    def fail(*_):
        raise ConnectionResetError

    fsspec.filesystem("memory").pipe("/lost.csv", CSV.encode())
    monkeypatch.setattr(MemoryFile, "read", fail, raising=False)
    with pytest.raises(StorageError, match="try again"):
        list(read_tables("memory://lost.csv"))


@pytest.mark.parametrize(
    ("name", "header", "first"),
    [
        ("html/banklist.html", ["Bank Name", "City"], "Kenosha"),
        ("html/spam.html", ["Nutrient", "Unit"], "g"),
        ("html/chinese_utf-32.html", ["", "0"], "漊煻獌"),
        ("html/letz_latin1.html", ["", "0"], "Gét"),
        ("html/90min.de-Bundesliga-Tabelle.html", ["Rang", "DFL-Tabelle"], "Leverkusen (28 Pkt)"),
        ("parsoid-html/original.html", [], "Roman-Kosh"),
        (
            "wdc-json/14067031_0_559833072073397908.json",
            ["OAU State", "Official Language"],
            "Arabic",
        ),
        ("enterprise-html/articles.ndjson", [], "Eukaryota"),
    ],
)
def test_public_samples_are_read(name, header, first, data):
    items = list(read_tables(str(data / "formats" / name)))
    table = next(item for item in items if isinstance(item, Table) and not item.layout)
    assert table.header[:2] == header
    assert table.rows[0][1] == first
    assert not any(isinstance(item, Reject) for item in items)


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1),
        json.dumps({"count": 2, "results": RECORDS}),
        json.dumps([HEADER, *ROWS]),
        json.dumps([HEADER, *ROWS], indent=1),
        json.dumps({key: [record[key] for record in RECORDS] for key in HEADER}),
        "\n".join(map(json.dumps, RECORDS)),
        *(pd.DataFrame(RECORDS).to_json(orient=o) for o in ("columns", "index", "split")),
    ],
    ids=range(10),
)
def test_the_json_that_programs_write_is_a_table(content, read_file):
    [table] = read_file("t.json", content)
    assert (table.table_id, table.header, table.rows, table.body) == ("t", HEADER, ROWS, [1, 2])


def test_objects_may_differ_in_their_keys_and_nest(read_file):
    records = [{"name": "Ann", "relation": "aunt"}, None, {"home": {"city": "Oslo"}, "rows": 3}]
    [table] = read_file("t.json", json.dumps(records))
    assert table.header == ["name", "relation", "home.city", "rows"]
    assert (table.rows, table.body) == ([["Ann", "aunt", "", ""], ["", "", "Oslo", "3"]], [1, 3])
    assert isinstance(read_file("t.json", '{"name": "x", "scripts": {"a": "b"}}')[0], Skipped)


@given(
    st.lists(st.tuples(*[st.text('ab ,;|"\n', max_size=8).map("x{}\n".format)] * 2), min_size=1),
    st.sampled_from([",", ";", "\t"]),
)
def test_quoted_cells_may_hold_anything(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([HEADER, *rows])
    found = split_rows(text_lines(io.BytesIO(text.getvalue().encode())), ".csv")
    assert list(found) == [HEADER, *map(list, rows)]


def test_a_stray_quote_does_not_take_the_rows_up_to_the_next_one(read_file):
    [reject] = read_file("t.csv", 'Name,Place\n"Tate,London\nPrado,Madrid\n"Louvre",Paris\n')
    assert "line 2 opens a quote" in reject.reason


@pytest.mark.parametrize("ascii_rows", [1, 80_000])
@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Marek Suchý", "Ann Lee"], "cp1252"),
        (["Lucie Bílá", "Guðni Þórsson"], "cp1252"),
        (["Diyarbakır", "Eskişehir", "Tekirdağ", "Şanlıurfa", "İzmir", "Muğla", "Aydın"], "cp1254"),
        (["Łódź", "Częstochowa", "Białystok", "Gdańsk"], "cp1250"),
        (["Москва", "Казань", "Самара"], "cp1251"),
    ],
)
def test_code_pages_are_told_apart_wherever_they_first_show(names, encoding, ascii_rows):
    content = ("John Smith Junior\n" * ascii_rows + "\n".join(names)).encode(encoding)
    assert list(text_lines(io.BytesIO(content)))[-1] == names[-1]
    assert content.decode(encoding_of(content)).split("\n")[ascii_rows:] == names


def test_parquet_values_that_python_lacks_are_text_too(read_file):
    when = pa.array([0, 400_000_000_000_000], pa.timestamp("ms"))
    pq.write_table(pa.table({"When": when, "Raw": [b"Louvre", b"\xff"]}), file := io.BytesIO())
    [table] = read_file("t.parquet", file.getvalue())
    assert [(when[:10], raw) for when, raw in table.rows] == [
        ("1970-01-01", "Louvre"),
        ("14645-06-3", "�"),
    ]


def test_a_hidden_sheet_is_counted(read_file):
    workbook = openpyxl.Workbook()
    workbook.active.append(HEADER)
    workbook.create_sheet("Old").sheet_state = "hidden"
    assert [item.reason for item in read_file("t.xlsx", saved(workbook), Skipped)] == [
        "hidden sheet"
    ]


@given(st.text(st.characters(min_codepoint=32, codec="utf-8", exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_a_code_page(text):
    for content in (f"Name\n{text}\n", f"{text[:1]}", f"José,{text}"):
        assert content.encode().decode(encoding_of(content.encode())) == content


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "Town,Country\nBalinţ,Romania\nGermană,Romania\n"),
        ("t.md", "| Town | Country |\n|-|-|\n| Balinţ | Romania |\n| Germană | Romania |\n"),
        ("t.json", '[{"Town": "Balinţ"},\n{"Town": "Germană"}]'),
        ("t.jsonl", '{"id": "t", "rows": [["Balinţ"], ["Germană"]]}\n'),
        ("t.jsonl", '{"Town": "Arad"}\n{"Town": "Deva"}\n{"Town": "Balinţ"}\n'),
        ("t.jsonl", '{"Town": "Balinţ"}\n{"Town": "Germană"}\n'),
    ],
)
def test_a_guessed_encoding_is_noted_and_can_be_overruled_in_every_text_format(
    tmp_path, name, text
):
    def table(encoding, given=None):
        (tmp_path / name).write_bytes(text.encode(encoding))
        items = read_tables(str(tmp_path / name), ReadOptions(encoding=given))
        [found] = (item for item in items if isinstance(item, Table))
        return found

    assert "encoding" in table("cp1250").notes
    for known in (table("utf-8"), table("cp1250", "cp1250")):
        assert "encoding" not in known.notes
        assert "Balinţ" in [row[0] for row in known.rows]
