"""Boosted trees, as XGBoost trains them, applied in a kernel.

Every node is evaluated for a block of rows at once, from the leaves up. That is more comparisons
than walking down each tree, but the processor makes them many at a time, and never waits on a
branch. It is faster than XGBoost, which linking then need not import.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import orjson
import safetensors.numpy

from tablelink.common.errors import ModelError
from tablelink.common.ragged import bare_kernel, offsets_of

# Trees are trained with this in place of NaN and of all that is lower, so NaN always goes left.
MISSING = -12
_BLOCK = 256
_FOLDED = -1


class _Splits(NamedTuple):
    """Each tree's splits, every one after those below it, so that few scores wait at a time."""

    feature: np.ndarray
    # The least value that goes right, and the share of the training rows that did.
    least: np.ndarray
    share: np.ndarray
    depth: np.ndarray
    # 1 for its parent's right child.
    side: np.ndarray
    # [split, side]: a child's score if it is a leaf, else NaN.
    leaves: np.ndarray


@dataclass(frozen=True)
class Forest:
    names: tuple[str, ...]
    splits: _Splits
    # More trees, which count only for the rows in which the first of their features is not NaN.
    conditional: "Forest | None" = None
    _columns: dict[Sequence[str], np.ndarray] = field(default_factory=dict, compare=False)

    @classmethod
    def from_xgboost(cls, saved: bytes) -> Self:
        """From its JSON, or its UBJSON."""
        if not saved.startswith(b'{"'):
            import xgboost

            saved = bytes(xgboost.Booster(model_file=bytearray(saved)).save_raw("json"))
        learner = orjson.loads(saved)["learner"]
        trees = learner["gradient_booster"]["model"]["trees"]

        def nodes(key: str, kind: type) -> np.ndarray:
            return np.concatenate([np.array(tree[key], kind) for tree in trees])

        splits = _in_order(
            offsets_of(np.array([len(tree["left_children"]) for tree in trees])),
            nodes("split_indices", np.int32),
            nodes("split_conditions", np.float32),
            nodes("left_children", np.int32),
            nodes("sum_hessian", np.float32),
        )
        return cls(tuple(learner["feature_names"]), splits)

    @classmethod
    def load(cls, saved: bytes) -> Self:
        arrays = safetensors.numpy.load(saved)
        names = tuple(arrays["names"].tobytes().decode().split())
        more = cls.load(arrays["conditional"].tobytes()) if "conditional" in arrays else None
        return cls(names, _Splits(*(arrays[key].copy() for key in _Splits._fields)), more)

    def save(self) -> bytes:
        texts = {"names": " ".join(self.names).encode()}
        texts |= {"conditional": self.conditional.save()} if self.conditional else {}
        arrays = {key: np.frombuffer(text, np.uint8) for key, text in texts.items()}
        return safetensors.numpy.save(arrays | self.splits._asdict())

    def renamed(self, rename: Callable[[str], str]) -> "Forest":
        return Forest(tuple(map(rename, self.names)), self.splits)

    def folded(self, kept: Collection[str]) -> "Forest":
        """With no other features than these. A split on another gives the mean of its two sides."""
        names = tuple(name for name in self.names if name in kept)
        places = [names.index(name) if name in names else _FOLDED for name in self.names]
        feature = np.array([*places, _FOLDED], np.int32)[self.splits.feature]
        return Forest(names, self.splits._replace(feature=feature))

    def then(self, other: "Forest") -> "Forest":
        """The trees of both."""
        names = tuple(dict.fromkeys(self.names + other.names))
        parts = [trees.splits._replace(feature=trees._features(names)) for trees in (self, other)]
        splits = _Splits(*map(np.concatenate, zip(*parts, strict=True)))
        return Forest(names, splits, self.conditional)

    def then_given(self, name: str, other: "Forest") -> "Forest":
        """With the other trees too for the rows that have the feature `name`."""
        names = tuple(dict.fromkeys((name, *other.names)))
        other = Forest(names, other.splits._replace(feature=other._features(names)))
        return Forest(tuple(dict.fromkeys(self.names + names)), self.splits, other)

    def margins(self, names: Sequence[str], features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The trees' total for these rows of `features`, whose columns are `names`."""
        margins = np.zeros(len(rows), np.float32)
        block = np.zeros(len(names) * _BLOCK, np.float32)
        scores = np.zeros((self.splits.depth.max() + 2) * 2 * _BLOCK, np.float32)
        splits = self.splits._replace(feature=self._features(names))
        _add_trees(splits, features, rows, block, scores, margins)
        if more := self.conditional:
            has = ~np.isnan(features[rows, names.index(more.names[0])])
            if has.any():
                margins[has] += more.margins(names, features, rows[has])
        return margins

    def _features(self, names: Sequence[str]) -> np.ndarray:
        """Each split's feature as a position in `names`."""
        if (names := tuple(names)) not in self._columns:
            if unknown := set(self.names) - set(names):
                raise ModelError(
                    f"the model needs the unknown feature {min(unknown)}; upgrade tablelink"
                )
            places = np.array([*map(names.index, self.names), _FOLDED], np.int32)
            self._columns[names] = places[self.splits.feature]
        return self._columns[names]


def _in_order(
    offsets: np.ndarray, feature: np.ndarray, value: np.ndarray, left: np.ndarray, cover: np.ndarray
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
    share = cover[children[order, 1]] / cover[children[order]].sum(axis=1).clip(1e-9)
    return _Splits(feature[order], value[order], share, depth[order], side[order], leaves)


@bare_kernel
def _add_trees(
    splits: _Splits,
    features: np.ndarray,
    rows: np.ndarray,
    block: np.ndarray,
    scores: np.ndarray,
    margins: np.ndarray,
) -> None:
    """`block` is room for some rows by feature, and `scores` for theirs by depth and side.

    Flat arrays, unsigned indexes and a loop for each kind of split let the loops be vectorised.
    """
    for start in range(0, len(margins), _BLOCK):
        totals = margins[start : start + _BLOCK]
        for row in range(len(totals)):
            for feature in range(features.shape[1]):
                block[feature * _BLOCK + row] = features[rows[start + row], feature]
        # Whole vectors of rows are quicker than a remainder.
        size = np.uint64(len(totals) + 31 & ~31)
        for at in range(len(splits.depth)):
            given, least = np.uint64(splits.feature[at] * _BLOCK), splits.least[at]
            own = np.uint64((2 * splits.depth[at] + splits.side[at]) * _BLOCK)
            low = np.uint64((2 * splits.depth[at] + 2) * _BLOCK)
            high, below, above = low + np.uint64(_BLOCK), splits.leaves[at, 0], splits.leaves[at, 1]
            if splits.feature[at] == _FOLDED:
                for row in range(size):
                    lower = scores[low + row] if np.isnan(below) else below
                    upper = scores[high + row] if np.isnan(above) else above
                    scores[own + row] = lower + splits.share[at] * (upper - lower)
            elif np.isnan(below) and np.isnan(above):
                for row in range(size):
                    lower, upper = scores[low + row], scores[high + row]
                    scores[own + row] = upper if block[given + row] >= least else lower
            elif np.isnan(below) or np.isnan(above):
                is_left, leaf, split = (
                    (False, above, low) if np.isnan(below) else (True, below, high)
                )
                for row in range(size):
                    score = scores[split + row]
                    scores[own + row] = score if (block[given + row] >= least) == is_left else leaf
            else:
                for row in range(size):
                    scores[own + row] = above if block[given + row] >= least else below
            for row in range(0 if splits.depth[at] else len(totals)):
                totals[row] += scores[row]
