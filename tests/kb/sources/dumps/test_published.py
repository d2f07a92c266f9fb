"""Dumps with the peculiarities of those that are published."""

import json
from pathlib import Path

import pytest

from tablelink.common.errors import KbError
from tablelink.kb.sources.dumps.disambiguation import is_disambiguation
from tablelink.kb.sources.dumps.rows import UNREADABLE, check_readable

PUBLISHED = Path(__file__).with_name("published")
HEAD = """@prefix : <http://x.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix dbo: <http://dbpedia.org/ontology/> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wds: <http://www.wikidata.org/entity/statement/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
"""
# One piece for the whole file, and one for each line.
any_pieces = pytest.mark.parametrize("unit_bytes", [1 << 20, 30])


def titles(kb):
    return {id.removeprefix("http://x.org/"): row["title"] for id, row in kb.entities.items()}


def test_hourly_views_may_open_without_a_domain_and_quote_titles(imported, wiki):
    hourly = PUBLISHED / "pageviews-20250101-000000.gz"
    pages = "wiki.xml", wiki({"Paris": "A city.", "Heroes": "A show.", '"Heroes"': "A song."})
    newer = "newer", '"" Z1 1 0\nen "\\"Heroes\\"" 5 0\nen.m "Heroes" 30 0\n'
    kb = imported(pages, hourly, newer, ("older", 'en "Heroes" 2 0\n'))
    views = {id: row["popularity"] for id, row in kb.entities.items()}
    assert views == {'"Heroes"': 7, "Heroes": 30, "Paris": 2400}


def test_dbpedia_names_its_compression_bzip2(imported):
    kb = imported(PUBLISHED / "labels_lang=en.ttl.bzip2")
    assert (titles(kb), kb.wikis) == ({"Paris": "Paris"}, ["en.wikipedia.org"])


def test_a_redirect_that_is_a_sitelink_names_its_own_item(imported):
    kb = imported(PUBLISHED / "wiki.xml", PUBLISHED / "wikidata.json")
    named = {pair: count for pair, count in kb.aliases.items() if " " in pair[0]}
    assert named.pop(("Bonnie Parker", "Q2")) == named.pop(("Orville Wright", "Q4")) == 20
    assert {name for name, _ in named} == {"Route 66", "1st Division"}
    assert list(kb.entities) == [
        "M1_Abrams",
        "M1_motorway",
        "Paris",
        "Q1",
        "Q2",
        "Q3",
        "Q4",
        "Texas",
    ]
    assert kb.wikis == ["en.wikipedia.org"]


@pytest.mark.parametrize(
    ("name", "text", "is_categorised", "expected"),
    [
        ("Ilm", "'''Ilm''' bezeichnet:\n* [[Saale]], Fluss\n{{Unbekannt}}", False, True),
        ("Ås", "Namnet kan avse:\n* [[Ås, Sverige]]\n* [[Ås kommun]]\n{{Okänd}}", False, True),
        ("A1", "Roads:\n== Europe ==\n* [[M1]]\n{{Streetdis}}", True, True),
        ("Doctor Who", "A series. It has:\n* [[K9]]\n" + "More. " * 99 + "{{Tardis}}", True, False),
        ("List of moons", "This is a '''list of moons''':\n* [[Io]]\n{{Space}}", False, False),
        ("Nile", "'''Nile''' is a river. It has:\n* [[Blue Nile]]\n{{Rivers}}", True, False),
        ("Io", "'''Io''' is a moon. Near it:\n* [[Europa]]\n{{Stub}}", False, False),
    ],
)
def test_a_disambiguation_page_is_known_by_its_shape(name, text, is_categorised, expected):
    assert is_disambiguation(name, text, is_categorised, ()) == expected


@any_pieces
@pytest.mark.parametrize("only_with_article", [False, True])
def test_wikidatas_rdf_gives_items_alone(imported, unit_bytes, only_with_article):
    more = HEAD + (
        'wd:Q5 rdfs:label "Spandau"@en .\nwd:P17 rdfs:label "country"@en .\n'
        'wd:Q64 wdt:P1082 "+3755251"^^xsd:decimal .\n'
        'wd:Q64 wdt:P571 "1237-10-28T00:00:00Z"^^xsd:dateTime .\n'
        "wd:Q64 <http://www.wikidata.org/prop/P17> wds:Q64-1 .\n"
        "wds:Q64-1 a <http://wikiba.se/ontology#BestRank> .\n"
        "<https://de.wikiquote.org/wiki/Spandau> <http://schema.org/about> wd:Q5 .\n"
    )
    options = {"unit_bytes": unit_bytes, "only_with_article": only_with_article}
    kb = imported(PUBLISHED / "truthy.nt", ("more.ttl", more), **options)
    assert titles(kb) == {"Q64": "Berlin"} | ({} if only_with_article else {"Q5": "Spandau"})
    assert (kb.entities["Q64"]["types"], kb.entities["Q64"]["popularity"]) == ([], 1)
    assert kb.values == {
        ("Q64", "P1082", "3755251", ""),
        ("Q64", "P571", "1237-10-28", "Gregorian"),
    }
    assert (kb.links, kb.labels) == (set(), {"P17": "country"})


@any_pieces
def test_an_obsolete_term_gives_its_names_to_its_replacement(imported, unit_bytes):
    more = HEAD + (
        'obo:X_1 obo:IAO_0000115 "OBSOLETE." .\nobo:X_3 rdfs:label "cell suicide" .\n'
        'obo:X_3 obo:IAO_0100001 "X:1" .\nobo:X_4 rdfs:label "gone" .\n'
        "obo:X_4 owl:deprecated true .\n"
    )
    kb = imported(PUBLISHED / "obo-xl.ttl", ("more.ttl", more), unit_bytes=unit_bytes)
    assert titles(kb) == {"obo:X_2": "apoptotic process", "http://a.example/c_1": "maize"}
    assert kb.entities["obo:X_2"]["abstract"] == ""
    assert {("apoptosis", "obo:X_2"), ("cell suicide", "obo:X_2")} <= set(kb.aliases)


@any_pieces
def test_labels_are_chosen_by_language_wherever_they_stand(imported, unit_bytes):
    turtle = HEAD + (
        ':alt xl:literalForm "Kukuruz"@de .\n:en xl:literalForm "maize"@en .\n'
        ':it xl:literalForm "granturco"@it .\n:de xl:literalForm "Mais"@de .\n'
        ':unused xl:literalForm "Hafer"@de .\n:corn xl:altLabel :alt .\n'
        ":corn xl:prefLabel :en, :it, :de .\n"
        ':oak rdfs:label "oak"@en .\n:oak rdfs:comment "A longer English text."@en .\n'
        ':oak rdfs:label "Eiche"@de .\n:oak rdfs:comment "Ein Baum."@de .\n'
        ':rye rdfs:label "segale"@it .\n'
    )
    kb = imported(("a.ttl", turtle), languages=("de", "en"), unit_bytes=unit_bytes)
    assert (kb.units > 1) == (unit_bytes == 30)
    assert titles(kb) == {"corn": "Mais", "oak": "Eiche", "rye": "segale"}
    assert {name for name, _ in kb.aliases} == {"Kukuruz", "maize", "oak"}
    assert kb.entities["http://x.org/oak"]["abstract"] == "Ein Baum."


def test_literals_of_rdf_are_values(imported):
    turtle = HEAD + (
        ':a rdfs:label "A"; dbo:wikiPageID 5; dbo:postalCode "01067"; dbo:motto "Ja"@de, "Yes"@en;'
        ' dbo:area "328.8"^^<http://dbpedia.org/datatype/squareKilometre>;'
        ' dbo:at "Point(13.7 51.05)"^^<http://www.opengis.net/ont/geosparql#wktLiteral> .'
    )
    assert {row[1:] for row in imported(("a.ttl", turtle)).values} == {
        ("postalCode", "01067", ""),
        ("motto", "Yes", ""),
        ("area", "328.8", "square kilometre"),
        ("at.latitude", "51.05", ""),
        ("at.longitude", "13.7", ""),
    }


def test_literals_of_wikidata_are_values(imported):
    def statement(kind, value, rank="normal", **more):
        return {"rank": rank, "mainsnak": {"datavalue": {"type": kind, "value": value}, **more}}

    def amount(text, unit, rank="normal"):
        unit = unit if unit == "1" else f"http://www.wikidata.org/entity/{unit}"
        return statement("quantity", {"amount": text, "unit": unit}, rank)

    def time(text, precision):
        return statement("time", {"time": f"{text}T00:00:00Z", "precision": precision})

    claims = {
        "P1": [amount("+891.1", "Q712226"), amount("-3", "1"), amount("+1", "1", "deprecated")],
        "P2": [amount("+4.2", "Q531")],
        "P3": [time("+1237-01-01", 9), time("+00000001980-03-03", 11), time("+1900-00-00", 7)],
        "P4": [time("-0044-03-00", 10.0)],
        "P5": [statement("string", "007"), statement("string", "a.jpg", datatype="commonsMedia")],
        "P6": [statement("monolingualtext", {"language": c, "text": c}) for c in ("en", "fr")],
        "P7": [statement("globecoordinate", {"latitude": 52.5, "longitude": 13})],
    }
    items = [("Q64", "Berlin", claims), ("Q531", "light-year", {})]
    lines = [
        json.dumps({"type": "item", "id": id, "labels": {"en": {"value": name}}, "claims": claims})
        for id, name, claims in items
    ]
    assert {row[1:] for row in imported(("all.json", "\n".join(lines))).values} == {
        ("P1", "891.1", "km2"),
        ("P1", "-3", ""),
        ("P2", "4.2", "light-year"),
        ("P3", "1237", ""),
        ("P3", "1980-03-03", ""),
        ("P4", "-0044-03", ""),
        ("P5", "007", ""),
        ("P6", "en", ""),
        ("P7.latitude", "52.5", ""),
        ("P7.longitude", "13", ""),
    }


@pytest.mark.parametrize("name", ["wiki.xml", "wikidata.json", "truthy.nt"])
def test_a_plain_dump_that_is_cut_short_is_refused(imported, name):
    with pytest.raises(KbError, match=f"{name} is cut short"):
        imported((name, (PUBLISHED / name).read_bytes()[:-40]))


def test_many_unreadable_records_stop_a_build():
    check_readable({"items": 1000, UNREADABLE: 100})
    with pytest.raises(KbError, match="200 of the dumps' 1,200 records"):
        check_readable({"items": 1000, UNREADABLE: 200})


def test_dbpedias_of_two_languages_are_refused(imported):
    lines = [
        f'<http://{host}dbpedia.org/resource/Rat> rdfs:label "Rat" .\n' for host in ("", "de.")
    ]
    with pytest.raises(KbError, match=r"de\.wikipedia\.org and en\.wikipedia\.org"):
        imported(("a.ttl", HEAD + "".join(lines)))


@any_pieces
def test_a_property_of_rdf_has_the_datatype_that_all_its_literals_have(imported, unit_bytes):
    turtle = HEAD + (
        ':a rdfs:label "A" .\n:a dbo:zip "6667" .\n:a dbo:size 5 .\n:a dbo:motto "Yes"@en .\n'
        ':a dbo:built "1900"^^xsd:gYear .\n:a dbo:born "1900"^^xsd:gYear .\n:a dbo:mixed 5 .\n'
        ':a dbo:born "1900-05-06"^^xsd:date .\n:a dbo:mixed "five" .\n'
        ':a wdt:P571 "1781-01-01T00:00:00Z"^^xsd:dateTime .\n'
    )
    kb = imported(("a.ttl", turtle), unit_bytes=unit_bytes)
    declared = {"zip": "code", "size": "number", "motto": "text", "built": "year"}
    assert kb.datatypes == declared | {"born": "date", "P571": "date"}
    assert ("http://x.org/a", "P571", "1781", "") in kb.values
