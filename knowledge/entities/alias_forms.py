"""Whether a text that was linked to an entity is a name for it, outside its table too.

The text is compared with what the KB itself calls the entity, so no words are listed here.
"""

import re
from collections import Counter
from enum import Enum
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from tablelink.kb.build.abstracts import split_title
from tablelink.kb.words import fold

_OPENING = 250
_RESPELLED = 75
# The longest word that is taken for an abbreviation or a particle: "FC", "de".
_SHORT = 2
# A footnote's letters that have run into a name: "GuoanTH".
_GLUED = re.compile(r"[a-z]{2}[A-Z]{1,2}\b")
_LETTERED = re.compile(r" \w$")
_IN_NAMES = frozenset(" .,-–'’\"“”&")


class Odds(NamedTuple):
    # The share of such texts that are names, and the probability that one page has no slip in it.
    is_name: float
    trust: float


class Form(Odds, Enum):
    # The title's words less abbreviations or in another order, or the abstract's first words.
    FULL = 0.995, 1.0
    # The title less some of its middle: "William Harrison".
    SHORTENED = 0.98, 1.0
    # The title less its end, which may leave the name of what it is called after: "Grays Harbor".
    CUT = 0.8, 1.0
    # As likely a typing error as a variant, until other pages have it too.
    RESPELLED = 0.99, 0.75
    # Other words, which may be a nickname or a translation.
    OTHER = 0.97, 0.6
    # Says enough only within its table: a surname, an initial, or the name of something else.
    PARTIAL = 0.45, 1.0
    # A name with a rank, a score or a remark: "x-Miami Heat".
    REMARK = 0.05, 1.0


def alias_form(mention: str, title: str, abstract: str, peer_words: Counter[str]) -> Form:
    """`peer_words` counts the words in the titles of the column's entities."""
    words, titled = fold(mention).split(), fold(title).split()
    signs = {sign for sign in mention if not sign.isalnum()} - _IN_NAMES - set(title)
    if any(sign.isascii() or not sign.isprintable() or sign in "†‡§" for sign in signs):
        return Form.REMARK
    # The words that only tell namesakes apart are no part of the name, and cannot lead it.
    name = fold(split_title(title)[0] or title).split()
    if (words[0] in titled and words[0] not in name) or (
        _GLUED.search(mention) and not _GLUED.search(title)
    ):
        return Form.REMARK
    extra, changed, dropped = _compare(words, titled)
    dropped = [word for word in dropped if word in name]
    if extra:
        # An abstract opens with its entity's full name.
        if len(words) > 1 and (at := abstract[:_OPENING].find(mention)) >= 0:
            return Form.FULL if at <= len("The ") else Form.OTHER
        if any(map(_is_numeral, extra)):
            return Form.REMARK
        has_name = not changed and all(len(word) <= _SHORT for word in dropped)
        if has_name and len(extra) < len(words):
            # "KS Shkumbini", among clubs whose titles have "KS".
            is_usual = all(peer_words[word] > 1 for word in extra)
            return Form.OTHER if is_usual else Form.REMARK
        return Form.OTHER
    # A last letter that stands alone tells things apart as a number does: "Cádiz CF B".
    is_lettered = _LETTERED.search(title) and titled[-1] in dropped
    if is_lettered or any(map(_is_numeral, dropped)) or any(len(word) == 1 for word in changed):
        return Form.PARTIAL
    if any(len(word) > _SHORT for word in dropped):
        kept = sum(len(word) > _SHORT for word in words)
        is_most = kept > 1 and kept >= sum(len(word) > _SHORT for word in dropped)
        if not is_most or not name or name[0] in dropped:
            return Form.PARTIAL
        if name[-1] in dropped:
            return Form.CUT
        return Form.RESPELLED if changed else Form.SHORTENED
    return Form.RESPELLED if changed else Form.FULL


def _compare(words: list[str], title: list[str]) -> tuple[list[str], list[str], list[str]]:
    """The words that the title lacks, those that it spells otherwise, and its words left over."""
    extra = list((Counter(words) - Counter(title)).elements())
    dropped, changed = list((Counter(title) - Counter(words)).elements()), []
    if extra and ratio("".join(extra), "".join(dropped)) >= _RESPELLED + 10:
        # Also where spaces fall differently: "Jayapradha" for "Jaya Prada".
        is_same = "".join(extra) == "".join(dropped)
        if is_same or not any(map(_is_numeral, extra + dropped)):
            return [], [] if is_same else extra, []
    for word in list(extra):
        if match := next((other for other in dropped if _is_variant(word, other)), None):
            extra.remove(word)
            dropped.remove(match)
            changed.append(word)
    return extra, changed, dropped


def _is_variant(word: str, other: str) -> bool:
    if _is_numeral(word) or _is_numeral(other):
        return False
    return other.startswith(word) or word.startswith(other) or ratio(word, other) >= _RESPELLED


def _is_numeral(word: str) -> bool:
    return any(map(str.isdigit, word))
