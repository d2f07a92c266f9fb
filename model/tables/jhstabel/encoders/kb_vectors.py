"""A KB's names and entities as vectors, which are made once for an index, and searching them."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.cache import cached_folder
from tablelink.common.ragged import Ragged, bare_kernel, number_groups, numbers
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.index import Index, is_index
from tablelink.model.tables.jhstabel.encoders.need import LISTED

if TYPE_CHECKING:
    from tablelink.model.tables.jhstabel.encoders.characters import CharacterLstm
    from tablelink.model.tables.jhstabel.encoders.sentences import SentenceEncoder

_LOG = logging.getLogger(__name__)
# Changes whenever the vectors of the same index and encoder would.
_VERSION = 1
# With fewer names than this, the vectors are made faster than they are read from the cache.
_LEAST_CACHED = 200
_ABSTRACT_CHARACTERS = 200
# In the mean of a KB's vectors, the encoder's own mean counts for this many.
_REFERENCE_WEIGHT = 30
# What is added to the variance within entities, as a share of its mean.
_RIDGE = 0.5
# The score of an entity without a name, or one that a view hides.
_NOWHERE = -9
_COSINES_AT_ONCE = 1 << 23


class KbVectors(NamedTuple):
    # By entity: where its names are in `names` and `by_name`.
    offsets: np.ndarray
    names: np.ndarray
    by_name: np.ndarray
    # Of meaning only. `centre` is subtracted from every vector, which leaves cosines on one scale
    # whatever the encoder. `whitening` plays down the ways in which one entity's names differ.
    centre: np.ndarray = np.zeros(0, np.float32)
    whitening: np.ndarray = np.zeros(0, np.float32)
    by_entity: np.ndarray = np.zeros(0, np.float32)

    @classmethod
    def of_letters(cls, index: Index, lstm: "CharacterLstm") -> Self:
        names = _by_entity(index, np.flatnonzero(index.name_origin & (LISTED | SHORT_TITLE)))
        return cls(*names, lstm.encode(index.name_text.take(names.values), "Reading the names"))

    @classmethod
    def of_meaning(cls, index: Index, encoder: "SentenceEncoder") -> Self:
        names = _by_entity(index, _distinct_names(index))
        entity, is_title = names.rows, index.name_origin[names.values] & TITLE > 0
        # Folding would strip the accents and punctuation that an encoder reads.
        texts = pc.if_else(
            is_title, index.entity_title.take(entity), index.name_text.take(names.values)
        )
        vectors = encoder.encode(texts.to_pylist(), "Encoding the names")
        centre = vectors.sum(axis=0) + _REFERENCE_WEIGHT * encoder.mean
        centre /= len(vectors) + _REFERENCE_WEIGHT

        means = np.zeros((len(index), len(centre)), np.float32)
        np.add.at(means, entity, vectors / names.lengths[entity, None].astype(np.float32))
        within = vectors - means[entity]
        variances, axes = np.linalg.eigh(within.T @ within)
        whitening = axes / np.sqrt(variances.clip(0) + _RIDGE * variances.mean() + 1e-6)

        described = np.flatnonzero(numbers(pc.binary_length(index.entity_abstract)))
        openings = pc.utf8_slice_codeunits(
            index.entity_abstract.take(described), 0, _ABSTRACT_CHARACTERS
        )
        told = zip(
            index.entity_title.take(described).to_pylist(), openings.to_pylist(), strict=True
        )
        means = unit(means)
        means[described] += encoder.encode(list(map(": ".join, told)), "Encoding the abstracts")
        by_entity = unit((unit(means) - centre) @ whitening)
        return cls(*names, unit(vectors - centre), centre, whitening, by_entity)


class Search(NamedTuple):
    """Some queries' vectors against a KB's."""

    kb: KbVectors
    by_name: np.ndarray
    # Of meaning only.
    by_entity: np.ndarray | None = None

    @classmethod
    def by_meaning(cls, kb: KbVectors, vectors: np.ndarray) -> Self:
        centred = unit(vectors - kb.centre)
        return cls(kb, centred, unit(centred @ kb.whitening))

    def nearest(
        self, rows: np.ndarray, count: int, hidden: np.ndarray
    ) -> tuple[Ragged, np.ndarray]:
        """For each of these queries, its nearest entities that are not hidden; and their scores."""
        kb, size = self.kb, len(self.kb.offsets) - 1
        count, step = min(count, size), 1 + _COSINES_AT_ONCE // max(len(kb.names), size)
        entities, best = np.empty((len(rows), count), np.int32), np.empty((len(rows), count), "f4")
        for start in range(0, len(rows), step):
            at = rows[start : start + step]
            scores = np.full((len(at), size), _NOWHERE, np.float32)
            _highest(self.by_name[at] @ kb.by_name.T, kb.offsets, scores)
            if self.by_entity is not None:
                scores = (scores + self.by_entity[at] @ kb.by_entity.T) / 2
            scores[:, hidden] = _NOWHERE
            entities[start : start + step] = own = np.argpartition(scores, -count)[:, -count:]
            best[start : start + step] = np.take_along_axis(scores, own, axis=1)
        is_found = best > -1
        return Ragged.of_lengths(is_found.sum(axis=1), entities[is_found]), best[is_found]

    def compared(self, rows: np.ndarray, entities: np.ndarray) -> tuple[np.ndarray, ...]:
        """By pair: the entity's nearest name, the cosine with that, and with the whole entity."""
        kb, rows, entities = self.kb, rows.astype(np.int64), entities.astype(np.int64)
        places, by_name = np.zeros(len(rows), np.int64), np.full(len(rows), -1, np.float32)
        _nearest_rows(self.by_name, rows, kb.by_name, kb.offsets, entities, places, by_name)
        if self.by_entity is None:
            return kb.names[places], by_name, by_name
        whole, each = np.full_like(by_name, -1), np.arange(len(kb.offsets))
        _nearest_rows(self.by_entity, rows, kb.by_entity, each, entities, places.copy(), whole)
        return kb.names[places], by_name, whole


@bare_kernel
def _highest(cosines: np.ndarray, offsets: np.ndarray, best: np.ndarray) -> None:
    for row in range(len(cosines)):
        for entity in range(len(offsets) - 1):
            for at in range(offsets[entity], offsets[entity + 1]):
                best[row, entity] = max(best[row, entity], cosines[row, at])


@bare_kernel(fastmath=True)
def _nearest_rows(
    queries: np.ndarray,
    rows: np.ndarray,
    vectors: np.ndarray,
    offsets: np.ndarray,
    entities: np.ndarray,
    places: np.ndarray,
    best: np.ndarray,
) -> None:
    for pair in range(len(rows)):
        query = queries[rows[pair]]
        for at in range(offsets[entities[pair]], offsets[entities[pair] + 1]):
            cosine, vector = np.float32(0), vectors[at]
            for axis in range(len(query)):
                cosine += query[axis] * vector[axis]
            if cosine > best[pair]:
                best[pair], places[pair] = cosine, at


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def _by_entity(index: Index, names: np.ndarray) -> Ragged:
    return Ragged.grouped(index.name_entity[names], names.astype(np.int32), len(index))


def _distinct_names(index: Index) -> np.ndarray:
    """The listed names, less those that only reorder the words of another of the same entity."""
    names = np.flatnonzero(index.name_origin & LISTED)
    names = names[np.argsort(index.name_origin[names] & TITLE == 0, kind="stable")]
    words, bags = index.name_words.take(names), np.zeros(len(names), np.uint64)
    np.add.at(bags, words.rows, index.words.hash[words.values])
    bags = numbers(pa.array(bags).dictionary_encode().indices)
    return names[number_groups(index.name_entity[names], bags)[1]]


def kept(index: Index, kind: str, encoder: str, make: Callable[[], KbVectors]) -> KbVectors:
    """From the cache, where the first process to need them leaves them."""
    if len(index.name_origin) < _LEAST_CACHED or not is_index(index.store.path):
        return make()

    def write(folder: str) -> None:
        _LOG.info("Encoding the %s of the KB's names, to keep in %s", kind, folder)
        Path(folder).mkdir(exist_ok=True)
        for name, array in make()._asdict().items():
            np.save(f"{folder}/{name}.npy", array, allow_pickle=False)

    folder = cached_folder("encoded", repr((_VERSION, index.fingerprint, encoder)), "", write)
    return KbVectors(*(np.asarray(np.load(f"{folder}/{n}.npy", "c")) for n in KbVectors._fields))


def meaning_vectors(index: Index, encoder: "SentenceEncoder") -> KbVectors:
    return kept(index, "meaning", encoder.identity, partial(KbVectors.of_meaning, index, encoder))
