"""Whether a header names a kind of thing that the KB has, and a candidate is such a thing.

"Constituency" says more against a town than "Winner" does, though neither word describes it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.store import Store
from tablelink.kb.vectors import pool
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.kernels import cosines
from tablelink.model.tables.jhstabel.row_features import Features

# A large KB is sampled in runs of neighbours, which lie on few pages of its files.
_RUNS, _RUN = 2000, 16
_LEAST_MEMBERS, _MOST_MEMBERS = 3, 32


class _Kinds(NamedTuple):
    # Sorted. The last is no word, and has no members.
    words: np.ndarray
    members: Ragged
    # By word, as logarithms: its members' share of all entities, and of those that it is said of.
    share: np.ndarray
    purity: np.ndarray


@lru_cache(maxsize=4)
def _kinds(store: Store) -> _Kinds:
    described = store.ragged("kind_words")
    starts = np.linspace(0, described.size, _RUNS, endpoint=False).astype(np.int64)
    sample = np.unique((starts[:, None] + np.arange(_RUN)).clip(max=described.size - 1))
    sample = np.random.default_rng(0).permutation(sample)
    listed = described.take(sample)
    words, places = np.unique(listed.values, return_inverse=True)
    members = Ragged.grouped(places, sample[listed.rows], len(words) + 1)
    said = store.ragged("text_words").take(sample).values
    uses = np.append(np.bincount(said, minlength=words.max(initial=0) + 1)[words], 0)
    count = members.lengths + 0.1
    share, purity = np.log(count / len(sample)), np.log(count / np.maximum(uses, count))
    return _Kinds(np.append(words, np.iinfo(words.dtype).max), members, share, purity)


def header_features(context: Context, groups: Ragged, index: Index) -> Features:
    """Each word of a header stands for the mean of the entities that it describes."""
    kinds, words = _kinds(index.store), context.header.mapped(context.lexicon.number)
    places = Ragged(words.offsets, kinds.words.searchsorted(words.values))
    is_kind = kinds.words[places.values] == words.values
    places = places.where(is_kind & (kinds.members.lengths_at(places.values) >= _LEAST_MEMBERS))
    members = kinds.members.take(places.values, _MOST_MEMBERS)
    vectors = index.kind_vectors[members.values]
    members = Ragged(members.offsets, np.arange(len(vectors), dtype=np.int32))
    means = pool(members, vectors, np.ones(len(vectors), np.float32))
    # "Village" describes things that are alike, and "former" anything.
    alike = cosines(means, members.rows, vectors, members.values)
    typical = np.bincount(members.rows, alike, members.size) / members.lengths

    column = context.layout.column[groups.rows]
    pairs = places.places(column)
    fit = cosines(means, pairs.values, index.kind_vectors, groups.values[pairs.rows])
    fit[index.kind_words.lengths_at(groups.values)[pairs.rows] == 0] = np.nan
    misfit = typical[pairs.values] - fit
    # "Name" is the kind of a few entities, but is said of far more.
    telling = np.exp(kinds.purity[places.values])[pairs.values]
    return {
        "header_fit": Ragged(pairs.offsets, fit).maxima(np.nan),
        "header_misfit": -Ragged(pairs.offsets, -misfit).maxima(np.nan),
        "header_contradicts": Ragged(pairs.offsets, misfit * telling).maxima(np.nan),
        "header_kind_share": places.mapped(kinds.share).maxima(np.nan)[column],
        "header_kind_purity": places.mapped(kinds.purity).maxima(np.nan)[column],
        "header_kind_alike": Ragged(places.offsets, typical).maxima(np.nan)[column],
        "header_kind_words": (places.lengths / words.lengths.clip(1))[column],
    }
