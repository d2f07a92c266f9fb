"""Any order of answers on a matched file, saved as the server saves them."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablelink.corpus.mentions.answers.corrections import Correction
from tablelink.corpus.table import ReadOptions
from tablelink.model.tables.constraints import Constraints
from tablelink.pipeline.linker import Linker
from tablelink.review.matched_run import MatchedFile
from tablelink.review.report.answer_file import Answer
from tablelink.review.report.live import LiveReview
from tablelink.sheets.match_file import Matching

ROWS = ["A,Salem,Oregon,97301", "B,Salem,Oregon,97301", "C,Salem,,", "C,Salem,,", "D,Salem,,"]
ROWS += ["E,Salem,,01970", "F,Portland,Maine,04101"]
# The rows that are the same in State and Zip have one number.
ALIKE = [0, 0, 1, 1, 1, 2, 3]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scopes") / "t.csv"
    path.write_text("\n".join(["Client,City,State,Zip", *ROWS]))
    linker = Linker(Path(__file__).parents[2] / "towns", method="prior")
    return MatchedFile(
        Matching.open(str(path), ReadOptions(), None, ["City"]), linker, Constraints(), 1
    )


def answers_in(file, live):
    """As the next `match` gives them. By its prior, no name here is sure."""
    links = file.link(live.file.read()).links.to_pylist()
    return [(link["entity_id"] or "NIL") if link["confidence"] == 1 else None for link in links]


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 6), st.sampled_from(["T1", "T2", "NIL", None])), max_size=6)
)
def test_an_answer_changes_no_other_and_undoing_it_leaves_nothing(file, steps):
    with tempfile.TemporaryDirectory() as folder:
        links, opened = file.open(folder, None, None, f"{folder}/answers.csv")
        run = file.as_run(links, folder, {"settings": {"method": "prior", "require": []}})
        live = LiveReview(run, file.linker.index, opened)
        part, history = live.table(0), [[None] * len(ROWS)]

        def give(at, entity, **more):
            mention = part["mentions"][at]
            key = part["row_keys"][str(at + 1)]
            line = Correction(part["table_id"], at + 1, 1, mention["mention"], entity, 0, key)
            assert live.save([Answer(line, scope=tuple(mention["scope"]), **more)]) == [None]
            return answers_in(file, live)

        for number, (at, entity) in enumerate(steps):
            before, after = history[-1], give(at, entity, id=f"give {number}")
            assert after[at] == entity
            for other in set(range(len(ROWS))) - {at}:
                may_share = before[other] is None and ALIKE[other] == ALIKE[at]
                assert after[other] in (before[other], entity if may_share else before[other])
            if not any(before) and number == 0:
                assert after == [entity if kind == ALIKE[at] else None for kind in ALIKE]
            history.append(after)
        assert [m.get("given") for m in live.table(0)["mentions"]] == history[-1]
        for number, (at, _) in reversed(list(enumerate(steps))):
            assert give(at, None, id=f"undo {number}", undoes=f"give {number}") == history[number]
        assert not live.file.read()
