"""Entries that a catalogue marks as out of use, beside live ones with the same title."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.terms import text_terms
from tablelink.kb.words import fold, fold_all

# How often a name means the obsolete entry rather than its live twin, before the row is read.
_ODDS = 1 / 30
_MARKS = "obsolete deprecated superseded retired withdrawn discontinued inactive deleted archived"
_MARK = f"(?:{'|'.join(_MARKS.split())})"
# An abstract that starts "Retired" may be of a retired person.
_IN_TEXT = r"^(?:obsolete|deprecated|superseded)\b"
_IN_TITLE = re.compile(rf"{_IN_TEXT} | {_MARK}$")
# Patterns for the name of a property, and for its values that mark an entry.
_FLAGS = {
    f"^(?:is ?)?{_MARK}$": "^(?:true|yes|y|x|1)$",
    "^(?:is ?)?(?:active|current|valid)$": "^(?:false|no|n|0)$",
    "(?:replaced|superseded) ?by$": ".",
}


def favour_live(
    scores: np.ndarray, mention: np.ndarray, entity: np.ndarray, index: Index
) -> np.ndarray:
    """Candidates' probabilities, which twins share anew. A row that tells them apart still can."""
    obsolete = _obsolete_entities(index)
    if not len(obsolete) or not (is_obsolete := np.isin(entity, obsolete)).any():
        return scores
    at = np.isin(mention, mention[is_obsolete]).nonzero()[0]
    titles = (_IN_TITLE.sub("", fold(t)) for t in index.entity_title.take(entity[at]).to_pylist())
    title = numbers(pa.array(titles).dictionary_encode().indices)
    twins = np.unique(mention[at].astype(np.int64) << 32 | title, return_inverse=True)[1]
    weights = (scores[at].astype(float) + 1e-9) * np.where(is_obsolete[at], _ODDS, 1)
    scores = scores.copy()
    scores[at] = weights * (np.bincount(twins, scores[at]) / np.bincount(twins, weights))[twins]
    return scores


@lru_cache(maxsize=4)
def _obsolete_entities(index: Index) -> np.ndarray:
    terms, counts = index.entities_by_term.find(text_terms(fold_all(_MARKS.split())).values)
    suspects = np.unique(index.entities_by_term.items.take(terms[counts > 0]).values)
    values, types = index.values.take(suspects), index.own_types.take(suspects)
    found = [
        suspects[values.rows[_has(index.value_folded.take(values.values), f"^{_MARK}$")]],
        suspects[types.rows[_has(fold_all(index.type_names.take(types.values)), f"^{_MARK}$")]],
        suspects[_has(index.entity_abstract.take(suspects), f"(?i)^\\W*{_IN_TEXT[1:]}")],
        suspects[_has(fold_all(index.entity_title.take(suspects)), _IN_TITLE.pattern)],
    ]
    properties = fold_all(index.value_property_names)
    for name, value in _FLAGS.items():
        if (is_flag := _has(properties, name)).any():
            at = is_flag[index.value_properties].nonzero()[0]
            at = at[_has(index.value_folded.take(index.values.values[at]), value)]
            found.append(index.values.offsets.searchsorted(at, "right") - 1)
    return np.unique(np.concatenate(found))


def _has(texts: pa.Array, pattern: str) -> np.ndarray:
    return numbers(pc.match_substring_regex(texts, pattern)).astype(bool)
