"""How right `populate` is, through the real commands.

    python benchmarks/populate.py --work DIR [--set webtables/t2d-dev] [MEASURE...]

annotations   column types and relations, against the set's columns, relations and values
hidden        with a random fifth of the web KB's links and values hidden, what is proposed for them
new_entities  on wikipages/dev, the new entities that editors had linked; lists the sure aliases
nights        the nightly recipe over wikipages/dev, which arrives a fifth a night

DIR keeps the altered indexes and the runs, so a second run does only what has changed.
"""

import argparse
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from populate_data import gold_of, linked, thinned
from populate_training import CELL, THRESHOLD
from warcio import ArchiveIterator

from common import DATA, index, labelled, tablelink
from tablelink.kb.added import MARK
from tablelink.knowledge.statements.literal_values import same_value

TRIPLE = ["subject", "property", "object"]
NIGHTS = 5


def populated(work: Path, kb: Path, tables: str) -> Path:
    tablelink("populate", run := linked(work, kb, labelled(tables)[0]))
    return run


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
    is_new = facts["subject"].str.startswith(MARK) | facts["object"].str.startswith(MARK, na=False)
    facts = facts[~is_new].reset_index(drop=True)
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


def by_cell(records: pd.DataFrame) -> pd.DataFrame:
    records = records.explode("sources", ignore_index=True)
    return records.join(pd.DataFrame(records["sources"].tolist()))


def show(name: str, right: pd.Series, proposed: pd.DataFrame) -> None:
    print(f"{name}:")
    for least in (0.95, 0.9, 0.8, 0.7, 0.5, 0.0):
        sure = right[proposed["confidence"] >= least]
        print(f"  confidence >= {least}: {sure.sum()} of {len(sure)} right, {sure.mean():.3f}")


def main() -> None:
    steps = {f.__name__: f for f in (annotations, hidden, new_entities, nights)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("steps", nargs="*", default=list(steps))
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--set", default="webtables/t2d-dev")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.steps:
        steps[name](args.work, args.set)


if __name__ == "__main__":
    main()
