"""Which word of a mention stands for which word of a name, and in what way."""

import numpy as np

from tablelink.common.ragged import bare_kernel

# ALONE has no partner. JOINED is one word written as several, and ACRONYM one word of several
# words' initials. PREFIX is "Univ" and CONTRACTION "Ltd". OTHER stands in the same place.
ALONE, NUMBER, JOINED, ACRONYM, PREFIX, CONTRACTION, RESPELLED, OTHER, SAME = range(9)
# The columns of an alignment, which has a row for each token.
RELATION, PARTNER = 0, 1
# Words as short as "of" and "and" are often left out of an acronym.
_MINOR_WORD = 3


@bare_kernel
def align(
    letters: np.ndarray,
    mention: np.ndarray,
    name: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fills `left` and `right` with the alignments of two texts' TOKENs, the surest first.

    `scratch` is a square of floats, wider than any text or token.
    """
    for i in range(len(mention)):
        left[i, RELATION], left[i, PARTNER] = ALONE, -1
    for j in range(len(name)):
        right[j, RELATION], right[j, PARTNER] = ALONE, -1
    _pair_equal(mention, name, left, right)
    _pair_runs(letters, mention, name, left, right)
    _pair_runs(letters, name, mention, right, left)
    _pair_similar(letters, mention, name, left, right, scratch)


@bare_kernel
def _pair_equal(mention: np.ndarray, name: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    after = 0
    for i in range(len(mention)):
        for step in range(len(name)):
            # Of repeated words, the one that keeps the order.
            j = after + step - (len(name) if after + step >= len(name) else 0)
            same = mention[i].plain == name[j].plain
            if right[j, PARTNER] < 0 and (same or 0 <= mention[i].value == name[j].value):
                left[i, RELATION] = right[j, RELATION] = SAME if same else NUMBER
                left[i, PARTNER], right[j, PARTNER] = j, i
                after = j + 1
                break


@bare_kernel
def _pair_runs(
    letters: np.ndarray, one: np.ndarray, other: np.ndarray, own: np.ndarray, theirs: np.ndarray
) -> None:
    """Pairs single tokens of `one` with the runs in `other` that they join or abbreviate."""
    for i in range(len(one)):
        start, end = one[i].start, one[i].start + one[i].length
        for first in range(len(other) - 1):
            if own[i, PARTNER] >= 0 or letters[other[first].start] != letters[start]:
                continue
            for relation in (JOINED, ACRONYM):
                at, j = start, first
                while at < end and j < len(other):
                    taken = other[j].length if relation == JOINED else 1
                    fits = theirs[j, PARTNER] < 0 and at + taken <= end
                    # "1,500" is 1500, but "1.5" is not 15.
                    fits &= not other[j].digits or (
                        relation == JOINED and (j == first or taken == 3)
                    )
                    for step in range(taken if fits else 0):
                        fits &= letters[at + step] == letters[other[j].start + step]
                    if fits:
                        at += taken
                    elif relation == JOINED or j == first or other[j].length > _MINOR_WORD:
                        break
                    j += 1
                if at == end and j > first + 1:
                    own[i, RELATION], own[i, PARTNER] = relation, first
                    for member in range(first, j):
                        if theirs[member, PARTNER] < 0:
                            theirs[member, RELATION], theirs[member, PARTNER] = relation, i
                    break


@bare_kernel
def _pair_similar(
    letters: np.ndarray,
    mention: np.ndarray,
    name: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Greedily pairs the tokens that are left, if they are alike or follow the same word."""
    for i in range(len(mention)):
        for j in range(len(name)):
            scores[i, j] = 0
            if left[i, PARTNER] < 0 and right[j, PARTNER] < 0:
                scores[i, j] = _likeness(letters, mention[i], name[j])[1]
    while True:
        best, at, partner = 0.0, -1, -1
        for i in range(len(mention)):
            for j in range(len(name) if left[i, PARTNER] < 0 else 0):
                if right[j, PARTNER] < 0:
                    follows = (left[i - 1, PARTNER] if i else -1) == j - 1 and (j > 0 or i == 0)
                    after = left[i + 1, PARTNER] if i + 1 < len(mention) else len(name)
                    score = scores[i, j] + 0.1 * follows + 0.09 * (after == j + 1)
                    if score > best:
                        best, at, partner = score, i, j
        if at < 0:
            return
        relation = _likeness(letters, mention[at], name[partner])[0]
        left[at, RELATION] = right[partner, RELATION] = relation
        left[at, PARTNER], right[partner, PARTNER] = partner, at


@bare_kernel
def _likeness(letters: np.ndarray, a: np.void, b: np.void) -> tuple[int, float]:
    """The relation of two different tokens, and how strongly it pairs them."""
    if a["digits"] or b["digits"]:
        return OTHER, 0.3 if a["value"] >= 0 and b["value"] >= 0 else 0.0
    short, long = (a, b) if a["length"] <= b["length"] else (b, a)
    if letters[a["start"]] == letters[b["start"]] and short["length"] < long["length"]:
        found = last = 0
        for at in range(long["length"]):
            if (
                found < short["length"]
                and letters[long["start"] + at] == letters[short["start"] + found]
            ):
                found, last = found + 1, at
        if found == short["length"]:
            share = found / long["length"]
            if last + 1 == found:
                return PREFIX, 0.5 + share / 2
            return RESPELLED if share >= 0.75 else CONTRACTION, 0.3 + 0.6 * share
    distance = edit_distance(letters, a["start"], a["length"], b["start"], b["length"])
    share = 1 - distance / long["length"]
    return (RESPELLED, share) if share >= 0.5 else (OTHER, 0.0)


@bare_kernel
def edit_distance(letters: np.ndarray, a: int, a_length: int, b: int, b_length: int) -> int:
    """Levenshtein's distance with swaps of neighbours, by Hyyrö's bit-parallel algorithm."""
    rising, falling, diagonal, before, distance = -1, 0, 0, 0, a_length
    for at in range(b, b + b_length):
        matches = 0
        for bit in range(a_length):
            matches |= (1 if letters[a + bit] == letters[at] else 0) << bit
        swapped = ((~diagonal & matches) << 1) & before
        diagonal = (((matches & rising) + rising) ^ rising) | matches | falling | swapped
        up, down = falling | ~(diagonal | rising), diagonal & rising
        distance += (up >> (a_length - 1) & 1) - (down >> (a_length - 1) & 1)
        up = up << 1 | 1
        rising, falling, before = down << 1 | ~(diagonal | up), up & diagonal, matches
    return int(distance)
