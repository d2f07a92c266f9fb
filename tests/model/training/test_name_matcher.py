import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.numpy import load_file

from tablelink.common.errors import InputError
from tablelink.kb.index import Index
from tablelink.model.features.name_difference import SCALE, WEIGHTS, NameMatcher
from tablelink.model.features.name_edits import edits_between
from tablelink.model.features.name_tokens import Vocabulary
from tablelink.model.training import name_matcher
from tablelink.model.training.name_pairs import Group, as_pairs, queries


def test_linking_computes_what_training_does():
    weights = load_file(WEIGHTS)
    network = name_matcher.Network(weights["embeddings"].astype(np.float32) / SCALE)
    layers = {name: torch.tensor(value) for name, value in weights.items() if "." in name}
    network.load_state_dict(layers, strict=False)
    texts = ["univ.of leeds(uk)", "leeds university", "leeds united 2", "", "北 京"]
    tokens = Vocabulary(*(weights[name] for name in Vocabulary._fields)).read(texts)
    edits = edits_between(tokens, *np.indices((5, 5)).reshape(2, -1))
    expected = network(edits).detach().numpy()
    assert NameMatcher(weights).logits(edits) == pytest.approx(expected, abs=1e-3)


def test_a_title_is_looked_up_without_its_entity(example_index):
    index = Index.open(example_index)
    [query] = queries(index, ["Michael Jordan"], index.find(["Michael_Jordan"]))
    assert query.nearest == "michael jordan"
    assert "jordan" in query.found
    assert "michael jordan" not in query.found + query.strangers


def test_a_rival_that_reads_as_the_right_name_is_no_negative():
    group = Group("St. Ives Ltd", "st ives", ["Saint Ives", "St Ives Ltd.", "St Ivel"], "", 0)
    pairs = as_pairs([group, group._replace(turned=True)]).select(["mention", "name", "same"])
    assert [tuple(pair.values()) for pair in pairs.to_pylist()] == [
        ("St. Ives Ltd", "st ives", True),
        ("St. Ives Ltd", "st ivel", False),
        ("st ives", "st ives ltd", True),
        ("St Ivel", "st ives ltd", False),
    ]


def test_the_command_trains_a_matcher_that_prefers_a_typo_to_another_name(examples, tmp_path):
    output = tmp_path / "matcher.safetensors"
    name_matcher.main([str(examples / "kb"), "--output", str(output), "--epochs", "30"])
    mentions, names = pa.array(["Lionel Mesi", "Lionel Richie"]), pa.array(["lionel messi"])
    found = NameMatcher(load_file(output)).compare(mentions, names, np.arange(2), np.zeros(2, int))
    assert found["same_name"][0] > max(found["same_name"][1], 0)
    output.write_text("mine")
    with pytest.raises(InputError):
        name_matcher.main([str(examples / "kb"), "--output", str(output)])
