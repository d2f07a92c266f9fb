"""How often "none of these candidates" means NIL, and not an entity that lookup missed.

It is a logistic regression, so that a mention which the pruner settles needs no network.
"""

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.model.answers import probabilities
from tablelink.model.tables.candidates import Slice
from tablelink.model.tables.jhstabel.features.matrix import NEARNESS

# With no labels to learn from, nine in ten such mentions are taken to be NIL.
UNTRAINED = np.array([2.2, *[0] * 20], np.float32)


def absence_features(part: Slice, logits: Ragged, likeness: np.ndarray) -> np.ndarray:
    """[mention, feature]: how unlikely its candidates are, and those of its column and table.

    `likeness` is that of each candidate's name, and 1 if it is exact. Where the rest of a column is
    linked by loose names, lookup is likelier to have missed one.
    """
    assert part.records
    layout, kb = part.encoded.layout, part.records.kb
    likely, rows, column = probabilities(logits), logits.rows, layout.column
    none = 1 - np.bincount(rows, likely, logits.size).clip(max=1)
    features: list[np.ndarray | float] = [1, kb.has_links, kb.digits - 4]
    features += [logits.lengths == 0, none, -np.log(1.001 - none) / 7]
    for group in (layout.column, layout.table):
        others = (np.bincount(group, none)[group] - none + 0.3) / np.bincount(group)[group]
        features += [others, np.log(others)]

    def in_column(values: np.ndarray, usual: float) -> np.ndarray:
        total, weight = np.bincount(rows, likely * values, logits.size), 1 - none
        total, weight = (np.bincount(column, own)[column] - own for own in (total, weight))
        return ((total + 2 * usual) / (weight + 2)).clip(max=1)

    sure, exact = in_column(likely, 0.8), in_column(likeness == 1, 0.7)
    features += [sure, np.log(1.02 - sure), exact, np.log(1.02 - exact)]
    features += [np.log(1.01 - in_column(likeness, 0.85))]
    features += [np.bincount(rows, likeness == 1, logits.size) > 0]
    features += [np.log(np.bincount(column)[column]).clip(max=5) / 3]
    nearness = np.full(logits.size, np.nan, NEARNESS)
    if part.nearness is not None:
        nearness[part.candidates["mention"]] = part.nearness
    features += [~np.isnan(nearness[name]) for name in ("meaning", "letters")]
    features += [nearness[name] == 1 for name in ("other_language", "kb_common_nouns")]
    return np.stack(np.broadcast_arrays(*features), axis=1)


def absence(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-features @ weights))


def fit_logistic(
    features: np.ndarray, labels: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Newton's method, with a prior that keeps the weights near `start` where labels are few."""
    weights, prior = start.astype(float), 10 * np.eye(len(start))
    for _ in range(30):
        likely = absence(features, weights)
        slope = features.T @ (counts * (likely - labels)) + prior @ (weights - start)
        curvature = features.T * (counts * likely * (1 - likely)) @ features + prior
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(1, np.abs(step).max())
    return weights.astype(np.float32)
