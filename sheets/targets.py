"""The tables of a file that are matched, apart from any answers that they hold already."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.mapped import mapped_if_large
from tablelink.corpus.formats.formulas import unguarded
from tablelink.corpus.formats.sheets import leave_out, some
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.columns import Column, check_columns, find_column
from tablelink.corpus.table import Table, to_arrow
from tablelink.kb.index import Index
from tablelink.model.tables.constraints import Constraints
from tablelink.runs.table_linker import Linked, TableLinker
from tablelink.sheets.annotated import Insertion, Value, header_row, label_stems
from tablelink.sheets.answer_columns import Extras, answer_columns, extras_in
from tablelink.sheets.earlier_answers import (
    Earlier,
    answer_runs,
    earlier_answers,
    only_columns,
    own_columns,
)
from tablelink.sheets.splice.placement import own_sheet_stem
from tablelink.sheets.splice.table_file import Part, TableFile
from tablelink.sheets.totals import totals_rows

_HEADERS_SHOWN, _TOP_ROWS, _BATCH_ROWS = 15, 34, 4096


@dataclass(frozen=True)
class Target:
    # The user's sheet. Empty but in a workbook.
    sheet: str
    # Without answers: taken as evidence, they would confirm themselves.
    table: Table
    # The columns of `table` to match.
    cols: list[int]
    # What takes the answers: the sheet as it is, or the copy of it that an earlier match added.
    home: Part
    earlier: list[Earlier] = field(default_factory=list)

    @classmethod
    def of(cls, part: Part, labels: Sequence[str] | None = None) -> "Target":
        """With the columns that have answers. `labels` stands for the header of a table without."""
        table = part.table
        if labels:
            earlier = earlier_answers(labels, labels)
            at = min((min(answers.places.values()) for answers in earlier), default=0)
            first = next((n for n, row in enumerate(table.grid) if row[at]), 0)
            table = _headed(table, first - 1, [])
        else:
            rows = enumerate(islice(table.grid, _TOP_ROWS))
            if (top := next((n for n, row in rows if answer_runs(row)), None)) is None:
                return cls(part.sheet, table, [], part)
            row = table.grid[top]
            # Under a row of groups, a column may have been named without its group.
            stems = {answers.stem for answers in answer_runs(row)}
            if top != header_row(table) or stems.difference(table.header).intersection(row):
                table = _headed(table, top, row)
            earlier = earlier_answers(row, table.header)
        own = only_columns(table, own_columns(len(table.grid[0]), earlier))
        cols = sorted({answers.col for answers in earlier if answers.col is not None})
        return cls(part.sheet, own, cols, part, earlier)

    @property
    def kept(self) -> list[int]:
        """Where each column of `table` is in `home`."""
        return own_columns(len(self.home.table.grid[0]), self.earlier)

    def lacks(self, columns: Sequence[Column]) -> list[Column]:
        return [column for column in columns if not self._find(column)]

    def with_columns(self, columns: Sequence[Column]) -> "Target":
        return replace(self, cols=sorted({col for name in columns for col in self._find(name)}))

    def _find(self, column: Column) -> list[int]:
        return find_column(self.table.header, column, len(self.table.grid[0]))

    def held(self) -> dict[tuple[int, int], str]:
        """The id, or NIL, that the file holds for each cell of `table` that has one."""
        ids = {e.col: e.places[f"{e.stem} id"] for e in self.earlier if e.col is not None}
        rows = ((row, self.home.table.grid[row]) for row in self.table.body if ids)
        return {
            (n, col): unguarded(row[at]) for n, row in rows for col, at in ids.items() if row[at]
        }

    def answers(
        self, links: pa.Table, index: Index, extras: Extras
    ) -> tuple[dict[int, pa.Table], dict[int, pa.Table]]:
        """The columns to add after columns of `home`, and those to put in the place of others."""
        added, replaced, kept = {}, dict[int, pa.Table](), self.kept
        labels = [label for answers in self.earlier for label in answers.places]
        header = [*(self.table.header or [""] * len(kept)), *labels]
        links = links.select(["table_id", "row", "col", "entity_id", "confidence", "candidates"])
        in_table = pc.equal(links["table_id"], self.table.table_id)
        for col, new_stem in label_stems(header, self.cols).items():
            earlier = [answers for answers in self.earlier if answers.col == col]
            is_own = pc.and_(in_table, pc.equal(links["col"], col))
            for answers in earlier or [Earlier(col, new_stem, {})]:
                wanted, places = extras_in(answers, extras, index), answers.places
                own = links if wanted.runners_up else links.drop_columns("candidates")
                own = own.filter(is_own)
                new = answer_columns(answers.stem, own, len(self.table.grid), index, wanted)
                replaced |= {places[n]: new.select([n]) for n in new.column_names if n in places}
                if names := [name for name in new.column_names if name not in places]:
                    added[max(places.values(), default=kept[col])] = new.select(names)
        return dict(sorted(added.items())), replaced

    def insertion(self, links: pa.Table, index: Index, extras: Extras) -> Insertion:
        added, replaced = self.answers(links, index, extras)
        table, top = self.table, header_row(self.table)
        is_data = np.zeros(len(table.grid), bool)
        is_data[table.body] = True

        def cells() -> Iterator[Sequence[Value]]:
            for start in range(0, len(table.grid), _BATCH_ROWS):
                rows = slice(start, start + _BATCH_ROWS)
                batch = [column.to_pylist() for new in added.values() for column in new[rows]]
                for new in replaced.values():
                    # An earlier answer goes even where there is no new one.
                    pairs = zip(new[rows][0].to_pylist(), is_data[rows], strict=True)
                    batch.append(["" if cell is None and data else cell for cell, data in pairs])
                yield from zip(*batch, strict=True)

        others = np.flatnonzero(~is_data).tolist() if top is not None else []
        return Insertion(
            {col: new.num_columns for col, new in added.items()},
            [name for new in (*added.values(), *replaced.values()) for name in new.column_names],
            top,
            cells,
            list(replaced),
            {row for row in others if table.grid[row] == table.grid[top or 0]},
        )


def link_targets(
    targets: Sequence[Target],
    linker: TableLinker,
    fixes: Corrections,
    constraints: Constraints,
    workers: int | None,
) -> Linked:
    """A record for each cell of the targets' columns that is not empty."""
    constraints.check(linker.index)
    # Sheets with one header are linked in one call, to learn from each other's answers.
    alike, parts = defaultdict(list), []
    for target in targets:
        arrow = mapped_if_large(to_arrow([target.table]))
        check_columns([arrow], constraints.columns)
        series = tuple(target.table.header) if fixes else target.sheet
        alike[series, tuple(target.cols)].append(arrow)
    for (_, cols), tables in alike.items():
        arrow = pa.concat_tables(tables)
        parts.append(linker.link_tables(arrow, constraints, cols, fixes, workers=workers))
    return Linked(
        pa.concat_tables(part.links for part in parts),
        set().union(*(part.lines for part in parts)),
        list(dict.fromkeys(pair for part in parts for pair in part.properties)),
    )


def find_targets(
    file: TableFile,
    sheet: str | None,
    columns: Sequence[Column],
    evidence: Sequence[Column],
    labels: Mapping[str, Sequence[str]],
) -> tuple[list[Target], list[str]]:
    """Every sheet that has the columns and the `evidence`, and the names of the other sheets.

    Without `columns`, those that have answers are matched again. `labels` is by sheet.
    """
    found = _with_copies([Target.of(part, labels.get(part.sheet)) for part in file.parts])
    if sheet is not None:
        found = [
            t for t in found if sheet.casefold() in (t.sheet.casefold(), t.home.sheet.casefold())
        ]
    if not found:
        sheets = ", ".join(repr(part.sheet) for part in file.parts if part.sheet)
        raise InputError(f"{file.path} has no sheet {sheet!r}; it has {sheets or 'no sheets'}")
    if columns:
        targets = _having(file.path, found, columns, evidence)
    elif not (targets := [target for target in found if target.cols]):
        raise InputError(
            f"{file.path} has no column with answers of `match`, headed NAME id, NAME title "
            "and NAME confidence; to match a new file, give --columns"
        )
    chosen = {target.sheet for target in targets}
    others = [target.sheet for target in found if target.sheet not in chosen]
    return [replace(target, table=_by_row(target)) for target in targets], others


def _with_copies(found: list[Target]) -> list[Target]:
    """A sheet whose answers are on a copy of it is one target, as long as the two agree."""
    targets: list[Target] = []
    for copy in found:
        for at, source in enumerate(targets if copy.earlier else ()):
            if source.earlier or not copy.sheet.startswith(own_sheet_stem(source.sheet)):
                continue
            if source.table.grid == copy.table.grid:
                table = source.table
                # Without the merged cells, less of the copy's header may have been found.
                is_found = {answers.stem for answers in copy.earlier}.intersection(table.header)
                if not is_found and (top := header_row(copy.table)) is not None:
                    table = _headed(table, top, copy.table.header)
                targets[at] = replace(copy, sheet=source.sheet, table=table)
                break
            # One of them was edited. Both are kept, and the sheet gets a new copy.
            targets[at] = source.with_columns([answers.stem for answers in copy.earlier])
        else:
            targets.append(copy)
    return targets


def _having(
    path: str, found: list[Target], columns: Sequence[Column], evidence: Sequence[Column]
) -> list[Target]:
    """The targets that have these columns. Raises InputError if none has."""
    needed = [*columns, *evidence]
    if all(target.lacks(needed) for target in found):
        found = [_headed_by(target, target.lacks(needed)) for target in found]
    first = min(found, key=lambda target: len(target.lacks(needed)))
    header = first.table.header
    if lacking := first.lacks(needed):
        headers = ", ".join(repr(name[:40]) for name in header[:_HEADERS_SHOWN])
        advice = f"it has {headers}" if headers else "it seems to have no header"
        raise InputError(
            f"{path} has no column {lacking[0]!r}; {advice}. A number from 0 names one too"
        )
    names = list(filter(None, header))
    found = [_headed_by(t, names) if names and t.lacks(needed) else t for t in found]
    # A number means the same column only under the same header.
    is_named = all(find_column(header, column) for column in needed)
    return [
        target.with_columns(columns)
        for target in found
        if not target.lacks(needed)
        and (is_named or target is first or (header and target.table.header == header))
    ]


def _headed_by(target: Target, names: Sequence[Column]) -> Target:
    """A row near the top that holds the columns' names is the header, whatever it looked like."""
    table = target.table
    if any(str(name).isdecimal() for name in names):
        return target
    # If a header was found, the true one is at most one row further down.
    end = table.body[0] + 1 if table.header and table.body else _TOP_ROWS
    for top, row in enumerate(table.grid[:end]):
        if all(find_column(row, name) for name in names):
            return replace(target, table=_headed(table, top, row))
    return target


def _headed(table: Table, top: int, header: list[str]) -> Table:
    """The table with this header, and its data starting below row `top`."""
    first = table.body[0] if table.body else len(table.grid)
    gained = [row for row in range(top + 1, first) if any(table.grid[row])]
    rows = [*gained, *(row for row in table.body if row > top)]
    body = [row for row in rows if table.grid[row] != header]
    return replace(table, header=header, body=body, notes=table.notes | {"header": ""})


def _by_row(target: Target) -> Table:
    """The table with only rows of data, each of which has its own copy of a cell merged down."""
    table, width = replace(target.table), len(target.table.grid[0])
    table.spans = [
        (row, col, 1, across)
        for top, col, down, across in table.spans
        for row in range(top, top + down)
        if across > 1
    ]
    if table.spans:
        # Repeated in the columns that it covers, a cell would pass for their evidence.
        table.grid, body = [list(row) for row in table.grid], set(table.body)
        for row, col, _, across in table.spans:
            if row in body:
                table.grid[row][col + 1 : col + across] = [""] * (across - 1)
    leave_out(table, {row for row, _, _, across in table.spans if across == width}, "a heading")
    leave_out(table, totals_rows(table, target.cols), "totals")
    covered = {r for r, left, _, n in table.spans if any(left < c < left + n for c in target.cols)}
    if rows := [str(row + 1) for row in table.body if row in covered]:
        note = f"no answer in row {some(rows)}, where the cell is merged into one to its left"
        table.notes = table.notes | {"merged": note}
    return table
