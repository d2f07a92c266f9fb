"""The formats that hold tables. A new format is one reader and one line of READERS."""

import io
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO

from tablelink.corpus.delimited import WORKBOOKS
from tablelink.corpus.errors import InputError
from tablelink.corpus.files import READ_ERRORS, decompress, is_hidden, open_raw, peek, split_name
from tablelink.corpus.html import page_tables, read_html
from tablelink.corpus.json_tables import read_json
from tablelink.corpus.sheets import read_csv, read_parquet, read_workbook
from tablelink.corpus.table import Page, PageRead, ReadOptions, Reject, Skipped, Stream, Table
from tablelink.corpus.warc import is_gzipped_warc, read_gzipped_warc, read_warc

Item = Table | Page | Reject | Skipped
Span = tuple[int, int] | None

_JSON_LINES = (".jsonl", ".ndjson")
_MAX_ARCHIVE_DEPTH = 3


def read_tar(stream: Stream) -> Iterator[Item]:
    with tarfile.open(fileobj=stream.file, mode="r|", errors="replace") as archive:
        while member := archive.next():
            # A stream never goes back, and a crawl has millions of members to remember.
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and (file := archive.extractfile(member)):
                yield from _read_member(stream.path, member.name, file)


def read_zip(stream: Stream) -> Iterator[Item]:
    with zipfile.ZipFile(stream.file) as archive:
        for member in archive.infolist():
            if member.flag_bits & 1:
                yield Reject(f"{stream.path}!/{member.filename}", "", "encrypted; unpack it first")
            elif not member.is_dir():
                yield from _read_member(stream.path, member.filename, archive.open(member))


READERS: dict[tuple[str, ...], Callable[[Stream], Iterator[Item]]] = {
    (".html", ".htm", ".xhtml", ".shtml"): read_html,
    (".warc",): read_warc,
    (".json", *_JSON_LINES): read_json,
    (".csv", ".tsv", ".tab"): read_csv,
    WORKBOOKS: read_workbook,
    (".parquet",): read_parquet,
    (".tar",): read_tar,
    (".zip",): read_zip,
}
# For names that give no format, such as a saved "index.php?id=3".
_SIGNATURES = {
    (b"<!doctype html", b"<html", b"<head", b"<body", b"<table"): read_html,
    (b"warc/",): read_warc,
}


def can_split(path: str) -> bool:
    """Whether byte ranges of a file can be read apart."""
    _, extension, compression = split_name(path)
    return is_gzipped_warc(path) or (not compression and extension in (".warc", *_JSON_LINES))


def read_tables(
    path: str, options: ReadOptions | None = None, span: Span = None, name: str = ""
) -> Iterator[Table | Reject | Skipped | PageRead]:
    """The tables of a file. What is wrong with its content comes as Rejects, and is never raised.

    Spans that cover a file without overlap give each of its records exactly once. `name` is
    `InputFile.name`.
    """
    for item in read_items(path, span):
        if isinstance(item, Page):
            page = replace(item, name=item.source.replace(path, name or path, 1))
            yield from page_tables(page, options or ReadOptions())
        else:
            yield item


def read_pages(path: str, span: Span = None) -> Iterator[Page | Reject | Skipped]:
    """The unparsed pages of an HTML file, a WARC, an Enterprise dump or an archive of those."""
    for item in read_items(path, span):
        yield Skipped(item.source, "a table, not a page") if isinstance(item, Table) else item


def read_items(path: str, span: Span = None) -> Iterator[Item]:
    with open_raw(path) as file:
        if is_gzipped_warc(path):
            yield from read_gzipped_warc(path, file, span)
        else:
            yield from _read_file(path, file, span)


def _read_member(archive: str, name: str, file: IO[bytes]) -> Iterator[Item]:
    path = f"{archive}!/{name.removeprefix('./')}"
    if path.count("!/") > _MAX_ARCHIVE_DEPTH:
        yield Reject(path, "", f"inside more than {_MAX_ARCHIVE_DEPTH} archives; unpack it first")
    elif not is_hidden(name):
        yield from _read_file(path, peek(file, 0)[1], None)


def _read_file(path: str, stored: IO[bytes], span: Span) -> Iterator[Item]:
    extension = split_name(path)[1]
    reader = next((read for known, read in READERS.items() if extension in known), None)
    try:
        file: io.BufferedReader = decompress(stored, path)
        head = file.peek(256)[:256].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
        # Web sites often serve an HTML table as .xls.
        if reader in (None, read_workbook):
            reader = next(
                (r for starts, r in _SIGNATURES.items() if head.startswith(starts)), reader
            )
        if reader is None:
            yield Skipped(path, f"unknown format ({extension or 'no extension'})")
        elif not file.peek(1):
            yield Skipped(path, "empty file")
        else:
            yield from reader(Stream(path, file, span))
    except InputError as error:
        yield Reject(path, "", str(error))
    except (*READ_ERRORS, tarfile.TarError, zipfile.BadZipFile, NotImplementedError) as error:
        yield Reject(path, "", f"the file is damaged or cut short ({error}); fetch it again")
