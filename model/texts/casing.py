"""Which words are ordinary ones, by how the KB's own abstracts capitalise them."""

from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from tablelink.kb.index import Index
from tablelink.kb.store import Store
from tablelink.kb.summaries.traits import cased_words
from tablelink.kb.words import STOP_WORDS

# Words that start sentences and posts, and that an encyclopedia, or a KB without one, hardly has.
_FUNCTION_WORDS = """
    about after again all although am another any anyone because before being both but can can't
    could did didn't do does don't each even every everyone everything few get go going good got
    have here hey hi him how however i i'm i've if im into just last let like lol many maybe me
    meanwhile more most mr mrs ms much my never no none nor not nothing now oh ok omg once one only
    other our out over please rt see she should since so some someone something sorry still such
    than thank thanks their them then there these they they're this those though through today
    tomorrow tonight too two under until up very via we we're well what when where whether while why
    will without won't would wow yeah yes yesterday yet you you're your
    monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december jan feb aug sept oct nov dec mon tue wed thu fri
    dr gen gov miss prof rep sen inc corp ltd nobody somebody anybody everybody anything
"""
FUNCTION_WORDS = pa.array([*STOP_WORDS.to_pylist(), *_FUNCTION_WORDS.split()])


class Casing(NamedTuple):
    """Words in lower case: those that are often written so, and those that never are."""

    ordinary: pa.Array
    proper: pa.Array


def casing_of(index: Index) -> Casing:
    return _casing(index.store)


# By store, which an index shares with its views.
@lru_cache(maxsize=4)
def _casing(store: Store) -> Casing:
    return Casing(*(words.cast(pa.string()) for words in cased_words(Index(store))))
