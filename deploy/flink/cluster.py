"""A Flink cluster on loopback: a JobManager, two TaskManagers and a pool of Python workers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
_OPENED = "lang net io nio time text util util.concurrent util.concurrent.atomic"
_JAVA_OPTIONS = [
    *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED.split()),
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "-Xmx1g",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
]
# Flink's start scripts work out the memory sizes, and Maven does not have those scripts.
_CONFIG = """
jobmanager.rpc.address: {host}
jobmanager.bind-host: {host}
jobmanager.rpc.port: {rpc_port}
rest.address: {host}
rest.bind-address: {host}
rest.port: {rest_port}
taskmanager.host: {host}
taskmanager.bind-host: {host}
taskmanager.numberOfTaskSlots: 2
taskmanager.load-balance.mode: SLOTS
taskmanager.cpu.cores: 2
taskmanager.memory.task.heap.size: 512m
taskmanager.memory.task.off-heap.size: 128m
taskmanager.memory.framework.heap.size: 128m
taskmanager.memory.framework.off-heap.size: 128m
taskmanager.memory.managed.size: 1g
taskmanager.runtime.large-record-handler: true
taskmanager.memory.network.min: 64m
taskmanager.memory.network.max: 64m
taskmanager.memory.jvm-metaspace.size: 256m
taskmanager.memory.jvm-overhead.min: 192m
taskmanager.memory.jvm-overhead.max: 192m
heartbeat.interval: 1s
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 3
restart-strategy.fixed-delay.delay: 5s
io.tmp.dirs: {folder}
web.tmpdir: {folder}
"""
# Beam's own worker_pool_main listens on every interface. And it is meant for one TaskManager:
# two name their workers alike, so that each would stop the other's. Idle workers end by themselves.
_POOL = """
import signal, sys
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer as Pool
from apache_beam.portability.api import beam_fn_api_pb2
Pool.StopWorker = lambda *_: beam_fn_api_pb2.StopWorkerResponse()
server = Pool.start(use_process=True, port=int(sys.argv[1]))
signal.pause()
"""


@dataclass(frozen=True)
class Cluster:
    master: str
    pool: str
    job_server: Path
    task_managers: list[subprocess.Popen]
    start_task_manager: Callable[[], subprocess.Popen]

    @property
    def options(self) -> list[str]:
        return [
            "--runner=FlinkRunner",
            f"--flink_master={self.master}",
            f"--flink_job_server_jar={self.job_server}",
            # The job server, not the cluster, turns on the handler of large records.
            f"--flink_conf_dir={self.job_server.parent}",
            "--environment_type=EXTERNAL",
            f"--environment_config={self.pool}",
        ]

    def replace_task_manager(self) -> None:
        """Kills the older one. A job of two workers has a slot on each."""
        self.task_managers.pop(0).kill()
        self.task_managers.append(self.start_task_manager())

    def latest_job(self) -> Any:
        jobs = self.get("jobs/overview")["jobs"]
        return max(jobs, key=lambda job: job["start-time"], default=None)

    def get(self, path: str) -> Any:
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(f"http://{self.master}/{path}", timeout=10) as response:
            return json.load(response)


def without_cloud(folder: Path) -> dict[str, str]:
    """Beam's Java side looks for Google credentials, and then a metadata server, unless told."""
    return {
        "NO_GCE_CHECK": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "none.json"),
        "CLOUDSDK_CONFIG": str(folder),
    }


def fetch_jars(jars: Path) -> None:
    pom = Path(__file__).with_name("pom.xml")
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
    subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", pom, *goal], check=True)


@contextmanager
def flink_cluster(folder: Path, jars: Path, env: dict[str, str]) -> Iterator[Cluster]:
    rpc_port, rest_port, pool_port = _free_ports(3)
    config = _CONFIG.format(host=HOST, rpc_port=rpc_port, rest_port=rest_port, folder=folder)
    (folder / "config.yaml").write_text(config)
    with ExitStack() as stack:

        def start(name: str, *command: object) -> subprocess.Popen:
            return stack.enter_context(running(list(map(str, command)), folder, name, env))

        def flink(name: str, main: str) -> subprocess.Popen:
            java = ["java", *_JAVA_OPTIONS, "-cp", jars / "*"]
            return start(name, *java, f"org.apache.flink.runtime.{main}", "--configDir", folder)

        flink("jobmanager", "entrypoint.StandaloneSessionClusterEntrypoint")
        numbers = count(1)

        def manager() -> subprocess.Popen:
            return flink(f"taskmanager-{next(numbers)}", "taskexecutor.TaskManagerRunner")

        managers = [manager(), manager()]
        start("workers", sys.executable, "-c", _POOL, pool_port)
        jar = _job_server_jar(folder, jars)
        cluster = Cluster(f"{HOST}:{rest_port}", f"localhost:{pool_port}", jar, managers, manager)
        wait_for(lambda: cluster.get("overview")["taskmanagers"] == 2, "the TaskManagers")
        yield cluster


@contextmanager
def running(
    command: list[str], folder: Path, name: str, env: dict[str, str]
) -> Iterator[subprocess.Popen]:
    """A process, logged to NAME.log, that is stopped together with its children."""
    with (folder / f"{name}.log").open("wb") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=folder, env=env, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition: Callable[[], object], what: str, seconds: int = 600) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.2)
    raise TimeoutError(f"waited {seconds} s for {what}")


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in sockets]


def _job_server_jar(folder: Path, jars: Path) -> Path:
    """A jar that only names the job server's main class and its class path.

    It opens no Java packages, so the job depends on the options that tablelink itself passes.
    """
    # A manifest's lines are short; one that starts with a space continues the last.
    class_path = "\n  ".join(os.path.relpath(jar, folder) for jar in sorted(jars.glob("*.jar")))
    manifest = (
        "Manifest-Version: 1.0\nMain-Class: org.apache.beam.runners.flink.FlinkJobServerDriver\n"
        f"Class-Path: {class_path}\n"
    )
    path = folder / "job-server.jar"
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", manifest)
    return path
