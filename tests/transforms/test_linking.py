import json

import apache_beam as beam
import pyarrow.parquet as pq
import pytest

from tablelink.common.errors import JobError
from tablelink.transforms import (
    DecideColumns,
    ExplodeMentions,
    ExtractTables,
    JoinCandidates,
    LearnFromAnswers,
    ScoreCandidates,
    WriteLinks,
)


@pytest.fixture
def link(examples, tmp_path):
    def run(source, output="out", shuffle=False, **settings):
        kb, pipeline = examples / "kb", beam.Pipeline("FnApiRunner")
        blocks = (
            pipeline
            | source
            | ExplodeMentions()
            | JoinCandidates(kb)
            | ScoreCandidates(kb, method="prior")
            | DecideColumns(kb, method="prior")
        )
        if shuffle:
            blocks = blocks | beam.combiners.ToList() | beam.FlatMap(reversed_blocks)
        blocks | WriteLinks(tmp_path / output, **settings)
        result = pipeline.run()
        return result, sorted(pq.read_table(tmp_path / output / "links").to_pylist(), key=repr)

    return run


def reversed_blocks(blocks):
    return sorted(blocks, key=lambda block: -block.sequence)


def test_the_six_transforms_link_pages_and_count_each_stage(link, examples, tmp_path):
    result, links = link(ExtractTables(examples / "pages"))
    counters = {c.key.metric.name: c.result for c in result.metrics().query()["counters"]}
    assert "Ridley_Scott" in {record["entity_id"] for record in links}
    assert counters["join.mentions"] == counters["decide.links"] == len(links)
    assert counters["write.links"] == len(links)
    assert all(counters[f"{stage}.blocks"] == 5 for stage in ("read", "mentions", "score"))
    assert json.loads((tmp_path / "out/manifest.json").read_text())["totals"]["pages"] == 5


def test_a_shuffle_before_the_writer_changes_nothing(link, examples, monkeypatch):
    expected = link(ExtractTables(examples / "pages"), "plain")[1]
    monkeypatch.setattr("tablelink.runs.packing.BLOCK_CELLS", 10)
    assert link(ExtractTables(examples / "pages"), shuffle=True)[1] == expected


def test_pages_may_come_from_the_users_own_source(link, examples):
    page = "https://example.org/films", (examples / "pages/films.html").read_bytes()
    links = link(beam.Create([page]) | ExtractTables())[1]
    assert {record["table_id"] for record in links} == {"https://example.org/films#0"}


def test_a_rerun_replaces_records_but_not_those_of_other_inputs(link, examples):
    first = link(ExtractTables(examples / "pages"))[1]
    assert link(ExtractTables(examples / "pages"))[1] == first
    films = examples / "pages/films.html"
    with pytest.raises(JobError, match="other inputs"):
        link(ExtractTables(films))
    assert {r["source"] for r in link(ExtractTables(films), retire=True)[1]} == {str(films)}


def test_a_page_without_content_is_a_reject(link, examples, tmp_path):
    page = "https://example.org/films", (examples / "pages/films.html").read_bytes()
    assert link(beam.Create([("https://example.org/lost", None), page]) | ExtractTables())[1]
    [reject] = pq.read_table(tmp_path / "out/rejects").to_pylist()
    assert reject["url"] == "https://example.org/lost"


def test_building_a_graph_touches_no_folder(examples, tmp_path):
    beam.Pipeline("FnApiRunner") | ExtractTables(examples / "pages") | WriteLinks(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_answers_teach_in_a_users_own_pipeline(examples, tmp_path):
    rows = "".join(f"<tr><td>{name}<td>{n}" for n, name in enumerate(["Zyxwv", "Zyxwv", "Rome"]))
    page = "https://a.example/", f"<table><tr><th>City<th>Rank{rows}</table>"
    fixes, kb = tmp_path / "fixes.csv", examples / "kb"
    fixes.write_text("table_id,row,col,mention,entity\nhttps://a.example/#0,1,0,Zyxwv,Berlin\n")
    with beam.Pipeline("FnApiRunner") as pipeline:
        (
            pipeline
            | beam.Create([page])
            | ExtractTables()
            | LearnFromAnswers(fixes, kb, method="prior")
            | ExplodeMentions(corrections=fixes)
            | JoinCandidates(kb)
            | ScoreCandidates(kb, method="prior")
            | DecideColumns(kb, method="prior")
            | WriteLinks(tmp_path / "out")
        )
    links = pq.read_table(tmp_path / "out" / "links").sort_by("row")
    assert links["entity_id"].to_pylist() == ["Berlin", "Berlin", "Rome"]
