"""Facts with a number, a date or a code: each table's witnesses, and the verdict of all of them."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from math import ceil, log10

import numpy as np

from tablelink.kb.added import MARK
from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.columns.relations import SINGLE_VALUED
from tablelink.knowledge.columns.value_properties import shape
from tablelink.knowledge.columns.value_relations import (
    ValueRelation,
    as_dates,
    code_key,
    usable_cells,
)
from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE, AS_NUMBER, Record, iso_date
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import Rejections, rejected_objects
from tablelink.knowledge.statements.facts import rivalled
from tablelink.knowledge.witnesses import Claim, Witness, passes, sketch

# What is left of the trust in a value that is odd for its property, or whose reading is a guess,
# and in one beside other values of the KB.
_ODD, _BESIDE_OTHERS = 0.3, 0.5
# A number is odd this many times beyond nearly all of the property's.
_OUTLYING = 5


def value_witnesses(
    table: LinkedTable, relation: ValueRelation, ontology: Ontology
) -> Iterator[Witness]:
    column, property, cells = relation.column, relation.property, relation.subjects.cells
    usable, records = usable_cells(column, property), list(table.records)
    stated = {
        at: cell
        for at, cell in cells.items()
        if usable[at]
        and at not in relation.agreeing
        and property.subjects.fits(cell.entity) is not False
    }
    if not stated:
        return
    content = sketch(f"{cell.folded}\t{column.texts[at]}" for at, cell in cells.items())
    single, repeats = property.single_share >= SINGLE_VALUED, Counter(column.texts)
    added = _added_values([cell.entity for cell in stated.values()], property.name, ontology)
    for (at, cell), earlier in zip(stated.items(), added, strict=True):
        datatype, value, is_odd = _literal(relation, at)
        # A placeholder such as "TBA" stands in several rows, which a real identifier cannot.
        is_odd |= datatype == AS_CODE and property.is_unique and repeats[column.texts[at]] > 1
        holds = relation.holds * (_ODD if is_odd or relation.guessed[at] else 1)
        holds *= _BESIDE_OTHERS if at in relation.known else 1
        place = (column.number, records[at]) if table.across else (records[at], column.number)
        yield Witness(
            Claim.VALUE,
            cell.entity_id or "",
            property.name,
            "\t".join((datatype, property.unit if datatype == AS_NUMBER else "", value)),
            cell.confidence,
            # How often the column agrees already reflects wrong links.
            holds / max(holds, cell.confidence, 1e-9),
            single,
            single and at in relation.known,
            any(same_value(datatype, value, other) for other in earlier),
            content,
            *table.place,
            *place,
            column.texts[at],
        )


def _added_values(entities: list[int], property: str, ontology: Ontology) -> list[list[str]]:
    added: list[list[str]] = [[] for _ in entities]
    if ontology.index.is_added_property.any():
        for row in ontology.index.entity_values(np.array(entities), added=True).to_pylist():
            if row["property"] == MARK + property:
                added[row["at"]].append(row["value"])
    return added


def _literal(relation: ValueRelation, at: int) -> tuple[str, str, bool]:
    """A cell's datatype, its value as the KB would hold it, and whether that is an odd one."""
    column, property = relation.column, relation.property
    if property.datatype == AS_CODE or (property.is_serial and column.texts[at].isdigit()):
        return AS_CODE, column.codes[at], shape(column.codes[at]) not in property.shapes
    if property.datatype == AS_DATE:
        text = iso_date(int(as_dates(relation.numbers[at])))
        return AS_DATE, text[:4] if property.is_year else text, False
    number = relation.numbers[at]
    # As many digits as the cell had.
    decimals = ceil(-log10(relation.steps[at]) - 1e-9)
    text = f"{round(number, decimals) + 0.0:.{max(decimals, 0)}f}"
    low = property.low / _OUTLYING if property.low > 0 else property.low * _OUTLYING
    return AS_NUMBER, text, not low <= number <= max(property.high * _OUTLYING, 0)


def same_value(datatype: str, one: str, other: str) -> bool:
    """Whether two values as facts/ holds them are the same, but for how exactly they are given."""
    if datatype == AS_DATE:
        return one.startswith(other) or other.startswith(one)
    if datatype == AS_CODE:
        return code_key(one) == code_key(other)
    try:
        first, second = Decimal(one), Decimal(other)
        step = Decimal(10) ** max(int(number.as_tuple().exponent) for number in (first, second))
        return 2 * abs(first - second) <= min(step, max(abs(first), abs(second)) / 10)
    except (InvalidOperation, ValueError):
        return False


def judge_values(
    subject: str,
    property: str,
    values: dict[str, list[Witness]],
    threshold: float,
    rejected: Rejections,
) -> Iterator[Record]:
    refused = rejected_objects(rejected, subject, property)
    # Values that differ only by rounding are one, in the form of the surest witness.
    groups: dict[tuple[str, str, str], list[Witness]] = {}
    for key, own in sorted(values.items(), key=lambda item: -item[1][0].linked * item[1][0].trust):
        datatype, unit, value = key.split("\t", 2)
        if not any(not other or same_value(datatype, value, other) for other in refused):
            same = (group for group in groups if same_value(datatype, value, group[2]))
            groups.setdefault(next(same, (datatype, unit, value)), []).extend(own)
    for ((datatype, unit, value), own), verdict in zip(
        groups.items(), rivalled(groups.values()), strict=True
    ):
        added, conflict = any(witness.added for witness in own), own[0].conflict
        literal = {"value": value, "unit": unit or None}
        if not added:
            fact = {"subject": subject, "property": property, "datatype": datatype, **literal}
            yield "facts", {**fact, "conflict": conflict, **verdict._asdict()}
        if not conflict and passes(verdict, added, threshold):
            yield "additions/values", {"entity": subject, "property": MARK + property, **literal}
