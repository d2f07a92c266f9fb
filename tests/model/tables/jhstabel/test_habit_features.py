"""Features that weigh a column's habits and a short table's row, whatever their weights."""

import csv

import numpy as np
import pytest

from tablelink.corpus.mentions.explode import explode_mentions
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.model.linking import join_candidates
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings

TOWNS = ["Aldra", "Belmor", "Corvin", "Dunmar"]


@pytest.fixture(scope="module")
def index(tmp_path_factory, example_index):
    folder = tmp_path_factory.mktemp("kb")
    entities = [(name, name, "town") for name in [*TOWNS, "Aldra, Norland"]]
    entities += [(f"{name} Rovers",) * 2 + ("club",) for name in [*TOWNS, "Esker", "Fenwick"]]
    entities += [(name, name, "country") for name in ("Norland", "Sudmark", "Ostia")]
    entities += [("Ida Marsk", "Ida Marsk", "")]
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


def first_row(index, rows, feature, header=()):
    """The feature of each candidate of the first row's first cell."""
    tables = to_arrow([Table(header=list(header), grid=rows, body=list(range(len(rows))))])
    mentions, candidates = join_candidates(tables, explode_mentions(tables, columns=(0,)), index)
    context = Context.of(tables, mentions, index)
    shortlist = Shortlist.of(context, candidates, index).joined(context, index, Settings())
    entities = index.entity_id.take(shortlist.groups.row(0)).to_pylist()
    return dict(zip(entities, shortlist.selected([feature]).features[0], strict=False))


def test_the_type_that_fits_more_of_a_columns_cells_has_more_coverage(index):
    found = first_row(index, [["Aldra"], ["Belmor"], ["Esker"], ["Fenwick"]], "types_coverage")
    assert found["Aldra Rovers"] > 2 * found["Aldra"] > 0


def test_a_word_that_every_cell_adds_is_excused(index):
    alone = first_row(index, [["Aldra Borough"], ["Belmor"], ["Corvin"]], "unexcused_missing")
    habit = first_row(index, [[f"{town} Borough"] for town in TOWNS], "unexcused_missing")
    assert habit["Aldra"] < 0.7 * alone["Aldra"]


def test_a_cell_that_completes_one_title_counts_against_its_namesakes(index):
    rows = [["Aldra", "Norland"]]
    assert first_row(index, rows, "row_qualifies")["Aldra, Norland"] > 0
    against = first_row(index, rows, "row_qualifies_rival")
    assert against["Aldra"] > 0 == against["Aldra, Norland"]


@pytest.mark.parametrize(("cell", "displaced"), [("Norland", 1), ("Sudmark", 0), ("Ostia", 0)])
def test_another_things_country_displaces_a_candidates_own(index, cell, displaced):
    assert first_row(index, [["Aldra", cell]], "facts_displaced")["Aldra"] == displaced


def test_a_header_that_names_a_kind_speaks_against_things_of_other_kinds(index):
    clubs = first_row(index, [["Aldra"]], "header_contradicts", ["Club"])
    assert clubs["Aldra"] > 0.2 > abs(clubs["Aldra Rovers"])
    assert np.isnan(first_row(index, [["Aldra"]], "header_contradicts", ["Winner"])["Aldra"])
    assert np.isnan(first_row(index, [["Ida Marsk"]], "header_contradicts", ["Club"])["Ida Marsk"])


@pytest.mark.parametrize(
    ("cell", "missing"), [("I. Marsk", 0), ("J. Marsk", 1), ("Marsk, J. K.", 2)]
)
def test_initials_that_begin_no_word_of_a_name_are_counted(index, cell, missing):
    assert first_row(index, [[cell]], "initials_missing")["Ida Marsk"] == missing
