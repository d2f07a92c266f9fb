"""A mention against a candidate's name, in detail: n-grams, model numbers, and what differs."""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.grams import gram_shares
from tablelink.kb.words import fold_all
from tablelink.model.features.name_difference import name_difference
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.kernels import leads
from tablelink.model.tables.layout import number_groups

_SPACE = 32
# In place of the name matcher's logit, for a name that is the mention.
_SAME_LOGIT = 10


def spelling_features(
    folded: pa.Array, queries: np.ndarray, names: np.ndarray, index: Index
) -> dict[str, np.ndarray]:
    """For pairs of a position in `folded` and a name."""
    distinct, places = np.unique(names, return_inverse=True)
    listed = index.name_text.take(distinct)
    spaced, joined = gram_shares(folded, queries, listed, places, index.gram_idf)
    left, right = Ragged.of_strings(folded), Ragged.of_strings(listed)
    own, theirs = _codes(left, queries, right, places), _codes(right, places, left, queries)
    return {
        "gram_cosine": np.sqrt(spaced[0] * spaced[1]),
        "gram_mention_shared": spaced[0],
        "gram_name_shared": spaced[1],
        "joined_gram_cosine": np.sqrt(joined[0] * joined[1]),
        "code_shared": np.maximum(own[0], theirs[0]),
        "code_missing": own[1],
        "code_extra": theirs[1],
        "initials_missing": _stray_initials(left, queries, right, places),
    }


def difference_features(
    context: Context, groups: Ragged, names: np.ndarray, exact: np.ndarray, index: Index
) -> dict[str, np.ndarray]:
    """The name matcher's verdict on each candidate's name, where that is not the mention."""
    differing = np.flatnonzero((exact == 0) & (names >= 0))
    queries = context.layout.query[groups.rows[differing]]
    pairs, firsts = number_groups(queries, names[differing])
    found = name_difference(
        context.texts, index.name_text, queries[firsts], names[differing][firsts]
    )
    features = {name: np.zeros(len(names), np.float32) for name in found}
    features["same_name"][:] = _SAME_LOGIT
    for name, values in found.items():
        features[name][differing] = values[pairs]
    # "Columbus, GA" was found by "Columbus", and only the whole title tells which one it is.
    short = differing[index.name_origin[names[differing]] & (SHORT_TITLE | TITLE) == SHORT_TITLE]
    queries = context.layout.query[groups.rows[short]]
    pairs, firsts = number_groups(queries, groups.values[short])
    titles = fold_all(index.entity_title.take(groups.values[short][firsts]))
    found = name_difference(context.texts, titles, queries[firsts], np.arange(len(firsts)))
    features["same_title"] = features["same_name"].copy()
    features["same_title"][short] = found["same_name"][pairs]
    features["title_abbreviated"] = np.zeros(len(names), np.float32)
    features["title_abbreviated"][short] = found["abbreviated_words"][pairs]
    return features | {
        f"{name}_lead": leads(groups.offsets, features[name])
        for name in ("same_name", "same_title")
    }


@kernel
def _codes(left: Ragged, rows: np.ndarray, right: Ragged, others: np.ndarray) -> np.ndarray:
    """[2, pair]: the longest word with a digit that the right holds, spaces aside, and lacks."""
    result = np.zeros((2, len(rows)), np.float32)
    for pair in range(len(rows)):
        text = left.values[left.offsets[rows[pair]] : left.offsets[rows[pair] + 1]]
        other = right.values[right.offsets[others[pair]] : right.offsets[others[pair] + 1]]
        start, has_digit = 0, False
        for end in range(len(text) + 1):
            if end < len(text) and text[end] != _SPACE:
                has_digit |= 48 <= text[end] <= 57
                continue
            if has_digit:
                side = 0 if _holds(other, text[start:end]) else 1
                result[side, pair] = max(result[side, pair], min(end - start, 10))
            start, has_digit = end + 1, False
    return result


@kernel
def _stray_initials(
    left: Ragged, rows: np.ndarray, right: Ragged, others: np.ndarray
) -> np.ndarray:
    """How many lone letters of the left begin no word of the right: "M. Curie" is not Pierre."""
    result = np.zeros(len(rows), np.float32)
    for pair in range(len(rows)):
        start, end = left.offsets[rows[pair]], left.offsets[rows[pair] + 1]
        first, last = right.offsets[others[pair]], right.offsets[others[pair] + 1]
        for at in range(start, end):
            opens = at == start or left.values[at - 1] == _SPACE
            closes = at + 1 == end or left.values[at + 1] == _SPACE
            if opens and closes and left.values[at] >= 97:
                stray = True
                for place in range(first, last):
                    if place == first or right.values[place - 1] == _SPACE:
                        stray &= right.values[place] != left.values[at]
                result[pair] += stray
    return result


@bare_kernel
def _holds(text: np.ndarray, code: np.ndarray) -> bool:
    """Whether `code` is in `text`, and not as part of a longer number."""
    for start in range(len(text)):
        at, matched = start, 0
        while at < len(text) and matched < len(code):
            if text[at] == code[matched]:
                matched += 1
            elif text[at] != _SPACE or not matched:
                break
            at += 1
        if matched == len(code):
            before = start > 0 and 48 <= text[start - 1] <= 57 and code[0] <= 57
            after = at < len(text) and 48 <= text[at] <= 57 and code[-1] <= 57
            if not (before or after):
                return True
    return False
