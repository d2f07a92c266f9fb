"""The page in one WARC record, as a browser would have received it."""

import contextlib
import re
import zlib

from tablelink.common.errors import InputError
from tablelink.corpus.formats.warc_framing import Record, named_fields
from tablelink.corpus.limits import MAX_PAGE_BYTES, read_limited, too_large
from tablelink.corpus.table import Page, Reject, Skipped

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_ARROW_CODECS = {"br": "brotli", "zstd": "zstd"}
_HEAD_BYTES = 1 << 20
# Where Common Crawl cut pages. Until 2019 it often left out WARC-Truncated.
_CRAWLERS_LIMIT = 1 << 20
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_STATUS = re.compile(rb"\s*HTTP/\S+\s+(\d+)[^\n]*", re.IGNORECASE)
_HEADER_END = re.compile(rb"\n\r?\n|\Z")
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")


def read_record(record: Record, source: str) -> list[Page | Reject | Skipped]:
    """Nothing for a request or the crawler's own notes, else one item."""
    if record.fault:
        return [damaged(source, record.fault)]
    kind = record.fields.get("warc-type", "").lower()
    if kind in ("revisit", "conversion", "continuation"):
        return [Skipped(source, f"WARC {kind} record")]
    if kind not in ("response", "resource"):
        return []
    url = record.fields.get("warc-target-uri", "").strip("<>").replace(" ", "%20")
    is_too_large, content = record.left > MAX_PAGE_BYTES, record.read(_HEAD_BYTES)
    http: dict[str, str] = {}
    content_type = record.fields.get("content-type")
    if kind == "response" and url.lower().startswith(("http:", "https:")):
        content_type = None
        if status := _STATUS.match(content):
            if not status[1].startswith(b"2"):
                return [Skipped(source, "HTTP error or redirect")]
            end = next(_HEADER_END.finditer(content, status.end()))
            http = named_fields([content[status.end() : end.start()]])
            content, content_type = content[end.end() :], http.get("content-type")
    declared = content_type or record.fields.get("warc-identified-payload-type")
    if declared and not declared.lower().startswith(_HTML_TYPES):
        return [Skipped(source, "not HTML")]
    try:
        if is_too_large:
            raise too_large("the page")
        content, is_whole = _body(content + record.read(record.left), http)
    except InputError as error:
        return [Reject(source, url, str(error))]
    if not declared and not _is_markup(content):
        return [Skipped(source, "not HTML")]
    is_cut = "warc-truncated" in record.fields or not is_whole or len(content) == _CRAWLERS_LIMIT
    date = _DATE.match(record.fields.get("warc-date", ""))
    return [Page(source, url, content, content_type, date=date[0] if date else "", is_cut=is_cut)]


def damaged(source: str, cause: object) -> Reject:
    cause = " ".join(str(cause).split())[:80]
    reason = f"the WARC is damaged or cut short here ({cause}); fetch it again"
    return Reject(source, "", reason, damaged=True)


def _is_markup(content: bytes) -> bool:
    return content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")


def _body(content: bytes, http: dict[str, str]) -> tuple[bytes, bool]:
    """The decoded body, and whether it is as long as HTTP's own framing says."""
    length = http.get("content-length", "")[:20]
    is_whole = not length.isdecimal() or len(content) >= int(length)
    if "chunked" in http.get("transfer-encoding", "").lower():
        content, is_whole = _join_chunks(content)
    encoding = http.get("content-encoding", "").lower()
    # Some crawlers store the body decoded and keep the header.
    if _is_markup(content):
        return content, is_whole
    if encoding in ("gzip", "x-gzip", "deflate"):
        return _inflate(content)
    if encoding in _ARROW_CODECS:
        content = _decode(content, _ARROW_CODECS[encoding])
    return content, is_whole


def _join_chunks(content: bytes) -> tuple[bytes, bool]:
    """What is not in chunks after all is kept as it is."""
    chunks: list[bytes] = []
    position = 0
    while size := _CHUNK_SIZE.match(content, position):
        if not (length := int(size[1], 16)):
            return b"".join(chunks), True
        position = size.end() + length
        chunks.append(content[size.end() : position])
    return b"".join([*chunks, content[position:]]), not chunks


def _inflate(content: bytes) -> tuple[bytes, bool]:
    """As much as there is, for crawlers cut long bodies short."""
    # With a gzip or zlib header, then without one, as some servers send "deflate".
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
        with contextlib.suppress(zlib.error):
            inflater = zlib.decompressobj(window)
            inflated = inflater.decompress(content, MAX_PAGE_BYTES + 1)
            if len(inflated) > MAX_PAGE_BYTES:
                raise too_large("the page")
            return inflated, inflater.eof
    raise InputError("the page's compressed body is damaged")


def _decode(content: bytes, codec: str) -> bytes:
    import pyarrow as pa

    try:
        return read_limited(pa.CompressedInputStream(pa.BufferReader(content), codec), "the page")
    except OSError as error:
        raise InputError("the page's compressed body is damaged") from error
