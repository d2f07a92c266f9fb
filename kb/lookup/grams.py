"""Character n-grams of folded text, and their TF-IDF similarities."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, number_groups, subroutine
from tablelink.kb.words import append_byte

_SPACE = 32
# From this first byte on, a character is kana, Han or Hangul, and says as much as two letters.
_WIDE = 0xE3


def trigrams(folded: pa.Array) -> Ragged:
    """Each text's 3-grams, spaces included, as sorted hashes."""
    return _grams(folded, 3, True).as_sets()


def joined_grams(folded: pa.Array) -> Ragged:
    """Each text's 4-grams without its spaces, which "SD-P71S" and "SDP71S" have in common."""
    return _grams(folded, 4, False).as_sets()


def _grams(folded: pa.Array, size: int, spaced: bool) -> Ragged:
    text = Ragged.of_strings(folded)
    offsets, room = np.zeros(text.size + 1, np.int64), len(text.values) + text.size + 2
    grams = Ragged(offsets, np.empty(room, np.int32))
    _cut(text, size, spaced, np.empty(room, np.uint8), grams)
    return Ragged(offsets, grams.values[: offsets[-1]])


@bare_kernel
def _cut(text: Ragged, size: int, spaced: bool, padded: np.ndarray, grams: Ragged) -> None:
    count = 0
    for row in range(len(text.offsets) - 1):
        # A space at each end marks a text's first and last grams.
        padded[0], length = _SPACE, 1
        for at in range(text.offsets[row], text.offsets[row + 1]):
            padded[length] = text.values[at]
            length += spaced | (text.values[at] != _SPACE)
        padded[length] = _SPACE
        for start in range(length - 1):
            if padded[start] & 0xC0 == 0x80:
                continue
            hashed, width, at = np.uint64(size), 0, start
            while at <= length and (width < size or padded[at] & 0xC0 == 0x80):
                hashed = append_byte(hashed, np.int64(padded[at]))
                width += (padded[at] & 0xC0 != 0x80) + ((padded[at] >= _WIDE) > spaced)
                at += 1
            grams.values[count] = (hashed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)
            count += width >= size
        grams.offsets[row + 1] = count


class Vectors(NamedTuple):
    """Sparse vectors: grams as places in `new_marks()`, each one's IDF², and each row's sum."""

    offsets: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, folded: pa.Array, idf: np.ndarray, joined: bool = False) -> Self:
        """Of `trigrams` or `joined_grams`. `idf` has a power of two slots, by a gram's low bits."""
        offsets, grams = _grams(folded, 3 + joined, not joined)
        weights, totals = np.square(idf.take(grams & len(idf) - 1)), np.empty(len(folded), "f4")
        vectors = cls(offsets, (grams >> 15).astype(np.uint16), weights, totals)
        _sum_distinct(vectors, new_marks())
        return vectors


def new_marks() -> np.ndarray:
    """Room to mark one text's grams. About one pair of names in 200 shares a place by chance."""
    return np.zeros(1 << 16, np.uint8)


@bare_kernel
def _sum_distinct(vectors: Vectors, marks: np.ndarray) -> None:
    """Takes the weight from each gram that its row has had before, and fills in the totals."""
    for row in range(len(vectors.totals)):
        total = 1e-9
        for at in range(vectors.offsets[row], vectors.offsets[row + 1]):
            vectors.weights[at] *= marks[vectors.places[at]] == 0
            marks[vectors.places[at]], total = 1, total + vectors.weights[at]
        vectors.totals[row] = total
        mark(vectors, row, marks, False)


@subroutine
def mark(vectors: Vectors, row: int, marks: np.ndarray, value: bool) -> None:
    for at in range(vectors.offsets[row], vectors.offsets[row + 1]):
        marks[vectors.places[at]] = value


@subroutine
def marked_weight(vectors: Vectors, row: int, marks: np.ndarray) -> float:
    """The dot product of a row with the text whose grams are marked."""
    total = 0.0
    for at in range(np.uint64(vectors.offsets[row]), np.uint64(vectors.offsets[row + 1])):
        total += vectors.weights[at] * marks[vectors.places[at]]
    return total


def gram_shares(
    left: pa.Array, rows: np.ndarray, right: pa.Array, others: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    """How much of left[rows] is in right[others], and the reverse. Their product is cos².

    The result is [trigrams or joined grams, left or right, pair].
    """
    shares = np.empty((2, 2, len(rows)), np.float32)
    if len(rows):
        (own, used), (theirs, listed) = number_groups(rows), number_groups(others)
        texts = pa.concat_arrays([left.take(rows[used]), right.take(others[listed])])
        for joined in (False, True):
            vectors = Vectors.of(texts, idf, joined)
            _shares(vectors, own, theirs + len(used), new_marks(), shares[int(joined)])
    return shares


@bare_kernel
def _shares(
    vectors: Vectors, rows: np.ndarray, others: np.ndarray, marks: np.ndarray, shares: np.ndarray
) -> None:
    marked = -1
    for pair in range(len(rows)):
        if rows[pair] != marked:
            mark(vectors, marked if pair else rows[pair], marks, False)
            marked = rows[pair]
            mark(vectors, marked, marks, True)
        shared = marked_weight(vectors, others[pair], marks)
        shares[0, pair] = shared / vectors.totals[marked] if shared < vectors.totals[marked] else 1
        shares[1, pair] = shared / vectors.totals[others[pair]]
