"""Joining a table's mentions with the KB."""

import re

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import (
    EXACT,
    MOST_NAMESAKES,
    NO_CANDIDATES,
    find_candidates,
    folded_openings,
)
from tablelink.kb.lookup.similar import find_by_row, find_implied, find_similar
from tablelink.kb.lookup.terms import text_terms, word_terms
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.layout import (
    Layout,
    headers,
    number_groups,
    page_texts,
    slices,
)
from tablelink.model.tables.row_cells import RowCells

_YEAR = re.compile(r"\b(?:1[89]|20)[0-9]{2}\b")
_LIKELY = 0.1
_COMMON = 0.2
_COMMON_WORDS = 6
# From this many entities on, a search costs much and mostly finds names that are alike by chance.
_LARGE_KB = 100_000


def by_mention(candidates: pa.Table, size: int) -> Ragged:
    """The positions of each mention's candidates."""
    counts = np.bincount(numbers(candidates["mention"]), minlength=size)
    return Ragged.of_lengths(counts, np.arange(len(candidates)))


def renumbered(candidates: pa.Table, mentions: np.ndarray) -> pa.Table:
    return candidates.set_column(0, "mention", pa.array(mentions, pa.int32()))


def matched_columns(scored: pa.Table) -> list[tuple[str, str]]:
    """The (header, property) of each column that scoring matched, once for each table or slice."""
    if "matched" not in scored.column_names:
        return []
    return [(header, name) for header, name in whole(scored["matched"]).flatten().to_pylist()]


def table_candidates(
    tables: pa.Table,
    mentions: pa.Table,
    index: Index,
    constraints: Constraints | None = None,
    search: bool = True,
) -> pa.Table:
    """CANDIDATES for each mention. Without `search`, only keys lead to inexact names."""
    parts = [NO_CANDIDATES]
    for start, stop in slices(mentions):
        part = mentions[start:stop]
        if constraints and constraints.types:
            found = _united(
                *(
                    _numbered_as(
                        _slice_candidates(tables, part.take(rows), view, search, True), rows
                    )
                    for rows, view in constraints.views(tables, part, index)
                )
            )
        else:
            found = _slice_candidates(tables, part, index, search, len(index) < _LARGE_KB)
        if constraints and constraints.require:
            found = found.filter(constraints.met(tables, part, found, index))
        if constraints and constraints.columns:
            found = _with_priors_rescaled(found)
        parts.append(_numbered_as(found, np.arange(start, stop)))
    return pa.concat_tables(parts)


def _with_priors_rescaled(candidates: pa.Table) -> pa.Table:
    """After some namesakes are ruled out, the others share the whole prior."""
    mention, exact = numbers(candidates["mention"]), numbers(candidates["found"]) & EXACT > 0
    prior = numbers(candidates["prior"]) + 1e-6 * exact
    prior /= np.bincount(mention, prior).clip(1e-9)[mention]
    place = candidates.column_names.index("prior")
    return candidates.set_column(place, "prior", pa.array(prior.astype(np.float32)))


def _numbered_as(candidates: pa.Table, mentions: np.ndarray) -> pa.Table:
    return renumbered(candidates, mentions[numbers(candidates["mention"])])


def _slice_candidates(
    tables: pa.Table, mentions: pa.Table, index: Index, search: bool, thorough: bool
) -> pa.Table:
    """Each distinct text of a column is looked up once, with its header, its page and what the
    column's candidates have in common. Then a mention is, with its row's words and values.
    """
    layout = Layout.of(tables, mentions)
    texts = mentions["mention"].take(layout.first_mentions).to_pylist()
    table, column = layout.table[layout.first_mentions], layout.column[layout.first_mentions]
    pages = page_texts(tables, mentions, number_groups(layout.table)[1])
    contexts = headers(tables, mentions, number_groups(layout.column)[1])
    # The 2006 draft picks from the teams of 2005, and so on for many a season.
    contexts += [_YEAR.sub(lambda year: f"{year[0]} {int(year[0]) - 1}", page) for page in pages]
    rows = _rows(_fuller_names(texts, table, contexts), column, column.max() + 1 + table)
    by_query, folded = find_candidates(index, texts, contexts, rows), folded_openings(texts)
    exact = numbers(by_query["found"]) & EXACT > 0
    bearers = by_mention(by_query, len(texts)).mapped(numbers(by_query["entity"])).where(exact)
    # A hyperlink gives the answer, so its mention needs only what says something of its column.
    linked = numbers(mentions["hyperlinked"])
    is_open = np.bincount(layout.query, linked < 0) > 0
    parts = [by_query]
    if search:
        unknown = np.flatnonzero((bearers.lengths == 0) & is_open)
        parts.append(find_similar(index, folded, unknown, thorough=thorough))
        kinds = _common_terms(by_query, column, index)
        if len(asked := np.flatnonzero(is_open & (kinds.lengths[column] > 0))):
            kinds, around = kinds.take(column[asked]), text_terms(folded_openings(contexts))
            hints = around.gather(rows.take(asked), 8).distinct(12).without(kinds)
            parts.append(_numbered_as(find_implied(index, folded.take(asked), kinds, hints), asked))
    by_query = _united(*parts)
    repeated = by_mention(by_query, len(texts)).take(layout.query)
    needed = numbers(by_query["entity"])[repeated.values] == linked[repeated.rows]
    needed |= (linked[repeated.rows] < 0) | (numbers(by_query["prior"])[repeated.values] > _LIKELY)
    repeated = repeated.where(needed)
    by_name = renumbered(by_query.take(repeated.values), repeated.rows)

    # Only its row finds the right one among more namesakes than a key keeps, and only values lead
    # from a name to an entity with another.
    namesakes = bearers.lengths[layout.query]
    searched = search & ((namesakes == 0) | (len(index.value_text) > 0))
    if not len(asked := np.flatnonzero((linked < 0) & (searched | (namesakes >= MOST_NAMESAKES)))):
        return by_name
    query, own = layout.query[asked], text_terms(folded)
    if search:
        # JHSTabEL will want the whole slice's cells, which are then not read again.
        cells = RowCells.of(tables, mentions, layout, index)
        terms = cells.row_terms(own.take(layout.query)).take(asked)
    else:
        few = mentions.take(asked)
        terms = RowCells.of(tables, few, Layout.of(tables, few), index).row_terms(own.take(query))
    found = find_by_row(index, folded.take(query), terms, layout.column[asked], bearers.take(query))
    return _united(by_name, _numbered_as(found, asked))


def _united(*parts: pa.Table) -> pa.Table:
    """Each mention's entity once, as the first part has it."""
    both = pa.concat_tables(parts)
    return both.take(number_groups(numbers(both["mention"]), numbers(both["entity"]))[1])


def _rows(*places: np.ndarray) -> Ragged:
    listed = np.stack(places, axis=1).ravel()
    return Ragged(np.arange(0, len(listed) + 1, len(places)), listed).where(listed >= 0)


def _common_terms(candidates: pa.Table, column: np.ndarray, index: Index) -> Ragged:
    """For each column, the terms that the titles of many of its queries' candidates have."""
    near = numbers(candidates["mention_alike"]) > 0.7
    query, entity = (numbers(candidates[name])[near] for name in ("mention", "entity"))
    titles = index.title_words.take(entity, 10)
    titles = titles.where(~index.words.stop[titles.values])
    once = number_groups(query[titles.rows], titles.values)[1]
    owner, word = column[query[titles.rows[once]]], titles.values[once]
    same, firsts = number_groups(owner, word)
    counts, sizes = np.bincount(same), np.bincount(column)
    common = (counts > 1) & (counts >= _COMMON * sizes[owner[firsts]])
    words = Ragged.grouped(owner[firsts][common], word[firsts][common], len(sizes))
    words = words.where(Ragged(words.offsets, counts[common]).ranks(_COMMON_WORDS) < _COMMON_WORDS)
    return word_terms(words, index.words)


def _fuller_names(texts: list[str], tables: np.ndarray, contexts: list[str]) -> np.ndarray:
    """For "Merkel", add the "Angela Merkel" of the same table to `contexts` and give its place."""
    pairs = list(zip(tables.tolist(), texts, strict=True))
    ending = {(table, text.rpartition(" ")[2]): text for table, text in pairs if " " in text}
    places = np.full(len(texts), -1)
    for at, pair in enumerate(pairs):
        if pair in ending:
            places[at] = len(contexts)
            contexts.append(ending[pair])
    return places
