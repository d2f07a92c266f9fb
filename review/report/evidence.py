"""What a reviewer may choose from for each mention, and why the model chose as it did.

A run keeps no features, so its tables are looked up and scored again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tablelink.common.errors import TablelinkError
from tablelink.common.ragged import numbers
from tablelink.corpus.mentions.explode import recorded_mentions
from tablelink.corpus.mentions.windows import shift_rows, window_of
from tablelink.kb.index import Index
from tablelink.model.answers import TOP_K
from tablelink.model.linking import (
    NIL,
    Method,
    decide_columns,
    join_candidates,
    load_method,
    score_candidates,
    searches,
)
from tablelink.model.tables.candidates import by_mention
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.fact_levels import BUILT_IN, TITLE
from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
from tablelink.review.report.cases import Candidate, Case, Fact
from tablelink.review.report.parts import Part
from tablelink.review.report.profiles import Profiles
from tablelink.review.report.sentences import RIVAL, Reasons
from tablelink.sheets.annotated import SURE

Json = dict[str, Any]
# The winner's numbers are shown beside its nearest rival's.
_COMPARED = 2


@dataclass(frozen=True)
class Evidence:
    index: Index
    # None if the run's cannot be had.
    method: Method | None
    # Why the run's scores cannot be computed again, if so.
    change: str
    constraints: Constraints | None = None

    @classmethod
    def of(cls, manifest: Json, index: Index) -> "Evidence":
        settings = manifest["settings"]
        if "method" not in settings:
            return cls(index, None, "the run does not record its model")
        try:
            method = load_method(settings["method"], manifest.get("paths", {}).get("model"))
            method.check_fits(index)
            pairs = (tuple(map(tuple, settings.get(name) or ())) for name in ("require", "types"))
            (constraints := Constraints(*pairs)).check(index)
        except TablelinkError as error:
            return cls(index, None, str(error).partition(";")[0])
        change = ""
        if settings.get("index") != index.fingerprint:
            change = "the KB has changed since the run"
        elif settings.get("model") != method.fingerprint:
            change = "the model has changed since the run"
        return cls(index, method, change, constraints)

    @property
    def note(self) -> str:
        """Why there are no numbers."""
        if self.change or not isinstance(self.method, Jhstabel):
            return f"There are none: {self.change or 'only the method jhstabel has them'}."
        return ""

    @property
    def kinds(self) -> list[str]:
        if not isinstance(self.method, Jhstabel):
            return []
        from tablelink.model.tables.jhstabel.explain import KINDS

        return list(KINDS)

    def weigh(
        self, parts: Sequence[Part], pins: Sequence[dict[int, str]], relink: bool, by_value: bool
    ) -> list[list[Json]]:
        """Each part's mentions, given the answers at some of their positions.

        Their answers are those of the run, or with `relink` those that the next run would give.
        """
        index, sizes = self.index, [len(part.links) for part in parts]
        windows = [window_of(part.whole.arrow, part.links["row"][0].as_py()) for part in parts]
        tables = pa.concat_tables(table for table, _ in windows).combine_chunks()
        offsets = np.repeat([offset for _, offset in windows], sizes)
        links = shift_rows(
            pa.concat_tables(part.links for part in parts).combine_chunks(), -offsets
        )
        pinned = [own.get(at) for own, n in zip(pins, sizes, strict=True) for at in range(n)]
        known = index.find(pinned) >= 0
        pinned = [id if id == NIL or has else None for id, has in zip(pinned, known, strict=True)]
        placed = links.append_column("pinned", pa.array(pinned, pa.string())).append_column(
            "table", pa.array(np.repeat(np.arange(len(parts), dtype=np.int32), sizes))
        )
        recorded = recorded_mentions(tables, placed)
        mentions, candidates = join_candidates(
            tables, recorded, index, self.constraints, searches(self.method)
        )
        if relink and self.method:
            scored = score_candidates(tables, mentions, candidates, index, self.method)
            links = decide_columns(tables, mentions, scored, index, self.method)
        explained = self._explanations(tables, mentions, candidates)
        records = links.select(["row", "col", "mention", "entity_id", "confidence", "candidates"])
        cases, profiles = self._cases(
            shift_rows(records, offsets).to_pylist(), mentions, candidates, explained
        )
        if self.change and not relink:
            explained.clear()
        weighed, start = [], 0
        for part, size in zip(parts, sizes, strict=True):
            own = range(start, start := start + size)
            reasons = Reasons(part.whole.table, cases[own.start : own.stop], profiles)
            weighed.append([_shown(cases[at], reasons, explained[at], by_value) for at in own])
        return weighed

    def _explanations(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table
    ) -> dict[int, dict[str, Any]]:
        """By mention and id, the likeliest first."""
        explained: dict[int, dict[str, Any]] = defaultdict(dict)
        if isinstance(self.method, Jhstabel):
            from tablelink.model.tables.jhstabel.explain import explain

            found = explain(self.method.model, tables, mentions, candidates, self.index)
            weighed = [(mention, entity, why) for mention, entity, why in found if why]
            weighed.sort(key=lambda one: -one[2].pruner)
            ids = self.index.entity_id.take(pa.array([one[1] for one in weighed], pa.int32()))
            for (mention, _, why), id in zip(weighed, ids.to_pylist(), strict=True):
                explained[mention][id] = why
        return explained

    def _cases(
        self,
        records: list[Json],
        mentions: pa.Table,
        candidates: pa.Table,
        explained: dict[int, dict[str, Any]],
    ) -> tuple[list[Case], Profiles]:
        """Candidates come from the record, then from the shortlist, then from lookup."""
        match, prior = numbers(candidates["match"]), numbers(candidates["prior"])
        best = by_mention(candidates, len(records)).mapped(match + prior).ranks(TOP_K) < TOP_K
        found = candidates.filter(best | (prior > 0)).sort_by(
            [("prior", "descending"), ("match", "descending")]
        )
        priors: dict[int, dict[str, float]] = defaultdict(dict)
        ids = self.index.entity_id.take(found["entity"]).to_pylist()
        for mention, id, share in zip(
            found["mention"].to_pylist(), ids, found["prior"].to_pylist(), strict=True
        ):
            priors[mention][id] = share
        scores = [{one["entity_id"]: one["score"] for one in r["candidates"]} for r in records]
        listed = [
            list(dict.fromkeys([*own, *explained[at], *priors[at]]))[:TOP_K]
            for at, own in enumerate(scores)
        ]
        profiles = Profiles(self.index, [id for own in listed for id in own])
        targets = mentions["hyperlinked"].to_pylist()
        identified = numbers(mentions["answer"].fill_null(-1))
        cases = []
        for at, record in enumerate(records):
            own = [
                Candidate(
                    profiles[id],
                    scores[at].get(id, 0),
                    priors[at].get(id, 0),
                    _facts(explained[at].get(id), profiles),
                )
                for id in listed[at]
            ]
            linked = record["entity_id"] is not None
            known = {identified[at]: "An id or code in its row", targets[at]: "Its own hyperlink"}
            known.pop(-1, None)
            given_by = known.get(own[0].entity.number, "") if linked else ""
            place, text = (record["row"], record["col"]), record["mention"]
            cases.append(Case(*place, text, record["confidence"], own, linked, given_by))
        return cases, profiles


def _facts(explanation: Any, profiles: Profiles) -> list[Fact]:
    """Its values and links that plainly agree or differ, the weightiest first."""
    facts = explanation.facts if explanation else []
    return [
        Fact(fact.header, fact.cell, profiles.label(fact.property), fact.value, fact.agrees)
        for fact in sorted(facts, key=lambda fact: -abs(fact.weight))
        if fact.agrees is not None and fact.value and fact.property != BUILT_IN[TITLE]
    ]


def _shown(case: Case, reasons: Reasons, explained: dict[str, Any], by_value: bool) -> Json:
    """A sure mention has fewer far-fetched candidates, so that a report can be mailed."""
    is_sure, candidates = case.confidence >= SURE, []
    for place, one in enumerate(case.candidates):
        is_rival = not is_sure or one.prior or one.score >= RIVAL
        if place < _COMPARED or is_rival:
            candidates.append([one.entity.id, _rounded_down(one.score)])
        if place < (_COMPARED if is_rival else 1) and (why := explained.get(one.entity.id)):
            candidates[-1].append([why.pruner, why.local, why.kinds, why.features])
    return {
        "answer": case.candidates[0].entity.id if case.linked else NIL,
        "confidence": _rounded_down(case.confidence),
        "candidates": candidates,
        "why": reasons.why(case),
        "telling": reasons.telling_headers(case) if by_value else None,
    }


def _rounded_down(probability: float) -> float:
    """So that the page's count of doubtful mentions is that of the ranking's bins."""
    return int(1000 * probability) / 1000
