"""What the KB says of an entity, as a reviewer is shown it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tablelink.kb.build.abstracts import definition
from tablelink.kb.index import Index
from tablelink.kb.words import fold

_LONGEST = 200
_SHOWN_FACTS = 6
_MOST_LINKS = 200
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")


@dataclass
class Profile:
    id: str
    title: str
    # -1 if the KB lacks it.
    number: int = -1
    abstract: str = ""
    # The narrowest first: its own, and those with all their ancestors.
    types: list[str] = field(default_factory=list)
    all_types: list[str] = field(default_factory=list)
    kind_words: list[str] = field(default_factory=list)
    values: list[tuple[str, str]] = field(default_factory=list)
    # The entities that it links to, each with the property, if that has a name.
    links: dict[int, str] = field(default_factory=dict)

    @cached_property
    def words(self) -> str:
        """Its title and abstract, folded, with a space at each end."""
        return f" {fold(self.title)} {fold(self.abstract)} "


class Profiles:
    """Profiles by id, read from the index many at a time."""

    def __init__(self, index: Index, ids: list[str]) -> None:
        self.index = index
        self.label = lru_cache(None)(lambda name: labels(index, [name])[0])
        ids = list(dict.fromkeys(ids))
        self._by_id = {id: Profile(id, id) for id in ids}
        entities = index.find(ids)
        known = [id for id, number in zip(ids, entities, strict=True) if number >= 0]
        self._by_id.update(zip(known, _read(index, known, entities[entities >= 0]), strict=True))

    def __getitem__(self, id: str) -> Profile:
        return self._by_id[id]

    def title_of(self, entity: int) -> str:
        return str(self.index.entity_title[entity].as_py())

    def shown(self, id: str) -> dict[str, Any]:
        """Its values tell namesakes apart in a catalogue, and its links where there is no text."""
        profile = self[id]
        facts = [(self.label(name), value) for name, value in profile.values[:_SHOWN_FACTS]]
        if not (facts or profile.abstract):
            named = [(name, target) for target, name in profile.links.items() if name]
            facts = [(name, self.title_of(target)) for name, target in named[:_SHOWN_FACTS]]
        said = [profile.abstract, *(f"{name}: {clipped(value, 60)}" for name, value in facts)]
        about = clipped(" · ".join(filter(None, said)))
        return {"id": id, "title": profile.title, "types": profile.types[:2], "about": about}


def _read(index: Index, ids: list[str], entities: np.ndarray) -> list[Profile]:
    titles = index.entity_title.take(entities).to_pylist()
    abstracts = index.entity_abstract.take(entities).to_pylist()
    values = defaultdict(list)
    for row in index.entity_values(entities).to_pylist():
        values[row["at"]].append((row["property"], f"{row['value']} {row['unit']}".strip()))
    own, every = index.own_types.take(entities), index.all_types.take(entities)
    used = np.unique(np.append(own.values, every.values)) if _has_types(index) else every.values[:0]
    names = labels(index, index.type_names.take(used).to_pylist())
    type_names, counts = dict(zip(used.tolist(), names, strict=True)), index.type_counts
    kinds = index.kind_words.take(entities)
    words = index.word_text.take(kinds.values).to_pylist()
    properties = labels(index, index.property_names.to_pylist())
    places = index.out_links.places(entities).take(np.arange(len(entities)), _MOST_LINKS)
    targets, roles = places.mapped(index.out_links.values), places.mapped(index.out_properties)

    def narrowest_first(types: np.ndarray) -> list[str]:
        known = (kind for kind in types.tolist() if kind in type_names)
        return [type_names[kind] for kind in sorted(known, key=counts.__getitem__)]

    def links(at: int) -> dict[int, str]:
        named = map(properties.__getitem__, roles.row(at).tolist())
        return dict(zip(targets.row(at).tolist(), named, strict=True))

    return [
        Profile(
            id,
            titles[at],
            int(entities[at]),
            abstracts[at],
            narrowest_first(own.row(at)),
            narrowest_first(every.row(at)),
            words[kinds.offsets[at] : kinds.offsets[at + 1]],
            values[at],
            links(at),
        )
        for at, id in enumerate(ids)
    ]


@lru_cache(4)
def _has_types(index: Index) -> bool:
    """Whether they are the KB's own. Those guessed from abstracts are too rough to show."""
    for entity in range(0, len(index), len(index) // 200 + 1):
        guessed = definition(index.entity_abstract[entity].as_py()).lower().split()[-1:]
        if index.type_names.take(index.own_types.row(entity)).to_pylist() != guessed:
            return True
    return False


def labels(index: Index, names: list[str]) -> list[str]:
    """Types or properties in words: the title of Q5, or "football club" for dbo:FootballClub."""
    titles = index.entity_title
    return [
        _spaced(name) if entity < 0 or titles[entity].as_py() == name else titles[entity].as_py()
        for name, entity in zip(names, index.find(names).tolist(), strict=True)
    ]


def _spaced(name: str) -> str:
    words = _WORD_BREAK.sub(" ", name if " " in name else re.split("[/#:]", name)[-1]).split()
    return " ".join(word.lower() if word[1:].islower() else word for word in words)


def clipped(text: str, length: int = _LONGEST) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
