"""The name matcher alone, on catalogues that it never saw, and its speed.

Each mention that is nobody's exact name gets the ten names nearest by the TF-IDF of character
3-grams. `top 1` is how often the best by each score is right. For `NIL`, every second mention loses
its right candidates, and the figure is the average precision of the best score as a confidence.
"""

import csv
import gzip
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from common import DATA
from tablelink.kb.words import fold
from tablelink.model.features.name_difference import name_difference
from tablelink.model.training.name_matcher import average_precision

SETS = ("autofj/*", "ncbi-disease", "sec-companies", "countries", "japanese-firms")
NEAREST = 10
# The weight of the TF-IDF cosine where it is added to the logit.
COSINE = 10


class Pairs(NamedTuple):
    """NEAREST pairs for each mention."""

    mentions: list[str]
    names: list[str]
    cosine: np.ndarray
    right: np.ndarray


def rows_of(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def catalogue(folder: Path) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    """Its folded names, the id of each, and the right id of each mention that is none of them."""
    named = [
        (fold(name), row["id"])
        for row in rows_of(folder / "kb/entities.csv.gz")
        for name in [row["title"], *filter(None, row.get("aliases", "").split("|"))]
    ]
    names, ids = (np.array(column, object) for column in zip(*dict.fromkeys(named), strict=True))
    known = set(names)
    gold = {row["mention"]: row["entity"] for row in rows_of(folder / "gold.csv.gz")}
    gold = {text: id for text, id in gold.items() if fold(text) not in known and id != "NIL"}
    return names, ids, gold


def pairs_of(folder: Path) -> Pairs:
    names, ids, gold = catalogue(folder)
    vectors = tfidf([*names, *map(fold, gold)])
    listed = vectors[: len(names)].T.tocsr()
    nearest, cosines = [], []
    for row in range(len(names), vectors.shape[0]):
        cosine = (vectors[[row]] @ listed).toarray()[0]
        nearest.append(np.argpartition(-cosine, NEAREST)[:NEAREST])
        cosines.append(cosine[nearest[-1]])
    right = ids[np.array(nearest)] == np.array(list(gold.values()), object)[:, None]
    return Pairs(list(gold), names[np.ravel(nearest)].tolist(), np.array(cosines), right)


def tfidf(texts: list[str]) -> sparse.csr_array:
    columns: dict[str, int] = {}
    grams = Counter(
        (row, columns.setdefault(f" {text} "[at : at + 3], len(columns)))
        for row, text in enumerate(texts)
        for at in range(len(text))
    )
    row, column = np.array(list(grams)).T
    weights = np.array(list(grams.values())) * np.log(len(texts) / np.bincount(column))[column]
    weights /= np.sqrt(np.bincount(row, weights**2))[row]
    return sparse.csr_array((weights, (row, column)), (len(texts), len(columns)))


def judged(scores: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    rows = np.arange(len(scores))
    thinned = np.where(right & (rows % 2 == 0)[:, None], -np.inf, scores)
    found = right[rows, thinned.argmax(1)] & (rows % 2 == 1)
    return right[rows, scores.argmax(1)].mean(), average_precision(thinned.max(1), found)


def main() -> None:
    print("| Set | Mentions | TF-IDF | Matcher | Both | Pairs per CPU second |")
    for pattern in SETS:
        figures, count, seconds = [], 0, 0.0
        for folder in sorted(path for path in DATA.glob(f"catalogues/{pattern}") if path.is_dir()):
            mentions, names, cosine, right = pairs_of(folder)
            at = np.arange(len(names))
            arguments = pa.array(mentions), pa.array(names), at // NEAREST, at
            # The first call loads the weights and the compiled kernels.
            name_difference(*arguments[:2], at[:1], at[:1])
            started = time.process_time()
            logits = name_difference(*arguments)["same_name"].reshape(right.shape)
            seconds, count = seconds + time.process_time() - started, count + len(mentions)
            figures.append([judged(s, right) for s in (cosine, logits, logits + COSINE * cosine)])
        cells = " | ".join(f"{top:.3f} / {nil:.3f}" for top, nil in np.mean(figures, axis=0))
        print(f"| {pattern} | {count:,} | {cells} | {NEAREST * count / seconds:,.0f} |")


if __name__ == "__main__":
    main()
