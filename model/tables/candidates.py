"""Joining a table's mentions with the KB."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import (
    EXACT,
    MOST_NAMESAKES,
    NO_CANDIDATES,
    find_candidates,
    find_in_context,
    folded_openings,
)
from tablelink.kb.lookup.similar import find_by_row, find_similar
from tablelink.kb.lookup.terms import text_terms
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.layout import (
    Layout,
    folded_records,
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
                    _numbered_as(_slice_candidates(tables, part.take(rows), view, search), rows)
                    for rows, view in constraints.views(tables, part, index)
                )
            )
        else:
            found = _slice_candidates(tables, part, index, search)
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


def _slice_candidates(tables: pa.Table, mentions: pa.Table, index: Index, search: bool) -> pa.Table:
    """Each distinct text of a column is looked up once, with its header and page. Then each
    mention is, with its row's words and values and what the column's candidates have in common.
    """
    layout = Layout.of(tables, mentions)
    texts = mentions["mention"].take(layout.first_mentions).to_pylist()
    table, column = layout.table[layout.first_mentions], layout.column[layout.first_mentions]
    columns = column.max() + 1
    pages = page_texts(tables, mentions, number_groups(layout.table)[1])
    contexts = headers(tables, mentions, number_groups(layout.column)[1])
    # The 2006 draft picks from the teams of 2005, and so on for many a season.
    contexts += [_YEAR.sub(lambda year: f"{year[0]} {int(year[0]) - 1}", page) for page in pages]
    rows = _rows(_fuller_names(texts, table, contexts), column, columns + table)
    by_query = find_candidates(index, texts, contexts, rows)
    common = _common_words(by_query, column, index)
    folded = folded_openings(texts)
    exact = numbers(by_query["found"]) & EXACT > 0
    bearers = by_mention(by_query, len(texts)).mapped(numbers(by_query["entity"])).where(exact)
    # A hyperlink gives the answer, so its mention needs only what says something of its column.
    linked = numbers(mentions["hyperlinked"])
    is_open = np.bincount(layout.query, linked < 0) > 0
    if search:
        unknown = np.flatnonzero((bearers.lengths == 0) & is_open)
        by_query = _united(by_query, find_similar(index, folded, unknown))
    repeated = by_mention(by_query, len(texts)).take(layout.query)
    needed = numbers(by_query["entity"])[repeated.values] == linked[repeated.rows]
    needed |= (linked[repeated.rows] < 0) | (numbers(by_query["prior"])[repeated.values] > _LIKELY)
    repeated = repeated.where(needed)
    first = renumbered(by_query.take(repeated.values), repeated.rows)
    if not len(asked := np.flatnonzero(linked < 0)):
        return first

    records = folded_records(tables, mentions, number_groups(layout.record)[1])
    query, column = layout.query[asked], layout.column[asked]
    rows, each = _rows(column, columns + layout.record[asked]), folded.take(query)
    in_context = find_in_context(index, each, pa.concat_arrays([common, records]), rows)
    parts = [first, _numbered_as(in_context, asked)]
    # Only its row finds the right one among more namesakes than a key keeps.
    by_row = np.flatnonzero(search | (bearers.lengths[query] >= MOST_NAMESAKES))
    if len(by_row):
        asked, cells = asked[by_row], RowCells.of(tables, mentions, layout, index)
        terms = cells.row_terms(text_terms(folded).take(layout.query)).take(asked)
        namesakes = bearers.take(query[by_row])
        found = find_by_row(index, each.take(by_row), terms, column[by_row], namesakes)
        parts.append(_numbered_as(found, asked))
    return _united(*parts)


def _united(*parts: pa.Table) -> pa.Table:
    """Each mention's entity once, as the first part has it."""
    both = pa.concat_tables(parts)
    return both.take(number_groups(numbers(both["mention"]), numbers(both["entity"]))[1])


def _rows(*places: np.ndarray) -> Ragged:
    listed = np.stack(places, axis=1).ravel()
    return Ragged(np.arange(0, len(listed) + 1, len(places)), listed).where(listed >= 0)


def _common_words(candidates: pa.Table, column: np.ndarray, index: Index) -> pa.Array:
    """For each column, words that the titles of many of its queries' candidates have."""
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
    lists = pa.LargeListArray.from_arrays(words.offsets, index.word_text.take(words.values))
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string()))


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
