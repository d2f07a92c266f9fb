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
# Properties share a fact's confidence in proportion to this power of their ranks.
_SHARPNESS = 6


class Relation(NamedTuple):
    subject: Column
    object: Column
    property: int
    confidence: float
    # The probability that the property holds between a row's entities, if they are rightly linked.
    holds: float
    # Whether subjects have one value each: those of the column or, for want of them, the KB's.
    single: bool
    # 1 if the object's header names the property, 0.5 if it shares a word with its name.
    header: float
    # The share of all linked pairs that the KB has.
    held_share: float
    # Whether the subject is what the table is about.
    is_key: bool
    # Its share among the properties that fit the two columns: a half if another fits as well.
    share: float = 1


def cell_pairs(subject: Column, object: Column) -> Iterator[tuple[Cell, Cell]]:
    """The mentions that share a record. Either may be NIL, but not both."""
    for record, cells in subject.records.items():
        others = object.records.get(record, ())
        for left, right in product(cells[:MOST_IN_CELL], others[:MOST_IN_CELL]):
            if left.entity != right.entity:
                yield left, right


def find_relations(columns: list[Column], ontology: Ontology) -> Iterator[Relation]:
    """For each ordered pair of columns the best property, if any."""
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
        if min(left.entity, right.entity) >= 0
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
        # KBs are incomplete and inconsistent, so two thirds of the rows count as full agreement.
        seen = min(1.0, 1.5 * holds) * agree / (agree + 0.7)
        fitting = _fitting_share(pairs, property, ontology)
        confidence = (1 - (1 - seen) * (1 - prior * (1 if is_key else 0.5))) * fitting
        rank = (agree + 0.5 * hint) * (holds + 0.5) * (1 + 8 * hint**2) * fitting
        one, several = counts[property, True], counts[property, False]
        single = one + usage_of(property, ontology).single_share >= SINGLE_VALUED * (
            one + several + 1
        )
        held = agree / (sum(pairs.values()) + 1)
        relation = Relation(
            subject, object, property, confidence, holds, single, hint, held, is_key
        )
        ranked.append((-rank, property, relation))
    if ranked and (best := min(ranked))[2].confidence >= _LEAST_CONFIDENCE:
        share = 1 / sum((rank / best[0]) ** _SHARPNESS for rank, *_ in ranked)
        yield best[2]._replace(share=share)


def _fitting_share(pairs: dict[tuple[int, int], float], property: int, ontology: Ontology) -> float:
    """The share of pairs that the KB has, or whose types do not contradict the property."""
    usage = usage_of(property, ontology)
    misfits = sum(
        usage.fits(left, right) is False and right not in ontology.values(left).get(property, ())
        for left, right in pairs
    )
    return 1 - misfits / len(pairs)
