import json

import pytest

from tablelink.kb.index import Index
from tablelink.model.linking import load_method
from tablelink.model.training.held_out import table_results, without_held_out
from tablelink.model.training.sets import LabelledSet, read_labelled
from tablelink.pipeline.cli import main

CITIES = ["Berlin", "Rome", "Bern", "Tokyo", "Lisbon"]


@pytest.mark.parametrize("tables", [1, 10])
def test_no_page_or_no_text_is_on_both_sides(tables, tmp_path, example_index):
    rows = [[city] for city in CITIES * 2]
    listed = (json.dumps({"id": f"t{n}", "header": ["City"], "rows": rows}) for n in range(tables))
    (tmp_path / "t.jsonl").write_text("\n".join(listed))
    (tmp_path / "labels.csv").write_text("mention,entity\n" + "".join(f"{c},{c}\n" for c in CITIES))
    paths = (str(tmp_path / name) for name in ("t.jsonl", "labels.csv"))
    labelled = LabelledSet(*paths, Index.open(example_index))
    rest = read_labelled(without_held_out(labelled, 0.2, False))
    texts = {label.mention for _, labels in rest for label in labels}
    assert (len(rest), len(texts)) == ((1, 4) if tables == 1 else (8, 5))
    assert list(table_results(labelled, 0.2, load_method("prior"))) == [True] * 2 * tables


@pytest.mark.parametrize(
    ("count", "options", "said"),
    [(5, [], "on 1 mentions: 1.000 before"), (1, [], "too few"), (5, ["--held-out", "0"], None)],
)
def test_whole_texts_are_held_out(count, options, said, tmp_path, example_index, capsys):
    texts = (
        {"id": c, "text": f"{c} is big.", "mentions": [{"start": 0, "end": len(c), "entity": c}]}
        for c in CITIES[:count]
    )
    (file := tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, texts)))
    given = ["--set", file, file, example_index, "--output", tmp_path / "model", *options]
    assert main(["train", "--method", "linden", *map(str, given)]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert (said or "Wrote the model") in last
