"""Writing to a path that a user named, without replacing what tablelink did not write."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import IO, Any

from tablelink.common.errors import InputError
from tablelink.common.files import (
    WEB,
    InputFile,
    decompress,
    file_system,
    is_hidden,
    is_stream,
    local_path,
    open_output,
    open_raw,
    split_name,
    storage_failures,
)
from tablelink.common.streams import checksum_of

_SPREADSHEETS = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
_HEAD_BYTES = 1 << 16
_MAX_LINE_BYTES = 128 << 20


@contextmanager
def open_result(
    path: str,
    inputs: Iterable[str] = (),
    signature: bytes | None = None,
    record: dict[str, Any] | None = None,
) -> Iterator[IO[bytes]]:
    """A file to write, as `open_output` gives it, once `check_result` has passed.

    `record` goes into the receipt, as it is when the file is complete.
    """
    check_result(path, inputs, signature)
    with open_output(path) as file:
        yield file
    if signature is None and not is_stream(path):
        with open_output(_receipt(path)) as receipt:
            receipt.write(_checksum(path) + (json.dumps(record).encode() if record else b""))


def has_receipt(path: str) -> bool:
    with storage_failures("read", path):
        return not path.startswith(WEB) and _kind(_receipt(path)) == "file"


def read_record(path: str) -> dict[str, Any]:
    """The record in a file's receipt, if any, even if the file has changed since."""
    if not has_receipt(path):
        return {}
    with open_raw(_receipt(path)) as receipt:
        try:
            return dict(json.loads(receipt.read().partition(b"\n")[2] or "{}"))
        except (ValueError, TypeError) as error:
            raise InputError(f"{_receipt(path)} is damaged; delete it") from error


def check_result(path: str, inputs: Iterable[str] = (), signature: bytes | None = None) -> None:
    """Raises unless the path is free, an empty file, a pipe, or the command's earlier result.

    `signature` is a regular expression that is found at the start of every such result: in its
    first 64 KB, up to the end of a line. A format that cannot say who wrote it has none. It gets
    a hidden receipt with its checksum instead, and so is also kept once the user has edited it.
    """
    with storage_failures("write", path):
        if is_stream(path) or not (kind := _kind(path)):
            return
        if kind == "directory":
            raise InputError(f"{path} is a folder; give the name of a file")
        if any(is_same_file(path, other) for other in inputs):
            raise InputError(f"{path} is also an input; write the output somewhere else")
        if kind != "empty" and not is_own(path, signature):
            changed = " as it is now" if signature is None else ""
            raise InputError(
                f"{path} exists, and this command did not write it{changed}; "
                "choose another name or delete it"
            )


def check_result_folder(path: str, names: Collection[str]) -> None:
    """Raises unless the folder is missing, or holds nothing but hidden files and these names."""
    system, inner = file_system(path)
    with storage_failures("write", path):
        if system.isfile(inner):
            raise InputError(f"{path} is a file; give the name of a folder")
        listing = system.ls(inner, detail=False) if system.isdir(inner) else []
    # A storage console marks a folder with an empty object of the folder's own name.
    present = {posixpath.basename(name) for name in listing if name.rstrip("/") != inner}
    if others := sorted(name for name in present if name not in names and not is_hidden(name)):
        raise InputError(f"{path} holds other files, such as {others[0]}; choose an empty folder")


def is_own(path: str, signature: bytes | None = None) -> bool:
    """Whether a file is an earlier result of `open_result` with this signature."""
    if is_stream(path):
        return False
    try:
        if signature is None:
            with open_raw(_receipt(path)) as receipt:
                return receipt.read(_HEAD_BYTES).startswith(_checksum(path))
        with open_raw(path) as stored:
            file = decompress(stored, path)
            head = file.read(_HEAD_BYTES) + file.readline(_MAX_LINE_BYTES)
    except InputError:
        return False
    return not head or re.search(signature, head) is not None


def results_among(files: Iterable[InputFile]) -> set[str]:
    """The paths of the spreadsheets that `export` and `match` wrote, which are not to be linked."""
    folders = defaultdict(list)
    for file in files:
        if split_name(file.path)[1] in _SPREADSHEETS and not file.path.startswith(WEB):
            folders[posixpath.dirname(file.path)].append(file.path)
    found = set()
    for folder, paths in folders.items():
        system, inner = file_system(folder)
        with storage_failures("list", folder):
            names = set(map(posixpath.basename, system.ls(inner, detail=False)))
        for path in paths:
            is_listed = posixpath.basename(_receipt(path)) in names
            if split_name(path)[0].endswith(".linked") or (is_listed and is_own(path)):
                found.add(path)
    return found


def is_same_file(one: str, other: str) -> bool:
    """Whether two paths or URLs lead to one file, through whatever links."""
    first, second = local_path(one), local_path(other)
    if first and second:
        return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
    urls = (system.unstrip_protocol(inner) for system, inner in map(file_system, (one, other)))
    return not (first or second) and len(set(urls)) == 1


def _kind(path: str) -> str:
    """Says "directory", "file" or "empty", or nothing where there is none."""
    try:
        if local := local_path(path):
            kind, size = "directory" if os.path.isdir(local) else "file", os.path.getsize(local)
        else:
            system, inner = file_system(path)
            kind, size = itemgetter("type", "size")(system.info(inner))
    except FileNotFoundError:
        return ""
    return kind if size or kind == "directory" else "empty"


def _receipt(path: str) -> str:
    name = os.path.basename(path)
    return f"{path.removesuffix(name)}.{name}.tablelink"


def _checksum(path: str) -> bytes:
    with open_raw(path) as file:
        return f"xxh3-128 {checksum_of(file)}\n".encode()
