"""Training the pruner's trees."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xgboost

from tablelink.common.ragged import Ragged
from tablelink.model.answers import probabilities
from tablelink.model.forest import Forest
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Saved, unsaved
from tablelink.model.training.examples import Example

_LOG = logging.getLogger(__name__)
_ADDED_TREES = 30
# Past this many candidates a sample of the batches is used: more cost time and gain nothing.
_MOST_ROWS = 2_500_000
# Past this many, most mentions that are already right are left out, and the rest count for more.
_MANY_ROWS = 200_000
_EASY_SHARE = 0.15


def fit_pruner(
    examples: Sequence[Example],
    settings: Settings,
    saved: Saved = unsaved,
    start: Model | None = None,
) -> tuple[Forest, Forest]:
    """Both passes. Each example is left scored by trees that never saw its page."""

    def fit(name: str, rounds: int, depth: int, earlier: Forest | None) -> Forest:
        _LOG.info("Training the pruner's %s pass", name)

        def boosted(own: list[Example]) -> bytes:
            added = _ADDED_TREES if earlier else rounds
            return fit_trees(own, added, depth, settings.seed, earlier).saved

        def without(half: int) -> Forest:
            # With all pages in one half, there is nothing to hold out.
            others = [e for e in examples if e.fold % 2 != half and len(e.right)] or list(examples)
            return Forest(saved(f"{name}-{half}.json", partial(boosted, others)))

        *held_out, final = (without(half) for half in (0, 1, 2))
        for example in examples:
            example.shortlist = example.shortlist.scored(held_out[example.fold % 2])
        return final

    first = fit("first", settings.first_trees, settings.first_depth, start.first if start else None)
    for example in examples:
        joined = example.shortlist.joined(example.context, example.index, settings.joint_candidates)
        example.shortlist = replace(joined, matches=None)
        if start:
            example.shortlist = example.shortlist.selected(start.joint.names)
    return first, fit(
        "joint", settings.joint_trees, settings.joint_depth, start.joint if start else None
    )


class _Feed(xgboost.DataIter):
    """Hands examples over one at a time, so that their features are never copied whole."""

    def __init__(
        self, examples: Sequence[Example], weights: Sequence[np.ndarray], names: Sequence[str]
    ) -> None:
        super().__init__()
        self._names = list(names)
        self._parts = [(e.shortlist, w) for e, w in zip(examples, weights, strict=True) if w.any()]
        self.reset()

    def reset(self) -> None:
        self._left = iter(self._parts)

    def next(self, input_data: Callable[..., None]) -> bool:
        for shortlist, weights in self._left:
            matrix = shortlist.selected(self._names).matrix()
            input_data(data=matrix[weights > 0], feature_names=self._names)
            return True
        return False


def fit_trees(
    examples: Sequence[Example],
    rounds: int,
    depth: int,
    seed: int,
    start: Forest | None = None,
) -> Forest:
    """Boost the softmax over each mention's candidates and NIL, from the trees `start` if given."""
    rows = sum(len(example.right) for example in examples)
    rng = np.random.default_rng(seed)
    examples = [examples[at] for at in rng.permutation(len(examples))]
    parts = [
        _sampled(example, _EASY_SHARE if rows > _MANY_ROWS else 1, rng) for example in examples
    ]
    used = 1 + np.searchsorted(np.cumsum([np.count_nonzero(part) for part in parts]), _MOST_ROWS)
    examples, parts = examples[:used], parts[:used]
    weights = np.concatenate(parts)
    offsets = Ragged.stacked([e.shortlist.groups for e in examples]).where(weights > 0).offsets
    right, weights = np.concatenate([e.right for e in examples])[weights > 0], weights[weights > 0]

    def gradients(logits: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        likely = probabilities(Ragged(offsets, logits))
        return weights * (likely - right), weights * np.maximum(likely * (1 - likely), 1e-4)

    parameters = {
        "max_depth": depth,
        # Fewer trees take longer steps, up to what is safe.
        "eta": 0.1 if start else min(0.3, 22 / rounds),
        "lambda": 60 if rows > _MANY_ROWS else 20,
        "min_child_weight": 5 if rows > _MANY_ROWS else 1,
        "max_delta_step": 3,
        # Trees that lean on different features carry over better to other domains.
        "colsample_bytree": 0.3,
        "max_bin": 64,
        "base_score": 0,
        "seed": seed,
        "disable_default_eval_metric": True,
    }
    names = (start or examples[0].shortlist).names
    matrix = xgboost.QuantileDMatrix(_Feed(examples, parts, names), max_bin=64)
    earlier = start.booster if start else None
    trees = xgboost.train(parameters, matrix, rounds, obj=gradients, xgb_model=earlier)
    return Forest(bytes(trees.save_raw("json")))


def _sampled(example: Example, least: float, rng: np.random.Generator) -> np.ndarray:
    """Each candidate's weight; 0 where its mention is left out."""
    rows, size = example.shortlist.groups.rows, len(example.gold)
    errors = np.bincount(rows, np.abs(example.shortlist.probabilities - example.right), size)
    share = (10 * errors).clip(least, 1)
    return ((rng.random(size) < share) * example.weights / share).astype(np.float32)[rows]
