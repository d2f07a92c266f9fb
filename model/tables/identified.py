"""Cells that hold an entity's id, URL or code, and the names beside them that this settles."""

from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.corpus.cells import (
    CAPITAL,
    COLON,
    COMMA,
    DIGIT,
    SIGN,
    SMALL,
    SPACE,
    UNDERSCORE,
    WIDE,
    Cells,
    matching,
)
from tablelink.kb.build.name_table import ALIAS
from tablelink.kb.index import Index
from tablelink.kb.lookup.identifiers import CODE, CodeColumn, has_identifiers, identify
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.words import fold
from tablelink.model.tables.contradictions import contradicted
from tablelink.model.tables.known_answers import linked_entities, wiki_page

_URL = r"^https?://\S+$"
_PAGE = r"^\S+_\S+$"
_LONG_CODE = r"^[A-Za-z]+[-./]?\d{3}[\w./-]*$"
_LONGEST = 300
_ROW_CELLS = 40
# Plain numbers are the table's own if their rows contradict more than this share of them.
_MOST_CONTRADICTED = 0.05


class Identified(NamedTuple):
    """By the cells' numbers in their block."""

    # The entity or -1 for NIL, or None to leave it to the method. Such a cell is one mention.
    cells: dict[int, int | None]
    # The entity of a code, such as a register number, that is the alias of just one.
    aliases: dict[int, int]


def identified_cells(cells: Cells, wanted: np.ndarray, index: Index) -> Identified:
    """`wanted` are the cells that the user asked to link."""
    is_wanted = np.zeros(len(cells.text) + 1, bool)
    is_wanted[wanted] = True
    is_filled = (cells.in_body | is_wanted[:-1]) & (cells.lengths > 0) & (cells.lengths <= _LONGEST)
    found = _coded(cells, is_filled, is_wanted, index) if has_identifiers(index) else {}
    found |= _pages(cells, is_filled, index)
    if len(index.hidden):
        found = {c: -1 if e is not None and index.hidden[e] else e for c, e in found.items()}
    return Identified(found, _aliased_codes(cells, index))


def _matching(cells: Cells, chosen: np.ndarray, may_match: np.ndarray, pattern: str) -> np.ndarray:
    """Which of the chosen cells match. `may_match` has a mark for each cell of the block."""
    found: np.ndarray = may_match[chosen]
    if found.any():
        found[found] = matching(cells.text.take(chosen[found]), pattern)
    return found


def _mostly(column: np.ndarray, marked: np.ndarray) -> np.ndarray:
    return np.asarray((2 * np.bincount(column, marked) >= np.bincount(column))[column])


def _coded(
    cells: Cells, is_filled: np.ndarray, is_wanted: np.ndarray, index: Index
) -> dict[int, int | None]:
    filled, having = is_filled.nonzero()[0], cells.having
    may_be_code = having(0, SPACE | SMALL) | having(DIGIT, SPACE) | having(DIGIT, CAPITAL | WIDE)
    may_be_code |= having(UNDERSCORE, SPACE) | having(COLON, SPACE)
    is_code = _matching(cells, filled, may_be_code & having(0, COMMA), CODE)
    is_code |= _matching(cells, filled, is_wanted[:-1] & (cells.lengths < 6), "^[a-z]+$")
    if not is_code.any():
        return {}
    column, kinds = cells.columns(filled), cells.kinds[filled]
    # Among other things a number or a few capitals are not a code.
    is_code &= _mostly(column, is_code) | ((kinds & (CAPITAL | SMALL) > 0) & (kinds & DIGIT > 0))
    at = is_code.nonzero()[0]
    at = at[column[at].argsort(kind="stable")]
    starts = np.flatnonzero(np.diff(column[at], prepend=-1))
    coded, texts = filled[at], cells.text.take(filled[at]).to_pylist()
    runs = [slice(*run) for run in pairwise([*starts.tolist(), len(at)])]
    columns = [
        CodeColumn(
            header,
            list(dict.fromkeys(texts[run])),
            bool(is_wanted[coded[run]].any()),
            partial(_confirmed, cells, texts[run], coded[run], index),
        )
        for header, run in zip(cells.headers(coded[starts]), runs, strict=True)
    ]
    found: dict[int, int | None] = {}
    for run, identifiers in zip(runs, identify(index, columns), strict=True):
        if identifiers:
            entity = np.array([identifiers.entities[code] for code in texts[run]])
            known, is_wrong = entity >= 0, np.zeros(len(entity), bool)
            by_chance = identifiers.may_be_chance
            is_wrong[known] = contradicted(
                cells, coded[run][known], entity[known], by_chance, index
            )
            if not by_chance or is_wrong.sum() <= _MOST_CONTRADICTED * known.sum():
                # A code that no entity has may still be part of a name.
                kept = known & ~is_wrong
                found |= dict.fromkeys(coded[run].tolist())
                found |= zip(coded[run][kept].tolist(), entity[kept].tolist(), strict=True)
    return found


def _pages(cells: Cells, is_filled: np.ndarray, index: Index) -> dict[int, int | None]:
    """Cells that hold a URL, or an id such as "New_York"."""
    may_be_url, may_be_page = cells.having(COLON | SMALL, SPACE), cells.having(UNDERSCORE, SPACE)
    if not (is_filled & (may_be_url | may_be_page)).any():
        return {}
    filled = is_filled.nonzero()[0]
    is_url = _matching(cells, filled, may_be_url, _URL)
    is_page, column = _matching(cells, filled, may_be_page, _PAGE), cells.columns(filled)
    is_page = (is_page | (_mostly(column, is_page) & cells.having(0, SPACE)[filled])) & ~is_url
    found: dict[int, int | None] = {}
    for marked, find in ((is_url, partial(linked_entities, index=index)), (is_page, index.find)):
        if len(at := marked.nonzero()[0]):
            texts = cells.text.take(filled[at]).to_pylist()
            named = find(texts)
            is_article = np.array([bool(wiki_page(url)) for url in texts], bool)
            kept = (named >= 0) | (is_article & np.isin(column[at], column[at][named >= 0]))
            found |= zip(filled[at][kept].tolist(), named[kept].tolist(), strict=True)
    return found


def _confirmed(
    cells: Cells, codes: list[str], coded: np.ndarray, index: Index, found: dict[str, int]
) -> int:
    places = dict(zip(codes, coded.tolist(), strict=True))
    rows = cells.beside(np.array([places[code] for code in found]), _ROW_CELLS)
    texts, count = cells.text.take(rows.values).to_pylist(), 0
    titles = index.entity_title.take(list(found.values())).to_pylist()
    for code, title, ends in zip(found, titles, pairwise(rows.offsets.tolist()), strict=True):
        name = set(fold(title.partition(" (")[0]).split())
        others = (set(fold(t[:_LONGEST]).split()) for t in texts[slice(*ends)] if t != code)
        count += any(2 * len(name & words) > len(name | words) for words in others)
    return count


def _aliased_codes(cells: Cells, index: Index) -> dict[int, int]:
    is_lettered = cells.in_body & (cells.kinds & (CAPITAL | SMALL) > 0) & (cells.lengths > 3)
    coded = (is_lettered & cells.having(DIGIT, SPACE | WIDE | SIGN)).nonzero()[0]
    if not (len(coded) and len(coded := coded[matching(cells.text.take(coded), _LONG_CODE)])):
        return {}
    names = exact_names(index, cells.text.take(coded))
    is_sole = (names.lengths == 1)[names.rows] & (index.name_origin[names.values] == ALIAS)
    names = names.where(is_sole)
    entities = index.name_entity[names.values]
    return dict(zip(coded[names.rows].tolist(), entities.tolist(), strict=True))


def identified_answers(
    cells: Cells, mentions: pa.Table, found: Identified, index: Index
) -> pa.Array:
    """Each mention's entity, -1 for NIL, or null where identifiers say nothing.

    An identifier also answers a name in its row, if most rows' identifiers are of their names.
    """
    identified, pointing = found.cells, found.aliases | found.cells
    if not pointing:
        return pa.nulls(len(mentions), pa.int32())
    answers: list[int | None] = [None] * len(mentions)
    cell = cells.at(mentions)
    coded = np.array(list(pointing))
    both = np.concatenate([cell.clip(0), coded])
    column, record = cells.columns(both).tolist(), cells.records(both).tolist()
    in_record = defaultdict(list)
    for at, entity in enumerate(pointing.values(), len(cell)):
        if entity is not None and entity >= 0:
            in_record[record[at]].append((column[at], entity))
    near = np.isin(record[: len(cell)], record[len(cell) :]).nonzero()[0]
    named = zip(near.tolist(), mentions["mention"].take(near).to_pylist(), strict=True)
    texts, beside = dict(named), []
    written = cells.text.take(cell[near].clip(0)).to_pylist()
    for at, number, text in zip(texts, cell[near].tolist(), written, strict=True):
        if number in identified and text.strip() == texts[at].strip():
            answers[at] = identified[number]
        elif number >= 0 and record[at] in in_record:
            beside.append(at)
    names: Ragged = exact_names(index, [texts[at] for at in beside]).mapped(index.name_entity)
    pairs = [
        (at, (column[at], coding), entity, entity in names.row(n))
        for n, at in enumerate(beside)
        for coding, entity in in_record[record[at]]
        if len(names.row(n)) and coding != column[at]
    ]
    margins = Counter[tuple[int, int]]()
    for _, columns, _, agrees in pairs:
        margins[columns] += 1 if agrees else -1
    for at, columns, entity, agrees in pairs:
        if agrees and margins[columns] > 0:
            answers[at] = entity
    return pa.array(answers, pa.int32())
