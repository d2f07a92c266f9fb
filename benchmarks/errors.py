"""Why the shipped model is wrong on each set.

python benchmarks/errors.py [MODEL]
"""

import sys
from collections import Counter

import numpy as np
import pyarrow as pa
from shipped_sets import DEV_TABLES

from common import index, labelled
from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.model.linking import Method, decide_columns, load_method, score_candidates
from tablelink.model.training.sets import (
    Batch,
    LabelledSet,
    batches,
    read_labelled,
)

KINDS = ("never retrieved", "pruned", "ranked wrong", "wrongly NIL", "wrongly linked")


def outcomes(batch: Batch, method: Method) -> np.ndarray:
    """For each mention, "right" or one of KINDS."""

    def holds_gold(candidates: pa.Table) -> np.ndarray:
        mention = numbers(candidates["mention"])
        right = numbers(candidates["entity"]) == batch.gold[mention]
        return np.bincount(mention, right, len(batch.gold)) > 0

    kept = score_candidates(batch.joined, batch.index, method)
    links = decide_columns(kept, batch.index, method)
    answer = batch.index.find(links["entity_id"].to_pylist())
    tests = {
        "right": answer == batch.gold,
        "wrongly linked": batch.gold < 0,
        "never retrieved": ~holds_gold(batch.joined.candidates),
        "pruned": ~holds_gold(kept.candidates),
        "wrongly NIL": answer < 0,
    }
    return np.select(list(tests.values()), list(tests), "ranked wrong")


def main() -> None:
    method = load_method("jhstabel", *sys.argv[1:])
    print("| Set | " + " | ".join(KINDS) + " |\n" + "|---" * (len(KINDS) + 1) + "|")
    for name, kb in DEV_TABLES.items():
        opened = Index.open(index(kb))
        tables = read_labelled(LabelledSet(*map(str, labelled(name)), opened))
        counts = Counter(np.concatenate([outcomes(b, method) for b in batches(tables, opened)]))
        print(
            f"| `{name}` | " + " | ".join(f"{counts[k] / counts.total():.1%}" for k in KINDS) + " |"
        )


if __name__ == "__main__":
    main()
