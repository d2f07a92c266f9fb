"""Which rows an answer for a matched file holds for.

It is saved by value, so that it holds in the next file too.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tablelink.common.errors import InputError
from tablelink.corpus.mentions.answers.corrections import EMPTY, Correction
from tablelink.corpus.mentions.answers.phrases import phrase
from tablelink.corpus.mentions.columns import find_column
from tablelink.corpus.table import Table
from tablelink.kb.words import fold
from tablelink.model.records import NIL
from tablelink.review.report.answer_file import Answer, Edit, Lines, apply, renumbered
from tablelink.review.report.parts import LinkedTable
from tablelink.review.report.wording import Wording
from tablelink.sheets.annotated import SURE

Json = dict[str, Any]
# A table, and the position of a mention among its links.
Place = tuple[LinkedTable, int]


def evidence_columns(
    table: Table, mentions: Sequence[Json], required: Iterable[str | int], wording: Wording
) -> list[list[int]]:
    """For each mention, the other columns that were evidence for its column's links."""
    width = len(table.grid[0])
    always = {at for name in required for at in find_column(table.header, name, width)}
    # An empty column gives no evidence, but its header shows that it would.
    always |= {at for at, name in enumerate(table.header) if fold(name) in wording.properties}
    evidence = defaultdict[int, set[int]](lambda: set(always))
    for mention in mentions:
        own = evidence[mention["col"]]
        own.update(fact[0] for *_, facts in mention["candidates"] for fact in facts)
        if mention["given_by"]:
            cells = table.grid[mention["row"]]
            own.update(at for at, cell in enumerate(cells) if cell.strip() == mention["answer"])

    def scope(mention: Json) -> list[int]:
        own = {mention["col"]}
        has_namesakes = sum(is_exact for *_, is_exact, _ in mention["candidates"]) > 1
        # Where the KB tells namesakes apart by no column, the reviewer may have used any.
        return sorted(evidence[mention["col"]] - own or set(range(width * has_namesakes)) - own)

    return list(map(scope, mentions))


def value_line(
    whole: LinkedTable, cell: Correction, scope: Iterable[int] | None = None
) -> Correction:
    """The cell's answer for each row that is the same in these columns, or else in all."""
    table, col = whole.table, int(cell.col or 0)
    row = table.grid[cell.row or 0]

    def name(at: int) -> str:
        header = table.header[at].strip() if table.header else ""
        return header if find_column(table.header, header) == [at] else str(at)

    places = sorted(set(range(len(row)) if scope is None else scope) - {col})
    others = tuple((name(at), row[at].strip() or EMPTY) for at in places if at < len(row))
    column = name(col) if whole.has_several_columns else None
    return Correction(None, None, column, cell.mention, cell.entity, None, cell.row_key, others)


class Scopes:
    """The lines that an answer becomes, judged by what they would do to the file's tables."""

    def __init__(self, tables: Sequence[LinkedTable], lines: Lines, answer: Answer) -> None:
        self._tables, self._answer = tables, answer
        self._own, self._cell = _locate(tables, answer.line)
        self._words = phrase(self._cell.mention or "")
        self._lines = {
            subject: line
            for subject, line in lines.items()
            if phrase(line.mention or "") in ((), self._words)
        }
        self._before = self._pins({})

    def edit(self) -> Edit:
        """The widest safe edit: for alike rows, for equal rows, or else for its cell alone.

        If the user widens the answer, it is for all alike rows whether that is safe or not.
        """
        whole, cell = self._own[0], self._cell
        alike, pin = value_line(whole, cell, self._answer.scope), self._before.get(self._own)
        # The lines that earlier answers on this row became.
        cleared: Edit = {
            subject: None
            for subject, line in self._lines.items()
            if line.row_key == cell.row_key and line.col in (cell.col, alike.col)
        }
        if self._answer.widens and not cell.entity:
            return cleared | ({pin.subject: None} if pin else {})
        if self._answer.widens:
            wide: Edit = {alike.subject: alike}
            return cleared | wide if self._entity(cleared | wide) == cell.entity else wide
        # A line that was given on another row, perhaps of another file, is not replaced.
        lines = [alike] if cell.entity and not self._entity(cleared) else []
        lines += [value_line(whole, cell), cell]
        added: list[Edit] = [{line.subject: line} for line in lines]
        trials = (first | new for new in ({}, *added) for first in (cleared, {}))
        return next(filter(self._is_safe, trials), {cell.subject: cell})

    def changes(self, edit: Edit) -> list[tuple[Place, str | None, str | None]]:
        """The other mentions whose answers it changes, each with that before and after."""
        before, after = self._before, self._pins(edit)
        places = sorted({*before, *after}, key=lambda at: (self._tables.index(at[0]), at[1]))
        entities = ((at, _entity(before.get(at)), _entity(after.get(at))) for at in places)
        return [(at, old, new) for at, old, new in entities if old != new and at != self._own]

    def _is_safe(self, edit: Edit) -> bool:
        """Whether it answers its own row, and overrules no other answer and no sure link."""
        entity = self._cell.entity
        expected = entity, linked_entity(self._own)
        return self._entity(edit) == entity and all(
            old is None
            and new == entity
            and (linked_entity(at) in expected or at[0].links["confidence"][at[1]].as_py() < SURE)
            for at, old, new in self.changes(edit)
        )

    def _entity(self, edit: Edit) -> str | None:
        return _entity(self._pins(edit).get(self._own))

    def _pins(self, edit: Edit) -> dict[Place, Correction]:
        apply(lines := dict(self._lines), edit)
        corrections = renumbered(lines.values())
        return {(t, at): line for t in self._tables for at, line in t.pins(corrections).items()}


def linked_entity(place: Place) -> str:
    whole, at = place
    return str(whole.links["entity_id"][at].as_py() or NIL)


def _entity(line: Correction | None) -> str | None:
    return line.entity if line else None


def _locate(tables: Sequence[LinkedTable], cell: Correction) -> tuple[Place, Correction]:
    """The file may have been sorted, or matched anew, since the page was loaded."""
    for whole in tables:
        if whole.table.table_id == cell.table_id and cell.row_key in whole.row_keys:
            row = whole.row_keys.index(cell.row_key or "")
            for at, *_ in whole.places.get(phrase(cell.mention or ""), {}).get(
                (row, int(cell.col or 0)), ()
            ):
                return (whole, at), cell._replace(row=row)
    raise InputError(f"the row of {cell.mention!r} is no longer in the file")
