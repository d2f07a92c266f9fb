"""Mentions whose entity the table itself gives away."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.kb.build.name_table import ALIAS, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, find_candidates
from tablelink.kb.lookup.wiki_language import is_foreign, is_own_wiki
from tablelink.kb.summaries.traits import has_urls
from tablelink.model.tables.evidence import AGREES, DIFFERS, gather_evidence
from tablelink.model.tables.layout import Layout

# The least `match` at which a text reads as a name of the entity.
_FITS = 0.6
_WIKIDATA = re.compile(r"https?://(?:www|m)\.wikidata\.org/(?:wiki|entity)/(Q\d+)")
_ITEM_IDS = ("", "http://www.wikidata.org/entity/")


def hyperlinked(mentions: pa.Table, index: Index) -> np.ndarray:
    """The entity that each mention's hyperlink points to, or -1."""
    if mentions["href"].null_count == len(mentions):
        return np.full(len(mentions), -1, np.int32)
    urls = whole(mentions["href"]).dictionary_encode()
    found = np.append(linked_entities(urls.dictionary.to_pylist(), index), -1).astype(np.int32)
    return found[numbers(urls.indices.fill_null(-1))]


def linked_entities(urls: list[str], index: Index) -> np.ndarray:
    """As `entities_at`, for the wikis that the KB's names are from.

    On any other, the same page name may be quite another thing.
    """
    found = _entities(urls, _pages(urls, lambda site: is_own_wiki(site, index)), index)
    items = {
        at: item[1]
        for at, url in enumerate(urls)
        if "wikidata" in url and (item := _WIKIDATA.fullmatch(url))
    }
    for prefix in _ITEM_IDS if items else ():
        at = list(items)
        found[at] = np.maximum(found[at], index.find([prefix + item for item in items.values()]))
    return _visible(found, index)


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


def without_refuted_pins(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """Unpins where a correction may have been meant for a namesake, and the row's facts say so.

    The mention's `line` is then negative.
    """
    if "basis" not in mentions.column_names:
        return mentions
    basis = numbers(mentions["basis"].fill_null(Basis.SURE))
    unsure = numbers(mentions["pinned"].is_valid()) & ~np.isin(basis, [Basis.SURE, Basis.PART])
    if not unsure.any():
        return mentions
    table = numbers(mentions["table"])
    kept = np.flatnonzero(np.isin(table, table[unsure]))
    part, is_unsure = mentions.take(kept), unsure[kept]
    query, answers = Layout.of(tables, part).query.tolist(), index.find(part["pinned"].to_pylist())
    doubted = set(
        zip(np.compress(is_unsure, query).tolist(), answers[is_unsure].tolist(), strict=True)
    )
    pinned = defaultdict(list)
    for name, entity in doubted:
        pinned[name].append(entity)
    fits = _fits(tables, part, [pinned[name] for name in query], index)
    # The names and answers for which the column has a row that the correction may have left.
    has_other_row = {
        (name, entity)
        for at, name in enumerate(query)
        for entity in pinned[name]
        if not (is_unsure[at] and answers[at] == entity) and not _refutes(fits[at], entity)
    }
    refuted = np.zeros(len(mentions), bool)
    for at in np.flatnonzero(is_unsure):
        may_be_another = basis[kept[at]] == Basis.NAME or (query[at], answers[at]) in has_other_row
        refuted[kept[at]] = may_be_another and _refutes(fits[at], answers[at])
    columns = {"pinned": None, "line": pc.negate(mentions["line"])}
    for name, value in columns.items():
        changed = pc.if_else(refuted, value, mentions[name])
        mentions = mentions.set_column(mentions.column_names.index(name), name, changed)
    return mentions


def _fits(
    tables: pa.Table, mentions: pa.Table, answers: list[list[int]], index: Index
) -> list[dict[int, set[int]]]:
    """How each mention's row agrees with these answers, and with each entity that has its name."""
    found = find_candidates(index, mentions["mention"].to_pylist())
    found = found.filter(pc.greater(found["prior"], 0))
    priors = [{entity: 0.0 for entity in own if entity >= 0} for own in answers]
    for row in found.select(["mention", "entity", "prior"]).to_pylist():
        priors[row["mention"]][row["entity"]] = row["prior"]
    entities = np.array([entity for own in priors for entity in own], np.int32)
    listed = Ragged.of_lengths(np.array(list(map(len, priors))), entities)
    # A name alone leaves a fair chance of NIL.
    chances = np.array([prior for own in priors for prior in own.values()]) / 2
    evidence = iter(gather_evidence(tables, mentions, found, listed, chances, index))
    return [{e: {fact.agreement for fact in next(evidence).facts} for e in own} for own in priors]


def _refutes(fits: dict[int, set[int]], answer: int) -> bool:
    """NIL is refuted by an entity that fits the row, and an entity by a fact that differs."""
    has_rival = any(AGREES in own and DIFFERS not in own for own in fits.values())
    if answer < 0:
        return has_rival
    return DIFFERS in fits[answer] and (has_rival or AGREES not in fits[answer])


def entities_at(urls: list[str], index: Index) -> np.ndarray:
    """The entity whose id is the URL, or whose id, title or redirect is its wiki page; else -1."""
    pages = _pages(urls, lambda site: not is_foreign(site, index))
    return _visible(_entities(urls, pages, index), index)


def _pages(urls: list[str], is_trusted: Callable[[str], bool]) -> list[str]:
    """Each URL's wiki page, or "". Few sites have many URLs, so each is judged once."""
    parts = [url.partition("/wiki/") for url in urls]
    trusted = {site for site in {site for site, _, _ in parts} if is_trusted(f"{site}/")}
    return [
        "" if site not in trusted or "#" in page or "?" in page else _unquoted(page)
        for site, _, page in parts
    ]


def _entities(urls: list[str], pages: list[str], index: Index) -> np.ndarray:
    # The page "1984" is not about a catalogue's entity number 1984.
    found = index.find(["" if page.isdecimal() else page for page in pages])
    if _has_urls(index):
        found = np.maximum(found, index.find(urls))
    if unknown := [at for at in (found < 0).nonzero()[0].tolist() if pages[at]]:
        named = exact_names(index, [pages[at] for at in unknown])
        named = named.where(index.name_origin[named.values] & (TITLE | ALIAS) > 0)
        sole = named.where((named.lengths == 1)[named.rows])
        found[np.take(unknown, sole.rows)] = index.name_entity[sole.values]
    return found


@lru_cache(maxsize=4)
def _has_urls(index: Index) -> bool:
    return bool(has_urls(index)[0][0])


def _unquoted(page: str) -> str:
    return unquote(page) if "%" in page else page


def _visible(entities: np.ndarray, index: Index) -> np.ndarray:
    return np.where(index.hidden[entities], -1, entities) if len(index.hidden) else entities


def wiki_page(url: str) -> str:
    """A link to a section is to something less than the page's subject, so it names no page."""
    _, wiki, page = url.partition("/wiki/")
    return unquote(page) if wiki and "#" not in page and "?" not in page else ""
