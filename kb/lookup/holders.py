"""Finding entities by one of their values."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.literals import canonical, read_literals
from tablelink.kb.lookup.terms import whole_terms
from tablelink.kb.words import fold, spell, split_words

# Texts that need no parsing as quantities or dates, which is slow to start. Most codes are such.
_PLAIN = re.compile(r"[0-9]{1,7}|\D*")
_NUMBERS = [(name, pa.int32()) for name in ("at", "entity", "property")]
_NONE = pa.schema([*_NUMBERS, ("value", pa.large_string())]).empty_table()


def holders(
    index: Index, texts: Sequence[str], most: int = 200, properties: np.ndarray | None = None
) -> pa.Table:
    """`at`, `entity`, `property` (a number) and `value` wherever a value is one of the texts.

    Case, punctuation, spaces and a number's leading zeros don't count. A text that occurs in more
    than `most` entities finds none. `properties` marks those to look among, if not all.
    """
    folded, is_negative = _read(texts)
    split, words = split_words(folded)
    hashes = whole_terms(split, spell(words))
    listed = index.entities_by_term.lists(hashes.values, most)
    entities = Ragged(listed.offsets[hashes.offsets], listed.values)
    if not len(entities.values):
        return _NONE
    places = index.values.places(entities.values)
    kept = ~index.is_added_property if properties is None else properties & ~index.is_added_property
    places = places.where(kept[index.value_properties[places.values]])
    if not len(places.values):
        return _NONE
    owner, value = places.rows, index.values.values[places.values]
    at, written = entities.rows[owner], index.value_text.take(value)
    left, right = (
        pc.replace_substring(side, " ", "")
        for side in (folded.take(at), index.value_folded.take(value))
    )
    signed_alike = is_negative[at] == (index.literals.number[value] < 0)
    same = (numbers(pc.equal(left, right)) & signed_alike).nonzero()[0]
    property = index.value_properties[places.values[same]]
    columns = [at[same], entities.values[owner[same]], property, written.take(same)]
    return pa.table(columns, schema=_NONE.schema)


def _read(texts: Sequence[str]) -> tuple[pa.Array, np.ndarray]:
    """Their canonical words, and which are negative numbers."""
    if all(map(_PLAIN.fullmatch, texts)):
        bare = [str(int(text)) if text.isdecimal() else fold(text) for text in texts]
        return pa.array(bare, pa.large_string()), np.zeros(len(texts), bool)
    written = pa.array(texts, pa.large_string())
    literals = read_literals(written)
    return canonical(written, literals), literals.number < 0
