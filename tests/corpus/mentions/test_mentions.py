import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.mentions.targets import Targets, read_targets
from tablelink.corpus.readers import read_tables
from tablelink.corpus.schemas import MENTIONS, TARGETS
from tablelink.corpus.table import Table, from_arrow, to_arrow

PAGE = (
    "<table><tr><th>Name<th>Place<tr><td><a href=http://kb/l>Louvre</a><td rowspan=2>Paris"
    "<tr><td>Pei<br><a href=http://kb/p>Pierre Lescot</a>, Lescot</table>"
    "<nav><table><tr><td>Rome<td>Milan</table></nav>"
    "<table><tr><th>City<td>Nice<tr><th>Land<td>France</table>"
)


@pytest.fixture(scope="module")
def found_in(settled):
    def found_in(*cells):
        tables = to_arrow([Table(grid=[list(cells)], body=[0])])
        return settled(tables, explode_mentions(tables))

    return found_in


def targets(*rows):
    padded = [dict(zip(TARGETS.names, row, strict=False)) for row in rows]
    return Targets.of(pa.Table.from_pylist(padded, TARGETS))


def records(mentions, *columns):
    return [tuple(row.values()) for row in mentions.select(columns).to_pylist()]


@pytest.fixture(scope="module")
def page():
    return to_arrow([item for item in read_page(PAGE, "u") if isinstance(item, Table)])


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("John Paris", ["John Paris"]),
        ("Paris, Texas", ["Paris, Texas"]),
        ("Paris, France", ["Paris", "France"]),
        ("Curie, Marie", ["Curie, Marie"]),
        ("Ann Lee, Bo Li and Cy Wu", ["Ann Lee", "Bo Li", "Cy Wu"]),
        ("Trinidad and Tobago / France", ["Trinidad and Tobago", "France"]),
        ("Tooth & Nail", ["Tooth & Nail"]),
        ("Sweden (SWE)", ["Sweden", "SWE"]),
        ("Ann Lee (captain) [3]", ["Ann Lee"]),
        ('Kate "Kit" Davis', ['Kate "Kit" Davis']),
        ('"Stormy Weather"', ["Stormy Weather"]),
        ("McLaren-Mercedes", ["McLaren", "Mercedes"]),
        ("Marie Curie-Mercedes", ["Marie Curie", "Mercedes"]),
        ("Parc Nord, Paris", ["Parc Nord", "Paris"]),
        ("Ulm 3 – 1 Hof", ["Ulm", "Hof"]),
        ("Trainer ist seit gestern Ann Lee", ["Ann Lee"]),
        ("28 Days Later", ["28 Days Later"]),
        ("Museum voor Schone Kunsten", ["Museum voor Schone Kunsten"]),
        ("Jean-Luc", ["Jean-Luc"]),
        ("Referee: Ann Lee", ["Ann Lee"]),
        ("Lee 45', Wu 90+2'", ["Lee", "Wu"]),
        ("Moved to New York after she met Marie Curie in 1921.", ["New York", "Marie Curie"]),
        ("marie curie; ann lee", ["marie curie", "ann lee"]),
        ("MARIE CURIE, ANN LEE", ["MARIE CURIE", "ANN LEE"]),
        ("she moved to new york when the war was over", ["new york"]),
        ("张三、李四（北京）", ["张三", "李四", "北京"]),
        ("他于去年夏天参观了位于北京的故宫博物院", ["北京", "故宫博物院"]),
        ("M8x40 hex bolt", ["M8x40 hex bolt"]),
        ("hex bolt M8 x 40", ["hex bolt M8 x 40"]),
        ("A380", ["A380"]),
        ("TB-55432", ["TB-55432"]),
        ("50 Cent", ["50 Cent"]),
        ("2002 Busan", ["2002 Busan"]),
        ("Nando's", ["Nando's"]),
        ("Xi'an", ["Xi'an"]),
        ("Home Depot (The)", ["Home Depot (The)"]),
        ("Curie, Marie, 1867-1934.", ["Curie, Marie"]),
        (" Paris\t", ["Paris"]),
        ("“I met Ann Lee today... They're back! Did you know?”", ["Ann Lee"]),
        ("Paris, 12.02.2020", ["Paris"]),
        ("Paris 12.02.2020", ["Paris"]),
        ("Mars 3", ["Mars 3"]),
        ("Julio", ["Julio"]),
    ],
)
def test_names_are_found_in_a_cell(cell, names, found_in):
    assert found_in(cell)["mention"].to_pylist() == names


@pytest.mark.parametrize(
    "cell",
    [
        *("", "1984", "$3.2 million", "12 km", "3rd", "24 January 1986", "May 3, 2001 (age 28)"),
        *("1995–present", "2014年5月", "W 24–17", "3–1 (a.e.t.)", "W", "W/L", "Yes", "N/A", "TBA"),
        *("Total", "Did not qualify", "https://example.org/x", "It was closed for a long time."),
        *("They're", "It's", "geht's", "C'est", "I hope you like it.", "Das geht leider nicht!"),
        *("1331kJ", "48 Monate", "ab 5 Euro", "12 g/100 ml", "3,5 кг", "3.Auflage", "19,99 zł"),
        *("vom 12.02.2020", "Stand: 2020-02-12", "12. Februar 2020", "3 de marzo de 2020"),
        *("Mo-Fr 9.00-16.00", "um 14:30 Uhr", "od 1.1.2021 do 31.12.2021", "1331 kJ / 318 kcal"),
        *(
            "Dezember 2018",
            "lunes, 3 de marzo",
            "5 мая",
            "Freitag, 13.",
            "janv. 2020",
            "Nein",
            "Oui",
        ),
        *("Gewonnen", "Unbekannt", "Desconocido", "Никакой", "提名", "第3届", "US$1.05", "NULL"),
        *(
            "3 Std. 20 Minuten",
            "2 Jahre und 3 Monate",
            "6.50 sq mi",
        ),
    ],
)
def test_numbers_dates_and_stock_words_are_not_names(cell, found_in):
    assert found_in(cell)["mention"].to_pylist() == []


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("Montag|Dienstag|Freitag", ""),
        ("Junio|Julio|Agosto|Septiembre", ""),
        ("Julio|Domingo|Ramón", "Julio|Domingo|Ramón"),
        ("Tak|Nie|Tak", ""),
        ("Runde 1|Runde 2|Runde 3|Runde 14|Paris", "Paris"),
        ("1. Spieltag|2. Spieltag|3. Spieltag", ""),
        ("Soyuz 1|Soyuz 3|Soyuz 4", "Soyuz 1|Soyuz 3|Soyuz 4"),
        ("Ulm;1.200|Hof;90|Kiel;310|Gesamt;1.600", "Ulm|Hof|Kiel"),
        ("Ulm;5000|Hof;5001|Kiel;5002|Summe;15003", "Ulm|Hof|Kiel"),
        ("ABC1|ABC2|ABC3|DEF1|DEF2|DEF3", "ABC1|ABC2|ABC3|DEF1|DEF2|DEF3"),
        ("Ulm;1;2|Hof;2;2|Kiel;1;1|ИТОГО;4;5", "Ulm|Hof|Kiel"),
        ("Ulm;1|Hof;2|Kiel;1|Bonn;4", "Ulm|Hof|Kiel|Bonn"),
        ("Ulm;10|Hof;20|Kiel;10|France;40", "Ulm|Hof|Kiel|France"),
    ],
)
def test_a_column_shows_values_and_totals_in_any_language(rows, names, settled):
    grid = [row.split(";") for row in rows.split("|")]
    tables = to_arrow([Table(grid=grid, body=list(range(len(grid))))])
    assert "|".join(settled(tables, explode_mentions(tables))["mention"].to_pylist()) == names


WORDS = ["Paris", "Texas", "of", "and", "New York", "é", "北京", "3", *' ,()":-/.\n\xa0']


@given(st.lists(st.lists(st.sampled_from(WORDS)).map("".join) | st.text(), min_size=1, max_size=4))
def test_found_spans_are_in_their_cell_in_order_and_apart(found_in, cells):
    previous = (0, 0)
    for col, start, end, mention in records(found_in(*cells), "col", "start", "end", "mention"):
        assert cells[col][start:end] == mention != ""
        assert (col, start) >= previous
        previous = (col, end)


@given(st.lists(st.lists(st.sampled_from([*WORDS, "met", "Lee's", "!"])).map("".join), max_size=4))
def test_a_cell_gives_the_same_names_beside_any_others(found_in, cells):
    alone = [name for cell in cells for name in found_in(cell)["mention"].to_pylist()]
    assert found_in(*cells)["mention"].to_pylist() == alone


def test_only_data_cells_are_searched_and_a_spanning_cell_once(page, settled):
    found = settled(page, explode_mentions(page))
    assert found.schema == MENTIONS
    assert records(found, "table", "row", "col", "start", "mention", "href") == [
        (0, 1, 0, 0, "Louvre", "http://kb/l"),
        (0, 1, 1, 0, "Paris", None),
        (0, 2, 0, 0, "Pei", None),
        (0, 2, 0, 4, "Pierre Lescot, Lescot", "http://kb/p"),
        (2, 0, 1, 0, "Nice", None),
        (2, 1, 1, 0, "France", None),
    ]


def test_each_mention_of_a_long_table_has_its_own_hyperlink(settled):
    rows = (f"<tr><td><a href=http://kb/{n}>Town X{n}</a><td>Paris" for n in range(300))
    html = f"<table><tr><th>Name<th>Near{''.join(rows)}</table>"
    tables = to_arrow([item for item in read_page(html, "u") if isinstance(item, Table)])
    expected = [href for n in range(300) for href in (f"http://kb/{n}", None)]
    assert settled(tables, explode_mentions(tables))["href"].to_pylist() == expected


def test_each_target_gets_one_mention_wherever_it_points(page, settled):
    wanted = targets(
        *[("u#0", 0, 1), ("u#0", 1, 0, "Prado"), ("u#0", 2, 0, "Pierre  Lescot"), ("u#0", 2, 1)],
        *[("u#0", 2, 7), ("u#0", 3, 0, "Rome"), ("u#1", 0, 1), ("elsewhere", 0, 0)],
    )
    mentions = settled(page, explode_mentions(page, wanted))
    assert records(mentions, "table", "row", "col", "mention", "start", "end", "href") == [
        (0, 0, 1, "Place", 0, 5, None),
        (0, 1, 0, "Prado", None, None, None),
        (0, 2, 0, "Pierre  Lescot", 4, 17, "http://kb/p"),
        (0, 2, 1, "Paris", 0, 5, None),
        (0, 2, 7, "", None, None, None),
        (0, 3, 0, "Rome", None, None, None),
        (1, 0, 1, "Milan", 0, 5, None),
    ]


def test_a_target_is_found_as_a_whole_word_first():
    tables = to_arrow([Table(table_id="t", grid=[["Nigeria, Niger"]])])
    assert explode_mentions(tables, targets(("t", 0, 0, "Niger")))["start"].to_pylist() == [9]


def test_corrections_pin_targets_and_replace_found_mentions(page, settled):
    fixes = Corrections.of(
        [Correction("u#0", 2, 0, "Pierre Lescot", "Lescot"), Correction("u#0", 1, 1, None, "NIL")]
    )
    given = explode_mentions(page, targets(("u#0", 1, 0), ("u#0", 1, 1, "Paris")), fixes)
    assert given["pinned"].to_pylist() == [None, "NIL"]
    found = settled(page, explode_mentions(page, None, fixes))
    assert records(found, "mention", "pinned")[1:4] == [
        ("Paris", "NIL"),
        ("Pei", None),
        ("Pierre Lescot", "Lescot"),
    ]


@pytest.mark.parametrize("tables", [[], [Table(table_id="t")]])
def test_empty_blocks_have_no_mentions(tables, settled):
    assert len(settled(to_arrow(tables), explode_mentions(to_arrow(tables)))) == 0
    assert len(explode_mentions(to_arrow(tables), targets())) == 0


def test_tables_survive_arrow(page):
    assert to_arrow(from_arrow(page)) == page
    assert from_arrow(page)[0].spans == [(1, 1, 2, 1)]


def test_labelled_mentions_of_real_pages_are_at_their_coordinates(data):
    items = read_tables(str(data / "wikipages" / "dev.warc.gz"))
    tables = to_arrow([item for item in items if isinstance(item, Table)])
    gold = read_targets(str(data / "wikipages" / "dev.gold.csv.gz"))
    mentions = explode_mentions(tables, gold)
    assert len(mentions) == len(gold)
    # The rest are text that the page hides.
    assert mentions["start"].null_count < len(gold) / 200
