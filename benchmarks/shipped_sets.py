"""The sets that the shipped JHSTabEL learns from, and those that it is chosen on."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from common import DATA, index, labelled
from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.model.training.examples import Example
from tablelink.model.training.sets import HYPERLINKS, LabelledSet, batches, read_labelled

TRAIN_TABLES = {
    "wikitables/train": "wikipedia",
    "wikipages/train": "wikipedia",
    "webtables/wiki-link-train": "web",
}
TRAIN_CATALOGUES = ("amazon-google", "dblp-acm", "febrl", "patent-applicants")
# Many NILs of these are links that are missing, or older than the KB.
DOUBTFUL_NILS = ("webtables/wiki-link-train", "amazon-google")
GENERATE_FROM = ("web", "wikipedia")
DEV_TABLES = {
    "wikitables/dev": "wikipedia",
    "wikipages/dev": "wikipedia",
    "webtables/t2d-dev": "web",
    "webtables/wiki-manual": "web",
    "webtables/tough-dev": "web",
    "webtables/chinese": "chinese",
}


def table_set(name: str, kb: str) -> LabelledSet:
    nil_weight = 0.5 if name in DOUBTFUL_NILS else 1
    return LabelledSet(*map(str, labelled(name)), Index.open(index(kb)), nil_weight)


def catalogue_set(folder: Path) -> LabelledSet:
    files = (str(folder / name) for name in ("tables.jsonl.gz", "gold.csv.gz"))
    nil_weight = 0.5 if folder.name in DOUBTFUL_NILS else 1
    return LabelledSet(*files, Index.open(resolve_kb(str(folder / "kb"))), nil_weight)


def train_sets() -> list[LabelledSet]:
    pages = LabelledSet(
        str(DATA / "wikipages/corpus-*.warc.gz"), HYPERLINKS, Index.open(index("wikipedia"))
    )
    catalogues = (catalogue_set(DATA / "catalogues" / name) for name in TRAIN_CATALOGUES)
    return [*(table_set(*named) for named in TRAIN_TABLES.items()), pages, *catalogues]


def dev_examples() -> Iterator[Example]:
    """Their sources are "tables/NAME", "catalogues/NAME" and "thinned/NAME"."""
    for name, kb in DEV_TABLES.items():
        own = table_set(name, kb)
        source = f"tables/{name.removeprefix('webtables/').removesuffix('/dev')}"
        yield from (Example.of(batch, source) for batch in batches(read_labelled(own), own.index))
    for gold in sorted(DATA.glob("catalogues/**/gold.csv.gz")):
        own, name = catalogue_set(gold.parent), gold.parent.relative_to(DATA / "catalogues")
        tables = read_labelled(own)
        named = {label.entity for _, labels in tables for label in labels}
        gone = own.index.find([entity for entity in named if zlib.crc32(entity.encode()) % 3 == 0])
        thinned = own.index.without(np.isin(np.arange(len(own.index)), gone))
        for kind, kb in (("catalogues", own.index), ("thinned", thinned)):
            yield from (Example.of(batch, f"{kind}/{name}") for batch in batches(tables, kb))
