"""The threads and scratch disk of a build, which may be larger than memory."""

import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, TypeVar

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from tablelink.common.files import local_path, storage_failures
from tablelink.common.processes import cores

T = TypeVar("T")

# How many entities are worked on at a time, with all their names, links and values.
CHUNK = 1 << 14


class Workspace:
    def __init__(self, folder: Path, threads: int, stack: ExitStack) -> None:
        self.folder, self.threads, self._stack = folder, threads, stack
        # For background work of the thread that consumes `map`, so that it does not stall.
        self.helpers = stack.enter_context(ThreadPoolExecutor(threads))

    def map(self, work: Callable[[int], T], count: int, doing: str) -> Iterator[T]:
        """`work` of each number below `count`, in order. The threads run only a little ahead."""
        results: Iterator[T] = map(work, range(count))
        if count < 2:
            return results
        if self.threads > 1:
            # Closing it waits for the threads, which a failure must do before it removes the files.
            results = self._stack.enter_context(closing(self._in_threads(work, count)))
        return iter(tqdm(results, doing, count, leave=False, disable=None, delay=1))

    def run(self, work: Callable[[int], object], count: int, doing: str) -> None:
        deque(self.map(work, count, doing), maxlen=0)

    def _in_threads(self, work: Callable[[int], T], count: int) -> Generator[T, None, None]:
        with ThreadPoolExecutor(self.threads) as pool:
            started: deque[Future[T]] = deque()
            for number in range(count):
                started.append(pool.submit(work, number))
                if len(started) > self.threads:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        # Arrow keeps what it has freed, where NumPy cannot use it.
        pa.default_memory_pool().release_unused()

    def scratch_file(self) -> IO[bytes]:
        return self._stack.enter_context(tempfile.TemporaryFile(dir=self.folder))


@contextmanager
def workspace(index: str | None = None, threads: int | None = None) -> Iterator[Workspace]:
    """Scratch files lie inside a local `index`, whose disk must be large anyway; else in $TMPDIR.

    The default is a thread for each core that the process may use.
    """
    local = index and local_path(index)
    with storage_failures("write", local or tempfile.gettempdir()), ExitStack() as stack:
        folder = Path(local, ".scratch") if local else Path(tempfile.mkdtemp(prefix="tablelink-"))
        # A build that was killed may have left it.
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield Workspace(folder, threads or cores(), stack)


def chunk_count(rows: int) -> int:
    return -(-rows // CHUNK)


def chunk_rows(chunk: int, rows: int) -> np.ndarray:
    return np.arange(chunk * CHUNK, min((chunk + 1) * CHUNK, rows))
