import gzip
import json


def item(id, labels, claims=(), article=None, **more):
    def statement(value, rank="normal"):
        value = {"entity-type": "item", "numeric-id": int(value[1:])}
        return {"mainsnak": {"snaktype": "value", "datavalue": {"value": value}}, "rank": rank}

    return {
        "type": "item",
        "id": id,
        "labels": {code: {"language": code, "value": text} for code, text in labels.items()},
        "claims": {prop: [statement(*rest)] for prop, *rest in claims}
        | {"P1": [{"mainsnak": {"snaktype": "novalue"}}]},
        "sitelinks": {"enwiki": {"title": article}} if article else [],
    } | more


ITEMS = [
    item(
        "Q64",
        {"en": "Berlin", "it": "Berlino", "ru": "Берлин"},
        [("P31", "Q515"), ("P17", "Q183"), ("P131", "Q183", "deprecated")],
        "Berlin (city)",
        descriptions={"en": {"value": "capital"}},
        aliases={"en": [{"value": "Spree-Athen"}]},
    ),
    item("Q183", {"mul": "Germany"}),
    item("Q515", {"en": "city"}, [("P279", "Q486972")]),
    item("Q9", {"en": "Berlin"}, [("P31", "Q4167410")], "Berlin"),
    {"type": "property", "id": "P17", "labels": {"en": {"value": "country"}}, "claims": {}},
]
TEXT = "[\n" + ",\n".join(map(json.dumps, ITEMS)) + "\n]\n"
DUMP = "all.json.gz", gzip.compress(TEXT.encode())


def test_items_give_names_types_and_links_in_the_chosen_languages(imported):
    kb = imported(DUMP, languages=("it", "en"))
    assert {id: e["title"] for id, e in kb.entities.items()} == {
        "Q64": "Berlino",
        "Q183": "Germany",
        "Q515": "city",
    }
    assert (kb.entities["Q64"]["abstract"], kb.entities["Q64"]["types"]) == ("capital", ["Q515"])
    assert set(kb.aliases) == {("Berlin", "Q64"), ("Spree-Athen", "Q64")}
    assert kb.links == {("Q64", "Q183", "P17")}
    assert kb.taxonomy == {("Q515", "Q486972")}
    assert kb.labels == {"P17": "country"}


def test_an_array_on_one_line_is_read_whole(imported):
    kb = imported(("subset.json", json.dumps([*ITEMS, 7])))
    assert (list(kb.entities), kb.counts["unreadable records"]) == (["Q183", "Q515", "Q64"], 1)


def test_items_without_an_article_can_be_left_out(imported):
    kb = imported(DUMP, only_with_article=True)
    assert (list(kb.entities), kb.taxonomy) == (["Q64"], {("Q515", "Q486972")})


def test_wikipedia_merges_under_wikidata_ids(imported, wiki):
    pages = {
        "Berlin (city)": "Berlin is a large city. [[Category:Cities]]",
        "BER": "-> Berlin (city)",
        "Berlin": "May refer to many things. {{unknown template}}",
        "Q183": "A bus to [[BER|town]].",
    }
    kb = imported(("wiki.xml", wiki(pages)), DUMP, ("views", "en BER 9 0\n"))
    assert list(kb.entities) == ["Q183", "Q183_", "Q515", "Q64"]
    assert kb.entities["Q64"] == {
        "id": "Q64",
        "title": "Berlin",
        "abstract": "Berlin is a large city.",
        "types": ["Category:Cities", "Q515"],
        "popularity": 10,
    }
    assert kb.aliases["town", "Q64"] == 1
    assert ("Q183_", "Q64", "") in kb.links


def test_a_bad_line_is_counted_and_the_rest_is_read(imported):
    kb = imported(("all.json", TEXT.replace('"Germany"', '"Germany')), unit_bytes=200)
    assert (list(kb.entities), kb.counts["unreadable records"]) == (["Q515", "Q64"], 1)


def test_the_wikidata_sample(imported, data):
    kb = imported(data / "formats/wikidata-json")
    assert kb.counts == {"items": 55, "properties and lexemes": 46}
    assert kb.entities["Q8"]["types"] == ["Q331769", "Q9415"]


def claim(kind, value, rank="normal", **more):
    return {"rank": rank, "mainsnak": {"datavalue": {"type": kind, "value": value}, **more}}


def with_claims(imported, claims):
    items = [item("Q64", {"en": "Berlin"}) | {"claims": claims}, *ITEMS[1:3]]
    return imported(("all.json", json.dumps(items)))


def test_a_preferred_statement_outranks_the_others(imported):
    def thing(id, rank="normal"):
        return claim("wikibase-entityid", {"entity-type": "item", "id": id}, rank)

    claims = {
        "P17": [thing("Q515"), thing("Q183", "preferred")],
        "P31": [thing("Q183"), thing("Q515", "preferred")],
        "P6": [thing("Q183"), {"rank": "preferred", "mainsnak": {"snaktype": "novalue"}}],
        "P281": [claim("string", "1000"), claim("string", "10115", "preferred")],
    }
    kb = with_claims(imported, claims)
    assert kb.entities["Q64"]["types"] == ["Q515"]
    assert {link[1:] for link in kb.links if link[0] == "Q64"} == {
        ("Q183", "P17"),
        ("Q515", "P17.outranked"),
        ("Q183", "P31.outranked"),
        ("Q183", "P6.outranked"),
    }
    assert {row[1:3] for row in kb.values} == {("P281", "10115"), ("P281.outranked", "1000")}


def test_datatypes_and_unusual_calendars_are_kept(imported):
    def time(text, precision, calendar):
        model = f"http://www.wikidata.org/entity/{calendar}"
        value = {"time": f"+{text}T00:00:00Z", "precision": precision, "calendarmodel": model}
        return claim("time", value)

    julian, gregorian = "Q1985786", "Q1985727"
    days = [time(day, 11, julian) for day in ("1237-10-28", "1799-05-26")]
    days += [time(day, 11, gregorian) for day in ("1500-02-03", "1900-02-03")]
    claims = {
        "P1": [*days, time("1700-00-00", 9, julian)],
        "P2": [claim("string", "6667", datatype="external-id")],
        "P3": [claim("string", "https://berlin.de", datatype="url")],
        "P4": [claim("monolingualtext", {"language": "en", "text": "B1"})],
        "P5": [claim("quantity", {"amount": "+1999", "unit": "1"})],
    }
    kb = with_claims(imported, claims)
    assert kb.datatypes == {"P1": "date", "P2": "code", "P3": "text", "P4": "text", "P5": "number"}
    assert {row[2:] for row in kb.values if row[1] == "P1"} == {
        ("1237-10-28", ""),
        ("1799-05-26", "Julian"),
        ("1500-02-03", "Gregorian"),
        ("1900-02-03", ""),
        ("1700", ""),
    }


def test_a_language_finds_its_edition_under_another_code(imported):
    oslo = item("Q585", {"nb": "Oslo"}, sitelinks={"nowiki": {"title": "Oslo"}})
    kb = imported(("all.json", json.dumps(oslo)), languages=("nb",), only_with_article=True)
    assert (list(kb.entities), kb.wikis) == (["Q585"], ["no.wikipedia.org"])
