"""Words that are written like names, where their column or row shows that they name nothing.

No rule here depends on the language of the table.
"""

import re
from collections import Counter
from itertools import compress

import numpy as np

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.finding.kb_names import KbNames
from tablelink.corpus.mentions.finding.places import Places, is_common
from tablelink.corpus.mentions.finding.vocabulary import vocabulary

_THIRD = re.compile(r"[^\W\d_]{3,}+\.? ?3|3\.? ?[^\W\d_]{3,}")
_NUMBER = re.compile(r"[\W\d]+")
_NOT_DIGIT = re.compile(r"\D")
_MOST_VALUES = 20


def are_plain_words(places: Places, cells: Cells, kb: KbNames) -> np.ndarray:
    """For each place, whether what stands there is no name."""
    is_label = places.is_whole_cell & (places.last_label >= 0)
    is_label[is_label] = [is_common(name) or name.isupper() for name in places.at(is_label)]
    is_label[is_label] = [_is_total(cells, cell) for cell in places.last_label[is_label].tolist()]
    is_value, is_counter = _are_value_words(places), _are_counters(places)
    is_known = places.ask(kb.knows, is_value | is_label | is_counter)
    is_label &= ~is_known | places.ask(kb.are_ordinary, is_label & kb.is_encyclopedia)
    is_counter &= places.share(is_counter & is_known) == 0
    is_value &= kb.is_encyclopedia | ~is_known
    return np.asarray(is_value | is_counter | is_label)


def _are_value_words(places: Places) -> np.ndarray:
    """Months, weekdays, yes and no, in a column mostly of them. Elsewhere "Julio" is a name."""
    known = vocabulary()
    is_value = (places.sizes <= _MOST_VALUES) & places.is_whole_cell
    words = zip(map(str.lower, places.at(is_value)), places.sizes[is_value].tolist(), strict=True)
    is_value[is_value] = [
        w in known.weekdays or w in known.answers or (w in known.months and n > 2) for w, n in words
    ]
    return np.asarray(is_value & (places.share(is_value) > 2 / 3))


def _are_counters(places: Places) -> np.ndarray:
    """A column mostly of one word with a number that counts from 1: "Runde 1", "Runde 2"."""
    found = np.zeros(len(places.name), bool)
    thirds = [n for n, name in enumerate(places.names) if "3" in name and _THIRD.fullmatch(name)]
    for column in set(places.column[np.isin(places.name, thirds)].tolist()) if thirds else ():
        at = np.arange(*places.column.searchsorted([column, column + 1]))
        peers = places.at(at)
        words = [_NUMBER.sub("", peer) for peer in peers]
        [(word, count)] = Counter(words).most_common(1)
        numbers = {_NOT_DIGIT.sub("", peer) for peer in compress(peers, map(word.__eq__, words))}
        if 2 * count > len(peers) and numbers.issuperset("123"):
            found[at] = list(map(word.__eq__, words))
    return found


def _is_total(cells: Cells, label: int) -> bool:
    """Whether the last row of a table, which holds the cell `label`, sums the rows above."""
    last = int(cells.first_cell.searchsorted(label, "right")) - 1
    table = int(cells.first_row.searchsorted(last, "right")) - 1
    rows = np.arange(*cells.first_row[table : table + 2])
    starts = cells.first_cell[rows[cells.is_data[rows] & (rows != last)]]
    if len(starts) < 3:
        return False
    sums, row = 0, cells.text[cells.first_cell[last] : cells.first_cell[last + 1]].to_pylist()
    for col, total in enumerate(map(_amount, row)):
        if total:
            parts = list(map(_amount, cells.text.take(starts + col).to_pylist()))
            if sum(parts) == total and np.count_nonzero(parts) >= 3:
                # Small numbers add up by chance.
                sums += 1 + (total >= 20)
            if sums > 1:
                return True
    return False


def _amount(cell: str) -> int:
    """A number without its separators, which add up alike in any notation; else 0."""
    return int(_NOT_DIGIT.sub("", cell) or 0) if len(cell) < 20 and _NUMBER.fullmatch(cell) else 0
