import bz2

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.errors import KbError
from tablelink.kb.sources.dumps import wikitext

PAGES = {
    "Paris": "{{Infobox|river=[[Seine]]}}'''Paris''' is on the [[seine#Course|river]].\n"
    "<!-- [[Texas]] -->[[Category:Capital cities|P]] [[fr:Paris]] [[:Category:Rivers]]",
    "Seine": "A river in [[Paris]], the [[City of Light|''City'' of Light]]. [[Paris]]ian.",
    "Paris, Texas": "A city. {{italic disambiguation}}",
    "Texas": "A state.",
    "City of Light": "-> Lutetia",
    "Lutetia": "-> Paris",
    "Paris (disambiguation)": "* [[Paris, Texas]], a city in [[Texas]]\n{{Disambiguation|geo}}",
    "Talk:Paris": "[[Texas]]",
}


def test_articles_redirects_and_disambiguation_pages(imported, wiki):
    kb = imported(("wiki.xml", wiki(PAGES)))
    assert list(kb.entities) == ["Paris", "Paris,_Texas", "Seine", "Texas"]
    assert kb.entities["Paris"]["types"] == ["Category:Capital_cities"]
    assert kb.links == {("Paris", "Seine", "river"), ("Seine", "Paris", "")}
    assert kb.aliases == {
        ("Paris", "Paris"): 1,
        ("Parisian", "Paris"): 1,
        ("City of Light", "Paris"): 1,
        ("Lutetia", "Paris"): 0,
        ("Paris", "Paris,_Texas"): 0,
        ("Seine", "Seine"): 1,
        ("river", "Seine"): 1,
    }


def test_another_edition_uses_its_own_namespaces_templates_and_views(imported, wiki):
    pages = {"Köln": "Stadt. [[Kategorie:Ort]]", "A": "{{Begriffsklärung}}", "B": "{{BKL}}"}
    hourly = "de K%C3%B6ln 5 0\nde.m Köln 2 0\nde.b Köln 70 0\nde.m.d Köln 70 0\nen Köln 70 0\n"
    daily = "de.wikipedia Köln 123 desktop 10 A4B6\nde.wikibooks Köln null mobile-web 70 A70\n"
    kb = imported(
        ("wiki.xml", wiki(pages, "de", "Kategorie")),
        ("pageviews-20240101-000000", hourly),
        ("pageviews-20240102-user", daily),
        disambiguation_templates=("BKL",),
    )
    assert list(kb.entities.values()) == [
        {"id": "Köln", "title": "Köln", "abstract": "Stadt.", "types": ["Category:Ort"]}
        | {"popularity": 17}
    ]


def test_two_editions_are_refused(imported, wiki):
    with pytest.raises(KbError, match="dewiki and enwiki"):
        imported(("a.xml", wiki(PAGES)), ("b.xml", wiki(PAGES, "de")))


@pytest.mark.parametrize("dump", [("wiki.xml", bytes), ("wiki.xml.bz2", bz2.compress)])
def test_units_give_the_same_kb_as_one_pass(imported, wiki, dump):
    file = dump[0], dump[1](wiki(PAGES).encode())
    whole, split = imported(file), imported(file, unit_bytes=150)
    assert split.units > 3
    assert vars(split) | {"units": 1} == vars(whole)


def test_an_external_entity_is_never_read(imported, wiki, tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE mediawiki [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    xml = wiki({"Good": "Text.", "Bad": "X"}).replace(">X<", ">&x;<").replace("Category", "&x;")
    kb = imported(("wiki.xml", doctype + xml))
    assert "hidden" not in repr(kb)
    assert kb.counts == {"articles": 1, "unreadable records": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{A|b={{c}}}}\n'''X''' ({{IPA|x}}; born 1{{ndash}}2) is [[a|b]].", "X (born 1–2) is b."),
        ("[[Bild:a.jpg|thumb|A [[b]] c]]X<ref>r</ref><ref name=a/> is.\n== H ==\nNo.", "X is."),
        (":''Not this.''\n{|\n| cell\n|}\nX &amp; [http://a.org Y] use .NET.", "X & Y use .NET."),
        ("'''柏林'''（{{IPA|x}}）是-{zh-hans:首都;zh-hant:首府}-。", "柏林是首都。"),
        ("word " * 200, ("word " * 100).strip()),
    ],
)
def test_an_abstract_is_the_plain_opening_text(text, expected):
    assert wikitext.abstract(wikitext.lead_section(text), frozenset()) == expected


@given(st.lists(st.sampled_from([*"a |\n:=<>", "[[", "]]", "{{", "}}", "{|", "|}", "<ref>", "-{"])))
def test_broken_markup_leaves_no_template_in_an_abstract(parts):
    assert "secret" not in wikitext.abstract("{{box|secret}}" + "".join(parts), frozenset())


def test_the_wikipedia_samples(imported, data):
    kb = imported(data / "formats/mediawiki-xml")
    assert kb.entities["Alaska"]["abstract"].startswith("Alaska is a U.S. state situated in")
    assert ("AssistiveTechnology", "Assistive_technology") in kb.aliases
    assert kb.counts["disambiguation pages"] == 8
    assert not [e for e in kb.entities.values() if "{{" in e["abstract"] or "[[" in e["abstract"]]
    berlin = imported(data / "formats/mediawiki-xml-zh").entities["柏林"]
    assert berlin["abstract"].startswith("柏林（Berlin）是德意志聯邦共和國首都")
