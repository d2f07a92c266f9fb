"""Pools of like entities, with their namesakes and near-namesakes, as plain records."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from tablelink.common.ragged import Ragged
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.build.name_table import ANCHOR, SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup import keys
from tablelink.kb.lookup.lexicon import Lexicon, Texts
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.kb.lookup.similar import similar_names
from tablelink.kb.words import fold, fold_all
from tablelink.model.tables.properties import property_words

_LEAST_MEMBERS = 40


class Value(NamedTuple):
    text: str
    # The id of the entity that it names, if it is a link.
    entity: str = ""


@dataclass
class Record:
    id: str
    title: str
    abstract: str = ""
    kind: str = ""
    popularity: float = 0.0
    aliases: list[str] = field(default_factory=list)
    # Names that a catalogue lists for it, but by which nobody would mean it.
    broader: list[str] = field(default_factory=list)
    facts: dict[str, list[Value]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return split_title(self.title)[0] or self.title


def _overshadowed(index: Index) -> np.ndarray:
    """By entity: from 0 to 1, how well known another bearer of its title's name is."""
    names = np.flatnonzero(index.name_origin & (TITLE | SHORT_TITLE))
    hashes = keys.whole_keys(index.name_words.take(names), index.words, keys.WHOLE)
    same, entity = np.unique(hashes, return_inverse=True)[1], index.name_entity[names]
    others = np.bincount(same, index.popularity[entity])[same] - index.popularity[entity]
    famous = 1 + np.quantile(index.popularity, 0.98)
    return np.bincount(entity, others / (others + famous), len(index))


def _by_edits(left: str, right: str) -> float:
    """On the scale of `fuzz.ratio`, which favours long names. This favours short ones."""
    return 100 - 12 * Levenshtein.distance(left, right) - len(left)


_NEARNESS: list[Callable[[str, str], float]] = [fuzz.ratio, _by_edits, fuzz.token_set_ratio]


class Pools:
    def __init__(self, index: Index, rng: random.Random) -> None:
        self.index, self._rng = index, rng
        self._generator = np.random.default_rng(rng.getrandbits(32))
        types = index.own_types
        members = Ragged.grouped(types.values, types.rows, len(index.type_names))
        large = np.flatnonzero(members.lengths >= _LEAST_MEMBERS)
        self._kinds = [members.row(kind) for kind in large] or [np.arange(len(index))]
        self._weights = [min(len(kind), 20_000) ** 0.5 for kind in self._kinds]
        self._shares_name = np.zeros(len(index), bool)
        self._shares_name[index.name_entity[index.name_origin & SHORT_TITLE > 0]] = True
        self._overshadowed = _overshadowed(index)
        # A one-word anchor, such as a country for its team, is a name only in its context.
        brief = (index.name_origin == ANCHOR) & (index.name_words.lengths < 2)
        self._is_other_name = (index.name_origin & (TITLE | SHORT_TITLE) == 0) & ~brief
        self._other_names = np.bincount(index.name_entity, self._is_other_name, len(index))

    def draw(
        self,
        size: int,
        ambiguous: bool,
        by_popularity: bool,
        renamed: bool = False,
        overshadowed: bool = False,
    ) -> np.ndarray:
        """Up to `size` entities of one type.

        `ambiguous` favours those with a qualified title, and `renamed` those with other names.
        `overshadowed` favours the lesser bearers of a famous name, and its owner.
        """
        [members] = self._rng.choices(self._kinds, self._weights)
        if self._rng.random() < 0.2 and len(targets := self._targets(members)):
            # The towns of one country, or the players of one club.
            near = np.intersect1d(members, self.index.in_links.row(self._rng.choice(targets)))
            members = near if len(near) >= size else members
        weights = (1 + self.index.popularity[members]) ** (0.8 if by_popularity else 0.1)
        weights = weights * (1 + 20 * ambiguous * self._shares_name[members])
        weights = weights * (1 + 30 * renamed * self._other_names[members].clip(max=4))
        weights = weights * (1 + 60 * overshadowed * self._overshadowed[members])
        order = np.argsort(self._generator.exponential(size=len(members)) / weights)
        return members[order[:size]]

    def _targets(self, members: np.ndarray) -> list[int]:
        return list(self.index.out_links.take(self._generator.choice(members, 3)).values.tolist())

    def crowd(self, size: int) -> np.ndarray:
        """Up to `size` entities of a few large types, and then of any; the better known first."""
        kinds = self._rng.choices(self._kinds, [len(kind) ** 2 for kind in self._kinds], k=12)
        listed = np.concatenate([*kinds, self._generator.permutation(len(self.index))[:size]])
        chosen = listed[np.sort(np.unique(listed, return_index=True)[1])[:size]]
        weights = 0.3 + self.index.popularity[chosen]
        return chosen[np.argsort(self._generator.exponential(size=len(chosen)) / weights)]

    def league(self) -> tuple[np.ndarray, str]:
        """Entities of one type that link to one thing, as a league's clubs do, and its title."""
        for _ in range(20):
            [members] = self._rng.choices(self._kinds, self._weights)
            for target in self._targets(members):
                near = np.intersect1d(members, self.index.in_links.row(target))
                if 8 <= len(near) <= 150:
                    return near, self.index.entity_title[target].as_py()
        return members[:0], ""

    def brief_names(self, records: list[Record]) -> list[str]:
        """Each title's one word that best tells it from the others; "" if there is none.

        That is a word which is something else's title, as a club's town is, or else the rarest.
        """
        split = [
            [w for w in record.name.split() if w.isalpha() and len(w) > 3] for record in records
        ]
        uses = Counter(word for words in split for word in words)
        once = [word for word in uses if uses[word] == 1]
        names = exact_names(self.index, once)
        titles = names.where(self.index.name_origin[names.values] & TITLE > 0).lengths > 0
        idf = Lexicon.of(self.index, fold_all(once)).idf
        merit = dict(zip(once, idf + titles * (idf > 0.35), strict=True))
        return [
            max(set(words) & merit.keys(), key=lambda w: (merit[w], w), default="")
            for words in split
        ]

    def namesakes(self, entities: np.ndarray, most: int) -> np.ndarray:
        titles = self.index.entity_title.take(entities).to_pylist()
        names = exact_names(self.index, [split_title(title)[0] or title for title in titles])
        names = names.where(self.index.name_origin[names.values] & (TITLE | SHORT_TITLE) > 0)
        return self.index.name_entity[names.take(np.arange(names.size), most).values]

    def _similar(self, titles: list[str], close: float) -> Ragged:
        texts, every = Texts.of(self.index, fold_all(titles)), np.ones(len(titles), bool)
        names, _ = similar_names(self.index, texts, np.arange(len(titles)), every, every, close)
        return names.mapped(self.index.name_entity)

    def near_namesakes(self, entities: np.ndarray) -> np.ndarray:
        """Entities whose names are most like these ones' titles, mostly of the same types."""
        titles = self.index.entity_title.take(entities).to_pylist()
        others = self._similar(titles, 0.3).values
        types = self.index.own_types.take(others)
        usual = np.isin(types.values, self.index.own_types.take(entities).values)
        alike = np.bincount(types.rows, usual, len(others)) > 0
        return others[alike | (self._generator.random(len(others)) < 0.15)]

    def near_misses(self, entities: np.ndarray, most: int) -> list[tuple[int, int]]:
        """Pairs of one of these and another entity whose title differs least from its own."""
        titles = self.index.entity_title.take(entities).to_pylist()
        found = self._similar(titles, 0.2)
        scorer, pairs = self._rng.choice(_NEARNESS), []
        others = self.index.entity_title.take(found.values).to_pylist()
        for at, entity, other in zip(
            found.rows.tolist(), found.values.tolist(), others, strict=True
        ):
            left, right = (fold(split_title(title)[0] or title) for title in (titles[at], other))
            if left.replace(" ", "") != right.replace(" ", ""):
                pairs.append(
                    (scorer(left, right) + 25 * self._rng.random(), int(entities[at]), entity)
                )
        chosen: list[tuple[int, int]] = []
        used: set[int] = set()
        for _, one, another in sorted(pairs, reverse=True):
            if len(chosen) < most and not used & {one, another}:
                chosen.append((one, another))
                used |= {one, another}
        return chosen

    def records(self, entities: np.ndarray) -> list[Record]:
        index = self.index
        columns = (index.entity_id, index.entity_title, index.entity_abstract)
        records = [
            Record(identifier, title, abstract[:400], popularity=popularity)
            for identifier, title, abstract, popularity in zip(
                *(column.take(entities).to_pylist() for column in columns),
                index.popularity[entities].tolist(),
                strict=True,
            )
        ]
        types = index.own_types.take(entities, 1)
        for at, kind in zip(
            types.rows, index.type_names.take(types.values).to_pylist(), strict=True
        ):
            records[at].kind = property_words(kind)
        names = index.entity_names.take(entities, 12)
        names = names.where(self._is_other_name[names.values])
        for at, name in zip(
            names.rows, index.name_text.take(names.values).to_pylist(), strict=True
        ):
            records[at].aliases.append(name.title())

        links = index.out_links.places(entities).take(np.arange(len(entities)), 12)
        targets = index.out_links.values[links.values]
        facts: list[dict[str, list[Value]]] = [defaultdict(list) for _ in records]
        for at, name, title, identifier in zip(
            links.rows,
            index.property_names.take(index.out_properties[links.values]).to_pylist(),
            index.entity_title.take(targets).to_pylist(),
            index.entity_id.take(targets).to_pylist(),
            strict=True,
        ):
            if name:
                facts[at][name].append(Value(title, identifier))
        for at, name, text, _ in zip(
            *index.entity_values(entities).to_pydict().values(), strict=True
        ):
            facts[at][name].append(Value(text))
        for record, own in zip(records, facts, strict=True):
            record.facts = dict(own)
        return records
