"""Each compiled kernel against what it computes, written plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged
from tablelink.model.answers import probabilities
from tablelink.model.tables.entity_records import Bags
from tablelink.model.tables.jhstabel.features.matrix import leads
from tablelink.model.tables.jhstabel.features.votes import Voters, agreement, coverage

SEEDS = st.integers(0, 10_000)


def bags(rng, rows, most=5):
    listed = [rng.choice(12, rng.integers(most), replace=False) for _ in range(rows)]
    lengths = np.array([len(bag) for bag in listed])
    return listed, Ragged.of_lengths(lengths, np.concatenate(listed).astype(np.int32))


def election(seed):
    """Ten items of six queries in two groups, with each one's bag, and the values' weights."""
    rng = np.random.default_rng(seed)
    voter, weight = np.sort(rng.integers(6, size=10)), rng.uniform(0.1, 1, 12).astype(np.float32)
    listed, packed = bags(rng, 10)
    rows = rng.permutation(10)

    def voters(votes):
        return Voters.of(np.array([0, 0, 0, 0, 1, 1]), voter, rows, votes)

    return rng, voter, [listed[row] for row in rows], weight, voters, Bags.of(packed, weight)


@given(SEEDS)
def test_agreement_leaves_the_voter_out(seed):
    rng, voter, listed, weight, voters, packed = election(seed)
    likely = rng.uniform(0.1, 1, 10)
    found = agreement(voters(likely), packed, 9)
    for item, bag in enumerate(listed):
        others = np.flatnonzero((voter != voter[item]) & ((voter < 4) == (voter[item] < 4)))
        votes = np.array([sum(likely[o] for o in others if v in listed[o]) for v in range(12)])
        cast = sum(likely[other] for other in others if len(listed[other]))
        expected = [np.nan, np.nan]
        if len(bag) and cast:
            expected[0] = (weight * votes)[bag].sum() / weight[bag].sum() / (cast + 0.3)
            expected[1] = (weight * votes**2)[bag].sum() / ((weight * votes**2).sum() + 0.1)
        assert found[:, item] == pytest.approx(expected, abs=1e-4, nan_ok=True)


@given(SEEDS)
def test_coverage_counts_each_query_once_for_a_value(seed):
    rng, voter, listed, weight, voters, packed = election(seed)
    votes = rng.random(10) < 0.7
    found = coverage(voters(votes), packed, 2)
    for item, bag in enumerate(listed):
        group = np.flatnonzero(votes & ((voter < 4) == (voter[item] < 4)))
        counts = np.array([len({voter[o] for o in group if v in listed[o][:2]}) for v in bag[:2]])
        shares, own = (counts - 1).clip(0) / (4 if voter[item] < 4 else 2), weight[bag[:2]]
        expected = [max(own * shares, default=0), own @ shares**2]
        assert found[:, item] == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.floats(-20, 20, width=32), max_size=5))
def test_leads_and_probabilities(row):
    offsets, values = np.array([0, len(row)]), np.array(row, np.float32)
    ahead = [v - max(row[:at] + row[at + 1 :], default=np.nan) for at, v in enumerate(row)]
    assert leads(offsets, values) == pytest.approx(ahead, abs=1e-5, nan_ok=True)
    softmax = np.exp(row) / (1 + np.exp(row).sum())
    assert probabilities(Ragged(offsets, values)) == pytest.approx(softmax, abs=1e-6)
