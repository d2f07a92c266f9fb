import numpy as np
import pytest
import torch

from tablelink.common.ragged import Ragged
from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.absence import UNTRAINED, absence, fit_logistic
from tablelink.model.tables.jhstabel.networks.networks import Networks
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training import table_model
from tablelink.model.training.descent import table_biases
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
    assert fit_logistic(features, nil, np.ones(20_000), UNTRAINED) == pytest.approx(
        weights, abs=0.06
    )
    one = fit_logistic(features[:1], nil[:1], np.ones(1), UNTRAINED)
    assert one == pytest.approx(UNTRAINED, abs=0.2)


@pytest.fixture(scope="module")
def doubts(example_index):
    """Of two names with the same words in another order, which the pruner has not yet scored."""
    names = ["Paris Texas", "Texas Paris"]
    table = Table(table_id="t", header=["Town"], grid=[[name] for name in names])
    labels = [Label(row, 0, None, "Paris,_Texas") for row in range(2)]
    example = Example.of(batch_of([Labelled(table, labels)], Index.open(example_index)))
    shortlist = Shortlist.of(example.part)
    shortlist = shortlist.where(shortlist.entities == example.gold[0])
    return table_model.Doubts.of(example, shortlist, ["popularity"], Settings())


def test_the_matcher_reads_word_order(doubts):
    torch.manual_seed(0)
    same, turned = Networks(Settings(), 1).match(doubts.pairs)[1]
    assert np.abs(same - turned).max() > 1


def test_the_global_model_learns_from_pages_that_the_matcher_never_saw(doubts, monkeypatch):
    seen = {}
    for name in ("fit_matcher", "fit_decider"):

        def spy(network, inputs, truth, settings, name=name):
            seen[name] = set(truth.bias.tolist())

        monkeypatch.setattr(table_model, name, spy)
    monkeypatch.setattr(table_model, "_LEAST_TO_HOLD_OUT", FOLDS)
    marked = [
        doubts._replace(fold=fold, truth=doubts.truth._replace(bias=np.full(2, fold)))
        for fold in range(FOLDS)
    ]
    table_model.fit_networks(marked, Settings())
    assert seen == {"fit_matcher": {0, 1, 2, 3, 4, 5}, "fit_decider": {6, 7}}
