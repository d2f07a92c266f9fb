"""The paper's experiments (its section 4.3), trained on wikitables/train and scored on its dev set.

    python benchmarks/paper.py [--train MENTIONS] [--dev MENTIONS] [--epochs N] [--global-epochs N]
        [--rate R]

As in the paper, only mentions that have an entity are used, and each gets its best candidate. The
shipped pruner picks the five candidates, and the networks never see its scores. A global model's
gain is over its own matcher. Intervals are 95%, from resampling tables.
"""

import argparse
import random
from dataclasses import replace
from itertools import compress

import numpy as np

from common import index, labelled
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
from tablelink.model.tables.jhstabel.model_folder import Model
from tablelink.model.tables.jhstabel.networks.global_decision import GlobalDecision
from tablelink.model.tables.jhstabel.settings import PRESETS, Settings
from tablelink.model.training.examples import FOLDS, Example
from tablelink.model.training.sets import LabelledSet, batch_of, grouped, read_labelled
from tablelink.model.training.table_model import Doubts, fit_global_model, fit_networks

# The mentions that have candidates; the table of each; and that of every mention.
Scored = tuple[Doubts, np.ndarray, np.ndarray]
MATCHERS = {
    "Hybrid": {},
    "Representation only": {"interaction": False},
    "Interaction only": {"representation": False},
}


def examples(name: str, most: int, pruner: Model, settings: Settings) -> list[Scored]:
    """About `most` mentions, in whole tables, each with the pruner's top K."""
    kb = Index.open(index("wikipedia"))
    tables = read_labelled(LabelledSet(*map(str, labelled(f"wikitables/{name}")), kb))
    random.Random(0).shuffle(tables)
    for table in tables:
        known = kb.find([label.entity for label in table.labels]) >= 0
        table.labels[:] = compress(table.labels, known)
    tables = tables[: 1 + np.searchsorted(np.cumsum([len(t.labels) for t in tables]), most)]
    made = []
    for fold in range(FOLDS):
        for group in grouped(tables[fold::FOLDS]):
            e = Example.of(batch_of(group, kb), fold=fold)
            e = replace(e, weights=np.ones_like(e.weights))
            top = (
                e.screened(pruner.screen, settings)
                .scored(pruner.first)
                .joined(pruner.edits, pruner.settings)
            )
            top = replace(top.scored(pruner.joint), is_open=np.ones_like(top.is_open)).pruned(
                settings.top_k, 0
            )
            table = e.part.encoded.layout.table
            # The networks read no features, which would be most of the memory.
            made.append(
                (Doubts.of(e, top, ["prior"], settings), table[top.groups.lengths > 0], table)
            )
    return made


def report(
    name: str, dev: list[Scored], scores: list[np.ndarray], before: np.ndarray | None = None
) -> np.ndarray:
    """Returns each table's number of right answers. `before` is that of a model to compare with."""
    tables = []
    for (doubts, table, every), logits in zip(dev, scores, strict=True):
        groups, sizes = doubts.pairs.groups(), np.bincount(every)
        is_right = (groups.mapped(logits).ranks(1) == 0) & doubts.truth.right
        tables.append(np.stack([np.bincount(table[groups.rows], is_right, len(sizes)), sizes]))
    right, sizes = np.hstack(tables)
    draws = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))

    def share(counts: np.ndarray, form: str) -> str:
        low, high = np.percentile(counts[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5])
        return f"{counts.sum() / sizes.sum():{form}} ({low:{form}} to {high:{form}})"

    gain = "" if before is None else share(right - before, "+.3f")
    print(f"| {name} | {share(right, '.3f')} | {(right / sizes).mean():.3f} | {gain} |", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=int, default=10**9)
    parser.add_argument("--dev", type=int, default=10**9)
    parser.add_argument("--epochs", type=int, default=PRESETS["paper"].matcher_epochs)
    parser.add_argument("--rate", type=float, default=PRESETS["paper"].learning_rate)
    parser.add_argument("--global-epochs", type=int, default=PRESETS["paper"].global_epochs)
    args = parser.parse_args()
    epochs = {"matcher_epochs": args.epochs, "global_epochs": args.global_epochs}
    settings = replace(PRESETS["paper"], learning_rate=args.rate, **epochs)
    pruner = Jhstabel().model
    train = [doubts for doubts, _, _ in examples("train", args.train, pruner, settings)]
    dev = examples("dev", args.dev, pruner, settings)
    pairs = [doubts.pairs for doubts, _, _ in dev]

    print("| Model | Micro | Macro | Gain |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    report("Any of the five", dev, [rng.random(len(own.logits)) for own in pairs])
    report("The pruner's best", dev, [own.logits for own in pairs])
    for name, changes in MATCHERS.items():
        networks = fit_networks(train, own := replace(settings, **changes))
        local = list(map(networks.match, pairs))
        alone = report(name, dev, [logits for logits, _ in local])
        for order in ("ranked",) if changes else ("ranked", "unranked", "both ways"):
            if order != own.order:
                networks.decider = GlobalDecision(replace(own, order=order))
                fit_global_model(networks, [d for d in train if d.fold >= FOLDS - 2], own)
            decided = [
                networks.decide(doubts.column, doubts.pairs.groups(), *matched)
                for (doubts, _, _), matched in zip(dev, local, strict=True)
            ]
            report(f"… and the global model, {order}", dev, decided, alone)


if __name__ == "__main__":
    main()
