"""A query against a candidate's name, letter by letter."""

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, subroutine
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Records

_SPACE = 32
_LONGEST_CODE = 10
# Edit distance is worked out on the bits of one integer.
_BITS = 62


def add_spelling(encoded: Encoded, records: Records, query: np.ndarray, pairs: np.ndarray) -> None:
    """`query` and the features `pairs` are by pair."""
    (spaced, joined), head = records.gram_shares, np.sqrt(records.head_gram_shares.prod(axis=1))
    pairs["gram_cosine"] = np.sqrt(spaced[0] * spaced[1])
    pairs["joined_gram_cosine"] = np.sqrt(joined[0] * joined[1])
    pairs["head_gram_cosine"] = (head[0] + head[1]) / 2
    size = len(encoded.written)
    texts = (encoded.texts.folded[:size], records.name, encoded.written, records.entities.title)
    _spell(*map(Ragged.of_strings, texts), query, records.entity, np.zeros(256, np.int64), pairs)


@subroutine
def edit_distance(left: np.ndarray, right: np.ndarray, masks: np.ndarray) -> int:
    """Of two texts' bytes, with swaps of neighbours, by Hyyrö's bit-parallel algorithm.

    `left` is not empty and fits the bits of an integer. `masks` is 256 zeros, and is left so.
    """
    for at in range(len(left)):
        masks[left[at]] |= 1 << at
    rising, falling, diagonal, before, distance = -1, 0, 0, 0, len(left)
    for at in range(len(right)):
        matches = masks[right[at]]
        swapped = ((~diagonal & matches) << 1) & before
        diagonal = (((matches & rising) + rising) ^ rising) | matches | falling | swapped
        up, down = falling | ~(diagonal | rising), diagonal & rising
        distance += (up >> len(left) - 1 & 1) - (down >> len(left) - 1 & 1)
        up = up << 1 | 1
        rising, falling, before = down << 1 | ~(diagonal | up), up & diagonal, matches
    for at in range(len(left)):
        masks[left[at]] = 0
    return distance


@subroutine
def likeness(left: np.ndarray, right: np.ndarray, masks: np.ndarray) -> float:
    """1 less the edit distance of two texts' openings, as a share of the longer."""
    left, right = left[:_BITS], right[:_BITS]
    if not len(left):
        return 0.0
    return 1 - edit_distance(left, right, masks) / (
        len(left) if len(left) > len(right) else len(right)
    )


@subroutine
def _holds(text: np.ndarray, code: np.ndarray) -> bool:
    """Whether `code` is in `text`, spaces aside, and not as part of a longer number."""
    for start in range(len(text)):
        at, matched = start, 0
        while at < len(text) and matched < len(code):
            if text[at] != code[matched] and (text[at] != _SPACE or not matched):
                break
            matched, at = matched + (text[at] == code[matched]), at + 1
        if matched == len(code):
            before = start > 0 and 48 <= text[start - 1] <= 57 and code[0] <= 57
            if not (before or (at < len(text) and 48 <= text[at] <= 57 and code[-1] <= 57)):
                return True
    return False


@subroutine
def _longest_code(text: np.ndarray, other: np.ndarray) -> int:
    """The length of the longest word with a digit that `other` holds."""
    start = longest = digits = 0
    for end in range(len(text) + 1):
        if end < len(text) and text[end] != _SPACE:
            digits += 48 <= text[end] <= 57
            continue
        if digits and end - start > longest and _holds(other, text[start:end]):
            longest = end - start
        start, digits = end + 1, 0
    return longest if longest < _LONGEST_CODE else _LONGEST_CODE


@bare_kernel
def _spell(
    queries: Ragged,
    names: Ragged,
    written: Ragged,
    titles: Ragged,
    query: np.ndarray,
    entity: np.ndarray,
    masks: np.ndarray,
    pairs: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        row, at = pairs[pair], query[pair]
        own = queries.values[queries.offsets[at] : queries.offsets[at + 1]]
        name = names.values[names.offsets[pair] : names.offsets[pair + 1]]
        held, also_held = _longest_code(own, name), _longest_code(name, own)
        row.code_shared = held if held > also_held else also_held
        row.name_likeness = likeness(own, name, masks)
        # Case, accents and punctuation can tell bearers of one folded name apart.
        own = written.values[written.offsets[at] : written.offsets[at + 1]]
        title = titles.values[titles.offsets[entity[pair]] : titles.offsets[entity[pair] + 1]]
        row.title_as_written = likeness(own, title[: len(own)], masks) if row.exact else 0
