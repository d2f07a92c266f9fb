"""Cells that hold an entity's id, URL or code, and the names beside them that this settles."""

from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.cells import Cells
from tablelink.kb.build.name_table import ALIAS
from tablelink.kb.index import Index
from tablelink.kb.lookup.identifiers import CODE, CodeColumn, identify
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.words import fold
from tablelink.model.tables.known_answers import linked_entities, wiki_page

# A cell's number in its block, and its entity or -1 for NIL, or None to leave it to the method.
Identified = dict[int, int | None]

_URL = r"^https?://\S+$"
_LONG_CODE = r"^[A-Za-z]+[-./]?\d{3}[\w./-]*$"
_LONGEST = 300
_ROW_CELLS = 40


def identified_cells(cells: Cells, wanted: np.ndarray, index: Index) -> Identified:
    """`wanted` are the cells that the user asked to link."""
    text = pc.utf8_trim_whitespace(cells.text)
    lengths = numbers(pc.binary_length(text))
    is_wanted = np.isin(np.arange(len(text)), wanted)
    filled = np.flatnonzero((cells.in_body | is_wanted) & (lengths > 0) & (lengths <= _LONGEST))
    text, column = text.take(filled), cells.columns(filled)

    def matching(pattern: str) -> np.ndarray:
        return numbers(pc.match_substring_regex(text, pattern))

    def mostly(marked: np.ndarray) -> np.ndarray:
        return (2 * np.bincount(column, marked) >= np.bincount(column))[column]

    is_code = matching(CODE) | (is_wanted[filled] & matching(r"^[a-z]{1,5}$"))
    # Among other things a number or a few capitals are not a code.
    is_code &= mostly(is_code) | (matching(r"[A-Za-z]") & matching(r"\d"))
    groups = _groups(column, is_code)
    listed = [(filled[at], text.take(at).to_pylist()) for at in groups]
    headers = cells.headers(np.array([numbered[0] for numbered, _ in listed], int))
    columns = []
    for header, (numbered, codes) in zip(headers, listed, strict=True):
        places = dict(zip(codes, numbered.tolist(), strict=True))
        confirmed = partial(_confirmed, cells, places, index)
        columns.append(CodeColumn(header, list(places), is_wanted[numbered].any(), confirmed))
    found: Identified = {}
    for (numbered, codes), entities in zip(listed, identify(index, columns), strict=True):
        # A code that no entity has may still be part of a name.
        for cell, code in zip(numbered.tolist(), codes, strict=True) if entities else ():
            found[cell] = entities[code] if entities[code] >= 0 else None
    is_url, is_page = matching(_URL), matching(r"^\S+_\S+$")
    is_page = (is_page | (mostly(is_page) & matching(r"^\S+$"))) & ~is_url
    for marked, find in ((is_url, partial(linked_entities, index=index)), (is_page, index.find)):
        at = np.flatnonzero(marked)
        texts = text.take(at).to_pylist()
        named = find(texts)
        is_article = np.array([bool(wiki_page(url)) for url in texts], bool)
        absent = is_article & np.isin(column[at], column[at][named >= 0])
        kept = (named >= 0) | absent
        found |= zip(filled[at][kept].tolist(), named[kept].tolist(), strict=True)
    if len(index.hidden):
        return {c: -1 if e is not None and index.hidden[e] else e for c, e in found.items()}
    return found


def _groups(column: np.ndarray, marked: np.ndarray) -> list[np.ndarray]:
    """The positions of each column's marked cells."""
    at = np.flatnonzero(marked)
    at = at[np.argsort(column[at], kind="stable")]
    return np.split(at, np.flatnonzero(np.diff(column[at])) + 1) if len(at) else []


def _confirmed(cells: Cells, places: dict[str, int], index: Index, found: dict[str, int]) -> int:
    count = 0
    for code, entity in found.items():
        title = set(fold(index.entity_title[entity].as_py().partition(" (")[0]).split())
        row = cells.record(places[code])[:_ROW_CELLS]
        others = (set(fold(text[:_LONGEST]).split()) for text in row if text.strip() != code)
        count += any(2 * len(title & words) > len(title | words) for words in others)
    return count


def _aliased_codes(cells: Cells, index: Index) -> Identified:
    """Cells with a code, such as a register number, that is the alias of just one entity."""
    coded = np.flatnonzero(
        cells.in_body & numbers(pc.match_substring_regex(cells.text, _LONG_CODE))
    )
    names = exact_names(index, cells.text.take(coded).to_pylist())
    names = names.where(
        (names.lengths == 1)[names.rows] & (index.name_origin[names.values] == ALIAS)
    )
    return dict(
        zip(coded[names.rows].tolist(), index.name_entity[names.values].tolist(), strict=True)
    )


def identified_answers(
    cells: Cells, mentions: pa.Table, identified: Identified, index: Index
) -> pa.Array:
    """Each mention's entity, -1 for NIL, or null where identifiers say nothing.

    An identifier also answers a name in its row, if most rows' identifiers are of their names.
    """
    answers: list[int | None] = [None] * len(mentions)
    pointing = _aliased_codes(cells, index) | identified
    if not pointing:
        return pa.array(answers, pa.int32())
    cell = cells.number(*(numbers(mentions[key]) for key in ("table", "row", "col")))
    coded = np.array(list(pointing))
    both = np.concatenate([cell.clip(0), coded])
    column, record = cells.columns(both).tolist(), cells.records(both).tolist()
    in_record = defaultdict(list)
    for at, entity in enumerate(pointing.values(), len(cell)):
        if entity is not None and entity >= 0:
            in_record[record[at]].append((column[at], entity))
    texts, beside = mentions["mention"].to_pylist(), []
    for at, number in enumerate(cell.tolist()):
        if number in identified and cells.text[number].as_py().strip() == texts[at].strip():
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
