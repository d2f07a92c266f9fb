import random
import shutil
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tablelink.kb import buckets
from tablelink.kb.build import term_indexes, value_table
from tablelink.kb.build.builder import build_in_memory
from tablelink.kb.building import build_from
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.kb.sources.tables.discovery import find_files
from tablelink.kb.store import SOURCE_PREFIX, Store
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.vectors import DEFAULT_VECTORS, load_vectors

WORDS = ["Green", "River", "of", "São", "Paulo", "3rd", "東京", "Mill", "North", "x9", "-"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Every kind of table, with duplicates, namesakes and ids that lead nowhere."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("source")

    def id():
        return f"e{rng.randrange(70)}"

    def name():
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 3)))

    def some(*choices):
        return lambda: rng.choice(choices)

    def types():
        return rng.sample(WORDS, rng.randrange(3))

    properties = some("near", "Area (km2)", "tablelink:added", None)
    tables = {
        "entities": (
            90,
            {"id": id, "title": name, "types": types, "popularity": rng.random}
            | {"abstract": lambda: rng.choice([None, f"{name()} is a {name()} in {name()}."])},
        ),
        "aliases": (150, {"alias": name, "entity": id, "count": some(0, 0.1, 2.7)}),
        "links": (300, {"source": id, "target": id, "property": properties}),
        "values": (200, {"entity": id, "property": properties, "value": some("12", "a b", "1980")}),
        "views": (30, {"entity": id, "count": rng.random}),
        "redirects": (12, {"source": id, "target": id}),
        "taxonomy": (6, {"child": some(*WORDS), "parent": some(*WORDS)}),
    }
    for table, (size, columns) in tables.items():
        rows = {column: [make() for _ in range(size)] for column, make in columns.items()}
        pq.write_table(pa.table(rows), folder / f"{table}.parquet")
    return str(folder)


@pytest.fixture(scope="module")
def whole(source, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("whole"))
    build_from(find_files([source]), path, threads=1)
    return Store(path)


@pytest.fixture
def small_chunks(monkeypatch):
    """As if the KB were far larger than memory."""
    for name, module in list(sys.modules.items()):
        if name.startswith("tablelink.kb") and hasattr(module, "CHUNK"):
            monkeypatch.setattr(module, "CHUNK", 8)
    monkeypatch.setattr(buckets, "_KEPT_BYTES", 100)
    monkeypatch.setattr(buckets, "_RUN_BYTES", 1000)
    monkeypatch.setattr(term_indexes, "_BUCKET_ROWS", 300)
    monkeypatch.setattr(value_table, "_BUCKET_USES", 20)
    monkeypatch.setattr(value_table, "_BUCKET_VALUES", 2)
    monkeypatch.setattr(StoreWriter, "_most_held", 64)


def linked_files(store):
    return {name: file for name, file in store.files.items() if not name.startswith(SOURCE_PREFIX)}


@pytest.mark.parametrize("storage", ["", "memory://"])
def test_chunks_and_threads_change_no_array(source, whole, small_chunks, tmp_path, storage):
    build_from(find_files([source]), path := f"{storage}{tmp_path}/index", threads=3)
    chunked = Store(path)
    chunked.verify()
    assert (linked_files(chunked), chunked.info) == (linked_files(whole), whole.info)
    assert read_source([path]) == read_source([whole.path])
    assert not list(tmp_path.glob("index/.*"))


def test_an_index_in_memory_has_the_same_arrays(source, whole):
    store = build_in_memory(read_source([source]), load_vectors(DEFAULT_VECTORS))
    assert store.info == whole.info
    for name in linked_files(whole):
        assert np.array_equal(store.array(name), whole.array(name)), name


def test_values_past_those_remembered_are_stored_again(
    source, whole, small_chunks, tmp_path, monkeypatch
):
    monkeypatch.setattr(value_table, "_MOST_SHARED", 0)
    build_from(find_files([source]), str(tmp_path))
    repeating, sharing = Index.open(str(tmp_path)), Index(whole)
    everyone = np.arange(len(sharing))
    assert len(repeating.value_text) > len(sharing.value_text)
    assert repeating.entity_values(everyone) == sharing.entity_values(everyone)
    assert np.array_equal(repeating.value_uniqueness, sharing.value_uniqueness)


def test_a_failed_rebuild_leaves_the_old_index_and_nothing_else(
    source, example_index, small_chunks, tmp_path, monkeypatch
):
    folder = shutil.copytree(example_index, tmp_path / "index")
    before = sorted(folder.iterdir())
    (folder / ".scratch").mkdir()
    (folder / ".scratch" / "left by a killed build").touch()
    monkeypatch.setattr(value_table, "canonical", None)
    with pytest.raises(TypeError):
        build_from(find_files([source]), str(folder), threads=2)
    assert sorted(folder.iterdir()) == before
