"""Showing how far a job is: a bar on a terminal, else plain log lines."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

Shares = Callable[[], dict[str, float]]

LOG_SECONDS = 30
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
_log = logging.getLogger(__name__)


@contextmanager
def showing_progress(finished: Shares, work: dict[str, float], is_local: bool) -> Iterator[None]:
    """Polls for how much of each unit is finished. `work` is their cost."""
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(finished, work, is_local, ended), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(
    finished: Shares, work: dict[str, float], is_local: bool, ended: threading.Event
) -> None:
    on_terminal, total, started = sys.stderr.isatty(), sum(work.values()), time.monotonic()
    pause = (1 if is_local else 5) if on_terminal else LOG_SECONDS
    done: dict[str, float] = {}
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
                done = {id: share for id, share in finished().items() if id in work}
            units = f"{sum(share == 1 for share in done.values()):,} of {len(work):,} units"
            bar.n = sum(work[id] * share for id, share in done.items())
            if on_terminal:
                bar.set_description_str(units, refresh=False)
                bar.update(0)
            else:
                elapsed = tqdm.format_interval(time.monotonic() - started)
                _log.info("%.0f%% done, %s, after %s", 100 * bar.n / (total or 1), units, elapsed)
