"""`tablelink link-text`, and training for it, through real Beam runs."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main

PLANETS, METALS = ("Venus", "Mars", "Jupiter"), ("Gold", "Iron", "Lead")


@pytest.fixture(scope="module")
def kb(examples, tmp_path_factory):
    """The example KB, and two pages that link to all of the planets and all of the metals."""
    folder = shutil.copytree(examples / "kb", tmp_path_factory.mktemp("linked") / "kb")
    pages = {"Sky": [*PLANETS, "Mercury_(planet)"], "Mine": [*METALS, "Mercury_(element)"]}
    with open(folder / "links.csv", "a") as file:
        file.writelines(f"{page},{target},\n" for page in pages for target in pages[page])
    return folder


@pytest.fixture
def link_text(kb, tmp_path):
    def run(*given, output="out"):
        folder = tmp_path / output
        arguments = [*given, "--kb", kb, "--output", folder]
        assert main(["link-text", *map(str, arguments)]) == 0
        links = pq.read_table(folder / "links").sort_by(
            [(k, "ascending") for k in ("doc_id", "start")]
        )
        return links.to_pylist(), json.loads((folder / "manifest.json").read_text())

    return run


def post(user, name, entity="ignored"):
    mentions = [{"start": 7, "end": 7 + len(name), "entity": entity}]
    return {"id": f"{user} {name}", "user": user, "text": f"I love {name}", "mentions": mentions}


def write(path, *records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def answers(links):
    return {link["doc_id"]: link["entity_id"] for link in links}


@pytest.mark.parametrize("method", ["linden", "kauri", "prior"])
def test_each_format_is_linked_and_a_bad_record_is_set_aside(link_text, tmp_path, method):
    folder = write(tmp_path / "in" / "a.jsonl", post("ann", "Berlin"), {"id": "no text"}).parent
    (folder / "note.txt").write_text("We flew to Tokyo.")
    (folder / "table.csv").write_text("City\nRome\n")
    body = b"<p>A week in Lisbon.</p><table><tr><th>City<tr><td>Rome</table>"
    (folder / "crawl.warc").write_bytes(
        b"WARC/1.0\r\nWARC-Type: resource\r\nContent-Type: text/html\r\nWARC-Target-URI: "
        b"https://example.org/\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n" % (len(body), body)
    )
    links, manifest = link_text(folder, "--method", method)
    assert [(r["doc_id"], r["start"], r["end"], r["entity_id"]) for r in links] == [
        ("ann Berlin", 7, 13, "Berlin"),
        ("https://example.org/", 10, 16, "Lisbon"),
        ("note", 11, 16, "Tokyo"),
    ]
    [reject] = pq.read_table(tmp_path / "out" / "rejects").to_pylist()
    assert "a.jsonl" in reject["source"]
    assert {"documents": 3, "linked": 3, "rejects": 1}.items() <= manifest["totals"].items()


def test_places_in_a_long_document_count_from_its_start(link_text, tmp_path, monkeypatch):
    monkeypatch.setattr("tablelink.corpus.formats.running_text.PASSAGE", 50)
    monkeypatch.setattr("tablelink.runs.packing.BLOCK_CELLS", 8)
    text = "Then we went on to Tokyo by sea.\n" * 20
    (tmp_path / "long.txt").write_text(text)
    links, manifest = link_text(tmp_path / "long.txt")
    assert [link["start"] for link in links] == list(range(19, len(text), 33))
    assert manifest["totals"]["documents"] == 1


@pytest.mark.usefixtures("small_units")
def test_a_rerun_of_documents_links_only_the_changed_file(link_text, tmp_path):
    for name in ("Berlin", "Rome", "Tokyo"):
        write(tmp_path / "in" / f"{name}.jsonl", post("", name))
    link_text(tmp_path / "in")
    write(tmp_path / "in" / "Rome.jsonl", post("", "Madrid"), post("", "Bern"))
    links, manifest = link_text(tmp_path / "in")
    assert [link["entity_id"] for link in links] == ["Berlin", "Bern", "Madrid", "Tokyo"]
    assert manifest["this_run"]["mentions"] == 2


@pytest.mark.usefixtures("small_units")
def test_a_new_file_of_a_users_posts_relinks_that_user(link_text, tmp_path):
    folder = write(
        tmp_path / "in" / "1.jsonl", post("ann", "Mercury"), post("bob", "Mercury")
    ).parent
    write(folder / "2.jsonl", *(post("ann", name) for name in PLANETS))
    before, _ = link_text(folder, "--method", "kauri")
    unchanged, manifest = link_text(folder, "--method", "kauri")
    assert (unchanged, manifest["this_run"]["units"]) == (before, 0)

    write(folder / "3.jsonl", *(post("bob", name) for name in METALS))
    after, manifest = link_text(folder, "--method", "kauri")
    assert len(after) == manifest["totals"]["mentions"] == 8
    assert answers(before)["bob Mercury"] != answers(after)["bob Mercury"] == "Mercury_(element)"
    assert after[:4] == before[:4]

    (folder / "3.jsonl").unlink()
    assert link_text(folder, "--method", "kauri")[0] == before


@pytest.mark.parametrize("method", ["prior", "kauri"])
def test_texts_that_are_gone_are_kept_and_linked_with_new_ones(link_text, tmp_path, method):
    folder = write(tmp_path / "in" / "1.jsonl", post("ann", "Mercury")).parent
    write(folder / "2.jsonl", post("ann", "Gold"))
    link_text(folder, "--method", method)
    write(folder / "2.jsonl", *(post("ann", name) for name in PLANETS))
    clean, _ = link_text(folder, "--method", method, output="clean")
    (folder / "1.jsonl").unlink()
    assert link_text(folder, "--method", method, "--missing", "keep")[0] == clean


def test_users_links_are_the_same_however_the_work_is_shared(link_text, tmp_path, monkeypatch):
    for number, names in enumerate([*zip(PLANETS, METALS, strict=True), ("Mercury", "Mercury")]):
        posts = (post(f"user {user}", names[user % 2]) for user in range(12))
        write(tmp_path / "in" / f"{number}.jsonl", *posts)
    whole, _ = link_text(tmp_path / "in", "--method", "kauri")
    monkeypatch.setattr("tablelink.runs.splitting.SHORTEST_UNIT", 0)
    monkeypatch.setattr("tablelink.pipeline.link._SECONDS_PER_BUCKET", 0.005)
    shared, manifest = link_text(tmp_path / "in", "--method", "kauri", "--workers", 2, output="two")
    assert manifest["totals"]["units"] > 6
    assert answers(shared) == answers(whole)
    assert [answers(shared)[f"user {user} Mercury"] for user in range(12)] == 6 * [
        "Mercury_(planet)",
        "Mercury_(element)",
    ]
    assert [r["confidence"] for r in shared] == pytest.approx([r["confidence"] for r in whole])


@pytest.mark.parametrize("method", ["linden", "kauri"])
def test_a_trained_model_follows_its_labels(link_text, example_index, tmp_path, method):
    """These labels take a surname alone for nobody, or else for the one person who has it."""
    people = ["Lionel_Messi", "Marie_Curie", "Albert_Einstein", "Ridley_Scott", "Wim_Wenders"]
    cities = [post(city, city, city) for city in ("Berlin", "Rome", "Tokyo", "Madrid", "Bern")]
    new = write(tmp_path / "new.jsonl", post("a", "Gerrard"), post("b", "Lisbon"))
    for taught, expected in ((["NIL"] * 5, None), (people, "Steven_Gerrard")):
        labels = [post(p, p.split("_")[1], label) for p, label in zip(people, taught, strict=True)]
        file, model = (
            str(write(tmp_path / "labels.jsonl", *cities, *labels)),
            f"{tmp_path}/{expected}",
        )
        arguments = ["--method", method, "--set", file, file, example_index, "--output", model]
        assert main(["train", *arguments]) == 0
        links, _ = link_text(new, "--method", method, "--model", model)
        assert [link["entity_id"] for link in links] == [expected, "Lisbon"]


def test_liege_trains_on_labelled_lists_and_links_html_lists(example_index, run_link, tmp_path):
    lists = {"planets": PLANETS, "metals": METALS, "cities": ("Berlin", "Rome", "Bern", "Tokyo")}
    tables = [{"id": id, "header": [], "rows": [[n] for n in names]} for id, names in lists.items()]
    labels = [f"{id},{row},0,{n}" for id, names in lists.items() for row, n in enumerate(names)]
    (tmp_path / "gold.csv").write_text("\n".join(["table_id,row,col,entity", *labels]))
    given = [write(tmp_path / "lists.jsonl", *tables), tmp_path / "gold.csv", example_index]
    model = str(tmp_path / "model")
    assert main(["train", "--method", "liege", "--set", *map(str, given), "--output", model]) == 0
    (tmp_path / "page.html").write_text("<h1>Cities</h1><ul><li>Lisbon<li>Madrid<li>Yerevan</ul>")
    outcome = run_link(tmp_path / "page.html", "--lists", "--method", "liege", "--model", model)
    assert sorted(row["entity_id"] for row in outcome.rows()) == ["Lisbon", "Madrid", "Yerevan"]


def test_texts_without_labels_cannot_train(example_index, tmp_path, capfd):
    file = str(write(tmp_path / "bare.jsonl", {"id": 1, "text": "Rome"}))
    arguments = ["--set", file, file, example_index, "--output", str(tmp_path / "model")]
    assert main(["train", "--method", "linden", *arguments]) == 2
    assert "has no labels" in capfd.readouterr().err


@pytest.mark.parametrize(("name", "form"), [("a.txt", "%s"), ("a.jsonl", '{"text": "%s"}')])
def test_a_guessed_encoding_is_told_and_can_be_overruled(link_text, tmp_path, capfd, name, form):
    text = "Din Balinţ la Berlin, pe ruta germană."
    (path := tmp_path / name).write_bytes((form % text).encode("cp1250"))
    link_text(path, "--method", "prior")
    assert "give --encoding" in capfd.readouterr().out
    link_text(path, "--method", "prior", "--encoding", "cp1250")
    assert "give --encoding" not in capfd.readouterr().out
    assert pq.read_table(tmp_path / "out" / "texts")["text"].to_pylist() == [text]
