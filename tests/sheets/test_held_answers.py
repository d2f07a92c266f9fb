import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tablelink.pipeline.cli import main

KB = str(Path(__file__).parent.parent / "towns")
SHEET = "City,Client,Depot\nTucson,Ann,Salem\nAtlantis,Bob,Tucson\nSalem,Cy,\nOz,Di,Portland\n"
LABELS = """table_id,row,col,mention,entity
in,1,0,Tucson,T5
in,2,0,Atlantis,NIL
in,3,0,Salem,T2
in,4,0,Oz,T8
in,2,2,Tucson,T5
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(SHEET)
    Path("labels.csv").write_text(LABELS)

    def run(command, status=0):
        capsys.readouterr()
        options = ["--kb", KB, "--method", "prior", "--columns", "City", "Depot"]
        is_scoring = command.startswith("evaluate")
        assert main([*command.split(), *([] if is_scoring else options)]) == status
        out, err = capsys.readouterr()
        return err if status else is_scoring and json.loads(out)

    return run


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_matched_file_scores_as_its_run_does(run, output):
    run("link in.csv --output run")
    run(f"match in.csv --output {output} --runners-up 4")
    figures = run(f"evaluate labels.csv {output}")
    assert figures == run("evaluate labels.csv run")
    assert (figures["mentions"], figures["micro"]) == (5, 0.6)


def test_labels_follow_a_file_that_was_sorted_and_mailed(run):
    run("match in.csv --output out.csv")
    figures = run("evaluate labels.csv out.csv")
    assert figures["top_k_recall"] is None
    frame = pd.read_csv(shutil.copy("out.csv", "mailed.csv"), keep_default_na=False)
    frame.sort_values("City").to_csv("mailed.csv", index=False, sep=";", decimal=",")
    assert run("evaluate labels.csv mailed.csv") == figures


def test_labels_may_be_by_value_and_one_without_an_answer_is_wrong(run):
    run("match in.csv --output out.csv")
    Path("labels.csv").write_text("table_id,row,col,mention,entity\n,,,Tucson,T5\nin,1,1,Ann,NIL\n")
    figures = run("evaluate labels.csv out.csv")
    assert (figures["mentions"], figures["unanswered"], figures["linkable"]) == (3, 1, 1)


def test_what_cannot_be_scored_is_named(run):
    run("match in.csv --output out.csv")
    assert "no column with answers" in run("evaluate labels.csv in.csv", 2)
    assert "leave out --found" in run("evaluate labels.csv out.csv --found", 2)
    Path("other.csv").write_text(LABELS.replace("in,", "june,"))
    assert "with the table_id 'in'" in run("evaluate other.csv out.csv", 2)
    Path("edited.csv").write_text(Path("out.csv").read_text().replace("Tucson,1,", "Tucson,high,"))
    assert "row 2: City confidence is 'high'" in run("evaluate labels.csv edited.csv", 2)
