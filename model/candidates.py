"""Joining a table's mentions with the KB."""

from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.kb.lookup import CANDIDATES, exact_names, find_candidates
from tablelink.kb.names import ALIAS, TITLE
from tablelink.kb.ragged import Ragged, numbers, whole
from tablelink.model.layout import Layout, headers, number_groups, page_texts, slices


def by_mention(candidates: pa.Table, size: int) -> Ragged:
    """The positions of each mention's candidates."""
    counts = np.bincount(numbers(candidates["mention"]), minlength=size)
    return Ragged.of_lengths(counts, np.arange(len(candidates)))


def renumbered(candidates: pa.Table, mentions: np.ndarray) -> pa.Table:
    return candidates.set_column(0, "mention", pa.array(mentions, pa.int32()))


def table_candidates(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """CANDIDATES for each mention. Each distinct text of a column is looked up once."""
    parts = [CANDIDATES.empty_table()]
    for start, stop in slices(mentions):
        part = mentions[start:stop]
        layout = Layout.of(tables, part)
        texts = part["mention"].take(layout.askers).to_pylist()
        table, column = layout.table[layout.askers], layout.column[layout.askers]
        contexts = [
            *headers(tables, part, number_groups(layout.column)[1]),
            *page_texts(tables, part, number_groups(layout.table)[1]),
        ]
        rows = np.stack(
            [_fuller_names(texts, table, contexts), column, column.max() + 1 + table], 1
        )
        context_rows = Ragged(np.arange(len(rows) + 1) * 3, rows.ravel()).where(rows.ravel() >= 0)
        found = find_candidates(index, texts, contexts, context_rows)
        repeated = by_mention(found, len(texts)).take(layout.query)
        parts.append(renumbered(found.take(repeated.values), repeated.rows + start))
    return pa.concat_tables(parts)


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
    found = np.append(entities_at(urls.dictionary.to_pylist(), index), -1).astype(np.int32)
    return found[numbers(urls.indices.fill_null(-1))]


def entities_at(urls: list[str], index: Index) -> np.ndarray:
    """The entity whose id is the URL, or whose id, title or redirect is its wiki page; else -1."""
    pages = [wiki_page(url) for url in urls]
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
