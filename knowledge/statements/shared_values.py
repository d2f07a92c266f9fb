"""Facts that a column implies: a value that nearly all its entities have, for those that have none.

A list of American universities never says "United States", but the KB says it of most of them.
But a property may be rightly absent, as a stock exchange is from a private firm. So it counts as
only missing where the KB's other links lead to the value too, as they do through a town.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tablelink.knowledge.columns.linked_tables import Column, LinkedTable
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.fact_features import are_joined
from tablelink.knowledge.witnesses import Claim, Witness, sketch

_LEAST_AGREEING, _LEAST_SHARE = 10, 0.9
# As if this many more entities had another value.
_DOUBT = 1.5
# The share of the column's entities of those types that must have the property at all.
_LEAST_COVERAGE = 1 / 3


def shared_witnesses(table: LinkedTable, column: Column, ontology: Ontology) -> Iterator[Witness]:
    if len(column.entities) <= _LEAST_AGREEING:
        return
    tried, holders = Counter[int](), defaultdict(list)
    for entity in column.entities:
        for property, values in ontology.values(entity).items():
            tried[property] += 1
            for value in values:
                holders[property, value].append(entity)
    for (property, value), agreeing in holders.items():
        if len(agreeing) < max(_LEAST_AGREEING, _LEAST_SHARE * tried[property]):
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
        for entity in lacking:
            if entity != value:
                cell = column.surest[entity]
                applies = 1 if are_joined(entity, value, ontology) else coverage
                yield Witness(
                    Claim.FACT,
                    cell.entity_id or "",
                    name,
                    object,
                    # No page states it, so more pages make it no surer.
                    holds * applies * cell.confidence,
                    1.0,
                    single,
                    False,
                    ontology.was_added(entity, name, value),
                    content,
                    *table.source_of(cell),
                )
