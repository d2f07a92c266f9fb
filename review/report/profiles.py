"""What the KB says of an entity, as a reviewer is shown it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tablelink.kb.build.abstracts import definition
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.words import fold
from tablelink.review.report.wording import Wording, clipped

_SHOWN_FACTS = 6
_MOST_LINKS = 12
_QUALIFIERS, _LONGEST_QUALIFIER = 2, 40


@dataclass
class _Profile:
    id: str
    title: str
    abstract: str
    # The narrowest first.
    types: list[str]
    # Its values and then its named links, each with its property.
    facts: list[tuple[str, str]]

    @cached_property
    def traits(self) -> dict[str, None]:
        """What might tell it from a namesake. A number means nothing without its property."""
        facts = [f"{name} {text}" if _has_digits(text) else text for name, text in self.facts]
        return {own: None for own in (*self.types[:1], *facts) if len(own) <= _LONGEST_QUALIFIER}


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def describe(index: Index, entities: Sequence[int] | np.ndarray) -> list[dict[str, Any]]:
    """Each entity's `id`, `title`, `types` and a line `about` it.

    Its `label` is its title, with what tells it from others of that title: "Salem (Oregon)".
    """
    entities = np.asarray(entities, np.int32)
    titles = index.entity_title.take(entities)
    named = exact_names(index, titles).mapped(index.name_entity)
    others = index.entity_title.take(named.values).to_numpy(zero_copy_only=False)
    namesakes = named.where(others == titles.to_numpy(zero_copy_only=False)[named.rows])
    needed = np.unique(np.append(entities, namesakes.values))
    profiles = dict(zip(needed.tolist(), _read(index, needed), strict=True))
    return [
        _shown(profiles[entity], [profiles[n] for n in namesakes.row(at).tolist() if n != entity])
        for at, entity in enumerate(entities.tolist())
    ]


def searched_words(index: Index, entities: Sequence[int]) -> list[str]:
    """All that is said of each, folded, with its values' initials. Each word follows a space."""
    texts = []
    for profile in _read(index, np.array(entities, np.int32)):
        values = [fold(value) for _, value in profile.facts]
        initials = ["".join(word[0] for word in value.split()) for value in values]
        said = fold(" ".join([profile.id, profile.title, profile.abstract, *profile.types]))
        texts.append(" ".join(["", said, *values, *initials]))
    return texts


def _shown(profile: _Profile, namesakes: list[_Profile]) -> dict[str, Any]:
    qualifier = _qualifier(profile, namesakes)
    facts = (f"{name}: {clipped(value, 60)}" for name, value in profile.facts[:_SHOWN_FACTS])
    return {
        "id": profile.id,
        "title": profile.title,
        "label": f"{profile.title} ({qualifier})" if qualifier else profile.title,
        "types": profile.types[:2],
        "about": clipped(" · ".join(filter(None, [profile.abstract, *facts]))),
    }


def _qualifier(profile: _Profile, namesakes: list[_Profile]) -> str:
    """The fewest traits that no namesake has all of. Words go before numbers, and the id last."""
    traits, chosen = profile.traits, list[str]()
    rivals = [other.traits for other in namesakes]
    for is_worded in (True, False):
        pool = [trait for trait in traits if is_worded != _has_digits(trait)]
        while rivals and pool and len(chosen) < _QUALIFIERS:
            trait = min(pool, key=lambda trait: sum(trait in own for own in rivals))
            if len(left := [own for own in rivals if trait in own]) == len(rivals):
                break
            chosen, rivals = [*chosen, trait], left
    if rivals:
        opening = clipped(profile.abstract, _LONGEST_QUALIFIER).rstrip(".")
        is_own = all(not other.abstract.startswith(opening.rstrip("…")) for other in namesakes)
        chosen.append(opening if is_own else f"id {profile.id}")
    return ", ".join(chosen)


def _read(index: Index, entities: np.ndarray) -> list[_Profile]:
    wording, facts = Wording.of(index), defaultdict(list)
    for row in index.entity_values(entities).to_pylist():
        value = wording.value(row["property"], f"{row['value']} {row['unit']}".strip())
        facts[row["at"]].append((wording.label(row["property"]), value))
    links = index.out_links.places(entities, _MOST_LINKS)
    properties = index.property_names.take(index.out_properties[links.values]).to_pylist()
    targets = index.entity_title.take(index.out_links.values[links.values]).to_pylist()
    for at, name, target in zip(links.rows.tolist(), properties, targets, strict=True):
        facts[at] += [(wording.label(name), target)] if name else []
    own, types = index.own_types.take(entities), defaultdict(list)
    if _has_types(index):
        order = np.argsort(index.type_counts[own.values], kind="stable")
        names = index.type_names.take(own.values[order]).to_pylist()
        for at, name in zip(own.rows[order].tolist(), names, strict=True):
            types[at].append(wording.label(name))
    columns = index.entity_id, index.entity_title, index.entity_abstract
    texts = zip(*(column.take(entities).to_pylist() for column in columns), strict=True)
    return [
        _Profile(id, title, abstract, types[at], facts[at])
        for at, (id, title, abstract) in enumerate(texts)
    ]


@lru_cache(4)
def _has_types(index: Index) -> bool:
    """Whether they are the KB's own. Those guessed from abstracts are too rough to show."""
    for entity in range(0, len(index), len(index) // 200 + 1):
        guessed = definition(index.entity_abstract[entity].as_py()).lower().split()[-1:]
        if index.type_names.take(index.own_types.row(entity)).to_pylist() != guessed:
            return True
    return False
