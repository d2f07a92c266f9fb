"""What a few answers teach the other cells of each labelled set.

    python benchmarks/answers.py [FOLDER] [--answers N] [--mistakes]

N random cells of confidence under 0.9 get their labels as corrections. The others are scored before
and after. With --mistakes, three times as many are drawn and only the wrong ones are corrected.
A family of sets counts once.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from common import DATA
from tablelink.corpus.mentions.answers.corrections import Correction, Corrections
from tablelink.corpus.mentions.targets import read_targets
from tablelink.corpus.table import to_arrow
from tablelink.model.records import NIL
from tablelink.model.tables.constraints import Constraints
from tablelink.model.training.sets import read_inputs
from tablelink.pipeline import Linker

KEY = ("table_id", "row", "col", "mention")


def accuracies(folder: Path, answers: int, mistakes: bool) -> list[float]:
    linker, targets = Linker(folder / "kb"), read_targets(str(folder / "gold.csv.gz"))
    tables = to_arrow(list(read_inputs(str(folder / "tables.jsonl.gz"))))
    truth = {tuple(map(row.get, KEY)): row["entity"] for row in targets.rows.to_pylist()}

    def linked(corrections: Corrections) -> dict[tuple, tuple[str, float]]:
        links = linker.link_tables(tables, Constraints(), [], corrections, targets).links
        return {
            tuple(map(link.get, KEY)): (link["entity_id"] or NIL, link["confidence"])
            for link in links.to_pylist()
        }

    before = linked(Corrections())
    doubtful = sorted(at for at, (_, confidence) in before.items() if confidence < 0.9)
    drawn = random.Random(0).sample(doubtful, min(answers * (3 if mistakes else 1), len(doubtful)))
    given = [at for at in drawn if not mistakes or before[at][0] != truth[at]]
    after = linked(Corrections.of(Correction(*at, truth.pop(at)) for at in given))
    return [np.mean([links[at][0] == truth[at] for at in truth]) for links in (before, after)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "catalogues")
    parser.add_argument("--answers", type=int, default=30)
    parser.add_argument("--mistakes", action="store_true")
    args, families = parser.parse_args(), defaultdict(list)
    for labels in sorted(args.folder.rglob("gold.csv.gz")):
        family = labels.relative_to(args.folder).parts[0]
        families[family].append(accuracies(labels.parent, args.answers, args.mistakes))
    means = {name: np.mean(own, axis=0) for name, own in families.items()}
    for name, (before, after) in (means | {"mean": np.mean([*means.values()], axis=0)}).items():
        print(f"{name:18} {before:.4f} -> {after:.4f}")


if __name__ == "__main__":
    main()
