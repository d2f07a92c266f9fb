"""Mentions whose entity the table itself gives away."""

import re
from collections import defaultdict
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.kb.build.name_table import ALIAS, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, find_candidates
from tablelink.kb.lookup.wiki_language import host_of, is_foreign, wikipedia_language
from tablelink.model.tables.evidence import AGREES, DIFFERS, gather_evidence
from tablelink.model.tables.layout import Layout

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
