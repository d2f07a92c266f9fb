"""No test here reaches a service: sockets are blocked, and gs:// is a file system in memory."""

import json
import re
import runpy
import socket
from dataclasses import replace
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.registry import _registry

from tablelink.common.errors import FolderInUse
from tablelink.common.files import InputFile
from tablelink.pipeline.cli import main, parse_args
from tablelink.pipeline.job import run_job
from tablelink.pipeline.link import LinkSettings, link_job
from tablelink.pipeline.runners import Runner
from tablelink.runs.output.results import open_results

DEPLOY = Path(__file__).parents[2] / "deploy" / "dataflow"
REQUEST = json.loads((DEPLOY / "request.json").read_text())["launchParameter"]
PARAMETERS = REQUEST["parameters"]
CLOUD = {
    "runner": "DataflowRunner",
    "project": "my-project",
    "region": "europe-west1",
    "temp_location": "gs://my-bucket/temp",
    "sdk_container_image": PARAMETERS["sdk_container_image"],
}
OFFLINE = ["--dry_run=true", "--no_auth"]


class Bucket(MemoryFileSystem):
    protocol = "gs"
    cachable = False

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("gs://"))

    def unstrip_protocol(self, name):
        return f"gs:/{name}"


@pytest.fixture(autouse=True)
def offline(monkeypatch, examples, example_index):
    attempts = []

    def refuse(*args, **kwargs):
        attempts.append(args)
        raise RuntimeError("this test must stay offline")

    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr("google.auth.default", refuse)
    # gRPC has sockets of its own.
    for name in ("grpc.secure_channel", "grpc.insecure_channel"):
        monkeypatch.setattr(name, refuse)
    monkeypatch.setitem(_registry, "gs", Bucket)
    monkeypatch.setattr(Bucket, "store", {})
    monkeypatch.setattr(Bucket, "pseudo_dirs", [""])
    for url, folder in {"inputs": examples / "pages", "kb": Path(example_index)}.items():
        for file in folder.iterdir():
            fsspec.filesystem("gs").pipe(f"{PARAMETERS[url]}/{file.name}", file.read_bytes())
    yield
    assert attempts == []


def flags(options):
    return [f"--{name}={value}" for name, value in options.items() if value is not None]


def bucket_job():
    paths = [PARAMETERS["inputs"]], PARAMETERS["kb"], PARAMETERS["output"]
    return link_job(LinkSettings(*paths, method="prior", device="cpu"))


@pytest.fixture
def built(monkeypatch):
    """The Dataflow jobs that were built."""
    jobs, run = [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *args: jobs.append(run(*args).job))
    return jobs


def test_the_templates_arguments_build_a_dataflow_job(built):
    arguments = runpy.run_path(str(DEPLOY / "launch.py"))["link_arguments"]
    options = {"method": "prior", "lists": "true", "max_rejects": 0.5, "columns": "Film,0"}
    given = flags(CLOUD | PARAMETERS | options | {"relink": "new", "header_rows": 1})
    assert parse_args(arguments(given)).columns == ["Film", "0"]
    assert main(arguments([*given, *OFFLINE])) == 0
    [job] = built
    graph = job.proto_pipeline.components
    steps = {step.unique_name for step in graph.transforms.values()}
    assert {"ExtractTables", "ExplodeMentions", "JoinCandidates", "ScoreCandidates"} < steps
    assert {"DecideColumns", "WriteLinks"} < steps
    [environment] = graph.environments.values()
    assert CLOUD["sdk_container_image"].encode() in environment.payload
    assert not fsspec.filesystem("gs").exists(PARAMETERS["output"])
    assert "pickled_main_session" not in str(environment.dependencies)


def test_the_shuffled_join_builds_a_dataflow_job_when_the_index_is_large(
    built, examples, monkeypatch
):
    monkeypatch.setattr("tablelink.runs.join_choice.CLUSTER_BYTES", 1e5)
    index = "gs://my-bucket/sharded"
    assert main(["kb", "build", str(examples / "kb"), "--shards=2", f"--output={index}"]) == 0
    options = CLOUD | {"kb": index, "output": PARAMETERS["output"]}
    assert main(["link", PARAMETERS["inputs"], *flags(options), *OFFLINE]) == 0
    [job] = built
    steps = {step.unique_name for step in job.proto_pipeline.components.transforms.values()}
    assert {f"JoinCandidates/JoinByShard/GroupBy{key}1" for key in ("Shard", "Block")} < steps
    assert job.proto_pipeline.ByteSize() < 1e6


def test_100_000_inputs_are_neither_read_nor_in_the_graph(built):
    runner, job = Runner.from_flags([*flags(CLOUD), *OFFLINE]), bucket_job()
    absent = [InputFile(f"gs://my-bucket/{n}.html", 50_000, "v1") for n in range(100_000)]
    run_job(job, runner)
    run_job(replace(job, inputs=absent), runner)
    few, many = (job.proto_pipeline.ByteSize() for job in built)
    assert many < few + 1000


def test_a_templates_job_finishes_and_unlocks_after_its_launcher_has_gone(monkeypatch):
    template, local = Runner((), "dataflow", None, detached=True), Runner.from_flags()
    graphs = []
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", lambda _, build, workers: graphs.append(build))
        assert run_job(bucket_job(), template) is None
    with pytest.raises(FolderInUse):
        run_job(bucket_job(), local)
    local.run(graphs[0], 1)
    assert open_results(PARAMETERS["output"]).manifest["totals"]["pages"] == 5
    assert run_job(bucket_job(), local)["totals"]["pages"] == 5


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *((name, None) for name in CLOUD if name != "runner"),
        ("project", "12345"),
        ("region", "Europe"),
        ("temp_location", "/tmp/beam"),
        ("temp_location", "gs://b/temp"),
        ("temp_location", "gs://my-bucket"),
        ("staging_location", "gs://My_Bucket/staging"),
        ("job_name", "Nightly_Job"),
        ("kb", "local/index"),
        ("output", "local/out"),
    ],
)
def test_missing_or_invalid_options_never_reach_beam(option, value, monkeypatch, capsys):
    monkeypatch.setattr("apache_beam.Pipeline", lambda *_, **__: pytest.fail("Beam saw them"))
    options = CLOUD | {"kb": PARAMETERS["kb"], "output": PARAMETERS["output"], option: value}
    assert main(["link", PARAMETERS["inputs"], "--method=prior", *flags(options), *OFFLINE]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert (value or option) in line


def test_the_scheduled_request_and_the_metadata_fit_dataflows_api():
    from google.cloud import dataflow

    dataflow.LaunchFlexTemplateRequest.from_json((DEPLOY / "request.json").read_text())
    metadata = dataflow.TemplateMetadata.from_json((DEPLOY / "metadata.json").read_text())
    declared = {parameter.name: parameter for parameter in metadata.parameters}
    assert {name for name in declared if not declared[name].is_optional} == set(PARAMETERS)
    assert all(re.match(declared[name].regexes[0], PARAMETERS[name]) for name in PARAMETERS)
