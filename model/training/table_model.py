"""Training JHSTabEL part by part, each on the held-out output of the parts before it."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from tqdm import tqdm

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.absence import UNTRAINED, absence_features, fit_logistic
from tablelink.model.tables.jhstabel.model_folder import (
    Model,
    read_edits,
    shipped_encoders,
    write_model,
)
from tablelink.model.tables.jhstabel.networks.global_decision import Columns
from tablelink.model.tables.jhstabel.networks.networks import Networks, torch_device
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Checkpoints
from tablelink.model.training.descent import Truth, fit_decider, fit_matcher, table_biases
from tablelink.model.training.examples import (
    FOLDS,
    Example,
    Retriever,
    Shelf,
    generated_examples,
    make_examples,
)
from tablelink.model.training.sets import LabelledSet
from tablelink.model.training.trees import Pruner, fit_pruner

_LOG = logging.getLogger(__name__)
# The global model learns from this many folds, which the matcher never sees.
_GLOBAL_FOLDS = 2
# With fewer mentions in doubt than this, both learn from all.
_LEAST_TO_HOLD_OUT = 5_000
# The matcher learns from about this many mentions at most.
_MOST_MATCHED = 200_000


def train(
    sets: Sequence[LabelledSet],
    output: str,
    settings: Settings,
    start: Model | None = None,
    device: str = "cpu",
    generate_from: Sequence[Index] = (),
) -> None:
    """Train a model, or go on from `start`, and write it to `output`."""
    indexes = [*(labelled.index for labelled in sets), *generate_from]
    if len({index.info["vectors_id"] for index in indexes}) > 1:
        raise ModelError("the KBs hold different word vectors; build them with the same --vectors")
    torch_device(device)
    encoders = start.encoders if start else shipped_encoders() * settings.encoders
    edits = start.edits if start else read_edits()
    weights = start.files().values() if start else [encoders, *(own.tobytes() for own in edits)]
    checkpoints = Checkpoints(output, sets, generate_from, settings, weights)
    _LOG.info("Finding the candidates of the labelled mentions")
    with tempfile.TemporaryDirectory() as scratch:
        retrieve = Retriever.of(encoders, device)
        examples = Shelf(Path(scratch), all_examples(sets, generate_from, settings, retrieve))
        pruner = fit_pruner(examples, edits, settings, checkpoints.saved, start)
        model = replace(fit_rest(pruner, examples, start, device), encoders=encoders)
    write_model(output, model, indexes[0].info)
    checkpoints.clear()


def all_examples(
    sets: Sequence[LabelledSet],
    generate_from: Sequence[Index],
    settings: Settings,
    retrieve: Retriever,
) -> Iterable[Example]:
    generated = (generated_examples(index, settings, retrieve) for index in generate_from)
    examples = chain(make_examples(sets, settings, retrieve), *generated)
    return tqdm(examples, "Batches", disable=None, leave=False)


def continuing(settings: Settings, seed: int) -> Settings:
    """A gentler schedule for a model that is already trained."""
    rate = settings.learning_rate / 5
    return replace(settings, noisy_passes=1, learning_rate=rate, seed=seed)


class Doubts(NamedTuple):
    """The mentions of an example that the pruner leaves to the networks."""

    fold: int
    pairs: Pairs
    truth: Truth
    column: np.ndarray

    @classmethod
    def of(
        cls, example: Example, top: Shortlist, names: Sequence[str], settings: Settings
    ) -> Self | None:
        chosen, layout = (
            top.contenders(settings.settled_in_training, 0),
            example.part.encoded.layout,
        )
        if not len(mentions := np.flatnonzero(chosen.lengths)):
            return None
        pairs = Pairs.of(top, chosen, names, settings)
        right = top.entities[chosen.values] == example.gold[chosen.rows]
        bias = table_biases(pairs.groups().mapped(pairs.logits), right, layout.table[mentions])
        truth = Truth(right, example.weights[mentions], bias * settings.informed)
        return cls(example.fold, pairs, truth, layout.column[mentions])


def fit_rest(
    pruner: Pruner, examples: Iterable[Example], start: Model | None = None, device: str = "cpu"
) -> Model:
    """The model with this pruner: its share of NIL, and its networks if it has any."""
    settings, joint, unmatched, doubts = pruner.settings, pruner.joint[2], [], []
    for e in examples:
        top = pruner.held_out(e)
        logits = Ragged(top.groups.offsets, top.logits)
        features = absence_features(top.part, logits, top.likeness).astype("f4")
        lost = np.bincount(logits.rows, top.entities == e.gold[logits.rows], logits.size) == 0
        unmatched.append((features[lost], e.gold[lost] < 0, e.weights[lost]))
        if settings.hybrid_size and (own := Doubts.of(e, top, joint.names, settings)):
            doubts.append(own)
    features, nil, counts = map(np.concatenate, zip(*unmatched, strict=True))
    absence = fit_logistic(features, nil, counts, start.absence if start else UNTRAINED)
    # A model that was brought from an earlier format may have gained features.
    saved = start.networks if start and start.joint.names == joint.names else b""
    if doubts:
        saved = fit_networks(doubts, settings, saved, device).save()
    return Model(settings, pruner.screen, pruner.first[2], joint, pruner.edits, absence, saved)


def fit_networks(
    doubts: Sequence[Doubts], settings: Settings, saved: bytes = b"", device: str = "cpu"
) -> Networks:
    """From the weights `saved`, if there are any."""
    seen = [own for own in doubts if own.fold < FOLDS - _GLOBAL_FOLDS]
    unseen = [own for own in doubts if own.fold >= FOLDS - _GLOBAL_FOLDS]
    if sum(len(own.column) for own in doubts) < _LEAST_TO_HOLD_OUT or not (seen and unseen):
        seen = unseen = list(doubts)
    torch.manual_seed(settings.seed)
    networks = Networks(settings, doubts[0].pairs.features.shape[1], saved, device)

    _LOG.info("Training the hybrid matcher")
    pairs, truth = zip(*_sample(seen, settings.seed), strict=True)
    stacked = Pairs.stacked(pairs)
    if not saved:
        networks.matcher.standardise(stacked.features[:: 1 + len(stacked.features) // 100_000])
    fit_matcher(networks.matcher, stacked, Truth.stacked(truth), settings)

    fit_global_model(networks, unseen, settings)
    return networks


def fit_global_model(networks: Networks, doubts: Sequence[Doubts], settings: Settings) -> None:
    _LOG.info("Training the global decision model")
    columns, truth = zip(*(_columns(own, networks) for own in doubts), strict=True)
    fit_decider(networks.decider, Columns.stacked(columns), Truth.stacked(truth), settings)


def _sample(doubts: Sequence[Doubts], seed: int) -> Iterator[tuple[Pairs, Truth]]:
    """Drawing light mentions less often teaches the same in less time."""
    rng, shares = np.random.default_rng(seed), [(2.5 * d.truth.weights).clip(max=1) for d in doubts]
    thinning = min(1, _MOST_MATCHED / sum(share.sum() for share in shares))
    for (_, pairs, truth, _), share in zip(doubts, shares, strict=True):
        mentions = np.flatnonzero(rng.random(len(share)) < share * thinning)
        at, weights = pairs.groups().take(mentions).values, truth.weights / share
        yield (
            pairs.take(mentions, at),
            Truth(truth.right[at], weights[mentions], truth.bias[mentions]),
        )


def _columns(doubts: Doubts, networks: Networks) -> tuple[Columns, Truth]:
    """As the matcher scores them."""
    _, pairs, truth, column = doubts
    columns, mentions, at = Columns.of(column, pairs.groups(), *networks.match(pairs))
    return columns, Truth(truth.right[at], truth.weights[mentions], truth.bias[mentions])
