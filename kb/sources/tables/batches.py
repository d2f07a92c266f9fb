"""The columns of a Parquet, JSON Lines, CSV or Excel file, in batches."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError, KbError
from tablelink.common.files import open_input
from tablelink.corpus.formats.delimited import (
    WORKBOOKS,
    column_key,
    find_records,
    read_header_and_records,
    warn_of_guess,
)
from tablelink.corpus.formats.json_lines import read_values
from tablelink.corpus.formats.workbook import read_sheets
from tablelink.corpus.table import Reject, Stream
from tablelink.kb.sources.tables.conversion import Values

NO_COLUMN = " has no column "
_BATCH_ROWS = 65_536
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    """Columns with their names as spelled, and the number by which a user finds each row."""

    columns: Sequence[tuple[str, Values]]
    rows: Sequence[int]
    # The file and sheet, where the file alone would not do.
    place: str = ""


def _read_parquet(path: str, required: Sequence[str]) -> Iterator[Batch]:
    with open_input(path) as file:
        try:
            parquet = pq.ParquetFile(file, pre_buffer=False)
            batches = parquet.iter_batches(_BATCH_ROWS, use_threads=False)
            yield from _arrow_batches(path, required, parquet.schema_arrow, batches)
        except pa.ArrowInvalid as error:
            raise KbError(f"{path} is not a whole Parquet file; write or copy it again") from error


def read_arrow(name: str, table: pa.Table, required: Sequence[str]) -> Iterator[Batch]:
    return _arrow_batches(name, required, table.schema, table.to_batches(_BATCH_ROWS))


def _arrow_batches(
    path: str, required: Sequence[str], schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> Iterator[Batch]:
    _check_columns(path, required, [column_key(name) for name in schema.names])
    row = 1
    for batch in batches:
        columns = list(zip(schema.names, batch.columns, strict=True))
        for name, column in columns:
            try:
                column.validate(full=True)
            except pa.ArrowInvalid as error:
                raise KbError(
                    f"{path}: the column {name} holds text that is not UTF-8, or is damaged; "
                    "write it again as UTF-8"
                ) from error
        yield Batch(columns, range(row, row := row + len(batch)))


def _read_delimited(path: str, required: Sequence[str]) -> Iterator[Batch]:
    yield from _text_batches(*read_header_and_records(path, required))


def _read_workbook(path: str, required: Sequence[str]) -> Iterator[Batch]:
    """Every sheet that has the required columns."""
    with open_input(path) as file:
        try:
            sheets = [sheet for sheet in read_sheets(file) if not sheet.hidden]
        except InputError as error:
            raise KbError(f"{path}: {error}") from error
    lacking = []
    for sheet in sheets:
        place = f"{path}, sheet {sheet.name}" if len(sheets) > 1 else path
        try:
            header, records = find_records(place, sheet.rows, required)
        except InputError as error:
            if NO_COLUMN not in str(error):
                raise
            lacking.append(error)
        else:
            yield from (batch._replace(place=place) for batch in _text_batches(header, records))
    if len(lacking) == len(sheets):
        raise lacking[0] if lacking else KbError(f"{path} has no visible sheet with any cells")
    for problem in lacking:
        _log.warning("%s, and is left out", str(problem).partition(" (found")[0])


def _text_batches(header: list[str], records: Iterator[tuple[int, list[str]]]) -> Iterator[Batch]:
    while batch := list(islice(records, _BATCH_ROWS)):
        numbers, rows = zip(*batch, strict=True)
        yield Batch(list(zip(header, zip(*rows, strict=True), strict=True)), numbers)


def _read_json(path: str, required: Sequence[str]) -> Iterator[Batch]:
    records = _json_records(path)
    seen: dict[str, None] = {}
    while batch := list(islice(records, _BATCH_ROWS)):
        numbers, objects = zip(*batch, strict=True)
        # JSON has no header: a field is absent only if no record so far has had it.
        names = dict.fromkeys(chain.from_iterable(objects))
        seen |= dict.fromkeys(map(column_key, names))
        _check_columns(path, required, list(seen))
        yield Batch([(name, [record.get(name) for record in objects]) for name in names], numbers)


def _json_records(path: str) -> Iterator[tuple[int, dict[str, Any]]]:
    with open_input(path) as file:
        stream = Stream(path, file)
        for row, found in enumerate(read_values(stream), 1):
            if isinstance(found, Reject):
                problem = found.reason.partition(";")[0]
                raise KbError(f"{path}, row {row}: {problem}; put one whole object on each line")
            if not isinstance(found[1], dict):
                raise KbError(f"{path}, row {row} is not a JSON object; name its fields")
            yield row, found[1]
    if note := stream.notes.get("encoding"):
        warn_of_guess(path, note.rpartition(";")[0])


def _check_columns(path: str, required: Sequence[str], keys: Sequence[str]) -> None:
    if missing := [key for key in required if key not in keys]:
        found = ", ".join(keys)[:200] or "nothing"
        raise KbError(f"{path} has no column {', '.join(missing)} (found: {found}); add it")


READERS: dict[str, Callable[[str, Sequence[str]], Iterator[Batch]]] = {
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), _read_delimited),
    **dict.fromkeys(WORKBOOKS, _read_workbook),
}
