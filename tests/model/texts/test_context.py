"""The compiled measures of a candidate's context, against the same written plainly."""

import numpy as np
import pyarrow as pa
import pytest

from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.formats.running_text import Text, to_arrow
from tablelink.kb.index import Index
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.relatedness import related_pairs
from tablelink.model.texts.concepts import Concepts
from tablelink.model.texts.passages import Reading
from tablelink.model.training.labelled_texts import from_marked

TEXTS = [
    "Mercury is the planet nearest to the Sun, and smaller than Venus or Mars.",
    "Paris",
    "Michael Jordan of the Chicago Bulls flew from Chicago to Paris, France, and then to Berlin.",
]


@pytest.fixture(scope="module")
def reading(example_index):
    return Reading.of(to_arrow([Text(text=text) for text in TEXTS]), Index.open(example_index))


@pytest.fixture(scope="module")
def candidates(reading):
    rng, size = np.random.default_rng(0), 5 * len(reading.written)
    linked = np.flatnonzero(reading.index.out_links.lengths + reading.index.in_links.lengths)
    columns = {"mention": np.arange(size) // 5, "entity": rng.choice(linked, size).astype("i4")}
    return pa.table(columns | {"probability": rng.uniform(0.1, 0.2, size).astype("f4")})


@pytest.mark.parametrize("place", ["in_text", "opening", "nearby"])
def test_overlap_sums_the_squared_idf_of_words_by_where_they_are(reading, candidates, place):
    words, index, context = reading.words, reading.index, getattr(reading.words, place)
    name, entity = numbers(candidates["mention"]), numbers(candidates["entity"])
    found = np.array(words.overlap(index.text_words, candidates, context))
    assert found.any(axis=1).all()
    for at, sums in enumerate(found.T):
        bag, around = (
            set(index.text_words.row(entity[at])),
            context.words.row(context.row[name[at]]),
        )
        others = bag - set(words.own.row(name[at]))
        parts = [bag, others, others & set(around), around]
        assert sums == pytest.approx([sum(index.word_idf[w] ** 2 for w in p) for p in parts], 1e-4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("They won the [Cup] in 1998.", {"name_in_title": 1, "name_described": 1}),
        ("They won the [football] in 1998.", {"name_in_title": 0, "name_described": 1}),
        ("They won the [Denmark].", {"name_in_title": 0, "name_described": 0}),
        ("And so on. " * 10 + "In 1998 they won the [Cup].", {"title_in_opening": 0}),
    ],
)
def test_a_mentions_own_words_are_looked_for(news_index, text, expected):
    reading = Reading.of(to_arrow([from_marked(text).text]), news_index)
    pair = pa.table({"mention": reading.name, "entity": news_index.find(["Cup_1998"])})
    features = reading.words.features(pair)
    assert {name: float(features[name][0]) for name in expected} == pytest.approx(expected, abs=0.1)


def test_concepts_are_the_candidates_of_a_texts_other_names(reading, candidates):
    index, everyone = reading.index, Coherence.of(candidates, reading.firsts.text)
    features, likely = Concepts.of(reading, candidates).features(), everyone.probability
    assert features["links"].any() and features["relatedness"].any()
    row = Ragged(np.array([0, len(likely)]), everyone.entity)
    pairs, related = related_pairs(index, row, row), np.zeros((len(likely), len(likely)))
    related[pairs.left, pairs.right] = pairs.value
    for at, entity in enumerate(everyone.entity):
        others = (everyone.group == everyone.group[at]) & (everyone.mention != everyone.mention[at])
        mean = related[at, others] @ likely[others] / (likely[others].sum() + 0.5)
        assert features["relatedness"][at] == pytest.approx(mean, abs=1e-5)
        linked = np.isin(
            everyone.entity, [*index.out_links.row(entity), *index.in_links.row(entity)]
        )
        assert features["links"][at] == pytest.approx(np.log1p(likely[others & linked].sum()), 1e-4)
