"""Regrouping the rows of blocks by a key: posts by their user, observations by their topic.

Keys are hashed into buckets, and each bucket becomes a unit of the output. What is shuffled is
each block's share of a bucket, as Arrow bytes; an element for each row would cost far more.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from tablelink.common.ragged import Ragged, numbers
from tablelink.runs.blocks import Block
from tablelink.runs.output.commit import Spool
from tablelink.runs.units import Unit, digest

_PART_ROWS = 4000
_LENGTH_BYTES = 8
_BUCKET, _UNIT = "bucket-", "unit-"


@dataclass(frozen=True)
class Regrouping:
    part: str
    schema: pa.Schema
    # A column of texts, or of hashes.
    key: str
    buckets: int
    # Takes a bucket's rows, a part at a time and as often as it likes.
    reduce: Callable[[Iterable[pa.Table]], Iterator[Block]]

    def scatter(self, block: Block) -> Iterator[tuple[str, bytes]]:
        """The rest of the block goes through the shuffle too, so that the graph has no branch."""
        rest = {name: part for name, part in block.parts.items() if name != self.part}
        # A job may regroup twice, so keys name their part.
        yield f"{_UNIT}{self.part}-{block.unit.id}", replace(block, parts=rest).encode()
        if not (table := block.parts.get(self.part)):
            return
        keys = table[self.key]
        if not pa.types.is_integer(keys.type):
            keys = pa.array([xxh3_64_intdigest(key.encode()) >> 1 for key in keys.to_pylist()])
        rows = Ragged.grouped(numbers(keys) % self.buckets, np.arange(len(table)), self.buckets)
        [batch] = table.take(rows.values).combine_chunks().to_batches()
        for bucket in np.flatnonzero(rows.lengths):
            share = batch[rows.offsets[bucket] : rows.offsets[bucket + 1]]
            yield f"{_BUCKET}{self.part}-{bucket}", share.serialize().to_pybytes()

    def gather(self, group: tuple[str, Iterable[bytes]], run_id: str) -> Iterator[Block]:
        """The blocks of one unit: a bucket's results, or the rest of a unit that was read."""
        key, shares = group
        with closing(Spool()) as spool:
            if key.startswith(_UNIT):
                for encoded in shares:
                    spool.add(Block.decode(encoded))
                yield from spool
                return
            unit = Unit(digest([run_id, key]))
            for sequence, part in enumerate(self._parts(shares)):
                spool.add(Block(unit, {"rows": part}, sequence=sequence))
            for block in self.reduce(_Rows(spool)):
                yield replace(block, unit=unit, last=False)
            yield Block(unit)

    def _parts(self, shares: Iterable[bytes]) -> Iterator[pa.Table]:
        batches, size = [], 0
        for share in shares:
            batches.append(pa.ipc.read_record_batch(pa.py_buffer(share), self.schema))
            size += len(batches[-1])
            if size >= _PART_ROWS:
                yield pa.Table.from_batches(batches).combine_chunks()
                batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches).combine_chunks()


@dataclass(frozen=True)
class _Rows:
    spool: Spool

    def __iter__(self) -> Iterator[pa.Table]:
        return (block["rows"] for block in self.spool)


def spill(key: str, share: bytes, folder: str) -> list[tuple[str, bytes]]:
    """Appends to this process's file for the key. Only a new file's path goes on."""
    path = os.path.join(folder, f"{key}.{os.getpid()}")
    with open(path, "ab") as file:
        is_new = not file.tell()
        file.write(len(share).to_bytes(_LENGTH_BYTES) + share)
    return [(key, os.fsencode(path))] if is_new else []


def unspill(paths: Iterable[bytes]) -> Iterator[bytes]:
    for path in paths:
        with open(path, "rb") as file:
            while length := file.read(_LENGTH_BYTES):
                yield file.read(int.from_bytes(length))
        os.remove(path)
