import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main


def answers(folder):
    links = pq.read_table(f"{folder}/links").to_pylist()
    return {(r["doc_id"], r["start"], r["end"]): r["entity_id"] for r in links}


@pytest.mark.parametrize("method", ["linden", "kauri"])
def test_a_released_model_for_texts_gives_the_answers_that_it_gave(released, method):
    if not (released / method).exists():
        pytest.skip("this archive has no model for texts; tests/model/texts/released has them")
    given = f"--kb index --method {method} --model {method} --workers 1 --output new"
    assert main(f"link-text texts.jsonl {given}".split()) == 0
    before, now = answers(f"out-{method}"), answers("new")
    assert any(before.values())
    assert sum(now[span] == entity for span, entity in before.items()) >= 0.99 * len(before)
