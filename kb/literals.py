"""Numbers, quantities and dates as people write them, and how closely two of them agree."""

import datetime
import re
import threading
import zlib
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from tablelink.common.ragged import Ragged, kernel, numbers, offsets_of, subroutine, whole
from tablelink.kb.calendars import GREGORIAN, JULIAN, in_other_calendar
from tablelink.kb.words import fold_all

if TYPE_CHECKING:
    import pint

TEXT, NUMBER, DATE = range(3)
# Levels of agreement run from 0, for nothing in common, to EQUAL. NEAR is as good as equal.
NEAR, EQUAL = 4, 5
# Two numbers reach levels 1 to 4 within these shares of their scale.
_GAPS = (0.5, 0.15, 0.03, 0.005)
# Characters of a value past this many are kept, but not compared.
LONGEST_VALUE = 400
_YEARS_SCALE = 40.0
_LONGEST = 60
_MAGNITUDES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12}
# Arrow compiles a pattern at every call, which takes 15 ms if it repeats a class of all letters.
_UNIT = r"[A-Za-zµμΩÅ°%][A-Za-zΩ²³/°]{0,11}[23]?(?: [A-Za-z]{1,10})?"
_QUANTITY = (
    r"^(?:ca?\. ?|[~≈<>] ?)?(?P<sign>[-−+]?)(?:[A-Z]{0,2}\p{Sc} ?)?"
    r"(?P<digits>\d{1,3}(?:[ '’\x{a0}\x{202f}]\d{3})+(?:[.,]\d+)?|\d(?:[\d.,]*\d)?|\.\d+)"
    rf"(?:[eE](?P<exponent>[-+]?\d{{1,2}}))?(?:\s?(?P<magnitude>(?i:{'|'.join(_MAGNITUDES)})))?"
    rf"(?:[\s\x{{a0}}]?(?:(?P<unit>{_UNIT})\.?|\p{{Sc}}))?"
    # A footnote, or the same quantity in another unit.
    r"\s*(?:\[.*|\(.*\d.*|[*†]+)?$"
)
# An ordinal is its number, and a sum of money may have a letter for its magnitude.
_RESPELLINGS = {
    r"^(\d+)(?:st|nd|rd|th)$": r"\1",
    r"(\p{Sc} ?[\d.,]+) ?[kK]$": r"\1 thousand",
    r"(\p{Sc} ?[\d.,]+) ?[mM]$": r"\1 million",
    r"(\p{Sc} ?[\d.,]+) ?[bB]$": r"\1 billion",
}
# "221B" and "10001A" are codes, though B and A are units.
_LETTERED_CODE = r"^\d+[A-Z]$"
_FEET_AND_INCHES = r"^(?P<feet>\d) ?(?:ft|['′’]) ?(?P<inches>\d\d?(?:\.\d)?) ?(?:in\b|[\"″”']|$)"
# Every text that one of the above changes. Most tables have none, and are spared five patterns.
_MAY_NEED_RESPELLING = r"\d(?:st|nd|rd|th)$|[\d.,] ?[kKmMbB]$|^\d ?(?:ft|['′’])"
_POINT_DECIMAL = r"^(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?$"
_COMMA_DECIMAL = r"^(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"
# What follows a whole date may be its time, or the date again in words.
_ISO_DATE = (
    r"^\+?(?P<year>\d{4})-(?P<month>0\d|1[0-2])(?:$|-(?P<day>[0-3]\d)(?:$|[a-zA-Z]{3}|[TZ +(\[]))"
)
_WRITTEN_DATE = (
    r"(?i)^(?:\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{2,4}|(?:[a-zA-Z]{3,9},? )?"
    r"(?:\d{1,2}(?:[a-z]{2}|\.)?[ -])?[a-zA-Z]{3,9}\.?,?[ -](?:\d{1,2}(?:[a-z]{2})?,? )?\d{4})"
    r"\s*(?:$|[(\[]|\d\d?:)"
)
_HEADER_UNIT = re.compile(r"[(\[](?:in )?([^\W\d][\w/ °]{0,20})[)\]]|(?:, | in )([^\W\d][\w/]*)$")
_DATES = parser.parserinfo()
# Pint defines prefixed units as it meets them, and a build reads values in several threads.
_REGISTRY_LOCK = threading.Lock()


class Literals(NamedTuple):
    """What each of some texts says."""

    kind: np.ndarray
    # The number as written, or a date as YYYYMMDD with zeros for what it leaves out.
    number: np.ndarray
    # Its other reading, if it has one: "1.200" is 1.2 or 1200, and "3/4/1980" is in March or April.
    other: np.ndarray
    # The place value of the number's last digit.
    step: np.ndarray
    # What turns the number into SI units, and a hash of their dimension; 0 without a unit.
    factor: np.ndarray
    dimension: np.ndarray

    def take(self, rows: np.ndarray) -> "Literals":
        return Literals(*(column[rows] for column in self))

    def then(self, *others: "Literals") -> "Literals":
        return Literals(*map(np.concatenate, zip(self, *others, strict=True)))

    @classmethod
    def of_texts(cls, size: int) -> "Literals":
        """For so many texts that are no literals."""
        kind, dimension = np.zeros(size, np.uint8), np.zeros(size, np.int32)
        number, other, step = np.zeros((3, size))
        return cls(kind, number, other, step, np.ones(size), dimension)


def read_literals(texts: pa.Array, units: pa.Array | None = None) -> Literals:
    """`units` holds the unit of each text that names none itself, or ""."""
    found = Literals.of_texts(len(texts))
    short = pc.less_equal(pc.binary_length(texts), _LONGEST)
    wanted = pc.match_substring_regex(texts, r"\d")
    rows = np.flatnonzero(pc.and_(short, wanted))
    if not len(rows):
        return found
    trimmed = pc.utf8_trim_whitespace(whole(texts).take(rows)).cast(pa.string())
    if (odd := pc.match_substring_regex(trimmed, _MAY_NEED_RESPELLING)).true_count:
        respelled = trimmed.filter(odd)
        for pattern, spelling in _RESPELLINGS.items():
            respelled = pc.replace_substring_regex(respelled, pattern, spelling)
        trimmed = pc.replace_with_mask(trimmed, odd, _in_inches(respelled))
    given = pa.repeat("", len(rows)) if units is None else whole(units).take(rows)
    _read_numbers(trimmed, given.cast(pa.string()), rows, found)
    if (rest := found.kind[rows] == TEXT).any():
        _read_dates(trimmed.filter(rest), rows[rest], found)
        _convert_calendars(given.filter(rest), rows[rest], found)
    return found


def _in_inches(texts: pa.Array) -> pa.Array:
    """With "6 ft 2 in" as "74 in"."""
    parts = pc.extract_regex(texts, _FEET_AND_INCHES)
    feet, inches = (numbers(part.cast(pa.float64())) for part in parts.drop_null().flatten())
    total = pc.binary_join_element_wise(pa.array(12 * feet + inches).cast(pa.string()), "in", " ")
    return pc.replace_with_mask(texts, parts.is_valid(), total)


def _read_numbers(texts: pa.Array, units: pa.Array, rows: np.ndarray, found: Literals) -> None:
    parts = pc.extract_regex(texts, _QUANTITY)
    matched = numbers(parts.is_valid()) & ~numbers(pc.match_substring_regex(texts, _LETTERED_CODE))
    if not matched.any():
        return
    parts, units, rows = parts.filter(matched), units.filter(matched), rows[matched]
    digits = pc.replace_substring_regex(parts.field("digits"), r"[^\d.,]", "")

    def reading(pattern: str, grouping: str) -> tuple[np.ndarray, np.ndarray]:
        fits = pc.match_substring_regex(digits, pattern)
        plain = pc.replace_substring(pc.replace_substring(digits, grouping, ""), ",", ".")
        point = numbers(pc.find_substring(plain, "."))
        decimals = np.where(point < 0, 0, numbers(pc.binary_length(plain)) - point - 1)
        return numbers(pc.if_else(fits, plain, "nan").cast(pa.float64())), 10.0**-decimals

    (first, step), (second, other_step) = reading(_POINT_DECIMAL, ","), reading(_COMMA_DECIMAL, ".")
    first, step = np.where(np.isnan(first), (second, other_step), (first, step))
    second = np.where(np.isnan(second), first, second)
    exponent = pc.replace_substring_regex(parts.field("exponent"), r"^$", "0").cast(pa.float64())
    magnitude = pc.index_in(pc.utf8_lower(parts.field("magnitude")), pa.array(["", *_MAGNITUDES]))
    scale = 10 ** numbers(exponent) * np.array([1, *_MAGNITUDES.values()])[numbers(magnitude)]
    sign = np.where(pc.is_in(parts.field("sign"), pa.array(["-", "−"])), -1, 1)

    written = numbers(pc.not_equal(parts.field("unit"), ""))
    named = pc.if_else(written, parts.field("unit"), units).dictionary_encode()
    known = np.array([si_unit(name) for name in named.dictionary.to_pylist()]).reshape(-1, 2)
    factor, dimension = known[numbers(named.indices)].T
    # A float holds 15 digits, and a longer whole number is a code. So are "12 Main" and "1,2,3".
    kept = (first < np.where(step < 1, 1e30, 1e15)) & ~(written & (dimension == 0))
    columns = (sign * scale * first, sign * scale * second, scale * step, factor, dimension)
    found.kind[rows[kept]] = NUMBER
    for target, column in zip(found[1:], columns, strict=True):
        target[rows[kept]] = column[kept]


@lru_cache(maxsize=4096)
def si_unit(name: str) -> tuple[float, int]:
    """A unit's size in SI units and a hash of its dimension; (1, 0) for what is no unit."""
    # Pint would work out any power, however large.
    if not re.fullmatch(r"[\w°%][\w/° ]{0,40}", name) or re.search(r"[\d²³¹⁰⁴-⁹]{2}", name):
        return 1.0, 0
    spelled = re.sub(r"(?<=[^\W\d])([23])\b", r"**\1", re.sub(r"^cu ", "cubic ", name))
    # Case matters in a symbol such as "mW", but not in "KG" or a word.
    for spelling in (spelled, spelled.lower()):
        # Pint's parser raises whatever its tokenizer and evaluator do.
        with _REGISTRY_LOCK, suppress(Exception):
            zero, one = (_registry().Quantity(n, spelling).to_base_units() for n in (0.0, 1.0))
            # No factor converts a temperature, so each of their scales is a dimension.
            factor, dimension = (
                (1, spelling) if zero.magnitude else (one.magnitude, one.dimensionality)
            )
            return float(factor), zlib.crc32(str(dimension).encode()) >> 1 | 1
    return 1.0, 0


@cache
def _registry() -> "pint.UnitRegistry":
    # Loading it takes half a second, which a job that meets no unit is spared.
    import pint

    return pint.UnitRegistry()


def header_unit(header: str) -> str:
    """The unit in "Area (km2)" or "Height in ft", or whatever else stands in its place."""
    match = _HEADER_UNIT.search(header[:200])
    return (match[1] or match[2]) if match else ""


def _read_dates(texts: pa.Array, rows: np.ndarray, found: Literals) -> None:
    parts = pc.extract_regex(texts, _ISO_DATE)
    iso = numbers(parts.is_valid())
    if iso.any():
        padded = (pc.utf8_lpad(part, 1, "0") for part in parts.filter(iso).flatten())
        year, month, day = (numbers(part.cast(pa.int32())) for part in padded)
        found.kind[rows[iso]] = DATE
        found.number[rows[iso]] = found.other[rows[iso]] = year * 10_000 + month * 100 + day
    written = ~iso & numbers(pc.match_substring_regex(texts, _WRITTEN_DATE))
    for row, text in zip(rows[written], texts.filter(written).to_pylist(), strict=True):
        if readings := _written_date(re.split(r"[(\[]", text)[0]):
            found.kind[row], (found.number[row], found.other[row]) = DATE, readings


def _convert_calendars(units: pa.Array, rows: np.ndarray, found: Literals) -> None:
    """A table may give a day in either calendar, where the KB has the unusual one."""
    named = numbers(pc.is_in(units, pa.array([JULIAN, GREGORIAN]))) & (found.kind[rows] == DATE)
    for row, calendar in zip(rows[named], units.filter(named).to_pylist(), strict=True):
        found.other[row] = in_other_calendar(int(found.number[row]), calendar)


@lru_cache(maxsize=1 << 14)
def _written_date(text: str) -> tuple[int, int] | None:
    words = re.findall(r"[^\W\d]{3,}", text)
    if not all(_DATES.month(word) or _DATES.weekday(word) is not None for word in words):
        return None
    try:
        date = parser.parse(text, default=datetime.datetime(1, 1, 1), ignoretz=True)
    except (ValueError, OverflowError):
        return None
    parts = re.findall(r"\d+", text)
    if words and not any(map(_DATES.month, words)):
        return None
    first = date.year * 10_000 + date.month * 100 + (date.day if len(parts) > 1 else 0)
    if not words and all(len(part) < 3 for part in parts[:3]):
        # A year of two digits is in either century.
        year = date.year % 100 * 10_000 + first % 10_000
        return 19_000_000 + year, 20_000_000 + year
    swappable = not words and len(parts[0]) < 3 and date.day <= 12
    return first, date.year * 10_000 + date.day * 100 + date.month if swappable else first


def canonical(texts: pa.Array, literals: Literals) -> pa.Array:
    """Folded text in which a number or a date has the same words however it was written.

    A fraction also has a word for its first three digits, which two measurements of it share.
    """
    is_text = literals.kind == TEXT
    rows = np.flatnonzero(~is_text)
    if not len(rows):
        return fold_all(texts)
    kind, number, other, _, factor, _ = literals.take(rows)
    # Up to four words for each, of which the first is always there.
    values = [np.where(kind == DATE, number // 10_000, number), number * factor, other]
    wanted = [kind != TEXT, (kind == DATE) | (factor != 1), other != number, number % 1 != 0]
    present = np.stack(wanted, axis=1)
    words = _number_words(np.stack([*values, _three_digits(number)], axis=1)[present])
    lists = pa.LargeListArray.from_arrays(offsets_of(present.sum(axis=1)), words)
    parts = [fold_all(texts.filter(is_text)), pc.binary_join(lists, pa.scalar(" ", words.type))]
    return pa.concat_arrays(parts).take(np.argsort(np.append(np.flatnonzero(is_text), rows)))


def _number_words(values: np.ndarray) -> pa.Array:
    """Each one's size, with "p" for its point and the sign of its exponent."""
    values = np.abs(values).round(6)
    is_whole = (values == values.round()) & (values < 1e15)
    words = pa.array(np.where(is_whole, values, 0).astype(np.int64)).cast(pa.large_string())
    if is_whole.all():
        return words
    written = Ragged.of_strings(pa.array(values[~is_whole]))
    written.values[written.values < ord("0")] = ord("p")
    return pc.replace_with_mask(words, ~is_whole, written.strings())


def _three_digits(values: np.ndarray) -> np.ndarray:
    step = 10.0 ** (np.floor(np.log10(np.abs(values).clip(1e-6))) - 2)
    return np.round(values / step) * step


@subroutine
def agreement_level(left: Literals, i: int, right: Literals, j: int, spread: float) -> int:
    """How closely two numbers or dates agree. `spread` is how far apart their column's lie."""
    if left.kind[i] == DATE or right.kind[j] == DATE:
        best = 0
        for first in (left.number[i], left.other[i]):
            for second in (right.number[j], right.other[j]):
                best = max(best, _date_level(first, second))
        return best
    both_units = left.dimension[i] != 0 and right.dimension[j] != 0
    if both_units and left.dimension[i] != right.dimension[j]:
        return 0
    best = 0
    # A number without a unit may be in SI units, or in those of the other.
    for converted in range(1 if both_units else 0, 2):
        own, theirs = (left.factor[i], right.factor[j]) if converted else (1.0, 1.0)
        rounding = max(left.step[i] * own, right.step[j] * theirs) / 2
        for first in (left.number[i], left.other[i]):
            for second in (right.number[j], right.other[j]):
                level = _number_level(first * own, second * theirs, rounding, spread * own)
                best = max(best, level)
    return best


@kernel
def are_equal(left: Literals, rows: np.ndarray, right: Literals, others: np.ndarray) -> np.ndarray:
    """For pairs of numbers or dates. Only a conversion may round; a year equals a date in it."""
    equal = np.zeros(len(rows), np.bool_)
    for pair in range(len(rows)):
        i, j = rows[pair], others[pair]
        level = agreement_level(left, i, right, j, np.inf)
        if left.kind[i] == DATE or right.kind[j] == DATE:
            equal[pair] = level >= NEAR
        elif level == EQUAL:
            readings = (right.number[j], right.other[j])
            same = left.number[i] in readings or left.other[i] in readings
            equal[pair] = same or left.factor[i] != right.factor[j]
    return equal


@subroutine
def _number_level(first: float, second: float, rounding: float, spread: float) -> int:
    gap, size = abs(first - second), max(abs(first), abs(second))
    if gap <= 1e-15 * size or gap <= min(rounding, 0.05 * size):
        return EQUAL
    scale = min(size, spread)
    if rounding == 0.5 and min(first, second) >= 1000 and size <= 2100:
        scale = min(scale, _YEARS_SCALE)
    level = 0
    for share in _GAPS:
        level += gap <= share * scale
    if rounding == 0.5 and size >= 1e9:
        # Two barcodes are not near each other for having the same first digits.
        level = min(level, NEAR - 1)
    if level == 0 and first * second > 0 and gap > 5 * min(abs(first), abs(second)):
        # "4,843" under "Area" is 4.843e9 in square metres.
        powers = np.log10(first / second)
        level = 3 * (abs(powers - np.rint(powers)) < 0.002 and rounding < 0.01 * size)
    return level


@subroutine
def _date_level(first: float, second: float) -> int:
    """Either may be a bare year."""
    one, other = (
        int(first if first > 9999 else first * 10_000),
        int(second if second > 9999 else second * 10_000),
    )
    if first != int(first) or second != int(second):
        return 0
    if one == other:
        return EQUAL
    years = abs(one // 10_000 - other // 10_000)
    if years:
        same_day = one % 10_000 == other % 10_000 and one % 10_000 > 101
        return 2 if same_day or years == 1 else 1 if years <= 5 else 0
    months = one // 100 == other // 100 and (one % 100 == 0 or other % 100 == 0)
    return NEAR if months or one % 10_000 == 0 or other % 10_000 == 0 else 3
