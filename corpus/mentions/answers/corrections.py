"""A reviewer's answers and their file. pins.py finds the cells that they are for."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.delimited import column_key
from tablelink.corpus.formats.formulas import guarded, unguarded
from tablelink.corpus.mentions.answers.phrases import Phrase, Phrases, phrase
from tablelink.corpus.mentions.columns import Column
from tablelink.corpus.mentions.targets import coordinate, read_cells
from tablelink.corpus.table_ids import table_names

_FIELDS = ("table_id", "row", "col", "mention", "entity", "start", "row_key")
# The condition that a cell is empty, since an empty one in the file is no condition.
EMPTY = "(empty)"
# The row key of a line by value that is meant for every row, whatever its facts.
ANY_ROW = "any"
# The column that some lines by value are for, and the headers of their conditions.
Shape = tuple[Column | None, tuple[str, ...]]


class Correction(NamedTuple):
    """An answer for one cell if it has a `row`, and else for its mention wherever that stands."""

    table_id: str | None = None
    row: int | None = None
    col: Column | None = None
    # None for the whole cell.
    mention: str | None = None
    # An id or NIL. None withdraws the answer of an earlier line.
    entity: str | None = None
    # Where the mention starts in its cell, which tells equal names apart.
    start: int | None = None
    # What the row held (pins.row_keys), by which it is found once it has moved. By value, it is
    # the row on which the answer was given.
    row_key: str | None = None
    # The file's further columns and their values. Without a `row`, the table's row must hold them.
    others: tuple[tuple[str, str], ...] = ()
    # Its row in the file, counted from 1.
    line: int = 0

    @property
    def subject(self) -> tuple[object, ...]:
        """What it answers. Of the lines with one subject, the last holds."""
        place = self.row_key or self.row, self.start
        where = frozenset(self.others) if self.row is None else place
        return self.table_id, self.col, phrase(self.mention or ""), where

    @property
    def precedence(self) -> tuple[int, int]:
        """Of the lines by value that fit a row, the most specific holds, and then the latest."""
        return len(self.others) + (self.table_id is not None) + (self.col is not None), self.line

    @property
    def place(self) -> str:
        """Its cell and mention as written, under which a run remembers the row that it met."""
        return f"{self.table_id}\t{self.row}\t{self.col}\t{self.mention or ''}\t{self.entity}"


@dataclass(frozen=True)
class Corrections:
    """The answers that hold, in the order of their lines. `source` names them in messages."""

    lines: tuple[Correction, ...] = ()
    source: str = "the corrections"

    @classmethod
    def of(cls, lines: Iterable[Correction], source: str = "the corrections") -> "Corrections":
        """Without the lines that later ones replace or withdraw. Lines with no number get one.

        A line with a row key and no entity stays, as it exempts its cells from weaker lines.
        """
        held: dict[object, Correction] = {}
        last = 1
        for line in lines:
            last = max(line.line or last + 1, last)
            held.pop(subject := line.subject, None)
            held[subject] = line if line.line else line._replace(line=last)
        return cls(tuple(line for line in held.values() if line.entity or line.row_key), source)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, table_id: str) -> bool:
        """Whether a line names a cell of this table."""
        return table_id in self.by_table

    def of_table(self, table_id: str, source: str) -> list[Correction]:
        """The corrections of a table's cells, by whichever of its names."""
        names = table_names(table_id, source) if self.by_table else ()
        return [line for name in names for line in self.by_table.get(name, ())]

    @cached_property
    def by_table(self) -> dict[str, list[Correction]]:
        """The corrections of cells."""
        found: dict[str, list[Correction]] = {}
        for line in self.lines:
            if line.row is not None:
                found.setdefault(line.table_id or "", []).append(line)
        return found

    @cached_property
    def by_value(self) -> dict[Phrase, list[Correction]]:
        """The corrections by value of each mention."""
        found: dict[Phrase, list[Correction]] = {}
        for line in self.lines:
            if line.row is None:
                found.setdefault(phrase(line.mention or ""), []).append(line)
        return found

    @cached_property
    def by_conditions(
        self,
    ) -> dict[tuple[Phrase, str | None], dict[Shape, dict[tuple[Phrase, ...], Correction]]]:
        """The same by mention and table, by the columns that they name, and by their values."""
        found: dict[Any, Any] = defaultdict(lambda: defaultdict(dict))
        for words, lines in self.by_value.items():
            for line in lines:
                conditions = dict(sorted(line.others))
                values = tuple(map(phrase, conditions.values()))
                found[words, line.table_id][line.col, tuple(conditions)][values] = line
        return dict(found)

    @cached_property
    def values(self) -> Phrases:
        return Phrases(self.by_value)

    def anchored(self, row_keys: Mapping[str, str]) -> "Corrections":
        """With the rows that an earlier run met (outcomes.anchors), where lines give none."""
        lines = (c._replace(row_key=c.row_key or row_keys.get(c.place)) for c in self.lines)
        return Corrections(tuple(lines), self.source)

    def to_csv(self) -> str:
        """The text of a file that reads back the same, in tablelink and in a spreadsheet."""
        others = list(dict.fromkeys(name for line in self.lines for name, _ in line.others))
        # A table's own column may be called "start" or "row". The first of a name is ours.
        rows: list[Sequence[object]] = [[*_FIELDS, *others]]
        rows += [[*c[: len(_FIELDS)], *map(dict(c.others).get, others)] for c in self.lines]
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
            ["" if value is None else guarded(str(value)) for value in row] for row in rows
        )
        return "\ufeff" + text.getvalue()


def read_corrections(given: str | os.PathLike[str] | pa.Table) -> Corrections:
    """From a CSV or Excel file, or an Arrow table with the same columns."""
    records: Iterable[tuple[int, list[str]]]
    if isinstance(given, pa.Table):
        source, header = "the table of corrections", given.column_names
        rows = zip(*(column.to_pylist() for column in given.columns), strict=True)
        records = ((n, [cell_text(value) for value in row]) for n, row in enumerate(rows, 1))
        if "entity" not in map(column_key, header):
            raise InputError(f"{source} has no column entity; add it")
    else:
        source = os.fspath(given)
        header, records = read_cells(source, ["entity"])
    return Corrections.of(_parse(header, records, source), source)


def _parse(
    header: list[str], records: Iterable[tuple[int, list[str]]], source: str
) -> Iterator[Correction]:
    keys = [column_key(name) for name in header]
    fields = _FIELDS if "row" in keys else _FIELDS[:5]
    ours = {key: keys.index(key) for key in fields if key in keys}
    # A column with no name is the index that pandas writes.
    others = {
        at: unguarded(name.strip())
        for at, name in enumerate(header)
        if at not in ours.values() and name.strip()
    }
    for number, record in records:
        record = [unguarded(text.strip()) for text in record]
        given = {key: record[at] for key, at in ours.items() if record[at]}
        needed = ("table_id", "col") if "row" in given else ("mention",)
        if lacking := [key for key in needed if key not in given]:
            if "entity" not in given:
                continue
            raise InputError(
                f"{source}, row {number} has no {lacking[0]}; "
                "give table_id, row and col for one cell, or a mention for all that hold it"
            )
        numeric = ("row", "col", "start") if "row" in given else ()
        numbers = {key: coordinate(given[key], source, number) for key in numeric if key in given}
        further = tuple((name, record[at]) for at, name in others.items() if record[at])
        # Only review writes row keys, and release 0.2.0's left out conditions that it needed.
        if "row_key" not in ours and "row" not in given and "entity" in given and not further:
            given["row_key"] = ANY_ROW
        yield Correction(**(given | numbers), others=further, line=number)  # type: ignore[arg-type]
