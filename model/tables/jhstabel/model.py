"""The parts of JHSTabEL, in the order in which they work (figure 2 of the paper)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import safetensors.numpy

from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import found_by_keys
from tablelink.model.answers import Decision, probabilities
from tablelink.model.forest import Forest
from tablelink.model.tables.candidates import by_mention, renumbered
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.jhstabel.absence import absence, absence_features
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.matcher_inputs import contenders, read_pairs
from tablelink.model.tables.jhstabel.model_folder import (
    FIRST_TREES,
    JOINT_TREES,
    NETWORKS,
    SCREEN,
    ModelFolder,
)
from tablelink.model.tables.jhstabel.pruner import UNANSWERED, Shortlist, screened
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.layout import Layout, slices

if TYPE_CHECKING:
    from tablelink.model.tables.jhstabel.networks import Networks


@dataclass(frozen=True)
class Model:
    settings: Settings
    first: Forest
    joint: Forest
    # Importing torch takes longer than linking a small table, so it waits until it is needed.
    networks: Callable[[], "Networks"]
    # The weights of absence.py. Format 1 has none, so its global model judges every mention.
    absence: np.ndarray | None
    screen: Forest | None = None

    @classmethod
    def load(cls, folder: ModelFolder, device: str = "cpu") -> Self:
        first, joint = (
            Forest(folder.files[name], folder.current_names) for name in (FIRST_TREES, JOINT_TREES)
        )

        weights = safetensors.numpy.load(folder.files[NETWORKS])
        absent = weights.pop("absence", None)

        @cache
        def networks() -> "Networks":
            from tablelink.model.tables.jhstabel.networks import Networks

            return Networks.load(weights, folder.settings, len(joint.names), device)

        if device != "cpu":
            networks()
        screen = Forest(folder.files[SCREEN]) if SCREEN in folder.files else None
        return cls(folder.settings, first, joint, networks, absent, screen)

    @property
    def judges_searched(self) -> bool:
        """A model of format 1 learned from no such candidates."""
        return "searched" in self.first.names

    def files(self) -> dict[str, bytes]:
        absent = {} if self.absence is None else {"absence": self.absence}
        return ({SCREEN: self.screen.saved} if self.screen else {}) | {
            FIRST_TREES: self.first.saved,
            JOINT_TREES: self.joint.saved,
            NETWORKS: safetensors.numpy.save(self.networks().weights() | absent),
        }

    def shortlists(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> Iterator[tuple[int, Context, Shortlist, np.ndarray]]:
        """For each slice: its first mention, its context, the pruner's top K, and known answers."""
        if not self.judges_searched:
            candidates = found_by_keys(candidates)
        for start, part, listed in _sliced(mentions, candidates):
            answers, context = _answers(part), Context.of(tables, part, index)
            listed = screened(self.screen, self.settings.screened, context, listed, index)
            first = Shortlist.of(context, listed, index)
            first = first.scored(self.first).answered(answers)
            joint = first.joined(context, index, self.settings)
            joint = joint.scored(self.joint).contradicted(self.settings)
            joint = joint.answered(answers).pruned(self.settings.top_k, self.settings.hopeless)
            yield start, context, joint.selected(self.joint.names), answers

    def match(
        self, context: Context, shortlist: Shortlist, unsettled: np.ndarray, index: Index
    ) -> tuple[np.ndarray, np.ndarray]:
        """Local scores and hybrid features. A settled mention keeps the pruner's score."""
        logits = shortlist.logits.copy()
        hybrid = np.zeros((len(logits), self.settings.hybrid_size), np.float32)
        if len(mentions := np.flatnonzero(unsettled)):
            pairs = read_pairs(context, shortlist, mentions, index, self.settings)
            at = contenders(shortlist, mentions, self.settings).values
            logits[at], hybrid[at] = self.networks().match(pairs)
        return logits, hybrid

    def score(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> pa.Table:
        parts = []
        for start, context, shortlist, answers in self.shortlists(
            tables, mentions, candidates, index
        ):
            unanswered, rows = answers == UNANSWERED, shortlist.groups.rows
            unsettled = shortlist.unsettled(self.settings) & unanswered
            logits, hybrid = self.match(context, shortlist, unsettled, index)
            columns = {
                "mention": rows + start,
                "entity": shortlist.groups.values,
                "answered": ~unanswered[rows],
                "unsettled": unsettled[rows],
                "local": logits,
                "likeness": np.ones_like(logits) if self.absence is None else shortlist.likeness,
                "hybrid": pa.FixedSizeListArray.from_arrays(hybrid.ravel(), hybrid.shape[1]),
                "matched": _on_first_row(shortlist.matches, len(rows)),
            }
            parts.append(pa.table(columns))
        return pa.concat_tables(parts)

    def decide(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> Decision:
        parts = []
        for _, part, listed in _sliced(mentions, candidates):
            groups = by_mention(listed, len(part)).mapped(numbers(listed["entity"]))
            local = numbers(listed["local"])
            hybrid = numbers(whole(listed["hybrid"]).flatten()).reshape(
                -1, self.settings.hybrid_size
            )
            unsettled = np.bincount(groups.rows, numbers(listed["unsettled"]), len(part)) > 0
            layout, likeness = Layout.of(tables, part), numbers(listed["likeness"])
            logits, absent = self.decide_columns(
                layout, groups, local, hybrid, likeness, index, unsettled
            )
            parts.append(decision(groups, np.where(listed["answered"], local, logits), absent))
        return Decision(*map(np.concatenate, zip(*parts, strict=True)))

    def judged(self, unsettled: np.ndarray) -> np.ndarray:
        """Whether the global model judges each mention."""
        return unsettled | (self.absence is None)

    def decide_columns(
        self,
        layout: Layout,
        groups: Ragged,
        local: np.ndarray,
        hybrid: np.ndarray,
        likeness: np.ndarray,
        index: Index,
        unsettled: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's logit, and P(NIL | no candidate is right) for each mention."""
        logits, absent = local, None
        if (judged := self.judged(unsettled)).any():
            logits, absent = self.networks().decide(layout, groups, local, hybrid, index, judged)
        if self.absence is not None:
            features = absence_features(layout, Ragged(groups.offsets, logits), likeness, index)
            absent = absence(features, self.absence)
        assert absent is not None
        return logits, absent


def decision(groups: Ragged, logits: np.ndarray, absent: np.ndarray) -> Decision:
    """What the candidates leave is shared between NIL and an entity that was not retrieved."""
    likely = probabilities(Ragged(groups.offsets, logits))
    return Decision(likely, absent * (1 - np.bincount(groups.rows, likely, groups.size)).clip(0))


def _on_first_row(matches: FieldMatches | None, size: int) -> pa.Array:
    """A slice's matched columns travel with its first candidate."""
    listed = [list(pair) for pair in matches.columns()] if matches else []
    first = pa.array([listed], pa.list_(pa.list_(pa.string())))
    return pa.concat_arrays([first, pa.nulls(size, first.type)])[:size]


def _sliced(mentions: pa.Table, candidates: pa.Table) -> Iterator[tuple[int, pa.Table, pa.Table]]:
    """Each slice's first mention, its mentions, and their candidates numbered from it."""
    offsets = by_mention(candidates, len(mentions)).offsets
    for start, stop in slices(mentions):
        listed = candidates[offsets[start] : offsets[stop]]
        yield start, mentions[start:stop], renumbered(listed, numbers(listed["mention"]) - start)


def _answers(mentions: pa.Table) -> np.ndarray:
    linked = numbers(mentions["hyperlinked"])
    reviewed = numbers(mentions["answer"].fill_null(UNANSWERED))
    return np.where((reviewed == UNANSWERED) & (linked >= 0), linked, reviewed)
