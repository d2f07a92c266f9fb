"""Dates and numbers as a language writes them, by Unicode's CLDR."""

import re
from calendar import monthrange
from functools import cache
from unicodedata import decimal

_WORD_OR_NUMBER = re.compile(r"\d\d?(?:st|nd|rd|th|er|[º°ª]|-[^\W\d]{1,2})\b|\d+|[^\s\d.,'’/-]+")
_DIGITS, _YEAR = re.compile(r"\d+"), re.compile(r"\d{3}")
_TIME = re.compile(r",? \d\d?:\d\d.*")
# With slashes or hyphens, either the day or the month may come first.
_NUMERIC_DATE = re.compile(r"(?:\d{4}[-./ ]+|\d{3} )\d\d?[-./ ]+\d\d?\.?|(?:\d\d?[. ]+){2}\d{4}")
_NUMBER = re.compile(r"[-−]?\d+(?:[.,٫٬]\d+|[ '’]\d{3}\b)*")
_POINT_DECIMAL = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?")
_COMMA_DECIMAL = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
_SYMBOLS = str.maketrans("−٫٬", "-.,", " '’")
_FIRST_YEAR, _LAST_YEAR = 100, 2200


class Notation:
    """English and Chinese dates are read in every language, as they can mean nothing else."""

    def __init__(self, language: str) -> None:
        from babel import Locale, UnknownLocaleError

        try:
            locale = Locale.parse(language.partition("-")[0])
        except (UnknownLocaleError, ValueError):
            locale = Locale("en")
        self._has_decimal_comma = locale.number_symbols["latn"]["decimal"] == ","
        self._months = {
            name.casefold().rstrip("."): number
            for own in (Locale("en"), locale)
            for context in ("format", "stand-alone")
            for width in ("abbreviated", "wide")
            for number, name in own.months[context][width].items()
            if not name.isdecimal()
        }
        names = sorted(self._months, key=len, reverse=True)
        self._month = re.compile(rf"(?<!\d)(?:{'|'.join(map(re.escape, names))})")
        # The words between a date's parts, such as "de" and "年". Russian "г." is also "года".
        pattern = locale.date_formats["long"].pattern
        literal = re.sub(r"'([^']*)'|[a-zA-Z]", r" \1 ", pattern)
        self._joiners = {*"年月日", *_WORD_OR_NUMBER.findall(literal.casefold())}
        self._abbreviations = tuple(re.findall(r"'(\w+)'\.", pattern))

    def date(self, text: str) -> str | None:
        """The ISO form of a text that is a day or a month and nothing more, or a marked year."""
        if not _YEAR.search(text):
            return None
        text = _TIME.sub("", text).casefold()
        months = [self._months[name] for name in self._month.findall(text)]
        numbers, is_worded = [], bool(months)
        for token in _WORD_OR_NUMBER.findall(self._month.sub(" ", text)):
            if digits := _DIGITS.match(token):
                numbers.append(int(digits[0]))
            elif token in self._joiners or token.startswith(self._abbreviations):
                is_worded = True
            else:
                return None
        if len(months) > 1 or not numbers or not (is_worded or _NUMERIC_DATE.fullmatch(text)):
            return None
        year, *rest = numbers if numbers[0] >= _FIRST_YEAR else numbers[::-1]
        return iso_date([year, *months, *rest])

    def number(self, text: str) -> tuple[str, str] | None:
        """The number that a text starts with, with a decimal point alone, and the rest."""
        if not (match := _NUMBER.match(text)):
            return None
        number = match[0].translate(_SYMBOLS)
        if not number.isascii():
            number = "".join(str(decimal(letter, letter)) for letter in number)
        # Templates take a decimal point in every language, so "1.200" stays for the index to read.
        by_point, by_comma = _POINT_DECIMAL.fullmatch(number), _COMMA_DECIMAL.fullmatch(number)
        if by_comma and (not by_point or (self._has_decimal_comma and "," in number)):
            return number.replace(".", "").replace(",", "."), text[match.end() :]
        return (number.replace(",", ""), text[match.end() :]) if by_point else None


def iso_date(parts: list[int]) -> str | None:
    """From a year, and perhaps a month and a day."""
    year, month, day = [*parts, 1, 1][:3]
    if len(parts) > 3 or not (_FIRST_YEAR <= year <= _LAST_YEAR and 1 <= month <= 12):
        return None
    # Every fourth Julian year is a leap year.
    if not 1 <= day <= monthrange(2000 + year % 4, month)[1]:
        return None
    return "-".join([f"{year:04}", f"{month:02}", f"{day:02}"][: len(parts)])


notation_of = cache(Notation)
