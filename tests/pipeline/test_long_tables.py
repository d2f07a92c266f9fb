import csv
import signal
from contextlib import nullcontext
from functools import partial

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tablelink.corpus.mentions import windows
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.kb.index import Index
from tablelink.pipeline import Linker
from tablelink.review.report.review import Review
from tablelink.runs.output.results import open_results
from tablelink.runs.planner import Plan
from tablelink.runs.units import Unit

NAMES = ["Ridley Scott", "France", "Nobody Known", "Germany"]
HEIGHT = 3 * windows.MOST_ROWS


@pytest.fixture
def long(tmp_path):
    with (tmp_path / "long.csv").open("w", newline="") as file:
        rows = ([NAMES[row % 4], row] for row in range(1, HEIGHT))
        csv.writer(file).writerows([["Name", "Number"], *rows])
    return tmp_path / "long.csv"


def test_a_long_table_is_linked_in_windows_and_stored_whole(run_link, long, example_index):
    run = run_link(long, "--columns", "Name", "--workers", "1")
    links = run.rows()
    [table] = run.rows("tables")
    assert len(table["grid"]) == HEIGHT and run.manifest["totals"]["tables"] == 1
    assert sorted(link["row"] for link in links) == list(range(1, HEIGHT))
    assert all(table["grid"][link["row"]][0] == link["mention"] for link in links)
    frame = Linker(example_index, method="prior").link(pd.read_csv(long), columns=["Name"])
    key = ("row", "entity_id", "confidence")
    assert sorted(tuple(map(link.get, key)) for link in links) == list(
        zip(*frame.select(key).to_pydict().values(), strict=True)
    )
    review = Review(open_results(str(run.folder)), Index.open(example_index), Corrections())
    spans = review.ranking.parts["span"].to_pylist()
    assert sorted(spans) == [[1, 4095], [4096, 8191], [8192, 12287]]
    fixes = Corrections.of([Correction(mention="Nobody Known", entity="France")])
    [shown] = review.shown([spans.index([8192, 12287])], fixes)
    assert [(m["row"], m["answer"]) for m in shown["mentions"][:2]] == [
        (8192, "Ridley_Scott"),
        (8193, "France"),
    ]


def test_forked_workers_share_windows_and_write_what_one_does(
    start_link, run_link, long, wait_until
):
    long.write_text(long.read_text() + long.read_text().partition("\n")[2] * 9)
    options = long, "--columns", "Name", "--workers"
    ignore = partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    job = start_link(*options, "2", output="two", preexec_fn=ignore)
    scratch = long.parent / "two/.tablelink/manifest/scratch"
    wait_until(lambda: job.poll() is not None or any(scratch.glob("offers/*")))
    assert job.poll() is None and job.wait() == 0
    one = run_link(*options, "1", output="one")
    for output in ("links", "tables"):
        assert pq.read_table(long.parent / "two" / output) == pq.read_table(one.folder / output)


def test_a_cluster_shares_a_long_table_through_its_shuffle(run_link, long, monkeypatch):
    options = long, "--columns", "Name", "--workers", "1"
    expected = run_link(*options, output="local")
    monkeypatch.setattr("tablelink.pipeline.job.scratch_folder", lambda _: nullcontext())
    monkeypatch.setattr(Plan, "is_uneven", lambda *_: True)
    run = run_link(*options)
    assert (run.rows(), run.rows("tables")) == (expected.rows(), expected.rows("tables"))


def test_only_a_unit_that_others_would_wait_for_is_worth_a_shuffle():
    def is_uneven(*seconds):
        return Plan([], {Unit(str(n)): s for n, s in enumerate(seconds)}, False).is_uneven(4)

    assert is_uneven(500, 60, 60) and not is_uneven(500, *[60] * 100) and not is_uneven(50)


def test_a_long_table_is_linked_again_from_its_stored_copy(run_link, long):
    first = run_link(long, "--columns", "Number", "--workers", "1")
    assert first.manifest["totals"]["linked"] == 0
    again = run_link(long, "--columns", "Name", "--workers", "1")
    assert "linked again" in again.err
    assert again.rows() == run_link(long, "--columns", "Name", "--workers", "1", output="b").rows()


def test_a_correction_stays_with_its_row_when_a_long_table_is_turned_over(run_link, long):
    fixes = long.with_name("fixes.csv")
    fixes.write_text("table_id,row,col,mention,entity\nlong,10002,0,Nobody Known,France\n")
    options = long, "--corrections", fixes, "--workers", "1"

    def pinned():
        links = run_link(*options).rows()
        unknown = (link for link in links if link["mention"] == "Nobody Known")
        return [link["row"] for link in unknown if link["entity_id"] and link["confidence"] == 1]

    assert pinned() == [10002]
    header, *rows = long.read_text().splitlines(keepends=True)
    long.write_text("".join([header, *reversed(rows)]))
    assert pinned() == [HEIGHT - 10002]
