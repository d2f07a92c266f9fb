import pyarrow as pa
import pytest

from tablelink.model.evaluation import evaluate
from tablelink.model.records import LINKS

LABELS = """table_id,row,col,mention,entity
a,1,0,Paris,Paris
a,2,0,Oz,NIL
a,3,0,New York,NYC
b,1,0,Rome,Rome
b,2,0,Ur,NIL
"""


def records(*rows):
    names = ("table_id", "row", "mention", "entity_id", "confidence", "candidates")
    listed = [
        dict(zip(names, (*row[:5], [{"entity_id": e} for e in row[5:]]), strict=True))
        for row in rows
    ]
    return pa.Table.from_pylist([row | {"col": 0} for row in listed], LINKS)


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.csv").write_text(LABELS)
    return str(tmp_path / "labels.csv")


def test_given_mentions_count_nil_and_missing_records(labels):
    links = records(
        ("a", 1, "Paris", "Paris", 0.95, "Paris"),
        ("a", 2, "Oz", None, 0.95),
        ("a", 3, "New York", "NY", 0.55, "NY", "NYC"),
        ("b", 1, "Rome", None, 0.35),
    )
    assert evaluate(labels, links) == pytest.approx(
        {
            "mentions": 5,
            "unanswered": 1,
            "micro": 2 / 5,
            "macro": 1 / 3,
            "linkable": 1 / 3,
            "nil": 1 / 2,
            "top_k_recall": 2 / 3,
            "calibration_error": (0.1 + 0.55 + 0.35) / 4,
        }
    )


def test_found_mentions_are_judged_only_where_they_meet_a_label(labels):
    links = records(
        ("a", 1, "Paris", "Paris", 1),
        ("a", 2, "Oz", "Oz", 1),
        ("a", 3, "New", "NYC", 1),
        ("a", 9, "Lima", "Lima", 1),
        ("b", 1, "Rome, Italy", "Rome", 1),
    )
    assert evaluate(labels, links, found=True) == pytest.approx(
        {"links": 5, "unjudged": 1, "precision": 1 / 2, "recall": 2 / 3, "f1": 4 / 7}
    )
