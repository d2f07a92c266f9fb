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
import torch

from common import index, labelled
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.absence import UNTRAINED
from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
from tablelink.model.tables.jhstabel.model import Model
from tablelink.model.tables.jhstabel.networks import Networks
from tablelink.model.tables.jhstabel.paper_decision import PaperDecision
from tablelink.model.tables.jhstabel.settings import PRESETS
from tablelink.model.training.examples import FOLDS, Example
from tablelink.model.training.sets import LabelledSet, batch_of, grouped, read_labelled
from tablelink.model.training.table_model import global_examples, train_decider, train_matcher

MATCHERS = {
    "Hybrid": {},
    "Representation only": {"interaction": False},
    "Interaction only": {"representation": False},
}


def examples(name: str, most: int, pruner: Model) -> list[Example]:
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
            b = batch_of(group, kb)
            [(_, context, top, _)] = pruner.shortlists(b.tables, b.mentions, b.candidates, kb)
            # The networks read no features, which would be most of the memory.
            top = top.selected(top.names[:1])
            made.append(Example(fold, kb, b.gold, np.ones(len(b.gold), "f4"), context, top))
    return made


def report(
    name: str, dev: list[Example], scores: list[np.ndarray], before: np.ndarray | None = None
) -> np.ndarray:
    """Returns each table's number of right answers. `before` is that of a model to compare with."""
    tables = []
    for e, logits in zip(dev, scores, strict=True):
        groups, table = e.shortlist.groups, e.context.layout.table
        best = groups._replace(values=logits).ranks(1) == 0
        right = np.bincount(groups.rows, best & e.right, groups.size)
        tables.append(np.stack([np.bincount(table, right), np.bincount(table)]))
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
    pruner = replace(Jhstabel().model, settings=settings)
    train, dev = examples("train", args.train, pruner), examples("dev", args.dev, pruner)
    seen, unseen = ([e for e in train if (e.fold < FOLDS - 2) == own] for own in (True, False))
    print("Mentions:", *(sum(len(e.gold) for e in part) for part in (seen, unseen, dev)))

    print("| Model | Micro | Macro | Gain |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    report("Any of the five", dev, [rng.random(len(e.right)) for e in dev])
    report("The pruner's best", dev, [e.shortlist.logits for e in dev])
    for name, changes in MATCHERS.items():
        torch.manual_seed(0)
        own = replace(settings, **changes)
        networks = Networks(own, 1)
        model = replace(pruner, settings=own, networks=lambda n=networks: n, absence=UNTRAINED)
        train_matcher(model, seen)
        local = [
            model.match(e.context, e.shortlist, e.shortlist.unsettled(own), e.index) for e in dev
        ]
        alone = report(name, dev, [logits for logits, _ in local])
        scored = list(global_examples(model, unseen))
        for order in ("ranked",) if changes else ("ranked", "unranked", "both ways"):
            networks.decider = PaperDecision(replace(own, order=order))
            train_decider(model, scored)
            decided = [
                networks.decide(
                    e.context.layout, e.shortlist.groups, *m, e.index, e.shortlist.unsettled(own)
                )[0]
                for e, m in zip(dev, local, strict=True)
            ]
            report(f"… and the global model, {order}", dev, decided, alone)


if __name__ == "__main__":
    main()
