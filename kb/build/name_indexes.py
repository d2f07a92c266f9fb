"""The arrays of the names, and what finds a name by its keys."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers, offsets_of, stable_order
from tablelink.kb.buckets import LISTS, Buckets, to_lists, to_ragged
from tablelink.kb.build.name_table import NAMES
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.build.term_indexes import Entries, write_postings
from tablelink.kb.build.vocabulary import Vocabulary, Words
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.grams import joined_grams, trigrams
from tablelink.kb.lookup.inverted import idf_of
from tablelink.kb.workspace import CHUNK, chunk_rows

_GRAM_BITS = 14, 20
_OWN_NAMES = pa.schema([("entity", pa.int32()), ("name", pa.int32())])
_RANKED = pa.schema([*NAMES.remove(4), ("rank", pa.int32()), ("words", LISTS)])


def write_gram_idf(build: Build, names: Buckets) -> None:
    slots = 1 << int(np.clip((256 * names.rows).bit_length(), *_GRAM_BITS))

    def count(bucket: int) -> np.ndarray:
        texts = names.read(bucket, ["text"])[0]
        grams = np.append(joined_grams(texts).values, trigrams(texts).values)
        return np.bincount(grams & slots - 1, None, slots)

    counts = reduce(np.add, build.work.map(count, len(names), "Counting n-grams"))
    # Even a gram that every name has counts a little.
    build.store.put("gram_idf", 0.1 + idf_of(counts, names.rows).clip(0))


def write_names(
    build: Build, names: Buckets, vocabulary: Vocabulary, words: Words, bounds: list[int]
) -> list[int]:
    """Numbers them shard by shard. Takes the `bounds` of the entities, and returns the names'."""
    source, store, work = build
    buckets, shards = len(names), len(bounds) - 1

    def shard_of(bucket: int) -> np.ndarray:
        return np.searchsorted(bounds[1:], numbers(names.read(bucket, ["entity"])[0]), "right")

    sizes = np.array([np.bincount(shard_of(bucket), minlength=shards) for bucket in range(buckets)])
    ranks = offsets_of(sizes.sum(axis=1))
    # [shard × buckets + bucket]: the number of the first name of that shard in that bucket.
    firsts = offsets_of(sizes.T.ravel())

    def ranked(bucket: int) -> pa.Table:
        own = np.arange(*ranks[bucket : bucket + 2], dtype=np.int32)
        split = to_lists(vocabulary.of("names", bucket))
        return pa.table([*names.read(bucket, NAMES.names[:4]).columns, own, split], schema=_RANKED)

    runs = work.map(ranked, buckets, "Writing names")
    by_shard, by_entity = Buckets(work, _RANKED), Buckets(work, _OWN_NAMES)
    if shards > 1:
        for bucket, rows in enumerate(runs):
            by_shard.deal(rows, shard_of(bucket) * buckets + bucket)
        runs = iter(by_shard)

    def parts() -> Iterator[Part]:
        for first, rows in zip(firsts, runs, strict=False):
            kept = ("entity", "origin", "count", "rank")[: 3 + (shards > 1)]
            columns = {name: numbers(rows[name]) for name in kept}
            own = [columns["entity"], np.arange(first, first + len(rows), dtype=np.int32)]
            by_entity.deal(pa.table(own, schema=_OWN_NAMES), columns["entity"] // CHUNK)
            lists = {"text": Ragged.of_strings(rows["text"]), "words": to_ragged(rows["words"])}
            yield {f"name_{name}": part for name, part in (lists | columns).items()}

    def own_names(chunk: int) -> Part:
        entity, name = map(numbers, by_entity.read(chunk).columns)
        size = len(chunk_rows(chunk, source.size))
        return {"entity_names": Ragged.grouped(entity % CHUNK, name, size)}

    def entries(bucket: int) -> Entries:
        """In the order of rank, so that a key keeps the best-known names of all shards."""
        starts, counts = firsts[bucket:-1:buckets], sizes[bucket]
        number = np.empty(counts.sum(), np.int64)
        in_order = np.arange(len(number)) + (starts - offsets_of(counts)[:-1]).repeat(counts)
        number[stable_order(shard_of(bucket))] = in_order
        split = vocabulary.of("names", bucket)
        found, at, kinds = keys.name_keys(split, words.spellings, words.idf)
        return found, number[at], keys.LIMITS[kinds]

    store.put_parts(parts(), work.folder)
    by_shard.close()
    build.write(own_names, "Listing each entity's names")
    by_entity.close()
    name_bounds: list[int] = firsts[::buckets].tolist()
    write_postings(build, "names", entries, buckets, 9 * names.rows, name_bounds[1:-1])
    return name_bounds
