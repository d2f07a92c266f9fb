"""What finding mentions asks of a KB."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Namesake(NamedTuple):
    """An entity that has a text as its title or alias."""

    # Whether the text is its title as written, but for case and a qualifier.
    is_title: bool
    # Whether its title has a capital past its start, as "15 Minutes" has and "100 metres" has not.
    is_proper: bool
    # Words for what it is: "town", "novel".
    kinds: frozenset[str]


class KbNames(Protocol):
    @property
    def is_encyclopedia(self) -> bool:
        """Whether it has entities for letters and numbers, so that a short text is known anyway."""

    def knows(self, texts: Sequence[str]) -> np.ndarray:
        """Whether each text is a name, case, accents and punctuation aside."""

    def namesakes(self, texts: Sequence[str]) -> list[list[Namesake]]:
        """The best known few of each text."""

    def are_ordinary(self, texts: Sequence[str]) -> np.ndarray:
        """Whether each text has only words that the KB's abstracts often write in lower case."""

    def are_seldom_linked(self, words: Sequence[str]) -> np.ndarray:
        """Whether the KB's texts have each word hundreds of times for each link that it anchors."""

    def are_obscure(self, texts: Sequence[str]) -> np.ndarray:
        """Whether no link has each text as its anchor, and hardly any leads to its entities."""

    def are_articles(self, urls: Sequence[str]) -> np.ndarray:
        """Whether each URL is of a page in the wiki that the KB's names are from."""

    def spanning(self, texts: Sequence[str], pieces: Sequence[Sequence[str]]) -> np.ndarray:
        """For each text, the largest share of it in a name that none of its pieces holds alone."""
