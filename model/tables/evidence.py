"""What the model compared for a candidate, in a form that a person can check."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.kb.literals import EQUAL, NEAR, TEXT
from tablelink.kb.lookup.word_match import CANDIDATE, EXACT, GIVEN
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Facts, Records
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.layout import slices
from tablelink.model.tables.properties import BUILT_IN, DESCRIPTION, TITLE, first_link_property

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
    candidates = candidates.filter(numbers(candidates["found"]) & GIVEN == 0)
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
            compared = np.zeros(len(groups.values), CANDIDATE)
            compared["mention"], compared["entity"], compared["found"] = (
                groups.rows,
                groups.values,
                EXACT,
            )
            records = Records.of(index, encoded := Encoded.of(tables, part, index), compared)
            groups = Ragged(groups.offsets, records.entity[records.pair])
            matches = FieldMatches.of(encoded, records, groups, logits[first:last])
            for at, fact in _facts(matches, index):
                evidence[first + at].facts.append(fact)
    return evidence


def _facts(matches: FieldMatches, index: Index) -> list[tuple[int, Fact]]:
    """Each cell against the property that its column stands for, or that a rival agrees in."""
    records, levels, groups = matches.records, matches.levels, matches.groups
    cells, is_specific = matches.cells, levels.property >= len(BUILT_IN)
    is_long = Ragged.of_strings(cells.text).lengths >= _LONG_NUMBER
    least = np.where(cells.literals.kind == TEXT, NEAR, np.where(is_long, EQUAL, EQUAL + 1))
    agrees = levels.level >= np.where(is_specific, least[levels.cell], EQUAL)
    rivals, _ = number_groups(groups.rows[levels.candidate], matches.pairing)
    stands_for = matches.matched | matches.named[matches.pairing]
    shown = agrees | is_specific & (stands_for | (np.bincount(rivals, agrees) > 0)[rivals])
    # A cell is shown beside the value that it agrees with best, and else beside the description.
    best_first = np.lexsort((~stands_for, -levels.level, ~(is_specific & (levels.level >= NEAR))))
    levels = levels.where(best_first[shown[best_first]])
    names, texts = records.facts.property_names, _written(records.facts, levels.fact, index)
    places, found = cells.place[cells.field[levels.cell]].tolist(), {}
    for at, cell, kind, level, value, place in zip(
        *(column.tolist() for column in levels[:4]), texts, places, strict=True
    ):
        if (at, place) in found:
            continue
        entity = records.entities.number[groups.values[at]]
        if kind == TITLE:
            value = index.entity_title[entity].as_py()
        if value == cells.text[cell].as_py():
            level = EQUAL
        elif level == EQUAL:
            value = _equal_value(matches, index, entity, cell, kind) or value
        if value:
            agreement = AGREES if level == EQUAL else CLOSE if level >= NEAR - 1 else DIFFERS
            found[at, place] = Fact(
                place, "name" if kind == TITLE else names[kind], value, agreement
            )
    return [(at, fact) for (at, _), fact in sorted(found.items())]


def _written(facts: Facts, places: np.ndarray, index: Index) -> list[str]:
    """Facts as the KB writes them; "" for -1."""
    texts, units = (
        part.take(facts.values).to_pylist() for part in (index.value_text, index.value_unit)
    )
    written = [f"{text} {unit}".strip() for text, unit in zip(texts, units, strict=True)]
    written += [*index.entity_title.take(facts.linked).to_pylist(), ""]
    return [written[at] for at in places.tolist()]


def _equal_value(matches: FieldMatches, index: Index, entity: int, cell: int, kind: int) -> str:
    """What the cell equals, where that was found by a name or a term and not by its spelling."""
    text = matches.cells.text[cell].as_py()
    if kind == TITLE:
        return str(text)
    if kind == DESCRIPTION:
        around = rf"(?i)(?:\S+ ){{0,3}}\S*(?<!\w){re.escape(text.strip())}(?!\w)\S*(?: \S+){{0,3}}"
        found = re.search(around, index.entity_abstract[entity].as_py())
        return f"…{found[0]}…" if found else ""
    for other in matches.records.facts.named.row(cell):
        [at] = index.out_links.find(np.array([entity]), np.array([other]))
        if at >= 0 and index.out_properties[at] == kind - first_link_property(index):
            return str(index.entity_title[other].as_py())
    return ""
