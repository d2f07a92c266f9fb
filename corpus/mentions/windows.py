"""Tables as the windows in which they are linked: as they are read, and each distinct row once.

A long table is cut into windows of rows, each of which is linked as a table of its own. Linking
then takes the same memory however long the table is, and workers can share it. Any table's rows are
ordered by their hashes, so a row's answer does not depend on where it stands.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.mapped import on_disk
from tablelink.common.ragged import number_groups, numbers, whole
from tablelink.corpus.cells import Cells, with_columns
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.outcomes import applied_corrections
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.copies import (
    copied,
    first_copies,
    row_hashes,
)
from tablelink.corpus.mentions.explode import (
    ids_and_sources,
    mentions_of,
    pinned_mentions,
    targets_in,
    with_pins,
)
from tablelink.corpus.mentions.partition import Partition
from tablelink.corpus.mentions.reading.as_read import Reading, as_read
from tablelink.corpus.mentions.reading.rewriting import respanned, rewritten_at
from tablelink.corpus.mentions.targets import Targets

# A window has about this many cells, within these numbers of rows.
CELLS, FEWEST_ROWS, MOST_ROWS = 65_536, 1024, 4096
# More copies of rows than this have their links wait on disk.
_COPIES_IN_MEMORY = 65_536


class Window(NamedTuple):
    """Tables as they are read, or some rows of one, with what `explode_mentions` finds in them."""

    tables: pa.Table
    mentions: pa.Table
    # The place of each of `tables` among those that were cut.
    positions: Sequence[int]
    # COPIES and REWRITTEN, for `as_written`.
    copies: pa.Table
    rewritten: pa.Table
    # The line of each correction, with the key that its row has in the whole table.
    row_keys: Sequence[tuple[int, str]]


def explode_windows(
    tables: pa.Table,
    targets: Targets | None = None,
    corrections: Corrections | None = None,
    columns: Sequence[Column] | None = None,
) -> tuple[int, Iterator[Window]]:
    """How many windows the tables make, and those windows in order. Short tables stay together."""
    cells = Cells.of(tables)
    is_long = cells.heights > FEWEST_ROWS
    # Where entities run across, rows are their fields, which belong together.
    long = set((is_long & ~cells.across).nonzero()[0].tolist())
    cuts = sorted({0, *long, *(at + 1 for at in long), len(tables)})
    groups = []
    for first, last in list(pairwise(cuts)) or [(0, 0)]:
        some = tables[first:last]
        # A copy, or the window would hold on to the long tables.
        some = some.take(np.arange(len(some))) if long and first not in long else some
        own = cells if len(cuts) < 3 else Cells.of(some)
        groups.append(_Group(own, range(first, last), targets, corrections, columns))
    count = sum(len(group.partition.rows) for group in groups)
    return count, (window for group in groups for window in group.windows())


def answered_window(
    tables: pa.Table, pins: pa.Table, targets: Targets | None, columns: Sequence[Column] | None
) -> Window:
    """The tables that have some of `pins`, as one window with a row for each of their answers.

    A long table's other rows are a sample, by their hashes.
    """
    positions, table = np.unique(numbers(pins["table"]), return_inverse=True)
    some = tables if len(positions) == len(tables) else tables.take(positions)
    pins = with_columns(pins, table=table.astype(np.int32))
    return next(_Sample(Cells.of(some), positions.tolist(), targets, None, columns, pins).windows())


def as_written(
    links: pa.Table, mentions: pa.Table, copies: pa.Table, rewritten: pa.Table
) -> pa.Table:
    """A window's links, one for each of its `mentions`, as those of the written tables.

    They get the mentions' column `table`, as their last.
    """
    if "written" in mentions.column_names:
        links = with_columns(links, mention=whole(mentions["written"]))
    links = respanned(links.append_column("table", mentions["table"]), rewritten, "written")
    parts = copied(links, copies)
    is_large = len(copies) > _COPIES_IN_MEMORY
    return on_disk(parts, links.schema) if is_large else pa.concat_tables(parts)


def row_cuts(tables: pa.Table) -> list[list[int]]:
    """For each table, the first row of each run as long as a window, and then its height."""
    shapes = zip(tables["grid"], tables["across"].to_pylist(), strict=True)
    return [
        [0, len(grid)] if across or not len(grid) else _cuts(len(grid), len(grid[0]))
        for grid, across in shapes
    ]


def window_of(table: pa.Table, reading: Reading, links: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows around some links of one table, and those links, both as the linker reads them."""
    [cuts], (cells, rewritten, _) = row_cuts(table), reading
    end = min(bisect_right(cuts, links["row"][0].as_py()), len(cuts) - 1)
    [some] = Partition(cells, [np.arange(*cuts[end - 1 : end + 1])]).tables(cells)
    placed = with_columns(links, table=np.zeros(len(links), np.int32))
    links = respanned(placed, rewritten, "read").drop_columns("table")
    return some.tables, with_columns(links, row=links["row"].to_numpy() - cuts[end - 1])


def correction_row_keys(tables: pa.Table, mentions: pa.Table) -> dict[int, str]:
    """The line of each correction that pins a mention, with the key of a row that it met."""
    applied = applied_corrections(tables, mentions)
    return dict(zip(applied["line"].to_pylist(), applied["row_key"].to_pylist(), strict=True))


def _cuts(height: int, width: int) -> list[int]:
    count = max(-(-height // _window_rows(width)), 1)
    return [height * number // count for number in range(count + 1)]


def _window_rows(width: int) -> int:
    return min(max(CELLS // max(width, 1), FEWEST_ROWS), MOST_ROWS)


class _Group:
    """Short tables, which make one window, or a long table."""

    def __init__(
        self,
        written: Cells,
        positions: Sequence[int],
        targets: Targets | None,
        corrections: Corrections | None,
        columns: Sequence[Column] | None,
        pins: pa.Table | None = None,
    ) -> None:
        self.written, self.positions = written, positions
        self.corrections, self.columns = corrections, columns
        self.cells, self.rewritten, _ = as_read(written)
        self.wanted = None if targets is None else targets_in(written, targets, columns)
        # Corrections of cells follow their rows through a table. Those by value need only a window.
        self.pins = pins
        if corrections and any(starmap(corrections.of_table, ids_and_sources(written.tables))):
            self.pins = pinned_mentions(written.tables, corrections)
        given = [records for records in (self.wanted, self.pins) if records is not None]
        hashes = row_hashes(self.cells)
        self.firsts = first_copies(self.cells, hashes, [*given, self.rewritten])
        self.partition = Partition(self.cells, self._rows_by_window(hashes, given))

    def _linked_rows(self, given: list[pa.Table]) -> np.ndarray:
        cells = self.cells
        is_linked = cells.is_data | cells.across.repeat(cells.heights)
        for records in given:
            table, row = (numbers(records[key]) for key in ("table", "row"))
            is_linked[(cells.first_row[table] + row)[row < cells.heights[table]]] = True
        return (is_linked & (self.firsts == np.arange(len(is_linked)))).nonzero()[0]

    def _rows_by_window(self, hashes: np.ndarray, given: list[pa.Table]) -> list[np.ndarray]:
        cells, rows = self.cells, self._linked_rows(given)
        is_across, cuts = cells.across.repeat(cells.heights), [0, len(rows)]
        if len(cells.tables) == 1 and not cells.across[0]:
            cuts = _cuts(len(rows), int(self.written.widths[0]))
        # A correction that gives only a row's number is checked against the rows around it.
        if len(cuts) == 2 or self.pins is None or Basis.NUMBERS not in numbers(self.pins["basis"]):
            table = cells.first_row.searchsorted(rows, "right")
            rows = rows[np.lexsort([hashes[rows] * ~is_across[rows], table])]
        return [rows[start:stop] for start, stop in pairwise(cuts)]

    def windows(self) -> Iterator[Window]:
        partition, keys = self.partition, {}
        if self.pins is not None and self.corrections:
            keys = correction_row_keys(self.written.tables, self.pins)
        is_named = self.wanted is not None or self.pins is not None or self.corrections
        differs = is_named and self.cells is not self.written
        parts = zip(
            partition.tables(self.cells),
            partition.tables(self.written) if differs else repeat(None),
            partition.copies(self.firsts),
            partition.records(self.rewritten),
            repeat(None) if self.wanted is None else partition.records(self.wanted),
            repeat(None) if self.pins is None else partition.records(self.pins),
            strict=False,
        )
        for read, written, copies, rewritten, wanted, pins in parts:
            # Targets and corrections name what is written, and the mentions are what is read.
            written = written or read
            if wanted is None:
                mentions = mentions_of(read, None, self.columns)
            else:
                mentions = respanned(mentions_of(written, wanted, None), rewritten, "read")
            if pins is None and self.corrections:
                pins = pinned_mentions(written.tables, self.corrections)
            if pins is not None:
                mentions = with_pins(mentions, _as_read(pins, read, rewritten, self.corrections))
            yield Window(read.tables, mentions, self.positions, copies, rewritten, [*keys.items()])


class _Sample(_Group):
    """One window of any tables."""

    def _rows_by_window(self, hashes: np.ndarray, given: list[pa.Table]) -> list[np.ndarray]:
        cells, rows, pins = self.cells, self._linked_rows(given), self.pins
        assert pins is not None
        table = cells.first_row.searchsorted(rows, "right") - 1
        rows = rows[np.lexsort([hashes[rows] * ~cells.across[table], table])]
        most = np.array(list(map(_window_rows, self.written.widths.tolist())))
        is_kept = cells.across[table] | (
            np.arange(len(rows)) - table.searchsorted(table) < most[table]
        )
        # An answer by value may hold for half the table, and one of its rows is enough.
        pins = pins.filter(numbers(pins["row"]) < cells.heights[numbers(pins["table"])])
        own = self.firsts[cells.first_row[numbers(pins["table"])] + numbers(pins["row"])]
        order = np.lexsort([hashes[own], numbers(pins["basis"]) == Basis.PART])
        _, firsts = number_groups(numbers(pins["table"])[order], numbers(pins["line"])[order])
        return [rows[is_kept | np.isin(rows, own[order][firsts])]]


def _as_read(
    pins: pa.Table, read: Cells, rewritten: pa.Table, corrections: Corrections | None
) -> pa.Table:
    """A correction of "Weaver" by value holds for the ditto mark below it too."""
    pins = respanned(pins, rewritten, "read")
    if not (len(rewritten) and corrections and corrections.by_value):
        return pins
    by_value = Corrections(tuple(line for line in corrections.lines if line.row is None))
    more = pinned_mentions(read.tables, by_value)
    return pa.concat_tables([pins, more.filter(rewritten_at(more, rewritten) >= 0)])
