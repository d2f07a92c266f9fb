"""Showing how far a job is: a bar on a terminal, else plain log lines."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

LOG_SECONDS = 30
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
_log = logging.getLogger(__name__)


@contextmanager
def showing_progress(
    finished: Callable[[], set[str]], work: dict[str, float], is_local: bool
) -> Iterator[None]:
    """Polls for the ids of finished units, which works on every runner. `work` is their cost."""
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(finished, work, is_local, ended), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(
    finished: Callable[[], set[str]], work: dict[str, float], is_local: bool, ended: threading.Event
) -> None:
    on_terminal, total, started = sys.stderr.isatty(), sum(work.values()), time.monotonic()
    pause = (1 if is_local else 5) if on_terminal else LOG_SECONDS
    done: set[str] = set()
    with tqdm(
        total=total,
        bar_format=_BAR,
        leave=False,
        delay=1,
        miniters=0,
        smoothing=0,
        disable=not on_terminal,
    ) as bar:
        while not ended.wait(pause):
            # The job's own writes report failing storage.
            with suppress(Exception):
                done = finished() & work.keys()
            units, bar.n = f"{len(done):,} of {len(work):,} units", sum(work[id] for id in done)
            if on_terminal:
                bar.set_description_str(units, refresh=False)
                bar.update(0)
            else:
                elapsed = tqdm.format_interval(time.monotonic() - started)
                _log.info("%.0f%% done, %s, after %s", 100 * bar.n / (total or 1), units, elapsed)
