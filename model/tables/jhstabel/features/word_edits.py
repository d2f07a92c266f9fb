"""Whether the words in which a mention and a name differ are likely to matter.

Their words are aligned. What is left is edits: a word dropped, or swapped for another. A table that
is counted from the names of KBs (model/training/edit_counts.py) gives the log odds that each edit
leaves the entity the same: high for "Inc." dropped or "Bill" for "William", and low for "North" for
"South". It says the same with any KB, however small.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, number_groups, position, subroutine
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.lookup.keys import word_keys
from tablelink.kb.words import fold_all, spell, split_words
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.jhstabel.features.matrix import GROUPS
from tablelink.model.tables.jhstabel.features.spelling import likeness

# Log odds are stored as int8 in steps of 1 / SCALE.
SCALE = 16
# The log odds of edits that the table lacks: any, a typo, and an abbreviation.
_UNKNOWN, _TYPO, _ABBREVIATION = -3.0, -0.5, -0.25
_LEAST_ALIKE = 0.5
_MOST_WORDS = 24
# Words as short as "of" and "and" are often left out of an acronym.
_MINOR_WORD = 3
_FILLED = np.dtype([(name, "f4") for name in GROUPS["word edits"]])


class EditTable(NamedTuple):
    """A word's key stands for dropping it, and the sum of two words' keys for swapping them."""

    # Sorted. A word that has no entry for dropping it is rare, or no real word.
    keys: np.ndarray
    odds: np.ndarray


def edit_keys(hashes: np.ndarray) -> np.ndarray:
    """Of words with these hashes. They have 30 bits, so that sums fit an int32."""
    return (word_keys(hashes) >> np.uint64(34)).astype(np.int32)


class _Words(NamedTuple):
    letters: Ragged
    key: np.ndarray
    numeral: np.ndarray
    stop: np.ndarray
    # The log odds of dropping each, or NaN.
    dropping: np.ndarray


def add_word_edits(
    encoded: Encoded,
    records: Records,
    table: EditTable,
    pairs: np.ndarray,
    found: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
) -> None:
    """For these `rows` of the features, with their pairs and CANDIDATEs."""
    at, firsts = number_groups(pairs)
    pairs, found, size = pairs[firsts], found.take(firsts), len(firsts)
    # "Columbus, GA" was found by "Columbus", and only the whole title tells which one it is.
    short = np.flatnonzero(found["origin"] & (TITLE | SHORT_TITLE) == SHORT_TITLE)
    titles = fold_all(records.entities.title.take(records.entity[pairs[short]]))
    queries = encoded.texts.folded.take(encoded.layout.query[found["mention"]])
    texts, distinct = split_words(pa.concat_arrays([queries, records.name.take(pairs), titles]))
    names = size + np.arange(size)
    required = texts.lengths[names]
    names[short] = 2 * size + np.arange(len(short))
    spellings = spell(distinct)
    keys = edit_keys(spellings.hash)
    places = table.keys.searchsorted(keys).clip(max=len(table.keys) - 1)
    dropping = np.where(table.keys[places] == keys, table.odds[places] / SCALE, np.nan)
    compared = np.zeros(size, _FILLED)
    _align(
        texts.take(np.arange(size), _MOST_WORDS),
        texts.take(names, _MOST_WORDS),
        required,
        _Words(Ragged.of_strings(distinct), keys, spellings.numeral, spellings.stop, dropping),
        Ragged(np.array([0, len(table.keys)]), table.keys),
        table.odds,
        np.zeros(256, np.int64),
        compared,
    )
    for name in _FILLED.names or ():
        features[name][rows] = compared[name][at]


@subroutine
def _run(letters: Ragged, word: int, others: np.ndarray, used: int) -> int:
    """Bits for the free `others` that a word joins, or whose initials it is; or 0."""
    start, end = letters.offsets[word], letters.offsets[word + 1]
    for first in range(len(others) - 1):
        for joined in range(2):
            at, other, run = start, first, 0
            while at < end and other < len(others):
                begin = letters.offsets[others[other]]
                length = letters.offsets[others[other] + 1] - begin
                taken, step = length if joined else 1, 0
                while step < taken and at + step < end:
                    if letters.values[at + step] != letters.values[begin + step]:
                        break
                    step += 1
                # "15" is not "1.5".
                fits = (step == taken) & (used >> other & 1 == 0)
                if fits and (
                    other == first or letters.values[begin] > 57 or letters.values[at - 1] > 57
                ):
                    at += taken
                elif joined or other == first or length > _MINOR_WORD:
                    break
                run, other = run | 1 << other, other + 1
            if at == end and other > first + 1:
                return run
    return 0


@subroutine
def _relate(short: np.ndarray, long: np.ndarray, masks: np.ndarray) -> tuple[float, bool, bool]:
    """Two words' likeness, whether one abbreviates the other, and whether only a prefix differs."""
    found = ending = 0
    for at in range(len(long)):
        found += found < len(short) and long[at] == short[found]
    while ending < len(short) and short[-1 - ending] == long[-1 - ending]:
        ending += 1
    alike = likeness(short, long, masks)
    abbreviates = (found == len(short)) & (short[0] == long[0]) & (10 * len(short) <= 7 * len(long))
    prefixed = (ending >= 5) & (len(long) - ending <= 5) & ((1 - alike) * len(long) > 1.5)
    return alike, abbreviates, prefixed


@subroutine
def _is_numeric(words: _Words, text: np.ndarray, at: int) -> bool:
    """Whether a word is a numeral, or a unit after one, as "mg" is. Neither has typos."""
    length = words.letters.offsets[text[at] + 1] - words.letters.offsets[text[at]]
    return bool(words.numeral[text[at]] | (at > 0) & words.numeral[text[at - 1]] & (length <= 3))


@subroutine
def _swap(
    words: _Words,
    own: np.ndarray,
    i: int,
    name: np.ndarray,
    j: int,
    table: Ragged,
    odds: np.ndarray,
    masks: np.ndarray,
) -> tuple[float, float, bool, bool]:
    """How strongly two different words pair, the log odds of that edit, and `_relate`'s flags."""
    letters, ends = words.letters.values, words.letters.offsets
    short, long = own[i], name[j]
    if ends[short + 1] - ends[short] > ends[long + 1] - ends[long]:
        short, long = long, short
    shorter = letters[ends[short] : ends[short + 1]]
    alike, abbreviates, prefixed = _relate(shorter, letters[ends[long] : ends[long + 1]], masks)
    if _is_numeric(words, own, i) or words.numeral[name[j]]:
        alike, abbreviates = 0.0, False
    # A stop word is a word of its own, unless it is an initial.
    abbreviates &= not (words.stop[short] and len(shorter) > 1)
    merit = 0.6 + alike / 3 if abbreviates else alike
    edit = _ABBREVIATION if abbreviates else _TYPO + 2 * _UNKNOWN * (1 - alike)
    at = position(table, np.int64(0), np.int64(words.key[short] + words.key[long]))
    if at >= 0 and (odds[at] > 0 or not abbreviates):
        merit, edit = 0.9 if odds[at] > 0 else merit, odds[at] / SCALE
    return merit, edit, abbreviates, prefixed


@subroutine
def _add_edit(row: np.void, odds: float, cost: float) -> None:
    row["edit_odds"] += odds - cost if odds < cost else 0
    row["least_edit_odds"] = odds if odds < row["least_edit_odds"] else row["least_edit_odds"]


@subroutine
def _drop(words: _Words, text: np.ndarray, paired: int, row: np.void) -> tuple[int, bool]:
    """Counts the words that are left over, and says whether one is numeric."""
    count, is_numeric = 0, False
    for at in range(len(text)):
        if paired >> at & 1 == 0:
            odds = words.dropping[text[at]]
            _add_edit(row, _UNKNOWN if np.isnan(odds) else odds, 1.0)
            count, is_numeric = count + 1, is_numeric | _is_numeric(words, text, at)
    return count, is_numeric


@bare_kernel
def _align(
    mentions: Ragged,
    names: Ragged,
    required: np.ndarray,
    words: _Words,
    table: Ragged,
    odds: np.ndarray,
    masks: np.ndarray,
    features: np.ndarray,
) -> None:
    """Pairs equal words, then runs, then the most alike. `left` and `right` have a bit for each.

    A name's words past the `required` are its title's qualifier, which may be left out.
    """
    for pair in range(len(features)):
        own = mentions.values[mentions.offsets[pair] : mentions.offsets[pair + 1]]
        name = names.values[names.offsets[pair] : names.offsets[pair + 1]]
        row, left, right = features[pair], np.int64(0), np.int64(0)
        for i in range(len(own)):
            for j in range(len(name)):
                if own[i] == name[j] and (left >> i | right >> j) & 1 == 0:
                    left, right = left | 1 << i, right | 1 << j
        for i in range(len(own)):
            run = 0 if left >> i & 1 else _run(words.letters, own[i], name, right)
            left, right = left | (run > 0) << i, right | run
        for j in range(len(name)):
            run = 0 if right >> j & 1 else _run(words.letters, name[j], own, left)
            left, right = left | run, right | (run > 0) << j
        for i in range(len(own)):
            best, partner = (_LEAST_ALIKE, 0.0, False, False), -1
            for j in range(0 if left >> i & 1 else len(name)):
                if right >> j & 1 == 0:
                    swap = _swap(words, own, i, name, j, table, odds, masks)
                    if swap[0] >= best[0]:
                        best, partner = swap, j
            if partner >= 0:
                (_, edit, abbreviates, prefixed), left, right = (
                    best,
                    left | 1 << i,
                    right | 1 << partner,
                )
                are_real = not np.isnan(words.dropping[own[i]] + words.dropping[name[partner]])
                row.real_words_swapped += are_real and edit < 0 and not abbreviates
                row.words_abbreviated += abbreviates
                row.prefix_changed += prefixed and not abbreviates
                _add_edit(row, edit, 0.0)
        row.words_missing, own_number = _drop(words, own, left, row)
        row.words_extra, other_number = _drop(words, name[: required[pair]], right, row)
        row.numbers_unmatched = 2 * own_number + other_number
        unused = ((1 << len(name)) - 1 & ~right) >> len(name[: required[pair]])
        row.qualifier_conflict = unused > 0 and row.words_missing > 0
        row.edit_odds += _UNKNOWN * row.qualifier_conflict
