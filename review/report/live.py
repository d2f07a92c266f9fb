"""A review whose answers go straight to the corrections file, and which follows reruns."""

import os
import shlex
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from tablelink.common.errors import InputError, TablelinkError
from tablelink.common.ragged import numbers
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.kb.index import Index
from tablelink.model.records import NIL
from tablelink.review.report.answer_file import (
    Answer,
    Edit,
    Lines,
    apply,
    cell_edit,
    known_lines,
    unknown_warnings,
)
from tablelink.review.report.given import Given, given_corrections
from tablelink.review.report.page_html import about_run, storage_name
from tablelink.review.report.parts import Pins
from tablelink.review.report.ranking import BINS, bins_of, doubtful, histogram_of
from tablelink.review.report.review import Review
from tablelink.review.report.scopes import Scopes, linked_entity
from tablelink.review.report.search import TableSearch
from tablelink.review.report.wording import clipped
from tablelink.runs.finished import run_index
from tablelink.runs.output.results import Results, open_results
from tablelink.runs.table_linker import ONE_AT_A_TIME

Json = dict[str, Any]
_PREVIEWED = 200


class LiveReview:
    """Only `save` may run beside another call."""

    def __init__(self, results: Results, index: Index, given: Given) -> None:
        self.storage = storage_name(results)
        # By the id of each answer: its edit, and the one that takes it back.
        self._journal: dict[str, tuple[Edit, Edit]] = {}
        self._open(results, index, given)

    def _open(self, results: Results, index: Index, given: Given) -> None:
        self.review = review = Review(results, index, given.in_run)
        self.file = given.file
        self._warnings = [*results.manifest.get("warnings", []), *given.warnings]
        self._search = TableSearch(results, review.ranking)
        # By part: its mentions' confidences and NILs when it was last shown, how many are
        # answered, and how its histogram differs from the run's.
        self._shown: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._answered: dict[int, int] = {}
        self._shifts: dict[int, np.ndarray] = {}
        self._bins = review.ranking.bins.copy()
        self._counted: Corrections | None = None

    @property
    def run(self) -> str:
        return str(self.review.results.manifest["run"])

    def state(self) -> Json:
        """Also switches to a finished rerun. While one is under way there is no manifest."""
        folder, warnings = self.review.results.folder, []
        manifest = folder.read_json(folder.manifest)
        if not manifest:
            warnings.append("The run is being linked again, or is gone. Answers are still saved.")
        elif manifest["run"] != self.run:
            results, index = open_results(folder.url), self.review.index
            if manifest["settings"].get("index") != index.fingerprint:
                index = run_index(results, None)
            path, runs = self.file.path, (results, self.review.results)
            is_same = len({run.manifest.get("paths", {}).get("corrections") for run in runs}) == 1
            self._open(results, index, given_corrections(results, path if is_same else None, path))
        warnings += [*self._warnings, *unknown_warnings(self.file.read(), self.review.index)]
        return {"run": self.run, "version": self.file.version, "warnings": warnings}

    def page_data(self) -> Json:
        try:
            state = self.state()
        except TablelinkError as error:
            state = {"version": None, "warnings": [str(error)]}
        results, path = self.review.results, self.file.path
        if rerun := results.manifest.get("rerun"):
            step = f"download the corrected file, or run {rerun}"
        else:
            step = f"run tablelink link again with --corrections {shlex.quote(path)}"
        return {
            **about_run(self.review),
            **state,
            "file": os.path.basename(path),
            "next": f"To apply the answers, {step}",
            "matched": self.review.by_value,
            "additions": results.folder.exists("populate.json"),
        }

    def tables(self, query: str, below: float, limit: int) -> Json:
        """The first `limit` parts that have the text, and all the answered ones that do."""
        ranking, corrections = self.review.ranking, self.file.read()
        if corrections is not self._counted:
            for key in dict.fromkeys([*self.review.named(corrections), *self._answered]):
                self._count(key, self.review.parts[key].pins(corrections))
            self._counted = corrections
        found = np.flatnonzero(self._search.find(query)) if query else np.arange(len(ranking))
        listed = np.isin(found, [key for key, count in self._answered.items() if count])
        listed[:limit] = True
        parts = ranking.listed(found[listed], self._bins, below)
        left = doubtful(self._bins, below)
        return {
            "parts": [part | {"answered": self._answered.get(part["key"], 0)} for part in parts],
            "matched": len(found),
            "note": self._note_on_counts(corrections),
            "open": int(left.sum()),
            "open_unlisted": int(left[found[~listed]].sum()),
            "answered": sum(self._answered.values()),
            "histogram": sum(self._shifts.values(), ranking.histogram).tolist(),
        }

    def _note_on_counts(self, corrections: Corrections) -> str:
        """Answers move the links of other parts too, but only the open one is linked again."""
        teaching = self.review.teaching
        if any(
            teaching.answers(series, corrections) != teaching.answers(series, self.review.given)
            for series in set(map(teaching.series, self._answered))
            if len(series) > 1
        ):
            return (
                "Your answers also teach the rest of a long table, and the file's other tables "
                "with its header. The counts of each catch up when you open it."
            )
        return ""

    def table(self, key: int) -> Json:
        corrections = self.file.read()
        [part] = self.review.shown([key], corrections)
        # Half a step up, so that rounding down gives the same figure again.
        confidences = np.array([m["confidence"] + 0.0005 for m in part["mentions"]])
        self._shown[key] = confidences, np.array([m["answer"] == NIL for m in part["mentions"]])
        self._count(key, self.review.parts[key].pins(corrections))
        return part | {"entities": self.review.entities([part])}

    def _count(self, key: int, pins: Pins) -> None:
        links, answered = self.review.parts[key].links, np.array(list(pins), int)
        in_run = numbers(links["confidence"]), numbers(links["entity_id"].is_null())
        confidences, is_nil = (column.copy() for column in self._shown.get(key, in_run))
        self._bins[key] = np.bincount(bins_of(np.delete(confidences, answered)), minlength=BINS + 1)
        confidences[answered], is_nil[answered] = 1, [pin.entity == NIL for pin in pins.values()]
        self._shifts[key] = histogram_of(confidences, is_nil) - histogram_of(*in_run)
        self._answered[key] = len(pins)

    def save(self, answers: Sequence[Answer]) -> list[str | None]:
        """For each answer, why it was refused, or None. One that is sent twice counts once."""
        refused: list[str | None] = [None] * len(answers)
        journal = dict(self._journal)
        # Only answers by value need the model, so others are saved without waiting for it.
        with ONE_AT_A_TIME if self.review.by_value else nullcontext(), self.file.editing() as lines:
            for at, answer in enumerate(answers):
                try:
                    if answer.id not in journal:
                        edit = self._edit(lines, answer, journal.get(answer.undoes))
                        journal[answer.id] = edit, apply(lines, edit)
                except InputError as error:
                    refused[at] = str(error)
        self._journal |= journal
        return refused

    def _edit(self, lines: Lines, answer: Answer, undone: tuple[Edit, Edit] | None) -> Edit:
        if undone:
            for subject, line in undone[0].items():
                if (line or Correction()).entity != lines.get(subject, Correction()).entity:
                    raise InputError("that answer has been changed since, and stays")
            return undone[1]
        if not known_lines([answer.line], self.review.index):
            raise InputError(f"the KB has no entity {answer.line.entity!r}")
        if self.review.by_value:
            return Scopes(self.review.whole_tables, lines, answer).edit()
        return cell_edit(self.file.read(), answer)

    def reach(self, answer: Answer) -> Json:
        """The other rows of a matched file that this answer would change."""
        lines: Lines = {line.subject: line for line in self.file.read().lines}
        scopes, rows = Scopes(self.review.whole_tables, lines, answer), []
        changes = scopes.changes(scopes.edit())
        for (whole, at), old, new in changes[:_PREVIEWED]:
            table, row = whole.table, whole.links["row"][at].as_py()
            rows.append(
                {
                    "table": table.table_id,
                    "row": row,
                    "text": clipped(" · ".join(filter(None, table.grid[row]))),
                    "was": old or linked_entity((whole, at)),
                    "entity": new,
                }
            )
        entities = self.review.described([row["was"] for row in rows])
        return {"rows": rows, "count": len(changes), "entities": entities}
