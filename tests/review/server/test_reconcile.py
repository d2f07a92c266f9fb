import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
import requests
from jsonschema import Draft7Validator
from referencing import Registry
from referencing.jsonschema import DRAFT7

from tablelink.pipeline.linker import Linker
from tablelink.review.server.app import create_app
from tablelink.review.server.reconcile import reconcile_routes


def salem(state):
    return {"query": "Salem", "properties": [{"pid": "state", "v": state}]}


def ask(service, *queries):
    batch = {f"q{number}": query for number, query in enumerate(queries)}
    response = requests.post(service, {"queries": json.dumps(batch)})
    assert list(response.json()) == list(batch), response.text
    return [answer["result"] for answer in response.json().values()]


def ids(result):
    return [each["id"] for each in result]


def extend(service, entities, *properties):
    query = {"ids": entities, "properties": list(properties)}
    return requests.post(service, {"extend": json.dumps(query)}).json()


def test_a_property_tells_namesakes_apart_and_only_a_sure_link_is_a_match(service):
    values = "Oregon", ["Massachusetts"], {"id": "Q771", "name": "Massachusetts"}
    *told, untold, unknown = ask(service, *map(salem, values), {"query": "Salem"}, {"query": "Xq"})
    assert [ids(result)[0] for result in told] == ["T1", "T2", "T2"]
    matches = [ids(each for each in result if each["match"]) for result in told]
    assert matches == [["T1"], ["T2"], ["T2"]]
    assert told[0][0]["type"] == [{"id": "Town", "name": "Town"}]
    assert told[0][0]["description"] == "The capital of Oregon."
    assert {"T1", "T2"} <= set(ids(untold))
    assert not any(each["match"] for each in untold)
    assert unknown == []


def test_a_property_is_suggested_by_its_label(serving, tmp_path):
    (tmp_path / "entities.csv").write_text("id,title,P17\nQ1,Tucson,USA\n")
    (tmp_path / "property_labels.csv").write_text("property,label\nP17,country\n")
    with serving(create_app(reconcile_routes(Linker(tmp_path), "Towns"))) as url:
        found = requests.get(f"{url}/reconcile/suggest/property", {"prefix": "coun"}).json()
    assert found["result"] == [{"id": "P17", "name": "country"}]


def test_a_query_scores_the_same_in_any_batch_and_for_four_clients_at_once(service):
    queries = [salem("Oregon"), {"query": "Portland"}, salem("Maine"), {"query": "Tuscon"}]
    alone = [ask(service, query)[0] for query in queries]
    with ThreadPoolExecutor(4) as clients:
        batches = list(clients.map(lambda n: ask(service, *queries[n:], *queries), range(4)))
    assert [batch[-4:] for batch in batches] == [alone] * 4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"type": "Person"}, {"P1"}),
        ({"type": "Place"}, {"T8"}),
        ({"type": ["Person", "Town"]}, {"P1", "T8"}),
        ({"type": ["Person", "Unknown"]}, {"P1"}),
        ({"type": ["Place", "Town"], "type_strict": "all"}, {"T8"}),
        ({"type": ["Person", "Town"], "type_strict": "all"}, set()),
        ({"type": "tablelink:entity"}, {"P1", "T8"}),
        ({"type": "Unknown"}, set()),
    ],
)
def test_types_take_in_those_below_them(service, options, expected):
    assert set(ids(ask(service, {"query": "Eugene", **options})[0])) == expected


def test_a_query_may_be_an_id_or_only_values_and_has_a_limit(service):
    values = [{"pid": "zip", "v": "01970"}], [{"pid": "state", "v": "Oregon"}]
    by_id, by_zip, by_state, one, empty = ask(
        service,
        {"query": "T4"},
        *({"properties": each} for each in values),
        {"query": "Salem", "limit": 1},
        {"query": " "},
    )
    assert [(result[0]["id"], result[0]["match"]) for result in (by_id, by_zip, by_state)] == [
        ("T4", True),
        ("T2", True),
        ("T1", False),
    ]
    assert (len(by_state), len(one), empty) == (3, 1, [])


def test_suggestions(service):
    def suggest(kind, prefix, **more):
        url = f"{service}/suggest/{kind}"
        return ids(requests.get(url, {"prefix": prefix, **more}).json()["result"])

    assert suggest("entity", "portl") == ["T3", "T4"]
    assert suggest("entity", "portl", cursor=1) == ["T4"]
    assert suggest("type", "PL") == ["Place"]
    assert suggest("property", "pop") == ["population"]
    assert suggest("property", "ne") == ["near"]


def test_extension_gives_values_their_types_and_links_as_entities(service):
    names = ["zip", "population", "founded", "near", "types", "unknown"]
    answer = extend(service, ["T1", "gone"], *({"id": name} for name in names))
    assert ids(answer["meta"]) == names
    assert answer["rows"]["gone"] == {name: [] for name in names}
    assert list(answer["rows"]["T1"].values()) == [
        [{"str": "97301"}],
        [{"int": 175535}],
        [{"date": "1842-02-01T00:00:00Z"}],
        [{"id": "T3", "name": "Portland"}, {"id": "T8", "name": "Eugene"}],
        [{"str": "Town"}],
        [],
    ]
    first_id = {"id": "near", "settings": {"limit": "1", "content": "id"}}
    assert extend(service, ["T1"], first_id)["rows"] == {"T1": {"near": [{"str": "T3"}]}}


def test_the_properties_proposed_are_those_that_the_type_has(service):
    def proposed(kind):
        return set(ids(requests.get(f"{service}/properties", {"type": kind}).json()["properties"]))

    assert proposed("Firm") == {"state", "abstract", "types"}
    assert proposed("Place") == proposed("tablelink:entity") > {"zip", "near"}


def test_an_overlong_cell_costs_only_its_own_answer(service):
    essay = "Salem é " * 100_000
    *answers, none = ask(service, "Tucson", salem([essay]), salem(["Oregon"] * 99), essay)
    assert ([result[0]["name"] for result in answers], none) == (["Tucson", "Salem", "Salem"], [])


@pytest.mark.parametrize("id", ["AT&T", "C++", "A B", "50%", "x=1&id=AT"])
def test_a_preview_finds_an_id_however_a_client_escapes_it(id, firms):
    template = requests.get(firms).json()["preview"]["url"]
    # The first is JavaScript's encodeURI, which OpenRefine uses.
    for escaped in (quote(id, safe=";,/?:@&=+$!*'()#"), quote(id, safe=""), quote_plus(id)):
        page = requests.get(template.replace("{{id}}", escaped))
        assert f"<small>{escape(id)}</small>" in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium on PATH")
def test_a_browser_previews_an_id_with_a_hash(firms):
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for id in ("C#", "http://example.org/kb#Acme"):
            page = browser.new_page()
            page.goto(f"{firms}/preview?id={id}", wait_until="commit")
            page.wait_for_url(lambda url: "%23" in url)
            assert page.text_content("small") == id


def test_a_preview_shows_the_kbs_text_as_text(service):
    template = requests.get(service).json()["preview"]["url"]
    page = requests.get(template.replace("{{id}}", "T7"))
    assert "&lt;b&gt;Inc" in page.text and "&lt;script&gt;" in page.text and "Maine" in page.text
    assert "X-Frame-Options" not in page.headers
    assert requests.get(template.replace("{{id}}", "gone")).status_code == 404


def test_jsonp_takes_only_the_name_of_a_function(service):
    headers = {"Referer": "http://localhost:3333/"}
    text = requests.get(service, {"callback": "f1"}, headers=headers).text
    assert json.loads(text.removeprefix("/**/f1(")[:-1]) == requests.get(service).json()
    assert requests.get(service, {"callback": "alert(1)"}, headers=headers).status_code == 400


@pytest.mark.parametrize(
    ("form", "status"),
    [
        ({}, 400),
        ({"queries": "{"}, 400),
        ({"queries": "[" * 5000}, 400),
        ({"queries": []}, 400),
        ({"queries": {"q": 1}}, 400),
        ({"queries": {"q": {}}}, 400),
        ({"queries": {"q": {"query": ["a"]}}}, 400),
        ({"queries": {"q": {"query": "a", "limit": -1}}}, 400),
        ({"queries": {"q": {"query": "a", "type": [1]}}}, 400),
        ({"queries": {"q": {"query": "a", "properties": [{"v": 1}]}}}, 400),
        ({"queries": dict.fromkeys(range(201), "a")}, 413),
        ({"extend": {"ids": "T1", "properties": []}}, 400),
        ({"extend": {"ids": ["T1"] * 5001, "properties": []}}, 413),
    ],
)
def test_a_bad_request_is_told_why(service, form, status):
    fields = {key: v if isinstance(v, str) else json.dumps(v) for key, v in form.items()}
    response = requests.post(service, fields)
    assert (response.status_code, response.json()["status"]) == (status, "error")


def test_every_response_fits_the_specs_schemas(service):
    if not (folder := os.environ.get("RECONCILIATION_SCHEMAS")):
        pytest.skip("set RECONCILIATION_SCHEMAS to 0.2/schemas of reconciliation-api/specs")
    schemas = {path.stem: json.loads(path.read_text()) for path in Path(folder).glob("*.json")}
    registry = Registry().with_resources(
        (schema["$id"], DRAFT7.create_resource(schema)) for schema in schemas.values()
    )
    fields = ("zip", "population", "founded", "near", "abstract")
    batch = {"queries": json.dumps({"a": salem("Oregon"), "b": {"query": "Xq"}})}
    responses = {
        "manifest": requests.get(service).json(),
        "reconciliation-result-batch": requests.get(service, batch).json(),
        "suggest-entities-response": requests.get(f"{service}/suggest/entity?prefix=s").json(),
        "suggest-types-response": requests.get(f"{service}/suggest/type?prefix=t").json(),
        "suggest-properties-response": requests.get(f"{service}/suggest/property?prefix=z").json(),
        "data-extension-response": extend(service, ["T1", "P1"], *({"id": f} for f in fields)),
    }
    for name, response in responses.items():
        Draft7Validator(schemas[name], registry=registry).validate(response)
