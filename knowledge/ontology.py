"""What a KB says of an entity's types and properties, less all that `populate` added to it."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tablelink.kb.added import MARK
from tablelink.kb.build.abstracts import definition, split_title
from tablelink.kb.build.entity_types import term_labels
from tablelink.kb.datatypes import OUTRANKED
from tablelink.kb.index import Index
from tablelink.kb.words import fold

Words = tuple[str, ...]

_REMEMBERED = 1 << 16
_LONGEST_LABEL = 4


def stems(text: str) -> Words:
    """Words without plural endings or footnote numbers, so that "Cities [2]" names `City`."""
    words = (word for word in fold(text).split() if word != "s" and not word.isdigit())
    return tuple(w[:-3] + "y" if w.endswith("ies") else w.removesuffix("s") for w in words)


class Ontology:
    """Types and properties are known by their numbers in the index. NIL, or -1, has none."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.type_names: list[str] = index.type_names.to_pylist()
        self.property_names: list[str] = index.property_names.to_pylist()
        self.property_labels = labels(index.property_names, index)
        self._type_numbers = {name: number for number, name in enumerate(self.type_names)}
        self._types = _by_label(labels(index.type_names, index))
        self._properties = _by_label(self.property_labels)
        self._link_numbers = {name: number for number, name in enumerate(self.property_names)}
        self._value_numbers = {n: at for at, n in enumerate(index.value_property_names.to_pylist())}
        # By property of values: whether it is the KB's own and current.
        self.is_evidence = np.array(list(map(_is_evidence, self._value_numbers)), bool)
        self.types = lru_cache(_REMEMBERED)(self._types_of)
        self.ancestors = lru_cache(_REMEMBERED)(self._ancestors_of)
        self.members = lru_cache(512)(self._members_of)
        self.values = lru_cache(_REMEMBERED)(self._values_of)

    def id(self, entity: int) -> str:
        return str(self.index.entity_id[entity].as_py())

    def type_number(self, name: str) -> int:
        return self._type_numbers[name]

    def type_named(self, text: str) -> int | None:
        """The type that a noun phrase ends in: `Film` for "1994 drama film"."""
        return _ending(self._types, stems(text))

    def property_named(self, text: str) -> int | None:
        return _ending(self._properties, stems(text))

    def is_a(self, name: str, other: str) -> bool:
        """Whether a type is another, or lies below it."""
        return self._type_numbers[other] in self.ancestors(self._type_numbers[name])

    def is_object_of(self, entity: int, property: int) -> bool:
        return 2 * property + 1 in self.index.roles.row(entity)

    def stated(self, subject: str, property: str) -> list[str]:
        """The ids and literals that the index gives a subject, also under a marked property."""
        link, value = self._link_numbers.get(property), self._value_numbers.get(property)
        index, found = self.index, []
        if (link is None and value is None) or (entity := index.find([subject])[0]) < 0:
            return []
        for number, rows, properties, texts in (
            (link, index.out_links, index.out_properties, index.entity_id),
            (link, index.added_links, index.added_properties, index.entity_id),
            (value, index.values, index.value_properties, index.value_text),
            (value, *index.late_values, index.value_text),
        ):
            own = properties[slice(*rows.offsets[entity : entity + 2])] == number
            found += texts.take(rows.row(entity)[own]).to_pylist()
        return found

    def _members_of(self, kind: int) -> np.ndarray:
        """The entities of a type, in order."""
        types = self.index.all_types
        members = types.offsets.searchsorted(np.flatnonzero(types.values == kind), "right") - 1
        for added in self.index.id_ranges(MARK):
            members = members[(members < added.start) | (members >= added.stop)]
        return members.astype(np.int32)

    def _types_of(self, entity: int) -> frozenset[int]:
        """Those that the KB gives, or else the one that its title or its abstract names."""
        index = self.index
        if entity < 0 or self.id(entity).startswith(MARK):
            return frozenset()
        if given := index.all_types.row(entity).tolist():
            return frozenset(given)
        named = self.type_named(split_title(index.entity_title[entity].as_py())[1])
        if named is None:
            named = self.type_named(definition(index.entity_abstract[entity].as_py()))
        return frozenset() if named is None else self.ancestors(named)

    def _ancestors_of(self, kind: int) -> frozenset[int]:
        """The type itself too."""
        return frozenset(self.index.type_ancestors.row(kind).tolist())

    def _values_of(self, entity: int) -> dict[int, set[int]]:
        """The entities that each named property leads to."""
        if entity < 0:
            return {}
        links, values = self.index.out_links, defaultdict(set)
        properties = self.index.out_properties[slice(*links.offsets[entity : entity + 2])]
        for property, value in zip(properties.tolist(), links.row(entity).tolist(), strict=True):
            if _is_evidence(self.property_names[property]):
                values[property].add(value)
        return dict(values)


@lru_cache(maxsize=2)
def ontology_of(index: Index) -> Ontology:
    return Ontology(index)


def labels(names: pa.Array, index: Index) -> list[Words]:
    """Added and outranked properties get no label, so that no header names them."""
    words = term_labels(names, pa.table({"id": index.entity_id, "title": index.entity_title}))
    given = index.store.info.get("property_labels", {})
    words = list(map(given.get, names.to_pylist(), words))
    usable = map(_is_evidence, names.to_pylist())
    return [stems(label) if kept else () for label, kept in zip(words, usable, strict=True)]


def _is_evidence(property: str) -> bool:
    return bool(property) and not property.startswith(MARK) and not property.endswith(OUTRANKED)


def _by_label(labels: list[Words]) -> dict[Words, int]:
    return {label: number for number, label in reversed(list(enumerate(labels))) if label}


def _ending(labelled: dict[Words, int], words: Words) -> int | None:
    endings = (words[-length:] for length in range(_LONGEST_LABEL, 0, -1))
    return next((labelled[ending] for ending in endings if ending in labelled), None)
