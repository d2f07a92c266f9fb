"""Training JHSTabEL part by part, each on the held-out output of the parts before it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from tablelink.common.errors import InputError, ModelError
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.global_decision import Columns
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.model_folder import write_model
from tablelink.model.tables.jhstabel.networks import Networks, torch_device
from tablelink.model.tables.jhstabel.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.checkpoints import Checkpoints, Saved, unsaved
from tablelink.model.training.descent import Truth, fit_decider, fit_matcher
from tablelink.model.training.examples import FOLDS, Example, generated_examples, make_examples
from tablelink.model.training.sets import LabelledSet
from tablelink.model.training.trees import fit_pruner

_LOG = logging.getLogger(__name__)
# With fewer mentions than this, none are held out, and the networks are trusted as before.
_LEAST_TO_HOLD_OUT = 20_000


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
    first, joint = fit_pruner(examples, settings, checkpoints.saved, start)
    torch.manual_seed(settings.seed)
    networks = (start.networks() if start else Networks(settings, len(joint.names))).to(place)
    model = Model(settings, first, joint, lambda: networks)
    fit_networks(model, examples, checkpoints.saved, fresh=start is None)
    write_model(output, model.files(), settings, indexes[0].info)
    checkpoints.clear()


def continuing(settings: Settings, seed: int) -> Settings:
    """A gentler schedule for a model that is already trained."""
    rate = settings.learning_rate / 5
    return replace(settings, noisy_passes=1, learning_rate=rate, seed=seed)


def fit_networks(
    model: Model, examples: Sequence[Example], saved: Saved = unsaved, fresh: bool = True
) -> None:
    settings = replace(model.settings, settled=model.settings.settled_in_training)
    matcher = model.networks().matcher
    examples = [
        replace(e, shortlist=e.shortlist.pruned(settings.top_k, settings.hopeless))
        for e in examples
    ]

    holding_out = settings.informed and sum(len(e.gold) for e in examples) >= _LEAST_TO_HOLD_OUT

    def truth(e: Example, mentions: np.ndarray, candidates: np.ndarray) -> Truth:
        held_out = np.full(len(mentions), holding_out and e.fold == FOLDS - 1)
        return Truth(e.right[candidates], e.gold[mentions] < 0, e.weights[mentions], held_out)

    def fitted_matcher() -> bytes:
        parts, truths, rng = [], [], np.random.default_rng(settings.seed)
        for e in examples:
            # Drawing light mentions less often teaches the same in less time.
            share = (1.5 * e.weights).clip(max=1)
            mentions = np.flatnonzero(
                e.shortlist.unsettled(settings) & (rng.random(len(share)) < share)
            )
            parts.append(Pairs.of(e.context, e.shortlist, mentions, e.index, settings))
            drawn = replace(e, weights=e.weights / share)
            truths.append(truth(drawn, mentions, e.shortlist.positions(mentions).values))
        pairs = Pairs.stacked(parts)
        parts.clear()
        if fresh:
            matcher.standardise(pairs.features[:: 1 + len(pairs.features) // 100_000])
        fit_matcher(matcher, pairs, Truth.stacked(truths), settings)
        return safetensors.torch.save(matcher.state_dict())

    _LOG.info("Training the hybrid matcher")
    matcher.load_state_dict(safetensors.torch.load(saved("matcher.safetensors", fitted_matcher)))
    matcher.eval()

    _LOG.info("Training the global decision model")
    parts, truths = [], []
    for e in examples:
        logits, hybrid = model.match(
            e.context, e.shortlist, e.shortlist.unsettled(settings), e.index
        )
        columns, mentions, at = Columns.of(
            e.context.layout, e.shortlist.groups, logits, hybrid, e.index
        )
        parts.append(columns)
        truths.append(truth(e, mentions, at))
    fit_decider(model.networks().decider, Columns.stacked(parts), Truth.stacked(truths), settings)
