import numpy as np
import pytest

from tablelink.model.tables.teaching.nil_shift import ABSENT, LISTED, Outcomes, fit_shifts


def outcomes(nil, is_nil):
    """Of cells with one candidate, which has all the probability that NIL leaves."""
    totals = np.column_stack([1 - nil, nil, 0 * nil])
    return Outcomes(totals, np.where(is_nil, ABSENT, LISTED), np.where(is_nil, nil, 1 - nil))


def fitted(shift, answers, only_mistakes=False):
    """From a column whose true logits of NIL are the model's plus `shift`."""
    rng = np.random.default_rng(0)
    logits = rng.uniform(-2.2, 1, 5000)
    nil = 1 / (1 + np.exp(-logits))
    is_nil = rng.random(len(nil)) < 1 / (1 + np.exp(-logits - shift))
    is_right = is_nil == (nil > 0.5)
    saved = np.flatnonzero(~is_right | (not only_mistakes))[:answers]
    given = outcomes(nil, is_nil).take(saved)
    return fit_shifts(given, is_right[saved].sum(), outcomes(nil, nil > 0.5))[0]


@pytest.mark.parametrize("only_mistakes", [False, True])
@pytest.mark.parametrize("shift", [-2, 0, 1.5])
def test_the_shift_is_recovered_whether_or_not_right_answers_are_saved(shift, only_mistakes):
    assert fitted(shift, 300, only_mistakes) == pytest.approx(shift, abs=0.35)


def test_few_answers_move_it_less():
    assert fitted(-3, 100) < fitted(-3, 5) < fitted(-3, 1) < 0


def test_one_surprise_leaves_sure_links_sure():
    nil = np.array([0.01])
    shift, _ = fit_shifts(outcomes(nil, [True]), 0, outcomes(nil, [False]))
    assert 0 < shift < 1
