"""A local worker process: `python -m tablelink.pipeline.worker LIFELINE`."""

import os
import signal
import sys
import threading

from filelock import FileLock

from tablelink.pipeline.cli import configure_logging, use_one_thread


def exit_with_driver(lifeline: str) -> None:
    """The driver holds this lock until it gives up on the job, or dies."""
    try:
        FileLock(lifeline).acquire(poll_interval=0.1)
    finally:
        os._exit(0)


def main() -> None:
    threading.Thread(target=exit_with_driver, args=(sys.argv[1],), daemon=True).start()
    # Ctrl-C reaches the whole process group, and is the driver's to report.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    use_one_thread()
    configure_logging()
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
