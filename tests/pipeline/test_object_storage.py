import io
import json
import os
import re
import socket
from pathlib import Path

import boto3
import fsspec
import pyarrow.parquet as pq
import pytest
from moto.server import ThreadedMotoServer

import tablelink.model
from tablelink.pipeline.cli import main
from tablelink.runs.output.folder import Folder


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """A client of an S3 server on loopback, which is all that jobs started here can reach."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1,localhost",
        "TABLELINK_CACHE": str(tmp_path / "cache"),
    }.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("FSSPEC_S3_ENDPOINT_URL", endpoint)
    client = boto3.Session().client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket="data")
    # For jobs in this process: fsspec has read the environment already, and keeps its clients.
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
    yield client
    server.stop()


def test_input_index_model_and_output_on_s3(
    s3, start_link, run_link, write_warc, example_index, tmp_path, caplog
):
    (tmp_path / "crawl").mkdir()
    large, small = (write_warc(tmp_path / f"crawl/{n}.warc.gz", n) for n in (1200, 5))
    model = Path(tablelink.model.__file__).parent / "shipped" / "jhstabel"
    for prefix, folder in {"crawl": large.parent, "index": example_index, "model": model}.items():
        for file in Path(folder).iterdir():
            s3.upload_file(str(file), "data", f"{prefix}/{file.name}")

    def read(key):
        return s3.get_object(Bucket="data", Key=key)["Body"].read()

    def link(*options):
        remote = ["--kb=s3://data/index", "--model=s3://data/model", "--output=s3://data/out"]
        caplog.clear()
        job = start_link("s3://data/crawl", "--method=jhstabel", *remote, *options)
        errors = job.communicate()[1]
        assert job.returncode == 0, errors
        fetched = [
            m.split()[-4] for m in caplog.messages if "GET /data/index/" in m and ".npy" in m
        ]
        listed = s3.list_objects_v2(Bucket="data", Prefix="out/links/")["Contents"]
        files = [pq.read_table(io.BytesIO(read(entry["Key"]))) for entry in listed]
        return [row for file in files for row in file.to_pylist()], fetched

    def answers(rows):
        return sorted(
            repr([row[k] for k in ("table_id", "row", "col", "entity_id")]) for row in rows
        )

    caplog.set_level("INFO", "werkzeug")
    rows, fetched = link("--workers=2")
    assert answers(rows) == answers(run_link(large.parent, "--method=jhstabel").rows())
    assert len(fetched) == len(set(fetched)) > 10

    write_warc(small, 10)
    s3.upload_file(str(small), "data", f"crawl/{small.name}")
    [shard] = Path(example_index).glob("entity_title.values-*")
    [copy] = (tmp_path / "cache/files").glob(f"{shard.stem[-12:]}{'?' * 20}")
    copy.write_bytes(b"damaged")
    rows, fetched = link()
    assert answers(rows) == answers(run_link(large.parent, "--method=jhstabel").rows())
    assert fetched == [f"/data/index/{shard.name}"]
    assert json.loads(read("out/manifest.json"))["this_run"]["pages"] == 10


def test_shards_on_s3_are_read_by_range_and_additions_fetch_none_again(
    s3, run_link, pages, examples, tmp_path, caplog
):
    def fetched(*options, output):
        caplog.clear()
        run = run_link(pages, "--kb=s3://data/shards", "--workers=1", *options, output=output)
        assert run.code == 0, run.err
        asked = (re.search(r"GET /data/shards/(\S+\.npy)", message) for message in caplog.messages)
        return [row["entity_id"] for row in run.rows()], {file[1] for file in asked if file}

    assert (
        main(["kb", "build", str(examples / "kb"), "--shards=2", "--output=s3://data/shards"]) == 0
    )
    caplog.set_level("INFO", "werkzeug")
    answers, before = fetched(output="local")
    assert fetched("--join=shuffle", output="shuffled")[0] == answers != []
    (more := tmp_path / "more.csv").write_text("id,title\nAlta,Alta\n")
    assert main(["kb", "build", "s3://data/shards", str(more), "--output=s3://data/shards"]) == 0
    after = fetched(output="grown")[1]
    assert before and after and not before & after


def test_a_mistyped_bucket_is_not_created(s3, run_link, pages):
    run = run_link(pages, "--output=s3://dtaa/out")
    assert run.code == 2 and "s3://dtaa/out" in run.error
    assert "dtaa" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]


def test_a_consoles_folder_and_a_name_with_brackets_take_a_run(s3, run_link, pages):
    s3.put_object(Bucket="data", Key="run [1]/", Body=b"")
    assert run_link(pages, "--output=s3://data/run [1]").code == 0
    assert main(["populate", "s3://data/run [1]"]) == 0
    for output in ("links", "facts"):
        assert s3.list_objects_v2(Bucket="data", Prefix=f"run [1]/{output}/")["KeyCount"] > 0


def test_a_lease_is_created_only_once(s3):
    folder = Folder.at("s3://data/leased")
    assert [folder.create_new("lock.json", text) for text in (b"1", b"2")] == [True, False]
    assert folder.read_json("lock.json") == 1


@pytest.mark.parametrize("remote", ["s3://data/crawl", "--kb=s3://data/kb", "--output=s3://data/o"])
def test_missing_credentials_are_one_line(remote, s3, run_link, pages, monkeypatch):
    monkeypatch.setattr("tablelink.common.retries.RETRY_DELAYS", ())
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    run = run_link(pages, remote)
    assert run.code == 1 and "credentials" in run.error and "s3://data/" in run.error


def test_a_proxy_that_refuses_is_one_line(s3, run_link, pages, monkeypatch):
    monkeypatch.setattr("tablelink.common.retries.RETRY_DELAYS", ())
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        options = {"proxies": {"http": proxy}, "retries": {"total_max_attempts": 1}}
        monkeypatch.setitem(fsspec.config.conf["s3"], "config_kwargs", options)
        run = run_link(pages, "--output=s3://data/out")
    assert run.code == 1 and "s3://data/out" in run.error and "proxy" in run.error
