"""The sets that the shipped JHSTabEL learns from, and those that it is chosen on."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from common import DATA, index, labelled
from tablelink.common.cache import cache_folder
from tablelink.kb.index import Index
from tablelink.kb.resolve import resolve_kb
from tablelink.model.training.examples import Example, Retriever
from tablelink.model.training.sets import HYPERLINKS, LabelledSet, batches, read_labelled
from tablelink.model.training.towns import write_set

TRAIN_TABLES = {
    "wikitables/train": "wikipedia",
    "wikipages/train": "wikipedia",
    "webtables/wiki-link-train": "web",
}
TRAIN_CATALOGUES = (
    *(f"catalogues/{name}" for name in ("amazon-google", "dblp-acm", "febrl", "patent-applicants")),
    *("concepts/anatomy", "concepts/industries"),
    *(f"languages/cldr/{name}" for name in ("currencies", "languages", "units")),
)
# Many NILs of these are links that are missing or older than the KB, or have a near stand-in.
DOUBTFUL_NILS = ("webtables/wiki-link-train", "amazon-google", "anatomy", "industries")
GENERATE_FROM = ("web", "wikipedia")
KINDS = ("tables", "catalogues", "concepts", "languages")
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
    files = (str(next(folder.glob(name))) for name in ("tables.jsonl*", "gold.csv*"))
    nil_weight = 0.5 if folder.name in DOUBTFUL_NILS else 1
    return LabelledSet(*files, Index.open(resolve_kb(str(folder / "kb"))), nil_weight)


def train_sets() -> list[LabelledSet]:
    pages = LabelledSet(
        str(DATA / "wikipages/corpus-*.warc.gz"), HYPERLINKS, Index.open(index("wikipedia"))
    )
    if not (towns := cache_folder() / "benchmarks" / "towns").exists():
        write_set(towns)
    catalogues = map(catalogue_set, [*(DATA / name for name in TRAIN_CATALOGUES), towns])
    return [*(table_set(*named) for named in TRAIN_TABLES.items()), pages, *catalogues]


def dev_examples(retrieve: Retriever, kinds: Sequence[str] = KINDS) -> Iterator[Example]:
    """Their sources are "KIND/NAME", and for catalogues also "thinned KIND/NAME"."""
    for name, kb in DEV_TABLES.items() if "tables" in kinds else ():
        own = table_set(name, kb)
        source = f"tables/{name.removeprefix('webtables/').removesuffix('/dev')}"
        for batch in batches(read_labelled(own), own.index):
            yield Example.of(batch, source, retrieve=retrieve)
    for kind in kinds:
        yield from catalogue_examples(DATA / kind, retrieve)


def catalogue_examples(folder: Path, retrieve: Retriever) -> Iterator[Example]:
    """Of each set in or under the folder: as it is, and less a third of its right entities."""
    for gold in sorted(folder.glob("**/gold.csv.gz")):
        own, name = catalogue_set(gold.parent), gold.parent.relative_to(DATA)
        tables = read_labelled(own)
        named = {label.entity for _, labels in tables for label in labels}
        gone = own.index.find([entity for entity in named if zlib.crc32(entity.encode()) % 3 == 0])
        thinned = own.index.without(np.isin(np.arange(len(own.index)), gone))
        for source, kb in ((str(name), own.index), (f"thinned {name}", thinned)):
            for batch in batches(tables, kb):
                yield Example.of(batch, source, retrieve=retrieve)
