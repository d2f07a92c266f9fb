"""Frozen pre-trained word vectors, reduced to the size that an index stores."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy
import xxhash
from fsspec.core import url_to_fs
from tokenizers import Tokenizer, models

from tablelink.common.cache import cached_folder
from tablelink.common.errors import KbError
from tablelink.common.files import expand, open_input
from tablelink.common.ragged import Ragged, bare_kernel
from tablelink.kb.store import Store
from tablelink.kb.words import fold

DEFAULT_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 64
# A unit vector's components are stored as int8 in steps of 1 / SCALE.
SCALE = 200
_WORDS_AT_ONCE = 2000
_UNKNOWN = "[UNK]"
_REDUCED = "reduced.safetensors"
_TABLES = ("word_embeddings.weight", "embed_tokens.weight", "wte.weight", "shared.weight")


@dataclass(frozen=True)
class WordVectors:
    """A tokenizer, as JSON, and the vector of each of its pieces."""

    tokenizer: str
    pieces: np.ndarray
    origin: str
    # A hash of the table that they were reduced from.
    identity: str

    def split(self, words: pa.Array) -> Ragged:
        """The pieces of each word."""
        tokenizer, lengths, pieces = _loaded(self.tokenizer), [], []
        for start in range(0, len(words), _WORDS_AT_ONCE):
            own = words[start : start + _WORDS_AT_ONCE].to_pylist()
            encoding = tokenizer.encode(own, is_pretokenized=True, add_special_tokens=False)
            lengths += np.bincount(np.array(encoding.word_ids, int), minlength=len(own)).tolist()
            pieces += encoding.ids
        return Ragged.of_lengths(np.array(lengths, np.int64), np.array(pieces, np.int32))

    def embed(self, words: pa.Array) -> np.ndarray:
        """The mean of each word's pieces, as a stored unit vector."""
        return pool(self.split(words), self.pieces, np.ones(len(self.pieces), np.float32))


@lru_cache(maxsize=4)
def _loaded(saved: str) -> Tokenizer:
    # Earlier releases stored a word list under a version that this library refuses.
    tokenizer = Tokenizer.from_str(saved if '"version":"2.0"' not in saved[:20] else _listed(saved))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _listed(saved: str) -> str:
    model = json.loads(saved)["model"]
    return Tokenizer(models.WordLevel(model["vocab"], unk_token=model["unk_token"])).to_str()


def stored_vectors(store: Store) -> WordVectors:
    tokenizer = store.array("tokenizer").tobytes().decode()
    pieces, info = store.array("piece_vectors"), store.info
    return WordVectors(tokenizer, pieces, info["vectors"], info["vectors_id"])


def load_vectors(origin: str) -> WordVectors:
    """The vectors of a hub model, model folder, word2vec or GloVe file.

    Reducing them takes longer than building a small index, so the cache keeps the result.
    """
    filesystem, path = url_to_fs(origin)
    files = expand([origin]) if filesystem.find(path) else []

    def reduce(folder: str) -> None:
        vectors = _read_vectors(origin, filesystem.isfile(path))
        Path(folder).mkdir(exist_ok=True)
        texts = {"tokenizer": vectors.tokenizer, "identity": vectors.identity}
        safetensors.numpy.save_file({"pieces": vectors.pieces}, f"{folder}/{_REDUCED}", texts)

    folder = cached_folder("vectors", repr((DIMENSIONS, origin, files)), "", reduce)
    try:
        with safetensors.safe_open(f"{folder}/{_REDUCED}", "numpy") as file:
            texts, pieces = file.metadata(), file.get_tensor("pieces")
    except (OSError, safetensors.SafetensorError):
        raise KbError(f"the cached copy of {origin} is damaged; delete {folder}") from None
    return WordVectors(texts["tokenizer"], pieces, origin, texts["identity"])


def _read_vectors(origin: str, is_file: bool) -> WordVectors:
    try:
        tokenizer, table = _read_words(origin) if is_file else _read_model(origin)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise KbError(
            f"cannot read word vectors from {origin}: {str(error).splitlines()[0]}; give --vectors "
            "a hub model, a model folder, or a word2vec or GloVe file"
        ) from None
    return WordVectors(tokenizer, _reduce(table), origin, xxhash.xxh3_64_hexdigest(table.tobytes()))


def _read_model(origin: str) -> tuple[str, np.ndarray]:
    tokenizer, weights = (_model_file(origin, f) for f in ("tokenizer.json", "model.safetensors"))
    for name, tensor in safetensors.deserialize(weights):
        if name.endswith(_TABLES) or name in ("embeddings", "embedding.weight"):
            if tensor["dtype"] not in ("F32", "F16"):
                raise ValueError(f"its table is {tensor['dtype']}, not F32 or F16")
            table = np.frombuffer(tensor["data"], "f4" if tensor["dtype"] == "F32" else "f2")
            return tokenizer.decode(), table.reshape(tensor["shape"])
    raise ValueError("it has no table of word embeddings")


def _model_file(origin: str, name: str) -> bytes:
    filesystem, folder = url_to_fs(origin)
    if filesystem.isdir(folder):
        return bytes(filesystem.cat_file(f"{folder}/{name}"))
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A cached copy is used without asking the hub, so that builds work offline.
    cached = try_to_load_from_cache(origin, name)
    with open(cached if isinstance(cached, str) else hf_hub_download(origin, name), "rb") as file:
        return file.read()


def _read_words(path: str) -> tuple[str, np.ndarray]:
    rows: dict[str, np.ndarray] = {}
    for word, vector in _word_rows(path):
        rows.setdefault(fold(word.decode(errors="replace")), vector)
    table = np.stack(list(rows.values()))
    # The mean is the origin after reduction, so an unknown word gets no direction.
    table = np.vstack([table, table.mean(axis=0)])
    vocabulary = {word: number for number, word in enumerate([*rows, _UNKNOWN])}
    return Tokenizer(models.WordLevel(vocabulary, unk_token=_UNKNOWN)).to_str(), table


def _word_rows(path: str) -> Iterator[tuple[bytes, np.ndarray]]:
    """GloVe's text; word2vec's text, which adds a line of counts; or word2vec's binary form."""
    with open_input(path) as file:
        first, second = file.readline(), file.readline()
        counted = len(first.split()) == 2
        width = int(first.split()[1]) if counted else len(first.split()) - 1
        if counted and not second.partition(b" ")[2].isascii():
            data, at = second + file.read(), 0
            for _ in range(int(first.split()[0])):
                space = data.index(b" ", at)
                yield data[at:space].strip(), np.frombuffer(data, "<f4", width, space + 1)
                at = space + 1 + 4 * width
            return
        for line in itertools.chain([] if counted else [first], [second], file):
            if line.strip():
                word, *components = line.rsplit(maxsplit=width)
                yield word, np.array(components, np.float32)


def _reduce(table: np.ndarray) -> np.ndarray:
    """The leading principal components, each with a fixed sign, so every machine agrees."""
    centred = table - table.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :DIMENSIONS]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    reduced = np.pad(centred @ axes, [(0, 0), (0, DIMENSIONS - axes.shape[1])])
    return np.rint(np.clip(reduced * 25 / reduced.std(), -127, 127)).astype(np.int8, order="C")


def pool(bags: Ragged, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of each bag's vectors, as a stored unit vector; zero for an empty bag."""
    pooled, total = np.empty((bags.size, DIMENSIONS), np.int8), np.empty(DIMENSIONS, np.float32)
    _pool(Ragged(bags.offsets, bags.values.astype(np.int32)), vectors, weights, total, pooled)
    return pooled


@bare_kernel
def _pool(
    bags: Ragged, vectors: np.ndarray, weights: np.ndarray, total: np.ndarray, pooled: np.ndarray
) -> None:
    for row in range(len(pooled)):
        total[:] = 0
        for at in range(bags.offsets[row], bags.offsets[row + 1]):
            weight, vector = weights[bags.values[at]], vectors[bags.values[at]]
            for axis in range(len(total)):
                total[axis] += weight * np.float32(vector[axis])
        square = np.float32(1e-12)
        for axis in range(len(total)):
            square += total[axis] * total[axis]
        factor = np.float32(SCALE) / np.sqrt(square)
        for axis in range(len(total)):
            value = np.rint(total[axis] * factor)
            pooled[row, axis] = 127 if value > 127 else -127 if value < -127 else np.int32(value)


def cosines(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Between left[rows] and right[others], which are stored unit vectors."""
    products = np.empty(len(rows), np.float32)
    _multiply(left, rows.astype(np.int64), right, others.astype(np.int64), products)
    return products / np.float32(SCALE**2)


@bare_kernel
def _multiply(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, others: np.ndarray, products: np.ndarray
) -> None:
    for pair in range(len(rows)):
        first, second, total = left[rows[pair]], right[others[pair]], np.int32(0)
        for axis in range(len(first)):
            total = np.int32(total + np.int32(first[axis]) * np.int32(second[axis]))
        products[pair] = total
