"""The trees that judge facts, names, and whether the KB lacks those. See shipped/README.md."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash

if TYPE_CHECKING:
    import xgboost

SHIPPED = Path(__file__).parent / "shipped"
FACTS, NAMES, ABSENCE = "facts.ubj", "names.ubj", "absence.ubj"
# The attribute that holds what calibration adds to the trees' logits.
SHIFT = "shift"


def probabilities(name: str, features: np.ndarray) -> list[float]:
    trees = _trees(name)
    logits = trees.inplace_predict(features, predict_type="margin") + float(trees.attr(SHIFT) or 0)
    return list((1 / (1 + np.exp(-logits))).tolist())


def fingerprint() -> str:
    content = b"".join((SHIPPED / name).read_bytes() for name in (FACTS, NAMES, ABSENCE))
    return xxhash.xxh3_64_hexdigest(content)


@cache
def _trees(name: str) -> "xgboost.Booster":
    # Not at the top: the driver of a job needs only the fingerprint.
    import xgboost

    return xgboost.Booster({"nthread": 1}, model_file=SHIPPED / name)
