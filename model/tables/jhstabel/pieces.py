"""The matcher's own word pieces, whose vectors sum to about what a sentence encoder would give.

`tablelink.model.training.distillation` makes them. They are the same for any KB and `--vectors`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from safetensors.numpy import load_file

from tablelink.common.ragged import Ragged
from tablelink.kb.vectors import WordVectors, pool

WEIGHTS = Path(__file__).parents[2] / "shipped" / "pieces" / "pieces.safetensors"


class Pieces(NamedTuple):
    # Each piece's direction as a stored unit vector, and how much it counts in a sum.
    vectors: WordVectors
    weights: np.ndarray

    def split(self, texts: pa.Array, most: int) -> Ragged:
        """The first pieces of each text."""
        return self.vectors.split(texts).take(np.arange(len(texts)), most)

    def meanings(self, texts: Ragged) -> np.ndarray:
        """A stored unit vector for each text."""
        return pool(texts, self.vectors.pieces, self.weights)


@cache
def pieces_checksum() -> str:
    return xxhash.xxh3_128_hexdigest(WEIGHTS.read_bytes())


@cache
def shipped_pieces() -> Pieces:
    stored = load_file(WEIGHTS)
    vectors = WordVectors(stored["tokenizer"].tobytes().decode(), stored["vectors"], "", "")
    return Pieces(vectors, stored["weights"])
