"""Mentions per CPU second of LIEGE, LINDEN and KAURI, beside plain lookup on the same input.

    python benchmarks/text_speed.py --web INDEX --news INDEX

Each real command runs in this process: once to start up, then again, timed, into a new folder.
The one user's tweets are the labelled ones over again, and the list is of the KB's own titles.
"""

import argparse
import contextlib
import gzip
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

from tablelink.kb.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.pipeline import cli

DATA = Path(os.environ.get("TABLELINK_DATA", Path(__file__).parents[2] / "shared" / "data"))


def rate(*arguments: object) -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as output, contextlib.redirect_stdout(sys.stderr):
        started = time.process_time()
        if cli.main([*map(str, arguments), "--workers", "1", "--output", output]):
            raise SystemExit(1)
        seconds = time.process_time() - started
        mentions = json.loads(Path(output, "manifest.json").read_text())["totals"]["mentions"]
    return mentions, mentions / seconds


def repeated(name: str, count: int, path: Path, **fields: object) -> Path:
    """`count` texts. Each round of the set has its own ids and users, unless `fields` say."""
    with gzip.open(DATA / "texts" / f"{name}.jsonl.gz") as lines, path.open("w") as file:
        texts = [json.loads(line) for line in lines]
        for number in range(count):
            text = texts[number % len(texts)]
            user = "user" in text and f"{text['user']}-{number // len(texts)}"
            print(json.dumps(text | {"id": number, "user": user or None} | fields), file=file)
    return path


def long_list(index: Index, path: Path) -> Path:
    entities = random.Random(0).sample(range(len(index)), 10_000)
    titles = index.entity_title.take(entities).to_pylist()
    rows = [[split_title(title)[0] or title] for title in titles]
    path.write_text(json.dumps({"id": "list", "header": ["Name"], "rows": rows}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web", required=True, help="the index of kb-wikipedia and kb-dbpedia")
    parser.add_argument("--news", required=True, help="the index of kb-news")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, tables = Path(folder), DATA / "webtables" / "wiki-link-train"
        web, news = ["link", "--kb", args.web], ["link-text", "--kb", args.news]
        tweets = "tweets-neel-train"
        cases = {
            ("liege", "tables"): [*web, f"{tables}.jsonl.gz", "--targets", f"{tables}.gold.csv.gz"],
            ("liege", "one list"): [*web, long_list(Index.open(args.web), work / "list.jsonl")],
            ("linden", "news"): [*news, repeated("msnbc", 1500, work / "news.jsonl")],
            ("linden", "news, found"): [
                *news,
                repeated("msnbc", 1000, work / "bare.jsonl", mentions=None),
            ],
            ("kauri", "tweets"): [*news, repeated(tweets, 30_000, work / "tweets.jsonl")],
            ("kauri", "one user"): [*news, repeated(tweets, 100_000, work / "one.jsonl", user="a")],
        }
        print("| Method | Input | Mentions | Per CPU second | Of lookup's |\n|---|---|---|---|---|")
        warm = set()
        for (method, name), command in cases.items():
            if method not in warm:
                rate(*command, "--method", method)
                warm.add(method)
            (mentions, own), (_, peer) = (rate(*command, "--method", m) for m in (method, "prior"))
            print(
                f"| {method} | {name} | {mentions:,} | {own:,.0f} | {own / peer:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
