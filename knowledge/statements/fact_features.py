"""The facts that a relation's rows state and the KB lacks, and what speaks for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import log1p, nan
from typing import NamedTuple

from tablelink.kb.added import MARK
from tablelink.kb.words import fold
from tablelink.knowledge.columns.linked_tables import Cell, LinkedTable
from tablelink.knowledge.columns.property_usage import usage_of
from tablelink.knowledge.columns.relations import MOST_IN_CELL, Relation, cell_pairs
from tablelink.knowledge.ontology import Ontology

# Each feature, and whether a fact can only get likelier (1) or less likely (-1) as it grows.
FACT_FEATURES = {
    # Among the rows that the KB can check: all, those with this text, and those whose
    # subject has as many values as this one would.
    "holds": 1,
    "agreeing": 1,
    "holds_for_text": 1,
    "agreeing_for_text": 1,
    "holds_if_alike": 1,
    "header": 1,
    "subject_confidence": 1,
    "object_confidence": 1,
    "subject_whole": 1,
    "objects_in_cell": -1,
    "other_values": 0,
    "single_share": 0,
    # 1 if the object is already a value of the property; else the share of the KB's values in the
    # column that are used only once, as capitals are.
    "object_expected": 1,
    # Whether the KB joins the two otherwise, or the subject's title or abstract names the object.
    "joined": 1,
    "named_by_subject": 1,
}
_MOST_NEIGHBOURS = 50
# The discount on a fact whose subject is not what the table is about.
_NOT_KEY = 0.9


class Fact(NamedTuple):
    subject: Cell
    # Its entity is the one that the KB writes for this text, which may not be the one linked.
    object: Cell
    # The probability that both are the right entities.
    linked: float
    # The probability that the subject has the property at all.
    applies: float
    # A floor on the score, for a subject that lacks the property: how often checked rows agree.
    at_least: float
    features: tuple[float, ...]


def stated_facts(table: LinkedTable, relation: Relation, ontology: Ontology) -> Iterator[Fact]:
    """Only those whose subject and object are of types that the KB uses the property with."""
    property, usage = relation.property, usage_of(relation.property, ontology)
    # The rows that the KB can check and those that agree: in all, by text, by number of values.
    tried, agreeing = (defaultdict[str | int | None, float](float) for _ in range(2))
    missing, confirmed, places, lacking = [], [], set(), 0.0
    for left, right in _resolved_pairs(relation, ontology):
        values = ontology.values(left.entity).get(property, ())
        if min(left.entity, right.entity) >= 0:
            for group in (None, right.folded, min(len(values), 3)) if values else ():
                tried[group] += left.confidence
                agreeing[group] += left.confidence * (right.entity in values)
            lacking += 0 if values else left.confidence
        if right.entity in values:
            confirmed.append(right.entity)
            places.add(bool(left.before))
        else:
            missing.append((left, right, len(values), usage.fits(left.entity, right.entity)))
    holds = (agreeing[None] + relation.holds) / (tried[None] + 1)
    once = sum(usage.objects.count(entity) <= 1 for entity in confirmed)
    fits = Counter(fit for *_, fit in missing)
    for left, right, others, fit in missing:
        # Entities without types are taken to be like most of the others that the KB lacks.
        if fit is False or (fit is None and fits[False] > fits[True]):
            continue
        # In "Cam Neely, Boston Bruins" only the first name has a position.
        if left.before and places == {False}:
            continue
        record, is_known = table.record_of(left), min(left.entity, right.entity) >= 0
        same, alike = agreeing[right.folded], min(others + 1, 3)
        # A link that the KB confirms in other cells is surer than the linker knew. Whether a NIL
        # is an entity is judged elsewhere.
        support = _row_support(table, record, left, ontology)
        subject = _with_support(left.confidence, support) if left.entity >= 0 else 1
        object = _with_support(right.confidence, same) if right.entity >= 0 else 1
        joined = are_joined(left.entity, right.entity, ontology) if is_known else nan
        named = _names(left.entity, right.folded, ontology) if left.entity >= 0 else nan
        for_text = (same + holds) / (tried[right.folded] + 1)
        if_alike = (agreeing[alike] + 2 * holds) / (tried[alike] + 2)
        features = (
            holds,
            log1p(agreeing[None]),
            for_text,
            log1p(same),
            if_alike,
            relation.header,
            subject,
            object,
            left.whole,
            len(relation.object.records[record]),
            others,
            usage.single_share,
            1 if usage.objects.count(right.entity) else once / (len(confirmed) + 1),
            joined,
            named,
        )
        # Rows that the KB cannot check may differ from those that it can: a player from before the
        # draft has no draft team. So the pattern alone is worth only the share that it covers.
        is_supported = joined > 0 or named == 1
        is_stated = is_supported or (relation.is_key and relation.header > 0)
        applies = 1 if is_stated else (tried[None] + 1) / (tried[None] + lacking + 1)
        # Two columns may each describe a third, and agree with the KB only incidentally.
        applies *= 1 if is_supported or relation.is_key else _NOT_KEY
        at_least = 0 if others else min(holds, for_text, if_alike) * subject * object
        yield Fact(left, right, min(subject, object), applies, at_least, features)


def _resolved_pairs(relation: Relation, ontology: Ontology) -> list[tuple[Cell, Cell]]:
    """Each pair once. If the KB gives the rows that say "Rare" the value Rare Ltd., so do we."""
    pairs = cell_pairs(relation.subject, relation.object)
    ranked = sorted(pairs, key=lambda pair: pair[0].confidence * pair[1].confidence)
    # NIL subjects may be namesakes, so each stays.
    distinct = {(left.entity_id or left, right.folded): (left, right) for left, right in ranked}
    given: dict[str, list[set[int]]] = defaultdict(list)
    for left, right in distinct.values():
        if values := ontology.values(left.entity).get(relation.property):
            given[right.folded].append(values)
    usual = {text: _usual_value(text, values, ontology) for text, values in given.items()}
    resolved = []
    for left, right in distinct.values():
        value = usual.get(right.folded, -1)
        if value not in (-1, right.entity, left.entity) and right.confidence < 1:
            id = ontology.index.entity_id[value].as_py()
            right = right._replace(entity=value, entity_id=id, confidence=0.5, named=False)
        resolved.append((left, right))
    return resolved


def _usual_value(text: str, given: list[set[int]], ontology: Ontology) -> int:
    """The value that most of these subjects have, if two do and its title holds the text."""
    counts = Counter(value for values in given for value in sorted(values))
    [(value, count), *others] = counts.most_common(2)
    if count < 2 or 2 * count <= len(given):
        return -1
    if (others and others[0][1] == count) or ontology.id(value).startswith(MARK):
        return -1
    title = fold(ontology.index.entity_title[value].as_py())
    return value if set(text.split()) <= set(title.split()) else -1


def _with_support(confidence: float, rows: float) -> float:
    """Each cell that agrees with the KB takes away two thirds of the doubt, up to two cells."""
    return float(1 - (1 - confidence) / 3 ** min(rows, 2))


def _row_support(table: LinkedTable, record: int, subject: Cell, ontology: Ontology) -> int:
    """How many other entities of its record the KB gives the subject as values."""
    values = set().union(*ontology.values(subject.entity).values())
    cells = (cell for c in table.columns for cell in c.records.get(record, ())[:MOST_IN_CELL])
    return len(values.intersection(cell.entity for cell in cells))


def are_joined(subject: int, object: int, ontology: Ontology) -> float:
    """1 for a link either way, 0.5 for a path of two links from the subject."""
    links = ontology.index.out_links
    near = links.row(subject)
    if object in near or subject in links.row(object):
        return 1
    near = near[:_MOST_NEIGHBOURS]
    return 0.5 * any(object in links.row(entity) for entity in near)


def _names(subject: int, text: str, ontology: Ontology) -> bool:
    index = ontology.index
    about = f"{index.entity_title[subject].as_py()} {index.entity_abstract[subject].as_py()[:400]}"
    return f" {text} " in f" {fold(about)} "
