"""An index in shards against one that is whole: answers, CPU time, bytes held, and additions.

python benchmarks/shards.py [same] [held] [add]    # on the web KB; the default is all three
python benchmarks/shards.py speed INDEX...         # both joins against any index
"""

import json
import random
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.implementations.dirfs import DirFileSystem

from common import DATA, KBS, Version, index, labelled, measure, tablelink
from tablelink.common.cache import cache_folder
from tablelink.kb.store import Store

SOURCES = [DATA / source for source in KBS["web"]]
TABLES, GOLD = labelled("webtables/t2d-dev")
PAGES = labelled("wikipages/dev")[0]
RUNS = 3


def sharded() -> str:
    path = cache_folder() / "benchmarks" / "web-4"
    if not (path / "index.json").exists():
        tablelink("kb", "build", *SOURCES, "--shards", "4", "--output", path)
    return str(path)


def same() -> None:
    joins = {"1 shard": [index("web")], "4, local": [sharded()]}
    joins["4, shuffled"] = [sharded(), "--join", "shuffle"]
    first = None
    for name, kb in joins.items():
        with tempfile.TemporaryDirectory() as folder:
            tablelink("link", TABLES, "--targets", GOLD, "--kb", *kb, "--output", folder)
            scorer = [sys.executable, DATA.parent / "tools" / "score.py", GOLD, f"{folder}/links"]
            accuracy = json.loads(measure(*scorer).output)["micro"]
            order = [(key, "ascending") for key in ("table_id", "row", "col")]
            answers = pq.read_table(f"{folder}/links").sort_by(order)["entity_id"].to_pylist()
        first = first or answers
        differing = sum(one != other for one, other in zip(first, answers, strict=True))
        print(f"{name}: accuracy {accuracy:.4f}; {differing} of {len(answers):,} answers differ")
    for inputs in ([TABLES, "--targets", GOLD], [PAGES]):
        seconds: dict[str, list[float]] = {name: [] for name in joins}
        for _ in range(RUNS):
            for name, kb in joins.items():
                seconds[name].append(Version().link(*inputs, "--kb", *kb, "--workers", "1")[0].cpu)
        print(inputs[0], {name: f"{median(own):.1f} CPU s" for name, own in seconds.items()})


class Remote(DirFileSystem):
    """This machine's files, which tablelink then fetches as it would a bucket's."""

    protocol = "remote"

    def __init__(self, **_: object) -> None:
        super().__init__("/", fsspec.filesystem("file"))


def held() -> None:
    """What a worker has fetched: the common arrays, which it keeps, and the most of one shard."""
    from tablelink.kb.index import Index
    from tablelink.kb.shard import Shard
    from tablelink.pipeline.cli import main
    from tablelink.runs import shuffled_join

    fsspec.register_implementation("remote", Remote)
    sizes = [0]

    class Measured(Shard):
        def __del__(self) -> None:
            sizes.append(self.held_bytes)

    shuffled_join.Shard = Measured  # type: ignore[misc]
    url, store = f"remote://{sharded().lstrip('/')}", Store(sharded())
    for inputs in ([TABLES, "--targets", GOLD], [PAGES]):
        with tempfile.TemporaryDirectory() as folder:
            options = ["--kb", url, "--join", "shuffle", "--workers", "1", "--output", folder]
            main(["link", *map(str, inputs), *options])
        shuffled_join._HELD.clear()
        common = sum(array.nbytes for array in Index.open(url).store._arrays.values())
        print(
            f"{inputs[0]}: {common / 1e6:.0f} MB in common and {max(sizes) / 1e6:.0f} MB of a "
            f"shard are {(common + max(sizes)) / store.size:.1%} of {store.size / 1e6:.0f} MB; "
            f"all rounds together fetch {sum(sizes) / store.size:.2f} times the index"
        )
        del sizes[1:]


def add() -> None:
    rng, ids = random.Random(0), pq.read_table(SOURCES[0] / "entities.parquet")["id"].to_pylist()
    words = [word for id in rng.sample(ids, 5000) for word in id.split("_")]
    new = [f"new:{n}" for n in range(2000)]
    tables: dict[str, dict[str, Any]] = {
        "entities": {"id": new, "title": [" ".join(rng.sample(words, 3)) for _ in new]},
        "links": {"source": new, "target": rng.sample(ids, len(new))},
        "values": {"entity": new, "property": ["year"] * len(new), "value": ["2020"] * len(new)},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "more").mkdir()
        for name, columns in tables.items():
            pq.write_table(pa.table(columns), f"{folder}/more/{name}.parquet")
        path = f"{folder}/index"
        built = tablelink("kb", "build", *SOURCES, "--output", path).cpu
        before = Store(path).size
        added = tablelink("kb", "build", path, f"{folder}/more", "--output", path).cpu
        print(
            f"Building: {built:.1f} CPU s. Adding: {added:.1f}, or {added / built:.3f} of that, "
            f"and {(Store(path).size - before) / 1e6:.1f} MB"
        )


def speed(paths: list[str]) -> None:
    """On the first 1,500 tables of `wikitables/corpus`."""
    with tempfile.TemporaryDirectory() as folder:
        with fsspec.open(DATA / "wikitables/corpus.jsonl.gz", compression="gzip") as file:
            (tables := Path(folder, "tables.jsonl")).write_bytes(b"".join(islice(file, 1500)))
        for path in paths:
            store = Store(path)
            print(f"{path}: {store.size / store.info['entities']:.0f} bytes an entity")
            for join in ("local", "shuffle")[: 1 + (store.info.get("shards", 1) > 1)]:
                cost, manifest = Version().link(
                    tables, "--kb", path, "--join", join, "--workers", "1"
                )
                mentions = manifest["totals"]["mentions"]
                print(
                    f"  {join}: {mentions:,} mentions, {cost.cpu:.0f} CPU s, {cost.wall:.0f} s; "
                    f"{mentions / sum(manifest['cpu_seconds'].values()):,.0f} a CPU second in the "
                    f"stages; {cost.private:.1f} GB private",
                    flush=True,
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["speed"]:
        speed(sys.argv[2:])
    else:
        for name in sys.argv[1:] or ("same", "held", "add"):
            {"same": same, "held": held, "add": add}[name]()
