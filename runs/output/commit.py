"""Writing a unit's records, and committing it."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.common.mapped import map_file
from tablelink.common.retries import retry
from tablelink.corpus.mentions.copies import in_order
from tablelink.runs.blocks import Block, add_up, commonest, merged
from tablelink.runs.output.folder import records_file
from tablelink.runs.output.lease import confirm
from tablelink.runs.output.receipts import Receipt, write_receipt
from tablelink.runs.output.run import Run

_ROW_GROUP_BYTES = 16 << 20


class Spool:
    """A unit's blocks on local disk, so that memory stays flat however large the unit is."""

    def __init__(self) -> None:
        # The file has no name, so even a killed process leaves nothing behind.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._places: dict[tuple[int, int], tuple[int, int]] = {}
        # The number of windows of each block that has come, and of blocks once the last has.
        self._windows: dict[int, int] = {}
        self._expected: int | None = None
        self._end = 0

    def add(self, block: Block) -> None:
        start = self._end
        self._end = retry(lambda: self._append(block), f"write to {tempfile.gettempdir()}")
        self._places[block.sequence, block.window] = start, self._end
        self._windows[block.sequence] = block.windows
        if block.last:
            self._expected = block.sequence + 1

    def _append(self, block: Block) -> int:
        with open(self._file.fileno(), "wb", closefd=False) as file:
            file.seek(self._end)
            block.write(file)
            return file.tell()

    @property
    def is_complete(self) -> bool:
        has_all = len(self._windows) == self._expected
        return has_all and len(self._places) == sum(self._windows.values())

    def __iter__(self) -> Iterator[Block]:
        content = map_file(self._file) if self._end else b""
        for _, (start, end) in sorted(self._places.items()):
            yield Block.decode(content[start:end])

    def close(self) -> None:
        self._file.close()


def commit_unit(run: Run, blocks: Iterable[Block]) -> Receipt | None:
    """Writes a unit unless it is there already. `blocks` is in order, and is read many times."""
    return retry(lambda: _commit(run, blocks), f"write to {run.folder.url}")


def write_records(run: Run, output: str, unit_id: str, tables: Iterable[pa.Table]) -> int:
    """Writes one Parquet file, and returns its size."""
    file, schema = records_file(output, unit_id), run.output.all_schemas[output]
    if index := run.output.settings.get("index"):
        schema = schema.with_metadata({"tablelink.index": index})
    # For a grid's cells a dictionary takes twice the time and memory, and saves nothing.
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    with run.folder.create(run.folder.state("held", file) if run.hold else file) as sink:
        with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=flat) as writer:
            for group in _row_groups(tables):
                writer.write_table(group.select(schema.names).cast(schema))
        size = sink.tell()
        confirm(run.folder, run.id)
    return size


def _commit(run: Run, blocks: Iterable[Block]) -> Receipt | None:
    started = time.thread_time()
    unit = next(iter(blocks)).unit
    if run.is_committed(unit.id):
        return None
    rows = dict.fromkeys(run.output.all_schemas, 0)
    tallies = []
    for block in blocks:
        rows = add_up([rows, {name: len(block[name]) for name in rows if name in block.parts}])
        tallies.append(replace(block, parts={}))
    sizes = {
        name: write_records(run, name, unit.id, _records(blocks, name))
        for name in rows
        if rows[name] or not (name == "rejects" or run.output.sparse)
    }
    seconds = add_up([*(b.seconds for b in tallies), {"write": time.thread_time() - started}])
    rows = {name: rows[name] for name in sizes}
    counts, notes = merged(b.counts for b in tallies), commonest(merged(b.notes for b in tallies))
    receipt = Receipt(unit, run.id, run.output.recipe, counts, seconds, rows, sizes, notes)
    write_receipt(run.folder, receipt)
    return receipt


def _records(blocks: Iterable[Block], name: str) -> Iterator[pa.Table]:
    parts = (((b.sequence, b.position), b[name]) for b in blocks if name in b.parts)
    return in_order(parts) if name == "links" else (part for _, part in parts)


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    group: list[pa.Table] = []
    size = 0
    for table in filter(len, tables):
        group.append(table)
        size += table.nbytes
        if size >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(group)
            group, size = [], 0
    if group:
        yield pa.concat_tables(group)
