"""The worker processes of a local `link` or `match`."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, TypeVar

from tablelink.common.errors import JobFailed
from tablelink.common.processes import tune_memory, use_one_thread

T = TypeVar("T")


class Worker:
    """A process that runs one function at a time, and ends with its parent."""

    def __init__(self, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end,), daemon=True)
        # A spawned process would run the caller's script again. It needs nothing from there.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            self._process.start()
        finally:
            sys.modules["__main__"] = main
        other_end.close()
        self.stopped = False

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Waits for the function's result, or raises its error."""
        try:
            self._pipe.send((function, arguments))
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise JobFailed(
                f"a worker died (exit code {self._process.exitcode}), perhaps for lack of memory; "
                "run again, with fewer --workers if so"
            ) from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        self.stopped = True
        self._process.kill()
        self._process.join()


_forks: list[Worker] = []


def fork_workers(count: int) -> None:
    """Start workers ahead of need, as copies of this process, so that they share its imports.

    This is safe only on Linux, and before the process has any thread, lock or connection.
    """
    # The collector would write to every object, and so copy the pages that the workers share.
    gc.freeze()
    # Some schedulers ignore this signal, and a worker's exit code would be lost.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _forks.extend(Worker("fork") for _ in range(count))


@contextmanager
def workers(count: int) -> Iterator[list[Worker]]:
    """The forks that are waiting, and new processes if those are too few."""
    taken: list[Worker] = []
    try:
        while len(taken) < count:
            taken.append(_forks.pop() if _forks else Worker("spawn"))
        yield taken
    finally:
        for worker in taken:
            worker.stop()


def _serve(pipe: Connection) -> None:
    def follow(parent: Any) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, args=(multiprocessing.parent_process(),), daemon=True).start()
    # Ctrl-C reaches the whole process group, and is the parent's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The parent's output may be a matched file.
    os.dup2(2, 1)
    use_one_thread()
    tune_memory()
    while True:
        try:
            function, arguments = pipe.recv()
            pipe.send((function(*arguments), None))
        except (EOFError, BrokenPipeError):
            os._exit(1)
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((None, error))
