"""The KB properties that lead from one column of entities to another."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from tablelink.knowledge.columns.linked_tables import Cell, Column
from tablelink.knowledge.columns.property_usage import usage_of
from tablelink.knowledge.ontology import Ontology, stems

# These keep the work for a table in proportion to its cells, however wide it is or long they are.
MOST_SUBJECTS = 12
MOST_IN_CELL = 6
_LEAST_CONFIDENCE = 0.2
# A header that names a property is worth this many rows, of which this share agree.
_HEADER_ROWS, _HEADER_AGREES = 2.0, 0.75
SINGLE_VALUED = 0.8
# A property that is not the best still gives facts if it holds in this many rows, and this share.
_ALSO_ROWS, _ALSO_HOLDS = 2.5, 0.6


class Relation(NamedTuple):
    subject: Column
    object: Column
    property: int
    confidence: float
    # The probability that the property holds between a row's entities, if they are rightly linked.
    holds: float
    # Whether the column's subjects that have the property have one value each.
    single: bool
    # 1 if the object's header names the property, 0.5 if it shares a word with its name.
    header: float
    # Whether it is the best property for these two columns.
    best: bool = True


def cell_pairs(subject: Column, object: Column) -> Iterator[tuple[Cell, Cell]]:
    """The mentions that share a record. The subject is linked, and the object may be NIL."""
    for record, cells in subject.records.items():
        others = object.records.get(record, ())
        for left, right in product(cells[:MOST_IN_CELL], others[:MOST_IN_CELL]):
            if left.entity >= 0 and left.entity != right.entity:
                yield left, right


def find_relations(columns: list[Column], ontology: Ontology) -> Iterator[Relation]:
    """For each ordered pair of columns the best property, if any, and then others that hold too."""
    linked = [column for column in columns if column.entities]
    key = key_column(linked)
    for subject in linked[:MOST_SUBJECTS]:
        counts = Counter(
            (property, len(values) == 1)
            for entity in subject.entities
            for property, values in ontology.values(entity).items()
        )
        for object in linked if counts or subject is key else ():
            if object is not subject:
                yield from _relations(subject, object, subject is key, counts, ontology)


def key_column(columns: list[Column]) -> Column | None:
    """What the table is about: the first column with nearly as many different names as any."""
    variety = [min(len(column.names), len(column.records)) for column in columns]
    most = max(variety, default=0)
    return next((c for c, n in zip(columns, variety, strict=True) if n >= 0.8 * most), None)


def _relations(
    subject: Column,
    object: Column,
    is_key: bool,
    counts: Counter[tuple[int, bool]],
    ontology: Ontology,
) -> Iterator[Relation]:
    pairs = {
        (left.entity, right.entity): left.confidence * right.confidence
        for left, right in cell_pairs(subject, object)
        if right.entity >= 0
    }
    # The distinct pairs whose subject has each property, weighted by their links' confidence.
    tried, agreeing = defaultdict[int, float](float), defaultdict[int, float](float)
    for (left, right), weight in pairs.items():
        for property, values in ontology.values(left).items():
            tried[property] += weight
            agreeing[property] += weight * (right in values)
    words = {word for word in stems(object.header) if len(word) > 3}
    named = ontology.property_named(object.header)
    proposed = {property for property, weight in agreeing.items() if weight}
    if pairs and named is not None and is_key:
        proposed.add(named)
    ranked = []
    for property in proposed:
        agree, label = agreeing[property], ontology.property_labels[property]
        hint = 1.0 if property == named else 0.5 * (not words.isdisjoint(label))
        # The header counts for more where the column's entities are values of that property.
        used = sum(ontology.is_object_of(entity, property) for entity in object.entities)
        prior = hint * _HEADER_AGREES * (0.6 + 0.4 * used / len(object.entities))
        rows = _HEADER_ROWS * hint
        holds = (agree + rows * prior) / (tried[property] + rows + 0.5 * (1 - hint))
        # KBs lack values and hold others for the same thing, so far from all rows need agree.
        seen = min(1.0, 1.5 * holds) * agree / (agree + 0.7)
        fitting = _fitting_share(pairs, property, ontology)
        confidence = (1 - (1 - seen) * (1 - prior * (1 if is_key else 0.5))) * fitting
        rank = (agree + 0.5 * hint) * (holds + 0.5) * (1 + 8 * hint**2) * fitting
        one, several = counts[property, True], counts[property, False]
        single = one > 0 and one >= SINGLE_VALUED * (one + several)
        relation = Relation(subject, object, property, confidence, holds, single, hint)
        ranked.append((-rank, property, relation))
    for place, (_, property, relation) in enumerate(sorted(ranked)):
        if not place and relation.confidence < _LEAST_CONFIDENCE:
            return
        if not place or (agreeing[property] >= _ALSO_ROWS and relation.holds >= _ALSO_HOLDS):
            yield relation._replace(best=not place)


def _fitting_share(pairs: dict[tuple[int, int], float], property: int, ontology: Ontology) -> float:
    """The share of pairs that the KB has, or whose types do not speak against the property."""
    usage = usage_of(property, ontology)
    misfits = sum(
        usage.fits(left, right) is False and right not in ontology.values(left).get(property, ())
        for left, right in pairs
    )
    return 1 - misfits / len(pairs)
