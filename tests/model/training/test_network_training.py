import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged
from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.kb.vectors import SCALE
from tablelink.model.tables.jhstabel.absence import UNTRAINED, absence, fit_absence
from tablelink.model.tables.jhstabel.matcher_inputs import piece_texts
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.model_folder import FILES, SCREEN, ModelFolder, write_model
from tablelink.model.tables.jhstabel.networks import Networks
from tablelink.model.tables.jhstabel.pieces import shipped_pieces
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training import table_model
from tablelink.model.training.descent import table_biases
from tablelink.model.training.distillation import fit_pieces
from tablelink.model.training.examples import FOLDS, Example
from tablelink.model.training.sets import Label, Labelled, batch_of


def test_a_tables_bias_is_the_shift_that_explains_its_share_of_nil():
    table, logits = np.repeat([0, 1], 2000), Ragged(np.arange(4001), np.zeros(4000, np.float32))
    right = np.concatenate([np.arange(2000) % 4 > 0, np.arange(2000) % 10 == 0])
    biases = table_biases(logits, right, table)[[0, -1]]
    assert biases == pytest.approx(np.log([3, 1 / 9]), abs=0.02)


def test_absence_follows_many_labels_and_barely_moves_for_one():
    rng = np.random.default_rng(0)
    features, weights = (
        rng.normal(size=(20_000, len(UNTRAINED))),
        rng.normal(size=len(UNTRAINED)) / 3,
    )
    nil = rng.random(20_000) < absence(features, weights)
    assert fit_absence(features, nil, np.ones(20_000), UNTRAINED) == pytest.approx(
        weights, abs=0.06
    )
    one = fit_absence(features[:1], nil[:1], np.ones(1), UNTRAINED)
    assert one == pytest.approx(UNTRAINED, abs=0.2)


def test_distilled_pieces_point_where_their_texts_do():
    rng = np.random.default_rng(0)
    hidden, pieces = rng.normal(size=(30, 8)), rng.integers(30, size=(900, 3))

    def directions(table):
        sums = table[pieces].sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    texts = Ragged.of_lengths(np.full(800, 3), pieces[:800].ravel())
    table = fit_pieces(texts, directions(hidden)[:800], hidden + rng.normal(size=(30, 8)))
    assert (directions(table) * directions(hidden))[800:].sum(axis=1).mean() > 0.97


def test_the_shipped_pieces_know_synonyms_that_share_no_word():
    pieces = shipped_pieces()
    texts = ["kidney cancer", "renal carcinoma", "soccer team", "football club", "movie", "film"]
    vectors = pieces.meanings(pieces.split(pa.array(texts), 8)) / SCALE
    assert (vectors @ vectors.T - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


def test_a_model_that_learned_from_other_pieces_is_refused(tmp_path):
    kb, card = {"vectors": "v", "vectors_id": "1"}, tmp_path / "model.json"
    write_model(str(tmp_path), dict.fromkeys((*FILES, SCREEN), b""), Settings(), kb)
    assert ModelFolder(str(tmp_path)).settings == Settings()
    card.write_text(card.read_text().replace(json.loads(card.read_text())["pieces"], "other"))
    with pytest.raises(ModelError, match="other word pieces"):
        ModelFolder(str(tmp_path))


@pytest.mark.parametrize("model", ["abstract", "concrete"])
def test_both_models_of_the_matcher_read_word_order(model):
    torch.manual_seed(0)

    def texts(*written):
        return piece_texts([shipped_pieces().split(pa.array(written), 8)], 8, np.arange(2))

    read = getattr(Networks(Settings(), 1).matcher, model)
    same, turned = read(texts("house boat", "boat house"), texts("house boat", "house boat"))
    assert (same - turned).abs().max() > 1e-3


def test_the_global_model_learns_from_pages_that_the_matcher_never_saw(example_index, monkeypatch):
    table = Labelled(Table(table_id="t", grid=[["Paris"]]), [Label(0, 0, None, "Paris,_Texas")])
    example = Example.of(batch_of([table], Index.open(example_index)))
    networks, folds = Networks(Settings(), len(example.shortlist.names)), {}
    for name in ("train_matcher", "global_examples"):

        def spy(model, examples, *rest, name=name, real=getattr(table_model, name)):  # noqa: B008
            folds[name] = {e.fold for e in examples}
            return real(model, examples, *rest)

        monkeypatch.setattr(table_model, name, spy)
    monkeypatch.setattr(table_model, "_LEAST_TO_HOLD_OUT", FOLDS)
    model = Model(Settings(), None, None, lambda: networks, UNTRAINED)
    table_model.fit_networks(model, [replace(example, fold=fold) for fold in range(FOLDS)])
    assert folds == {"train_matcher": {0, 1, 2, 3, 4, 5}, "global_examples": {6, 7}}
