"""What sort of KB it is, and how it writes words."""

from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import knows
from tablelink.kb.summaries.stored import Summary

_SAMPLE = 15_000
_OPENING = 400


@Summary
def is_encyclopedia(index: Index) -> tuple[np.ndarray]:
    probes = (list(ascii_uppercase), [str(number) for number in range(1, 100, 4)])
    return (np.array([len(index) > 1000 and all(knows(index, p).mean() > 0.3 for p in probes)]),)


@Summary
def is_linked(index: Index) -> tuple[np.ndarray]:
    """Whether popularity is informative: over 5% of the entities have some."""
    return (np.array([(index.popularity[:: 1 + len(index) // 1000] > 1).mean() > 0.05]),)


@Summary
def has_urls(index: Index) -> tuple[np.ndarray]:
    """Whether any id starts as a hyperlink does."""
    return (np.array([any(any(index.id_ranges(start)) for start in ("http:", "https:", "/"))]),)


@Summary
def type_titles(index: Index) -> tuple[pa.Array]:
    """By type: the title of the entity that it is, as Q5 is "human"; or ""."""
    found = index.find(index.type_names.to_pylist())
    return (index.entity_title.take(pa.array(found, mask=found < 0)).fill_null(""),)


@Summary
def cased_words(index: Index) -> tuple[pa.Array, pa.Array]:
    """Words in lower case: those that abstracts often write so, and those that they never do."""
    abstracts = index.store.ragged("entity_abstract")
    described = np.flatnonzero(abstracts.lengths)
    sample = abstracts.strings().take(described[:: 1 + len(described) // _SAMPLE])
    written = pc.utf8_split_whitespace(pc.utf8_slice_codeunits(sample, 0, _OPENING)).flatten()
    counted = pc.value_counts(written)
    forms, counts = pc.utf8_trim(counted.field("values"), '.,;:()"'), counted.field("counts")
    words = pc.utf8_lower(forms).dictionary_encode()
    word, size = numbers(words.indices), len(words.dictionary)
    lower = np.bincount(word, numbers(counts) * numbers(pc.utf8_is_lower(forms)), size)
    upper = np.bincount(word, numbers(counts) * numbers(pc.utf8_is_title(forms)), size)
    distinct = words.dictionary
    return distinct.filter(4 * lower > upper), distinct.filter((upper > 4) & (lower == 0))
