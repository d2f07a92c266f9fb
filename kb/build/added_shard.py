"""The shard of additions: a small KB, indexed alone and then renumbered to follow the index.

The index's own files stay as they are, and so do its word statistics and its entities' popularity.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.build.builder import write_columns
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.build.shard_indexes import STEPS
from tablelink.kb.build.steps import Build
from tablelink.kb.build.term_indexes import write_postings
from tablelink.kb.build.vocabulary import write_lookups
from tablelink.kb.index import Index
from tablelink.kb.layout import COLUMNS
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.inverted import idf_of
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.lookup.retrieval import whole_names
from tablelink.kb.shard import Shard
from tablelink.kb.sources.additions import Additions
from tablelink.kb.sources.stored.current import ADDED_TABLE, write_table
from tablelink.kb.store import ADDED_SUFFIX
from tablelink.kb.store_writer import MemoryWriter, StoreWriter
from tablelink.kb.summaries.obsolete import obsolete_entities
from tablelink.kb.words import Spellings
from tablelink.kb.workspace import Workspace


def write_added_shard(
    base: Index, additions: Additions, store: StoreWriter, work: Workspace
) -> dict[str, Any]:
    """`store` lists the arrays of `base` already. Returns the info of the two together."""
    kept, source = set(store.listing), additions.merged(base, work)
    writer, is_typed = MemoryWriter(), base.info["rules"]["is_typed"]
    small = Index(
        writer.draft(write_columns(Build(source, writer, work), base.vectors, 1, is_typed))
    )
    rows = _Rows(base, small, numbers(source["entities"].whole()["popularity"]))
    for name, tail in rows.tails():
        if isinstance(tail, Ragged):
            before = base.store.array(f"{name}.offsets")[-1]
            store.put(f"{name}.offsets{ADDED_SUFFIX}", tail.offsets.astype(np.int64) + before)
            name, tail = f"{name}.values", tail.values
        store.put(name + ADDED_SUFFIX, tail)
    rows.write_keys(Build(source, store, work))
    store.put("late_links", rows.late(small.added_links, small.added_properties, is_link=True))
    store.put("late_values", rows.late(small.values, small.value_properties, is_link=False))
    for name, table in additions.tables.items():
        write_table(store, ADDED_TABLE + name, table.schema, [table], work.folder)

    info = rows.info() | {"additions": list(additions.folders), "base": base.store.info}
    info["repairs"] = dict(Counter(info["repairs"]) + Counter(source.repairs))
    for step in STEPS:
        step(Shard(store.draft(info), base.shards), store, work)
    if obsolete_entities.name(0) in base.store:
        [obsolete] = obsolete_entities.compute(Index(store.draft(info)))
        store.put(obsolete_entities.name(0) + ADDED_SUFFIX, obsolete[obsolete >= len(base)])
    for name in store.listing.keys() - kept:
        store.listing[name]["added"] = True
    return info


class _Numbers:
    """For each of the small index's rows, its number in the large one. New ones come last."""

    def __init__(self, known: np.ndarray, start: int) -> None:
        self.new = np.flatnonzero(known < 0)
        self.of = known.astype(np.int32)
        self.of[self.new] = start + np.arange(len(self.new))

    @classmethod
    def by_name(cls, names: pa.Array, known: pa.Array) -> "_Numbers":
        return cls(numbers(pc.index_in(names, known).fill_null(-1)), len(known))


class _Rows:
    """The small index's rows, renumbered. It also has stubs of the base entities that it names."""

    def __init__(self, base: Index, small: Index, stated_popularity: np.ndarray) -> None:
        self._base, self._small, self._stated = base, small, stated_popularity.clip(0)
        lexicon = Lexicon.of(base, small.word_text)
        self._entities = _Numbers(base.find(small.entity_id.to_pylist()), len(base))
        self._words = _Numbers(lexicon.number, len(base.word_idf))
        self._types = _Numbers.by_name(small.type_names, base.type_names)
        self._links = _Numbers.by_name(small.property_names, base.property_names)
        self._kinds = _Numbers.by_name(small.value_property_names, base.value_property_names)
        # The inverse of `idf_of` gives each word's count.
        own = idf_of(np.rint((len(small) + 10) ** (1 - small.word_idf)), len(base))
        own = np.where(small.words.stop, small.word_idf, own)
        self._idf = np.where(lexicon.number >= 0, lexicon.idf, own)
        self._names = _Numbers(self._known_names(), base.info["names"])

    def _known_names(self) -> np.ndarray:
        """0 for a name that its entity has in the large index, and -1 for a new one."""
        base, small = self._base, self._small
        entity = self._entities.of[small.name_entity]
        found = whole_names(base, small.name_words, small.words)
        is_same = numbers(
            pc.equal(base.name_text.take(found.values), small.name_text.take(found.rows))
        )
        is_same &= base.name_entity[found.values] == entity[found.rows]
        is_known = np.bincount(found.rows, is_same, found.size) > 0
        is_known |= (entity < len(base)) & (small.name_origin & (TITLE | SHORT_TITLE) > 0)
        return is_known - 1

    def tails(self) -> Iterator[tuple[str, np.ndarray | Ragged]]:
        """The rows to append to each array."""
        base, small, entities = self._base, self._small, self._entities.new
        names, words = self._names.new, self._words.new
        copied: list[tuple[np.ndarray, tuple[str, ...]]] = [
            (entities, ("entity_id", "entity_title", "entity_abstract", "entity_terms")),
            (names, ("name_text", "name_origin", "name_count")),
            (words, ("word_text", "word_vectors", *(f"word_{f}" for f in Spellings._fields))),
            (np.arange(len(small.value_text)), COLUMNS["distinct_values"]),
            (self._types.new, ("type_names", "type_counts")),
            (self._links.new, ("property_names",)),
            (self._kinds.new, ("value_property_names", "value_datatypes", "value_uniqueness")),
        ]
        for rows, columns in copied:
            for name in columns:
                if name in small.store:
                    yield name, small.store.array(name)[rows]
                else:
                    yield name, small.store.ragged(name).take(rows)
        renumbered: list[tuple[np.ndarray, tuple[str, ...], _Numbers]] = [
            (entities, ("title_words", "kind_words", "text_words"), self._words),
            (entities, ("own_types", "all_types"), self._types),
            (entities, ("entity_names",), self._names),
            (entities, ("in_links",), self._entities),
            (names, ("name_words",), self._words),
            (self._types.new, ("type_ancestors",), self._types),
        ]
        for rows, columns, numbering in renumbered:
            for name in columns:
                yield name, small.store.ragged(name).take(rows).mapped(numbering.of)
        yield "word_idf", self._idf[words]
        yield "name_entity", self._entities.of[small.name_entity[names]]
        if "name_rank" in base.store:
            yield "name_rank", self._names.of[names]
        roles = small.roles.take(entities)
        yield (
            "roles",
            Ragged(roles.offsets, 2 * self._links.of[roles.values // 2] + roles.values % 2),
        )
        anchors = np.bincount(small.name_entity, small.name_count, len(small))
        stated = self._stated * base.info["rules"]["popularity_scale"]
        yield "popularity", (small.in_links.lengths + anchors + stated)[entities].astype(np.float32)
        yield "added_links", Ragged.of_lengths(np.zeros(len(entities), int), np.zeros(0, np.int32))

        links = small.out_links.places(entities)
        targets = self._entities.of[small.out_links.values[links.values]]
        kinds = self._links.of[small.out_properties[links.values]]
        order = np.lexsort((kinds, targets, links.rows))
        yield "out_links", Ragged(links.offsets, targets[order])
        yield "out_properties", kinds[order]
        held = small.values.places(entities)
        values = small.values.values[held.values] + np.int32(len(base.value_text))
        kinds = self._kinds.of[small.value_properties[held.values]]
        order = np.lexsort((kinds, held.rows))
        yield "values", Ragged(held.offsets, values[order])
        yield "value_properties", kinds[order]

    def late(self, lists: Ragged, properties: np.ndarray, is_link: bool) -> np.ndarray:
        """Links or values that `populate` added, stored apart: see `Index.added_links`."""
        entity = self._entities.of[lists.rows]
        if is_link:
            columns = [entity, self._entities.of[lists.values], self._links.of[properties]]
        else:
            columns = [
                entity,
                lists.values + len(self._base.value_text),
                self._kinds.of[properties],
            ]
        rows = np.stack(columns, axis=1, dtype=np.int32)
        return rows if is_link else rows[entity < len(self._base)]

    def write_keys(self, build: Build) -> None:
        base, small, words = self._base, self._small, self._words.new
        split = small.name_words.take(self._names.new)
        found, at, kinds = keys.name_keys(split, small.words, self._idf)
        entries = found, base.info["names"] + at, keys.LIMITS[kinds]
        write_postings(build, "names", lambda _: entries, 1, len(found), first=base.shards)
        spellings = Spellings(*(column[words] for column in small.words))
        in_names = np.flatnonzero(np.isin(words, split.values))
        write_lookups(build, small.word_text.take(words), spellings, in_names, len(base.word_idf))

    def info(self) -> dict[str, Any]:
        info, small = dict(self._base.store.info), self._small
        sizes = {"entities": self._entities, "names": self._names, "words": self._words}
        added = {name: len(numbering.new) for name, numbering in sizes.items()}
        rows: Mapping[str, int] = added | {"distinct_values": len(small.value_text)}
        info["bounds"] = {
            name: [*ends, ends[-1] + rows[name]] for name, ends in info["bounds"].items()
        }
        added |= {name: small.info[name] for name in ("abstracts", "links", "values")}
        named = pc.not_equal(small.property_names.take(self._links.new), "").true_count
        added |= {"types": len(self._types.new), "properties": named, "shards": 1}
        return info | {name: info[name] + count for name, count in added.items()}
