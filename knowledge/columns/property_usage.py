"""The usual subjects and objects of a property, counted from the KB's own use of it."""

from functools import lru_cache

import numpy as np

from tablelink.knowledge.ontology import Ontology

# Of a property with more uses than this, an evenly spaced sample is counted.
_MOST_USES = 200_000
# A type is the usual one if it has this share of at least this many typed uses.
_USUAL, _LEAST_USES = 0.9, 5
# Beside the usual type, another needs this share.
_ALSO_USED = 0.02
# A type with fewer members than this share of the uses is too small to be ruled out as a subject:
# in a KB with few films, most subjects of `director` are episodes.
_TOO_FEW = 0.1
# A type does not fit a property that it has at less than this share of the average rate.
_FOREIGN = 0.05


class PropertyEnd:
    """The entities at one end of a property, each as often as it stands there."""

    def __init__(self, entities: np.ndarray, ontology: Ontology, are_subjects: bool) -> None:
        index, self._are_subjects = ontology.index, are_subjects
        entities = entities[:: len(entities) // _MOST_USES + 1]
        self._ontology, self._entities = ontology, np.sort(entities)
        types = index.all_types.take(self._entities.astype(np.int64))
        self._counts = np.bincount(types.values, minlength=len(ontology.type_names))
        self._typed = int(np.count_nonzero(types.lengths))
        usual = np.flatnonzero(self._counts >= max(_USUAL * self._typed, _LEAST_USES)).tolist()
        self._usual = max(usual, key=lambda kind: len(ontology.ancestors(kind)), default=None)
        self._types_fit = lru_cache(1024)(self._fit_of)

    def count(self, entity: int) -> int:
        first, last = np.searchsorted(self._entities, np.array([entity, entity + 1], np.int32))
        return int(last - first)

    def fits(self, entity: int) -> bool | None:
        """None if the KB does not say enough of the entity's types."""
        types = self._ontology.types(entity)
        return self._types_fit(types) if types else None

    def _fit_of(self, types: frozenset[int]) -> bool | None:
        ontology = self._ontology
        above = {other for kind in types for other in ontology.ancestors(kind) - {kind}}
        narrowest = list(types - above or types)
        counts, members = self._counts[narrowest], ontology.index.type_counts[narrowest]
        if (counts + 1 < _FOREIGN * self._typed * members / len(ontology.index)).all():
            return False
        if self._usual is None or self._usual in types or types <= ontology.ancestors(self._usual):
            return True
        if self._are_subjects and members.max() < _TOO_FEW * self._typed:
            return None
        return bool(counts.max() >= _ALSO_USED * self._typed)


class Holders:
    """The subjects of a property, found by their values."""

    def __init__(self, subjects: np.ndarray, values: np.ndarray) -> None:
        order = np.argsort(values, kind="stable")
        self._subjects, self._values = subjects[order], values[order]

    def __len__(self) -> int:
        return len(self._subjects)

    def between(self, low: float, high: float) -> np.ndarray:
        low, high = np.array([low, high], self._values.dtype)
        return self._subjects[
            self._values.searchsorted(low) : self._values.searchsorted(high, "right")
        ]


class Usage:
    """Of a property that joins entities."""

    def __init__(self, property: int, ontology: Ontology) -> None:
        links = ontology.index.out_links
        uses = np.flatnonzero(ontology.index.out_properties == property)
        subjects = (np.searchsorted(links.offsets, uses, "right") - 1).astype(np.int32)
        self.single_share = single_share(subjects)
        # The same for its objects: a mayor has one city, and a director many films.
        self.inverse_single_share = single_share(objects := links.values[uses])
        self.subjects = PropertyEnd(subjects, ontology, are_subjects=True)
        self.objects = PropertyEnd(objects, ontology, are_subjects=False)
        self.holders = Holders(subjects, objects)

    def fits(self, subject: int, object: int) -> bool | None:
        """None if the types that the KB gives do not decide it."""
        ends = self.subjects.fits(subject), self.objects.fits(object)
        return False if False in ends else None if None in ends else True


def single_share(subjects: np.ndarray) -> float:
    """The share of a property's subjects that have just one value."""
    counts = np.unique(subjects, return_counts=True)[1]
    return np.count_nonzero(counts == 1) / max(len(counts), 1)


@lru_cache(maxsize=256)
def usage_of(property: int, ontology: Ontology) -> Usage:
    return Usage(property, ontology)
