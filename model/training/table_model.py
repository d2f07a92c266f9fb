"""Training JHSTabEL part by part, each on the held-out output of the parts before it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from tablelink.common.errors import InputError, ModelError
from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.absence import UNTRAINED, absence_features, fit_absence
from tablelink.model.tables.jhstabel.global_decision import Columns
from tablelink.model.tables.jhstabel.matcher_inputs import read_pairs
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.model_folder import write_model
from tablelink.model.tables.jhstabel.networks import Networks, torch_device
from tablelink.model.tables.jhstabel.pairs import Pairs
from tablelink.model.tables.jhstabel.paper_decision import PaperDecision
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Checkpoints, Saved, unsaved
from tablelink.model.training.descent import (
    Truth,
    fit_decider,
    fit_matcher,
    fit_paper_decider,
    table_biases,
)
from tablelink.model.training.examples import FOLDS, Example, generated_examples, make_examples
from tablelink.model.training.pretraining import pretrain
from tablelink.model.training.sets import LabelledSet
from tablelink.model.training.trees import fit_pruner, fit_screen

_LOG = logging.getLogger(__name__)
# The global model learns from this many folds, which the matcher never sees.
_GLOBAL_FOLDS = 2
# With fewer mentions than this, both learn from all.
_LEAST_TO_HOLD_OUT = 20_000
# The matcher learns from about this many mentions at most. Each takes some 20 KB.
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
    place = torch_device(device)
    if not (start or generate_from):
        settings = replace(settings, pretraining=0)
    checkpoints = Checkpoints(output, sets, generate_from, settings, start.files() if start else {})
    _LOG.info("Finding the candidates of the labelled mentions")
    generated = (generated_examples(index, settings) for index in generate_from)
    made = chain(make_examples(sets, settings), *generated)
    examples = list(tqdm(made, "Batches", disable=None, leave=False))
    # Labels that are all NIL can still correct a model that is already trained.
    if not any(len(e.right) if start else e.right.any() for e in examples):
        raise InputError(
            "no label names a candidate of its mention; check that each set has the right KB"
        )
    screen = fit_screen(examples, settings, checkpoints.saved, start)
    first, joint = fit_pruner(examples, settings, checkpoints.saved, start, prune=True)
    torch.manual_seed(settings.seed)
    networks = (start.networks() if start else Networks(settings, len(joint.names))).to(place)
    untrained = None if settings.inputs == "bags" else UNTRAINED
    absence = start.absence if start else untrained
    model = Model(settings, first, joint, lambda: networks, absence, screen)
    model = fit_networks(model, examples, checkpoints.saved, start is None, generate_from)
    write_model(output, model.files(), settings, indexes[0].info)
    checkpoints.clear()


def continuing(settings: Settings, seed: int) -> Settings:
    """A gentler schedule for a model that is already trained."""
    rate = settings.learning_rate / 5
    return replace(settings, noisy_passes=1, learning_rate=rate, seed=seed)


def fit_networks(
    model: Model,
    examples: Sequence[Example],
    saved: Saved = unsaved,
    fresh: bool = True,
    pretrain_on: Sequence[Index] = (),
) -> Model:
    """Train the model's networks in place. The model that is returned has its absence too."""
    settings, matcher = model.settings, model.networks().matcher
    examples = [
        replace(e, shortlist=e.shortlist.pruned(settings.top_k, settings.hopeless))
        for e in examples
    ]
    seen = [e for e in examples if e.fold < FOLDS - _GLOBAL_FOLDS]
    unseen = [e for e in examples if e.fold >= FOLDS - _GLOBAL_FOLDS]
    if sum(len(e.gold) for e in examples) < _LEAST_TO_HOLD_OUT or not (seen and unseen):
        seen = unseen = examples

    def fitted_matcher() -> bytes:
        if fresh and pretrain_on and settings.pretraining:
            _LOG.info("Pre-training the hybrid matcher on the KBs")
            pretrain(matcher, pretrain_on, settings)
        _LOG.info("Training the hybrid matcher")
        train_matcher(model, seen, fresh)
        return safetensors.torch.save(matcher.state_dict())

    matcher.load_state_dict(safetensors.torch.load(saved("matcher.safetensors", fitted_matcher)))
    matcher.eval()
    _LOG.info("Training the global decision model")
    torch.manual_seed(settings.seed)
    train_decider(model, list(global_examples(model, unseen)))
    if model.absence is None:
        return model
    return replace(model, absence=_fitted_absence(examples, model.absence))


def train_matcher(model: Model, examples: Sequence[Example], fresh: bool = True) -> None:
    if drawn := list(_matcher_examples(examples, model.settings)):
        pairs, truth = Pairs.stacked([p for p, _ in drawn]), Truth.stacked([t for _, t in drawn])
        drawn.clear()
        matcher = model.networks().matcher
        if fresh:
            matcher.standardise(pairs.features[:: 1 + len(pairs.features) // 100_000])
        fit_matcher(matcher, pairs, truth, model.settings)


def train_decider(model: Model, read: Sequence[tuple[Columns, Truth]]) -> None:
    if read:
        columns, truth = Columns.stacked([c for c, _ in read]), Truth.stacked([t for _, t in read])
        if isinstance(decider := model.networks().decider, PaperDecision):
            fit_paper_decider(decider, columns, truth, model.settings)
        else:
            fit_decider(decider, columns, truth, model.settings)


def _unsettled(example: Example, settings: Settings) -> np.ndarray:
    return example.shortlist.unsettled(replace(settings, settled=settings.settled_in_training))


def _truth(e: Example, logits: np.ndarray, mentions: np.ndarray, settings: Settings) -> Truth:
    scores = Ragged(e.shortlist.groups.offsets, logits).take(mentions)
    right = e.right[e.shortlist.positions(mentions).values]
    bias = table_biases(scores, right, e.context.layout.table[mentions]) * settings.informed
    return Truth(right, e.gold[mentions] < 0, e.weights[mentions], bias)


def _matcher_examples(
    examples: Sequence[Example], settings: Settings
) -> Iterator[tuple[Pairs, Truth]]:
    rng, settings = np.random.default_rng(settings.seed), replace(settings, contending=0.0)
    # Drawing light mentions less often teaches the same in less time.
    shares = [(2.5 * e.weights).clip(max=1) for e in examples]
    count = sum(own @ _unsettled(e, settings) for e, own in zip(examples, shares, strict=True))
    thinning = min(1, _MOST_MATCHED / max(count, 1))
    for e, own in zip(examples, shares, strict=True):
        share = own * thinning
        mentions = np.flatnonzero(_unsettled(e, settings) & (rng.random(len(share)) < share))
        if len(mentions):
            drawn = replace(e, weights=e.weights / own)
            pairs = read_pairs(e.context, e.shortlist, mentions, e.index, settings)
            yield pairs, _truth(drawn, e.shortlist.logits, mentions, settings)


def global_examples(model: Model, examples: Sequence[Example]) -> Iterator[tuple[Columns, Truth]]:
    """Columns as the model's matcher scores them."""
    for e in examples:
        unsettled = _unsettled(e, model.settings)
        if (judged := model.judged(unsettled)).any():
            logits, hybrid = model.match(e.context, e.shortlist, unsettled, e.index)
            columns, mentions, _ = Columns.of(
                e.context.layout, e.shortlist.groups, logits, hybrid, e.index, judged
            )
            counted = replace(e, weights=e.weights * judged)
            yield columns, _truth(counted, logits, mentions, model.settings)


def _fitted_absence(examples: Sequence[Example], start: np.ndarray) -> np.ndarray:
    parts = []
    for e in examples:
        logits = Ragged(e.shortlist.groups.offsets, e.shortlist.logits)
        unmatched = np.bincount(logits.rows, e.right, logits.size) == 0
        features = absence_features(e.context.layout, logits, e.shortlist.likeness, e.index)
        parts.append((features[unmatched], e.gold[unmatched] < 0, e.weights[unmatched]))
    features, nil, counts = map(np.concatenate, zip(*parts, strict=True))
    return fit_absence(features, nil, counts, start)
