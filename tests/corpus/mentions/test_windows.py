import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.mentions import windows
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.answers.pins import row_keys
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.table import Table, from_arrow, to_arrow


@pytest.fixture(autouse=True, scope="module")
def short_windows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "FEWEST_ROWS", 3)
        patch.setattr(windows, "MOST_ROWS", 3)
        yield


def table(height, name="t", **fields):
    grid = [["Name", "Town"], *([f"Ann {row}", f"Ayr {row}"] for row in range(1, height))]
    return Table("s", "", name, header=grid[0], grid=grid, body=list(range(1, height)), **fields)


def rejoined(tables, *options):
    count, cut = windows.explode_windows(tables, *options)
    cut = list(cut)
    assert count == len(cut)
    return [
        row | {"table": window.positions[row["table"]], "row": row["row"] + window.offset}
        for window in cut
        for row in window.mentions.to_pylist()
    ]


def without_anchors(rows):
    return [row | {"anchors": [a["href"] for a in row.get("anchors") or ()]} for row in rows]


@given(st.lists(st.integers(1, 14), max_size=4), st.sampled_from([None, ["Town"]]), st.data())
def test_windows_hold_the_mentions_of_the_whole_tables(heights, columns, data):
    listed = []
    for number, height in enumerate(heights):
        top = data.draw(st.integers(0, height - 1))
        spans = [(top, 1, data.draw(st.integers(1, height - top)), 1)]
        marks = {"breaks": [(top, 0, 3)], "anchors": [(top, 0, 0, 3, "https://a.example")]}
        listed.append(table(height, str(number), spans=spans, **marks))
    tables = to_arrow(listed)
    whole = explode_mentions(tables, columns=columns).to_pylist()
    assert without_anchors(rejoined(tables, None, None, columns)) == without_anchors(whole)


def test_each_target_is_in_one_window_even_below_the_table():
    rows = [{"table_id": "t", "row": row, "col": 0} for row in (0, 2, 3, 4, 9, 50)]
    tables, targets = to_arrow([table(10)]), Targets.of(pa.Table.from_pylist(rows, TARGETS))
    assert rejoined(tables, targets) == explode_mentions(tables, targets).to_pylist()


def test_a_correction_follows_its_row_into_another_window():
    long = table(12)
    key = row_keys(long.grid)[10]
    moved = Correction(table_id="t", row=1, col=0, mention="Ann 10", entity="E", row_key=key)
    by_value = Correction(mention="Ayr 5", entity="F")
    tables, fixes = to_arrow([long]), Corrections.of([moved, by_value])
    found = rejoined(tables, None, fixes, [0, 1])
    assert {m["row"]: m["pinned"] for m in found if m["pinned"]} == {10: "E", 5: "F"}
    assert all((2, key) in w.row_keys for w in windows.explode_windows(tables, None, fixes)[1])


def test_a_table_stays_whole_if_it_runs_across():
    assert windows.explode_windows(to_arrow([table(12, across=True)]))[0] == 1


def test_a_long_table_comes_back_packed_and_unchanged():
    assert from_arrow(to_arrow([table(300), table(2)]), pack=True) == [table(300), table(2)]
