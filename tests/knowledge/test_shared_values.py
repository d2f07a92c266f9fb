from string import ascii_uppercase

import pytest


def implied(found):
    return {fact["subject"]: fact for fact in found["facts"] if fact["object"] == "Land_Z"}


def test_what_a_column_shares_is_a_fact_of_those_of_its_kind_that_lack_it(populate, table):
    found = populate(table("Ship", ascii_uppercase[:22], ["Person A"]))
    facts = implied(found)
    assert {(subject, fact["property"]) for subject, fact in facts.items()} == {
        ("Ship_U", "flag"),
        ("Ship_V", "flag"),
    }
    assert facts["Ship_U"]["confidence"] == pytest.approx(0.99 * 20 / 21.5)
    # Nothing else in the KB leads from Ship V to that land, so it may have no flag at all.
    assert facts["Ship_V"]["confidence"] == pytest.approx(0.99 * 20 / 21.5 * 20 / 22)
    assert [source["mention"] for source in facts["Ship_U"]["sources"]] == ["Ship U"]
    assert {link["source"] for link in found["additions/links"]} == {"Ship_U"}


def test_an_entity_that_differs_from_the_others_gets_nothing_from_them(populate, table):
    assert implied(populate(table("Ship", ascii_uppercase[:23]))).keys() == {"Ship_U", "Ship_V"}


def test_a_property_that_most_of_the_column_lack_does_not_spread(populate, table):
    boats = [[f"Boat {letter}"] for letter in ascii_uppercase]
    assert implied(populate(table("Ship", "ABCDEFGHIJKLU", *boats))) == {}


def test_a_short_column_implies_nothing(populate, table):
    assert implied(populate(table("Ship", "ABCDEFGHUVW"))) == {}


def test_a_value_that_only_most_have_implies_nothing(populate, table):
    assert populate(table("Land", ascii_uppercase[:22]))["facts"] == []


def test_more_lists_make_a_shared_value_no_surer(populate, table):
    lists = "ABCDEFGHIJU", "KLMNOPQRSTU"
    one, both = (implied(populate(*(table("Ship", own) for own in lists[:n]))) for n in (1, 2))
    assert both["Ship_U"]["support"] == 2
    assert both["Ship_U"]["confidence"] == one["Ship_U"]["confidence"] < 0.9
