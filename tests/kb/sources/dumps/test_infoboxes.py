import datetime
import json

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.sources.dumps.infoboxes.fields import Link, Literal
from tablelink.kb.sources.dumps.infoboxes.infobox import read_infobox
from tablelink.kb.sources.dumps.infoboxes.notation import notation_of

LANGUAGES = "en de fr es pt it nl sv pl cs ru uk fi hu lt tr ca id el he ar fa hi zh ja ko"


def read(field, language="en"):
    """Links as "@Target", and values with their units."""
    box = read_infobox(f"{{{{Infobox x\n| a = {field}\n}}}}", language)
    return [
        f"@{item.target}" if isinstance(item, Link) else f"{item.text} {item.unit or ''}".strip()
        for _, item in box.facts
    ]


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("[[Ulm]], [[Kingdom of Württemberg|Württemberg]]", ["@Ulm", "@Kingdom of Württemberg"]),
        ("[[A (b)|A]] ([[Party|R]])<br />[[C]] <small>[[D]]</small>", ["@A (b)", "@C"]),
        ("{{ubl|[[A]]|B}}", ["@A", "B"]),
        ("{{Plainlist|\n* [[A]] (1920)\n* [[B]]\n}}", ["@A", "@B"]),
        ("{{marriage|[[A]]|1842|1865|end=d.}}", ["@A"]),
        ("{{flagicon|Peru}} [[A]]{{efn|Or [[B]].}}", ["@A"]),
        ("{{flag|Peru}}", ["@Peru"]),
        ("[[File:Rose.svg|24px|a [[rose]]]]{{spaces|1}}[[Wild rose]]", ["@Wild rose"]),
        ("Nobody is quite sure, though some say [[Ra]]", []),
        ("{{death date and age|df=y|1865|4|15|1809|2|12}}", ["1865-04-15"]),
        ("{{death year and age|1865|1809}}", ["1865"]),
        ("{{start date|1997|1}}", ["1997-01"]),
        ("{{birth date|742|4|2}}", ["0742-04-02"]),
        ("{{start-date|July 16, 1969, 13:32:00}}&nbsp;UTC", ["1969-07-16"]),
        ("17th August 1945 ([[Secker]])", ["1945-08-17"]),
        ("12 March 384 BC", ["12 March 384 BC"]),
        ("before March 1950", ["before March 1950"]),
        ("30 February 1950", ["30 February 1950"]),
        ("3/4/1980", ["3/4/1980"]),
        ("1911-12", ["1911-12"]),
        ("100{{ndash}}200", ["100–200"]),
        ("40,400,000{{increase}}", ["40400000"]),
        ("{{formatnum:1200}} [[Metre|m]]", ["1200 m"]),
        ("{{convert|1,500.5|sqmi|km2|0}}", ["1500.5 mi2"]),
        ("{{convert|5|ft|11|in|m}}", ["5 ft 11 in"]),
        ("{{convert|10|to|20|km}}", []),
        ("{{height|m=1.80}}", ["1.80 m"]),
        ("[[United States dollar|US$]] 31,152", ["US$ 31,152"]),
        ("[[Telephone numbers in Peru|+51]]", ["+51"]),
        ("{{coord|13|30|N|169|9|W|type:event}}", ["13.5", "-169.15"]),
        ("{{Coord|52.5|-13.4|display=title}}", ["52.5", "-13.4"]),
        ("{{lang|de|Köln}}", ["Köln"]),
        ("07031", ["07031"]),
        *((junk, []) for junk in ("yes", "200px", "a.JPG", "[http://a.org A]", "#ffe", "{{x}}")),
    ],
)
def test_a_field_gives_links_dates_quantities_and_short_texts(field, expected):
    assert read(field) == expected


@pytest.mark.parametrize(
    ("language", "field", "expected"),
    [
        ("de", "[[12. Februar]] [[1809]]", "1809-02-12"),
        ("de", "3.4.1980", "1980-04-03"),
        ("de", "3.645.257", "3645257"),
        ("de", "1,234 km²", "1.234 km2"),
        ("de", "36.48", "36.48"),
        ("en", "1,234", "1234"),
        ("fr", "{{date de naissance|1er|mars|1809}}", "1809-03-01"),
        ("fr", "{{unité|12.5|km}}", "12.5 km"),
        ("es", "{{Fecha|12|2|1809|edad}}", "1809-02-12"),
        ("ru", "12 февраля 1809 года", "1809-02-12"),
        ("ru", "1950-е годы", "1950-е годы"),
        ("zh", "1950年代", "1950年代"),
        ("ja", "[[1809年]][[2月12日]]", "1809-02-12"),
        ("fa", "۱۲٬۳۴۵", "12345"),
        ("no-such", "May 1950", "1950-05"),
    ],
)
def test_dates_and_numbers_are_read_as_the_language_writes_them(language, field, expected):
    assert read(field, language) == [expected]


@given(
    st.sampled_from(LANGUAGES.split()),
    st.dates(datetime.date(1000, 1, 1), datetime.date(2100, 1, 1)),
    st.decimals(0, 10**9, places=2),
)
def test_what_cldr_writes_is_read_back(language, day, number):
    notation = notation_of(language)
    assert notation.date(format_date(day, "long", language)) == day.isoformat()
    written = " ".join(format_decimal(number, "#,##0.00", language).split())
    assert notation.number(written) == (str(number), "")


def form(name, /, **fields):
    return "{{" + name + "".join(f"\n| {k} = {v}" for k, v in fields.items()) + "\n}}\n"


def test_fields_are_named_alike_and_layout_is_left_out():
    box = form(
        "Infobox_Settlement",
        LargestCity="[[A]]",
        club12="[[B]]",
        leader_title1="[[Mayor of X|Lord Mayor]]",
        leader_name1="[[C]]",
        area_km2="5",
        density_km2="6",
        Bild="x.jpg",
        Bildbeschreibung="[[D]]",
        caption="[[E]]",
        module=form("Infobox port", embed="yes", berths="7"),
    )
    assert read_infobox(box + form("Infobox album", artist="[[F]]"), "en") == (
        "Infobox:Settlement",
        [
            ("largest_city", Link("A")),
            ("club", Link("B")),
            ("lord_mayor", Link("C")),
            ("area_km2", Literal("5", "km2")),
            ("density_km2", Literal("6")),
            ("berths", Literal("7")),
        ],
    )


def test_an_infobox_of_any_name_is_known_by_its_shape_and_place():
    person = form("Персона", имя="", отец="[[A]]", мать="[[B]]", рост="180", вес="", сайт="")
    gallery = form("Галерея", ширина="200", вид="ряд", низ="[[C]]", ф1="a.png", ф2="b.png", п1="D")
    book = form("Книга", автор="[[E]]", год="1999", место="М", том="2", страниц="300")
    box = read_infobox(f"{{{{Значения|a=b}}}}\n{gallery}{person}'''Иван''' жил.\n{book}", "ru")
    assert (box.type, [name for name, _ in box.facts]) == (
        "Infobox:Персона",
        ["отец", "мать", "рост"],
    )
    assert read_infobox(f"{gallery}'''Иван''' жил.\n{book}", "ru") is None


@pytest.mark.parametrize("name", ["Ficha de persona", "Info/Persona", "Persona infobox"])
def test_a_short_infobox_is_known_by_its_name(name):
    box = read_infobox(f"{{{{Infobox requested}}}}{{{{{name}|padre=[[A]]}}}}", "es")
    assert box == ("Infobox:Persona", [("padre", Link("A"))])


PARTS = [
    *"a1 .|\n=(){}[]<N",
    "[[",
    "]]",
    "{{",
    "}}",
    "<br>",
    "{{flag|",
    "1999",
    "\U000f0001",
    "&#xf0009;",
]


@given(st.lists(st.sampled_from(PARTS), max_size=40))
def test_broken_markup_leaves_none_in_a_value(parts):
    box = read_infobox("{{Infobox x|b=2|a=" + "".join(parts) + "}}", "en")
    texts = [item.text for _, item in box.facts if isinstance(item, Literal)] if box else []
    assert all(text and text.isprintable() and not set(text) & set("{}[]<") for text in texts)


PAGES = {
    "Lyon": form("Infobox city", name="Lyon", country="France", river="[[rhône]]", zip="69001")
    + "A city of [[France]], on the [[Rhône]] and [[Saône]]. [[Category:Cities]]",
    "France": "A country.",
    "Rhône": "A river.",
    "Saône": "A river.",
    "Template:Infobox city": "-> Template:Infobox settlement",
}


def test_an_import_has_the_type_links_and_values(imported, wiki):
    kb = imported(("wiki.xml", wiki(PAGES)))
    assert kb.entities["Lyon"]["types"] == ["Infobox:City", "Category:Cities"]
    assert kb.taxonomy == {("Infobox:City", "Infobox:Settlement")}
    assert kb.links == {
        ("Lyon", "France", "country"),
        ("Lyon", "Rhône", "river"),
        ("Lyon", "Saône", ""),
    }
    assert kb.values == {("Lyon", "zip", "69001", "")}


@pytest.mark.parametrize("wanted", [None, True])
def test_beside_wikidata_infoboxes_are_read_only_on_request(imported, wiki, wanted):
    item = json.dumps({"type": "item", "id": "Q1", "labels": {"en": {"value": "universe"}}})
    kb = imported(("wiki.xml", wiki(PAGES)), ("all.json", item), infoboxes=wanted)
    assert bool(kb.values) == bool(kb.taxonomy) == bool(wanted)


def test_the_wikipedia_samples(imported, data):
    kb = imported(data / "formats/mediawiki-xml")
    assert kb.entities["Aardwolf"]["types"][0] == "Infobox:Taxobox"
    assert ("Apollo_11", "Apollo_8", "") in kb.links
    assert ("Angolan_Armed_Forces", "Angola", "country") in kb.links
    assert {
        ("Abraham_Lincoln", "birth_date", "1809-02-12", ""),
        ("Algeria", "area_km2", "2381741", "km2"),
    } <= kb.values
    berlin = imported(data / "formats/mediawiki-xml-zh").values
    assert {("柏林", "pop_date", "2015-09-30", ""), ("柏林", "vorwahl", "030", "")} <= berlin
