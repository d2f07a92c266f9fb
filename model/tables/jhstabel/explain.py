"""Why a candidate scored as it did: its features' contributions, and each stage's probability."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xgboost

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.model.answers import probabilities
from tablelink.model.forest import Forest, places_of
from tablelink.model.tables.field_matching import Fact
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.pruner import UNANSWERED, Shortlist

# A feature belongs to the first kind that its name matches, so a new one needs no entry here.
KINDS = {
    "The row's facts": r"^facts_|_in_facts",
    "Other rows' claims": r"^rival_|^column_(shared|contested)",
    "Links within the row": r"^row_(links|relations)",
    "Likeness to its column": r"_(typical|over_col|in_col|common|central|cover)|^column_like|^else",
    "The KB's coverage here": r"^(column|table|row)_(linked|named|respelled|unknown)|^kb_",
    "Header, row and page": r"^(rarest_)?(header|page|row|context)_|_in_text",
    "How well known it is": r"prior|popularity|^count|^out_links|^(kind|text)_words",
    "The cell's own text": r"^mention_(?!in_)|^namesakes|^(column|table)_",
    "Name match": r"",
}
# The joint pass sees the first pass's verdict through these.
_VERDICT = "first_"
_STRONGEST = 4


class Explanation(NamedTuple):
    """Contributions are in log odds against NIL."""

    # The probability after the pruner and after the matcher, which a settled mention skips.
    pruner: float
    local: float | None
    # The contribution of each of KINDS.
    kinds: list[float]
    # The name, value and contribution of the features that gave or took most.
    features: list[tuple[str, float | None, float]]
    # The row's cells beside the entity's values.
    facts: list[Fact]


def explain(
    model: Model, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
) -> Iterator[tuple[int, int, Explanation | None]]:
    """Each shortlisted mention and entity. None where a hyperlink or a reviewer gave the answer."""
    # A rival that the pruner gave up on is still worth comparing, and barely moves the scores.
    model = replace(model, settings=replace(model.settings, hopeless=0.0))
    for start, context, shortlist, answers in model.shortlists(tables, mentions, candidates, index):
        if not len(shortlist.logits):
            continue
        groups, names = shortlist.groups, shortlist.names
        unsettled = shortlist.unsettled(model.settings) & (answers == UNANSWERED)
        logits, _ = model.match(context, shortlist, unsettled, index)
        pruner, local = shortlist.probabilities, probabilities(Ragged(groups.offsets, logits))
        facts = shortlist.matches.facts() if shortlist.matches else {}
        given = contributions(model, shortlist)
        kinds = given @ np.eye(len(KINDS))[[_kind(name) for name in names]]
        strongest = np.argsort(-np.abs(given), axis=1)[:, :_STRONGEST]
        for at, (mention, entity) in enumerate(zip(groups.rows, groups.values, strict=True)):
            features = [
                (names[n], _rounded(shortlist.features[n, at]), round(float(given[at, n]), 2))
                for n in strongest[at]
            ]
            explanation = Explanation(
                round(float(pruner[at]), 3),
                round(float(local[at]), 3) if unsettled[mention] else None,
                kinds[at].round(2).tolist(),
                features,
                facts.get((mention, entity), []),
            )
            is_open = answers[mention] == UNANSWERED
            yield start + int(mention), int(entity), explanation if is_open else None


def contributions(model: Model, shortlist: Shortlist) -> np.ndarray:
    """[candidate, feature]. A row sums to the pruner's logit, less a constant of the trees."""
    matrix = shortlist.matrix()
    local = places_of(model.first.names, shortlist.names)
    first, joint = _attributed(model.first, matrix[:, local]), _attributed(model.joint, matrix)
    verdict = np.array([name.startswith(_VERDICT) for name in shortlist.names])
    passed_on = joint[:, verdict].sum(axis=1, keepdims=True)
    joint[:, verdict] = 0
    # The first pass's own contributions take its verdict's place, each stretched in proportion to
    # its size until they sum to as much.
    sizes = np.abs(first) + 1e-9
    surplus = passed_on - first.sum(axis=1, keepdims=True)
    joint[:, local] += first + surplus * sizes / sizes.sum(axis=1, keepdims=True)
    for name, added in shortlist.penalties(model.settings).items():
        joint[:, shortlist.names.index(name)] += added
    return joint


def _attributed(trees: Forest, matrix: np.ndarray) -> np.ndarray:
    """What each feature's splits changed along the candidate's own paths, without the bias."""
    given = trees.booster.predict(
        xgboost.DMatrix(matrix, nthread=1),
        pred_contribs=True,
        approx_contribs=True,
        validate_features=False,
    )
    return given[:, :-1]


def _kind(feature: str) -> int:
    return next(n for n, pattern in enumerate(KINDS.values()) if re.search(pattern, feature))


def _rounded(value: np.floating) -> float | None:
    return round(float(value), 2) if np.isfinite(value) else None
