"""What a table says once for a group of rows: in a row above them, or in their first row.

A missing value looks much the same. So the rows inherit it in a further column, which counts only
as far as it agrees with the KB.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, offsets_of
from tablelink.corpus.cells import Cells, matching

_LONGEST_LABEL = 100
_ROWS_PER_SECTION = 1.5
_MOST_LEVELS = 3
# The share of a column that is blank if it is written once a group: at the left, and elsewhere.
_BLANK_AT_LEFT, _BLANK_ELSEWHERE = 0.2, 0.5
_HEADER, _DATA, _LABEL = range(3)


class Added(NamedTuple):
    """A column that reading adds to a table."""

    table: int
    # The written column that it comes from.
    source: int
    header: str
    # One for each row of the grid.
    texts: pa.Array


def inherited_columns(cells: Cells) -> Iterator[Added]:
    is_filled = cells.lengths > 0
    span, spans = cells.marks("spans")
    if is_filled.all() and not len(span):
        return
    counts, is_banner = _by_row(cells, is_filled), np.zeros(len(cells.is_data), bool)
    if len(span):
        table, row, _ = cells.place(span)
        is_wide = spans.field("width").to_numpy() >= cells.widths[table]
        is_banner[(cells.first_row[table] + row)[is_wide]] = True
    kind = np.where((counts == 1) | is_banner, _LABEL, cells.is_data * _DATA) * (counts > 0)
    is_data = cells.is_data & (counts > 0) & ~is_banner
    gaps = is_data & (counts < cells.widths.repeat(cells.heights))
    labels, gaps = (_by_table(cells, rows) > 1 for rows in (kind == _LABEL, gaps))
    can_group = (cells.widths > 1) & ~cells.across & (_by_table(cells, kind == _DATA) > 1)
    for table in (can_group & (labels | gaps)).nonzero()[0].tolist():
        own = slice(*cells.first_row[table : table + 2])
        filled, starts = cells.of_table(table, is_filled), cells.first_cell[own]
        rows, data = counts[own].nonzero()[0], is_data[own].nonzero()[0]
        levels = _sections(kind[own][rows], is_banner[own][rows]) if labels[table] else []
        if levels:
            data = (kind[own] == _DATA).nonzero()[0]
        found = list(_written_once(cells, starts, filled, data)) if gaps[table] else []
        for level in map(rows.take, levels):
            label, above = starts[level] + filled[level].argmax(1), level.searchsorted(data) - 1
            if cells.lengths[label].max() <= _LONGEST_LABEL:
                found.append((data[above >= 0], label[above[above >= 0]]))
        for blanks, source in found:
            cell = np.full(len(starts), -1)
            cell[blanks] = source
            texts = cells.text.take(pa.array(cell, mask=cell < 0)).fill_null("")
            yield Added(table, int(cells.place(source[:1])[2][0]), "", texts)


def _by_row(cells: Cells, chosen: np.ndarray) -> np.ndarray:
    return np.diff(offsets_of(chosen)[cells.first_cell])


def _by_table(cells: Cells, chosen: np.ndarray) -> np.ndarray:
    return np.diff(offsets_of(chosen)[cells.first_row])


def _written_once(
    cells: Cells, starts: np.ndarray, filled: np.ndarray, data: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each column that is filled only where a group begins: the other rows, and their cells.

    Such a column begins filled, and never has a value twice in a row within a wider group.
    """
    filled = filled[data]
    blank = 1 - filled.sum(0) / len(data)
    # Where the next wider group begins, and how many columns at the left make groups.
    is_new, left = np.zeros(len(data), bool), 0
    for col in (filled[0] & (blank >= _BLANK_AT_LEFT)).nonzero()[0].tolist():
        heads = filled[:, col].nonzero()[0]
        if len(heads) < 2 or (col > left and blank[col] < _BLANK_ELSEWHERE):
            continue
        texts = cells.text.take(starts[data[heads]] + col)
        is_same = numbers(pc.equal(texts[1:], texts[:-1]))
        if (is_same & ~is_new[heads[1:]]).any() or (is_new & ~filled[:, col]).any():
            continue
        if col == left:
            is_new, left = filled[:, col], left + 1
        elif col == filled.shape[1] - 1 > 1 or matching(texts, r"^\W?\d|@").any():
            # Remarks stand last, and amounts and addresses are just missing.
            continue
        blanks = (~filled[:, col]).nonzero()[0]
        yield data[blanks], starts[data[heads[heads.searchsorted(blanks) - 1]]] + col


def _sections(kind: np.ndarray, is_banner: np.ndarray) -> list[np.ndarray]:
    """The positions of the rows that head sections, level by level from the innermost.

    A row with one filled cell may just lack the others. So unless the rows are merged, one must
    head the first data too, and all must stand alike: above data, or above a header.
    """
    data = (kind == _DATA).nonzero()[0]
    labels = (kind[: data[-1]] == _LABEL).nonzero()[0]
    if is_merged := is_banner[labels].sum() > 1:
        labels = labels[is_banner[labels]]
    if _ROWS_PER_SECTION * (np.diff(labels) > 1).sum() >= len(data):
        return []
    runs = [
        [label for _, label in run]
        for _, run in groupby(enumerate(labels.tolist()), lambda pair: pair[1] - pair[0])
    ]
    # Those before the first section are titles.
    runs = runs[max(sum(run[0] < data[0] for run in runs) - 1, 0) :]
    depth = max(map(len, runs), default=0)
    if not is_merged and runs:
        is_alike = len({kind[run[-1] + 1] for run in runs}) == 1
        if not (is_alike and runs[0][0] < data[0] and len(runs[0]) == depth):
            return []
    levels = ([run[-n] for run in runs if len(run) >= n] for n in range(1, _MOST_LEVELS + 1))
    return [np.array(level) for level in levels if len(level) > 1]
