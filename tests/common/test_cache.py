import os

import pytest

from tablelink.common import cache
from tablelink.common.cache import cache_folder, checksum, fetch, first_damaged
from tablelink.common.errors import KbError


@pytest.fixture
def shard(tmp_path, monkeypatch):
    monkeypatch.setenv("TABLELINK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "shard").write_bytes(b"content")
    return tmp_path / "shard"


def test_a_file_is_fetched_once(shard):
    expected = checksum(shard)
    fetch(str(shard), expected)
    shard.unlink()
    assert fetch(str(shard), expected).read_bytes() == b"content"


def test_a_damaged_copy_is_fetched_again(shard):
    fetch(str(shard), checksum(shard)).write_bytes(b"contend")
    assert fetch(str(shard), checksum(shard)).read_bytes() == b"content"


@pytest.mark.parametrize("expected", ["0" * 32, "../outside"])
def test_a_file_that_does_not_match_is_refused_and_not_kept(shard, expected):
    with pytest.raises(KbError, match="checksum"):
        fetch(str(shard), expected)
    assert [file for file in shard.parent.rglob("*") if file.is_file() and file.stat().st_size] == [
        shard
    ]


def test_a_user_without_a_home_gets_a_temporary_cache(shard, monkeypatch):
    monkeypatch.setenv("TABLELINK_CACHE", str(shard / "cache"))
    with pytest.raises(KbError, match="cannot write the cache"):
        cache_folder()
    monkeypatch.delenv("TABLELINK_CACHE")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(shard))
    monkeypatch.setattr("tempfile.tempdir", str(shard.parent))
    assert cache_folder().parent == shard.parent


def test_sound_files_are_read_again_only_once_written_or_when_asked(shard, monkeypatch):
    listed, read = {str(shard): checksum(shard)}, []
    monkeypatch.setattr(cache, "checksum", lambda path: read.append(path) or checksum(path))

    def check(again=False):
        return first_damaged(str(shard.parent), listed, again), len(read)

    # A file that is only just written could be written again with the same time.
    assert [check(), check()] == [(None, 1), (None, 2)]
    monkeypatch.setattr(cache, "_CLOCK_TICK_SECONDS", -1)
    assert [check(), check(), check(again=True)] == [(None, 3), (None, 3), (None, 4)]
    before = shard.stat()
    while shard.stat().st_ctime_ns == before.st_ctime_ns:
        shard.write_bytes(b"contend")
        os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [check(), check()] == [(str(shard), 5), (str(shard), 6)]
    shard.unlink()
    assert check() == (str(shard), 6)


def test_files_are_checked_without_a_cache(shard, monkeypatch):
    monkeypatch.setenv("TABLELINK_CACHE", str(shard / "cache"))
    assert first_damaged("folder", {str(shard): checksum(shard)}, False) is None
    assert first_damaged("folder", {str(shard): "0"}, False) == str(shard)
