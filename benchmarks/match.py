"""What `tablelink match` costs on a long table of towns, against the geonames catalogue.

    python benchmarks/match.py [--rows N] [--formats csv xlsx parquet] [--peer PYTHON] [OPTION...]

The rows are drawn from the catalogue, with their countries. A third of the names lack a letter.
Unless --kb is given, the first run's time includes building the index. `--peer` is the Python of an
environment with string_grouper, which needs an older pandas. It gets the names alone, and its
defaults. Other options go to `match`.
"""

import argparse
import os
import tempfile

import numpy as np
import pandas as pd

from common import DATA, Cost, measure, tablelink

CATALOGUE = DATA / "catalogues" / "geonames" / "kb"
PEER = """
import sys
import pandas as pd
from string_grouper import match_most_similar

kb, table = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in sys.argv[1:3])
best = match_most_similar(kb["title"], table["Town"])["most_similar_index"]
table["Town id"] = kb["id"].reindex(best).to_numpy()
table.to_csv(sys.argv[3], index=False)
"""


def towns(rows: int) -> pd.DataFrame:
    entities = pd.read_csv(CATALOGUE / "entities.csv.gz", dtype=str, keep_default_na=False)
    drawn, random = entities.sample(rows, replace=True, random_state=0), np.random.default_rng(0)
    cuts = [random.integers(len(name) * 3) for name in drawn["title"]]
    names = [name[:cut] + name[cut + 1 :] for name, cut in zip(drawn["title"], cuts, strict=True)]
    return pd.DataFrame({"Town": names, "Country": drawn["country"], "id": drawn["id"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--formats", nargs="+", default=["csv"])
    parser.add_argument("--peer", metavar="PYTHON")
    args, options = parser.parse_known_args()
    table = towns(args.rows)
    ids = table.pop("id").to_numpy()

    def report(name: str, cost: Cost, answers: pd.DataFrame) -> None:
        print(
            f"{name}: {args.rows:,} rows in {cost.wall:.1f} s, {cost.cpu:.1f} CPU s, "
            f"{cost.private:.2f} GB in the largest process; "
            f"{np.mean(answers['Town id'].astype(str) == ids):.3f} right"
        )

    with tempfile.TemporaryDirectory() as folder:
        os.environ["TABLELINK_CACHE"] = f"{folder}/cache"
        entities, costs = CATALOGUE / "entities.csv.gz", []
        for extension in args.formats:
            kind = "excel" if extension == "xlsx" else extension
            source, output = f"{folder}/towns.{extension}", f"{folder}/matched.{extension}"
            getattr(table, f"to_{kind}")(source, index=False)
            given = "--kb", CATALOGUE, "--columns", "Town", "--output", output, *options
            costs.append(tablelink("match", source, *given))
            report(extension, costs[-1], getattr(pd, f"read_{kind}")(output))
        if args.peer:
            table.to_csv(source := f"{folder}/names.csv", index=False)
            peer = measure(args.peer, "-c", PEER, entities, source, output := f"{folder}/peer.csv")
            report("string_grouper", peer, pd.read_csv(output, dtype=str))
            ours = costs[0]
            print(f"{peer.wall / ours.wall:.2f}× as fast; {peer.cpu / ours.cpu:.2f}× by CPU time")


if __name__ == "__main__":
    main()
