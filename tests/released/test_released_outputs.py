"""An earlier release's output folders can be reported, exported, populated and run into."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main

LINK = "link pages --kb index --method prior --corrections corrections.csv --output"


pytestmark = pytest.mark.usefixtures("released")


def tablelink(command):
    assert main(command.split()) == 0


def rows(folder, *columns):
    return sorted(map(repr, pq.read_table(folder, columns=list(columns) or None).to_pylist()))


def test_report_and_export():
    tablelink("report out")
    tablelink("export out")
    tablelink("export out --format ntriples --min-confidence 0")
    assert "football.html" in Path("out/report.html").read_text()
    assert any("Ridley_Scott" in file.read_text() for file in Path("out/export").rglob("*.csv"))
    assert Path("out/export/facts.nt").read_text().endswith(" .\n")


def test_populate_replaces_its_earlier_results():
    earlier = set(Path("out").glob("columns/*"))
    tablelink("populate out")
    assert earlier.isdisjoint(Path("out").glob("columns/*"))
    columns = rows("out/columns", "table_id", "col")
    assert len(set(columns)) == len(columns) > 0


def test_running_into_a_folder_gives_the_records_of_a_clean_run():
    for output in ("out", "clean"):
        tablelink(f"{LINK} {output}")
    assert rows("out/links") == rows("clean/links")
    assert json.loads(Path("out/manifest.json").read_text())["totals"]["corrections_applied"] == 1


def test_inputs_that_have_gone_since_are_linked_from_the_stored_tables():
    tablelink(f"{LINK} clean")
    Path("pages/football.html").unlink()
    tablelink(f"{LINK} out --missing keep")
    columns = "table_id", "row", "col", "mention", "entity_id"
    assert rows("out/links", *columns) == rows("clean/links", *columns)


def test_running_into_a_folder_of_posts():
    shutil.copy("posts.jsonl", "more.jsonl")
    earlier = rows("out-posts/links", "mention")
    tablelink("link-text posts.jsonl more.jsonl --kb index --method kauri --output out-posts")
    assert rows("out-posts/links", "mention") == sorted(earlier * 2)
