"""Telling a footnote mark in a plain <sup> from a power, an ion, an ordinal or an abbreviation."""

import re
from unicodedata import east_asian_width

# Such as "1", "b", "1,2", "3-5" and "(4)".
MARK = re.compile(r"\(?(?:\d{1,2}|[a-z]\d?)(?:(?:, ?|(?<=\d)[-–])(?:\d{1,2}|[a-z]))*\)?")

_BASE = re.compile(r"(?:((?:[^\W\d_]|(?<=\w)['’](?=\w))+)|(\d[\d.,]*%?))(\W*)\Z")
_AFTER_A_WORD = re.compile(r"(?:\A|[^\W\d_]\W?[ -])\Z")
_FRACTION_OR_CHARGE = re.compile(r"[⁄+−]|/\d")
_ROMAN = re.compile("[IVXLCDM]+")
_POWERS = ("2", "3")


def is_footnote(mark: str, before: str, after: str) -> bool:
    """Takes a superscript that fits MARK, and its line's text on either side.

    A superscript after a short word or number is a power. After a name it is a footnote.
    """
    # An isotope, a fraction, or the middle of a formula or of "McDonald".
    if after[:1].isalnum() or _FRACTION_OR_CHARGE.match(after):
        return False
    if not (base := _BASE.search(before)):
        return bool(before.strip() or after.strip())
    word, number, between = base.groups("")
    if not mark.isalnum():
        return len(word or number) > 1 or bool(between)
    if number:
        # Letters late in the alphabet are units and variables: "51.9ˢ", "1.05ⁿ".
        if mark > "g":
            return False
        return len(number) > 3 or (mark == "1" and len(number) > 1 and number != "10")
    if mark.isalpha() and _ROMAN.fullmatch(word):
        return False
    if mark in _POWERS and word.islower():
        # "12 miles²", "(miles²)" and "cos² x", against "Red fox²".
        is_name = _AFTER_A_WORD.search(before, 0, base.start()) and (base.start() or not after)
        return len(word) > 2 and bool(is_name)
    if len(word) == 2:
        return east_asian_width(word[0]) == "W" or (not word.islower() and _is_no_power(mark))
    return len(word) > 2 or (between.startswith(".") and word.isupper())


def _is_no_power(mark: str) -> bool:
    return mark == "1" or mark.isalpha()
