"""A review whose answers go straight to the corrections file, and which follows reruns."""

import os
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np

from tablelink.common.errors import TablelinkError
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.kb.index import Index
from tablelink.model.linking import NIL
from tablelink.review.report.answer_file import Answer, AnswerFile, can_save_to, lost_lines
from tablelink.review.report.given import Given, default_answers, given_corrections
from tablelink.review.report.page_html import about_run
from tablelink.review.report.parts import Pins
from tablelink.review.report.ranking import BINS, bins_of, doubtful
from tablelink.review.report.review import Review
from tablelink.review.report.search import TableSearch
from tablelink.runs.finished import run_index
from tablelink.runs.output.results import Results, open_results

Json = dict[str, Any]


class LiveReview:
    """Only `save` and `restore` may run beside another call."""

    def __init__(self, results: Results, index: Index, corrections: str | None) -> None:
        # What this server's own users withdrew has not been lost.
        self._withdrawn: list[Correction] = []
        given = given_corrections(results)
        path = corrections or (given.path if can_save_to(given.path) else default_answers(results))
        self._open(
            results, index, given, AnswerFile(path, given.now or given.in_run, results.folder)
        )
        self.file.read()

    def _open(self, results: Results, index: Index, given: Given, file: AnswerFile) -> None:
        self.review = review = Review(results, index, given.in_run)
        self.file, self._warnings = file, [*results.manifest.get("warnings", []), *given.warnings]
        self._search = TableSearch(results, review.ranking)
        # By part: its mentions' confidences when it was last shown, and how many are answered.
        self._confidences: dict[int, np.ndarray] = {}
        self._answered: dict[int, int] = {}
        self._bins = review.ranking.bins.copy()
        self._counted: Corrections | None = None

    @property
    def run(self) -> str:
        return str(self.review.results.manifest["run"])

    def state(self) -> Json:
        """Also takes up a rerun. While one is under way, there is no manifest."""
        folder, warnings = self.review.results.folder, []
        manifest = folder.read_json(folder.manifest)
        if not manifest:
            warnings.append("The run is being linked again, or is gone. Answers are still saved.")
        elif manifest["run"] != self.run:
            results, index = open_results(folder.url), self.review.index
            if manifest["settings"].get("index") != index.fingerprint:
                index = run_index(results, None)
            file = AnswerFile(self.file.path, self.file.read(), folder)
            self._open(results, index, given_corrections(results), file)
        return {
            "run": self.run,
            "version": self.file.version,
            "warnings": [*warnings, *self._warnings],
            "lost": len(self._lost()),
        }

    def page_data(self) -> Json:
        try:
            state = self.state()
        except TablelinkError as error:
            state = {"version": None, "warnings": [str(error)]}
        rerun = self.review.results.manifest.get("rerun")
        option = f"--corrections {shlex.quote(self.file.path)}"
        step = f"run {rerun}" if rerun else f"run tablelink link again with {option}"
        file = os.path.basename(self.file.path)
        return (
            about_run(self.review) | state | {"file": file, "next": f"To apply the answers, {step}"}
        )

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
            "open": int(left.sum()),
            "open_unlisted": int(left[found[~listed]].sum()),
            "answered": sum(self._answered.values()),
        }

    def table(self, key: int) -> Json:
        corrections = self.file.read()
        [part] = self.review.shown([key], corrections)
        # Half a step up, so that rounding down gives the same figure again.
        self._confidences[key] = np.array([m["confidence"] + 0.0005 for m in part["mentions"]])
        self._count(key, self.review.parts[key].pins(corrections))
        return part | {"entities": self.review.entities([part])}

    def _count(self, key: int, pins: Pins) -> None:
        confidences = self._confidences.get(key)
        if confidences is None:
            confidences = self.review.parts[key].links["confidence"].to_numpy()
        left = np.delete(confidences, np.array(list(pins), int))
        self._bins[key] = np.bincount(bins_of(left), minlength=BINS + 1)
        self._answered[key] = len(pins)

    def save(self, answers: Sequence[Answer]) -> list[str | None]:
        """For each answer, why it was refused, or None."""
        ids = [answer.line.entity for answer in answers]
        refused = [
            None if number >= 0 or id in (NIL, None) else f"the KB has no entity {id!r}"
            for id, number in zip(ids, self.review.index.find(ids), strict=True)
        ]
        if accepted := [one for one, why in zip(answers, refused, strict=True) if not why]:
            self.file.save(accepted)
        self._withdrawn += [one.replaces or one.line for one in accepted if not one.line.entity]
        return refused

    def restore(self) -> None:
        self.file.save([Answer(line) for line in self._lost()])

    def _lost(self) -> list[Correction]:
        return lost_lines(
            self.review.given, Corrections((*self.file.read().lines, *self._withdrawn))
        )
