import psutil
import pytest
from apache_beam.runners.portability.local_job_service import LocalJobServicer

from tablelink.model.tables.jhstabel.encoders.files import ENGLISH
from tablelink.pipeline.cli import main
from tablelink.pipeline.runners import Runner
from tablelink.runs import resources


@pytest.fixture
def portable():
    """The options for a job server on loopback, which Flink's runner is a kind of."""
    server = LocalJobServicer()
    endpoint = f"--job_endpoint=localhost:{server.start_grpc_server(0)}"
    yield ["--runner=PortableRunner", endpoint, "--environment_type=beam:env:embedded_python:v1"]
    server.stop()


def test_a_job_server_gives_the_links_of_a_local_run(run_link, pages, portable):
    assert run_link(pages, *portable).rows() == run_link(pages, output="local").rows() != []


def test_a_cluster_is_given_the_sentence_encoder_of_its_index(
    run_link, portable, examples, tmp_path
):
    build = ["kb", "build", examples / "occupations", "--output", tmp_path / "index"]
    assert main([*map(str, build), "--encoder", ENGLISH]) == 0
    job = examples / "vacancies.csv", "--kb", tmp_path / "index", "--method=jhstabel", "--columns=0"
    remote = run_link(*job, *portable)
    assert len(list(remote.folder.glob(".tablelink/*/encoders/*/model.safetensors"))) == 1
    links = {link["mention"]: link["entity_title"] for link in remote.rows()}
    assert links["Attorney"] == "Lawyer"


def test_a_cluster_shuffles_for_itself_and_is_given_the_index_of_a_kb_source(
    run_link, pages, portable, examples, monkeypatch
):
    kb = f"--kb={examples / 'kb'}"
    local = run_link(pages, kb, output="local")
    assert main(["populate", str(local.folder)]) == 0
    run = Runner.run

    def on_other_machines(*args):
        with monkeypatch.context() as patch:
            patch.setattr(resources, "is_index", lambda path: False)
            patch.setattr(resources, "_LOADED", {})
            return run(*args)

    monkeypatch.setattr(Runner, "run", on_other_machines)
    monkeypatch.delattr("tablelink.transforms.regroup.spill")
    remote = run_link(pages, kb, *portable)
    assert main(["populate", str(remote.folder), *portable]) == 0
    assert remote.rows("facts") == local.rows("facts") != []


def test_an_option_that_the_job_server_does_not_know_either_is_refused(run_link, pages, portable):
    run = run_link(pages, *portable, "--colour=red")
    assert (run.code, run.rows()) == (2, [])
    assert "--colour" in run.error


def test_a_small_job_starts_no_worker(run_link, pages, monkeypatch):
    monkeypatch.setattr("subprocess.Popen.__init__", lambda *_, **__: pytest.fail("started one"))
    assert run_link(pages).code == 0


def test_beams_own_option_sets_the_number_of_local_workers():
    assert Runner.from_flags(["--runner=DirectRunner", "--direct_num_workers=3"]).workers == 3


def test_a_local_job_listens_on_loopback_only(start_link, write_warc, wait_until, tmp_path):
    job = start_link(write_warc(tmp_path / "crawl.warc.gz", 2000), "--workers", 2)
    driver = psutil.Process(job.pid)
    wait_until(lambda: any(tmp_path.glob("out/.tablelink/*/scratch/taken-*")))
    hosts = {c.laddr.ip for c in driver.net_connections() if c.status == psutil.CONN_LISTEN}
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert job.wait() == 0
