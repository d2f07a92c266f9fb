"""Distilling a sentence encoder into the matcher's static word pieces.

    python -m tablelink.model.training.distillation INDEX... --output pieces.safetensors

The encoder reads every piece, and words, titles and phrases of the KBs. Each piece then gets the
vector with which the sum over a text's pieces best points where the encoder does.
"""

import argparse
import json
import random
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import safetensors.numpy
import safetensors.torch
import scipy.sparse
import torch
from huggingface_hub import hf_hub_download
from scipy.sparse.linalg import cg
from torch import Tensor
from torch.nn import functional

from tablelink.common.ragged import Ragged, batches
from tablelink.kb.index import Index
from tablelink.kb.vectors import DEFAULT_VECTORS, DIMENSIONS, SCALE, WordVectors, load_vectors

# The encoder is a BERT of this shape, whose texts stand between these two pieces.
_HEADS, _START, _END = 12, 101, 102
# How strongly a piece is held to what the encoder makes of it alone.
_RIDGE = 0.3


def sentence_vectors(weights: Mapping[str, Tensor], texts: Tensor) -> Tensor:
    """[texts, pieces] -> [texts, dimensions]: the mean of BERT's last layer, at unit length."""

    def layer(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def normed(x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], *layer(f"{name}.LayerNorm"), 1e-12)

    words, places, kinds = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    x = normed(words[texts] + places[: texts.shape[1]] + kinds[0], "embeddings")
    layers = sum(name.endswith("query.weight") for name in weights)
    for at in (f"encoder.layer.{number}" for number in range(layers)):
        heads = (
            functional.linear(x, *layer(f"{at}.attention.self.{name}")).unflatten(2, (_HEADS, -1))
            for name in ("query", "key", "value")
        )
        query, key, value = (head.transpose(1, 2) for head in heads)
        read = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        read = functional.linear(read, *layer(f"{at}.attention.output.dense"))
        x = normed(x + read, f"{at}.attention.output")
        wide = functional.gelu(functional.linear(x, *layer(f"{at}.intermediate.dense")))
        x = normed(x + functional.linear(wide, *layer(f"{at}.output.dense")), f"{at}.output")
    return functional.normalize(x.float().mean(dim=1))


def _encoded(texts: Ragged) -> np.ndarray:
    stored = safetensors.torch.load_file(hf_hub_download(DEFAULT_VECTORS, "model.safetensors"))
    weights = {name: tensor.bfloat16() for name, tensor in stored.items()}
    encoded = np.empty((texts.size, len(weights["embeddings.LayerNorm.bias"])), np.float32)
    for length in np.unique(texts.lengths):
        alike = np.flatnonzero(texts.lengths == length)
        for rows in batches(len(alike), 1024 // length):
            pieces = texts.take(alike[rows]).values.reshape(-1, length)
            framed = np.pad(pieces, [(0, 0), (1, 1)], constant_values=[(0, 0), (_START, _END)])
            encoded[alike[rows]] = sentence_vectors(weights, torch.from_numpy(framed))
    return encoded


def _texts(indexes: Sequence[Index], vectors: WordVectors) -> Iterator[Ragged]:
    rng, size = random.Random(0), len(vectors.pieces)
    titles = [title for index in indexes for title in index.entity_title.to_pylist()]
    abstracts = [
        a.split()[:60] for index in indexes for a in index.entity_abstract.to_pylist() if a
    ]
    phrases = [
        " ".join(words[(start := rng.randrange(len(words))) : start + rng.randint(2, 4)])
        for words in 3 * abstracts
        if words
    ]
    yield Ragged(np.arange(size + 1), np.arange(size, dtype=np.int32))
    for texts, often, most in ((titles, 8, 110_000), (phrases, 5, 80_000)):
        rng.shuffle(texts)
        split, seen, kept = vectors.split(pa.array(texts)), np.zeros(size, int), []
        # A text is taken for the sake of a piece that few before it had.
        for row in np.flatnonzero((split.lengths > 0) & (split.lengths <= 12)):
            if seen[split.row(row)].min() < often:
                seen[split.row(row)] += 1
                kept.append(row)
        yield split.take(np.array(kept[:most]))
    words = vectors.split(indexes[0].word_text[:70_000])
    yield words.take(np.flatnonzero(words.lengths > 1), 20)
    openings = [" ".join(words) for words in rng.sample(abstracts, min(12_000, len(abstracts)))]
    split = vectors.split(pa.array(openings))
    yield split.take(np.flatnonzero(split.lengths), 20)


def fit_pieces(texts: Ragged, targets: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """Piece vectors whose sum over each text points at its target. They start from `alone`.

    Each round is a ridge regression, with the texts' sums scaled by their lengths so far.
    """
    counts = scipy.sparse.csr_array(
        (np.ones(len(texts.values), np.float32), texts.values, texts.offsets),
        (texts.size, len(alone)),
    )
    # Common pieces say less.
    prior = alone * np.sqrt(200 / (200 + counts.sum(axis=0)))[:, None]
    table = prior.copy()
    for _ in range(3):
        scaled = scipy.sparse.diags_array(1 / np.linalg.norm(counts @ table, axis=1)) @ counts
        normal = (scaled.T @ scaled + _RIDGE * scipy.sparse.eye_array(len(alone))).tocsr()
        wanted = scaled.T @ targets + _RIDGE * prior
        jacobi = scipy.sparse.diags_array(1 / normal.diagonal())
        for axis in range(table.shape[1]):
            table[:, axis], _ = cg(normal, wanted[:, axis], table[:, axis], maxiter=10, M=jacobi)
    return table


def distil(indexes: Sequence[Index]) -> dict[str, np.ndarray]:
    vectors = load_vectors(DEFAULT_VECTORS)
    texts, size = Ragged.stacked(list(_texts(indexes, vectors))), len(vectors.pieces)
    targets = _encoded(texts)
    targets -= targets[size:].mean(axis=0)
    targets = targets @ np.linalg.eigh(targets[size:].T @ targets[size:])[1][:, ::-1][:, :256]
    targets /= np.linalg.norm(targets, axis=1, keepdims=True)
    table = fit_pieces(texts, targets, targets[:size])[:, :DIMENSIONS]
    lengths = np.linalg.norm(table, axis=1)
    tokenizer = json.dumps(json.loads(vectors.tokenizer), separators=(",", ":"), ensure_ascii=False)
    return {
        "vectors": np.rint(table * SCALE / lengths[:, None]).clip(-127, 127).astype("i1", "C"),
        "weights": (lengths / np.median(lengths)).astype(np.float32),
        "tokenizer": np.frombuffer(tokenizer.encode(), np.uint8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("indexes", nargs="+", metavar="INDEX")
    parser.add_argument("--output", required=True)
    args = parser.parse_args()
    safetensors.numpy.save_file(distil([Index.open(path) for path in args.indexes]), args.output)


if __name__ == "__main__":
    main()
