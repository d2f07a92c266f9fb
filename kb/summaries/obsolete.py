"""Entries that a catalogue marks as out of use."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.terms import text_terms
from tablelink.kb.summaries.stored import Summary
from tablelink.kb.words import fold_all

_MARKS = "obsolete deprecated superseded retired withdrawn discontinued inactive deleted archived"
_MARK = f"(?:{'|'.join(_MARKS.split())})"
# An abstract that starts "Retired" may be of a retired person.
_IN_TEXT = r"^(?:obsolete|deprecated|superseded)\b"
IN_TITLE = re.compile(rf"{_IN_TEXT} | {_MARK}$")
# Patterns for the name of a property, and for its values that mark an entry.
_FLAGS = {
    f"^(?:is ?)?{_MARK}$": "^(?:true|yes|y|x|1)$",
    "^(?:is ?)?(?:active|current|valid)$": "^(?:false|no|n|0)$",
    "(?:replaced|superseded) ?by$": ".",
}


@Summary
def obsolete_entities(index: Index) -> tuple[np.ndarray]:
    terms = text_terms(fold_all(_MARKS.split())).values
    suspects = np.unique(index.entities_by_term.lists(terms, len(index)).values)
    values, types = index.values.take(suspects), index.own_types.take(suspects)
    found = [
        suspects[values.rows[_has(index.value_folded.take(values.values), f"^{_MARK}$")]],
        suspects[types.rows[_has(fold_all(index.type_names.take(types.values)), f"^{_MARK}$")]],
        suspects[_has(index.entity_abstract.take(suspects), f"(?i)^\\W*{_IN_TEXT[1:]}")],
        suspects[_has(fold_all(index.entity_title.take(suspects)), IN_TITLE.pattern)],
    ]
    properties = fold_all(index.value_property_names)
    for name, value in _FLAGS.items():
        if (is_flag := _has(properties, name)).any():
            at = is_flag[index.value_properties].nonzero()[0]
            at = at[_has(index.value_folded.take(index.values.values[at]), value)]
            found.append(index.values.offsets.searchsorted(at, "right") - 1)
    return (np.unique(np.concatenate(found)),)


def _has(texts: pa.Array, pattern: str) -> np.ndarray:
    return numbers(pc.match_substring_regex(texts, pattern)).astype(bool)
