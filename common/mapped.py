"""Arrow data that waits on local disk, and takes none of a process's own memory."""

import mmap
import tempfile
from collections.abc import Iterable
from typing import IO

import pyarrow as pa

from tablelink.common.files import storage_failures

_LARGE_BYTES = 8 << 20


def map_file(file: IO[bytes]) -> pa.Buffer:
    """All of a file that is not empty. The buffer outlives the file and its name."""
    return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def on_disk(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    """The tables end to end."""
    with storage_failures("write", tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for table in tables:
                writer.write_table(table)
        file.flush()
        return pa.ipc.open_stream(map_file(file)).read_all()


def mapped_if_large(table: pa.Table) -> pa.Table:
    return on_disk([table], table.schema) if table.nbytes > _LARGE_BYTES else table
