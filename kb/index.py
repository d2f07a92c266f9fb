"""What linking can ask of a KB."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, kernel, numbers
from tablelink.kb.added import MARK
from tablelink.kb.literals import Literals
from tablelink.kb.lookup.inverted import InvertedIndex
from tablelink.kb.lookup.postings import Postings
from tablelink.kb.store import Store, is_index
from tablelink.kb.upgrade import open_store
from tablelink.kb.vectors import WordVectors, stored_vectors
from tablelink.kb.words import Spellings

__all__ = ["Index", "is_index"]


class _Stored:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class _Array(_Stored):
    def __get__(self, index: "Index", owner: type) -> np.ndarray:
        return index.store.array(self.name)


class _Lists(_Stored):
    def __get__(self, index: "Index", owner: type) -> Ragged:
        return index.store.ragged(self.name)


class _Strings(_Stored):
    def __get__(self, index: "Index", owner: type) -> pa.Array:
        return index.store.ragged(self.name).strings()


class _Postings(_Stored):
    def __get__(self, index: "Index", owner: type) -> Postings:
        return Postings(index.store, self.name)


class _Inverted(_Stored):
    def __get__(self, index: "Index", owner: type) -> InvertedIndex:
        return InvertedIndex.read(index.store, self.name)


_OPEN: dict[str, "Index"] = {}


class Index:
    """Memory-mapped columns. Entities, names, words, types and properties are known by number."""

    # By entity, in the order of their ids.
    entity_id, entity_title, entity_abstract = _Strings(), _Strings(), _Strings()
    popularity = _Array()
    title_words = _Lists()
    # Words for what it is, from its title's qualifier, its abstract's definition and its types.
    kind_words, kind_vectors = _Lists(), _Array()
    # The different words of its abstract, then those of its neighbours' titles.
    text_words, topic_vectors = _Lists(), _Array()
    own_types, all_types = _Lists(), _Lists()
    # Sorted. In `in_links`, a page that is no entity has a number past the last entity's.
    out_links, in_links = _Lists(), _Lists()
    # The property of each value of out_links.
    out_properties = _Array()
    # The same for the links that `populate` added, which nothing above or below counts.
    added_links, added_properties = _Lists(), _Array()
    # 2 × property where it is the subject of such a link, and 2 × property + 1 where the object.
    roles = _Lists()
    # The numbers of its names, and the terms (lookup/terms.py) of all that is said of it.
    entity_names, entity_terms = _Lists(), _Lists()
    # The numbers of its values, sorted by property, and the property of each.
    values, value_properties = _Lists(), _Array()

    # By distinct value. `literals` says what they mean.
    value_text, value_unit, value_folded = _Strings(), _Strings(), _Strings()
    # By property of values: its name, and its distinct values as a share of its uses.
    value_property_names, value_uniqueness = _Strings(), _Array()

    # By name, the best known first.
    name_text, name_words = _Strings(), _Lists()
    name_entity, name_origin, name_count = _Array(), _Array(), _Array()

    # By word, the commonest first.
    word_text, word_idf, word_vectors = _Strings(), _Array(), _Array()

    # By type. A type is the first of its own ancestors, and counts the entities below it.
    type_names, type_ancestors, type_counts = _Strings(), _Lists(), _Array()
    property_names = _Strings()

    # From the keys of lookup/keys.py: to names, to a word, and to words spelled alike.
    names, vocabulary, spellings = _Postings(), _Postings(), _Postings()
    names_by_word, names_by_gram, entities_by_term = _Inverted(), _Inverted(), _Inverted()
    # The IDF of character n-grams among names, by the lowest bits of their hashes.
    gram_idf = _Array()

    def __init__(self, store: Store) -> None:
        self.store = store
        # By entity and by name; empty where nothing is hidden.
        self.hidden = self.hidden_names = np.zeros(0, bool)

    @classmethod
    def open(cls, path: str) -> "Index":
        """The index at a path or URL, which a process maps only once."""
        store = open_store(path)
        if path not in _OPEN or _OPEN[path].fingerprint != store.fingerprint:
            _OPEN[path] = cls(store)
        return _OPEN[path]

    def __len__(self) -> int:
        return int(self.store.info["entities"])

    @property
    def fingerprint(self) -> str:
        return self.store.fingerprint

    @property
    def info(self) -> dict[str, Any]:
        return self.store.info | {"bytes": self.store.size}

    def verify(self) -> None:
        self.store.verify()

    def without(self, hidden: np.ndarray) -> Self:
        """A view in which lookups find none of the entities marked in `hidden`."""
        view = copy.copy(self)
        view.hidden, view.hidden_names = hidden, hidden[self.name_entity]
        return view

    def altered(self, columns: dict[str, np.ndarray | Ragged]) -> Self:
        """A view with these columns in place of its own. A name with no origin is never found."""
        view = copy.copy(self)
        vars(view).update(columns)
        return view

    def visible(self, names: Ragged) -> Ragged:
        """These names, less those that a view hides."""
        if "name_origin" in vars(self):
            names = names.where(self.name_origin[names.values] > 0)
        if len(self.hidden):
            names = names.where(~self.hidden_names[names.values])
        return names

    def find(self, ids: Sequence[str | None]) -> np.ndarray:
        """The number of the entity with each id, or -1."""
        wanted = pa.array([text or "" for text in ids], pa.large_string())
        return _find_sorted(self.store.ragged("entity_id"), Ragged.of_strings(wanted))

    def entity_values(self, entities: np.ndarray, added: bool = False) -> pa.Table:
        """These entities' values as the source gave them; `at` is a position in `entities`.

        Those that `populate` added, whose properties carry its mark, are left out unless `added`.
        """
        places = self.values.places(entities)
        if not added:
            places = places.where(~self.is_added_property[self.value_properties[places.values]])
        value = self.values.values[places.values]
        return pa.table(
            {
                "at": places.rows,
                "property": self.value_property_names.take(self.value_properties[places.values]),
                "value": self.value_text.take(value),
                "unit": self.value_unit.take(value),
            }
        )

    @cached_property
    def is_added_property(self) -> np.ndarray:
        """By property of values."""
        return numbers(pc.starts_with(self.value_property_names, MARK))

    @cached_property
    def value_datatypes(self) -> list[str]:
        """By property of values: the `Datatype` that the KB declares, or ""."""
        if "value_datatypes.values" not in self.store:
            return [""] * len(self.value_property_names)
        return list(self.store.ragged("value_datatypes").strings().to_pylist())

    @cached_property
    def literals(self) -> Literals:
        return Literals(*(self.store.array(f"literal_{name}") for name in Literals._fields))

    @cached_property
    def words(self) -> Spellings:
        return Spellings(*(self.store.array(f"word_{name}") for name in Spellings._fields))

    @cached_property
    def vectors(self) -> WordVectors:
        return stored_vectors(self.store)


@kernel
def _find_sorted(texts: Ragged, wanted: Ragged) -> np.ndarray:
    """Binary search for each wanted row of bytes among sorted ones; -1 where it is absent."""
    found = np.full(len(wanted.offsets) - 1, -1, np.int32)
    for row in range(len(found)):
        text = wanted.values[wanted.offsets[row] : wanted.offsets[row + 1]]
        low, high = 0, len(texts.offsets) - 1
        while low < high and len(text):
            middle = (low + high) // 2
            other = texts.values[texts.offsets[middle] : texts.offsets[middle + 1]]
            at, shorter = 0, min(len(text), len(other))
            while at < shorter and text[at] == other[at]:
                at += 1
            if at == len(text) == len(other):
                found[row] = middle
                break
            if other[at] < text[at] if at < shorter else len(other) < len(text):
                low = middle + 1
            else:
                high = middle
    return found
