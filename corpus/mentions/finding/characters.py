"""Many lines as one string and one array of character classes, so that rules run on all at once.

Spans are arrays [2, span] of starts and ends in that string.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

LETTER, DIGIT, UPPER, LOWER, SPACE, SIGN, IDEOGRAPH = (1 << bit for bit in range(7))
APOSTROPHE, HYPHEN, OPENING, STOP, EDGE = (1 << bit for bit in range(7, 12))
_LISTED = {
    APOSTROPHE: "'’",
    HYPHEN: "-",
    OPENING: "(",
    STOP: ".!?",
    # No name starts or ends with these, or with a space.
    EDGE: ",-–^",
}
# Later code points are all taken for signs.
_LAST_LETTER = 0x323AF


@cache
def _classes() -> np.ndarray:
    characters = np.arange(_LAST_LETTER + 2, dtype=np.uint32).view("U1")
    tests = {
        LETTER: np.char.isalpha,
        DIGIT: np.char.isdecimal,
        UPPER: np.char.istitle,
        LOWER: np.char.islower,
        SPACE | EDGE: np.char.isspace,
    }
    classes = np.zeros(len(characters), np.uint16)
    for flag, test in tests.items():
        classes[test(characters)] |= flag
    classes[classes & (LETTER | DIGIT | SPACE) == 0] |= SIGN
    classes[np.r_[0x3040:0x3100, 0x3400:0xA000]] |= IDEOGRAPH
    for flag, listed in _LISTED.items():
        classes[list(map(ord, listed))] |= flag
    return classes


class Characters:
    def __init__(self, lines: Sequence[str]) -> None:
        # With a line feed at each end, every character of a line has neighbours.
        self.text = "\n".join(["", *lines, ""])
        self._codes = np.frombuffer(self.text.encode("utf-32-le"), np.uint32)
        self.classes = _classes().take(self._codes, mode="clip")
        lengths = np.fromiter(map(len, lines), np.int64, len(lines))
        ends = (lengths + 1).cumsum()
        self.lines = np.array([ends - lengths, ends])

    def line_of(self, spans: np.ndarray) -> np.ndarray:
        return self.lines[1].searchsorted(spans[0])

    def strings(self, spans: np.ndarray) -> list[str]:
        text = self.text
        return [text[start:end] for start, end in zip(*spans.tolist(), strict=True)]

    def classes_in(self, spans: np.ndarray) -> np.ndarray:
        """All the classes that each span has a character of. No span is empty."""
        return np.bitwise_or.reduceat(self.classes, spans.T.ravel())[::2]

    def is_at(self, positions: np.ndarray, characters: str) -> np.ndarray:
        """Whether each position has one of these characters."""
        wanted = np.array(list(map(ord, characters)), np.uint32)
        return np.asarray((self._codes[positions] == wanted[:, None]).any(0))

    def matches(self, pattern: re.Pattern[str]) -> np.ndarray:
        found = map(re.Match.span, pattern.finditer(self.text))
        return np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 2).T

    def trimmed(self, spans: np.ndarray, flag: int) -> np.ndarray:
        """Each span without the characters of a class at its ends. It may be left empty."""
        start, end = spans = spans.copy()
        for side, step, inside in ((start, 1, 0), (end, -1, -1)):
            at = np.arange(len(side))
            while len(
                at := at[(self.classes[side[at] + inside] & flag > 0) & (start[at] < end[at])]
            ):
                side[at] += step
        return spans

    def words(self, spans: np.ndarray) -> np.ndarray:
        """What lies between spaces in these spans, which are in order and do not touch."""
        lengths = np.diff(spans.T.ravel(), prepend=0, append=len(self.classes))
        inside = (np.arange(len(lengths)) % 2 > 0).repeat(lengths) & (self.classes & SPACE == 0)
        return (np.flatnonzero(inside[1:] != inside[:-1]) + 1).reshape(-1, 2).T


def as_spans(pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, np.int64).reshape(-1, 2).T


def lengths_of(spans: np.ndarray) -> np.ndarray:
    return np.asarray(spans[1] - spans[0])


def is_lower(classes: np.ndarray) -> np.ndarray:
    return np.asarray(classes & (LOWER | UPPER) == LOWER)
