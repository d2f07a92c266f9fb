"""What the review page asks of the server. The page itself is tested in report/test_page.py."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import read_corrections
from tablelink.pipeline.cli import main
from tablelink.review.report.given import given_corrections
from tablelink.review.server.app import create_app
from tablelink.review.server.review_routes import review_routes
from tablelink.runs.finished import run_index
from tablelink.runs.output.results import open_results


class Client:
    def __init__(self, url):
        self.url = url
        with urlopen(url) as page:
            self.storage = re.search(r'"storage":"(\w+)"', page.read().decode())[1]

    def ask(self, path, body=None, headers=None, **query):
        data = None if body is None else json.dumps(body).encode()
        query = urlencode({"storage": self.storage} | query)
        with urlopen(Request(f"{self.url}/review/{path}?{query}", data, headers or {})) as response:
            return json.load(response)

    def names(self, query="", limit=100):
        return [p["name"] for p in self.ask("tables", query=query, below=0.8, limit=limit)["parts"]]

    def answer(self, part, at, entity, **options):
        mention = part["mentions"][at]
        line = {name: mention[name] for name in ("row", "col", "mention", "start")}
        line |= {"table_id": part["table_id"], "row_key": part["row_keys"][str(mention["row"])]}
        answer = {"line": line | {"others": []}, "replaces": mention.get("replaces")}
        return self.ask("answers", [answer | {"entity": entity}], **options)["refused"][0]


@pytest.fixture
def review(serving):
    with ExitStack() as stack:

        def start(folder, corrections=None):
            results = open_results(str(folder))
            routes = review_routes(
                results, run_index(results, None), given_corrections(results, corrections)
            )
            return Client(stack.enter_context(serving(create_app(routes))))

        yield start


@pytest.fixture
def names(tmp_path):
    def write(*names):
        (path := tmp_path / "t.jsonl").write_text(json.dumps({"id": "t", "rows": [*zip(names)]}))
        return path

    return write


def entities(path):
    return [line.entity for line in read_corrections(path).lines]


def test_answers_update_their_column_as_the_next_run_will(review, run_link, names, tmp_path):
    table = names("Chelsea", "Barcelona", "Liverpool", "Arsenal")
    client = review(run_link(table, "--method", "jhstabel").folder)
    before, clubs = client.ask("table", key=0), []
    for answers in (["Chelsea,_London", "Barcelona"], ["Chelsea_F.C.", "FC_Barcelona"]):
        for at, entity in enumerate(answers):
            client.answer(client.ask("table", key=0), at, entity)
        shown = client.ask("table", key=0)["mentions"][2]
        clubs.append({id: score for id, score, *_ in shown["candidates"]}["Liverpool_F.C."])
        listed = [id for id, *_ in before["mentions"][2]["candidates"]]
        assert [id for id, *_ in shown["candidates"]] == listed
    assert clubs[0] < clubs[1]

    fixes = tmp_path / "out.corrections.csv"
    links = run_link(table, "--method", "jhstabel", "--corrections", fixes).rows()
    [link] = [link for link in links if link["mention"] == "Liverpool"]
    assert shown["answer"] == link["entity_id"]
    assert shown["confidence"] == pytest.approx(link["confidence"], abs=0.002)

    # With the run's own answers withdrawn, the table is as it first was.
    client.ask("state")
    for at in (0, 1):
        client.answer(client.ask("table", key=0), at, "")
    assert entities(fixes) == []
    assert client.ask("table", key=0)["mentions"] == before["mentions"]
    assert client.ask("state")["warnings"] == []


def test_search_covers_headers_cells_and_entities_without_accents(review, run_link, pages):
    (pages / "x.csv").write_text("Łódź office,Note\nLisboa,Straße\n")
    client = review(run_link(pages).folder)
    assert client.names("lodz off") == client.names("strasse") == ["x"]
    assert client.names("munchen") == ["Football clubs and their grounds"]
    assert sorted(client.names("lisbon")) == ["Europe and the Caucasus", "x"]
    assert client.names("no such text") == []
    assert [found["id"] for found in client.ask("entities", text="münich b", limit=9)["found"]][
        :1
    ] == ["FC_Bayern_Munich"]

    assert [client.ask("entities", text="s", limit=n)["more"] for n in (10, 999)] == [True, False]

    listed = client.ask("tables", below=0.8, limit=100)["parts"]
    assert [part["open"] for part in listed] == sorted((p["open"] for p in listed), reverse=True)
    client.answer(client.ask("table", key=listed[-1]["key"]), 0, "NIL")
    assert client.names(limit=1) == [listed[0]["name"], listed[-1]["name"]]


def test_two_servers_and_an_editor_lose_none_of_each_others_answers(
    review, run_link, names, tmp_path
):
    by_hand = "table_id;row;col;entity;Why\nt;0;0;NIL;a typo\n"
    (fixes := tmp_path / "fixes.csv").write_text(by_hand)
    folder = run_link(names(*["Paris"] * 21), "--corrections", fixes).folder
    clients = review(folder), review(folder)
    part = clients[0].ask("table", key=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: clients[at % 2].answer(part, at, "Paris"), range(1, 21)))
    assert entities(fixes) == ["NIL", *["Paris"] * 20]
    assert read_corrections(fixes).lines[0].others == (("Why", "a typo"),)
    assert [file.read_text() for file in tmp_path.glob("*.bak*")] == [by_hand]

    fixes.write_text("table_id,row,col,entity\nt,5,0,Rome\nt,6,0,Roam\n")
    assert "the KB lacks 'Roam' (row 3)" in clients[0].ask("state")["warnings"][0]
    assert [m["given"] for m in clients[0].ask("table", key=0)["mentions"] if "given" in m] == [
        "Rome"
    ]

    fixes.write_text(broken := "table_id,row,col,entity\nt,five,0,Rome\n")
    with pytest.raises(HTTPError) as refusal:
        clients[1].answer(part, 1, "Paris")
    assert "fixes.csv, row 2" in json.load(refusal.value)["message"]
    assert fixes.read_text() == broken


def test_answers_stay_in_one_file_and_a_withdrawn_one_stays_withdrawn(
    review, run_link, names, tmp_path
):
    table, beside = names("Paris", "Rome"), tmp_path / "out.corrections.csv"
    client = review(folder := run_link(table).folder)
    for at in (0, 1):
        client.answer(client.ask("table", key=0), at, "NIL")
    with pytest.raises(InputError, match="holds answers already"):
        review(folder, str(tmp_path / "out.corections.csv"))

    run_link(table, "--corrections", copy := shutil.copy(beside, tmp_path / "copy.csv"))
    client.ask("state")
    client.answer(client.ask("table", key=0), 0, "")
    assert entities(copy) == ["NIL"]
    assert review(folder).ask("state")["warnings"] == []
    assert main(["report", str(folder)]) == 0
    assert (folder / "report.html").read_text("utf-8").count('"given":"NIL"') == 1


def test_bad_answers_are_refused_and_good_ones_outlive_the_folder(
    review, run_link, names, tmp_path
):
    folder, fixes = run_link(names("Paris", "Rome")).folder, tmp_path / "out.corrections.csv"
    client = review(folder)
    part = client.ask("table", key=0)
    assert client.answer(part, 0, "Par") == "the KB has no entity 'Par'"
    line = {"table_id": "t", "row": 0, "col": 0, "others": []}
    faults = [{"row": -1}, {"row": "0"}, {"col": None}, {"table_id": ""}, {"row": None}]
    for body in ({}, [1], *([{"line": line | fault, "entity": "NIL"}] for fault in faults)):
        with pytest.raises(HTTPError, match="400"):
            client.ask("answers", body)
    with pytest.raises(HTTPError, match="400"):
        client.ask("table", key=1)
    with pytest.raises(HTTPError, match="409"):
        client.ask("table", key=0, run="an earlier one")
    with pytest.raises(HTTPError, match="409"):
        client.answer(part, 0, "NIL", storage="another file's")
    with pytest.raises(HTTPError, match="403"):
        client.answer(part, 0, "NIL", headers={"Origin": "https://example.org"})
    assert not fixes.exists()
    with pytest.raises(InputError, match=r"give a local \.csv file"):
        review(folder, str(tmp_path / "fixes.xlsx"))

    shutil.rmtree(folder)
    assert "Answers are still saved" in client.ask("state")["warnings"][0]
    client.answer(part, 1, "NIL")
    assert entities(fixes) == ["NIL"]


def test_the_page_shows_other_tables_as_the_next_run_links_them(review, run_link, towns, tmp_path):
    rows = [["Old Pueblo"], ["Salem Market"], ["Eugene"]]
    tables = [{"id": id, "header": [id[:-1]], "rows": rows} for id in ("City1", "City2", "Ship1")]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, tables)))
    options = path, "--kb", towns, "--method", "jhstabel", "--columns", "0"
    client = review(run_link(*options).folder)

    def shown():
        return {p["table_id"]: p for p in (client.ask("table", key=key) for key in range(3))}

    assert not client.ask("tables", below=0.8, limit=9)["note"]
    assert client.answer(shown()["City1"], 0, "T5") is None
    assert "also teach" in client.ask("tables", below=0.8, limit=9)["note"]
    parts = shown()
    taught, other = (parts[id]["mentions"][0] for id in ("City2", "Ship1"))
    assert (taught["answer"], taught["updated"][0]) == ("T5", "NIL")
    assert taught["taught"] == ["T5", "Old Pueblo"] and "given" not in taught
    assert other["answer"] == "NIL" and "updated" not in other
    again = run_link(*options, "--corrections", tmp_path / "out.corrections.csv", output="again")
    for link in (link for link in again.rows() if link["table_id"] == "City2"):
        mention = parts["City2"]["mentions"][link["row"] - 1]
        assert mention["answer"] == (link["entity_id"] or "NIL")
        assert mention["confidence"] == pytest.approx(link["confidence"], abs=0.005)


def test_a_long_tables_other_parts_show_only_what_answers_moved(
    review, run_link, towns, tmp_path, monkeypatch
):
    for name in ("FEWEST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(f"tablelink.corpus.mentions.windows.{name}", 16)
    kinds = ["Old Pueblo,Arizona", "Salem,Oregon", "Portland,Maine", "Eugene,Oregon"]
    rows = (f"{kinds[n % 4]},client {n}\n" for n in range(60))
    (path := tmp_path / "t.csv").write_text("".join(["City,State,Client\n", *rows]))
    client = review(run_link(path, "--kb", towns, "--method", "jhstabel", "--columns", "0").folder)
    parts = [client.ask("table", key=key) for key in range(4)]
    at = [mention["mention"] for mention in parts[0]["mentions"]].index("Old Pueblo")
    assert client.answer(parts[0], at, "T5") is None
    for key in (1, 2, 3):
        pairs = zip(parts[key]["mentions"], client.ask("table", key=key)["mentions"], strict=True)
        for before, after in pairs:
            if before["mention"] == "Old Pueblo":
                assert after["answer"] == "T5" and after["taught"] == ["T5", "Old Pueblo"]
            else:
                assert after["answer"] == before["answer"] and "updated" not in after
