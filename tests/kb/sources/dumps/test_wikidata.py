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
