"""The name matcher's input: the edits, word by word, that turn a mention into a name."""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.model.features import word_alignment as aligned
from tablelink.model.features.name_tokens import (
    CHANGE_ROWS,
    MOST_TOKENS,
    NO_ROW,
    WORD_ROWS,
    Tokens,
)
from tablelink.model.features.word_alignment import PARTNER, RELATION, SAME, align, edit_distance

# What a pair's edits come to. The trees read these too.
SUMMARY = (
    # Counts of numbers, however written, that stand against another, or against none.
    "number_conflict",
    "number_only_in_mention",
    "number_only_in_name",
    # Counts of abbreviations and acronyms that expand, and of words spelled a little differently.
    "abbreviated_words",
    "respelled_words",
    # The highest frequency of the rarer of two words that stand against each other.
    "real_word_swapped",
    # The shares of each text, rare words counting more, that nothing in the other accounts for.
    "mention_unexplained",
    "name_unexplained",
    "reordered_words",
)
# Then the two lengths, the count and weight of the shared words, whether each end is shared, and
# the share of each text's character 3-grams that the other has.
PAIR_WIDTH = len(SUMMARY) + 8
_GRAM_SLOTS = 4093
# An edit's words: the mention's, the name's, those before and after, and the letters that change.
EDIT_ROWS = 5
# An edit's measures: its relation, each of its two tokens, the mention's punctuation, and spelling.
_TOKEN_WIDTH = 12
_MENTION, _NAME = SAME, SAME + _TOKEN_WIDTH
_PUNCTUATION = _NAME + _TOKEN_WIDTH
_SPELLING = _PUNCTUATION + 3
EDIT_WIDTH = _SPELLING + 7
_VOWELS = sum(1 << ord(letter) - ord("a") for letter in "aeiouyh")


class Edits(NamedTuple):
    """Pair i has the edits from offsets[i] to offsets[i + 1]. Rows are those of embeddings."""

    offsets: np.ndarray
    rows: np.ndarray  # (edits, EDIT_ROWS)
    measures: np.ndarray  # (edits, EDIT_WIDTH)
    # The rows of the words that both texts have.
    shared: Ragged
    pairs: np.ndarray  # (pairs, PAIR_WIDTH)


def edits_between(tokens: Tokens, mentions: np.ndarray, names: np.ndarray) -> Edits:
    """Of pairs of texts, given by their positions in `tokens`."""
    texts, size = tokens.texts, len(mentions)
    most = int(texts.lengths_at(mentions).sum() + texts.lengths_at(names).sum())
    edits = Edits(
        np.zeros(size + 1, np.int64),
        np.empty((most, EDIT_ROWS), np.int32),
        np.empty((most, EDIT_WIDTH), np.float32),
        Ragged(np.zeros(size + 1, np.int64), np.empty(most, np.int32)),
        np.zeros((size, PAIR_WIDTH), np.float32),
    )
    _fill(tokens, mentions.astype(np.int64), names.astype(np.int64), edits)
    count, (ends, shared) = edits.offsets[-1], edits.shared
    return edits._replace(
        rows=edits.rows[:count],
        measures=edits.measures[:count],
        shared=Ragged(ends, shared[: ends[-1]]),
    )


@kernel
def _fill(tokens: Tokens, mentions: np.ndarray, names: np.ndarray, edits: Edits) -> None:
    (starts, values), letters = tokens
    offsets, rows, measures, (shared_ends, shared), pairs = edits
    left, right = np.empty((MOST_TOKENS, 2), np.int64), np.empty((MOST_TOKENS, 2), np.int64)
    scratch = np.empty((MOST_TOKENS, MOST_TOKENS), np.float32)
    grams = np.full(_GRAM_SLOTS, -1)
    count = same = 0
    for pair in range(len(mentions)):
        mention = values[starts[mentions[pair]] : starts[mentions[pair] + 1]]
        name = values[starts[names[pair]] : starts[names[pair] + 1]]
        align(letters, mention, name, left, right, scratch)
        _summarise(mention, name, left, right, pairs[pair])
        _mark_grams(letters, mention, grams, 4 * pair + 1)
        pairs[pair, -2] = 2 * _mark_grams(letters, name, grams, 4 * pair + 2)
        pairs[pair, -1] = 2 * _mark_grams(letters, mention, grams, 4 * pair + 3)
        for i in range(len(mention)):
            relation, j = left[i, RELATION], left[i, PARTNER]
            if relation == SAME:
                shared[same] = mention[i].row
                same += 1
            # A run of words is one edit, at its first word.
            elif j < 0 or right[j, PARTNER] == i:
                _begin(mention, i, relation, rows[count], measures[count])
                _token(mention, i, left, name, measures[count, _MENTION:])
                measures[count, _PUNCTUATION] = mention[i].dotted
                measures[count, _PUNCTUATION + 1] = mention[i].bracketed
                measures[count, _PUNCTUATION + 2] = mention[i].after_comma
                rows[count, 0] = mention[i].row
                if j >= 0:
                    _token(name, j, right, mention, measures[count, _NAME:])
                    rows[count, 1] = name[j].row
                    spelling = measures[count, _SPELLING:]
                    rows[count, 4] = _spelling(letters, mention[i], name[j], spelling)
                count += 1
        for j in range(len(name)):
            if right[j, PARTNER] < 0:
                _begin(name, j, aligned.ALONE, rows[count], measures[count])
                _token(name, j, right, mention, measures[count, _NAME:])
                rows[count, 1] = name[j].row
                count += 1
        offsets[pair + 1], shared_ends[pair + 1] = count, same


@bare_kernel
def _mark_grams(letters: np.ndarray, text: np.ndarray, grams: np.ndarray, mark: int) -> float:
    """Marks a text's hashed 3-grams, and gives the share of them that had the mark before."""
    found, total = 0, 1e-9
    for token in text:
        end = token.start + token.length
        for at in range(token.start, end):
            before = letters[at - 1] if at > token.start else 0
            after = letters[at + 1] if at + 1 < end else 0
            slot = (1_000_003 * before + 10_007 * after + letters[at]) % _GRAM_SLOTS
            found += grams[slot] == mark - 1
            total += grams[slot] != mark
            grams[slot] = mark
    return found / total


@bare_kernel
def _begin(text: np.ndarray, at: int, relation: int, rows: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0
    out[relation] = 1
    rows[:] = NO_ROW
    rows[2] = text[at - 1].row if at else NO_ROW
    rows[3] = text[at + 1].row if at + 1 < len(text) else NO_ROW


@bare_kernel
def _token(text: np.ndarray, at: int, own: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    token, last = text[at], at + 1 == len(text)
    out[0] = min(token.length, 12) / 6
    out[1] = 2 * token.frequency
    out[2] = token.frequency == 0
    out[3] = token.value >= 0
    out[4] = token.unspaced
    out[5] = at == 0
    out[6] = last
    out[7] = at > 0 and own[at - 1, RELATION] == SAME
    out[8] = not last and own[at + 1, RELATION] == SAME
    out[9] = (at > 0 and text[at - 1].digits) or (not last and text[at + 1].digits)
    out[10] = token.length == 1
    for number in range(len(other)):
        if other[number].hash == token.hash:
            out[11] = 1


@bare_kernel
def _spelling(letters: np.ndarray, a: np.void, b: np.void, out: np.ndarray) -> int:
    """Measures how two tokens are spelled, and gives the row for a small change of letters."""
    i, j, m, n = a["start"], b["start"], a["length"], b["length"]
    distance = edit_distance(letters, i, m, j, n)
    head = tail = 0
    while head < min(m, n) and letters[i + head] == letters[j + head]:
        head += 1
    while head + tail < min(m, n) and letters[i + m - tail - 1] == letters[j + n - tail - 1]:
        tail += 1
    out[0], out[1], out[2] = 1 - distance / max(m, n), distance == 1, distance == 2
    out[3], out[4], out[5] = min(head, 6) / 3, min(tail, 6) / 3, (head + tail) / min(m, n)
    out[6] = _consonants(letters, i, m) == _consonants(letters, j, n)
    if max(m, n) - head - tail > 2 or a["digits"] or a["unspaced"]:
        return NO_ROW
    # A letter that is put in or left out is known by the one before it.
    head -= head > 0 and head + tail == min(m, n)
    change = np.int64(tail == 0)
    for at in range(i + head, i + m - tail):
        change = 131 * change + letters[at]
    change *= 137
    for at in range(j + head, j + n - tail):
        change = 131 * change + letters[at]
    return int(CHANGE_ROWS + change % (WORD_ROWS - CHANGE_ROWS - 5))


@bare_kernel
def _consonants(letters: np.ndarray, start: int, length: int) -> int:
    """A hash of a word's consonants, doubled ones once. Transliterations mostly keep them."""
    hashed = last = 0
    for at in range(start, start + length):
        letter = letters[at]
        if letter != last and not (97 <= letter <= 122 and _VOWELS >> (letter - 97) & 1):
            hashed, last = 131 * hashed + letter, letter
    return hashed


@bare_kernel
def _summarise(
    mention: np.ndarray, name: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    before = -1
    for i in range(len(mention)):
        a, relation, j = mention[i], left[i, RELATION], left[i, PARTNER]
        if j >= 0:
            out[8] += j < before
            before = j
        if relation == SAME:
            out[11] += 0.25
            out[12] += _weight(a.frequency) / 2
        elif relation >= aligned.PREFIX and a.value >= 0 and name[j].value >= 0:
            out[0] += 1
        elif aligned.ACRONYM <= relation <= aligned.CONTRACTION:
            out[3] += 1
        elif relation >= aligned.RESPELLED:
            out[4] += relation == aligned.RESPELLED
            out[5] = max(out[5], min(a.frequency, name[j].frequency))
    out[1], out[6] = _unexplained(mention, left, name)
    out[2], out[7] = _unexplained(name, right, mention)
    out[9], out[10] = np.log1p(len(mention)), np.log1p(len(name))
    if len(mention) and len(name):
        out[13] = mention[0].hash == name[0].hash
        out[14] = mention[-1].hash == name[-1].hash


@bare_kernel
def _unexplained(text: np.ndarray, own: np.ndarray, other: np.ndarray) -> tuple[int, float]:
    """How many numbers of a text have none against them, and the share of it without a match."""
    numbers, unmatched, total = 0, 0.0, 1e-9
    for at in range(len(text)):
        relation, weight = own[at, RELATION], _weight(text[at].frequency)
        total += weight
        if relation in (aligned.ALONE, aligned.OTHER):
            unmatched += weight
            opposed = relation == aligned.OTHER and other[own[at, PARTNER]].value >= 0
            numbers += text[at].value >= 0 and not opposed
    return numbers, unmatched / total


@kernel
def _weight(frequency: float) -> float:
    return 1 - 0.8 * frequency
