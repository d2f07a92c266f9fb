import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged
from tablelink.model.features.weights import Weights
from tablelink.model.training.max_margin import (
    NIL_WORTH,
    SLACK_COST,
    Examples,
    fit_scorer,
    fit_threshold,
)

FEATURES = ("good", "bad", "noise")


def examples(size, seed=0):
    """Three candidates a mention. `good` speaks for one and `bad` against it, with some luck."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(size, 3, 3))
    merit = values @ [2, -1, 0] + rng.gumbel(size=(size, 3))
    gold = np.where(merit.max(axis=1) > 1 + rng.gumbel(size=size), merit.argmax(axis=1), -1)
    columns = {"mention": np.repeat(range(size), 3), "entity": np.tile(range(3), size)}
    columns |= dict(zip(FEATURES, values.reshape(-1, 3).T, strict=True))
    return Examples(pa.table(columns), gold, np.ones(size))


def test_with_a_sharp_hinge_the_weights_are_those_of_the_quadratic_programme(monkeypatch):
    monkeypatch.setattr("tablelink.model.training.max_margin._SMOOTHING", 0.02)
    size, given = 40, examples(40)
    values = np.stack([given.candidates[name] for name in FEATURES], axis=1)
    # The last choice is NIL, and the last weight is the bias against it.
    choices = np.zeros((size, 4, 4))
    choices[:, :3, :3], choices[:, :3, 3] = (values / values.std(axis=0)).reshape(size, 3, 3), 1
    margins = [
        [*(choices[mention, gold] - choices[mention, other]), *np.eye(size)[mention]]
        for mention, gold in enumerate(given.gold % 4)
        for other in range(4)
        if other != gold
    ]
    costs = SLACK_COST * np.where(given.gold < 0, NIL_WORTH, 1)
    exact = minimize(
        lambda x: x[:3] @ x[:3] + costs @ x[4:],
        np.concatenate([np.zeros(4), np.ones(size)]),
        bounds=[(None, None)] * 4 + [(0, None)] * size,
        constraints=LinearConstraint(margins, lb=1),
    )
    found = list(fit_scorer(given, FEATURES).weights.values())
    assert found == pytest.approx(exact.x[:3] / values.std(axis=0), abs=0.02)


def test_a_feature_that_may_only_speak_for_a_candidate_gets_no_negative_weight():
    assert fit_scorer(examples(300), FEATURES).weights["bad"] < -0.2
    assert fit_scorer(examples(300), FEATURES, positive=["bad"]).weights["bad"] == 0


@given(st.lists(st.tuples(st.integers(-5, 5), st.sampled_from([-1.0, 0, 1])), min_size=1))
def test_no_threshold_gains_more_than_the_learned_one(mentions):
    best, gains = np.array(mentions).T
    most = max(gains[best <= cut].sum() for cut in range(-6, 6))
    assert gains[best <= fit_threshold(best, gains)].sum() == most


def test_confidence_is_the_probability_of_being_right_on_new_mentions():
    scorer, new = fit_scorer(examples(3000), FEATURES), examples(6000, seed=1)
    scores = Ragged(new.entities.offsets, scorer.scores(new.candidates))
    probabilities, nil = scorer.decide(scores)
    best = Ragged(scores.offsets, probabilities).maxima(0)
    assert ((best > nil) == (scores.maxima(0) > scorer.threshold)).all()
    right = np.where(best > nil, probabilities.reshape(-1, 3).argmax(axis=1), -1) == new.gold
    confidence = np.maximum(best, nil)
    for low in (0, 0.6, 0.8):
        some = (low < confidence) & (confidence <= max(low + 0.2, 0.6))
        assert right[some].mean() == pytest.approx(confidence[some].mean(), abs=0.04)


def interacting(size, seed):
    """One candidate a mention, which is right if `a` and `b` agree, or `late` is high."""
    a, b, late = np.random.default_rng(seed).normal(size=(3, size)).astype(np.float32)
    columns = {"mention": np.arange(size), "entity": np.zeros(size, int)}
    candidates = pa.table(columns | {"a": a, "b": b, "late": late})
    return Examples(candidates, np.where(3 * a * b + late > 0, 0, -1), np.ones(size))


@pytest.fixture(scope="module")
def scorer():
    return fit_scorer(interacting(5000, 0), ["late"], hidden=["a", "b"])


def test_a_network_learns_what_no_weighted_sum_can(scorer):
    new = interacting(2000, 1)
    assert ((scorer.scores(new.candidates) > scorer.threshold) == (new.gold == 0)).mean() > 0.9


def test_the_score_is_the_sum_of_its_early_and_late_parts(scorer):
    candidates = interacting(50, 1).candidates
    parts = [scorer.only(names).scores(candidates) for names in (("a", "b"), ("late",))]
    assert sum(parts) == pytest.approx(scorer.scores(candidates))


def test_a_network_is_saved_whole_and_a_damaged_one_is_refused(scorer, tmp_path):
    stages = {"last": ("a", "b", "late")}
    Weights("linden", {"last": scorer}).save(str(tmp_path))
    assert Weights.load("linden", str(tmp_path), stages).stages["last"] == scorer
    stored = json.loads((tmp_path / "weights.json").read_text())
    stored["stages"]["last"]["network"]["biases"].pop()
    (tmp_path / "weights.json").write_text(json.dumps(stored))
    with pytest.raises(ModelError, match="damaged"):
        Weights.load("linden", str(tmp_path), stages)
