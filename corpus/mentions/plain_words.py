"""Words that are written like names, where their column or row shows that they name nothing.

No rule here depends on the language of the table.
"""

import re
from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.kb_names import KbNames
from tablelink.corpus.mentions.not_names import value_words

_THIRD = re.compile(r"[^\W\d_]{3,}+\.? ?3|3\.? ?[^\W\d_]{3,}")
_NUMBER = re.compile(r"[\W\d]+")
_NOT_DIGIT = re.compile(r"\D")
# An ordinary word among other text means the article on it only where the KB knows this share of
# the column's names, as in a column of genres.
_LEAST_KNOWN = 0.7
_MOST_VALUES = 20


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
    sizes = np.bincount(places.column)[places.column]
    is_label, is_stray = places.is_whole_cell & (places.last_label >= 0), ~places.is_whole_cell
    is_label[is_label] = [_is_common(n) or n.isupper() for n in _at(names, places, is_label)]
    is_ordinary = (is_label | is_stray) & kb.is_encyclopedia
    is_ordinary[is_ordinary] = list(map(_is_common, _at(names, places, is_ordinary)))
    is_ordinary[is_ordinary] = kb.are_ordinary(_at(names, places, is_ordinary))
    is_stray &= is_ordinary
    is_value, is_counter = _are_value_words(names, places, sizes), _are_counters(names, places)

    asked = is_value | is_label | is_counter | (_in_column(places, is_stray) > 0)
    if not asked.any():
        return asked
    is_known = np.zeros(len(asked), bool)
    is_known[asked] = kb.knows(_at(names, places, asked))
    is_label &= is_ordinary | ~is_known
    is_label[is_label] = [_is_total(cells, cell) for cell in places.last_label[is_label].tolist()]
    is_counter &= _in_column(places, is_counter & is_known) == 0
    is_value &= kb.is_encyclopedia | ~is_known
    is_stray &= _in_column(places, is_known) < _LEAST_KNOWN * sizes
    # A phrase that the KB knows is a term, such as "Barn owl", unless it is running text.
    known = _at(names, places, is_stray & is_known)
    is_stray[is_stray & is_known] = [" " not in name or name.islower() for name in known]
    return np.asarray(is_value | is_counter | is_label | is_stray)


def _at(names: list[str], places: Places, chosen: np.ndarray) -> list[str]:
    return [names[name] for name in places.name[chosen].tolist()]


def _is_common(name: str) -> bool:
    """Whether it has no capital but, perhaps, its first letter."""
    return name[1:] == name[1:].lower()


def _in_column(places: Places, chosen: np.ndarray) -> np.ndarray:
    """For each place, how many of its column's are chosen."""
    return np.bincount(places.column, chosen)[places.column]


def _are_value_words(names: list[str], places: Places, sizes: np.ndarray) -> np.ndarray:
    """Months, weekdays, yes and no, in a column mostly of them. Elsewhere "Julio" is a name."""
    months, weekdays, answers = value_words()
    is_value = (sizes <= _MOST_VALUES) & places.is_whole_cell
    words = zip(map(str.lower, _at(names, places, is_value)), sizes[is_value].tolist(), strict=True)
    is_value[is_value] = [
        w in weekdays or w in answers or (w in months and n > 2) for w, n in words
    ]
    return np.asarray(is_value & (3 * _in_column(places, is_value) > 2 * sizes))


def _are_counters(names: list[str], places: Places) -> np.ndarray:
    """A column mostly of one word with a number that counts from 1: "Runde 1", "Runde 2"."""
    found = np.zeros(len(places.name), bool)
    thirds = [n for n, name in enumerate(names) if "3" in name and _THIRD.fullmatch(name)]
    for column in set(places.column[np.isin(places.name, thirds)].tolist()) if thirds else ():
        at = np.arange(*places.column.searchsorted([column, column + 1]))
        peers = _at(names, places, at)
        words = [_NUMBER.sub("", peer) for peer in peers]
        [(word, count)] = Counter(words).most_common(1)
        numbers = {_NOT_DIGIT.sub("", peer) for peer in compress(peers, map(word.__eq__, words))}
        if 2 * count > len(peers) and numbers.issuperset("123"):
            found[at] = list(map(word.__eq__, words))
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
