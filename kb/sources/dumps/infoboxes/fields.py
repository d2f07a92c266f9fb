"""What one field of an infobox says: links to articles, dates, quantities and short texts.

Templates are not expanded. They are read by the shape of their arguments, which is much the same
in every language.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from tablelink.kb.sources.dumps import wikitext
from tablelink.kb.sources.dumps.infoboxes.markup import LINK, TEMPLATE, Markup, Template
from tablelink.kb.sources.dumps.infoboxes.notation import Notation, iso_date
from tablelink.kb.sources.dumps.literal_values import WIKIDATA_UNITS

# A longer text is prose, which no cell of a table would repeat.
_LONGEST, _MOST_WORDS = 60, 6
UNITS = {unit: unit for unit in WIKIDATA_UNITS.values() if unit not in ("year", "day")}
UNITS |= {"km²": "km2", "m²": "m2", "sqmi": "mi2", "sq mi": "mi2", "sqft": "ft2", "in": "inch"}
UNITS |= {"minutes": "min", "acres": "acre", "lbs": "lb"}
_MARKUP = re.compile(r"[<\n(（\[&'{\U000f0000-\U0010ffff]|^[*#]")
_ASIDE = re.compile(r"<small>[^<]*</small>|<sup>\s*[^<23][^<]*</sup>|\([^()]*\)|（[^（）]*）", re.I)
_BREAK = re.compile(r"(?:</?(?:br|li|hr)\b[^<>]*>|\n|^|\s[•·]\s)(?:[\s*:;]|#(?!\w))*", re.I)
_STYLE = re.compile(r"<[^<>]*>|'{2,}")
_FILE = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|webp|og[agv]|webm|mp3|wav|pdf)\s*(?:$|\W)", re.I)
# An address, broken markup, a size, a colour, a style, a heading or a switch.
_NO_FACT = re.compile(
    r"://|^www\.|[\[\]{}<>=\U000f0000-\U0010ffff]|\d ?px\b|^#|:.*;|[:：]$"
    r"|^(?:[Yy]es|[Nn]o|y|n|true|false|[Nn]one)$"
)
_DEGREES = re.compile(r"((?:[\d.]{1,12}\|){1,3})([NS])\|((?:[\d.]{1,12}\|){1,3})([EWO])(?:\||$)")
_DECIMAL = re.compile(r"-?\d{1,3}(?:\.\d+)?")
_AMOUNT = re.compile(r"[A-Z]{0,2}[$€£¥] ?\d|[\W\d]+$")
_LIST = re.compile(r"list|ubl$")


class Link(NamedTuple):
    target: str


class Literal(NamedTuple):
    text: str
    unit: str | None = None
    # Added to the property's name, as ".latitude" is.
    part: str = ""


Item = Link | Literal


class FieldReader:
    def __init__(self, markup: Markup, notation: Notation) -> None:
        self._markup, self._notation = markup, notation

    def is_file(self, field: str) -> bool:
        text = self._markup.link(field) if LINK.fullmatch(field) else field
        return bool(_FILE.search(text)) and "://" not in text

    def read(self, field: str) -> list[Item]:
        """Words in brackets or small print are remarks, and are left out."""
        if not _MARKUP.search(field):
            return self._plain(field)
        field = _ASIDE.sub("", _ASIDE.sub("", field))
        return [item for line in _BREAK.split(field) if line for item in self._line(line)]

    def _line(self, line: str) -> list[Item]:
        """Of templates beside other content, a date or a quantity counts, but no icon or note."""
        line = _STYLE.sub("", line).strip()
        marks = TEMPLATE.findall(line)
        if not marks:
            return self._linked(line)
        if line[0] == marks[0] and (measured := self._measured(self._markup.template(marks[0]))):
            return measured
        if TEMPLATE.sub("", line).strip() and (own := self._linked(self._inlined(line))):
            return own
        wrapped = (self._wrapped(self._markup.template(mark)) for mark in marks)
        return next(filter(None, wrapped), [])

    def _inlined(self, line: str) -> str:
        """Keeps the number in "{{round|4.2}} million", and does not join what a template parts."""
        first = self._markup.template(line[0]).positional[:1] if TEMPLATE.match(line) else []
        start = first[0] if first and self._notation.number(first[0]) else ""
        return (start + TEMPLATE.sub(self._separator, line).lstrip("–")).strip(" –")

    def _separator(self, mark: re.Match[str]) -> str:
        return " " if self._markup.source(mark[0]).lower().startswith("nbsp") else "–"

    def _linked(self, line: str) -> list[Item]:
        links: list[Item] = []

        def shown(mark: re.Match[str]) -> str:
            target, _, label = self._markup.link(mark[0]).partition("|")
            if _FILE.search(target):
                return ""
            links.append(Link(html.unescape(target)))
            return wikitext.plain_label(label) or target

        text = wikitext.plain_label(LINK.sub(shown, line)).strip(' ,;"“”')
        if not links:
            return self._plain(text)
        # Dates, units and currencies are linked too: [[12 février]] [[1809]], 5 [[Metre|m]].
        if len(text) <= _LONGEST and (date := self._notation.date(text)):
            return [Literal(date)]
        if self._quantity(text).unit or _AMOUNT.match(text):
            return self._plain(text)
        unlinked = LINK.sub("", line)
        # A sentence that happens to have a link does not give the property's value.
        is_prose = 3 * sum(map(str.isalpha, unlinked)) > 2 * len(text)
        return [] if is_prose else links

    def _plain(self, text: str) -> list[Item]:
        if len(text) > _LONGEST or text.count(" ") >= _MOST_WORDS or _NO_FACT.search(text):
            return []
        if not any(map(str.isalnum, text)) or _FILE.search(text):
            return []
        date = self._notation.date(text)
        return [Literal(date) if date else self._quantity(text)]

    def _quantity(self, text: str) -> Literal:
        """What is no number with a known unit, such as "5 ft 2 in", is left to the index."""
        number, rest = self._notation.number(text) or ("", text)
        if number and (not rest or rest.strip() in UNITS):
            return Literal(number, UNITS.get(rest.strip()))
        return Literal(text)

    def _measured(self, template: Template) -> list[Item]:
        """A place, a date or a quantity."""
        given = [argument for argument in template.positional if argument]
        if place := list(_place(template.name, given)):
            return list(place)
        if not given:
            # As in {{height|ft=5|in=11}}.
            parts = [f"{n} {unit}" for unit, n in template.named.items() if n and unit in UNITS]
            return self._plain(" ".join(parts))
        if len(given[0]) > _LONGEST or not any(map(str.isdecimal, given[0])):
            return []
        # As in {{convert|5|ft|11|in|m}}.
        count = 4 if given[1:2] == ["ft"] and given[3:4] == ["in"] else 2
        if given[1:] and given[1] in UNITS and self._notation.number(given[0]):
            return self._plain(" ".join(given[:count]))
        for count in (3, 2, 1):
            text = " ".join(given[:count])
            if date := len(text) <= _LONGEST and self._notation.date(text):
                return [Literal(date)]
        if len(given) > 1 and given[0].isdecimal() and given[1].isdecimal():
            # A year and a month, or the years of a death and a birth.
            year, month = int(given[0]), int(given[1][:4])
            date = iso_date([year, month] if month <= 12 else [year])
            return [Literal(date)] if date and year >= 1000 else []
        return []

    def _wrapped(self, template: Template) -> list[Item]:
        """The items of a list, or the text that a template only formats."""
        name, given = template.name, [argument for argument in template.positional if argument]
        if name.startswith("flag") and given and not LINK.search(given[0]):
            is_icon = name.startswith(("flagicon", "flag icon", "flagdeco"))
            return [] if is_icon else [Link(given[0])]
        if name == "lang":
            given = given[1:2]
        items = [item for argument in given for item in self.read(argument)]
        if len(given) == 1 or _LIST.search(name):
            return items
        return [item for item in items if isinstance(item, Link)]


def _place(name: str, given: list[str]) -> Iterator[Literal]:
    if len(given) >= 4 and (match := _DEGREES.match("|".join(given))):
        try:
            degrees = [
                sum(float(part) / 60**n for n, part in enumerate(parts[:-1].split("|")))
                * (-1 if side in "SWO" else 1)
                for parts, side in (match.group(1, 2), match.group(3, 4))
            ]
        except ValueError:
            return
        given = [f"{angle:.5f}".rstrip("0").rstrip(".") for angle in degrees]
    elif not (name.startswith("coord") and given[1:] and all(map(_DECIMAL.fullmatch, given[:2]))):
        return
    yield Literal(given[0], part=".latitude")
    yield Literal(given[1], part=".longitude")
