import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import anchors, applied_corrections, outcome
from tablelink.corpus.mentions.answers.pins import labels, row_keys
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow

OREGON, MASS, BOSTON = ["Salem", "Oregon"], ["Salem", "Massachusetts"], ["Boston", "Massachusetts"]


def table(*rows, header=("City", "State"), table_id="t"):
    grid = [list(header), *map(list, rows)]
    return Table(table_id=table_id, header=grid[0], grid=grid, body=list(range(1, len(grid))))


def answered(earlier, table, answers):
    """With lines as review writes them."""
    keys = row_keys(table.grid)
    lines = [Correction("t", r, c, text, id, start, keys[r]) for r, c, text, start, id in answers]
    return Corrections.of([*earlier.lines, *lines])


@pytest.fixture(scope="module")
def run(settled):
    def run(table, corrections, columns=None):
        tables = to_arrow([table])
        mentions = settled(tables, explode_mentions(tables, None, corrections, columns))
        return mentions, applied_corrections(tables, mentions)

    return run


@pytest.fixture(scope="module")
def pinned(run):
    def pinned(table, corrections, columns=None):
        rows = run(table, corrections, columns)[0].to_pylist()
        return [(row["row"], row["start"], row["pinned"]) for row in rows if row["pinned"]]

    return pinned


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "fixes.csv").write_text(text, "utf-8", newline="")
        return read_corrections(tmp_path / "fixes.csv")

    return read


@pytest.mark.parametrize("columns", [None, ["City"]])
@given(rows=st.permutations([OREGON, MASS, BOSTON, ["Salem", "Ohio"]]))
def test_an_answer_follows_its_row_among_namesakes(rows, columns, pinned):
    fixes = answered(Corrections(), table(OREGON, MASS), [(2, 0, "Salem", 0, "MA")])
    assert pinned(table(*rows), fixes, columns) == [(rows.index(MASS) + 1, 0, "MA")]


def test_an_answer_whose_row_has_gone_is_stale(run):
    fixes = answered(Corrections(), table(OREGON, MASS), [(1, 0, "Salem", 0, "OR")])
    applied, stale, _ = outcome(fixes, run(table(MASS), fixes)[1]["line"].to_pylist())
    assert applied == 0
    assert [reject.reason[:24] for reject in stale] == ["row 2 is stale: 'Salem' "]


def test_numbers_may_change_unless_only_they_tell_rows_apart(pinned):
    old = table(["Ajax", "1"], ["Salem", "97301"], ["Salem", "01970"])
    fixes = answered(Corrections(), old, [(1, 0, "Ajax", 0, "A"), (2, 0, "Salem", 0, "OR")])
    assert pinned(table(["Salem", "01970"], ["Ajax", "2"]), fixes) == [(2, 0, "A")]


def test_an_answer_outlasts_an_edit_beside_it_if_its_name_has_no_namesake(pinned):
    answers = [(1, 0, "Boston", 0, "B"), (2, 0, "Salem", 0, "OR")]
    fixes = answered(Corrections(), table(BOSTON, OREGON, MASS), answers)
    assert pinned(table(["Boston", "Mass."], MASS), fixes) == [(1, 0, "B")]


def test_a_condition_on_a_column_that_no_table_has_is_reported(read):
    fixes = read("mention,entity,Remarks,State\nSalem,OR,checked,\nSalem,OH,,Ohio\n")
    _, [stale], unused = outcome(fixes, [], [to_arrow([table(OREGON)])])
    assert (stale.reason, unused) == (
        "row 2 is stale: no table has a column 'Remarks'; rename or remove it",
        1,
    )


def test_equal_rows_keep_their_order_and_equal_names_their_place(pinned):
    twice = ["Lee; Lee", ""]
    fixes = answered(Corrections(), table(twice, twice), [(2, 0, "Lee", 5, "Second")])
    assert pinned(table(BOSTON, twice, twice), fixes) == [(3, 5, "Second")]
    assert pinned(table(twice, twice, twice), fixes) == []


def test_an_answer_is_replaced_or_withdrawn_after_its_row_moved(read, pinned):
    fixes, moved = read("table_id,row,col,mention,entity\nt,1,0,Salem,OR\n"), table(BOSTON, OREGON)
    assert pinned(moved, answered(fixes, moved, [(2, 0, "Salem", 0, "NIL")])) == [(2, 0, "NIL")]
    assert pinned(moved, answered(fixes, moved, [(2, 0, "Salem", 0, None)])) == []
    assert not read("mention,entity\nSalem,OR\nSalem,\n")


@pytest.mark.parametrize(
    ("lines", "rows", "expected"),
    [
        ("t,2,0,Salem,MA", [OREGON, MASS], [(2, 0, "MA")]),
        ("t,1,0,Salem,OR", [BOSTON, OREGON], [(2, 0, "OR")]),
        ("t,1,0,Salem,OR", [BOSTON, OREGON, MASS], []),
        ("t,1,0,Salem,OR\nt,2,0,Salem,MA", [BOSTON, OREGON, MASS], []),
        ("t,1,0,Salem,OR", [["Winston Salem", ""], OREGON], []),
        ("t,1,0,Niger,NE", [["Nigeria", ""]], []),
        ("t,1,0,,OR", [OREGON], [(1, 0, "OR")]),
        ("t,1,0,,OR\nt,2,0,Boston,B", [["Rome", ""], OREGON, BOSTON], [(3, 0, "B")]),
    ],
)
def test_lines_without_a_row_key_never_guess_between_cells(lines, rows, expected, read, pinned):
    assert pinned(table(*rows), read(f"table_id,row,col,mention,entity\n{lines}\n")) == expected


def test_a_run_remembers_the_row_of_a_line_that_gives_only_numbers(read, run):
    fixes, memory = read("table_id,row,col,entity\nt,1,0,NIL\n"), {}
    for rows, expected in [([OREGON], [1]), ([MASS, OREGON], [2]), ([MASS], []), ([MASS], [])]:
        applied = run(table(*rows), fixes.anchored(memory))[1]
        assert applied["row"].to_pylist() == expected
        memory = anchors(fixes.anchored(memory), applied)


def test_the_most_specific_correction_by_value_wins(read, run, pinned):
    fixes = read(
        "mention,entity,state,table_id\nSalem,MA,Massachusetts,\nSalem,OR,,\nSalem,X,,u\nRome,R,,\n"
    )
    rows = table(MASS, OREGON, ["Winston Salem", ""], ["Boston; Salem", ""])
    assert pinned(rows, fixes) == [(1, 0, "MA"), (2, 0, "OR"), (4, 8, "OR")]
    assert pinned(rows, fixes, [0]) == [(1, 0, "MA"), (2, 0, "OR")]
    assert pinned(table(OREGON, table_id="u"), fixes) == [(1, 0, "X")]
    assert labels(fixes, rows) == [(1, 0, "Salem", "MA"), (2, 0, "Salem", "OR")]
    assert outcome(fixes, run(rows, fixes)[1]["line"].to_pylist()) == (2, [], 2)
    own = answered(fixes, rows, [(1, 0, "Salem", 0, "NIL")])
    assert pinned(rows, own)[0] == (1, 0, "NIL")
    assert pinned(rows, answered(own, rows, [(1, 0, "Salem", 0, None)]))[0] == (2, 0, "OR")


def test_a_condition_may_ask_for_an_empty_cell_or_name_a_column_by_number(read, pinned):
    rows = table(OREGON, ["Salem", " "], MASS)
    assert pinned(rows, read("mention,entity,State\nSalem,MA,(empty)\n")) == [(2, 0, "MA")]
    assert pinned(rows, read("mention,entity,1\nSalem,OR,Oregon\n")) == [(1, 0, "OR")]
    assert pinned(rows, read("mention,entity,Region\nSalem,MA,(empty)\n")) == []


def test_an_answer_follows_its_row_past_one_with_the_same_cells_in_another_order(pinned):
    home, away = ["Ajax", "Roma"], ["Roma", "Ajax"]
    fixes = answered(Corrections(), table(home, away), [(1, 0, "Ajax", 0, "A")])
    assert pinned(table(away, home), fixes) == [(2, 0, "A")]


def test_an_arrow_table_is_read_like_a_file(pinned):
    given = pa.table(
        {"mention": ["1984", "Salem"], "entity": ["Novel", "OR"], "Zip": [None, 973.0]}
    )
    rows = table(["1984", ""], ["Salem", "973"], ["Salem", "19"], header=["Name", "ZIP"])
    assert pinned(rows, read_corrections(given)) == [(1, 0, "Novel"), (2, 0, "OR")]


TEXT = st.text("ab=' ,;\"\né", min_size=1).map(str.strip).filter(bool)


@given(mention=TEXT, entity=TEXT, value=TEXT)
def test_what_is_written_reads_back(mention, entity, value, tmp_path_factory):
    lines = [
        Correction(value, 1, 0, mention, entity, 3, "k1--1-1", (("My note", value),)),
        Correction(None, None, "City", mention, entity, others=(("Start", value),)),
    ]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(Corrections.of(lines).to_csv().encode())
    assert read_corrections(path).lines == Corrections.of(lines).lines


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mention\nSalem\n", "no column entity"),
        ("row,col,entity\n1,0,X\n", "row 2 has no table_id"),
        ("table_id,entity\nt,X\n", "row 2 has no mention"),
    ],
)
def test_a_line_that_names_nothing_is_refused(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text)
