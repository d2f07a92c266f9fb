"""Values as files hold them, converted to the text, lists and numbers of a KB source."""

import ast
import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.kb.sources.tables.source_schemas import NUMBER, TEXT, TEXTS

Values: TypeAlias = pa.Array | Sequence[object]
# The semicolon of "AT&amp;T" divides no list.
_REFERENCE = r"&#?\w+;"

_NO_NUMBER = re.compile(r"|-|#?n/?a|nan|null|none", re.I)
# Only one reading of these is possible: 1,234,567 and 1.234.567 and 1 234, but not 1,234.
_GROUPED = re.compile(r"\d{1,3}(?:([,.])\d{3}(?:\1\d{3})+|(?:[\s'’]\d{3})+)")
_DECIMAL_COMMA = re.compile(r"\d+,(?:\d{1,2}|\d{4,})")
# Sums of counts are stored as 32-bit floats.
_LARGEST = 1e24
_NOT_OF_THAT_TYPE = (pa.ArrowException, TypeError, OverflowError)


class BadValue(Exception):
    """The value at `position` cannot be used."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def to_text(values: Values) -> pa.Array:
    """Trimmed text, and null for a blank. The number 7 is the text "7"."""
    try:
        text = pa.array(values, TEXT) if not isinstance(values, pa.Array) else _cast_text(values)
    except _NOT_OF_THAT_TYPE:
        text = pa.array([_text(at, value) for at, value in enumerate(_plain(values))], TEXT)
    text = pc.utf8_trim_whitespace(text)
    blank = pc.equal(text, "")
    return pc.if_else(blank, None, text) if blank.true_count else text


def to_lists(columns: Sequence[Values], separators: str) -> pa.Array:
    """One list a row, of the items in all the columns. Text is split at any of `separators`."""
    parts = [_to_lists(values, separators) for values in columns]
    places, first = [], 0
    for lists in parts:
        lengths = numbers(pc.list_value_length(lists).fill_null(0))
        places.append(Ragged.of_lengths(lengths, np.arange(first, first := first + lengths.sum())))
    offsets, order = Ragged.then(*places)
    items = pa.concat_arrays([to_text(lists.flatten()) for lists in parts])
    return pa.LargeListArray.from_arrays(offsets, items.take(order))


def _to_lists(values: Values, separators: str) -> pa.Array:
    if isinstance(values, pa.ListArray | pa.LargeListArray):
        return values
    values = _plain(values)
    # Arrow splits text that is no list saved into a cell; the rest is read a value at a time.
    texts = to_text([value if isinstance(value, str) else None for value in values])
    others = pc.match_substring_regex(texts, rf"^\[|{_REFERENCE}").fill_null(False)
    others = others.to_numpy(zero_copy_only=False)
    others |= np.fromiter((not isinstance(v, str | None) for v in values), bool, len(values))
    for separator in separators:
        texts = pc.replace_substring(texts, separator, "\n")
    rows, divider = np.flatnonzero(others), re.compile(f"[\n{re.escape(separators)}]")
    read = [[_text(at, item) for item in _items(values[at], divider)] for at in rows.tolist()]
    order = np.arange(len(values))
    order[rows] = len(values) + np.arange(len(rows))
    split = pc.split_pattern(texts, "\n").cast(TEXTS)
    return pa.concat_arrays([split, pa.array(read, TEXTS)]).take(order)


def to_values(values: Values) -> Iterator[tuple[str, pa.Array, np.ndarray]]:
    """A column's values as text, with the row of each. Text is never split.

    A list gives several values. Each field of an object is a column of its own, and the first of
    each triple is the path to it, such as ".size.width", or "" for the column itself.
    """
    if isinstance(values, pa.Array):
        is_flat = not pa.types.is_nested(values.type) and "binary" not in str(values.type)
    else:
        is_flat = set(map(type, values)).isdisjoint((list, dict))
    found: dict[str, tuple[Any, Any]] = {"": (values, range(len(values)))}
    if not is_flat:
        found = defaultdict(lambda: ([], []))
        for row, value in enumerate(_plain(values)):
            for path, leaf in _leaves("", value):
                found[path][0].append(leaf)
                found[path][1].append(row)
    for path, (leaves, rows) in found.items():
        texts = to_text(leaves)
        given = texts.is_valid().to_numpy(zero_copy_only=False)
        yield path, texts.filter(given), np.array(rows, np.int64)[given]


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    """Bytes that are not text, such as a picture, are left out."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{path}.{name}", inner)
    elif isinstance(value, tuple):
        # An entry of an Arrow map.
        yield from _leaves(f"{path}.{value[0]}", value[1])
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(path, item)
    elif isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            yield path, value.decode()
    else:
        yield path, value


def to_number(values: Values) -> pa.Array:
    with suppress(*_NOT_OF_THAT_TYPE):
        array = values if isinstance(values, pa.Array) else pa.array(values)
        if array.type == pa.string():
            values = array = _ungrouped(array)
            _check_points(array)
        found = array.cast(NUMBER, safe=False)
        if not pc.and_(pc.greater_equal(found, 0), pc.less(found, _LARGEST)).false_count:
            return found
    return pa.array([_number(at, value) for at, value in enumerate(_plain(values))], NUMBER)


def _ungrouped(texts: pa.Array) -> pa.Array:
    """One 1.234.567 or 1,234,567 shows that this mark divides thousands in the whole column."""
    for mark in ".,":
        grouped = pc.match_substring_regex(texts, rf"^[1-9]\d{{0,2}}([{mark}]\d{{3}})+$")
        if pc.and_(grouped, pc.greater(pc.count_substring(texts, mark), 1)).true_count:
            texts = pc.if_else(grouped, pc.replace_substring(texts, mark, ""), texts)
    return texts


def _check_points(texts: pa.Array) -> None:
    """Among whole numbers and no other fractions, 1.200 may well mean 1200."""
    doubtful = pc.match_substring_regex(texts, r"^[1-9]\d{0,2}\.\d{3}$")
    fractions = pc.match_substring_regex(texts, r"^\d*\.\d+$").true_count
    if 0 < doubtful.true_count == fractions and pc.utf8_is_digit(texts).true_count:
        at = pc.index(doubtful, True).as_py()
        problem = f"holds {texts[at].as_py()!r}, where the point may divide thousands"
        raise BadValue(at, f"{problem}; write whole numbers without it, or add a fourth decimal")


def _cast_text(values: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(values.cast(TEXT), r"( 00:00:00)?(\.0+)?$", "")
    if pa.types.is_floating(values.type):
        # Arrow would write an id of 12345678901.0 with an exponent. Its shortest digits are read
        # back first, or a 32-bit 0.1 would be 0.10000000149.
        shortest = values.cast(TEXT).cast(NUMBER)
        return pa.array(map(cell_text, shortest.to_pylist()), TEXT)
    return values.cast(TEXT)


def _plain(values: Values) -> Sequence[object]:
    return values.to_pylist() if isinstance(values, pa.Array) else values


def _text(position: int, value: object) -> str:
    if isinstance(value, dict):
        raise BadValue(position, "holds an object; give plain text")
    return cell_text(value)


def _items(value: object, separator: re.Pattern[str]) -> Sequence[object]:
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        return [value]
    value = value.strip()
    if value.startswith("[") and value.endswith("]"):
        # A list saved into a CSV cell, as JSON or by pandas.
        for parse in (orjson.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(items := parse(value), list):
                    return items
    return separator.split(re.sub(_REFERENCE, lambda found: html.unescape(found[0]), value))


def _number(position: int, value: object) -> float | None:
    text = cell_text(value).strip()
    if _NO_NUMBER.fullmatch(text):
        return None
    plain = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text
    with suppress(ValueError):
        number = float(plain.replace(",", ".") if _DECIMAL_COMMA.fullmatch(plain) else plain)
        if 0 <= number < _LARGEST:
            return number
    raise BadValue(position, f"holds {text[:40]!r}; write a number from 0 up, such as 1234 or 0.5")
