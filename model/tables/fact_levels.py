"""How the cells of a row compare with a candidate's facts: its values, links and description."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, number_groups, position, subroutine
from tablelink.kb.literals import DATE, EQUAL, NEAR, NUMBER, TEXT, Literals, agreement_level
from tablelink.kb.lookup.grams import Vectors, mark, marked_weight, new_marks
from tablelink.kb.words import fold_all
from tablelink.model.tables.encoding import Cells, Encoded
from tablelink.model.tables.entity_records import Bags, Records
from tablelink.model.tables.properties import DESCRIPTION, PERIOD, TITLE

LEVELS = EQUAL + 1
# The level of a few letters that could stand for a text.
_ABBREVIATED = 3
_EVEN_IDF = np.ones(1, np.float32)
_YEARS = 1000, 2100


class Levels(NamedTuple):
    """For a candidate and a cell of its row, the agreement with each property that it has.

    Those of one mention stand together, and within them those of one cell and candidate.
    """

    candidate: np.ndarray
    cell: np.ndarray
    property: np.ndarray
    level: np.ndarray
    # The position in `Facts.texts` of the property's value that agreed best; or -1.
    fact: np.ndarray

    def where(self, keep: np.ndarray) -> "Levels":
        return Levels(*(column[keep] for column in self))


class _Texts(NamedTuple):
    """The cells, then the entities' titles, and then their facts."""

    grams: Vectors
    letters: Ragged
    literals: Literals


class _Cells(NamedTuple):
    # Weighted by IDF. The first term is that of the whole cell.
    terms: Bags
    named: Ragged
    # The standard deviation of the numbers in the cell's field, and the day that it stands for.
    spread: np.ndarray
    day: np.ndarray


class _Entities(NamedTuple):
    """Facts are positions in `_Texts`, weighted by their property. The first is the title."""

    number: np.ndarray
    facts: Bags
    links: Bags
    terms: Ragged
    is_described: np.ndarray
    # The first and last of its dates, or NaN if it has no two.
    periods: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """The cells of a slice and the facts of some of its entities, each read once."""

    texts: _Texts
    cells: _Cells
    entities: _Entities
    # By position in `texts`: that in `Facts.texts`, or -1.
    facts: np.ndarray

    @classmethod
    def of(cls, encoded: Encoded, records: Records, wanted: np.ndarray) -> Self:
        cells, entities, facts = encoded.cells, records.entities, records.facts
        is_wanted = np.bincount(wanted, minlength=len(entities.number)) > 0
        wanted, count = np.flatnonzero(is_wanted), len(cells.field)
        held = Ragged(facts.listed.offsets, np.arange(len(facts.property)))
        held = held.where(is_wanted[held.rows])
        fact_at, firsts = number_groups(listed := facts.listed.values[held.values])
        used = listed[firsts]
        written = pa.concat_arrays([entities.title.take(wanted), facts.texts.take(used)])
        folded = pa.concat_arrays([encoded.texts.folded[cells.first :], fold_all(written)])
        literals = cells.literals.then(Literals.of_texts(len(wanted)), facts.literals.take(used))

        titles = Ragged.of_lengths(is_wanted, count + np.arange(len(wanted)))
        places = titles.then(Ragged(held.offsets, count + len(wanted) + fact_at))
        kinds = np.full(len(places.values), TITLE, np.int32)
        kinds[places.values >= count + len(wanted)] = facts.property[held.values]
        days = _days(literals)
        own_days = places.mapped(days).where(~np.isnan(days)[places.values])
        first, last = -Ragged(own_days.offsets, -own_days.values).maxima(np.nan), own_days.maxima(0)
        terms = encoded.terms
        return cls(
            _Texts(Vectors.of(folded, _EVEN_IDF), Ragged.of_strings(folded), literals),
            _Cells(
                Bags(terms.offsets[cells.first :], terms.values, encoded.term_idf),
                facts.named,
                _spreads(cells),
                days[:count],
            ),
            _Entities(
                entities.number,
                Bags(places.offsets, places.values.astype(np.int32), kinds),
                entities.links,
                entities.terms,
                entities.text_words.lists.lengths + entities.kind_words.lists.lengths > 0,
                np.stack([np.where(first < last, first, np.nan), last], axis=1),
            ),
            np.concatenate([np.full(count + len(wanted), -1), used, [-1]]),
        )

    def levels(self, groups: Ragged, rows: Ragged, tried: Ragged | None = None) -> Levels:
        """Each of the entities in a row of `groups` against each of the cells in that of `rows`.

        `tried` may list, for each of those cells, the only values and links to compare it with.
        """
        facts = self.entities.facts.lists.lengths[groups.values]
        if tried is None:
            tried = Ragged(np.zeros(len(rows.values) + 1, np.int64), np.zeros(0, np.int64))
        limits = np.where(tried.lengths > 0, tried.lengths + 1, facts.max(initial=0))
        most = Ragged(rows.offsets, limits).maxima(0)[groups.rows]
        links = self.cells.named.lengths[rows.values] + 2
        room = (
            rows.lengths[groups.rows] @ np.minimum(facts, most) + groups.lengths[rows.rows] @ links
        )
        found = Levels(*np.empty((5, int(room) + 1), np.int32))
        count = _compare(
            self.texts, self.cells, self.entities, groups, rows, tried, new_marks(), found
        )
        found = Levels(*(column[:count] for column in found))
        return found._replace(fact=self.facts[found.fact])


def _days(literals: Literals) -> np.ndarray:
    """Dates and years as YYYYMMDD, and NaN for all else."""
    number = literals.number
    is_year = (literals.step == 1) & (number >= _YEARS[0]) & (number <= _YEARS[1])
    return np.where(literals.kind == DATE, number, np.where(is_year, number * 10_000, np.nan))


def _spreads(cells: Cells) -> np.ndarray:
    """The standard deviation of the numbers in each cell's field; infinite if there are few."""
    numeric = cells.literals.kind == NUMBER
    values = cells.literals.number * numeric
    counts = np.bincount(cells.field, numeric)
    means = np.bincount(cells.field, values) / counts.clip(1)
    squares = np.bincount(cells.field, numeric * np.square(values - means[cells.field]))
    return np.where(counts > 3, np.sqrt(squares / counts.clip(1)), np.inf)[cells.field]


@subroutine
def _abbreviates(letters: Ragged, short: int, long: int) -> bool:
    """Whether a few letters are some of a longer text's, from its first on: "ga" and "georgia"."""
    at, end = letters.offsets[short], letters.offsets[short + 1]
    start, stop = letters.offsets[long], letters.offsets[long + 1]
    if not (2 <= end - at <= 5 and end - at + 1 < stop - start <= 40):
        return False
    if letters.values[at] != letters.values[start] or not 97 <= letters.values[at] <= 122:
        return False
    for place in range(start, stop):
        at += at < end and letters.values[place] == letters.values[at]
    return at == end


@subroutine
def _level(texts: _Texts, cell: int, fact: int, spread: float, marks: np.ndarray) -> int:
    """The cell's grams are marked."""
    literals, letters, level, most = texts.literals, texts.letters, 0, EQUAL
    if (literals.kind[cell] != TEXT) & (literals.kind[fact] != TEXT):
        level, most = agreement_level(literals, cell, literals, fact, spread), 3
        # A long whole number may be a code with a slip in it.
        are_whole = (literals.step[cell] == 1) & (literals.step[fact] == 1)
        if level >= most or not are_whole or literals.number[cell] < 1e4:
            return level
    shared = marked_weight(texts.grams, fact, marks)
    own, theirs = shared / texts.grams.totals[cell], shared / texts.grams.totals[fact]
    # One text inside another, such as a name in a list of them, counts for nearly as much.
    graded = int((own > 0.999) & (theirs > 0.999))
    for least in (0.15, 0.33, 0.52, 0.72):
        inside = (0.85 * own * own >= least) | (0.7 * theirs * theirs >= least)
        graded += inside | (own * theirs >= least * least)
    if graded < _ABBREVIATED and _abbreviates(letters, cell, fact) | _abbreviates(
        letters, fact, cell
    ):
        graded = _ABBREVIATED
    graded = graded if graded < most else most
    return graded if graded > level else level


@subroutine
def _described(terms: Bags, cell: int, said: Ragged, entity: int) -> int:
    """A level by the share of a cell's words, weighted by IDF, that are said of an entity."""
    first, shared, total = terms.offsets[cell], 0.0, 1e-9
    for at in range(first, terms.offsets[cell + 1]):
        is_said = position(said, entity, np.int64(terms.values[at])) >= 0
        if is_said & (at == first):
            return EQUAL
        total += terms.weights[at] * (at > first)
        shared += terms.weights[at] * is_said
    share = shared / total
    return (share >= 0.1) + (share >= 0.25) + (share >= 0.5) + (share >= 0.75) + (share >= 0.99)


@subroutine
def _end(day: float) -> float:
    """The last day of a year, or a date itself."""
    return day + 1231 * (day % 10_000 == 0)


@subroutine
def _note(found: Levels, start: int, count: int, kind: int, level: int, fact: int) -> int:
    """Keeps the best level of each property, among those from `start` on, and counts all."""
    at = start
    while at < count and found.property[at] != kind:
        at += 1
    if at == count or level > found.level[at]:
        found.property[at], found.level[at], found.fact[at] = kind, level, fact
    return count + (at == count)


@bare_kernel
def _compare(
    texts: _Texts,
    cells: _Cells,
    entities: _Entities,
    groups: Ragged,
    rows: Ragged,
    tried: Ragged,
    marks: np.ndarray,
    found: Levels,
) -> np.int64:
    facts, links, count, none = entities.facts, entities.links, np.int64(0), np.int64(-1)
    for row in range(len(rows.offsets) - 1):
        for place in range(rows.offsets[row], rows.offsets[row + 1]):
            cell, is_narrowed = rows.values[place], tried.offsets[place + 1] > tried.offsets[place]
            mark(texts.grams, cell, marks, True)
            for candidate in range(groups.offsets[row], groups.offsets[row + 1]):
                entity, start = groups.values[candidate], count
                for at in range(facts.offsets[entity], facts.offsets[entity + 1]):
                    kind, fact = np.int64(facts.weights[at]), np.int64(facts.values[at])
                    is_tried = (kind == TITLE) | ~is_narrowed
                    for option in range(tried.offsets[place], tried.offsets[place + 1]):
                        is_tried |= tried.values[option] == kind
                    if is_tried:
                        level = _level(texts, cell, fact, cells.spread[cell], marks)
                        # Facts are sorted by property, so only the last level can be of this one.
                        count = _note(found, count - (count > start), count, kind, level, fact)
                for at in range(cells.named.offsets[cell], cells.named.offsets[cell + 1]):
                    named = np.int64(cells.named.values[at])
                    link = position(Ragged(links.offsets, links.values), entity, named)
                    # A cell may hold another of the entity's own names, such as a code.
                    if link >= 0 or named == entities.number[entity]:
                        kind = np.int64(links.weights[link] if link >= 0 else TITLE)
                        count = _note(found, start, count, kind, np.int64(EQUAL), none)
                found.property[count], found.fact[count] = DESCRIPTION, none
                found.level[count] = _described(cells.terms, cell, entities.terms, entity)
                count += entities.is_described[entity]
                day, first, last = (
                    cells.day[cell],
                    entities.periods[entity, 0],
                    entities.periods[entity, 1],
                )
                found.property[count], found.fact[count] = PERIOD, none
                found.level[count] = NEAR * ((first <= _end(day)) & (day <= _end(last)))
                count += (day > 0) & (first > 0)
                for at in range(start, count):
                    found.candidate[at], found.cell[at] = candidate, cell
            mark(texts.grams, cell, marks, False)
    return count
