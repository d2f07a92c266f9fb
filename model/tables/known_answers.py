"""Mentions whose entity the table itself gives away."""

import re
from collections import defaultdict
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, whole
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.kb.build.name_table import ALIAS, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, find_candidates
from tablelink.kb.lookup.wiki_language import host_of, is_foreign, wikipedia_language

# The least `match` at which a text reads as a name of the entity.
_FITS = 0.6
_WIKIDATA = re.compile(r"https?://(?:www|m)\.wikidata\.org/(?:wiki|entity)/(Q\d+)")
_ITEM_IDS = ("", "http://www.wikidata.org/entity/")


def hyperlinked(mentions: pa.Table, index: Index) -> np.ndarray:
    """The entity that each mention's hyperlink points to, or -1."""
    urls = whole(mentions["href"]).dictionary_encode()
    found = np.append(linked_entities(urls.dictionary.to_pylist(), index), -1).astype(np.int32)
    return found[numbers(urls.indices.fill_null(-1))]


def linked_entities(urls: list[str], index: Index) -> np.ndarray:
    """As `entities_at`, for the wikis that the KB's names are from.

    On any other, the same page name may be quite another thing.
    """
    if not urls:
        return np.zeros(0, np.int32)
    own = index.store.info.get("wikis", {})
    pages = [wiki_page(u) if wikipedia_language(u) or host_of(u) in own else "" for u in urls]
    items = [item[1] if (item := _WIKIDATA.fullmatch(url)) else "" for url in urls]
    found = [index.find([prefix + item if item else "" for item in items]) for prefix in _ITEM_IDS]
    return _visible(np.max([entities_at(urls, index, pages), *found], axis=0), index)


def without_shifted_pins(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """Unpins where a correction gave only a row and column, and rows seem to have moved since.

    That is where lookup does not lead from the cell to the entity, but does from another cell of
    the column that has no correction to that entity.
    """
    if "basis" not in mentions.column_names:
        return mentions
    unsure = np.flatnonzero(numbers(mentions["basis"].fill_null(Basis.SURE)) == Basis.NUMBERS)
    pins = mentions.take(unsure).select(["table", "col", "row", "pinned"]).to_pylist()
    columns = defaultdict(list)
    for at, pin, entity in zip(unsure, pins, index.find([p["pinned"] for p in pins]), strict=True):
        if entity >= 0:
            columns[pin["table"], pin["col"]].append((at, pin["row"], entity))
    shifted = np.zeros(len(mentions), bool)
    for (table, col), listed in columns.items():
        texts = [row[col] for row in tables["grid"][table].as_py()]
        found = find_candidates(index, texts)
        row_of, entity_of, match = (numbers(found[key]) for key in ("mention", "entity", "match"))
        for at, row, entity in listed:
            rows = row_of[entity_of == entity]
            fit = match[entity_of == entity]
            rivals = ~np.isin(rows, [r for _, r, e in listed if e == entity])
            own = fit[rows == row].max(initial=0)
            shifted[at] = own < _FITS <= fit[rivals].max(initial=0)
    for name in ("pinned", "line"):
        cleared = pc.if_else(shifted, None, mentions[name])
        mentions = mentions.set_column(mentions.column_names.index(name), name, cleared)
    return mentions


def entities_at(urls: list[str], index: Index, pages: list[str] | None = None) -> np.ndarray:
    """The entity whose id is the URL, or whose id, title or redirect is its wiki page; else -1."""
    pages = pages or [wiki_page(url) for url in urls]
    pages = ["" if is_foreign(url, index) else page for url, page in zip(urls, pages, strict=True)]
    # The page "1984" is not about a catalogue's entity number 1984.
    found = np.maximum(index.find(urls), index.find([p * (not p.isdecimal()) for p in pages]))
    named = exact_names(index, pages)
    named = named.where(index.name_origin[named.values] & (TITLE | ALIAS) > 0)
    sole = named.where(((named.lengths == 1) & (found < 0))[named.rows])
    found[sole.rows] = index.name_entity[sole.values]
    return _visible(found, index)


def _visible(entities: np.ndarray, index: Index) -> np.ndarray:
    return np.where(index.hidden[entities], -1, entities) if len(index.hidden) else entities


def wiki_page(url: str) -> str:
    """A link to a section is to something less than the page's subject, so it names no page."""
    _, wiki, page = url.partition("/wiki/")
    return unquote(page) if wiki and "#" not in page and "?" not in page else ""
