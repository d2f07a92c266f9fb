import datetime

import pyarrow as pa
from dateutil.easter import EASTER_JULIAN, EASTER_ORTHODOX, easter
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.calendars import GREGORIAN, JULIAN, in_other_calendar
from tablelink.kb.literals import read_literals


def number(day):
    return day.year * 10_000 + day.month * 100 + day.day


@given(st.integers(1583, 4099))
def test_orthodox_easter_is_one_day_in_both_calendars(year):
    julian, gregorian = (number(easter(year, way)) for way in (EASTER_JULIAN, EASTER_ORTHODOX))
    assert in_other_calendar(julian, JULIAN) == gregorian


@given(st.dates(datetime.date(2, 1, 1)))
def test_a_day_converts_back(day):
    assert in_other_calendar(in_other_calendar(number(day), GREGORIAN), JULIAN) == number(day)


def test_a_day_in_a_named_calendar_has_a_second_reading():
    texts, units = (
        ["1799-05-26", "1582-10-15", "1799-05", "1799-05-26"],
        [JULIAN, GREGORIAN, JULIAN, ""],
    )
    others = read_literals(pa.array(texts), pa.array(units)).other
    assert others.tolist() == [1799_06_06, 1582_10_05, 1799_05_00, 1799_05_26]
