"""The answers that a matched file holds, beside the labels of its cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tablelink.common.errors import InputError
from tablelink.corpus.formats.formulas import unguarded
from tablelink.corpus.mentions.answers.corrections import Corrections, read_corrections
from tablelink.corpus.mentions.answers.pins import Basis, find_pins
from tablelink.corpus.table import ReadOptions
from tablelink.model.evaluation import Figures, Record, score_given
from tablelink.model.records import NIL
from tablelink.sheets.earlier_answers import RUNNER_UP, Earlier
from tablelink.sheets.match_file import Matching
from tablelink.sheets.recipe import Recipe
from tablelink.sheets.targets import Target


def evaluate_matched(labels: str, path: str) -> Figures:
    """Labels are as for corrections: of the cells of the file that was matched, or by value."""
    recipe = Recipe.of(path)
    options = ReadOptions(header_rows=recipe.options.get("header_rows") if recipe else None)
    targets = Matching.open(path, options, None, [], (), recipe).targets
    lines = read_corrections(labels)
    # A file that came without its receipt no longer knows its table's name.
    if len(targets) == len(lines.by_table) == 1 and not recipe:
        [target], [name] = targets, lines.by_table
        targets = [replace(target, table=replace(target.table, table_id=name))]
    pairs = [pair for target in targets for pair in _labelled(target, lines)]
    if not pairs:
        raise InputError(
            f"{labels} labels no matched cell of {path}; give mention,entity, or "
            f"table_id,row,col,entity with the table_id {targets[0].table.table_id!r}"
        )
    met = {label["line"] for label, _ in pairs}
    lost = (c for c in lines.lines if c.row is not None and c.entity and c.line not in met)
    pairs += [(line._asdict(), None) for line in lost]
    figures = score_given([label for label, _ in pairs], [held for _, held in pairs], "table_id")
    has_rivals = any(_runners_up(answers) for target in targets for answers in target.earlier)
    return figures if has_rivals else figures | {"top_k_recall": None}


def _labelled(target: Target, lines: Corrections) -> Iterator[tuple[Record, Record | None]]:
    columns = {answers.col: answers for answers in target.earlier}
    labels: dict[tuple[int, int], Any] = {}
    for pin in find_pins(lines, target.table):
        if pin.col in columns and pin.basis != Basis.PART:
            labels.setdefault((pin.row, pin.col), pin.correction)
    for (row, col), line in labels.items():
        label = line._asdict() | {"table_id": target.table.table_id}
        yield label, _answer(target.home.table.grid[row], columns[col], target, row)


def _answer(cells: list[str], answers: Earlier, target: Target, row: int) -> Record | None:
    own, sure = (answers.places[f"{answers.stem} {part}"] for part in ("id", "confidence"))
    if not (entity := unguarded(cells[own])):
        return None
    try:
        confidence = float(cells[sure].replace(",", "."))
    except ValueError:
        confidence = -1
    if not 0 <= confidence <= 1:
        raise InputError(
            f"{target.table.source}, row {row + 1}: {answers.stem} confidence is "
            f"{cells[sure][:20]!r}; give a number from 0 to 1"
        )
    listed = [{"entity_id": unguarded(cells[at])} for at in (own, *_runners_up(answers))]
    entity_id = None if entity == NIL else entity
    return {"entity_id": entity_id, "confidence": confidence, "candidates": listed}


def _runners_up(answers: Earlier) -> list[int]:
    """The columns of their ids."""
    labels = (f"{answers.stem} {RUNNER_UP} {rank} id" for rank in range(1, len(answers.places)))
    return [answers.places[label] for label in labels if label in answers.places]
