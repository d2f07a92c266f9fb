"""The KB property, and the conversion to its unit, of a column of numbers, dates or codes."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import kernel
from tablelink.kb.literals import DATE, NEAR, NUMBER, TEXT, Literals, agreement_level, si_unit
from tablelink.knowledge.columns.column_types import column_type
from tablelink.knowledge.columns.linked_tables import Cell, Column, LinkedTable
from tablelink.knowledge.columns.relations import MOST_SUBJECTS, key_column
from tablelink.knowledge.columns.value_columns import ValueColumn
from tablelink.knowledge.columns.value_properties import ValueProperty, unitless, value_properties
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, AS_NUMBER
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.literal_values import code_key

_LEAST_CONFIDENCE = 0.25
# Numbers within this factor of each other measure the same thing, if perhaps in another year.
CLOSE = 1.15
# The levels of agreement of such numbers, and of two dates in one year.
_CLOSE_LEVEL, _SAME_YEAR = 2, 3
# A column that does not name its unit may be in one of these, or in a power of ten of the KB's.
_CUSTOMARY = ("ft", "inch", "mi", "lb", "acre", "mi2", "ft2", "mph", "km/h", "knot", "min", "h")
# A property is proposed from the header alone if this share of such subjects have it.
_LEAST_USED = 0.002
_MOST_HINTED = 8
_USUAL_DATE = 0.5


class Subjects(NamedTuple):
    """A column's entities, and the values that the KB gives them."""

    column: Column
    is_key: bool
    # By the position of each record that has just one mention there, which may be NIL.
    cells: dict[int, Cell]
    # How many entities are linked there, weighted by confidence.
    linked: float
    # For each value: the record's position, the property, the value's number, the link's weight.
    at: np.ndarray
    properties: np.ndarray
    values: np.ndarray
    weights: np.ndarray


class ValueRelation(NamedTuple):
    subjects: Subjects
    column: ValueColumn
    property: ValueProperty
    confidence: float
    # The probability that a row's cell is its subject's value, within rounding.
    holds: float
    # The cells' numbers and last digits' place values in the KB's unit; whose reading is a guess.
    numbers: np.ndarray
    steps: np.ndarray
    guessed: np.ndarray
    # The positions of the records whose subject has the property, and of those that agree.
    known: set[int]
    agreeing: set[int]
    # The shares of all linked subjects that have an equal value, and a close one.
    equal_share: float
    close_share: float


def find_value_relations(
    table: LinkedTable, columns: list[ValueColumn], ontology: Ontology
) -> Iterator[ValueRelation]:
    """At most one for each of these columns."""
    linked = [column for column in table.columns if column.entities]
    key = key_column(linked)
    subjects = [_subjects(table, c, c is key, ontology) for c in linked[:MOST_SUBJECTS] if columns]
    for column in columns:
        ranked = [
            found
            for own in subjects
            if own.linked and own.column.number != column.number
            for found in _proposals(own, column, ontology)
        ]
        if ranked:
            best = max(ranked, key=lambda found: found[0])[1]
            if best.confidence >= _LEAST_CONFIDENCE:
                yield best


def _subjects(table: LinkedTable, column: Column, is_key: bool, ontology: Ontology) -> Subjects:
    index, named = ontology.index, {}
    for position, record in enumerate(table.records):
        # In "Pelé (Santos)" the row is about the first name. In a list of names it is about none.
        own = [cell for cell in column.records.get(record, ()) if not cell.is_bracketed]
        if len(own) == 1:
            named[position] = own[0]
    cells = {position: cell for position, cell in named.items() if cell.entity >= 0}
    places = index.values.places(np.array([cell.entity for cell in cells.values()], np.int64))
    places = places.where(ontology.is_evidence[index.value_properties[places.values]])
    weights = np.array([cell.confidence for cell in cells.values()])
    # An entity counts once, however many records it is in.
    _, entity, repeats = np.unique(
        [cell.entity for cell in cells.values()], return_inverse=True, return_counts=True
    )
    return Subjects(
        column,
        is_key,
        named,
        float((weights / repeats[entity]).sum()),
        np.array(list(cells), np.int64)[places.rows],
        index.value_properties[places.values],
        index.values.values[places.values],
        (weights / repeats[entity])[places.rows],
    )


def _proposals(
    subjects: Subjects, column: ValueColumn, ontology: Ontology
) -> Iterator[tuple[float, ValueRelation]]:
    """Each property that the subjects have or the header suggests, with its rank."""
    properties = value_properties(ontology)
    hints = properties.hints(column.header)
    priors = _priors(subjects, column, ontology) if subjects.is_key and hints else {}
    for number in sorted({*np.unique(subjects.properties).tolist(), *priors}):
        property, hint, prior = properties.get(number), hints.get(number, 0), priors.get(number, 0)
        if not column.is_mostly(cells := usable_cells(column, property)):
            continue
        own = (subjects.properties == number) & np.array(cells, bool)[subjects.at]
        if not own.any() and not prior:
            continue
        checks = [
            _check(subjects, own, column, numbers, property, ontology)
            for numbers in column.readings
        ]
        check = max(checks, key=lambda check: (check.equal, check.close))
        tried, rows = check.tried, 1.5 * prior
        # The share of rows that are close, beyond those that would be if the column were shuffled.
        beyond = max(check.close - check.by_chance, 0)
        share = (beyond + rows * prior) / (tried - min(check.by_chance, check.close) + rows + 0.7)
        seen = min(1, 1.4 * share) * beyond / (beyond + 1.5 - hint)
        unrefuted = prior * (check.close + 2) / (tried + 2)
        confidence = 1 - (1 - seen * (1 if subjects.is_key or hint else 0.8)) * (1 - unrefuted)
        holds = (check.equal + 0.5 * hint) / (tried + 1) * min(1, 1.1 * confidence)
        as_good = [c.numbers * c.scales for c in checks if c.equal == check.equal]
        guessed = ~np.isclose(as_good[0], as_good[-1], rtol=1e-9)
        steps = column.steps(check.numbers) * check.scales
        known = set(subjects.at[subjects.properties == number].tolist())
        # Years are better matched by a property of years, and dates by one of dates.
        is_alike = property.is_year != bool((column.literals.kind == DATE).any())
        rank = confidence * (1 + hint + 0.5 * holds + 0.05 * is_alike)
        found = check.numbers * check.scales, steps, guessed, known, check.agreeing
        shares = (count / (subjects.linked + 1) for count in (check.equal, check.close))
        yield rank, ValueRelation(subjects, column, property, confidence, holds, *found, *shares)


def usable_cells(column: ValueColumn, property: ValueProperty) -> np.ndarray | list[str]:
    """The cells that could be values of a property."""
    if property.datatype == AS_NUMBER:
        dimension = column.literals.dimension
        is_commensurate = (dimension == 0) | (dimension == property.dimension)
        return column.numbers & (is_commensurate | (property.dimension == 0))
    return column.dates if property.datatype == AS_DATE else column.codes


def _priors(subjects: Subjects, column: ValueColumn, ontology: Ontology) -> dict[int, float]:
    """How likely the header and the subjects' type alone make each property."""
    properties, kind = value_properties(ontology), column_type(subjects.column, ontology)
    shares = properties.shares(kind.number if kind else None)
    hints = properties.hints(column.header)
    odds = {n: hint**2 * shares[n] ** 0.5 for n, hint in hints.items() if shares[n] >= _LEAST_USED}
    usable = {
        number: weight
        for number, weight in sorted(odds.items(), key=lambda item: -item[1])[:_MOST_HINTED]
        if column.is_mostly(usable_cells(column, properties.get(number)))
    }
    strength = {number: hints[number] for number in usable}
    if kind and properties.is_generic(column.header) and column.is_mostly(column.dates):
        # "Year" says only that it is a date: the one that such subjects most often have.
        usual = np.argsort(-shares, kind="stable")[:_MOST_HINTED].tolist()
        for date in [n for n in usual if shares[n] and properties.get(n).datatype == AS_DATE][:1]:
            strength[date], usable[date] = _USUAL_DATE, _USUAL_DATE**2 * shares[date] ** 0.5
    most = max(usable.values(), default=1)
    return {number: 0.75 * strength[number] * weight / most for number, weight in usable.items()}


class _Check(NamedTuple):
    """Of the subjects that have a property, weighted by their links' confidence."""

    tried: float
    equal: float
    close: float
    by_chance: float
    agreeing: set[int]
    numbers: np.ndarray
    scales: np.ndarray


def _check(
    subjects: Subjects,
    own: np.ndarray,
    column: ValueColumn,
    numbers: np.ndarray,
    property: ValueProperty,
    ontology: Ontology,
) -> _Check:
    """Compares the subjects' values marked in `own` with their records' cells."""
    at, values = subjects.at[own], subjects.values[own]
    given, scales = ontology.index.literals.take(values), np.ones(len(numbers))
    # Each value beside its own record's cell, and beside that of a record far from it.
    cells = np.stack([at, np.roll(at, len(at) // 2)])
    if property.datatype == AS_CODE:
        texts = np.array(list(map(code_key, ontology.index.value_text.take(values).to_pylist())))
        equal = close = np.array(list(map(code_key, column.codes)))[cells] == texts.astype(str)
    else:
        given = property.in_own_unit(given)
        if property.datatype == AS_NUMBER:
            theirs = np.where(given.kind == TEXT, np.nan, given.number)
            scales = _scales(column, numbers, at, theirs, property)
        kinds = np.full_like(column.literals.kind, DATE if property.datatype == AS_DATE else NUMBER)
        ours = unitless(kinds, numbers * scales, numbers * scales, column.steps(numbers) * scales)
        levels = np.stack([_levels(ours.take(rows), given) for rows in cells])
        equal = levels >= NEAR
        if property.datatype == AS_DATE:
            close = levels >= _SAME_YEAR
        else:
            close = equal if column.is_mostly(column.dates) else levels >= _CLOSE_LEVEL

    def weight(kept: np.ndarray) -> float:
        return float(subjects.weights[own][kept][np.unique(at[kept], return_index=True)[1]].sum())

    by_chance = weight(close[1] & (cells[0] != cells[1]))
    counts = weight(at >= 0), weight(equal[0]), weight(close[0]), by_chance
    return _Check(*counts, set(at[equal[0]].tolist()), numbers, scales)


@kernel
def _levels(cells: Literals, values: Literals) -> np.ndarray:
    """How closely each cell agrees with the value beside it, by the linker's own comparison."""
    levels = np.zeros(len(cells.kind), np.int64)
    for at in range(len(levels)):
        if values.kind[at] != TEXT:
            levels[at] = agreement_level(cells, at, values, at, np.inf)
    return levels


def _scales(
    column: ValueColumn,
    numbers: np.ndarray,
    at: np.ndarray,
    theirs: np.ndarray,
    property: ValueProperty,
) -> np.ndarray:
    """What turns each number into the KB's unit: by the units named, or else by the KB's values."""
    factors, has_unit = column.literals.factor, column.literals.dimension != 0
    usual = float(np.median(factors[has_unit])) if has_unit.any() else 1.0
    scales = np.where(has_unit, factors, usual) / (property.factor if has_unit.any() else 1)
    if has_unit.any() and property.dimension:
        return scales
    # A KB that names no unit may hold SI units, or a multiple of them, or those of the table.
    powers = 10.0 ** np.arange(-9, 10)
    others = np.array([1 / usual]) if has_unit.any() else _customary(property.factor)
    with np.errstate(all="ignore"):
        ratios = np.log(theirs / (numbers * scales)[at])
    if len(ratios := ratios[np.isfinite(ratios)]) >= 3:
        for options, tolerance in ((np.ones(1), 0.05), (others, 0.01), (powers, np.log(CLOSE))):
            near = (np.abs(ratios[:, None] - np.log(options)) < tolerance).mean(axis=0)
            if near.max() > 0.5:
                return scales * options[near.argmax()]
    elif has_unit.any() and property.median > 0:
        options = np.append(1000.0 ** np.arange(-1, 2), others)
        typical = np.median(np.abs(numbers * scales)[column.numbers]) or 1
        distances = np.abs(np.log(typical * options / property.median))
        if not property.low <= typical <= property.high:
            return scales * options[distances.argmin()]
    return scales


@cache
def _customary(factor: float) -> np.ndarray:
    """In the KB's unit, or in a thousandth of it: KBs that hold SI units often hold grams."""
    sizes = np.array([si_unit(name)[0] for name in _CUSTOMARY]) / factor
    return np.concatenate([sizes, 1000 * sizes])
