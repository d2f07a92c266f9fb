"""What a reviewer may choose from for each mention, with the evidence on each candidate.

A run keeps only scores, so its tables are looked up and compared again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tablelink.common.errors import TablelinkError
from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.kb.index import Index
from tablelink.kb.words import fold
from tablelink.model.answers import TOP_K
from tablelink.model.learning import Learner, name_lessons
from tablelink.model.linking import (
    NIL,
    Method,
    decide_columns,
    join_candidates,
    load_method,
    score_candidates,
    searches,
)
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.evidence import Evidence, gather_evidence
from tablelink.model.tables.teaching.lessons import Taught
from tablelink.review.report.parts import Part, recorded
from tablelink.review.report.wording import Wording
from tablelink.sheets.annotated import SURE

Json = dict[str, Any]
# Beside a sure answer, a second rival is shown only if it has the name or this probability.
_RIVAL = 0.02
_LONGEST_READ = 200


@dataclass(frozen=True)
class Choices:
    index: Index
    # None if the run's cannot be had.
    method: Method | None
    constraints: Constraints
    # Whether the run found its mentions, having neither targets nor columns.
    were_found: bool = False

    @classmethod
    def of(cls, manifest: Json, index: Index) -> "Choices":
        settings = manifest["settings"]
        try:
            method = load_method(settings.get("method"), manifest.get("paths", {}).get("model"))
            method.check_fits(index)
            require, types = (
                tuple(map(tuple, settings.get(n) or ())) for n in ("require", "types")
            )
            (constraints := Constraints(require, types, bool(settings.get("closest")))).check(index)
        except TablelinkError:
            return cls(index, None, Constraints())
        were_found = not (settings.get("targets") or settings.get("columns"))
        return cls(index, method, constraints, were_found)

    @property
    def learner(self) -> Learner | None:
        return Learner(self.index, self.method, self.constraints) if self.method else None

    def weigh(
        self,
        parts: Sequence[Part],
        pins: Sequence[dict[int, str]],
        relink: bool,
        lessons: pa.Table,
        corrections: Corrections,
    ) -> list[list[Json]]:
        """Each part's mentions as the page shows them. `pins` are its answers, by position.

        The links are those of the run, or with `relink` those that the next run would give.
        """
        index, sizes = self.index, [len(part.links) for part in parts]
        windows = zip(*(part.whole.window(part.links) for part in parts), strict=True)
        tables, links = (pa.concat_tables(own).combine_chunks() for own in windows)
        pinned = [own.get(at) for own, n in zip(pins, sizes, strict=True) for at in range(n)]
        joined = join_candidates(
            tables,
            recorded(tables, links, sizes, pinned),
            index,
            self.constraints,
            searches(self.method),
            self.were_found,
        )
        lessons = pa.concat_tables([lessons, name_lessons(tables, corrections)])
        if relink and self.method:
            scored = score_candidates(joined, index, self.method)
            links = decide_columns(scored, index, self.method, self.constraints, lessons)
        shown = self._shown(tables, joined.mentions, joined.candidates, links)
        if lessons:
            best = index.find(
                [one["candidates"][0][0] if one["candidates"] else None for one in shown]
            )
            taught = Taught.of(lessons, joined, best, index, self.constraints)
            named = np.flatnonzero(taught.entity >= 0)
            ids = index.entity_id.take(taught.entity[named]).to_pylist()
            for at, id in zip(named.tolist(), ids, strict=True):
                shown[at]["taught"] = [id, taught.text[at]]
        return [
            shown[stop - size : stop] for size, stop in zip(sizes, np.cumsum(sizes), strict=True)
        ]

    def _shown(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, links: pa.Table
    ) -> list[Json]:
        """A candidate is [id, probability, name, whether that is the cell's, facts]."""
        index = self.index
        records = links.select(["mention", "entity_id", "confidence", "candidates"]).to_pylist()
        scores = _listed(records, candidates, index)
        ids = [id for own in scores for id in own]
        listed = Ragged.of_lengths(np.array(list(map(len, scores))), index.find(ids))
        is_known = listed.values >= 0
        probabilities = np.array([score for own in scores for score in own.values()])
        listed, wording = listed.where(is_known), Wording.of(index)
        found = gather_evidence(
            tables, mentions, candidates, listed, probabilities[is_known], index
        )
        titles = index.entity_title.take(listed.values).to_pylist()
        known = zip(found, titles, strict=True)
        evidence = (next(known) if has else (Evidence("", False, []), "") for has in is_known)
        hyperlinked = numbers(mentions["hyperlinked"].fill_null(-1))
        identified = np.where(mentions["pinned"].is_null(), mentions["answer"].fill_null(-1), -1)
        answers, shown = index.find([record["entity_id"] for record in records]), []
        for at, record in enumerate(records):
            cards = []
            for id, score in scores[at].items():
                (name, is_exact, facts), title = next(evidence)
                name = record["mention"] if is_exact else title if name == fold(title) else name
                said = [
                    [place, wording.label(key), wording.value(key, value), agreement]
                    for place, key, value, agreement in facts
                ]
                cards.append([id, _rounded_down(score), name, is_exact, said])
            given_by = {identified[at]: "code", hyperlinked[at]: "hyperlink", -1: ""}
            shown.append(
                {
                    "answer": record["entity_id"] or NIL,
                    "confidence": _rounded_down(record["confidence"]),
                    "candidates": cards,
                    "given_by": given_by.get(answers[at], ""),
                }
            )
        _place_as_written(shown, tables, mentions)
        return shown


def _place_as_written(shown: list[Json], tables: pa.Table, mentions: pa.Table) -> None:
    """Moves facts to the columns that the page shows. `read` has what their cells were read as."""
    sources, headers = (tables[name].to_pylist() for name in ("sources", "header"))
    places = zip(*mentions.select(["table", "row"]).to_pydict().values(), strict=True)
    for mention, (table, row) in zip(shown, places, strict=True):
        facts = [fact for card in mention["candidates"] for fact in card[-1]]
        if facts and sources[table]:
            texts, mention["read"] = tables["grid"][table][row].as_py(), {}
            for fact in facts:
                place, fact[0] = fact[0], sources[table][fact[0]]
                # Half of a pair of coordinates has a header, and is shown with the other half.
                if place == fact[0] or not headers[table][place]:
                    mention["read"][str(fact[0])] = texts[place][:_LONGEST_READ]


def _listed(records: list[Json], candidates: pa.Table, index: Index) -> list[dict[str, float]]:
    """Each mention's candidates with their probabilities: its record's, and then lookup's best."""
    found = candidates.sort_by([(key, "descending") for key in ("prior", "match")])
    best = Ragged.grouped(numbers(found["mention"]), np.arange(len(found)), len(records))
    best = best.take(np.arange(len(records)), TOP_K)
    found = found.take(best.values)
    ids = index.entity_id.take(found["entity"]).to_pylist()
    has_name, listed = numbers(found["prior"]) > 0, []
    for at, record in enumerate(records):
        own = range(*best.offsets[at : at + 2])
        scores = {one["entity_id"]: one["score"] for one in record["candidates"]}
        scores |= {ids[n]: 0 for n in own if ids[n] not in scores}
        named, is_sure = {ids[n] for n in own if has_name[n]}, record["confidence"] >= SURE
        kept = (
            (id, score)
            for place, (id, score) in enumerate(list(scores.items())[:TOP_K])
            if place < 2 or not is_sure or id in named or score >= _RIVAL
        )
        listed.append(dict(kept))
    return listed


def _rounded_down(probability: float) -> float:
    """So that the page's count of doubtful mentions is that of the ranking's bins."""
    return int(1000 * probability) / 1000
