"""Data extension: new columns from what the KB says of reconciled entities."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pyarrow.compute as pc
from starlette.exceptions import HTTPException

from tablelink.kb.index import Index
from tablelink.review.server.queries import MAX_PROPERTIES, Json, expect
from tablelink.sheets.entity_fields import (
    PLAIN_NUMBER,
    Field,
    field_names,
    fields_of,
    is_quantity,
    read_field,
    titles_of,
)

MAX_IDS = 5000
_SAMPLE = 500
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

SETTINGS = [
    {
        "name": "limit",
        "label": "Limit",
        "type": "number",
        "default": 0,
        "help_text": "The most values to give for each row (0 for all)",
    },
    {
        "name": "content",
        "label": "Content",
        "type": "select",
        "default": "typed",
        "help_text": "Entities, numbers and dates as such, or as text",
        "choices": [
            {"value": "typed", "name": "Entities, numbers and dates"},
            {"value": "literal", "name": "Text"},
            {"value": "id", "name": "Ids of entities"},
        ],
    },
]


def extend(query: Any, index: Index) -> Json:
    query = expect(query, dict, "extend")
    ids = [expect(id, str, "an id") for id in expect(query.get("ids"), list, "ids")]
    asked = [
        expect(p, dict, "a property") for p in expect(query.get("properties"), list, "properties")
    ]
    if len(ids) > MAX_IDS or len(asked) > MAX_PROPERTIES:
        raise HTTPException(413, f"ask for at most {MAX_PROPERTIES} properties of {MAX_IDS:,} ids")
    names = [expect(each.get("id"), str, "a property's id") for each in asked]
    rows: Json = {id: {name: [] for name in names} for id in ids}
    entities = index.find(ids)
    known = [id for id, entity in zip(ids, entities, strict=True) if entity >= 0]
    for name, each in zip(names, asked, strict=True):
        if name not in field_names(index):
            continue
        settings = expect(each.get("settings") or {}, dict, "settings")
        # OpenRefine sends every setting as text.
        limit = int(text) if (text := str(settings.get("limit"))[:9]).isdecimal() else 0
        content, is_number = settings.get("content"), is_quantity(index, name)
        for id, fields in zip(known, read_field(index, entities[entities >= 0], name), strict=True):
            rows[id][name] = [_cell(field, content, is_number) for field in fields[: limit or None]]
    return {"meta": named(names, index), "rows": rows}


def _cell(field: Field, content: Any, is_number: bool) -> Json:
    if content in ("literal", "id"):
        return {"str": field.id if field.id and content == "id" else str(field)}
    if field.id:
        return {"id": field.id, "name": field.text}
    if is_number and PLAIN_NUMBER.fullmatch(str(field)):
        # OpenRefine reads an "int" as 32 bits, and a "float" as 64.
        is_small = "." not in field.text and abs(int(field.text)) < 2**31
        return {"int": int(field.text)} if is_small else {"float": float(field.text)}
    if _DAY.fullmatch(field.text):
        with suppress(ValueError):
            return {"date": f"{date.fromisoformat(field.text)}T00:00:00Z"}
    return {"str": str(field)}


def named(ids: list[str], index: Index) -> list[Json]:
    return [{"id": id, "name": name} for id, name in zip(ids, titles_of(index, ids), strict=True)]


def propose(kind: str, index: Index) -> list[Json]:
    """The fields that entities of a type have, the commonest first. No known type means all."""
    entities = np.arange(0, len(index), len(index) // _SAMPLE + 1)
    if (number := pc.index(index.type_names, kind).as_py()) >= 0:
        below = index.type_ancestors.rows[index.type_ancestors.values == number]
        held = np.flatnonzero(np.isin(index.own_types.values, below))
        entities = np.searchsorted(index.own_types.offsets, held, "right") - 1
    return named(fields_of(index, entities[:: len(entities) // _SAMPLE + 1]), index)
