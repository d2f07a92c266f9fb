"""The paper's preset against the paper's own equations and numbers, written out here."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.kb.words import STOP_WORDS, fold
from tablelink.model.tables.jhstabel.networks.global_decision import Columns, GlobalDecision
from tablelink.model.tables.jhstabel.networks.networks import Networks
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import PRESETS
from tablelink.model.training.descent import Truth, fit_decider, hinge_loss
from tablelink.model.training.examples import Example
from tablelink.model.training.sets import Label, Labelled, batch_of

PAPER = PRESETS["paper"]
GRID = [["Paris", "France"], ["Athens", "Greece"], ["Chicago", "The United States"]]


@pytest.fixture(scope="module")
def networks():
    torch.manual_seed(0)
    return Networks(PAPER, 3).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def athens(example_index):
    """The index, the candidates of "Athens", and their pairs."""
    index = Index.open(example_index)
    labels = [Label(row, col, None, "NIL") for row in range(3) for col in range(2)]
    e = Example.of(batch_of([Labelled(Table(table_id="t", grid=GRID), labels)], index))
    shortlist = Shortlist.of(e.part)
    chosen = shortlist.groups.where(shortlist.groups.rows == 2)
    pairs = Pairs.of(shortlist, chosen, ["prior", "match", "exact"], PAPER)
    return index, shortlist.entities[chosen.values], pairs


def linear_layers(mlp):
    return [layer for layer in mlp if isinstance(layer, torch.nn.Linear)]


def test_the_sizes_are_those_of_section_4_1(networks):
    siamese, conv_knrm = networks.matcher.siamese, networks.matcher.conv_knrm
    assert (siamese.lstm.hidden_size, len(linear_layers(siamese.compare))) == (128, 3)
    assert [tuple(f.weight.shape) for f in conv_knrm.filters] == [(128, h * 64) for h in (1, 2, 3)]
    [cell] = networks.decider.cells
    assert (cell.hidden_size, len(linear_layers(networks.decider.label))) == (256, 2)
    assert (PAPER.matcher_batch, PAPER.global_batch, PAPER.learning_rate) == (64, 32, 1e-4)
    assert (PAPER.top_k, 1 - PAPER.dropout) == (5, 0.9)


def test_the_contexts_are_the_other_mentions_and_the_abstract_in_order(athens):
    index, entities, pairs = athens

    def check(texts, pair, text):
        words, at = fold(text).split()[:32], texts.of_pair[pair]
        assert texts.lengths[at] >= len(words) > 0
        assert (texts.words[at, : len(words)] == index.vectors.embed(pa.array(words))).all()

    def content(text):
        stop = STOP_WORDS.to_pylist()
        return " ".join(dict.fromkeys(word for word in fold(text).split() if word not in stop))

    assert len(entities) > 1
    for pair, entity in enumerate(entities):
        check(pairs.mention, pair, "Greece Paris Chicago")
        check(pairs.entity, pair, content(index.entity_abstract[entity].as_py()))


def test_the_matcher_sees_nothing_of_the_pruner(networks, athens):
    pairs = athens[2]
    other = pairs._replace(logits=pairs.logits + 3, features=pairs.features + 1)
    for one, two in zip(networks.match(pairs), networks.match(other), strict=True):
        assert (one == two).all()


def test_the_representation_is_equation_1_of_the_last_hidden_states(networks):
    siamese, words = networks.matcher.siamese, torch.randn(2, 6, 64)
    last = [siamese.lstm(words[:1, :4])[1][0][0], siamese.lstm(words[1:])[1][0][0]]
    mention, entity = siamese.encode(words, torch.tensor([4, 6]))[:, None]
    torch.testing.assert_close(siamese(mention, entity), siamese.compare(torch.cat(last, dim=1)))


def test_the_interaction_is_equations_2_to_6(networks):
    network = networks.matcher.conv_knrm
    mention, entity = torch.randn(1, 5, 64), torch.randn(1, 7, 64)
    entity[0, 2] = mention[0, 1]
    entity[0, 6:] = mention[0, 4:] = 0

    def grams(words, length, h, filters):
        padded = torch.cat([words[0], torch.zeros(2, 64)])
        return torch.stack([filters(padded[i : i + h].flatten()).relu() for i in range(length)])

    sized = list(zip((1, 2, 3), network.filters, strict=True))
    means = [0.9, 0.7, 0.5, 0.3, 0.1, -0.1, -0.3, -0.5, -0.7, -0.9]
    expected = []
    for h_e in sized:
        for mu, sigma in [(1, 1e-3), *((mean, 0.1) for mean in means)]:
            for h_m in sized:
                left, right = grams(mention, 4, *h_m), grams(entity, 6, *h_e)
                matrix = torch.cosine_similarity(left[:, None], right, dim=2)
                k = torch.exp(-((matrix - mu) ** 2) / (2 * sigma**2)).sum(dim=1)
                expected.append(k.clamp(min=1e-5).log().sum())

    encoded, real = (
        (network.encode(mention, None), network.encode(entity, None)),
        torch.tensor([[1.0, 1, 1, 1, 0]]),
    )
    found = network(*encoded, real, torch.tensor([[1.0, 1, 1, 1, 1, 1, 0]]))
    torch.testing.assert_close(found[0], torch.stack(expected), atol=0.05, rtol=0.01)


def test_the_local_loss_is_equation_8_with_a_margin_of_a_tenth():
    # The first score is NIL's, which has no part in it.
    scores = torch.tensor([[0, -0.5, -0.45, -0.55, -0.9], [0, 1, 2, 3, 4]])
    assert hinge_loss(scores, torch.tensor([1, 0])).tolist() == pytest.approx([0.15 + 0.05, 0])


def test_the_global_model_reads_the_selected_candidates_by_falling_local_score():
    decider, hybrid = GlobalDecision(PAPER).eval().requires_grad_(False), torch.randn(6, 227)
    for weights in decider.parameters():
        weights.normal_(std=0.1)
    scores = np.array([0.1, 0.3, 0.9, 0.2, 0.5, 0.7], np.float32)
    columns = Columns(np.array([3, 1]), np.array([2, 2, 1, 1]), scores, hybrid.numpy())
    # A lone candidate's probability is held at 0.99.
    odds = torch.tensor([-0.2, 0.2, 0.7, -0.7, np.log(99), np.log(99)]).float()
    inputs = torch.column_stack([hybrid, odds])

    def label(*read):
        state = None
        for candidate in read:
            state = decider.cells[0](inputs[candidate], state)
        return odds[read[-1]] + decider.label(state[0])[0]

    expected = [label(4, 2, 0), label(4, 2, 1), label(4, 2), label(4, 3), label(4), label(5)]
    torch.testing.assert_close(decider(columns), torch.stack(expected))
    rng = np.random.default_rng(0)
    drawn = np.mean([decider.select(columns, rng)[1] == 2 for _ in range(1000)])
    assert drawn == pytest.approx(np.exp(0.9) / (np.exp(0.9) + np.exp(0.2)), abs=0.04)


def columns_of_pairs(count, rng):
    """Columns of six mentions with two candidates, and which of those are right.

    A column's entities are of one kind, which the hybrid features show. The local scores are a
    tenth apart, and right for nine in ten of each column's first four mentions. For the rest they
    are all but equal.
    """
    kind = rng.choice([-1, 1], count).repeat(6)
    right = np.eye(2, dtype=bool)[rng.integers(2, size=6 * count)]
    hybrid = rng.normal(0, 0.3, (6 * count, 2, 227))
    hybrid[..., :20] += (np.where(right, 1, -1) * kind[:, None])[..., None]
    is_easy = np.tile(np.arange(6) < 4, count)[:, None]
    favoured = right ^ (rng.random(is_easy.shape) < np.where(is_easy, 0.1, 0.5))
    scores = favoured * np.where(is_easy, 0.1, 0.001) + rng.normal(size=is_easy.shape)
    by_candidate = scores.ravel().astype("f4"), hybrid.reshape(-1, 227).astype("f4")
    sizes = np.full(count, 6), np.full(6 * count, 2)
    return Columns(*sizes, *by_candidate), right


def best_of_pairs(logits):
    return np.asarray(logits).reshape(-1, 2).argmax(axis=1)


@pytest.mark.parametrize("order", ["ranked", "unranked", "both ways"])
def test_the_untrained_global_model_answers_as_the_matcher_does(order):
    columns, _ = columns_of_pairs(20, np.random.default_rng(0))
    decider = GlobalDecision(replace(PAPER, order=order)).eval().requires_grad_(False)
    assert (best_of_pairs(decider(columns)) == best_of_pairs(columns.logits)).all()


def test_the_global_model_learns_to_follow_a_columns_easy_mentions():
    torch.manual_seed(0)
    rng, settings = np.random.default_rng(0), replace(PAPER, learning_rate=1e-2, global_epochs=6)
    (columns, right), decider = columns_of_pairs(400, rng), GlobalDecision(settings)
    fit_decider(decider, columns, Truth(right.ravel(), None, None), settings)
    # A tenth of a point is then odds of nine to one.
    assert float(decider.sharpness) == pytest.approx(np.log(9) / 0.1, rel=0.15)
    columns, right = columns_of_pairs(100, rng)
    local, decided = (
        np.mean(best_of_pairs(logits) == best_of_pairs(right))
        for logits in (columns.logits, decider(columns).detach())
    )
    assert decided > local + 0.1
