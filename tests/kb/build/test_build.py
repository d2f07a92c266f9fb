import json
import shutil
import struct

import numpy as np
import pyarrow as pa
import pytest

from tablelink.common.errors import KbError
from tablelink.kb.build.builder import build_index
from tablelink.kb.index import Index
from tablelink.kb.sources.source import read_source
from tablelink.kb.vectors import load_vectors


@pytest.fixture
def copied(example_index, tmp_path):
    return shutil.copytree(example_index, tmp_path / "index")


def test_the_same_source_gives_the_same_index(examples, example_index, tmp_path):
    build_index(read_source([str(examples / "kb")]), str(tmp_path))
    assert Index.open(str(tmp_path)).fingerprint == Index.open(example_index).fingerprint


def test_rebuilding_leaves_no_old_shard_and_spares_a_running_job(copied, tmp_path):
    running = Index.open(str(copied))
    titles = running.entity_title
    before = titles.to_pylist()
    (tmp_path / "parts.csv").write_text("id,title\n007,Hex bolt\n")
    build_index(read_source([str(tmp_path / "parts.csv")]), str(copied))
    assert titles.to_pylist() == before
    assert Index.open(str(copied)).entity_id.to_pylist() == ["007"]
    listed = json.loads((copied / "index.json").read_text())["arrays"]
    assert len(list(copied.iterdir())) == len(listed) + 1


@pytest.mark.parametrize("name", ["notes.txt", "index.json"])
def test_a_folder_with_other_files_is_left_alone(examples, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(KbError, match="not an index"):
        build_index(read_source([str(examples / "kb")]), str(tmp_path))
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_shard_is_named(copied, damage):
    [shard] = copied.glob("entity_title.values-*")
    shard.write_bytes(damage(shard.read_bytes()))
    with pytest.raises(KbError, match=f"damaged at {shard.name}"):
        Index.open(str(copied)).verify()


def test_a_later_format_is_refused(copied):
    contents = json.loads((copied / "index.json").read_text())
    (copied / "index.json").write_text(json.dumps(contents | {"format": 99}))
    with pytest.raises(KbError, match="format 99"):
        Index.open(str(copied))


def test_a_kb_without_types_takes_them_from_its_abstracts(index_of):
    index = index_of({"id": "a", "title": "Ada", "abstract": "Ada is a small town in Ohio."})
    assert index.type_names.take(index.own_types.row(0)).to_pylist() == ["town"]
    assert index.word_text.take(index.kind_words.row(0)).to_pylist() == ["small", "town"]


def test_find_gives_positions_in_id_order(index_of):
    assert index_of("b", "é", "Z").find(["é", "Z", "c", None, "b"]).tolist() == [2, 0, -1, -1, 1]


VECTORS = {"King": (1.0, 0.9, 0.0), "queen": (0.9, 1.0, 0.1), "bolt": (-1.0, 0.2, 1.0)}
TEXT = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in VECTORS.items()).encode()
BINARY = b"".join(w.encode() + b" " + struct.pack("<3f", *v) + b"\n" for w, v in VECTORS.items())


@pytest.mark.parametrize("content", [TEXT, b"3 3\n" + TEXT, b"3 3\n" + BINARY])
def test_glove_and_word2vec_files(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    vectors = load_vectors(str(tmp_path / "vectors"))
    king, queen, bolt, unknown = vectors.embed(pa.array(["king", "queen", "bolt", "xyzzy"])) * 1.0
    assert king @ queen > 0 > king @ bolt
    assert not np.any(unknown)


def test_unreadable_vectors_are_named(tmp_path):
    (tmp_path / "vectors").write_text("these are not vectors\n")
    with pytest.raises(KbError, match=r"cannot read word vectors from .*vectors"):
        load_vectors(str(tmp_path / "vectors"))


def test_a_written_unit_is_not_lost_to_a_header_that_implies_it(tmp_path):
    (tmp_path / "entities.csv").write_text("id,title,Height (ft)\na,A,6\nb,B,\n")
    (tmp_path / "values.csv").write_text("entity,property,value,unit\nb,Length,6,ft\n")
    build_index(read_source([str(tmp_path)]), str(tmp_path / "index"))
    values = Index.open(str(tmp_path / "index")).entity_values(np.arange(2))
    assert values["unit"].to_pylist() == ["", "ft"]
