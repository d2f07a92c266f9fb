"""Joining a table's mentions with the KB."""

import re
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.kb.lookup import CANDIDATES, exact_names, find_candidates, find_in_context
from tablelink.kb.names import ALIAS, TITLE
from tablelink.kb.ragged import Ragged, numbers, whole
from tablelink.model.layout import Layout, headers, number_groups, page_texts, record_texts, slices

_YEAR = re.compile(r"\b(?:1[89]|20)[0-9]{2}\b")
_WIKIMEDIA = re.compile(r"https?://[\w.-]+\.(?:wikipedia|wikidata)\.org/")
_COMMON = 0.2
_COMMON_WORDS = 6


def by_mention(candidates: pa.Table, size: int) -> Ragged:
    """The positions of each mention's candidates."""
    counts = np.bincount(numbers(candidates["mention"]), minlength=size)
    return Ragged.of_lengths(counts, np.arange(len(candidates)))


def renumbered(candidates: pa.Table, mentions: np.ndarray) -> pa.Table:
    return candidates.set_column(0, "mention", pa.array(mentions, pa.int32()))


def table_candidates(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """CANDIDATES for each mention."""
    parts = [CANDIDATES.empty_table()]
    for start, stop in slices(mentions):
        found = _slice_candidates(tables, mentions[start:stop], index)
        parts.append(renumbered(found, numbers(found["mention"]) + start))
    return pa.concat_tables(parts)


def _slice_candidates(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """Each distinct text of a column is looked up once, with its header and page. Then each
    mention is, with its row and the words that the column's candidates have in common.
    """
    layout = Layout.of(tables, mentions)
    texts = mentions["mention"].take(layout.askers).to_pylist()
    table, column = layout.table[layout.askers], layout.column[layout.askers]
    columns = column.max() + 1
    pages = page_texts(tables, mentions, number_groups(layout.table)[1])
    contexts = headers(tables, mentions, number_groups(layout.column)[1])
    # The 2006 draft picks from the teams of 2005, and so on for many a season.
    contexts += [_YEAR.sub(lambda year: f"{year[0]} {int(year[0]) - 1}", page) for page in pages]
    rows = _rows(_fuller_names(texts, table, contexts), column, columns + table)
    by_query = find_candidates(index, texts, contexts, rows)
    repeated = by_mention(by_query, len(texts)).take(layout.query)
    first = renumbered(by_query.take(repeated.values), repeated.rows)

    contexts = _common_words(by_query, column, index)
    contexts += record_texts(tables, mentions, number_groups(layout.record)[1])
    rows = _rows(layout.column, columns + layout.record)
    both = pa.concat_tables(
        [first, find_in_context(index, mentions["mention"].to_pylist(), contexts, rows)]
    )
    return both.take(number_groups(numbers(both["mention"]), numbers(both["entity"]))[1])


def _rows(*places: np.ndarray) -> Ragged:
    listed = np.stack(places, axis=1).ravel()
    return Ragged(np.arange(0, len(listed) + 1, len(places)), listed).where(listed >= 0)


def _common_words(candidates: pa.Table, column: np.ndarray, index: Index) -> list[str]:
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
    return [" ".join(listed) for listed in lists.to_pylist()]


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


def hyperlinked(mentions: pa.Table, index: Index) -> np.ndarray:
    """The entity that each mention's hyperlink points to, or -1."""
    urls = whole(mentions["href"]).dictionary_encode()
    listed = urls.dictionary.to_pylist()
    # On other wikis, the same page name may be quite another thing.
    pages = [wiki_page(url) if _WIKIMEDIA.match(url) else "" for url in listed]
    found = np.append(entities_at(listed, index, pages), -1).astype(np.int32)
    return found[numbers(urls.indices.fill_null(-1))]


def entities_at(urls: list[str], index: Index, pages: list[str] | None = None) -> np.ndarray:
    """The entity whose id is the URL, or whose id, title or redirect is its wiki page; else -1."""
    pages = pages or [wiki_page(url) for url in urls]
    found = np.maximum(index.find(urls), index.find(pages))
    named = exact_names(index, pages)
    named = named.where(index.name_origin[named.values] & (TITLE | ALIAS) > 0)
    sole = named.where(((named.lengths == 1) & (found < 0))[named.rows])
    found[sole.rows] = index.name_entity[sole.values]
    return np.where(index.hidden[found], -1, found) if len(index.hidden) else found


def wiki_page(url: str) -> str:
    """A link to a section is to something less than the page's subject, so it names no page."""
    _, wiki, page = url.partition("/wiki/")
    return unquote(page) if wiki and "#" not in page and "?" not in page else ""
