"""The distinct lines of each column of a block, with the names that were found in each alone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tablelink.common.ragged import Ragged, offsets_of
from tablelink.corpus.mentions.finding.detection import Found
from tablelink.corpus.mentions.finding.spans import Span

# A line is one name, or a value such as a number or a stock word, or anything else.
SINGLE, EXCLUDED, CUT = range(3)
_SAMPLE = 12


class Entries:
    """An entry is a distinct line of a column. They are in the order of their columns."""

    def __init__(
        self,
        column: np.ndarray,
        text: np.ndarray,
        texts: list[str],
        found: Found,
        is_value: np.ndarray,
    ) -> None:
        self.column, self.text, self.texts, self.found = column, text, texts, found
        counts = np.bincount(found.line, minlength=len(texts))
        # The positions in `found` of each text's names.
        self.names = Ragged.of_lengths(counts, np.arange(len(found.line)))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        form = np.where(is_value & (counts == 0), EXCLUDED, CUT)
        form[found.line[found.spans[1] - found.spans[0] == lengths[found.line]]] = SINGLE
        self.form, self.length, self.name_count = form[text], lengths[text], counts[text]
        self.sizes = np.bincount(column)
        self._starts = offsets_of(self.sizes).tolist()

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of each column's entries are chosen."""
        return np.bincount(self.column[chosen], minlength=len(self.sizes))

    def lines(self, entries: np.ndarray) -> list[str]:
        return [self.texts[number] for number in self.text[entries].tolist()]

    def spans(self, entries: np.ndarray) -> list[list[Span]]:
        offsets, names = self.names.take(self.text[entries])
        spans, ends = list(zip(*self.found.spans[:, names].tolist(), strict=True)), offsets.tolist()
        return [spans[start:end] for start, end in pairwise(ends)]

    def of_column(self, column: int, form: int) -> np.ndarray:
        start, end = self._starts[column : column + 2]
        return start + (self.form[start:end] == form).nonzero()[0]


@dataclass
class ColumnLines:
    """One column's entries by their texts, for the few columns that need a closer look."""

    entries: Entries
    number: int
    header: str

    def __len__(self) -> int:
        return int(self.entries.sizes[self.number])

    @cached_property
    def singles(self) -> list[str]:
        return self.entries.lines(self.entries.of_column(self.number, SINGLE))

    @cached_property
    def sample(self) -> list[str]:
        """A few of the singles, whatever the order of the rows."""
        return sorted(self.singles)[:: 1 + max(len(self.singles) - 1, 0) // _SAMPLE]

    @cached_property
    def excluded(self) -> dict[str, int]:
        """Each with its entry."""
        chosen = self.entries.of_column(self.number, EXCLUDED)
        return dict(zip(self.entries.lines(chosen), chosen.tolist(), strict=True))

    @cached_property
    def cut(self) -> dict[str, list[Span]]:
        """Each with its names."""
        chosen = self.entries.of_column(self.number, CUT)
        return dict(zip(self.entries.lines(chosen), self.entries.spans(chosen), strict=True))

    def pieces(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.cut[text]]
