"""Boosted trees, as XGBoost trains them, applied to features that are stored one after another.

Every node is evaluated for a block of rows at once, from the leaves up. That is more comparisons
than walking down each tree, but the processor makes them many at a time, and never waits on a
branch. It is faster than XGBoost, which linking then need not import.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import orjson

from tablelink.common.errors import ModelError
from tablelink.common.ragged import bare_kernel, offsets_of

if TYPE_CHECKING:
    import xgboost

# Trees are trained with this in place of NaN and of all that is lower, so NaN always goes left.
MISSING = -12
_BLOCK = 256


class _Splits(NamedTuple):
    """Each tree's splits, every one after those below it, so that few scores wait at a time."""

    feature: np.ndarray
    # The least value that goes right.
    least: np.ndarray
    depth: np.ndarray
    # 1 for its parent's right child.
    side: np.ndarray
    # [split, side]: a child's score if it is a leaf, else NaN.
    leaves: np.ndarray


class Forest:
    def __init__(self, saved: bytes, renamed: Callable[[Sequence[str]], Sequence[str]] = tuple):
        """From XGBoost's JSON, or its UBJSON. `renamed` gives the features' names of today."""
        if not saved.startswith(b'{"'):
            saved = bytes(_booster(saved).save_raw("json"))
        learner = orjson.loads(saved)["learner"]
        trees = learner["gradient_booster"]["model"]["trees"]

        def nodes(field: str, kind: type) -> np.ndarray:
            return np.concatenate([np.array(tree[field], kind) for tree in trees])

        self.saved, self.names = saved, tuple(renamed(learner["feature_names"]))
        self._splits = _in_order(
            offsets_of(np.array([len(tree["left_children"]) for tree in trees])),
            nodes("split_indices", np.int32),
            nodes("split_conditions", np.float32),
            nodes("left_children", np.int32),
        )

    @cached_property
    def booster(self) -> "xgboost.Booster":
        """For training further, and for explanations."""
        booster = _booster(self.saved)
        booster.feature_names = list(self.names)
        return booster

    def margins(self, names: Sequence[str], features: np.ndarray) -> np.ndarray:
        """The sum of the trees' scores. `features` is [feature, row], and may hold others too."""
        used = places_of(self.names, names)
        margins = np.zeros(features.shape[1], np.float32)
        block = np.zeros((len(used), _BLOCK), np.float32)
        scores = np.empty((self._splits.depth.max() + 2, 2, _BLOCK), np.float32)
        _add_trees(self._splits, np.ascontiguousarray(features), used, block, scores, margins)
        return margins


def places_of(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    places = {name: place for place, name in enumerate(names)}
    if unknown := [name for name in wanted if name not in places]:
        raise ModelError(f"the model needs the unknown feature {unknown[0]}; upgrade tablelink")
    return np.array([places[name] for name in wanted], np.int32)


def _booster(saved: bytes) -> "xgboost.Booster":
    import xgboost

    return xgboost.Booster({"nthread": 1}, model_file=bytearray(saved))


def _in_order(
    offsets: np.ndarray, feature: np.ndarray, value: np.ndarray, left: np.ndarray
) -> _Splits:
    """From XGBoost's nodes, where `value` is a leaf's score, and a right child follows the left."""
    tree = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    is_leaf = left < 0
    # A tree that is one leaf is a split with that leaf on both sides.
    children = np.arange(len(left)).repeat(2).reshape(-1, 2)
    children[~is_leaf] = (offsets[tree] + left)[~is_leaf, None] + np.arange(2)
    depth, side, end = np.zeros(len(left), np.int32), np.zeros(len(left), np.int32), tree + 1.0
    parents = offsets[:-1]
    while len(parents := parents[~is_leaf[parents]]):
        for right, child in enumerate(children[parents].T):
            depth[child], side[child] = depth[parents] + 1, right
            # Each node has a stretch of the number line, which its children halve.
            end[child] = end[parents] - (1 - right) * 0.5 ** depth[child]
        parents = children[parents].ravel()
    order = np.lexsort((-depth, end))
    order = order[~is_leaf[order] | (depth[order] == 0)]
    leaves = np.where(is_leaf, value, np.nan).astype(np.float32)[children[order]]
    return _Splits(feature[order], value[order], depth[order], side[order], leaves)


@bare_kernel
def _add_trees(
    splits: _Splits,
    features: np.ndarray,
    used: np.ndarray,
    block: np.ndarray,
    scores: np.ndarray,
    margins: np.ndarray,
) -> None:
    """`block` is room for some rows' features, and `scores` for theirs by depth and side."""
    for start in range(0, len(margins), _BLOCK):
        totals = margins[start : start + _BLOCK]
        for at in range(len(used)):
            stored = features[used[at], start:]
            for row in range(len(totals)):
                block[at, row] = stored[row]
        for at, depth in enumerate(splits.depth):
            given, least = block[splits.feature[at]], splits.least[at]
            own, low, high = (
                scores[depth, splits.side[at]],
                scores[depth + 1, 0],
                scores[depth + 1, 1],
            )
            below, above = splits.leaves[at, 0], splits.leaves[at, 1]
            if np.isnan(below) or np.isnan(above):
                for row in range(len(totals)):
                    lower = low[row] if np.isnan(below) else below
                    upper = high[row] if np.isnan(above) else above
                    own[row] = upper if given[row] >= least else lower
            else:
                for row in range(len(totals)):
                    own[row] = above if given[row] >= least else below
            if depth == 0:
                for row in range(len(totals)):
                    totals[row] += own[row]
