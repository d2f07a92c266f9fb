"""What cells hold that is not a name: numbers, dates, scores, and the stock words of tables.

Quantities, dates and contractions are told by their form and by the words of `vocabulary`.
"""

import re
from functools import cache, lru_cache
from itertools import compress

import numpy as np

from tablelink.corpus.mentions.finding.characters import APOSTROPHE, DIGIT, LETTER, SIGN
from tablelink.corpus.mentions.finding.vocabulary import LETTERS, letters_of, vocabulary

_DIGIT, _DIGITS = re.compile(r"\d"), re.compile(r"\d+")
_CAPITALISED = re.compile("[A-Z][a-z]")
_ADDRESS = re.compile(r"(?:https?://|www\.)\S+|[^\s@]+@[^\s@.]+\.\S+")
_LONGEST_VALUE = 60
# "W/L", "G-F". Initials have full stops.
_LETTER_CODES = re.compile(r"[a-z](?:[/–-][a-z])+")
_NUMBER = r"[-+−~<>]?\d[\d.,:/–-]*"
_WORD = r"[^\W\d_]"
# These hold in any language, as they go by form alone.
_DATES = (
    r"\d\d?([./-])\d\d?\1\d{2,4}",
    r"\d{4}([./-])\d\d?\2\d\d?",
    r"\d\d?:\d\d",
    r"\d\d?\.\d\d ?[-–] ?\d\d?\.\d\d",
    # "12. Februar 2020", "1er mars 1980", "3 de marzo de 2020"
    rf"\d\d?(?:\.|er|º)? (?:[a-z]{{2}} )?{_WORD}{{3,12}}\.? (?:[a-z]{{2}} )?[12]\d{{3}}",
)
_DATE = re.compile(rf"(?<![\d.])(?:{'|'.join(_DATES)})(?!\.?\d)")
# "1331kJ", "48 Monate", "ab 5 Euro", "12 g/100 ml": numbers, each with at most a unit.
_QUANTITY = re.compile(
    rf"(?:[a-zà-ÿа-я]{{1,5}}\.? ){{0,2}}(?:[A-Z]{{1,3}}\$|[\W\u3400-\u9fff])?{_NUMBER}"
    rf"(?: ?[°%]?{_WORD}{{0,4}}[²³.]?(?:[ /(=x×-]+{_NUMBER}|/{_WORD}{{1,3}}\b)){{0,4}}+"
    rf"(?:\.? ?[°%]?{_WORD}{{1,14}})?\W{{0,3}}"
)
# "2002 Busan" is one of a series of events.
_EDITION = re.compile(r"(?:1[89]|20)\d\d [^\Wa-z\d]\w\w")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
_PART_NUMBER = re.compile(r"[A-Z]+-\d{3,}")
# "They're", "geht's", "c'est". A longer word with 's is more often a name: "Nando's".
_CONTRACTION = re.compile(
    rf"{_WORD}{{1,4}}['’]s|{_WORD}+['’](?!s$)[a-z]{{1,2}}|{_WORD}{{1,2}}['’][a-z]+"
)


def is_stock(text: str) -> bool:
    """Whether a text is a word that tables use in place of a value."""
    return " ".join(letters_of(text)) in vocabulary().stock and not _DIGIT.search(text)


def words_beside_date(text: str) -> list[tuple[int, int]]:
    """The spans of the words that may be names in "Paris 12.02.2020"."""
    words = LETTERS.finditer(_DATE.sub(lambda date: " " * len(date[0]), text))
    found = [word.span() for word in words if len(word[0]) > 3 and word[0].istitle()]
    return [span for span in found if _DATE.search(text) and text[span[1] :][:1] != ":"]


def is_contraction(text: str) -> bool:
    return ("'" in text or "’" in text) and _CONTRACTION.fullmatch(text) is not None


def is_not_name(text: str) -> bool:
    """Whether a text is no name unless its column shows otherwise, even if a KB knows it."""
    lower = text.lower()
    first = LETTERS.search(lower)
    if first and len(first[0]) > 2 and first[0] not in _first_words() and "@" not in text:
        return False
    words = LETTERS.findall(lower)
    if _DIGIT.search(text):
        if _is_quantity(text, words, vocabulary().with_numbers) or _is_date(text, words):
            return not _PART_NUMBER.fullmatch(text)
    elif not words or " ".join(words) in vocabulary().stock or _is_letter(words):
        return True
    return bool(_LETTER_CODES.fullmatch(lower) or _ADDRESS.fullmatch(lower))


@cache
def _first_words() -> frozenset[str]:
    """How a text may start that is no name, unless it is with a letter or two."""
    known = vocabulary()
    phrases = (*known.stock, *known.with_numbers, "http", "https", "www")
    return frozenset(phrase.split()[0] for phrase in phrases) | known.months | known.weekdays


@cache
def _measuring_words() -> frozenset[str]:
    known = vocabulary()
    return known.units.union(
        known.months, known.weekdays, known.with_numbers, known.in_titles, known.in_sentences
    )


def find_values(texts: list[str], classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`is_not_name` for texts with these classes of characters, and `is_doubtful` for the rest."""
    is_none, is_doubted = classes & LETTER == 0, np.zeros(len(texts), bool)
    if (has_digits := ~is_none & (classes & DIGIT > 0)).any():
        # Dates and amounts come by the thousand, in few forms.
        forms = _forms(list(compress(texts, has_digits.tolist())))
        is_none[has_digits], is_doubted[has_digits] = np.array(list(map(_judged, forms))).T
    rest = (~is_none & ~has_digits).nonzero()[0]
    words, classes = [texts[at] for at in rest.tolist()], classes[rest]
    is_listed = np.fromiter(map(_listed().__contains__, map(str.lower, words)), bool, len(words))
    is_short = np.fromiter(map(len, words), int, len(words)) < 2
    for found, rule, signs in ((is_none, is_not_name, SIGN), (is_doubted, is_doubtful, APOSTROPHE)):
        asked = is_listed | is_short | (classes & signs > 0)
        found[rest[asked]] = list(map(rule, compress(words, asked.tolist())))
    return is_none, is_doubted & ~is_none


@cache
def _listed() -> frozenset[str]:
    return vocabulary().stock | vocabulary().translated


def _forms(texts: list[str]) -> list[bytes]:
    """The texts with 3 for each digit, but for those that may give a year's century."""
    codes = np.frombuffer(b"\xff".join([b"", *map(str.encode, texts), b"", b"", b""]), np.uint8)
    is_digit = codes - np.uint8(ord("0")) < 10
    is_year = ~is_digit[:-4] & is_digit[1:-3] & is_digit[2:-2] & is_digit[3:-1] & is_digit[4:]
    is_digit[1:-3] &= ~is_year
    is_digit[2:-2] &= ~is_year
    return np.where(is_digit, np.uint8(ord("3")), codes).tobytes().split(b"\xff")[1:-3]


@lru_cache(maxsize=1 << 12)
def _judged(form: bytes) -> tuple[bool, bool]:
    text = form.decode()
    return (True, False) if is_not_name(text) else (False, is_doubtful(text))


def is_doubtful(text: str) -> bool:
    """Whether a text is a quantity, date, contraction or foreign stock word, as few names are."""
    if not _DIGIT.search(text):
        return text.lower() in vocabulary().translated or is_contraction(text)
    if len(text) > _LONGEST_VALUE:
        return False
    rest, dates = _DATE.subn(" ", text)
    if dates:
        return sum(len(word) > 3 for word in LETTERS.findall(rest)) < 2
    if _EDITION.match(text):
        return False
    return _QUANTITY.fullmatch(text) is not None or (
        not text[0].isupper() and _is_quantity(text, letters_of(text), _measuring_words())
    )


def _is_letter(words: list[str]) -> bool:
    """Whether there is just one Latin, Greek or Cyrillic letter. One ideograph is a word."""
    return len(words) == 1 and len(words[0]) == 1 and words[0] < "\u0530"


def _is_quantity(text: str, words: list[str], allowed: frozenset[str]) -> bool:
    # A capital that leads its number makes a code: M8, A380, U2. T3 is a tied rank.
    if text[0].isupper() and text[1:2].isdigit() and text[0] not in "TRQWL":
        return False
    if not all(word in allowed or (len(word) == 1 and word.isascii()) for word in words):
        return False
    if len(words) < 2 or not text[0].isdigit():
        return True
    # A unit may have a capital, as in "3 Std. 20 Minuten". "28 Days Later" has one too many.
    return len(_CAPITALISED.findall(text)) <= len(_DIGITS.findall(text))


def _is_date(text: str, words: list[str]) -> bool:
    """Such as "Dezember 2018" and "lunes, 3 de marzo". "Mars 3" is none."""
    months, weekdays = vocabulary().months, vocabulary().weekdays
    others = [word for word in words if word not in months and word not in weekdays]
    if len(others) == len(words) or not all(len(word) < 4 and word in text for word in others):
        return False
    return text[0].isdigit() or _YEAR.search(text) is not None or not weekdays.isdisjoint(words)
