"""A KB's properties, types and numbers as people write them."""

import re
from collections import defaultdict
from decimal import Context, Decimal
from functools import cached_property, lru_cache

import numpy as np

from tablelink.kb.index import Index
from tablelink.kb.words import fold
from tablelink.sheets.entity_fields import are_codes, titles_of

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")
# Five digits or more, an exponent, or the long tail of a float; then perhaps a unit.
_UNWIELDY = re.compile(r"(-?(?:[1-9]\d{4,}(?:\.\d+)?|\d\.\d+[eE][-+]?\d\d?|\d+\.\d{10,}))( \D\S*)?")
_CODE_NAME = re.compile(r"(?i)\b(?:id|code|key|sku|no|number|zip)$")
_SAMPLE = 2000
_LONGEST_VALUE = 100
_FLOAT = Context(prec=12)


class Wording:
    def __init__(self, index: Index) -> None:
        self._index = index
        self.label = lru_cache(None)(self._label)

    @staticmethod
    @lru_cache(4)
    def of(index: Index) -> "Wording":
        return Wording(index)

    def _label(self, name: str) -> str:
        """A type or property in words: the title of Q5, or "football club" for dbo:FootballClub."""
        if (title := titles_of(self._index, [name])[0]) != name:
            return title
        words = _WORD_BREAK.sub(" ", name if " " in name else re.split("[/#:]", name)[-1]).split()
        return " ".join(word.lower() if word[1:].islower() else word for word in words)

    def value(self, property: str, text: str) -> str:
        """An amount gets separators, and a code keeps its digits."""
        number, label = _UNWIELDY.fullmatch(text), self.label(property)
        if not number or label in self._codes or _CODE_NAME.search(label):
            return clipped(text, _LONGEST_VALUE)
        amount = Decimal(number[1])
        return f"{amount.normalize(_FLOAT) if '.' in number[1] else amount:,f}{number[2] or ''}"

    @cached_property
    def properties(self) -> set[str]:
        """The folded labels of all the KB's properties."""
        index = self._index
        names = [*index.value_property_names.to_pylist(), *index.property_names.to_pylist()]
        return {fold(self.label(name)) for name in names} - {""}

    @cached_property
    def _codes(self) -> set[str]:
        """The labels of the properties whose numbers are codes."""
        entities = np.arange(0, len(self._index), len(self._index) // _SAMPLE + 1)
        digits = defaultdict(list)
        for row in self._index.entity_values(entities).to_pylist():
            if row["value"] != "0":
                digits[row["property"]].append(row["value"])
        return {self.label(name) for name, texts in digits.items() if are_codes(texts)}


def clipped(text: str, length: int = 200) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
