"""What one block has learned from the shards, and what it has yet to ask them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from tablelink.kb.excerpt.rows import BLANK, Columns, Rows
from tablelink.kb.excerpt.topics import Answers, Fetch, NamesUnder, Questions, Topic
from tablelink.kb.layout import bounds_of
from tablelink.kb.store import Store


@dataclass
class Fetched:
    # See `Questions`.
    attached: tuple[str, ...] = ()
    # The first row of each is blank.
    known: dict[Topic, Rows] = field(default_factory=dict)
    wanted: dict[Topic, list[Rows]] = field(default_factory=dict)

    def of_names(self, attached: tuple[str, ...]) -> "Fetched":
        """Only the names that keys have found, with the rows that come with those."""
        kept = NamesUnder(), *map(Fetch.of, ("name_entity", "popularity"))
        return Fetched(
            attached, {topic: self.known[topic] for topic in kept if topic in self.known}
        )

    def rows(self, store: Store, topic: Topic) -> Rows:
        if topic not in self.known:
            self.known[topic] = Rows(np.array([BLANK]), topic.blank(store))
        return self.known[topic]

    def places(
        self,
        store: Store,
        topic: Topic,
        keys: np.ndarray,
        question: Callable[[np.ndarray], Columns] | None = None,
    ) -> np.ndarray:
        """Each key's row. One that is not known yet is wanted, and has the blank row meanwhile.

        Where a key is only a hash, `question` gives the columns to ask with, by position in `keys`.
        """
        places = self.rows(store, topic).places(keys)
        if len(lacking := np.flatnonzero(places < 0)):
            asked = Rows(keys[lacking], question(lacking) if question else None)
            self.wanted.setdefault(topic, []).append(asked)
            places[lacking] = 0
        return places

    def questions(self, store: Store) -> dict[int, Questions]:
        """By shard, for those that have any."""
        asked: dict[int, dict[Topic, Rows]] = defaultdict(dict)
        for topic, parts in self.wanted.items():
            parts[:] = [rows := Rows.united(parts)]
            if not isinstance(topic, Fetch):
                for shard in range(store.info["shards"]):
                    asked[shard][topic] = rows
                continue
            bounds, keys = bounds_of(store.info, topic.rows), np.sort(rows.keys)
            if keys[0] < 0 or keys[-1] >= bounds[-1]:
                raise IndexError(f"{topic.columns[0]} has no rows {keys[0]} to {keys[-1]}")
            for shard, own in enumerate(np.split(keys, keys.searchsorted(bounds[1:-1]))):
                if len(own):
                    asked[shard][topic] = Rows(own)
        return {shard: Questions(own, self.attached) for shard, own in asked.items()}

    def receive(self, store: Store, answers: Iterable[Answers]) -> None:
        """Takes every shard's answers to the last `questions`."""
        answers, wanted, self.wanted = sorted(answers, key=lambda a: a.shard), self.wanted, {}
        fetched = defaultdict(list)
        for fetch, rows in (part for answer in answers for part in answer.rows):
            fetched[fetch].append(rows)
        for fetch, parts in fetched.items():
            self.known[fetch] = Rows.united([self.rows(store, fetch), *parts])
        ranks = _Ranks(self.rows(store, Fetch.of("name_rank")))
        for topic, [asked] in wanted.items():
            if not isinstance(topic, Fetch):
                merged = topic.merge([answer.found[topic] for answer in answers], ranks)
                self.known[topic] = Rows.united([self.known[topic], Rows(asked.keys, merged)])


@dataclass(frozen=True)
class _Ranks:
    names: Rows

    def take(self, names: np.ndarray) -> np.ndarray:
        return np.asarray(self.names.columns["name_rank"].take(self.names.places(names)))
