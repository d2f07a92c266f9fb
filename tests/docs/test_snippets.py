"""The manual's Python runs as it is written, and the files that it names exist."""

import re
from pathlib import Path

import pyarrow.parquet as pq

from tablelink.corpus.readers import READERS, read_tables

ROOT = Path(__file__).parents[2]


def run_snippets(page):
    names = {}
    for snippet in re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text("utf-8")):
        exec(snippet, names)
    return names


def test_the_python_page_links_a_frame_and_runs_a_pipeline(examples, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(examples)
    monkeypatch.chdir(tmp_path)
    names = run_snippets("docs/reference/python.md")
    assert list(names["matched"]["Club id"]) == ["Liverpool_F.C.", "Chelsea_F.C."]
    assert "Anfield" in list(names["links"]["entity_id"])
    assert "Anfield" in pq.read_table("out/links")["entity_id"].to_pylist()


def test_a_format_is_one_reader_and_one_line(tmp_path, monkeypatch):
    monkeypatch.setitem(READERS, (".prn",), run_snippets("docs/contributing.md")["read_aligned"])
    (path := tmp_path / "towns.prn").write_text("City      Founded\nNew York  1624\nSalem     1626")
    [table] = read_tables(str(path))
    assert table.header == ["City", "Founded"]
    assert table.rows == [["New York", "1624"], ["Salem", "1626"]]


def test_the_files_that_the_manual_names_exist():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    paths = re.findall(r"(?<=[` ])(\w+)/([\w/]+\.py)\b", text)
    ours = [ROOT / top / rest for top, rest in paths if (ROOT / top).is_dir()]
    assert ours
    assert [path for path in ours if not path.exists()] == []
