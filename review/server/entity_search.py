"""Finding entities by a name that someone is still typing."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.build.name_table import LONGEST_NAME
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names, find_candidates
from tablelink.kb.words import fold
from tablelink.review.report import profiles
from tablelink.review.report.wording import clipped

# Names are stored best known first, and only this many are scanned. Lookup finds the others.
_SCANNED = 1 << 21
_CHUNK = 1 << 16
_MOST_WORDS = 8
# Further words are looked for in what is said of this many entities.
_NAMESAKES = 1000


class Found(NamedTuple):
    entity: int
    id: str
    title: str
    description: str


def search_entities(index: Index, text: str, limit: int = 10) -> list[Found]:
    """The entity with this id, and those with this name. Then those with a name that has all of
    these words, and those that the first words name and the others describe. Last, those with a
    name like it. Case, accents and punctuation do not count.
    """
    text = text.strip()[:LONGEST_NAME]
    words = fold(text).split()[:_MOST_WORDS]
    entities = [entity for entity in index.find([text]).tolist() if entity >= 0]
    if words:
        entities += _named(index, text, words, limit)
        narrowed = _narrowed(index, words) if len(set(entities)) < limit else []
        entities += narrowed
        if not narrowed and len(set(entities)) < limit:
            found = find_candidates(index, [text]).sort_by([("match", "descending")])
            entities += found["entity"].to_pylist()
    return describe(index, np.array(list(dict.fromkeys(entities))[:limit], np.int32))


def _named(index: Index, text: str, words: list[str], wanted: int) -> list[int]:
    """The entities with this name, and then, the best known first, with its words in a name."""
    found, names = index.name_entity[exact_names(index, [text]).values].tolist(), index.name_text
    for start in range(0, min(len(names), _SCANNED), _CHUNK):
        if len(set(found)) >= wanted:
            break
        passed = index.best_known_names(start, start + _CHUNK)
        chunk = names.take(passed)
        for word in sorted(words, key=len, reverse=True):
            has_word = pc.match_substring_regex(chunk, f"(?:^| ){word}")
            chunk, passed = chunk.filter(has_word), passed[numbers(has_word)]
        found += index.name_entity[passed].tolist()
    return list(dict.fromkeys(found))[:wanted]


def _narrowed(index: Index, words: list[str]) -> list[int]:
    """For "union city nj", the Union City of which the KB says NJ or New Jersey."""
    for count in range(len(words) - 1, 0, -1):
        named = _named(index, " ".join(words[:count]), words[:count], _NAMESAKES)
        said = zip(named, profiles.searched_words(index, named), strict=True)
        if found := [e for e, text in said if all(f" {word}" in text for word in words[count:])]:
            return found
    return []


def describe(index: Index, entities: np.ndarray) -> list[Found]:
    """A description is the abstract or else some facts, after what tells namesakes apart."""
    found, abstracts = [], index.entity_abstract.take(entities).to_pylist()
    shown = profiles.describe(index, entities)
    for entity, own, abstract in zip(entities.tolist(), shown, abstracts, strict=True):
        text = clipped(abstract) or own["about"]
        qualifier = own["label"][len(own["title"]) + 2 : -1]
        description = text if qualifier in text else " · ".join(filter(None, [qualifier, text]))
        found.append(Found(entity, own["id"], own["title"], description))
    return found
