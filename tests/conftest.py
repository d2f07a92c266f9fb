import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from tablelink.pipeline.cli import main

ROOT = Path(__file__).parent.parent
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public KBs, labelled sets and format samples."""
    folder = Path(os.environ.get("TABLELINK_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data sets in {folder}; set TABLELINK_DATA")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TABLELINK_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def example_index(examples, tmp_path_factory):
    """The path of an index of the example KB."""
    from tablelink.kb.build.builder import build_index
    from tablelink.kb.sources.source import read_source

    path = str(tmp_path_factory.mktemp("example") / "index")
    build_index(read_source([str(examples / "kb")]), path)
    return path


@pytest.fixture(scope="module")
def chromium_process():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no Chromium on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture(params=sorted(ROOT.glob("tests/released/*.tar.gz")), ids=lambda path: path.name)
def released(request, tmp_path, monkeypatch):
    """The working folder, holding what an earlier release stored: see released/make_archive.py."""
    folder = tmp_path / "released"
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    # The output folders record where their inputs were, as if that had been here.
    for file in folder.glob("out*/**/*.json"):
        file.write_text(file.read_text().replace("/tmp/tablelink-released", str(folder)))
    monkeypatch.chdir(folder)
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_text())

    def rows(self, output="links"):
        rows = [
            r for file in self.folder.glob(f"{output}/*") for r in pq.read_table(file).to_pylist()
        ]
        return sorted(rows, key=repr)

    @property
    def error(self):
        [line] = [line for line in self.err.splitlines() if line.startswith("tablelink: ")]
        assert "Traceback" not in self.err
        return line


@pytest.fixture
def link_arguments(example_index, tmp_path):
    def arguments(*given, output="out"):
        defaults = ["--kb", example_index, "--method", "prior", "--output", tmp_path / output]
        return ["link", *map(str, [*defaults, *given])]

    return arguments


@pytest.fixture
def run_link(link_arguments, tmp_path, capfd):
    """Runs `tablelink link` in this process."""

    def run(*given, output="out"):
        capfd.readouterr()
        code = main(link_arguments(*given, output=output))
        return Outcome(code, *capfd.readouterr(), tmp_path / output)

    return run


@pytest.fixture
def start_link(link_arguments):
    """Starts `tablelink link` in a process group of its own."""
    started = []

    def start(*given, output="out", **settings):
        command = [
            sys.executable,
            "-m",
            "tablelink.pipeline",
            *link_arguments(*given, output=output),
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes | settings))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


@pytest.fixture
def pages(examples, tmp_path):
    """A copy of the example pages, to change."""
    return Path(shutil.copytree(examples / "pages", tmp_path / "pages"))


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr("tablelink.runs.splitting.SHORTEST_UNIT", 0)


@pytest.fixture
def write_warc(examples):
    """Writes a .warc.gz of the example pages, under many URLs."""

    def write(path, count):
        bodies = [page.read_bytes() for page in sorted(examples.glob("pages/*"))]
        with open(path, "wb") as file:
            for number in range(count):
                body = bodies[number % len(bodies)]
                head = (
                    f"WARC/1.0\r\nWARC-Type: resource\r\nContent-Type: text/html\r\n"
                    f"WARC-Target-URI: https://example.org/{number}\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n"
                )
                file.write(gzip.compress(head.encode() + body + b"\r\n\r\n"))
        return path

    return write
