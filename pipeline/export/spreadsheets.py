"""The user's tables with their links, as CSV files or Excel workbooks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, groupby, islice
from typing import NamedTuple
from urllib.parse import unquote

from tablelink.common.errors import InputError
from tablelink.common.files import split_name
from tablelink.corpus.formats.formulas import guarded
from tablelink.corpus.table import ReadOptions, Table
from tablelink.knowledge.knowledge_records import table_blocks
from tablelink.pipeline.export.destination import check_unedited, open_export
from tablelink.runs.output.results import Results, read_records
from tablelink.sheets.annotated import Annotated, annotate
from tablelink.sheets.cell_values import csv_text, typed, write_csv_rows
from tablelink.sheets.new_workbook import Rows, new_workbook
from tablelink.sheets.splice.table_file import CSV, KINDS, PACKAGES, Part, TableFile

_BLOCK_LINKS = 20_000
_SHEETS = 200
_INDEX = "index"
_ORIGIN = ["table_id", "url", "source"]
_BYTE_ORDER_MARK = rb"\A\xef\xbb\xbf"


def write_csv(results: Results, folder: str, least: float) -> str:
    """A file for each table. The suffix `.linked` keeps it from replacing an input."""

    def write(name: str, rows: Iterable[Sequence[object]]) -> None:
        with open_export(results, f"{folder}/{name}.linked.csv", _BYTE_ORDER_MARK) as file:
            # Excel reads UTF-8 only after a byte order mark.
            write_csv_rows(file, rows, "utf-8-sig")

    def written() -> Iterator[list[str]]:
        for annotated in _tables(results, least):
            table = annotated.table
            is_own = split_name(table.source)[1] in KINDS
            grid = [[csv_text(text, is_own) for text in row] for row in table.grid]
            write(name := names.of(table.table_id), annotated.rows(grid, guarded))
            yield list(map(guarded, [f"{name}.linked.csv", *_origin(table)]))

    check_unedited(folder, (".linked.csv",))
    names = _Names(80)
    write(_INDEX, chain([["file", *_ORIGIN]], written()))
    return f"{names.given:,} tables to {folder}, listed in {_INDEX}.linked.csv"


def write_excel(results: Results, folder: str, least: float) -> str:
    """A sheet for each table, and a last one that lists them. Each of the user's own workbooks
    is also given back whole.
    """
    check_unedited(folder, tuple(f".linked{extension}" for extension in PACKAGES))
    copies: list[str] = []
    tables, total = _typed_tables(results, folder, least, copies), 0
    for number in count(1):
        some = list(islice(tables, _SHEETS))
        if not some and number > 1:
            break
        names, listed = _Names(24), [["sheet", *_ORIGIN]]
        path = f"{folder}/tables-{number}.linked.xlsx"
        with open_export(results, path) as file, new_workbook(file) as sheets:
            for table, rows in some:
                sheets.add(name := names.of(table.table_id), rows, f"the table {table.table_id}")
                listed.append([name, *_origin(table)])
            sheets.add(_INDEX, listed, "the list of tables")
        total += len(some)
    written = f"{total:,} tables to {folder}/tables-{1 if total <= _SHEETS else '*'}.linked.xlsx"
    return "\n".join([written, *copies])


def _origin(table: Table) -> list[str]:
    return [table.table_id, table.url, table.source]


def _tables(results: Results, least: float) -> Iterator[Annotated]:
    for links, tables in results.pairs():
        for block in table_blocks(read_records(tables), read_records(links), _BLOCK_LINKS):
            yield from annotate(*block, least)


class _Typed(NamedTuple):
    table: Table
    rows: Rows


def _typed_tables(
    results: Results, folder: str, least: float, copies: list[str]
) -> Iterator[_Typed]:
    """A run keeps text alone, so types are read again from inputs that have them and have not
    changed. Writes the copies of workbooks on the way, and adds a line for each to `copies`.
    """
    names = _Names(80)
    options = ReadOptions(header_rows=results.manifest["settings"].get("header_rows"))
    for source, group in groupby(_tables(results, least), lambda each: each.table.source):
        file, insertions = _reopened(source, options), {}
        for annotated in group:
            table, values = annotated.table, None
            if file and (part := _unchanged(file, table)):
                values, insertions[part.sheet] = file.values(part), annotated.insertion
            yield _Typed(table, annotated.rows(values or typed(table.grid)))
        insertions = {sheet: new for sheet, new in insertions.items() if new.labels}
        if file and insertions and file.extension in PACKAGES and file.can_splice(file.extension):
            path = f"{folder}/{names.of(split_name(source)[0])}.linked{file.extension}"
            with open_export(results, path) as copy:
                placements, _ = file.splice(insertions, copy)
            copies.append(f"  and {source} whole to {path}")
            copies += [f"    {name!r}: answers {own.note}" for name, own in placements.items()]


def _reopened(source: str, options: ReadOptions) -> TableFile | None:
    if KINDS.get(split_name(source)[1], CSV) != CSV:
        with suppress(InputError):
            return TableFile.read(source, options)
    return None


def _unchanged(file: TableFile, table: Table) -> Part | None:
    same = (part for part in file.parts if list(part.table.grid) == list(table.grid))
    return next((part for part in same if part.table.section == table.section), None)


class _Names:
    """Names that are safe for files and sheets, and differ even where case is ignored."""

    def __init__(self, length: int) -> None:
        self._length, self.given = length, 0
        # Excel reserves "History".
        self._uses = Counter([_INDEX, "history"])

    def of(self, text: str) -> str:
        words = re.findall(r"\w+", unquote(text).rpartition("://")[2])
        ending = "-".join(words).encode()[-self._length :].decode(errors="ignore")
        name = ending.strip("-") or "table"
        key = name.casefold()
        self._uses[key] += 1
        self.given += 1
        uses = self._uses[key] + bool(re.fullmatch(r"tables-\d+", key))
        return name if uses == 1 else f"{name}~{uses}"
