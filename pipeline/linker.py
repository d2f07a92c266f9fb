"""Linking in this process, through the same functions as the job."""

import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.mapped import mapped_if_large
from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.columns import Column, check_columns, find_column
from tablelink.corpus.mentions.targets import Targets, read_targets
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.shape import square
from tablelink.corpus.table import ReadOptions, Reject, Table, to_arrow
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.model.linking import (
    check_corrections,
)
from tablelink.model.tables.constraints import Constraints
from tablelink.pipeline import frames
from tablelink.runs.output.folder import Location, absolute
from tablelink.runs.table_linker import Linked, TableLinker
from tablelink.sheets.answer_columns import Extras, answers_for, earlier_answers

# A dict, whose values may be lists, or a list of pairs.
Pairs = Mapping[Any, str | Sequence[str]] | Iterable[tuple[Any, str]]

_TABLE_ID = "table"


class Linker(TableLinker):
    """Links tables in memory to `kb`: an index, or else a KB source or a DataFrame of entities,
    which is indexed and cached. `kb_columns` names a catalogue's columns: {"id": "SKU"}.
    """

    def __init__(
        self,
        kb: Any,
        model: Location | None = None,
        method: str = "jhstabel",
        device: str = "cpu",
        *,
        kb_columns: Pairs = (),
    ) -> None:
        if sys.platform == "darwin":
            _use_one_openmp_thread()
        model = absolute(model) if model else None
        source = os.fspath(kb) if isinstance(kb, str | os.PathLike) else frames.as_arrow(kb, "a KB")
        path = absolute(resolve_kb(source, Catalogue(_pairs(kb_columns, "kb_columns"))))
        super().__init__(path, method, model, device)

    def link(
        self,
        data: Any,
        *,
        title: str = "",
        caption: str = "",
        url: str = "",
        table_id: str = _TABLE_ID,
        targets: Location | None = None,
        corrections: Any = None,
        columns: Iterable[Column] | None = None,
        require: Pairs = (),
        types: Pairs = (),
    ) -> pa.Table:
        """The records that `tablelink link` writes, one for each mention.

        `data` is a pandas DataFrame, an Arrow table, the HTML of a page, or a list of names.
        The column names of a DataFrame or an Arrow table are row 0. A list is one column, and
        gets exactly one record for each name. The other keywords are the command's options.
        """
        wanted = None if targets is None else read_targets(os.fspath(targets))
        fixes = self.corrections(corrections)
        if isinstance(data, str | bytes):
            tables = _page_tables(data, url, layout=bool(wanted or fixes.by_table))
        elif (table := frames.as_table(data, table_id)) is not None:
            tables = [replace(table, url=url)]
        else:
            grid = square([[name] for name in frames.as_names(data)])
            tables = [Table("", url, table_id, grid=grid, body=list(range(len(grid))))]
            wanted = _whole_column(table_id, len(grid)) if wanted is None else wanted
        for table in tables:
            table.title, table.caption = title or table.title, caption or table.caption
        _check_named(tables, wanted, fixes)
        arrow = to_arrow([table for table in tables if table.grid])
        named, constraints = _columns(data, columns), _constraints(data, require, types)
        constraints.check(self.index)
        if len(arrow) and (named or constraints.columns):
            check_columns([arrow], [*named, *constraints.columns])
        linked = self.link_tables(arrow, constraints, named, fixes, wanted)
        _warn_of_stale(fixes, linked)
        return linked.links

    def match(
        self,
        frame: Any,
        columns: Iterable[Column],
        *,
        corrections: Any = None,
        require: Pairs = (),
        types: Pairs = (),
        fields: Iterable[str] = (),
        runners_up: int = 0,
        title: str = "",
        table_id: str = _TABLE_ID,
    ) -> Any:
        """A copy of a DataFrame or an Arrow table, with `NAME id`, `NAME title` and
        `NAME confidence` after each of `columns`. The keywords are `tablelink match`'s options.
        """
        if (table := frames.as_table(frame, table_id)) is None:
            raise InputError(f"cannot match a {type(frame).__name__}; give a DataFrame")
        table.title, table.body = title, list(range(1, len(table.grid)))
        extras = Extras(_listed(fields), runners_up).checked(self.index)
        fixes, constraints = self.corrections(corrections), _constraints(frame, require, types)
        _check_named([table], None, fixes)
        cols, linked = self.match_table(table, _columns(frame, columns), fixes, constraints)
        _warn_of_stale(fixes, linked)
        answers = answers_for(table, cols, linked.links, self.index, extras)
        return frames.with_columns(frame, {col: new[1:] for col, new in answers.columns.items()})

    def corrections(self, given: Any) -> Corrections:
        """From a file, a DataFrame or None, checked against the KB."""
        if given is None:
            return Corrections()
        is_path = isinstance(given, str | os.PathLike)
        fixes = read_corrections(given if is_path else frames.as_arrow(given, "corrections"))
        check_corrections(fixes, self.index)
        return fixes

    def match_table(
        self,
        table: Table,
        columns: Sequence[Column],
        corrections: Corrections,
        constraints: Constraints,
        workers: int | None = 1,
    ) -> tuple[list[int], Linked]:
        """The positions of the columns, and a record for each of their cells that is not empty."""
        if not columns:
            raise InputError("no column is named; give the header or the number of one to match")
        constraints.check(self.index)
        arrow = to_arrow([table])
        # Taken as evidence, the answers of an earlier match would confirm themselves.
        if blank := [col for added in earlier_answers(table.header).values() for col in added]:
            arrow = _blanked(arrow, blank)
        arrow = mapped_if_large(arrow)
        check_columns([arrow], [*columns, *constraints.columns])
        width = len(table.grid[0])
        cols = sorted({col for name in columns for col in find_column(table.header, name, width)})
        return cols, self.link_tables(arrow, constraints, cols, corrections, workers=workers)


def _blanked(table: pa.Table, cols: list[int]) -> pa.Table:
    """One table, with these columns empty."""
    rows = table["grid"][0].values
    kept = np.tile(~np.isin(np.arange(len(rows[0])), cols), len(rows))
    rows = pa.ListArray.from_arrays(rows.offsets, pc.if_else(kept, rows.values, ""))
    grid = pa.ListArray.from_arrays([0, len(rows)], rows)
    return table.set_column(table.column_names.index("grid"), "grid", grid)


def _use_one_openmp_thread() -> None:
    """On macOS, torch and XGBoost each load their own OpenMP, and threads of both crash."""
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _pairs(given: Pairs, what: str) -> tuple[tuple[Any, str], ...]:
    pairs = _listed(given.items() if isinstance(given, Mapping) else given)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise InputError(f"{what} is {given!r}; give a dict, or a list of pairs")
    return tuple((key, str(value)) for key, values in pairs for value in _listed(values))


def _columns(data: Any, columns: Iterable[Column] | None) -> list[Column]:
    return [] if columns is None else [frames.table_column(data, c) for c in _listed(columns)]


def _constraints(data: Any, require: Pairs, types: Pairs) -> Constraints:
    return Constraints(
        *(
            tuple((frames.table_column(data, column), name) for column, name in _pairs(given, what))
            for given, what in ((require, "require"), (types, "types"))
        )
    )


def _check_named(tables: list[Table], targets: Targets | None, fixes: Corrections) -> None:
    absent: list[str] = []
    if targets and not any(targets.name_of(t.table_id, t.source) in targets for t in tables):
        absent += targets.ranges
    if not fixes.by_value and not any(fixes.of_table(t.table_id, t.source) for t in tables):
        absent += fixes.by_table
    if absent:
        raise InputError(
            f"the targets or corrections name only other tables, such as {min(absent)!r}; "
            "pass the table_id, or the page's url, that they use"
        )


def _warn_of_stale(fixes: Corrections, linked: Linked) -> None:
    if stale := outcome(fixes, linked.lines).stale:
        message = f"{fixes.source} has {len(stale)} stale; {stale[0].reason}"
        warnings.warn(message, stacklevel=3)


def _page_tables(html: str | bytes, url: str, layout: bool) -> list[Table]:
    if isinstance(html, str) and "<" not in html:
        raise InputError(f"{html[:60]!r} is not HTML; put a name in a list, or read the file first")
    items = list(read_page(html, url, options=ReadOptions(layout=layout)))
    if rejects := [item for item in items if isinstance(item, Reject)]:
        raise InputError(f"cannot read the page: {rejects[0].reason}")
    return [item for item in items if isinstance(item, Table)]


def _whole_column(table_id: str, size: int) -> Targets:
    cells = [{"table_id": table_id, "row": row, "col": 0} for row in range(size)]
    return Targets.of(pa.Table.from_pylist(cells, TARGETS))
