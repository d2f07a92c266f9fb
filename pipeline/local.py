"""Running a pipeline on this machine's cores, with nothing to download.

Beam's DirectRunner fetches Prism, which ignores the number of workers, so this uses the
FnApiRunner. That starts workers through a shell and hangs if one dies. So it is given tablelink's
own worker processes, and runs in a thread while the main one watches them.
"""

import json
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import worker_handlers
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from apache_beam.runners.runner import PipelineResult
from apache_beam.transforms.environments import Environment, SubprocessSDKEnvironment

from tablelink.common.workers import Worker, workers
from tablelink.pipeline.worker import run_beam_worker

_URN = "tablelink:env:local_worker:v1"
Outcomes = queue.SimpleQueue[PipelineResult | BaseException]
# The workers that Beam has yet to take, each with the queue that ends its job.
_OFFERED: list[tuple[Worker, Outcomes]] = []


@Environment.register_urn(_URN, bytes)
class _LocalWorkers(SubprocessSDKEnvironment):
    """Its payload is the pipeline's options."""

    def to_runner_api_parameter(self, context: object) -> tuple[str, bytes]:
        return _URN, self.command_string.encode()


@worker_handlers.WorkerHandler.register_environment(_URN, bytes)
class _Handler(worker_handlers.GrpcWorkerHandler):
    def __init__(self, options: bytes, *others: Any) -> None:
        super().__init__(*others)
        self._options = options.decode()
        self._worker, self._outcomes = _OFFERED.pop()

    def start_worker(self) -> None:
        variables = {
            "CONTROL_API_SERVICE_DESCRIPTOR": f'url: "{self.control_address}"',
            "PIPELINE_OPTIONS": self._options,
            "WORKER_ID": self.worker_id,
        }

        def watch() -> None:
            try:
                self._worker.run(run_beam_worker, variables)
            except Exception as error:
                if not self._worker.stopped:
                    self._outcomes.put(error)

        threading.Thread(target=watch, daemon=True).start()

    def stop_worker(self) -> None:
        # If Beam's servers stopped first, the worker would fail.
        self._worker.stop()


def run_locally(
    build: Callable[[beam.Pipeline], object], options: PipelineOptions, count: int
) -> PipelineResult:
    direct = options.view_as(DirectOptions)
    direct.direct_num_workers, direct.direct_running_mode = count, "in_memory"
    if count == 1:
        build(pipeline := beam.Pipeline(FnApiRunner(), options))
        return pipeline.run()
    with workers(count) as processes, _on_loopback():
        encoded = json.dumps({"options": options.get_all_options(True)}, default=str)
        build(pipeline := beam.Pipeline(FnApiRunner(_LocalWorkers(encoded)), options))
        return _supervise(pipeline, processes)


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Beam would offer the job's data to the whole network, and has no option against it."""
    make_server = grpc.server

    def private_server(*args: Any, **kwargs: Any) -> grpc.Server:
        server = make_server(*args, **kwargs)
        bind = server.add_insecure_port
        server.add_insecure_port = lambda address: bind(address.replace("[::]", "127.0.0.1"))
        return server

    grpc.server = private_server
    try:
        yield
    finally:
        grpc.server = make_server


def _supervise(pipeline: beam.Pipeline, processes: list[Worker]) -> PipelineResult:
    outcomes = Outcomes()
    _OFFERED[:] = [(worker, outcomes) for worker in processes]

    def run() -> None:
        try:
            outcomes.put(pipeline.run())
        except BaseException as error:
            outcomes.put(error)

    # If the job fails, its abandoned threads fail in turn, and would each print a traceback.
    earlier_hook, threading.excepthook = threading.excepthook, lambda _: None
    # Beam's own threads inherit `daemon`, so none of them keeps a failed job's process alive.
    threading.Thread(target=run, daemon=True).start()
    outcome = outcomes.get()
    if isinstance(outcome, BaseException):
        raise outcome
    threading.excepthook = earlier_hook
    return outcome
