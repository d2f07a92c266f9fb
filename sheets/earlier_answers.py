"""Recognising the columns of an earlier match by their headers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tablelink.corpus.formats.sheets import collect_rows
from tablelink.corpus.table import Table
from tablelink.sheets.annotated import PARTS

FIELD, RUNNER_UP = "KB", "runner-up"


class Earlier(NamedTuple):
    """The answers of one column."""

    # That column's position once all answers are taken out. None if it has gone.
    col: int | None
    # What goes before " id" in their headers.
    stem: str
    # Their positions, by header.
    places: dict[str, int]


def answer_runs(labels: Sequence[str]) -> list[Earlier]:
    """Each run of headers NAME id, NAME title, NAME confidence. `col` is left as None."""
    found: list[Earlier] = []
    for at, label in enumerate(labels):
        stem, end = label.removesuffix(" id"), at + len(PARTS)
        if stem == label or any(label in run.places for run in found):
            continue
        if list(labels[at:end]) == [f"{stem} {part}" for part in PARTS]:
            extra = (f"{stem} {FIELD} ", f"{stem} {RUNNER_UP} ")
            # Those of a later match may have had to go after other columns.
            others = [col for col in range(end, len(labels)) if labels[col].startswith(extra)]
            found.append(Earlier(None, stem, {labels[n]: n for n in [*range(at, end), *others]}))
    return found


def earlier_answers(labels: Sequence[str], header: Sequence[str]) -> list[Earlier]:
    """`labels` is the row with the answers' headers, and `header` joins it with those above."""
    runs = answer_runs(labels)
    kept = own_columns(len(labels), runs)
    names = [header[col] or f"column {at}" for at, col in enumerate(kept)]

    def name_of(run: Earlier) -> str:
        return run.stem if run.stem in names else re.sub(r" \(\d+\)$", "", run.stem)

    def owner(run: Earlier) -> int | None:
        before = sum(col < min(run.places.values()) for col in kept)
        cols = [at for at, name in enumerate(names) if name == name_of(run)]
        rivals = [other for other in runs if name_of(other) == name_of(run)]
        if len(cols) == len(rivals):
            return cols[rivals.index(run)]
        # Answers in the middle of a row follow their column, even if that has been renamed.
        if not cols:
            return before - 1 if 0 < before < max(len(kept), 2) else None
        return max((col for col in cols if col < before), default=cols[0])

    return [run._replace(col=owner(run)) for run in runs]


def own_columns(width: int, earlier: Sequence[Earlier]) -> list[int]:
    added = {col for answers in earlier for col in answers.places.values()}
    return [col for col in range(width) if col not in added]


def only_columns(table: Table, kept: list[int]) -> Table:
    place = {col: at for at, col in enumerate(kept)}
    return replace(
        table,
        header=[table.header[col] for col in kept] if table.header else [],
        grid=collect_rows([row[col] for col in kept] for row in table.grid),
        spans=[
            (row, place[col], height, sum(n in place for n in range(col, col + width)))
            for row, col, height, width in table.spans
            if col in place
        ],
        anchors=[
            (row, place[col], a, b, url) for row, col, a, b, url in table.anchors if col in place
        ],
    )
