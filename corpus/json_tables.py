"""Tables in JSON: tablelink's own lines, Web Data Commons tables, and Wikimedia Enterprise pages."""

from collections.abc import Iterator
from typing import Any

import orjson

from tablelink.corpus.delimited import cell_text
from tablelink.corpus.errors import InputError
from tablelink.corpus.files import split_name
from tablelink.corpus.json_lines import read_values
from tablelink.corpus.shape import square
from tablelink.corpus.table import Page, Reject, Skipped, Stream, Table

# The version of the `origin` field that `extract` writes.
FORMAT = 1


def read_json(stream: Stream) -> Iterator[Table | Page | Reject | Skipped]:
    for item in read_values(stream):
        if isinstance(item, Reject):
            yield item
            continue
        source, value = item
        record = {key.lower(): v for key, v in value.items()} if isinstance(value, dict) else {}
        try:
            if "rows" in record:
                yield _own_table(record, source)
            elif "relation" in record:
                yield _web_data_commons_table(record, source, stream.path)
            elif "article_body" in record:
                yield _enterprise_page(record, source)
            else:
                raise InputError('not a table: give an object with "id", "header" and "rows"')
        except InputError as error:
            yield Reject(source, cell_text(record.get("url")), str(error))


def table_line(table: Table) -> bytes:
    """A table as `extract` writes it. `origin` holds what `header` and `rows` leave out."""
    body = set(table.body)
    origin = {
        "format": FORMAT,
        "source": table.source,
        "section": table.section,
        "other_rows": [(n, row) for n, row in enumerate(table.grid) if n not in body],
        "across": table.across,
        "layout": table.layout,
        "covered": table.covered,
        "breaks": table.breaks,
        "anchors": table.anchors,
    }
    record = {
        "id": table.table_id,
        "url": table.url,
        "title": table.title,
        "caption": table.caption,
        "header": table.header,
        "rows": table.rows,
        "origin": origin,
    }
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _own_table(record: dict[str, Any], source: str) -> Table:
    url, title, caption = (cell_text(record.get(key)) for key in ("url", "title", "caption"))
    table = Table(source, url, cell_text(record.get("id")) or source, title, caption)
    header, rows = (
        _strings([record.get("header") or []], "header")[0],
        _strings(record["rows"], "rows"),
    )
    origin = record.get("origin")
    if isinstance(origin, dict) and "other_rows" in origin:
        table.header = header
        _restore(table, rows, origin)
    else:
        table.grid = square([header, *rows] if header else rows)
        table.header, table.body = header, list(range(bool(header), len(table.grid)))
    return table


def _restore(table: Table, rows: list[list[str]], origin: dict[str, Any]) -> None:
    if origin.get("format") != FORMAT:
        raise InputError(f'"origin" is not in format {FORMAT}; run tablelink extract again')
    try:
        others = {number: _strings([row], "origin")[0] for number, row in origin["other_rows"]}
        count, data = len(rows) + len(others), iter(rows)
        table.body = [number for number in range(count) if number not in others]
        table.grid = square([others[n] if n in others else next(data) for n in range(count)])
        table.source, table.section = str(origin["source"]), str(origin["section"])
        table.across, table.layout = bool(origin["across"]), bool(origin["layout"])
        table.covered = [(row, col) for row, col in origin["covered"]]
        table.breaks = [(row, col, at) for row, col, at in origin["breaks"]]
        table.anchors = [(r, c, start, end, str(to)) for r, c, start, end, to in origin["anchors"]]
        for row, col, *offsets in (*table.covered, *table.breaks, *(a[:4] for a in table.anchors)):
            length = len(table.grid[row][col])
            if min(row, col) < 0 or not all(
                type(at) is int and 0 <= at <= length for at in offsets
            ):
                raise ValueError
    except (LookupError, TypeError, ValueError, StopIteration) as error:
        raise InputError('"origin" does not fit the rows; remove it from edited tables') from error


def _web_data_commons_table(record: dict[str, Any], source: str, path: str) -> Table:
    """`relation` is a list of the page's columns, whichever way the table's entities run."""
    columns = square(_strings(record["relation"], "relation"))
    grid = [list(row) for row in zip(*columns, strict=True)]
    # Gold standards name a table after its file.
    table_id = split_name(path)[0] if source.endswith("#0") else source
    url, title, caption = (cell_text(record.get(key)) for key in ("url", "pagetitle", "title"))
    table = Table(source, url, table_id, title, caption, grid=grid, body=list(range(len(grid))))
    if record.get("hasheader") and grid:
        position, row = record.get("headerposition"), record.get("headerrowindex", 0)
        vertical = record.get("tableorientation") == "VERTICAL"
        if position == "FIRST_COLUMN" or (vertical and position != "FIRST_ROW"):
            table.across = True
        elif row in table.body:
            table.header, table.body = grid[int(row)], table.body[int(row) + 1 :]
    return table


def _enterprise_page(record: dict[str, Any], source: str) -> Page | Skipped:
    body = record["article_body"]
    if not isinstance(body, dict) or not isinstance(body.get("html"), str):
        return Skipped(source, "article without HTML")
    url, title = cell_text(record.get("url")), cell_text(record.get("name"))
    return Page(source, url, body["html"], title=title)


def _strings(rows: Any, field: str) -> list[list[str]]:
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        shape = "a list of strings" if field == "header" else "a list of lists of strings"
        raise InputError(f'"{field}" must be {shape}')
    return [[cell if type(cell) is str else cell_text(cell) for cell in row] for row in rows]
