"""The kind of thing that a header names, if the KB has such things.

"Constituency" says more against a town than "Winner" does, though neither word describes it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.store import Store
from tablelink.kb.summaries.kinds import kinds as kinds_of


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


@lru_cache(maxsize=4)
def _kinds(store: Store) -> tuple[np.ndarray, HeaderKinds]:
    """The words that name kinds, in order, and those kinds. The last is no word and no kind."""
    words, *kinds = kinds_of(Index(store))
    return words, HeaderKinds(*kinds)
