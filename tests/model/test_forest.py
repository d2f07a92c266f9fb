import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st

from tablelink.common.errors import ModelError
from tablelink.model.forest import MISSING, Forest

NAMES = ["a", "b", "c"]


def rows(rng, count):
    values = rng.normal(0, 8, (count, 3)).round().astype("f4")
    values[rng.random(values.shape) < 0.2] = np.nan
    return values


def trained(rng, depth):
    seen = np.fmax(rows(rng, 400), MISSING)
    labelled = xgboost.DMatrix(seen, np.sin(seen).sum(axis=1), feature_names=NAMES)
    # The last trees find nothing worth a split, and are single leaves.
    options = {"max_depth": depth, "base_score": 0, "gamma": 3, "eta": 0.8, "nthread": 1}
    return xgboost.train(options, labelled, 12)


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(1, 8), st.sampled_from([0, 1, 256, 700]), st.booleans())
def test_margins_are_those_of_xgboost(seed, depth, count, as_json):
    rng = np.random.default_rng(seed)
    booster, asked = trained(rng, depth), rows(rng, count)
    forest = Forest.load(
        Forest.from_xgboost(bytes(booster.save_raw("json" if as_json else "ubj"))).save()
    )
    stored = np.stack([asked[:, 2], np.zeros(count, "f4"), asked[:, 0], asked[:, 1]], axis=1)
    found = forest.margins(["c", "unused", "a", "b"], stored, np.arange(count))
    wanted = booster.inplace_predict(np.fmax(asked, MISSING), predict_type="margin")
    assert found == pytest.approx(wanted.ravel(), abs=1e-5)


def test_a_feature_that_is_not_given_is_named():
    forest = Forest.from_xgboost(bytes(trained(np.random.default_rng(0), 2).save_raw("json")))
    with pytest.raises(ModelError, match="unknown feature b"):
        forest.margins(["a", "c"], np.zeros((1, 2), "f4"), np.arange(1))


def test_folding_a_feature_away_gives_the_mean_over_its_values():
    rng = np.random.default_rng(0)
    seen = rng.normal(size=(20_000, 3)).astype("f4")
    labelled = xgboost.DMatrix(
        seen, 2 * (seen[:, 0] > 0) + 4 * (seen[:, 1] > 1), feature_names=NAMES
    )
    booster = xgboost.train({"max_depth": 3, "base_score": 0, "nthread": 1}, labelled, 30)
    folded = Forest.from_xgboost(bytes(booster.save_raw("json"))).folded({"a", "c"})
    found = folded.margins(["a", "c"], np.array([[-1, 0], [1, 0]], "f4"), np.arange(2))
    assert found == pytest.approx(np.array([0, 2]) + 4 * (seen[:, 1] > 1).mean(), abs=0.05)


def test_two_forests_together_give_the_sum_of_their_margins():
    rng = np.random.default_rng(0)
    one, two = (
        Forest.from_xgboost(bytes(trained(rng, depth).save_raw("json"))) for depth in (2, 5)
    )
    one, asked = one.folded({"c", "b"}), (NAMES, rows(rng, 50), np.arange(50))
    wanted = one.margins(*asked) + two.margins(*asked)
    assert one.then(two).margins(*asked) == pytest.approx(wanted, abs=1e-5)
