"""Finding and opening files, local or remote, compressed or not."""

import io
import os
import posixpath
import re
import shutil
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from glob import has_magic
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit

import xxhash

from tablelink.common import common_crawl, local_folders
from tablelink.common.compression import READ_ERRORS, compress, decompress
from tablelink.common.compression import split_name as split_name
from tablelink.common.errors import InputError, StorageError, TablelinkError
from tablelink.common.local_folders import is_hidden
from tablelink.common.retries import storage_error
from tablelink.common.streams import RemoteFile, Span, Stored

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

WEB = ("http://", "https://")

_WRONG_PATH = (
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)
_BUCKET_PROTOCOLS = {"s3", "gs", "abfs"}
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "mtime"),
    *("LastModified", "Last-Modified", "updated", "created"),
)


@dataclass(frozen=True, order=True)
class InputFile:
    """`path` is absolute or a URL. `version` changes whenever the file does."""

    path: str
    size: int
    version: str
    # A local path from the name of the folder that was given; see `corpus.table_ids`.
    name: str = field(default="", compare=False)


def local_path(path: str) -> str | None:
    """The absolute path of a file on this machine, which needs no fsspec: it is slow to load."""
    path = re.sub("^file:(?://)?(?=/)", "", path)
    if "://" in path:
        return None
    return Path(os.path.expanduser(path)).absolute().as_posix()


def file_system(path: str) -> tuple["AbstractFileSystem", str]:
    """The file system of a path or URL, and the path within it."""
    import fsspec

    if path.startswith(WEB):
        from tablelink.common.http_files import HttpFileSystem

        return HttpFileSystem(), path
    options: dict[str, Any] = {"use_listings_cache": False}
    if path.startswith("s3://") and common_crawl.is_crawl_file(path):
        retries = {"mode": "adaptive", "max_attempts": common_crawl.ATTEMPTS}
        options["config_kwargs"] = {"retries": retries}
    # fsspec chains URLs with "::", which a file's name may hold too.
    plain = path if re.search("::.*://", path) else path.partition("::")[0] + "x" * ("::" in path)
    try:
        system, inner = fsspec.core.url_to_fs(plain, **options)
    except (ValueError, ImportError) as error:
        raise InputError(f"cannot open {path}: {error}") from error
    return system, inner if plain == path else system._strip_protocol(path)


def printable(path: str) -> str:
    """A path as valid UTF-8, with an escape for each byte of a name in another encoding."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def expand(patterns: Iterable[str]) -> list[InputFile]:
    """The files that paths, folders, globs, URLs and Common Crawl's lists name, each once, sorted.

    A broken link or an unreadable folder among them is listed as a file that cannot be opened.
    """
    found: dict[str, InputFile] = {}
    for pattern in patterns:
        with storage_failures("list", pattern):
            files = list(_list(pattern))
            if common_crawl.is_path_list(pattern):
                files = [file for listing in files for file in _listed_in(listing.path)]
        if not files:
            raise InputError(f"no files at {pattern}; check the path")
        for file in files:
            # A file that is listed twice keeps its longest name, whatever the order.
            key = os.path.realpath(file.path) if "/../" in file.path else file.path
            found[key] = max(found.get(key, file), file, key=lambda f: len(f.name))
    return sorted(found.values())


def _list(pattern: str) -> Iterable[InputFile]:
    if local := local_path(pattern):
        return _list_local(local)
    system, path = file_system(pattern)
    if pattern.startswith(WEB):
        urls = system.glob(path) if "*" in urlsplit(path).path else [path]
        return [_remote(url, system.info(url)) for url in urls]
    try:
        matches = {path: system.info(path)}
    except FileNotFoundError:
        # A name such as "results [2024].csv" is a file before it is a glob.
        matches = system.glob(path, detail=True) if has_magic(path) else {}
    return [
        _remote(system.unstrip_protocol(file), details)
        for name, info in matches.items()
        for file, details in (
            system.find(name, detail=True) if info["type"] == "directory" else {name: info}
        ).items()
        # A storage console marks a folder with an empty object whose name ends in a slash.
        if details["type"] == "file" and not file.endswith("/")
        if not is_hidden(file[len(posixpath.commonpath([path, file])) :])
    ]


def _list_local(path: str) -> Iterator[InputFile]:
    if os.path.lexists(path) or not has_magic(path):
        try:
            os.stat(path)
        except FileNotFoundError:
            return
        paths = local_folders.walk(path)
    else:
        paths = local_folders.glob(path)
    folder = path
    while not os.path.isdir(folder) and folder != (above := posixpath.dirname(folder)):
        folder = above
    for file in paths:
        name = posixpath.relpath(file, f"{folder}/..")
        if os.path.isfile(file):
            status = os.stat(file)
            # chmod leaves mtime alone, so an unreadable file gets a version of its own.
            version = str(status.st_mtime) if os.access(file, os.R_OK) else ""
            yield InputFile(file, status.st_size, version, name)
        elif os.path.isdir(file) or not os.path.exists(file):
            yield InputFile(file, 0, "", name)


def _remote(url: str, info: dict[str, Any]) -> InputFile:
    version = next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), "")
    return InputFile(url, info.get("size") or 0, version, url)


def _listed_in(path_list: str) -> Iterator[InputFile]:
    """A local list means the files beside it, and Common Crawl's own if it has none.

    A missing file is listed too, so that reading it gives a reject.
    """
    with open_input(path_list) as file:
        lines = file.read().decode("utf-8-sig", "replace").split()
    root = common_crawl.root_of(path_list)
    if "://" not in root and not any(os.path.exists(f"{root}/{line}") for line in lines):
        root = common_crawl.HOME
    for line in lines:
        if ".." in line.split("/") or "://" in line or line.startswith("/"):
            raise InputError(f"{path_list} lists {line[:200]}, which is no path within the crawl")
        if common_crawl.is_crawl_file(url := f"{root}/{line}"):
            yield InputFile(url, common_crawl.USUAL_SIZE, common_crawl.VERSION, url)
            continue
        files: list[InputFile] = []
        with suppress(FileNotFoundError):
            files += _list(url)
        yield from files or [InputFile(url, 0, "", url)]


@contextmanager
def open_raw(path: str, span: Span = None) -> Iterator[IO[bytes]]:
    """A file's bytes as stored. A missing or damaged file is an InputError that names it.

    Of a remote file, little is fetched outside `span`, the range that the caller means to read.
    """
    with ExitStack() as stack:
        with storage_failures("read", path):
            file = _open_stored(path, span, stack)
            stack.callback(file.close)
        try:
            yield io.BufferedReader(Stored(path, file), 1 << 14)
        except READ_ERRORS as error:
            cause = f"it is damaged or cut short ({error})"
            raise InputError(f"cannot read {printable(path)}: {cause}") from error


def _open_stored(path: str, span: Span, stack: ExitStack) -> IO[bytes] | RemoteFile:
    if path.startswith(WEB):
        from tablelink.common.http_files import open_url

        return open_url(path, span)
    if local := local_path(path):
        return open(local, "rb", buffering=0)
    system, inner = file_system(path)
    # fsspec's own cache would read 50 MB ahead of each read.
    file = stack.enter_context(system.open(inner, "rb", cache_type="none"))
    return RemoteFile(partial(_read_range, file), file.seek(0, io.SEEK_END), span)


def _read_range(file: IO[bytes], start: int, stop: int) -> Generator[bytes, None, None]:
    file.seek(start)
    yield file.read(stop - start)


@contextmanager
def open_input(path: str) -> Iterator[io.BufferedReader]:
    """A file's bytes, decompressed."""
    with open_raw(path) as file:
        yield decompress(file, path)


@contextmanager
def open_output(path: str) -> Iterator[IO[bytes]]:
    """A file to write, compressed as its name says, which appears only once it is complete.

    It replaces whatever is there. For a path that a user named, see `outputs.open_result`.
    """
    local = local_path(path)
    with (
        storage_failures("write", path),
        _write_local(local) if local else _write_remote(path) as stored,
        compress(stored, path) as file,
    ):
        yield file


@contextmanager
def _write_local(path: str) -> Iterator[IO[bytes]]:
    if is_stream(path):
        with open(path, "ab") as file:
            yield file
        return
    # A link stays, and the file that it leads to is replaced.
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(_unfinished_name(target.name))
    try:
        with unfinished.open("wb") as file:
            with suppress(OSError):
                shutil.copymode(target, unfinished)
            yield file
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def _write_remote(url: str) -> Iterator[IO[bytes]]:
    system, target = file_system(url)
    folder, name = posixpath.split(target)
    make_folder(system, folder)
    unfinished = posixpath.join(folder, _unfinished_name(name))
    try:
        with system.open(unfinished, "wb") as file:
            yield file
        system.cp_file(unfinished, target)
    finally:
        if system.exists(unfinished):
            system.rm_file(unfinished)


def _unfinished_name(name: str) -> str:
    """Hidden, and short enough however long the name is."""
    return f".{xxhash.xxh3_64_hexdigest(os.fsencode(name))}.partial"


def is_stream(path: str) -> bool:
    """Whether a path is a pipe or a device, which is written to and never replaced."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def make_folder(system: "AbstractFileSystem", path: str) -> None:
    """Makes a folder and those above it, but never a bucket: a missing one is a typing error."""
    if _BUCKET_PROTOCOLS.isdisjoint(system.protocol):
        system.makedirs(path, exist_ok=True)
    elif not system.exists(bucket := path.split("/")[0]):
        raise InputError(f"there is no bucket {bucket} that you may use; check its name")


@contextmanager
def storage_failures(verb: str, path: str) -> Iterator[None]:
    """Turns what a disk or a storage client raises into one line that names the path."""
    try:
        yield
    except (BrokenPipeError, TablelinkError):
        raise
    except Exception as error:
        if storage_error(error) is not error:
            raise
        kind = InputError if isinstance(error, _WRONG_PATH) else StorageError
        raise kind(f"cannot {verb} {printable(path)}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file; check the path"
    if type(error).__name__ in ("NoCredentialsError", "DefaultCredentialsError"):
        return "no credentials were found; set them up as for the storage's own tools"
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return cause[0].lower() + cause[1:]
