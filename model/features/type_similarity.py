"""Type similarity: Lin's measure, each class's best match averaged, both ways."""

from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel, number_groups
from tablelink.kb.index import Index

_MOST_CLASSES = 8
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Taxonomy(NamedTuple):
    """The classes of a KB, with room for `compare_types` to work in."""

    ancestors: Ragged
    # How many entities each class covers, out of `total`.
    counts: np.ndarray
    total: int
    # The pivot is the set of classes that others are compared with.
    # Bit i is set in the classes at or above its class i.
    marks: np.ndarray
    # Each class's similarity to each of the pivot's classes, if `known`.
    lin: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, index: Index) -> Self:
        size = len(index.type_counts)
        room = np.zeros(size, np.uint8), np.zeros((size, _MOST_CLASSES), "f4"), np.zeros(size, bool)
        return cls(index.type_ancestors, index.type_counts, len(index) + 1, *room)


class Typings(NamedTuple):
    """The different sets of classes in each group of entities. A list has few."""

    # Group g has the sets from starts[g] to starts[g + 1].
    starts: np.ndarray
    classes: Ragged
    # The set of each entity.
    number: np.ndarray

    @classmethod
    def of(cls, index: Index, groups: Ragged) -> Self:
        classes = index.own_types.take(groups.values, _MOST_CLASSES)
        mixed = (classes.values.astype(np.uint64) + np.uint64(1)) * _SPREAD
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed * (mixed >> np.uint64(29)))])
        number, firsts = number_groups(
            groups.rows, number_groups(np.diff(sums[classes.offsets]))[0]
        )
        starts = np.searchsorted(groups.rows[firsts], np.arange(groups.size + 1))
        return cls(starts, classes.take(firsts), number)


@kernel
def compare_types(taxonomy: Taxonomy, typings: Typings, group: int, pivot: int) -> np.ndarray:
    """The similarity of the set `pivot` to each set of a group."""
    offsets, classes = typings.classes
    first, last = typings.starts[group], typings.starts[group + 1]
    similarity = np.zeros(last - first)
    own = classes[offsets[pivot] : offsets[pivot + 1]]
    if not len(own):
        return similarity
    lin, known = taxonomy.lin, taxonomy.known
    _flip_marks(taxonomy, own)
    for member in classes[offsets[first] : offsets[last]]:
        if not known[member]:
            _fill_lin(taxonomy, member, own)
    matches = np.empty(len(own))
    for typing in range(first, last):
        forward = 0.0
        matches[:] = 0
        for at in range(offsets[typing], offsets[typing + 1]):
            best = 0.0
            for bit in range(len(own)):
                best = max(best, lin[classes[at], bit])
                matches[bit] = max(matches[bit], lin[classes[at], bit])
            forward += best / (offsets[typing + 1] - offsets[typing])
        similarity[typing - first] = (forward + matches.mean()) / 2
    for member in classes[offsets[first] : offsets[last]]:
        known[member] = False
    _flip_marks(taxonomy, own)
    return similarity


@bare_kernel
def _flip_marks(taxonomy: Taxonomy, own: np.ndarray) -> None:
    offsets, ancestors = taxonomy.ancestors
    for bit, member in enumerate(own):
        for above in ancestors[offsets[member] : offsets[member + 1]]:
            taxonomy.marks[above] ^= 1 << bit


@bare_kernel
def _fill_lin(taxonomy: Taxonomy, member: int, own: np.ndarray) -> None:
    """2 log P(smallest class above both) / (log P(one) + log P(other))."""
    offsets, ancestors = taxonomy.ancestors
    counts, total = taxonomy.counts, taxonomy.total
    for bit, other in enumerate(own):
        smallest = total
        for above in ancestors[offsets[member] : offsets[member + 1]]:
            if taxonomy.marks[above] >> bit & 1:
                smallest = min(smallest, max(counts[above], counts[member], counts[other]))
        apart = np.log(counts[member] / total * counts[other] / total)
        taxonomy.lin[member, bit] = 2 * np.log(smallest / total) / apart
    taxonomy.known[member] = True
