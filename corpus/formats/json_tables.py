"""Tables in JSON: tablelink's own, Web Data Commons tables, and Wikimedia Enterprise pages."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import orjson

from tablelink.common.errors import InputError
from tablelink.common.files import split_name
from tablelink.common.streams import peek
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.extracted import restore
from tablelink.corpus.formats.json_lines import fields_of, read_values
from tablelink.corpus.formats.json_records import flattened, plain_table, records_table
from tablelink.corpus.limits import check_cells
from tablelink.corpus.shape import square
from tablelink.corpus.table import Page, Reject, Skipped, Stream, Table

_KINDS = ("rows", "relation", "article_body")


def read_json(stream: Stream) -> Iterator[Table | Page | Reject | Skipped]:
    for item in _read_items(stream):
        if isinstance(item, Table | Page):
            item.notes.update(stream.take_notes())
        yield item


def _read_items(stream: Stream) -> Iterator[Table | Page | Reject | Skipped]:
    head, file = peek(stream.file, 1 << 14)
    if stream.span:
        stream.file.seek(0)
    else:
        stream = replace(stream, file=file)
    if _starts_with_rows(head):
        if not stream.span or stream.span[0] == 0:
            yield from _read_row_lines(replace(stream, span=None))
        return
    is_lines = split_name(stream.path)[1] != ".json"
    for item in read_values(stream, split=False):
        if isinstance(item, Reject):
            yield item
            continue
        source, value = item
        if source.endswith("#0") and isinstance(value, list) and any(map(_kind, value)):
            for number, part in enumerate(value):
                yield from _read_value(stream, f"{stream.path}#{number}", part, is_lines)
        elif not is_lines and not _kind(value) and (table := plain_table(stream, source, value)):
            yield table
        else:
            yield from _read_value(stream, source, value, is_lines)


def _kind(value: Any) -> str:
    """The field that shows an object to be a table or a page. A column may have such a name too."""
    record = fields_of(value)
    return next((key for key in _KINDS if isinstance(record.get(key), list | dict)), "")


def _read_value(
    stream: Stream, source: str, value: Any, is_line: bool
) -> Iterator[Table | Page | Reject | Skipped]:
    record = fields_of(value)
    try:
        if "rows" in record:
            yield from _own_tables(record, source)
        elif "relation" in record:
            yield _web_data_commons_table(record, source, stream)
        elif "article_body" in record:
            yield enterprise_page(record, source)
        elif "header" not in record and not is_line:
            yield Skipped(source, "JSON that is not a table")
        else:
            raise InputError('not a table: give an object with "id", "header" and "rows"')
    except InputError as error:
        url = record.get("url")
        yield Reject(source, url if isinstance(url, str) else "", str(error))


def _starts_with_rows(head: bytes) -> bool:
    """Whether a file's first lines are objects with like fields, each of them one row."""
    lines = (line.decode("utf-8-sig", "replace") for line in head.splitlines())
    try:
        first, second = map(orjson.loads, islice(filter(str.strip, lines), 2))
    except ValueError:
        return False
    one, other = fields_of(first).keys(), fields_of(second).keys()
    # Lines with a "text" are for link-text.
    return bool(one & other) and (one | other).isdisjoint((*_KINDS, "header", "cells", "text"))


def _read_row_lines(stream: Stream) -> Iterator[Table | Reject]:
    """A line that is rejected stays as an empty row, so that the others keep their numbers."""
    records = []
    for item in read_values(stream):
        if not isinstance(item, Reject) and not isinstance(item[1], dict):
            item = Reject(item[0], "", "not an object, as the rows before it are")
        if isinstance(item, Reject):
            yield item
        records.append({} if isinstance(item, Reject) else flattened(item[1]))
        check_cells(len(records) * len(records[0]))
    yield records_table(stream.path, stream.name, records)


def _own_tables(record: dict[str, Any], source: str) -> Iterator[Table]:
    url, title, caption = (_text(record.get(key)) for key in ("url", "title", "caption"))
    table = Table(source, url, _text(record.get("id")) or source, title, caption)
    table.header = _strings([record.get("header") or []], "header")[0]
    rows, origin = _strings(record["rows"], "rows"), record.get("origin")
    if isinstance(origin, dict) and "other_rows" in origin:
        yield from restore(table, rows, origin)
    else:
        table.grid = square([table.header, *rows] if table.header else rows)
        table.body = list(range(bool(table.header), len(table.grid)))
        yield table


def _web_data_commons_table(record: dict[str, Any], source: str, stream: Stream) -> Table:
    """`relation` is a list of the page's columns, whichever way the table's entities run."""
    columns = square(_strings(record["relation"], "relation"))
    grid = [list(row) for row in zip(*columns, strict=True)]
    # Gold standards name a table after its file.
    name = stream.name if split_name(stream.path)[1] == ".json" else split_name(stream.path)[0]
    table_id = name + source.removeprefix(stream.path).removesuffix("#0")
    url, title, caption = (_text(record.get(key)) for key in ("url", "pagetitle", "title"))
    table = Table(source, url, table_id, title, caption, grid=grid, body=list(range(len(grid))))
    if record.get("hasheader") and grid:
        position, row = record.get("headerposition"), record.get("headerrowindex", 0)
        vertical = record.get("tableorientation") == "VERTICAL"
        if position == "FIRST_COLUMN" or (vertical and position != "FIRST_ROW"):
            table.across = True
        elif row in table.body:
            table.header, table.body = grid[int(row)], table.body[int(row) + 1 :]
    return table


def enterprise_page(record: dict[str, Any], source: str) -> Page | Skipped:
    body = record["article_body"]
    if not isinstance(body, dict) or not isinstance(body.get("html"), str):
        return Skipped(source, "article without HTML")
    url, title = _text(record.get("url")), _text(record.get("name"))
    return Page(source, url, body["html"], title=title)


def _strings(rows: Any, field: str) -> list[list[str]]:
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        shape = "a list of strings" if field == "header" else "a list of lists of strings"
        raise InputError(f'"{field}" must be {shape}')
    return [[cell if type(cell) is str else _text(cell) for cell in row] for row in rows]


def _text(value: Any) -> str:
    if any(isinstance(item, list | dict) for item in (value if type(value) is list else [value])):
        raise InputError("a cell or a title is an object or a nested list; give its text")
    return cell_text(value)
