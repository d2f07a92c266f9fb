import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.knowledge.statements.literal_values import same_value

LETTERS = "ABCDEFGHIJKLMNOPQRSTU"


def height(n):
    return 900 + 137 * n


def ascent(n):
    return 1850 + 3 * n, n % 12 + 1


@pytest.fixture
def peaks(table):
    """Peak A to U with a cell each. The KB has no values for the last."""

    def make(header, cell, numbers=range(21), **options):
        rows = [[f"Peak {LETTERS[n]}", cell(n)] for n in numbers]
        return table("Peak x", "", *rows, header=["Name", header], **options)

    return make


@pytest.mark.parametrize(
    ("header", "cell", "property", "value", "unit"),
    [
        ("", lambda n: f"{height(n):,}", "height", "3640", "m"),
        ("Höhe", lambda n: f"{height(n):,}".replace(",", "."), "height", "3640", "m"),
        ("", lambda n: f"{height(n) / 1000:.3f} km".replace(".", ","), "height", "3640", "m"),
        ("Top (ft)", lambda n: f"{height(n) / 0.3048:.0f}", "height", "3639.9", "m"),
        ("Top", lambda n: f"{height(n) / 0.3048:,.0f}[1]", "height", "3639.9", "m"),
        ("Size (km2)", lambda n: f"{3 + n**2}", "area", "403000000", None),
        ("Size", lambda n: f"{(3 + n**2) * 100}", "area", "403000000", None),
        ("", lambda n: "5/{1}/{0}".format(*ascent(n)), "firstAscentDate", "1910-09-05", None),
        ("", lambda n: "{1}/5/{0}".format(*ascent(n)), "firstAscentDate", "1910-09-05", None),
        ("", lambda n: f"{ascent(n)[0]}", "firstAscentDate", "1910", None),
        ("", lambda n: f"N{LETTERS[n]}{n:03}", "gridReference", "NU020", None),
    ],
)
def test_a_value_is_added_in_the_kbs_unit_and_form(
    populate, peaks, header, cell, property, value, unit
):
    found = populate(peaks(header, cell))
    [relation], [fact] = found["relations"], found["facts"]
    assert (relation["subject_col"], relation["object_col"], relation["property"]) == (
        0,
        1,
        property,
    )
    assert (fact["subject"], fact["object"], fact["value"], fact["unit"]) == (
        "Peak_U",
        None,
        value,
        unit,
    )
    assert [(c["row"], c["col"], c["mention"]) for c in fact["sources"]] == [(21, 1, cell(20))]
    assert found["additions/values"] == [
        {"entity": "Peak_U", "property": f"tablelink:{property}", "value": value, "unit": unit}
    ]


def test_values_are_found_where_entities_run_across(populate, peaks):
    [fact] = populate(peaks("Top", lambda n: f"{height(n)}", across=True))["facts"]
    assert (fact["value"], fact["sources"][0]["row"], fact["sources"][0]["col"]) == ("3640", 1, 21)


@pytest.mark.parametrize(
    "cell", [lambda n: f"{n + 1}", lambda n: f"{height(n * 5 % 21)}", lambda n: "2001"]
)
def test_numbers_that_are_not_their_rows_values_have_no_property(populate, peaks, cell):
    assert populate(peaks("Score", cell))["relations"] == []


def test_numbers_of_another_year_have_the_property_but_are_not_added(populate, peaks):
    found = populate(peaks("", lambda n: f"{height(n) * 1.04:.0f}"))
    assert [row["property"] for row in found["relations"]] == ["height"]
    assert sum(fact["conflict"] for fact in found["facts"]) == 20
    assert found["additions/values"] == []


def test_a_header_alone_names_the_property_but_adds_nothing(populate, table):
    rows = [[f"Peak {letter}", f"{n},500 ft"] for n, letter in enumerate("UVWX", 4)]
    found = populate(table("Peak x", "", *rows, header=["Name", "Height"]))
    assert [fact["value"] for fact in found["facts"]] == ["1371.6", "1676.4", "1981.2", "2286.0"]
    assert found["additions/values"] == []


@pytest.mark.parametrize(
    ("cell", "odd"), [(lambda n: f"{height(n)}", "0"), (lambda n: f"N{LETTERS[n]}{n:03}", "TBA")]
)
def test_a_placeholder_is_not_added(populate, peaks, cell, odd):
    found = populate(peaks("", lambda n: odd if n == 20 else cell(n)))
    assert (len(found["relations"]), found["additions/values"]) == (1, [])


@pytest.mark.parametrize(("feet", "expected"), [(11942, 1), (12500, 0)])
def test_tables_that_agree_within_rounding_give_one_value_and_others_none(
    populate, peaks, feet, expected
):
    metres = peaks("", lambda n: f"{height(n)}")
    other = peaks("", lambda n: f"{feet if n == 20 else height(n) / 0.3048:.0f} ft")
    found = populate(metres, other)
    assert (len(found["additions/values"]), len(found["facts"])) == (expected, 2 - expected)


@given(st.floats(100, 1e9), st.integers(0, 3), st.integers(0, 3))
def test_a_number_is_the_same_as_its_rounding_and_not_as_its_neighbour(number, fine, coarse):
    exact = f"{number:.{fine + coarse}f}"
    assert same_value("number", exact, f"{float(exact):.{coarse}f}")
    assert not same_value("number", exact, f"{float(exact) + 2:.{coarse}f}")
