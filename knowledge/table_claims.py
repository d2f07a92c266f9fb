"""What each table says by itself: its columns' types, their relations, and witnesses for claims."""

import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.knowledge.columns.column_types import column_type
from tablelink.knowledge.columns.linked_tables import LinkedTable, linked_tables
from tablelink.knowledge.columns.relations import find_relations
from tablelink.knowledge.columns.value_columns import value_columns
from tablelink.knowledge.columns.value_relations import find_value_relations
from tablelink.knowledge.entities.new_aliases import alias_witnesses
from tablelink.knowledge.entities.new_entities import entity_witnesses
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.ontology import ontology_of
from tablelink.knowledge.statements.facts import fact_witnesses
from tablelink.knowledge.statements.shared_values import shared_witnesses
from tablelink.knowledge.statements.value_facts import value_witnesses
from tablelink.knowledge.witnesses import Witness


def read_tables(
    tables: pa.Table, links: pa.Table, index: Index, threshold: float
) -> tuple[list[Record], list[Witness]]:
    ontology = ontology_of(index)
    linked = list(linked_tables(tables, links, index, ceiling=threshold))
    records: list[Record] = []
    witnesses = list(entity_witnesses(linked, ontology))
    has_values = not index.is_added_property.all()
    valued = value_columns(linked) if has_values else ([] for _ in linked)
    for table, literals in zip(linked, valued, strict=True):
        for column in table.columns:
            if kind := column_type(column, ontology):
                found = {"col": column.number, "type": kind.name, "confidence": kind.confidence}
                records.append(("columns", _about(table) | found))
            witnesses += alias_witnesses(table, column, ontology)
            for part in column.parts:
                witnesses += shared_witnesses(table, part, ontology)
        objects = set()
        for relation in find_relations(table.columns, ontology):
            if relation.best:
                objects.add(relation.object.number)
                columns = relation.subject.number, relation.object.number
                name = ontology.property_names[relation.property]
                records.append(_relation(table, *columns, name, relation.confidence))
            witnesses += fact_witnesses(table, relation, ontology)
        literals = [column for column in literals if column.number not in objects]
        for match in find_value_relations(table, literals, ontology):
            columns = match.subjects.column.number, match.column.number
            records.append(_relation(table, *columns, match.property.name, match.confidence))
            witnesses += value_witnesses(table, match, ontology)
    return records, witnesses


def _about(table: LinkedTable) -> dict[str, object]:
    return {name: table.stored[name] for name in ("source", "url", "table_id", "across")}


def _relation(
    table: LinkedTable, subject: int, object: int, property: str, confidence: float
) -> Record:
    columns = {"subject_col": subject, "object_col": object}
    return "relations", {**_about(table), **columns, "property": property, "confidence": confidence}
