"""Reconciliation queries. Each is linked as a table of one row, so none informs another."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from starlette.exceptions import HTTPException

from tablelink.common.errors import InputError
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.kb.lookup.holders import holders
from tablelink.model.answers import TOP_K
from tablelink.model.tables.constraints import Constraints
from tablelink.review.server.entity_search import describe, search_entities
from tablelink.runs.table_linker import TableLinker
from tablelink.sheets.annotated import SURE
from tablelink.sheets.entity_fields import titles_of, types_of

Json = dict[str, Any]

MAX_QUERIES, MAX_PROPERTIES, MAX_CANDIDATES, MAX_TEXT = 200, 50, 100, 10_000
# The type of every entity, since OpenRefine wants one even of a KB that has none.
ANY_TYPE = {"id": "tablelink:entity", "name": "Entity"}
_NAME = "Name"


class Query(NamedTuple):
    text: str
    types: tuple[str, ...]
    # Whether a candidate must have all the types, not only one.
    all_types: bool
    limit: int
    # The id of each property, and its value.
    properties: list[tuple[str, str]]

    @classmethod
    def of(cls, given: Any, index: Index) -> Self:
        given = {"query": given} if isinstance(given, str) else expect(given, dict, "a query")
        properties = []
        for item in expect(given.get("properties") or [], list, "properties"):
            pid = expect(expect(item, dict, "a property").get("pid"), str, "a property's pid")
            properties += [(pid, _text(value, index)) for value in _listed(item.get("v"))]
        if "query" not in given and not properties:
            raise InputError("a query needs `query` or `properties`")
        types = [expect(name, str, "a type") for name in _listed(given.get("type")) if name]
        if len(types) > MAX_PROPERTIES:
            raise HTTPException(413, f"a query may have {MAX_PROPERTIES} types")
        limit = expect(given.get("limit") or TOP_K, int | float, "limit")
        if limit < 1:
            raise InputError("limit must be above 0")
        properties = [(pid[:MAX_TEXT], text[:MAX_TEXT]) for pid, text in properties if text]
        return cls(
            _text(given.get("query"), index),
            tuple(sorted(set(types) - {ANY_TYPE["id"]})),
            given.get("type_strict") == "all",
            int(min(limit, MAX_CANDIDATES)),
            properties[:MAX_PROPERTIES],
        )


def expect(value: Any, kind: Any, what: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{what} cannot be {str(value)[:60]!r}; see the Reconciliation API 0.2")
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any, index: Index) -> str:
    """A cell that has been reconciled is {id, name}, perhaps against another service."""
    if isinstance(value, dict):
        id = expect(value.get("id"), str, "a value's id")
        value = value.get("name") or titles_of(index, [id])[0]
    return cell_text(expect(value, str | int | float | None, "a value")).strip()


def answer_batch(batch: Any, linker: TableLinker, closest: bool = False) -> Json:
    if len(expect(batch, dict, "queries")) > MAX_QUERIES:
        raise HTTPException(413, f"a batch may have {MAX_QUERIES} queries")
    index = linker.index
    queries = {key: Query.of(given, index) for key, given in batch.items()}
    chosen: dict[str, dict[int, float]] = {key: {} for key in queries}
    # A cell that long is no name. It gets no candidates, and the rest of its batch goes on.
    queries = {key: query for key, query in queries.items() if len(query.text) <= MAX_TEXT}
    for types in {query.types for query in queries.values()}:
        known = tuple(name for name in types if _type_number(index, name) >= 0)
        if types and not known:
            continue
        keys = [key for key, query in queries.items() if query.types == types]
        alike = [queries[key] for key in keys]
        linked = _link(alike, known, linker, closest)
        for key, query, ranked in zip(keys, alike, linked, strict=True):
            chosen[key] = _candidates(query, ranked, index)
    # One look at the index serves the whole batch.
    entities = np.array(list({entity for own in chosen.values() for entity in own}), np.int32)
    shown = {
        found.entity: {
            "id": found.id,
            "name": found.title,
            **({"description": found.description} if found.description else {}),
            "type": types or [ANY_TYPE],
        }
        for found, types in zip(describe(index, entities), types_of(index, entities), strict=True)
    }
    return {
        key: {
            "result": [
                shown[entity] | {"score": round(100 * score, 1), "match": score >= SURE}
                for entity, score in own.items()
            ]
        }
        for key, own in chosen.items()
    }


def _link(
    queries: list[Query], types: tuple[str, ...], linker: TableLinker, closest: bool
) -> list[dict[str, float]]:
    """For each query, its candidates' ids and probabilities."""
    index, tables = linker.index, []
    name = titles_of(index, list(types))[0] if len(types) == 1 else _NAME
    for number, query in enumerate(queries):
        header = [name, *titles_of(index, [pid for pid, _ in query.properties])]
        row = [query.text, *(text for _, text in query.properties)]
        tables.append(Table("", "", str(number), header=header, grid=[header, row], body=[1]))
    constraints = Constraints(types=tuple((0, kind) for kind in types), closest=closest)
    links = linker.link_tables(to_arrow(tables), constraints, [0]).links
    ranked: list[dict[str, float]] = [{} for _ in queries]
    for link in links.select(["table_id", "candidates"]).to_pylist():
        ranked[int(link["table_id"])] = {c["entity_id"]: c["score"] for c in link["candidates"]}
    return ranked


def _candidates(query: Query, ranked: dict[str, float], index: Index) -> dict[int, float]:
    """The entities to offer, best first, with their probabilities."""
    scores = dict(zip(index.find(list(ranked)).tolist(), ranked.values(), strict=True))
    if not query.text:
        scores = _holding(query, index)
    elif (named := int(index.find([query.text])[0])) >= 0 and not any(scores.values()):
        scores = {named: 1.0}
    elif named >= 0:
        # An id such as "Georgia" is a name too, and the model has weighed it as one.
        scores.setdefault(named, 0.0)
    if query.text and query.limit > max(len(scores), TOP_K):
        for found in search_entities(index, query.text, query.limit):
            scores.setdefault(found.entity, 0.0)
    entities = np.array(list(scores), np.int32)
    entities = entities[_has_types(query, entities, index)][: query.limit]
    return {entity: scores[entity] for entity in entities.tolist()}


def _holding(query: Query, index: Index) -> dict[int, float]:
    """For a query without a name: the entities that have all its values, each as likely."""
    if not query.properties:
        return {}
    held = holders(index, [text for _, text in query.properties])
    asked = pa.array([pid for pid, _ in query.properties], pa.large_string()).take(held["at"])
    held = held.filter(pc.equal(index.value_property_names.take(held["property"]), asked))
    counts = held.group_by("entity").aggregate([("at", "count_distinct")]).sort_by("entity")
    found = counts.filter(pc.equal(counts["at_count_distinct"], len(query.properties)))["entity"]
    return {entity: 1 / len(found) for entity in found.to_pylist()}


def _type_number(index: Index, name: str) -> int:
    return int(pc.index(index.type_names, name).as_py())


def _has_types(query: Query, entities: np.ndarray, index: Index) -> np.ndarray:
    if not query.types:
        return np.ones(len(entities), bool)
    types = index.type_ancestors.gather(index.own_types.take(entities))
    has = [
        np.bincount(types.rows, types.values == _type_number(index, name), len(entities)) > 0
        for name in query.types
    ]
    return np.all(has, axis=0) if query.all_types else np.any(has, axis=0)
