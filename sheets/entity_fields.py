"""What the KB says of entities, by the property's name: for `match --fields` and for OpenRefine."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.formats.delimited import column_key
from tablelink.kb.added import MARK
from tablelink.kb.index import Index

ABSTRACT, TYPES = "abstract", "types"
# Only what a spreadsheet shows again as it was written: not 007, 1.10 or a card number.
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]{0,6}[1-9])?(?<!^-0)")
_SAMPLE = 2000


class Field(NamedTuple):
    """One value, or the title and id of a linked entity."""

    text: str
    id: str | None = None
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.unit}".strip()


def are_codes(texts: Iterable[str]) -> bool:
    """Whether a column's digits are codes: some start with 0, or all have one length from 5 up."""
    digits = [text for text in texts if text.isdecimal()]
    lengths = set(map(len, digits))
    padded = any(text[0] == "0" for text in digits if len(text) > 1)
    return padded or (len(lengths) == 1 and min(lengths) >= 5)


def _unmarked(names: pa.Array) -> list[str]:
    """What `populate` added counts under the property's own name."""
    return [name.removeprefix(MARK) for name in names.to_pylist()]


@lru_cache(maxsize=4)
def field_names(index: Index) -> list[str]:
    names = _unmarked(index.value_property_names) + _unmarked(index.property_names)
    return list(dict.fromkeys([*filter(None, names), ABSTRACT, TYPES]))


def find_field(index: Index, wanted: str) -> str:
    """The KB's name for a field, given that or its label in any case and punctuation."""
    if wanted in (names := field_names(index)):
        return wanted
    labels = titles_of(index, names)
    for written, name in zip(names + labels, names + names, strict=True):
        if column_key(written) == column_key(wanted):
            return name
    close = difflib.get_close_matches(wanted, labels, 3) or labels[:12]
    raise InputError(f"the KB has no field {wanted!r}; it has {', '.join(close)}")


def fields_of(index: Index, entities: np.ndarray) -> list[str]:
    """The fields that these entities have, the commonest first."""
    names = _unmarked(index.entity_values(entities, added=True)["property"])
    properties = Ragged(index.out_links.offsets, index.out_properties).take(entities).values
    names += _unmarked(index.property_names.take(properties))
    counts = pc.value_counts(pa.array([*names, ABSTRACT, TYPES])).to_pylist()
    return [c["values"] for c in sorted(counts, key=lambda c: -c["counts"]) if c["values"]]


def read_field(index: Index, entities: np.ndarray, name: str) -> list[list[Field]]:
    """Each entity's values of a field."""
    found: list[list[Field]] = [[] for _ in entities]
    values = index.entity_values(entities, added=True)
    values = values.filter(pc.is_in(values["property"], pa.array([name, MARK + name])))
    for value in values.to_pylist():
        found[value["at"]].append(Field(value["value"], unit=value["unit"]))
    properties = np.flatnonzero(np.array(_unmarked(index.property_names), object) == name)
    for links, kinds in (
        (index.out_links, index.out_properties),
        (index.added_links, index.added_properties),
    ):
        targets = links.take(entities)
        wanted = np.isin(Ragged(links.offsets, kinds).take(entities).values, properties)
        targets = targets.where(wanted & (targets.values < len(index)))
        titles, ids = (
            c.take(targets.values).to_pylist() for c in (index.entity_title, index.entity_id)
        )
        for at, title, id in zip(targets.rows, titles, ids, strict=True):
            found[at].append(Field(title, id))
    if name == ABSTRACT:
        for own, text in zip(found, index.entity_abstract.take(entities).to_pylist(), strict=True):
            own += [Field(text)] if text else []
    elif name == TYPES:
        for own, types in zip(found, types_of(index, entities), strict=True):
            own += [Field(kind["name"]) for kind in types]
    return found


@lru_cache(maxsize=256)
def is_quantity(index: Index, name: str) -> bool:
    """Whether a field holds numbers, judged over the KB so that every answer agrees."""
    properties = np.flatnonzero(numbers(pc.equal(index.value_property_names, name)))
    held = index.values.values[np.isin(index.value_properties, properties)]
    texts = index.value_text.take(held[:: len(held) // _SAMPLE + 1]).to_pylist()
    plain = sum(bool(PLAIN_NUMBER.fullmatch(text)) for text in texts)
    return 2 * plain > len(texts) and not are_codes(texts)


def titles_of(index: Index, ids: list[str]) -> list[str]:
    """Also of types and properties, such as Q5 and P31. An id that has none stands for itself."""
    found, labels = index.find(ids), index.info.get("property_labels", {})
    titles = index.entity_title.take(pa.array(found, mask=found < 0)).to_pylist()
    return [labels.get(id) or title or id for title, id in zip(titles, ids, strict=True)]


def types_of(index: Index, entities: np.ndarray) -> list[list[dict[str, str]]]:
    """Each entity's own types, with `id` and `name`."""
    own = index.own_types.take(entities)
    ids = index.type_names.take(own.values).to_pylist()
    types = [{"id": id, "name": name} for id, name in zip(ids, titles_of(index, ids), strict=True)]
    return [types[start:end] for start, end in zip(own.offsets, own.offsets[1:], strict=False)]
