"""DuckDB, which sorts and joins the ids of a KB on disk where memory ends."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from tablelink.common.errors import JobFailed, StorageError, TablelinkError
from tablelink.kb.workspace import Workspace

T = TypeVar("T")

_MEGABYTES, _MEGABYTES_PER_THREAD = 1280, 128
_BATCH_ROWS = 1 << 17


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, thread: Executor) -> None:
        self._connection, self._thread = connection, thread
        # What reading a stream raised, which DuckDB passes on only as text.
        self.failure: BaseException | None = None

    def stream(self, name: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
        """Lets one query read `tables` under this name."""

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                yield from chain.from_iterable(table.to_batches() for table in tables)
            except (Exception, KeyboardInterrupt) as error:
                self.failure = error
                raise

        reader = pa.RecordBatchReader.from_batches(schema, batches())
        self._connection.register(name, reader.__arrow_c_stream__())

    def run(self, sql: str) -> int:
        """How many rows the last statement wrote, or the one number that it selects."""
        rows = self._await(lambda: self._connection.execute(sql).fetchall())
        return int(rows[0][0]) if rows else 0

    def query(self, sql: str) -> Iterator[pa.Table]:
        """The rows in batches, to be read before the next statement. Only ORDER BY orders them."""
        with self._await(lambda: self._connection.sql(sql).to_arrow_reader(_BATCH_ROWS)) as reader:
            yield from (pa.table(batch) for batch in reader)

    def _await(self, work: Callable[[], T]) -> T:
        """In another thread: DuckDB would notice Ctrl-C only at the end of a long sort."""
        try:
            return self._thread.submit(work).result()
        except KeyboardInterrupt:
            # Again and again, in case the statement has not begun yet.
            ended = self._thread.submit(int)
            while wait([ended], 0.01).not_done:
                self._connection.interrupt()
            raise


@contextmanager
def open_database(work: Workspace) -> Iterator[Database]:
    settings: dict[str, Any] = {
        "threads": work.threads,
        "memory_limit": f"{_MEGABYTES + _MEGABYTES_PER_THREAD * work.threads}MiB",
        "temp_directory": str(work.folder / "duckdb"),
        "preserve_insertion_order": False,
        "arrow_large_buffer_size": True,
        # A stream's size is unknown, so each join is run as written: its right side is the table.
        "disabled_optimizers": "join_order,build_side_probe_side",
        "autoinstall_known_extensions": False,
    }
    with closing(duckdb.connect(config=settings)) as connection, ThreadPoolExecutor(1) as thread:
        database = Database(connection, thread)
        database.run("SET enable_progress_bar = false")
        try:
            yield database
        except Exception as error:
            if database.failure:
                raise database.failure from None
            # A result that is read as Arrow batches raises no class of DuckDB's, but has its text.
            cause = "" if isinstance(error, TablelinkError) else str(error).partition("\n")[0]
            if "interrupt" in cause.lower():
                raise KeyboardInterrupt from None
            if "Out of Memory" in cause:
                raise JobFailed(f"cannot merge the KB in {work.folder}: {cause}") from error
            if "IO Error" in cause:
                raise StorageError(f"cannot write {work.folder}: {cause}") from error
            raise
