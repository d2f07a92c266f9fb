"""What is glued to a name in the markup, but is no part of it."""

import pytest

from tablelink.corpus.table import Table


@pytest.fixture
def shown(museums, tables_in):
    return lambda cell: tables_in(museums.replace("Louvre", cell))[0].rows[0][0]


def superscripts(text):
    return text.replace("{", "<sup>").replace("}", "</sup>")


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("Monte Rosa{2}", "Monte Rosa"),
        ("Monte Rosa {12}", "Monte Rosa"),
        ("<a href=/r>Rosa</a>{b}, Italy", "Rosa, Italy"),
        ("Rosa{<a href=/notes>4</a>} <a href=/i>Italy</a>", "Rosa Italy"),
        ("Rosa{1,2}<br>Cervino{3}{,}{4}", "Rosa Cervino"),
        ("Rosa{(1)}", "Rosa"),
        ("Rosa (Italy){3}", "Rosa (Italy)"),
        ("{1} Rosa", "Rosa"),
        ("Red fox{2}", "Red fox"),
        ("Acme Inc.{3}", "Acme Inc."),
        ("Washington, D.C.{2}", "Washington, D.C."),
        ("Po{1}", "Po"),
        ("Henry VIII{2}", "Henry VIII"),
        ("Xi'an{b}", "Xi'an"),
        ("北京{2}、上海", "北京、上海"),
        ("Rosa{1}/Cervino{2}", "Rosa/Cervino"),
        ("Эльбрус{3}", "Эльбрус"),
        ("Schalke 04{1}", "Schalke 04"),
        ("4,634{2}", "4,634"),
        ("1990{a}", "1990"),
    ],
)
def test_footnote_marks_are_dropped(cell, name, shown):
    assert shown(superscripts(cell)) == name


@pytest.mark.parametrize(
    "cell",
    [
        *("12 km{2}", "Area (miles{2})", "5 м{3}", "people/<a href=/k>km</a>{2}", "g mol{-1}"),
        *("10{6}", "6.02 × 10{23}", "2{n}", "256{3}", "E = mc{2}", "(a + b){2}", "Adjusted R{2}"),
        *("sin{2}θ", "cos{2} x", "f{(n)}", "Ca{2+}", "{14}C", "U{235}", "Sr{90}", "[Ne] 3s{1}"),
        *("1{st}", "XVIII{e} siècle", "M{c}Donald", "M{a} Luisa", "3 {1}⁄<sub>2</sub>", "51.9{s}"),
        *("<a href=/a>Alien{3}</a>", "{2}", "{1}/<sub>2</sub> mile", "y = sin{2}(x)"),
    ],
)
def test_powers_formulas_and_abbreviations_stay(cell, shown):
    assert shown(superscripts(cell)) == shown(cell.replace("{", "").replace("}", ""))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<span class=material-symbols-outlined>location_on</span>Louvre", "Louvre"),
        ("<a href=/l>Louvre<i aria-hidden=true>open_in_new</i></a>", "Louvre"),
        ("<span class=avatar aria-hidden=true>ML</span>Louvre", "Louvre"),
        ("<i aria-hidden=true>star</i><span class=sr-only>Best</span>Louvre", "Louvre"),
        (
            "<span class=d-md-none>LVR</span><span class='d-none d-md-inline'>Louvre</span>",
            "Louvre",
        ),
        ("<span class='d-md-none d-lg-inline'>Louvre</span>", "Louvre"),
        ("<i class=material-icons>check</i>", "check"),
        ("<b aria-hidden=true>NYC</b><b class=sr-only>New York</b> Ballet", "NYC Ballet"),
        ("3<span aria-hidden=true>–</span>1", "3–1"),
    ],
)
def test_icons_and_texts_for_phones_give_way_to_the_name(cell, text, shown):
    assert shown(cell) == text


def rivers(name, place):
    rows = [("Loire", "France"), ("Ebro", "Spain"), ("Tiber", "")]
    cells = (f"<tr><td>{name.format(river)}<td>{place.format(land)}" for river, land in rows)
    return f"<table><tr><th>River<th>Country{''.join(cells)}</table>"


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("<b>River</b> {}", "<b>Country</b> {}"),
        ("{}", "<span>Country: </span>{}"),
        ("{}", "<b>Country</b>: {}"),
        ("<div><div>River</div> <a href=/r>{}</a></div>", "{}"),
    ],
)
def test_headers_that_cells_repeat_are_dropped(name, place, tables_in):
    [table] = tables_in(rivers(name, place))
    assert table.rows == [["Loire", "France"], ["Ebro", "Spain"], ["Tiber", ""]]
    assert all(end == len(table.grid[row][col]) for row, col, _, end, _ in table.anchors)


@pytest.mark.parametrize("name", ["<b>River</b> {}", "River {}", "<a href=/r>River</a> {}"])
def test_a_name_may_start_with_its_header(name, tables_in):
    assert tables_in(rivers(name, "{}"))[0].rows[0] == ["River Loire", "France"]


def test_tables_of_aria_roles_are_numbered_after_the_others(museums, tables_in):
    grid = (
        "<div role=grid aria-label=Peaks><div role=row><b role=columnheader aria-colspan=2>Peak</b>"
        "<b role=columnheader>Land</b></div><div class=scroller><div role=row><div>"
        "<p role=rowheader>Rosa</p><p role=gridcell>Alps</p></div>"
        "<p role=gridcell><a href=/i>Italy</a></p></div></div></div>"
    )
    native = f"<div role=grid>{museums.replace('<tr', '<tr role=row')}</div>"
    peaks, others = tables_in(grid + native)
    assert (peaks.table_id[-2:], others.table_id[-2:], len(others.rows)) == ("#1", "#0", 2)
    assert (peaks.caption, peaks.header) == ("Peaks", ["Peak", "Peak", "Land"])
    assert (peaks.rows, len(peaks.anchors)) == ([["Rosa", "Alps", "Italy"]], 1)


def test_markdown_tables_are_read_as_their_page_shows_them(museums, read_file):
    text = (
        "---\ntitle: x\n---\n# Art\n\n## Europe\n\nName | Place\n:--|--:\n"
        "**Louvre**[^1] | [Paris](https://example.org/p)\nA \\| B | `Madrid`\n\n"
        f"```\n| Not | this |\n|---|---|\n| a | b |\n```\n\n{museums}\n\n[^1]: The largest.\n"
    )
    first, second = read_file("art.md", "\ufeff" + text.replace("\n", "\r\n"), Table)
    assert (first.table_id, first.title, first.caption) == ("art#0", "Art", "Europe")
    assert (first.header, first.rows) == (second.header, [["Louvre", "Paris"], ["A | B", "Madrid"]])
    assert first.anchors == [(1, 1, 0, 5, "https://example.org/p")]
