"""Tables as `tablelink extract` writes them, and as they are read back.

A line's `origin` holds whatever its `header` and `rows` leave out, so that linking the line gives
the same records as linking its source.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tablelink.common.errors import InputError
from tablelink.corpus.limits import check_cells
from tablelink.corpus.packed_grid import BATCH_ROWS, PackedGrid
from tablelink.corpus.shape import square
from tablelink.corpus.table import Table

FORMAT = 1
# What the first line of every such file holds.
SIGNATURE = rb'\A\{"id":".*,"origin":\{"format":\d+,"source":'

_MAX_LEFT_OUT_BYTES = 4 << 20


def table_lines(tables: Iterable[Table]) -> Iterator[bytes]:
    """A line for each data table.

    A target may point into a layout table, so those travel in a neighbour's `origin.left_out`.
    Where there is no neighbour, they have a line without rows.
    """
    held: Table | None = None
    left_out: list[orjson.Fragment] = []
    size = 0
    for table in tables:
        if size > _MAX_LEFT_OUT_BYTES or (held and not table.layout):
            yield _line(held, left_out)
            held, left_out, size = None, [], 0
        if table.layout:
            record = orjson.dumps(_record(table, []))
            left_out.append(orjson.Fragment(record))
            size += len(record)
        else:
            held = table
    if held or left_out:
        yield _line(held, left_out)


def _line(table: Table | None, left_out: list[orjson.Fragment]) -> bytes:
    return orjson.dumps(_record(table or Table(), left_out), option=orjson.OPT_APPEND_NEWLINE)


def _record(table: Table, left_out: list[orjson.Fragment]) -> dict[str, Any]:
    body = set(table.body)
    return {
        "id": table.table_id,
        "url": table.url,
        "title": table.title,
        "caption": table.caption,
        "header": table.header,
        "rows": _rows(table),
        "origin": {
            "format": FORMAT,
            "source": table.source,
            "section": table.section,
            "other_rows": [(n, row) for n, row in enumerate(table.grid) if n not in body],
            "across": table.across,
            "spans": table.spans,
            "breaks": table.breaks,
            "anchors": table.anchors,
            "date": table.date,
            "left_out": left_out,
        },
    }


def _rows(table: Table) -> list[list[str]] | orjson.Fragment:
    """A long table's rows are written a few at a time, so that they are never all unpacked."""
    if not isinstance(table.grid, PackedGrid):
        return table.rows
    text = bytearray(b"[")
    for at in range(0, len(table.body), BATCH_ROWS):
        rows = orjson.dumps([table.grid[row] for row in table.body[at : at + BATCH_ROWS]])
        text += b"," * bool(at) + rows[1:-1]
    return orjson.Fragment(bytes(text + b"]"))


def restore(table: Table, rows: list[list[str]], origin: dict[str, Any]) -> list[Table]:
    """The table of a line as it was extracted, and the layout tables that travel with it."""
    if origin.get("format") != FORMAT:
        raise InputError(f'"origin" is not in format {FORMAT}; run tablelink extract again')
    try:
        tables = [_restore(table, rows, origin)] if origin["source"] else []
        for record in origin["left_out"]:
            url, table_id, title, caption = _texts(
                record[key] for key in ("url", "id", "title", "caption")
            )
            header, cells = _texts(record["header"]), [_texts(row) for row in record["rows"]]
            layout = Table("", url, table_id, title, caption, header=header, layout=True)
            tables.append(_restore(layout, cells, record["origin"]))
    except (LookupError, TypeError, ValueError, StopIteration) as error:
        raise InputError('"origin" does not fit the rows; remove it from edited tables') from error
    return tables


def _restore(table: Table, rows: list[list[str]], origin: dict[str, Any]) -> Table:
    others = {number: _texts(row) for number, row in origin["other_rows"]}
    count, data = len(rows) + len(others), iter(rows)
    table.body = [number for number in range(count) if number not in others]
    table.grid = square([others[n] if n in others else next(data) for n in range(count)])
    table.source, table.section = _texts([origin["source"], origin["section"]])
    table.across, table.date = bool(origin["across"]), str(origin.get("date", ""))
    table.spans = [(row, col, down, along) for row, col, down, along in origin["spans"]]
    table.breaks = [(row, col, at) for row, col, at in origin["breaks"]]
    table.anchors = [(r, c, start, end, str(to)) for r, c, start, end, to in origin["anchors"]]
    corners = [(row + down - 1, col + along - 1) for row, col, down, along in table.spans]
    check_cells(sum(down * along for _, _, down, along in table.spans))
    origins = [span[:2] for span in table.spans]
    for row, col, *offsets in (*origins, *corners, *table.breaks, *(a[:4] for a in table.anchors)):
        length = len(table.grid[row][col])
        if min(row, col) < 0 or not all(type(at) is int and 0 <= at <= length for at in offsets):
            raise ValueError("a mark lies outside its cell")
    if any(min(span[2:]) < 1 for span in table.spans):
        raise ValueError("a span is empty")
    return table


def _texts(values: Iterable[object]) -> list[str]:
    return list(map(str, values))
