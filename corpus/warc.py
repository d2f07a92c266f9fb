"""The HTML pages of a WARC file, or of a byte range of one.

A .warc.gz is a series of gzip members, as a rule one for each record. A range is moved forward, at
both ends, to the next place where a member surely starts. Neighbouring ranges move their common
end to the same place, so each record is read exactly once wherever the file is cut.
"""

import io
import sys
from collections.abc import Iterator
from typing import IO, Any

from isal import isal_zlib
from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from tablelink.corpus.errors import InputError
from tablelink.corpus.files import READ_ERRORS, split_name
from tablelink.corpus.limits import read_limited
from tablelink.corpus.table import Page, Reject, Skipped, Stream

_GZIP = b"\x1f\x8b\x08"
_BLOCK = 1 << 16
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_DAMAGE = (*READ_ERRORS, ArchiveLoadFailed, StatusAndHeadersParserException)


def read_warc(stream: Stream) -> Iterator[Page | Reject | Skipped]:
    """Reads a WARC that is not compressed, or is decompressed as one stream.

    A page may quote a WARC record, so only reading from the start tells where records begin.
    """
    start, end = stream.span or (0, sys.maxsize)
    records = WARCIterator(stream.file)
    try:
        for record in records:
            offset = records.offset
            if offset >= end:
                return
            if offset >= start:
                yield from _read_record(record, f"{stream.path}#{offset}")
    except _DAMAGE as error:
        if start <= records.offset < end:
            yield _damaged(f"{stream.path}#{records.offset}", error)


def is_gzipped_warc(path: str) -> bool:
    return split_name(path)[1:] == (".warc", "gzip")


def read_gzipped_warc(
    path: str, file: IO[bytes], span: tuple[int, int] | None
) -> Iterator[Page | Reject | Skipped]:
    """Reads from the file as it is stored. After a damaged member it goes on with the next."""
    size = file.seek(0, io.SEEK_END)
    start, end = span or (0, size)
    position = _next_boundary(file, start, min(end, size), size)
    if position >= end:
        return
    end = _next_boundary(file, end, size, size)
    while position < end:
        member = _Member(file, position)
        try:
            for number, record in enumerate(WARCIterator(member)):
                yield from _read_record(
                    record, f"{path}#{position}{f'.{number}' if number else ''}"
                )
            position = member.finish()
        except (*_DAMAGE, InputError) as error:
            yield _damaged(f"{path}#{position}", error)
            position = next(_record_starts(file, position + 1, end), end)


def _damaged(source: str, error: Exception) -> Reject:
    cause = " ".join(str(error).split())[:80]
    return Reject(source, "", f"the WARC is damaged or cut short here ({cause}); fetch it again")


def _read_record(record: Any, source: str) -> Iterator[Page | Reject | Skipped]:
    if record.rec_type not in ("response", "resource"):
        if record.rec_type in ("revisit", "conversion", "continuation"):
            yield Skipped(source, f"WARC {record.rec_type} record")
        return
    url = (record.rec_headers.get_header("WARC-Target-URI") or "").strip("<>")
    http = record.http_headers
    if http and not http.get_statuscode().startswith("2"):
        yield Skipped(source, "HTTP error or redirect")
        return
    content_type = http.get_header("Content-Type") if http else record.content_type
    declared = content_type or record.rec_headers.get_header("WARC-Identified-Payload-Type")
    if declared and not declared.strip().lower().startswith(_HTML_TYPES):
        yield Skipped(source, "not HTML")
        return
    try:
        content = read_limited(record.content_stream(), "the page")
    except InputError as error:
        yield Reject(source, url, str(error))
        return
    if not declared and not content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        yield Skipped(source, "not HTML")
    else:
        yield Page(source, url, content, content_type)


class _Member:
    """The content of the gzip member that starts at a position."""

    def __init__(self, file: IO[bytes], position: int) -> None:
        self._file, self._position = file, position
        self._inflater = isal_zlib.decompressobj(wbits=31)

    def read(self, size: int = _BLOCK) -> bytes:
        inflater = self._inflater
        while not inflater.eof:
            stored = inflater.unconsumed_tail
            if not stored:
                self._file.seek(self._position)
                stored = self._file.read(_BLOCK // 4)
                self._position += len(stored)
            if data := inflater.decompress(stored, size):
                return data
            if not stored and not inflater.eof:
                # Not EOFError, which warcio takes for the end of the file.
                raise OSError("the file ends inside a record")
        return b""

    def tell(self) -> int:
        return 0

    def finish(self) -> int:
        """The position after the member."""
        while self.read():
            pass
        return self._position - len(self._inflater.unused_data)


def _record_starts(file: IO[bytes], start: int, end: int) -> Iterator[int]:
    """The positions where a gzip member seems to start, with a WARC record in it."""
    for block in range(start, end, _BLOCK):
        file.seek(block)
        data = file.read(min(_BLOCK, end - block) + len(_GZIP) - 1)
        at = -1
        while (at := data.find(_GZIP, at + 1)) >= 0:
            try:
                if _Member(file, block + at).read(5) == b"WARC/":
                    yield block + at
            except READ_ERRORS:
                continue


def _next_boundary(file: IO[bytes], start: int, end: int, size: int) -> int:
    """The first position from `start` where a record surely starts, else `end`.

    A crawled .warc.gz inside a record does not compress, so its members appear as they are. But
    deflate interrupts such bytes at least every 64 KB, so only true members follow on for longer.
    """
    if start == 0:
        return 0
    for candidate in _record_starts(file, start, end):
        position = candidate
        try:
            while position < min(candidate + _BLOCK, size):
                position = _Member(file, position).finish()
        except READ_ERRORS:
            continue
        return candidate
    return end
