"""The cost of linking, as ratios to another checkout or to a peer measured in the same run.

    git worktree add ../release 9c0cee7
    python benchmarks/speed.py [ROW...] --release ../release [--peer PYTHON] [--larger INDEX...]

Rows: small, first, rate, crawl, workers, long, match, warm, kbs. Run it on an idle machine.
`--peer` is for match.py. `--larger` are indexes to compare with kb-wikipedia and the web KB.
No input is repeated to enlarge it, but for the towns of the long tables.
"""

import argparse
import gzip
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import islice, product
from pathlib import Path
from statistics import fmean, median

import match as matching
from extract import corpus_pages, pandas_seconds

from common import DATA, Cost, Version, labelled

HERE = Path(__file__).parent
CORPUS = DATA / "wikipages" / "corpus-*"
TABLES = DATA / "wikitables" / "corpus.jsonl.gz"
SCRATCH = tempfile.TemporaryDirectory()
NOW = Version()


def scratch(name: str, content: bytes = b"") -> Path:
    path = Path(SCRATCH.name, name)
    path.write_bytes(content)
    return path


@cache
def first_tables(count: int) -> Path:
    with gzip.open(TABLES) as lines:
        return scratch(f"first-{count}.jsonl", b"".join(islice(lines, count)))


def compare(
    args: argparse.Namespace, what: str, figure: Callable[[Version], float], unit: str
) -> float:
    now = figure(NOW)
    line = f"{what}: {now:,.{0 if now > 100 else 1}f} {unit}"
    if args.release:
        then = figure(args.release)
        line += f", {now / then:.2f}× the release's {then:,.{0 if then > 100 else 1}f}"
    print(line, flush=True)
    return now


@cache
def fastest(version: Version, *arguments: str | Path, runs: int = 2) -> tuple[Cost, dict]:
    results = (version.link(*arguments, "--workers", "1") for _ in range(runs))
    return min(results, key=lambda result: result[0].cpu)


def rate_of(kb: str, *arguments: str | Path) -> float:
    """Mentions a CPU second. Start-up is the same command on ten tables, which load all of it."""
    fixed, few = fastest(NOW, first_tables(10), "--kb", kb)
    cost, manifest = fastest(NOW, *arguments, "--kb", kb, runs=1)
    mentions = manifest["totals"]["mentions"] - few["totals"]["mentions"]
    stages = (
        f"{stage} {1e6 * (seconds - few['cpu_seconds'][stage]) / mentions:.0f}"
        for stage, seconds in manifest["cpu_seconds"].items()
    )
    print("µs a mention:", ", ".join(stages))
    return mentions / (cost.cpu - fixed.cpu)


def small(args: argparse.Namespace) -> None:
    """Each of the first three tables alone, so that no one table's luck decides."""
    lines = first_tables(3).read_bytes().splitlines()
    tables = [scratch(f"small-{number}.jsonl", line) for number, line in enumerate(lines)]

    @cache
    def costs(version: Version) -> list[Cost]:
        kb = version.index("wikipedia")
        fastest(version, first_tables(10), "--kb", kb)
        return [version.link(table, "--kb", kb)[0] for table in tables]

    what = "one small table, start to finish"
    compare(args, what, lambda version: fmean(cost.wall for cost in costs(version)), "s")
    compare(args, what, lambda version: fmean(cost.cpu for cost in costs(version)), "CPU s")


def first(args: argparse.Namespace) -> None:
    def compiling(version: Version) -> float:
        job = first_tables(10), "--kb", version.index("wikipedia")
        with tempfile.TemporaryDirectory() as empty:
            cold = version.link(*job, "--workers", "1", NUMBA_CACHE_DIR=empty)[0]
        return cold.cpu - fastest(version, *job)[0].cpu

    compare(args, "compiling on the first run", compiling, "CPU s")


def rate(args: argparse.Namespace) -> None:
    """The versions take turns, since a shared machine's speed drifts by more than they differ."""
    versions, sets = [NOW, *filter(None, [args.release])], ("wikitables/dev", "wikipages/dev")
    jobs = {name: (labelled(name)[0], "--targets", labelled(name)[1]) for name in sets}
    jobs["start-up"] = (first_tables(10),)
    seconds, mentions = defaultdict(list), {}
    for _, (name, job), version in product(range(args.rounds), jobs.items(), versions):
        cost, manifest = version.link(*job, "--kb", version.index("wikipedia"), "--workers", "1")
        seconds[version, name].append(cost.cpu)
        mentions[version, name] = manifest["totals"]["mentions"]
    for name in sets:

        def speed(version: Version, name: str = name) -> float:
            whole, fixed = (version, name), (version, "start-up")
            print("CPU s:", *(f"{own:.1f}" for own in seconds[whole] + seconds[fixed]))
            spent = median(seconds[whole]) - median(seconds[fixed])
            return (mentions[whole] - mentions[fixed]) / spent

        compare(args, f"{name}, start-up aside", speed, "mentions a CPU second")


def crawl(args: argparse.Namespace) -> None:
    def linking(version: Version) -> float:
        cost, manifest = fastest(version, CORPUS, "--kb", version.index("wikipedia"), runs=1)
        print(f"{manifest['totals']['mentions']:,} mentions in {cost.cpu:.1f} CPU s")
        return manifest["totals"]["pages"] / cost.cpu

    def extracting(version: Version) -> float:
        pages, output = DATA / "webpages" / "pages.warc.gz", ("--output", scratch("tables.jsonl"))
        seconds = min(version.run("extract", pages, *output).cpu for _ in range(2))
        return pages.stat().st_size / 1e6 / seconds

    ours = compare(args, "link on wikipages/corpus", linking, "pages a CPU second")
    pages = corpus_pages([str(CORPUS)])[1]
    print(f"  {len(pages) / pandas_seconds(pages) / ours:.1f}× the time of pandas.read_html")
    compare(args, "extract on webpages", extracting, "compressed MB a CPU second")


def workers(_: argparse.Namespace) -> None:
    warcs, kb = sorted(DATA.glob("wikipages/*.warc.gz")), NOW.index("wikipedia")
    fastest(NOW, first_tables(10), "--kb", kb)
    whole = scratch("all.warc.gz", b"".join(path.read_bytes() for path in warcs))
    for name, paths in {"many files": warcs, "one WARC": [whole]}.items():
        one, two = (NOW.link(*paths, "--kb", kb, "--workers", count)[0] for count in "12")
        print(
            f"{name}: {one.wall:.1f} s on 1 worker and {two.wall:.1f} s on 2, "
            f"{one.wall / two.wall:.2f}×; the two cores were {two.cpu / two.wall / 2:.0%} busy, "
            f"for {two.cpu / one.cpu:.2f}× the CPU time"
        )


def long(_: argparse.Namespace) -> None:
    NOW.run("kb", "build", matching.CATALOGUE, "--output", kb := Path(SCRATCH.name, "towns"))
    for rows in (100_000, 1_000_000):
        matching.towns(rows).drop(columns="id").to_csv(path := scratch("long.csv"), index=False)
        cost, _ = NOW.link(path, "--kb", kb, "--columns", "Town", "--workers", "2")
        print(
            f"one table of {rows:,} rows on 2 workers: {cost.private:.2f} GB in the largest "
            f"process, {cost.private_in_all:.2f} in all; {cost.wall:.0f} s for {cost.cpu:.0f} CPU s"
        )


def match(args: argparse.Namespace) -> None:
    print(NOW.python(HERE / "match.py", *["--peer", args.peer] * bool(args.peer)).output, end="")
    if args.release:
        print("The release's", args.release.python(HERE / "match.py").output, end="")


def warm(args: argparse.Namespace) -> None:
    def milliseconds(version: Version) -> float:
        output = version.python(HERE / "linker.py", "--kb", version.index("web")).output
        return float(re.findall(r"wall ms +median +([\d.]+)", output)[0])

    compare(args, "a warm Linker call on 20 rows", milliseconds, "ms")
    print(NOW.python(HERE / "reconcile.py").output, end="")


def kbs(args: argparse.Namespace) -> None:
    rates = {}
    for kb in (NOW.index("wikipedia"), NOW.index("web"), *args.larger):
        rates[kb] = rate_of(kb, first_tables(1500))
        shares = (f"{rates[kb] / rate:.2f}× {Path(name).name}" for name, rate in rates.items())
        print(f"{kb}: {rates[kb]:,.0f} mentions a CPU second;", ", ".join(list(shares)[:2]))


def main() -> None:
    rows = {f.__name__: f for f in (small, first, rate, crawl, workers, long, match, warm, kbs)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(rows))
    parser.add_argument("--release", type=lambda path: Version(Path(path)), metavar="CHECKOUT")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--larger", nargs="+", default=[], metavar="INDEX")
    parser.add_argument("--rounds", type=int, default=3, help="of the row `rate`")
    args = parser.parse_args()
    for name in args.rows:
        print(f"\n# {name}", flush=True)
        rows[name](args)


if __name__ == "__main__":
    main()
