"""What the answers so far teach the parts of a run, as the next run would learn it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import pyarrow as pa

from tablelink.common.files import printable
from tablelink.corpus.cells import with_columns
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.pins import Basis
from tablelink.corpus.mentions.targets import Targets
from tablelink.model.learning import Learner, series_key
from tablelink.model.tables.teaching.lessons import LESSONS, table_keys
from tablelink.review.report.parts import LinkedTable, Parts
from tablelink.review.report.ranking import Ranking
from tablelink.runs.file_lessons import has_series
from tablelink.runs.output.receipts import read_receipt
from tablelink.runs.output.results import Results

# The keys of the parts that learn together: tables of one file with one header.
Series = tuple[int, ...]
# Of each answered mention in a series: its part, its place among its table's links, its entity,
# and the number of its line.
Answers = frozenset[tuple[int, int, str, int]]
_KEPT = 32
_GROUPED_BY = ["unit", "position", "source", "header"]


class Teaching:
    def __init__(
        self, results: Results, ranking: Ranking, parts: Parts, learner: Learner | None
    ) -> None:
        self._results, self._ranking, self._parts, self._learner = results, ranking, parts, learner
        self._about = lru_cache(1024)(lambda key: ranking.parts.slice(key, 1).to_pylist()[0])
        self._receipt = lru_cache(_KEPT)(lambda unit: read_receipt(results.folder, unit))
        self._learned = lru_cache(_KEPT)(self._learn)
        self._answers: dict[tuple[Series, int], tuple[Corrections, Answers]] = {}

    def series(self, key: int) -> Series:
        about = self._about(key)
        same_table, same_header = (self._members[own] for own in _groups(about))
        receipt = self._receipt(self._results.manifest["units"][about["unit"]])
        pieces = receipt.unit.pieces if receipt else ()
        is_alone = any(
            about["source"].startswith(printable(piece.path)) and not has_series(piece)
            for piece in pieces
        )
        return same_table if is_alone else same_header

    def answers(self, series: Series, corrections: Corrections) -> Answers:
        """All that the lessons of its columns depend on."""
        if (known := self._answers.get(place := (series, id(corrections)))) is None:
            tables = {
                (about["unit"], about["position"]): key
                for key, about in zip(series, map(self._about, series), strict=True)
                if corrections.by_value or corrections.of_table(about["table_id"], about["source"])
            }
            answers = frozenset(
                (key, at, line.entity or "", line.line)
                for _, key in sorted(tables.items())
                for at, line in self._parts[key].whole.pins(corrections).items()
            )
            self._answers = dict(list(self._answers.items())[-_KEPT:])
            known = self._answers[place] = corrections, answers
        return known[1]

    def lessons(self, keys: Iterable[int], corrections: Corrections) -> pa.Table:
        """The LESSONS of these parts' columns."""
        own = dict.fromkeys(map(self.series, keys))
        found = [self._learned(series, self.answers(series, corrections)) for series in own]
        return pa.concat_tables([LESSONS.empty_table(), *found])

    @cached_property
    def _members(self) -> dict[object, Series]:
        members = defaultdict[object, list[int]](list)
        for key, about in enumerate(self._ranking.parts.select(_GROUPED_BY).to_pylist()):
            for group in set(_groups(about)):
                members[group].append(key)
        return {group: tuple(keys) for group, keys in members.items()}

    def _learn(self, series: Series, answers: Answers) -> pa.Table:
        if not (answers and self._learner):
            return LESSONS.empty_table()
        by_table = defaultdict[int, list[tuple[int, str, int]]](list)
        for key, at, entity, line in sorted(answers):
            by_table[key].append((at, entity, line))
        tables = [self._parts[key].whole for key in by_table]
        pins = map(_pins, range(len(tables)), tables, by_table.values())
        links = pa.concat_tables(table.links for table in tables)
        cells = links.select(["table_id", "row", "col", "mention"])
        lessons = self._learner.column_lessons(
            pa.concat_tables(table.arrow for table in tables),
            pa.concat_tables(pins),
            Targets.of(cells.append_column("entity", pa.nulls(len(cells), pa.string()))),
        )
        keys = table_keys(self._ranking.parts.take(list(series))).unique().to_pylist()
        return with_columns(lessons, tables=[keys] * len(lessons))


def _groups(about: dict[str, Any]) -> tuple[object, object]:
    """What a part shares with the others of its table, and with those of its series."""
    table = about["unit"], about["position"]
    return table, series_key(about["source"], about["header"].split("\n")) or table


def _pins(number: int, table: LinkedTable, answers: list[tuple[int, str, int]]) -> pa.Table:
    """As `pinned_mentions` gives them."""
    places, entities, lines = map(list, zip(*answers, strict=True))
    links = table.links.take(places)
    columns = {"table": pa.array([number] * len(links), pa.int32())}
    columns |= {name: links[name] for name in ("row", "col", "mention")}
    columns |= {name: links[name].fill_null(-1) for name in ("start", "end")}
    basis = pa.array([Basis.SURE] * len(links), pa.int8())
    return pa.table(columns | {"pinned": entities, "line": lines, "basis": basis})
