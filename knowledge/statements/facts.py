"""Facts that join two entities: each table's witnesses, and the verdict of all of them."""

from collections.abc import Iterable, Iterator

import numpy as np

from tablelink.kb.added import MARK
from tablelink.knowledge.classifiers import FACTS, probabilities
from tablelink.knowledge.columns.linked_tables import Column, LinkedTable
from tablelink.knowledge.columns.relations import Relation
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.fact_features import stated_facts
from tablelink.knowledge.witnesses import Claim, Verdict, Witness, passes, sketch, weigh


def fact_witnesses(table: LinkedTable, relation: Relation, ontology: Ontology) -> Iterator[Witness]:
    facts = list(stated_facts(table, relation, ontology))
    if not facts:
        return
    name = ontology.property_names[relation.property]
    content = sketch(_entries(relation.subject, relation.object))
    scores = probabilities(FACTS, np.array([fact.features for fact in facts], np.float32))
    for (subject, object, linked, _), score in zip(facts, scores, strict=True):
        yield Witness(
            Claim.FACT,
            subject.entity_id or "",
            name,
            object.entity_id or "",
            linked,
            # The score already reflects wrong links, so it is not multiplied by their confidence.
            score / max(score, linked),
            relation.single,
            relation.single and relation.property in ontology.values(subject.entity),
            ontology.was_added(subject.entity, name, object.entity),
            content,
            *table.source_of(object),
        )


def _entries(subject: Column, object: Column) -> Iterator[str]:
    """The texts of two columns' records, which copies share however they were linked."""
    for record in subject.records.keys() & object.records.keys():
        yield "\t".join(cell.folded for cell in subject.records[record] + object.records[record])


def judge_facts(
    subject: str, property: str, objects: dict[str, list[Witness]], threshold: float
) -> Iterator[Record]:
    for (object, own), verdict in zip(objects.items(), rivalled(objects.values()), strict=True):
        added, conflict = own[0].added, own[0].conflict
        if not added:
            fact = {"subject": subject, "property": property, "object": object}
            yield "facts", {**fact, "conflict": conflict, **verdict._asdict()}
        if not conflict and passes(verdict, added, threshold):
            ends = {"source": subject, "target": object}
            yield "additions/links", {**ends, "property": MARK + property}


def rivalled(groups: Iterable[list[Witness]]) -> list[Verdict]:
    """Each value's verdict. Where a subject has one value, those that pages give it compete."""
    judged = [(weigh(own), own[0].single) for own in groups]
    odds = [
        single * verdict.confidence / (1.001 - verdict.confidence) for verdict, single in judged
    ]
    total, rivals = 1 + sum(odds), sum(single for _, single in judged)
    return [
        verdict._replace(confidence=own / total) if single and rivals > 1 else verdict
        for (verdict, single), own in zip(judged, odds, strict=True)
    ]
