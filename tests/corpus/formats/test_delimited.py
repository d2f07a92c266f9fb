import pytest

from tablelink.corpus.readers import read_tables
from tablelink.corpus.table import ReadOptions

TOWNS = "Town;Country\nBalinţ;Romania\nStamora Germană;Romania\n"


@pytest.mark.parametrize("before", [0, 1, 100_000])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_stray_byte_in_utf_8_is_named_by_its_line(before, mark, read_file):
    top = f"{mark}Town,Country\n" + "Dúrcal,España y más allá\n" * before
    [reject] = read_file("t.csv", top.encode() + b"K\xf6ln,Germany\n" + "Piquín,Spain\n".encode())
    assert f"line {before + 2} is not in UTF-8" in reject.reason
    assert "K�ln,Germany" in reject.reason


@pytest.mark.parametrize(
    ("saved", "given"),
    [("cp1250", "cp1250"), ("utf-8-sig", "cp1250"), ("utf-16", "utf-16"), ("utf-8", "utf-8-sig")],
)
def test_the_encoding_that_is_given_is_used_unless_a_mark_names_another(saved, given, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(TOWNS.encode(saved))
    [table] = read_tables(str(path), ReadOptions(encoding=given))
    assert (table.header, table.rows[1][0]) == (["Town", "Country"], "Stamora Germană")
    assert not table.note


def test_a_guess_is_shown_with_a_cell_to_check_it_by(read_file):
    [table] = read_file("t.csv", "Town;Country\nKöln;Germany\n".encode("cp1252"))
    assert "read as Windows-1252 ('Köln')" in table.note


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ('"Name","City"\n"1","Acme","Salem"\n"7","Bolt","Paris"\n', ["", "Name", "City"]),
        ("Name\tCity\n1\tAcme\tSalem\n2\tBolt\tParis\n", ["", "Name", "City"]),
        ('"Size";"City"\n"Acme";1,5;"Salem"\n"Bolt";2;"Paris"\n', ["", "Size", "City"]),
        ('"City"\n"1","Salem"\n"2","Paris"\n', ["", "City"]),
        ("Name,City\nAcme,Salem,\nBolt,Paris,\n", ["Name", "City"]),
        ('"Clients"\n"Name","City"\n"Acme","Salem"\n"Bolt","Paris"\n', ["Name", "City"]),
    ],
)
def test_a_header_that_lacks_a_field_for_rs_row_names_is_moved_right(text, header, read_file):
    [table] = read_file("t.csv", text)
    assert table.header == header
    assert [row[header.index("City")] for row in table.rows] == ["Salem", "Paris"]
