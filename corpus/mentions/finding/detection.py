"""Finding the names in lines of text.

A line that the KB knows is one name. Any other is cut into pieces, and spans are then taken in the
order of their rank. A run of capitalised words is never cut, so an unknown "John Paris" stays one
mention, to be answered NIL, and does not become Paris.
"""

import re
from itertools import compress
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import kernel
from tablelink.corpus.mentions.finding.characters import (
    IDEOGRAPH,
    SIGN,
    SPACE,
    Characters,
    as_spans,
    is_lower,
    lengths_of,
)
from tablelink.corpus.mentions.finding.kb_names import KbNames
from tablelink.corpus.mentions.finding.not_names import (
    find_values,
    is_contraction,
    is_not_name,
    words_beside_date,
)
from tablelink.corpus.mentions.finding.spans import MAX_NAME_CHARACTERS, is_sentence, propose
from tablelink.corpus.mentions.finding.vocabulary import vocabulary

_MAX_LINE_CHARACTERS = 100_000
# Several pieces that the KB knows as one; pieces that belong together; known spans; other pieces.
_STRETCH, _JOINED, _KNOWN, _UNKNOWN = range(4)
# Most lines: one word or a few capitalised ones, which need no look at the KB.
_LONGEST_WORD = 40
_CAPITALISED = re.compile(r"(?![a-z])[\w.]{1,20}+(?: (?!AND |Feat)[A-Z][\w'’]{0,20}+){1,3}+")
# "Sweden (SWE)" and "Saskatoon Blades (WHL)" are a name and a code, whatever aliases the KB has.
_WITH_CODE = re.compile(r" \([A-Z]{1,5}\)$")
_SMALL_WORD = re.compile(r"(?<!\S)[a-zß-ÿ]")
_SIGNED = re.compile("['’.!?…]")
_QUOTED = re.compile(r'["“«]([^"“”«»]+)["”»]')


_JOINING_GAPS = frozenset((", ", " (", " and ", " & ", " AND ", ' "', " “", ": "))


class Found(NamedTuple):
    """Names, in the order of their lines and of their places there."""

    line: np.ndarray
    # [2, name], from the start of the line.
    spans: np.ndarray
    # Whether the KB was asked, and knows it.
    is_known: np.ndarray


def find_names(texts: list[str], kb: KbNames) -> tuple[Found, np.ndarray]:
    """The names in lines that have no spaces around them, and which lines look like values."""
    text = Characters(texts)
    classes = text.classes_in(text.lines)
    is_none, is_doubtful = find_values(texts, classes)
    is_value = is_none | is_doubtful
    is_word = (classes & (SPACE | SIGN | IDEOGRAPH) == 0) & (
        lengths_of(text.lines) <= _LONGEST_WORD
    )
    is_plain, asked = ~is_value & is_word, ~is_value & (classes & SPACE > 0)
    is_plain[asked] = list(map(_CAPITALISED.fullmatch, compress(texts, asked.tolist())))
    plain, rest = np.flatnonzero(is_plain), np.flatnonzero(~is_plain & ~is_none)
    spans = text.lines - text.lines[0]
    is_quoted = text.is_at(text.lines[0, rest], '"“«')
    is_quoted[is_quoted] = [bool(_QUOTED.fullmatch(texts[n])) for n in rest[is_quoted].tolist()]
    spans[:, rest[is_quoted]] += [[1], [-1]]
    bare = [texts[n] for n in rest.tolist()]
    for at in is_quoted.nonzero()[0].tolist():
        bare[at] = bare[at][1:-1]
    is_known = _among(bare, _known(bare, kb))
    if kb.is_encyclopedia:
        # "15 minutes" is not the film "15 Minutes".
        is_amount = is_known & is_value[rest] & is_lower(classes[rest])
        namesakes = kb.namesakes(list(compress(bare, is_amount)))
        is_known[is_amount] = [not each or not all(n.is_proper for n in each) for each in namesakes]
    known, cut = rest[is_known], rest[~is_known]
    found = [
        Found(plain, spans[:, plain], np.zeros(len(plain), bool)),
        Found(known, spans[:, known], np.ones(len(known), bool)),
    ]
    if len(dated := cut[is_value[cut]]):
        words = [(n, span) for n in dated.tolist() for span in words_beside_date(texts[n])]
        names = [texts[n][start:end] for n, (start, end) in words]
        kept = _among(names, {name for name in _known(names, kb) if not is_not_name(name)})
        line = np.array([n for n, _ in words], int)
        found.append(Found(line[kept], as_spans([span for _, span in words])[:, kept], kept[kept]))
    if len(cut := cut[~is_value[cut]]):
        inner = _names_inside([texts[n][:_MAX_LINE_CHARACTERS] for n in cut.tolist()], kb)
        found.append(inner._replace(line=cut[inner.line]))
    line, spans, is_known = map(np.hstack, zip(*found, strict=True))
    order = line.argsort(kind="stable")
    return Found(line[order], spans[:, order], is_known[order]), is_value


def _names_inside(texts: list[str], kb: KbNames) -> Found:
    text = Characters(texts)
    pieces, guesses, halves, stretches = propose(text)
    names = text.strings(pieces)
    is_none, is_doubtful = find_values(names, text.classes_in(pieces))
    kept = ~is_none
    pieces, names = pieces[:, kept], list(compress(names, kept.tolist()))
    line = text.line_of(pieces)
    pairs = _pairs(text, pieces, line)
    # The KB has been asked about each whole line.
    stretches, guesses = (
        spans[:, lengths_of(spans) < lengths_of(text.lines)[text.line_of(spans)]]
        for spans in (stretches, guesses)
    )
    others = [text.strings(spans) for spans in (stretches, guesses, halves)]
    inverted = [f"{names[n + 1]} {names[n]}" for n, _, alone in pairs if alone]
    known = _known(list({*names, *others[0], *others[1], *others[2], *inverted}), kb)
    known -= {name for name in known.difference(names) if is_not_name(name)}

    is_known = _among(names, known)
    is_stretch, is_guess, is_half = (_among(strings, known) for strings in others)
    ranked = [
        (_STRETCH, stretches[:, is_stretch]),
        (_JOINED, _joined(text.text, pieces, pairs, names, known)),
        (_KNOWN, guesses[:, is_guess]),
        (_KNOWN, halves[:, (is_half[::2] & is_half[1::2]).repeat(2)]),
        (_KNOWN, pieces[:, is_known]),
        (_UNKNOWN, pieces[:, ~is_known & ~is_doubtful[kept]]),
    ]
    spans = np.hstack([group for _, group in ranked])
    rank = np.repeat([rank for rank, _ in ranked], [group.shape[1] for _, group in ranked])
    order = np.lexsort([spans[1], spans[0], -lengths_of(spans) * (rank != _JOINED), rank])
    order = order[_apart(spans[0, order], spans[1, order], len(text.classes))]
    order = order[spans[0, order].argsort()]
    spans, rank = spans[:, order], rank[order]
    if kb.is_encyclopedia:
        kept = ~_are_words_of_prose(text, spans, kb)
        spans, rank = spans[:, kept], rank[kept]
    line = text.line_of(spans)
    return Found(line, spans - text.lines[0, line], (rank == _STRETCH) | (rank == _KNOWN))


@kernel
def _apart(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """Which spans overlap none of those taken before them."""
    is_used, is_taken = np.zeros(size, np.bool_), np.ones(len(starts), np.bool_)
    for span in range(len(starts)):
        for at in range(starts[span], ends[span]):
            is_taken[span] &= not is_used[at]
        for at in range(starts[span], ends[span]):
            is_used[at] |= is_taken[span]
    return is_taken


def _are_words_of_prose(text: Characters, spans: np.ndarray, kb: KbNames) -> np.ndarray:
    """In running text "Museum" is a word, though a cell of its own may mean the article on it."""
    line, spaces = text.line_of(spans), np.flatnonzero(text.classes & SPACE)
    sizes = 1 + lengths_of(spaces.searchsorted(spans))
    named = np.bincount(line, sizes)
    is_word = (sizes == 1) & (lengths_of(spans) < lengths_of(text.lines)[line])
    is_word[is_word] = kb.are_ordinary(text.strings(spans[:, is_word]))
    lines, at = np.unique(line[is_word], return_inverse=True)
    is_prose = [
        is_sentence(whole) or len(_SMALL_WORD.findall(whole)) >= max(3, count)
        for whole, count in zip(text.strings(text.lines[:, lines]), named[lines], strict=True)
    ]
    is_word[is_word] = np.array(is_prose, bool)[at]
    return is_word


def _among(texts: list[str], wanted: set[str]) -> np.ndarray:
    return np.fromiter(map(wanted.__contains__, texts), bool, len(texts))


def _known(texts: list[str], kb: KbNames) -> set[str]:
    found = compress(texts, kb.knows(texts).tolist())
    known = {
        name
        for name in found
        if len(name) <= MAX_NAME_CHARACTERS and (name[-1] != ")" or not _WITH_CODE.search(name))
    }
    # But for its apostrophe "We'll" is "Well", and an encyclopedia has a song for many a phrase.
    signed = list(filter(_SIGNED.search, known))
    unsure = [t for t in signed if is_contraction(t) or (is_sentence(t) and kb.is_encyclopedia)]
    titles = (any(namesake.is_title for namesake in each) for each in kb.namesakes(unsure))
    return known - {text for text, is_title in zip(unsure, titles, strict=True) if not is_title}


def _pairs(text: Characters, pieces: np.ndarray, line: np.ndarray) -> list[tuple[int, str, bool]]:
    """Each piece that may be one name with the next: the gap, and if the line has no others."""
    first = np.flatnonzero(line[:-1] == line[1:])
    alone = np.bincount(line)[line[first]] == 2
    gaps = text.strings(np.array([pieces[1, first], pieces[0, first + 1]]))
    pairs = zip(first.tolist(), gaps, alone.tolist(), strict=True)
    return [pair for pair in pairs if pair[1] in _JOINING_GAPS]


def _joined(
    text: str,
    pieces: np.ndarray,
    pairs: list[tuple[int, str, bool]],
    names: list[str],
    known: set[str],
) -> np.ndarray:
    """The neighbouring pieces that are more likely one name that the KB lacks than two names."""
    starts, ends = pieces.tolist()
    joined = []
    for number, gap, alone in pairs:
        left, right, end = names[number], names[number + 1], ends[number + 1]
        has_lone_word = " " not in left or " " not in right
        if gap in (", ", " (") and alone and _is_article(right, left, known):
            is_one, end = True, end + text.startswith(")", end)
        elif gap in (" and ", " & ", " AND "):
            is_one = has_lone_word and not (left in known and right in known)
        elif gap == ", " and alone:
            # "Madison, WI", "Kirkwood, Delaware" and "Curie, Marie". Not "JNA Stadium, Belgrade".
            is_one = " " not in left or (" " not in right and right not in known)
            is_one = (is_one and left not in known) or (len(right) == 2 and right.isupper())
            is_one = is_one or f"{right} {left}" in known
        elif gap in (' "', " “") and number + 2 < len(names):
            # A nickname between a given name and a surname.
            is_one = has_lone_word and text[end : starts[number + 2]] in ('" ', "” ")
            end = ends[number + 2]
        else:
            is_one = gap == ": "
        if is_one and end - starts[number] <= MAX_NAME_CHARACTERS:
            joined.append((starts[number], end))
    return as_spans(joined)


def _is_article(word: str, name: str, known: set[str]) -> bool:
    """Whether a word was moved from the front of a name: "Home Depot (The)", "Fugger, Die"."""
    if len(word) > 3:
        return False
    small, lower = vocabulary(), word.lower()
    is_article = word.istitle() and lower in small.in_titles and lower in small.in_sentences
    return is_article or f"{word} {name}" in known
