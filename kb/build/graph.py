"""The links of a KB source, arranged by entity, and the popularity that they give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.added import MARK
from tablelink.kb.buckets import Buckets, ChunkLists
from tablelink.kb.build.steps import Build, Part
from tablelink.kb.workspace import CHUNK, chunk_rows

_MOST_ROLES = 16
_NUMBERED = pa.schema([("source", pa.int32()), ("target", pa.int32()), ("kind", pa.int32())])


class Graph(NamedTuple):
    out_links: ChunkLists
    popularity: np.ndarray
    # What one unit of the source's own popularity counts for.
    scale: float


def write_graph(build: Build) -> Graph:
    source, store, work = build
    properties = source.properties("links")
    # Links that `populate` added are kept apart, or they would be evidence for their own source.
    is_added = numbers(pc.starts_with(properties, MARK))
    is_named = numbers(pc.not_equal(properties, ""))

    def links(chunk: int) -> list[np.ndarray]:
        start, end, kind = source["links"].read(chunk).columns
        return [numbers(start), numbers(end), numbers(whole(kind).indices)]

    incoming, out_links = Buckets(work, _NUMBERED, compress=False), ChunkLists(work)
    for start, end, kind in work.map(links, len(source["links"]), "Inverting links"):
        kept = ~is_added[kind]
        incoming.deal(
            pa.table([start, end, kind], _NUMBERED.names).filter(kept), end[kept] // CHUNK
        )
    # How often each entity is referred to, and the sum of the source's own figures in each chunk.
    counts, given = np.zeros(source.size), np.zeros(source.chunks)

    def arrange(chunk: int) -> Part:
        rows = chunk_rows(chunk, source.size)

        def by_entity(entities: np.ndarray, values: np.ndarray, kept: np.ndarray) -> Ragged:
            return Ragged.grouped((entities[kept] - rows[0]).astype("u2"), values[kept], len(rows))

        start, end, kind = links(chunk)
        added, own = ((start < source.size) & (is_added[kind] == side) for side in (True, False))
        origin, target, via = map(numbers, incoming.read(chunk).columns)
        # Two properties may join the same pair, which is still one link in.
        in_links = by_entity(target, origin, target >= 0).as_sets()
        as_subject = by_entity(start, 2 * kind, own & is_named[kind])
        as_object = by_entity(target, 2 * via + 1, is_named[via])
        out_links[chunk] = outgoing = by_entity(start, end, own)
        aliases = source["aliases"].read(chunk, ["entity", "count"])
        anchors = np.bincount(numbers(aliases[0]) - rows[0], numbers(aliases[1]), len(rows))
        counts[rows], given[chunk] = in_links.lengths + anchors, stated(chunk).sum()
        return {
            "out_links": outgoing,
            "out_properties": kind[own],
            "added_links": by_entity(start, end, added),
            "added_properties": kind[added],
            "in_links": in_links,
            "roles": as_subject.distinct(_MOST_ROLES).then(as_object.distinct(_MOST_ROLES)),
        }

    def stated(chunk: int) -> np.ndarray:
        return numbers(source["entities"].read(chunk, ["popularity"])[0]).clip(0)

    def popularity() -> Iterator[Part]:
        """The source's popularity, in any unit, weighs as much as links and anchors together."""
        for chunk in range(source.chunks):
            own = counts[chunk_rows(chunk, source.size)] + stated(chunk) * weight / total
            yield {"popularity": own.astype(np.float32)}

    build.write(arrange, "Arranging links")
    incoming.close()
    store.put("property_names", Ragged.of_strings(properties))
    weight, total = max(counts.sum(), source.size), given.sum() or 1
    written = store.put_parts(popularity(), work.folder)
    return Graph(out_links, written["popularity"], float(weight / total) * bool(given.any()))
