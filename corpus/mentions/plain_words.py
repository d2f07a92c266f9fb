"""Words that are written like names, where their column or row shows that they name nothing.

No rule here depends on the language of the table.
"""

import re
from collections import defaultdict
from itertools import compress
from typing import NamedTuple

import numpy as np

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.kb_names import KbNames
from tablelink.corpus.mentions.not_names import value_words

_COUNTER = re.compile(r"[^\W\d_]{3,}+\.? ?[123]|[123]\.? ?[^\W\d_]{3,}")
_NUMBER = re.compile(r"[\W\d]+")
_NOT_DIGIT = re.compile(r"\D")
# An ordinary word among other text means the article on it only where the KB knows this share of
# the column's names, as in a column of genres.
_LEAST_KNOWN = 0.7


class Places(NamedTuple):
    """Where names stand, once for each distinct line of a column."""

    name: np.ndarray
    column: np.ndarray
    # Whether it is all of its cell, but for quotes or a note in brackets.
    is_whole_cell: np.ndarray
    # Its cell if it is the only line of a table's last row, else -1.
    last_label: np.ndarray


def are_plain_words(names: list[str], places: Places, cells: Cells, kb: KbNames) -> np.ndarray:
    """For each place, whether what stands there is no name."""
    lowered = list(map(str.lower, names))
    is_common = np.array([n[1:] == low[1:] for n, low in zip(names, lowered, strict=True)], bool)
    is_plain = is_common | np.fromiter(map(str.isupper, names), bool, len(names))
    is_ordinary = np.zeros(len(names), bool)
    if is_common.any() and kb.is_encyclopedia:
        is_ordinary[is_common] = kb.are_ordinary(list(compress(names, is_common.tolist())))
    is_ordinary, sizes = is_ordinary[places.name], np.bincount(places.column)[places.column]
    is_value, is_counter = _are_value_words(lowered, places, sizes), _are_counters(lowered, places)
    is_label = is_plain[places.name] & places.is_whole_cell & (places.last_label >= 0)
    is_counter &= 2 * _in_column(places, is_counter) > sizes
    is_stray = is_ordinary & ~places.is_whole_cell

    asked = is_value | is_label | is_counter | (_in_column(places, is_stray) > 0)
    if not asked.any():
        return asked
    is_known = np.zeros(len(asked), bool)
    is_known[asked] = kb.knows([names[name] for name in places.name[asked].tolist()])
    is_label &= is_ordinary | ~is_known
    is_label[is_label] = [_is_total(cells, cell) for cell in places.last_label[is_label].tolist()]
    is_counter &= _in_column(places, is_counter & is_known) == 0
    is_value &= kb.is_encyclopedia | ~is_known
    is_stray &= _in_column(places, is_known) < _LEAST_KNOWN * sizes
    # A phrase that the KB knows is a term, such as "Barn owl", unless it is running text.
    known = (names[name] for name in places.name[is_stray & is_known].tolist())
    is_stray[is_stray & is_known] = [" " not in name or name.islower() for name in known]
    return np.asarray(is_value | is_counter | is_label | is_stray)


def _in_column(places: Places, chosen: np.ndarray) -> np.ndarray:
    """For each place, how many of its column's are chosen."""
    return np.bincount(places.column, chosen)[places.column]


def _are_value_words(lowered: list[str], places: Places, sizes: np.ndarray) -> np.ndarray:
    """Months, weekdays, yes and no, in a column mostly of them. Elsewhere "Julio" is a name."""
    months, weekdays, answers = value_words()
    is_month, is_other = (
        np.fromiter(map(words.__contains__, lowered), bool, len(lowered))[places.name]
        for words in (months, weekdays | answers)
    )
    is_value = is_other | (is_month & (sizes > 2))
    return np.asarray(is_value & (3 * _in_column(places, is_value) > 2 * sizes))


def _are_counters(lowered: list[str], places: Places) -> np.ndarray:
    """One word with a number that counts from 1: "Runde 1", "Runde 2", "Runde 3" and so on."""
    matches = list(map(_COUNTER.fullmatch, lowered))
    is_early = np.fromiter(matches, bool, len(matches))[places.name]
    counted = defaultdict(set)
    for name, column in zip(places.name[is_early], places.column[is_early], strict=True):
        counted[column, _NUMBER.sub("", lowered[name])].add(_NOT_DIGIT.sub("", lowered[name]))
    found = np.zeros(len(places.name), bool)
    for column, word in (key for key, numbers in counted.items() if len(numbers) == 3):
        at = np.arange(*places.column.searchsorted([column, column + 1]))
        found[at] |= [_NUMBER.sub("", lowered[name]) == word for name in places.name[at]]
    return found


def _is_total(cells: Cells, label: int) -> bool:
    """Whether the row of a cell, the last of its table, has the sums of the rows above."""
    table = int(cells.place(np.array([label]))[0][0])
    first, width = cells.first_cell[cells.first_row[table]], cells.widths[table]
    rows = np.array(cells.tables["body"][table].values)
    if len(rows) < 4:
        return False
    sums = 0
    for col, last in enumerate(cells.text.slice(first + rows[-1] * width, width).to_pylist()):
        if total := _amount(last):
            parts = list(map(_amount, cells.text.take(first + rows[:-1] * width + col).to_pylist()))
            if sum(parts) != total or np.count_nonzero(parts) < 3:
                continue
            # Small numbers add up by chance.
            sums += 1 + (total >= 20)
    return sums > 1


def _amount(cell: str) -> int:
    """A number without its separators, which add up alike in any notation; else 0."""
    return int(_NOT_DIGIT.sub("", cell) or 0) if len(cell) < 20 and _NUMBER.fullmatch(cell) else 0
