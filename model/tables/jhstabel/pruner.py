"""The XGBoost pruner (section 3.1), in two passes that share one softmax with NIL.

The first pass weighs each candidate by itself. The second weighs the likely ones against the rest
of the table, and keeps the top K.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import EXACT, HEAD
from tablelink.model.answers import probabilities
from tablelink.model.forest import MISSING, Forest, places_of
from tablelink.model.tables.candidates import by_mention
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.joint_features import joint_features
from tablelink.model.tables.jhstabel.local_features import local_features
from tablelink.model.tables.jhstabel.rival_features import rival_features
from tablelink.model.tables.jhstabel.row_features import Features, field_features
from tablelink.model.tables.jhstabel.screen import screen_features
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.tables.jhstabel.spelling_features import difference_features

# Beside an entity, or -1 for NIL.
UNANSWERED = -2
_ANSWER_LOGIT = 4.5
_MOST_AGAINST = 4
_USUAL_MISFIT = 0.1
# A namesake stays longer than other candidates, since the row's facts may yet raise it.
_HOPELESS_NAMESAKE = 0.0015


@dataclass(frozen=True)
class Shortlist:
    """Each mention's entities, with features [feature, candidate] and the latest logits."""

    groups: Ragged
    names: tuple[str, ...]
    features: np.ndarray
    logits: np.ndarray
    # The KB's name by which each candidate was found; -1 for a known answer that was not.
    matched_names: np.ndarray
    # From the joint pass on.
    matches: FieldMatches | None = None

    @classmethod
    def bare(cls, candidates: pa.Table, mentions: int) -> Self:
        """Without features."""
        groups = by_mention(candidates, mentions).mapped(numbers(candidates["entity"]))
        none, logits = np.zeros((0, len(candidates)), "f4"), np.zeros(len(candidates), "f4")
        return cls(groups, (), none, logits, numbers(candidates["name"]))

    @classmethod
    def of(
        cls,
        context: Context,
        candidates: pa.Table,
        index: Index,
        features_of: Callable[[Context, pa.Table, Ragged, Index], Features] = local_features,
    ) -> Self:
        bare = cls.bare(candidates, len(context.layout.query))
        features = features_of(context, candidates, bare.groups, index)
        return replace(bare, names=tuple(features), features=_stack(features))

    def selected(self, names: Sequence[str]) -> Self:
        """With these features alone, in this order, as a model that was trained on them needs."""
        if tuple(names) == self.names:
            return self
        rows = places_of(names, self.names)
        return replace(self, names=tuple(names), features=self.features[rows])

    @property
    def probabilities(self) -> np.ndarray:
        return probabilities(Ragged(self.groups.offsets, self.logits))

    def matrix(self) -> np.ndarray:
        """[candidate, feature] for XGBoost."""
        return np.fmax(self.features.T, np.float32(MISSING), order="C")

    def scored(self, trees: Forest) -> Self:
        return replace(self, logits=trees.margins(self.names, self.features))

    def contradicted(self, settings: Settings) -> Self:
        return replace(self, logits=sum(self.penalties(settings).values(), self.logits))

    def penalties(self, settings: Settings) -> Features:
        """What a contradicting row or header adds to the logit, by the feature that says so."""
        added = {}
        if settings.contradiction:
            wanted = places_of(("exact", "facts_agreed_anyhow", "facts_against"), self.names)
            exact, agreed, against = self.features[wanted]
            against = np.where((exact == 1) & (agreed == 0), against.clip(-_MOST_AGAINST), 0)
            added["facts_against"] = settings.contradiction * against
        if settings.misfit:
            [misfit] = self.features[places_of(("header_contradicts",), self.names)]
            added["header_contradicts"] = -settings.misfit * np.fmax(misfit - _USUAL_MISFIT, 0)
        return added

    @property
    def likeness(self) -> np.ndarray:
        """Of each candidate's name to its mention: 1 only if it is exact, or a known answer."""
        exact, cosine = self.features[places_of(("exact", "gram_cosine"), self.names)]
        return np.where(exact == 0, cosine.clip(max=0.99), 1)

    def pruned(self, most: int, hopeless: float | np.ndarray) -> Self:
        ranks = Ragged(self.groups.offsets, self.logits).ranks(most)
        return self.where((ranks == 0) | ((ranks < most) & (self.probabilities >= hopeless)))

    def where(self, keep: np.ndarray) -> Self:
        if keep.all():
            return self
        return replace(
            self,
            groups=self.groups.where(keep),
            features=self.features.compress(keep, axis=1),
            logits=self.logits[keep],
            matched_names=self.matched_names[keep],
        )

    def positions(self, mentions: np.ndarray) -> Ragged:
        return Ragged(self.groups.offsets, np.arange(len(self.logits))).take(mentions)

    def answered(self, answers: np.ndarray) -> Self:
        """With the answers that reviewers or hyperlinks give far ahead of the other candidates."""
        if (answers == UNANSWERED).all():
            return self
        rows, entities = self.groups.rows, self.groups.values
        listed = np.bincount(rows, entities == answers[rows], len(answers)) > 0
        missing = np.flatnonzero((answers >= 0) & ~listed)
        whole = self._with(missing, answers[missing]) if len(missing) else self
        answer = answers[whole.groups.rows]
        doubted = np.minimum(whole.logits, 0) - _ANSWER_LOGIT
        logits = np.where(answer == UNANSWERED, whole.logits, doubted)
        logits[whole.groups.values == answer] = _ANSWER_LOGIT
        return replace(whole, logits=logits)

    def _with(self, mentions: np.ndarray, entities: np.ndarray) -> Self:
        """With more candidates, of which nothing is known."""
        rows = np.append(self.groups.rows, mentions)
        entities = np.append(self.groups.values, entities)
        order = np.lexsort((entities, rows))
        added = np.flatnonzero(order >= len(self.logits))

        def spread(values: np.ndarray, unknown: float) -> np.ndarray:
            if not values.size:
                return np.full((*values.shape[:-1], len(order)), unknown, values.dtype)
            result = values.take(order, axis=-1, mode="clip")
            result[..., added] = unknown
            return result

        return replace(
            self,
            groups=Ragged.grouped(rows[order], entities[order], self.groups.size),
            features=spread(self.features, np.nan),
            logits=spread(self.logits, 0),
            matched_names=spread(self.matched_names, -1),
        )

    def joined(self, context: Context, index: Index, settings: Settings) -> Self:
        """The likely candidates, with joint features added."""
        exact, held = self.features[places_of(("exact", "facts_held"), self.names)]
        least = np.where((exact > 0) & (held > 0), _HOPELESS_NAMESAKE, settings.unlikely)
        kept = self.pruned(settings.joint_candidates, least.clip(max=settings.unlikely))
        likely, rows = kept.probabilities, kept.groups.rows
        features = {"first_logit": kept.logits, "first_probability": likely}
        features["first_nil"] = 1 - np.bincount(rows, likely)[rows]
        local = dict(zip(kept.names, kept.features, strict=True))
        layout, groups = context.layout, kept.groups
        features |= joint_features(layout, groups, likely, local, index)
        matches = FieldMatches.of(index, context.cells, layout, groups, kept.logits)
        features |= field_features(matches, groups, kept.logits)
        features |= difference_features(context, groups, kept.matched_names, local["exact"], index)
        features |= rival_features(layout, groups, local | features)
        stacked = np.concatenate([kept.features, _stack(features)])
        return replace(kept, names=(*kept.names, *features), features=stacked, matches=matches)

    def unsettled(self, settings: Settings) -> np.ndarray:
        """Whether each mention has candidates and no answer, NIL included, that is nearly sure."""
        likely, rows = self.probabilities, self.groups.rows
        sure = np.bincount(rows, likely >= settings.settled, self.groups.size) > 0
        sure |= 1 - np.bincount(rows, likely, self.groups.size) >= settings.settled
        return ~sure & (self.groups.lengths > 0)


def screened(
    screen: Forest | None, least: float, context: Context, candidates: pa.Table, index: Index
) -> pa.Table:
    """The candidates to which the screen, if there is one, gives at least that probability."""
    if not screen:
        return candidates
    listed = Shortlist.of(context, candidates, index, screen_features).scored(screen)
    is_best = Ragged(listed.groups.offsets, listed.logits).ranks(1) == 0
    is_named = numbers(candidates["found"]) & (EXACT | HEAD) > 0
    return candidates.filter(is_best | is_named | (listed.probabilities >= least))


def _stack(features: Features) -> np.ndarray:
    return np.stack(list(features.values()), dtype=np.float32, casting="unsafe")
