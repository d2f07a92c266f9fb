"""An index that has only the rows that one block has fetched.

Lookup runs on it as on a whole index. A missing row reads as empty, and is recorded as wanted. An
`attempt` that missed any is discarded, and repeated once the shards have answered. So both joins
use the same code, and the last attempt reads exactly what a whole index would give.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from tablelink.common.ragged import Ragged
from tablelink.kb.excerpt import topics
from tablelink.kb.excerpt.fetched import Fetched
from tablelink.kb.excerpt.rows import BLANK, Columns, taken
from tablelink.kb.hiding import Hiding
from tablelink.kb.index import Index
from tablelink.kb.layout import ALIGNED, INVERTED, ROWS, bounds_of
from tablelink.kb.literals import Literals
from tablelink.kb.lookup.inverted import Hits, Query, idf_of
from tablelink.kb.lookup.keys import word_keys
from tablelink.kb.store import Store
from tablelink.kb.vectors import pool

T = TypeVar("T")


class _Reader:
    """Shared by an excerpt and its views. `fetched` is that of the block being attempted."""

    def __init__(self, store: Store) -> None:
        self.store, self.fetched = store, Fetched()

    def get(
        self,
        topic: topics.Topic,
        keys: np.ndarray,
        question: Callable[[np.ndarray], Columns] | None = None,
    ) -> Columns:
        places = self.fetched.places(self.store, topic, keys, question)
        return self.fetched.rows(self.store, topic).take(places).columns


class _Column:
    """Stands for a NumPy array, an Arrow array or a Ragged, wherever those are read by row."""

    def __init__(self, reader: _Reader, name: str) -> None:
        self._reader, self._name, self._topic = reader, name, topics.Fetch.of(name)

    def __len__(self) -> int:
        return bounds_of(self._reader.store.info, self._topic.rows)[-1]

    @property
    def held(self) -> Any:
        """The rows that have been fetched."""
        return self._reader.fetched.rows(self._reader.store, self._topic).columns[self._name]

    def at(self, rows: Any) -> np.ndarray:
        """Where these rows are in `held`."""
        if isinstance(rows, pa.Array | pa.ChunkedArray):
            rows = rows.fill_null(BLANK)
        keys = np.asarray(rows, np.int64).ravel()
        return self._reader.fetched.places(self._reader.store, self._topic, keys)

    def __getitem__(self, rows: Any) -> Any:
        return self.take(rows) if np.ndim(rows) else self.take([rows])[0]

    def take(self, rows: Any, limit: int | None = None, axis: int = 0) -> Any:
        at = self.at(rows)
        return taken(self.held, at) if limit is None else self.held.take(at, limit)

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.held.values)

    def row(self, number: int) -> np.ndarray:
        return np.asarray(self.take([number]).values)

    def places(self, rows: np.ndarray, limit: int | None = None) -> Any:
        return self.held.places(self.at(rows), limit)

    def lengths_at(self, rows: np.ndarray) -> Any:
        return self.held.lengths_at(self.at(rows))

    def find(self, rows: np.ndarray, values: np.ndarray) -> Any:
        return self.held.find(self.at(rows), values)

    def gather(self, groups: Ragged, limit: int | None = None) -> Any:
        return self.held.gather(Ragged(groups.offsets, self.at(groups.values)), limit)


@dataclass(frozen=True)
class _Names:
    reader: _Reader

    def get(self, keys: np.ndarray) -> Any:
        return self.reader.get(topics.NamesUnder(), keys.view(np.int64))["names"]


@dataclass(frozen=True)
class _Hidden:
    index: "Excerpt"
    by_name: bool

    def __len__(self) -> int:
        return len(self.index) * any(self.index.hiding)

    def __getitem__(self, rows: Any) -> Any:
        index, listed = self.index, np.atleast_1d(rows)
        entities = index.name_entity.take(listed) if self.by_name else listed
        own_types = index.own_types.take(entities) if index.hiding.types else None
        return index.hiding.marks(index.store, entities, own_types).reshape(np.shape(rows))


@dataclass(frozen=True)
class _Terms:
    """As `inverted.TermIndex`."""

    reader: _Reader
    name: str

    def idf(self, counts: np.ndarray) -> np.ndarray:
        return idf_of(counts, self.reader.store.info[INVERTED[self.name]])

    def counts(self, hashes: np.ndarray) -> Any:
        return self.reader.get(topics.TermCounts(self.name), hashes)["count"]

    def lists(self, hashes: np.ndarray, most: int) -> Any:
        found = self.reader.get(topics.EntitiesWithTerm(most), hashes)["holders"]
        return found.where((self.counts(hashes) <= most)[found.rows])

    def norms(self, items: np.ndarray) -> Any:
        return _Column(self.reader, topics.TERM_NORMS).take(items)

    def search(self, query: Query, most: int, cosine: bool, hidden: _Hidden) -> Hits:
        def question(at: np.ndarray) -> Columns:
            return {name: part.take(at) for name, part in topics.as_columns(query).items()}

        topic = topics.Search(self.name, most, cosine, hidden.index.hiding)
        return Hits(*topics.from_columns(self.reader.get(topic, _hashes(query), question)))


def _hashes(query: Query) -> np.ndarray:
    offsets, terms = query.terms
    place = np.arange(len(terms)) - offsets[query.terms.rows]
    rest = (place * 4 + query.decisive * 2 + query.is_read).astype(np.uint64)
    mixed = word_keys(terms.astype(np.uint64) << np.uint64(32) | query.weights.view(np.uint32))
    sums = np.append(np.uint64(0), word_keys(mixed + rest).cumsum())[offsets]
    return np.where(query.terms.lengths > 0, np.diff(sums).view(np.int64), BLANK)


class Excerpt(Index):
    """It reads what all shards have in common from the store: words, types and properties."""

    is_whole = False

    def __init__(self, store: Store, hiding: Hiding) -> None:
        self.store, self.hiding = store, hiding
        self._reader = reader = _Reader(store)
        columns: dict[str, Any] = {name: _Column(reader, name) for name in ROWS}
        columns["literals"] = Literals(*(columns[f"literal_{name}"] for name in Literals._fields))
        columns |= {name: _Terms(reader, name) for name in INVERTED} | {"names": _Names(reader)}
        vars(self).update({name: c for name, c in columns.items() if name not in ALIGNED})

    def attempt(self, fetched: Fetched, read: Callable[[], T]) -> T | None:
        """The result of `read`, or None if `fetched` now wants more. One thread at a time."""
        self._reader.fetched = fetched
        try:
            result = read()
        except Exception:
            # Missing rows can cause errors: a correction's entity may seem not to be in the KB.
            if not fetched.wanted:
                raise
        finally:
            self._reader.fetched = Fetched()
        return None if fetched.wanted else result

    @property
    def out_properties(self) -> np.ndarray:  # type: ignore[override]
        return _Column(self._reader, "out_properties").values

    @property
    def value_properties(self) -> np.ndarray:  # type: ignore[override]
        return _Column(self._reader, "value_properties").values

    @cached_property
    def hidden(self) -> Any:
        return _Hidden(self, by_name=False)

    @cached_property
    def hidden_names(self) -> Any:
        return _Hidden(self, by_name=True)

    def visible(self, names: Ragged) -> Ragged:
        return names.where(~self.hidden_names[names.values]) if len(self.hidden) else names

    def _find(self, wanted: Ragged) -> np.ndarray:
        ids = wanted.strings().cast(pa.large_binary()).to_pylist()
        keys = np.array([xxh3_64_intdigest(id) >> 1 if id else BLANK for id in ids], np.int64)
        found = self._reader.get(topics.EntityWithId(), keys, lambda at: {"id": wanted.take(at)})
        return np.asarray(found["entity"])

    def pooled(self, words: Ragged, by_idf: bool) -> np.ndarray:
        vectors = _Column(self._reader, "word_vectors")
        at = vectors.at(words.values)
        weights = np.ones(len(vectors.held), np.float32)
        if by_idf:
            weights[at] = self.word_idf.take(words.values)
        return pool(Ragged(words.offsets, at), vectors.held, weights)


@lru_cache(maxsize=2)
def excerpt_of(index: Index) -> Excerpt:
    """A process has one for an index, so that what is cached of it serves every block."""
    return Excerpt(index.store, index.hiding)
