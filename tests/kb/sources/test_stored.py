import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tablelink.common.errors import KbError
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.kb.store import Store
from tablelink.kb.vectors import stored_vectors
from tablelink.pipeline.cli import main

# Two small sources, and `kb build NAME --vectors vectors.txt --output NAME-index` of release 0.1.0.
FORMAT_1 = Path(__file__).with_name("format_1.tar.gz")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def build(arguments):
    assert main(["kb", "build", *arguments.split()]) == 0


def tables(*paths):
    source = read_source(paths)
    return {name: t.to_pylist() for name, t in vars(source).items() if isinstance(t, pa.Table)}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_an_index_and_more_is_its_sources_and_more(folder):
    write(
        {
            "awkward/values.csv": "entity,property,value,unit\nOslo,area,454,km2\n",
            "awkward/redirects.csv": "source,target\nKristiania,Oslo\n",
            "awkward/excluded.csv": "id\nMercury\n",
            "awkward/property_labels.csv": "property,label\narea,Fläche\nunused,x\narea,y\n",
            "awkward/property_datatypes.csv": "property,datatype\narea,Number\n",
            "awkward/wikis.csv": "host,language\nno.wikipedia.org,no\n",
            "more/entities.csv": "id,title,code\nList_of_cities,Cities,1\nMercury,Mercury,2\n",
            "more/links.csv": "source,target\nBergen,Kristiania\nA_list,Oslo\n",
        }
    )
    build("awkward --vectors vectors.txt --output new")
    assert tables("new") == tables("awkward")
    assert tables("new", "more") == tables("awkward", "more")
    build("awkward more --vectors vectors.txt --output whole")
    Path("vectors.txt").unlink()
    build("new more --output new")
    assert Store("new").files == Store("whole").files
    assert Store("new").info["wikis"] == {"no.wikipedia.org": "no"}
    assert Store("new").info["property_labels"] == {"area": "Fläche"}
    assert Index.open("new").value_datatypes == ["number", ""]


def test_a_runs_additions_replace_its_earlier_ones_and_no_others(folder, caplog):
    def added():
        found = tables("grown")
        ids = {row["id"] for row in found["entities"] if row["id"].startswith("tablelink:")}
        return ids | {row["alias"] for row in found["aliases"] if "Tiger" in row["alias"]}

    write({"base.csv": "id,title\nOslo,Oslo\n", "a/populate.json": "{}", "b/populate.json": "{}"})
    write({"a/additions/entities.csv": "id,title,aliases\ntablelink:1,Alta,Tiger\n"})
    write({"b/additions/aliases.csv": "alias,entity\ntablelink:Tiger City,Oslo\n"})
    build("base.csv a/additions --vectors vectors.txt --output grown")
    build("grown b/additions --output grown")
    assert added() == {"tablelink:1", "Tiger", "tablelink:Tiger City"}
    shutil.rmtree("a/additions")
    build("grown a/additions --output grown")
    assert len(added()) == 3
    assert "also give" in caplog.text
    build("grown a/additions b/additions --output grown")
    assert added() == {"tablelink:Tiger City"}


@pytest.mark.parametrize("name", ["awkward", "plain"])
def test_an_upgraded_index_is_as_one_built_from_the_source(folder, name):
    build(f"{name} --vectors vectors.txt --output new")
    Path("vectors.txt").unlink()
    before = {file.name: file.read_bytes() for file in Path(f"{name}-index").iterdir()}
    old, new = Index.open(f"{name}-index"), Index.open("new")
    assert {file.name: file.read_bytes() for file in Path(f"{name}-index").iterdir()} == before
    assert (old.store.path, old.fingerprint) == (f"{name}-index", Store(old.store.path).fingerprint)
    for array in new.store.files:
        if not array.startswith("source.") and array != "tokenizer":
            assert np.allclose(old.store.array(array), new.store.array(array), 1e-5), array
    # The tokenizer's JSON differs by the version of the library that wrote it.
    words = pa.array(["oslo", "norway", "unlisted"])
    pieces = [stored_vectors(own.store).split(words).values.tolist() for own in (old, new)]
    assert pieces[0] == pieces[1]
    assert len(set(pieces[0])) == 3
    build(f"{name}-index --output lasting")
    assert Store("lasting").files == old.store.files


def test_of_two_racing_processes_one_upgrades(folder, monkeypatch):
    monkeypatch.setenv("TABLELINK_CACHE", str(folder / "cache"))
    command = [sys.executable, "-m", "tablelink.pipeline", "kb", "info", "plain-index", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outputs = [racer.communicate() for racer in [subprocess.Popen(command, **pipes) for _ in "ab"]]
    assert [json.loads(output)["entities"] for output, _ in outputs] == [3, 3]
    assert sum("Upgrading" in log for _, log in outputs) == 1


def test_a_damaged_index_is_no_source(folder):
    [shard] = Path("plain-index").glob("name_count-*")
    shard.write_bytes(shard.read_bytes()[:-1] + b"\x7f")
    with pytest.raises(KbError, match=f"damaged at {shard.name}"):
        read_source(["plain-index"])


def test_a_released_index_grows_by_its_released_additions(released):
    build("index out/additions --output grown")
    old, grown = Store("index").info, Store("grown").info
    added = pq.read_table("out/additions/entities").num_rows
    assert grown["entities"] == old["entities"] + added
    assert (grown["vectors_id"], len(grown["additions"])) == (old["vectors_id"], 1)
