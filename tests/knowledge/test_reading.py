import pytest

from tablelink.knowledge.entities.name_keys import name_key


def types(found):
    return {row["col"]: row["type"] for row in found["columns"]}


def relations(found):
    return [(row["subject_col"], row["property"], row["object_col"]) for row in found["relations"]]


def test_a_column_gets_its_narrowest_type_though_half_its_entities_have_a_vaguer_one(
    populate, table
):
    assert types(populate(table("Land Town", "ABCDEFG"))) == {0: "Country", 1: "City"}


def test_a_mixed_column_gets_the_type_above_its_entities(populate, table):
    found = populate(table("Land", "ABCD", ["Town A"], ["Town C"], ["Town E"], ["Town G"]))
    assert types(found) == {0: "Place"}


def test_one_odd_entity_lowers_the_confidence_and_leaves_the_type(populate, table):
    [pure], [odd] = (
        populate(table("Land", "ABCDE", [last]))["columns"] for last in ("Land F", "Person A")
    )
    assert pure["type"] == odd["type"] == "Country"
    assert odd["confidence"] < pure["confidence"] < 1


def test_abstracts_stand_in_for_missing_types(populate, table):
    assert types(populate(table("Film", "BCD"))) == {0: "Film"}


@pytest.mark.parametrize(
    ("header", "expected"), [("Mayors [2]", "Mayor"), ("Name", "Person"), ("Country", "Person")]
)
def test_a_header_narrows_a_type_but_does_not_contradict_it(populate, table, header, expected):
    assert types(populate(table("Person", "ABCD", header=[header]))) == {0: expected}


def test_a_column_of_unknown_names_has_no_type(populate, table):
    assert types(populate(table("Stranger", "ABCD", header=["Country"]))) == {}


def test_the_kbs_links_between_rows_give_the_relation_and_its_direction(populate, table):
    assert relations(populate(table("Town Land", "ABCDE"))) == [(1, "capital", 0)]


def test_a_header_names_a_relation_of_which_the_table_has_no_example(populate, table):
    found = populate(table("Film Person", "BCDE", header=["Title", "Director(s)"]))
    assert relations(found) == [(0, "director", 1)]
    assert len(found["facts"]) == 4
    assert found["additions/links"] == []


def test_columns_that_only_stand_side_by_side_have_no_relation(populate, table):
    assert relations(populate(table("Film Person", "BCDE", header=["Title", "Reviewer"]))) == []


def test_a_table_whose_entities_run_across_is_read_by_its_rows(populate, table):
    found = populate(table("Land Town", "ABCDEU", header=["1", "2"], across=True))
    assert relations(found) == [(0, "capital", 1)]
    assert all(row["across"] for row in found["columns"] + found["relations"])
    [fact] = found["facts"]
    assert [(cell["row"], cell["col"]) for cell in fact["sources"]] == [(1, 6)]


@pytest.mark.parametrize(
    ("one", "other"),
    [("Abrams, J.J.", "J. J. Abrams"), ("The Spider-Man", "SPIDERMAN"), ("A & Ö, Inc.", "a and o")],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other) != name_key(f"{other} 2")
