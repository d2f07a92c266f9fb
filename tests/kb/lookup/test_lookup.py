import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged
from tablelink.kb.lookup import retrieval
from tablelink.kb.lookup.lexicon import Texts
from tablelink.kb.lookup.retrieval import Queries, find_candidates, knows, search
from tablelink.kb.lookup.similar import similar_names
from tablelink.kb.words import fold_all

HOCKEY = "Canada men's national ice hockey team"


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(
        {"id": "New York City", "title": "New York City", "aliases": ["Big Apple"]},
        {
            "id": "Pelé",
            "title": "Pelé",
            "abstract": "Edson Arantes do Nascimento was a footballer.",
        },
        {"id": "Mercury (planet)", "title": "Mercury (planet)", "popularity": 900},
        {"id": "Mercury (element)", "title": "Mercury (element)", "popularity": 10},
        *("Manchester United", "Angela Merkel", "North Atlantic Treaty Organization", "Italy"),
        *("Springfield, Illinois", "Bonnie McLaurin", "北京大学", "Canada", HOCKEY),
        *(f"Canada Route {number}" for number in range(100)),
    )


def ids(index, candidates):
    return index.entity_id.take(candidates["entity"]).to_pylist()


@pytest.mark.parametrize(
    ("mention", "entity"),
    [
        ("big apple", "New York City"),
        ("PELE", "Pelé"),
        ("Edson Arantes do Nascimento", "Pelé"),
        ("Mercury", "Mercury (planet)"),
        ("Springfield", "Springfield, Illinois"),
        ("Bonnie Mc Laurin", "Bonnie McLaurin"),
        ("Mancchester Uniteddd", "Manchester United"),
        ("Mnachester Unitd", "Manchester United"),
        ("Merkel, Angela", "Angela Merkel"),
        ("A. Merkel", "Angela Merkel"),
        ("Chancellor Angela Merkel (CDU)", "Angela Merkel"),
        ("NATO", "North Atlantic Treaty Organization"),
        ("ITA", "Italy"),
        ("北京大学（中国）", "北京大学"),
        ("北京大", "北京大学"),
    ],
)
def test_the_first_candidate(index, mention, entity):
    assert search(index, mention)["entity_id"][0].as_py() == entity


def test_context_finds_a_name_that_the_mention_alone_does_not(index):
    context = ["Ice hockey results"], Ragged(np.array([0, 1]), np.array([0]))
    assert HOCKEY not in ids(index, find_candidates(index, ["Canada"]))
    assert HOCKEY in ids(index, find_candidates(index, ["Canada"], *context))


def test_titles_that_begin_with_a_name_do_not_crowd_out_its_bearer(index_of):
    narrower = [{"id": f"a{n}", "title": f"Myopathy, Type {n}", "popularity": 9} for n in range(70)]
    index = index_of(*narrower, {"id": "z", "title": "Myopathies", "aliases": ["Myopathy"]})
    assert "z" in ids(index, find_candidates(index, ["myopathy"]))


def test_a_typo_that_spells_another_name_without_its_spaces_is_still_mended(index_of):
    index = index_of("North Carolina", "North Carolina A")
    assert len(find_candidates(index, ["North Carolinaa"])) == 2


def test_initials_are_not_crowded_out_by_names_that_have_them_as_a_word(index_of):
    index = index_of("Los Angeles", *(f"La {word}ia" for word in "BCDFGHJKMNPRSTV"))
    assert "Los Angeles" in ids(index, find_candidates(index, ["LA"]))


@pytest.mark.parametrize(
    ("mention", "searched"),
    [("SDP71S", True), ("e7 d7 c7 b7 a7", True), ("Manchesterunite", False)],
)
def test_a_large_kb_is_searched_only_where_keys_can_fail(index_of, monkeypatch, mention, searched):
    common = itertools.product(*([f"{part}{n}" for n in (5, 6, 7)] for part in "abcde"))
    index = index_of("Player SD-P71S", "Manchester United", *map(" ".join, common))
    queries = Queries.of(
        Texts.of(index, fold_all([mention, ""])),
        [mention],
        Ragged(np.zeros(2, int), np.zeros(0, int)),
    )
    asked = []

    def spy(index, texts, rows, by_word, by_gram):
        asked.append(bool(by_word[0] or by_gram[0]))
        return similar_names(index, texts, rows, by_word, by_gram)

    monkeypatch.setattr(retrieval, "similar_names", spy)
    for large in (10**6, 1):
        monkeypatch.setattr(retrieval, "_LARGE_KB", large)
        retrieval.look_up(index, queries, np.arange(1), searched=np.ones(1, bool))
    assert asked == [True, searched]


def test_a_very_large_kb_keeps_the_grams_of_codes_and_unspaced_names_alone(index_of, monkeypatch):
    monkeypatch.setattr("tablelink.kb.build.shard_indexes._FEW_GRAMS", 1)
    index = index_of("Manchester United", "Player SD-P71S", "東京電力")
    texts = Texts.of(index, fold_all(["Manchesterunite", "PlayerSDP71", "東京電力会社"]))
    names, _ = similar_names(index, texts, np.arange(3), np.zeros(3, bool), np.ones(3, bool))
    found = index.entity_title.take(index.name_entity[names.values]).to_pylist()
    assert (names.rows.tolist(), found) == ([1, 2], ["Player SD-P71S", "東京電力"])


def test_a_few_chinese_characters_in_common_make_no_candidate(index):
    assert len(search(index, "北京市海淀区大屯路")) == 0


def test_priors_of_namesakes_add_up_to_one(index):
    assert sum(search(index, "Mercury")["prior"].to_pylist()) == pytest.approx(1)


def test_knows_whole_names_only(index):
    assert knows(index, ["big-apple", "Apple", "", "?"]).tolist() == [True, False, False, False]


def test_a_hidden_entity_is_never_found(index):
    view = index.without(np.arange(len(index)) == index.find(["Mercury (planet)"]))
    assert search(view, "Mercury").select(["entity_id", "prior"]).to_pylist() == [
        {"entity_id": "Mercury (element)", "prior": 1}
    ]


WORDS = st.sampled_from(
    ["Canada", "Mercuy", "Route", "7", "(", "Angela", "M.", "北", "of", "Untied"]
)


@given(st.lists(st.lists(WORDS, max_size=30).map(" ".join) | st.text(), max_size=4))
def test_candidates_do_not_depend_on_the_other_mentions(index, mentions):
    together = find_candidates(index, mentions).to_pylist()
    alone = [
        row | {"mention": at}
        for at, mention in enumerate(mentions)
        for row in find_candidates(index, [mention]).to_pylist()
    ]
    assert together == alone
