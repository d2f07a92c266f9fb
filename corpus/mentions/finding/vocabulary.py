"""The words that mention finding knows without a KB. All are generated.

`benchmarks/value_words.py` takes some from Unicode's CLDR, and `benchmarks/stock_words.py` learns
the others. All are in lower case.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_SHIPPED = Path(__file__).parents[2] / "shipped"
VALUE_WORDS_FILE, STOCK_WORDS_FILE = _SHIPPED / "value_words.json", _SHIPPED / "stock_words.json"
LETTERS = re.compile(r"[^\W\d_²³½¼¾]+")


class Vocabulary(NamedTuple):
    # From CLDR: "märz", "lundi", "ja", "stunden".
    months: frozenset[str]
    weekdays: frozenset[str]
    answers: frozenset[str]
    units: frozenset[str]
    # Whole cells that name nothing: "n a", "vacant". Those of last rows, and translations.
    stock: frozenset[str]
    totals: frozenset[str]
    translated: frozenset[str]
    # What makes no name with a number: "round", "laps".
    with_numbers: frozenset[str]
    # Small words that join a name's capitals ("van"), that titles have ("the"), and that prose has.
    in_names: frozenset[str]
    in_titles: frozenset[str]
    in_sentences: frozenset[str]


@cache
def vocabulary() -> Vocabulary:
    listed = json.loads(VALUE_WORDS_FILE.read_bytes()) | json.loads(STOCK_WORDS_FILE.read_bytes())
    return Vocabulary(*(frozenset(listed[kind].split("|")) for kind in Vocabulary._fields))


def letters_of(text: str) -> list[str]:
    """Its runs of letters, in lower case."""
    return LETTERS.findall(text.lower())
