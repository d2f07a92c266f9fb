"""An index on disk: immutable, checksummed arrays and the JSON file that lists them."""

import json
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import xxhash
from fsspec.implementations.local import LocalFileSystem

from tablelink.common.cache import cache_folder, fetch, first_damaged
from tablelink.common.errors import JobFailed, KbError, TablelinkError
from tablelink.common.files import file_system, open_output, storage_failures
from tablelink.common.ragged import Ragged
from tablelink.kb.appended import appended

FORMAT = 3
# Format 2 has the same keys, one shard, and some arrays that are no longer read.
OLDEST_READ = 2
_DROPPED = ("kind_vectors", "topic_vectors")
_FETCHED_BYTES = 32 << 20
_LEAST_MAPPED = 1 << 18
CONTENTS = "index.json"
# Starts the names of the arrays that only a later build reads.
SOURCE_PREFIX = "source."
# Ends the name of the rows that the shard of additions appends to an array. Offsets repeat the
# array's last one.
ADDED_SUFFIX = ".added"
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


def listing_key(format: int) -> str:
    return "arrays" if format > 2 else "shards"


def contents_text(info: Mapping[str, Any], listing: Mapping[str, Any]) -> bytes:
    contents = {"format": FORMAT, "info": info, listing_key(FORMAT): listing}
    return json.dumps(contents, indent=1).encode()


def _is_read_by_linking(name: str) -> bool:
    return not name.startswith((SOURCE_PREFIX, *_DROPPED))


def _plain(mapped: np.ndarray) -> np.ndarray:
    """Each map holds a file descriptor, of which a process may have as few as 256."""
    return np.array(mapped, copy=mapped.nbytes < _LEAST_MAPPED or None)


class Store:
    """The arrays of an index of any known format. `upgrade.open_store` gives one to link with.

    A build gives the `text` of index.json so far, and the arrays that it holds `in_memory`.
    """

    def __init__(
        self, path: str, text: bytes = b"", in_memory: Mapping[str, np.ndarray] | None = None
    ) -> None:
        self.path = self._folder = path
        self._filesystem, self._root = file_system(path)
        self.is_local = isinstance(self._filesystem, LocalFileSystem)
        self._arrays: dict[str, np.ndarray] = {}
        self._in_memory, self._is_draft = in_memory or {}, bool(text)
        self.text = text or self._read_contents()
        try:
            contents = json.loads(self.text)
            self.format: int = contents["format"]
            if self.format not in range(1, FORMAT + 1):
                raise KbError(
                    f"{path} has index format {self.format}, and this release reads formats "
                    f"up to {FORMAT}; upgrade tablelink or {_REBUILD}"
                )
            self.info: dict[str, Any] = contents["info"]
            self.listing: dict[str, dict[str, Any]] = contents[listing_key(self.format)]
            self.files = {name: file_name(name, s["checksum"]) for name, s in self.listing.items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._unreadable(CONTENTS) from None
        self.fingerprint = xxhash.xxh3_128_hexdigest(self.text)

    def base(self) -> "Store":
        """The index as it was built, without its shard of additions."""
        if "base" not in self.info:
            return self
        listing = {name: entry for name, entry in self.listing.items() if "added" not in entry}
        return Store(self._folder, contents_text(self.info["base"], listing))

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
        return sum(entry["bytes"] for entry in self.listing.values())

    @property
    def linked_size(self) -> int:
        """The bytes that linking may read."""
        return sum(
            entry["bytes"] for name, entry in self.listing.items() if _is_read_by_linking(name)
        )

    def __contains__(self, name: str) -> bool:
        return name in self.listing

    def array(self, name: str) -> np.ndarray:
        """The rows of all shards. The store keeps it mapped."""
        if name not in self._arrays:
            # Map all arrays at once: it reads nothing, and a rebuild cannot then remove any.
            if self.is_local and not self._arrays and not self._is_draft:
                self.load()
            self._map(name)
        return self._arrays[name]

    def load(self) -> None:
        """Map every array that linking reads, after which the files may be deleted."""
        for name in self.listing:
            if _is_read_by_linking(name) and not name.endswith(ADDED_SUFFIX):
                self._map(name)

    def _map(self, name: str) -> None:
        if name in self._arrays:
            return
        array = self._whole(name)
        if name + ADDED_SUFFIX in self:
            tail = self._whole(name + ADDED_SUFFIX)[int(name.endswith(".offsets")) :]
            with self._reading(name):
                array = appended(array, tail)
        self._arrays[name] = _plain(array)

    def _whole(self, name: str) -> np.ndarray:
        if name in self._in_memory:
            return self._in_memory[name]
        with self._reading(name) as file:
            if not self.is_local:
                url = self._filesystem.unstrip_protocol(file)
                file = str(fetch(url, self.listing[name]["checksum"]))
            # Copy-on-write pages are shared like read-only ones, and Numba takes them as is.
            mapped: np.ndarray = np.load(file, mmap_mode="c", allow_pickle=False)
        return mapped

    def read(self, name: str, shard: int | None = None) -> np.ndarray:
        """One file's array, or a shard's rows of it. Nothing is kept once the result is let go."""
        entry = self.listing.get(name, {})
        piece = entry["pieces"][shard] if shard is not None and "pieces" in entry else None
        if self.is_local or name in self._in_memory:
            return _plain(self._whole(name)[slice(*piece["rows"]) if piece else slice(None)])
        with self._reading(name) as file, tempfile.TemporaryFile(dir=cache_folder()) as copy:
            start, stop = piece["range"] if piece else (0, entry["bytes"])
            digest = xxhash.xxh3_128()
            for at in range(start, stop, _FETCHED_BYTES):
                data = self._filesystem.cat_file(file, start=at, end=min(at + _FETCHED_BYTES, stop))
                digest.update(data)
                copy.write(data)
            if digest.hexdigest() != (piece or entry)["checksum"]:
                raise ValueError
            copy.seek(0)
            if piece:
                shape = (piece["rows"][1] - piece["rows"][0], *entry["shape"][1:])
                kind = np.dtype(entry["dtype"])
            else:
                np.lib.format.read_magic(copy)
                shape, _, kind = np.lib.format.read_array_header_1_0(copy)
            if kind.hasobject:
                raise ValueError
            if not np.prod(shape):
                return np.zeros(shape, kind)
            return _plain(np.memmap(copy, kind, "c", copy.tell(), shape))

    @contextmanager
    def _reading(self, name: str) -> Iterator[str]:
        if name not in self.files:
            raise self._unreadable(name)
        with storage_failures("read", self._folder):
            try:
                yield f"{self._root}/{self.files[name]}"
            except (FileNotFoundError, EOFError, ValueError):
                raise self._unreadable(self.files[name]) from None

    def ragged(self, name: str) -> Ragged:
        return Ragged(self.array(f"{name}.offsets"), self.array(f"{name}.values"))

    def verify(self, again: bool = False) -> None:
        """Check every local file. Remote ones are checked by size here, and whole when fetched.

        Files that nobody has written since they were found sound are read only if `again` is set.
        """
        sizes = list_files(self._folder)
        for name, file in self.files.items():
            if sizes.get(file) != self.listing[name]["bytes"]:
                raise self._unreadable(file)
        if not self.is_local:
            return
        listed = {f"{self._root}/{self.files[n]}": s["checksum"] for n, s in self.listing.items()}
        with storage_failures("read", self._folder):
            if damaged := first_damaged(self._root, listed, again):
                raise self._unreadable(posixpath.basename(damaged))

    def copy_to(self, path: str) -> None:
        """Copies the index to a folder of its own, such as one that other machines can read."""
        self.copy_files(path)
        with open_output(f"{path}/{CONTENTS}") as output:
            output.write(self.text)

    def copy_files(self, path: str) -> None:
        present = list_files(path)
        for name, file in self.files.items():
            if present.get(file) != self.listing[name]["bytes"]:
                with (
                    self._reading(name) as stored,
                    self._filesystem.open(stored) as source,
                    open_output(f"{path}/{file}") as output,
                ):
                    shutil.copyfileobj(source, output, _FETCHED_BYTES)

    def _unreadable(self, file: str) -> TablelinkError:
        if not self._is_draft and self._read_contents() != self.text:
            return JobFailed(f"the index {self.path} was rebuilt while in use; run again")
        if self._folder != self.path:
            return KbError(f"the cached copy of {self.path} is damaged; delete {self._folder}")
        return KbError(f"the index {self.path} is damaged at {file}; {_REBUILD}")
