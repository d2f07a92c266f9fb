"""What the features say of small tables, whatever their weights."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.model.linking import join_candidates
from tablelink.model.tables.jhstabel.features.matrix import as_matrix
from tablelink.model.tables.jhstabel.model_folder import read_edits
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings

TOWNS = ["Aldra", "Belmor", "Corvin", "Dunmar"]
# A name, another way to write it, and another thing's name.
EDITS = [
    ("Potassium sulfate", "Potasium sulfate", "Potassium chloride"),
    ("Virginia", "Virgnia", "West Virginia"),
    ("Back to the Future", "Back to Future", "Back to the Future 2"),
    ("Ibuprofen 200 mg", "200mg Ibuprofen", "Ibuprofen 200 mcg"),
    ("Journal of Applied Ecology", "J. Appl. Ecol.", "Journal of Applied Physics"),
    ("Brightwell Motors", "Brightwell Motors Ltd", "Brightwell Hotels"),
    ("United Nations Security Council", "UN Security Council", "EU Security Council"),
    ("William Turing", "Bill Turing", "Susan Turing"),
    ("Tea with milk", "Tea w/ milk", "Tea without milk"),
    ("Alan Cole", "Sir Alan Cole OBE", "Alan Cole Bridge"),
    ("Columbus, Georgia", "Columbus, GA", "Columbus, Ohio"),
]
NAMES = [name for name, _, _ in EDITS]


@pytest.fixture(scope="module")
def index(tmp_path_factory, example_index):
    folder = tmp_path_factory.mktemp("kb")
    entities = [(name, name, "town") for name in [*TOWNS, "Aldra, Norland"]]
    entities += [(f"{name} Rovers",) * 2 + ("club",) for name in [*TOWNS, "Esker", "Fenwick"]]
    entities += [(name, name, "country") for name in ("Norland", "Sudmark", "Ostia")]
    entities += [("Ida Marsk", "Ida Marsk", "")]
    entities += [(name, name, "") for name in NAMES]
    links = [("Aldra", "country", "Sudmark"), ("Belmor", "country", "Norland")]
    files = {
        "entities": [("id", "title", "types"), *entities],
        "links": [("source", "property", "target"), *links],
    }
    for name, rows in files.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    path = str(tmp_path_factory.mktemp("index"))
    build_index(read_source([str(folder)]), path, Index.open(example_index).vectors)
    return Index.open(path)


def featured(index, *tables):
    tables = to_arrow([Table(header=list(h), grid=g, body=list(range(len(g)))) for h, g in tables])
    [part] = join_candidates(tables, explode_mentions(tables, columns=(0,)), index).slices
    return Shortlist.of(part.with_records(index)).joined(read_edits(), Settings(sure=2))


def first_row(index, rows, feature, header=()):
    """The feature of each candidate of the first row's first cell."""
    shortlist = featured(index, (header, rows))
    entities = index.entity_id.take(shortlist.entities[: shortlist.groups.lengths[0]]).to_pylist()
    return dict(zip(entities, shortlist.features[feature], strict=False))


def test_the_type_that_fits_more_of_a_columns_cells_has_more_coverage(index):
    found = first_row(index, [["Aldra"], ["Belmor"], ["Esker"], ["Fenwick"]], "types_coverage")
    assert found["Aldra Rovers"] > 2 * found["Aldra"] > 0


def test_an_edit_is_weighed_against_those_of_its_column(index):
    alone = first_row(index, [["Aldra Borough"], ["Belmor"], ["Corvin"]], "edit_odds_over_column")
    habit = first_row(index, [[f"{town} Borough"] for town in TOWNS], "edit_odds_over_column")
    assert alone["Aldra"] < habit["Aldra"] - 1


def test_the_header_and_the_row_explain_a_titles_other_words(index):
    def unexplained(row, header=()):
        return first_row(index, [row], "title_unexplained", header)["Aldra, Norland"]

    assert unexplained(["Aldra", "Ostia"]) < -0.3
    assert unexplained(["Aldra", "Norland"]) == pytest.approx(0, abs=1e-5)
    assert unexplained(["Aldra"], ["Norland"]) == pytest.approx(0, abs=1e-5)
    assert first_row(index, [["Aldra", "Norland"]], "row_in_title")["Aldra, Norland"] > 0.3


@pytest.mark.parametrize(("cell", "displaced"), [("Norland", 1), ("Sudmark", 0), ("Ostia", 0)])
def test_another_things_country_displaces_a_candidates_own(index, cell, displaced):
    assert (first_row(index, [["Aldra", cell]], "facts_only_against")["Aldra"] > 0) == displaced


def test_a_header_that_names_a_kind_speaks_against_things_of_other_kinds(index):
    clubs = first_row(index, [["Aldra"]], "header_contradicts", ["Club"])
    assert clubs["Aldra"] > 0.2 > abs(clubs["Aldra Rovers"])
    assert np.isnan(first_row(index, [["Aldra"]], "header_contradicts", ["Winner"])["Aldra"])
    assert np.isnan(first_row(index, [["Ida Marsk"]], "header_contradicts", ["Club"])["Ida Marsk"])


@pytest.mark.parametrize(("name", "harmless", "harmful"), EDITS)
def test_a_harmless_edit_has_better_odds_than_a_harmful_one(index, name, harmless, harmful):
    same, other = (first_row(index, [[cell]], "edit_odds")[name] for cell in (harmless, harmful))
    assert same > other + 1


@pytest.mark.parametrize(
    ("cell", "name", "feature", "value"),
    [
        ("Ibuprofen 20 mg", "Ibuprofen 200 mg", "numbers_unmatched", 3),
        ("Ibuprofen 200", "Ibuprofen 200 mg", "code_shared", 3),
        ("Ibuprofen 2000 mg", "Ibuprofen 200 mg", "code_shared", 0),
        ("J. Appl. Ecol.", "Journal of Applied Ecology", "words_abbreviated", 3),
        ("Potassium bisulfate", "Potassium sulfate", "prefix_changed", 1),
        ("Potassium sulfite", "Potassium sulfate", "prefix_changed", 0),
        ("Virgnia", "Virginia", "real_words_swapped", 0),
        ("Ida Mark", "Ida Marsk", "words_missing", 0),
        ("J. Marsk", "Ida Marsk", "words_missing", 1),
        ("Columbus, Ohio", "Columbus, Georgia", "qualifier_conflict", 1),
    ],
)
def test_each_kind_of_difference(index, cell, name, feature, value):
    assert first_row(index, [[cell]], feature)[name] == value


@given(st.text("abn", max_size=12))
def test_likeness_is_by_edit_distance_with_swaps(index, text):
    cell = f"brightwell {text}".strip()
    found = first_row(index, [[cell]], "name_likeness")["Brightwell Motors"]
    assert found == pytest.approx(OSA.normalized_similarity(cell, "brightwell motors"))


CELLS = st.sampled_from([*TOWNS, *NAMES, "Norland", "", "7"]) | st.text("ab1 .(,é北", max_size=400)
GRIDS = st.lists(st.lists(CELLS, min_size=2, max_size=2), max_size=4)


@given(GRIDS, GRIDS)
def test_a_tables_features_do_not_depend_on_the_others_in_its_slice(index, rows, others):
    own, other = (["Town", ""], [["Aldra", "x"], *rows]), (["Club", ""], [["Belmor", ""], *others])
    alone, both = (as_matrix(featured(index, *t).features) for t in ([own], [other, own]))
    np.testing.assert_allclose(both[-len(alone) :], alone, atol=1e-4)
