"""A local worker process: `python -m tablelink.pipeline.worker`, or a fork of the driver.

It reads Beam's variables from a line of its input, and ends when the driver closes that pipe or
dies. On its output it reports a failure.
"""

import json
import logging
import os
import signal
import sys
import threading
from importlib import import_module
from queue import SimpleQueue
from types import ModuleType

from tablelink.common.processes import spare_the_collector, use_one_thread
from tablelink.pipeline.cli import configure_logging
from tablelink.pipeline.startup import LEAN, start_lean


def follow_driver(orders: SimpleQueue[bytes]) -> None:
    with open(0, "rb", buffering=0, closefd=False) as pipe:
        for line in pipe:
            orders.put(line)
    os._exit(0)


class ExitOnFailure(logging.Handler):
    """Beam reports a failed bundle only once the other workers have ended theirs, however long
    that takes. So this sends the traceback to the driver itself, and exits."""

    def __init__(self, pipe: int) -> None:
        super().__init__(logging.ERROR)
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Error processing instruction"):
            with open(self._pipe, "w", encoding="utf-8", errors="backslashreplace") as pipe:
                pipe.write(record.getMessage())
            os._exit(1)


def import_libraries() -> ModuleType:
    """What a worker needs before it has any work. Returns Beam's worker."""
    import_module("tablelink.transforms")
    return import_module("apache_beam.runners.worker.sdk_worker_main")


def main() -> None:
    orders: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=follow_driver, args=(orders,), daemon=True).start()
    # Ctrl-C reaches the whole process group, and is the driver's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    use_one_thread()
    spare_the_collector()
    configure_logging()
    logging.getLogger("apache_beam.runners.worker").addHandler(ExitOnFailure(os.dup(1)))
    os.dup2(2, 1)
    if not os.environ.get("TABLELINK_DEBUG"):
        # Beam prints tracebacks. Our own log has the real stream already.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if LEAN in sys.argv:
        start_lean()
    sdk_worker_main = import_libraries()
    os.environ.update(json.loads(orders.get()))
    status = 0
    try:
        sdk_worker_main.main([])
    except Exception:
        # Beam has logged it.
        status = 1
    # Unloading torch takes a second, for which the driver would wait.
    os._exit(status)


if __name__ == "__main__":
    main()
