"""Finding the names in running text.

The longest phrases that the KB knows are taken first. Each run of name-like words that is left is
one mention, so an unknown "John Paris" is answered NIL and does not become Paris.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from tablelink.common.ragged import kernel, numbers
from tablelink.kb.build.name_table import TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.texts.casing import FUNCTION_WORDS, casing_of
from tablelink.model.texts.tokens import Tokens

_LONGEST_PHRASE = 7
_LONGEST_RUN = 3
_SENTENCE_BREAK = r'[.!?:\n|"“—–]| - |--'
_HEADLINE_SHARE = 0.7
# In tokens. Only in texts as short as posts do people write names without their capitals.
_LONGEST_POST = 50


class Spans(NamedTuple):
    """Sorted by text, then start."""

    text: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def take(self, which: np.ndarray) -> "Spans":
        return Spans(self.text[which], self.start[which], self.end[which])

    def strings(self, texts: list[str]) -> list[str]:
        places = zip(*(part.tolist() for part in self), strict=True)
        return [texts[text][start:end] for text, start, end in places]

    def among(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The first token of each span, and the first past it."""
        first = tokens.after(self.text, self.start, ends=True)
        return first, tokens.after(self.text, self.end - 1)


class _TokenFlags(NamedTuple):
    """What each token looks like."""

    capitalised: np.ndarray
    # Letters of a script that has no case.
    caseless: np.ndarray
    tag: np.ndarray
    function: np.ndarray
    ordinary: np.ndarray
    # It is a name, or part of one, even if the KB lacks that name.
    named: np.ndarray
    # It can follow the token before within any name; or within a name that the KB knows.
    follows: np.ndarray
    may_follow: np.ndarray


def find_spans(texts: list[str], tokens: Tokens, index: Index, eager: np.ndarray) -> Spans:
    """In the `eager` texts, names written in lower case are looked for too."""
    flags = _token_flags(tokens, index, eager[tokens.text])
    first, last = _phrases(tokens, flags, eager[tokens.text])

    def spans(first: np.ndarray, last: np.ndarray) -> Spans:
        return Spans(tokens.text[first], tokens.start[first], tokens.end[last])

    # Lookup ignores case and punctuation, so "health care" or "Macy's" must be a title.
    names = exact_names(index, spans(first, last).strings(texts))
    titled = index.name_origin[names.values] & TITLE > 0
    titles = index.entity_title.take(index.name_entity[names.values])
    possessive = tokens.matching("^s$")[last]
    titled &= ~possessive[names.rows] | numbers(pc.ends_with(titles, "'s"))
    is_plain = ~(flags.capitalised | flags.caseless)[first] | possessive
    known = np.bincount(names.rows, titled | ~is_plain[names.rows], len(first)) > 0
    first, last = first[known], last[known]
    order = np.lexsort((first, first - last))
    first, last = _choose(first[order], last[order], flags.named, flags.follows, flags.ordinary)
    found = spans(first, last).take(np.argsort(first))
    return found.take(found.end - found.start > 1)


def _token_flags(tokens: Tokens, index: Index, eager: np.ndarray) -> _TokenFlags:
    form, lowered, casing = tokens.form, tokens.lowered, casing_of(index)
    function, ordinary, proper = (
        numbers(pc.is_in(lowered, words))[form] for words in (FUNCTION_WORDS, *casing)
    )
    stems = pc.replace_substring_regex(lowered, "(?:ing|ed|ly|s)$", "")
    ordinary |= numbers(pc.is_in(stems, casing.ordinary))[form] & ~proper
    word = ~tokens.matching(r"://|^.{60}|^\p{Ll}\p{Lu}$")
    capitalised = tokens.matching(r"\p{Lu}") & word
    tag = tokens.follows("[#@]$") & tokens.matching(r"\pL") & word
    opens = np.diff(tokens.text, prepend=-1) > 0
    initial = np.roll(tokens.matching(r"^(\p{Lu}|St|Ft|Mt|Mrs?|Ms|Dr)$"), 1)
    abbreviated = initial & tokens.follows(r"^\. ?$")
    follows = (tokens.follows(r"^[ \xa0-]$") | abbreviated) & ~opens & ~np.roll(tag, 1)
    may_follow = follows | (tokens.follows(r"^(| & |['’] ?|\.|–)$") & ~opens)

    # A capital says nothing at the start of a sentence or in a headline.
    opens |= tokens.follows(_SENTENCE_BREAK) & ~abbreviated
    sentence = np.cumsum(opens) - 1
    sizes = np.bincount(sentence)
    headline = (np.bincount(sentence, capitalised) > _HEADLINE_SHARE * sizes) & (sizes > 3)
    mid_sentence = capitalised & ~opens & ~headline[sentence]
    spelling = tokens.text << 32 | numbers(lowered.dictionary_encode().indices)[form]
    ordinary |= np.isin(spelling, spelling[~capitalised & ~tag]) & ~proper
    in_post = eager & (np.bincount(tokens.text)[tokens.text] <= _LONGEST_POST)
    named = capitalised & (~ordinary | np.isin(spelling, spelling[mid_sentence])) | (
        proper & in_post
    )
    acronym = tokens.matching(r"^(\p{Lu}\.?){2,}$") & ~headline[sentence]
    # "US" and "WHO" are names, unless all around them is in capitals too.
    function &= ~(acronym & tokens.matching("^(US|WHO|IT)$"))
    named |= acronym
    follows &= acronym == np.roll(acronym, 1)
    caseless = tokens.matching(r"^\p{Lo}")
    named = (named | tag) & ~function
    return _TokenFlags(capitalised, caseless, tag, function, ordinary, named, follows, may_follow)


def _phrases(
    tokens: Tokens, flags: _TokenFlags, eager: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first and last tokens of what is a name if the KB says so."""
    numeral = tokens.matching(r"^\d")
    content = ~flags.function & ~numeral & (tokens.words.lengths[tokens.form] > 0) & eager
    marked = flags.capitalised | flags.caseless | tokens.matching(r"^[12]\d{3}$")
    first = np.flatnonzero(marked | content)
    possessive = tokens.matching("^s$")
    plain, has_name_word = content[first], (marked & ~flags.function & ~numeral)[first]
    alone = np.flatnonzero(flags.caseless & (tokens.end - tokens.start > 3))
    firsts, lasts = [alone], [alone]
    may_follow = np.append(flags.may_follow, False)
    for length in range(1, _LONGEST_PHRASE):
        going = may_follow[first + length] & (marked[first] | (plain & (length < 3)))
        first = first[going]
        last = first + length
        plain = plain[going] & content[last]
        has_name_word = has_name_word[going] | (
            marked[last] & ~flags.function[last] & ~numeral[last]
        )
        wanted = plain | (
            marked[first] & has_name_word & (marked[last] | numeral[last] | possessive[last])
        )
        # "A U.S." spells "Aus".
        wanted &= (
            ~flags.function[first] | (tokens.end[first] - tokens.start[first] > 1) | (length > 1)
        )
        firsts.append(first[wanted])
        lasts.append(last[wanted])
    return np.concatenate(firsts), np.concatenate(lasts)


@kernel
def _choose(
    firsts: np.ndarray,
    lasts: np.ndarray,
    named: np.ndarray,
    follows: np.ndarray,
    ordinary: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    free = np.ones(len(named), np.bool_)
    chosen = np.empty((2, len(named)), np.int64)
    count = 0
    for phrase in range(len(firsts)):
        if free[firsts[phrase] : lasts[phrase] + 1].all():
            free[firsts[phrase] : lasts[phrase] + 1] = False
            chosen[:, count] = firsts[phrase], lasts[phrase]
            count += 1
    left = named & free
    first = 0
    for last in range(len(left)):
        if not left[last]:
            continue
        if not (follows[last] and left[last - 1]):
            first = last
        if last + 1 < len(left) and left[last + 1] and follows[last + 1]:
            continue
        # Ordinary words before a name are its title: "Coach Saban".
        while first < last and ordinary[first] and not ordinary[first : last + 1].all():
            first += 1
        if last - first < _LONGEST_RUN:
            chosen[:, count] = first, last
            count += 1
            continue
        for token in range(first, last + 1):
            chosen[:, count] = token, token
            count += not ordinary[token]
    return chosen[0, :count], chosen[1, :count]
