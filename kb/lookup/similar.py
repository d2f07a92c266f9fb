"""Candidates that no cap on a key's list can cut off: names like a mention, entities like a row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, kernel, position
from tablelink.kb.build.name_table import TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup import terms
from tablelink.kb.lookup.grams import gram_shares, joined_grams
from tablelink.kb.lookup.inverted import InvertedIndex
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.lookup.retrieval import (
    BY_ROW,
    IMPLIED,
    MOST_NAMESAKES,
    NO_CANDIDATES,
    SEARCHED,
    as_candidates,
)
from tablelink.kb.words import spell, split_words

# How many postings a search reads whole. Longer lists are only probed.
_WORD_BUDGET, _GRAM_BUDGET, _ROW_BUDGET, _NAMESAKE_BUDGET = 400, 1200, 300, 4096
_NAMES_PER_SEARCH = 12
_MOST_SIMILAR = 8
# The larger a KB, the more alike its names are to any text by chance: by log10 of its entities.
_LEAST_COSINES = (4, 5), (0.15, 0.35)
# Where words are single characters, as in Chinese, unrelated names have many in common.
_LEAST_UNSPACED_COSINE = 0.6
# A name is kept if its cosine is this share of the best one's.
_CLOSE = 0.65
_MOST_BY_ROW = 6
_NAMES_PER_ENTITY = 48
# What having all of a mention's words weighs against a row's terms, each of which weighs its IDF².
_NAME_WEIGHT = 2.0
# A row needs no search if an entity of its mention's name has this weight of its terms.
_BORNE_OUT = 0.7
_FOUND_BY_KEYS = 24
_IMPLYING_WORDS, _MOST_IMPLIED, _IMPLIED_BUDGET = 3, 4, 600
# The weight of a word that an entity must have, beside the IDF of those that it may have.
_ALL_WORDS = 8


def find_similar(
    index: Index,
    folded: pa.Array,
    wanted: np.ndarray,
    close: float = _CLOSE,
    thorough: bool = True,
) -> pa.Table:
    """CANDIDATES of the `wanted` mentions: the names that share most words or n-grams with them.

    Unless `thorough`, a search is made only where keys can fail: by words for three words or more,
    and by n-grams for a number, a word that the KB lacks, or a script without spaces.
    """
    if not len(wanted):
        return NO_CANDIDATES
    asked = folded.take(wanted)
    texts, words = split_words(asked)
    hidden = index.hidden_names
    lexicon = Lexicon.of(index, words)
    spellings = lexicon.spellings
    by_word = terms.word_terms(texts, spellings).as_sets()
    by_word = by_word.where((thorough | (texts.lengths >= 3))[by_word.rows])
    odd = (lexicon.number < 0) | spellings.numeral | spellings.unspaced
    by_gram = joined_grams(pc.if_else(thorough | (texts.mapped(odd).maxima(0) > 0), asked, ""))
    names = _nearest(index.names_by_word, by_word, _WORD_BUDGET, True, hidden).then(
        _nearest(index.names_by_gram, by_gram, _GRAM_BUDGET, False, hidden)
    )
    names = index.visible(names).distinct(2 * _NAMES_PER_SEARCH)
    cosines = name_cosines(index, asked, names.rows, names.values)
    # An entity's further names must not crowd out other entities.
    order = np.lexsort((-cosines, index.name_entity[names.values], names.rows))
    names, cosines = Ragged(names.offsets, names.values[order]), cosines[order]
    pairs = names.rows.astype(np.int64) << 32 | index.name_entity[names.values]
    scores = Ragged(names.offsets, cosines * (np.diff(pairs, prepend=-1) != 0))
    unspaced = 2 * np.bincount(texts.rows, spellings.unspaced[texts.values], texts.size)
    by_chance = np.interp(np.log10(len(index)), *_LEAST_COSINES)
    floor = np.where(unspaced > texts.lengths, _LEAST_UNSPACED_COSINE, by_chance)
    least = np.maximum(close * scores.maxima(0), floor)[names.rows]
    kept = (scores.ranks(_MOST_SIMILAR) < _MOST_SIMILAR) & (scores.values >= least)
    return as_candidates(index, folded, wanted, names.where(kept), cosines[kept])


def _nearest(
    inverted: InvertedIndex, hashes: Ragged, budget: int, are_words: bool, hidden: np.ndarray
) -> Ragged:
    numbers, counts = inverted.find(hashes.values)
    # Three common words may still name one thing, so the rarest one's list is read at any length.
    # So may fewer, where a view hides the best-known bearers of a name.
    known = np.bincount(hashes.rows, counts > 0, hashes.size)
    insist = are_words & ((known >= 3) | ((known == hashes.lengths) & (len(hidden) > 0)))
    query = inverted.query(
        Ragged(hashes.offsets, numbers),
        counts,
        np.square(inverted.idf(counts)),
        np.zeros(len(counts), bool),
        np.full(hashes.size, budget),
        insist,
    )
    return inverted.search(query, _NAMES_PER_SEARCH, True, hidden).items


def name_cosines(index: Index, folded: pa.Array, rows: np.ndarray, names: np.ndarray) -> np.ndarray:
    """For pairs of a position in `folded` and a name: the mean for the two kinds of n-gram."""
    distinct, places = np.unique(names, return_inverse=True)
    listed = index.name_text.take(distinct)
    used, rows = np.unique(rows, return_inverse=True)
    folded = folded.take(used)
    shares = gram_shares(folded, rows, listed, places, index.gram_idf)
    return np.sqrt(shares.prod(axis=1)).mean(axis=0)


def find_implied(index: Index, folded: pa.Array, kinds: Ragged, hints: Ragged) -> pa.Table:
    """CANDIDATES that a mention stands for, as a town does for its airport or its club.

    All its words are said of such an entity, whose name has one of the terms `kinds`. Those of
    `hints` choose among them.
    """
    inverted = index.entities_by_term
    texts, words = split_words(folded)
    own = terms.word_terms(texts, spell(words)).distinct(_IMPLYING_WORDS + 1)
    named = [terms.as_name(part) for part in (own, kinds.without(own), hints.without(own))]
    hashes, part = Ragged.labelled([own, *named])
    numbers, counts = inverted.find(hashes.values)
    is_own, owner = part == 0, hashes.rows
    asked = np.bincount(owner, is_own & (counts > 0), hashes.size) == own.lengths
    asked &= (own.lengths > 0) & (own.lengths <= _IMPLYING_WORDS)
    weights = np.where(is_own, _ALL_WORDS, inverted.idf(counts))
    budget = np.full(hashes.size, _IMPLIED_BUDGET)
    query = inverted.query(
        Ragged(hashes.offsets, numbers), counts * asked[owner], weights, is_own, budget, ~asked
    )
    hits = inverted.search(query, _MOST_IMPLIED, False, index.hidden)
    entities = hits.items.where(hits.decisive >= _ALL_WORDS * own.lengths[hits.items.rows])
    names = index.entity_names.gather(entities)
    names = index.visible(names.where(index.name_origin[names.values] & TITLE > 0))
    titles = terms.word_terms(index.name_words.take(names.values), index.words)
    rest = titles.without(own.take(names.rows))
    of_kind = rest.without(kinds.take(names.rows)).lengths < rest.lengths
    stray = rest.without(kinds.then(hints).take(names.rows))
    explained = (1 - stray.lengths / titles.lengths.clip(1))[of_kind]
    every = np.arange(names.size)
    return as_candidates(index, folded, every, names.where(of_kind), explained, SEARCHED | IMPLIED)


def find_by_row(
    index: Index, folded: pa.Array, rows: Ragged, column: np.ndarray, bearers: Ragged
) -> pa.Table:
    """CANDIDATES that have a mention's words in their names and its row's terms in their facts.

    `rows` holds each mention's terms, and `bearers` the entities found by its exact name. An entity
    with several rare terms needs no such name, if in the mention's `column` most rows' best
    entities have one: it is their column of names.
    """
    inverted = index.entities_by_term
    texts, words = split_words(folded)
    spellings = spell(words)
    whole = terms.as_name(terms.whole_terms(texts, spellings))
    namesakes = np.bincount(whole.rows, inverted.find(whole.values)[1], whole.size)
    own = whole.then(terms.as_name(terms.word_terms(texts, spellings))).distinct(12)
    hashes, part = Ragged.labelled([own, rows])
    numbers, counts = inverted.find(hashes.values)
    of_name, owner = part == 0, hashes.rows
    # A name that every entity of the KB bears must still weigh something.
    weights = np.square(inverted.idf(counts).clip(0.01)) * (counts > 0)
    totals = np.bincount(owner, weights * of_name, hashes.size).clip(1e-6)
    weights = np.where(of_name, _NAME_WEIGHT * weights / totals[owner], weights)
    crowded = namesakes > MOST_NAMESAKES
    rarest = -Ragged(hashes.offsets, -counts).where(of_name & (counts > 0)).maxima(0)
    # Keys have found every entity with a rare name. Only values can lead to one with another.
    asked = crowded | ((bearers.lengths == 0) & (rarest > _FOUND_BY_KEYS))
    borne_out = np.zeros(hashes.size, bool)
    if len(index.value_text):
        row_weights = Ragged(hashes.offsets, weights).where(~of_name).values
        borne_out = _most_shared(rows, row_weights, bearers, index.entity_terms) > _BORNE_OUT
        asked |= ~borne_out
    asked &= np.bincount(owner, ~of_name & (counts > 0), hashes.size) > 0
    if not asked.any():
        return NO_CANDIDATES
    budget = _ROW_BUDGET + crowded * np.minimum(2 * namesakes, _NAMESAKE_BUDGET)
    query = inverted.query(
        Ragged(hashes.offsets, numbers), counts * asked[owner], weights, of_name, budget, crowded
    )
    hits = inverted.search(query, _MOST_BY_ROW, False, index.hidden)
    by_name, by_row = hits.decisive / _NAME_WEIGHT, hits.scores - hits.decisive
    best = Ragged(hits.items.offsets, hits.scores).maxima(0)[hits.items.rows]
    named, described, owner = by_name > 0.3, by_row > 1.2, column[hits.items.rows]
    votes = np.bincount(column, borne_out & ~asked)
    np.add.at(votes, owner, (described & (hits.scores == best)) * np.where(named, 1, -1))
    plausible = (named & (by_row > 0.01)) | (described & (votes[owner] > 0))
    entities = hits.items.where(plausible & (hits.scores >= 0.8 * best))
    if not len(entities.values):
        return NO_CANDIDATES
    names, cosines = _best_names(index, folded, entities)
    return as_candidates(index, folded, np.arange(entities.size), names, cosines, SEARCHED | BY_ROW)


@kernel
def _most_shared(
    rows: Ragged, weights: np.ndarray, entities: Ragged, described: Ragged
) -> np.ndarray:
    """The most weight of each row's terms that is said of any one of its entities."""
    most = np.zeros(len(rows.offsets) - 1)
    for row in range(len(most)):
        for entity in entities.values[entities.offsets[row] : entities.offsets[row + 1]]:
            shared = 0.0
            for at in range(rows.offsets[row], rows.offsets[row + 1]):
                shared += weights[at] * (position(described, entity, rows.values[at]) >= 0)
            most[row] = max(most[row], shared)
    return most


def _best_names(index: Index, folded: pa.Array, entities: Ragged) -> tuple[Ragged, np.ndarray]:
    """Of each entity, the name that is most like its mention, and their cosine."""
    own = index.visible(index.entity_names.take(entities.values, _NAMES_PER_ENTITY))
    by_mention = Ragged(own.offsets[entities.offsets], own.values)
    cosines = name_cosines(index, folded, by_mention.rows, by_mention.values)
    best = Ragged(own.offsets, cosines).ranks(1) == 0
    return by_mention.where(best), cosines[best]
