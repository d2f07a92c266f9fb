"""CSV, TSV, Excel and Parquet files and plain lists as tables."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from tablelink.common.decoding import TextLines
from tablelink.common.errors import DamagedInput
from tablelink.common.files import split_name
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.delimited import split_rows, text_lines
from tablelink.corpus.formats.references import cell_name
from tablelink.corpus.formats.workbook import Sheet, read_sheets
from tablelink.corpus.limits import MAX_LABEL, check_cells, check_text, read_limited
from tablelink.corpus.packed_grid import BATCH_ROWS, PackedGrid, pack_rows
from tablelink.corpus.shape import join_header, square
from tablelink.corpus.sheet_header import Grid, Range, find_header
from tablelink.corpus.table import EMPTY_FILE, Skipped, Stream, Table, encoding_note

if TYPE_CHECKING:
    import pyarrow as pa

_PACKED_CELLS = 200_000
_SAMPLE_LINES = 100
_NAMES_SHOWN = 5
_SENTENCE_END = re.compile(r"[^\W\dA-Z]{3}[.!?](?:\s|$)|[。！？]")


def read_csv(stream: Stream) -> Iterator[Table | Skipped]:
    text = text_lines(stream.file, stream.options.encoding)
    yield _text_table(stream, text, split_rows(text, split_name(stream.path)[1]))


def read_plain_list(stream: Stream) -> Iterator[Table | Skipped]:
    """A .txt file of names, one a line, or of columns that a spreadsheet saved as text."""
    text = text_lines(stream.file, stream.options.encoding)
    rows = split_rows(text, ".txt")
    first = list(islice(rows, _SAMPLE_LINES))
    if _is_prose(first):
        yield Skipped(stream.path, "running text, which link-text reads")
    else:
        yield _text_table(stream, text, chain(first, rows))


def _text_table(stream: Stream, text: TextLines, rows: Iterable[list[str]]) -> Table | Skipped:
    table = grid_table(stream, stream.name, rows)
    if isinstance(table, Table) and text.is_guess:
        table.notes |= encoding_note(text.encoding, chain.from_iterable(table.grid))
    return table


def _is_prose(rows: list[list[str]]) -> bool:
    """Whether most of the text is in long lines, many of which end a sentence."""
    lines = [row[0] for row in rows if len(row) == 1]
    long = [line for line in lines if len(line.split()) > 6 or len(line.encode()) > 80]
    if 2 * sum(map(len, long)) <= sum(map(len, chain.from_iterable(rows))):
        return False
    return 5 * sum(bool(_SENTENCE_END.search(line)) for line in long) > len(long)


def read_workbook(stream: Stream) -> Iterator[Table | Skipped]:
    found = [table for _, table in sheet_tables(stream)]
    yield from found or [Skipped(stream.path, EMPTY_FILE)]


def sheet_tables(stream: Stream) -> Iterator[tuple[Sheet, Table | Skipped]]:
    """The first sheet of data is named as a CSV file would be, and the others `name#sheet`."""
    name, is_first = stream.name or split_name(stream.path)[0], True
    for sheet in read_sheets(stream.file):
        if sheet.hidden:
            yield sheet, Skipped(stream.path, "hidden sheet")
            continue
        table_id, is_first = name if is_first else f"{name}#{sheet.name}", False
        table = grid_table(stream, table_id, sheet.rows, sheet.merged)
        if isinstance(table, Skipped):
            continue
        if sheet.name.rstrip("0123456789 ").lower() != "sheet":
            table.section, table.caption = sheet.name, table.caption or sheet.name
        leave_out(table, sheet.totals, "totals")
        if cells := some(
            [cell_name(*cell) for cell in sheet.unsaved if cell[0] not in sheet.totals]
        ):
            table.notes["formulas"] = (
                f"no result was saved with the formula in {cells}, so it reads as empty; "
                "open the file in a spreadsheet and save it"
            )
        grid = table.grid
        table.anchors = [
            (row, col, 0, len(grid[row][col]), url)
            for row, col, url in sorted(sheet.links)
            if row < len(grid) and col < len(grid[0]) and grid[row][col]
        ]
        yield sheet, table


def leave_out(table: Table, rows: set[int], kind: str) -> None:
    """Takes rows out of a table's data, with a note that numbers them as a spreadsheet does."""
    if found := sorted(rows.intersection(table.body)) if rows else []:
        table.body = [row for row in table.body if row not in rows]
        note = f"row {some([str(row + 1) for row in found])} left out as {kind}"
        table.notes = table.notes | {note: note}


def some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def read_parquet(stream: Stream) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(read_limited(stream.file, "the file", 512 << 20)))
        # pandas stores an index that has no name under this one. Only row numbers are no data.
        header = [
            field.name
            for field in file.schema_arrow
            if not (field.name.startswith("__index_level") and pa.types.is_integer(field.type))
        ]
        check_cells(file.metadata.num_rows * len(header))
        rows = (
            row
            for batch in file.iter_batches(BATCH_ROWS, columns=header)
            for row in zip(*map(_values, batch.columns), strict=True)
        )
        table = typed_table(stream.path, stream.name, header, rows)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DamagedInput(f"not a readable Parquet file ({error})") from error
    yield table


def _values(column: "pa.Array") -> list[Any]:
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        # Python has no date past the year 9999 and no nanoseconds, but Arrow can write them.
        if len(column) == 1:
            return list(column.cast("string").to_pylist())
        return [_values(column[at : at + 1])[0] for at in range(len(column))]


def typed_table(
    source: str, table_id: str, header: list[str], rows: Iterable[Iterable[object]]
) -> Table:
    """Named columns of any values, as the table that a CSV file of them would be."""
    grid = collect_rows(chain([header], (list(map(cell_text, row)) for row in rows)))
    header = grid[0]
    body = [number for number, row in enumerate(grid) if any(row) and row != header]
    return Table(source, "", table_id, header=header, grid=grid, body=body)


def collect_rows(rows: Iterable[list[str]], trim: bool = False, pack: bool = True) -> Grid:
    """The rows, of one width and without the spaces around their cells, within the limits.

    `trim` drops the empty columns at the right, which separators at the ends of lines make.
    """
    grid: list[list[str]] = []
    packed: list[bytes] = []
    length = width = characters = 0
    pending = iter(rows)
    while batch := [list(map(str.strip, row)) for row in islice(pending, BATCH_ROWS)]:
        for row in batch if max(map(len, batch)) > width else ():
            while trim and len(row) > width and not row[-1]:
                row.pop()
            width = max(width, len(row))
        sizes = list(map(len, chain.from_iterable(batch)))
        length, characters = length + len(batch), characters + sum(sizes)
        check_cells(length * max(width, 1))
        check_text(characters, max(sizes, default=0))
        grid += batch
        if pack and length * width > _PACKED_CELLS:
            starts = range(0, len(grid), BATCH_ROWS)
            packed += [pack_rows(grid[n : n + BATCH_ROWS]) for n in starts]
            grid = []
    if packed:
        return PackedGrid(packed, length, width)
    return [row + [""] * (width - len(row)) for row in grid]


def grid_table(
    stream: Stream, table_id: str, rows: Iterable[list[str]], merged: Sequence[Range] = ()
) -> Table | Skipped:
    """Rows without markup as a table, whose title and header are found from their text."""
    grid = collect_rows(rows, trim=True, pack=not merged)
    if not any(map(any, grid)):
        return Skipped(stream.path, EMPTY_FILE)
    header = find_header(grid, merged, stream.options.header_rows)
    table = Table(stream.path, "", table_id, grid=grid, notes={"header": header.note})
    table.caption = next(filter(None, chain.from_iterable(grid[: header.start])), "")[:MAX_LABEL]
    if merged:
        _spread(table, merged)
    headings = [grid[number] for number in header.rows]
    table.header = join_header(headings) if headings else []
    first = header.rows[-1] + 1 if header.rows else header.start
    # Repeats of the header are not data, unless it was a close call and may itself be data.
    repeats = [] if header.note else headings
    numbered = islice(enumerate(grid), first, None)
    table.body = [number for number, row in numbered if any(row) and row not in repeats]
    return table


def _spread(table: Table, merged: Sequence[Range]) -> None:
    """Repeats each merged cell over its range, as a span in HTML is."""
    grid, area = table.grid, 0
    for (top, left), (bottom, right) in sorted(merged):
        height, width = min(bottom + 1, len(grid)) - top, min(right + 1, len(grid[0])) - left
        if height > 0 and width > 0:
            area += height * width
            check_cells(area)
            for row in grid[top : top + height]:
                row[left : left + width] = [grid[top][left]] * width
            table.spans.append((top, left, height, width))
    square(list(grid))
