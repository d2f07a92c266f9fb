"""Mentions per CPU second of LIEGE, LINDEN and KAURI, beside plain lookup on the same input.

    python benchmarks/text_speed.py

Each real command runs in this process, after a small one has started its method up.
The news and tweets are the labelled ones over again, which flatters lookup: a block looks a name up
once. No page is repeated. The list is of the KB's own titles.
"""

import contextlib
import gzip
import json
import random
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, index
from tablelink.kb.build.abstracts import split_title
from tablelink.kb.index import Index
from tablelink.pipeline import cli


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


def long_list(kb: Index, path: Path) -> Path:
    entities = random.Random(0).sample(range(len(kb)), 10_000)
    titles = kb.entity_title.take(entities).to_pylist()
    rows = [[split_title(title)[0] or title] for title in titles]
    path.write_text(json.dumps({"id": "list", "header": ["Name"], "rows": rows}))
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work, tables = Path(folder), DATA / "webtables" / "wiki-link-train"
        web, news = ["link", "--kb", index("web")], ["link-text", "--kb", index("news")]
        tweets, pages = "tweets-neel-train", DATA / "wikipages" / "corpus-3.warc.gz"
        cases = {
            ("liege", "tables"): [*web, f"{tables}.jsonl.gz", "--targets", f"{tables}.gold.csv.gz"],
            ("liege", "one list"): [*web, long_list(Index.open(index("web")), work / "list.jsonl")],
            ("linden", "news"): [*news, repeated("msnbc", 800, work / "news.jsonl")],
            ("linden", "news, found"): [
                *news,
                repeated("msnbc", 600, work / "bare.jsonl", mentions=None),
            ],
            ("linden", "pages, found"): ["link-text", "--kb", index("wikipedia"), pages],
            ("kauri", "tweets"): [*news, repeated(tweets, 16_000, work / "tweets.jsonl")],
            ("kauri", "one user"): [*news, repeated(tweets, 25_000, work / "one.jsonl", user="a")],
        }
        print("| Method | Input | Mentions | Per CPU second | Of lookup's |\n|---|---|---|---|---|")
        starts = {
            "liege": cases["liege", "one list"],
            "kauri": [*news, repeated(tweets, 99, work / "few.jsonl")],
        }
        starts["linden"] = ["link-text", "--kb", index("wikipedia"), work / "few.jsonl"]
        for method, command in starts.items():
            rate(*command, "--method", method)
        for (method, name), command in cases.items():
            (mentions, own), (_, peer) = (rate(*command, "--method", m) for m in (method, "prior"))
            print(
                f"| {method} | {name} | {mentions:,} | {own:,.0f} | {own / peer:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
