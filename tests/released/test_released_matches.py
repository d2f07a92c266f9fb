"""A matched file and the corrections that release 0.2.0's review page saved for it."""

import csv
import shutil
from pathlib import Path

import pytest

from tablelink.pipeline.cli import main

TOWNS = str(Path(__file__).parents[1] / "towns")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "matched-2", tmp_path / "stored"))


def test_its_answers_by_value_and_by_cell_still_apply(capsys):
    command = (
        "match clients.csv --columns City --corrections matched.corrections.csv --output new.csv"
    )
    assert main([*command.split(), "--kb", TOWNS]) == 0
    assert "4 applied" in capsys.readouterr().out
    with open("new.csv", encoding="utf-8-sig") as file:
        rows = {
            row["Client"]: (row["City id"], row["City confidence"]) for row in csv.DictReader(file)
        }
    answered = [rows[client] for client in ("Cogs", "Flux", "Hull", "Jolt")]
    assert answered == [("T2", "1"), ("T5", "1"), ("T5", "1"), ("T3", "1")]
    # The answer NIL for this row was withdrawn.
    assert rows["Iris"][0] == "T6"
    # The line for Salem was saved with no condition, and this row is in Oregon.
    assert rows["Acme"][0] == "T1"


def test_a_line_for_a_renamed_column_is_stale_and_says_so(capsys):
    Path("clients.csv").write_text(Path("clients.csv").read_text().replace("State", "Region"))
    command = (
        "match clients.csv --columns City --corrections matched.corrections.csv --output n.csv"
    )
    assert main([*command.split(), "--kb", TOWNS]) == 0
    assert "row 3 is stale: no table has a column 'State'" in capsys.readouterr().out
