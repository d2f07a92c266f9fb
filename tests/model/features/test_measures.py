"""Each compiled measure, and the search over them, against its equation written plainly."""

from functools import cache
from itertools import combinations
from math import log, sqrt
from statistics import mean

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.overlap import Context, overlap
from tablelink.model.features.relatedness import related_pairs
from tablelink.model.tables.liege.substitution import substitute
from tablelink.model.texts.kauri import interests
from tablelink.model.texts.kauri.interests import LAMBDA, NODES, Interests
from tablelink.model.texts.linden.linden import TOP_CONCEPTS, semantic_similarity

ENTITY = st.integers(0, 199)
# Groups of mentions of candidates.
GROUPS = st.lists(
    st.lists(st.lists(ENTITY, max_size=4, unique=True), min_size=1, max_size=7),
    min_size=1,
    max_size=3,
)


@cache
def milne_witten(index, one, other):
    first, second = (set(index.in_links.row(entity)) for entity in (one, other))
    if one == other or not first & second:
        return float(one == other)
    small, large = sorted([len(first), len(second)])
    return max(0, 1 - (log(large) - log(len(first & second))) / (log(len(index)) - log(small)))


@cache
def type_similarity(index, one, other):
    def information(member):
        return -log(index.type_counts[member] / (len(index) + 1))

    def lin(a, b):
        above = set(index.type_ancestors.row(a)) & set(index.type_ancestors.row(b))
        return 2 * max(map(information, above), default=0) / (information(a) + information(b))

    first, second = index.own_types.row(one), index.own_types.row(other)
    if not len(first) or not len(second):
        return 0
    forward = mean(max(lin(a, b) for b in second) for a in first)
    return (forward + mean(max(lin(a, b) for a in first) for b in second)) / 2


def cosine(index, first, second, but=()):
    def square(words):
        return sum(float(index.word_idf[word]) ** 2 for word in words)

    shared = set(first) & set(second) - set(but)
    return square(shared) / sqrt(square(first) * square(second)) if shared else 0


@cache
def context_similarity(index, one, other):
    return cosine(index, index.text_words.row(one), index.text_words.row(other))


def ragged(rows):
    values = np.array([value for row in rows for value in row], np.int32)
    return Ragged.of_lengths(np.array([len(row) for row in rows], int), values)


def coherence_of(groups):
    entities = ragged([mention for group in groups for mention in group])
    probability = np.random.default_rng(0).random(len(entities.values), np.float32)
    candidates = pa.table(
        {"mention": entities.rows, "entity": entities.values, "probability": probability}
    )
    return Coherence.of(candidates, np.repeat(range(len(groups)), [len(group) for group in groups]))


def others_of(coherence, at):
    return np.flatnonzero(
        (coherence.group == coherence.group[at]) & (coherence.mention != coherence.mention[at])
    )


@given(st.lists(st.tuples(st.lists(ENTITY, max_size=6), st.lists(ENTITY, max_size=6)), max_size=3))
def test_relatedness_is_milne_and_wittens(random_index, rows):
    # More than 64 on the right take a second pass.
    left, right = map(ragged, zip(*rows, ([0, 1], range(150)), strict=True))
    found = np.zeros((len(left.values), len(right.values)))
    pairs = related_pairs(random_index, left, right)
    found[pairs.left, pairs.right] = pairs.value
    expected = [[milne_witten(random_index, a, b) for b in right.values] for a in left.values]
    assert found == pytest.approx(expected * (left.rows[:, None] == right.rows), abs=1e-5)


@given(GROUPS)
def test_coherence_is_a_mean_over_the_other_mentions_of_the_group(random_index, groups):
    coherence = coherence_of(groups)
    entity, probability = coherence.entity, coherence.probability
    for at, value in enumerate(coherence.cosine(random_index, random_index.text_words)):
        others = others_of(coherence, at)
        total = sum(
            probability[o] * context_similarity(random_index, entity[at], entity[o]) for o in others
        )
        assert value == pytest.approx(total / (probability[others].sum() + 0.5), abs=1e-5)


@given(GROUPS)
def test_semantic_similarity_is_the_mean_of_the_most_alike_concepts(random_index, groups):
    coherence = coherence_of(groups)
    found = semantic_similarity(random_index, coherence, coherence.voters(coherence.probability))
    for at, one in enumerate(coherence.entity):
        others = coherence.entity[others_of(coherence, at)]
        alike = sorted(type_similarity(random_index, one, other) for other in others)
        assert found[at] == pytest.approx(sum(alike[-TOP_CONCEPTS:]) / TOP_CONCEPTS, abs=1e-5)


@given(st.lists(ENTITY, min_size=1, max_size=8), ENTITY)
def test_context_similarity_leaves_out_the_mentions_own_words(random_index, entities, source):
    words = random_index.text_words
    context, own = words.row(source), words.row(source)[:1]
    candidates = pa.table({"mention": [0] * len(entities), "entity": entities})
    around = Context(ragged([[], context]), np.array([1]))
    found = overlap(random_index, words, candidates, ragged([own]), around).cosine
    expected = [cosine(random_index, words.row(entity), context, own) for entity in entities]
    assert found == pytest.approx(expected, abs=1e-5)


def check_substitution(index, groups, beta, gamma):
    coherence = coherence_of(groups)
    own, entity, mention = coherence.probability, coherence.entity, coherence.mention
    outcome = substitute(index, coherence, own, beta, gamma)
    chosen = {mention[at]: at for at in np.flatnonzero(coherence.is_best())}

    def quality(mapping, group):
        members = [at for at in mapping.values() if coherence.group[at] == group]
        pairs = sum(
            beta * type_similarity(index, a, b) + gamma * context_similarity(index, a, b)
            for a, b in combinations(entity[members], 2)
        )
        return float(own[members].sum(dtype=float)) + pairs / max(len(members) - 1, 1)

    def gains(group):
        now, members = quality(chosen, group), np.flatnonzero(coherence.group == group)
        return {at: quality(chosen | {mention[at]: at}, group) - now for at in members}

    for step in outcome.steps:
        possible = gains(coherence.group[step])
        assert possible[step] > 0
        assert possible[step] == pytest.approx(max(possible.values()), abs=1e-5)
        chosen[mention[step]] = step
    for group in set(coherence.group):
        assert max(gains(group).values()) < 1e-5
    for at, one in enumerate(entity):
        others = entity[np.intersect1d(others_of(coherence, at), list(chosen.values()))]
        for measure in (type_similarity, context_similarity):
            expected = sum(measure(index, one, other) for other in others) / max(len(others), 1)
            assert getattr(outcome, measure.__name__)[at] == pytest.approx(expected, abs=1e-5)
    return len(outcome.steps)


@settings(max_examples=30)
@given(GROUPS, st.sampled_from([0.0, 1.0, 8.0]), st.sampled_from([0.0, 1.0, 8.0]))
def test_each_substitution_raises_quality_most_and_the_last_is_a_local_optimum(
    random_index, groups, beta, gamma
):
    check_substitution(random_index, groups, beta, gamma)


def test_the_sums_stay_right_over_many_substitutions(random_index):
    items = np.random.default_rng(1).permutation(200)[:100].reshape(25, 4).tolist()
    assert check_substitution(random_index, [items], 6.0, 6.0) > 8


def nodes_of(mentions):
    """`mentions` are (user, name); a name always has the same three candidates."""
    rng = np.random.default_rng(0)
    rows = [
        (user, 100 * user + name, entity, rng.random() / 3)
        for user, name in mentions
        for entity in (name, 2 * name + 11, 3 * name + 40)
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=NODES)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 6)), min_size=1, max_size=14))
def test_interest_solves_the_propagation_on_the_graph_of_single_mentions(random_index, mentions):
    nodes = nodes_of(mentions)
    user, name, entity, local = (column.to_numpy() for column in nodes.columns)
    edges = np.array([[milne_witten(random_index, a, b) for b in entity] for a in entity])
    edges *= (user[:, None] == user) & (name[:, None] != name)
    spread = edges / edges.sum(axis=0).clip(1)
    scores = np.linalg.solve(np.eye(len(local)) - (1 - LAMBDA) * spread, LAMBDA * local)
    received = spread @ scores
    found = Interests.of(random_index, [nodes[5:], nodes[:5]]).received(nodes)
    assert found == pytest.approx(received / (1 + received), abs=1e-4)


def test_a_user_with_100000_posts_keeps_a_small_graph(random_index, monkeypatch):
    monkeypatch.setattr(interests, "MOST_NODES", 50)
    monkeypatch.setattr(interests, "_MOST_WAITING", 10_000)
    part, held = nodes_of([(0, number % 40) for number in range(1000)]), []

    def parts():
        for _ in range(100):
            held.append(pa.total_allocated_bytes())
            yield part

    found = Interests.of(random_index, parts())
    assert len(found.entity) == 50
    assert max(held) - min(held) < 10 * part.nbytes
    assert np.count_nonzero(found.received(part)) > len(part) / 2
