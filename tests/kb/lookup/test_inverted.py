import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged
from tablelink.kb.build.steps import Build
from tablelink.kb.build.term_indexes import Inversion
from tablelink.kb.lookup.grams import gram_shares, joined_grams
from tablelink.kb.lookup.inverted import InvertedIndex
from tablelink.kb.store_writer import MemoryWriter
from tablelink.kb.workspace import workspace

terms = st.sets(st.integers(0, 7), min_size=1)


def ragged(rows):
    values = np.array([value for row in rows for value in sorted(row)], np.int32)
    return Ragged.of_lengths(np.array([len(row) for row in rows]), values)


def search(items, asked, budget):
    writer = MemoryWriter()
    with workspace() as work:
        inversion = Inversion(Build(None, writer, work), 0)
        inversion.add(ragged(items))
        inversion.write("test")
    inverted, hashes = InvertedIndex.read(writer.store, "test"), ragged([asked])
    numbers, counts = inverted.find(hashes.values)
    query = inverted.query(
        Ragged(hashes.offsets, numbers),
        counts,
        1.0 + hashes.values,
        np.zeros(len(counts), bool),
        np.array([budget]),
        np.array([True]),
    )
    return inverted.search(query, 3, False, np.zeros(0, bool))


@given(st.lists(st.integers(0, 2**31 - 1), max_size=40), st.lists(st.integers(0, 2**31 - 1)))
def test_terms_are_found_however_unevenly_they_lie(stored, others):
    known, counts = np.unique(np.array(stored, np.int32), return_counts=True)
    inverted = InvertedIndex(known, Ragged.of_lengths(counts, np.zeros(len(stored))), np.ones(1))
    numbers, found = inverted.find(np.array(stored + others, np.int32))
    assert found.tolist() == [stored.count(term) for term in stored + others]
    assert known[numbers[: len(stored)]].tolist() == stored


@given(st.lists(terms, min_size=1, max_size=60), terms)
def test_with_room_for_all_lists_the_search_is_exact(items, asked):
    scores = sorted((sum(1 + term for term in item & asked) for item in items), reverse=True)
    assert search(items, asked, 10_000).scores.tolist() == [s for s in scores[:3] if s]


@given(st.lists(terms, min_size=1, max_size=60), st.data())
def test_with_no_room_an_item_that_has_every_term_is_still_found(items, data):
    asked = data.draw(st.sampled_from(items))
    many = [item for item in items if not item >= asked] * 20 + [asked]
    assert search(many, asked, 0).items.values[0] == len(many) - 1


texts = st.lists(st.text("abcé1", min_size=1, max_size=5), min_size=1, max_size=4).map(" ".join)


@given(texts, texts)
def test_shares_of_trigrams_are_those_of_the_sets(first, second):
    left, right = ({f" {t} "[at : at + 3] for at in range(len(t))} for t in (first, second))
    texts = pa.array([first, second])
    found = gram_shares(texts, np.array([0]), texts, np.array([1]), np.ones(16, "f4"))[0, :, 0]
    assert found == pytest.approx([len(left & right) / len(side) for side in (left, right)])


def test_joined_grams_ignore_spaces_and_pair_wide_characters():
    grams = joined_grams(pa.array(["sd p71s", "sdp71s", "東 京 電 力", "東 京 都", "京 東"]))
    rows = [set(grams.row(at)) for at in range(grams.size)]
    assert rows[0] == rows[1]
    assert rows[2] & rows[3]
    assert not rows[3] & rows[4]
