"""What the benchmarks share: the data sets, their indexes, and timing a whole command."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import psutil

from tablelink.common.cache import cache_folder

DATA = Path(os.environ.get("TABLELINK_DATA", Path(__file__).parents[2] / "shared" / "data"))
KBS = {
    "wikipedia": ["kb-wikipedia"],
    "web": ["kb-wikipedia", "kb-dbpedia", "kb-dbpedia-values"],
    "chinese": ["kb-chinese"],
    "news": ["kb-news"],
}
TABLELINK = [sys.executable, "-m", "tablelink.pipeline"]


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    # The most memory that is not a mapped file, in GB: in any one process, and in all together,
    # where a page that forks share counts once.
    private: float
    private_in_all: float
    output: str


def _own_share(process: psutil.Process) -> int:
    """Its bytes that are not a mapped file, with those that forks share divided among them."""
    found = re.search(r"Pss_Anon: +(\d+)", Path(f"/proc/{process.pid}/smaps_rollup").read_text())
    return 1024 * int(found[1]) if found else 0


def measure(*command: str | Path, **variables: str) -> Cost:
    """Run a command with these further variables, and count the CPU time of all its processes."""
    before, started, private, highest, in_all = os.times(), time.monotonic(), 0, 0, 0
    with tempfile.TemporaryFile("w+") as log:
        environment = os.environ | variables
        # Where the installer wrote no bytecode either, each start would compile all of torch.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                members = [driver := psutil.Process(process.pid), *driver.children(True)]
                sizes = [each.rss - each.shared for each in (m.memory_info() for m in members)]
                private = max(private, *sizes)
                # Counting shared pages takes the job's cores a while, so only a new height is.
                if sum(sizes) > 1.01 * highest:
                    highest, in_all = sum(sizes), max(in_all, sum(map(_own_share, members)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.3)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise SystemExit(output)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(cpu, time.monotonic() - started, private / 1e9, in_all / 1e9, output)


def tablelink(*arguments: str | Path) -> Cost:
    return measure(*TABLELINK, *arguments)


@cache
def index(name: str) -> str:
    """The index of one of KBS, which is built once and kept in the cache."""
    return Version().index(name)


@dataclass(frozen=True)
class Version:
    """The tablelink that is installed, or that of another checkout on the same libraries."""

    checkout: Path | None = None

    @cached_property
    def _home(self) -> Path:
        """Has its indexes, and in `src` links that show a checkout as the package."""
        home = cache_folder() / "benchmarks"
        if self.checkout:
            home /= "other"
            shutil.rmtree(package := home / "src" / "tablelink", ignore_errors=True)
            package.mkdir(parents=True)
            for marker in self.checkout.glob("*/__init__.py"):
                (package / marker.parent.name).symlink_to(marker.parent.resolve())
        return home

    def python(self, *arguments: str | Path, **variables: str) -> Cost:
        path = {"PYTHONPATH": str(self._home / "src")} if self.checkout else {}
        return measure(sys.executable, *arguments, **path, **variables)

    def run(self, *arguments: str | Path, **variables: str) -> Cost:
        return self.python("-P", *TABLELINK[1:], *arguments, **variables)

    def link(self, *arguments: str | Path, **variables: str) -> tuple[Cost, dict]:
        """The cost and the manifest of `tablelink link` into a scratch folder."""
        with tempfile.TemporaryDirectory() as folder:
            cost = self.run("link", *arguments, "--output", folder, **variables)
            return cost, json.loads(Path(folder, "manifest.json").read_text())

    def index(self, name: str) -> str:
        path = self._home / name
        if not (path / "index.json").exists():
            self.run("kb", "build", *(DATA / source for source in KBS[name]), "--output", path)
        return str(path)


def labelled(name: str) -> tuple[Path, Path]:
    """The input and the labels of a set such as "wikitables/dev"."""
    form = "warc" if name.startswith("wikipages") else "jsonl"
    return DATA / f"{name}.{form}.gz", DATA / f"{name}.gold.csv.gz"
