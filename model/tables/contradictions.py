"""Whether the other cells of a row speak against the entity that its id points to."""

from collections import Counter, defaultdict

import numpy as np

from tablelink.corpus.cells import Cells, positions
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, folded_openings

_ROW_CELLS, _MOST_LINKS = 40, 64
# Stands for an entity's names among its properties.
_NAME = ""

# For each entity and folded text, the properties that have it.
Facts = dict[int, dict[str, set[str]]]


def contradicted(
    cells: Cells, coded: np.ndarray, entities: np.ndarray, may_be_chance: bool, index: Index
) -> np.ndarray:
    """For each cell of one column of ids, whether its row is not of its entity.

    That is so if a namesake fits the row better, or the column of names names another entity.
    Facts go out of date, so one that differs is enough only against ids that `may_be_chance`.
    """
    rows = cells.beside(coded, _ROW_CELLS)
    place = positions(rows.lengths)
    kept = (rows.values != coded[rows.rows]) & (cells.lengths[rows.values] > 0)
    rows, place = rows.where(kept), place[kept]
    if not len(place):
        return np.zeros(len(coded), bool)
    texts = cells.text.take(rows.values).dictionary_encode()
    text, folded = texts.indices.to_pylist(), folded_openings(texts.dictionary).to_pylist()
    names = exact_names(index, texts.dictionary).mapped(index.name_entity)
    bearers = [set(names.row(n).tolist()) for n in range(names.size)]
    records: list[dict[int, int]] = [{} for _ in coded]
    for row, field, number in zip(rows.rows.tolist(), place.tolist(), text, strict=True):
        records[row][field] = number
    pairs = list(zip(entities.tolist(), records, strict=True))
    rivals = [
        {rival for n in record.values() if entity in bearers[n] for rival in bearers[n]} - {entity}
        for entity, record in pairs
    ]
    facts = facts_of(np.array(list(set(entities.tolist()).union(*rivals))), index)

    def agreeing(entity: int, record: dict[int, int]) -> dict[int, set[str]]:
        """The fields that say something of the entity, each with the properties."""
        return {
            field: properties
            for field, n in record.items()
            if (properties := {_NAME} if entity in bearers[n] else facts[entity].get(folded[n]))
        }

    agreed = [agreeing(entity, record) for entity, record in pairs]
    stands_for = _usual_properties(records, agreed)
    known = {value for own in facts.values() for value in own}

    def differs(entity: int, field: int, n: int) -> bool:
        properties = stands_for.get(field, set())
        if _NAME in properties:
            return bool(bearers[n])
        has_another = any(own & properties for own in facts[entity].values())
        return may_be_chance and has_another and folded[n] in known

    found = [
        any(agreeing(rival, record).keys() > fields.keys() for rival in others)
        or any(differs(entity, field, n) for field, n in record.items() if field not in fields)
        for (entity, record), fields, others in zip(pairs, agreed, rivals, strict=True)
    ]
    return np.array(found, bool)


def facts_of(entities: np.ndarray, index: Index) -> Facts:
    """Their values, and the titles of what they link to."""
    values, links = index.entity_values(entities), index.out_links.places(entities, _MOST_LINKS)
    titles = index.entity_title.take(index.out_links.values[links.values])
    linked_by = index.property_names.take(index.out_properties[links.values].clip(0))
    facts: Facts = {entity: {} for entity in entities.tolist()}
    for at, properties, texts in (
        (values["at"].to_numpy(), values["property"], values["value"].combine_chunks()),
        (links.rows, linked_by, titles),
    ):
        listed = entities[at].tolist(), properties.to_pylist(), folded_openings(texts).to_pylist()
        for entity, property, text in zip(*listed, strict=True):
            facts[entity].setdefault(text, set()).add(property or "link")
    return facts


def _usual_properties(
    records: list[dict[int, int]], agreed: list[dict[int, set[str]]]
) -> dict[int, set[str]]:
    """For each field, the properties by which most of its cells agree."""
    sizes = Counter(field for record in records for field in record)
    counts = Counter((f, p) for row in agreed for f, properties in row.items() for p in properties)
    usual = defaultdict(set)
    for (field, property), count in counts.items():
        if 2 * count > sizes[field]:
            usual[field].add(property)
    return usual
