"""Streams of bytes: one that can be peeked at, and one over a remote file."""

import errno
import io
from collections.abc import Callable, Generator
from typing import IO, Any

import xxhash

from tablelink.common.errors import StorageError
from tablelink.common.retries import storage_error

Span = tuple[int, int] | None
# `fetch(start, stop)` yields the bytes from `start` in chunks, up to `stop` at least.
Fetch = Callable[[int, int], Generator[bytes, None, None]]

_LEAST_BLOCK, _FIRST_BLOCK, _MOST_BLOCK = 16 << 10, 1 << 20, 16 << 20
_KEPT_BYTES = 4 << 20


def checksum_of(file: IO[bytes]) -> str:
    """The XXH3-128 of the rest of a stream, in hex."""
    digest = xxhash.xxh3_128()
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def peek(file: IO[bytes], size: int) -> tuple[bytes, io.BufferedReader]:
    """The start of a stream that may not be able to seek, and the whole stream again."""
    head = file.read(size)
    return head, rejoined(head, file)


def rejoined(head: bytes, rest: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Rejoined(head, rest), 1 << 16)


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Stored(io.RawIOBase):
    """Keeps a failing disk or connection from being taken for damaged content, and rejected."""

    def __init__(self, path: str, file: "IO[bytes] | RemoteFile") -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._guarded(self._file.seek, offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        return self._guarded(self._file.readinto, buffer)  # type: ignore[union-attr]

    def _guarded(self, action: Callable[..., int], *arguments: Any) -> int:
        try:
            return action(*arguments)
        except Exception as error:
            # A zip file is searched from its end, by seeks that may land before its start.
            if storage_error(error) is not error or getattr(error, "errno", 0) == errno.EINVAL:
                raise
            raise StorageError(f"reading {self._path} failed: {error}; try again") from error


class RemoteFile(io.RawIOBase):
    """Fetches little more than is read, in few requests, and keeps the last few megabytes.

    `span` is the range that the caller means to read. Past it, or without one, each request is a
    quarter of what has been read without seeking, which bounds the waste.
    """

    def __init__(self, fetch: Fetch, size: int | None, span: Span = None) -> None:
        self._fetch, self._size, self._span = fetch, size, span
        self._chunks: Generator[bytes, None, None] | None = None
        # `_kept` ends at `_end`, where `_chunks` goes on. The last seek was to `_run`.
        self._kept = bytearray()
        self._position = self._end = self._run = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self._size is None:
            self._extend()
        position = offset + (0, self._position, self._size or 0)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        position = self._position
        if not self._end - len(self._kept) <= position <= self._end + _LEAST_BLOCK:
            self._hang_up()
            self._kept.clear()
            self._end = self._run = position
        while position >= self._end:
            if self._size is not None and position >= self._size:
                return 0
            self._extend()
        at = len(self._kept) - (self._end - position)
        data = self._kept[at : at + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _extend(self) -> None:
        chunk = next(self._chunks, b"") if self._chunks else b""
        if not chunk and not (self._chunks and self._size is None):
            self._chunks = self._fetch(self._end, self._end + self._block())
            chunk = next(self._chunks, b"")
        if not chunk:
            if self._size is not None:
                raise ConnectionError(f"it ended after {self._end:,} of {self._size:,} bytes")
            self._size = self._end
        del self._kept[:-_KEPT_BYTES]
        self._kept += chunk
        self._end += len(chunk)

    def _block(self) -> int:
        start, end = self._span or (0, 0)
        if start - _LEAST_BLOCK <= self._end < end:
            return min(end - self._end, _MOST_BLOCK)
        run = self._end - (max(self._run, end) if self._end >= end else self._run)
        return min(max(run // 4, _LEAST_BLOCK if self._span else _FIRST_BLOCK), _MOST_BLOCK)

    def _hang_up(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks = None
