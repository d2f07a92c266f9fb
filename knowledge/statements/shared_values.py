"""Facts that a column implies: a value that nearly all its entities have, for those that have none.

A list of American universities never says "United States", but the KB says it of most of them.
But a property may be rightly absent, as a stock exchange is from a private firm. So it counts as
only missing where the KB's other links lead to the value too, as they do through a town. And
an entity that differs from the others in one property gets nothing from them: a peak in Yorkshire,
among those of Cumbria, is not in the Lake District.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tablelink.knowledge.columns.linked_tables import Column, LinkedTable
from tablelink.knowledge.columns.property_usage import usage_of
from tablelink.knowledge.entities.row_facts import NilFact, RowFact
from tablelink.knowledge.observations import Claim, Observation, sketch
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.fact_features import are_joined

_LEAST_AGREEING, _LEAST_SHARE = 10, 0.9
# As if this many more entities had another value.
_DOUBT = 1.5
# The share of the column's entities of those types that must have the property at all.
_LEAST_COVERAGE = 1 / 3
# An entity is unlike the others if it has another value than this share of them, and this many.
_USUAL, _LEAST_USUAL = 0.75, 5


def shared_observations(
    table: LinkedTable, column: Column, stated: set[int], ontology: Ontology
) -> Iterator[Observation | NilFact]:
    """`stated` are the properties that have a column of their own, which gives each row's value."""
    if len(column.entities) <= _LEAST_AGREEING:
        return
    tried, holders = Counter[int](), defaultdict(list)
    for entity in column.entities:
        for property, values in ontology.values(entity).items():
            tried[property] += 1
            for value in values:
                holders[property, value].append(entity)
    usual = [
        pair for pair, own in holders.items() if len(own) >= _USUAL * tried[pair[0]] >= _LEAST_USUAL
    ]

    def is_outsider(entity: int) -> bool:
        values = ontology.values(entity)
        return any(
            property in values and value not in values[property] for property, value in usual
        )

    for (property, value), agreeing in holders.items():
        if property in stated or len(agreeing) < max(
            _LEAST_AGREEING, _LEAST_SHARE * tried[property]
        ):
            continue
        # An entity of other types is there for another reason, or is wrongly linked.
        kinds = set(map(ontology.types, agreeing))
        peers = (entity for entity in column.entities if ontology.types(entity) in kinds)
        lacking = [entity for entity in peers if property not in ontology.values(entity)]
        coverage = tried[property] / (tried[property] + len(lacking))
        if coverage < _LEAST_COVERAGE:
            continue
        single = all(len(ontology.values(entity)[property]) == 1 for entity in agreeing)
        holds, name = len(agreeing) / (tried[property] + _DOUBT), ontology.property_names[property]
        content, object = sketch(column.names), ontology.id(value)
        known = (column.surest[e] for e in lacking if e != value and not is_outsider(e))
        for cell in (*known, *column.nils):
            if cell.entity < 0:
                linked = holds * coverage
            else:
                applies = 1 if are_joined(cell.entity, value, ontology) else coverage
                linked = holds * applies * cell.confidence
            # No page states it, so more pages make it no surer.
            claim = Claim.FACT, cell.entity_id or "", name, object, linked, 1.0
            observation = Observation(*claim, content, *table.source_of(cell), single=single)
            if cell.entity >= 0:
                yield observation
            else:
                others = usage_of(property, ontology).holders.between(value, value)
                yield NilFact(cell, RowFact(observation, holds, 1, single), others, linked)
