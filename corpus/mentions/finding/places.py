"""Where names stand, once for each distinct line of a column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Places:
    """In the order of their columns."""

    names: list[str]
    # A position in `names`.
    name: np.ndarray
    table: np.ndarray
    column: np.ndarray
    # How many lines its column has for each distinct one.
    repeats: np.ndarray
    # Whether it is all of its cell, but for quotes or a note in brackets.
    is_whole_cell: np.ndarray
    # Its cell if it is the only line of a table's last row, else -1.
    last_label: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        """For each place, how many its column has."""
        return np.bincount(self.column)[self.column]

    def share(self, chosen: np.ndarray) -> np.ndarray:
        """For each place, the share of its column's that are chosen."""
        return np.asarray(np.bincount(self.column, chosen)[self.column] / self.sizes)

    def at(self, chosen: np.ndarray) -> list[str]:
        return [self.names[name] for name in self.name[chosen].tolist()]

    def ask(self, question: Callable[[list[str]], np.ndarray], chosen: np.ndarray) -> np.ndarray:
        """Those of the chosen places for whose names the answer is yes."""
        found = chosen.copy()
        if chosen.any():
            distinct, name = np.unique(self.name[chosen], return_inverse=True)
            found[chosen] = question([self.names[n] for n in distinct.tolist()])[name]
        return found


def is_common(name: str) -> bool:
    """Whether it has no capital but, perhaps, its first letter."""
    return (rest := name[1:]) == rest.lower()
