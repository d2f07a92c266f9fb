import random

import pytest

from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.model.training.generated import catalogue_scenes, kb_scenes
from tablelink.model.training.generated.pools import Pools, Record, Value
from tablelink.model.training.generated.variations import QUALIFIER, with_impostors, with_qualifiers

SCENES = {
    "the KB": kb_scenes.about_the_kb,
    "namesakes": kb_scenes.about_namesakes,
    "near misses": catalogue_scenes.about_near_misses,
    "relatives": lambda pools, rng: catalogue_scenes.about_relatives(pools, ["new"], rng),
    "two kinds": catalogue_scenes.about_two_kinds,
    "a gazetteer": lambda pools, rng: catalogue_scenes.about_a_gazetteer(pools, True, rng),
}


@pytest.mark.parametrize("scene", SCENES)
def test_even_a_tiny_kb_gives_tables_whose_labels_are_filled_cells(example_index, scene):
    index, rng = Index.open(example_index), random.Random(0)
    pools = Pools(index, rng)
    for _ in range(3):
        tables, kb = SCENES[scene](pools, rng)
        labels = [(table.grid[la.row][la.col], la.entity) for table, own in tables for la in own]
        assert all(cell for cell, _ in labels)
        assert (kb.find([entity for _, entity in labels]) >= 0).any()


def test_a_titles_qualifier_becomes_a_fact():
    records = with_qualifiers([Record("a", "Oxford, Indiana"), Record("b", "Oxford")])
    assert [record.facts[QUALIFIER][0].text for record in records] == ["Indiana", ""]


def test_an_impostor_is_nil_only_if_its_row_shows_it():
    records = [Record(str(n), f"Town {n}", facts={"in": [Value("ab"[n % 2])]}) for n in range(40)]
    rows = with_impostors(records, records, ["in"], 1, random.Random(0))
    assert {row.id == NIL for row in rows} == {True, False}
    for row, record in zip(rows, records, strict=True):
        assert (row.id == NIL) == (row.facts != record.facts)
