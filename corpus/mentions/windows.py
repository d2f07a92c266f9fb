"""A long table as windows of rows, each of which is linked as a table of its own.

Linking then takes the same memory however long the table is, and workers can share it. Where a
table is cut depends only on its shape, so the records do not depend on the workers.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.outcomes import applied_corrections
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.explode import explode_mentions, pinned_mentions, with_pins
from tablelink.corpus.mentions.targets import Targets

# A window has about this many cells, within these numbers of rows.
CELLS, FEWEST_ROWS, MOST_ROWS = 65_536, 1024, 4096


class Window(NamedTuple):
    """Tables, or some rows of one, with what `explode_mentions` finds in them."""

    tables: pa.Table
    mentions: pa.Table
    # The place of each of `tables` among those that were cut.
    positions: Sequence[int]
    # What to add to the number of a row here to get its number in the whole table.
    offset: int = 0
    # The line of each correction, with the key that its row has in the whole table.
    row_keys: Sequence[tuple[int, str]] = ()


def row_cuts(tables: pa.Table) -> list[list[int]]:
    """For each table, the first row of each of its windows, and then its height."""
    cuts = []
    for grid, across in zip(tables["grid"], tables["across"].to_pylist(), strict=True):
        height, count = len(grid), 1
        # Where entities run across, rows are their fields, which belong together.
        if height > FEWEST_ROWS and not across:
            rows = min(max(CELLS // max(len(grid[0]), 1), FEWEST_ROWS), MOST_ROWS)
            count = -(-height // rows)
        cuts.append([height * number // count for number in range(count + 1)])
    return cuts


def explode_windows(
    tables: pa.Table,
    targets: Targets | None = None,
    corrections: Corrections | None = None,
    columns: Sequence[Column] | None = None,
) -> tuple[int, Iterator[Window]]:
    """How many windows the tables make, and those windows in order. Short tables stay together."""
    cuts, pins = row_cuts(tables), {}
    names = list(zip(*tables.select(["table_id", "source"]).to_pydict().values(), strict=True))
    for at, name in enumerate(names):
        # These corrections follow their rows wherever in the table they have moved.
        if len(cuts[at]) > 2 and corrections and corrections.of_table(*name):
            pins[at] = pinned_mentions(tables.slice(at, 1), corrections)
    long = [at for at, own in enumerate(cuts) if len(own) > 2]
    groups = list(pairwise(sorted({0, *long, *(at + 1 for at in long), len(tables)}))) or [(0, 0)]

    def windows() -> Iterator[Window]:
        for first, last in groups:
            some = tables.slice(first, last - first)
            if first in long:
                name = targets.name_of(*names[first]) if targets else ""
                wanted = None if targets is None else targets.select([name])
                given = _Given(wanted, corrections, pins.get(first), columns)
                yield from _cut(some, first, cuts[first], given)
            else:
                some = some.take(np.arange(len(some))) if long else some
                mentions = explode_mentions(some, targets, corrections, columns)
                yield Window(some, mentions, range(first, last))

    return len(groups) + sum(len(cuts[at]) - 2 for at in long), windows()


def window_of(table: pa.Table, row: int) -> tuple[pa.Table, int]:
    """The window of one table that links this row, and its offset."""
    [cuts] = row_cuts(table)
    end = min(bisect_right(cuts, row), len(cuts) - 1)
    return _rows(table, cuts[end - 1], cuts[end]) if len(cuts) > 2 else (table, 0)


def correction_row_keys(tables: pa.Table, mentions: pa.Table) -> dict[int, str]:
    """The line of each correction that pins a mention, with the key of a row that it met."""
    applied = applied_corrections(tables, mentions)
    return dict(zip(applied["line"].to_pylist(), applied["row_key"].to_pylist(), strict=True))


def shift_rows(records: pa.Table, rows: int | np.ndarray) -> pa.Table:
    """With so much added to the column `row`."""
    column = pa.array(records["row"].to_numpy() + rows, pa.int32())
    return records.set_column(records.column_names.index("row"), "row", column)


class _Given(NamedTuple):
    targets: pa.Table | None
    corrections: Corrections | None
    # What corrections pin in the whole table. None if they all go by value, and so row by row.
    pins: pa.Table | None
    columns: Sequence[Column] | None


def _cut(table: pa.Table, position: int, cuts: list[int], given: _Given) -> Iterator[Window]:
    row_keys = {} if given.pins is None else correction_row_keys(table, given.pins)
    for start, stop in pairwise(cuts):
        window, offset = _rows(table, start, stop)

        def within(records: pa.Table, start: int = start, stop: int = stop) -> pa.Table:
            """The last window also takes what lies below the table."""
            rows = np.minimum(records["row"].to_numpy(), cuts[-1] - 1)
            return records.filter((start <= rows) & (rows < stop))

        targets = None
        if given.targets is not None:
            rows = shift_rows(within(given.targets), -offset).drop_columns("table")
            targets = Targets(rows, {table["table_id"][0].as_py(): (0, len(rows))})
        if given.pins is None:
            mentions = explode_mentions(window, targets, given.corrections, given.columns)
        else:
            mentions = explode_mentions(window, targets, None, given.columns)
            mentions = with_pins(mentions, shift_rows(within(given.pins), -offset))
        yield Window(window, mentions, [position], offset, list(row_keys.items()))


def _rows(table: pa.Table, start: int, stop: int) -> tuple[pa.Table, int]:
    """A table of these rows, and the row that it starts with.

    That is the one before them, and holds no data: a cell that spans down from above starts there,
    so that it is linked only once.
    """
    top = max(start - 1, 0)
    body = table["body"][0].values.to_numpy()
    lists = {
        # A copy, or the window would hold on to the whole table.
        "grid": pa.concat_arrays([table["grid"][0].values[top:stop]]),
        "body": pa.array(body[(start <= body) & (body < stop)] - top, pa.int32()),
    }
    for name in ("spans", "breaks", "anchors"):
        marks = pa.Table.from_struct_array(table[name][0].values)
        first = marks["row"].to_numpy()
        last = first + (marks["height"].to_numpy() if name == "spans" else 1)
        kept = (first < stop) & (last > start)
        first, last = first[kept].clip(top), last[kept].clip(max=stop)
        changed = {"row": first - top, "height": last - first}
        marks = marks.filter(kept).combine_chunks()
        fields = [pa.array(changed.get(f.name, marks[f.name]), f.type) for f in marks.schema]
        lists[name] = pa.StructArray.from_arrays(fields, fields=list(marks.schema))
    columns = {name: pa.ListArray.from_arrays([0, len(own)], own) for name, own in lists.items()}
    labels = {name: table[name].to_pylist() for name in table.column_names if name not in lists}
    return pa.table(labels | columns, schema=table.schema), top
