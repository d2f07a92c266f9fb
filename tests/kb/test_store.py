import fsspec
import numpy as np
import pytest

from tablelink.common.errors import FolderInUse, JobFailed
from tablelink.kb.store import Store
from tablelink.kb.store_writer import StoreWriter, claim
from tablelink.pipeline.cli import main


@pytest.fixture(params=["disk", "memory"])
def path(request, tmp_path):
    return str(tmp_path / "index") if request.param == "disk" else f"memory://{tmp_path.name}/index"


def started(path, **arrays):
    writer = StoreWriter(path)
    for name, numbers in arrays.items():
        writer.put(name, np.array(numbers))
    return writer


def test_builds_that_overlap_leave_a_whole_index(path):
    started(path, a=[0], b=[0]).finish({})
    one, other, late = StoreWriter(path), StoreWriter(path), started(path, a=[0], b=[3])
    for number, writer in enumerate((one, other), 1):
        writer.put("a", np.array([number]))
    one.finish({})
    other.finish({})
    with pytest.raises(FolderInUse, match="another build"):
        late.finish({})
    Store(path).verify()
    assert Store(path).array("a").tolist() == [2]


def test_a_second_build_is_refused_while_the_first_runs(tmp_path, examples, capsys):
    with claim(str(tmp_path / "index")):
        assert main(["kb", "build", str(examples / "kb"), "--output", str(tmp_path / "index")]) == 4
    assert "another build is writing" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_rebuild_spares_a_reader_that_has_begun_and_is_named_to_one_that_has_not(tmp_path):
    started(str(tmp_path), a=[1], b=[1]).finish({})
    begun, waiting = Store(str(tmp_path)), Store(str(tmp_path))
    begun.array("a")
    started(str(tmp_path), a=[2], b=[2]).finish({})
    assert begun.array("b").tolist() == [1]
    with pytest.raises(JobFailed, match="rebuilt while in use"):
        waiting.array("b")


def test_a_rebuild_mends_a_damaged_file(path):
    started(path, a=[1]).finish({})
    with fsspec.open(f"{path}/{Store(path).files['a']}", "wb") as file:
        file.write(b"x" * Store(path).size)
    started(path, a=[1]).finish({})
    assert Store(path).array("a").tolist() == [1]


def test_a_copy_has_the_same_fingerprint(example_index, path):
    Store(example_index).copy_to(path)
    Store(path).verify()
    assert Store(path).fingerprint == Store(example_index).fingerprint
