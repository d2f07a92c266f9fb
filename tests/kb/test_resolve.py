import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from tablelink.common.errors import KbError
from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.sources.tables.table_reader import Catalogue


def test_an_index_is_used_as_it_is(example_index):
    assert resolve_kb(example_index) == example_index


def test_a_source_is_built_once_and_again_when_it_changes(tmp_path):
    source = tmp_path / "kb.csv"
    source.write_text("id,title\n1,Bern\n")
    index = resolve_kb(str(source))
    built = Path(index, "index.json").stat().st_mtime_ns
    assert resolve_kb(str(source)) == index
    assert Path(index, "index.json").stat().st_mtime_ns == built
    source.write_text("id,title\n1,Bern\n2,Basel\n")
    assert len(Index.open(resolve_kb(str(source)))) == 2


def test_of_two_racing_processes_one_builds(tmp_path):
    source = tmp_path / "kb.csv"
    source.write_text("id,title\n1,Bern\n")
    command = [sys.executable, "-m", "tablelink.pipeline", "kb", "info", str(source)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    racers = [subprocess.Popen(command, **pipes) for _ in range(2)]
    outputs = [racer.communicate()[0] for racer in racers]
    assert all("1  entities" in output for output in outputs)
    assert sum("Indexing" in output for output in outputs) == 1


def test_a_missing_kb_is_named(tmp_path):
    with pytest.raises(KbError, match=r"no files at .*nowhere"):
        resolve_kb(str(tmp_path / "nowhere"))


def test_the_cache_keeps_one_index_for_a_source_and_none_that_is_long_unused(tmp_path, monkeypatch):
    monkeypatch.setenv("TABLELINK_CACHE", str(tmp_path / "cache"))
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("id,title\n1,Bern\n")
    first = resolve_kb(str(tmp_path / "a.csv"))
    os.utime(tmp_path / "a.csv", (1, 1))
    assert resolve_kb(str(tmp_path / "a.csv")) == first
    os.utime(f"{first}.version", (1, 1))
    second = resolve_kb(str(tmp_path / "b.csv"))
    assert list(tmp_path.glob("cache/indexes/*/index.json")) == [Path(second, "index.json")]


def test_a_table_in_memory_is_a_catalogue_with_its_own_columns():
    table = pa.table({"SKU": ["007", "8"], "Name": ["Bolt", "Nut"], "Short": ["B", "N"]})
    named, short = (Catalogue((("id", "SKU"), ("title", name))) for name in ("Name", "Short"))
    assert Index.open(resolve_kb(table, named)).entity_title.to_pylist() == ["Bolt", "Nut"]
    assert Index.open(resolve_kb(table, short)).entity_title.to_pylist() == ["B", "N"]
    assert Index.open(resolve_kb(table.slice(1), named)).entity_id.to_pylist() == ["8"]
    with pytest.raises(KbError, match="the catalogue has no column id, title"):
        resolve_kb(table)


def test_a_missing_wikipedia_points_to_fetch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KbError, match="tablelink kb fetch wikipedia --output wikipedia"):
        resolve_kb("wikipedia")
