"""What the model compared for a candidate, in a form that a person can check."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.literals import EQUAL, NEAR, TEXT
from tablelink.kb.lookup.retrieval import EXACT
from tablelink.model.tables.fact_levels import (
    BUILT_IN,
    DESCRIPTION,
    LINKED_FROM,
    TITLE,
    Comparison,
    all_property_names,
)
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.layout import Layout, number_groups, slices
from tablelink.model.tables.row_cells import RowCells

DIFFERS, CLOSE, AGREES = -1, 0, 1
# A shorter number often equals one of an entity's values by chance.
_LONG_NUMBER = 4


class Fact(NamedTuple):
    """Another cell of the mention's row, beside a value of the candidate."""

    # The cell's column, or its row where the table's entities run across.
    place: int
    property: str
    value: str
    # DIFFERS, CLOSE or AGREES.
    agreement: int


class Evidence(NamedTuple):
    # The entity's name that lookup matched, folded; "" if lookup did not find the entity.
    name: str
    is_exact: bool
    facts: list[Fact]


def gather_evidence(
    tables: pa.Table,
    mentions: pa.Table,
    candidates: pa.Table,
    listed: Ragged,
    probabilities: np.ndarray,
    index: Index,
) -> list[Evidence]:
    """For each of `listed`, which holds some entities for each mention.

    `candidates` are lookup's. `probabilities`, one for each of `listed`, show which property each
    column stands for.
    """
    found = zip(*(candidates[key].to_pylist() for key in ("mention", "entity")), strict=True)
    rows = {pair: row for row, pair in enumerate(found)}
    pairs = zip(listed.rows.tolist(), listed.values.tolist(), strict=True)
    matched = candidates.take(pa.array(map(rows.get, pairs), pa.int64()))
    names = index.name_text.take(matched["name"]).fill_null("").to_pylist()
    exact = (numbers(matched["found"].fill_null(0)) & EXACT > 0).tolist()
    evidence = [Evidence(name, is_exact, []) for name, is_exact in zip(names, exact, strict=True)]
    nil = 1 - np.bincount(listed.rows, probabilities, listed.size)[listed.rows]
    logits = np.log(probabilities.clip(1e-3) / nil.clip(1e-3)).astype(np.float32)
    for start, stop in slices(mentions):
        first, last = listed.offsets[[start, stop]]
        if first < last:
            part, groups = mentions[start:stop], listed.take(np.arange(start, stop))
            layout = Layout.of(tables, part)
            cells = RowCells.of(tables, part, layout, index)
            for at, fact in _facts(
                FieldMatches.of(index, cells, layout, groups, logits[first:last])
            ):
                evidence[first + at].facts.append(fact)
    return evidence


def _facts(matches: FieldMatches) -> list[tuple[int, Fact]]:
    """Each cell against the property that its column stands for, or that a rival agrees in."""
    comparison, levels, groups = matches.comparison, matches.levels, matches.groups
    cells, is_specific = comparison.cells, levels.property >= len(BUILT_IN)
    is_long = Ragged.of_strings(cells.text).lengths >= _LONG_NUMBER
    least = np.where(cells.literals.kind == TEXT, NEAR, np.where(is_long, EQUAL, EQUAL + 1))
    agrees = levels.level >= np.where(is_specific, least[levels.cell], EQUAL)
    rivals, _ = number_groups(groups.rows[levels.candidate], matches.pairing)
    stands_for = matches.matched | matches.named[matches.pairing]
    shown = agrees | is_specific & (stands_for | (np.bincount(rivals, agrees) > 0)[rivals])
    # A cell is shown beside the value that it agrees with best, and else beside the description.
    best_first = np.lexsort((~stands_for, -levels.level, ~(is_specific & (levels.level >= NEAR))))
    levels = levels.where(best_first[shown[best_first]])
    names, texts = all_property_names(comparison.index), comparison.fact_texts(levels.fact)
    places, found = cells.place[cells.field[levels.cell]].tolist(), {}
    for at, cell, kind, level, value, place in zip(
        *(column.tolist() for column in levels[:4]), texts, places, strict=True
    ):
        if (at, place) in found:
            continue
        if value == cells.text[cell].as_py():
            level = EQUAL
        elif level == EQUAL:
            value = _equal_value(comparison, groups.values[at], cell, kind) or value
        if value:
            agreement = AGREES if level == EQUAL else CLOSE if level >= NEAR - 1 else DIFFERS
            found[at, place] = Fact(
                place, "name" if kind == TITLE else names[kind], value, agreement
            )
    return [(at, fact) for (at, _), fact in sorted(found.items())]


def _equal_value(comparison: Comparison, entity: int, cell: int, kind: int) -> str:
    """What the cell equals, where that was found by a name or a term and not by its spelling."""
    index, text = comparison.index, comparison.cells.text[cell].as_py()
    if kind == TITLE:
        return str(text)
    if kind == DESCRIPTION:
        around = rf"(?i)(?:\S+ ){{0,3}}\S*(?<!\w){re.escape(text.strip())}(?!\w)\S*(?: \S+){{0,3}}"
        found = re.search(around, index.entity_abstract[entity].as_py())
        return f"…{found[0]}…" if found else ""
    link = kind - len(BUILT_IN) - len(index.value_property_names)
    for other in comparison.named.row(cell) if link >= 0 or kind == LINKED_FROM else ():
        links = index.in_links if kind == LINKED_FROM else index.out_links
        [at] = links.find(np.array([entity]), np.array([other]))
        if at >= 0 and (kind == LINKED_FROM or index.out_properties[at] == link):
            return str(index.entity_title[other].as_py())
    return ""
