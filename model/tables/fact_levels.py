"""How the cells of a row compare with a candidate's facts: its values, links and description."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, bare_kernel, kernel, numbers, position
from tablelink.kb.index import Index
from tablelink.kb.literals import EQUAL, NEAR, NUMBER, TEXT, Literals, agreement_level
from tablelink.kb.lookup.grams import Vectors, mark, marked_weight, new_marks
from tablelink.kb.lookup.retrieval import folded_names
from tablelink.kb.words import fold_all
from tablelink.model.tables.layout import number_groups
from tablelink.model.tables.row_cells import RowCells

LEVELS = EQUAL + 1
# Every KB has these properties. Those of its values follow, and then those of its links.
BUILT_IN = ("title", "description", "linked from")
TITLE, DESCRIPTION, LINKED_FROM = range(len(BUILT_IN))
# Past this many, an entity's links are compared with a cell by exact name alone.
_LINKS_READ = 48
# Past this many, its values count only as terms of its description.
_VALUES_READ = 256
_NAMED_PER_CELL = 8
_ABBREVIATED = 3


@lru_cache(maxsize=4)
def all_property_names(index: Index, labelled: bool = True) -> list[str]:
    """By the numbers that properties have here. One such as P17 goes by its label if `labelled`."""
    links = [name or "links" for name in index.property_names.to_pylist()]
    labels = index.info.get("property_labels", {}) if labelled else {}
    return [labels.get(n, n) for n in (*BUILT_IN, *index.value_property_names.to_pylist(), *links)]


class _Texts(NamedTuple):
    grams: Vectors
    letters: Ragged
    literals: Literals

    @classmethod
    def of(cls, folded: pa.Array, literals: Literals, index: Index) -> "_Texts":
        grams = Vectors.of(folded, index.gram_idf)
        return cls(grams, Ragged.of_strings(folded), literals)


class _Facts(NamedTuple):
    """Each entity's facts as positions in `texts`, sorted by property."""

    listed: Ragged
    property: np.ndarray
    texts: _Texts


class Levels(NamedTuple):
    """For a candidate and a cell of its row, the agreement with each property that it has."""

    candidate: np.ndarray
    cell: np.ndarray
    property: np.ndarray
    level: np.ndarray
    # Which of the property's values agreed best, for `Comparison.fact_texts`; -1 for none.
    fact: np.ndarray

    def where(self, keep: np.ndarray) -> "Levels":
        return Levels(*(column[keep] for column in self))


@dataclass(frozen=True)
class Comparison:
    """The cells of a slice and the facts of some entities, each read once."""

    index: Index
    cells: RowCells
    # Sorted.
    entities: np.ndarray
    facts: _Facts
    # The numbers of the values, and then of the entities whose titles, that are `facts.texts`.
    values: np.ndarray
    titled: np.ndarray
    cell_texts: _Texts
    # By cell: the entities that it names, the IDF of its terms, and its column's spread.
    named: Ragged
    term_idf: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, index: Index, cells: RowCells, entities: np.ndarray) -> Self:
        entities = np.unique(entities)
        held = index.values.places(entities)
        held = held.where(~index.is_added_property[index.value_properties[held.values]])
        held = held.take(np.arange(held.size), _VALUES_READ)
        values, value_at = np.unique(index.values.values[held.values], return_inverse=True)
        links = index.out_links.places(entities)
        has_name = numbers(pc.binary_length(index.property_names)) > 0
        links = links.where(has_name[index.out_properties[links.values]])
        links = links.take(np.arange(links.size), _LINKS_READ)
        titled, title_at = np.unique(
            np.append(entities, index.out_links.values[links.values]), return_inverse=True
        )
        owner = np.concatenate([held.rows, np.arange(len(entities)), links.rows])
        kinds = np.concatenate(
            [
                index.value_properties[held.values] + len(BUILT_IN),
                np.full(len(entities), TITLE),
                index.out_properties[links.values] + _first_link(index),
            ]
        )
        order = np.lexsort((kinds, owner))
        listed = Ragged.of_lengths(
            np.bincount(owner, minlength=len(entities)),
            np.append(value_at, title_at + len(values))[order],
        )
        titles = fold_all(index.entity_title.take(titled))
        folded = pa.concat_arrays([index.value_folded.take(values), titles])
        literals = Literals(*(np.pad(c, (0, len(titled))) for c in index.literals.take(values)))
        texts = _Texts.of(folded, literals, index)
        named = folded_names(index, cells.folded).mapped(index.name_entity)
        named = named.where((cells.literals.kind == TEXT)[named.rows]).distinct(_NAMED_PER_CELL)
        return cls(
            index,
            cells,
            entities,
            _Facts(listed, kinds[order].astype(np.int32), texts),
            values,
            titled,
            _Texts.of(cells.folded, cells.literals, index),
            named,
            index.entities_by_term.idf(cells.term_counts),
            _spreads(cells),
        )

    def costs(self, mentions: np.ndarray, entities: np.ndarray) -> np.ndarray:
        """How many comparisons each of these candidates takes."""
        facts = self.facts.listed.lengths_at(np.searchsorted(self.entities, entities))
        return self.cells.of_mention.lengths_at(mentions) * facts

    def levels(self, mentions: np.ndarray, entities: np.ndarray) -> Levels:
        """Each of these entities, a candidate, against the row of its mention."""
        index, rows = self.index, self.cells.of_mention.take(mentions)
        candidate, cell = rows.rows, rows.values
        entity = entities[candidate]
        places = np.searchsorted(self.entities, entities)[candidate]
        named, out = self.named.take(cell), index.out_links
        links = out.find(entity[named.rows], named.values)
        linked = named.where(links >= 0)
        linked = Ragged(
            linked.offsets, index.out_properties[links[links >= 0]] + _first_link(index)
        )
        # A cell may hold another of the entity's own names, such as a code.
        itself = named.where(named.values == entity[named.rows])
        linked = linked.then(Ragged(itself.offsets, np.full_like(itself.values, TITLE)))
        backward = index.in_links.find(entity[named.rows], named.values) >= 0
        described = _term_levels(self.cells.terms, self.term_idf, cell, index.entity_terms, entity)
        has_text = index.text_words.lengths_at(entity) + index.kind_words.lengths_at(entity) > 0
        cited = np.bincount(named.rows, backward, len(cell)) > 0
        could_be_cited = (named.lengths > 0) & (index.in_links.lengths_at(entity) > 0)
        built_in = np.stack(
            [np.where(has_text, described, -1), np.where(could_be_cited, EQUAL * cited, -1)], axis=1
        )
        room = len(linked.values) + (self.facts.listed.lengths_at(places) + 2).sum()
        pairs, unused, kinds = np.empty((3, room), np.int32)
        found = Levels(pairs, unused, kinds, np.empty(room, np.int8), np.full(room, -1, np.int32))
        texts, facts = self.cell_texts, self.facts
        count = _compare(
            texts, self.spread, cell, facts, places, linked, built_in, new_marks(), found
        )
        pair = pairs[:count]
        return Levels(candidate[pair], cell[pair], *(column[:count] for column in found[2:]))

    def displaced(self, levels: Levels, size: int) -> np.ndarray:
        """By candidate: the cells that name another such thing as one of its links leads to.

        "Colombia" is the country of other towns, so it speaks against one in another country,
        whatever its header and however short its table.
        """
        index = self.index
        slots, firsts = number_groups(levels.candidate, levels.cell)
        unrelated = (np.bincount(slots, levels.level > 2) == 0)[slots]
        at = np.flatnonzero(unrelated & (levels.property >= _first_link(index)))
        named = self.named.take(levels.cell[at], 2)
        as_object = 2 * (levels.property[at][named.rows] - _first_link(index)) + 1
        roles = index.roles.take(named.values)
        in_role = roles.rows[roles.values == as_object[roles.rows]]
        cells = firsts[np.unique(slots[at][named.rows[in_role]])]
        return np.bincount(levels.candidate[cells], minlength=size)

    def fact_texts(self, facts: np.ndarray) -> list[str]:
        """As the KB writes them; "" for -1."""
        index = self.index
        units = index.value_unit.take(self.values)
        valued = pc.binary_join_element_wise(
            index.value_text.take(self.values), units, pa.scalar(" ", units.type)
        )
        texts = pa.concat_arrays([valued, index.entity_title.take(self.titled)])
        found = texts.take(pa.array(facts, mask=facts < 0)).fill_null("")
        return list(pc.utf8_trim_whitespace(found).to_pylist())


def _first_link(index: Index) -> int:
    return len(BUILT_IN) + len(index.value_property_names)


def _spreads(cells: RowCells) -> np.ndarray:
    """The standard deviation of the numbers in each cell's field; infinite if there are few."""
    numeric = cells.literals.kind == NUMBER
    values = cells.literals.number * numeric
    counts = np.bincount(cells.field, numeric)
    means = np.bincount(cells.field, values) / counts.clip(1)
    squares = np.bincount(cells.field, numeric * np.square(values - means[cells.field]))
    return np.where(counts > 3, np.sqrt(squares / counts.clip(1)), np.inf)[cells.field]


@kernel
def _term_levels(
    terms: Ragged, idf: np.ndarray, cells: np.ndarray, described: Ragged, entities: np.ndarray
) -> np.ndarray:
    """By the share of each cell's words, weighted by IDF, that are said of its entity."""
    levels = np.zeros(len(cells), np.int64)
    for pair in range(len(cells)):
        first, last = terms.offsets[cells[pair]], terms.offsets[cells[pair] + 1]
        # The first term is the whole cell.
        if position(described, entities[pair], terms.values[first]) >= 0:
            levels[pair] = EQUAL
            continue
        shared, total = 0.0, 1e-9
        for at in range(first + 1, last):
            total += idf[at]
            shared += idf[at] * (position(described, entities[pair], terms.values[at]) >= 0)
        for least in (0.1, 0.25, 0.5, 0.75, 0.99):
            levels[pair] += shared / total >= least
    return levels


@bare_kernel
def _abbreviates(short: np.ndarray, long: np.ndarray) -> bool:
    """Whether a few letters are some of a longer text's, from its first on: "ga" and "georgia"."""
    if not 2 <= len(short) <= 5 or len(long) <= len(short) + 1 or len(long) > 40:
        return False
    if short[0] != long[0] or not 97 <= short[0] <= 122:
        return False
    found = 0
    for letter in long:
        found += found < len(short) and letter == short[found]
    return found == len(short)


@bare_kernel
def _level(
    cells: _Texts, cell: int, facts: _Texts, fact: int, spread: float, marks: np.ndarray
) -> int:
    """The cell's grams are marked."""
    left, right = cells.literals, facts.literals
    level, most = 0, EQUAL
    if left.kind[cell] != TEXT and right.kind[fact] != TEXT:
        level = agreement_level(left, cell, right, fact, spread)
        # A long whole number may be a code with a slip in it.
        if level >= 3 or left.step[cell] != 1 or right.step[fact] != 1 or left.number[cell] < 1e4:
            return level
        most = 3
    shared = marked_weight(facts.grams, fact, marks)
    own, theirs = shared / cells.grams.totals[cell], shared / facts.grams.totals[fact]
    written = cells.letters.values[cells.letters.offsets[cell] : cells.letters.offsets[cell + 1]]
    stored = facts.letters.values[facts.letters.offsets[fact] : facts.letters.offsets[fact + 1]]
    if _abbreviates(written, stored) or _abbreviates(stored, written):
        level = max(level, _ABBREVIATED)
    if min(own, theirs) > 0.999 and len(written) == len(stored):
        return max(level, most)
    # One text inside another, such as a name in a list of them, counts for nearly as much.
    similarity = max(np.sqrt(own * theirs), 0.85 * own * own, 0.7 * theirs * theirs)
    graded = (similarity >= 0.12) + (similarity >= 0.3) + (similarity >= 0.5)
    return max(level, min(most, NEAR if similarity >= 0.72 else graded))


@bare_kernel
def _compare(
    texts: _Texts,
    spread: np.ndarray,
    cells: np.ndarray,
    facts: _Facts,
    entities: np.ndarray,
    linked: Ragged,
    built_in: np.ndarray,
    marks: np.ndarray,
    found: Levels,
) -> int:
    """Fill and count `found`, whose candidates are then positions of pairs of a cell and an entity.

    `linked` has the properties by which each pair's entity links to one that its cell names, and
    `built_in` its levels for DESCRIPTION and LINKED_FROM, or -1.
    """
    offsets = facts.listed.offsets
    pairs, _, kinds, levels, best = found
    count = 0
    for pair, cell in enumerate(cells):
        start = count
        mark(texts.grams, cell, marks, 1)
        for at in range(offsets[entities[pair]], offsets[entities[pair] + 1]):
            fact = facts.listed.values[at]
            level = _level(texts, cell, facts.texts, fact, spread[cell], marks)
            if count == start or kinds[count - 1] != facts.property[at]:
                kinds[count], levels[count], best[count] = facts.property[at], level, fact
                count += 1
            elif level > levels[count - 1]:
                levels[count - 1], best[count - 1] = level, fact
        mark(texts.grams, cell, marks, 0)
        for kind in linked.values[linked.offsets[pair] : linked.offsets[pair + 1]]:
            at = start
            while at < count and kinds[at] != kind:
                at += 1
            kinds[at], levels[at] = kind, EQUAL
            count = max(count, at + 1)
        for at in range(2):
            kinds[count], levels[count] = DESCRIPTION + at, built_in[pair, at]
            count += built_in[pair, at] >= 0
        pairs[start:count] = pair
    return count
