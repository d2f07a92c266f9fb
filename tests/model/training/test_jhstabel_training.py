import csv
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from tablelink.common.errors import ModelError
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import search
from tablelink.kb.resolve import resolve_kb
from tablelink.model.tables.jhstabel.settings import PRESETS
from tablelink.model.training import table_model, trees
from tablelink.model.training.hyperlinks import OwnLinks
from tablelink.model.training.sets import HYPERLINKS, LabelledSet, read_labelled
from tablelink.pipeline.cli import main

QUICK = {"first_trees": 30, "joint_trees": 30, "matcher_epochs": 1, "global_epochs": 1}
CITIES = ["Paris", "Athens", "Chicago", "Atlantis"]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, example_index):
    """A user to whom Paris and Athens are always the American towns."""
    folder = tmp_path_factory.mktemp("labelled")
    entities = ["Paris,_Texas", "Athens,_Georgia", "Chicago", "NIL"]
    tables = [
        {"id": f"t{n}", "header": ["Depot"], "rows": [[c] for c in CITIES]} for n in range(150)
    ]
    (folder / "tables.jsonl").write_text("\n".join(map(json.dumps, tables)))
    with (folder / "labels.csv").open("w") as file:
        rows = [
            (t["id"], row + 1, 0, entity) for t in tables for row, entity in enumerate(entities)
        ]
        csv.writer(file).writerows([("table_id", "row", "col", "entity"), *rows])
    return [str(folder / "tables.jsonl"), str(folder / "labels.csv"), example_index]


def sets(labelled):
    return [LabelledSet(*labelled[:2], Index.open(labelled[2]))]


def accuracy(labelled, output, capsys, *options):
    tables, labels, kb = labelled
    assert (
        main(["link", tables, "--kb", kb, "--targets", labels, "--output", str(output), *options])
        == 0
    )
    capsys.readouterr()
    assert main(["evaluate", labels, str(output)]) == 0
    return json.loads(capsys.readouterr().out)["micro"]


def test_going_on_from_the_shipped_model_learns_a_users_habits(labelled, tmp_path, capsys):
    model = str(tmp_path / "model")
    assert main(["train", "--set", *labelled, "--from", "shipped", "--output", model]) == 0
    printed = capsys.readouterr().out
    assert (before := accuracy(labelled, tmp_path / "before", capsys)) < 1
    assert f"on 120 mentions: {before:.3f} before (the shipped model), 1.000 after" in printed
    assert accuracy(labelled, tmp_path / "after", capsys, "--model", model) == 1


def test_an_interrupted_run_resumes_and_ends_with_the_same_model(
    labelled, tmp_path, monkeypatch, capsys
):
    settings = replace(PRESETS["default"], **QUICK, sure=2, settled_in_training=2)
    table_model.train(sets(labelled), str(tmp_path / "whole"), settings)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(table_model, "fit_decider", interrupt)
        table_model.train(sets(labelled), str(tmp_path / "resumed"), settings)
    monkeypatch.setattr(trees, "fit_trees", interrupt)
    table_model.train(sets(labelled), str(tmp_path / "resumed"), settings)

    whole, resumed = (
        {f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in ("whole", "resumed")
    )
    assert whole == resumed
    assert accuracy(labelled, tmp_path / "out", capsys, "--model", str(tmp_path / "resumed")) == 1


def test_torch_is_imported_only_for_an_unsettled_mention(labelled, tmp_path):
    settings = replace(
        PRESETS["default"],
        **QUICK,
        sure=2,
        settled_in_training=2,
        generated_rounds=0,
        encoders=False,
    )
    kb = Index.open(labelled[2])
    table_model.train(sets(labelled), str(tmp_path), settings, generate_from=[kb])
    program = """
import sys, dataclasses
from tablelink.kb.index import Index
from tablelink.model.linking import decide_columns, load_method
from tablelink.model.training.sets import LabelledSet, batch_of, read_labelled

labelled, method = LabelledSet(*sys.argv[1:3], Index.open(sys.argv[3])), load_method(*sys.argv[4:])
b = batch_of(read_labelled(labelled)[:1], labelled.index)
for settled in (method.model.settings.settled, 2):
    settings = dataclasses.replace(method.model.settings, settled=settled)
    method.model = dataclasses.replace(method.model, settings=settings)
    links = decide_columns(method.score(b.joined, b.index), b.index, method)
    print(links["entity_id"][0], "torch" in sys.modules)
"""
    command = [sys.executable, "-c", program, *labelled, "jhstabel", str(tmp_path)]
    assert subprocess.check_output(command, text=True) == "Paris,_Texas False\nParis,_Texas True\n"


def test_the_papers_preset_trains_and_links(labelled, tmp_path, capsys):
    settings = replace(
        PRESETS["paper"], learning_rate=3e-3, top_k=3, **QUICK | {"global_epochs": 40}
    )
    table_model.train(sets(labelled), str(tmp_path / "model"), settings)
    assert accuracy(labelled, tmp_path / "out", capsys, "--model", str(tmp_path / "model")) == 1


def test_a_model_does_not_fit_an_index_of_other_vectors(examples, tmp_path, capsys):
    (tmp_path / "glove.txt").write_text("paris 1 0 2\nathens 0 1 1\ncity 1 1 0\n")
    index = str(tmp_path / "index")
    assert (
        main(
            [
                "kb",
                "build",
                str(examples / "kb"),
                "--vectors",
                str(tmp_path / "glove.txt"),
                "--output",
                index,
            ]
        )
        == 0
    )
    assert (
        main(["link", str(examples / "pages"), "--kb", index, "--output", str(tmp_path / "out")])
        == 2
    )
    assert "holds others, from" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_labels_of_another_kb_are_refused(labelled, tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("table_id,row,col,entity\nt0,1,0,dbr:Paris\nt0,2,0,NIL\n")
    given = ["--set", labelled[0], str(tmp_path / "labels.csv"), labelled[2], "--from", "shipped"]
    assert main(["train", *given, "--output", str(tmp_path / "model")]) == 2
    assert "such as 'dbr:Paris'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["notes.txt", "model.json", "checkpoints"])
def test_a_folder_with_other_files_is_not_written_to(labelled, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ModelError, match="not a model"):
        table_model.train(sets(labelled), str(tmp_path), PRESETS["default"])


@pytest.fixture
def wiki(tmp_path):
    """A page, and a KB that has counted its links among others."""
    cells = {"Paris": "City_of_Light", "Rome": "Rome", "Oz": "Oz", "map": "File:Map.png"}
    rows = "".join(
        f'<tr><td><a href="https://w.example/wiki/{p}">{t}</a><td>1' for t, p in cells.items()
    )
    (tmp_path / "page.html").write_text(f"<table><tr><th>City<th>Rank{rows}</table>")
    kb = tmp_path / "kb"
    kb.mkdir()
    (kb / "entities.csv").write_text("id,title\nCity_of_Light,City of Light\nRome,Rome\n")
    (kb / "aliases.csv").write_text("alias,entity,count\nParis,City_of_Light,1\nRome,Rome,3\n")
    (kb / "links.csv").write_text("source,target\npage,City_of_Light\npage,Rome\nother,Rome\n")
    return LabelledSet(str(tmp_path / "page.html"), HYPERLINKS, Index.open(resolve_kb(str(kb))))


def test_hyperlinks_to_articles_are_labels(wiki):
    [(_, labels)] = read_labelled(wiki)
    assert labels == [(1, 0, "Paris", "City_of_Light"), (2, 0, "Rome", "Rome"), (3, 0, "Oz", "NIL")]


def test_a_pages_own_counts_and_links_are_left_out(wiki):
    view = OwnLinks(wiki).left_out(read_labelled(wiki))
    assert len(search(wiki.index, "Paris")) == 1
    assert len(search(view, "Paris")) == 0
    assert (wiki.index.popularity.tolist(), view.popularity.tolist()) == ([2, 5], [0, 3])
    assert view.in_links.lengths.tolist() == [0, 1]
