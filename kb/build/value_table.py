"""The values of a KB source: each distinct one stored once, and listed by entity."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.added import MARK
from tablelink.kb.buckets import Buckets, ChunkLists
from tablelink.kb.build.numbering import Numbering
from tablelink.kb.build.steps import Build, Part, written_lists
from tablelink.kb.datatypes import declared_datatypes
from tablelink.kb.literals import LONGEST_VALUE, canonical, header_unit, read_literals
from tablelink.kb.lookup import keys, terms
from tablelink.kb.words import spell
from tablelink.kb.workspace import chunk_rows

# A value that first appears after this many others is stored once for each chunk that has it.
# Those that many entities share have appeared by then, and memory stays bounded.
_MOST_SHARED = 1 << 24
_USES = pa.schema([("hash", pa.uint64()), ("kind", pa.int32())])
_COMPARED = pa.schema([("compared_text", pa.large_string()), ("compared_unit", pa.large_string())])
_BUCKET_USES, _BUCKET_VALUES = 1 << 21, 1 << 16
_ODD = np.uint64(0xD6E8FEB86659FD93)


def write_values(build: Build) -> tuple[ChunkLists, int]:
    """Returns the terms of each entity's own values, and how many distinct values there are."""
    source, store, work = build
    properties = source.properties("values")
    store.put("value_property_names", Ragged.of_strings(properties))
    declared = declared_datatypes(source["property_datatypes"].whole())
    datatypes = [declared.get(name, "") for name in properties.to_pylist()]
    store.put("value_datatypes", Ragged.of_strings(pa.array(datatypes, pa.string())))
    held, distinct = _number_values(build, properties)

    def read(bucket: int) -> Part:
        texts, units = map(whole, distinct.read(bucket).columns)
        literals = read_literals(texts, units)
        columns = {f"literal_{name}": column for name, column in literals._asdict().items()}
        return columns | {"value_folded": Ragged.of_strings(canonical(texts, literals))}

    written = build.write(read, "Reading values", max(len(distinct), 1))
    folded, found = written_lists(written, "value_folded").strings(), ChunkLists(work)

    def list_terms(chunk: int) -> None:
        own = held[chunk]
        values, places = np.unique(own.values, return_inverse=True)
        found[chunk] = terms.text_terms(folded.take(values)).gather(Ragged(own.offsets, places))

    work.run(list_terms, source.chunks, "Listing the terms of values")
    distinct.close()
    held.buckets.close()
    return found, len(folded)


def _number_values(build: Build, properties: pa.Array) -> tuple[ChunkLists, Buckets]:
    """Returns each entity's own values, and the text and unit by which each value is compared."""
    source, store, work = build
    # A column such as "Height (ft)" names the unit of its values.
    headed = pa.array([header_unit(name) for name in properties.to_pylist()], pa.large_string())
    is_added = numbers(pc.starts_with(properties, MARK))
    numbering, held, distinct = Numbering(_MOST_SHARED), ChunkLists(work), Buckets(work, _COMPARED)
    uses, buckets = Buckets(work, _USES, compress=False), 1 + source["values"].rows // _BUCKET_USES

    def read(chunk: int) -> _Chunk:
        return _read(source["values"].read(chunk), chunk_rows(chunk, source.size), headed)

    def parts() -> Iterator[Part]:
        for chunk, values in enumerate(work.map(read, source.chunks, "Numbering values")):
            known, found = numbering.size, numbering.add(values.identities)
            new, lists = values.distinct.filter(found >= known), values.held.mapped(found)
            distinct.deal(new.select(_COMPARED.names), found[found >= known] // _BUCKET_VALUES)
            uses.deal(values.uses, (numbers(values.uses["hash"]) >> 32) % buckets)
            held[chunk] = lists.where(~is_added[values.kinds])
            texts = {f"value_{name}": Ragged.of_strings(new[name]) for name in ("text", "unit")}
            yield {"values": lists, "value_properties": values.kinds, **texts}

    def count(bucket: int) -> np.ndarray:
        """[2, property]: its distinct values and its uses."""
        hashes, kinds = map(numbers, uses.read(bucket).columns)
        firsts = np.unique(hashes, return_index=True)[1]
        return np.stack([np.bincount(k, minlength=len(properties)) for k in (kinds[firsts], kinds)])

    store.put_parts(parts(), work.folder)
    different, used = np.sum(list(work.map(count, buckets, "Counting values")), axis=0)
    store.put("value_uniqueness", different / used.clip(1))
    uses.close()
    return held, distinct


class _Chunk(NamedTuple):
    """The values of a chunk's entities, as positions among the chunk's distinct values."""

    held: Ragged
    kinds: np.ndarray
    # By distinct value: its text and unit as one string; and both as written and as compared.
    identities: Ragged
    distinct: pa.Table
    # For each value held, a hash of it and its property, and that property.
    uses: pa.Table


def _read(rows: pa.Table, entities: np.ndarray, headed: pa.Array) -> _Chunk:
    kinds, entity = numbers(whole(rows["property"]).indices), numbers(rows["entity"])
    text, written = whole(rows["value"]), whole(rows["unit"]).cast(pa.large_string())
    unit = pc.if_else(pc.equal(written, ""), headed.take(kinds), written)
    joined = pc.binary_join_element_wise(text, unit, written, pa.scalar("\x1f", text.type))
    coded = joined.dictionary_encode()
    value = numbers(coded.indices)
    # Values are numbered as they appear, so a new one raises the highest number so far.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(value), prepend=-1))
    compared = [pc.utf8_slice_codeunits(text.take(firsts), 0, LONGEST_VALUE), unit.take(firsts)]
    columns = [text.take(firsts), written.take(firsts), *compared]
    distinct = pa.table(columns, ["text", "unit", *_COMPARED.names])

    order = np.lexsort((kinds, entity))
    lengths = np.bincount(entity - entities[0], minlength=len(entities))
    hashes = spell(coded.dictionary).hash[value] + kinds.astype(np.uint64) * _ODD
    uses = pa.table([keys.word_keys(hashes), kinds], schema=_USES)
    held = Ragged.of_lengths(lengths, value[order])
    return _Chunk(held, kinds[order], Ragged.of_strings(coded.dictionary), distinct, uses)
