import io

import openpyxl
import pandas as pd
import pytest

from tablelink.corpus.readers import read_tables
from tablelink.corpus.table import ReadOptions, Skipped

FIRST = ["Ann", "Boris", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana", "Ivo"]
NAMES = [
    f"{first} {last}" for first in FIRST for last in ("Lee", "Novak", "Okafor", "Ruiz", "Sato")
]
TOWNS = [
    ["Lyon", "France", "522250"],
    ["Porto", "Portugal", "231800"],
    ["Graz", "Austria", "291072"],
]


def lines(*rows):
    return "".join((row if isinstance(row, str) else ",".join(row)) + "\n" for row in rows)


def workbook(rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    for place, text in cells.items():
        book.active[place] = text
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("at", [0, 1, 39, 44, 250])
@pytest.mark.parametrize("odd", ["Paris, Texas", '"Weird Al" Yankovic', '"Heroes'])
def test_one_odd_name_in_a_column_is_one_more_name(at, odd, read_file):
    names = NAMES * (1 + at // 40)
    names.insert(at, odd)
    [table] = read_file("t.csv", lines("Name", *names))
    if at < 200 or "," in odd:
        assert (table.header, table.rows) == (["Name"], [[name] for name in names])
    else:
        assert len(table.rows) == len(names) if odd.count('"') == 2 else "quote" in table.reason


@pytest.mark.parametrize("place", ["B1", "B2", "B41", "D3"])
def test_a_note_in_the_margin_loses_no_row(place, read_file):
    [table] = read_file("t.xlsx", workbook([["Name"], *zip(NAMES)], **{place: "check this"}))
    assert (table.header[0], [row[0] for row in table.rows]) == ("Name", NAMES)


@pytest.mark.parametrize(
    "frame", [pd.DataFrame({"Name": NAMES}), pd.DataFrame(NAMES)], ids=range(2)
)
@pytest.mark.parametrize("index", [True, False])
def test_one_column_from_pandas_loses_no_row(frame, index, read_file):
    [table] = read_file("t.csv", frame.to_csv(index=index))
    assert [row[-1] for row in table.rows] == NAMES


@pytest.mark.parametrize(
    "rows",
    [
        list(zip(NAMES)),
        list(zip(["Berlin", "Ouagadougou", "Lima", "Oslo"])),
        list(zip(["Zorblax Ltd", "Quuxly GmbH", "Frobnitz Inc"])),
        [[f"Product {n}", f"Category {n % 2}"] for n in range(5)],
        [[f"Item {letter}"] for letter in "ABC"],
        TOWNS,
        [row[:2] for row in TOWNS],
        [["1", "Emma", "1815"], ["2", "Dracula", "1897"], ["3", "Ulysses", "1922"]],
    ],
    ids=range(8),
)
def test_a_file_without_a_header_keeps_its_first_row(rows, read_file):
    [table] = read_file("t.csv", lines(*rows))
    assert (table.header, table.rows) == ([], list(map(list, rows)))


@pytest.mark.parametrize(
    ("top", "header"),
    [
        (["Town,Country,Population"], ["Town", "Country", "Population"]),
        (["Stadt,Land,Einwohner"], ["Stadt", "Land", "Einwohner"]),
        (["Linn,Riik,Rahvaarv"], ["Linn", "Riik", "Rahvaarv"]),
        (["col0,col1,col2"], ["col0", "col1", "col2"]),
        (["Town,Country,2021"], ["Town", "Country", "2021"]),
        (["Towns", "Exported:,2024-01-02", "", "a,b,c"], ["a", "b", "c"]),
        (["Place,,Size", "Town,Country,People"], ["Place Town", "Country", "Size People"]),
        (
            ["Place,Place,Size", "Town,Country,People"],
            ["Place Town", "Place Country", "Size People"],
        ),
        (["Town,Country,Size", ",,(persons)"], ["Town", "Country", "Size (persons)"]),
        (["t_nm,c_nm,pop", "Town,Country,Total"], ["t_nm Town", "c_nm Country", "pop Total"]),
    ],
)
def test_titles_and_header_rows_are_not_data(top, header, read_file):
    [table] = read_file("t.csv", lines(*top, *TOWNS))
    assert (table.header, table.rows) == (header, TOWNS)


@pytest.mark.parametrize("top", [["Name"], ["Guests for Friday", "", "Name"], ["Guests", "Name"]])
def test_a_title_above_one_column_is_not_data(top, read_file):
    [table] = read_file("t.csv", lines(*top, *NAMES))
    assert [row[0] for row in table.rows][-46:] == NAMES


def test_a_merged_header_takes_only_header_rows_with_it(read_file):
    [one] = read_file("t.xlsx", workbook([["Place", None, "People"], *TOWNS], ["A1:B1"]))
    rows = [["Place", None, "People"], ["Town", "Country"], *TOWNS]
    [two] = read_file("t.xlsx", workbook(rows, ["A1:B1", "C1:C2"]))
    assert one.rows == two.rows == TOWNS
    assert two.header == ["Place Town", "Place Country", "People"]


def test_a_close_call_is_noted_and_can_be_overruled(tmp_path):
    (path := tmp_path / "t.csv").write_text(lines("Gipfel", "Charenstock", "Planggenstock", "Tödi"))
    found, none, one, two = (
        next(read_tables(str(path), ReadOptions(header_rows=n))) for n in (None, 0, 1, 2)
    )
    assert "row 1 ('Gipfel')" in found.note
    assert [(t.body[0], t.note) for t in (none, one, two)] == [(0, ""), (1, ""), (2, "")]


def test_a_text_file_is_a_list_unless_it_is_prose(read_file):
    names = ["Lee, Ann", "Novak, Boris", 'Yankovic, "Weird Al"']
    [listed] = read_file("people.txt", lines(*names))
    [saved] = read_file("towns.txt", lines(*map("\t".join, TOWNS)).encode("utf-16"))
    [prose] = read_file("README.txt", "These are the files that we sent on Monday. Ask Ann.\n")
    assert (listed.table_id, listed.rows, saved.rows) == ("people", [[n] for n in names], TOWNS)
    assert isinstance(prose, Skipped)


@pytest.mark.parametrize("header", ["Depot", "Shipto", "Linn", "Linn,Riik"])
def test_a_header_of_unknown_words_is_never_taken_for_data_without_a_note(header, read_file):
    towns = "Lyon Porto Graz Bergen Leeds Turin Gdansk Malmo Cork Basel Ghent Split"
    rows = [[town, "Europe"][: len(header.split(","))] for town in towns.split()]
    [table] = read_file("t.csv", lines(header, *rows))
    assert table.header == header.split(",") or "--header-rows" in table.note
