"""What each table says by itself: its columns' types and relations, and observations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.knowledge.columns.column_types import column_type
from tablelink.knowledge.columns.linked_tables import LinkedTable, linked_tables
from tablelink.knowledge.columns.relations import find_relations
from tablelink.knowledge.columns.value_columns import ValueColumn, value_columns
from tablelink.knowledge.columns.value_relations import find_value_relations
from tablelink.knowledge.entities.new_aliases import alias_observations
from tablelink.knowledge.entities.new_entities import entity_observations
from tablelink.knowledge.entities.row_facts import NilFact
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.observations import Observation
from tablelink.knowledge.ontology import Ontology, ontology_of
from tablelink.knowledge.rejections import Rejections
from tablelink.knowledge.statements.dates import Dates
from tablelink.knowledge.statements.link_facts import link_observations
from tablelink.knowledge.statements.shared_values import shared_observations
from tablelink.knowledge.statements.value_facts import value_observations


class Claims(NamedTuple):
    records: list[Record]
    # The observations for new entities, and those for facts and aliases of known ones.
    mentions: list[Observation]
    observations: list[Observation]


def read_tables(
    tables: pa.Table, links: pa.Table, index: Index, threshold: float, rejected: Rejections
) -> Claims:
    ontology, claims, nil_facts = ontology_of(index), Claims([], [], []), []
    linked = [
        replace(table, columns=columns)
        for table in linked_tables(tables, links, index, ceiling=threshold)
        if not rejected.site(table.stored["url"])
        if (columns := [c for c in table.columns if not _is_rejected(table, c.number, rejected)])
    ]
    has_properties = any(ontology.property_names) or ontology.is_evidence.any()
    valued = value_columns(linked) if has_properties else ([] for _ in linked)
    for table, literals in zip(linked, valued, strict=True):
        literals = [
            column for column in literals if not _is_rejected(table, column.number, rejected)
        ]
        for found in _read_table(table, literals, ontology):
            if isinstance(found, NilFact):
                nil_facts.append(found)
            elif isinstance(found, Observation):
                claims.observations.append(found)
            else:
                claims.records.append(found)
    return claims._replace(mentions=list(entity_observations(linked, nil_facts, ontology)))


def _is_rejected(table: LinkedTable, column: int, rejected: Rejections) -> bool:
    return rejected.column(table.stored["table_id"], column, table.across)


def _read_table(
    table: LinkedTable, literals: list[ValueColumn], ontology: Ontology
) -> Iterator[Record | Observation | NilFact]:
    about = {name: table.stored[name] for name in ("source", "url", "table_id", "across")}

    def reported(subject: int, object: int, property: str, confidence: float) -> Record:
        columns = {"subject_col": subject, "object_col": object}
        return "relations", about | columns | {"property": property, "confidence": confidence}

    relations = list(find_relations(table.columns, ontology))
    literals = [c for c in literals if all(c.number != r.object.number for r in relations)]
    matches = list(find_value_relations(table, literals, ontology))
    unmatched = [column for column in literals if all(column is not m.column for m in matches)]
    dates = Dates(table, unmatched if relations or matches else [])
    for column in table.columns:
        if kind := column_type(column, ontology):
            found = {"col": column.number, "type": kind.name, "confidence": kind.confidence}
            yield "columns", about | found
        yield from alias_observations(table, column, ontology)
        stated = {r.property for r in relations if r.subject is column}
        for part in column.parts:
            yield from shared_observations(table, part, stated, ontology)
    for relation in relations:
        name = ontology.property_names[relation.property]
        yield reported(relation.subject.number, relation.object.number, name, relation.confidence)
        yield from link_observations(table, relation, dates, ontology)
    for match in matches:
        columns = match.subjects.column.number, match.column.number
        yield reported(*columns, match.property.name, match.confidence)
        yield from value_observations(table, match, dates, ontology)
