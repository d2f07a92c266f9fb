"""Character n-grams of folded text, and their TF-IDF similarities."""

from collections.abc import Callable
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
    """Sparse vectors: sorted grams, the square of each one's IDF, and each row's sum of those."""

    grams: Ragged
    weights: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, grams: Ragged, idf: np.ndarray) -> Self:
        """`idf` is a table of a power of two slots, by a gram's lowest bits."""
        weights = np.square(idf[grams.values & len(idf) - 1])
        return cls(grams, weights, np.bincount(grams.rows, weights, grams.size) + 1e-9)


@bare_kernel
def dot(left: Vectors, i: int, right: Vectors, j: int) -> float:
    own, theirs = left.grams.offsets[i], right.grams.offsets[j]
    own_end, their_end = left.grams.offsets[i + 1], right.grams.offsets[j + 1]
    total = 0.0
    while own < own_end and theirs < their_end:
        first, second = left.grams.values[own], right.grams.values[theirs]
        total += left.weights[own] * (first == second)
        own += first <= second
        theirs += second <= first
    return total


def text_shares(
    cut: Callable[[pa.Array], Ragged],
    left: pa.Array,
    rows: np.ndarray,
    right: pa.Array,
    others: np.ndarray,
    idf: np.ndarray,
) -> np.ndarray:
    """`shares` of the n-grams that `cut` makes of left[rows] and right[others]."""
    own, theirs = (Vectors.of(cut(side), idf) for side in (left, right))
    return shares(own, rows.astype(np.int64), theirs, others)


@kernel
def shares(left: Vectors, rows: np.ndarray, right: Vectors, others: np.ndarray) -> np.ndarray:
    """[2, pair]: how much of the left is in the right, and the reverse. Their product is cos²."""
    result = np.empty((2, len(rows)), np.float32)
    for pair in range(len(rows)):
        shared = dot(left, rows[pair], right, others[pair])
        result[0, pair] = shared / left.totals[rows[pair]]
        result[1, pair] = shared / right.totals[others[pair]]
    return result
