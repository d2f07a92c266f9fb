"""The typed values of Wikidata and RDF, as rows of the `values` table."""

import re
from collections.abc import Container, Iterator
from typing import Any

from pyoxigraph import Literal

from tablelink.kb.calendars import GREGORIAN, JULIAN, usual_calendar
from tablelink.kb.datatypes import Datatype
from tablelink.kb.sources.dumps.rows import Value

# A longer text is prose, which no cell of a table would repeat.
_LONGEST = 300
# Wikidata's commonest units. Any other keeps its id, and merging names it after that item.
WIKIDATA_UNITS = {
    "Q11573": "m",
    "Q828224": "km",
    "Q174728": "cm",
    "Q174789": "mm",
    "Q3710": "ft",
    "Q218593": "inch",
    "Q482798": "yd",
    "Q253276": "mi",
    "Q25343": "m2",
    "Q712226": "km2",
    "Q35852": "ha",
    "Q81292": "acre",
    "Q232291": "mi2",
    "Q25517": "m3",
    "Q11582": "l",
    "Q11570": "kg",
    "Q41803": "g",
    "Q100995": "lb",
    "Q191118": "t",
    "Q11574": "s",
    "Q7727": "min",
    "Q25235": "h",
    "Q573": "day",
    "Q577": "year",
    "Q180154": "km/h",
    "Q182429": "m/s",
    "Q794261": "m3/s",
    "Q25236": "W",
    "Q25267": "°C",
    "Q11579": "K",
    "Q11229": "%",
    "Q4917": "USD",
    "Q4916": "EUR",
    "Q25224": "GBP",
    "Q8146": "JPY",
}
_FILES_AND_MARKUP = {"commonsMedia", "geo-shape", "tabular-data", "math", "musical-notation"}
# Wikidata's precisions: 9 is a year, 10 a month and 11 a day.
_YEAR = 9
_TIME = re.compile(r"\+?(-?)0*(\d{4,})-(\d\d)-(\d\d)")
_CALENDARS = {"Q1985727": GREGORIAN, "Q1985786": JULIAN}
_WIKIDATA_PROPERTY = re.compile(r"P\d+")
_XSD_NUMBER = re.compile(r"\w*integer|decimal|double|float|(unsigned)?(long|int|short|byte)", re.I)
_XSD_DATATYPES = {
    "string": Datatype.CODE,
    "gYear": Datatype.YEAR,
    "gYearMonth": Datatype.DATE,
    "date": Datatype.DATE,
    "anyURI": Datatype.TEXT,
}
_XSD = "http://www.w3.org/2001/XMLSchema#"
_DBPEDIA_UNIT = "http://dbpedia.org/datatype/"
_POINT = re.compile(r"point ?\((\S+) (\S+)\)", re.I)


def wikidata_values(prop: str, snak: dict[str, Any], languages: Container[str]) -> Iterator[Value]:
    """What a statement's main snak holds, unless that is an item."""
    value = snak["datavalue"]["value"]
    match snak["datavalue"].get("type"):
        case "string" if snak.get("datatype") == "url":
            yield from _text(prop, value, Datatype.TEXT)
        case "string" if snak.get("datatype") not in _FILES_AND_MARKUP:
            yield from _text(prop, value, Datatype.CODE)
        case "monolingualtext" if value["language"] in languages:
            yield from _text(prop, value["text"], Datatype.TEXT)
        case "quantity":
            unit = value["unit"].rpartition("/")[2]
            unit = None if unit == "1" else WIKIDATA_UNITS.get(unit, unit)
            yield Value(prop, value["amount"].removeprefix("+"), Datatype.NUMBER, unit)
        # A decade or a century would be taken for its first year.
        case "time" if int(value["precision"]) >= _YEAR and (time := _TIME.match(value["time"])):
            calendar = _CALENDARS.get(value.get("calendarmodel", "").rpartition("/")[2])
            yield _date(prop, time, int(value["precision"]), calendar)
        case "globecoordinate":
            yield from _place(prop, value["latitude"], value["longitude"])


def rdf_values(term: str, literal: Literal) -> Iterator[Value]:
    text, datatype = literal.value, literal.datatype.value
    name = datatype.removeprefix(_XSD)
    if datatype.startswith(_DBPEDIA_UNIT):
        unit = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", datatype.removeprefix(_DBPEDIA_UNIT))
        yield Value(term, text, Datatype.NUMBER, unit.lower())
    elif datatype.endswith("#wktLiteral"):
        if point := _POINT.fullmatch(text):
            yield from _place(term, point[2], point[1])
    elif name == "dateTime" and _WIKIDATA_PROPERTY.fullmatch(term) and (time := _TIME.match(text)):
        # A direct claim has no precision, and gives a year as its first day. Days are Gregorian.
        yield _date(term, time, _YEAR if time[3] == time[4] == "01" else _YEAR + 2, GREGORIAN)
    elif name == "dateTime":
        yield Value(term, re.sub(r"^\+|T00:00:00(Z|[+-][\d:]+)?$", "", text), Datatype.DATE)
    elif _XSD_NUMBER.fullmatch(name):
        yield Value(term, text.removeprefix("+"), Datatype.NUMBER)
    elif not datatype.endswith("Binary"):
        declared = Datatype.TEXT if literal.language else _XSD_DATATYPES.get(name)
        yield from _text(term, text, declared)


def _date(prop: str, time: re.Match[str], precision: int, calendar: str | None) -> Value:
    parts = [part for part in time.groups()[1:][: precision - _YEAR + 1] if part != "00"]
    is_unusual = len(parts) == 3 and calendar != usual_calendar(int(time[1] + time[2]))
    return Value(prop, time[1] + "-".join(parts), Datatype.DATE, calendar if is_unusual else None)


def _text(prop: str, text: str, datatype: Datatype | None) -> Iterator[Value]:
    if len(text) <= _LONGEST:
        yield Value(prop, text, datatype)


def _place(prop: str, latitude: object, longitude: object) -> Iterator[Value]:
    yield Value(f"{prop}.latitude", str(latitude), Datatype.NUMBER)
    yield Value(f"{prop}.longitude", str(longitude), Datatype.NUMBER)
