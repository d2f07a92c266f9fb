import gzip
import json

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tablelink.common.errors import KbError
from tablelink.kb.sources.source import read_source
from tablelink.kb.sources.tables.table_reader import Catalogue

RECORDS = [
    {"id": "007", "title": "Zürich", "aliases": ["ZH", "Züri"], "popularity": 1200},
    {"id": "NA", "title": "Namibia"},
]
CSV = "id,title,aliases,popularity\n007,Zürich,ZH|Züri,1200\nNA,Namibia,,\n"
LINES = "\n".join(map(json.dumps, RECORDS))


def read(*paths, **catalogue):
    source = read_source([str(path) for path in paths], Catalogue(**catalogue))
    entities = source.entities.select(["id", "title", "popularity"]).to_pylist()
    return [tuple(row.values()) for row in entities], source.aliases["alias"].to_pylist()


EXPECTED = [("007", "Zürich", 1200), ("NA", "Namibia", 0)], ["ZH", "Züri"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV.encode()),
        ("a.CSV.gz", gzip.compress(CSV.encode())),
        ("a.tsv", CSV.replace(",", "\t").encode("utf-16")),
        ("a.csv", f"Our places\n\n{CSV.replace(',', ';')};;;\n".encode("utf-8-sig")),
        ("a.csv", CSV.replace("id,title", " ID , Title").replace("1200", "1 200").encode()),
        ("a.csv", CSV.replace("ZH|Züri", "\"['ZH', 'Züri']\"").encode()),
        ("a.csv", CSV.replace("ZH|Züri", '"[""ZH"", ""Züri""]"').encode()),
        ("a.csv", f"{CSV}Total,,,1200\n".encode()),
        ("a.jsonl", LINES.encode()),
        ("a.json", json.dumps(RECORDS, indent=1).encode()),
    ],
)
def test_text_formats_give_the_same_entities(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == EXPECTED


def test_parquet_is_read_from_a_url():
    with fsspec.open("memory://reading/entities.parquet", "wb") as file:
        pq.write_table(pa.Table.from_pylist(RECORDS), file)
    assert read("memory://reading") == EXPECTED


def test_numeric_ids_become_their_digits(tmp_path):
    pq.write_table(pa.table({"id": [12345678901.0], "title": [1984]}), tmp_path / "a.parquet")
    (tmp_path / "b.jsonl").write_text('{"id": 7, "title": "A"}\n{"id": "x", "title": "B"}')
    assert read(tmp_path)[0] == [("12345678901", "1984", 0), ("7", "A", 0), ("x", "B", 0)]


def test_a_workbook_with_its_own_names_is_mapped_beside_a_usual_source(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Catalogue 2024"])
    book.active.append(["SKU", "Product name", "Short", "Also", "Sold"])
    book.active.append(["007", "Zürich", "ZH", "Züri", 1200])
    book.save(tmp_path / "stock.xlsx")
    (tmp_path / "entities.csv").write_text("id,title\nNA,Namibia\n")
    columns = [("id", "sku"), ("title", "Product Name"), ("popularity", "Sold")]
    columns += [("aliases", "Short"), ("aliases", "Also")]
    paths = tmp_path / "stock.xlsx", tmp_path / "entities.csv"
    assert read(*paths, columns=tuple(columns)) == EXPECTED


def test_every_sheet_with_the_columns_is_read(tmp_path, caplog):
    book = openpyxl.Workbook()
    sheets = {
        "Rates": [["Currency", "Rate"], ["CHF", 1], ["EUR", 2]],
        "Europe": [["id", "title", "aliases", "popularity"], ["007", "Zürich", "ZH|Züri", 1200]],
        "Africa": [["Title", "ID"], ["Namibia", "NA"]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == EXPECTED
    assert "sheet Rates has no column id, title, and is left out" in caplog.text
    book["Europe"]["D2"] = "many"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(KbError, match="sheet Europe, row 2: popularity"):
        read(tmp_path / "a.xlsx")


def test_a_folder_with_somebody_elses_index_json_is_read(tmp_path, caplog):
    (tmp_path / "entities").mkdir()
    (tmp_path / "entities" / "a.csv").write_text(CSV)
    (tmp_path / "entities" / "index.json").write_text('{"id": "NA", "title": "Namibia"}')
    (tmp_path / "_old.csv").write_text("id,title\nx,y\n")
    assert read(tmp_path) == EXPECTED
    assert "_old.csv is left out" in caplog.text


def test_a_character_reference_divides_no_list(tmp_path):
    (tmp_path / "a.csv").write_text("id,title,aliases\n1,A,AT&amp;T|Wilms&#39; tumor|R&D;Lab\n")
    assert sorted(read(tmp_path / "a.csv")[1]) == ["AT&T", "Lab", "R&D", "Wilms' tumor"]


def test_lists_are_split_only_at_the_chosen_separators(tmp_path):
    (tmp_path / "a.csv").write_text('id,title,aliases\n1,A,"b, c; d"\n')
    assert read(tmp_path / "a.csv")[1] == ["b, c", "d"]
    assert read(tmp_path / "a.csv", list_separators=",")[1] == ["b", "c; d"]


def test_a_folder_leaves_out_other_files_and_an_index_within(tmp_path, caplog):
    index = "index/index.json", "index/entity_id.values-0123456789ab.npy"
    for name in ("entities/part-0.csv", "notes.csv", *index, "entities/_SUCCESS"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(CSV if "part" in name else "id,title\nx,y\n")
    assert read(tmp_path) == EXPECTED
    assert ["notes.csv is left out" in message for message in caplog.messages] == [True]
    assert read(tmp_path / "entities" / "*.csv") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "sku,name\n1,A\n", r"a.csv has no column id, title \(found: sku, name.*--column"),
        ("a.jsonl", '{"id": 1}', "a.jsonl has no column title"),
        ("a.jsonl", '{"id": 1, "title": "A"}\n{"id"', "a.jsonl, row 2: not valid JSON"),
        ("a.jsonl", '{"id": 1, "title": {"en": "A"}}', "row 1: title holds an object"),
        ("a.csv", 'id,title,popularity\n1,A,2\n2,B,"1,234"', "row 3: popularity holds '1,234'"),
        ("a.csv", "id,title,popularity\n1,A,-2", "row 2: popularity holds '-2'"),
        ("a.csv", "id,title,popularity\n1,A,2\n2,B,1.200", "row 3: .* may divide thousands"),
        ("a.parquet", "id,title\n1,A\n", "a.parquet is not a whole Parquet file"),
        ("a.html", "<table></table>", "a.html is not a KB source"),
        ("a.nt", "<a:a> <a:b> <a:c> .", r"a.nt is a dump \(N-Triples\)"),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(KbError, match=message):
        read(tmp_path / name)


def test_a_mistyped_mapping_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    with pytest.raises(KbError, match="no column descripton"):
        read(tmp_path / "a.csv", columns=(("abstract", "Descripton"),))
    with pytest.raises(KbError, match="entities have no 'name'"):
        Catalogue((("name", "Title"),))


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", CSV), ("a.json", json.dumps(RECORDS, ensure_ascii=False))]
)
def test_a_guessed_encoding_is_told(tmp_path, caplog, name, text):
    (tmp_path / name).write_bytes(text.encode("cp1252"))
    assert read(tmp_path / name) == EXPECTED
    assert "save it as UTF-8" in caplog.text


@pytest.mark.parametrize("mark", ".,")
def test_one_number_in_millions_shows_what_divides_a_columns_thousands(tmp_path, mark):
    rows = "id;title;popularity\n1;A;17_141\n2;B;1_013_240\n3;C;\n4;D;12\n"
    (tmp_path / "a.csv").write_text(rows.replace("_", mark))
    assert [count for *_, count in read(tmp_path / "a.csv")[0]] == [17_141, 1_013_240, 0, 12]
