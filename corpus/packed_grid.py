"""A long grid in little more memory than its text takes. Python's lists take eight times that."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import overload

import orjson

BATCH_ROWS = 128


def pack_rows(rows: list[list[str]]) -> bytes:
    # orjson's bytes keep the spare room of its buffer.
    return bytes(memoryview(orjson.dumps(rows)))


class PackedGrid(Sequence[list[str]]):
    """Rows are unpacked a batch at a time, and padded or cut to `width`. They are read-only."""

    def __init__(self, batches: list[bytes], length: int, width: int) -> None:
        """Each of `batches` is the JSON of BATCH_ROWS rows, but for the last."""
        self._batches, self._length, self._width = batches, length, width
        self._last: tuple[int, list[list[str]]] = -1, []

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[list[str]]:
        return chain.from_iterable(self.batches())

    @overload
    def __getitem__(self, at: int) -> list[str]: ...
    @overload
    def __getitem__(self, at: slice) -> list[list[str]]: ...
    def __getitem__(self, at: int | slice) -> list[str] | list[list[str]]:
        if isinstance(at, slice):
            return [self[number] for number in range(self._length)[at]]
        batch, row = divmod(range(self._length)[at], BATCH_ROWS)
        if (last := self._last)[0] != batch:
            self._last = last = batch, self._unpacked(self._batches[batch])
        return last[1][row]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def batches(self) -> Iterator[list[list[str]]]:
        return map(self._unpacked, self._batches)

    def _unpacked(self, batch: bytes) -> list[list[str]]:
        width = self._width
        return [
            row if len(row) == width else (row + [""] * width)[:width]
            for row in orjson.loads(batch)
        ]
