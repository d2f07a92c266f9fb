"""Writing an index, in place of any that is there."""

import hashlib
import math
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import xxhash
from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from tablelink.common.cache import checksum
from tablelink.common.errors import FolderInUse, KbError, TablelinkError
from tablelink.common.files import file_system, is_hidden, local_path, open_output, storage_failures
from tablelink.common.ragged import Ragged
from tablelink.kb.store import (
    CONTENTS,
    FORMAT,
    Store,
    contents_text,
    file_name,
    is_array_file,
    list_files,
    save_array,
)

_LOCK = ".build.lock"
# Lists with fewer values have 32-bit offsets, which leaves room for additions.
_MOST_NARROW = 3 << 29


def _check_replaceable(path: str) -> None:
    names = {name for name in list_files(path) if not is_hidden(name)}
    arrays = set(filter(is_array_file, names))
    # Somebody else's index.json has no arrays beside it.
    if names - arrays - ({CONTENTS} if arrays else set()):
        raise KbError(f"{path} holds files that are not an index; choose an empty folder")


@contextmanager
def claim(path: str) -> Iterator[None]:
    """Checks, before any slow work, that an index may be written here, and keeps other builds out.

    Object stores have no locks; there `StoreWriter.finish` fails the build that was overtaken.
    """
    _check_replaceable(path)
    filesystem, root = file_system(path)
    if not isinstance(filesystem, LocalFileSystem):
        yield
        return
    folder = Path(root)
    is_new = not folder.exists()
    lock = FileLock(folder / _LOCK, blocking=False)
    with storage_failures("write", path):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise FolderInUse(f"another build is writing {path}; wait for it to end") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                folder.rmdir()


class _GrowingArray:
    """Rows that are held in memory while they are few, and otherwise written as a .npy file."""

    def __init__(self, path: str, most_held: float, empty: np.ndarray) -> None:
        self.path, self.held, self.rows = path, [empty], 0
        self._empty, self._room = empty, most_held
        self._file: IO[bytes] | None = None

    def append(self, rows: np.ndarray) -> None:
        self.held.append(np.ascontiguousarray(rows, self._empty.dtype))
        self.rows += len(rows)
        self._room -= rows.nbytes
        if self._room < 0 and not self._file:
            self._file = Path(self.path).open("wb")  # noqa: SIM115
            self._write_header(self._file)
        while self._file and self.held:
            self._file.write(self.held.pop(0).data)

    def close(self) -> None:
        if self._file:
            with self._file as file:
                self._write_header(file)

    def narrowed(self) -> "_GrowingArray":
        """The same in 32 bits, once it is closed."""
        room = math.inf if self.held else 0
        with closing(_GrowingArray(f"{self.path}.32", room, np.zeros(0, np.int32))) as narrow:
            for rows in self.held or np.array_split(np.load(self.path, mmap_mode="r"), 64):
                narrow.append(rows)
        Path(self.path).unlink(missing_ok=True)
        return narrow

    def _write_header(self, file: IO[bytes]) -> None:
        """NumPy pads it, so that it is as long for any number of rows."""
        header = np.lib.format.header_data_from_array_1_0(self._empty)
        file.seek(0)
        shape = (self.rows, *self._empty.shape[1:])
        np.lib.format.write_array_header_1_0(file, header | {"shape": shape})


class StoreWriter:
    """Files are named for their content and listed last, so a failed build spoils no index."""

    # Whether the index keeps its source, and the bytes of an array that `put_parts` may hold.
    keeps_source = True
    _most_held: float = 1 << 20

    def __init__(self, path: str) -> None:
        _check_replaceable(path)
        self._path = path.rstrip("/")
        self.listing: dict[str, dict[str, Any]] = {}
        self._earlier = list_files(path)
        self._written: dict[str, np.ndarray] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """A build that failed takes its files away, which may be what filled the disk."""
        if failure:
            with suppress(TablelinkError):
                self._remove(self._listed() - self._earlier.keys())

    def put(self, name: str, array: np.ndarray | Ragged) -> None:
        if isinstance(array, Ragged):
            self.put(f"{name}.offsets", array.offsets)
            self.put(f"{name}.values", array.values)
        else:
            self._put_array(name, array)

    def _put_array(self, name: str, array: np.ndarray) -> None:
        if array.nbytes <= self._most_held:
            self._written[name] = np.require(array, requirements=["C", "W"])
        digest, sizes = xxhash.xxh3_128(), []

        def hash_bytes(data: bytes) -> None:
            digest.update(data)
            sizes.append(len(data))

        save_array(array, hash_bytes)
        if target := self._list(name, digest.hexdigest(), sum(sizes)):
            with open_output(target) as output:
                save_array(array, output.write)

    def put_parts(
        self, parts: Iterable[Mapping[str, np.ndarray | Ragged]], scratch: Path
    ) -> dict[str, np.ndarray]:
        """Stores arrays that come some rows at a time. Returns them, mapped if they are large."""
        growing: dict[str, _GrowingArray] = {}
        lists = set()
        with ExitStack() as stack:

            def grow(name: str, rows: np.ndarray) -> None:
                if name not in growing:
                    array = _GrowingArray(f"{scratch}/{name}", self._most_held, rows[:0])
                    growing[name] = stack.enter_context(closing(array))
                growing[name].append(rows)

            for part in parts:
                for name, rows in part.items():
                    if isinstance(rows, Ragged):
                        before = growing.get(f"{name}.values")
                        ends = rows.offsets[1:] + before.rows if before else rows.offsets
                        grow(f"{name}.offsets", ends)
                        grow(f"{name}.values", rows.values)
                        # Arrow takes the offsets of strings as they are.
                        if rows.values.dtype != np.uint8:
                            lists.add(name)
                    else:
                        grow(name, rows)
        for name in lists:
            if growing[f"{name}.values"].rows < _MOST_NARROW:
                growing[f"{name}.offsets"] = growing[f"{name}.offsets"].narrowed()
        written = {name: self._put_grown(name, array) for name, array in growing.items()}
        self._written |= written
        return written

    def _put_grown(self, name: str, grown: "_GrowingArray") -> np.ndarray:
        if grown.held:
            self.put(name, array := np.concatenate(grown.held))
            return array
        with (path := Path(grown.path)).open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        if target := self._list(name, digest, path.stat().st_size):
            if local := local_path(target):
                path = Path(shutil.move(path, local))
            else:
                with path.open("rb") as file, open_output(target) as output:
                    shutil.copyfileobj(file, output)
        return np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))

    def _list(self, name: str, digest: str, size: int) -> str | None:
        """Adds an array to the contents. Returns the path to write, unless that file is there."""
        self.listing[name] = {"checksum": digest, "bytes": size}
        file = file_name(name, digest)
        # Windows cannot replace a file that is mapped, and an upload that is spared saves time.
        is_there = file in self._earlier and self._is_sound(file, digest)
        return None if is_there else f"{self._path}/{file}"

    def _is_sound(self, file: str, expected: str) -> bool:
        with suppress(OSError):
            return checksum(f"{self._path}/{file}") == expected
        return False

    def keep(self, index: Store) -> None:
        """Lists all of its arrays, and copies those that the folder lacks."""
        self.listing |= index.listing
        index.copy_files(self._path)

    def forget_written(self) -> None:
        self._written = {}

    def cut(self, name: str, array: np.ndarray, pieces: list[tuple[int, int]]) -> None:
        """Lists the bytes of each shard's rows of an array, so that they can be fetched alone."""
        entry, width = self.listing[name], array[:1].nbytes
        header = entry["bytes"] - array.nbytes
        entry |= {"dtype": array.dtype.str, "shape": array.shape}
        entry["pieces"] = [
            {
                "rows": (start, stop),
                "range": (header + start * width, header + stop * width),
                "checksum": xxhash.xxh3_128_hexdigest(
                    array[start:stop].reshape(-1).view("u1").data
                ),
            }
            for start, stop in pieces
        ]

    def draft(self, info: dict[str, Any]) -> Store:
        """What has been written so far."""
        return Store(self._path, contents_text(info, self.listing), self._written)

    def finish(self, info: dict[str, Any]) -> None:
        listed = self._listed()
        self._check_present(listed)
        # Files that another build is writing are not this one's to remove.
        stale = {name for name in self._earlier if is_array_file(name) or name.endswith(".partial")}
        stale |= self._files_in_use()
        with open_output(f"{self._path}/{CONTENTS}") as file:
            file.write(contents_text(info, self.listing))
        self._remove(stale - listed)
        self._check_present(listed)

    def _listed(self) -> set[str]:
        return {file_name(name, array["checksum"]) for name, array in self.listing.items()}

    def _remove(self, files: set[str]) -> None:
        filesystem, root = file_system(self._path)
        for name in files - self._files_in_use():
            # On Windows a file that a running job has mapped stays, until the next build.
            with (
                storage_failures("write", self._path),
                suppress(FileNotFoundError, PermissionError),
            ):
                filesystem.rm_file(f"{root}/{name}")

    def _files_in_use(self) -> set[str]:
        with suppress(KbError):
            return set(Store(self._path).files.values())
        return set()

    def _check_present(self, files: set[str]) -> None:
        if not files <= list_files(self._path).keys():
            raise FolderInUse(f"another build wrote {self._path} meanwhile; run this one again")


class MemoryWriter(StoreWriter):
    """Writes no file: the index is `store`, for this process alone."""

    keeps_source, _most_held = False, math.inf

    def __init__(self) -> None:
        self.store, self._written = _MemoryStore(), {}

    def _put_array(self, name: str, array: np.ndarray) -> None:
        # Numba compiles a kernel once more for each read-only argument.
        self.store.arrays[name] = np.require(array, requirements=["C", "W"])

    def draft(self, info: dict[str, Any]) -> Store:
        self.finish(info)
        return self.store

    def finish(self, info: dict[str, Any]) -> None:
        self.store.info = info


class _MemoryStore(Store):
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.path, self.fingerprint, self.format = "in memory", uuid.uuid4().hex, FORMAT

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def array(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def read(self, name: str, shard: int | None = None) -> np.ndarray:
        return self.arrays[name]
