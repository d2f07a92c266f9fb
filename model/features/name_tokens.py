"""Names as the name matcher reads them: words and numbers, and what it knows of each."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from anyascii import anyascii

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.kb.build.name_table import LONGEST_NAME
from tablelink.kb.words import ROMAN, append_byte, fold

MOST_TOKENS = 24
LONGEST_TOKEN = 32
TOKEN = np.dtype(
    [
        ("hash", "u8"),
        # The hash without digraphs, so that "Mueller" is the folded "Müller".
        ("plain", "u8"),
        # What it is as a number, in digits, words or Roman numerals; or -1.
        ("value", "i8"),
        ("start", "i4"),
        ("length", "i4"),
        # Its row in the matcher's embeddings.
        ("row", "i4"),
        # The logarithm of how many entities use the word: from 0, if unknown, to 1.
        ("frequency", "f4"),
        ("digits", "?"),
        ("unspaced", "?"),
        # A mention's punctuation. A KB's names have none left.
        ("dotted", "?"),
        ("bracketed", "?"),
        ("after_comma", "?"),
    ],
    align=True,
)

# The embeddings begin with rows for no word, and for tokens that have none of their own: a
# character of a script without spaces, a number by its length, and a word by its ending. Then come
# rows for changes of letters, and then the words'.
NO_ROW, _CHARACTER_ROW, _NUMBER_ROWS, _ENDING_ROWS = 0, 1, 2, 8
CHANGE_ROWS, WORD_ROWS = 1024, 4096

_PUNCTUATION = re.compile(r"([.,()\[\]])")
_ALPHABETS = re.compile("[\u0370-\u052f]+")
CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
fourteen fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
_TENS = ("thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred")
_NUMBERS = ROMAN | {word: n for n, word in enumerate(CARDINALS)}
_NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS, 3)}


class Tokens(NamedTuple):
    """Each text's TOKENs, and the code points that they refer to."""

    texts: Ragged
    letters: np.ndarray


def punctuated(mention: str) -> str:
    """The folded mention with its full stops, commas and brackets."""
    parts = _PUNCTUATION.split(mention[:LONGEST_NAME])
    if len(parts) == 1:
        return fold(parts[0])
    # With another word beside it, a part is folded as it is within the whole.
    parts[::2] = [fold(f"{part} a")[:-2] for part in parts[::2]]
    return "".join(parts)


def tokenize(folded: Iterable[str]) -> Tokens:
    """Greek and Cyrillic are romanised, so that a name is like its transliteration."""
    joined = "\n".join([*folded, ""])
    if not joined.isascii():
        joined = _ALPHABETS.sub(lambda word: anyascii(word[0]).replace("'", ""), joined)
    letters = np.frombuffer(joined.encode("utf-32-le"), np.int32).copy()
    starts, ends, offsets = _spans(letters)
    tokens = np.zeros(len(starts), TOKEN)
    tokens["start"], tokens["length"] = starts, np.minimum(ends - starts, LONGEST_TOKEN)
    _describe(letters, offsets, tokens)
    return Tokens(Ragged(offsets, tokens), letters)


class Vocabulary(NamedTuple):
    """The words that the matcher knows, in the order of their hashes."""

    hashes: np.ndarray
    # NO_ROW for a word that is too rare for an embedding of its own.
    rows: np.ndarray
    frequencies: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, counts: Mapping[str, int], embedded: int) -> Self:
        """From words, the commonest first, of which the first `embedded` get rows."""
        tokens = tokenize(counts).texts
        hashes, kept = np.unique(_short(tokens.values[tokens.offsets[:-1]]), return_index=True)
        logs = np.log(np.fromiter(counts.values(), float))
        return cls(
            hashes,
            np.where(kept < embedded, kept + WORD_ROWS, NO_ROW).astype(np.uint16),
            np.rint(255 * logs[kept] / logs.max()).astype(np.uint8),
            np.array([_NUMBERS.get(word, -1) for word in counts], np.int8)[kept],
        )

    def read(self, folded: Iterable[str]) -> Tokens:
        read = tokenize(folded)
        tokens = read.texts.values
        _look_up(self, _short(tokens), tokens)
        return read


def _short(tokens: np.ndarray) -> np.ndarray:
    return (tokens["hash"] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)


@kernel
def _look_up(vocabulary: Vocabulary, hashes: np.ndarray, tokens: np.ndarray) -> None:
    places = np.searchsorted(vocabulary.hashes, hashes)
    for number, at in enumerate(places):
        token = tokens[number]
        if at < len(vocabulary.hashes) and vocabulary.hashes[at] == hashes[number]:
            token.row = vocabulary.rows[at] if vocabulary.rows[at] else token.row
            token.frequency = vocabulary.frequencies[at] / 255
            token.value = max(token.value, vocabulary.values[at])


@kernel
def _spans(letters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each run of letters or of digits starts and ends, and each line's first run."""
    starts, ends = np.empty(len(letters), np.int32), np.empty(len(letters), np.int32)
    offsets = np.zeros(len(letters) + 1, np.int64)
    count = line = before = 0
    for at, letter in enumerate(letters):
        kind = 1 if letter >= 97 else 2 if 48 <= letter <= 57 else 0
        if before and kind != before and count - offsets[line] < MOST_TOKENS:
            ends[count] = at
            count += 1
        if kind != before:
            starts[count] = at
        if letter == 10:
            line += 1
            offsets[line] = count
        before = kind
    return starts[:count], ends[:count], offsets[: line + 1]


@bare_kernel
def _describe(letters: np.ndarray, offsets: np.ndarray, tokens: np.ndarray) -> None:
    for text in range(len(offsets) - 1):
        bracketed = after_comma = False
        for number in range(offsets[text], offsets[text + 1]):
            token = tokens[number]
            start, end = token.start, token.start + token.length
            if number > offsets[text]:
                for at in range(tokens[number - 1].start, start):
                    after_comma |= letters[at] == ord(",")
                    bracketed |= letters[at] == ord("(") or letters[at] == ord("[")
                    bracketed &= letters[at] != ord(")") and letters[at] != ord("]")
            token.bracketed, token.after_comma = bracketed, after_comma
            token.dotted = letters[end] == ord(".")
            token.digits = letters[start] <= ord("9")
            token.unspaced = token.length == 1 and letters[start] >= 0xE00
            value = ending = 0
            for at in range(start, end):
                token.hash = append_byte(token.hash, letters[at])
                if not _ends_digraph(letters, start, at, end):
                    token.plain = append_byte(token.plain, letters[at])
                value = (10 * value + letters[at] - ord("0")) % 10**17
                ending = 31 * ending + letters[at] if at >= end - 3 else 0
            token.value = value if token.digits else -1
            if token.digits:
                token.row = min(_NUMBER_ROWS + token.length, _ENDING_ROWS) - 1
            elif token.unspaced:
                token.row = _CHARACTER_ROW
            else:
                token.row = _ENDING_ROWS + ending % (CHANGE_ROWS - _ENDING_ROWS)


@bare_kernel
def _ends_digraph(letters: np.ndarray, start: int, at: int, end: int) -> bool:
    """Whether a letter within a word ends ae, oe, ue or aa, as in "Kaare" but not in "Bauer"."""
    if at == start or at + 1 == end or end - start < 5:
        return False
    letter, last = letters[at], letters[at - 1]
    if letter == ord("e") and last == ord("u"):
        before = letters[at - 2] if at - 2 >= start else 0
        return bool(before != ord("a") and before != ord("e") and before != ord("q"))
    if letter == ord("e"):
        return bool(last == ord("a") or last == ord("o"))
    return bool(letter == ord("a") and last == ord("a"))
