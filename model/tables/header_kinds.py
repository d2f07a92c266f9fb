"""The kind of thing that a header names, if the KB has such things.

"Constituency" says more against a town than "Winner" does, though neither word describes it.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.store import Store
from tablelink.kb.vectors import cosines, pool

# A large KB is sampled in runs of neighbours, which lie on few pages of its files.
_RUNS, _RUN = 2000, 16
_LEAST_MEMBERS, _MOST_MEMBERS = 3, 32


class HeaderKinds(NamedTuple):
    """By kind: the members are entities that have its word among their `kind_words`."""

    # The mean of its members' kind vectors.
    vectors: np.ndarray
    # Their mean cosine with that. "Village" describes things that are alike, and "former" anything.
    cohesion: np.ndarray
    # The members' share of the entities that the word is said of. It is small for "name".
    purity: np.ndarray

    @classmethod
    def of(cls, index: Index, headers: Ragged) -> "HeaderKinds":
        """For each header, the purest kind among its words. The figures are NaN without one."""
        words, kinds = _kinds(index.store)
        places = Ragged(headers.offsets, words.searchsorted(headers.values))
        places = places.where(words[places.values] == headers.values)
        purest = places.where(places.mapped(kinds.purity).ranks(1) == 0)
        chosen = np.full(headers.size, len(words) - 1)
        chosen[purest.rows] = purest.values
        return cls(*(column[chosen] for column in kinds))

    @classmethod
    def of_members(cls, members: Ragged, vectors: np.ndarray, uses: np.ndarray) -> Self:
        counts, listed = members.lengths, members.take(np.arange(members.size), _MOST_MEMBERS)
        listed, vectors = (
            Ragged(listed.offsets, np.arange(len(listed.values))),
            vectors[listed.values],
        )
        means = pool(listed, vectors, np.ones(len(vectors), np.float32))
        alike = np.bincount(
            listed.rows, cosines(means, listed.rows, vectors, listed.values), len(means)
        )
        none = np.where(counts > 0, 0, np.nan)
        purity = counts / np.maximum(uses, counts).clip(1)
        return cls(means, alike / listed.lengths.clip(1) + none, purity + none)


@lru_cache(maxsize=4)
def _kinds(store: Store) -> tuple[np.ndarray, HeaderKinds]:
    """The words that name kinds, in order, and those kinds. The last is no word and no kind."""
    described = store.ragged("kind_words")
    starts = np.linspace(0, described.size, _RUNS, endpoint=False).astype(np.int64)
    sample = np.unique((starts[:, None] + np.arange(_RUN)).clip(max=described.size - 1))
    sample = np.random.default_rng(0).permutation(sample)
    listed = described.take(sample)
    listed = listed.where(np.bincount(listed.values)[listed.values] >= _LEAST_MEMBERS)
    words, places = np.unique(listed.values, return_inverse=True)
    members = Ragged.grouped(places, sample[listed.rows], len(words) + 1)
    said = store.ragged("text_words").take(sample).values
    uses = np.append(np.bincount(said, minlength=words.max(initial=0) + 1)[words], 0)
    kinds = HeaderKinds.of_members(members, store.array("kind_vectors"), uses)
    return np.append(words, np.iinfo(np.int32).max), kinds
