"""Beam's worker, as a function that a local worker process runs."""

import logging
import os
import sys
import threading
from queue import SimpleQueue
from typing import NoReturn

from tablelink.common.processes import configure_logging


class _Failures(logging.Handler):
    """Beam logs a failed bundle at once, but reports it only when all other bundles have ended."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: SimpleQueue[str] = SimpleQueue()

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Error processing instruction"):
            self.messages.put(record.getMessage())


def run_beam_worker(variables: dict[str, str]) -> NoReturn:
    """Works until the driver stops this process, or raises the first failure."""
    # Beam logs while it is imported.
    configure_logging()
    from apache_beam.runners.worker import sdk_worker_main

    logging.getLogger("apache_beam.runners.worker").addHandler(failures := _Failures())
    if not os.environ.get("TABLELINK_DEBUG"):
        # Beam prints tracebacks. Our own log has the real stream already.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    os.environ.update(variables)

    def work() -> None:
        try:
            sdk_worker_main.main([])
        except Exception as error:
            failures.messages.put(repr(error))

    threading.Thread(target=work, daemon=True).start()
    raise RuntimeError(failures.messages.get())
