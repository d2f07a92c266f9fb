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
from tablelink.model.tables.jhstabel.model_folder import SCREEN
from tablelink.model.tables.jhstabel.pruner import Shortlist, screened
from tablelink.model.tables.jhstabel.screen import screen_features
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Saved, unsaved
from tablelink.model.training.examples import Example

_LOG = logging.getLogger(__name__)
_ADDED_TREES = 30
# The screen has few trees, and must reach small probabilities with them.
_SCREEN_DEPTH, _SCREEN_BOOSTING = 6, {"eta": 0.5, "colsample_bytree": 0.8}
# Past this many candidates a sample is used: more cost time and gain little.
_MOST_ROWS = 2_500_000
# Past this many, light and easy mentions are drawn less often, and then count for more.
_MANY_ROWS = 200_000
_EASY = 0.06
# A difficult mention is always drawn from a weight of one in this many, if there is room.
_SURE_DRAW = 2.5


def fit_screen(
    examples: Sequence[Example],
    settings: Settings,
    saved: Saved = unsaved,
    start: Model | None = None,
) -> Forest | None:
    """The screen, or that of `start`. Each example is left with the candidates that pass it."""

    def part(e: Example, weights: np.ndarray) -> Example:
        return _part(e, Shortlist.of(e.context, e.candidates, e.index, screen_features), weights)

    def boosted() -> bytes:
        rng = np.random.default_rng(settings.seed)
        sample = list(map(part, examples, _drawn(examples, [e.weights for e in examples], rng)))
        rounds = settings.screen_trees
        return fit_trees(
            sample, rounds, _SCREEN_DEPTH, settings.seed, None, **_SCREEN_BOOSTING
        ).saved

    screen = start.screen if start else None
    if settings.screen_trees and not start:
        _LOG.info("Training the screen")
        screen = Forest(saved(SCREEN, boosted))
    for e in examples:
        e.candidates = screened(screen, settings.screened, e.context, e.candidates, e.index)
        e.shortlist = Shortlist.bare(e.candidates, len(e.gold))
    return screen


def fit_pruner(
    examples: Sequence[Example],
    settings: Settings,
    saved: Saved = unsaved,
    start: Model | None = None,
    prune: bool = False,
) -> tuple[Forest, Forest]:
    """Both passes. Each example is left scored by trees that never saw its page.

    `prune` also cuts it to its top K, which frees much memory.
    """

    def fit(
        name: str, listed: Sequence[Example], rounds: int, depth: int, earlier: Forest | None
    ) -> list[Forest]:
        """Without the even folds, without the odd ones, and with all."""
        _LOG.info("Training the pruner's %s pass", name)

        def boosted(half: int) -> bytes:
            # With all pages in one half, there is nothing to hold out.
            own = [e for e in listed if e.fold % 2 != half and len(e.right)] or listed
            added = _ADDED_TREES if earlier else rounds
            return fit_trees(own, added, depth, settings.seed, earlier).saved

        return [Forest(saved(f"{name}-{half}.json", partial(boosted, half))) for half in range(3)]

    rng = np.random.default_rng(settings.seed)
    drawn = _drawn(examples, [e.weights for e in examples], rng)
    sample = [_part(e, e.featured(), weights) for e, weights in zip(examples, drawn, strict=True)]
    *held_out, first = fit(
        "first", sample, settings.first_trees, settings.first_depth, start.first if start else None
    )
    del sample
    for example in examples:
        scored = example.featured().scored(held_out[example.fold % 2])
        joined = scored.joined(example.context, example.index, settings)
        example.shortlist, example.candidates = replace(joined, matches=None), None
        if start:
            example.shortlist = example.shortlist.selected(start.joint.names)
    *held_out, joint = fit(
        "joint",
        examples,
        settings.joint_trees,
        settings.joint_depth,
        start.joint if start else None,
    )
    for example in examples:
        scored = example.shortlist.scored(held_out[example.fold % 2])
        example.shortlist = scored.pruned(settings.top_k, settings.hopeless) if prune else scored
    return first, joint


def _part(example: Example, featured: Shortlist, weights: np.ndarray) -> Example:
    """With features, for the candidates of the mentions that have a weight."""
    shortlist = featured.where(weights[example.shortlist.groups.rows] > 0)
    return replace(example, weights=weights, shortlist=shortlist, candidates=None)


def _drawn(
    examples: Sequence[Example], worth: Sequence[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """New weights for a sample of each example's mentions, and 0 for the others.

    A mention is drawn by its `worth`. Every table has some say, since its mentions are much alike.
    """
    sizes = np.concatenate([example.shortlist.groups.lengths for example in examples])
    every, most = np.concatenate(worth), min(_MOST_ROWS, sizes.sum())
    if most <= _MANY_ROWS:
        return [example.weights for example in examples]
    scale = _SURE_DRAW
    while (sizes * (scale * every).clip(max=1)).sum() > most:
        scale *= 0.95
    shares = [(scale * own).clip(1e-9, 1) for own in worth]
    return [
        ((rng.random(len(share)) < share) * example.weights / share).astype(np.float32)
        for example, share in zip(examples, shares, strict=True)
    ]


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
    **overrides: float,
) -> Forest:
    """Boost the softmax over each mention's candidates and NIL, from the trees `start` if given."""
    rows = sum(len(example.right) for example in examples)
    rng = np.random.default_rng(seed)
    drawn = _drawn(examples, [e.weights * _difficulty(e) for e in examples], rng)
    parts = [own[e.shortlist.groups.rows] for e, own in zip(examples, drawn, strict=True)]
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
        **overrides,
    }
    names = (start or examples[0].shortlist).names
    matrix = xgboost.QuantileDMatrix(_Feed(examples, parts, names), max_bin=64)
    earlier = start.booster if start else None
    trees = xgboost.train(parameters, matrix, rounds, obj=gradients, xgb_model=earlier)
    return Forest(bytes(trees.save_raw("json")))


def _difficulty(example: Example) -> np.ndarray:
    """By mention: 1, or less if the scores so far are already right."""
    rows, size = example.shortlist.groups.rows, len(example.gold)
    errors = np.bincount(rows, np.abs(example.shortlist.probabilities - example.right), size)
    return (10 * errors).clip(_EASY, 1)
