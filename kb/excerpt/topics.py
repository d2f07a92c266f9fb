"""The kinds of request (`Topic`): how a shard answers each, and how the answers are merged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.excerpt.rows import Columns, Rows, taken
from tablelink.kb.hiding import Hiding
from tablelink.kb.index import find_sorted
from tablelink.kb.layout import ALIGNED, COLUMNS, INVERTED, ROWS, SOURCES, inverted_name
from tablelink.kb.lookup.inverted import Hits, Query, find_terms
from tablelink.kb.lookup.postings import merged_lists
from tablelink.kb.lookup.similar import NAMES_PER_ENTITY
from tablelink.kb.shard import Shard
from tablelink.kb.store import Store

# The norms of `entities_by_term`, which are read as a column.
TERM_NORMS = "term_norms"
# Columns that are read together are fetched together. Any other is fetched by itself.
_TOGETHER = (
    ("name_entity", "name_origin", "name_count", "name_words", "name_rank"),
    (
        "out_links",
        "out_properties",
        "in_links",
        "title_words",
        "text_words",
        "all_types",
        TERM_NORMS,
    ),
    ("values", "value_properties"),
    tuple(name for name in COLUMNS["distinct_values"] if name not in ("value_text", "value_unit")),
)


def _no_lists(kind: Any = np.int32) -> Ragged:
    return Ragged(np.zeros(2, np.int64), np.zeros(0, kind))


@dataclass(frozen=True)
class Fetch:
    """Rows of some columns, by their numbers. Each is asked of the one shard that has it."""

    columns: tuple[str, ...]

    @classmethod
    def of(cls, column: str) -> "Fetch":
        return cls(next((group for group in _TOGETHER if column in group), (column,)))

    @property
    def rows(self) -> str:
        return ROWS[self.columns[0]]

    def blank(self, store: Store) -> Columns:
        def one(name: str) -> Any:
            if name == TERM_NORMS:
                return np.ones(1, np.float32)
            entry = store.listing.get(name) or store.listing[f"{name}.values"]
            if name in store and name not in ALIGNED:
                return np.zeros((1, *entry["shape"][1:]), entry["dtype"])
            return _as_read(_no_lists(entry["dtype"]))

        return {name: one(name) for name in self.columns}

    def answer(self, shard: Shard, numbers: np.ndarray) -> Rows:
        """Of these rows, those that the shard has."""
        at = np.unique(numbers) - shard.start(self.rows)
        at = at[(at >= 0) & (at < shard.size(self.rows))]

        def one(name: str) -> Any:
            if name == TERM_NORMS:
                return shard.array(f"{inverted_name('entities_by_term', shard.number)}.norms")[at]
            if name == "in_links":
                return shard.ragged(name).take(at, SOURCES)
            is_flat = name in shard.store and name not in ALIGNED
            return taken(shard.array(name) if is_flat else _as_read(shard.ragged(name)), at)

        return Rows(at + shard.start(self.rows), {name: one(name) for name in self.columns})


def _as_read(lists: Ragged) -> Any:
    return lists.strings() if lists.values.dtype == np.uint8 else lists


class Lookup(Protocol):
    """A question for every shard. An answer has a row for each row that was asked."""

    def blank(self, store: Store) -> Columns: ...

    def answer(self, shard: Shard, asked: Rows) -> Columns: ...

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        """`ranks` is the column `name_rank`."""


Topic: TypeAlias = Fetch | Lookup


@dataclass(frozen=True)
class NamesUnder:
    """By key of lookup/keys.py."""

    def blank(self, store: Store) -> Columns:
        return {"names": _no_lists()}

    def answer(self, shard: Shard, asked: Rows) -> Columns:
        return {"names": shard.names.get(asked.keys.view(np.uint64))}

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        return {"names": merged_lists([answer["names"] for answer in answers], ranks)}


@dataclass(frozen=True)
class EntityWithId:
    """By a hash of the column `id`."""

    def blank(self, store: Store) -> Columns:
        return {"entity": np.full(1, -1, np.int32)}

    def answer(self, shard: Shard, asked: Rows) -> Columns:
        ids, start = shard.ragged("entity_id"), shard.start("entities")
        return {"entity": find_sorted(ids, asked.columns["id"], start)}

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        return {"entity": np.max([answer["entity"] for answer in answers], axis=0)}


@dataclass(frozen=True)
class TermCounts:
    inverted: str

    def blank(self, store: Store) -> Columns:
        return {"count": np.zeros(1, np.int64)}

    def answer(self, shard: Shard, asked: Rows) -> Columns:
        name = inverted_name(self.inverted, shard.number)
        terms, offsets = shard.array(f"{name}.terms"), shard.array(f"{name}.items.offsets")
        return {"count": find_terms(terms, offsets, asked.keys)[1]}

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        return {"count": np.sum([answer["count"] for answer in answers], axis=0)}


@dataclass(frozen=True)
class EntitiesWithTerm:
    most: int

    def blank(self, store: Store) -> Columns:
        return {"holders": _no_lists()}

    def answer(self, shard: Shard, asked: Rows) -> Columns:
        inverted, start = shard.inverted("entities_by_term"), shard.start("entities")
        return {"holders": inverted.lists(asked.keys, self.most, start)}

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        return {"holders": merged_lists([answer["holders"] for answer in answers])}


@dataclass(frozen=True)
class Search:
    """By a hash of the query. Queries and hits are as `as_columns` gives them."""

    inverted: str
    most: int
    cosine: bool
    hiding: Hiding

    def blank(self, store: Store) -> Columns:
        return as_columns(Hits(_no_lists(), *(np.zeros(0, kind) for kind in ("f4", "f4", "i4"))))

    def answer(self, shard: Shard, asked: Rows) -> Columns:
        rows, query = INVERTED[self.inverted], Query(*from_columns(asked.columns))
        hidden, start = shard.hidden(self.hiding, rows), shard.start(rows)
        hits = shard.inverted(self.inverted).search(query, self.most, self.cosine, hidden, start)
        return as_columns(hits)

    def merge(self, answers: Sequence[Columns], ranks: Any) -> Columns:
        found = [Hits(*from_columns(answer)) for answer in answers]
        ranks = ranks if INVERTED[self.inverted] == "names" else None
        return as_columns(Hits.merged(found, self.most, ranks))


def as_columns(lists: Query | Hits) -> Columns:
    first, *aligned = lists
    parts = [first, *(Ragged(lists[0].offsets, np.asarray(part)) for part in aligned)]
    return dict(zip(lists._fields, parts, strict=True))


def from_columns(columns: Columns) -> tuple[Any, ...]:
    first, *aligned = columns.values()
    return first, *(part.values for part in aligned)


@dataclass(frozen=True)
class Questions:
    asked: Mapping[Topic, Rows]
    # Further columns to send of each entity whose name is found.
    attached: tuple[str, ...]


@dataclass(frozen=True)
class Answers:
    shard: int
    found: dict[Lookup, Columns]
    rows: list[tuple[Fetch, Rows]]


def answer(shard: Shard, questions: Questions) -> Answers:
    found, rows = {}, []
    for topic, asked in questions.asked.items():
        if isinstance(topic, Fetch):
            rows.append((topic, topic.answer(shard, asked.keys)))
        else:
            found[topic] = topic.answer(shard, asked)
            rows += _read_next(shard, topic, found[topic], ("popularity", *questions.attached))
    return Answers(shard.number, found, rows)


def _read_next(
    shard: Shard, topic: Lookup, found: Columns, of_entities: Iterable[str]
) -> Iterator[tuple[Fetch, Rows]]:
    """Prefetches the rows that lookup will read about its hits, which saves a round."""

    def fetched(column: str, numbers: np.ndarray) -> tuple[Fetch, Rows]:
        return Fetch.of(column), Fetch.of(column).answer(shard, numbers)

    if isinstance(topic, EntitiesWithTerm):
        yield fetched("values", found["holders"].values)
    if not isinstance(topic, NamesUnder | Search):
        return
    names = found["names" if isinstance(topic, NamesUnder) else "items"].values
    if isinstance(topic, Search):
        if INVERTED[topic.inverted] == "entities":
            yield (own := fetched("entity_names", names))
            lists = own[1].columns["entity_names"]
            names = lists.take(np.arange(lists.size), NAMES_PER_ENTITY).values
        yield fetched("name_text", names)
    yield (named := fetched("name_entity", names))
    for column in of_entities:
        yield fetched(column, named[1].columns["name_entity"])
