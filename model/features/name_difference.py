"""The name matcher: is the difference between a mention and a name harmless?

Words are aligned, each edit is encoded with its words' embeddings and its neighbours', and the
edits are pooled into one logit. It knows words from its own weights, so it says the same with any
KB. `tablelink.model.training.name_matcher` trains it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from safetensors.numpy import load_file
from threadpoolctl import ThreadpoolController

from tablelink.common.ragged import Ragged, kernel
from tablelink.model.features.name_edits import EDIT_ROWS, SUMMARY, Edits, edits_between
from tablelink.model.features.name_tokens import Vocabulary, punctuated

# `same_name` is the log odds that both name one thing.
DIFFERENCE_FEATURES = ("same_name", *SUMMARY)
WEIGHTS = Path(__file__).parent.parent / "shipped" / "names" / "matcher.safetensors"
DIMENSIONS = 48
# Embeddings are stored as int8 in steps of 1 / SCALE.
SCALE = 64
# So few pairs at a time that their edits stay in the processor's cache.
_BATCH = 512


class NameMatcher:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights, self._threads = weights, ThreadpoolController()
        self._vocabulary = Vocabulary(*(weights[name] for name in Vocabulary._fields))

    def compare(
        self, mentions: pa.Array, names: pa.Array, mention_at: np.ndarray, name_at: np.ndarray
    ) -> dict[str, np.ndarray]:
        if not len(mention_at):
            return {name: np.zeros(0, np.float32) for name in DIFFERENCE_FEATURES}
        used_mentions, left = np.unique(mention_at, return_inverse=True)
        used_names, right = np.unique(name_at, return_inverse=True)
        texts = [punctuated(text) for text in mentions.take(used_mentions).to_pylist()]
        tokens = self._vocabulary.read(texts + names.take(used_names).to_pylist())
        features = np.empty((len(DIFFERENCE_FEATURES), len(left)), np.float32)
        # The products are small: beside a busy core, threads that wait for each other slow them.
        with self._threads.limit(limits=1, user_api="blas"):
            for start in range(0, len(left), _BATCH):
                batch = slice(start, start + _BATCH)
                edits = edits_between(tokens, left[batch], right[batch] + len(texts))
                features[0, batch] = self.logits(edits)
                features[1:, batch] = edits.pairs[:, : len(SUMMARY)].T
        # BLAS rounds a row differently in batches of other sizes.
        features[0] = features[0].round(2)
        return dict(zip(DIFFERENCE_FEATURES, features, strict=True))

    def logits(self, edits: Edits) -> np.ndarray:
        embeddings = self._weights["embeddings"]
        encoded = self._layer("edit", _embedded(edits.rows, edits.measures, embeddings))
        pooled = _pooled(edits.offsets, encoded, edits.shared, embeddings, edits.pairs)
        return self._layer("output", self._layer("pair", pooled).clip(0))[:, 0]

    def _layer(self, name: str, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs


@cache
def _shipped() -> NameMatcher:
    return NameMatcher(load_file(WEIGHTS))


def name_difference(
    mentions: pa.Array, names: pa.Array, mention_at: np.ndarray, name_at: np.ndarray
) -> dict[str, np.ndarray]:
    """DIFFERENCE_FEATURES of each mentions[mention_at], as written, and names[name_at], folded."""
    return _shipped().compare(mentions, names, mention_at, name_at)


@kernel
def _embedded(rows: np.ndarray, measures: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Each edit's embeddings, the product of its two words' embeddings, and its measures."""
    product, rest = EDIT_ROWS * DIMENSIONS, (EDIT_ROWS + 1) * DIMENSIONS
    inputs = np.empty((len(rows), rest + measures.shape[1]), np.float32)
    for edit in range(len(rows)):
        for slot in range(EDIT_ROWS):
            row = rows[edit, slot]
            for axis in range(DIMENSIONS):
                value = np.float32(embeddings[row, axis])
                inputs[edit, slot * DIMENSIONS + axis] = value * np.float32(1 / SCALE)
        for axis in range(DIMENSIONS):
            inputs[edit, product + axis] = inputs[edit, axis] * inputs[edit, DIMENSIONS + axis]
        for axis in range(measures.shape[1]):
            inputs[edit, rest + axis] = measures[edit, axis]
    return inputs


@kernel
def _pooled(
    offsets: np.ndarray,
    encoded: np.ndarray,
    shared: Ragged,
    embeddings: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """Each pair's sum and maximum of rectified edits, its shared words' mean, and its measures."""
    width = encoded.shape[1]
    pooled = np.zeros((len(pairs), 2 * width + DIMENSIONS + pairs.shape[1]), np.float32)
    for pair in range(len(pairs)):
        total, top, rest = pooled[pair], pooled[pair, width:], pooled[pair, 2 * width :]
        for edit in range(offsets[pair], offsets[pair + 1]):
            for axis in range(width):
                total[axis] += max(encoded[edit, axis], np.float32(0))
                top[axis] = max(top[axis], encoded[edit, axis])
        first, last = shared.offsets[pair], shared.offsets[pair + 1]
        share = np.float32(1 / (SCALE * max(last - first, 1)))
        for at in range(first, last):
            row = shared.values[at]
            for axis in range(DIMENSIONS):
                rest[axis] += share * np.float32(embeddings[row, axis])
        for axis in range(pairs.shape[1]):
            rest[DIMENSIONS + axis] = pairs[pair, axis]
    return pooled
