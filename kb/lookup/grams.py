"""Character n-grams of folded text, and their TF-IDF similarities."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.kb.words import append_byte

_SPACE = 32
# From this first byte on, a character is kana, Han or Hangul, and says as much as two letters.
_WIDE = 0xE3


def trigrams(folded: pa.Array) -> Ragged:
    """Each text's 3-grams, spaces included, as sorted hashes."""
    return Ragged(*_grams(Ragged.of_strings(folded), 3, True)).as_sets()


def joined_grams(folded: pa.Array) -> Ragged:
    """Each text's 4-grams without its spaces, which "SD-P71S" and "SDP71S" have in common."""
    return Ragged(*_grams(Ragged.of_strings(folded), 4, False)).as_sets()


@kernel
def _grams(text: Ragged, size: int, spaced: bool) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.zeros(len(text.offsets), np.int64)
    grams = np.empty(len(text.values) + len(offsets), np.int32)
    padded = np.empty(len(text.values) + 2, np.uint8)
    count = 0
    for row in range(len(offsets) - 1):
        # A space at each end marks a text's first and last grams.
        padded[0], length = _SPACE, 1
        for byte in text.values[text.offsets[row] : text.offsets[row + 1]]:
            padded[length] = byte
            length += spaced or byte != _SPACE
        padded[length] = _SPACE
        for start in range(length - 1):
            if padded[start] & 0xC0 == 0x80:
                continue
            hashed, width, at = np.uint64(size), 0, start
            while at <= length and (width < size or padded[at] & 0xC0 == 0x80):
                hashed = append_byte(hashed, padded[at])
                width += (padded[at] & 0xC0 != 0x80) + (not spaced and padded[at] >= _WIDE)
                at += 1
            grams[count] = (hashed * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)
            count += width >= size
        offsets[row + 1] = count
    return offsets, grams[:count]


class Vectors(NamedTuple):
    """Sparse vectors: grams as places in `new_marks()`, each one's IDF², and each row's sum."""

    grams: Ragged
    weights: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, folded: pa.Array, idf: np.ndarray, joined: bool = False) -> Self:
        """Of `trigrams` or `joined_grams`. `idf` has a power of two slots, by a gram's low bits."""
        grams = Ragged(*_grams(Ragged.of_strings(folded), 3 + joined, not joined))
        offsets, places = np.zeros_like(grams.offsets), np.empty(len(grams.values), np.uint16)
        vectors = cls(Ragged(offsets, places), np.empty(len(places), "f4"), np.empty(grams.size))
        _weigh(grams, idf, new_marks(), vectors)
        return vectors


def new_marks() -> np.ndarray:
    """Room to mark one text's grams. About one pair of names in 200 shares a place by chance."""
    return np.zeros(1 << 16, np.uint8)


@bare_kernel
def _weigh(grams: Ragged, idf: np.ndarray, marks: np.ndarray, vectors: Vectors) -> None:
    count = 0
    for row in range(len(vectors.totals)):
        total = 1e-9
        for gram in grams.values[grams.offsets[row] : grams.offsets[row + 1]]:
            place = np.uint16(gram >> 15)
            if not marks[place]:
                marks[place], vectors.grams.values[count] = 1, place
                vectors.weights[count] = idf[gram & len(idf) - 1] ** 2
                total += vectors.weights[count]
                count += 1
        vectors.grams.offsets[row + 1], vectors.totals[row] = count, total
        mark(vectors, row, marks, 0)


@bare_kernel
def mark(vectors: Vectors, row: int, marks: np.ndarray, value: int) -> None:
    for place in vectors.grams.values[vectors.grams.offsets[row] : vectors.grams.offsets[row + 1]]:
        marks[place] = value


@bare_kernel
def marked_weight(vectors: Vectors, row: int, marks: np.ndarray) -> float:
    """The dot product of a row with the text whose grams are marked with 1."""
    total = 0.0
    for at in range(vectors.grams.offsets[row], vectors.grams.offsets[row + 1]):
        total += vectors.weights[np.uint64(at)] * marks[vectors.grams.values[np.uint64(at)]]
    return total


def gram_shares(
    left: pa.Array, rows: np.ndarray, right: pa.Array, others: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    """How much of left[rows] is in right[others], and the reverse. Their product is cos².

    The result is [trigrams or joined grams, left or right, pair].
    """
    shares = np.empty((2, 2, len(rows)), np.float32)
    for joined in (False, True):
        own, theirs = (Vectors.of(side, idf, joined) for side in (left, right))
        _shares(own, rows.astype(np.int64), theirs, others, new_marks(), shares[int(joined)])
    return shares


@bare_kernel
def _shares(
    left: Vectors,
    rows: np.ndarray,
    right: Vectors,
    others: np.ndarray,
    marks: np.ndarray,
    shares: np.ndarray,
) -> None:
    for pair, row in enumerate(rows):
        if pair == 0 or rows[pair - 1] != row:
            mark(left, rows[max(pair - 1, 0)], marks, 0)
            mark(left, row, marks, 1)
        shared = marked_weight(right, others[pair], marks)
        shares[0, pair] = min(shared / left.totals[row], 1)
        shares[1, pair] = shared / right.totals[others[pair]]
