"""A finished run under review: its tables with the answers so far, as the page shows them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.kb.index import Index
from tablelink.review.report.answer_file import line_json
from tablelink.review.report.choices import Choices
from tablelink.review.report.parts import LinkedTable, Part, Parts, Pins
from tablelink.review.report.profiles import describe
from tablelink.review.report.ranking import rank_tables
from tablelink.review.report.scopes import evidence_columns
from tablelink.review.report.teaching import Answers, Teaching
from tablelink.review.report.wording import Wording, clipped
from tablelink.runs.output.results import Results

Json = dict[str, Any]
# What moves a part's links: the answers in its series of tables, and those by value.
Causes = tuple[Answers, frozenset[object]]
_NONE = Corrections()
# Rows and columns without mentions are context, of which this much is enough.
_PLAIN_ROWS, _PLAIN_COLUMNS = 30, 40
_LONGEST_CELL = 300
_KEPT_WEIGHINGS = 16
_LEAST_SHIFT, _NOTABLE_SHIFT = 0.02, 0.1


class Review:
    def __init__(self, results: Results, index: Index, given: Corrections) -> None:
        """`given` are the corrections that the run was linked with."""
        self.results, self.index, self.given = results, index, given
        self.ranking = rank_tables(results)
        self.choices = Choices.of(results.manifest, index)
        # The answers for a matched file are for the next file too, whatever its name and order.
        self.by_value = results.manifest["command"] == "match"
        self.parts = Parts(results, self.ranking, index)
        self.teaching = Teaching(results, self.ranking, self.parts, self.choices.learner)
        self._weighed: dict[tuple[int, Causes, bool], list[Json]] = {}

    @cached_property
    def whole_tables(self) -> list[LinkedTable]:
        """Those of a matched file, in its order."""
        positions = numbers(self.ranking.parts["position"])
        return [self.parts[key].whole for key in np.unique(positions, return_index=True)[1]]

    def in_reading_order(self, keys: Sequence[int]) -> list[int]:
        units = numbers(self.ranking.parts["unit"])
        return sorted(keys, key=lambda key: units[key])

    def named(self, corrections: Corrections) -> list[int]:
        """The parts of the tables that the corrections name."""
        if self.by_value:
            return list(range(len(self.ranking)))
        stems = _stems(pa.array(list(corrections.by_table), pa.string()))
        keys = np.flatnonzero(numbers(pc.is_in(self._stems, stems)))
        names = self.ranking.parts.select(["table_id", "source"]).take(keys).to_pylist()
        found = zip(keys.tolist(), names, strict=True)
        return self.in_reading_order([key for key, name in found if corrections.of_table(**name)])

    def shown(self, keys: Sequence[int], corrections: Corrections) -> list[Json]:
        """An answered mention keeps the candidates that it has without any answers, so that the
        answer can be compared and withdrawn. The others are as the next run would link them.
        """
        parts = {key: self.parts[key] for key in self.in_reading_order(keys)}
        pins = {key: part.pins(corrections) for key, part in parts.items()}
        alone, informed = (self._weigh(parts, known) for known in (_NONE, corrections))
        shown = []
        for key in keys:
            mentions = list(self._mentions(parts[key], pins[key], alone[key], informed[key]))
            if self.by_value:
                self._add_scopes(parts[key], mentions, pins[key], corrections)
            shown.append(self._grid(key, parts[key], mentions))
        return shown

    def entities(self, shown: list[Json]) -> list[Json]:
        """All that these parts' mentions refer to."""
        mentions = [mention for part in shown for mention in part["mentions"]]
        ids = [id for mention in mentions for id, *_ in mention["candidates"]]
        return self.described([*ids, *(m["given"] for m in mentions if "given" in m)])

    def described(self, ids: list[str]) -> list[Json]:
        entities = self.index.find(list(dict.fromkeys(ids)))
        return describe(self.index, entities[entities >= 0])

    def _weigh(self, parts: dict[int, Part], known: Corrections) -> dict[int, list[Json]]:
        """The parts' mentions under these corrections. Unaffected parts keep the run's links."""
        now, then = (self._causes(parts, own) for own in (known, self.given))
        changed = {key: now[key] for key in parts if now[key] != then[key]}
        found = self._weighed_as(changed, known, relink=True)
        # The run grouped a long table's rows differently, which alone moves some links.
        long = {key: then[key] for key in changed if parts[key].about["span"]}
        same = {key: then[key] for key in parts if key not in changed}
        in_run = self._weighed_as(same | long, self.given, relink=False)
        for key, again in self._weighed_as(long, self.given, relink=True).items():
            found[key] = list(map(_moved_by_answers, in_run[key], again, found[key]))
        return in_run | found

    def _causes(self, keys: Iterable[int], known: Corrections) -> dict[int, Causes]:
        names, teaching = _taught_names(known), self.teaching
        return {key: (teaching.answers(teaching.series(key), known), names) for key in keys}

    def _weighed_as(
        self, causes: dict[int, Causes], known: Corrections, relink: bool
    ) -> dict[int, list[Json]]:
        jobs = {key: (key, own, relink) for key, own in causes.items()}
        found = {key: self._weighed.pop(job) for key, job in jobs.items() if job in self._weighed}
        if todo := [key for key in jobs if key not in found]:
            parts, lessons = [self.parts[key] for key in todo], self.teaching.lessons(todo, known)
            answers = [_answers(part.pins(known)) for part in parts]
            weighed = self.choices.weigh(parts, answers, relink, lessons, known)
            found.update(zip(todo, weighed, strict=True))
        self._weighed |= {jobs[key]: own for key, own in found.items()}
        self._weighed = dict(list(self._weighed.items())[-_KEPT_WEIGHINGS:])
        return found

    def _mentions(
        self, part: Part, pins: Pins, alone: list[Json], informed: list[Json]
    ) -> Iterator[Json]:
        """`alone` are linked without any answers, and `informed` with all."""
        links = part.links.select(["row", "col", "mention", "start", "end"]).to_pylist()
        for at, link in enumerate(links):
            mention = link | (alone if at in pins else informed)[at]
            if at not in pins and informed[at] is not alone[at]:
                mention |= _update(alone[at], informed[at])
            if pin := pins.get(at):
                mention["given"] = pin.entity
                if pin.row is not None:
                    mention["replaces"] = line_json(pin)
            yield mention

    def _add_scopes(
        self, part: Part, mentions: list[Json], pins: Pins, corrections: Corrections
    ) -> None:
        """The columns that a new answer would go by, and what an answer by value `holds` for."""
        required = [column for column, _ in self.results.manifest["settings"]["require"]]
        scopes = evidence_columns(part.whole.table, mentions, required, Wording.of(self.index))
        reach = Counter(pin for t in self.whole_tables for pin in t.pins(corrections).values())
        for at, (mention, scope) in enumerate(zip(mentions, scopes, strict=True)):
            mention["scope"] = scope
            if (pin := pins.get(at)) and pin.row is None:
                mention["holds"] = {"where": pin.others, "rows": reach[pin]}

    def _grid(self, key: int, part: Part, mentions: list[Json]) -> Json:
        table, about = part.whole.table, part.about
        grid, body = table.grid, set(table.body)
        first, width = min(body, default=0), len(grid[0]) if grid else 0
        header_row = first - 1 if table.header and first else None
        top, bottom = about["span"] or (0, len(grid))
        context = {header_row or 0, *range(top, min(top + _PLAIN_ROWS, bottom))}
        rows = sorted(context | {mention["row"] for mention in mentions})
        cols = sorted({*range(min(width, _PLAIN_COLUMNS)), *(m["col"] for m in mentions)})
        compared = {fact[0] for m in mentions for *_, facts in m["candidates"] for fact in facts}
        compared.update(place for mention in mentions for place in mention.get("scope", ()))
        if table.across:
            rows = sorted(compared.union(rows))
        else:
            cols = sorted(compared.union(cols))

        def picked(cells: list[str]) -> list[str]:
            # A target may lie outside its table.
            return [clipped(cells[col], _LONGEST_CELL) if col < len(cells) else "" for col in cols]

        texts = [picked(grid[row] if row < len(grid) else []) for row in rows]
        if header_row is not None:
            texts[rows.index(header_row)] = picked(table.header)
        keys = part.whole.row_keys
        return {name: about[name] for name in ("table_id", "name", "span")} | {
            "key": key,
            "url": table.url,
            "title": table.title,
            "shape": [len(grid), width],
            "across": table.across,
            "size": len(mentions),
            "rows": rows,
            "cols": cols,
            "texts": texts,
            "header": [] if table.across else picked(table.header),
            "header_row": header_row,
            "headings": [row for row in rows if row not in body and row < len(grid)],
            "row_keys": {str(m["row"]): keys[m["row"]] for m in mentions if m["row"] < len(keys)},
            "mentions": mentions,
        }

    @cached_property
    def _stems(self) -> pa.ChunkedArray:
        return _stems(self.ranking.parts["table_id"])


def _stems(table_ids: pa.Array) -> pa.Array:
    """All the names of a table (table_ids.table_names) share the stem of their last part."""
    return pc.replace_substring_regex(table_ids, r"(?s)^(?:[^#]*/)?([^.#/]*).*$", r"\1")


def _moved_by_answers(in_run: Json, again: Json, now: Json) -> Json:
    """`now` if new answers have moved the mention, and else the run's record of it.

    `again` is linked as `now` is, but without the new answers, so only they make the two differ.
    """
    is_moved = abs(now["confidence"] - again["confidence"]) >= _LEAST_SHIFT
    was_answered = again["confidence"] == 1
    if (
        was_answered
        or now["answer"] != again["answer"]
        or (is_moved and now["answer"] == in_run["answer"])
    ):
        return now
    return in_run if in_run.get("taught") == now.get("taught") else now


def _update(alone: Json, informed: Json) -> Json:
    """What the answers change in a mention. Candidates keep their order, and so their keys."""
    listed = {id: [id, 0, *evidence] for id, _, *evidence in alone["candidates"]}
    for one in informed["candidates"]:
        if one[0] in (*listed, informed["answer"], *informed.get("taught", ())[:1]):
            listed[one[0]] = one
    found: Json = {"candidates": list(listed.values())}
    shift = abs(informed["confidence"] - alone["confidence"])
    if informed["answer"] != alone["answer"] or shift >= _NOTABLE_SHIFT:
        found["updated"] = [alone["answer"], alone["confidence"]]
    return found


def _answers(pins: Pins) -> dict[int, str]:
    return {at: line.entity or "" for at, line in pins.items()}


def _taught_names(corrections: Corrections) -> frozenset[object]:
    lines = (line for line in corrections.lines if line.row is None and line.entity)
    return frozenset((line.table_id, line.col, line.mention, line.entity) for line in lines)
