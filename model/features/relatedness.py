"""Milne and Witten's relatedness: how far the same pages link to two entities."""

from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel, kernel
from tablelink.kb.index import Index

# Of an entity with more links in than this, an even sample is compared.
_MOST_LINKS = 2048
_BITS = 64
# Times a power of two, its top six bits are different for each.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_BIT_NUMBERS = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(_BITS)])


class Pairs(NamedTuple):
    """Positions in two lists, and a value for each such pair."""

    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    def where(self, keep: np.ndarray) -> "Pairs":
        return Pairs(self.left[keep], self.right[keep], self.value[keep])


def related_pairs(index: Index, left: Ragged, right: Ragged) -> Pairs:
    """The relatedness, where above 0, of each entity of `left` to each in that row of `right`."""
    first, second, shared = _shared_links(index.in_links, left, right)
    ones, others = left.values[first], right.values[second]
    sizes = np.log(np.maximum([index.in_links.lengths_at(side) for side in (ones, others)], 1))
    # Pages that are no entities link too, so an entity can have more links than the KB entities.
    pages = np.maximum(np.log(len(index)), sizes.max(axis=0) + np.log(2))
    distance = (sizes.max(axis=0) - np.log(np.maximum(shared, 1))) / (pages - sizes.min(axis=0))
    value = np.where(ones == others, 1, 1 - distance.clip(0, 1))
    return Pairs(first, second, value).where(value > 0)


@kernel
def _shared_links(
    links: Ragged, left: Ragged, right: Ragged
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each page has a bit for each of 64 entities on the right, so one pass counts for them all."""
    last_page = 0
    for entity in right.values:
        if links.offsets[entity + 1] > links.offsets[entity]:
            last_page = max(last_page, links.values[links.offsets[entity + 1] - 1])
    marks = np.zeros(last_page + 1, np.uint64)
    most = (np.diff(left.offsets) * np.diff(right.offsets)).sum()
    first, second = np.empty(most, np.int32), np.empty(most, np.int32)
    shared, counts = np.empty(most, np.float32), np.zeros(_BITS, np.int64)
    found = 0
    for row in range(len(left.offsets) - 1):
        for start in range(right.offsets[row], right.offsets[row + 1], _BITS):
            others = right.values[start : min(start + _BITS, right.offsets[row + 1])]
            _flip_marks(marks, links, others)
            for at in range(left.offsets[row], left.offsets[row + 1]):
                entity = left.values[at]
                pages = links.values[links.offsets[entity] : links.offsets[entity + 1]]
                step = 1 + len(pages) // _MOST_LINKS
                for page in pages[::step]:
                    bits = marks[page] if page <= last_page else np.uint64(0)
                    while bits:
                        lowest = bits & (~bits + np.uint64(1))
                        counts[_BIT_NUMBERS[lowest * np.uint64(_DE_BRUIJN) >> np.uint64(58)]] += 1
                        bits ^= lowest
                for bit, other in enumerate(others):
                    if counts[bit] or other == entity:
                        first[found], second[found] = at, start + bit
                        shared[found], counts[bit] = counts[bit] * step, 0
                        found += 1
            _flip_marks(marks, links, others)
    return first[:found], second[:found], shared[:found]


@bare_kernel
def _flip_marks(marks: np.ndarray, links: Ragged, entities: np.ndarray) -> None:
    for bit, entity in enumerate(entities):
        for page in links.values[links.offsets[entity] : links.offsets[entity + 1]]:
            marks[page] ^= np.uint64(1) << np.uint64(bit)
