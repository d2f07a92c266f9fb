"""Searches for what the keys' capped lists miss: similar names, and entities that fit a row."""

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.lookup import terms
from tablelink.kb.lookup.grams import gram_shares, joined_grams
from tablelink.kb.lookup.inverted import Query, TermIndex
from tablelink.kb.lookup.lexicon import Texts

# Keys give a mention this many entities of its name at most.
MOST_NAMESAKES = 40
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
NAMES_PER_ENTITY = 48
# What having all of a mention's words weighs against a row's terms, each of which weighs its IDF².
_NAME_WEIGHT = 2.0
# A row needs no search if an entity of its mention's name has this weight of its terms.
_SUPPORTED = 0.7


def similar_names(
    index: Index,
    texts: Texts,
    rows: np.ndarray,
    by_word: np.ndarray,
    by_gram: np.ndarray,
    close: float = _CLOSE,
) -> tuple[Ragged, np.ndarray]:
    """For these `rows` of `texts`, the names that share most words or n-grams, and their cosines.

    `by_word` and `by_gram` mark the rows for which each search is made.
    """
    wanted = by_word | by_gram
    if not len(asked := np.flatnonzero(wanted)):
        return Ragged.of_lengths(wanted, np.zeros(0, np.int32)), np.zeros(0, np.float32)
    folded, split = texts.folded.take(rows[asked]), texts.words.take(rows[asked])
    spellings, hidden = texts.lexicon.spellings, index.hidden_names
    words = terms.word_terms(split.where(by_word[asked][split.rows]), spellings).as_sets()
    names = _nearest(index.names_by_word, words, _WORD_BUDGET, True, hidden)
    if by_gram.any():
        grams = joined_grams(folded)
        grams = grams.where(by_gram[asked][grams.rows])
        names = names.then(_nearest(index.names_by_gram, grams, _GRAM_BUDGET, False, hidden))
    names = index.visible(names).distinct(2 * _NAMES_PER_SEARCH)
    owner, entity = names.rows, index.name_entity[names.values]
    cosines = _name_cosines(index, folded, owner, names.values)
    # An entity's further names must not crowd out other entities.
    order = np.lexsort((-cosines, entity, owner))
    is_best = np.diff(owner.astype(np.int64) << 32 | entity[order], prepend=-1) != 0
    scores = Ragged(names.offsets, cosines[order] * is_best)
    unspaced = 2 * np.bincount(split.rows, spellings.unspaced[split.values], split.size)
    by_chance = np.interp(np.log10(len(index)), *_LEAST_COSINES)
    floor = np.where(unspaced > split.lengths, _LEAST_UNSPACED_COSINE, by_chance)
    least = np.maximum(close * scores.maxima(0), floor)[owner]
    kept = order[(scores.ranks(_MOST_SIMILAR) < _MOST_SIMILAR) & (scores.values >= least)]
    lengths = np.bincount(asked[owner[kept]], minlength=len(rows))
    return Ragged.of_lengths(lengths, names.values[kept]), cosines[kept]


def _nearest(
    inverted: TermIndex, hashes: Ragged, budget: int, are_words: bool, hidden: np.ndarray
) -> Ragged:
    counts = inverted.counts(hashes.values)
    # Three common words may still name one thing, so the rarest one's list is read at any length.
    # So may fewer, where a view hides the best-known entities of a name.
    known = np.bincount(hashes.rows, counts > 0, hashes.size)
    insist = are_words & ((known >= 3) | ((known == hashes.lengths) & (len(hidden) > 0)))
    query = Query.of(
        hashes,
        counts,
        np.square(inverted.idf(counts)),
        np.zeros(len(counts), bool),
        np.full(hashes.size, budget),
        insist,
    )
    return inverted.search(query, _NAMES_PER_SEARCH, True, hidden).items


def _name_cosines(
    index: Index, folded: pa.Array, rows: np.ndarray, names: np.ndarray
) -> np.ndarray:
    """For pairs of a position in `folded` and a name: the mean for the two kinds of n-gram."""
    shares = gram_shares(folded, rows, index.name_text, names, index.gram_idf)
    return np.sqrt(shares.prod(axis=1)).mean(axis=0)


def names_by_row(
    index: Index,
    texts: Texts,
    own: np.ndarray,
    rows: Ragged,
    column: np.ndarray,
    exact_hits: Ragged,
) -> tuple[Ragged, np.ndarray]:
    """Entities that have a mention's words in their names and its row's terms in their facts.

    Returns each entity's name that is most like the mention, and its cosine. `own` is each
    mention's row of `texts`, `rows` holds its row's terms, and `exact_hits` its exact matches.
    An entity with several of the row's rare terms is kept even if its name differs, provided that
    most best hits in the mention's `column` do match by name.
    """
    inverted = index.entities_by_term
    split, spellings = texts.words.take(own), texts.lexicon.spellings
    named = terms.as_name(terms.split_terms(split, spellings)).take(np.arange(len(own)), 12)
    hashes, part = Ragged.labelled([named, rows])
    counts = inverted.counts(hashes.values)
    of_name, owner = part == 0, hashes.rows
    # The first term of a name is that of all of it.
    namesakes = np.append(counts, 0)[hashes.offsets[:-1]] * (named.lengths > 0)
    # A name that every entity of the KB has must still weigh something.
    weights = np.square(inverted.idf(counts).clip(0.01)) * (counts > 0)
    totals = np.bincount(owner, weights * of_name, hashes.size).clip(1e-6)
    weights = np.where(of_name, _NAME_WEIGHT * weights / totals[owner], weights)
    crowded = namesakes > MOST_NAMESAKES
    row_weights = Ragged(rows.offsets, weights[~of_name])
    supported = _most_shared(index, rows, row_weights, exact_hits) > _SUPPORTED
    # Keys have found every entity with a rare name. Only values can lead to one with another.
    asked = crowded | (~supported & (len(index.value_text) > 0))
    asked &= np.bincount(owner, ~of_name & (counts > 0), hashes.size) > 0
    budget = _ROW_BUDGET + crowded * np.minimum(2 * namesakes, _NAMESAKE_BUDGET)
    query = Query.of(hashes, counts * asked[owner], weights, of_name, budget, crowded)
    hits = inverted.search(query, _MOST_BY_ROW, False, index.hidden)
    by_name, by_row = hits.decisive / _NAME_WEIGHT, hits.scores - hits.decisive
    best = Ragged(hits.items.offsets, hits.scores).maxima(0)[hits.items.rows]
    is_named, described, owner = by_name > 0.3, by_row > 1.2, column[hits.items.rows]
    votes = np.bincount(column, supported & ~asked)
    np.add.at(votes, owner, (described & (hits.scores == best)) * np.where(is_named, 1, -1))
    plausible = (is_named & (by_row > 0.01)) | (described & (votes[owner] > 0))
    entities = hits.items.where(plausible & (hits.scores >= 0.8 * best))
    if not len(entities.values):
        return entities, hits.scores[:0]

    listed = index.visible(index.entity_names.take(entities.values, NAMES_PER_ENTITY))
    names = Ragged(listed.offsets[entities.offsets], listed.values)
    cosines = _name_cosines(index, texts.folded, own[names.rows], names.values)
    is_best = Ragged(listed.offsets, cosines).ranks(1) == 0
    return names.where(is_best), cosines[is_best]


def _most_shared(index: Index, rows: Ragged, weights: Ragged, entities: Ragged) -> np.ndarray:
    """The most weight of each row's terms that any one of its entities has."""
    asked = rows.places(entities.rows)
    said = index.entity_terms.find(entities.values[asked.rows], rows.values[asked.values]) >= 0
    shared = np.bincount(asked.rows, weights.values[asked.values] * said, asked.size)
    return Ragged(entities.offsets, shared).maxima(0)
