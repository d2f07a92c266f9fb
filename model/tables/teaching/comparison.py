"""A reviewer's answers beside what the model makes of the same cells without them."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import number_groups, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import folded_openings, knows
from tablelink.model.answers import Chances
from tablelink.model.tables.candidates import UNANSWERED
from tablelink.model.tables.teaching.alike_texts import column_agreement
from tablelink.model.tables.teaching.nil_shift import ABSENT, LISTED, MISSED, Outcomes, fit_shifts

# A reviewer is taken to look at the cells with less confidence than this.
_REVIEWED_BELOW = 0.9
_PLACE = ["table", "row", "col", "start", "mention"]


class Comparison(NamedTuple):
    """By mention."""

    # Its folded text.
    text: pa.DictionaryArray
    is_answered: np.ndarray
    # The model's entity or -1, and the reviewer's where there is one.
    predicted: np.ndarray
    entity: np.ndarray
    # How the model weighed each of those two.
    own: Outcomes
    given: Outcomes

    @classmethod
    def of(cls, mentions: pa.Table, chances: Chances, pins: pa.Table, closest: bool) -> Self:
        """`pins` are settled mentions. Those that the model did not find are left out."""
        pinned, places = (
            zip(*own.select(_PLACE).to_pydict().values(), strict=True) for own in (pins, mentions)
        )
        answers = dict(zip(pinned, pins["answer"].to_pylist(), strict=True))
        entity = np.array([answers.get(place, UNANSWERED) for place in places])
        predicted = chances.best() if closest else chances.best(chances.nil)
        is_answered = entity != UNANSWERED
        entity = np.where(is_answered, entity, predicted)
        text = folded_openings(whole(mentions["mention"])).dictionary_encode()
        own, given = _outcomes(chances, predicted), _outcomes(chances, entity)
        return cls(text, is_answered, predicted, entity, own, given)

    def fitted(self, rows: np.ndarray, index: Index) -> dict[str, float]:
        """The numbers of the lesson of the column that has these mentions."""
        if not self.is_answered[rows].any():
            return {}
        # Copies of a text with one answer are one observation.
        rows = rows[np.argsort(~self.is_answered[rows], kind="stable")]
        _, firsts = number_groups(numbers(self.text.indices)[rows], self.entity[rows])
        rows = rows[np.sort(firsts)]
        is_answered, confidence = self.is_answered[rows], self.own.probability[rows]
        answered, reviewed = rows[is_answered], rows[is_answered | (confidence < _REVIEWED_BELOW)]
        confirmed = int(np.count_nonzero(self.entity[answered] == self.predicted[answered]))
        nil, missed = fit_shifts(self.given.take(answered), confirmed, self.own.take(reviewed))
        linked = rows[(self.entity[rows] >= 0) & (is_answered | (confidence > 0.5))]
        texts = self.text.take(linked).to_pylist()
        agreement = column_agreement(texts, self.entity[linked], knows(index, texts))
        return {"nil_shift": nil, "missed_shift": missed, "agreement": np.log(agreement)}


def _outcomes(chances: Chances, entity: np.ndarray) -> Outcomes:
    """Of one answer for each mention: an entity, or -1 for NIL."""
    entities, scores, nil = chances
    rows, is_answer = entities.rows, entities.values == entity[entities.rows]
    totals = np.column_stack([np.bincount(rows, scores, len(nil)), nil, chances.missed])
    is_listed = np.bincount(rows, is_answer, len(nil)) > 0
    kind = np.select([entity < 0, is_listed], [ABSENT, LISTED], MISSED)
    own = np.bincount(rows, scores * is_answer, len(nil))
    return Outcomes(totals, kind, np.where(is_listed, own, totals[np.arange(len(nil)), kind]))
