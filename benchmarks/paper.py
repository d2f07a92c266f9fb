"""The paper's experiments (its section 4.3), trained on wikitables/train and scored on its dev set.

    python benchmarks/paper.py

Intervals are 95%, from resampling tables, for the difference from the pruner alone.
"""

from dataclasses import replace

import numpy as np
import torch

from common import index, labelled
from tablelink.kb.index import Index
from tablelink.model.answers import answer_columns
from tablelink.model.tables.jhstabel.model import Model, decision
from tablelink.model.tables.jhstabel.networks import Networks
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.examples import Example, make_examples
from tablelink.model.training.sets import LabelledSet, batches, read_labelled
from tablelink.model.training.table_model import fit_networks
from tablelink.model.training.trees import fit_pruner, fit_trees

SETTINGS = Settings(noisy_passes=0)
MATCHERS = {
    "the pruner's features in an MLP": {"representation": False, "interaction": False},
    "representation only": {"interaction": False},
    "interaction only": {"representation": False},
    "hybrid": {},
}


class Scoreboard:
    def __init__(self, train: list[Example], dev: list[Example]) -> None:
        self.dev, self.base = dev, np.zeros(0)
        keys = [e.context.layout.table + 100_000 * at for at, e in enumerate(dev)]
        self.table = np.unique(np.concatenate(keys), return_inverse=True)[1]
        self.sizes = np.bincount(self.table)
        self.draws = np.random.default_rng(0).integers(
            len(self.sizes), size=(2000, len(self.sizes))
        )
        # Without the global model, NIL's share of what the candidates leave is as in training.
        unmatched = [np.bincount(e.shortlist.groups.rows, e.right, len(e.gold)) == 0 for e in train]
        self.absent = np.mean(
            np.concatenate([e.gold[u] for e, u in zip(train, unmatched, strict=True)]) < 0
        )

    def add(self, name: str, model: Model, matched: bool = True, decided: bool = True) -> None:
        right = np.concatenate([self._right(e, model, matched, decided) for e in self.dev])
        by_table = np.bincount(self.table, right)
        self.base = self.base if len(self.base) else by_table
        gains = (by_table - self.base)[self.draws].sum(axis=1) / self.sizes[self.draws].sum(axis=1)
        low, high = np.percentile(gains, [2.5, 97.5])
        macro = (by_table / self.sizes).mean()
        print(
            f"| {name} | {right.mean():.4f} | {macro:.4f} | {low:+.4f} to {high:+.4f} |", flush=True
        )

    def _right(self, e: Example, model: Model, matched: bool, decided: bool) -> np.ndarray:
        kept = e.shortlist.scored(model.joint).pruned(model.settings.top_k, model.settings.hopeless)
        unsettled = kept.unsettled(model.settings) & matched
        logits, hybrid = model.match(e.context, kept, unsettled, e.index)
        absent = np.full(len(e.gold), self.absent)
        if decided:
            logits, absent = model.decide_columns(
                e.context.layout, kept.groups, logits, hybrid, e.index
            )
        probabilities, nil = decision(kept.groups, logits, absent)
        answers = answer_columns(e.index, kept.groups, probabilities, nil=nil)["entity_id"]
        return e.index.find(answers.to_pylist()) == e.gold


def main() -> None:
    kb = Index.open(index("wikipedia"))
    train_set, dev_set = (
        LabelledSet(*map(str, labelled(f"wikitables/{n}")), kb) for n in ("train", "dev")
    )
    train = list(make_examples([train_set], SETTINGS))
    first, joint = fit_pruner(train, SETTINGS)
    dev = [Example.of(batch) for batch in batches(read_labelled(dev_set), kb)]
    for example in dev:
        scored = example.shortlist.scored(first)
        example.shortlist = scored.joined(example.context, kb, SETTINGS.joint_candidates)

    def untrained(**changes: object) -> Model:
        torch.manual_seed(0)
        settings = replace(SETTINGS, **changes)
        return Model(settings, first, joint, Networks(settings, joint.num_features()))

    def trained(checkpoints: dict[str, bytes], **changes: object) -> Model:
        model = untrained(**changes)
        fit_networks(
            model,
            train,
            lambda name, make: checkpoints.get(name) or checkpoints.setdefault(name, make()),
        )
        return model

    board = Scoreboard(train, dev)
    print("| Model | Micro | Macro | Gain in micro |\n|---|---|---|---|")
    board.add("pruner alone", untrained(), matched=False, decided=False)
    larger = fit_trees(train, 1000, 9, seed=0)
    board.add(
        "pruner alone, 1,000 trees of depth 9", replace(untrained(), joint=larger), False, False
    )
    for name, changes in MATCHERS.items():
        checkpoints: dict[str, bytes] = {}
        model = trained(checkpoints, **changes)
        board.add(name, model, decided=False)
        board.add(f"{name} + global", model)
    for order in ("unranked", "both ways"):
        board.add(f"hybrid + global, {order}", trained(checkpoints, order=order))
    for k in (1, 2, 3, 8):
        board.add(f"hybrid + global, K = {k}", replace(model, settings=replace(SETTINGS, top_k=k)))


if __name__ == "__main__":
    main()
