"""The formats that hold tables. A new format is one reader and one line of READERS."""

import os
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from tablelink.common.common_crawl import is_crawl_file
from tablelink.common.errors import DamagedInput, InputError, StorageError
from tablelink.common.files import (
    READ_ERRORS,
    WEB,
    decompress,
    open_raw,
    printable,
    split_name,
    storage_failures,
)
from tablelink.common.streams import Span, peek
from tablelink.corpus.formats.archives import ARCHIVES
from tablelink.corpus.formats.delimited import WORKBOOKS
from tablelink.corpus.formats.json_tables import read_json
from tablelink.corpus.formats.markdown import read_markdown
from tablelink.corpus.formats.sheets import read_csv, read_parquet, read_plain_list, read_workbook
from tablelink.corpus.formats.warc import is_gzipped_warc, read_gzipped_warc, read_warc
from tablelink.corpus.html.page import page_tables, read_html
from tablelink.corpus.table import (
    EMPTY_FILE,
    Page,
    PageRead,
    ReadOptions,
    Reject,
    Skipped,
    Stream,
    Table,
)
from tablelink.corpus.table_ids import StreamNames

Item = Table | Page | Reject | Skipped
T = TypeVar("T")
# By file extension.
Readers = Mapping[tuple[str, ...], Callable[[Stream], Iterator[T]]]

_JSON_LINES = (".jsonl", ".ndjson")
_HTML = (".html", ".htm", ".xhtml", ".shtml")
_MAX_ARCHIVE_DEPTH = 3
_HEAD_BYTES = 4096
_BLANK = b"\xef\xbb\xbf \t\r\n"
_DAMAGE: tuple[type[Exception], ...] = (*READ_ERRORS, tarfile.TarError, zipfile.BadZipFile)

READERS: Readers[Item] = {
    _HTML: read_html,
    (".md", ".markdown"): read_markdown,
    (".warc",): read_warc,
    (".json", *_JSON_LINES): read_json,
    (".csv", ".tsv", ".tab"): read_csv,
    (".txt",): read_plain_list,
    WORKBOOKS: read_workbook,
    (".parquet",): read_parquet,
}
# For names that give no format, such as a saved "index.php?id=3".
_SIGNATURES = {
    (b"<!doctype html", b"<html", b"<head", b"<body", b"<table"): ".html",
    (b"warc/1.", b"warc/0."): ".warc",
}


class Unopened(Reject):
    """A file that is missing or forbidden, which says nothing about its content."""


def is_crawl(path: str) -> bool:
    """Whether its name says that it holds nothing but web pages."""
    return split_name(path)[1] in (*_HTML, ".warc")


def can_split(path: str) -> bool:
    """Whether byte ranges of a file can be read apart, without fetching what lies before them."""
    _, extension, compression = split_name(path)
    plain = _JSON_LINES if "://" in path else (".warc", *_JSON_LINES)
    if not is_gzipped_warc(path) and (compression or extension not in plain):
        return False
    if path.startswith(WEB):
        from tablelink.common.http_files import serves_ranges

        with storage_failures("read", path):
            return serves_ranges(path)
    return True


def read_tables(
    path: str, options: ReadOptions | None = None, span: Span = None, name: str = ""
) -> Iterator[Table | Reject | Skipped | PageRead]:
    """The tables of a file. What is wrong with it comes as Rejects, and is never raised.

    Spans that cover a file without overlap give each of its records exactly once. `name` is from
    `table_ids.with_table_names`.
    """
    for item in read_items(path, span, name, options):
        if isinstance(item, Page):
            yield from page_tables(item, options or ReadOptions())
        else:
            yield item


def read_pages(path: str, span: Span = None) -> Iterator[Page | Reject | Skipped]:
    """The unparsed pages of an HTML file, a WARC, an Enterprise dump or an archive of those."""
    for item in read_items(path, span):
        yield Skipped(item.source, "a table, not a page") if isinstance(item, Table) else item


def read_items(
    path: str, span: Span = None, name: str = "", options: ReadOptions | None = None
) -> Iterator[Item]:
    """The tables of a file, with its pages still unparsed."""
    return read_with(READERS, path, span, name, options)


def read_with(
    readers: Readers[T],
    path: str,
    span: Span = None,
    name: str = "",
    options: ReadOptions | None = None,
) -> Iterator[T | Page | Reject | Skipped]:
    """What the readers find in a file, or in the members of an archive."""
    source = printable(path)
    known = {suffix: reader for suffixes, reader in readers.items() for suffix in suffixes}
    try:
        with open_raw(path, span) as file:
            if is_gzipped_warc(path):
                yield from read_gzipped_warc(source, file, span)
            else:
                stream = Stream(source, file, span, printable(name), options or ReadOptions())
                yield from _read_file(known, stream, StreamNames(source, stream.name), 0)
    except InputError as error:
        cause = error.__cause__
        # A server that refuses one file of a job is likely to refuse them all.
        if isinstance(cause, PermissionError) and (path.startswith(WEB) or is_crawl_file(path)):
            raise StorageError(str(error)) from cause
        if isinstance(cause, PermissionError | FileNotFoundError):
            place = f"{source}#{span[0]}" if span and span[0] else source
            yield Unopened(place, "", _why_unreadable(path, error), damaged=True)
        elif span is None or span[0] == 0:
            yield Reject(source, "", _why_unreadable(path, error), damaged=True)


def _why_unreadable(path: str, error: InputError) -> str:
    if os.path.isdir(path):
        return "the folder cannot be read; check its permissions"
    if os.path.islink(path) and not os.path.exists(path):
        return f"it is a link to {printable(os.readlink(path))}, which cannot be reached"
    return str(error)


def _read_file(
    known: Mapping[str, Callable[[Stream], Iterator[T]]],
    stored: Stream,
    names: StreamNames,
    depth: int,
) -> Iterator[T | Reject | Skipped]:
    path, extension = stored.path, split_name(stored.path)[1]
    try:
        file = decompress(stored.file, path)
        # One range of a file is not worth fetching its start for.
        start = b"?" if stored.span else file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        head = start.lstrip(_BLANK).lower()
        # Web sites often serve an HTML table as .xls.
        if extension not in known or extension in (".txt", *WORKBOOKS):
            extension = next((e for s, e in _SIGNATURES.items() if head.startswith(s)), extension)
        if not head:
            start, file = peek(file, _HEAD_BYTES)
        if not start.strip(_BLANK) and len(start) < _HEAD_BYTES:
            yield Skipped(path, EMPTY_FILE)
        elif extension in known:
            yield from known[extension](replace(stored, file=file, name=names.of(path)))
        elif extension not in ARCHIVES:
            yield Skipped(path, f"unknown format ({extension or 'no extension'})")
        elif depth == _MAX_ARCHIVE_DEPTH:
            raise InputError(f"an archive inside {depth} others; unpack it first")
        else:
            # By hash, as a crawl has millions of members.
            seen: Counter[int] = Counter()
            for name, member in ARCHIVES[extension](file):
                seen[key := hash(name)] += 1
                source = f"{path}!{seen[key] if seen[key] > 1 else ''}/{name}"
                if isinstance(member, Reject | Skipped):
                    yield replace(member, source=source)
                else:
                    inner = Stream(source, member, options=stored.options)
                    yield from _read_file(known, inner, names, depth + 1)
    except InputError as error:
        yield Reject(path, "", str(error), isinstance(error, DamagedInput))
    except _DAMAGE as error:
        yield Reject(path, "", f"the file is damaged or cut short ({error}); fetch it again", True)
