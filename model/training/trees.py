"""Training the pruner's trees."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import xgboost

from tablelink.common.errors import InputError
from tablelink.common.ragged import Ragged
from tablelink.model.answers import probabilities
from tablelink.model.forest import MISSING, Forest
from tablelink.model.tables.candidates import UNANSWERED
from tablelink.model.tables.jhstabel.features.matrix import ENCODED, as_matrix, names_of
from tablelink.model.tables.jhstabel.features.word_edits import EditTable
from tablelink.model.tables.jhstabel.model_folder import Model
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Saved, unsaved
from tablelink.model.training.examples import Example

_LOG = logging.getLogger(__name__)
_ADDED_TREES = 30
# Every mention that an encoder has read has this feature.
_READ = "letters"
# Past this many candidates a sample is used: more cost time and gain little.
MOST_ROWS = 1_000_000
# Past this many, light and easy mentions are drawn less often, and then count for more.
_MANY_ROWS = 200_000
_EASY = 0.06
# A difficult mention is always drawn from a weight of one in this many, if there is room.
_SURE_DRAW = 2.5
# Evidence that may only raise (1) or only lower (-1) a score, however few tables show it.
_DIRECTIONS = (
    {"facts_only_against": -1, "facts_by_chance": -1}
    | dict.fromkeys(
        ("facts_shortfall", "facts_worst", "facts_recoded", "facts_agreed_by_header"), 1
    )
    | dict.fromkeys([name for name in ENCODED if name.startswith(("meaning", "letters"))], 1)
)


class Rows(NamedTuple):
    """What the trees learn from an example: the candidates of its open mentions."""

    fold: int
    features: np.ndarray
    # By mention: whether each candidate is right; and how much the mention counts.
    right: Ragged
    weights: np.ndarray
    # By mention: 1, or less if the logits so far are already right.
    difficulty: np.ndarray

    @classmethod
    def of(cls, example: Example, shortlist: Shortlist, weights: np.ndarray) -> Self:
        groups, weights = shortlist.groups, weights * shortlist.is_open
        right = Ragged(groups.offsets, shortlist.entities == example.gold[groups.rows])
        errors = np.bincount(
            groups.rows, np.abs(shortlist.probabilities - right.values), groups.size
        )
        every = cls(example.fold, shortlist.features, right, weights, (10 * errors).clip(_EASY, 1))
        return every.weighted(weights)

    def having(self, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Whether the features of any of each mention's candidates pass the test."""
        return np.bincount(self.right.rows, test(self.features), self.right.size) > 0

    def weighted(self, weights: np.ndarray) -> Self:
        """With these weights, and without the mentions that have none."""
        kept = np.flatnonzero((weights > 0) & (self.right.lengths > 0))
        if len(kept) == len(weights):
            return self._replace(weights=weights)
        features = self.features.take(self.right.places(kept).values)
        return type(self)(
            self.fold, features, self.right.take(kept), weights[kept], self.difficulty[kept]
        )


class Pruner(NamedTuple):
    """Each pass's trees: without the even folds, without the odd ones, and with all."""

    screen: Forest
    first: Sequence[Forest]
    joint: Sequence[Forest]
    edits: EditTable
    settings: Settings

    def joined(self, example: Example) -> Shortlist:
        """With the joint features, from a first pass that never saw the example's pages."""
        scored = example.screened(self.screen, self.settings).scored(self.first[example.fold % 2])
        return scored.joined(self.edits, self.settings)

    def held_out(self, example: Example) -> Shortlist:
        """Its top K, by trees that never saw its pages."""
        scored = self.joined(example).scored(self.joint[example.fold % 2])
        return scored.finalists(self.settings)


def fit_pruner(
    examples: Iterable[Example],
    edits: EditTable,
    settings: Settings,
    saved: Saved = unsaved,
    start: Model | None = None,
    without: Collection[str] = (),
    hold_out: bool = True,
    most_rows: int = MOST_ROWS,
) -> Pruner:
    """Both passes, `without` some features. `examples` are read four times.

    Unless `hold_out`, each pass has only its final trees, which takes half the time.
    """
    rng = np.random.default_rng(settings.seed)

    def fit(name: str, rows: list[Rows], rounds: int, depth: int) -> list[Forest]:
        _LOG.info("Training the pruner's %s pass", name)
        earlier = getattr(start, name) if start else None
        if not (rows := [own for own in rows if len(own.weights)]):
            # No mention is left in doubt.
            return 3 * [earlier or first[2]]

        def boosted(half: int) -> bytes:
            # With all pages in one half, there is nothing to hold out.
            own = [part for part in rows if part.fold % 2 != half] or rows
            if earlier:
                # A model without encoders keeps the features that its networks read.
                unused = [*without, *(name for name in ENCODED if name not in earlier.names)]
                added = fit_trees(own, _ADDED_TREES, depth, settings.seed, earlier, unused)
                return earlier.then(added).save()
            return _fit_pass(own, rounds, depth, settings, without).save()

        halves = range(3) if hold_out else [2]
        trees = [Forest.load(saved(f"{name}-{half}", partial(boosted, half))) for half in halves]
        return trees * (3 // len(trees))

    sizes, weights, has_answer = [], [], False
    for e in examples:
        sizes.append(e.part.groups.lengths)
        weights.append(e.weights)
        right = e.part.candidates["entity"] == e.gold[e.part.candidates["mention"]]
        # Labels that are all NIL can still correct a model that is already trained.
        has_answer |= bool(len(right) if start else right.any())
    if not has_answer:
        raise InputError(
            "no label names a candidate of its mention; check that each set has the right KB"
        )

    def screen_trees() -> bytes:
        _LOG.info("Training the screen")
        rows = []
        for e, own in zip(examples, _drawn(sizes, weights, weights, most_rows, rng), strict=True):
            found, groups = e.part.candidates, e.part.groups
            right = Ragged(groups.offsets, found["entity"] == e.gold[found["mention"]])
            # The encoders' candidates pass the screen whatever it makes of them.
            is_open = e.part.answers == UNANSWERED
            if e.part.nearness is not None:
                is_open[found["mention"][_is_beyond_spelling(e.part.nearness)]] = False
            rows.append(Rows(e.fold, e.screen_features(), right, own, own).weighted(own * is_open))
        return fit_trees(rows, settings.screen_trees, settings.screen_depth, settings.seed).save()

    screen = start.screen if start else Forest.load(saved("screen", screen_trees))
    rng = np.random.default_rng(settings.seed)
    # The screen leaves about half of the candidates.
    drawn = zip(examples, _drawn(sizes, weights, weights, 2 * most_rows, rng), strict=True)
    rows = [Rows.of(e, e.screened(screen, settings), own) for e, own in drawn]
    first: list[Forest] = []
    first += fit("first", rows, settings.first_trees, settings.first_depth)
    rows.clear()
    pruner = Pruner(screen, first, [], edits, settings)
    rows += (Rows.of(e, pruner.joined(e), e.weights) for e in examples)
    sizes, weights = [own.right.lengths for own in rows], [own.weights for own in rows]
    worth = [own.weights * own.difficulty for own in rows]
    for at, drawn_weights in enumerate(_drawn(sizes, weights, worth, most_rows, rng)):
        rows[at] = rows[at].weighted(drawn_weights)
    return pruner._replace(joint=fit("joint", rows, settings.joint_trees, settings.joint_depth))


def _fit_pass(
    rows: Sequence[Rows], rounds: int, depth: int, settings: Settings, without: Collection[str]
) -> Forest:
    """Trees for spelling, and on top of them trees for the mentions that the encoders have read.

    So the many examples of spelling teach both, and other mentions' links owe nothing to encoders.
    """
    spelled = [own.weighted(own.weights * ~own.having(_is_beyond_spelling)) for own in rows]
    spelled = [own for own in spelled if len(own.weights)] or list(rows)
    trees = fit_trees(spelled, rounds, depth, settings.seed, without=[*without, *ENCODED])
    return with_encoder_trees(trees, rows, settings, without)


def with_encoder_trees(
    trees: Forest, rows: Sequence[Rows], settings: Settings, without: Collection[str] = ()
) -> Forest:
    read = [own.weighted(own.weights * own.having(lambda f: ~np.isnan(f[_READ]))) for own in rows]
    if not (read := [own for own in read if len(own.weights)]):
        return trees
    sizes = settings.encoder_trees, settings.encoder_depth
    return trees.then_given(_READ, fit_trees(read, *sizes, settings.seed, trees, without))


def _is_beyond_spelling(features: np.ndarray) -> np.ndarray:
    return (features["other_script"] == 1) | ~np.isnan(features["meaning"])


def _drawn(
    sizes: Sequence[np.ndarray],
    weights: Sequence[np.ndarray],
    worth: Sequence[np.ndarray],
    most: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """New weights for a sample of each example's mentions, and 0 for the others.

    A mention is drawn by its `worth`. Every table is sampled, since its mentions are correlated.
    """
    candidates, every, scale = np.concatenate(sizes), np.concatenate(worth), _SURE_DRAW
    if candidates.sum() <= _MANY_ROWS:
        yield from weights
        return
    while candidates @ (scale * every).clip(max=1) > most:
        scale *= 0.95
    for own, merit in zip(weights, worth, strict=True):
        share = (scale * merit).clip(1e-9, 1)
        yield ((rng.random(len(share)) < share) * own / share).astype(np.float32)


class _Feed(xgboost.DataIter):
    """Hands rows over in batches, so that their features are never copied whole."""

    def __init__(self, rows: Sequence[Rows], names: list[str]) -> None:
        super().__init__()
        self._rows, self._names = rows, names
        self._columns = list(map(names_of(rows[0].features).index, names))
        self.reset()

    def reset(self) -> None:
        self._left = iter(self._rows)

    def next(self, input_data: Callable[..., None]) -> bool:
        batch: list[np.ndarray] = []
        while sum(map(len, batch)) < _MANY_ROWS and (own := next(self._left, None)):
            batch.append(as_matrix(own.features).take(self._columns, axis=1))
        if batch:
            input_data(
                data=np.fmax(np.vstack(batch), np.float32(MISSING)), feature_names=self._names
            )
        return bool(batch)


def fit_trees(
    rows: Sequence[Rows],
    rounds: int,
    depth: int,
    seed: int,
    start: Forest | None = None,
    without: Collection[str] = (),
) -> Forest:
    """Boost the softmax over each mention's candidates and NIL, on top of `start` if given."""
    right, names = Ragged.stacked([own.right for own in rows]), names_of(rows[0].features)
    weights = np.concatenate([own.weights for own in rows])[right.rows]
    before: np.ndarray | float = 0.0
    if start:
        matrices = (as_matrix(own.features) for own in rows)
        before = np.concatenate([start.margins(names, m, np.arange(len(m))) for m in matrices])

    def gradients(logits: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        likely = probabilities(Ragged(right.offsets, logits + before))
        return weights * (likely - right.values), weights * np.maximum(likely * (1 - likely), 1e-4)

    are_many, used = len(weights) > _MANY_ROWS / 2, [n for n in names if n not in without]
    parameters = {
        "max_depth": depth,
        # Fewer trees take longer steps, up to what is safe.
        "eta": 0.1 if start and rounds <= _ADDED_TREES else min(0.5, 22 / rounds),
        "lambda": 60 if are_many else 20,
        "min_child_weight": 5 if are_many else 1,
        "max_delta_step": 3,
        # Trees that lean on different features carry over better to other domains.
        "colsample_bytree": max(0.4, min(1, 16 / len(names))),
        "max_bin": 64,
        "monotone_constraints": tuple(_DIRECTIONS.get(name, 0) for name in used),
        "base_score": 0,
        "seed": seed,
        "disable_default_eval_metric": True,
    }
    matrix = xgboost.QuantileDMatrix(_Feed(rows, used), max_bin=64)
    trees = xgboost.train(parameters, matrix, rounds, obj=gradients)
    return Forest.from_xgboost(bytes(trees.save_raw("json")))
