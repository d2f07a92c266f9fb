"""Training the pruner's trees."""

import math
import random
from collections.abc import Callable, Sequence

import numpy as np
import xgboost

from tablelink.kb.ragged import Ragged
from tablelink.model.answers import chances
from tablelink.model.jhstabel.pruner import Shortlist

# Past this many candidates a sample of the batches is used: more cost time and gain nothing.
_MOST_ROWS = 3_000_000
# A mention's candidates, and each mention's right entity or -1.
Example = tuple[Shortlist, np.ndarray]


class _Feed(xgboost.DataIter):
    """Hands examples over one at a time, so that their features are never copied whole."""

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__()
        self._examples = [shortlist for shortlist, _ in examples if len(shortlist.logits)]
        self.reset()

    def reset(self) -> None:
        self._left = iter(self._examples)

    def next(self, input_data: Callable[..., None]) -> bool:
        if shortlist := next(self._left, None):
            input_data(data=shortlist.matrix(), feature_names=shortlist.names)
        return shortlist is not None


def fit_trees(
    examples: Sequence[Example],
    rounds: int,
    depth: int,
    seed: int,
    start: xgboost.Booster | None = None,
) -> xgboost.Booster:
    """Boost the softmax over each mention's candidates and NIL, from the trees `start` if given."""
    share = _MOST_ROWS / max(sum(len(shortlist.logits) for shortlist, _ in examples), _MOST_ROWS)
    examples = random.Random(seed).sample(examples, math.ceil(share * len(examples)))
    groups = Ragged.stacked([shortlist.groups for shortlist, _ in examples])
    right = groups.values == np.concatenate([gold for _, gold in examples])[groups.rows]

    def gradients(logits: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        likely = chances(Ragged(groups.offsets, logits))
        return likely - right, np.maximum(likely * (1 - likely), 1e-4)

    parameters = {
        "max_depth": depth,
        # Fewer trees take longer steps, up to what is safe.
        "eta": 0.05 if start else min(0.3, 28 / rounds),
        "lambda": 20,
        "min_child_weight": 5 if len(right) > 100_000 else 1,
        "max_delta_step": 3,
        "colsample_bytree": 0.6,
        "max_bin": 64,
        "base_score": 0,
        "seed": seed,
        "disable_default_eval_metric": True,
    }
    matrix = xgboost.QuantileDMatrix(_Feed(examples), max_bin=64)
    return xgboost.train(parameters, matrix, rounds, obj=gradients, xgb_model=start)
