import pyarrow.parquet as pq
import pytest

from tablelink.pipeline.cli import main


def answers(folder, least=0.0):
    links = [r for r in pq.read_table(f"{folder}/links").to_pylist() if r["confidence"] >= least]
    return {(r["table_id"], r["row"], r["col"], r["mention"]): r["entity_id"] for r in links}


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ("out", "--model model --corrections corrections.csv"),
        ("out-liege", "--method liege --model liege"),
    ],
)
def test_a_released_model_and_index_give_the_answers_that_they_gave(released, stored, options):
    assert main(f"link pages --kb index --output new {options}".split()) == 0
    # A migration may tip an answer that was a toss-up.
    before, now = answers(stored, 0.6), answers("new")
    assert len(before) > 70
    assert sum(now.get(cell) == entity for cell, entity in before.items()) >= 0.99 * len(before)


def test_training_goes_on_from_a_released_model(released):
    assert (
        main(
            [
                "train",
                "--set",
                "pages",
                "labels.csv",
                "index",
                "--from",
                "model",
                "--output",
                "more",
            ]
        )
        == 0
    )
    assert main(["link", "pages", "--kb", "index", "--model", "more", "--output", "new"]) == 0
    before, now = answers("out"), answers("new")
    assert sum(now.get(cell) == entity for cell, entity in before.items()) >= 0.95 * len(before)
