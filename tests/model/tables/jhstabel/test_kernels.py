"""Each compiled kernel against what it computes, written plainly."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged, offsets_of
from tablelink.model.answers import probabilities
from tablelink.model.tables.jhstabel.kernel_pooling import plain_soft_counts, soft_counts
from tablelink.model.tables.jhstabel.kernels import agreement, centrality, leads, overlaps

SEEDS = st.integers(0, 10_000)


def bags(rng, rows, most=5):
    listed = [rng.choice(12, rng.integers(most), replace=False) for _ in range(rows)]
    lengths = np.array([len(bag) for bag in listed])
    return listed, Ragged.of_lengths(lengths, np.concatenate(listed).astype(np.int32))


@given(SEEDS)
def test_fused_pooling_has_the_values_and_gradient_of_the_plain_one(seed):
    torch.manual_seed(seed)
    cosines = (0.98 * torch.rand(3, 2, 6, 10)).requires_grad_()
    lengths, above = torch.randint(7, (3,)), torch.randn(3, 2, 6, 10)
    fused, plain = (count(cosines, lengths, 6) for count in (soft_counts, plain_soft_counts))
    torch.testing.assert_close(fused, plain, atol=1e-4, rtol=1e-4)
    slopes = [torch.autograd.grad(counts, cosines, above)[0] for counts in (fused, plain)]
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-3)


@given(SEEDS)
def test_agreement_and_centrality_leave_the_voter_out(seed):
    rng = np.random.default_rng(seed)
    voter = np.sort(rng.integers(6, size=10))
    groups, voters = np.array([0, 4, 6]), offsets_of(np.bincount(voter, minlength=6))
    likely, weight = rng.uniform(0.1, 1, 10), rng.uniform(0.1, 1, 12).astype(np.float32)
    listed, packed = bags(rng, 10)
    vectors = rng.integers(-60, 60, (10, 64), dtype=np.int8)

    found = agreement(groups, voters, likely, packed, weight[packed.values])
    central = centrality(groups, voters, likely, vectors)

    for item, bag in enumerate(listed):
        others = np.flatnonzero((voter != voter[item]) & ((voter < 4) == (voter[item] < 4)))
        votes = np.array([sum(likely[o] for o in others if v in listed[o]) for v in range(12)])
        cast = sum(likely[other] for other in others if len(listed[other]))
        expected = [np.nan, np.nan]
        if len(bag) and cast:
            expected[0] = (weight * votes)[bag].sum() / weight[bag].sum() / (cast + 0.3)
            expected[1] = (weight * votes**2)[bag].sum() / ((weight * votes**2).sum() + 0.1)
        assert found[:, item] == pytest.approx(expected, abs=1e-5, nan_ok=True)
        mean = likely[others] @ vectors[others]
        cosine = mean @ vectors[item] / np.linalg.norm(mean) / 200 if len(others) else np.nan
        assert central[item] == pytest.approx(cosine, abs=1e-5, nan_ok=True)


@given(SEEDS)
def test_overlaps_sum_the_idf_of_shared_words_by_part(seed):
    rng = np.random.default_rng(seed)
    (contexts, words), (_, entities), (listed, packed) = (
        bags(rng, 3, 9),
        bags(rng, 3),
        bags(rng, 12),
    )
    idf = rng.random(12).astype(np.float32)
    parts = (words.values % 4).astype(np.uint8)
    found = overlaps(words, parts, idf[words.values], entities, packed)
    for at, (mention, entity) in enumerate(zip(entities.rows, entities.values, strict=True)):
        for part in range(4):
            shared = [idf[w] for w in listed[entity] if w in contexts[mention] and w % 4 == part]
            assert found[:, part, at] == pytest.approx([sum(shared), max(shared, default=0)])


@given(st.lists(st.floats(-20, 20, width=32), max_size=5))
def test_leads_and_probabilities(row):
    offsets, values = np.array([0, len(row)]), np.array(row, np.float32)
    ahead = [v - max(row[:at] + row[at + 1 :], default=np.nan) for at, v in enumerate(row)]
    assert leads(offsets, values) == pytest.approx(ahead, abs=1e-5, nan_ok=True)
    softmax = np.exp(row) / (1 + np.exp(row).sum())
    assert probabilities(Ragged(offsets, values)) == pytest.approx(softmax, abs=1e-6)
