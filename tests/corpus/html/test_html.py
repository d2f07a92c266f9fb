import json
from pathlib import Path
from urllib.parse import urljoin

import html5lib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.html.page import read_page
from tablelink.corpus.html.prose import read_prose
from tablelink.corpus.table import Page, PageRead, ReadOptions, Reject, Table

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("html-tables.jsonl").read_text("utf-8").splitlines()
]
DATA = [["Louvre", "Paris"], ["Prado", "Madrid"]]
ROWS = "<tr><td>Louvre<td>Paris<tr><td>Prado<td>Madrid"


def every_table(html):
    return [item for item in read_page(html, "u") if isinstance(item, Table)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_tables_read_as_a_browser_shows_them(case, tables_in):
    found = [
        {"index": int(t.table_id.rpartition("#")[2]), "header": t.header, "rows": t.rows}
        for t in tables_in(case["html"])
    ]
    assert found == case["tables"]


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        ("Musée d’Orsay", "cp1252", ""),
        ("Musée d’Orsay", "cp1252", "<meta charset=iso-8859-1>"),
        ("Musée d’Orsay", "utf-8", ""),
        ("Эрмитаж", "koi8-r", "<meta charset=koi8-r>"),
        ("中国国家博物馆和故宫博物院", "gbk", ""),
        ("故宫", "utf-16", ""),
        ("故宫", "utf-32", ""),
    ],
)
def test_encodings_are_read_declared_or_not(text, encoding, declared, museums, tables_in):
    [table] = tables_in((declared + museums.replace("Louvre", text)).encode(encoding))
    assert table.rows[0][0] == text


def test_header_rows_are_joined_and_count_as_rows(tables_in):
    [table] = tables_in(
        "<table><tr><th rowspan=2>Name<th colspan=2>Place<tr><th>City<th>Country"
        "<tr><td>Louvre<td>Paris<td>France</table>"
    )
    assert (table.header, table.body) == (["Name", "Place City", "Place Country"], [2])


def test_section_rows_and_repeated_headers_are_not_data(tables_in):
    [table] = tables_in(
        "<table><tr><th>Name<th>Place<tr><td colspan=2>France<tr><td>Louvre<td>Paris"
        "<tr><td>Name<td>Place<tr><th>Museo<th>Lugar<tr><td>Prado<td>Madrid</table>"
    )
    assert (table.rows, table.body) == (DATA, [2, 5])


def test_a_bold_winner_under_the_header_is_data(tables_in):
    [table] = tables_in(
        "<table><tr><th colspan=2>Party<th>Name<tr><td><td><b>Whig</b><td><b>Grey</b>"
        "<tr><td><td>Tory<td>Peel</table>"
    )
    assert table.body == [1, 2]


def test_a_plain_first_row_above_numbers_is_the_header(tables_in):
    [table] = tables_in("<table><tr><td>Name<td>Year<tr><td>Louvre<td>1793<tr><td>Prado<td>1819")
    assert table.header == ["Name", "Year"]


@pytest.mark.parametrize(
    "rows",
    [
        "<tr><th>City<td>Paris<tr><th>Architect<td>Pei",
        "<tr><td>City:<td>Paris<tr><td>Architect:<td>Pei",
        "<tr><td><b>City</b><td>Paris<tr><td><b>Architect</b><td>Pei",
        "<tr><th>Name<td>Louvre<td>Prado<tr><th>Year<td>1793<td>1819",
        "<tr><th><th>Louvre<th>Prado<tr><th>City<td>Paris<td>Madrid<tr><th>Year<td>1793<td>1819",
    ],
)
def test_labels_in_the_first_column_mean_that_entities_run_across(rows, tables_in):
    [table] = tables_in(f"<table>{rows}</table>")
    assert table.across
    assert (table.header, table.rows) == ([], table.grid)


def test_title_caption_and_section_are_kept(museums, tables_in):
    captioned = museums.replace("<table>", "<table><caption>Largest<sup>[1]</sup></caption>")
    first, second, third = tables_in(
        f"<title> Art\n museums</title><h1>Art</h1><h2>Europe</h2><h3>West</h3>{captioned}{museums}"
        f"<h2>Asia<span class=mw-editsection>[edit]</span></h2>{museums}"
    )
    assert (first.title, first.caption, first.section) == (
        "Art museums",
        "Largest",
        "Europe -- West",
    )
    assert (second.caption, third.caption) == ("Europe -- West", "Asia")


@pytest.mark.parametrize(
    "html",
    [
        f"<nav><table>{ROWS}</table></nav>",
        f"<table class=navbox>{ROWS}</table>",
        f"<table role=presentation>{ROWS}</table>",
        "<table><tr><td>Home<tr><td>Shop<tr><td>Contact us</table>",
        "<table><tr><td>Logo<td>Welcome</table>",
        "<table><tr><td>Name<td><input><tr><td>City<td><input></table>",
    ],
)
def test_layout_and_navigation_are_marked_or_left_out(html):
    assert [table.layout for table in every_table(html)] == [True]
    assert len(list(read_page(html, "u", options=ReadOptions(layout=False)))) == 1


def test_a_small_table_inside_a_cell_is_that_cells_text(museums, tables_in):
    [table] = tables_in(museums.replace("Paris", "<table><tr><td><img><td>Paris</table>"))
    assert table.rows == DATA


def test_links_and_line_breaks_point_into_the_cells_text(museums, tables_in):
    cell = (
        " <a href='/pei'> I. M. <b>Pei</b> </a><br>and <a href=#top>Pierre</a> <a href=l>Lescot</a>"
    )
    [table] = tables_in(museums.replace("Paris", cell))
    assert table.grid[1][1] == "I. M. Pei and Pierre Lescot"
    assert table.breaks == [(1, 1, 9)]
    assert table.anchors == [
        (1, 1, 0, 9, "https://example.org/pei"),
        (1, 1, 21, 27, "https://example.org/a/l"),
    ]


@pytest.mark.parametrize("href", ["/x", "//b.org/x", "./x", "./A:b", "../x", "/a/../x", "?q", "x"])
def test_links_resolve_against_the_pages_base(href, museums, tables_in):
    html = "<base href=//c.org/wiki/>" + museums.replace("Paris", f"<a href='{href}'>Paris</a>")
    assert tables_in(html)[0].anchors[0][4] == urljoin("https://c.org/wiki/", href)


def test_a_rowspan_ends_with_its_group_of_rows():
    [table] = every_table("<table><tbody><tr><td rowspan=0>a<td>b<tr><td>c<tbody><tr><td>d<td>e")
    assert table.grid == [["a", "b"], ["a", "c"], ["d", "e"]]


CELL = st.tuples(
    st.sampled_from(["<td>", "<th>"]),
    st.sampled_from(["", "<b>", "<div>", "<em>", "<font>", "<p>", "<center>", "<ul><li>", "<a>"]),
    st.sampled_from(["", "</td>", "</div>", "</b>"]),
)
ROW = st.tuples(
    st.sampled_from(["<tr>", "</tr><tr>", "</tr>", "</tr><form><tr>", "<tbody><tr>", "<tr><font>"]),
    st.lists(CELL, min_size=1, max_size=3),
)


@given(st.lists(ROW, min_size=1, max_size=5))
def test_misnested_markup_gives_the_rows_of_an_html5_parser(rows):
    html = "<table>" + "".join(
        start + "".join(f"{tag}{inner}r{r}c{c}{end}" for c, (tag, inner, end) in enumerate(cells))
        for r, (start, cells) in enumerate(rows)
    )
    tree = html5lib.parse(html, namespaceHTMLElements=False)
    expected = [["".join(cell.itertext()) for cell in row] for row in tree.iter("tr")]
    [table] = every_table(html)
    assert [[cell for cell in row if cell] for row in table.grid] == expected


@given(st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), max_size=4), max_size=5))
def test_each_cell_starts_at_the_first_free_slot_of_its_row(rows):
    html, taken, expected = "<table>", set(), {}
    for row, cells in enumerate(rows):
        html, col = html + "<tr>", 0
        for number, (height, width) in enumerate(cells):
            html += f"<td rowspan={height} colspan={width}>{row}.{number}"
            while (row, col) in taken:
                col += 1
            expected[row, col] = f"{row}.{number}"
            taken |= {(row + r, col + c) for r in range(height) for c in range(width)}
    [table] = every_table(html)
    filled = {(r, c) for r, row in enumerate(table.grid) for c, text in enumerate(row) if text}
    assert {slot: table.grid[slot[0]][slot[1]] for slot in expected} == expected
    assert filled == {slot for slot in taken if slot[0] < len(rows)}


def test_thousands_of_unclosed_tags_lose_nothing(museums, tables_in):
    assert tables_in("<font o:x=1>\x0c" * 4000 + museums)[0].rows == DATA


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("<div>" * 100_000, "deeper than the limit"),
        ("<table>" + "<tr><td colspan=1000 rowspan=65534>x" * 5000, "10,000,000 cells"),
        ("<table><tr><td>" + "x" * 2_000_000, "a cell is longer"),
        ("<table><tr><td colspan=1000>" + "x" * 500_000, "characters"),
    ],
    ids=["nesting", "spans", "cell", "repeated text"],
)
def test_what_is_past_a_limit_is_rejected_with_its_reason(html, reason):
    [reject] = [item for item in read_page(html, "u") if isinstance(item, Reject)]
    assert reason in reject.reason


def test_external_entities_are_never_resolved(museums, tables_in, tmp_path):
    (tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE html [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    [table] = tables_in('<?xml version="1.0"?>' + doctype + museums.replace("Paris", "&e;"))
    assert table.rows[0] == ["Louvre", "&e;"]


def test_a_rejected_table_leaves_the_rest_of_its_page(museums, tables_in):
    bomb = "<table>" + "<tr><td colspan=1000 rowspan=65534>x" * 5000 + "</table>"
    assert [table.rows for table in tables_in(bomb + museums)] == [DATA]


def test_lists_are_tables_only_when_asked_and_menus_never(tables_in):
    html = (
        "<ul><li>Home<li>About us<li>Shop</ul><nav><ul><li>Art<li>Maps</ul></nav><h2>Museums</h2>"
        "<ol><li><a href=/l>Louvre</a><ul><li>Denon<li>Sully</ul><li>Prado</ol>"
    )
    outer, inner = tables_in(html, lists=True)
    assert outer.table_id.endswith("#list-2")
    assert (outer.caption, outer.rows) == ("Museums", [["Louvre"], ["Prado"]])
    assert inner.rows == [["Denon"], ["Sully"]]
    assert tables_in(html) == []


def test_prose_leaves_out_tables_and_menus(museums):
    html = (
        f"<title>Art</title><nav>Home</nav><h2>Paris</h2>{museums}<script>x</script>"
        "<p>See the <a href=/l>Louvre</a>.<footer>Contact</footer>"
    )
    prose = read_prose(Page("s", "https://example.org/", html))
    assert (prose.title, prose.text) == ("Art", "Paris\nSee the Louvre.")
    assert prose.anchors == [(14, 20, "https://example.org/l")]


def test_prose_is_found_inside_a_layout_table():
    story = "The Louvre is in Paris. " * 10
    html = f"<table><tr><td><table><tr><td>Home</table><td>{story}</table>"
    assert read_prose(Page("s", "", html)).text == story.strip()


@pytest.mark.parametrize("end", ["</html>", "</body></html>", "</BODY>\n</HTML >"])
def test_what_follows_the_end_of_the_page_is_kept(end, museums, tables_in):
    inside = museums.replace("Paris", f"Paris{end}")
    assert [t.rows for t in tables_in(f"<html><body>{museums}{end}{inside}")] == [DATA, DATA]


def test_a_page_without_content_is_rejected_by_its_url():
    [reject] = read_page(None, "https://example.org/")
    assert (reject.url, "not HTML" in reject.reason) == ("https://example.org/", True)


def test_a_page_without_a_table_is_counted_unparsed(monkeypatch, museums, tables_in):
    assert tables_in(museums.replace("<table", "<TaBle"))[0].rows == DATA
    monkeypatch.delattr("tablelink.corpus.html.document.build_tree")
    assert list(read_page(b"<p>A timetable", "u")) == [PageRead("u", "u")]


def month(day="{}"):
    cells = [""] * 3 + [day.format(number) for number in range(1, 31)]
    weeks = ("<tr><td>" + "<td>".join(cells[at : at + 7]) for at in range(0, len(cells), 7))
    return (
        "<table><tr><th>" + "<th>".join(["Пн", "Вт", "Ср", "Чт", "Пт", "Сб", "Вс"]) + "".join(weeks)
    )


HEADED = f"<table><tr><th>Nom<th>Lieu{ROWS}</table>"
STANDINGS = "<table><tr><td>Ajax<td>31<tr><td>PSV<td>29<tr><td>Twente<td>24</table>"
PLACED = "<tr><td colspan=4>Reisen<tr><td><td colspan=5>Hotels in Rom<tr><td colspan=7><td>Visum"
HEADLINE = "<tr><td>12.3.<td><a href=/a>Regierung will den Ausbau der Bahn beschleunigen</a>"


@pytest.mark.parametrize(
    "html",
    [
        month(),
        f"<div role=dialog><div>{HEADED}</div></div>",
        f"<div id=CybotCookiebotDialog>{HEADED}</div>",
        "<main><table><tr><th>Cookie<th>Fournisseur<tr><td>_gid<td>Google<tr><td>fr<td>Meta</table>",
        f"<aside><table>{ROWS}</table></aside>",
        f"<aside><table>{'<tr><td>Ulm<td>Regen<td>8° 12°' * 3}</table></aside>",
        f"<div class='widget latest'><table>{ROWS}</table></div>",
        f"<table>{HEADLINE * 3}</table>",
        "<table><tr><td rowspan=2>“<td>Paris is a feast.”<tr><td>— Hemingway</table>",
        f"<div id=sidebar><h1>Neu</h1><table>{ROWS}</table></div>",
        f"<table>{'<tr><td><img alt=Avatar><td>Ann<td><img alt=Mail>' * 3}</table>",
        "<table><tr><td><td><b>Trop rigide ?</b><td><tr><td><td>Oui, dit Adam Smith.<td></table>",
        f"<table><tr>{'<td><img height=1>' * 9}{PLACED}</table>",
        "<table><tr><td><a href=/>Start</a><td><a href=/k>Kontakt</a>"
        "<tr><td><a href=/r>Reisen</a><td><a href=/i>Impressum</a></table>",
    ],
    ids=range(14),
)
def test_boilerplate_is_layout(html):
    assert [table.layout for table in every_table(html)] == [True]


@pytest.mark.parametrize(
    "html",
    [
        month("{} Ajax"),
        f"<article class='post tag-cookies'>{HEADED}</article>",
        f"<div class=cookie-banner-open><h1>Art</h1>{HEADED}</div>",
        "<table><tr><th>Cookie<th>Maker<tr><td>Oreo<td>Nabisco<tr><td>Prince<td>LU</table>",
        f"<aside>{STANDINGS}</aside>",
        f"<aside>{HEADED}</aside>",
        f"<main><div class=widget><table>{ROWS}</table></div></main>",
        f"<table><tr>{'<td>' * 9}{PLACED}</table>",
        "<table>" + "".join(f"<tr><td><img alt=Ajax><td>{n}:1<td><img alt=PSV>" for n in "123"),
        "<table>" + "".join(f"<tr><td>{n}<td><img alt=Yes><td><img alt=No>" for n in "ABC"),
        "<table><tr><td><a href=/>Acme</a><td><a href=https://p.example>Pfizer</a>"
        "<tr><td><a href=https://b.example/>Boeing</a><td><a href=https://s.example>Sony</a>",
        "<table><tr><td><a href=/a>Ajax</a><td><a href=/p>PSV</a>"
        "<tr><td><a href=/t>Twente</a><td><a href=/z>AZ</a></table>",
    ],
    ids=range(12),
)
def test_data_that_looks_like_boilerplate_is_kept(html):
    assert [table.layout for table in every_table(html)] == [False]
