"""Other ways to write a mention: the form that is looked up, and its short forms."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.lookup.retrieval import knows
from tablelink.kb.words import fold

_HUMP = re.compile(r"_+|(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z0-9])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=\d)")
_ARTICLE = re.compile(r"^(?:the |www\.)|['’]s?$", re.IGNORECASE)
_ENDING = re.compile(
    r"(?:,? (?:Inc|Corp|Co|Ltd|PLC|LLC)\.?|\.(?:com|org|net|co\.uk)|\d+|(?<=\w{3})s)$"
)
_INITIALS = re.compile("[b-df-hj-np-tv-z]{2,4}")
_LONGEST_WORD = 14
_LONGEST_TAG = 40
# What one more word costs in a split tag, where the rarest word costs 1.
_WORD_COST = 0.3
# The ways to shorten a name.
LAST, FIRST, INITIALS = range(3)
_LONGEST_FULL_NAME = 4


def lookup_forms(
    index: Index, names: Sequence[str], is_tag: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each name, with hashtags and handles as words; whether it was trimmed; whether it is known.

    It is trimmed of an article, a company's suffix or a plural, if only that makes it a KB's name.
    """
    forms = [
        _HUMP.sub(" ", name.lstrip("#@")).strip() if tag else name
        for name, tag in zip(names, is_tag.tolist(), strict=True)
    ]
    # People write "nyc" for "NYC", and only capitals are looked up as initials.
    forms = [form.upper() if _INITIALS.fullmatch(form) else form for form in forms]
    is_known = knows(index, forms)
    unknown = np.flatnonzero(~is_known).tolist()
    trimmed = np.zeros(len(forms), bool)
    shorter = [(at, _ARTICLE.sub("", forms[at])) for at in unknown]
    shorter += [(at, _ENDING.sub("", form)) for at, form in shorter]
    shorter += [(at, f"{forms[at][:-3]}y") for at in unknown if forms[at].endswith("ies")]
    shorter = [(at, form) for at, form in shorter if 1 < len(form) < len(forms[at])]
    for (at, form), known in zip(shorter, knows(index, [form for _, form in shorter]), strict=True):
        if known and not trimmed[at]:
            forms[at], trimmed[at] = form, True
    joined = [at for at in unknown if is_tag[at] and not trimmed[at] and forms[at].isalpha()]
    tags = list({forms[at] for at in joined})
    split = dict(zip(tags, split_joined(index, tags), strict=True))
    for at in joined:
        forms[at] = split[forms[at]]
    return forms, trimmed, is_known | trimmed


def split_joined(index: Index, tags: list[str]) -> list[str]:
    """Each tag as the fewest and commonest of the KB's words that spell it, if any do."""
    folded = [fold(tag).replace(" ", "") if len(tag) <= _LONGEST_TAG else "" for tag in tags]
    pieces = list(
        {
            tag[start:end]
            for tag in folded
            for start in range(len(tag))
            for end in range(start + 2, min(len(tag), start + _LONGEST_WORD) + 1)
        }
    )
    lexicon = Lexicon.of(index, pa.array(pieces, pa.large_string()))
    known = np.flatnonzero(lexicon.number >= 0)
    costs = {pieces[at]: cost for at, cost in zip(known, lexicon.idf[known].tolist(), strict=True)}
    return [_cheapest(tag, costs) or written for tag, written in zip(folded, tags, strict=True)]


def _cheapest(tag: str, costs: dict[str, float]) -> str:
    best = {0: (0.0, "")}
    for end in range(2, len(tag) + 1):
        splits = [
            (cost + costs[word] + _WORD_COST, f"{words} {word}")
            for start, (cost, words) in best.items()
            if (word := tag[start:end]) in costs
        ]
        if splits:
            best[end] = min(splits)
    return best.get(len(tag), best[0])[1].strip()


def surname(name: str) -> str | None:
    """The last of a few capitalised words."""
    words = name.split()
    is_full = 2 <= len(words) <= _LONGEST_FULL_NAME and all(word[0].isupper() for word in words)
    return words[-1] if is_full else None


def shortenings(text: np.ndarray, names: list[str]) -> np.ndarray:
    """Three rows: a name, a name in its text that it may be short for, and the way."""
    encoded = pa.array(names, pa.string()).dictionary_encode()
    spelling, distinct = numbers(encoded.indices), encoded.dictionary
    forms = [form for name in distinct.to_pylist() for form in _short_forms(name)]
    shorter = numbers(pc.index_in(pa.array(forms, pa.string()), distinct).fill_null(-1))
    shorter = shorter.reshape(-1, 3)[spelling]
    full, way = np.nonzero(shorter >= 0)
    keys, wanted = text << 32 | spelling, text[full] << 32 | shorter[full, way]
    order = np.argsort(keys, kind="stable")
    # A text may have a name in two senses.
    bounds = [np.searchsorted(keys[order], wanted, side) for side in ("left", "right")]
    short = Ragged(np.ravel(bounds, "F"), order).take(2 * np.arange(len(full)))
    return np.stack([short.values, full[short.rows], way[short.rows]])


def _short_forms(name: str) -> tuple[str | None, str | None, str | None]:
    """By way."""
    if " " not in name:
        return None, None, None
    words, last = name.split(), surname(name)
    initials = "".join(word[0] for word in words if word[0].isupper())
    return last, last and words[0], initials if len(initials) > 1 else None
