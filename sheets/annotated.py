"""A user's table with the id, title and confidence of its links beside each linked column."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, repeat
from typing import Any, NamedTuple

import pyarrow as pa

from tablelink.corpus.table import Table, from_arrow
from tablelink.knowledge.knowledge_records import table_positions
from tablelink.model.linking import NIL

# An answer of this confidence needs no review.
SURE = 0.8
# Between the values of a cell that has several.
SEPARATOR = " | "
PARTS = ("id", "title", "confidence")
Value = str | float | None
Link = dict[str, Any]


@dataclass(frozen=True)
class Insertion:
    """New columns, and where they go."""

    # How many columns go after each of the table's own, from left to right.
    widths: dict[int, int]
    # Those of the added columns, then those of the replaced ones.
    labels: Sequence[str]
    # The row of the grid that takes the labels.
    header_row: int | None
    # For each row of the grid, a cell for each label. None leaves what is there.
    cells: Callable[[], Iterable[Sequence[Value]]]
    # The table's columns whose cells are replaced.
    replaced: Sequence[int] = ()
    # Rows that repeat the header, and take the labels too.
    repeats: Collection[int] = ()
    # False where the new columns take the place of empty ones.
    moves: bool = True

    @property
    def added(self) -> int:
        return len(self.labels) - len(self.replaced)

    def after(self, last: int) -> "Insertion":
        """With all added columns after the last one that is used."""
        return replace(self, widths={last: self.added}, moves=False)

    def only_replacing(self) -> "Insertion":
        def cells() -> Iterator[Sequence[Value]]:
            return (row[self.added :] for row in self.cells())

        return replace(self, widths={}, labels=self.labels[self.added :], cells=cells)

    def rows(self) -> Iterator[Sequence[Value]]:
        """The new cells of each row, endlessly: a file may have empty rows past its grid."""
        blank = [None] * len(self.labels)
        heading = [*self.labels[: self.added], *blank[self.added :]]
        for number, cells in enumerate(chain(self.cells(), repeat(blank))):
            yield heading if number == self.header_row or number in self.repeats else cells

    def moved(self, col: int) -> int:
        """Where a column of the table ends up."""
        return col + self.moves * sum(n for after, n in self.widths.items() if after < col)

    def targets(self) -> list[int]:
        """Where each label's column ends up."""
        added = [self.moved(col) + 1 + at for col, n in self.widths.items() for at in range(n)]
        return [*added, *map(self.moved, self.replaced)]

    def groups(self, cells: Sequence[Any]) -> Iterator[tuple[int, Sequence[Any]]]:
        """The new cells of one row, by the column that they follow."""
        start = 0
        for after, width in self.widths.items():
            yield after, cells[start : start + width]
            start += width

    def widened(self, row: Sequence[Any], cells: Sequence[Any]) -> list[Any]:
        wide, end = list(row), self.added
        for col, cell in zip(self.replaced, cells[end:], strict=True):
            if cell is not None:
                wide[col] = cell
        for after, width in reversed(self.widths.items()):
            wide[after + 1 : after + 1] = cells[end - width : end]
            end -= width
        return wide


class Annotated(NamedTuple):
    """Where a table's entities run across, the insertion adds rows and not columns."""

    table: Table
    insertion: Insertion

    def rows(
        self, grid: Sequence[Sequence[Any]], guard: Callable[[str], str] | None = None
    ) -> list[list[Any]]:
        """The table's grid, in whatever form, with the answers, and a row to name them if it has
        no header. `guard` is applied to each text that is added.
        """

        def safe(cells: Sequence[Value]) -> Sequence[Value]:
            return [guard(c) if isinstance(c, str) else c for c in cells] if guard else cells

        new, added = self.insertion, map(safe, self.insertion.rows())
        if self.table.across:
            return _transposed(map(new.widened, _transposed(grid), added))
        rows = list(map(new.widened, grid, added))
        if new.labels and new.header_row is None:
            rows.insert(0, new.widened([""] * len(grid[0]), safe(new.labels)))
        return rows


def header_row(table: Table) -> int | None:
    """The row that holds the header, or the last of those that do."""
    if not table.header:
        return None
    above = table.grid[: table.body[0]] if table.body else table.grid
    if table.header in above:
        return above.index(table.header)
    return max((number for number, row in enumerate(above) if any(row)), default=None)


def label_stems(header: Sequence[str], cols: Iterable[int]) -> dict[int, str]:
    """What goes before " id" for each column: its name, with a number where that is taken."""
    taken, stems = {name.casefold() for name in header}, {}
    for col in cols:
        name = header[col] if col < len(header) and header[col] else f"column {col}"
        for stem in chain([name], (f"{name} ({number})" for number in count(2))):
            if taken.isdisjoint(labels := [f"{stem} {part}".casefold() for part in PARTS]):
                stems[col] = stem
                taken.update(labels)
                break
    return stems


def annotate(tables: pa.Table, links: pa.Table, least: float = 0.0) -> Iterator[Annotated]:
    """A link less confident than `least` is left blank."""
    records = links.select(["row", "col", "entity_id", "entity_title", "confidence"]).to_pylist()
    by_table = defaultdict(list)
    for position, link in zip(table_positions(tables, links).tolist(), records, strict=True):
        if link["confidence"] >= least:
            by_table[position].append(link)
    for position, table in enumerate(from_arrow(tables)):
        own = by_table[position]
        if table.across:
            turned = [link | {"row": link["col"], "col": link["row"]} for link in own]
            yield Annotated(table, _beside(_transposed(table.grid), turned, 0, []))
        else:
            # A cell that spans rows is linked once, and answered in each.
            heights = {(row, col): height for row, col, height, _ in table.spans}
            own = [
                link | {"row": link["row"] + down} if down else link
                for link in own
                for down in range(heights.get((link["row"], link["col"]), 1))
            ]
            yield Annotated(table, _beside(table.grid, own, header_row(table), table.header))


def _transposed(grid: Iterable[Sequence[Any]]) -> list[list[Any]]:
    return [list(line) for line in zip(*grid, strict=True)]


def _beside(
    grid: Sequence[list[str]], links: list[Link], top: int | None, header: list[str]
) -> Insertion:
    width, cells = len(grid[0]) if grid else 0, defaultdict(list)
    for link in links:
        if link["row"] < len(grid) and link["col"] < width:
            cells[link["row"], link["col"]].append(link)
    cols = sorted({col for (_, col), own in cells.items() if any(k["entity_id"] for k in own)})
    stems = label_stems(header or (grid[top] if top is not None and grid else []), cols)
    rows = [
        [value for col in cols for value in _answers(cells.get((number, col), []))]
        for number in range(len(grid))
    ]
    labels = [f"{stems[col]} {part}" for col in cols for part in PARTS]
    # A header that is linked itself has no room for the labels.
    top = None if any((top, col) in cells for col in cols) else top
    return Insertion(dict.fromkeys(cols, len(PARTS)), labels, top, lambda: rows)


def _answers(links: list[Link]) -> list[Value]:
    confidences = [round(link["confidence"], 3) for link in links]
    return [
        SEPARATOR.join(link["entity_id"] or NIL for link in links),
        SEPARATOR.join(link["entity_title"] or "" for link in links),
        confidences[0] if len(links) == 1 else SEPARATOR.join(f"{c:g}" for c in confidences),
    ]
