"""Labelled sets as training examples: clean, with noise, and generated from their KBs."""

import pickle
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
import xxhash

from tablelink.kb.build.name_table import TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.forest import Forest
from tablelink.model.linking import NIL
from tablelink.model.tables.candidates import Slice
from tablelink.model.tables.entity_records import Bags
from tablelink.model.tables.jhstabel.encoders.files import ENGLISH, NO_ENCODER
from tablelink.model.tables.jhstabel.encoders.retrieval import Encoders
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.screen import screen_features, screened
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.generated.loose_scenes import about_parts
from tablelink.model.training.generated.scenes import CONTRASTING_KINDS, LOOSE_KINDS, scenes
from tablelink.model.training.hyperlinks import OwnLinks
from tablelink.model.training.noise import excerpts, less_some_answers, roughen, thinned
from tablelink.model.training.sets import (
    Batch,
    Labelled,
    LabelledSet,
    batch_of,
    grouped,
    read_labelled,
)

# Pages are dealt into this many folds.
FOLDS = 8
_NOISY_WEIGHT = 0.4
_GENERATED_WEIGHT = 0.8
# People stray further from a name than the generator does, so a poor match is less often NIL.
_GENERATED_NIL_WEIGHT = 0.5
# A table with this many labelled rows is also learned from in excerpts.
_LONG_TABLE = 1000
_EXCERPT_PASSES = 5
# A set of names alone is also learned from in smaller catalogues, one for this many labels.
_LABELS_PER_PART, _MOST_PARTS, _PART_WEIGHT = 25, 100, 2
# Encoding the meaning of larger generated catalogues would take longer than all the rest.
_MOST_ENCODED, _MOST_ENCODED_IF_LOOSE = 70, 1100


T = TypeVar("T")


class Retriever(NamedTuple):
    """Adds the encoders' candidates, as linking does."""

    encoders: Encoders | None = None
    # A KB with more entities is linked as on a machine without the sentence encoder.
    most_encoded: float = np.inf
    # In place of the index's own choice.
    encoder: str | None = None

    @classmethod
    def of(cls, saved: bytes, device: str = "cpu") -> Self:
        return cls(Encoders(saved, device) if saved else None)

    def __call__(self, part: Slice, index: Index) -> Slice:
        if not self.encoders:
            return part
        encoder = self.encoder or index.info.get("encoder")
        encoder = NO_ENCODER if len(index) > self.most_encoded else encoder
        return self.encoders.retrieved(
            part, [(np.arange(len(part.answers)), index)], index, encoder
        )


_BY_SPELLING = Retriever()


class Shelf(Generic[T]):
    """A list that waits on disk, in a scratch folder that only this program writes."""

    def __init__(self, folder: Path, items: Iterable[T] = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._files = sorted(folder.glob("*.shelved"))
        for item in items:
            self._files.append(folder / f"{len(self._files):07}.shelved")
            self._files[-1].write_bytes(pickle.dumps(item, 5))

    def __iter__(self) -> Iterator[T]:
        return (pickle.loads(file.read_bytes()) for file in self._files)


@dataclass(frozen=True)
class Example:
    """A slice that is joined and labelled. All copies of a page are in one fold."""

    # The set or the kind of generated table that it is from.
    source: str
    fold: int
    part: Slice
    # By mention: its entity, or -1; and how much it counts.
    gold: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        batch: Batch,
        source: str = "",
        fold: int = 0,
        weight: float = 1,
        nil_weight: float = 1,
        retrieve: Retriever = _BY_SPELLING,
    ) -> Self:
        [part], index = batch.joined.slices, batch.index
        part = retrieve(part, index).with_records(index)
        # Copies of a mention, and the rest of a long column, mostly teach the same lesson again.
        query, column = part.encoded.layout.query, part.encoded.layout.column
        crowding = np.bincount(query)[query] * np.sqrt((np.bincount(column)[column] / 20).clip(1))
        weights = np.where(batch.gold < 0, nil_weight, 1) * weight / np.sqrt(crowding)
        return cls(source, fold, part, batch.gold, weights.astype(np.float32))

    def screen_features(self) -> np.ndarray:
        """From its records, which are fetched for all candidates before there is a screen."""
        records = self.part.records
        assert records
        entities, entity = records.entities, records.entity[records.pair]
        places = entities.title_words.lists.places(entity, 8)
        titles = Bags(
            *places.mapped(entities.title_words.values), entities.title_words.weights[places.values]
        )
        return screen_features(self.part, entities.popularity[entity], titles, records.kb)

    def screened(self, trees: Forest, settings: Settings) -> Shortlist:
        return Shortlist.of(screened(self.part, self.screen_features(), trees, settings.screened))


def make_examples(
    sets: Sequence[LabelledSet], settings: Settings, retrieve: Retriever = _BY_SPELLING
) -> Iterator[Example]:
    rng = random.Random(settings.seed)
    for labelled in sets:
        tables = [_trusted(table, labelled.index) for table in read_labelled(labelled)]
        frugal = retrieve._replace(most_encoded=_MOST_ENCODED_IF_LOOSE)
        own_links, source = OwnLinks(labelled), "/".join(PurePath(labelled.input).parts[-2:])
        for fold in range(FOLDS):
            own = [table for table in tables if table.labels and _fold(table) == fold]
            for group, index, weight in _variants(own, own_links, settings, rng):
                weights = weight, labelled.nil_weight
                yield Example.of(batch_of(group, index), source, fold, *weights, retrieve)
        lists = [own for own in tables if own.labels and max(map(len, own.table.grid)) == 1]
        if settings.noisy_passes and not labelled.index.info["links"] and lists:
            count = min(sum(len(own.labels) for own in lists) // _LABELS_PER_PART, _MOST_PARTS)
            for number, (group, index) in enumerate(about_parts(lists, labelled.index, count, rng)):
                weights = _PART_WEIGHT, labelled.nil_weight * _GENERATED_NIL_WEIGHT
                yield Example.of(batch_of(group, index), source, number % FOLDS, *weights, frugal)


def generated_examples(
    index: Index, settings: Settings, retrieve: Retriever = _BY_SPELLING
) -> Iterator[Example]:
    rng = random.Random(settings.seed + len(index))
    generated = scenes(index, settings.generated_rounds, rng)
    for number, (kind, tables, kb, weight) in enumerate(generated):
        weights, source = (weight * _GENERATED_WEIGHT, _GENERATED_NIL_WEIGHT), f"generated {kind}"
        most = _MOST_ENCODED_IF_LOOSE if kind in LOOSE_KINDS else _MOST_ENCODED
        # Names that are near in meaning and yet differ are best learned from these.
        is_chosen = kind in CONTRASTING_KINDS and number // 2 % 2
        frugal = retrieve._replace(most_encoded=most, encoder=ENGLISH if is_chosen else None)
        for group in grouped(tables):
            yield Example.of(batch_of(group, kb), source, number % FOLDS, *weights, frugal)


def _fold(labelled: Labelled) -> int:
    return xxhash.xxh32_intdigest((labelled.table.url or labelled.table.table_id).encode()) % FOLDS


def _trusted(labelled: Labelled, index: Index) -> Labelled:
    """Less the NILs that are a title but for case or punctuation: most are renamed entities."""
    absent = [label for label in labelled.labels if label.entity == NIL and label.mention]
    if not absent:
        return labelled
    names = exact_names(index, [label.mention or "" for label in absent])
    names = names.where(index.name_origin[names.values] & TITLE > 0)
    titles = index.entity_title.take(index.name_entity[names.values]).to_pylist()
    renamed = {
        absent[at]
        for at, title in zip(names.rows, titles, strict=True)
        if title != absent[at].mention
    }
    return labelled._replace(labels=[label for label in labelled.labels if label not in renamed])


def _variants(
    tables: list[Labelled], own_links: OwnLinks, settings: Settings, rng: random.Random
) -> Iterator[tuple[list[Labelled], Index, float]]:
    def rough(group: list[Labelled]) -> list[Labelled]:
        labels = (label for table in group for label in table.labels)
        strangers = [label.mention for label in labels if label.entity == NIL and label.mention]
        return [noisy for table in group if (noisy := roughen(table, rng, strangers)).labels]

    for group in grouped(tables):
        index = own_links.left_out(group)
        yield group, index, 1
        for _ in range(settings.noisy_passes):
            if noisy := rough(group):
                yield noisy, thinned(index, noisy, rng), _NOISY_WEIGHT
        long = [
            t
            for t in group
            if not t.table.across and len({la.row for la in t.labels}) >= _LONG_TABLE
        ]
        for _ in range(_EXCERPT_PASSES * bool(long and settings.noisy_passes)):
            for part in (long, [part for table in long for part in excerpts(table, rng)]):
                yield part, less_some_answers(index, part, rng), _NOISY_WEIGHT
