"""Showing how far a job is: a bar on a terminal, else plain log lines."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

from tablelink.transforms.output.folder import Folder
from tablelink.transforms.output.receipts import committed_ids

LOG_SECONDS = 30
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
_log = logging.getLogger(__name__)


@contextmanager
def showing_progress(folder: Folder, work: dict[str, float]) -> Iterator[None]:
    """Watches the folder for the commits of units, which works on every runner."""
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(folder, work, ended), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(folder: Folder, work: dict[str, float], ended: threading.Event) -> None:
    on_terminal, total, started = sys.stderr.isatty(), sum(work.values()), time.monotonic()
    pause = (1 if folder.is_local else 5) if on_terminal else LOG_SECONDS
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
                done = committed_ids(folder) & work.keys()
            units, bar.n = f"{len(done):,} of {len(work):,} units", sum(work[id] for id in done)
            if on_terminal:
                bar.set_description_str(units, refresh=False)
                bar.update(0)
            else:
                elapsed = tqdm.format_interval(time.monotonic() - started)
                _log.info("%.0f%% done, %s, after %s", 100 * bar.n / total, units, elapsed)
