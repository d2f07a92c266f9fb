"""LINDEN and KAURI against lookup, on texts that they were not trained on.

    python benchmarks/text_accuracy.py [--linden DIR] [--kauri DIR]

A cell is accuracy with NIL / on linkable mentions / expected calibration error. Hyperlinks are
linked against the KB less the counts and links of their own pages. The last table counts the
errors on those by what lookup finds.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from common import DATA, index
from tablelink.common.ragged import numbers
from tablelink.corpus.formats.running_text import to_arrow
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import EXACT, find_candidates
from tablelink.model.linking import NIL
from tablelink.model.texts.kauri.kauri import Kauri
from tablelink.model.texts.linden.linden import Linden
from tablelink.model.texts.text_methods import Prior, TextMethod
from tablelink.model.training.labelled_texts import LabelledText, from_marked, text_batches
from tablelink.model.training.sets import HYPERLINKS, LabelledSet

Batches = Sequence[tuple[list[LabelledText], Index]]
# A page is read for as many characters as a news article has.
ARTICLE = 6000


def labelled(name: str) -> Batches:
    path = str(DATA / f"texts/{name}.jsonl.gz")
    return list(text_batches(LabelledSet(path, path, Index.open(index("news")))))


def pages(doubtful: bool) -> Batches:
    path = str(DATA / "wikipages/corpus-3.warc.gz")
    links = LabelledSet(path, HYPERLINKS, Index.open(index("wikipedia")))
    return list(text_batches(links, doubtful, ARTICLE))


def kinds() -> dict[str, Batches]:
    sections = Path(__file__).with_name("text_kinds.txt").read_text().split("\n# ")[1:]
    return {
        kind: [([from_marked(text, text) for text in texts], Index.open(index("news")))]
        for kind, *texts in (section.strip().split("\n\n") for section in sections)
    }


def outcomes(method: TextMethod, batches: Batches) -> np.ndarray:
    """Three rows: whether each answer is right, whether its mention is linkable, its confidence."""
    rows = []
    for texts, kb in batches:
        links = method.link(to_arrow([text for text, _ in texts]), kb).to_pylist()
        gold = [entity for _, entities in texts for entity in entities]
        for link, entity in zip(links, gold, strict=True):
            rows.append(((link["entity_id"] or NIL) == entity, entity != NIL, link["confidence"]))
    return np.array(rows).T


def scored(method: TextMethod, batches: Batches) -> str:
    right, linkable, confidence = outcomes(method, batches)
    gaps = np.bincount((10 * confidence).astype(int).clip(max=9), confidence - right)
    error = np.abs(gaps).sum() / len(right)
    return f"{right.mean():.3f} / {right[linkable > 0].mean():.3f} / {error:.3f}"


def causes(texts: list[LabelledText], kb: Index) -> np.ndarray:
    written = [text.text[start:end] for text, _ in texts for start, end in text.spans or ()]
    gold = kb.find([entity for _, entities in texts for entity in entities])
    found = find_candidates(kb, written)
    mention, exact = numbers(found["mention"]), numbers(found["found"]) & EXACT > 0
    right = numbers(found["entity"]) == gold[mention]

    def has(flags: np.ndarray) -> np.ndarray:
        return np.bincount(mention, flags, len(gold)) > 0

    cases = {
        "NIL, with an exact namesake": (gold < 0) & has(exact),
        "NIL, with none": gold < 0,
        "Entity has the exact name": has(right & exact),
        "Entity is found by another name": has(right),
    }
    return np.select(list(cases.values()), list(cases), "Entity is not found")


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(first: str, sets: dict[str, Batches]) -> None:
    sizes = [sum(len(ids) for texts, _ in batches for _, ids in texts) for batches in sets.values()]
    print()
    show(first, *(f"{name} ({size:,})" for name, size in zip(sets, sizes, strict=True)))
    show(*["---"] * (1 + len(sets)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linden")
    parser.add_argument("--kauri")
    args = parser.parse_args()
    unexpanded = Linden(args.linden)
    unexpanded.weights = replace(unexpanded.weights, rules=())
    methods: dict[str, TextMethod] = {
        "Lookup": Prior(),
        "LINDEN, short names not expanded": unexpanded,
        "LINDEN": Linden(args.linden),
        "KAURI": Kauri(args.kauri),
    }
    links = pages(doubtful=True)
    public = {"Pages": links, "Pages, less doubtful links": pages(doubtful=False)}
    for sets in (public | {name: labelled(name) for name in ("msnbc", "tweets-mena")}, kinds()):
        heading("", sets)
        for name, method in methods.items():
            show(name, *(scored(method, batches) for batches in sets.values()))

    cause = np.concatenate([causes(*batch) for batch in links])
    wrong = [outcomes(method, links)[0] == 0 for method in (Prior(), unexpanded)]
    print("\n| | Links | Lookup's errors | LINDEN's |\n|---|---|---|---|")
    for name in np.unique(cause):
        show(name, (cause == name).sum(), *(errors[cause == name].sum() for errors in wrong))


if __name__ == "__main__":
    main()
