"""What a KB's own values say of a property: its datatype, unit, range and usual subjects."""

import re
from collections import Counter
from functools import cached_property, lru_cache
from math import log

import numpy as np

from tablelink.kb.datatypes import Datatype
from tablelink.kb.literals import DATE, NUMBER, TEXT, Literals, si_unit
from tablelink.knowledge.columns.property_usage import Holders, PropertyEnd, single_share
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, AS_NUMBER
from tablelink.knowledge.ontology import Ontology, Words, labels, stems
from tablelink.knowledge.statements.literal_values import as_dates, code_number

FIRST_YEAR, LAST_YEAR = 1000, 2100
_DECLARED = {Datatype.NUMBER: AS_NUMBER, Datatype.DATE: AS_DATE, Datatype.YEAR: AS_DATE}
_SAMPLE = 2000
# Properties are counted over the narrowest type that has this many members.
_LEAST_MEMBERS = 500
_SHORTEST_PREFIX = 3
# A word that is in this share of the labels says little of which property is meant.
_GENERIC_SHARE, _GENERIC_HINT = 0.03, 0.3


def shape(code: str) -> str:
    """The runs of letters and digits: "A9" for "LH2", and "9-9" for "0272-4316"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", lambda m: "aA"[m[0].isupper()], code))


class ValueProperty:
    def __init__(self, number: int, ontology: Ontology) -> None:
        index = ontology.index
        uses = np.flatnonzero(index.value_properties == number)
        subjects = (np.searchsorted(index.values.offsets, uses, "right") - 1).astype(np.int32)
        self._index, self._uses = index, (subjects, index.values.values[uses])
        self.name: str = index.value_property_names[number].as_py()
        self.subjects = PropertyEnd(subjects, ontology, are_subjects=True)
        self.single_share = single_share(subjects)
        self.is_unique = bool(index.value_uniqueness[number] > 0.9)

        sample = index.values.values[uses[:: len(uses) // _SAMPLE + 1]]
        literals, texts = index.literals.take(sample), index.value_text.take(sample).to_pylist()
        self.unit: str = Counter(index.value_unit.take(sample).to_pylist()).most_common(1)[0][0]
        is_number = literals.kind == NUMBER
        # A catalogue may write the unit in each value: "3 kg".
        if not self.unit and np.mean(literals.dimension != 0) > 0.5:
            written = Counter(re.sub(r"^[^a-zA-Z°%]*", "", text) for text in texts)
            self.unit = written.most_common(1)[0][0]
        self.factor, self.dimension = si_unit(self.unit)

        numbers = (literals.number * literals.factor / self.factor)[is_number]
        self.low, self.median, self.high = np.percentile(
            numbers if len(numbers) else 0, [1, 50, 99]
        )
        digits = [text for text in texts if text.isdigit() and not self.unit]
        years = sum(len(text) <= 4 and FIRST_YEAR <= int(text) <= LAST_YEAR for text in digits)
        declared, dates = index.value_datatypes[number], np.count_nonzero(literals.kind == DATE)
        are_years = years >= 0.9 * len(texts) and self.median > 1700
        self.is_year = declared == Datatype.YEAR if declared else are_years
        self.is_text = declared == Datatype.TEXT
        padded = sum(len(text) > 1 and text[0] == "0" for text in digits)
        if declared:
            self.datatype = _DECLARED.get(Datatype(declared), AS_CODE)
        elif self.is_year or (dates and dates + years > 0.5 * len(texts)):
            self.datatype = AS_DATE
        elif np.mean(literals.kind == TEXT) > 0.5 or padded > 0.02 * len(texts):
            self.datatype = AS_CODE
        else:
            self.datatype = AS_NUMBER
        # Numbers that only tell things apart: each is used once, and most are equally long.
        lengths = np.bincount([len(text) for text in digits], minlength=2)
        is_even = (lengths[1:] + lengths[:-1]).max() >= 0.8 * len(texts)
        is_once = len(uses) >= 200 and index.value_uniqueness[number] > 0.98
        self.is_serial = bool(not declared and is_even and is_once)
        codes = texts if self.datatype == AS_CODE or self.is_serial else []
        self.shapes = {s for s, n in Counter(map(shape, codes)).items() if n >= 0.02 * len(codes)}

    def in_own_unit(self, literals: Literals) -> Literals:
        """Values of this property, without units."""
        factors = np.where(literals.dimension != 0, literals.factor / self.factor, 1)
        number, other, step = (column * factors for column in literals[1:4])
        return unitless(literals.kind, number, other, step)

    @cached_property
    def holders(self) -> Holders:
        """By the number, the date as YYYYMMDD, or the `code_number`."""
        subjects, values = self._uses
        if self.datatype == AS_CODE:
            texts = self._index.value_text.take(values).to_pylist()
            return Holders(subjects, np.array(list(map(code_number, texts))))
        numbers = self.in_own_unit(self._index.literals.take(values)).number
        return Holders(subjects, as_dates(numbers) if self.datatype == AS_DATE else numbers)


def unitless(kind: np.ndarray, number: np.ndarray, other: np.ndarray, step: np.ndarray) -> Literals:
    return Literals(kind, number, other, step, np.ones(len(kind)), np.zeros(len(kind), np.int32))


class ValueProperties:
    """All of them, by their numbers in the index, less those that `populate` added."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._labels = labels(ontology.index.value_property_names, ontology.index)
        self._uses = Counter(word for label in self._labels for word in set(label))
        many = max(_GENERIC_SHARE * len(self._labels), 3)
        self._generic = {word for word, count in self._uses.items() if count > many}
        self.get = lru_cache(1024)(lambda number: ValueProperty(number, ontology))
        self.hints = lru_cache(4096)(self._hints)
        self.shares = lru_cache(256)(self._shares)

    def _hints(self, header: str) -> dict[int, float]:
        """How far a header names each property: the share of IDF that it and the label share."""
        matches = [[w for w in self._uses if _is_same_word(w, word)] for word in _words(header)]
        found = {word for own in matches for word in own}
        hints = {}
        for number, label in enumerate(self._labels):
            if shared := found.intersection(label):
                explained = sum(not shared.isdisjoint(own) for own in matches)
                hint = self._idf(shared) / self._idf(set(label))
                hint *= (explained / sum(map(bool, matches))) ** 0.5
                hints[number] = min(hint, _GENERIC_HINT) if shared <= self._generic else hint
        return hints

    def is_generic(self, header: str) -> bool:
        """Whether it is only words such as "year" and "code", which many labels have."""
        return bool(words := _words(header)) and self._generic.issuperset(words)

    def _idf(self, words: set[str]) -> float:
        return sum(log(1 + len(self._labels) / self._uses[word]) for word in sorted(words))

    def _shares(self, kind: int | None) -> np.ndarray:
        """For each property, about the share of a type's entities that have it."""
        index = self._ontology.index
        line = [] if kind is None else index.type_ancestors.row(kind).tolist()
        least = min(_LEAST_MEMBERS, len(index) // 100)
        kind = next((k for k in line if index.type_counts[k] > least), None)
        members = np.arange(len(index)) if kind is None else self._ontology.members(kind)
        members = members[:: len(members) // (5 * _SAMPLE) + 1]
        properties = index.value_properties[index.values.places(members).values]
        counts = np.bincount(properties, minlength=len(self._labels)) * self._ontology.is_evidence
        return np.minimum(counts / len(members), 1)


def _words(header: str) -> Words:
    """Less its unit or footnote."""
    return stems(re.split(r"[(\[]", header[:100])[0])


def _is_same_word(one: str, other: str) -> bool:
    """Also where one is cut short or inflected: "Rel." or "Released" for "release"."""
    short, long = sorted((one, other), key=len)
    return one == other or (len(short) >= _SHORTEST_PREFIX and long.startswith(short))


@lru_cache(maxsize=2)
def value_properties(ontology: Ontology) -> ValueProperties:
    return ValueProperties(ontology)
