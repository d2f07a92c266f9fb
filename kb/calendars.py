"""The Julian and Gregorian calendars.

As in Wikidata and in histories, a date is Julian before 1583 and Gregorian from then on. A value in
the other calendar has that calendar's name as its unit.
"""

JULIAN, GREGORIAN = "Julian", "Gregorian"
_FIRST_GREGORIAN_YEAR = 1583


def usual_calendar(year: int) -> str:
    return JULIAN if year < _FIRST_GREGORIAN_YEAR else GREGORIAN


def in_other_calendar(date: int, calendar: str) -> int:
    """A day of `calendar`, as YYYYMMDD, in the other one. A month or a year stays as it is."""
    year, month, day = date // 10_000, date // 100 % 100, date % 100
    if not day:
        return date
    # Years start in March, so that a leap day is their last. Days count from Julian 1 March 0.
    year, month = divmod(12 * year + month - 3, 12)
    days, centuries = 1461 * year // 4 + (153 * month + 2) // 5 + day - 1, 0
    if calendar == GREGORIAN:
        days += 2 - year // 100 + year // 400
    else:
        centuries, rest = divmod(4 * (days - 2) + 3, 146_097)
        days = rest // 4
    year, rest = divmod(4 * days + 3, 1461)
    month, rest = divmod(5 * (rest // 4) + 2, 153)
    year, month = divmod(12 * (100 * centuries + year) + month + 2, 12)
    return year * 10_000 + (month + 1) * 100 + rest // 5 + 1
