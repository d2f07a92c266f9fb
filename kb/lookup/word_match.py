"""Word-by-word comparison of mentions with the names that lookup found for them."""

from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, slot, slots_for, subroutine
from tablelink.kb.build.name_table import ANCHOR
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon

# How a name was found, as bits:
#   EXACT      it is the mention
#   HEAD       it is the mention less its numbering, up to a bracket, comma or "and"
#   RESPELLED  it is the mention with a word's spelling corrected
#   ACRONYM    the mention is its initials
#   SEARCHED   by a search for similar names
#   BY_ROW     by a search with the row's values
#   GIVEN      its entity is the mention's given answer
#   PARTIAL    by a key of some of the mention's words
EXACT, HEAD, RESPELLED, ACRONYM, SEARCHED, BY_ROW, GIVEN, PARTIAL = (1 << bit for bit in range(8))

# Shares are of a text's words, weighted by their idf.
MEASURES = (
    "mention_shared",  # of the mention, in the name as written
    "mention_alike",  # the same, counting respellings and abbreviations
    "name_shared",  # of the name, in the mention
    "name_in_context",  # of the name, only in the mention's context
    "rarest_missing",  # the idf of the rarest word of the mention that the name lacks
    "rarest_extra",  # and of the name, that is in neither mention nor context
    "numerals_missing",
    "numerals_extra",
    "same_ends",  # 1 for the first words, plus 2 for the last
)
CANDIDATE = np.dtype(
    [
        ("mention", "i4"),
        ("entity", "i4"),
        # The entity's name that is most like the mention, and its origin (build/name_table.py).
        ("name", "i4"),
        ("origin", "u1"),
        ("found", "u1"),
        # How often the mention's exact text links to the entity.
        ("count", "f4"),
        # The entity's share of such links, smoothed by popularity; 0 for an inexact match.
        ("prior", "f4"),
        ("match", "f4"),
        *((measure, "f4") for measure in MEASURES),
        # A bit for each word of the mention that is in any of the entity's names that were found.
        ("held", "i4"),
    ],
    align=True,
)
MENTION_WORDS = 24

# By the length of a word that is the start of another: an initial, or an abbreviation.
_CLIPPED_LIKENESS = np.array([0, 0.55, 0.55, 0.65, 0.7], np.float32)
_LETTER_IDF = np.float32(0.5)
# What each route adds to a name's match.
_ROUTE_BONUS = np.zeros(GIVEN, np.float32)
_ROUTE_BONUS[[EXACT, HEAD, RESPELLED, ACRONYM]] = 1, 0.5, 0.3, 0.5
# Beside an exact name, only one that holds this much of the mention has a chance.
_NEARLY_ALL = 0.75


class Mentions(NamedTuple):
    """Words are positions in a lexicon."""

    words: Ragged
    # By word of `words`: the index's words that it may be a misspelling of, and how alike each is.
    respellings: Ragged
    likeness: np.ndarray
    # The index's words that stand around each mention.
    contexts: Ragged
    # Whether only names that hold nearly all of it are wanted.
    is_named: np.ndarray

    @classmethod
    def bare(cls, words: Ragged) -> Self:
        """Without respellings or contexts."""
        no_words, never = words.values[:0], np.zeros(words.size, bool)
        unchanged = Ragged(np.zeros(len(words.values) + 1, np.int64), no_words)
        return cls(words, unchanged, np.zeros(0, "f4"), Ragged.of_lengths(never, no_words), never)


class _Words(NamedTuple):
    idf: np.ndarray
    prefix: np.ndarray
    length: np.ndarray
    numeral: np.ndarray


class _Names(NamedTuple):
    offsets: np.ndarray
    words: Ragged
    entity: np.ndarray
    routes: np.ndarray
    # The least match of each, and what its route and its popularity add.
    floor: np.ndarray
    bonus: np.ndarray


def best_names(
    index: Index,
    lexicon: Lexicon,
    mentions: Mentions,
    names: Ragged,
    routes: np.ndarray,
    cosines: np.ndarray,
) -> np.ndarray:
    """A CANDIDATE, without its prior, for each entity among each mention's `names`.

    A name that a search found matches at least as well as its cosine with the mention.
    """
    entity, origin = index.name_entity.take(names.values), index.name_origin.take(names.values)
    exact = np.flatnonzero(routes & EXACT)
    count = np.zeros(len(routes), np.float32)
    count[exact] = index.name_count.take(names.values[exact])
    bonus = np.float32(0.03) * np.log1p(index.popularity.take(entity) + 4 * count)
    bonus += _ROUTE_BONUS.take(routes & SEARCHED - 1) - np.float32(0.1) * (origin == ANCHOR)
    listed = _Names(
        names.offsets, index.name_words.take(names.values), entity, routes, cosines, bonus
    )
    own, stored, words = lexicon.spellings, index.words, mentions.words
    unspaced = 2 * np.bincount(words.rows, own.unspaced[words.values], words.size) > words.lengths
    found, places = np.empty(len(routes) + 1, CANDIDATE), np.full(len(routes), -1, np.int32)
    size = _compare(
        mentions,
        unspaced,
        lexicon.number,
        _Words(lexicon.idf, own.prefix, own.length, own.numeral),
        listed,
        _Words(index.word_idf, stored.prefix, stored.length, stored.numeral),
        np.empty((2, 6 * names.lengths.max(initial=0) + 16), np.int32),
        np.empty(MENTION_WORDS, np.float32),
        found,
        places,
    )
    found = found[:size]
    best = found["name"].copy()
    found["name"], found["origin"] = names.values.take(best), origin.take(best)
    found["count"] = np.bincount(places[exact], count[exact], size)
    np.bitwise_or.at(found["origin"], places[exact], origin[exact])
    return found


@subroutine
def _weigh(words: _Words, text: np.ndarray, at: int, end: int) -> tuple[np.float32, bool]:
    """A word's idf, and whether it is a numeral. The letter in "A-101" counts as one."""
    word = np.uint32(text[np.uint64(at)])
    if words.length[word] == 1 and at + 1 < end and words.numeral[text[at + 1]]:
        return words.idf[word] if words.idf[word] > _LETTER_IDF else _LETTER_IDF, True
    return words.idf[word], words.numeral[word]


@bare_kernel
def _compare(
    mentions: Mentions,
    unspaced: np.ndarray,
    numbers: np.ndarray,
    own: _Words,
    names: _Names,
    theirs: _Words,
    table: np.ndarray,
    matched: np.ndarray,
    found: np.ndarray,
    places: np.ndarray,
) -> int:
    """Fills and counts `found`, whose `name` is a position in `names`, and each name's place there.

    `table` is room to hash one mention's entities, and `matched` for how well its words are met.
    """
    text, spelled, size = mentions.words.values, names.words.values, 0
    respellings, around = mentions.respellings, mentions.contexts
    for mention in range(len(unspaced)):
        first, last = mentions.words.offsets[mention], mentions.words.offsets[mention + 1]
        entities = table[0, : slots_for(names.offsets[mention + 1] - names.offsets[mention])]
        entities[:] = -1
        # 64-bit Bloom filters of the first letters, the respellings and the context's words.
        letters = others = nearby = 0
        for at in range(first, last):
            letters |= 1 << int(own.prefix[text[at]] & 63)
        for at in range(respellings.offsets[first], respellings.offsets[last]):
            others |= 1 << (respellings.values[at] & 63)
        for at in range(around.offsets[mention], around.offsets[mention + 1]):
            nearby |= 1 << (around.values[at] & 63)
        for name in range(names.offsets[mention], names.offsets[mention + 1]):
            route, start = names.routes[name], names.words.offsets[name]
            end = start if route & EXACT else names.words.offsets[name + 1]
            for at in range(last - first):
                matched[at] = route & EXACT
            total = shared = in_context = extra = extra_numerals = ends = 0.0
            for word in range(start, end):
                number, best, place = spelled[word], np.float32(0), first
                idf, is_numeral = _weigh(theirs, spelled, word, end)
                prefix = np.int64(theirs.prefix[np.uint32(number)])
                may_meet = (letters >> (prefix & 63) | others >> (number & 63)) & 1
                for at in range(first, last if may_meet else first):
                    alike, differences = np.float32(0), own.prefix[text[at]] ^ prefix
                    if differences & 0xFF == 0 and not (is_numeral and own.numeral[text[at]]):
                        short, other = np.int64(own.length[text[at]]), theirs.length[number]
                        short = np.int64(other) if other < short else short
                        if short <= 4 and np.int64(differences) & (1 << 8 * short) - 1 == 0:
                            alike = _CLIPPED_LIKENESS[short]
                    for option in range(respellings.offsets[at], respellings.offsets[at + 1]):
                        if respellings.values[option] == number:
                            alike = mentions.likeness[option]
                    alike = np.float32(1) if numbers[text[at]] == number else alike
                    if (alike > best) & (alike > matched[at - first]):
                        best, place = alike, at
                total += idf
                if best:
                    matched[place - first] = best
                    shared += best * idf
                    ends += ((place == first) & (word == start)) + 2 * (
                        (place + 1 == last) & (word + 1 == end)
                    )
                    continue
                is_around = False
                if nearby >> (number & 63) & 1:
                    for at in range(around.offsets[mention], around.offsets[mention + 1]):
                        is_around |= around.values[np.uint64(at)] == number
                in_context += idf * is_around
                extra = idf if (idf > extra) & ~is_around else extra
                extra_numerals += is_numeral & ~is_around
            own_total = written = met = missing = missing_numerals = 0.0
            held = 0
            for at in range(first, last):
                idf, is_numeral = _weigh(own, text, at, last)
                best = matched[at - first]
                own_total, met = own_total + idf, met + idf * best
                written += idf * (best == 1)
                held |= (best == 1) << at - first
                missing = idf if (idf > missing) & (best == 0) else missing
                missing_numerals += is_numeral & (best == 0)
            written, met = written / (own_total + 1e-12), met / (own_total + 1e-12)
            shared, in_context = (shared / total, in_context / total) if total else (1.0, 0.0)
            # Where words are single characters, as in Chinese, unrelated names have many in common.
            by_chance = unspaced[mention] & ((met < 0.8) | (shared + in_context < 0.5))
            if (route == PARTIAL) & (by_chance | mentions.is_named[mention] & (met < _NEARLY_ALL)):
                continue
            match = met * (0.4 + 0.6 * shared + 0.55 * in_context)
            # A name inside a long mention stands by itself, the more so with several words.
            inside = (shared == 1) * (0.44 if end - start > 1 else 0.22)
            match = inside if inside > match else match
            match = (names.floor[name] if names.floor[name] > match else match) + names.bonus[name]

            free = slot(entities, names.entity[name])
            if entities[free] < 0:
                entities[free], table[1, free] = names.entity[name], size
                found[size].found = found[size].held = 0
                found[size].match, size = -1, size + 1
            places[name] = table[1, free]
            row = found[places[name]]
            row.found |= route
            row.held |= held
            if match > row.match:
                row.mention, row.entity, row.name = mention, names.entity[name], name
                row.match, row.mention_shared, row.mention_alike = match, written, met
                row.name_shared, row.name_in_context = shared, in_context
                row.rarest_missing, row.rarest_extra = missing, extra
                row.numerals_missing, row.numerals_extra = missing_numerals, extra_numerals
                row.same_ends = 3 if route & EXACT else ends
    return size
