"""Columns that say what a property says in other words, as "06" and "California" do.

Nothing in such a cell is like its value. But other rows with the same cell have likely entities
with the same value, more often than rows at large do.
"""

import numpy as np

from tablelink.common.ragged import number_groups
from tablelink.model.tables.fact_levels import Levels
from tablelink.model.tables.properties import BUILT_IN

# A cell's usual values count for this many rows before any is seen.
_PRIOR_ROWS = 1.0
_LEAST_INFORMATION = 0.15


def recoded_weights(
    levels: Levels,
    pairing: np.ndarray,
    queries: np.ndarray,
    likely: np.ndarray,
    repeated: np.ndarray,
) -> np.ndarray:
    """By candidate: the log odds that its values go with its row's cells.

    `pairing` is by level, `queries` and `likely` are by candidate, and `repeated`
    marks the cells that several rows have. A mention's copies never vouch for it.
    """
    at = np.flatnonzero(
        (levels.property >= len(BUILT_IN)) & (levels.fact >= 0) & repeated[levels.cell]
    )
    if not len(at):
        return np.zeros(len(likely))
    levels, pairing = levels.where(at), pairing[at]
    query, votes = queries[levels.candidate], likely[levels.candidate]

    def others(group: np.ndarray) -> np.ndarray:
        own, _ = number_groups(group, query)
        cast = np.bincount(own, votes)[own]
        # However often it is repeated, a name has one vote.
        share = votes / cast.clip(1)
        return (np.bincount(group, share)[group] - cast.clip(max=1)).clip(0)

    cell, value = (number_groups(pairing, part)[0] for part in (levels.cell, levels.fact))
    both, _ = number_groups(cell, levels.fact)
    usual = (others(value) + 0.2) / (others(pairing) + 1)
    given_cell = (others(both) + _PRIOR_ROWS * usual) / (others(cell) + _PRIOR_ROWS)
    weight = np.log(given_cell / usual)
    information = np.bincount(pairing, votes * weight) / (np.bincount(pairing, votes) + 3)
    # Each cell speaks through the property that its column tells most about.
    telling = np.flatnonzero(information[pairing] > _LEAST_INFORMATION)
    telling = telling[np.argsort(-information[pairing[telling]], kind="stable")]
    chosen = telling[number_groups(levels.candidate[telling], levels.cell[telling])[1]]
    return np.bincount(levels.candidate[chosen], weight[chosen], len(likely))
