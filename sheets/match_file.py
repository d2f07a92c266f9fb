"""A file in, and the same file out with its answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError
from tablelink.common.files import split_name
from tablelink.common.ragged import numbers
from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.columns import Column, find_column
from tablelink.corpus.table import Table
from tablelink.runs.table_linker import Linked
from tablelink.sheets.annotated import SURE, Annotated, Insertion, label_stems
from tablelink.sheets.cell_values import csv_text, typed, write_csv_rows
from tablelink.sheets.new_workbook import new_workbook
from tablelink.sheets.splice.table_file import CSV, KINDS, PARQUET, Part, TableFile, new_columns

_STALE_SHOWN, _HEADERS_SHOWN, _TOP_ROWS = 5, 15, 30


def choose_sheet(file: TableFile, name: str | None, columns: Sequence[Column]) -> Part:
    """The sheet of that name, or else the first, that has the columns."""
    parts = [p for p in file.parts if name is None or p.sheet.casefold() == name.casefold()]
    if not parts:
        sheets = ", ".join(repr(part.sheet) for part in file.parts if part.sheet)
        raise InputError(f"{file.path} has no sheet {name!r}; it has {sheets or 'no sheets'}")

    def absent(part: Part) -> list[Column]:
        header, width = part.table.header, len(part.table.grid[0])
        return [column for column in columns if not find_column(header, column, width)]

    if all(map(absent, parts)):
        parts = [part._replace(table=_headed(part.table, absent(part))) for part in parts]
    best = min(parts, key=lambda part: len(absent(part)))
    if lacking := absent(best):
        headers = ", ".join(repr(header[:40]) for header in best.table.header[:_HEADERS_SHOWN])
        advice = f"it has {headers}" if headers else "it seems to have no header"
        raise InputError(
            f"{file.path} has no column {lacking[0]!r}; {advice}. A number from 0 names one too"
        )
    return best


def _headed(table: Table, names: Sequence[Column]) -> Table:
    """A row near the top that holds the columns' names is the header, whatever it looked like."""
    if any(str(name).isdecimal() for name in names):
        return table
    # Under a header that was found, only the next row is in doubt.
    end = table.body[0] + 1 if table.header and table.body else _TOP_ROWS
    for top, row in enumerate(table.grid[:end]):
        if all(find_column(row, name) for name in names):
            below = enumerate(table.grid[top + 1 :], top + 1)
            body = [number for number, cells in below if any(cells) and cells != row]
            return replace(table, header=row, body=body, notes=table.notes | {"header": ""})
    return table


def check_format(file: TableFile, output: str) -> None:
    extension = _extension(file, output)
    is_writable = extension == ".xlsx" or KINDS.get(extension) in (CSV, PARQUET)
    if not (is_writable or file.can_splice(extension)):
        raise InputError(f"cannot write {output}; name it .csv, .tsv, .xlsx or .parquet")


def _extension(file: TableFile, output: str) -> str:
    return split_name(output)[1] or file.extension


def write_matched(file: TableFile, part: Part, new: Insertion, output: str, sink: IO[bytes]) -> str:
    """Returns a note for the user, or ""."""
    extension, table = _extension(file, output), part.table
    if file.can_splice(extension):
        return file.splice({part.sheet: new}, sink)
    annotated, values = Annotated(table, new), file.values(part)
    if KINDS[extension] == CSV:
        own = [[csv_text(text, is_own=True) for text in row] for row in table.grid]
        separator = "\t" if extension in (".tsv", ".tab") else ","
        write_csv_rows(sink, annotated.rows(own, guarded), "utf-8-sig", separator)
    elif KINDS[extension] == PARQUET:
        pq.write_table(_as_arrow(table, values or table.grid, new), sink)
    else:
        with new_workbook(sink) as sheets:
            sheets.add(part.sheet or "Sheet1", annotated.rows(values or typed(table.grid)), output)
    if not part.sheet:
        return ""
    return "only this sheet's values are written; match an .xlsx to an .xlsx to keep the rest"


def _as_arrow(table: Table, values: Sequence[Sequence[object]], new: Insertion) -> pa.Table:
    """The rows of data. A column that mixes types is text."""
    own = []
    for col in range(len(table.grid[0])):
        cells = [values[row][col] if table.grid[row][col] else None for row in table.body]
        if len({type(cell) for cell in cells if cell is not None}) > 1:
            cells = [table.grid[row][col] or None for row in table.body]
        own.append((table.header[col] if table.header else f"column {col}", pa.array(cells)))
    rows = pa.array(table.body, pa.int64())
    unlabelled = Insertion(new.widths, new.labels, None, new.cells)
    added = [(n, c.take(rows)) for n, c in new_columns(unlabelled, 0, len(table.grid))]
    names, columns = zip(*new.widened(own, added), strict=True)
    return pa.table(list(columns), list(names))


def summarise(part: Part, cols: list[int], linked: Linked, fixes: Corrections) -> list[str]:
    links, lines = linked.links, []
    is_nil, is_sure = numbers(links["entity_id"].is_null()), numbers(links["confidence"]) >= SURE
    for col, name in label_stems(part.table.header, cols).items():
        own = numbers(links["col"]) == col
        sure, doubtful, nil, doubtful_nil = (
            np.count_nonzero(own & kind)
            for kind in (~is_nil & is_sure, ~is_nil & ~is_sure, is_nil, is_nil & ~is_sure)
        )
        lines.append(
            f"{f'{part.sheet}, ' if part.sheet else ''}{name}: {sure:,} sure, {doubtful:,} doubtful"
            f", {nil:,} NIL" + (f" ({doubtful_nil:,} of them unsure)" if doubtful_nil else "")
        )
    if linked.properties:
        pairs = ", ".join(f"{header} = {name}" for header, name in linked.properties)
        lines.append(f"Columns matched to properties: {pairs}")
    if fixes:
        applied, stale, unused = outcome(fixes, linked.lines)
        lines.append(f"Corrections: {applied:,} applied, {len(stale):,} stale, {unused:,} unused")
        lines += [f"  {reject.source}, {reject.reason}" for reject in stale[:_STALE_SHOWN]]
    # Headers must not be able to steer the terminal.
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]
