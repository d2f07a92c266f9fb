import datetime

import numba
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.literals import (
    EQUAL,
    NEAR,
    TEXT,
    agreement_level,
    canonical,
    header_unit,
    read_literals,
)

# Only a kernel can call it.
agreement = numba.njit(lambda left, right: agreement_level(left, 0, right, 0, np.inf))


def level(cell, value, unit="", header=""):
    left = read_literals(pa.array([cell]), pa.array([header_unit(header)]))
    right = read_literals(pa.array([value]), pa.array([unit]))
    assert left.kind[0] != TEXT
    assert right.kind[0] != TEXT
    return agreement(left, right)


@pytest.mark.parametrize(
    "pair",
    [
        ("1,200", "1200"),
        ("1.200,5", "1200.5"),
        ("1 200 000", "1.2e6"),
        ("12,34,567", "1234567"),
        ("$1.6 million", "1612000"),
        ("−12.5[3]", "-12.5"),
        ("4,843 km2", "4843000000"),
        ("7,850 km2 (3,030 sq mi)", "3031", "sq mi"),
        ("797 ft", "243", "m"),
        ("6'2\"", "1.88", "m"),
        ("6 ft 2 in (1.88 m)", "188", "cm"),
        ("4843", "4843000000", "", "Area (Square kilometres)"),
        ("797", "243", "m", "Depth (ft)"),
        ("3 March 1980", "1980-03-03"),
        ("March 4th, 1980 (age 45)", "1980-03-04T00:00:00Z"),
        ("4/3/1980", "1980-03-04"),
        ("04.03.1980", "1980-04-03"),
        ("19800304", "1980-03-04"),
        ("02134", "2134"),
        ("-$1.6M", "-1600000"),
        ("1.6 Million", "1600000"),
        ("3rd", "3"),
        ("5 KG", "5000", "g"),
        ("3/4/55", "1955-03-04"),
        ("4.3.1980", "3/4/1980"),
    ],
)
def test_one_value_written_in_two_ways_is_equal(pair):
    assert level(*pair) == EQUAL


@pytest.mark.parametrize("cell", ["1980", "March 1980"])
def test_a_part_of_a_date_is_near_it(cell):
    assert level(cell, "1980-03-04") == NEAR


@pytest.mark.parametrize(
    "pair",
    [
        ("1850", "1919"),
        ("5 kg", "5", "m"),
        ("797 ft", "797", "m"),
        ("1960", "1980-03-04"),
        ("100 °C", "107", "°F"),
    ],
)
def test_other_values_do_not_agree(pair):
    assert level(*pair) == 0


@pytest.mark.parametrize(
    "text",
    [
        "12 Main Street",
        "415-563-4755",
        "Apollo 1969",
        "1.2.3.4",
        "12345678901234567890",
        "",
        "10,12,14",
        "221B",
        "12 (Red)",
        "1920*1080",
        "2005-06 NBA season",
        "1234-05A",
        "1 h³³³³³³³³³³³",
    ],
)
def test_codes_and_phrases_are_text(text):
    assert read_literals(pa.array([text])).kind[0] == TEXT


def test_barcodes_that_differ_do_not_agree():
    assert level("4006381333931", "4006381333948") < NEAR


@given(st.integers(0, 10**12), st.sampled_from([",", ".", " ", "'"]))
def test_any_grouping_of_digits_is_read(number, separator):
    assert level(f"{number:,}".replace(",", separator), str(number)) == EQUAL


@given(
    st.dates(datetime.date(1000, 1, 1), datetime.date(2100, 1, 1)),
    st.sampled_from(["%d %B %Y", "%b %d, %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d"]),
)
def test_any_usual_form_of_a_date_is_read(date, form):
    assert level(date.strftime(form), date.isoformat()) == EQUAL


@given(st.lists(st.text("0123456789.,-e kmMay/(", max_size=12) | st.text(max_size=8)))
def test_any_text_has_a_canonical_form(texts):
    array = pa.array(texts, pa.string())
    assert len(canonical(array, read_literals(array)).drop_null()) == len(texts)


def test_a_number_has_a_word_for_each_reading_and_a_text_keeps_its_place():
    texts = pa.array(["1,234", "Main St.", "2.3456 km", "3rd", "1980-03-04", "2e20", "$5k"])
    assert canonical(texts, read_literals(texts)).to_pylist() == [
        *("1234 1p234", "main st", "2p3456 2345p6 2p35", "3", "1980 19800304", "2ep20", "5000")
    ]
