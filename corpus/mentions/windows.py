"""Tables as the windows in which they are linked: as they are read, and each distinct row once.

A long table is cut into windows of rows, each of which is linked as a table of its own. Linking
then takes the same memory however long the table is, and workers can share it. Rows are dealt by
their hashes, so a row's answer depends neither on where it stands nor on the workers.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.common.mapped import on_disk
from tablelink.common.ragged import numbers, whole
from tablelink.corpus.cells import OWN, Cells, lists_of, with_columns
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.outcomes import applied_corrections
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.copies import (
    COPIES,
    NO_COPIES,
    copied,
    first_copies,
    row_hashes,
)
from tablelink.corpus.mentions.explode import (
    mentions_of,
    pinned_mentions,
    targets_in,
    with_pins,
)
from tablelink.corpus.mentions.finding.vocabulary import vocabulary
from tablelink.corpus.mentions.reading.as_read import Reading, as_read
from tablelink.corpus.mentions.reading.rewriting import respanned, rewritten_at
from tablelink.corpus.mentions.targets import Targets

# A window has about this many cells, within these numbers of rows.
CELLS, FEWEST_ROWS, MOST_ROWS = 65_536, 1024, 4096
# Up to this many cells, all rows are compared together, so their order is of no account.
_SHORT_CELLS = 4096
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
    is_long = (cells.heights * cells.widths > _SHORT_CELLS) | (cells.heights > FEWEST_ROWS)
    # Where entities run across, rows are their fields, which belong together.
    long = set((is_long & ~cells.across).nonzero()[0].tolist())
    cuts = sorted({0, *long, *(at + 1 for at in long), len(tables)})
    groups = []
    for first, last in list(pairwise(cuts)) or [(0, 0)]:
        some = tables[first:last]
        # A copy, or the window would hold on to the long tables.
        some = some.take(np.arange(len(some))) if long and first not in long else some
        kind = _LongTable if first in long else _Tables
        own = cells if len(cuts) < 3 else Cells.of(some)
        groups.append(kind(own, range(first, last), targets, corrections, columns))
    return sum(map(len, groups)), (window for group in groups for window in group.windows())


def as_written(
    links: pa.Table, mentions: pa.Table, copies: pa.Table, rewritten: pa.Table
) -> pa.Table:
    """A window's links, one for each of its `mentions`, as those of the written tables.

    They get the mentions' column `table`, as their last.
    """
    links = respanned(links.append_column("table", mentions["table"]), rewritten, "written")
    if not len(copies):
        return links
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


def window_of(table: pa.Table, row: int) -> tuple[pa.Table, int]:
    """The run of one table's rows that has this row, and its first row."""
    [cuts] = row_cuts(table)
    if len(cuts) == 2:
        cells = Cells.of(table)
        return cells.with_own(cells.in_body).tables, 0
    end = min(bisect_right(cuts, row), len(cuts) - 1)
    [some] = _Deal([np.arange(*cuts[end - 1 : end + 1])], cuts[-1]).tables(Cells.of(table))
    return some, cuts[end - 1]


def correction_row_keys(tables: pa.Table, mentions: pa.Table) -> dict[int, str]:
    """The line of each correction that pins a mention, with the key of a row that it met."""
    applied = applied_corrections(tables, mentions)
    return dict(zip(applied["line"].to_pylist(), applied["row_key"].to_pylist(), strict=True))


def shift_rows(records: pa.Table, rows: int | np.ndarray) -> pa.Table:
    """With so much added to the column `row`."""
    return with_columns(records, row=records["row"].to_numpy() + rows)


def _cuts(height: int, width: int) -> list[int]:
    rows = min(max(CELLS // max(width, 1), FEWEST_ROWS), MOST_ROWS)
    count = max(-(-height // rows), 1)
    return [height * number // count for number in range(count + 1)]


@dataclass
class _Tables:
    """Tables that make one window, in which copies of rows stay, but have no mentions."""

    written: Cells
    positions: range
    targets: Targets | None
    corrections: Corrections | None
    columns: Sequence[Column] | None

    def __len__(self) -> int:
        return 1

    def windows(self) -> Iterator[Window]:
        cells, rewritten, _ = self.reading
        wanted, pins, copies, in_body = self.wanted, self.pins, NO_COPIES, cells.in_body
        is_copy = self.firsts != np.arange(len(self.firsts))
        if is_copy.any():
            in_body = in_body & ~is_copy.repeat(np.diff(cells.first_cell))
            wanted, pins = (_outside(is_copy, records, cells) for records in (wanted, pins))
            rows = np.union1d(is_copy.nonzero()[0], self.firsts[is_copy])
            table = cells.first_row.searchsorted(rows, "right") - 1
            places = np.array([self.firsts[rows], rows]) - cells.first_row[table]
            copies = pa.table([table, *places], schema=COPIES)
        read = cells if in_body is cells.in_body else cells.with_own(in_body)
        mentions = self.mentions(self.written, read, rewritten, wanted, pins)
        yield Window(read.tables, mentions, self.positions, copies, rewritten, self.row_keys)

    def mentions(
        self,
        written: Cells,
        read: Cells,
        rewritten: pa.Table,
        wanted: pa.Table | None,
        pins: pa.Table | None,
    ) -> pa.Table:
        """Targets and corrections name what is written, and the mentions are what is read."""
        mentions = mentions_of(read if wanted is None else written, wanted, self.columns)
        if wanted is not None:
            mentions = respanned(mentions, rewritten, "read")
        if not self.corrections or pins is None:
            return mentions
        pins = respanned(pins, rewritten, "read")
        if len(rewritten) and self.corrections.by_value:
            # A correction of "Weaver" holds for the ditto mark below it too.
            by_value = Corrections(tuple(c for c in self.corrections.lines if c.row is None))
            more = pinned_mentions(read.tables, by_value)
            is_own = np.append(read.in_body, False)[read.at(more)]
            more = more.filter(is_own & (rewritten_at(more, rewritten) >= 0))
            pins = pa.concat_tables([pins, more])
        return with_pins(mentions, pins)

    @cached_property
    def reading(self) -> Reading:
        return as_read(self.written)

    @cached_property
    def wanted(self) -> pa.Table | None:
        targets = self.targets
        return None if targets is None else targets_in(self.written, targets, self.columns)

    @cached_property
    def pins(self) -> pa.Table | None:
        return pinned_mentions(self.written.tables, self.corrections) if self.corrections else None

    @cached_property
    def row_keys(self) -> list[tuple[int, str]]:
        if self.pins is None or not (self.corrections and self.corrections.by_table):
            return []
        return list(correction_row_keys(self.written.tables, self.pins).items())

    @cached_property
    def hashes(self) -> np.ndarray:
        return row_hashes(self.reading.cells)

    @cached_property
    def firsts(self) -> np.ndarray:
        marks = [self.wanted, self.pins, self.reading.rewritten]
        given = [records for records in marks if records is not None]
        return first_copies(self.reading.cells, self.hashes, given)


class _LongTable(_Tables):
    """One table, whose windows have its distinct rows alone."""

    def __len__(self) -> int:
        return len(self.deal.rows)

    def windows(self) -> Iterator[Window]:
        cells, rewritten, _ = self.reading
        deal, needs_written = self.deal, self.wanted is not None or bool(self.corrections)
        copies = pa.table(
            [np.zeros_like(self.firsts), self.firsts, np.arange(len(self.firsts))], schema=COPIES
        )
        parts = zip(
            map(Cells.of, deal.tables(self.written)) if needs_written else repeat(None),
            map(Cells.of, deal.tables(cells)),
            *(deal.records(records) for records in (copies, rewritten)),
            *(repeat(None) if r is None else deal.records(r) for r in (self.wanted, self.pins)),
            strict=False,
        )
        for written, read, copies, rewritten, wanted, pins in parts:
            if written and self.corrections and pins is None:
                pins = pinned_mentions(written.tables, self.corrections)
            mentions = self.mentions(written or read, read, rewritten, wanted, pins)
            yield Window(read.tables, mentions, self.positions, copies, rewritten, self.row_keys)

    @cached_property
    def pins(self) -> pa.Table | None:
        """Corrections of cells follow their rows through the table. Others need only a window."""
        name = (self.written.tables[key][0].as_py() for key in ("table_id", "source"))
        return super().pins if self.corrections and self.corrections.of_table(*name) else None

    @cached_property
    def deal(self) -> "_Deal":
        cells, height = self.reading.cells, len(self.firsts)
        is_linked = cells.is_data.copy()
        for records in (self.wanted, self.pins):
            if records is not None:
                rows = numbers(records["row"])
                is_linked[rows[rows < height]] = True
        rows = (is_linked & (self.firsts == np.arange(height))).nonzero()[0]
        cuts = _cuts(len(rows), int(self.written.widths[0]))
        is_short = len(cuts) == 2 and len(rows) * self.written.widths[0] <= _SHORT_CELLS
        # A correction that gives only a row's number is checked against the rows around it.
        by_number = self.pins is not None and Basis.NUMBERS in numbers(self.pins["basis"])
        if not (is_short or by_number):
            label = next(filter(None, cells.tables["grid"][0][rows[-1]].as_py()), "")
            # A row of totals is known by standing last.
            dealt = rows[: len(rows) - (label.lower() in vocabulary().totals)]
            dealt[:] = dealt[self.hashes[dealt].argsort(kind="stable")]
        return _Deal([rows[start:stop] for start, stop in pairwise(cuts)], height)


def _outside(rows: np.ndarray, records: pa.Table | None, cells: Cells) -> pa.Table | None:
    """The records that are in none of the marked rows of the block."""
    if records is None:
        return None
    table, row = (numbers(records[key]) for key in ("table", "row"))
    is_inside = row < cells.heights[table]
    return records.filter(~(is_inside & rows[(cells.first_row[table] + row) * is_inside]))


class _Deal:
    """Some rows of one table, dealt to windows."""

    def __init__(self, rows: list[np.ndarray], height: int) -> None:
        self.rows, self._height = rows, height
        # By row: its window or -1, and its place there. The last window takes what lies below.
        self._window, self._place = np.full((2, height + 1), -1, np.int32)
        self._window[height] = len(rows) - 1
        for number, own in enumerate(rows):
            self._window[own], self._place[own] = number, np.arange(len(own))

    def records(self, records: pa.Table) -> Iterator[pa.Table]:
        """Each window's, in order, with its own numbers in `row`."""
        row = numbers(records["row"])
        inside = row.clip(max=self._height)
        window, row = self._window[inside], np.where(row < self._height, self._place[inside], row)
        order = np.lexsort([row, window])
        for start, stop in pairwise(window[order].searchsorted(np.arange(len(self.rows) + 1))):
            at = order[start:stop]
            yield with_columns(records.take(at), row=row[at])

    def tables(self, cells: Cells) -> Iterator[pa.Table]:
        table, in_body = cells.tables, cells.of_table(0, cells.in_body)
        marks = (pa.Table.from_struct_array(table[n][0].values) for n in ("breaks", "anchors"))
        for rows, breaks, anchors in zip(self.rows, *map(self.records, marks), strict=True):
            lists = {
                "grid": table["grid"][0].values.take(rows),
                "body": pa.array(cells.is_data[rows].nonzero()[0], pa.int32()),
                "spans": pa.array([], table["spans"].type.value_type),
                "breaks": whole(breaks.to_struct_array()),
                "anchors": whole(anchors.to_struct_array()),
                OWN: pa.array(in_body[rows].ravel()),
            }
            own = {name: lists_of([0, len(items)], items) for name, items in lists.items()}
            yield with_columns(table, **own)
