"""The HTML pages of a WARC file, or of a byte range of one.

A .warc.gz is a series of gzip members, as a rule one for each record. A range holds the records
whose members start in it, so each record is read exactly once wherever the file is cut.
"""

import io
import sys
from collections.abc import Iterator
from typing import IO, Any

from isal import isal_zlib

from tablelink.common.compression import READ_ERRORS, split_name
from tablelink.corpus.formats.warc_framing import split_records
from tablelink.corpus.formats.warc_record import damaged, read_record
from tablelink.corpus.table import EMPTY_FILE, Page, Reject, Skipped, Stream

_GZIP = b"\x1f\x8b\x08"
_BLOCK = 1 << 16


def read_warc(stream: Stream) -> Iterator[Page | Reject | Skipped]:
    """Reads a WARC that is not compressed, or is decompressed as one stream.

    A page may quote a WARC record, so only reading from the start tells where records begin.
    """
    start, end = stream.span or (0, sys.maxsize)
    offset = 0
    try:
        for record in split_records(stream.file):
            if (offset := record.offset) >= end:
                return
            if offset >= start:
                yield from read_record(record, f"{stream.path}#{offset}")
    except READ_ERRORS as error:
        if offset >= start:
            yield damaged(f"{stream.path}#{offset}", error)


def is_gzipped_warc(path: str) -> bool:
    return split_name(path)[1:] == (".warc", "gzip")


def read_gzipped_warc(
    path: str, file: IO[bytes], span: tuple[int, int] | None
) -> Iterator[Page | Reject | Skipped]:
    """Reads from the file as it is stored. After a damaged member it goes on with the next."""
    start, end = span or (0, sys.maxsize)
    if start == 0 and _is_at_end(file, 0):
        yield Skipped(path, EMPTY_FILE)
    position = _first_record(file, start, end)
    if position >= end:
        return
    while not _is_at_end(file, position) and not (position >= end and _is_record(file, position)):
        member = _Member(file, position)
        try:
            for number, record in enumerate(split_records(io.BufferedReader(member))):
                yield from read_record(record, f"{path}#{position}{f'.{number}' if number else ''}")
            after = member.finish()
            if position == 0 and not member.size and _is_at_end(file, after):
                yield Skipped(path, EMPTY_FILE)
            position = after
        except READ_ERRORS as error:
            yield damaged(f"{path}#{position}", error)
            position = _after(file, position)


class _Member(io.RawIOBase):
    """The content of the gzip member that starts at a position."""

    def __init__(self, file: IO[bytes], position: int) -> None:
        self._file, self._position = file, position
        self._inflater = isal_zlib.decompressobj(wbits=31)
        # How much has been read.
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = _BLOCK) -> bytes:
        inflater = self._inflater
        while not inflater.eof:
            stored = inflater.unconsumed_tail
            if not stored:
                self._file.seek(self._position)
                stored = self._file.read(_BLOCK // 4)
                self._position += len(stored)
            if data := inflater.decompress(stored, size):
                self.size += len(data)
                return data
            if not stored and not inflater.eof:
                raise EOFError("the file ends inside a record")
        return b""

    def finish(self) -> int:
        """The position after the member."""
        while self.read():
            pass
        return self._position - len(self._inflater.unused_data)


def _is_at_end(file: IO[bytes], position: int) -> bool:
    if position == sys.maxsize:
        return True
    file.seek(position)
    return not file.read(1)


def _is_record(file: IO[bytes], position: int) -> bool:
    """Whether a gzip member seems to start here, with a WARC record in it."""
    try:
        return _Member(file, position).read(5) == b"WARC/"
    except READ_ERRORS:
        return False


def _record_starts(file: IO[bytes], start: int, end: int) -> Iterator[int]:
    step = _BLOCK // 4
    for block in range(start, end, step):
        file.seek(block)
        if not (data := file.read(min(step, end - block) + len(_GZIP) - 1)):
            return
        at = -1
        while (at := data.find(_GZIP, at + 1)) >= 0:
            if _is_record(file, block + at):
                yield block + at


def _after(file: IO[bytes], position: int) -> int:
    """Where reading goes on after a member, whole or damaged."""
    try:
        return _Member(file, position).finish()
    except READ_ERRORS:
        return next(_record_starts(file, position + 1, sys.maxsize), sys.maxsize)


def _is_true_start(file: IO[bytes], candidate: int) -> bool:
    """Whether a record really starts here, and is not part of a crawled .warc.gz file.

    A crawled .warc.gz does not compress, so its members appear as they are. But deflate
    interrupts such bytes at least every 64 KB, so only true members follow on for longer.
    """
    position = candidate
    try:
        while position < candidate + _BLOCK and not _is_at_end(file, position):
            position = _Member(file, position).finish()
    except READ_ERRORS:
        return False
    return True


def _first_record(file: IO[bytes], start: int, end: int) -> int:
    """Where a reader that came from the start of the file would first find a record in a range."""
    if start == 0:
        return 0
    position = next(_record_starts(file, start, end), end)
    if position == end or _is_true_start(file, position):
        return position
    # It is a copy, or damage follows it. Only the records before it can tell which.
    position, back = 0, 4 * _BLOCK
    while back < start and not position:
        position = next(
            (p for p in _record_starts(file, start - back, start) if _is_true_start(file, p)), 0
        )
        back *= 4
    while position < start or (position < end and not _is_record(file, position)):
        position = _after(file, position)
    return position
