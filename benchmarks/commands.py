"""The cost of every command that follows a link job, on a small run, a crawl and a long table.

    python benchmarks/commands.py [small] [crawl] [long] [--rows N]

Each line is one command on one worker. `serve` is timed until it has sent its first table.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import psutil
import requests
from match import CATALOGUE, towns

from common import DATA, TABLELINK, index, labelled, tablelink

EXAMPLES = Path(__file__).parents[1] / "examples"


def timed(name: str, *arguments: str | Path) -> None:
    cost = tablelink(*name.split(), *arguments)
    print(f"{name:26} {cost.cpu:6.1f} CPU s {cost.private:5.2f} GB", flush=True)


def serve(run: Path) -> None:
    command = [*TABLELINK, "serve", str(run), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("Review"))
            for path in ("", "review/table?key=0"):
                requests.get(url + path).raise_for_status()
            process = psutil.Process(server.pid)
            cpu, memory = sum(process.cpu_times()[:2]), process.memory_info()
            print(f"{'serve':26} {cpu:6.1f} CPU s {(memory.rss - memory.shared) / 1e9:5.2f} GB")
        finally:
            server.terminate()


def run_all(source: Path, kb: str | Path, folder: Path, *options: str) -> Path:
    run, one = folder / "run", ("--workers", "1")
    timed("extract", source, "--output", folder / "tables.jsonl")
    timed("link", source, "--kb", kb, "--output", run, *one, *options)
    timed("link", source, "--kb", kb, "--output", run, *one, *options)
    timed("report", run)
    serve(run)
    for form in ("csv", "xlsx"):
        timed(f"export --format {form}", run)
    timed("populate", run, *one)
    timed("export --format ntriples", run, "--namespace", "https://example.org/")
    timed("kb info", kb)
    timed("kb search", "Springfield", "--kb", kb)
    return run


def small(folder: Path, _: int) -> None:
    timed("kb build", EXAMPLES / "kb", "--output", kb := folder / "kb")
    run_all(EXAMPLES / "pages", kb, folder)
    timed("link-text", EXAMPLES / "pages", "--kb", kb, "--output", folder / "texts")


def crawl(folder: Path, _: int) -> None:
    (pages, gold), kb = labelled("wikipages/dev"), index("wikipedia")
    timed("evaluate", gold, run_all(pages, kb, folder), "--found")
    pages = DATA / "webpages" / "pages.warc.gz"
    timed("link-text", pages, "--kb", kb, "--output", folder / "texts", "--workers", "1")


def long(folder: Path, rows: int) -> None:
    towns(rows).drop(columns="id").to_csv(table := folder / "towns.csv", index=False)
    timed("kb build", CATALOGUE, "--output", kb := folder / "kb")
    run_all(table, kb, folder, "--columns", "Town")


def main() -> None:
    inputs = {function.__name__: function for function in (small, crawl, long)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="*", default=list(inputs))
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    for name in args.inputs:
        print(f"\n# {name}; the second link finds nothing to do")
        with tempfile.TemporaryDirectory() as folder:
            inputs[name](Path(folder), args.rows)


if __name__ == "__main__":
    main()
