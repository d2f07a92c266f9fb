"""A file in, and the same file out with its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tablelink.common.errors import InputError
from tablelink.common.files import split_name
from tablelink.common.outputs import open_result
from tablelink.common.ragged import numbers
from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.formats.sheets import some
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.columns import Column, find_column
from tablelink.corpus.table import ReadOptions, to_arrow
from tablelink.kb.index import Index
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.diagnosis import (
    diagnosis_line,
    finds_nothing,
    found_links,
    sampled_columns,
)
from tablelink.runs.table_linker import Linked, TableLinker
from tablelink.sheets.annotated import SURE, Annotated, Insertion, header_row, label_stems
from tablelink.sheets.answer_columns import Extras
from tablelink.sheets.cell_values import csv_text, typed, write_csv_rows
from tablelink.sheets.new_workbook import new_workbook
from tablelink.sheets.recipe import Recipe
from tablelink.sheets.splice.placement import Placement
from tablelink.sheets.splice.table_file import CSV, KINDS, PARQUET, TableFile, new_columns
from tablelink.sheets.targets import Target, find_targets, link_targets

_STALE_SHOWN = 5


@dataclass(frozen=True)
class Matching:
    """A file, and what is matched in it. Answers that it holds already are replaced."""

    file: TableFile
    targets: list[Target]
    # The sheets that lack the columns.
    others: list[str]
    extras: Extras = field(default_factory=Extras)

    @classmethod
    def open(
        cls,
        path: str,
        options: ReadOptions,
        sheet: str | None,
        columns: Sequence[Column],
        evidence: Sequence[Column] = (),
        recipe: Recipe | None = None,
    ) -> Self:
        """`evidence` are further columns that a sheet must have."""
        file = TableFile.read(path, options)
        targets, others = find_targets(
            file, sheet, columns, evidence, recipe.labels if recipe else {}
        )
        dialect, first = file.csv and file.csv.dialect, targets[0].table
        is_short = dialect and dialect.short_header and not dialect.row_names
        is_used = header_row(first) == 0 and any(find_column(first.header, c) for c in columns)
        if is_short and is_used:
            raise InputError(
                f"{path}: the header has one field fewer than the rows; put a separator at its "
                "start if the first column has no name, or at its end if the last has none"
            )
        is_matched = any(target.earlier for target in targets)
        for at, target in enumerate(targets):
            if recipe and is_matched and (origin := recipe.tables.get(target.sheet)):
                # Corrections of cells name the table that was first matched.
                table = replace(target.table, table_id=origin[0], source=origin[1])
                targets[at] = replace(target, table=table)
        return cls(file, targets, others)

    def check_output(self, output: str) -> None:
        """Raises, before the work is done, if the file cannot be written under this name."""
        if self.file.can_splice(extension := self._extension(output)):
            return
        if not (extension == ".xlsx" or KINDS.get(extension) in (CSV, PARQUET)):
            raise InputError(f"cannot write {output}; name it .csv, .tsv, .xlsx or .parquet")
        if self.file.csv:
            with self.file.named_in_errors():
                self.file.csv.refuse_guess(f"a {extension} file would not keep its bytes")

    def link(
        self,
        linker: TableLinker,
        fixes: Corrections,
        constraints: Constraints,
        workers: int | None = 1,
    ) -> Linked:
        """The links of all targets, which differ in their `table_id`."""
        return link_targets(self.targets, linker, fixes, constraints, workers)

    def write(
        self, links: pa.Table, index: Index, sink: IO[bytes], name: str | None = None
    ) -> list[str]:
        """Writes the file with these answers, in its own format or that of `name`.

        Returns lines for the user.
        """
        return self._write(links, index, sink, name or "", Recipe({}))

    def save(
        self, links: pa.Table, index: Index, output: str, inputs: Sequence[str], recipe: Recipe
    ) -> list[str]:
        """As `write`, to a path, with the recipe in its receipt."""
        record: dict[str, object] = {}
        with open_result(output, inputs, record=record) as sink:
            lines = self._write(links, index, sink, output, recipe)
            record |= recipe.as_record(output)
        return lines

    def _extension(self, output: str) -> str:
        return split_name(output)[1] or self.file.extension

    def _write(
        self, links: pa.Table, index: Index, sink: IO[bytes], output: str, recipe: Recipe
    ) -> list[str]:
        """Completes `recipe` with what it needs to know of the output's tables."""
        extension = self._extension(output)
        if not (self.file.can_splice(extension) or output):
            extension = ".xlsx"
        new = {t.home.sheet: t.insertion(links, index, self.extras) for t in self.targets}
        if not self.file.can_splice(extension):
            return self._convert(new, sink, extension, recipe)
        placements, note = self.file.splice(new, sink)
        lines = []
        for target in self.targets:
            placed = placements[target.home.sheet]
            _record(recipe, target, target.sheet, placed)
            lines.append(f"Answers{f' for {target.sheet}' if target.sheet else ''}: {placed.note}")
        return [*lines, f"Note: {note}"] if note else lines

    def _convert(
        self, new: dict[str, Insertion], sink: IO[bytes], extension: str, recipe: Recipe
    ) -> list[str]:
        """Writes the matched tables alone, in another format."""
        file, first = self.file, self.targets[0]
        table, insertion = first.home.table, new[first.home.sheet]
        if KINDS[extension] == CSV:
            own = [[csv_text(text, is_own=True) for text in row] for row in table.grid]
            separator = "\t" if extension in (".tsv", ".tab") else ","
            write_csv_rows(
                sink, Annotated(table, insertion).rows(own, guarded), "utf-8-sig", separator
            )
        elif KINDS[extension] == PARQUET:
            pq.write_table(_as_arrow(first, file.values(first.home) or table.grid, insertion), sink)
        else:
            with new_workbook(sink) as sheets:
                for target in self.targets:
                    part, name = target.home, target.sheet or "Sheet1"
                    values = file.values(part) or typed(part.table.grid)
                    name = sheets.add(
                        name, Annotated(part.table, new[part.sheet]).rows(values), file.path
                    )
                    _record(recipe, target, name)
        lines = ["Answers: beside their column"]
        if extension != ".xlsx":
            _record(recipe, first, "")
            if rest := [target.sheet for target in self.targets[1:]]:
                lines.append(f"Note: a {extension} file holds one sheet, so it lacks {some(rest)}")
        if first.sheet:
            lines.append(
                "Note: only values are written; match an .xlsx to an .xlsx to keep the rest"
            )
        return lines

    def summary(
        self, linked: Linked, fixes: Corrections, index: Index, constraints: Constraints
    ) -> list[str]:
        lines = [
            line for t in self.targets for line in _counts(t, linked.links, index, constraints)
        ]
        if linked.properties:
            pairs = ", ".join(f"{header} = {name}" for header, name in linked.properties)
            lines.append(f"Columns matched to properties: {pairs}")
        if fixes:
            applied, stale, unused = outcome(
                fixes, linked.lines, (to_arrow([target.table]) for target in self.targets)
            )
            lines.append(
                f"Corrections: {applied:,} applied, {len(stale):,} stale, {unused:,} unused"
            )
            lines += [f"  {reject.source}, {reject.reason}" for reject in stale[:_STALE_SHOWN]]
        for target in self.targets:
            where = f" on {target.sheet}" if target.sheet else ""
            lines += [f"Note{where}: {note}" for note in target.table.notes.values() if note]
        for sheets, kind in ((self.others, "Other"), (self.file.hidden, "Hidden")):
            lines += [f"{kind} sheets, not matched: {some(sheets)}"] * bool(sheets)
        return lines


def _record(recipe: Recipe, target: Target, sheet: str, placed: Placement | None = None) -> None:
    """`sheet` is the target's name in the output."""
    recipe.tables[sheet] = target.table.table_id, target.table.source
    if placed and not (target.table.header or placed.own_sheet):
        new = placed.insertion
        labels = {new.moved(at): label for e in target.earlier for label, at in e.places.items()}
        labels |= dict(zip(new.targets(), new.labels, strict=True))
        width = max(len(target.home.table.grid[0]) + new.added, max(labels) + 1)
        recipe.labels[sheet] = [labels.get(col, "") for col in range(width)]


def _as_arrow(target: Target, values: Sequence[Sequence[object]], new: Insertion) -> pa.Table:
    """The rows of data. A column that mixes types is text."""
    grid, own, top = target.home.table.grid, [], header_row(target.table)
    names = dict(zip(target.kept, target.table.header, strict=False))
    names |= {col: label for e in target.earlier for label, col in e.places.items()}
    # Rows that are not matched, such as totals, are the user's all the same.
    first = top + 1 if top is not None else 0
    body = [row for row in range(first, len(grid)) if any(grid[row]) and row not in new.repeats]
    for col in range(len(grid[0])):
        cells = [values[row][col] if grid[row][col] else None for row in body]
        if len({type(cell) for cell in cells if cell is not None}) > 1:
            cells = [grid[row][col] or None for row in body]
        own.append((names.get(col, f"column {col}"), pa.array(cells)))
    rows = pa.array(body, pa.int64())
    added = [(name, column.take(rows)) for name, column in new_columns(new, 0, len(grid))]
    labels, columns = zip(*new.widened(own, added), strict=True)
    return pa.table(list(columns), list(labels))


def _counts(target: Target, links: pa.Table, index: Index, constraints: Constraints) -> list[str]:
    is_own = numbers(pc.equal(links["table_id"], target.table.table_id))
    is_nil, is_sure = numbers(links["entity_id"].is_null()), numbers(links["confidence"]) >= SURE
    is_found = found_links(links)
    lines, where = [], f"{target.sheet}, " if target.sheet else ""
    for col, name in label_stems(target.table.header, target.cols).items():
        own = is_own & (numbers(links["col"]) == col)
        sure, doubtful, nil, doubtful_nil = (
            np.count_nonzero(own & kind)
            for kind in (~is_nil & is_sure, ~is_nil & ~is_sure, is_nil, is_nil & ~is_sure)
        )
        lines.append(
            f"{where}{name}: {sure:,} sure, {doubtful:,} doubtful, {nil:,} NIL"
            + (f" ({doubtful_nil:,} of them unsure)" if doubtful_nil else "")
        )
        if finds_nothing(int(own.sum()), int(is_found[own].sum())):
            columns = sampled_columns([target.table], set(target.cols) - {col})
            header = target.table.header
            lines.append(f"  {diagnosis_line(columns, col, header, index, constraints)}")
    return lines
