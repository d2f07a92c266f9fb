"""The values of a KB source: each distinct one stored once, and listed by entity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.added import MARK
from tablelink.kb.build.numbering import Numbering
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.literals import LONGEST_VALUE, Literals, canonical, header_unit, read_literals
from tablelink.kb.lookup import keys, terms
from tablelink.kb.words import spell
from tablelink.kb.workspace import Buckets, ShardLists, shard_rows

# A value that first appears after this many others is stored once for each shard that has it.
# Those that many entities share have appeared by then, and memory stays bounded.
_MOST_SHARED = 1 << 24
_USES = pa.schema([("hash", pa.uint64()), ("kind", pa.int32())])
_BUCKET_USES = 1 << 21
_ODD = np.uint64(0xD6E8FEB86659FD93)


class _Shard(NamedTuple):
    """The values of a shard's entities, as positions among the shard's distinct values."""

    held: Ragged
    kinds: np.ndarray
    # By distinct value: its unit and text as one string, and the arrays that the index has of it.
    identities: Ragged
    texts: dict[str, pa.Array]
    literals: Literals
    # For each value held, a hash of it and its property, and that property.
    uses: pa.Table


def write_values(build: Build) -> ShardLists:
    """Returns the terms of each entity's values, less those that `populate` added."""
    source, store, work = build
    properties = source.properties("values")
    # A column such as "Height (ft)" names the unit of its values.
    headed = pa.array([header_unit(name) for name in properties.to_pylist()], pa.string())
    is_added = numbers(pc.starts_with(properties, MARK))
    found_terms, numbering = ShardLists(work), Numbering(_MOST_SHARED)
    distinct, uses = Buckets(work, _USES, compress=False), np.zeros(len(properties), np.int64)
    buckets = 1 + source["values"].rows // _BUCKET_USES

    def read(shard: int) -> _Shard:
        values = _read(source["values"].read(shard), shard_rows(shard, source.size), headed)
        own = values.held.where(~is_added[values.kinds])
        found_terms[shard] = terms.text_terms(values.texts["folded"]).gather(own)
        return values

    def parts() -> Iterator[Part]:
        for values in work.map(read, source.shards, "Reading values"):
            known, found = numbering.size, numbering.add(values.identities)
            new = np.flatnonzero(found >= known)
            np.add.at(uses, values.kinds, 1)
            distinct.deal(values.uses, (numbers(values.uses["hash"]) >> 32) % buckets)
            yield {
                "values": values.held.mapped(found),
                "value_properties": values.kinds,
                **{f"value_{n}": Ragged.of_strings(t.take(new)) for n, t in values.texts.items()},
                **{f"literal_{n}": column[new] for n, column in values.literals._asdict().items()},
            }

    def count(bucket: int) -> np.ndarray:
        hashes, kinds = map(numbers, distinct.read(bucket).columns)
        return np.bincount(kinds[np.unique(hashes, return_index=True)[1]], minlength=len(uses))

    store.put_parts(parts(), work.folder)
    store.put("value_property_names", Ragged.of_strings(properties))
    store.put("value_uniqueness", sum(work.map(count, buckets, "Counting values")) / uses.clip(1))
    distinct.close()
    return found_terms


def _read(rows: pa.Table, entities: np.ndarray, headed: pa.Array) -> _Shard:
    kinds, entity = numbers(whole(rows["property"]).indices), numbers(rows["entity"])
    text, written = whole(rows["value"]), whole(rows["unit"])
    unit = pc.if_else(pc.equal(written, ""), headed.take(kinds), written).cast(text.type)
    joined = pc.binary_join_element_wise(text, unit, pa.scalar("\x1f", text.type))
    coded = joined.dictionary_encode()
    value = numbers(coded.indices)
    # Values are numbered as they appear, so a new one raises the highest number so far.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(value), prepend=-1))
    compared = pc.utf8_slice_codeunits(text.take(firsts), 0, LONGEST_VALUE)
    literals = read_literals(compared, unit.take(firsts))
    texts = {"text": text.take(firsts), "unit": written.take(firsts)}
    texts["folded"] = canonical(compared, literals)

    order = np.lexsort((kinds, entity))
    lengths = np.bincount(entity - entities[0], minlength=len(entities))
    hashes = spell(coded.dictionary).hash[value] + kinds.astype(np.uint64) * _ODD
    uses = pa.table([keys.word_keys(hashes), kinds], schema=_USES)
    held = Ragged.of_lengths(lengths, value[order])
    return _Shard(held, kinds[order], Ragged.of_strings(coded.dictionary), texts, literals, uses)
