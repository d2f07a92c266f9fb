from pathlib import Path

import pyarrow as pa

from tablelink.pipeline import Linker
from tablelink.sheets.answer_columns import Extras, answer_columns


def test_only_a_certain_answer_has_the_confidence_1():
    index = Linker(Path(__file__).parents[1] / "towns", method="prior").index
    links = pa.table({"row": [0, 1, 3], "entity_id": ["T1"] * 3, "confidence": [1, 0.9998, 0.1234]})
    new = answer_columns("City", links, 4, index, Extras())
    assert new["City confidence"].to_pylist() == [1, 0.999, None, 0.123]
