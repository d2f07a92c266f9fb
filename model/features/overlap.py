"""How far the words of a candidate are among those around its mention."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, kernel, numbers
from tablelink.kb.index import Index


class Context(NamedTuple):
    """Rows of the index's words, and the row that is around each mention."""

    words: Ragged
    row: np.ndarray


class Overlap(NamedTuple):
    """Sums of squared IDF, by candidate."""

    # Of all its words; of those that are not the mention's own; of those that the context has too.
    whole: np.ndarray
    others: np.ndarray
    shared: np.ndarray
    # Of the context's words.
    context: np.ndarray

    @property
    def cosine(self) -> np.ndarray:
        return self.shared / np.sqrt(self.whole * self.context + 1e-12)


def overlap(
    index: Index, words: Ragged, candidates: pa.Table, own: Ragged, context: Context
) -> Overlap:
    """`words` has a row for each entity, and `own` for each mention.

    A mention's own words do not count as shared, since every namesake has them.
    """
    mention, entity = (numbers(candidates[name]).astype(np.int32) for name in ("mention", "entity"))
    row = context.row[mention].astype(np.int32)
    return Overlap(*_overlap(index.word_idf, words, entity, own, mention, context.words, row))


def unit_weights(index: Index, words: Ragged) -> np.ndarray:
    """Each word's IDF, scaled so that its row is a vector of length 1."""
    rows, weights = words.rows, index.word_idf[words.values].astype(float)
    return weights / np.sqrt(np.bincount(rows, weights**2, words.size)).clip(1e-9)[rows]


@kernel
def _overlap(
    idf: np.ndarray,
    words: Ragged,
    entity: np.ndarray,
    own: Ragged,
    mention: np.ndarray,
    contexts: Ragged,
    context: np.ndarray,
) -> np.ndarray:
    # For each word, 1 + the last context and the last mention that had it.
    in_context, in_mention = np.zeros(len(idf), np.int32), np.zeros(len(idf), np.int32)
    sums, total = np.zeros((4, len(entity))), 0.0
    for at in range(len(entity)):
        row, name = context[at], mention[at]
        if at == 0 or row != context[at - 1]:
            total = 0.0
            for place in range(contexts.offsets[row], contexts.offsets[row + 1]):
                in_context[contexts.values[place]] = 1 + row
                total += idf[contexts.values[place]] ** 2
        for place in range(own.offsets[name], own.offsets[name + 1]):
            in_mention[own.values[place]] = 1 + name
        for place in range(words.offsets[entity[at]], words.offsets[entity[at] + 1]):
            word = words.values[place]
            square = idf[word] ** 2
            sums[0, at] += square
            if in_mention[word] != 1 + name:
                sums[1, at] += square
                sums[2, at] += square * (in_context[word] == 1 + row)
        sums[3, at] = total
    return sums
