"""What linking can ask of a KB."""

import copy
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, kernel, numbers
from tablelink.kb.added import MARK
from tablelink.kb.hiding import Hiding
from tablelink.kb.layout import bounds_of
from tablelink.kb.literals import Literals
from tablelink.kb.lookup.inverted import TermIndex
from tablelink.kb.lookup.postings import Postings
from tablelink.kb.store import Store, is_index
from tablelink.kb.upgrade import open_store
from tablelink.kb.vectors import WordVectors, pool, stored_vectors
from tablelink.kb.words import Spellings

__all__ = ["Index", "find_sorted", "is_index"]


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


_OPEN: dict[str, "Index"] = {}


class Index:
    """Memory-mapped columns. Entities, names, words, types and properties are known by number.

    It has all shards (layout.py) as one. `excerpt.Excerpt` has some rows of them instead.
    """

    # Only in a whole index can a column be scanned, or be given to a kernel.
    is_whole = True

    # By entity, in the order of their ids, and then those of the shard of additions.
    entity_id, entity_title, entity_abstract = _Strings(), _Strings(), _Strings()
    popularity = _Array()
    title_words = _Lists()
    # Words for what it is, from its title's qualifier, its abstract's definition and its types.
    kind_words = _Lists()
    # The different words of its abstract, then those of its neighbours' titles.
    text_words = _Lists()
    own_types, all_types = _Lists(), _Lists()
    # Sorted. In `in_links`, a page that is no entity has a number past the last entity's.
    out_links, in_links = _Lists(), _Lists()
    # The property of each value of out_links.
    out_properties = _Array()
    # 2 × property where it is the subject of such a link, and 2 × property + 1 where the object.
    roles = _Lists()
    # The numbers of its names, and the terms (lookup/terms.py) of its texts, links and values.
    entity_names, entity_terms = _Lists(), _Lists()
    # The numbers of its values, sorted by property, and the property of each.
    values, value_properties = _Lists(), _Array()

    # By distinct value. `literals` says what they mean.
    value_text, value_unit, value_folded = _Strings(), _Strings(), _Strings()
    # By property of values: its name, and its distinct values as a share of its uses.
    value_property_names, value_uniqueness = _Strings(), _Array()

    # By name, the best known of each shard first.
    name_text, name_words = _Strings(), _Lists()
    name_entity, name_origin, name_count = _Array(), _Array(), _Array()

    # By word, the commonest first.
    word_text, word_idf, word_vectors = _Strings(), _Array(), _Array()

    # By type. A type is the first of its own ancestors, and counts the entities below it.
    type_names, type_ancestors, type_counts = _Strings(), _Lists(), _Array()
    property_names = _Strings()

    # The IDF of character n-grams among names, by the lowest bits of their hashes.
    gram_idf = _Array()

    def __init__(self, store: Store) -> None:
        self.store = store
        self.hiding = Hiding()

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

    @property
    def shards(self) -> int:
        return int(self.store.info.get("shards", 1))

    def verify(self) -> None:
        self.store.verify()

    @cached_property
    def name_rank(self) -> np.ndarray | None:
        """Each name's rank over all shards. None if built as one, where numbers are ranks."""
        return self.store.array("name_rank") if "name_rank" in self.store else None

    def best_known_names(self, start: int, stop: int) -> np.ndarray:
        """The numbers of the names whose rank is from `start` to `stop`."""
        if (ranks := self.name_rank) is None:
            return np.arange(start, min(stop, self.store.info["names"]))
        ranges = pairwise(bounds_of(self.store.info, "names"))
        ends = (a + ranks[a:b].searchsorted(np.array([start, stop], "i4")) for a, b in ranges)
        names = np.concatenate([np.arange(*own) for own in ends])
        return names[ranks[names].argsort()]

    # From the keys of lookup/keys.py: to names, to a word, and to words spelled alike.
    @cached_property
    def names(self) -> Postings:
        return Postings(self.store, "names", self.name_rank)

    @cached_property
    def vocabulary(self) -> Postings:
        return Postings(self.store, "vocabulary")

    @cached_property
    def spellings(self) -> Postings:
        return Postings(self.store, "spellings")

    @cached_property
    def names_by_word(self) -> TermIndex:
        return TermIndex(self.store, "names_by_word", self.name_rank)

    @cached_property
    def names_by_gram(self) -> TermIndex:
        return TermIndex(self.store, "names_by_gram", self.name_rank)

    @cached_property
    def entities_by_term(self) -> TermIndex:
        return TermIndex(self.store, "entities_by_term")

    @cached_property
    def hidden(self) -> np.ndarray:
        """By entity; empty where nothing is hidden."""
        if not any(self.hiding):
            return np.zeros(0, bool)
        own_types = self.own_types if self.hiding.types else None
        return self.hiding.marks(self.store, np.arange(len(self)), own_types)

    @cached_property
    def hidden_names(self) -> np.ndarray:
        return self.hidden[self.name_entity] if len(self.hidden) else self.hidden

    def without(self, hidden: np.ndarray) -> Self:
        """A view in which lookups find none of the entities marked in `hidden`."""
        view = copy.copy(self)
        view.hidden, view.hidden_names = hidden, hidden[self.name_entity]
        return view

    def hide(self, entities: Sequence[int] = (), types: Sequence[int] = ()) -> Self:
        """A view that also hides these entities and, given `types`, all of any other type."""
        view = copy.copy(self)
        view.hiding = Hiding((*self.hiding.entities, *entities), tuple(types) or self.hiding.types)
        for name in ("hidden", "hidden_names"):
            vars(view).pop(name, None)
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
        wanted = Ragged.of_strings(pa.array([text or "" for text in ids], pa.large_string()))
        return self._find(wanted) if len(wanted.values) else np.full(len(ids), -1, np.int32)

    def _find(self, wanted: Ragged) -> np.ndarray:
        offsets, text = self.store.ragged("entity_id")
        found = [
            find_sorted(Ragged(offsets[start : stop + 1], text), wanted, start)
            for start, stop in self._sorted_runs
        ]
        return np.asarray(np.max(found, axis=0))

    @property
    def _sorted_runs(self) -> list[tuple[int, int]]:
        built = self.store.info.get("base", self.store.info)["entities"]
        return [(0, built)] + [(built, len(self))] * (built < len(self))

    def id_ranges(self, prefix: str) -> list[range]:
        """The entities whose ids start with a prefix."""
        ids, ends = self.entity_id, (prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1))
        return [
            range(*(bisect_left(ids, end, *run, key=str) for end in ends))
            for run in self._sorted_runs
        ]

    def kind_vectors(self, entities: np.ndarray) -> np.ndarray:
        """The mean of each entity's `kind_words`."""
        return self.pooled(self.kind_words.take(entities), by_idf=False)

    def topic_vectors(self, entities: np.ndarray) -> np.ndarray:
        """The mean by IDF of all its words."""
        entities, places = np.unique(entities, return_inverse=True)
        columns = self.title_words, self.kind_words, self.text_words
        words = Ragged.then(*(column.take(entities) for column in columns))
        return self.pooled(words, by_idf=True).take(places, axis=0)

    def pooled(self, words: Ragged, by_idf: bool) -> np.ndarray:
        return pool(words, self.word_vectors, self.word_idf if by_idf else self._ones)

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(len(self.word_idf), np.float32)

    @cached_property
    def added_links(self) -> Ragged:
        """As `out_links`, for the links that `populate` added, which no other column counts."""
        return self._with_late("links", 1, self.store.ragged("added_links"))

    @cached_property
    def added_properties(self) -> np.ndarray:
        stored = Ragged(*map(self.store.array, ("added_links.offsets", "added_properties")))
        return self._with_late("links", 2, stored).values

    @cached_property
    def late_values(self) -> tuple[Ragged, np.ndarray]:
        """As `values` and `value_properties`: what `populate` added to earlier shards' entities."""
        none = Ragged(np.zeros(len(self) + 1, np.int32), np.zeros(0, np.int32))
        return self._with_late("values", 1, none), self._with_late("values", 2, none).values

    def _with_late(self, name: str, column: int, lists: Ragged) -> Ragged:
        """Adds `late_NAME`: the (entity, object, property) rows of the shard of additions."""
        if f"late_{name}" not in self.store or not len(late := self.store.array(f"late_{name}")):
            return lists
        rows, values = np.append(lists.rows, late[:, 0]), np.append(lists.values, late[:, column])
        return Ragged.grouped(rows, values, len(self))

    def entity_values(self, entities: np.ndarray, added: bool = False) -> pa.Table:
        """These entities' values as the source gave them; `at` is a position in `entities`.

        Those that `populate` added, whose properties carry its mark, are left out unless `added`.
        """
        columns = [(self.values, self.value_properties)]
        columns += [self.late_values] if added and "late_values" in self.store else []
        parts = []
        for values, properties in columns:
            places = values.places(entities)
            if not added:
                places = places.where(~self.is_added_property[properties[places.values]])
            value = values.values[places.values]
            part = {
                "at": places.rows,
                "property": self.value_property_names.take(properties[places.values]),
                "value": self.value_text.take(value),
                "unit": self.value_unit.take(value),
            }
            parts.append(pa.table(part))
        return pa.concat_tables(parts).sort_by("at") if parts[1:] else parts[0]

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
def find_sorted(texts: Ragged, wanted: Ragged, start: int) -> np.ndarray:
    """Each wanted row of bytes among sorted ones, which count from `start`; -1 if it is absent."""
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
                found[row] = start + middle
                break
            if other[at] < text[at] if at < shorter else len(other) < len(text):
                low = middle + 1
            else:
                high = middle
    return found
