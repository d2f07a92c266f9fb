import pytest

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.answers.pins import row_keys
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.model.linking import check_corrections, join_candidates
from tablelink.model.tables.constraints import Constraints
from tablelink.pipeline.linker import Linker


@pytest.mark.parametrize("columns", [None, [0]])
@pytest.mark.parametrize(
    ("cells", "pinned"),
    [
        (["Liverpool", "Barcelona"], ["Liverpool_F.C.", None]),
        (["Our Lads", "Barcelona"], ["Liverpool_F.C.", None]),
        (["Barcelona", "Liverpool"], [None, None]),
    ],
)
def test_a_correction_without_mention_stays_off_another_name(cells, pinned, columns, example_index):
    tables = to_arrow([Table(table_id="t", grid=[[cell] for cell in cells], body=[0, 1])])
    fixes = Corrections.of([Correction("t", 0, 0, entity="Liverpool_F.C.")])
    mentions = explode_mentions(tables, None, fixes, columns)
    mentions = join_candidates(tables, mentions, Index.open(example_index)).mentions
    assert mentions["pinned"].to_pylist() == pinned


def test_every_bad_id_is_reported_with_its_row(example_index):
    answers = zip("abcde", ["Atlantis", "NIL", "Mu", "Liverpool", "Mu"], strict=True)
    fixes = Corrections.of([Correction(mention=m, entity=e) for m, e in answers], "fixes.csv")
    with pytest.raises(InputError, match=r"fixes.csv: .*'Atlantis' \(row 2\), 'Mu' \(row 4, 6\)"):
        check_corrections(fixes, Index.open(example_index))


PEOPLE = """id,title,born,zip
P1,John Smith,1950-03-04,02134
P2,John Smith,1982-11-20,97301
P3,John Smith,1975-06-01,60601
P4,Ann Lee,1990-01-15,04401
"""
FIRST, SECOND, THIRD = (line.split(",")[1:] for line in PEOPLE.splitlines()[1:4])
STRANGER, BARE = ["John Smith", "1957-06-10", "60602"], ["John Smith", "", ""]
# As release 0.2.0's review wrote it.
SAVED = "table_id,row,col,mention,entity,start,row_key\n"


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    (path := tmp_path_factory.mktemp("people") / "people.csv").write_text(PEOPLE)
    return Linker(path, method="prior")


@pytest.mark.parametrize(
    ("lines", "rows", "expected", "stale"),
    [
        (f"{SAVED},,,John Smith,NIL,,", [FIRST, SECOND, THIRD, STRANGER], {4: "NIL"}, 1),
        (f"{SAVED},,,John Smith,P2,,", [FIRST, SECOND, BARE, STRANGER], {2: "P2", 3: "P2"}, 1),
        (f"{SAVED},,,John Smith,P2,,", [SECOND, BARE], {1: "P2", 2: "P2"}, 0),
        # These were meant for every row.
        (f"{SAVED},,,John Smith,P2,,any", [FIRST, SECOND], {1: "P2", 2: "P2"}, 0),
        ("mention,entity\nJohn Smith,NIL", [FIRST, SECOND], {1: "NIL", 2: "NIL"}, 0),
        # A line for a cell, before and after a sort.
        (f"{SAVED}t,2,0,John Smith,P2,,", [FIRST, SECOND], {2: "P2"}, 0),
        (f"{SAVED}t,2,0,John Smith,P2,,", [SECOND, FIRST], {}, 1),
        (f"{SAVED}t,2,0,,P2,,", [SECOND, FIRST], {}, 1),
        (f"{SAVED}t,2,0,John Smith,NIL,,", [FIRST, STRANGER], {2: "NIL"}, 0),
        (f"{SAVED}t,2,0,John Smith,NIL,,", [STRANGER, FIRST], {}, 1),
        # No other row can have been meant, so the reviewer knows better than the KB.
        (f"{SAVED}t,1,0,John Smith,P2,,", [FIRST, THIRD], {1: "P2"}, 0),
        # The row that it was for has given way to one that differs only in its numbers.
        (f"{SAVED}t,1,0,John Smith,P2,0,{row_keys([SECOND])[0]}", [FIRST], {}, 1),
    ],
)
def test_a_line_that_may_be_for_a_namesake_yields_to_the_rows_facts(
    lines, rows, expected, stale, people, tmp_path
):
    (path := tmp_path / "fixes.csv").write_text(lines)
    grid = [["Name", "Born", "Zip"], *rows]
    table = Table(table_id="t", header=grid[0], grid=grid, body=list(range(1, len(grid))))
    # Saving the file again changes no line's meaning.
    path.write_text(read_corrections(path).to_csv(), "utf-8")
    fixes = read_corrections(path)
    linked = people.link_tables(to_arrow([table]), Constraints(), [0], fixes)
    sure = [link for link in linked.links.to_pylist() if link["confidence"] == 1]
    assert {link["row"]: link["entity_id"] or "NIL" for link in sure} == expected
    assert len(outcome(fixes, linked.lines).stale) == stale
