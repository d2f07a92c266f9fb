"""Candidate generation (section 3.1 of the paper): the entities that a mention may name."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, stable_order
from tablelink.kb.build.name_table import ALIAS, ANCHOR, LONGEST_NAME, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.lexicon import Lexicon, Texts, respell
from tablelink.kb.lookup.similar import MOST_NAMESAKES as MOST_NAMESAKES
from tablelink.kb.lookup.similar import similar_names
from tablelink.kb.lookup.terms import word_terms
from tablelink.kb.lookup.word_match import ACRONYM as ACRONYM
from tablelink.kb.lookup.word_match import (
    CANDIDATE,
    MENTION_WORDS,
    PARTIAL,
    Mentions,
    best_names,
)
from tablelink.kb.lookup.word_match import EXACT as EXACT
from tablelink.kb.lookup.word_match import HEAD as HEAD
from tablelink.kb.lookup.word_match import RESPELLED as RESPELLED
from tablelink.kb.lookup.word_match import SEARCHED as SEARCHED
from tablelink.kb.words import Spellings, fold_all, spell, split_words

# CANDIDATE as columns, sorted by mention and then entity.
CANDIDATES = pa.schema(
    [
        (name, pa.from_numpy_dtype(CANDIDATE[name]))
        for name in CANDIDATE.names or ()
        if name != "held"
    ]
)
NO_CANDIDATES = CANDIDATES.empty_table()

_MOST_OTHERS = 10
_LEAST_MERIT = 0.2
_CONTEXT_WORDS = 20
# In a smaller KB a search costs little, and seldom finds names that are alike by chance.
_LARGE_KB = 100_000
_HEAD = re.compile(r"(?:\d{1,4}[.)] )?+(.+?)(?:[(\[,;:/†*（]| [-–—] | and | &|$)")
_MAY_HAVE_HEAD = re.compile(r"[()\[,;:/†*（.&–—-]| and ")
_CAPITALS = re.compile(r"(?:[A-Z]\.? ?){2,7}")


class Queries(NamedTuple):
    """Mentions to look up. Of n, the i-th is row i of `texts`, and its head is row n + i."""

    texts: Texts
    # Whether each is written as an acronym is.
    capitals: np.ndarray
    # The KB's words around each, as positions in the lexicon.
    contexts: Ragged

    @classmethod
    def of(cls, texts: Texts, mentions: Sequence[str], context_rows: Ragged) -> Self:
        """`context_rows` lists the rows of `texts` around each mention, the closest first."""
        lexicon, around = texts.lexicon, texts.words.gather(context_rows, 64)
        around = around.where(((lexicon.number >= 0) & ~lexicon.spellings.stop)[around.values])
        capitals = np.array([bool(_CAPITALS.fullmatch(text)) for text in mentions], bool)
        return cls(texts, capitals, around.distinct(_CONTEXT_WORDS))


def heads(mentions: Sequence[str]) -> list[str]:
    """Each mention less its numbering, up to a bracket, comma or "and"; "" if that is all of it."""
    parts = (_MAY_HAVE_HEAD.search(text) and _HEAD.match(text) for text in mentions)
    return [part[1] if part and part[1] != part.string else "" for part in parts]


def folded_openings(strings: Sequence[str] | pa.Array) -> pa.Array:
    """As much of each as a name can have."""
    texts = strings if isinstance(strings, pa.Array) else pa.array(strings, pa.large_string())
    return fold_all(pc.utf8_slice_codeunits(texts, 0, LONGEST_NAME))


def exact_names(index: Index, strings: Sequence[str] | pa.Array) -> Ragged:
    """The names that equal each string, case, accents, punctuation and spaces aside."""
    texts, words = split_words(folded_openings(strings))
    return whole_names(index, texts, spell(words))


def whole_names(index: Index, texts: Ragged, words: Spellings, kind: int = keys.WHOLE) -> Ragged:
    """The same for texts that are already split."""
    present = texts.lengths > 0
    found = keys.whole_keys(texts, words, kind)[present]
    return _names_under(index, Ragged.of_lengths(present, found))


def knows(index: Index, names: Sequence[str] | pa.Array) -> np.ndarray:
    """Whether each string is a name of some entity."""
    return exact_names(index, names).lengths > 0


def search(index: Index, name: str) -> pa.Table:
    """A name's candidates, the likeliest first."""
    found = find_candidates(index, [name])
    found = found.sort_by([("prior", "descending"), ("match", "descending")])
    entities = found["entity"]
    return pa.table(
        {
            "entity_id": index.entity_id.take(entities),
            "entity_title": index.entity_title.take(entities),
            "name": index.name_text.take(found["name"]),
            "prior": found["prior"],
            "match": found["match"],
            "abstract": index.entity_abstract.take(entities),
        }
    )


def find_candidates(
    index: Index,
    mentions: Sequence[str],
    contexts: Sequence[str] = (),
    context_rows: Ragged | None = None,
    thorough: bool = False,
) -> pa.Table:
    """CANDIDATES for each mention, which depend on nothing but it and its own contexts.

    `context_rows` lists each mention's positions in `contexts`, the closest first.
    `thorough` keeps partial matches even where there is an exact one.
    """
    size, mentions = len(mentions), [mention[:LONGEST_NAME] for mention in mentions]
    texts = Texts.of(index, fold_all([*mentions, *heads(mentions), *contexts]))
    rows = context_rows or Ragged(np.zeros(size + 1, np.int64), np.zeros(0, np.int64))
    queries = Queries.of(texts, mentions, Ragged(rows.offsets, rows.values + 2 * size))
    return as_table(look_up(index, queries, np.arange(size), thorough))


def as_table(candidates: np.ndarray) -> pa.Table:
    columns = [np.ascontiguousarray(candidates[name]) for name in CANDIDATES.names]
    return pa.table(columns, schema=CANDIDATES)


def look_up(
    index: Index,
    queries: Queries,
    asked: np.ndarray,
    thorough: bool = False,
    searched: np.ndarray | None = None,
    exact: bool = False,
) -> np.ndarray:
    """The CANDIDATEs of the `asked` queries, in order.

    Those that are marked in `searched` also get similar names, unless they match exactly.
    With `exact`, a query gets only exact matches.
    """
    texts, lexicon = queries.texts.words, queries.texts.lexicon
    written, size = texts.take(asked, MENTION_WORDS), len(asked)
    exact_hits = whole_names(index, texts.take(asked), lexicon.spellings)
    if exact:
        routes = np.full(len(exact_hits.values), EXACT, np.uint8)
        floors = np.zeros(len(routes), np.float32)
        return _chosen(index, lexicon, Mentions.bare(written), exact_hits, routes, floors, asked)
    capitals = written.where(queries.capitals[asked][written.rows])
    found = {
        EXACT: exact_hits,
        HEAD: whole_names(index, texts.take(asked + len(queries.capitals)), lexicon.spellings),
        ACRONYM: whole_names(index, capitals, lexicon.spellings, keys.ACRONYM),
    }

    # A mention with an exact match is respelled only if it has a word that the KB lacks.
    is_name, is_unknown = found[EXACT].lengths > 0, lexicon.number < 0
    has_unknown = np.bincount(written.rows, is_unknown[written.values], size) > 0
    doubtful = (~is_name | has_unknown)[written.rows]
    wanted = np.bincount(written.values[doubtful], minlength=len(is_unknown)) > 0
    respellings, likeness = respell(index, lexicon, wanted)
    options = Ragged(respellings.offsets, np.arange(len(likeness), dtype=np.int32))
    added = Ragged(options.offsets, options.values + np.int32(len(wanted)))
    usual = np.arange(len(wanted), dtype=np.int32)
    corrected = is_unknown & (added.lengths > 0)
    usual[corrected] = added.values[added.offsets[:-1][corrected]]
    extended = lexicon.extended(index, respellings.values)
    changed = keys.respelled_keys(written.where(doubtful), usual, added, extended.spellings)
    found[RESPELLED] = _names_under(index, changed)

    is_named, around = is_name & (not thorough), queries.contexts.take(asked)
    likeliest = Ragged(written.offsets, np.where(doubtful, usual[written.values], written.values))
    idf = extended.idf * (extended.number >= 0)
    parts, narrowest = keys.part_keys(likeliest, around, extended.spellings, idf, is_named)
    listed = index.names.get(parts.values)
    found[PARTIAL] = index.visible(Ragged(listed.offsets[parts.offsets], listed.values))

    cosines = np.zeros(0, np.float32)
    if searched is not None:
        by_word = by_gram = searched[asked] & ~is_name
        if not index.is_whole:
            # Prefetch the term counts along with the keys, which saves the shuffle a round.
            index.names_by_word.counts(word_terms(texts.take(asked), lexicon.spellings).values)
        if len(index) >= _LARGE_KB:
            # Search only where keys can fail: a truncated list, or a code with other spacing.
            is_cut = np.append(listed.lengths, 0)[narrowest] >= keys.LIMITS[keys.PAIR]
            odd = is_unknown & lexicon.spellings.numeral | lexicon.spellings.unspaced
            by_word = by_word & is_cut & ((written.lengths >= 3) | (len(index.hidden) > 0))
            by_gram = by_gram & (written.mapped(odd).maxima(0) > 0)
        found[SEARCHED], cosines = similar_names(index, queries.texts, asked, by_word, by_gram)

    names, labels = Ragged.labelled(list(found.values()))
    routes, floors = np.array(list(found), np.uint8)[labels], np.zeros(len(labels), np.float32)
    floors[routes == SEARCHED] = cosines
    options = options.take(written.values)
    options = options.where(doubtful[options.rows])
    others = options.mapped(respellings.values), likeness[options.values]
    mentions = Mentions(written, *others, around.mapped(lexicon.number), is_named)
    return _chosen(index, lexicon, mentions, names, routes, floors, asked)


def _chosen(
    index: Index,
    lexicon: Lexicon,
    mentions: Mentions,
    names: Ragged,
    routes: np.ndarray,
    floors: np.ndarray,
    asked: np.ndarray,
) -> np.ndarray:
    candidates = _best(best_names(index, lexicon, mentions, names, routes, floors), len(asked))
    candidates["prior"] = _priors(index, candidates)
    candidates["mention"] = asked[candidates["mention"]]
    return candidates


def as_candidates(
    index: Index, texts: Texts, rows: np.ndarray, names: Ragged, cosines: np.ndarray
) -> np.ndarray:
    """CANDIDATEs from the `names` that a search found for these `rows` of `texts`.

    They have no prior, which is normalised over all entities of a name.
    """
    written = texts.words.take(rows, MENTION_WORDS)
    own = keys.whole_keys(texts.words.take(rows), texts.lexicon.spellings, keys.WHOLE)
    theirs = keys.whole_keys(index.name_words.take(names.values), index.words, keys.WHOLE)
    routes = (own[names.rows] == theirs).astype(np.uint8) * EXACT | SEARCHED
    candidates = best_names(index, texts.lexicon, Mentions.bare(written), names, routes, cosines)
    candidates["prior"] = 0
    return candidates


def found_by_keys(candidates: pa.Table) -> pa.Table:
    """Less the inexact names that only a search found, for a model that cannot judge those."""
    found = np.asarray(candidates["found"])
    return candidates.filter((found & SEARCHED == 0) | (found & EXACT > 0))


def _names_under(index: Index, looked: Ragged) -> Ragged:
    if not len(looked.values):
        return Ragged(looked.offsets, np.zeros(0, np.int32))
    found = index.names.get(looked.values)
    return index.visible(Ragged(found.offsets[looked.offsets], found.values))


def _best(candidates: np.ndarray, size: int) -> np.ndarray:
    """Each mention's namesakes, its best other entities and all that a search found, sorted."""
    mention, found, around = (candidates[key] for key in ("mention", "found", "name_in_context"))
    # "1986 Montreal", on a page about a championship, may be that championship of 1986.
    merit = 0.7 * (around > 0.3) * (candidates["name_shared"] + around - 0.5).clip(0)
    # However many titles begin "Cardiomyopathy, ...", the one with that whole name stays.
    is_whole = (found & EXACT > 0) & (candidates["origin"] & (TITLE | ALIAS) > 0)
    # "LA" is likelier Los Angeles than La Liga, though only that has it as a word.
    merit += candidates["match"] + np.float32(0.2) * (is_whole | (found & ACRONYM > 0))
    namesakes = np.bincount(mention, found & (EXACT | HEAD) > 0, size).clip(max=MOST_NAMESAKES)
    merits = Ragged.of_lengths(np.bincount(mention, minlength=size), merit)
    has_room = merits.ranks(MOST_NAMESAKES + _MOST_OTHERS) < namesakes[mention] + _MOST_OTHERS
    by_keys = has_room & (merit >= _LEAST_MERIT) & (found != SEARCHED)
    kept = np.flatnonzero(by_keys | (found & SEARCHED > 0))
    found[by_keys] &= ~np.uint8(SEARCHED)
    order = stable_order(mention[kept].astype(np.int64) << 32 | candidates["entity"][kept])
    return candidates.take(kept[order])


def _priors(index: Index, candidates: np.ndarray) -> np.ndarray:
    mention, origin = candidates["mention"], candidates["origin"]
    weight = (origin != ANCHOR) * np.where(origin & TITLE, 1, 0.1)
    weight *= np.sqrt(1 + index.popularity[candidates["entity"]])
    weight = (candidates["found"] & EXACT) * (candidates["count"] + 0.5 * weight)
    return weight / np.maximum(np.bincount(mention, weight), 1e-9)[mention]
