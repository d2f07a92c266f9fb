"""Which words the hybrid matcher reads, for each value of `Settings.inputs`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.words import fold_all, split_words
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.kernels import cosines
from tablelink.model.tables.jhstabel.pairs import Pairs, Texts
from tablelink.model.tables.jhstabel.pieces import shipped_pieces
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings

# The cosines of mention, header and page with name, kind and abstract, and how far each lags
# behind that of the mention's other candidates.
MEANINGS = 2 * 3 * 3
NAME_PIECES = 8
# An English abstract opens with names, dates and pronunciations before it says what a thing is.
_SUBJECT = r"^.*? (?:is|was|are|were) "


def contenders(shortlist: Shortlist, mentions: np.ndarray, settings: Settings) -> Ragged:
    """The positions of those candidates of these mentions that the matcher could make win."""
    places = shortlist.positions(mentions)
    likely = places.mapped(shortlist.probabilities)
    return places.where((likely.values >= settings.contending) | (likely.ranks(1) == 0))


def read_pairs(
    context: Context, shortlist: Shortlist, mentions: np.ndarray, index: Index, settings: Settings
) -> Pairs:
    chosen = contenders(shortlist, mentions, settings)
    entities, entity = np.unique(shortlist.groups.values[chosen.values], return_inverse=True)
    features = np.ascontiguousarray(shortlist.features.take(chosen.values, axis=1).T)
    if settings.inputs == "pieces":
        names = shortlist.matched_names[chosen.values]
        texts, near = _pieces(context, mentions, chosen, entities, entity, names, index, settings)
        features = np.hstack([features, near])
    elif settings.inputs == "paper":
        texts = 2 * [
            _other_mentions(context, mentions, index, settings.mention_words, chosen.rows),
            _abstracts(index, entities, settings.entity_words, entity),
        ]
    else:
        texts = 2 * [
            _context_bags(context, mentions, settings.mention_words, chosen.rows),
            _entity_bags(index, entities, settings.entity_words, entity),
        ]
    return Pairs._make([*texts, chosen.lengths, features, shortlist.logits[chosen.values]])


def piece_texts(parts: list[Ragged], width: int, of_pair: np.ndarray) -> Texts:
    pieces = shipped_pieces()
    return Texts.of(parts, pieces.vectors.pieces, pieces.weights, width, of_pair)


def headed(first: Ragged, rest: Ragged, width: int, of_pair: np.ndarray) -> Texts:
    """For the LSTM: a header and then its page, or an entity's kind and then its abstract."""
    return piece_texts([first.take(np.arange(first.size), width // 4), rest], width, of_pair)


def word_pieces(words: Ragged, spellings: pa.Array) -> Ragged:
    """The pieces of texts whose words are positions in `spellings`."""
    distinct, places = np.unique(words.values, return_inverse=True)
    return shipped_pieces().split(spellings.take(distinct), 4).gather(Ragged(words.offsets, places))


def described(index: Index, entities: np.ndarray) -> tuple[Ragged, Ragged]:
    """The pieces of the words for each entity's kind, and of its abstract's opening."""
    opening = pc.utf8_slice_codeunits(index.entity_abstract.take(entities), 0, 250)
    opening = pc.replace_substring_regex(opening, _SUBJECT, "", max_replacements=1)
    return (
        word_pieces(index.kind_words.take(entities, 8), index.word_text),
        shipped_pieces().split(pc.utf8_slice_codeunits(opening, 0, 100), 20),
    )


def _pieces(
    context: Context,
    mentions: np.ndarray,
    chosen: Ragged,
    entities: np.ndarray,
    entity: np.ndarray,
    names: np.ndarray,
    index: Index,
    settings: Settings,
) -> tuple[list[Texts], np.ndarray]:
    """The four texts, and MEANINGS cosines for each pair.

    The LSTM is shown no names, or it learns its training entities by heart. Conv-KNRM reads them.
    """
    pieces, layout, mention = shipped_pieces(), context.layout, chosen.rows.astype(np.int64)
    queries, query = np.unique(layout.query[mentions], return_inverse=True)
    columns, firsts, column = np.unique(layout.column[mentions], True, True)
    query, column = query[mention], column[mention]
    names, name = np.unique(names, return_inverse=True)
    own = pieces.split(context.folded.take(queries), 16)
    header = word_pieces(context.header.take(columns), context.lexicon.text)
    page = word_pieces(context.page.take(layout.table[mentions[firsts]]), context.lexicon.text)
    named = pieces.split(index.name_text.take(names), 16)
    kind, opening = described(index, entities)

    sides = (
        [(own, query), (header, column), (page, column)],
        [(named, name), (kind, entity), (opening, entity)],
    )
    left, right = ([(pieces.meanings(texts), at) for texts, at in side] for side in sides)
    near = np.nan_to_num(np.stack([cosines(*a, *b) for a in left for b in right], axis=1))
    lags = near - np.maximum.reduceat(near, chosen.offsets[:-1])[mention]
    texts = [
        headed(header, page, settings.mention_words, column),
        headed(kind, opening, settings.entity_words, entity),
        piece_texts([own], NAME_PIECES, query),
        piece_texts([named], NAME_PIECES, name),
    ]
    return texts, np.hstack([near, lags], dtype=np.float32)


def _sentences(folded: pa.Array, index: Index) -> tuple[Ragged, np.ndarray, np.ndarray]:
    """Every word of each text in its order; the words' vectors; and their weights, all alike."""
    split, words = split_words(folded)
    # The word that is added gives an empty vocabulary something to pad with.
    vectors = Lexicon.of(index, pa.concat_arrays([words, index.word_text[:1]])).vectors(index)
    return split, vectors, np.ones(len(vectors), np.float32)


def _other_mentions(
    context: Context, mentions: np.ndarray, index: Index, width: int, of_pair: np.ndarray
) -> Texts:
    """The paper's X_M: the other mentions of the row, and then those of the column."""
    layout, parts = context.layout, []
    split, vectors, weights = _sentences(context.folded, index)
    for group in (layout.record, layout.column):
        members = Ragged.grouped(group, np.arange(len(group)), group.max() + 1)
        members = members.take(group[mentions], width + 1)
        others = members.where(members.values != mentions[members.rows])
        parts.append(split.gather(others.mapped(layout.query)))
    return Texts.of(parts, vectors, weights, width, of_pair)


def _abstracts(index: Index, entities: np.ndarray, width: int, of_pair: np.ndarray) -> Texts:
    """The paper's X_e."""
    openings = pc.utf8_slice_codeunits(index.entity_abstract.take(entities), 0, 12 * width)
    split, vectors, weights = _sentences(fold_all(openings.to_pylist()), index)
    return Texts.of([split], vectors, weights, width, of_pair)


def _context_bags(context: Context, mentions: np.ndarray, width: int, of_pair: np.ndarray) -> Texts:
    every, limits = np.arange(len(mentions)), (5, 3, 8, 10, 28)
    parts = [*context.parts(mentions), context.neighbours(mentions, width)]
    parts = [part.take(every, n * width // 28) for part, n in zip(parts, limits, strict=True)]
    return Texts.of(parts, context.vectors, context.lexicon.idf, width, of_pair)


def _entity_bags(index: Index, entities: np.ndarray, width: int, of_pair: np.ndarray) -> Texts:
    words = index.title_words.take(entities, 8).then(
        index.kind_words.take(entities, 6), index.text_words.take(entities, width)
    )
    return Texts.of([words.distinct(width)], index.word_vectors, index.word_idf, width, of_pair)
