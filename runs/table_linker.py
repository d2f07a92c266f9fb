"""Linking tables in this process, a window at a time, with helper processes where they pay."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from itertools import accumulate, pairwise
from queue import SimpleQueue
from typing import Any, NamedTuple

import pyarrow as pa
from tqdm import tqdm

from tablelink.common.mapped import on_disk
from tablelink.common.processes import cores
from tablelink.common.workers import Worker, workers
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.copies import in_order
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.mentions.windows import Window, as_written, explode_windows
from tablelink.kb.index import Index
from tablelink.model.learning import Learner
from tablelink.model.linking import (
    decide_columns,
    join_candidates,
    load_method,
    score_candidates,
    searches,
)
from tablelink.model.records import LINKS
from tablelink.model.tables.constraints import Constraints

# A helper takes about as long to start as this many windows take to link.
_WINDOWS_PER_WORKER = 3
# The links of more windows than this wait on disk.
_WINDOWS_IN_MEMORY = 8
# Linkers and Beam's threads share a process's open index and model, whose caches are not safe
# for threads.
ONE_AT_A_TIME = threading.RLock()


class Linked(NamedTuple):
    links: pa.Table
    # The numbers of the corrections' lines that were applied.
    lines: set[int]
    # The header and the property of each column that stands for one.
    properties: list[tuple[str, str]]


class TableLinker:
    """An open index and a method."""

    def __init__(self, index: str, method: str, model: str | None, device: str) -> None:
        self.index, self.method = Index.open(index), load_method(method, model, device)
        self.method.check_fits(self.index)
        # A helper process makes its own linker from these.
        self.arguments = index, method, model, device

    def link_tables(
        self,
        tables: pa.Table,
        constraints: Constraints,
        columns: Sequence[Column],
        corrections: Corrections | None = None,
        targets: Targets | None = None,
        workers: int | None = 1,
    ) -> Linked:
        windows = explode_windows(tables, targets, corrections, columns)
        with ONE_AT_A_TIME:
            learner = Learner(self.index, self.method, constraints)
            lessons = (
                learner.lessons(tables, corrections, targets, columns) if corrections else None
            )
            link = partial(_link_window, constraints=constraints, lessons=lessons)
            return _link_windows(self, windows, link, workers)


_Link = Callable[[TableLinker, Window], Linked]


def _link_window(
    linker: TableLinker, window: Window, constraints: Constraints, lessons: pa.Table | None
) -> Linked:
    index, method, tables = linker.index, linker.method, window.tables
    joined = join_candidates(tables, window.mentions, index, constraints, searches(method))
    joined = score_candidates(joined, index, method)
    links, mentions = decide_columns(joined, index, method, constraints, lessons), joined.mentions
    lines = mentions["line"].drop_null().to_pylist() if "line" in mentions.column_names else []
    links = as_written(links, mentions, window.copies, window.rewritten).drop_columns("table")
    return Linked(links, set(lines), list(joined.matched))


def _link_windows(
    linker: TableLinker, cut: tuple[int, Iterator[Window]], link: _Link, processes: int | None
) -> Linked:
    """Takes what `explode_windows` gives. With `processes` None, it uses every core."""
    count, windows = cut
    if count == 1:
        return link(linker, next(windows))
    positions, sizes = [], []

    def noted(window: Window) -> Window:
        positions.append(window.positions[0])
        return window

    windows = map(noted, windows)
    helpers = min(processes or cores(), count // _WINDOWS_PER_WORKER) - 1
    if helpers > 0:
        results = _with_helpers(linker, windows, link, helpers)
    else:
        results = (link(linker, window) for window in windows)
    lines, properties = set[int](), dict[tuple[str, str], None]()

    def links() -> Iterator[pa.Table]:
        # None shows the bar only on a terminal.
        quiet = count < _WINDOWS_PER_WORKER or None
        for part in tqdm(results, "Matching", count, leave=False, disable=quiet):
            lines.update(part.lines)
            properties.update(dict.fromkeys(part.properties))
            sizes.append(len(part.links))
            yield part.links

    def joined(parts: Iterable[pa.Table]) -> pa.Table:
        if count > _WINDOWS_IN_MEMORY:
            return on_disk(parts, LINKS)
        return pa.concat_tables([LINKS.empty_table(), *parts])

    every = joined(links())
    parts = (every[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0)))
    return Linked(joined(in_order(zip(positions, parts, strict=True))), lines, list(properties))


def _with_helpers(
    linker: TableLinker, windows: Iterable[Window], link: _Link, helpers: int
) -> Iterator[Linked]:
    """This process links a window itself whenever the helpers have enough to go on with."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    waiting: deque[Future[Linked]] = deque()

    def delegated(window: Window) -> Linked:
        helper = idle.get()
        try:
            return helper.run(_in_helper, linker.arguments, window, link)
        finally:
            idle.put(helper)

    # The processes stop first, so no thread is left waiting for one.
    with ThreadPoolExecutor(helpers) as threads, workers(helpers) as processes:
        for process in processes:
            idle.put(process)
        for window in windows:
            if sum(not result.done() for result in waiting) < 2 * helpers:
                waiting.append(threads.submit(delegated, window))
            else:
                waiting.append(Future())
                waiting[-1].set_result(link(linker, window))
            while waiting and waiting[0].done():
                yield waiting.popleft().result()
        yield from (result.result() for result in waiting)


_load = cache(TableLinker)


def _in_helper(arguments: tuple[Any, ...], window: Window, link: _Link) -> Linked:
    return link(_load(*arguments), window)
