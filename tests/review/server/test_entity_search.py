import pytest

from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.review.report.profiles import describe
from tablelink.review.report.wording import Wording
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


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    states = [*(f"State {letter}" for letter in "ABCDEFGHIJKL"), "New Jersey", "WA", "WA"]
    lines = ["id,title,state,population,zip,count"]
    lines += [
        f"u{n},Union City,{state},{9000 + 999 * n},{10000 + n},1" for n, state in enumerate(states)
    ]
    lines += [f"o{n},Obama Street {letter},,,,1" for n, letter in enumerate("ABCDEFGHIJKL")]
    (folder := tmp_path_factory.mktemp("namesakes") / "kb").mkdir()
    (folder / "entities.csv").write_text("\n".join([*lines, "b,Barack Obama,,,,1"]))
    (folder / "links.csv").write_text("source,target\nu0,b\nu1,b\n")
    return Index.open(resolve_kb(str(folder), Catalogue()))


@pytest.mark.parametrize("text", ["union city nj", "Union City, New Jer", "union c jersey"])
def test_a_further_word_narrows_the_search(namesakes, text):
    [found] = search_entities(namesakes, text)
    assert found.id == "u12" and "New Jersey" in found.description


def test_a_well_known_entity_is_found_by_its_last_word(namesakes):
    assert search_entities(namesakes, "obama")[0].title == "Barack Obama"


def test_each_namesake_has_a_label_of_its_own(namesakes):
    labels = {one["id"]: one["label"] for one in describe(namesakes, range(len(namesakes)))}
    assert len(set(labels.values())) == len(labels)
    assert (labels["b"], labels["u12"]) == ("Barack Obama", "Union City (New Jersey)")
    assert labels["u14"] == "Union City (WA, population 22,986)"


@pytest.mark.parametrize(
    ("property", "stored", "shown"),
    [
        ("population", "175535.0", "175,535"),
        ("population", "1.2E7", "12,000,000"),
        ("area", "0.30000000000000004 km2", "0.3 km2"),
        ("founded", "1842", "1842"),
        ("zip", "10001", "10001"),
        ("dbo:viafId", "51670246", "51670246"),
    ],
)
def test_amounts_are_written_as_people_do_and_codes_as_they_are(namesakes, property, stored, shown):
    assert Wording.of(namesakes).value(property, stored) == shown
