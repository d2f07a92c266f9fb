"""The words that name kinds of thing. A kind's members have its word among their `kind_words`."""

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.summaries.stored import Summary
from tablelink.kb.vectors import cosines, pool

# A large KB is sampled in runs of neighbours, which lie on few pages of its files.
_RUNS, _RUN = 2000, 16
_LEAST_MEMBERS, _MOST_MEMBERS = 3, 32


@Summary
def kinds(index: Index) -> tuple[np.ndarray, ...]:
    """The sorted words, and each kind's mean vector, cohesion and purity. The last is a sentinel.

    Cohesion is the members' mean cosine with that vector. Purity is the number of members over
    the number of entities whose text has the word, at most 1.
    """
    starts = np.linspace(0, len(index), _RUNS, endpoint=False).astype(np.int64)
    sample = np.unique((starts[:, None] + np.arange(_RUN)).clip(max=len(index) - 1))
    sample = np.random.default_rng(0).permutation(sample)
    listed = index.kind_words.take(sample)
    listed = listed.where(np.bincount(listed.values)[listed.values] >= _LEAST_MEMBERS)
    words, places = np.unique(listed.values, return_inverse=True)
    members = Ragged.grouped(places, sample[listed.rows], len(words) + 1)
    said = index.text_words.take(sample).values
    uses = np.append(np.bincount(said, minlength=words.max(initial=0) + 1)[words], 0)

    counts, listed = members.lengths, members.take(np.arange(members.size), _MOST_MEMBERS)
    vectors = index.kind_vectors(listed.values)
    listed = Ragged(listed.offsets, np.arange(len(vectors)))
    means = pool(listed, vectors, np.ones(len(vectors), np.float32))
    rows = listed.rows
    alike = np.bincount(rows, cosines(means, rows, vectors, listed.values), len(means))
    none = np.where(counts > 0, 0, np.nan)
    cohesion, purity = alike / listed.lengths.clip(1), counts / np.maximum(uses, counts).clip(1)
    return np.append(words, np.iinfo(np.int32).max), means, cohesion + none, purity + none
