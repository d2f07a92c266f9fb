"""An index on disk: immutable, checksummed arrays and the JSON file that lists them."""

import json
import posixpath
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import xxhash
from fsspec.implementations.local import LocalFileSystem

from tablelink.common.cache import fetch, first_damaged
from tablelink.common.errors import JobFailed, KbError, TablelinkError
from tablelink.common.files import file_system, open_output, storage_failures
from tablelink.common.ragged import Ragged

FORMAT = 2
_LEAST_MAPPED = 1 << 18
CONTENTS = "index.json"
# Starts the names of the arrays that only a later build reads.
SOURCE_PREFIX = "source."
_ARRAY_FILE = re.compile(r"[\w.]+-[0-9a-f]{12}\.npy(\.partial)?")
_REBUILD = "build it again with `tablelink kb build`"


def is_index(path: str) -> bool:
    filesystem, root = file_system(path)
    with storage_failures("read", path):
        return bool(filesystem.isfile(f"{root}/{CONTENTS}"))


def is_array_file(name: str) -> bool:
    return bool(_ARRAY_FILE.fullmatch(name))


def file_name(array: str, digest: str) -> str:
    return f"{array}-{digest[:12]}.npy"


def save_array(array: np.ndarray, write: Callable[[bytes], object]) -> None:
    """Passes the bytes of an array's .npy file to `write`, a few megabytes at a time."""
    np.save(SimpleNamespace(write=write), array, allow_pickle=False)


def list_files(path: str) -> dict[str, int]:
    """The size of each file in a folder, by its name."""
    filesystem, root = file_system(path)
    with storage_failures("list", path):
        listing = filesystem.ls(root, detail=True) if filesystem.exists(root) else []
    # A storage console marks a folder with an empty object of the folder's own name.
    files = [file for file in listing if file["name"].rstrip("/") != root or file["size"]]
    return {posixpath.basename(file["name"]): file["size"] for file in files}


class Store:
    """The arrays of an index of any known format. `upgrade.open_store` gives the current one."""

    def __init__(self, path: str) -> None:
        self.path = self._folder = path
        self._filesystem, self._root = file_system(path)
        self._is_local = isinstance(self._filesystem, LocalFileSystem)
        self._arrays: dict[str, np.ndarray] = {}
        self._text = self._read_contents()
        try:
            contents = json.loads(self._text)
            self.format: int = contents["format"]
            if self.format not in range(1, FORMAT + 1):
                raise KbError(
                    f"{path} has index format {self.format}, and this release reads formats "
                    f"up to {FORMAT}; upgrade tablelink or {_REBUILD}"
                )
            self.info: dict[str, Any] = contents["info"]
            self._listing: dict[str, dict[str, Any]] = contents["shards"]
            self.files = {name: file_name(name, s["checksum"]) for name, s in self._listing.items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._unreadable(CONTENTS) from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(self._text)

    def _read_contents(self) -> bytes:
        with storage_failures("read", self._folder):
            try:
                return bytes(self._filesystem.cat_file(f"{self._root}/{CONTENTS}"))
            except (FileNotFoundError, NotADirectoryError):
                raise KbError(
                    f"{self._folder} is not an index; make one with `tablelink kb build`"
                ) from None

    @property
    def size(self) -> int:
        return sum(array["bytes"] for array in self._listing.values())

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def array(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            # Mapping reads nothing, and keeps a process's view whole if the index is rebuilt.
            if self._is_local and not self._arrays:
                self.load()
            self._map(name)
        return self._arrays[name]

    def load(self) -> None:
        """Map every array that linking reads, after which the files may be deleted."""
        for name in self._listing:
            if not name.startswith(SOURCE_PREFIX):
                self._map(name)

    def _map(self, name: str) -> None:
        if name in self._arrays:
            return
        if name not in self.files:
            raise self._unreadable(name)
        file = f"{self._root}/{self.files[name]}"
        with storage_failures("read", self._folder):
            try:
                if not self._is_local:
                    url = self._filesystem.unstrip_protocol(file)
                    file = str(fetch(url, self._listing[name]["checksum"]))
                # Copy-on-write pages are shared like read-only ones, and Numba takes them as is.
                mapped = np.load(file, mmap_mode="c", allow_pickle=False)
                # Each map holds a file descriptor, of which a process may have as few as 256.
                self._arrays[name] = np.array(mapped, copy=mapped.nbytes < _LEAST_MAPPED or None)
            except (FileNotFoundError, EOFError, ValueError):
                raise self._unreadable(self.files[name]) from None

    def ragged(self, name: str) -> Ragged:
        return Ragged(self.array(f"{name}.offsets"), self.array(f"{name}.values"))

    def verify(self, again: bool = False) -> None:
        """Check every local array. Remote ones are checked by size here, and whole when fetched.

        Files that nobody has written since they were found sound are read only if `again` is set.
        """
        sizes = list_files(self._folder)
        for name, file in self.files.items():
            if sizes.get(file) != self._listing[name]["bytes"]:
                raise self._unreadable(file)
        if not self._is_local:
            return
        listed = {f"{self._root}/{self.files[n]}": s["checksum"] for n, s in self._listing.items()}
        with storage_failures("read", self._folder):
            if damaged := first_damaged(self._root, listed, again):
                raise self._unreadable(posixpath.basename(damaged))

    def copy_to(self, path: str) -> None:
        """Copies the index to a folder of its own, such as one that other machines can read."""
        present = list_files(path)
        for name, file in self.files.items():
            if present.get(file) != self._listing[name]["bytes"]:
                with open_output(f"{path}/{file}") as output:
                    save_array(self.array(name), output.write)
        with open_output(f"{path}/{CONTENTS}") as output:
            output.write(self._text)

    def _unreadable(self, file: str) -> TablelinkError:
        if self._read_contents() != self._text:
            return JobFailed(f"the index {self.path} was rebuilt while in use; run again")
        if self._folder != self.path:
            return KbError(f"the cached copy of {self.path} is damaged; delete {self._folder}")
        return KbError(f"the index {self.path} is damaged at {file}; {_REBUILD}")
