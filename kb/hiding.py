"""Entities that a view of an index does not find."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.store import Store


class Hiding(NamedTuple):
    """Which entities a view hides, in a form that each shard can apply to its own."""

    entities: tuple[int, ...] = ()
    # If there are any: also all that have none of these types, nor one below them.
    types: tuple[int, ...] = ()

    def marks(self, store: Store, entities: np.ndarray, own_types: Ragged | None) -> np.ndarray:
        """Whether each of these entities is hidden. `own_types` are theirs, if `types` count."""
        hidden = np.isin(entities, self.entities)
        if own_types is not None:
            is_allowed = _below(store, self.types)[own_types.values]
            hidden |= np.bincount(own_types.rows, is_allowed, len(entities)) == 0
        return hidden


@lru_cache(maxsize=8)
def _below(store: Store, types: tuple[int, ...]) -> np.ndarray:
    above = store.ragged("type_ancestors")
    return np.bincount(above.rows, np.isin(above.values, types), above.size) > 0
