"""Linking by meaning and across scripts, with the shipped model."""

import csv
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.encoders import choice, files, retrieval
from tablelink.pipeline import Linker
from tablelink.pipeline.cli import main

TRADES = {
    "Physician": "Diagnoses and treats illness",
    "Lawyer": "Advises clients and represents them in court",
    "Truck driver": "Drives heavy goods vehicles",
    "Software developer": "Writes and tests computer programs",
    "Cook": "Prepares meals in a kitchen",
    "Teacher": "Instructs pupils at a school",
    "Hairdresser": "Cuts and styles hair",
    "Accountant": "Keeps and audits financial records",
    "Gardener": "Tends plants and lawns",
    "Cleaner": "Keeps offices and homes clean",
}
JOBS = {
    "Medical doctor": "Physician",
    "Attorney": "Lawyer",
    "Lorry operator": "Truck driver",
    "Programmer": "Software developer",
    "Chef": "Cook",
    "Hair stylist": "Hairdresser",
}
TOWNS = {
    "Новосибирск": "Novosibirsk",
    "Θεσσαλονίκη": "Thessaloniki",
    "マンチェスター": "Manchester",
    "बेंगलुरु": "Bengaluru",
    "تبريز": "Tabriz",
    "თბილისი": "Tbilisi",
}
OTHER_TOWNS = ["Novokuznetsk", "Winchester", "Mangaluru", "Tarsus", "Lyon", "Porto", "Graz"]


def write(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture
def trades(tmp_path):
    rows = ([title, title, abstract] for title, abstract in TRADES.items())
    return write(tmp_path / "trades.csv", [["id", "title", "abstract"], *rows])


@pytest.fixture
def towns(tmp_path):
    rows = [[name, name, "town"] for name in [*TOWNS.values(), *OTHER_TOWNS]]
    return write(tmp_path / "towns.csv", [["id", "title", "types"], *rows, ["s", "Tabriz", "ship"]])


@pytest.fixture
def loaded(monkeypatch):
    """The names of the sentence encoders that linking asks for."""
    names, load = [], retrieval.available_encoder
    monkeypatch.setattr(
        retrieval, "available_encoder", lambda n, *a: names.append(n) or load(n, *a)
    )
    return names


def matched(kb, texts, **options):
    return Linker(kb).match(pd.DataFrame({"Name": list(texts)}), ["Name"], **options)


def test_other_words_for_a_concept_find_it(trades, loaded):
    assert matched(trades, JOBS)["Name id"].tolist() == list(JOBS.values())
    assert loaded == [files.ENGLISH]


def test_a_column_in_another_language_is_translated(trades, loaded):
    jobs = {"Arzt": "Physician", "Rechtsanwalt": "Lawyer", "Lehrerin": "Teacher"}
    jobs |= {"Gärtner": "Gardener", "Buchhalter": "Accountant", "Lastwagenfahrer": "Truck driver"}
    assert matched(trades, jobs, closest=True)["Name id"].tolist() == list(jobs.values())
    assert loaded == [files.MULTILINGUAL]


def test_names_in_other_scripts_are_read_without_a_sentence_encoder(towns, tmp_path, loaded):
    index = tmp_path / "index"
    assert main(["kb", "build", str(towns), "--encoder", "none", "--output", str(index)]) == 0
    found = matched(index, TOWNS, types={"Name": "town"})
    assert found["Name id"].tolist() == list(TOWNS.values())
    assert not loaded


def test_names_that_are_spelled_as_the_kb_has_them_need_no_sentence_encoder(towns, loaded):
    found = matched(towns, [*OTHER_TOWNS, "Manchestre", "Oslo"])
    assert found["Name id"].tolist() == [*OTHER_TOWNS, "Manchester", "NIL"]
    assert not loaded


def test_a_page_is_linked_by_spelling_and_what_that_cannot_read_is_no_sure_nil(
    towns, run_link, tmp_path, loaded
):
    rows = "".join(f"<tr><td>{name}<td>{at}" for at, name in enumerate([*OTHER_TOWNS, *TOWNS]))
    page = tmp_path / "page.html"
    page.write_text(f"<meta charset=utf-8><title>Towns</title><table><tr><th>Town<th>N{rows}")
    links = run_link(page, "--kb", towns, "--method", "jhstabel").rows()
    unread = [link for link in links if link["mention"] in TOWNS]
    assert len(unread) > 3 and not loaded
    assert all(link["entity_id"] is None and link["confidence"] <= 0.5 for link in unread)


def test_offline_it_links_by_spelling_and_says_so(trades, tmp_path, monkeypatch):
    index, output = tmp_path / "index", tmp_path / "out.csv"
    assert main(["kb", "build", str(trades), "--output", str(index)]) == 0
    sheet = write(tmp_path / "in.csv", [["Job"], ["Gardener"], ["Attorney"], ["Programmer"]])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "nothing"))
    command = ["match", sheet, "--kb", index, "--columns", "Job", "--header-rows", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "tablelink.pipeline", *command, "--output", output],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr.count("Linking by spelling alone") == 1
    found = pd.read_csv(output, keep_default_na=False)
    assert found["Job id"].tolist() == ["Gardener", "NIL", "NIL"]
    assert (found["Job confidence"][1:] <= 0.5).all()


def test_an_index_keeps_the_encoder_that_it_was_built_with(trades, tmp_path, loaded):
    folder = shutil.copytree(files.encoder_folder(files.ENGLISH), tmp_path / "encoder")
    index, grown = str(tmp_path / "index"), str(tmp_path / "grown")
    assert main(["kb", "build", str(trades), "--encoder", str(folder), "--output", index]) == 0
    more = write(tmp_path / "more.csv", [["id", "title"], ["p", "Aircraft pilot"]])
    assert main(["kb", "build", index, str(more), "--output", grown]) == 0
    assert Index.open(grown).info["encoder"] == str(folder)
    assert matched(grown, [*JOBS, "Aviator"])["Name id"].tolist() == [*JOBS.values(), "p"]
    assert loaded == [str(folder)]


def test_an_encoder_that_cannot_be_run_is_refused_before_the_build(trades, tmp_path, capfd):
    (folder := tmp_path / "encoder").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    build = ["kb", "build", trades, "--encoder", folder, "--output", tmp_path / "index"]
    assert main(list(map(str, build))) != 0
    assert "has no tokenizer.json" in capfd.readouterr().err
    assert not (tmp_path / "index").exists()


def test_a_kb_too_large_to_encode_unasked_says_what_it_would_take(
    trades, monkeypatch, caplog, loaded
):
    monkeypatch.setattr(retrieval, "_MANY_NAMES", 5)
    assert (matched(trades, ["Attorney", "Chef"])["Name confidence"] <= 0.5).all()
    assert "CPU minutes" in caplog.text and "--encoder" in caplog.text and not loaded


def test_a_clusters_worker_takes_encoders_from_the_driver_and_never_from_the_hub(tmp_path):
    shared = f"memory://{tmp_path.name}/encoders"
    files.share_encoders([("own/model", files.encoder_folder(files.ENGLISH))], shared)
    copy, original = (
        choice.available_encoder(*given)
        for given in (("own/model", "cpu", shared), (files.ENGLISH, "cpu"))
    )
    assert copy.encode(["chef"]) == pytest.approx(original.encode(["chef"]), abs=0.01)
    assert choice.available_folder(files.ENGLISH, shared) is None
