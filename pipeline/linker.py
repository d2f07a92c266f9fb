"""Linking in this process, through the same functions as the job."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.html.page import read_page
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.corpus.mentions.answers.outcomes import outcome
from tablelink.corpus.mentions.columns import Column, check_columns
from tablelink.corpus.mentions.targets import Targets, read_targets
from tablelink.corpus.schemas import TARGETS
from tablelink.corpus.shape import square
from tablelink.corpus.table import ReadOptions, Reject, Table, to_arrow
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.sources.tables.table_reader import Catalogue
from tablelink.model.linking import check_corrections
from tablelink.model.tables.constraints import Constraints
from tablelink.pipeline import frames
from tablelink.runs.output.folder import Location, absolute
from tablelink.runs.table_linker import Linked, TableLinker
from tablelink.sheets.answer_columns import Extras
from tablelink.sheets.splice.table_file import Part
from tablelink.sheets.targets import Target, link_targets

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
        closest: bool = False,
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
        named, constraints = _columns(data, columns), _constraints(data, require, types, closest)
        constraints.check(self.index)
        if len(arrow) and (named or constraints.columns):
            check_columns([arrow], [*named, *constraints.columns])
        linked = self.link_tables(arrow, constraints, named, fixes, wanted)
        _warn_of_stale(fixes, linked, [arrow])
        return linked.links

    def match(
        self,
        frame: Any,
        columns: Iterable[Column],
        *,
        corrections: Any = None,
        require: Pairs = (),
        types: Pairs = (),
        closest: bool = False,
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
        fixes, target = self.corrections(corrections), Target.of(Part("", table))
        _check_named([table], None, fixes)

        def place(column: Column) -> Column:
            """Its position among the columns that are not earlier answers."""
            return target.kept.index(column) if column in target.kept else column

        if not (named := list(map(place, _columns(frame, columns)))):
            raise InputError("no column is named; give the header or the number of one to match")
        if lacking := target.lacks(named):
            check_columns([to_arrow([target.table])], lacking)
        target = target.with_columns(named)
        constraints = _constraints(frame, require, types, closest, place)
        linked = link_targets([target], self, fixes, constraints, 1)
        _warn_of_stale(fixes, linked, map(to_arrow, [[target.table]]))
        return frames.with_columns(frame, *target.answers(linked.links, self.index, extras))

    def corrections(self, given: Any) -> Corrections:
        """From a file, a DataFrame or None, checked against the KB."""
        if given is None:
            return Corrections()
        is_path = isinstance(given, str | os.PathLike)
        fixes = read_corrections(given if is_path else frames.as_arrow(given, "corrections"))
        check_corrections(fixes, self.index)
        return fixes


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


def _constraints(
    data: Any,
    require: Pairs,
    types: Pairs,
    closest: bool,
    place: Callable[[Column], Column] = lambda c: c,
) -> Constraints:
    def pairs(given: Pairs, what: str) -> tuple[tuple[Column, str], ...]:
        return tuple((place(frames.table_column(data, c)), name) for c, name in _pairs(given, what))

    return Constraints(pairs(require, "require"), pairs(types, "types"), bool(closest))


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


def _warn_of_stale(fixes: Corrections, linked: Linked, tables: Iterable[pa.Table]) -> None:
    if stale := outcome(fixes, linked.lines, tables).stale:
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
