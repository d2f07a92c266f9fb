"""What is added to an index is a shard of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tablelink.kb.appended import appended
from tablelink.kb.index import Index
from tablelink.kb.lookup.holders import holders
from tablelink.kb.lookup.retrieval import search
from tablelink.kb.store import Store
from tablelink.pipeline.cli import main

MORE = {
    "entities.csv": "id,title,abstract,types,aliases,code\n"
    "Alta,Alta,Alta is a zorbly town in Norway.,City|Outpost,Áltá,QX-77\n"
    "Zq,Quuxford (film),Quuxford is a film about Paris.,Film,,QX-78\n",
    "links.csv": "source,target,property\nZq,Paris,setIn\nZq,Alta,country\nAlta,Zq,\n",
    "aliases.csv": "alias,entity\nLutetia Parisiorum,Paris\n",
}
NIGHT = {
    "entities.csv": "id,title\ntablelink:1,Bergenish\n",
    "links.csv": "source,target,property\nBrazil,tablelink:1,tablelink:capital\n",
    "values.csv": "entity,property,value\nBrazil,tablelink:area,8\ntablelink:1,tablelink:area,2\n",
}


def build(arguments):
    assert main(["kb", "build", *arguments.split()]) == 0


def write(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir(parents=True)
    for name, text in files.items():
        Path(folder, name).write_text(text, "utf-8")


def written(folder):
    return {file.name: file.stat().st_mtime_ns for file in Path(folder).glob("*.npy")}


@pytest.fixture(scope="module", params=[1, 2])
def built(request, examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "index"
    build(f"{examples}/kb --shards {request.param} --output {path}")
    return path


@pytest.fixture(autouse=True)
def folder(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(built, "index")
    write("more", MORE)
    write("out", {"populate.json": "{}"})
    write("out/additions", NIGHT)


def described(index, id):
    at = index.find([id])
    columns = {
        "title_words": index.word_text,
        "kind_words": index.word_text,
        "text_words": index.word_text,
        "all_types": index.type_names,
        "out_links": index.entity_id,
        "in_links": index.entity_id,
        "added_links": index.entity_id,
        "entity_names": index.name_text,
    }
    found = {
        n: sorted(t.take(getattr(index, n).take(at).values).to_pylist()) for n, t in columns.items()
    }
    properties = index.out_properties[index.out_links.places(at).values]
    return found | {
        "properties": sorted(index.property_names.take(properties).to_pylist()),
        "terms": index.entity_terms.take(at).values.tolist(),
        "values": index.entity_values(at, added=True).to_pylist(),
        "vector": index.kind_vectors(at).tolist(),
        "popularity": index.popularity[at].tolist(),
    }


def test_new_entities_read_as_in_an_index_that_was_built_with_them(examples):
    before, shards = written("index"), Index.open("index").shards
    build("index more --output index")
    build(f"{examples}/kb more --output whole")
    grown, whole = Index.open("index"), Index.open("whole")
    assert before.items() < written("index").items()
    assert grown.shards == shards + 1
    for id in ("Alta", "Zq"):
        assert described(grown, id) == described(whole, id)
    for name in ("entities", "names", "words", "types", "links", "values", "properties"):
        assert grown.info[name] == whole.info[name]
    found = {"Quuxfort": "Zq", "alta": "Alta", "Lutetia Parisiorum": "Paris", "Paris": "Paris"}
    assert {name: search(grown, name)["entity_id"][0].as_py() for name in found} == found
    assert holders(grown, ["qx77"])["entity"].to_pylist() == grown.find(["Alta"]).tolist()
    build("index --shards 1 --output folded")
    assert Store("folded").files == Store("whole").files


def test_a_nights_additions_replace_the_last_nights_and_keep_what_else_was_added(examples):
    base = written("index")
    build("index more --output index")
    build("index out/additions --output index")
    index = Index.open("index")
    brazil = described(index, "Brazil")
    assert brazil["added_links"] == ["tablelink:1"]
    assert [value["value"] for value in brazil["values"]] == ["8"]
    assert not len(index.entity_values(index.find(["Brazil", "tablelink:1"])))
    write("out/additions", {"entities.csv": "id,title\ntablelink:2,Tromsish\n"})
    build("index out/additions --output index")
    index = Index.open("index")
    assert (index.find(["tablelink:1", "tablelink:2", "Zq"]) >= 0).tolist() == [False, True, True]
    assert described(index, "Brazil")["added_links"] == []
    assert base.items() < written("index").items()
    assert written("index").keys() == set(index.store.files.values())


def test_additions_are_a_shard_also_in_a_first_build_and_go_on_a_night_without_any(examples, built):
    build(f"{examples}/kb out/additions --shards {Index.open('index').shards} --output first")
    assert Store("first").base().files == Store("index").files
    write("out/additions", {})
    build("first out/additions --output first")
    assert written("first").keys() == written("index").keys()


@pytest.mark.parametrize(
    "files",
    [
        {"entities.csv": "id,title,types\nParis,Paris,Outpost\n"},
        {"links.csv": "source,target\nBrazil,Paris\n"},
        {"aliases.csv": "alias,entity,count\nLutetia,Paris,4\n"},
        {"redirects.csv": "source,target\nLutetia,Paris\n"},
        {"entities.csv": "id,title\n" + "".join(f"n{n},New {n}\n" for n in range(60))},
    ],
)
def test_sources_that_change_the_index_build_it_again(files, examples, caplog):
    shards = Index.open("index").shards
    write("other", files)
    build("index other --output index")
    build(f"{examples}/kb other --shards {shards} --output whole")
    assert Store("index").files == Store("whole").files
    assert "Building the whole index again" in caplog.text


def test_a_remote_index_is_extended_into_another_place(tmp_path):
    Store("index").copy_to(remote := f"memory://{tmp_path.name}/index")
    build(f"{remote} more --output {remote}-grown")
    Index.open(f"{remote}-grown").verify()
    assert search(Index.open(f"{remote}-grown"), "Quuxford")["entity_id"][0].as_py() == "Zq"


@pytest.mark.parametrize("rows", [1, 496, 5000])
def test_appending_to_a_mapped_array_leaves_its_file_alone(rows):
    head, tail = np.arange(2 * rows, dtype=np.int32).reshape(-1, 2), np.full((3000, 2), -1)
    np.save("head.npy", head)
    both = appended(np.load("head.npy", mmap_mode="c"), tail)
    assert np.array_equal(both, np.concatenate([head, tail]))
    assert np.array_equal(np.load("head.npy"), head)
