"""Starting the processes of a local job, as early and as cheaply as can be."""

import gc
import glob
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import accumulate
from pathlib import Path

from tablelink.common.processes import WithoutUnusedLibraries, cores, import_arrow_alone

# Less input than this is seldom worth a second process.
_SMALL_BYTES = 250_000
LEAN = "--lean"
# The worker processes that have started, and that no pipeline has taken yet.
WAITING: list["subprocess.Popen | _Fork"] = []
_is_lean = False


def expected_workers(inputs: Sequence[str]) -> int:
    """A guess, before the job is planned. It may start more workers later, or leave some unused."""
    if any("://" in pattern for pattern in inputs):
        return cores()
    found = (Path(path) for pattern in inputs for path in glob.iglob(pattern, recursive=True))
    files = (
        file for path in found for file in (path.rglob("*") if os.path.isdir(path) else [path])
    )
    sizes = (os.path.getsize(file) for file in files if os.path.isfile(file))
    return cores() if any(total > _SMALL_BYTES for total in accumulate(sizes)) else 1


def start_workers(count: int) -> None:
    """Until so many are waiting. Each imports its libraries at once, and ends with this process."""
    command = [sys.executable, "-P", "-m", "tablelink.pipeline.worker"] + [LEAN] * _is_lean
    while len(WAITING) < count:
        pipe = subprocess.PIPE
        WAITING.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0))


def start_lean(workers: int = 1, shared: Sequence[str] = ()) -> None:
    """Imports Beam and Arrow without their optional libraries, and starts workers if several.

    They stay without, so this is only for the start of tablelink's own processes. Workers that are
    forks share one copy of the modules named in `shared`.
    """
    global _is_lean
    _is_lean = True
    # On macOS the system's libraries do not survive a fork.
    if workers > 1 and sys.platform != "linux":
        start_workers(workers)
    with WithoutUnusedLibraries():
        import_module("apache_beam")
    import_arrow_alone()
    if workers > 1 and sys.platform == "linux":
        import_module("tablelink.pipeline.worker").import_libraries()
        for module in shared:
            import_module(module)
        # The collector would write to every object, and so copy the pages that the workers share.
        gc.freeze()
        # Some schedulers ignore this signal, and a worker's exit code would be lost.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        while len(WAITING) < workers:
            WAITING.append(_Fork())


class _Fork:
    """A worker that is a copy of this process, with as much of `Popen` as a job uses.

    It need not import anything again. It is made before any Python thread, lock or connection.
    """

    def __init__(self) -> None:
        (orders, ordering), (reports, reporting) = os.pipe(), os.pipe()
        self.stdin, self.stdout = open(ordering, "wb", 0), open(reports, "rb", 0)  # noqa: SIM115
        self.returncode: int | None = None
        self._waiting = threading.Lock()
        self.pid = os.fork()
        if not self.pid:
            try:
                for worker in (*WAITING, self):
                    worker.stdin.close()  # type: ignore[union-attr]
                os.dup2(orders, 0)
                os.dup2(reporting, 1)
                os.close(reporting)
                import_module("tablelink.pipeline.worker").main()
            finally:
                os._exit(1)
        os.close(orders)
        os.close(reporting)

    def wait(self) -> int:
        with self._waiting:
            if self.returncode is None:
                self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            return self.returncode

    def kill(self) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
