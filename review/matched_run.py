"""A matched file as a run, which the review page can show.

`match` leaves nothing but its file, which may be moved, mailed or saved again in Excel. So the
matched columns are known by the headers of their answers, and are linked again.
"""

import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.table import Table, to_arrow
from tablelink.runs.output.folder import FORMAT, Folder, records_file
from tablelink.runs.output.results import Results
from tablelink.sheets.answer_columns import earlier_answers
from tablelink.sheets.match_file import choose_sheet
from tablelink.sheets.splice.table_file import TableFile

_UNIT = "0" * 16


def matched_table(
    file: TableFile, sheet: str | None, columns: Sequence[Column] | None
) -> tuple[Table, Sequence[Column]]:
    """The table as it was before it was matched, and `columns` or else those that were."""
    parts = [choose_sheet(file, sheet, columns or [])] if sheet or columns else file.parts
    for part in parts:
        if matched := earlier_answers(part.table.header):
            table, cols = _without(part.table, matched)
            return table, columns or cols
    if not columns:
        raise InputError(f"{file.path} has no answers of `tablelink match`; give --columns")
    return parts[0].table, columns


def _without(table: Table, matched: dict[int, list[int]]) -> tuple[Table, list[int]]:
    added = {col for cols in matched.values() for col in cols}
    kept = [col for col in range(len(table.header)) if col not in added]
    place = {col: at for at, col in enumerate(kept)}
    original = replace(
        table,
        header=[table.header[col] for col in kept],
        grid=[[row[col] for col in kept] for row in table.grid],
        spans=[
            (row, place[col], height, sum(n in place for n in range(col, col + width)))
            for row, col, height, width in table.spans
            if col in place
        ],
        anchors=[
            (row, place[col], a, b, url) for row, col, a, b, url in table.anchors if col in place
        ],
    )
    return original, [place[col] for col in matched if col in place]


def as_run(table: Table, links: pa.Table, folder: str, entries: dict[str, Any]) -> Results:
    """Writes a run into an empty folder. `entries` complete its manifest."""
    outputs = {"tables": to_arrow([table]), "links": links}
    for name, records in outputs.items():
        os.mkdir(f"{folder}/{name}")
        pq.write_table(records, f"{folder}/{records_file(name, _UNIT)}")
    nil = links["entity_id"].null_count
    manifest = {
        "format": FORMAT,
        "command": "match",
        "run": uuid.uuid4().hex,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "outputs": list(outputs),
        "units": [_UNIT],
        "totals": {"tables": 1, "mentions": len(links), "linked": len(links) - nil, "nil": nil},
        "warnings": [],
        **entries,
    }
    run = Folder.at(folder)
    run.write_json(run.manifest, manifest)
    return Results(run, manifest)
