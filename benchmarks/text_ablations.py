"""The ablations of LIEGE, LINDEN and KAURI: each row is trained, linked and scored afresh.

    python benchmarks/text_ablations.py [liege linden kauri found]

A cell is accuracy with NIL, then on the linkable mentions alone. "All features" is the shipped
model, and `found` is those models on texts whose mentions they must find.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from text_accuracy import Batches, heading, labelled, outcomes, pages, show

from common import DATA, index
from tablelink.kb.index import Index
from tablelink.model.texts.kauri.kauri import SURNAMES
from tablelink.model.texts.text_methods import load_text_method
from tablelink.model.training import linear_methods
from tablelink.model.training.labelled_texts import as_posts, read_labelled_texts
from tablelink.model.training.sets import HYPERLINKS, LabelledSet
from tablelink.pipeline import cli

TRAIN_TEXTS = ("aquaint", "ace2004", "tweets-neel-train")
PUBLISHED = {
    "liege": ["prior", "type_similarity", "context_similarity"],
    "linden": ["prior", "semantic_associativity", "semantic_similarity", "global_coherence"],
    "kauri": ["prior", "context_similarity", "coherence"],
}


def rows(method: str) -> Iterator[tuple[str, set[str]]]:
    """Each row's name, and the features and rules that it lacks."""
    everything = {name for stage in linear_methods.FEATURES[method].values() for name in stage}
    beyond = everything - set(PUBLISHED[method]) | {SURNAMES, linear_methods.NETWORK}
    others = PUBLISHED[method][1:]
    forms = {"prior only": set(others)} | {f"without {name}": {name} for name in others}
    for name, off in (forms | {"full": set()}).items():
        yield f"Published, {name}", (beyond - {"interest"}) | off
    if method == "liege":
        yield "All features but the two similarities", set(others)
    if method == "kauri":
        yield "Published, full, not propagated", beyond
        yield "All features, not propagated", {"interest", SURNAMES}
        yield "All features, without surnames across posts", {SURNAMES}
    else:
        yield "All features, as a weighted sum", {linear_methods.NETWORK}


def measured(command: list[object], gold: Path, *options: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as output, contextlib.redirect_stdout(sys.stderr):
        if cli.main([*map(str, command), "--workers", "1", "--output", output]):
            raise SystemExit(1)
        scorer = [sys.executable, DATA.parent / "tools" / "score.py", gold, f"{output}/links"]
        return json.loads(subprocess.check_output([*scorer, *options]))


def texts(name: str) -> Path:
    return DATA / "texts" / f"{name}.jsonl.gz"


def text_tests(method: str) -> dict[str, Batches]:
    if method == "linden":
        return {"MSNBC": labelled("msnbc"), "Pages": pages(doubtful=True)}
    [(documents, news)] = labelled("msnbc")
    posts = [post for document in documents for post in as_posts(document)]
    return {"tweets-mena": labelled("tweets-mena"), "MSNBC as posts": [(posts, news)]}


def training_sets(method: str) -> list[LabelledSet]:
    if method != "liege":
        news = Index.open(index("news"))
        sets = [LabelledSet(str(texts(name)), str(texts(name)), news) for name in TRAIN_TEXTS]
        pages = str(DATA / "wikipages/corpus-[012].warc.gz")
        return [*sets, LabelledSet(pages, HYPERLINKS, Index.open(index("wikipedia")))]
    stems = {"webtables/wiki-link-train": index("web"), "wikitables/train": index("wikipedia")}
    return [
        LabelledSet(f"{DATA / stem}.jsonl.gz", f"{DATA / stem}.gold.csv.gz", Index.open(kb))
        for stem, kb in stems.items()
    ]


def models(method: str, work: Path) -> Iterator[tuple[str, str, str | None]]:
    """Each row's name, method and model."""
    yield "Lookup", "prior", None
    variants = dict(rows(method))
    trained = linear_methods.ablated(method, training_sets(method), 0, variants.values())
    for number, (name, weights) in enumerate(zip(variants, trained, strict=True)):
        # A process loads the model in a folder only once.
        weights.save(model := str(work / f"{method}-{number}"))
        yield name, method, model
    yield "All features", method, None


def ablate_texts(method: str, work: Path) -> None:
    heading(method.upper(), sets := text_tests(method))
    for name, used, model in models(method, work):
        found = [outcomes(load_text_method(used, model), batches) for batches in sets.values()]
        show(name, *(f"{r.mean():.3f} / {r[linkable > 0].mean():.3f}" for r, linkable, _ in found))


def ablate_lists(work: Path) -> None:
    print("\n| LIEGE | wiki-manual | t2d-dev |\n|---|---|---|")
    for name, used, model in models("liege", work):
        cells = []
        for stem in (DATA / "webtables/wiki-manual", DATA / "webtables/t2d-dev"):
            gold = Path(f"{stem}.gold.csv.gz")
            command = ["link", f"{stem}.jsonl.gz", "--kb", index("web"), "--targets", gold]
            score = measured(
                [*command, "--method", used, *(["--model", model] * bool(model))], gold
            )
            cells.append(f"{score['micro']:.3f} / {score['linkable']:.3f}")
        show(name, *cells)


def find(work: Path) -> None:
    figures = ("precision", "recall", "f1", "links", "unjudged")
    print()
    show("Method", "Set", *figures)
    show(*["---"] * (2 + len(figures)))
    for method, name in (("linden", "msnbc"), ("kauri", "tweets-mena")):
        bare = work / f"{name}.jsonl"
        with bare.open("w") as file:
            for text, _ in read_labelled_texts(str(texts(name))):
                print(
                    json.dumps({"id": text.doc_id, "user": text.user, "text": text.text}), file=file
                )
        for used in (method, "prior"):
            command = ["link-text", bare, "--kb", index("news"), "--method", used]
            score = measured(command, texts(name), "--found")
            show(used, name, *(round(score[figure], 3) for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=[*PUBLISHED, "found"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for method in args.methods:
            if method == "liege":
                ablate_lists(Path(folder))
            elif method == "found":
                find(Path(folder))
            else:
                ablate_texts(method, Path(folder))


if __name__ == "__main__":
    main()
