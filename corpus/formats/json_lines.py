"""The values in a JSON Lines file, or in a JSON file that holds one value or a list of them."""

import codecs
import io
import sys
from collections.abc import Iterator
from typing import IO, Any

import orjson

from tablelink.common.decoding import encoding_of
from tablelink.common.errors import InputError
from tablelink.common.streams import peek
from tablelink.corpus.limits import MAX_CELLS, MAX_LINE_BYTES, check_cells, read_limited, too_large
from tablelink.corpus.table import Reject, Stream, encoding_note


def read_values(stream: Stream, split: bool = True) -> Iterator[tuple[str, Any] | Reject]:
    """Each value with its source, which is the path and the byte at which its line starts.

    Unless `split`, a file that is one list is one value.
    """
    start, end = stream.span or (0, sys.maxsize)
    head, file = peek(stream.file, 1 << 16)
    if b"\0" in head[:8] or (b"\r{" in head and b"\n" not in head):
        # UTF-16, UTF-32 or old Mac line ends, where lines cannot be found byte by byte.
        if start == 0:
            content = read_limited(file, "a file that is not UTF-8 with line feeds")
            text = content.decode(encoding_of(head), "replace").replace("\r", "\n")
            if "\0" in text:
                raise InputError("it is binary data, not JSON")
            yield from read_values(Stream(stream.path, io.BytesIO(text.encode())), split)
    elif _is_one_document(head.removeprefix(codecs.BOM_UTF8)):
        if start == 0:
            content = read_limited(file, "the file", MAX_LINE_BYTES)
            yield from _read_document(stream, content, split)
    elif start == 0:
        yield from _read_lines(stream, file, 0, end)
    else:
        stream.file.seek(start - 1)
        yield from _read_lines(stream, stream.file, start - 1 + _skip_line(stream.file), end)


def fields_of(value: Any) -> dict[str, Any]:
    """An object's fields by their lower-case names. Any other value has none."""
    return {key.lower(): field for key, field in value.items()} if isinstance(value, dict) else {}


def _is_one_document(head: bytes) -> bool:
    """Whether a file starts as a list does, or as an object spread over lines."""
    first, _, rest = head.lstrip().partition(b"\n")
    if first.startswith(b"["):
        return not (first.rstrip().endswith(b"]") and rest.lstrip().startswith((b"[", b"{")))
    # A line that was cut short is followed by another object.
    return (
        bool(rest.strip())
        and not first.rstrip().endswith(b"}")
        and not rest.lstrip().startswith(b"{")
    )


def _read_document(
    stream: Stream, content: bytes, split: bool
) -> Iterator[tuple[str, Any] | Reject]:
    try:
        value = _parse(content, stream)
    except InputError as error:
        yield Reject(
            stream.path, "", f"{error}; JSON Lines has one whole table on each line", damaged=True
        )
        return
    for number, item in enumerate(value if split and isinstance(value, list) else [value]):
        yield f"{stream.path}#{number}", item


def _read_lines(
    stream: Stream, file: IO[bytes], position: int, end: int
) -> Iterator[tuple[str, Any] | Reject]:
    blank = 0
    while position < end and (line := file.readline(MAX_LINE_BYTES + 1)):
        source = f"{stream.path}#{position}"
        position += len(line)
        if len(line) > MAX_LINE_BYTES:
            position += 0 if line.endswith(b"\n") else _skip_line(file)
            yield Reject(source, "", str(too_large("the line", MAX_LINE_BYTES)))
        elif not line.removeprefix(codecs.BOM_UTF8).strip():
            blank += 1
            if blank > MAX_CELLS:
                raise InputError(f"more than the limit of {MAX_CELLS:,} empty lines")
        else:
            try:
                yield source, _parse(line, stream)
            except InputError as error:
                # A last line without its end is where the file was cut.
                yield Reject(source, "", str(error), damaged=not line.endswith(b"\n"))


def _parse(content: bytes, stream: Stream) -> Any:
    if len(content) > MAX_CELLS:
        # Parsed, a long line of tiny values would take thirty times its size.
        check_cells(max(content.count(b"[") + content.count(b"{"), content.count(b",") // 3))
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # The standard says UTF-8, but Web Data Commons files are often in their page's encoding.
        encoding = stream.options.encoding or encoding_of(content)
        text = content.decode(encoding, "replace")
        if not stream.options.encoding:
            stream.notes.update(encoding_note(encoding, text.split('"')))
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg} at character {error.pos + 1}") from error


def _skip_line(file: IO[bytes]) -> int:
    skipped = 0
    while piece := file.readline(1 << 20):
        skipped += len(piece)
        if piece.endswith(b"\n"):
            break
    return skipped
