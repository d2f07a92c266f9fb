"""The types of a KB source's entities, and the types above those."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.added import MARK
from tablelink.kb.buckets import Buckets, ChunkLists
from tablelink.kb.build.numbering import Numbering
from tablelink.kb.build.steps import Build, Part

_MOST_TYPES = 32
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Types(NamedTuple):
    own: ChunkLists
    ancestors: Ragged
    names: pa.Array
    # Whether the source gives them.
    are_given: bool

    def all(self, chunk: int) -> Ragged:
        own = self.own[chunk]
        return own.then(self.ancestors.gather(own, _MOST_TYPES)).distinct(_MOST_TYPES)


def write_types(build: Build, texts: Buckets, is_typed: bool = False) -> Types:
    """In a KB without types, the last word of each abstract's definition is the entity's type."""
    source, store, work = build

    def listed(chunk: int) -> tuple[pa.Array, np.ndarray]:
        """Each entity's types, and whether `populate` added it."""
        ids, types = source["entities"].read(chunk, ["id", "types"]).columns
        return whole(types), numbers(pc.starts_with(ids, MARK))

    is_typed = is_typed or any(
        numbers(pc.list_value_length(types))[~added].any()
        for types, added in map(listed, range(source.chunks))
    )

    def named(chunk: int) -> tuple[np.ndarray, pa.DictionaryArray]:
        types, added = listed(chunk)
        if not is_typed:
            coded = whole(texts.read(chunk, ["definition"])[0]).dictionary_encode()
            last_words = [text.lower().split()[-1:] for text in coded.dictionary.to_pylist()]
            defined = pa.array(last_words, types.type).take(coded.indices)
            types = pc.if_else(added, types, defined)
        return numbers(pc.list_value_length(types)), types.flatten().dictionary_encode()

    numbering, own = Numbering(), ChunkLists(work)

    def numbered(names: pa.DictionaryArray) -> np.ndarray:
        return numbering.add(Ragged.of_strings(names.dictionary))[numbers(names.indices)]

    for chunk, (lengths, names) in enumerate(work.map(named, source.chunks, "Numbering types")):
        own[chunk] = Ragged.of_lengths(lengths, numbered(names))
    children, parents = (numbered(whole(c).dictionary_encode()) for c in source["taxonomy"].whole())
    types = Types(own, _ancestors(children, parents, numbering.size), numbering.strings(), is_typed)
    counts = np.zeros(numbering.size, np.int64)

    def parts() -> Iterator[Part]:
        for chunk, every in enumerate(work.map(types.all, source.chunks, "Listing types")):
            np.add.at(counts, every.values, 1)
            yield {"own_types": own[chunk], "all_types": every}

    store.put_parts(parts(), work.folder)
    store.put("type_ancestors", types.ancestors)
    store.put("type_names", Ragged.of_strings(types.names))
    store.put("type_counts", counts)
    return types


def term_labels(names: pa.Array, entities: pa.Table) -> list[str]:
    """Types or properties in words: the title of "Q5", or the end of "dbo:SoccerClub", spaced."""
    typing = entities.select(["id", "title"]).filter(pc.is_in(entities["id"], names))
    titles = dict(zip(*typing.to_pydict().values(), strict=True))
    return [
        titles.get(name) or _CAMEL_HUMP.sub(" ", re.split("[/#:]", name)[-1])
        for name in names.to_pylist()
    ]


def _ancestors(children: np.ndarray, parents: np.ndarray, size: int) -> Ragged:
    """Each type and then all above it, the nearest first."""
    above = defaultdict(list)
    for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
        above[child].append(parent)
    lines = []
    for start in range(size):
        line, seen = [start], {start}
        for member in line:
            line += [parent for parent in above.get(member, ()) if parent not in seen]
            seen.update(above.get(member, ()))
        lines.append(np.array(line, np.int32))
    lengths = np.array([len(line) for line in lines], np.int64)
    return Ragged.of_lengths(lengths, np.concatenate([np.zeros(0, np.int32), *lines]))
