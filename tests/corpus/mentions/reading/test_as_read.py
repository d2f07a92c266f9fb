import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.cells import Cells
from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.reading.amounts import in_other_units
from tablelink.corpus.mentions.reading.as_read import as_read
from tablelink.corpus.mentions.reading.coordinates import read_pair
from tablelink.corpus.mentions.reading.rewriting import REWRITTEN, respanned
from tablelink.corpus.mentions.reading.spelling import respelled
from tablelink.corpus.table import Table, to_arrow


def read(*lines):
    """Rows with "|" between their cells, as they are read."""
    rows = [line.split("|") for line in lines]
    grid = [[f"H{col}" for col in range(len(rows[0]))], *rows]
    table = Table(header=grid[0], grid=grid, body=list(range(1, len(grid))))
    other = Table(grid=[["x"]], body=[0])
    before, own, after = as_read(Cells.of(to_arrow([other, table, other]))).cells.tables["grid"]
    assert before.as_py() == after.as_py() == [["x"]]
    return ["|".join(row) for row in own.as_py()[1:]]


@pytest.mark.parametrize(
    "mark", ['"', "〃", "”", ",,", '-"-', '" "', "Do.", "idem", "同上", "-//-"]
)
def test_a_ditto_mark_is_the_cell_above(mark):
    assert read("Ayr", mark, mark, "Ely", mark) == ["Ayr", "Ayr", "Ayr", "Ely", "Ely"]


@pytest.mark.parametrize(
    "cells",
    [
        ["Eevee", "Ditto", "Snorlax", "Mew"],
        ["US", "DO", "FR", "DO"],
        ["Nguyen", "Nguyen", "Do", "Tran", "Do"],
        ['"', "cm", '"'],
        ["Ayr", '""', "-"],
        ["up", "same", "down"],
    ],
)
def test_a_word_or_sign_that_the_column_shows_to_be_a_value_stays(cells):
    assert read(*cells) == cells


def test_rows_inherit_what_is_written_once_for_their_group():
    rows = ["UK|Kent|Deal", "||Dover", "|Essex|Grays", "US|Essex|Salem", "||Lynn"]
    added = ["|", "UK|Kent", "UK|", "|", "US|Essex"]
    assert read(*rows) == [f"{row}|{more}" for row, more in zip(rows, added, strict=True)]
    assert read("U2|One", "|Lemon", "TLC|Creep", "|Unpretty")[3] == "|Unpretty|TLC"
    assert read("One|U2|1", "Lemon||2", "Creep|TLC|3", "Unpretty||4")[3] == "Unpretty||4|TLC"


@pytest.mark.parametrize(
    "rows",
    [
        ["|Deal|1", "Kent|Dover|2", "|Grays|3", "Essex|Epping|4"],
        ["Kent|Deal|1", "|Grays|2", "Kent|Dover|3", "|Epping|4"],
        ["Deal|1|closed", "Grays|2|", "Dover|3|moved", "Epping|4|"],
        ["Deal|Kent", "Grays|", "Dover|Kent", "Ely|", "Epping|Essex"],
    ],
)
def test_missing_values_are_not_filled_in(rows):
    assert read(*rows) == rows


def test_a_section_row_names_the_rows_below_it_at_each_level():
    rows = ["UK|", "Kent|", "Deal|1", "Dover|2", "Essex|", "Grays|3", "Epping|4"]
    found = read(*rows, "US|", "Ohio|", "Kent|5", "Troy|6", "Source: census|")
    assert [row for row in found if not row.endswith("|")] == [
        "Deal|1|Kent|UK",
        "Dover|2|Kent|UK",
        "Grays|3|Essex|UK",
        "Epping|4|Essex|UK",
        "Kent|5|Ohio|US",
        "Troy|6|Ohio|US",
    ]


def test_merged_rows_of_a_page_are_sections_and_hyperlinks_follow_their_respelled_text():
    html = """<table><tr><th>Town<th>Farms<tr><td colspan=2>Skåne
        <tr><td>MalmÃ¶, <a href=/lund>Lund</a><td>1<tr><td>Ystad<td>2
        <tr><td colspan=2>Halland<tr><td>Laholm<td>3<tr><td>Varberg<td>4</table>"""
    tables = [t for t in read_page(html, "https://a.example/") if isinstance(t, Table)]
    [table] = as_read(Cells.of(to_arrow(tables))).cells.tables.to_pylist()
    assert [table["grid"][row][2] for row in table["body"]] == ["Skåne"] * 2 + ["Halland"] * 2
    [anchor] = table["anchors"]
    assert table["grid"][2][0][anchor["start"] : anchor["end"]] == "Lund"


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("42.11,-72.55", ("42.11", "-72.55")),
        ("(42.11, −72.55)", ("42.11", "-72.55")),
        ("48,8566; 2,3522", ("48.8566", "2.3522")),
        ("-122.68 45.52", ("45.52", "-122.68")),
        ("POINT (2.35 48.85)", ("48.85", "2.35")),
        ("33.87° S, 151.21° E", ("-33.87", "151.21")),
        ("42°06′N 72°30′W / 42.1°N 72.5°W", ("42.10", "-72.50")),
        ("40°26'46\"N 79°58'56\"W", ("40.4461", "-79.9822")),
        ("120.50, 340.25", ("", "")),
    ],
)
def test_a_pair_of_coordinates_is_two_numbers(text, pair):
    assert read_pair(text) == pair
    assert read(f"Ayr|{text}") == ["|".join(["Ayr", text, *filter(None, pair)])]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("VÃ¤xjÃ¶", "Växjö"),
        ("Oâ€™Neil", "O’Neil"),
        ("Z√ºrich", "Zürich"),
        ("Ð¡Ð¾Ñ‡Ð¸", "Сочи"),
        ("CittÃ", "Città"),
        ("Рiсеа аbiеs", "Picea abies"),
        ("ІBM", "IBM"),
        ("Моcква", "Москва"),
        *((text, text) for text in ("SÃO PAULO", "TNFα", "Витамин C", "iPhoneы", "Ångström")),
    ],
)
def test_garbled_text_is_read_as_it_was_meant(written, meant):
    assert respelled(written) == meant


@given(st.lists(st.sampled_from(["Malmö", "Örebro", "Ayr", "Łomża", "é"]), min_size=1), st.data())
def test_a_word_is_found_again_in_the_garbled_cell(words, data):
    garbled = [word.encode().decode("latin-1") for word in words]
    at = data.draw(st.integers(0, len(words) - 1))
    start = len(", ".join([*words[:at], ""]))
    cell = {"table": 0, "row": 1, "col": 2}
    texts = {"written": ", ".join(garbled), "read": ", ".join(words), "is_ditto": False}
    rewritten = pa.Table.from_pylist([cell | texts], REWRITTEN)
    span = {"mention": words[at], "start": start, "end": start + len(words[at])}
    record = pa.Table.from_pylist([cell | span])
    written = respanned(record, rewritten, "written")
    assert written["mention"].to_pylist() == [garbled[at]]
    assert respanned(written, rewritten, "read") == record


@pytest.mark.parametrize(
    ("name", "same", "other"),
    [
        ("Metformin 1 g tablet", "Metformin 1000 mg tablet", "Metformin 1 mg tablet"),
        ("Metformin 1,000mg", "Metformin 1 g", "Metformin 1 mg"),
        ("Cola 0,33 L", "Cola 330 ml", "Cola 330 g"),
        ("B12 400 μg", "B12 400 mcg", "B12 400 mg"),
        ("Syrup 0.25 g/5 ml", "Syrup 250 mg/5 ml", "Syrup 250 mg/5 l"),
    ],
)
def test_an_amount_is_the_same_in_other_units(name, same, other):
    assert same in in_other_units(name) and other not in in_other_units(name)
