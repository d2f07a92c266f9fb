"""What kind of thing an entity is, by the English words of its definition, types and title."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel
from tablelink.kb.index import Index
from tablelink.kb.lookup.lexicon import Lexicon
from tablelink.kb.store import Store

_KINDS = {
    "person": """person player footballer cricketer athlete coach manager politician actor actress
        singer musician songwriter composer artist painter writer author poet novelist journalist
        director producer presenter businessman lawyer officer soldier bishop scientist professor
        economist historian engineer architect driver cyclist runner swimmer golfer boxer wrestler
        pitcher quarterback""",
    "town": "city town village suburb municipality commune borough capital township hamlet",
    "region": "country state province county region territory prefecture republic island nation",
    "team": "team club fc franchise",
    "organisation": """company corporation organisation organization agency party university bank
        airline newspaper broadcaster manufacturer band""",
    "work": "film album song single novel book series sitcom game musical episode work",
    "language": "language ethnic",
}
KINDS = tuple(_KINDS)
PERSON, TOWN, REGION, TEAM, ORGANISATION, WORK, LANGUAGE = (1 << n for n in range(len(KINDS)))
PLACE = TOWN | REGION
# A definition also says what its subject is part of or known for: a "football club manager", a
# "county cricket club", a "county town". The first of these that fits is the kind.
_PRECEDENCE = (PERSON, TEAM, LANGUAGE, TOWN, WORK, ORGANISATION, REGION)
_KIND_OF_BITS = np.array(
    [next((kind for kind in _PRECEDENCE if bits & kind), 0) for bits in range(1 << len(KINDS))]
)


def kinds_of(index: Index, entities: np.ndarray) -> np.ndarray:
    """One of the kinds' bits for each entity, or 0."""
    table = word_bits(index, tuple(_KINDS.values()))
    titled = bits_of(index.title_words, entities, table) & (TEAM | LANGUAGE)
    return _KIND_OF_BITS[bits_of(index.kind_words, entities, table) | titled]


def word_bits(index: Index, lists: Sequence[str]) -> np.ndarray:
    """For each of the index's words, a bit for each list that holds it."""
    return _word_bits(index.store, tuple(lists))


# By store, which an index shares with its views.
@lru_cache(maxsize=8)
def _word_bits(store: Store, lists: tuple[str, ...]) -> np.ndarray:
    index = Index(store)
    table = np.zeros(len(index.word_idf), np.uint16)
    for bit, words in enumerate(lists):
        found = Lexicon.of(index, pa.array(words.split(), pa.large_string())).number
        table[found[found >= 0]] |= 1 << bit
    return table


def bits_of(words: Ragged, rows: np.ndarray, table: np.ndarray, limit: int = 64) -> np.ndarray:
    """The bits that any of the first `limit` words of each row has."""
    bits = np.zeros(len(rows), np.uint16)
    _gather_bits(words, rows.astype(np.int32), table, limit, bits)
    return bits


@bare_kernel
def _gather_bits(
    words: Ragged, rows: np.ndarray, table: np.ndarray, limit: int, bits: np.ndarray
) -> None:
    for at in range(len(rows)):
        start = words.offsets[rows[at]]
        for word in range(start, min(words.offsets[rows[at] + 1], start + limit)):
            bits[at] |= table[words.values[word]]
