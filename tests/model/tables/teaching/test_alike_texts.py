import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.model.tables.teaching.alike_texts import alike_pairs, column_agreement

TEXTS = st.lists(st.text("ab", min_size=1, max_size=7), max_size=6)


@given(TEXTS, TEXTS)
def test_likeness_is_the_cosine_of_trigrams(texts, others):
    def cosine(*pair):
        left, right = ({f" {text} "[at : at + 3] for at in range(len(text))} for text in pair)
        return len(left & right) / (len(left) * len(right)) ** 0.5

    found = {(a, b): value for a, b, value in zip(*alike_pairs(texts, others), strict=True)}
    for a, text in enumerate(texts):
        for b, other in enumerate(others):
            expected = 1 if text == other else min(cosine(text, other), 0.99)
            if abs(expected - 0.6) > 1e-6:
                assert found.get((a, b), 0) == pytest.approx(expected * (expected > 0.6))


def test_texts_whose_numbers_differ_are_not_alike():
    texts = ["acme turbo widget 200", "acme turbo widgets 300", "acme turbo widget"]
    assert alike_pairs(texts, ["acme turbo widget 300"])[0].tolist() == [1]


def test_a_column_shows_whether_alike_texts_share_an_entity():
    texts = [f"{firm} international {end}" for firm in ("acme", "bolt") for end in ("inc", "ltd")]
    loose = np.zeros(4, bool)
    assert column_agreement(texts, np.zeros(4), loose) > 1
    assert column_agreement(texts, np.arange(4), loose) < 1
    assert column_agreement(texts, np.arange(4), ~loose) == 1
