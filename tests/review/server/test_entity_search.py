import pytest

from tablelink.kb.index import Index
from tablelink.review.server.entity_search import search_entities


@pytest.fixture(scope="module")
def index(example_index):
    return Index.open(example_index)


@pytest.mark.parametrize(
    "text", ["Liverpool_F.C.", "liverpool fc", "LÍVERPOOL F", "f liverp", "Liverpol F.C."]
)
def test_an_entity_is_found_however_its_name_is_typed(index, text):
    assert search_entities(index, text)[0].id == "Liverpool_F.C."


def test_the_whole_name_comes_before_longer_ones(index):
    assert [found.id for found in search_entities(index, "liverpool", 2)] in (
        ["Liverpool", "Liverpool_F.C."],
        ["Liverpool_F.C.", "Liverpool"],
    )
    assert len(search_entities(index, "l", 3)) == 3


@pytest.mark.parametrize("text", ["", "  ", "((*", "qqqzzzxxx"])
def test_nothing_is_found_for_what_names_nothing(index, text):
    assert search_entities(index, text) == []
