"""How right `populate` is, through the real commands, and the training of its trees.

    python benchmarks/populate.py --work DIR train
    python benchmarks/populate.py --work DIR [--set webtables/t2d-dev] [MEASURE...]

annotations   column types and relations, against the set's columns, relations and values
hidden        with a random fifth of the web KB's links and values hidden, what is proposed for them
new_entities  on wikipages/dev, the new entities that editors had linked; lists the sure aliases
nights        the nightly recipe over wikipages/dev, which arrives a fifth a night
clusters      with a random tenth of the web KB's entities hidden, the clusters of their mentions

DIR keeps the altered indexes and the runs, so a second run does only what has changed.
"""

import argparse
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from populate_training import CELL, THRESHOLD, train_entities, train_facts
from warcio import ArchiveIterator

from common import DATA, index, labelled, tablelink
from tablelink.kb.index import is_index
from tablelink.knowledge.statements.value_facts import same_value

WEB = [DATA / "kb-wikipedia", DATA / "kb-dbpedia"]
VALUES = DATA / "kb-dbpedia-values"
TRIPLE = ["subject", "property", "object"]
NIGHTS = 5


def built(path: Path, sources: list[Path]) -> Path:
    if not is_index(str(path)):
        tablelink("kb", "build", *sources, "--output", path)
    return path


def linked(work: Path, kb: Path, tables: str, *options: str | Path) -> Path:
    run = work / f"{tables.replace('/', '-')}-{kb.name}"
    tablelink("link", labelled(tables)[0], "--kb", kb, "--output", run, *options)
    return run


def populated(work: Path, kb: Path, tables: str, *options: str | Path) -> Path:
    tablelink("populate", run := linked(work, kb, tables, *options))
    return run


def gold_of(tables: str) -> pd.DataFrame:
    return pd.read_csv(labelled(tables)[1], keep_default_na=False, dtype={"mention": str})


def hide(rows: pd.DataFrame, share: float) -> np.ndarray:
    return np.random.default_rng(0).random(len(rows)) < share


def thinned(work: Path) -> tuple[Path, pd.DataFrame, pd.DataFrame]:
    """The web KB less a fifth of its links and values, and those links and values."""
    if not is_index(str(path := work / "thinned")):
        links = pd.concat(pd.read_parquet(kb / "links.parquet") for kb in WEB).drop_duplicates()
        for name, rows in ("links", links), ("values", pd.read_parquet(VALUES / "values.parquet")):
            rows[~hide(rows, 0.2)].to_parquet(work / f"{name}.parquet", index=False)
            rows[hide(rows, 0.2)].dropna().to_parquet(work / f"lost-{name}.parquet", index=False)
        others = [file for kb in WEB for file in sorted(kb.iterdir()) if file.stem != "links"]
        built(path, [*others, work / "links.parquet", work / "values.parquet"])
    names = {"source": "subject", "entity": "subject", "target": "object", "value": "lost"}
    links, values = (pd.read_parquet(work / f"lost-{name}.parquet") for name in ("links", "values"))
    return path, links.rename(columns=names), values.rename(columns=names)


def train(work: Path, _: str) -> None:
    kb = Path(index("wikipedia"))
    train_entities(linked(work, kb, "wikipages/train"), kb, gold_of("wikipages/train"))
    kb, lost, _ = thinned(work)
    facts = set(lost[TRIPLE].itertuples(index=False, name=None))
    train_facts(linked(work, kb, "webtables/wiki-link-train"), kb, facts)


def annotations(work: Path, tables: str) -> None:
    run = populated(work, Path(index("web")), tables)
    for labels in ("columns", "relations", "values"):
        output, answer = ("columns", "type") if labels == "columns" else ("relations", "property")
        gold = pd.read_csv(DATA / f"{tables}.{labels}.csv")
        key = [name for name in gold.columns if name != answer]
        both = gold.merge(pd.read_parquet(run / output), "left", on=key, suffixes=("", "_found"))
        right = both[answer] == both[f"{answer}_found"]
        print(f"{labels}: {right.sum()} of {len(both)} exactly right, {right.mean():.3f}")
    new = by_cell(pd.read_parquet(run / "new_entities")).merge(gold_of(tables), on=CELL)
    new = new.drop_duplicates("id")
    show("labelled new entities that the KB lacks", new["entity"] == "NIL", new)


def hidden(work: Path, tables: str) -> None:
    kb, links, values = thinned(work)
    run = populated(work, kb, tables)
    facts = pd.read_parquet(run / "facts")
    # A fact that a column implies has its subject's cell as its source.
    best = pd.DataFrame(facts.pop("sources").str[0].tolist())
    cells = pd.read_parquet(run / "links", columns=[*CELL, "entity_id"]).drop_duplicates(CELL)
    facts["implied"] = best.merge(cells, "left", on=CELL)["entity_id"] == facts["subject"]
    proposed = facts.dropna(subset="object").merge(links[TRIPLE[:2]].drop_duplicates())
    right = proposed.merge(links.assign(right=True), "left", on=TRIPLE)["right"].notna()
    show("links for a subject and property that lost one", right, proposed)
    stated = ~proposed["implied"]
    show("those that a row states", right[stated], proposed[stated])
    proposed[~right & (proposed["confidence"] >= THRESHOLD)].to_csv(work / "wrong-links.csv")

    proposed = facts.dropna(subset="value").reset_index(names="fact").merge(values)
    proposed["right"] = list(map(same_value, *(proposed[c] for c in ("datatype", "value", "lost"))))
    proposed = proposed.groupby("fact")[["right", "confidence"]].max()
    show("values for a subject and property that lost one", proposed["right"], proposed)


def new_entities(work: Path, _: str) -> None:
    run = populated(work, Path(index("wikipedia")), "wikipages/dev")
    found = editors_verdicts(pd.read_parquet(run / "new_entities"))
    show("new entities that editors linked, to a page that the KB lacks", found["right"], found)
    aliases = pd.read_parquet(run / "new_aliases").query(f"confidence >= {THRESHOLD}")
    print(
        f"{len(aliases)} sure aliases:",
        *(aliases["alias"] + " = " + aliases["entity_id"]),
        sep="\n  ",
    )


def editors_verdicts(entities: pd.DataFrame) -> pd.DataFrame:
    cells = by_cell(entities).merge(gold_of("wikipages/dev"), "left", on=CELL)
    return cells.assign(right=cells["entity"] == "NIL").groupby("id")[["right", "confidence"]].max()


def nights(work: Path, _: str) -> None:
    """The last night also relinks everything, so that all old tables meet what was added."""
    shutil.rmtree(folder := work / "nights", ignore_errors=True)
    (crawl := folder / "crawl").mkdir(parents=True)
    pages, base, out = labelled("wikipages/dev")[0], index("wikipedia"), folder / "out"
    with pages.open("rb") as file:
        records = ArchiveIterator(file)
        starts = [records.get_record_offset() for _ in records]
    cuts = [part[0] for part in np.array_split(starts, NIGHTS)]
    verdicts, kb = pd.Series(dtype=bool), base
    for night, (start, end) in enumerate([*pairwise([*cuts, None]), (0, 0)], 1):
        if content := pages.read_bytes()[start:end]:
            (crawl / f"{night}.warc.gz").write_bytes(content)
        tablelink(
            "link", crawl, "--kb", kb, "--output", out, "--relink", "new" if content else "all"
        )
        tablelink("populate", out)
        # An entity is judged by the cells that it had when it was added.
        verdicts = editors_verdicts(pd.read_parquet(out / "new_entities"))["right"].combine_first(
            verdicts
        )
        right = verdicts[pd.read_parquet(out / "additions/entities")["id"]].astype(bool)
        aliases = len(pd.read_parquet(out / "additions/aliases"))
        print(
            f"night {night}: {right.sum()} of {len(right)}, {right.mean():.3f}; {aliases} aliases"
        )
        if content:
            tablelink("kb", "build", base, out / "additions", "--output", kb := folder / "grown")


def clusters(work: Path, tables: str) -> None:
    ids = pd.concat(pd.read_parquet(kb / "entities.parquet", columns=["id"]) for kb in WEB)
    ids = ids.drop_duplicates()
    ids = ids[hide(ids, 0.1)]
    ids.to_parquet(work / "excluded.parquet", index=False)
    kb = built(work / "fewer-entities", [*WEB, VALUES, work / "excluded.parquet"])
    run, gold = populated(work, kb, tables, "--targets", labelled(tables)[1]), gold_of(tables)
    gold["hidden"] = gold["entity"].isin(ids["id"])
    found = by_cell(pd.read_parquet(run / "new_entities")).rename(columns={"id": "cluster"})
    lost = gold[gold["hidden"]].merge(found, "left", on=CELL)
    right, proposed, true = (
        pairs(lost, keys) for keys in (["cluster", "entity"], ["cluster"], ["entity"])
    )
    print(f"{true} pairs of mentions: precision {right / proposed:.3f}, recall {right / true:.3f}")
    new = found.merge(gold, on=CELL).drop_duplicates("cluster")
    show("new entities that the KB lacks", new["hidden"] | (new["entity"] == "NIL"), new)


def by_cell(records: pd.DataFrame) -> pd.DataFrame:
    records = records.explode("sources", ignore_index=True)
    return records.join(pd.DataFrame(records["sources"].tolist()))


def show(name: str, right: pd.Series, proposed: pd.DataFrame) -> None:
    print(f"{name}:")
    for least in (0.95, 0.9, 0.8, 0.7, 0.5, 0.0):
        sure = right[proposed["confidence"] >= least]
        print(f"  confidence >= {least}: {sure.sum()} of {len(sure)} right, {sure.mean():.3f}")


def pairs(rows: pd.DataFrame, keys: list[str]) -> int:
    sizes = rows.groupby(keys).size()
    return int((sizes * (sizes - 1) // 2).sum())


def main() -> None:
    steps = {f.__name__: f for f in (train, annotations, hidden, new_entities, nights, clusters)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", default=list(steps)[1:])
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--set", default="webtables/t2d-dev")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.steps:
        steps[name](args.work, args.set)


if __name__ == "__main__":
    main()
