import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.corpus.cells import with_columns
from tablelink.corpus.mentions import windows
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.answers.pins import row_keys
from tablelink.corpus.mentions.copies import in_order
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


def table(height, name="t", names=None, **fields):
    grid = [["Name", "Town"], *([f"Ann {n}", f"Ayr {n}"] for n in names or range(1, height))]
    return Table("s", "", name, header=grid[0], grid=grid, body=list(range(1, height)), **fields)


def rejoined(tables, *options):
    """The mentions of all windows, put back as links are."""
    count, cut = windows.explode_windows(tables, *options)
    parts = []
    for window in cut:
        links = window.mentions.drop_columns("table")
        links = windows.as_written(links, window.mentions, window.copies, window.rewritten)
        table = np.array(window.positions, "i4")[links["table"].to_numpy()]
        parts.append((window.positions[:1], with_columns(links, table=table)))
    assert count == len(parts)
    return [row for part in in_order(parts) for row in part.to_pylist()]


def without_anchors(rows):
    return [row | {"anchors": [a["href"] for a in row.get("anchors") or ()]} for row in rows]


@given(st.lists(st.integers(1, 14), max_size=4), st.sampled_from([None, ["Town"]]), st.data())
def test_windows_hold_the_mentions_of_the_whole_tables(heights, columns, data):
    listed = []
    for number, height in enumerate(heights):
        top = data.draw(st.integers(0, height - 1))
        spans = [(top, 1, data.draw(st.integers(1, height - top)), 1)]
        marks = {"breaks": [(top, 0, 3)], "anchors": [(top, 0, 0, 3, "https://a.example")]}
        names = data.draw(st.lists(st.integers(1, 5), min_size=height - 1, max_size=height - 1))
        listed.append(table(height, str(number), names, spans=spans, **marks))
    tables = to_arrow(listed)
    whole = explode_mentions(tables, columns=columns).to_pylist()
    assert without_anchors(rejoined(tables, None, None, columns)) == without_anchors(whole)


CELLS = ["", "", "Ayr", "Bo Li", '"', "idem", "MalmÃ¶, Lund", "7", "42.11,-72.55"]


@given(
    grid=st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), max_size=9),
    across=st.booleans(),
    is_targeted=st.booleans(),
)
def test_however_a_table_is_read_its_records_are_of_the_written_cells(grid, across, is_targeted):
    tables = to_arrow([Table("s", "", "t", grid=grid, body=list(range(len(grid))), across=across)])
    rows = [{"table_id": "t", "row": row, "col": col} for row in range(10) for col in range(4)]
    options = (Targets.of(pa.Table.from_pylist(rows, TARGETS)), None, None)
    options = options if is_targeted else (None, None, [0, 2, 3])
    assert rejoined(tables, *options) == explode_mentions(tables, *options).to_pylist()


def test_a_ditto_mark_is_no_copy_of_a_row_with_a_hyperlink():
    anchors = [(0, 0, 0, 3, "https://a.example")]
    tables = to_arrow([Table(grid=[["Ayr"], ["〃"]], body=[0, 1], anchors=anchors)])
    assert [m["mention"] for m in rejoined(tables, None, None, [0])] == ["Ayr", "〃"]


def test_each_target_is_in_one_window_even_below_the_table():
    rows = [{"table_id": "t", "row": row, "col": 0} for row in (0, 2, 3, 4, 9, 50)]
    tables, targets = to_arrow([table(10)]), Targets.of(pa.Table.from_pylist(rows, TARGETS))
    assert rejoined(tables, targets) == explode_mentions(tables, targets).to_pylist()


def rows_of_windows(names):
    _, cut = windows.explode_windows(to_arrow([table(len(names) + 1, names=names)]), columns=[0])
    return [window.mentions["mention"].to_pylist() for window in cut]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20, unique=True), st.data())
def test_a_row_is_in_the_same_window_wherever_and_however_often_it_stands(names, data):
    again = data.draw(st.permutations(names + data.draw(st.lists(st.sampled_from(names)))))
    assert rows_of_windows(again) == rows_of_windows(names)
    assert sum(map(len, rows_of_windows(again))) == len(names)


@pytest.mark.parametrize("names", [[1, 1], [1, 2, 1, 1, 3, 1]])
def test_a_target_or_a_correction_of_one_row_leaves_its_copies_alone(names):
    tables, last = to_arrow([table(len(names) + 1, names=names)]), len(names)
    rows = [{"table_id": "t", "row": 1, "col": 0}, {"table_id": "t", "row": last, "col": 1}]
    found = rejoined(tables, Targets.of(pa.Table.from_pylist(rows, TARGETS)))
    assert [(m["row"], m["mention"]) for m in found] == [(1, "Ann 1"), (last, "Ayr 1")]
    key = row_keys(tables["grid"][0].as_py())[last]
    line = Correction(table_id="t", row=last, col=0, mention="Ann 1", entity="E", row_key=key)
    found = rejoined(tables, None, Corrections.of([line]), [0])
    assert [m["pinned"] for m in found] == [None] * (last - 1) + ["E"]


@pytest.mark.parametrize("more", [0, 6])
def test_corrections_reach_ditto_marks_and_garbled_cells(more):
    grid = [["Ayr"], ["〃"], ["MalmÃ¶"], *([f"Town {n}"] for n in range(more))]
    tables = to_arrow([Table("s", "", "t", grid=grid, body=list(range(len(grid))))])
    lines = [Correction(mention="Ayr", entity="E"), Correction(mention="MalmÃ¶", entity="F")]
    found = rejoined(tables, None, Corrections.of(lines), [0])[:3]
    assert [(m["mention"], m["pinned"]) for m in found] == [
        ("Ayr", "E"),
        ("〃", "E"),
        ("MalmÃ¶", "F"),
    ]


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
