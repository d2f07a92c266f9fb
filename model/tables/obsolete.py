"""Entries that a catalogue marks as out of use, beside live ones with the same title."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.summaries.obsolete import IN_TITLE, obsolete_entities
from tablelink.kb.words import fold
from tablelink.model.tables.candidates import EntityLabels

# How often a name means the obsolete entry rather than its live twin, before the row is read.
_ODDS = 1 / 30


def favour_live(
    scores: np.ndarray, mention: np.ndarray, entity: np.ndarray, labels: EntityLabels, index: Index
) -> np.ndarray:
    """Candidates' probabilities, which twins share anew. A row that tells them apart still can."""
    obsolete = _obsolete_entities(index)
    if not len(obsolete) or not (is_obsolete := np.isin(entity, obsolete)).any():
        return scores
    at = np.isin(mention, mention[is_obsolete]).nonzero()[0]
    written = labels.entity_title.take(labels.number.searchsorted(entity[at]))
    titles = (IN_TITLE.sub("", fold(t)) for t in written.to_pylist())
    title = numbers(pa.array(titles).dictionary_encode().indices)
    twins = np.unique(mention[at].astype(np.int64) << 32 | title, return_inverse=True)[1]
    weights = (scores[at].astype(float) + 1e-9) * np.where(is_obsolete[at], _ODDS, 1)
    scores = scores.copy()
    scores[at] = weights * (np.bincount(twins, scores[at]) / np.bincount(twins, weights))[twins]
    return scores


@lru_cache(maxsize=4)
def _obsolete_entities(index: Index) -> np.ndarray:
    return np.asarray(obsolete_entities(index)[0])
