"""Revising a line's names by its column. A line that looks like a number may be a name, and one
that looks like a list may be a single name. Each column is judged alone, by its distinct lines.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import compress, pairwise

import numpy as np

from tablelink.corpus.mentions.finding.column_lines import (
    CUT,
    EXCLUDED,
    SINGLE,
    ColumnLines,
    Entries,
)
from tablelink.corpus.mentions.finding.kb_names import KbNames, Namesake
from tablelink.corpus.mentions.finding.not_names import is_doubtful, is_not_name, is_stock
from tablelink.corpus.mentions.finding.spans import MAX_NAME_CHARACTERS, is_sentence
from tablelink.corpus.mentions.finding.vocabulary import vocabulary

_MAX_TITLE_CHARACTERS = 300
# Shares of a line that a KB name must cover: to make it one name, and to count towards its column.
_COVERS, _RESEMBLES = 0.7, 0.35

# "3M", "C++", "A+": no quantity is written so, and an encyclopedia has few of them by chance.
_SIGNED = re.compile(r"[A-Z][+#]{1,2}|\d{1,3}[A-Z]{1,3}")
# "1,000 Guineas" and "King's" have the form of "48 Monate" and "That's".
_AMONG_NAMES = re.compile(r"[\d,]+ [A-Z]\w{3,}|[A-Z]\w{2,}['’]s")
_SHORT_NUMBER = re.compile(r"\W*\d{1,4}(?:[.,]\d+)*\W*")
# What follows a name: a note in brackets, or a footnote's mark.
_NOTE = re.compile(r"(?:\s[(\[].*|[*†‡#]+|\[\w+\])$")
_LIST_SIGN = re.compile(
    r"[,;|•·→()\[\]，、；]|\s/|/\s|\w{4}\.\s|\s(?:\+|or|vs?\.?|[Ff]eat\S*|ft\.|with|by|aka)\s"
)
_PAIR_SIGN = re.compile(r" (?:and|AND|[&–-]) |/")


class _Namesakes:
    """The KB's entities by name, looked up for many columns at once."""

    def __init__(self, kb: KbNames, texts: Iterable[str]) -> None:
        asked = list({text for text in texts if len(text) <= MAX_NAME_CHARACTERS})
        self._found = dict(zip(asked, kb.namesakes(asked), strict=True))

    def __getitem__(self, text: str) -> list[Namesake]:
        return self._found.get(text, [])

    def kinds(self, text: str) -> set[str]:
        return {kind for namesake in self[text] for kind in namesake.kinds}

    def column_kinds(self, column: ColumnLines) -> set[str]:
        """The kinds that the header names and some name has; else those of a third of the names."""
        known = [kinds for text in column.sample if (kinds := self.kinds(text))]
        counts = Counter(kind for kinds in known for kind in kinds)
        said = {form for word in column.header.casefold().split() for form in (word, word[:-1])}
        return said & counts.keys() or {k for k, n in counts.items() if 3 * n >= len(known)}


def revise(
    entries: Entries, headers: list[str], is_last: np.ndarray, kb: KbNames
) -> dict[int, int]:
    """The entries that their column shows to be just one name, each with the end of that name.

    `is_last` marks those in a table's last row, where totals go.
    """
    if (entries.form == SINGLE).all():
        return {}
    possible = _possible_names(entries, kb)
    excluded = _Namesakes(kb, entries.lines(possible))
    known = np.array([bool(excluded[text]) for text in entries.lines(possible)], bool)
    admitting, joinable = set(entries.column[possible[known]].tolist()), _joinable(entries, kb)
    columns = {n: ColumnLines(entries, n, headers[n]) for n in {*admitting, *joinable}}
    asked = [text for column in columns.values() for text in column.sample]
    asked += [p for n, lines in joinable.items() for text in lines for p in columns[n].pieces(text)]
    namesakes = _Namesakes(kb, asked)
    ends = dict(
        lines[text]
        for n, lines in joinable.items()
        for text in _joined(columns[n], lines, namesakes)
    )
    whole = [
        column.excluded[text]
        for column in map(columns.__getitem__, admitting)
        for text in _admitted(column, excluded, namesakes.column_kinds(column), is_last, kb)
    ]
    singles, values = (entries.count(entries.form == form) for form in (SINGLE, EXCLUDED))
    among_names = possible[(singles >= np.maximum(3, 2 * values))[entries.column[possible]]]
    whole += compress(among_names.tolist(), map(_is_name_among_names, entries.lines(among_names)))
    if not kb.is_encyclopedia:
        # An encyclopedia knows most pieces, and has a name like nearly any line.
        whole += _titles(entries, kb)
    return ends | dict(zip(whole, entries.length[whole].tolist(), strict=True))


def _is_name_among_names(text: str) -> bool:
    return bool(_SIGNED.fullmatch(text) or (_AMONG_NAMES.fullmatch(text) and not is_not_name(text)))


def _is_value(text: str) -> bool:
    return is_not_name(text) or is_doubtful(text)


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub("[A-Z]", "A", re.sub("[a-z]+", "a", text)))


def _is_mostly_names(column: ColumnLines, more: int = 0) -> bool:
    return len(column) >= 2 * (len(column.excluded) - more)


def _possible_names(entries: Entries, kb: KbNames) -> np.ndarray:
    """The excluded entries that may be names. An encyclopedia knows most, whatever they are."""
    is_excluded = entries.form == EXCLUDED
    if is_excluded.any() and kb.is_encyclopedia:
        is_value = is_excluded.copy()
        is_value[is_excluded] = [not _SIGNED.fullmatch(text) for text in entries.lines(is_excluded)]
        is_excluded &= (entries.sizes >= 2 * entries.count(is_value))[entries.column]
    return np.flatnonzero(is_excluded)


def _admitted(
    column: ColumnLines, namesakes: _Namesakes, kinds: set[str], is_last: np.ndarray, kb: KbNames
) -> set[str]:
    """The numbers, codes and stock words that are names here."""
    known = [text for text in column.excluded if namesakes[text]]
    admitted = {t for t in known if _SIGNED.fullmatch(t) and any(n.is_title for n in namesakes[t])}
    if not kb.is_encyclopedia and (shapes := _catalogue_shapes(column, known)):
        # Those that the KB lacks are mentions too, to be answered NIL.
        unknown = (text for text in column.excluded if not is_stock(text))
        return {*known, *(text for text in unknown if _shape(text) in shapes)}
    if not kb.is_encyclopedia:
        # A catalogue of surfaces has "Clay" and "Grass". One of countries has only the alias "NO".
        titled = {
            text for text in known if is_stock(text) and any(n.is_title for n in namesakes[text])
        }
        if len(titled) > 1 and 3 * len(titled) >= 2 * len(column.excluded):
            return titled
    if not _is_mostly_names(column, len(admitted)):
        return set()
    usual = Counter(map(_shape, filter(str.isupper, column.singles)))
    for text in known:
        is_code = text.isupper() and 2 * usual[_shape(text)] >= max(len(column.singles), 2)
        fitting = [
            namesake
            for namesake in namesakes[text]
            if namesake.kinds & kinds or not (kb.is_encyclopedia or (kinds and namesake.kinds))
        ]
        if is_stock(text):
            is_total = is_last[column.excluded[text]] and text.lower() in vocabulary().totals
            fitting = [n for n in fitting if n.is_title and not is_total]
        if fitting or (is_code and len(text) > 1):
            admitted.add(text)
    return admitted


def _catalogue_shapes(column: ColumnLines, known: list[str]) -> set[str]:
    """The shapes of a column's lines, if the KB knows too many of them for it to be chance."""
    distinctive = [text for text in known if not (is_stock(text) or _SHORT_NUMBER.fullmatch(text))]
    share = len(known) / max(len(column.excluded), 1)
    if all(len(text) == 1 for text in distinctive):
        # Y and N, or M and F, are also chemical elements.
        is_enough = len(distinctive) >= 3 and share >= 0.7
    else:
        is_enough = share >= 0.3 and 2 * len(distinctive) >= len(known)
    return set(map(_shape, distinctive)) if is_enough and not _is_mostly_names(column) else set()


def _joinable(entries: Entries, kb: KbNames) -> dict[int, dict[str, tuple[int, int]]]:
    """In columns of mostly one name a line: lines cut only where names have signs inside them.

    Each is given with its entry and the end of its name.
    """
    is_cut = entries.form == CUT
    singles, several = entries.count(entries.form == SINGLE), is_cut & (entries.name_count != 1)
    is_plain = (singles >= 2) & (2 * entries.count(several) <= singles + entries.count(is_cut))
    is_cut &= is_plain[entries.column] & (entries.length <= MAX_NAME_CHARACTERS)
    chosen = np.flatnonzero(is_cut & (entries.name_count >= 2 * kb.is_encyclopedia))
    columns: dict[int, dict[str, tuple[int, int]]] = {}
    lines = zip(chosen.tolist(), entries.lines(chosen), entries.spans(chosen), strict=True)
    for entry, text, names in lines:
        head = _NOTE.sub("", text).rstrip()
        spans = [span for span in names if span[1] <= len(head)]
        if not head or spans == [(0, len(head))] or _LIST_SIGN.search(head):
            continue
        # An encyclopedia has the names inside a phrase, so split it. A catalogue may have it whole.
        is_phrase = not head[0].isupper() or any(
            len(word) > 3 and word.islower() for word in head.split()[:-1]
        )
        if kb.is_encyclopedia and (is_phrase or len(spans) < 2):
            continue
        if not (is_sentence(head) or _is_value(head)):
            columns.setdefault(int(entries.column[entry]), {})[text] = entry, len(head)
    return columns


def _joined(
    column: ColumnLines, lines: dict[str, tuple[int, int]], namesakes: _Namesakes
) -> list[str]:
    """Those of the joinable lines whose pieces are not names like the column's others."""
    kinds, singles = namesakes.column_kinds(column), set(column.singles)
    lengths = Counter(min(len(text.split()), 3) for text in column.singles)
    uses = Counter(piece for text in column.cut for piece in set(column.pieces(text)))

    def is_alike(piece: str) -> bool:
        if namesakes[piece] and (
            kinds & namesakes.kinds(piece) or not (kinds and namesakes.kinds(piece))
        ):
            return True
        words = min(len(piece.split()), 3)
        return words > 1 and 3 * max(lengths[words], lengths[2]) >= 2 * len(singles)

    joined, pairs = [], {}
    for text, (_, end) in lines.items():
        spans = [span for span in column.cut[text] if span[1] <= end]
        pieces = [text[slice(*span)] for span in spans]
        gaps = {text[left[1] : right[0]] for left, right in pairwise(spans)}
        if singles.intersection(pieces) or (gaps == {"-"} and any(uses[p] > 1 for p in pieces)):
            continue
        if len(pieces) == 1 and any(n.is_title for n in namesakes[pieces[0]]):
            continue
        if gaps == {" at "} and " " in pieces[-1] and namesakes[pieces[-1]]:
            continue
        if gaps and all(map(_PAIR_SIGN.fullmatch, gaps)):
            pairs[text] = all(map(is_alike, pieces))
        else:
            joined.append(text)
    # Where most such lines are single names, the rest only happen to look like lists.
    has_lists = 2 * sum(pairs.values()) >= len(pairs)
    return joined + [text for text, is_list in pairs.items() if not (is_list and has_lists)]


def _titles(entries: Entries, kb: KbNames) -> list[int]:
    """The lines that resemble a KB name across their pieces, or whose columns' lines often do."""
    is_cut = (entries.form == CUT) & (entries.length <= _MAX_TITLE_CHARACTERS)
    chosen = np.flatnonzero(is_cut)
    texts = entries.lines(chosen)
    lines = zip(texts, entries.spans(chosen), strict=True)
    pieces = [[text[start:end] for start, end in spans] for text, spans in lines]
    if not texts:
        return []
    asked = list({piece for listed in pieces for piece in listed})
    known = set(compress(asked, kb.knows(asked)))
    inside = [known.intersection(listed) for listed in pieces]
    may_be_one = ~np.array(list(map(_is_list, texts, inside)))
    lists, chosen = entries.count(chosen[~may_be_one]), chosen[may_be_one]
    shares = kb.spanning(entries.lines(chosen), list(compress(pieces, may_be_one)))
    votes, sizes = entries.count(chosen[shares >= _RESEMBLES]), entries.count(is_cut)
    # Names that were kept whole though they have such signs in them vote too.
    singles = np.flatnonzero((entries.form == SINGLE) & (sizes > 0)[entries.column])
    kept = [*zip(singles.tolist(), entries.lines(singles), strict=True)]
    kept += [
        (n, name)
        for n, names in zip(chosen, compress(inside, may_be_one), strict=True)
        for name in names
    ]
    votes += entries.count(
        np.array([n for n, name in kept if " - " in name or _LIST_SIGN.search(name)], int)
    )
    is_titled = (votes >= 3) & (votes >= sizes / 8) & (votes >= 2 * lists)
    return list(chosen[is_titled[entries.column[chosen]] | (shares >= _COVERS)].tolist())


def _is_list(text: str, known: set[str]) -> bool:
    """Whether known names make up most of a line, or one is a whole item of a list."""
    items = {item.strip() for item in re.split(r"[;|]|,(?=\s\S+\s\S)", text)}
    is_item = len(items) > 1 and not known.isdisjoint(item for item in items if " " in item)
    return is_item or (len(known) > 1 and 3 * sum(map(len, known)) >= 2 * len(text))
