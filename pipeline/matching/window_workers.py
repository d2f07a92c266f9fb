"""Linking tables in this process, a window at a time, with helper processes where they pay."""

import multiprocessing
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
from tqdm import tqdm

from tablelink.common.errors import JobFailed
from tablelink.common.mapped import on_disk
from tablelink.corpus.mentions.windows import Window, shift_rows
from tablelink.kb.index import Index
from tablelink.model.linking import (
    Method,
    decide_columns,
    join_candidates,
    load_method,
    score_candidates,
    searches,
)
from tablelink.model.records import LINKS
from tablelink.model.tables.candidates import matched_columns
from tablelink.model.tables.constraints import Constraints
from tablelink.pipeline.startup import cores, start_helper

# A helper takes about as long to start as this many windows take to link.
_WINDOWS_PER_WORKER = 3
# The links of more windows than this wait on disk.
_WINDOWS_IN_MEMORY = 8


class Loaded(NamedTuple):
    kb: Index
    method: Method
    # The arguments of `load_method`, with which a worker loads it again.
    method_arguments: tuple[str, str | None, str]


class Linked(NamedTuple):
    links: pa.Table
    # The numbers of the corrections' lines that were applied.
    lines: set[int]
    # The header and the property of each column that stands for one.
    properties: list[tuple[str, str]]


def link_window(loaded: Loaded, window: Window, constraints: Constraints) -> Linked:
    (index, method, _), tables = loaded, window.tables
    mentions, candidates = join_candidates(
        tables, window.mentions, index, constraints, searches(method)
    )
    candidates = score_candidates(tables, mentions, candidates, index, method)
    links = decide_columns(tables, mentions, candidates, index, method)
    lines = mentions["line"].drop_null().to_pylist() if "line" in mentions.column_names else []
    return Linked(shift_rows(links, window.offset), set(lines), matched_columns(candidates))


def link_windows(
    loaded: Loaded, cut: tuple[int, Iterator[Window]], constraints: Constraints, workers: int | None
) -> Linked:
    """Takes what `explode_windows` gives. None stands for every core."""
    count, windows = cut
    if count == 1:
        return link_window(loaded, next(windows), constraints)
    helpers = min(workers or cores(), count // _WINDOWS_PER_WORKER) - 1
    if helpers > 0:
        results = _with_helpers(loaded, windows, constraints, helpers)
    else:
        results = (link_window(loaded, window, constraints) for window in windows)
    lines, properties = set[int](), dict[tuple[str, str], None]()

    def links() -> Iterator[pa.Table]:
        # None shows the bar only on a terminal.
        quiet = count < _WINDOWS_PER_WORKER or None
        for part in tqdm(results, "Matching", count, leave=False, disable=quiet):
            lines.update(part.lines)
            properties.update(dict.fromkeys(part.properties))
            yield part.links

    joined = on_disk(links(), LINKS) if count > _WINDOWS_IN_MEMORY else pa.concat_tables(links())
    return Linked(joined, lines, list(properties))


def _with_helpers(
    loaded: Loaded, windows: Iterable[Window], constraints: Constraints, helpers: int
) -> Iterator[Linked]:
    """This process links a window itself whenever the helpers have enough to go on with."""
    arguments = loaded.kb.store.path, loaded.method_arguments
    pool = ProcessPoolExecutor(helpers, multiprocessing.get_context("spawn"), start_helper)
    waiting: deque[Future[Linked]] = deque()
    try:
        for window in windows:
            if sum(not result.done() for result in waiting) < 2 * helpers:
                waiting.append(pool.submit(_link, arguments, window, constraints))
            else:
                waiting.append(Future())
                waiting[-1].set_result(link_window(loaded, window, constraints))
            while waiting and waiting[0].done():
                yield waiting.popleft().result()
        yield from (result.result() for result in waiting)
    except BrokenProcessPool as error:
        raise JobFailed(
            "a worker died, perhaps for lack of memory; run again with fewer --workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _load(index: str, method: tuple[str, str | None, str]) -> Loaded:
    return Loaded(Index.open(index), load_method(*method), method)


def _link(arguments: tuple[Any, ...], window: Window, constraints: Constraints) -> Linked:
    return link_window(_load(*arguments), window, constraints)
