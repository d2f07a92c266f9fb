from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.knowledge import observations as module
from tablelink.knowledge.observations import (
    Observation,
    combine,
    from_arrow,
    sketch,
    to_arrow,
    weigh,
)


def observation(topic="a", linked=1.0, trust=0.5, content="x", table=0):
    claim = 0, topic, "p", "v"
    return Observation(*claim, linked, trust, sketch([content]), "", "", str(table), 0, 0, "m")


probabilities = st.sampled_from([0.2, 0.6, 1.0])
observations = st.builds(
    observation,
    st.sampled_from("ab"),
    probabilities,
    probabilities,
    st.sampled_from("xyz"),
    st.integers(0, 50),
)


@given(st.lists(st.lists(observations, max_size=12), max_size=4))
def test_combining_in_parts_gives_what_combining_at_once_does(parts):
    with patch.object(module, "MOST_SOURCES", 4):
        stored = [from_arrow(to_arrow(combine(part))) for part in reversed(parts)]
        at_once = combine(one for part in parts for one in part)
        assert combine(one for part in stored for one in part) == at_once
    assert len(at_once) <= 8


def test_a_flood_of_copies_does_not_crowd_out_another_table():
    flood = [observation(trust=0.9, table=number) for number in range(1500)]
    verdict = weigh(combine([*flood, observation(content="y", table=-1)]))
    assert (verdict.support, len(verdict.sources)) == (2, module.MOST_SOURCES)
    assert verdict.confidence == pytest.approx(1 - 0.1 * 0.5)


@given(st.lists(observations, min_size=1, max_size=12))
def test_confidence_lies_between_the_best_table_and_the_best_link(some):
    least, most = max(w.linked * w.trust for w in some), max(w.linked for w in some)
    assert least - 1e-9 <= weigh(some).confidence <= most + 1e-9


def test_sketches_agree_about_as_far_as_their_sets_overlap():
    def agreement(shift):
        first, second = (sketch(map(str, range(n, n + 1000))) for n in (0, shift))
        return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)

    assert agreement(20) > 0.85
    assert 0.15 < agreement(500) < 0.55
    assert agreement(1000) < 0.1
