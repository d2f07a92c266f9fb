"""The altered KBs and tables on which `populate` is trained and measured."""

import gzip
import json
import random
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from common import DATA, KBS, labelled, tablelink
from tablelink.kb.index import is_index
from tablelink.model.training.name_variants import Variants

FILES = [file for kb in KBS["web"] for file in sorted((DATA / kb).glob("*.parquet"))]
TRAINING_TABLES = "webtables/wiki-link-train"
# Of each column, one of these shares of the cells call their entity by an alias that the KB lacks.
ALIAS_RATES = (0, 0.1, 0.4, 1)


def gold_of(tables: str) -> pd.DataFrame:
    return pd.read_csv(labelled(tables)[1], keep_default_na=False, dtype={"mention": str})


def built(path: Path, sources: list[Path]) -> Path:
    if not is_index(str(path)):
        tablelink("kb", "build", *sources, "--output", path)
    return path


def linked(work: Path, kb: Path, tables: Path, *options: str | Path) -> Path:
    run = work / f"{tables.parent.name}-{tables.name.partition('.')[0]}-{kb.name}"
    tablelink("link", tables, "--kb", kb, "--output", run, *options)
    return run


def read_all(table: str) -> pd.DataFrame:
    return pd.concat((pd.read_parquet(f) for f in FILES if f.stem == table), ignore_index=True)


def thinned(work: Path) -> tuple[Path, pd.DataFrame, pd.DataFrame]:
    """The web KB less a fifth of its links and values, and those links and values."""
    if not is_index(str(path := work / "thinned")):
        for name, rows in (
            ("links", read_all("links").drop_duplicates()),
            ("values", read_all("values")),
        ):
            hidden = np.random.default_rng(0).random(len(rows)) < 0.2
            rows[~hidden].to_parquet(work / f"{name}.parquet", index=False)
            rows[hidden].dropna().to_parquet(work / f"lost-{name}.parquet", index=False)
        others = [file for file in FILES if file.stem not in ("links", "values")]
        built(path, [*others, work / "links.parquet", work / "values.parquet"])
    names = {"source": "subject", "entity": "subject", "target": "object", "value": "lost"}
    links, values = (pd.read_parquet(work / f"lost-{name}.parquet") for name in ("links", "values"))
    return path, links.rename(columns=names), values.rename(columns=names)


def renamed(work: Path) -> tuple[Path, Path]:
    """A KB that lacks a quarter of the training tables' entities and the others' aliases, and those
    tables with names as careless as the web's. So some NILs are absent, and some only missed."""
    kb, tables = work / "renamed", work / "rewritten.jsonl.gz"
    if is_index(str(kb)):
        return kb, tables
    gold = gold_of(TRAINING_TABLES)
    ids = set(gold["entity"]) - {"NIL"}
    hidden = {id for id in ids if zlib.crc32(id.encode()) % 4 == 0}
    entities = read_all("entities")
    aliases = entities[entities["id"].isin(ids)].set_index("id")["aliases"].explode().dropna()
    _rewrite(gold, aliases.groupby("id").agg(list).to_dict(), tables)
    for file in FILES:
        rows = pd.read_parquet(file)
        if file.stem == "entities":
            rows = rows[~rows["id"].isin(hidden)]
            rows["aliases"] = rows["aliases"].mask(rows["id"].isin(ids), None)
        elif file.stem == "aliases":
            rows = rows[~rows["entity"].isin(ids)]
        (folder := work / "renamed-source" / file.parent.name).mkdir(parents=True, exist_ok=True)
        rows.to_parquet(folder / file.name, index=False)
    return built(kb, sorted((work / "renamed-source").iterdir())), tables


def _rewrite(gold: pd.DataFrame, aliases: dict[str, list[str]], path: Path) -> None:
    rng, columns = random.Random(0), defaultdict(lambda: defaultdict(list))
    for label in gold.itertuples():
        columns[label.table_id][label.col].append(label)
    with gzip.open(labelled(TRAINING_TABLES)[0]) as lines, gzip.open(path, "wt") as file:
        for table in map(json.loads, lines):
            for col, labels in columns[table["id"]].items():
                names = {label.mention for label in labels}
                write = Variants(rng, sorted(" ".join(names).split())).writer(0.5)
                rate, written = rng.choice(ALIAS_RATES), {}
                for label in labels:
                    if label.mention not in written:
                        others = aliases.get(label.entity) if rng.random() < rate else None
                        name = rng.choice(others) if others else label.mention
                        written[label.mention] = write(name, names)
                    row = table["rows"][label.row - bool(table["header"])]
                    row[col] = row[col].replace(label.mention, written[label.mention], 1)
            print(json.dumps(table), file=file)
