"""The XGBoost pruner (section 3.1), in two passes that share one softmax with NIL.

The first pass weighs each candidate by itself. The second weighs the likely ones against the rest
of the table, and keeps the top K.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.lookup.word_match import EXACT, GIVEN, SEARCHED
from tablelink.model.answers import probabilities
from tablelink.model.forest import Forest
from tablelink.model.tables.candidates import UNANSWERED, Slice
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.jhstabel.features.facts import add_facts
from tablelink.model.tables.jhstabel.features.joint import add_joint, widened
from tablelink.model.tables.jhstabel.features.local import local_features
from tablelink.model.tables.jhstabel.features.matrix import add_leads, as_matrix, names_of
from tablelink.model.tables.jhstabel.features.word_edits import EditTable, add_word_edits
from tablelink.model.tables.jhstabel.settings import Settings

# The logit of a known answer. Its rivals' are at most the negative of this.
_ANSWER_LOGIT = 4.5
# A namesake stays down to this share of `unlikely`, since the row's facts may yet raise it.
_NAMESAKES_SHARE = 1 / 8
# Unrelated names reach these cosines.
_LEAST_LETTERS, _LEAST_MEANING = 0.4, 0.15


@dataclass(frozen=True)
class Shortlist:
    """Some of a slice's candidates, with their features and their latest logits."""

    part: Slice
    records: Records
    # Each mention's positions in the slice's candidates.
    groups: Ragged
    features: np.ndarray
    logits: np.ndarray
    # By mention: whether a further pass may change its logits.
    is_open: np.ndarray
    # The header and property of each column that the joint pass found to stand for one.
    matched: tuple[tuple[str, str], ...] = ()
    # Those that gave the logits.
    trees: Forest | None = None

    @classmethod
    def of(cls, part: Slice) -> Self:
        """With the first pass's features."""
        records, groups = part.records, part.groups
        assert records
        entities = Ragged(groups.offsets, records.entity[records.pair])
        features = local_features(part.encoded, records, part.candidates, entities, part.nearness)
        logits = np.zeros(len(features), np.float32)
        is_open = part.answers == UNANSWERED
        if not is_open.all():
            answer = part.answers[groups.rows]
            logits[answer != UNANSWERED] = -_ANSWER_LOGIT
            logits[part.candidates["entity"] == answer] = _ANSWER_LOGIT
        return cls(part, records, groups, features, logits, is_open)

    @property
    def entities(self) -> np.ndarray:
        """Their numbers in the index."""
        return self.part.candidates["entity"][self.groups.values]

    @property
    def probabilities(self) -> np.ndarray:
        return probabilities(Ragged(self.groups.offsets, self.logits))

    @property
    def likeness(self) -> np.ndarray:
        """Of each candidate's name to its mention: 1 only if it is exact, or a known answer."""
        return np.where(self.features["exact"] == 0, self.features["gram_cosine"].clip(max=0.99), 1)

    def scored(self, trees: Forest) -> Self:
        rows, logits = np.flatnonzero(self.is_open[self.groups.rows]), self.logits.copy()
        logits[rows] = trees.margins(names_of(self.features), as_matrix(self.features), rows)
        return replace(self, logits=logits, trees=trees)

    def pruned(self, most: int, least: float | np.ndarray) -> Self:
        """Each mention's best candidate, and others of probability `least`, up to `most` in all."""
        ranks = Ragged(self.groups.offsets, self.logits).ranks(most)
        return self.where((ranks == 0) | ((ranks < most) & (self.probabilities >= least)))

    def finalists(self, settings: Settings) -> Self:
        """The top K, less those that were an encoder's nearest only for want of any near one."""
        kept = self
        if self.part.nearness is not None:
            found, features = self.part.candidates.take(self.groups.values), self.features
            is_unlike = (features["letters"] < _LEAST_LETTERS) & ~(
                features["meaning"] > _LEAST_MEANING
            )
            kept = self.where(
                ~(is_unlike & (found["found"] == SEARCHED) & (found["mention_alike"] == 0))
            )
        return kept.pruned(settings.top_k, settings.hopeless)

    def where(self, keep: np.ndarray) -> Self:
        features = self.features.take(np.flatnonzero(keep))
        return replace(
            self, groups=self.groups.where(keep), features=features, logits=self.logits[keep]
        )

    def doubtful(self, sure: float) -> np.ndarray:
        """Whether each open mention has candidates, and no answer this likely, NIL included."""
        likely = Ragged(self.groups.offsets, self.probabilities)
        nil = 1 - np.bincount(likely.rows, likely.values, likely.size)
        return self.is_open & (np.maximum(likely.maxima(1), nil) < sure) & (likely.lengths > 0)

    def contenders(self, settled: float, least: float) -> Ragged:
        """For each mention that is still in doubt, the positions of its likelier candidates."""
        likely = Ragged(self.groups.offsets, self.probabilities)
        keep = self.doubtful(settled)[likely.rows] & (
            (likely.values >= least) | (likely.ranks(1) == 0)
        )
        return Ragged(likely.offsets, np.arange(len(keep))).where(keep)

    def joined(self, edits: EditTable, settings: Settings) -> Self:
        """The likely candidates, with the joint pass's features.

        A mention that the first pass is sure of is closed, unless its row can be compared with a
        candidate's facts, or its column has a reviewer's answer. It still informs the others.
        """
        records, mention, size = self.records, self.groups.rows, self.groups.size
        has_row = self.part.encoded.cells.of_mention.lengths > 0
        facts = records.facts.listed.lengths[records.entity[records.pair[self.groups.values]]]
        is_comparable = has_row[mention] & (facts > 0)
        least = np.full(len(mention), settings.unlikely)
        least[is_comparable & (self.features["exact"] > 0)] *= _NAMESAKES_SHARE
        may_change = np.bincount(mention, is_comparable & (self.probabilities >= least), size) > 0
        kept = self.pruned(settings.joint_candidates, least)
        is_open = self.is_open & (may_change | self.part.is_reviewed) | self.doubtful(settings.sure)
        kept = replace(kept, features=widened(kept.features), is_open=is_open)
        return kept._with_joint_features(edits) if is_open.any() else kept

    def _with_joint_features(self, edits: EditTable) -> Self:
        encoded, records, features = self.part.encoded, self.records, self.features
        pairs, found = (
            records.pair[self.groups.values],
            self.part.candidates.take(self.groups.values),
        )
        entities = Ragged(self.groups.offsets, records.entity[pairs])
        matched, logits = [], self.logits
        # Of a row against an encyclopedia's abstracts, the first pass's terms have said enough.
        if records.kb.has_facts or not records.kb.has_links:
            # Known answers show best which property a column stands for.
            is_compared = (self.is_open | (self.part.answers >= 0))[entities.rows]
            rows = np.flatnonzero(is_compared)
            matches = FieldMatches.of(
                encoded, records, entities.where(is_compared), self.logits[rows]
            )
            add_facts(matches, features, rows)
            matched, logits = matches.columns(), self._logits_without_chance()
        is_inexact = found["found"] & (EXACT | GIVEN) == 0
        rows = np.flatnonzero(is_inexact & (self.is_open[entities.rows] | (logits > 0)))
        add_word_edits(encoded, records, edits, pairs[rows], found.take(rows), features, rows)
        add_joint(encoded.layout, records, entities, pairs, logits, features)
        return replace(self, logits=logits, matched=tuple(matched))

    def _logits_without_chance(self) -> np.ndarray:
        """The first pass credits every term that a row shares with a candidate.

        Where the table shows that all of a candidate's agreement is by chance, that is taken back.
        """
        features, mention = self.features, self.groups.rows
        is_lucky = (features["facts_by_chance"] > 0) & (features["facts_agreed_anyhow"] == 0)
        is_lucky &= (features["facts_terms"] > 0) & self.is_open[mention]
        if not (self.trees and is_lucky.any()):
            return self.logits
        for name in ("facts_terms", "facts_terms_share", "facts_terms_cosine"):
            least = -Ragged(self.groups.offsets, -features[name]).maxima(0)
            features[name][is_lucky] = least[mention[is_lucky]]
        add_leads(self.groups, features)
        is_changed = np.bincount(mention, is_lucky, self.groups.size) > 0
        return replace(self, is_open=is_changed).scored(self.trees).logits
