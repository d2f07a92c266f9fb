"""Built indexes and verified copies of remote files, shared by the processes of one machine."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import fsspec
import xxhash
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from tablelink.common.errors import KbError, TablelinkError
from tablelink.common.files import storage_failures
from tablelink.common.streams import checksum_of

_CHUNK = 1 << 20
_UNUSED_SECONDS = 30 * 24 * 3600
_CLOCK_TICK_SECONDS = 2
# Beside each entry: the version that it holds, in a file whose date is that of its last use.
_STAMP = ".version"


def cache_folder() -> Path:
    """$TABLELINK_CACHE, else the user's cache folder. It is made if need be."""
    given = os.environ.get("TABLELINK_CACHE")
    folder = Path(given or user_cache_path("tablelink"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if folder.is_dir() and os.access(folder, os.W_OK):
        return folder
    if not given and hasattr(os, "getuid"):
        # A container's user often has no home. Others can write beside this folder, but not in it.
        spare = Path(tempfile.gettempdir(), f"tablelink-{os.getuid()}")
        with suppress(OSError):
            spare.mkdir(mode=0o700, exist_ok=True)
            if spare.lstat().st_uid == os.getuid():
                return spare
    raise KbError(f"cannot write the cache {folder}; set TABLELINK_CACHE to another folder")


def cached_folder(kind: str, key: str, version: str, build: Callable[[str], None]) -> str:
    """The one folder for `key`. Of several processes one calls `build`, if `version` is new."""
    entry = _entry(kind, _digest(key))
    stamp = entry.with_suffix(_STAMP)
    with storage_failures("write", str(entry)), FileLock(entry.with_suffix(".lock")):
        if not (entry.is_dir() and stamp.exists() and stamp.read_text() == _digest(version)):
            # A build that is killed leaves no version, and is done again.
            stamp.write_text("")
            _remove_unused(entry.parent)
            build(str(entry))
            stamp.write_text(_digest(version))
        stamp.touch()
    return str(entry)


def _digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(text.encode(errors="backslashreplace"))


def _entry(kind: str, name: str) -> Path:
    folder = cache_folder() / kind
    with storage_failures("write", str(folder)):
        folder.mkdir(exist_ok=True)
    return folder / name


def _remove_unused(folder: Path) -> None:
    for stamp in folder.glob(f"*{_STAMP}"):
        with suppress(OSError, Timeout):
            if time.time() - stamp.stat().st_mtime < _UNUSED_SECONDS:
                continue
            with FileLock(stamp.with_suffix(".lock"), blocking=False):
                stamp.write_text("")
                entry = stamp.with_suffix("")
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
                stamp.unlink()


def checksum(path: str | Path) -> str:
    with fsspec.open(str(path), "rb", expand=False) as file:
        return checksum_of(file)


def first_damaged(folder: str, checksums: Mapping[str, str], again: bool) -> str | None:
    """Which of a folder's local files is missing or lacks its checksum, if any.

    Files that have passed are not read again while their inodes and times stay the same, unless
    `again` is set.
    """
    try:
        found = [os.stat(path) for path in checksums]
        # Unlike mtime, ctime cannot be set back.
        state = repr((checksums, [(f.st_ino, f.st_mtime_ns, f.st_ctime_ns) for f in found]))
        # A second write within one tick of the file system's clock would not show.
        is_settled = all(time.time() - file.st_ctime > _CLOCK_TICK_SECONDS for file in found)
        if not again and _noted(folder) == _digest(state):
            return None
        damaged = next((path for path, own in checksums.items() if checksum(path) != own), None)
    except FileNotFoundError as error:
        return str(error.filename)
    with suppress(OSError, TablelinkError):
        note = _entry("sound", _digest(folder)).with_suffix(_STAMP)
        _remove_unused(note.parent)
        note.write_text(_digest(state) if is_settled and not damaged else "")
    return damaged


def _noted(folder: str) -> str:
    # An index must also open where there is no usable cache.
    with suppress(OSError, ValueError, TablelinkError):
        return _entry("sound", _digest(folder)).with_suffix(_STAMP).read_text()
    return ""


def fetch(url: str, expected: str) -> Path:
    """A local copy of `url` with the checksum `expected`. A damaged copy is fetched again."""
    if not expected.isalnum():
        raise KbError(f"{url} is listed with an invalid checksum; build the index again")
    copy = _entry("files", expected)
    with FileLock(copy.with_suffix(".lock")):
        if not copy.exists() or checksum(copy) != expected:
            _remove_unused(copy.parent)
            _download(url, expected, copy)
        copy.with_suffix(_STAMP).touch()
    return copy


def _download(url: str, expected: str, copy: Path) -> None:
    # Renaming leaves the old copy whole for any process that still has it mapped.
    partial = copy.with_suffix(".part")
    try:
        with fsspec.open(url, "rb", expand=False) as source, partial.open("wb") as target:
            shutil.copyfileobj(source, target, _CHUNK)
        if checksum(partial) != expected:
            raise KbError(f"{url} does not match its checksum; copy or build the index again")
        partial.replace(copy)
    finally:
        partial.unlink(missing_ok=True)
