"""What each part of JHSTabEL is worth: its accuracy and its time, with and without the part.

    python benchmarks/ablations.py [PART...] [--rows N] [--rebuild] [--save DIR] [--model DIR]

A part is a group of features, one feature, a training set, a kind of generated table, or
`networks`; join several by commas. `all` tries each in turn, and `--list` names them.
The joined examples stay in the cache, so a run only trains: about two minutes with the default
--rows. Give --rebuild after a change to lookup or to the generated tables.
"""

import argparse
import cProfile
import pstats
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from shipped_sets import GENERATE_FROM, dev_examples, train_sets

from common import index
from tablelink.common.cache import cache_folder
from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.model.tables.jhstabel.features.matrix import GROUPS
from tablelink.model.tables.jhstabel.jhstabel import decision
from tablelink.model.tables.jhstabel.model_folder import (
    Model,
    ModelFolder,
    read_edits,
    shipped_encoders,
    write_model,
)
from tablelink.model.tables.jhstabel.networks.networks import Networks
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.settings import Settings
from tablelink.model.training.examples import Example, Retriever, Shelf
from tablelink.model.training.table_model import all_examples, fit_rest
from tablelink.model.training.trees import fit_pruner

# The functions that compute each part.
FUNCTIONS = {
    "screen": ["screen.py:screen_features"],
    "lookup": ["_add_lookup", "_add_held_words"],
    "spelling": ["add_spelling"],
    "coverage": ["_add_coverage"],
    "context and terms": ["add_overlaps"],
    "topics and header kind": ["add_topics"],
    "table": ["_add_table"],
    "coherence": ["_add_coherence", "_row_links"],
    "facts": ["field_matching.py:of", "add_facts"],
    "word edits": ["add_word_edits"],
    "rivals": ["_add_rivals"],
    "column means": ["joint.py:of"],
    "trees": ["margins"],
    "networks": ["pairs.py:of", "networks.py:match", "networks.py:decide"],
}


def shelf(name: str, make: Callable[[], Iterable[Example]], rebuild: bool) -> Shelf[Example]:
    folder = cache_folder() / "benchmarks" / "examples" / name
    if rebuild or not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        Shelf(folder, make())
        (folder / "complete").touch()
    return Shelf(folder)


@dataclass(frozen=True)
class Without:
    examples: Iterable[Example]
    sources: list[str]

    def __iter__(self) -> Iterator[Example]:
        return (example for example in self.examples if example.source not in self.sources)


def accuracies(model: Model, examples: Iterable[Example]) -> dict[str, dict[str, float]]:
    """By kind of set, and by set. A family of sets counts once."""
    settings, right, count = model.settings, Counter[str](), Counter[str]()
    networks = (
        Networks(settings, len(model.joint.names), model.networks) if model.networks else None
    )
    for e in examples:
        top = e.screened(model.screen, settings).scored(model.first).joined(model.edits, settings)
        top = top.scored(model.joint).finalists(settings)
        logits, layout = top.logits, e.part.encoded.layout
        chosen = top.contenders(settings.settled, settings.contending)
        if networks and len(at := chosen.values):
            hybrid = np.zeros((len(logits), settings.hybrid_size), np.float32)
            logits[at], hybrid[at] = networks.match(
                Pairs.of(top, chosen, model.joint.names, settings)
            )
            logits = networks.decide(layout.column, chosen, logits, hybrid)
        groups = Ragged(top.groups.offsets, logits)
        likely, nil = decision(model, top.part, groups, top.likeness)
        wins = (groups.ranks(1) == 0) & (likely > nil[groups.rows])
        answers = np.full(groups.size, -1)
        answers[groups.rows[wins]] = top.entities[wins]
        right[e.source] += int((answers == e.gold).sum())
        count[e.source] += len(answers)
    members: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for source in count:
        kind, name, *_ = source.split("/")
        members[kind][name].append(right[source] / count[source])
    return {kind: {n: fmean(own) for n, own in sets.items()} for kind, sets in members.items()}


def report(title: str, model: Model, dev: Iterable[Example], timed: bool = False) -> None:
    print(f"\n{title}")
    for kind, sets in accuracies(model, dev).items():
        each = " ".join(f"{name[:10]} {value:.3f}" for name, value in sets.items())
        print(f"  {kind} {fmean(sets.values()):.4f}: {each}", flush=True)
    if timed:
        (profile := cProfile.Profile(time.thread_time)).runcall(accuracies, model, dev)
        stats, mentions = pstats.Stats(profile).stats, sum(len(e.gold) for e in dev)
        spent = {f"{file.rpartition('/')[2]}:{name}": 0.0 for file, _, name in stats}
        for (file, _, name), own in stats.items():
            spent[f"{file.rpartition('/')[2]}:{name}"] += 1e6 * own[3] / mentions
        costs = (
            f"{part} {sum(t for key, t in spent.items() if key.endswith(tuple(names))):.1f}"
            for part, names in FUNCTIONS.items()
        )
        print("  µs a mention:", ", ".join(costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--rows", type=int, default=700_000, help="the candidates to learn from")
    parser.add_argument("--rebuild", action="store_true")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--save", metavar="DIR", help="for the model with all parts")
    parser.add_argument("--model", metavar="DIR", help="score this, in place of one with all parts")
    args, settings, retrieve = parser.parse_args(), Settings(), Retriever.of(shipped_encoders())
    dev = shelf("dev", lambda: dev_examples(retrieve), args.rebuild)
    if args.model:
        report(args.model, model := ModelFolder(args.model).model(), dev, timed=True)
        if model.networks:
            report("without its networks", replace(model, networks=b""), dev)
        if not args.parts:
            return
    kbs = [Index.open(index(name)) for name in GENERATE_FROM]
    train = shelf(
        "train", lambda: all_examples(train_sets(), kbs, settings, retrieve), args.rebuild
    )
    parts = args.parts
    if args.list or parts == ["all"]:
        parts = [*GROUPS, *dict.fromkeys(example.source for example in train)]
    if args.list:
        print("\n".join(parts))
        return
    has_networks = bool(args.save) or "networks" in parts

    def trained(left_out: list[str]) -> Model:
        started, examples = time.process_time(), Without(train, left_out)
        without = [name for part in left_out for name in GROUPS.get(part, [part])]
        is_whole = has_networks and "networks" not in left_out
        own = replace(settings, interaction=is_whole)
        options = {"without": without, "hold_out": is_whole, "most_rows": args.rows}
        model = fit_rest(fit_pruner(examples, read_edits(), own, **options), examples)
        print(f"\nTrained in {time.process_time() - started:.0f} CPU s", end="")
        return replace(model, encoders=shipped_encoders())

    if not args.model:
        report("with all parts", model := trained([]), dev, timed=True)
        if args.save:
            write_model(args.save, model, kbs[0].info)
    for part in parts:
        report(f"without {part}", trained(part.split(",")), dev)


if __name__ == "__main__":
    main()
