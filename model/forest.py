"""Boosted trees, as XGBoost trains them, applied to features that are stored one after another.

Every node is evaluated for a block of rows at once, from the leaves up. That is more comparisons
than walking down each tree, but the processor makes them many at a time, and never waits on a
branch. It is faster than XGBoost, which linking then need not import.
"""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tablelink.common.errors import ModelError
from tablelink.common.ragged import bare_kernel, offsets_of

if TYPE_CHECKING:
    import xgboost

# Trees are trained with this in place of NaN and of all that is lower, so NaN always goes left.
MISSING = -12
_BLOCK = 256


class Forest:
    def __init__(self, saved: bytes, renamed: Callable[[Sequence[str]], Sequence[str]] = tuple):
        """From XGBoost's JSON, or its UBJSON. `renamed` gives the features' names of today."""
        if not saved.startswith(b'{"'):
            saved = bytes(_booster(saved).save_raw("json"))
        learner = json.loads(saved)["learner"]
        trees = learner["gradient_booster"]["model"]["trees"]

        def nodes(field: str, kind: type) -> np.ndarray:
            return np.concatenate([np.array(tree[field], kind) for tree in trees])

        self.saved, self.names = saved, tuple(renamed(learner["feature_names"]))
        self._offsets = offsets_of(np.array([len(tree["left_children"]) for tree in trees]))
        self._nodes = (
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
        scores = np.empty((np.diff(self._offsets).max(), _BLOCK), np.float32)
        _add_trees(
            self._offsets,
            *self._nodes,
            np.ascontiguousarray(features),
            used,
            block,
            scores,
            margins,
        )
        return margins


def places_of(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    places = {name: place for place, name in enumerate(names)}
    if unknown := [name for name in wanted if name not in places]:
        raise ModelError(f"the model needs the unknown feature {unknown[0]}; upgrade tablelink")
    return np.array([places[name] for name in wanted], np.int32)


def _booster(saved: bytes) -> "xgboost.Booster":
    import xgboost

    return xgboost.Booster({"nthread": 1}, model_file=bytearray(saved))


@bare_kernel
def _add_trees(
    offsets: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    left: np.ndarray,
    features: np.ndarray,
    used: np.ndarray,
    block: np.ndarray,
    scores: np.ndarray,
    margins: np.ndarray,
) -> None:
    """A node has a feature, the least value that goes right or else a leaf's score, and a left
    child, which comes later in its tree, just before the right one.

    `block` and `scores` are room for some rows' features, and for their score at each node.
    """
    for start in range(0, len(margins), _BLOCK):
        totals = margins[start : start + _BLOCK]
        for at in range(len(used)):
            stored = features[used[at], start:]
            for row in range(len(totals)):
                block[at, row] = stored[row]
        for tree in range(len(offsets) - 1):
            first = offsets[tree]
            scores[0] = value[first]
            for node in range(offsets[tree + 1] - first - 1, -1, -1):
                child = left[first + node]
                if child < 0:
                    continue
                given, least, own = block[feature[first + node]], value[first + node], scores[node]
                low, high = scores[child], scores[child + 1]
                if left[first + child] < 0 and left[first + child + 1] < 0:
                    below, above = value[first + child], value[first + child + 1]
                    for row in range(len(totals)):
                        own[row] = above if given[row] >= least else below
                    continue
                for side in range(child, child + 2):
                    if left[first + side] < 0:
                        scores[side] = value[first + side]
                for row in range(len(totals)):
                    lower, upper = low[row], high[row]
                    own[row] = upper if given[row] >= least else lower
            for row in range(len(totals)):
                totals[row] += scores[0, row]
