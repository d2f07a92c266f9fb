"""Candidate generation (section 3.1 of the paper): the entities that a mention may name."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged
from tablelink.kb.build.name_table import ALIAS, ANCHOR, LONGEST_NAME, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.lexicon import Lexicon, respell
from tablelink.kb.lookup.word_match import MEASURES, Words, best_of_each, compare
from tablelink.kb.words import Spellings, fold_all, spell, split_words

# How a name was found, as bits: it is the mention; the mention less its numbering, up to a
# bracket, comma or "and"; the mention respelled; or what the mention's letters stand for. Or no key
# led to it, but a search, by similarity, by the row, or for what its column implies.
EXACT, HEAD, RESPELLED, ACRONYM, SEARCHED, BY_ROW, IMPLIED = (1 << bit for bit in range(7))

# Sorted by mention, then entity.
CANDIDATES = pa.schema(
    [
        ("mention", pa.int32()),
        ("entity", pa.int32()),
        # The entity's name that is most like the mention, and its origin (build/name_table.py).
        ("name", pa.int32()),
        ("origin", pa.uint8()),
        ("found", pa.uint8()),
        # How often the mention's exact text links to the entity.
        ("count", pa.float32()),
        # The entity's share of such links, smoothed by popularity; 0 for an inexact match.
        ("prior", pa.float32()),
        ("match", pa.float32()),
        *((measure, pa.float32()) for measure in MEASURES),
    ]
)

NO_CANDIDATES = CANDIDATES.empty_table()

MOST_NAMESAKES = 40
_MOST_OTHERS = 10
_LEAST_MATCH = 0.2
_NEARLY_ALL = 0.75
_IMPLIED = 0.7
_WHOLE_NAME = 0.2
_INITIALS = 0.2
_LETTER_IDF = np.float32(0.5)
_MENTION_WORDS = 24
_CONTEXT_WORDS = 20
_HEAD = re.compile(r"(?:\d{1,4}[.)] )?+(.+?)(?:[(\[,;:/†*（]| [-–—] | and | &|$)")
_CAPITALS = re.compile(r"(?:[A-Z]\.? ?){2,7}")


def folded_openings(strings: Sequence[str] | pa.Array) -> pa.Array:
    """As much of each as a name can have."""
    texts = strings if isinstance(strings, pa.Array) else pa.array(strings, pa.large_string())
    return fold_all(pc.utf8_slice_codeunits(texts, 0, LONGEST_NAME))


def exact_names(index: Index, strings: Sequence[str] | pa.Array) -> Ragged:
    """The names that equal each string, case, accents, punctuation and spaces aside."""
    return folded_names(index, folded_openings(strings))


def folded_names(index: Index, folded: pa.Array) -> Ragged:
    texts, words = split_words(folded)
    whole = keys.whole_keys(texts, spell(words), keys.WHOLE)
    return _names_under(index, Ragged(np.arange(len(whole) + 1), whole))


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

    `context_rows` lists each mention's positions in `contexts`, the most telling first.
    `thorough` also keeps the names that an exact one leaves no chance.
    """
    size = len(mentions)
    rows = np.arange(size)
    mentions = [mention[:LONGEST_NAME] for mention in mentions]
    heads = [part[1] if (part := _HEAD.match(m)) and part[1] != m else "" for m in mentions]
    context_rows = context_rows or Ragged.of_lengths(np.zeros(size, int), rows[:0])
    lexicon, texts, around = _read(index, fold_all([*mentions, *heads]), contexts, context_rows)
    written, words = texts.take(rows, _MENTION_WORDS), len(lexicon.text)

    def whole(text: Ragged, kind: int, asked: np.ndarray) -> Ragged:
        found = keys.whole_keys(text, lexicon.spellings, kind)[asked]
        return _names_under(index, Ragged.of_lengths(asked, found))

    head = texts.take(rows + size)
    capitals = np.array([bool(_CAPITALS.fullmatch(text)) for text in mentions], bool)
    found = {
        EXACT: whole(texts.take(rows), keys.WHOLE, written.lengths > 0),
        HEAD: whole(head, keys.WHOLE, head.lengths > 0),
        ACRONYM: whole(written, keys.ACRONYM, capitals),
    }

    # A name is not taken to be misspelled, unless it is one only with its spaces moved.
    strange = np.bincount(written.rows, lexicon.number[written.values] < 0, size) > 0
    doubtful = ((found[EXACT].lengths == 0) | strange)[written.rows]
    named = (found[EXACT].lengths > 0) & (not thorough)
    wanted = np.bincount(written.values[doubtful], minlength=words) > 0
    respellings, likeness = respell(index, lexicon, wanted)
    added = Ragged(respellings.offsets, np.arange(len(likeness), dtype=np.int32) + words)
    usual = np.arange(words, dtype=np.int32)
    mended = (lexicon.number < 0) & (added.lengths > 0)
    usual[mended] = added.values[added.offsets[:-1][mended]]
    lexicon = lexicon.extended(index, respellings.values)
    changed = keys.respelled_keys(written.where(doubtful), usual, added, lexicon.spellings)
    found[RESPELLED] = _names_under(index, Ragged(*changed))
    likeliest = Ragged(written.offsets, np.where(doubtful, usual[written.values], written.values))
    idf = lexicon.idf * (lexicon.number >= 0)
    partial = Ragged(*keys.part_keys(likeliest, lexicon.spellings, idf, named))
    partial = partial.then(Ragged(*keys.context_keys(likeliest, around, lexicon.spellings, idf)))
    found[0] = _names_under(index, partial)

    names, routes = Ragged.labelled(list(found.values()))
    alike = Ragged(respellings.offsets, np.arange(len(likeness))).take(written.values)
    alike = alike.where(doubtful[alike.rows])
    others = alike.mapped(respellings.values), likeness[alike.values]
    measures = _compare(index, lexicon, written, around, names, *others)
    routes = np.array(list(found), np.uint8)[routes]
    # Beside an exact name, only one that holds nearly all of the mention has a chance.
    outranked = named[names.rows] & (measures[:, MEASURES.index("mention_alike")] < _NEARLY_ALL)
    kept = (routes > 0) | ~(outranked | _shared_by_chance(lexicon, written, names, measures))
    return _choose(index, names.where(kept), routes[kept], measures[kept], _MOST_OTHERS)


def as_candidates(
    index: Index,
    folded: pa.Array,
    asked: np.ndarray,
    names: Ragged,
    cosines: np.ndarray | float = 0,
    route: int = SEARCHED,
) -> pa.Table:
    """CANDIDATES from `names` that a search found, for the mentions `asked`.

    They match at least as well as their `cosines` with those. They have no prior, which is a share
    among all of a name's bearers.
    """
    if not len(filled := np.flatnonzero(names.lengths)):
        return NO_CANDIDATES
    asked, names = asked[filled], names.take(filled)
    texts, words = split_words(folded.take(asked))
    lexicon = Lexicon.of(index, words)
    written = texts.take(np.arange(texts.size), _MENTION_WORDS)
    none = Ragged.of_lengths(np.zeros(len(written.values), int), names.values[:0])
    no_context = Ragged.of_lengths(np.zeros(texts.size, int), written.values[:0])
    measures = _compare(index, lexicon, written, no_context, names, none, lexicon.idf[:0])
    own = keys.whole_keys(texts, lexicon.spellings, keys.WHOLE)[names.rows]
    exact = own == keys.whole_keys(index.name_words.take(names.values), index.words, keys.WHOLE)
    measures = np.nan_to_num(measures)
    routes = exact.astype(np.uint8) * EXACT
    found = _choose(index, names, routes, measures, MOST_NAMESAKES, cosines)
    replaced = {
        "mention": asked[np.asarray(found["mention"])],
        "found": np.asarray(found["found"]) | route,
        "prior": np.zeros(len(found)),
    }
    return pa.table([replaced.get(n, found[n]) for n in CANDIDATES.names], schema=CANDIDATES)


def found_by_keys(candidates: pa.Table) -> pa.Table:
    """Less the inexact names that only a search found, for a model that cannot judge those."""
    found = np.asarray(candidates["found"])
    return candidates.filter((found & SEARCHED == 0) | (found & EXACT > 0))


def _read(
    index: Index, mentions: pa.Array, contexts: Sequence[str] | pa.Array, context_rows: Ragged
) -> tuple[Lexicon, Ragged, Ragged]:
    """The words of the folded mentions, and the words of the KB in each row's contexts."""
    texts, words = split_words(pa.concat_arrays([mentions, fold_all(contexts)]))
    lexicon = Lexicon.of(index, words)
    around = texts.gather(Ragged(context_rows.offsets, context_rows.values + len(mentions)), 64)
    around = around.where(((lexicon.number >= 0) & ~lexicon.spellings.stop)[around.values])
    return lexicon, texts, around.distinct(_CONTEXT_WORDS)


def _names_under(index: Index, looked: Ragged) -> Ragged:
    found = index.names.get(looked.values)
    return index.visible(Ragged(found.offsets[looked.offsets], found.values))


def _compare(
    index: Index,
    lexicon: Lexicon,
    mentions: Ragged,
    contexts: Ragged,
    names: Ragged,
    respellings: Ragged,
    likeness: np.ndarray,
) -> np.ndarray:
    def words(texts: Ragged, number: np.ndarray, idf: np.ndarray, spelled: Spellings) -> Words:
        columns = (idf, spelled.prefix, spelled.length, spelled.numeral)
        listed = Words(texts.offsets, number, *(column[texts.values] for column in columns))
        # The letter in "A-101" tells things apart as a numeral does.
        before_number = np.append(listed.numeral[1:], False)
        before_number[texts.offsets[1:][texts.lengths > 0] - 1] = False
        lettered = before_number[: len(number)] & (listed.length == 1)
        return listed._replace(
            numeral=listed.numeral | lettered,
            idf=np.maximum(listed.idf, lettered * _LETTER_IDF),
        )

    own = words(mentions, lexicon.number[mentions.values], lexicon.idf, lexicon.spellings)
    listed = index.name_words.take(names.values)
    theirs = words(listed, listed.values, index.word_idf, index.words)
    return compare(
        own, respellings, likeness, contexts.mapped(lexicon.number), theirs, names.offsets
    )


def _shared_by_chance(
    lexicon: Lexicon, mentions: Ragged, names: Ragged, measures: np.ndarray
) -> np.ndarray:
    """Where words are single characters, as in Chinese, unrelated names have many in common."""
    characters = np.bincount(
        mentions.rows, lexicon.spellings.unspaced[mentions.values], mentions.size
    )
    suspect = np.flatnonzero((2 * characters > mentions.lengths)[names.rows])
    _, mention_alike, name_shared, name_in_context = measures[suspect].T[:4]
    by_chance = np.zeros(len(measures), bool)
    by_chance[suspect] = (mention_alike < 0.8) | (name_shared + name_in_context < 0.5)
    return by_chance


def _choose(
    index: Index,
    names: Ragged,
    routes: np.ndarray,
    measures: np.ndarray,
    others: int,
    cosines: np.ndarray | float | None = None,
) -> pa.Table:
    """Keep each entity's best name, and each mention's best entities.

    Names that come with `cosines` have passed a search, and need not match in any other way.
    """
    entity, origin = index.name_entity[names.values], index.name_origin[names.values]
    exact = routes == EXACT
    measures[exact, :-1] = [1, 1, 1, 0, 0, 0, 0, 0]
    count = np.zeros(len(exact), np.float32)
    count[exact] = index.name_count[names.values[exact]]
    popularity = index.popularity[entity]
    _, mention_alike, name_shared, name_in_context = measures.T[:4]
    match = mention_alike * (0.4 + 0.6 * name_shared + 0.55 * name_in_context)
    # A name inside a long mention stands by itself, the more so with several words.
    inside = (name_shared == 1) * np.minimum(index.name_words.lengths_at(names.values), 2)
    match = np.maximum(match, 0.22 * inside).clip(0 if cosines is None else cosines).astype("f4")
    match += np.array([0, 1, 0.5, 0, 0.3, 0, 0, 0, 0.5], np.float32)[routes]
    match += 0.03 * np.log1p(popularity + 4 * count) - np.float32(0.1) * (origin == ANCHOR)

    winners = best_of_each(Ragged(names.offsets, entity), match)
    special = np.flatnonzero(routes)
    found = np.zeros(len(routes), np.uint8)
    np.bitwise_or.at(found, winners[special], routes[special])
    exact_origin, total = np.zeros_like(origin), np.zeros_like(count)
    np.bitwise_or.at(exact_origin, winners[exact], origin[exact])
    np.add.at(total, winners[exact], count[exact])

    # "1986 Montreal", on a page about a championship, may be that championship of 1986.
    implied = (name_in_context > 0.3) * (name_shared + name_in_context - 0.5).clip(0)
    # However many titles begin "Cardiomyopathy, ...", the one with that whole name stays.
    merit = match + _IMPLIED * implied + _WHOLE_NAME * (exact_origin & (TITLE | ALIAS) > 0)
    # "LA" is likelier Los Angeles than La Liga, though only that has it as a word.
    merit += _INITIALS * (found & ACRONYM > 0)
    kept = Ragged(names.offsets, np.arange(len(match)))
    kept = kept.where((winners == kept.values) & ((merit >= _LEAST_MATCH) | (cosines is not None)))
    namesake = found[kept.values] & (EXACT | HEAD) > 0
    namesakes = np.bincount(kept.rows[namesake], minlength=kept.size)
    room = np.minimum(namesakes, MOST_NAMESAKES) + others
    kept = kept.where(kept.mapped(merit).ranks(MOST_NAMESAKES + others) < room[kept.rows])
    mention = kept.rows
    at = kept.values[np.argsort(mention.astype(np.int64) << 32 | entity[kept.values])]

    origin = origin[at] | exact_origin[at]
    weight = (origin != ANCHOR) * np.where(origin & TITLE, 1, 0.1) * np.sqrt(1 + popularity[at])
    weight = (found[at] & EXACT) * (total[at] + 0.5 * weight)
    prior = weight / np.maximum(np.bincount(mention, weight), 1e-9)[mention]
    columns = [
        mention,
        entity[at],
        names.values[at],
        origin,
        found[at],
        total[at],
        prior.astype("f4"),
    ]
    return pa.table([*columns, match[at], *measures[at].T.copy()], schema=CANDIDATES)
