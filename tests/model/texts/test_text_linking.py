"""The shipped models for texts, on the example KB."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tablelink.corpus.formats.running_text import Text, to_arrow
from tablelink.kb.index import Index
from tablelink.model.texts.text_methods import load_text_method
from tablelink.model.texts.variants import lookup_forms

METHODS = ["linden", "kauri", "prior"]


@pytest.fixture(scope="module")
def index(example_index):
    return Index.open(example_index)


def marked(text, user=""):
    """A text whose mentions are in [brackets]; with none, they are to be found."""
    found = re.finditer(r"\[.*?]", text)
    spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(found)]
    return Text(text, user=user, text=re.sub(r"[][]", "", text), spans=spans or None)


def link(method, index, *texts):
    return load_text_method(method).link(to_arrow(texts), index)


def ids(method, index, *texts):
    return link(method, index, *texts)["entity_id"].to_pylist()


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("method", ["linden", "kauri"])
def test_the_rest_of_a_text_decides_between_namesakes(index, method, released):
    """`released` has the weights that version 0.1.0 trained."""
    model = str(Path(__file__).parent / "released" / method) if released else None
    sky = marked("[Mercury] is the planet nearest to the Sun, and smaller than Venus or Mars.")
    metal = marked("[Mercury] is a chemical element, a liquid metal that dissolves Gold and Lead.")
    links = load_text_method(method, model).link(to_arrow([sky, metal]), index)
    assert links["entity_id"].to_pylist() == ["Mercury_(planet)", "Mercury_(element)"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Michael Jordan retired. [Jordan] came back.", "Michael_Jordan"),
        ("[Mercury] sang. Nobody sang like Freddie Mercury.", "Freddie_Mercury"),
        ("Our neighbour Quentin Pippen bakes. [Pippen] is up early.", None),
        ("The [Bulls] won. Then came the Pamplona Bulls.", "Chicago_Bulls"),
        ("Paris Hilton flew to [Paris].", "Paris"),
        ("Our neighbour Quentin Berlin bakes. It is hard work, [Berlin] said.", None),
    ],
)
def test_a_short_name_stands_for_the_full_name_in_its_document(index, text, expected):
    assert ids("linden", index, marked(text)) == [expected]


def test_a_surname_means_the_person_whom_its_user_names_in_full(index):
    full = [marked("[Michael I. Jordan] lectures", "ann"), marked("[Freddie Mercury] sings", "bob")]
    short = [marked("I love [Mercury]", user) for user in ("ann", "bob", "")]
    ann, bob, nobody = ids("kauri", index, *full, *short)[2:]
    assert ann == nobody != bob == "Freddie_Mercury"


@pytest.mark.parametrize(
    ("tag", "words"),
    [
        ("#ChicagoBulls", "Chicago Bulls"),
        ("@lionel_messi", "lionel messi"),
        ("NBAFinals2024", "NBA Finals 2024"),
        ("messibarcelona", "messi barcelona"),
        ("qqqzzz", "qqqzzz"),
    ],
)
def test_hashtags_and_handles_are_split_into_words(index, tag, words):
    assert lookup_forms(index, [tag], np.array([True]))[0] == [words]


@pytest.mark.parametrize(("plural", "name"), [("Mercuries", "Mercury"), ("Berlins", "Berlin")])
def test_a_plural_that_is_no_name_is_looked_up_in_the_singular(index, plural, name):
    assert lookup_forms(index, [plural], np.array([False]))[0] == [name]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Chicago Bulls beat them in Los Angeles.", ["Chicago Bulls", "Los Angeles"]),
        ("She met John Paris on Monday.", ["John Paris"]),
        ("It was Einstein's idea, said CEO Smith.", ["Einstein", "CEO", "Smith"]),
        ("The Battle of Stamford Bridge was lost.", ["Battle of Stamford Bridge"]),
        ("go #chicagobulls @Messi http://t.co/Paris", ["chicagobulls", "Messi"]),
        ("i saw lionel messi today", ["lionel messi"]),
        ("😀 São Paulo, then Zürich", ["São Paulo", "Zürich"]),
        ("However, nothing happened in 2020.", []),
    ],
)
def test_mentions_are_found_where_none_are_given(index, text, expected):
    assert link("linden", index, marked(text))["mention"].to_pylist() == expected


PIECES = st.sampled_from(
    ["Paris", "Michael Jordan", "Jordan", "#", "@", "The", "of", "U.S.", "'s", " ", " ", ". ", "\n"]
)
TEXTS = st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=25)
@given(st.lists(st.tuples(TEXTS, st.booleans()), max_size=4))
def test_any_texts_get_the_same_sound_records_alone_as_together(index, method, drawn):
    texts = [
        Text(str(n), text=text, spans=[(0, len(text))][: len(text)] if is_given else None)
        for n, (text, is_given) in enumerate(drawn)
    ]
    together = link(method, index, *texts)
    alone = pa.concat_tables([together[:0], *(link(method, index, text) for text in texts)])
    exact = ["source", "mention", "start", "end", "entity_id"]
    assert together.select(exact) == alone.select(exact)
    for record, confidence in zip(
        together.to_pylist(), alone["confidence"].to_pylist(), strict=True
    ):
        assert (
            texts[int(record["source"])].text[record["start"] : record["end"]] == record["mention"]
        )
        assert 0 <= record["confidence"] == pytest.approx(confidence, abs=1e-4)
    for text in texts:
        if text.spans is not None:
            assert together["source"].to_pylist().count(text.source) == len(text.spans)
