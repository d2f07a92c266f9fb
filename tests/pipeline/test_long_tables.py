import csv

import pandas as pd
import pytest

from tablelink.corpus.mentions import windows
from tablelink.pipeline import Linker
from tablelink.pipeline.report.ranking import rank_tables
from tablelink.runs.output.results import open_results

NAMES = ["Ridley Scott", "France", "Nobody Known", "Germany"]
HEIGHT = 3 * windows.MOST_ROWS


@pytest.fixture
def long(tmp_path):
    with (tmp_path / "long.csv").open("w", newline="") as file:
        rows = ([NAMES[row % 4], row] for row in range(1, HEIGHT))
        csv.writer(file).writerows([["Name", "Number"], *rows])
    return tmp_path / "long.csv"


def test_workers_share_a_long_table_and_store_it_whole(run_link, long, example_index):
    options = long, "--columns", "Name", "--workers"
    one, two = (run_link(*options, workers, output=workers) for workers in "12")
    links = one.rows()
    assert two.rows() == links and two.manifest["totals"] == one.manifest["totals"]
    [table] = two.rows("tables")
    assert len(table["grid"]) == HEIGHT and two.manifest["totals"]["tables"] == 1
    assert sorted(link["row"] for link in links) == list(range(1, HEIGHT))
    assert all(table["grid"][link["row"]][0] == link["mention"] for link in links)
    frame = Linker(example_index, method="prior").link(pd.read_csv(long), columns=["Name"])
    key = ("row", "entity_id", "confidence")
    assert sorted(tuple(map(link.get, key)) for link in links) == list(
        zip(*frame.select(key).to_pydict().values(), strict=True)
    )
    spans = rank_tables(open_results(str(two.folder))).parts["span"].to_pylist()
    assert sorted(spans) == [[1, 4095], [4096, 8191], [8192, 12287]]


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
        return [k["row"] for k in links if k["mention"] == "Nobody Known" and k["entity_id"]]

    assert pinned() == [10002]
    header, *rows = long.read_text().splitlines(keepends=True)
    long.write_text("".join([header, *reversed(rows)]))
    assert pinned() == [HEIGHT - 10002]
