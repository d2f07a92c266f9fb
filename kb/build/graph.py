"""The links of a KB source, arranged by entity, and the popularity that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.added import MARK
from tablelink.kb.buckets import Buckets, ShardLists
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.workspace import SHARD, shard_rows

_MOST_ROLES = 16
_NUMBERED = pa.schema([("source", pa.int32()), ("target", pa.int32()), ("kind", pa.int32())])


class Graph(NamedTuple):
    out_links: ShardLists
    popularity: np.ndarray


def write_graph(build: Build) -> Graph:
    source, store, work = build
    properties = source.properties("links")
    # What `populate` added is kept apart, where it cannot vouch for the links that it came from.
    is_added = numbers(pc.starts_with(properties, MARK))
    is_named = numbers(pc.not_equal(properties, ""))

    def links(shard: int) -> list[np.ndarray]:
        start, end, kind = source["links"].read(shard).columns
        return [numbers(start), numbers(end), numbers(whole(kind).indices)]

    incoming, out_links = Buckets(work, _NUMBERED, compress=False), ShardLists(work)
    for start, end, kind in work.map(links, len(source["links"]), "Turning links round"):
        kept = ~is_added[kind]
        incoming.deal(
            pa.table([start, end, kind], _NUMBERED.names).filter(kept), end[kept] // SHARD
        )
    # How often each entity is referred to, and the sum of the source's own figures in each shard.
    counts, given = np.zeros(source.size), np.zeros(source.shards)

    def arrange(shard: int) -> Part:
        rows = shard_rows(shard, source.size)

        def by_entity(entities: np.ndarray, values: np.ndarray, kept: np.ndarray) -> Ragged:
            return Ragged.grouped((entities[kept] - rows[0]).astype("u2"), values[kept], len(rows))

        start, end, kind = links(shard)
        added, own = ((start < source.size) & (is_added[kind] == side) for side in (True, False))
        origin, target, via = map(numbers, incoming.read(shard).columns)
        # Two properties may join the same pair, which is still one link in.
        in_links = by_entity(target, origin, target >= 0).as_sets()
        as_subject = by_entity(start, 2 * kind, own & is_named[kind])
        as_object = by_entity(target, 2 * via + 1, is_named[via])
        out_links[shard] = outgoing = by_entity(start, end, own)
        aliases = source["aliases"].read(shard, ["entity", "count"])
        anchors = np.bincount(numbers(aliases[0]) - rows[0], numbers(aliases[1]), len(rows))
        counts[rows], given[shard] = in_links.lengths + anchors, stated(shard).sum()
        return {
            "out_links": outgoing,
            "out_properties": kind[own],
            "added_links": by_entity(start, end, added),
            "added_properties": kind[added],
            "in_links": in_links,
            "roles": as_subject.distinct(_MOST_ROLES).then(as_object.distinct(_MOST_ROLES)),
        }

    def stated(shard: int) -> np.ndarray:
        return numbers(source["entities"].read(shard, ["popularity"])[0]).clip(0)

    def popularity() -> Iterator[Part]:
        """The source's popularity, in any unit, weighs as much as links and anchors together."""
        weight, total = max(counts.sum(), source.size), given.sum() or 1
        for shard in range(source.shards):
            own = counts[shard_rows(shard, source.size)] + stated(shard) * weight / total
            yield {"popularity": own.astype(np.float32)}

    build.write(arrange, "Arranging links")
    incoming.close()
    store.put("property_names", Ragged.of_strings(properties))
    return Graph(out_links, store.put_parts(popularity(), work.folder)["popularity"])
