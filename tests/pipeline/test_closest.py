"""`--closest`, through every way in."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tablelink.common.ragged import Ragged
from tablelink.model.answers import Chances
from tablelink.pipeline import Linker
from tablelink.pipeline.cli import main

KB = str(Path(__file__).parents[1] / "towns")
TOWNS = ["Tucson", "Salem Witch Museum Gift Shop", "Portland Cement Works", "Tucson Gem Show"]


@pytest.fixture
def sheet(tmp_path):
    pd.DataFrame({"City": TOWNS}).to_csv(path := tmp_path / "in.csv", index=False)
    return path


def test_confidence_is_the_chance_given_that_the_kb_has_the_answer():
    entities = Ragged.of_lengths(np.array([2, 1, 0]), np.arange(3))
    chances = Chances(entities, np.array([0.3, 0.1, 0.01]), np.array([0.5, 0.99, 0.9]))
    given = chances.without_nil()
    assert given.scores[:2] == pytest.approx([0.6, 0.2], abs=0.02)
    # Being the only candidate does not make it sure.
    assert given.scores[2] < 0.5
    assert not given.nil.any()


@pytest.mark.parametrize("method", ["jhstabel", "liege"])
def test_each_cell_with_a_candidate_gets_its_best(method):
    linker = Linker(KB, method=method)
    usual, closest = (linker.link(TOWNS, closest=flag).to_pylist() for flag in (False, True))
    assert any(link["candidates"] and not link["entity_id"] for link in usual)
    for before, after in zip(usual, closest, strict=True):
        best = next(iter(before["candidates"]), {"entity_id": None, "score": 0})
        assert after["entity_id"] == best["entity_id"]
        assert best["score"] <= after["confidence"] < 1


def test_nil_is_left_only_by_a_reviewer_or_for_want_of_candidates():
    fixes = pd.DataFrame({"mention": ["Tucson"], "entity": ["NIL"]})
    frame = pd.DataFrame({"City": ["Tucson", "Salem"], "State": ["Arizona", "Ohio"]})
    options = {"corrections": fixes, "require": {"State": "state"}, "closest": True}
    matched = Linker(KB).match(frame, ["City"], **options)
    assert matched["City id"].tolist() == ["NIL", "NIL"]
    assert matched["City confidence"].tolist() == [1, 0]


def test_it_belongs_to_a_runs_identity(run_link, sheet):
    options = sheet, "--kb", KB, "--method", "jhstabel", "--columns", "City"
    assert run_link(*options).manifest["totals"]["nil"] > 0
    again = run_link(*options, "--closest")
    assert again.manifest["settings"]["closest"]
    assert all(link["entity_id"] for link in again.rows())


def test_a_matched_file_remembers_it(sheet, tmp_path, capsys):
    def match(source, output, *options):
        assert main(["match", str(source), "--output", str(tmp_path / output), *options]) == 0
        return set(pd.read_csv(tmp_path / output)["City id"])

    assert "NIL" not in match(sheet, "a.csv", "--kb", KB, "--columns", "City", "--closest")
    assert "NIL" not in match(tmp_path / "a.csv", "b.csv")
    assert "--closest" in capsys.readouterr().out
    assert "NIL" in match(tmp_path / "b.csv", "c.csv", "--no-closest")
