"""Splitting the rows of a block's tables among windows, with the records that point to them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import numbers, offsets_of, whole
from tablelink.corpus.cells import OWN, Cells, lists_of, positions, with_columns
from tablelink.corpus.mentions.copies import COPIES


class Partition:
    """Rows are numbered through the block. Each window's are in the order of their tables."""

    def __init__(self, cells: Cells, rows: list[np.ndarray]) -> None:
        self.rows, self._first_row, self._heights = rows, cells.first_row, cells.heights
        # Each row's window, or -1, and its place there. The extra last item is for records that
        # point below their table, which go to the last window.
        self._window, self._place = np.full((2, cells.first_row[-1] + 1), -1, np.int32)
        self._window[-1] = len(rows) - 1
        for number, own in enumerate(rows):
            self._window[own], self._place[own] = number, positions(self._by_table(own))

    def records(self, records: pa.Table) -> Iterator[pa.Table]:
        """Each window's, in order, with its own numbers in `row`."""
        if not len(records):
            yield from [records] * len(self.rows)
            return
        table, row = (numbers(records[key]) for key in ("table", "row"))
        line = np.where(row < self._heights[table], self._first_row[table] + row, -1)
        row = np.where(line < 0, row, self._place[line])
        for at in self._by_window(line, table, row):
            yield with_columns(records.take(at), row=row[at])

    def copies(self, firsts: np.ndarray) -> Iterator[pa.Table]:
        """Each window's COPIES, given the first row that each is equal to."""
        table = np.arange(len(self._heights), dtype=np.int32).repeat(self._heights)
        copy, row = positions(self._heights).astype(np.int32), self._place[firsts]
        for at in self._by_window(firsts, table, copy):
            yield pa.Table.from_arrays([table[at], row[at], copy[at]], schema=COPIES)

    def tables(self, cells: Cells) -> Iterator[Cells]:
        """Each window's. They have no spans, and `body` keeps the order of the written rows."""
        tables, grid = cells.tables, whole(cells.tables["grid"]).flatten()
        marks = {name: self._marks(cells, name) for name in ("breaks", "anchors")}
        spans = whole(tables["spans"])
        if len(spans.values):
            tables = with_columns(tables, spans=[[]] * len(tables))
        for rows in self.rows:
            first_row, data = offsets_of(self._by_table(rows)), np.sort(rows[cells.is_data[rows]])
            body = lists_of(offsets_of(self._by_table(data)), pa.array(self._place[data]))
            starts = cells.first_cell[rows]
            widths = cells.first_cell[rows + 1] - starts
            in_body = cells.in_body[starts.repeat(widths) + positions(widths)]
            own = lists_of(offsets_of(widths)[first_row], pa.array(in_body))
            columns = {"grid": lists_of(first_row, grid.take(rows)), "body": body, OWN: own}
            columns |= {name: lists for name in marks if (lists := next(marks[name], None))}
            yield Cells.of(with_columns(tables, **columns))

    def _marks(self, cells: Cells, name: str) -> Iterator[pa.ListArray]:
        """Each window's, unless there are none at all."""
        cell, items = cells.marks(name)
        if not len(cell):
            return
        line = cells.first_cell.searchsorted(cell, "right") - 1
        table, row = self._first_row.searchsorted(line, "right") - 1, self._place[line]
        for at in self._by_window(line, table, row):
            fields = [pa.array(row[at]), *items.take(at).flatten()[1:]]
            own = pa.StructArray.from_arrays(fields, fields=list(items.type))
            yield lists_of(offsets_of(self._by_table(line[at])), own)

    def _by_window(self, line: np.ndarray, table: np.ndarray, row: np.ndarray) -> list[np.ndarray]:
        """The positions of each window's lines, by table and row."""
        window = self._window[line]
        order = np.lexsort([row, table, window])
        ends = window[order].searchsorted(np.arange(len(self.rows) + 1)).tolist()
        return [order[start:stop] for start, stop in pairwise(ends)]

    def _by_table(self, rows: np.ndarray) -> np.ndarray:
        table = self._first_row.searchsorted(rows, "right") - 1
        return np.bincount(table, minlength=len(self._heights))
