"""Finding entities by a name that someone is still typing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.build.name_table import LONGEST_NAME
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, find_candidates
from tablelink.kb.words import fold

# Names are stored best known first, and only this many are scanned. Lookup finds the others.
_SCANNED = 1 << 21
_CHUNK = 1 << 16
_DESCRIPTION = 200


class Found(NamedTuple):
    entity: int
    id: str
    title: str
    description: str


def search_entities(index: Index, text: str, limit: int = 10) -> list[Found]:
    """The entity with this id, then those with this name, a name that starts so, all of these
    words, and a name like it. Case, accents and punctuation do not count.
    """
    text = text.strip()[:LONGEST_NAME]
    folded = fold(text)

    def has_words(names: pa.Array) -> pa.Array:
        found = pa.repeat(True, len(names))
        for word in folded.split()[:6]:
            found = pc.and_(found, pc.match_substring_regex(names, f"(?:^| ){word}"))
        return found

    def alike() -> np.ndarray:
        found = find_candidates(index, [text]).sort_by([("match", "descending")])
        return numbers(found["entity"])

    ways: list[Callable[[], np.ndarray]] = [
        lambda: index.name_entity[exact_names(index, [text]).values],
        lambda: _scan(index, lambda names: pc.starts_with(names, folded), limit, _SCANNED),
        lambda: _scan(index, has_words, limit, _SCANNED // 8),
        alike,
    ]
    entities = {entity: None for entity in index.find([text]).tolist() if entity >= 0}
    for way in ways if folded else []:
        if len(entities) < limit:
            entities |= dict.fromkeys(way().tolist())
    return describe(index, np.array(list(entities)[:limit], np.int32))


def _scan(index: Index, test: Callable[[pa.Array], pa.Array], wanted: int, most: int) -> np.ndarray:
    """The entities of the first names that pass, until there are `wanted` different ones."""
    found, names = np.zeros(0, np.int32), index.name_text
    for start in range(0, min(len(names), most), _CHUNK):
        passed = start + np.flatnonzero(numbers(test(names[start : start + _CHUNK])))
        found = np.append(found, index.name_entity[passed])
        if len(np.unique(found)) >= wanted:
            break
    return found


def describe(index: Index, entities: np.ndarray) -> list[Found]:
    columns = (index.entity_id, index.entity_title, index.entity_abstract)
    ids, titles, abstracts = (column.take(entities).to_pylist() for column in columns)
    return list(map(Found, entities.tolist(), ids, titles, map(_shortened, abstracts)))


def _shortened(text: str) -> str:
    return text if len(text) <= _DESCRIPTION else f"{text[:_DESCRIPTION].rsplit(' ', 1)[0]}…"
