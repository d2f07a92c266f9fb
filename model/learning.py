"""Learning from a reviewer's answers at once, with no training.

The answered rows are linked as if nobody had answered them, and the model's chances are compared
with the answers. What that teaches a column is the same in all of the column's windows.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged
from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.columns import Column, find_column
from tablelink.corpus.mentions.explode import ids_and_sources, pinned_mentions, without_pins
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.mentions.windows import Window, answered_window
from tablelink.corpus.table_ids import table_names
from tablelink.kb.index import Index
from tablelink.model.linking import (
    Method,
    join_candidates,
    score_candidates,
    searches,
    weigh_answers,
)
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.layout import Places
from tablelink.model.tables.settling import settle_mentions
from tablelink.model.tables.teaching.comparison import Comparison
from tablelink.model.tables.teaching.lessons import LESSONS, table_keys

Lesson = dict[str, Any]
_PLACE_IN_FILE = re.compile(r"#\d+$")


def series_key(source: str, header: Sequence[str] | None) -> tuple[str, ...] | None:
    """Tables of one file that have one header are parts of one series, and learn together."""
    return (_PLACE_IN_FILE.sub("", source), *header) if header and any(header) else None


@dataclass(frozen=True)
class Learner:
    index: Index
    method: Method
    constraints: Constraints

    def lessons(
        self,
        tables: pa.Table,
        corrections: Corrections,
        targets: Targets | None = None,
        columns: Sequence[Column] | None = None,
    ) -> pa.Table:
        """All the LESSONS for tables that are whole files."""
        pins = pinned_mentions(tables, corrections)
        taught = self.column_lessons(tables, pins, targets, columns)
        return pa.concat_tables([taught, name_lessons(tables, corrections)])

    def column_lessons(
        self,
        tables: pa.Table,
        pins: pa.Table,
        targets: Targets | None = None,
        columns: Sequence[Column] | None = None,
        in_series: bool = True,
    ) -> pa.Table:
        """LESSONS of the columns that have some of `pins`, as `pinned_mentions` gives them."""
        if not len(pins):
            return LESSONS.empty_table()
        window = answered_window(tables, pins, targets, columns)
        series = _series(tables) if in_series else np.arange(len(tables))
        keys, members = (
            table_keys(tables),
            Ragged.grouped(series, np.arange(len(tables)), len(tables)),
        )
        found = [
            lesson | {"tables": keys.take(members.row(own)).to_pylist()}
            for own, lesson in self._learned(window, series[np.array(window.positions)])
        ]
        return pa.Table.from_pylist(found, LESSONS)

    def _learned(self, window: Window, series: np.ndarray) -> Iterator[tuple[int, Lesson]]:
        """Each answered column's series and lesson."""
        index, method, closest = self.index, self.method, self.constraints.closest
        tables, pins = window.tables, settle_mentions(window.tables, window.mentions, index)
        if not len(pins := pins.filter(pins["pinned"].is_valid())):
            return
        unanswered = without_pins(window.mentions)
        joined = join_candidates(tables, unanswered, index, self.constraints, searches(method))
        joined = score_candidates(joined, index, method)
        compared = None
        if len(joined.mentions):
            chances = weigh_answers(joined, index, method, closest)
            compared = Comparison.of(joined.mentions, chances, pins, closest)

        def columns_of(mentions: pa.Table) -> np.ndarray:
            places = Places.of(tables, mentions)
            return np.asarray(series[places.table].astype(np.int64) << 32 | places.field)

        pinned, column = columns_of(pins), columns_of(joined.mentions)
        for number in np.unique(pinned).tolist():
            own = pins.filter(pinned == number)
            lesson = {
                "field": number & 0xFFFFFFFF,
                "texts": own["mention"].to_pylist(),
                "entities": own["pinned"].to_pylist(),
            }
            if compared:
                lesson |= compared.fitted(np.flatnonzero(column == number), index)
            yield number >> 32, lesson


def name_lessons(tables: pa.Table, corrections: Corrections) -> pa.Table:
    """LESSONS of the answers by value. They are names even if no cell holds them exactly."""
    scopes = defaultdict[tuple[str | None, Column | None], list[Correction]](list)
    for line in corrections.lines:
        if line.row is None and line.entity:
            scopes[line.table_id, line.col].append(line)
    if not (scopes and len(tables)):
        return LESSONS.empty_table()
    places = defaultdict[tuple[Any, int | None], list[str]](list)
    if scopes.keys() != {(None, None)}:
        cells, by_table = Cells.of(tables), defaultdict(list)
        for scope in scopes.keys() - {(None, None)}:
            by_table[scope[0]].append(scope)
        sizes = np.where(cells.across, cells.heights, cells.widths).tolist()
        about = table_keys(tables).to_pylist(), ids_and_sources(tables), cells.fields, sizes
        for key, name, header, size in zip(*about, strict=True):
            for scope in (s for own in {None, *table_names(*name)} for s in by_table.get(own, ())):
                for field in [None] if scope[1] is None else find_column(header, scope[1], size):
                    places[scope, field].append(key)
    everywhere: dict[Any, Any] = {((None, None), None): None} if (None, None) in scopes else {}
    found = [
        {
            "tables": keys,
            "field": field,
            "texts": [line.mention for line in scopes[scope]],
            "entities": [line.entity for line in scopes[scope]],
        }
        for (scope, field), keys in (everywhere | places).items()
    ]
    return pa.Table.from_pylist(found, LESSONS)


def _series(tables: pa.Table) -> np.ndarray:
    """For each table, the first of its series."""
    firsts: dict[object, int] = {}
    about = zip(*tables.select(["source", "header", "across"]).to_pydict().values(), strict=True)
    keys = (None if across else series_key(source, header) for source, header, across in about)
    return np.array([firsts.setdefault(key or at, at) for at, key in enumerate(keys)])
