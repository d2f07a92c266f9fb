import pytest

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.model.linking import check_corrections, join_candidates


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
    mentions, _ = join_candidates(tables, mentions, Index.open(example_index))
    assert mentions["pinned"].to_pylist() == pinned


def test_every_bad_id_is_reported_with_its_row(example_index):
    answers = zip("abcde", ["Atlantis", "NIL", "Mu", "Liverpool", "Mu"], strict=True)
    fixes = Corrections.of([Correction(mention=m, entity=e) for m, e in answers], "fixes.csv")
    with pytest.raises(InputError, match=r"fixes.csv: .*'Atlantis' \(row 2\), 'Mu' \(row 4, 6\)"):
        check_corrections(fixes, Index.open(example_index))
