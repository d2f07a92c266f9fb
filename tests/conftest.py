import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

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
