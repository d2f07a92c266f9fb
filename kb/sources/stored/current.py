"""An index keeps its merged source as compressed Parquet, which linking never opens."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tablelink.kb.store import SOURCE_PREFIX, Store
from tablelink.kb.store_writer import StoreWriter

# The index has these columns of the entities anyway.
ENTITY_TEXTS = ("id", "title", "abstract")
# Starts the name of a table of the shard of additions, which is kept as it was given.
ADDED_TABLE = "added."


def write_table(
    store: StoreWriter, name: str, schema: pa.Schema, tables: Iterable[pa.Table], scratch: Path
) -> None:
    sorted_numbers = [field.name for field in schema if field.type == pa.int32()]

    def parts() -> Iterator[bytes]:
        sink = io.BytesIO()
        with pq.ParquetWriter(
            sink,
            schema,
            compression="zstd",
            use_dictionary=["property", "unit"],
            column_encoding=dict.fromkeys(sorted_numbers, "DELTA_BINARY_PACKED"),
            write_statistics=False,
        ) as writer:
            for table in filter(len, tables):
                writer.write_table(table)
                # Arrow counts the file's bytes itself.
                yield sink.getvalue()
                sink.truncate(sink.seek(0))
        yield sink.getvalue()

    store.put_parts(({SOURCE_PREFIX + name: np.frombuffer(p, np.uint8)} for p in parts()), scratch)


def read_table(store: Store, name: str) -> Iterator[pa.Table]:
    if SOURCE_PREFIX + name not in store:
        # The release that built the index did not have this table.
        return iter(())
    file = pq.ParquetFile(pa.BufferReader(store.array(SOURCE_PREFIX + name)), pre_buffer=False)
    return map(pa.table, file.iter_batches(use_threads=False))
