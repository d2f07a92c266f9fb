from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged, offsets_of
from tablelink.kb.build.term_indexes import write_inverted
from tablelink.kb.layout import even_bounds, inverted_name
from tablelink.kb.lookup.grams import gram_shares, joined_grams
from tablelink.kb.lookup.inverted import Query, TermIndex, find_terms
from tablelink.kb.store_writer import MemoryWriter
from tablelink.kb.workspace import workspace

terms = st.sets(st.integers(0, 7), min_size=1)


def ragged(rows):
    values = np.array([value for row in rows for value in sorted(row)], np.int32)
    return Ragged.of_lengths(np.array([len(row) for row in rows]), values)


def search(items, asked, budget, shards=1):
    writer, bounds = MemoryWriter(), even_bounds(len(items), shards)
    with workspace() as work:
        for shard, (start, stop) in enumerate(pairwise(bounds)):
            name = inverted_name("entities_by_term", shard)
            write_inverted(writer, work, name, [ragged(items[start:stop])], 0)
            writer.put(f"{name}.norms", np.ones(stop - start, np.float32))
    store = writer.draft({"bounds": {"entities": bounds}})
    inverted, hashes = TermIndex(store, "entities_by_term"), ragged([asked])
    counts = inverted.counts(hashes.values)
    never, weights = np.zeros(len(counts), bool), 1.0 + hashes.values
    query = Query.of(hashes, counts, weights, never, np.array([budget]), np.array([True]))
    return inverted.search(query, 3, False, np.zeros(0, bool))


@given(st.lists(terms, min_size=4, max_size=30), terms, st.integers(0, 40), st.integers(2, 4))
def test_shards_give_the_hits_of_one_index_also_where_they_tie(items, asked, budget, shards):
    one, several = search(items, asked, budget), search(items, asked, budget, shards)
    assert several.items.values.tolist() == one.items.values.tolist()
    assert several.scores.tolist() == one.scores.tolist()


@given(st.lists(st.integers(0, 2**31 - 1), max_size=40), st.lists(st.integers(0, 2**31 - 1)))
def test_terms_are_found_however_unevenly_they_lie(stored, others):
    known, counts = np.unique(np.array(stored, np.int32), return_counts=True)
    numbers, found = find_terms(known, offsets_of(counts), np.array(stored + others, np.int32))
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
