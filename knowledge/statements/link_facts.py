"""Facts that join two entities: the observations that a relation's rows give."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from tablelink.knowledge.classifiers import FACTS, probabilities
from tablelink.knowledge.columns.linked_tables import Column, LinkedTable
from tablelink.knowledge.columns.property_usage import usage_of
from tablelink.knowledge.columns.relations import SINGLE_VALUED, Relation
from tablelink.knowledge.entities.row_facts import NilFact, RowFact
from tablelink.knowledge.observations import Claim, Observation, sketch
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.dates import Dates
from tablelink.knowledge.statements.fact_features import stated_facts


def link_observations(
    table: LinkedTable, relation: Relation, dates: Dates, ontology: Ontology
) -> Iterator[Observation | NilFact]:
    if not (facts := list(stated_facts(table, relation, ontology))):
        return
    property, usage = relation.property, usage_of(relation.property, ontology)
    name, content = (
        ontology.property_names[property],
        sketch(_entries(relation.subject, relation.object)),
    )
    scores = probabilities(FACTS, np.array([fact.features for fact in facts], np.float32))
    rows = Counter(cell.entity for cell in relation.object.cells)
    for (subject, object, linked, applies, at_least, _), own in zip(facts, scores, strict=True):
        score = max(own, at_least)
        known = ontology.values(subject.entity).get(property, ()) if subject.entity >= 0 else ()
        # The score already reflects wrong links, so it is not multiplied by their confidence. Doubt
        # about the row's meaning goes into `linked`, since further pages do not reduce it.
        odds = linked * applies * relation.share, score / max(score, linked)
        observation = Observation(
            *(Claim.FACT, subject.entity_id or "", name, object.entity_id or "", *odds, content),
            *table.source_of(object),
            single=relation.single,
            conflict=relation.single and bool(known),
            as_of=dates.of(table.record_of(object), relation.object.number),
        )
        if subject.entity < 0:
            holders = usage.holders.between(object.entity, object.entity)
            in_column = (rows[object.entity] - 1) / rows.total()
            chance = max((len(holders) + 1) / (len(usage.holders) + 1), in_column)
            fact = RowFact(observation, relation.holds, chance, relation.single)
            yield NilFact(subject, fact, holders, relation.held_share)
        elif object.entity < 0:
            chance = 1 / (len(relation.subject.names) + 1)
            is_exclusive = usage.inverse_single_share >= SINGLE_VALUED
            fact = RowFact(observation, relation.holds, chance, is_exclusive)
            holders = np.array(sorted(known), np.int32)
            yield NilFact(object, fact, holders, relation.holds if known else 0, chance)
        else:
            yield observation


def _entries(subject: Column, object: Column) -> Iterator[str]:
    """The texts of two columns' records, which copies share however they were linked."""
    for record in subject.records.keys() & object.records.keys():
        yield "\t".join(cell.folded for cell in subject.records[record] + object.records[record])
