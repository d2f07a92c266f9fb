"""Training the siamese LSTM on pairs of spellings of one name, and telling common nouns.

    python -m tablelink.model.training.encoders OUTPUT KB

The pairs are small towns' names in other scripts and romanisations, given names with their
nicknames, and the KB's titles miswritten. Each learns against the other names of its batch.
"""

import random
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy
import torch
from nicknames import name_triplets
from torch import Tensor
from torch.nn import functional

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.kb.words import fold_all
from tablelink.model.tables.jhstabel.absence import fit_logistic
from tablelink.model.tables.jhstabel.encoders.batches import has_bfloat16
from tablelink.model.tables.jhstabel.encoders.characters import CharacterLstm, letters_of
from tablelink.model.tables.jhstabel.encoders.need import title_vectors
from tablelink.model.tables.jhstabel.encoders.retrieval import COMMON_NOUNS
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.descent import descend
from tablelink.model.training.name_variants import Variants
from tablelink.model.training.towns import by_script, small_towns

_EPOCHS, _BATCH, _RATE, _SHARPNESS = 5, 512, 6e-3, 16
# Pairs in an epoch. A script with few is read up to `_MOST_REPEATS` times.
_BY_SCRIPT, _MOST_REPEATS, _MISWRITTEN, _NICKNAMES = 40_000, 3, 40_000, 6_000
# This share of names is read by its romanisation alone, as a script that is new will be.
_ROMANISED = 0.1

Pair = tuple[str, str]


def _epoch(towns: list[list[Pair]], titles: list[str], rng: random.Random) -> Iterator[Pair]:
    for pairs in towns:
        drawn = rng.sample(pairs * _MOST_REPEATS, min(_BY_SCRIPT, _MOST_REPEATS * len(pairs)))
        for own, other in zip(drawn, reversed(drawn), strict=True):
            # Names of people and firms have more words than those of towns, in either order.
            is_joined, way = rng.random() < 0.12, rng.choice([1, 1, -1])
            yield (
                (" ".join([own[0], other[0]][::way]), f"{own[1]} {other[1]}") if is_joined else own
            )
    variants = Variants(rng)
    for title in rng.sample(titles, min(len(titles), _MISWRITTEN)):
        yield rng.choice([variants.misspelled, variants.restated_in_full])(title), title
    surnames = ["", *(title.split()[-1] for title in rng.sample(titles, 12))]
    for name, _, nickname in rng.choices(name_triplets(), k=_NICKNAMES):
        surname = rng.choice(surnames)
        yield f"{nickname} {surname}", f"{name} {surname}"


def _batches(names: list[str], first: int, rng: random.Random) -> list[np.ndarray]:
    """Names that begin or end alike, and are about as long, are each other's hardest rivals."""

    def key(at: int) -> tuple[int, str, float]:
        name, kind = names[at], rng.randrange(3)
        return kind, [name[:2], name[:-3:-1], str(len(name) // 4)][kind], rng.random()

    order = first + np.array(sorted(range(len(names)), key=key))
    batches = np.array_split(order, -(-len(order) // _BATCH))
    return rng.sample(batches, len(batches))


def train_character_lstm(titles: list[str], epochs: int = _EPOCHS) -> CharacterLstm:
    torch.manual_seed(0)
    rng, network, scripts = random.Random(0), CharacterLstm(), by_script(small_towns(False))
    towns = [[(name, town.name) for name, town in named] for named in scripts.values()]
    pairs: list[Pair] = []
    steps = []
    for _ in range(epochs):
        own = list(_epoch(towns, titles, rng))
        steps += _batches([name for _, name in own], len(pairs), rng)
        pairs += own
    written, names = (fold_all(pa.array(side)) for side in zip(*pairs, strict=True))
    name_numbers, noise = numbers(names.dictionary_encode().indices), np.random.default_rng(0)

    def loss(batch: np.ndarray) -> Tensor:
        letters = letters_of(pa.concat_arrays([written.take(batch), names.take(batch)]))
        is_romanised = (noise.random(letters.size) < _ROMANISED)[letters.rows]
        letters = Ragged(letters.offsets, np.where(is_romanised, 127, -1) & letters.values)
        with torch.autocast("cpu", enabled=has_bfloat16(torch.device("cpu"))):
            left, right = network.read(letters).chunk(2)
        is_repeat = (name_numbers[batch] == name_numbers[batch, None]) ^ np.eye(
            len(batch), dtype=bool
        )
        logits = (_SHARPNESS * left @ right.T).masked_fill(torch.from_numpy(is_repeat), -1e4)
        return functional.cross_entropy(logits, torch.arange(len(batch)))

    descend(network, steps, loss, replace(Settings(), learning_rate=_RATE, weight_decay=0.05))
    return network


def fit_common_nouns(index: Index) -> np.ndarray:
    """Wikipedia capitalises each word of a proper name, and only the first of a common noun."""
    titles, forms = index.entity_title.to_pylist(), (r"( [a-z]+)+", r"( [A-Z][a-z.]+)+")
    common, proper = (
        [at for at, title in enumerate(titles) if re.fullmatch(f"[A-Z][a-z]+{form}", title)]
        for form in forms
    )
    vectors = title_vectors(index, np.array(common + proper))
    is_common = np.arange(len(vectors)) < len(common)
    counts = len(vectors) / 2 / np.where(is_common, len(common), len(proper))
    return fit_logistic(vectors, is_common, counts, np.zeros(vectors.shape[1]))


if __name__ == "__main__":
    kb = Index.open(resolve_kb(sys.argv[2]))
    short = [split_title(t)[0] or t for t in kb.entity_title.to_pylist() if len(t) < 32]
    weights = {n: t.half().numpy() for n, t in train_character_lstm(short).state_dict().items()}
    weights[COMMON_NOUNS] = fit_common_nouns(kb)
    Path(sys.argv[1]).write_bytes(safetensors.numpy.save(weights))
