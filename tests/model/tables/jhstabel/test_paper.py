"""The paper's preset against the paper's own equations and numbers, written out here."""

import numpy as np
import pyarrow as pa
import pytest
import torch

from tablelink.corpus.table import Table
from tablelink.kb.index import Index
from tablelink.kb.words import fold
from tablelink.model.tables.jhstabel.global_decision import Columns
from tablelink.model.tables.jhstabel.matcher_inputs import read_pairs
from tablelink.model.tables.jhstabel.networks import Networks
from tablelink.model.tables.jhstabel.paper_decision import select
from tablelink.model.tables.jhstabel.settings import PRESETS
from tablelink.model.training.descent import hinge_loss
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
    pairs = read_pairs(e.context, e.shortlist, np.array([2]), index, PAPER)
    return index, e.shortlist.groups.row(2), pairs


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
        words, at = fold(text).split()[:64], texts.of_pair[pair]
        assert texts.lengths[at] == len(words) > 0
        assert (texts.words[at, : len(words)] == index.vectors.embed(pa.array(words))).all()

    assert len(entities) > 1
    for pair, entity in enumerate(entities):
        for texts in (pairs.context, pairs.mention):
            check(texts, pair, "Greece Paris Chicago")
        for texts in (pairs.description, pairs.name):
            check(texts, pair, index.entity_abstract[entity].as_py())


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
        (network.encode(mention), network.encode(entity)),
        torch.tensor([[1, 1, 1, 1, 0]]),
    )
    found = network(*encoded, real, torch.zeros(1, 5), torch.tensor([6]))
    torch.testing.assert_close(found[0], torch.stack(expected), atol=0.05, rtol=0.01)


def test_the_local_loss_is_equation_8_with_a_margin_of_a_tenth():
    # The first score is NIL's, which has no part in it.
    scores = torch.tensor([[0, -0.5, -0.45, -0.55, -0.9], [0, 1, 2, 3, 4]])
    assert hinge_loss(scores, torch.tensor([1, 0])).tolist() == pytest.approx([0.15 + 0.05, 0])


def test_the_global_model_reads_the_selected_candidates_by_falling_local_score(networks):
    decider, hybrid = networks.decider, torch.randn(6, 128 + 9 * 11)
    scores = np.array([0.1, 0.3, 0.9, 0.2, 0.5, 0.7], np.float32)
    columns = Columns(np.array([3, 1]), np.array([2, 2, 1, 1]), None, scores, hybrid.numpy(), None)

    def label(*read):
        state = None
        for candidate in read:
            state = decider.cells[0](hybrid[candidate], state)
        return decider.label(state[0])[0]

    expected = [label(2, 4, 0), label(2, 4, 1), label(2), label(3), label(2, 4), label(5)]
    torch.testing.assert_close(decider(columns)[0], torch.stack(expected))
    rng = np.random.default_rng(0)
    drawn = np.mean([select(columns, rng)[1] == 2 for _ in range(1000)])
    assert drawn == pytest.approx(np.exp(0.9) / (np.exp(0.9) + np.exp(0.2)), abs=0.04)
