import errno
import io
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import pytest
from fsspec.implementations.local import LocalFileOpener, LocalFileSystem

from tablelink.common.errors import FolderInUse, KbError
from tablelink.pipeline.cli import main
from tablelink.runs.output import lease
from tablelink.runs.output.folder import Folder


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("tablelink.common.retries.RETRY_DELAYS", (0, 0, 0))


@pytest.fixture
def crawl(write_warc, tmp_path):
    """Enough for several units."""
    return write_warc(tmp_path / "crawl.warc.gz", 2000)


class Killed(BaseException):
    pass


def test_a_rerun_recovers_from_death_before_each_change_to_the_folder(
    run_link, pages, tmp_path, monkeypatch
):
    first = run_link(pages, output="before")
    before, seen = first.rows(), replace(first, folder=tmp_path / "out")
    (pages / "films.html").write_text("<table><tr><th>City<tr><td>Paris<tr><td>Athens</table>")
    after = run_link(pages, output="after").rows()
    left = [0]

    def mortal(method):
        def call(*args):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return method(*args)

        return call

    monkeypatch.setattr(Folder, "move", mortal(Folder.move))
    monkeypatch.setattr(LocalFileSystem, "rm_file", mortal(LocalFileSystem.rm_file))
    for changes in itertools.count():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        shutil.copytree(tmp_path / "before", tmp_path / "out")
        left[0] = changes
        try:
            finished = run_link(pages).code == 0
        except Killed:
            finished = False
        left[0] = 10**6
        assert len(set(map(repr, seen.rows()))) == len(seen.rows())
        if (seen.folder / "manifest.json").exists():
            assert seen.rows() in (before, after)
        assert run_link(pages).rows() == after
        if finished:
            break
    assert changes > 12


def test_a_killed_job_resumes(run_link, start_link, write_warc, wait_until, tmp_path):
    # So many units that the job cannot end between its first commit and the kill.
    crawl = write_warc(tmp_path / "crawl.warc.gz", 8000)
    job = start_link(crawl, "--workers=2")
    wait_until(lambda: len(list(tmp_path.glob("out/.tablelink/*/units/*"))) > 0)
    job.kill()
    # The workers hold the pipes open, so this returns only once they too have ended.
    job.communicate(timeout=120)
    resumed = run_link(crawl, "--workers=1")
    assert resumed.manifest["this_run"]["pages"] < 8000
    assert resumed.rows() == run_link(crawl, "--workers=1", output="clean").rows()


def test_a_killed_worker_ends_the_job(start_link, crawl, wait_until):
    job = start_link(crawl, "--workers=2")

    def workers():
        found = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
        pairs = [map(int, line.split()) for line in found.stdout.splitlines()]
        return [pid for pid, parent in pairs if parent == job.pid]

    wait_until(lambda: len(workers()) == 2)
    os.kill(workers()[0], signal.SIGKILL)
    last = job.communicate(timeout=120)[1].splitlines()[-1]
    assert job.returncode == 1
    assert last.startswith("tablelink: a worker died")


def test_a_second_job_is_turned_away(run_link, start_link, crawl, wait_until, tmp_path):
    job = start_link(crawl, "--workers=1")
    wait_until((tmp_path / "out/.tablelink/manifest/lock.json").exists)
    job.send_signal(signal.SIGSTOP)
    second = run_link(crawl)
    job.send_signal(signal.SIGCONT)
    assert second.code == 4 and "another job" in second.error
    assert job.wait() == 0


def test_another_machines_lease_holds_until_it_lapses(run_link, pages):
    file = run_link(pages).folder / ".tablelink/manifest/lock.json"
    file.write_text(json.dumps({"run": "a", "holder": "far", "expires": time.time() + 600}))
    assert run_link(pages).code == 4
    file.write_text(json.dumps({"run": "a", "holder": "far", "expires": time.time() - 1}))
    assert run_link(pages).code == 0


def test_of_two_machines_that_find_the_folder_free_only_one_gets_it(tmp_path, monkeypatch):
    """The second looks before the first has written, with a lapsed lease and with none."""
    folder, create = Folder.at(f"memory://{tmp_path.name}"), Folder.create_new

    def overtaken(*args):
        monkeypatch.setattr(Folder, "create_new", create)
        lease._take(folder, {"run": "quick", "holder": "far", "expires": time.time() + 600})
        return create(*args)

    for _ in ("no lease", "a lapsed lease"):
        monkeypatch.setattr(Folder, "create_new", overtaken)
        with pytest.raises(FolderInUse), lease.locked(folder, "slow"):
            pass
        lease.confirm(folder, "quick")
        lease.detach(folder, "dead", seconds=0)


def test_ctrl_c_in_a_single_process_is_one_line(run_link, pages, monkeypatch):
    interrupt = partial(signal.default_int_handler, signal.SIGINT, None)
    monkeypatch.setattr("tablelink.runs.steps.decide_columns", lambda *_: interrupt())
    run = run_link(pages)
    assert (run.code, run.err) == (130, "tablelink: interrupted\n")


def test_an_index_that_is_rebuilt_under_a_job_is_not_called_damaged(
    run_link, pages, example_index, tmp_path, monkeypatch
):
    index = shutil.copytree(example_index, tmp_path / "index")
    (tmp_path / "entities.csv").write_text("id,title\nQ90,Paris\n")

    def rebuilt(*_):
        assert main(["kb", "build", str(tmp_path / "entities.csv"), "--output", str(index)]) == 0
        raise KbError("the index is damaged")

    monkeypatch.setattr("tablelink.runs.steps.join_candidates", rebuilt)
    run = run_link(pages, "--kb", index)
    assert run.code == 1 and "index changed while the job ran" in run.error


def test_a_full_disk_fails_the_job_and_keeps_its_commits(
    run_link, pages, small_units, tmp_path, monkeypatch
):
    write = LocalFileOpener.write

    def write_until_full(file, data):
        if len(list(tmp_path.glob("out/.tablelink/*/units/*"))) >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(file, data)

    with monkeypatch.context() as patch:
        patch.setattr(LocalFileOpener, "write", write_until_full)
        full = run_link(pages)
    assert full.code == 1 and "No space left" in full.error
    resumed = run_link(pages)
    assert resumed.manifest["this_run"]["pages"] == 3
    assert resumed.rows() == run_link(pages, output="clean").rows()


@pytest.mark.parametrize(("failures", "code"), [(2, 0), (10**6, 1)])
def test_storage_errors_are_retried_and_never_rejects(
    failures, code, run_link, write_warc, tmp_path, monkeypatch
):
    warc = write_warc(tmp_path / "crawl.warc.gz", 20)
    expected, left = run_link(warc, output="clean").rows(), iter(range(failures))

    class Flaky(io.FileIO):
        def readinto(self, *args):
            if self.tell() > 3000 and next(left, None) is not None:
                raise ConnectionResetError(errno.ECONNRESET, "Connection reset by peer")
            return super().readinto(*args)

    monkeypatch.setattr("tablelink.common.files._open_stored", lambda path, *_: Flaky(path))
    run = run_link(warc)
    assert (run.code, run.rows("rejects"), next(left, None) is None) == (code, [], code == 0)
    assert run.rows() == expected if code == 0 else "Connection reset" in run.error


def test_one_workers_error_ends_the_job_at_once_and_in_one_line(tmp_path):
    (tmp_path / "job.py").write_text(
        """
import sys, time
from tablelink.common.processes import configure_logging
configure_logging()
import apache_beam as beam
from tablelink.common.errors import InputError
from tablelink.pipeline.runners import Runner

def work(number):
    time.sleep(0 if number else 3600)
    raise InputError("page 1 is bad")

try:
    Runner.from_flags((), 2).run(lambda p: p | beam.Create([0, 1]) | beam.Map(work))
except InputError as error:
    sys.exit(str(error))
"""
    )
    job = subprocess.run([sys.executable, tmp_path / "job.py"], capture_output=True, timeout=300)
    assert job.stderr.splitlines() == [b"page 1 is bad"]
