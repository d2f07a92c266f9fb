"""What the hybrid matcher and the global model add to a model's trees, and what they cost.

    python benchmarks/ablations.py [MODEL] [--every N]

Every row shares one run of lookup and trees, and the model's regression for absence. The intervals
are 95%, from resampling sets. A thinned catalogue has a third of its right entities hidden.
"""

import argparse
import time
import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np
from accuracy import SETS

from common import DATA, index, labelled
from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.model.answers import answer_columns
from tablelink.model.tables.jhstabel.jhstabel import Jhstabel
from tablelink.model.tables.jhstabel.model import Model, decision
from tablelink.model.training.sets import Labelled, LabelledSet, batch_of, grouped, read_labelled

TRAINED_ON = ("amazon-google", "dblp-acm", "febrl", "patent-applicants")
Part = tuple[list[Labelled], Index]


def sets() -> Iterator[tuple[str, str, list[Part]]]:
    """Each set's kind, its name, and the parts whose mean is its figure."""
    for name, kb in SETS.items():
        opened = Index.open(index(kb))
        tables = read_labelled(LabelledSet(*map(str, labelled(name)), opened))
        yield "tables", name, [(tables, opened)]
    for folder in sorted(path for path in (DATA / "catalogues").iterdir() if path.is_dir()):
        whole, thinned = [], []
        for gold in sorted(folder.rglob("gold.csv.gz")):
            opened = Index.open(resolve_kb(str(gold.parent / "kb")))
            given = LabelledSet(str(gold.parent / "tables.jsonl.gz"), str(gold), opened)
            tables = read_labelled(given)
            ids = {label.entity for table in tables for label in table.labels}
            gone = opened.find([id for id in ids if zlib.crc32(id.encode()) % 3 == 0])
            whole.append((tables, opened))
            thinned.append((tables, opened.without(np.isin(np.arange(len(opened)), gone))))
        if folder.name in TRAINED_ON:
            yield "catalogues trained on", folder.name, whole
        else:
            yield "catalogues", folder.name, whole
            yield "thinned", f"{folder.name}, thinned", thinned


def outcomes(model: Model, group: list[Labelled], kb: Index, spent: Counter) -> np.ndarray:
    """[stage, whether right or the confidence, mention]: trees, matcher, global model."""
    started = time.process_time()
    batch = batch_of(group, kb)
    [(_, context, top, _)] = model.shortlists(batch.tables, batch.mentions, batch.candidates, kb)
    pruned, unsettled = time.process_time(), top.unsettled(model.settings)
    local, hybrid = model.match(context, top, unsettled, kb)
    decided = model.decide_columns(
        context.layout, top.groups, local, hybrid, top.likeness, kb, unsettled
    )
    spent.update(networks=time.process_time() - pruned, all=time.process_time() - started)
    # With no mention to judge, the global model does not run.
    none = np.zeros_like(unsettled)
    stages = [
        model.decide_columns(context.layout, top.groups, logits, hybrid, top.likeness, kb, none)
        for logits in (top.logits, local)
    ]
    results = []
    for stage in (*stages, decided):
        likely, nil = decision(top.groups, *stage)
        answers = answer_columns(kb, top.groups, likely, nil=nil)
        right = kb.find(answers["entity_id"].to_pylist()) == batch.gold
        results.append([right, answers["confidence"].to_numpy()])
    return np.array(results)


def figures(model: Model, part: Part, every: int, spent: Counter) -> list[float]:
    """The accuracy after each stage, then the calibration error of the first and the last."""
    groups = list(grouped(part[0]))[::every]
    stages = np.concatenate([outcomes(model, group, part[1], spent) for group in groups], axis=2)
    errors = [
        np.abs(np.bincount((sure * 10).astype(int).clip(max=9), sure - right)).sum() / len(right)
        for right, sure in stages[::2]
    ]
    return [*stages[:, 0].mean(axis=1), *errors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?")
    parser.add_argument("--every", type=int, default=1, help="take every Nth batch of a set")
    args = parser.parse_args()
    model = Jhstabel(args.model).model
    if model.absence is None:
        parser.error("this model's global model also judges absence, so it cannot be left out")
    print("| Set | Trees | Matcher | Global | Calibration error: trees; all | Networks' time |")
    print("|---" * 6 + "|")
    kinds, gains = [], []
    for kind, name, parts in sets():
        if not kinds:
            outcomes(model, next(grouped(parts[0][0])), parts[0][1], Counter())  # loads torch
        spent: Counter = Counter()
        row = np.mean([figures(model, part, args.every, spent) for part in parts], axis=0)
        kinds.append(kind)
        gains.append(row[1:3] - row[0])
        print(
            f"| `{name}` | {row[0]:.4f} | {row[1] - row[0]:+.4f} | {row[2] - row[0]:+.4f} | "
            f"{row[3]:.3f}; {row[4]:.3f} | {spent['networks'] / spent['all']:.0%} |",
            flush=True,
        )
    print("\n| Mean of | Sets | Matcher | Matcher and global model |\n" + "|---" * 4 + "|")
    groups = {kind: np.equal(kinds, kind) for kind in kinds}
    for name, chosen in (groups | {"all but thinned": ~groups["thinned"]}).items():
        own = np.array(gains)[chosen]
        draws = np.random.default_rng(0).integers(len(own), size=(4000, len(own)))
        cells = zip(own.mean(0), *np.percentile(own[draws].mean(1), [2.5, 97.5], 0), strict=True)
        shown = (f"{mean:+.4f} ({low:+.4f} to {high:+.4f})" for mean, low, high in cells)
        print(f"| {name} | {len(own)} | {' | '.join(shown)} |")


if __name__ == "__main__":
    main()
