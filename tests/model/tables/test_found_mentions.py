"""What a column and the KB make a mention, and the answers that identifiers give."""

import csv
from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.model.linking import link_tables, load_method
from tablelink.model.tables.known_answers import linked_entities
from tablelink.model.tables.settling import settle_mentions

TITLES = """3M; Pfizer; Boeing; Total; C++; C#; Java; A+; B+; O-; Part 17; Part 18; Part 40; 1984
; Emma; Dracula; Acme Lumen X200 LED Desk Lamp Black; Acme Brisa F9 Tower Fan
; Acme Vapor K3 Steam Iron; Pinus nigra subsp. laricio; Ann Lee; Bo Li; Cy Wu; Salem; Salem; Y; N
; Born, Max, 1882-1970.; Clay; Grass"""
COUNTRIES = {"NA": "Namibia", "NO": "Norway", "ZA": "South Africa", "BW": "Botswana"}
KINDS = {
    "town": "Aldershot; Banbury; Aldridge; Brownhills; Arundel; Chesham; Amersham",
    "constituency": "Aldershot (constituency)",
    "range": "South Downs",
    "country": "Spain; Portugal; Italy; France",
    "band": "Yes; Genesis; Queen; Well",
    "novel": "1984 (novel); Emma; Dracula",
    "team": "Lotus; Ford; Ferrari",
    "rodent": "Rat",
    "company": "3M",
    "film": "15 Minutes",
    "race": "100 metres",
}


@pytest.fixture(scope="module")
def index_of(tmp_path_factory):
    def index_of(entities):
        folder = tmp_path_factory.mktemp("kb")
        with (folder / "entities.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list({key: 0 for row in entities for key in row}))
            writer.writeheader()
            writer.writerows(entities)
        build_index(read_source([str(folder / "entities.csv")]), str(folder / "index"))
        return Index.open(str(folder / "index"))

    return index_of


@pytest.fixture(scope="module")
def catalogue(index_of):
    """Ids 1 to 34, with barcodes 4006381300137, 4006381300274 and so on."""
    titles = [title.strip() for title in TITLES.split(";")]
    named = [{"title": title} for title in titles]
    named += [{"title": title, "aliases": code} for code, title in COUNTRIES.items()]
    return index_of(
        [
            {"id": n, **entity, "barcode": 4006381300000 + 137 * n, "sku": f"TB-{55400 + 7 * n}"}
            | {"ticker": ascii_uppercase[n % 26] * 2 + "QX"[n // 26], "year": 1980 + n}
            | {"founded": f"{1300 + n}-03-14"}
            | {"population": 91_234 + 5_431 * n, "capital": f"Town{ascii_uppercase[n % 26]}"}
            for n, entity in enumerate(named, 1)
        ]
    )


@pytest.fixture(scope="module")
def encyclopedia(index_of):
    kinds = {title: kind for kind, titles in KINDS.items() for title in titles.split("; ")}
    kinds |= dict.fromkeys(map(str, range(2030)), "year") | dict.fromkeys(ascii_uppercase, "letter")
    return index_of(
        [
            {"id": f"Q{n}", "title": title, "abstract": f"It is a {kind}."}
            for n, (title, kind) in enumerate(kinds.items(), 100)
        ]
    )


def link(index, *columns, header=None, only=None):
    """The records of a table whose columns are given as "a|b|c"."""
    rows = [list(row) for row in zip(*(column.split("|") for column in columns), strict=True)]
    header = header or [""] * len(columns)
    table = Table(header=header, grid=[header, *rows], body=list(range(1, len(rows) + 1)))
    tables = to_arrow([table])
    mentions = explode_mentions(tables, columns=only)
    return link_tables(tables, mentions, index, load_method("prior")).to_pylist()


def mentions(records):
    return "|".join(record["mention"] for record in records)


def ids(records):
    return [record["entity_id"] for record in records]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("3M|Pfizer|Boeing", ...),
        ("C++|C#|Java", ...),
        ("A+|B+|O-", ...),
        ("Part 17|Part 18|Part 99", ...),
        ("ZA|NA|NO|BW", ...),
        ("Emma|1984|Dracula", ...),
        ("Pfizer|Total|Boeing", ...),
        ("Pfizer|Boeing|Total", "Pfizer|Boeing"),
        ("Pfizer|N/A|Boeing|No", "Pfizer|Boeing"),
        ("1983|1984|1985", ""),
        ("Yes|No|No", ""),
        ("Y|N|Y", ""),
        ("Clay|Grass|Clay", ...),
        ("Born, Max", ...),
        ("Pinus nigra J.F.Arnold subsp. laricio Maire", ...),
        (
            "Acme X200 Lumen Desk Lamp - Black, LED|Acme Tower Fan (Brisa F9) / 230V"
            "|Acme Vapor - K3 Steam Iron, Blue|Zeta Q7 Kettle - Red, 1.7 l",
            ...,
        ),
        ("Ann Lee|Bo Li|Cy Wu, Di Ng|Ann Lee and Ed Oh", "Ann Lee|Bo Li|Cy Wu|Di Ng|Ann Lee|Ed Oh"),
    ],
)
def test_a_column_shows_what_names_a_catalogue(cells, expected, catalogue):
    assert mentions(link(catalogue, cells)) == (cells if expected is ... else expected)


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Seat", "Aldershot|Aldridge-Brownhills|Arundel and South Downs|Banbury", ...),
        ("Constituency", "Aldershot|Chesham and Amersham|Banbury", ...),
        ("Host", "Italy|Spain and Portugal|France", "Italy|Spain|Portugal|France"),
        ("Host", "Italy|Chesham, Spain|France", "Italy|Chesham|Spain|France"),
        ("Car", "Lotus|Lotus-Ford|Ferrari", "Lotus|Lotus|Ford|Ferrari"),
        ("Band", "Genesis|Yes|Queen", ...),
        ("Host", "Italy|Yes|1984|France", "Italy|France"),
        ("Book", "Emma|1984|Dracula", ...),
        ("Firm", "Acme|3M", ...),
        ("Year", "1983|1984|1985", ""),
        ("Grade", "A|B|C|D", ""),
        ("Where", "She walks to the Town in Spain.|Town", "Spain|Town"),
        ("Modes", "Zoom; Town; Blip; Xyz|Band", "Zoom|Blip|Xyz|Band"),
        ("Kinds", "Rat; Band; Queen|Italy", "Rat|Band|Queen|Italy"),
        ("Says", "We'll|They're", ""),
        ("Length", "15 minutes|100 metres", "100 metres"),
        ("Film", "15 Minutes", ...),
    ],
)
def test_an_encyclopedia_knowing_a_text_is_not_enough(header, cells, expected, encyclopedia):
    found = mentions(link(encyclopedia, cells, header=[header]))
    assert found == (cells if expected is ... else expected)


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    """Its abstracts are full of "black", "gift" and "guard". Only "Guard" is a common anchor."""
    folder = tmp_path_factory.mktemp("wiki")
    titles = [*map(str, range(1000)), *ascii_uppercase, "Black", "Gift", "Guard", "Honey", "Ohai"]
    titles += ["Paris", "Rome"]
    said = "It is a black gift for the guard of this colour and name, with its price."
    files = {
        "entities": [("id", "title", "abstract"), ("Bee", "Bee", "It makes honey.")]
        + [(title, title, said) for title in titles],
        "aliases": [("entity", "alias", "count"), ("Guard", "Guard", 90), ("Paris", "Paris", 9)]
        + [(str(number), str(number), 5) for number in range(100)],
    }
    for name, rows in files.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    build_index(read_source([str(folder)]), str(index := tmp_path_factory.mktemp("kb") / "index"))
    return Index.open(str(index))


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Colour", "Black|Zorp|Blip", "Zorp|Blip"),
        ("Colour", "Black|Gift|Black|Gift", ""),
        ("Name", "Black|Gift", ...),
        ("Name", "Paris|Black|Paris|Rome|Rome|Black", ...),
        ("Name", "Guard|Guard|Zorp", ...),
        ("Name", "Honey|Zorp|Blip", ...),
        ("Name", "Gift for the guard|Black gift|Zorp", "Zorp"),
        ("Name", "Zorp/Ohai/Paris|Blip/Xyz|Fnord/Quux", "Zorp|Paris|Blip|Xyz|Fnord|Quux"),
        ("Name", "Paris|Black gift|Zorp", ...),
        ("Name", "Ohai|Zorp|Blip", ...),
        ("Gefährliche Stoffe", "Gift|Guard", ""),
        ("Gefährliche Städte", "Paris|Gift|Rome", ...),
    ],
)
def test_a_common_word_needs_its_column_or_the_kbs_links_to_speak_for_it(
    header, cells, expected, wiki
):
    assert mentions(link(wiki, cells, header=[header])) == (cells if expected is ... else expected)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("game.example", ["Zorp", "Blip"]),
        ("de.wikipedia.org", ["Zorp", "Blip"]),
        ("en.wikipedia.org", ["Honey", "Black", "Zorp", "Blip"]),
    ],
)
def test_a_common_word_means_what_its_hyperlink_leads_to(site, expected, wiki):
    names = "Honey", "Black", "Zorp", "Blip"
    rows = "".join(f"<tr><td><a href=https://{site}/wiki/{n}>{n}</a><td>1" for n in names)
    page = read_page(f"<table><tr><th>Name<th>Price{rows}</table>")
    tables = to_arrow([item for item in page if isinstance(item, Table)])
    found = settle_mentions(tables, explode_mentions(tables), wiki)
    assert found["mention"].to_pylist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("4006381300274|4006381300137|5000112637922", ["2", "1", None]),
        ("TB-55414|tb55407|TB-55415", ["2", "1", None]),
        ("CCQ|BBQ|HHQ|DDQ", ["2", "1", "7", "3"]),
        ("1|2|3|4|5|6|7|8", []),
        ("12|3|30|7|3|21", []),
        ("1981|1982|1990", []),
        ("96665|102096|107527", []),
        ("1301-03-14|1302-03-14|1303-03-14", []),
    ],
    ids=["barcodes", "skus", "tickers", "ranks", "quantities", "years", "populations", "dates"],
)
def test_only_a_column_of_identifiers_is_linked_by_them(cells, expected, catalogue):
    records = link(catalogue, cells)
    assert ids(records) == expected
    assert all(record["confidence"] == pytest.approx(0.99) for record in records[:2])


def test_small_numbers_are_ids_if_the_user_or_the_rows_say_so(catalogue):
    assert ids(link(catalogue, "3|2|99", only=[0])) == ["3", "2", None]
    assert ids(link(catalogue, "3|2|7", "Boeing|Pfizer|Java")) == ["3", "3", "2", "2", "7", "7"]
    assert mentions(link(catalogue, "1|2|3", "3M|Pfizer|Boeing")) == "3M|Pfizer|Boeing"
    assert ids(link(catalogue, "1981|1982", header=["year"], only=[0])) == [None, None]


def test_an_identifier_settles_the_namesake_beside_it(catalogue):
    records = link(catalogue, "Salem|Salem|Java", "TB-55575|TB-55568|TB-55449", only=[0])
    assert ids(records) == ["25", "24", "7"]


@pytest.fixture(scope="module")
def towns(index_of):
    listed = "Salem OR, Salem MA, Portland OR, Portland ME, Boston MA, Eugene OR, Bangor ME"
    pairs = enumerate((town.split() for town in listed.split(", ")), 1)
    return index_of(
        [{"id": n, "title": a, "state": b, "code": f"T-{900 + n}"} for n, (a, b) in pairs]
    )


@pytest.mark.parametrize(
    ("names", "states", "is_id"),
    [
        ("Salem|Salem|Portland|Portland|Boston", "OR|MA|OR|ME|MA", True),
        ("Salem|Salem|Portland|Portlnd|Boston", "OR|MA||ME|Mass.", True),
        ("Salem|Salem|Portland|Portland|Boston", "OR|MA|ME|OR|MA", False),
        ("Salem|Salem|Portland|Portland|Boston", "OR|MA|OR|ME|OR", False),
        ("Salem|Salem|Portland|Portland|Bangor", "||||", False),
    ],
    ids=["agreeing", "loosely written", "namesakes", "another state", "another name"],
)
def test_row_numbers_are_no_ids_if_a_row_contradicts_them(towns, names, states, is_id):
    records = link(towns, "1|2|3|4|5", names, states, header=["ID", "Town", "State"])
    assert ids([r for r in records if r["col"] == 0]) == list("12345") * is_id


def test_a_code_holds_against_a_fact_but_not_against_a_namesake_that_fits_its_row(towns):
    records = link(towns, "T-901|T-903|T-905|T-906", "Salem|Portland|Boston|Eugene", "OR|ME|ME|OR")
    assert ids([r for r in records if r["col"] == 0]) == ["1", None, "5", "6"]


def test_ids_and_urls_are_mentions(encyclopedia):
    assert ids(link(encyclopedia, "Q101|Q100|Q99999")) == ["Q101", "Q100", None]
    urls = "https://www.wikidata.org/wiki/Q101|https://en.wikipedia.org/wiki/South_Downs"
    assert ids(link(encyclopedia, f"{urls}|https://example.org/Spain")) == ["Q101", "Q108"]


def test_a_page_name_is_trusted_only_in_the_language_of_the_kb(index_of, encyclopedia):
    german = index_of([{"id": "r", "title": "Rat", "abstract": "Ein Rat ist eine Versammlung."}])
    urls = [f"https://{wiki}.wikipedia.org/wiki/Rat" for wiki in ("en", "en.m", "simple", "de")]
    assert (linked_entities(urls, encyclopedia) >= 0).tolist() == [True, True, True, False]
    assert (linked_entities(urls, german) >= 0).tolist() == [False, False, False, True]


CELLS = ["", " ", "7", "1984", "Q101", "TB-55414", " Java ", "Bo Li and Cy Wu", "a_b", "http://x/y"]


@given(
    grid=st.lists(st.lists(st.sampled_from(CELLS) | st.text(max_size=6), min_size=2, max_size=2)),
    across=st.booleans(),
    only=st.sampled_from([None, [1]]),
)
def test_any_table_gives_records_that_lie_in_its_cells(catalogue, grid, across, only):
    tables = to_arrow([Table(grid=grid, body=list(range(len(grid))), across=across)])
    found = settle_mentions(tables, explode_mentions(tables, columns=only), catalogue).to_pylist()
    assert all(grid[m["row"]][m["col"]][m["start"] : m["end"]] == m["mention"] for m in found)
    places = [(m["row"], m["col"], m["start"]) for m in found]
    assert places == sorted(set(places))
