"""Rows that wait in a build's scratch files, to be read back a bucket at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import cache
from typing import IO, TypeAlias

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, bare_kernel, numbers, whole
from tablelink.kb.workspace import Workspace

# Tables that wait to be partitioned, with the bucket of each row.
_Run: TypeAlias = list[tuple[pa.Table, np.ndarray]]
# Of each set of buckets this much stays in memory, so a small build writes no scratch file.
_KEPT_BYTES = 16 << 20
# Rows are partitioned this many bytes at a time, so that each bucket's piece is worth a read. With
# thousands of buckets it is up to eight times as many.
_RUN_BYTES = 32 << 20
_empty = cache(pa.Schema.empty_table)


class Buckets:
    """Rows in numbered buckets, each of which fits in memory. A bucket keeps its rows' order.

    Any thread may `put` and `read`. One thread may `deal`, and must finish before reading begins.
    """

    def __init__(self, work: Workspace, schema: pa.Schema, compress: bool = True) -> None:
        self.schema, self._work = schema, work
        # Of all that has been put or dealt, wherever it is now.
        self.rows = self.nbytes = 0
        codec = "lz4" if compress else None
        self._options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
        # A piece is a table, or the start and size of one in the file.
        self._pieces: dict[int, list[pa.Table | tuple[int, int]]] = defaultdict(list)
        self._run: _Run = []
        self._run_bytes = self._stored_bytes = 0
        self._file: IO[bytes] | None = None
        self._dealing: Future[None] | None = None
        self._lock, self._settling = threading.Lock(), threading.Lock()

    def __len__(self) -> int:
        self._settle()
        with self._lock:
            return max(self._pieces, default=-1) + 1

    def __iter__(self) -> Iterator[pa.Table]:
        return map(self.read, range(len(self)))

    def put(self, bucket: int, table: pa.Table) -> None:
        self._store(bucket, table, self._count(table))

    def _count(self, table: pa.Table) -> int:
        size = table.nbytes
        with self._lock:
            self.rows += len(table)
            self.nbytes += size
        return size

    def _store(self, bucket: int, table: pa.Table, size: int) -> None:
        with self._lock:
            self._stored_bytes += size
            if self._stored_bytes <= _KEPT_BYTES:
                self._pieces[bucket].append(table)
                return
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.schema, options=self._options) as writer:
            writer.write_table(table)
        piece = sink.getvalue()
        with self._lock:
            self._file = self._file or self._work.scratch_file()
            self._pieces[bucket].append((self._file.seek(0, 2), self._file.write(piece)))

    def deal(self, table: pa.Table, buckets: np.ndarray) -> None:
        """Each row goes into the bucket given for it."""
        if len(table):
            self._run.append((table, buckets.astype(np.int32, copy=False)))
            self._run_bytes += self._count(table)
        if self._run_bytes > _RUN_BYTES * min(1 + len(self._pieces) // 512, 8):
            self._dealing = self._work.helpers.submit(self._deal_run, *self._take_run())

    def _settle(self) -> None:
        """Returns once all that has been dealt is in its bucket."""
        with self._settling:
            run, size = self._take_run()
            if run:
                self._deal_run(run, size)

    def _take_run(self) -> tuple[_Run, int]:
        """Waits for the run before, so that rows keep their order."""
        if self._dealing:
            self._dealing.result()
        taken, self._run, self._run_bytes = (self._run, self._run_bytes), [], 0
        return taken

    def _deal_run(self, run: _Run, size: int) -> None:
        tables, buckets = zip(*run, strict=True)
        chosen = np.concatenate(buckets)
        table = pa.concat_tables(tables)
        if chosen.min() == chosen.max():
            self._store(int(chosen[0]), table, size)
            return
        rows = Ragged.of_lengths(np.bincount(chosen), np.empty(len(chosen), np.int32))
        _list_rows(chosen, rows.offsets.copy(), rows.values)
        table = table.combine_chunks()
        for bucket in np.flatnonzero(rows.lengths).tolist():
            taken = rows.row(bucket)
            self._store(bucket, table.take(taken), size * len(taken) // len(table))

    def read(self, bucket: int, columns: Sequence[str] | None = None) -> pa.Table:
        columns = columns or self.schema.names
        self._settle()
        with self._lock:
            pieces = [self._fetch(piece) for piece in self._pieces.get(bucket, ())]
        tables = [self._decode(piece, columns) for piece in pieces or [_empty(self.schema)]]
        return pa.concat_tables(tables).combine_chunks()

    def _decode(self, piece: pa.Table | bytes, columns: Sequence[str]) -> pa.Table:
        if isinstance(piece, bytes):
            fields = sorted(map(self.schema.get_field_index, columns))
            options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
            return pa.ipc.open_stream(piece, options=options).read_all().select(columns)
        return piece.select(columns)

    def _fetch(self, piece: pa.Table | tuple[int, int]) -> pa.Table | bytes:
        if self._file is None or not isinstance(piece, tuple):
            return piece
        self._file.seek(piece[0])
        return self._file.read(piece[1])

    def whole(self) -> pa.Table:
        return pa.concat_tables(list(self) or [self.read(0)])

    def close(self) -> None:
        """Frees the memory and the disk at once."""
        self._pieces.clear()
        if self._file:
            self._file.close()


@bare_kernel
def _list_rows(buckets: np.ndarray, free: np.ndarray, rows: np.ndarray) -> None:
    """A counting sort. `free` is where each bucket's next row goes."""
    for row in range(len(buckets)):
        rows[free[buckets[row]]] = row
        free[buckets[row]] += 1


LISTS = pa.large_list(pa.int32())


def to_lists(lists: Ragged) -> pa.Array:
    return pa.LargeListArray.from_arrays(lists.offsets, lists.values)


def to_ragged(column: pa.ChunkedArray) -> Ragged:
    lists = whole(column)
    offsets = numbers(lists.offsets)
    return Ragged(offsets - offsets[0], numbers(lists.flatten()))


class ChunkLists:
    """A list of 32-bit numbers for each row of each chunk, which one step leaves for a later."""

    def __init__(self, work: Workspace) -> None:
        self.buckets = Buckets(work, pa.schema([("lists", LISTS)]))

    def __setitem__(self, chunk: int, lists: Ragged) -> None:
        self.buckets.put(chunk, pa.table([to_lists(lists)], schema=self.buckets.schema))

    def __getitem__(self, chunk: int) -> Ragged:
        return to_ragged(self.buckets.read(chunk)["lists"])
