"""A local worker process: `python -m tablelink.pipeline.worker LIFELINE`."""

import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tablelink.pipeline.cli import configure_logging, spare_the_collector, use_one_thread


def exit_with_driver(lifeline: str) -> None:
    """The driver holds this lock until it gives up on the job, or dies."""
    try:
        FileLock(lifeline).acquire(poll_interval=0.1)
    finally:
        os._exit(0)


class ExitOnFailure(logging.Handler):
    """Beam reports a failed bundle only once the other workers have ended theirs, however long
    that takes. So this leaves the traceback beside the lifeline and exits, which the driver sees.
    """

    def __init__(self, lifeline: str) -> None:
        super().__init__(logging.ERROR)
        self._file = Path(lifeline).with_name(str(os.getpid()))

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Error processing instruction"):
            # With a full disk, the report goes Beam's slower way.
            with suppress(OSError):
                self._file.write_text(record.getMessage(), "utf-8", "replace")
                self._file.rename(self._file.with_suffix(".error"))
                os._exit(1)


def main() -> None:
    threading.Thread(target=exit_with_driver, args=(sys.argv[1],), daemon=True).start()
    # Ctrl-C reaches the whole process group, and is the driver's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    use_one_thread()
    spare_the_collector()
    configure_logging()
    logging.getLogger("apache_beam.runners.worker").addHandler(ExitOnFailure(sys.argv[1]))
    if not os.environ.get("TABLELINK_DEBUG"):
        # Beam prints tracebacks. Our own log has the real stream already.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    from apache_beam.runners.worker import sdk_worker_main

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
