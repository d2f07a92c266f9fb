"""Beam's options, checked, and a pipeline run on whichever runner they name."""

import argparse
import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, cast

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.runner import PipelineResult, PipelineState

from tablelink.common.errors import JobError, JobFailed, TablelinkError
from tablelink.common.processes import cores
from tablelink.pipeline.dataflow import check_dataflow_options
from tablelink.pipeline.local import run_locally

Build = Callable[[beam.Pipeline], object]

_LOCAL = ("direct", "switchingdirect", "fnapi")
_WITH_JOB_SERVER = ("flink", "spark", "portable")
# A guess, for a cluster that sizes itself. It only sets how finely the input is cut.
_CLUSTER_WORKERS = 64
# Flink reflects on these packages, which Java 17 forbids unless told.
_OPENED = "lang net io nio time text util util.concurrent util.concurrent.atomic"
JAVA_OPENS = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in _OPENED.split()]


class _Options(PipelineOptions):
    """Beam drops the options that a job server does not know either. This refuses them."""

    def get_all_options(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        add_more = kwargs.get("add_extra_args_fn")
        if add_more and not kwargs.get("retain_unknown_options"):
            _refuse_unknown(_parse(self._flags or (), add_more)[1], ())
        return super().get_all_options(*args, **kwargs)


@dataclass(frozen=True)
class Runner:
    flags: tuple[str, ...]
    # In lower case, without "Runner".
    name: str
    # None leaves the number to the runner.
    requested_workers: int | None
    # Whether the job is only built (a dry run), or only handed to a service (a template).
    dry_run: bool = False
    detached: bool = False

    @classmethod
    def from_flags(
        cls, flags: Sequence[str] = (), workers: int | None = None, own: Iterable[str] = ()
    ) -> "Runner":
        """`own` are the command's other options, for suggesting what a mistyped one meant."""
        known, unknown = _parse(flags)
        name = (known.runner or "direct").rsplit(".", 1)[-1].lower().removesuffix("runner")
        names = [runner.lower() for runner in StandardOptions.ALL_KNOWN_RUNNERS]
        if "." not in (known.runner or "") and not any(n.endswith(f".{name}runner") for n in names):
            raise JobError(
                f"there is no runner {known.runner}; "
                "use DirectRunner, FlinkRunner or DataflowRunner"
            )
        if name in _WITH_JOB_SERVER:
            # The server has options of its own, so for now only near misses of ours are refused.
            unknown = [flag for flag in unknown if _nearest(flag, own)]
        _refuse_unknown(unknown, own)
        if known.streaming:
            raise JobError("this is a batch job; leave out --streaming")
        if name == "dataflow":
            check_dataflow_options(known)
            limit = [f"--max_num_workers={workers}"] if workers else []
            template = bool(known.template_location)
            flags = ["--no_save_main_session", *limit, *flags]
            return cls(tuple(flags), name, workers, bool(known.dry_run), template)
        if name == "flink":
            # Beam's default is one Python process for all the slots of a TaskManager. Its 0 means
            # the cores of the TaskManager's JVM less one, which says nothing about a sidecar.
            # Processes start only when needed, so this bound may be too high.
            defaults = [f"--sdk_worker_parallelism={workers or _CLUSTER_WORKERS}"]
            defaults += [f"--parallelism={workers}"] if workers else []
            defaults += [f"--job_server_jvm_properties={option}" for option in JAVA_OPENS]
            flags = [*defaults, *flags]
        if name in _LOCAL and any(flag.startswith("--direct_num_workers") for flag in flags):
            workers = workers or known.direct_num_workers or None
        return cls(tuple(flags), name, workers)

    @property
    def is_local(self) -> bool:
        return self.name in _LOCAL

    @property
    def workers(self) -> int:
        return self.requested_workers or (cores() if self.is_local else _CLUSTER_WORKERS)

    def check_reachable(self, paths: Iterable[str | None]) -> None:
        """Refuses local paths where the workers can have none in common with this machine."""
        for path in filter(None, paths if self.name == "dataflow" else ()):
            if "://" not in path or path.startswith("file://"):
                raise JobError(f"Dataflow's workers cannot reach {path}; copy it to a gs:// bucket")

    def run(self, build: Build, workers: int | None = None) -> PipelineResult:
        """Runs a pipeline to its end. A local one with one worker runs in this process."""
        options = _Options(list(self.flags))
        try:
            if self.is_local:
                return run_locally(build, options, workers or self.workers)
            pipeline = beam.Pipeline(options=options)
            build(pipeline)
            result = pipeline.run()
            if not self.detached and (state := _wait(result)) != PipelineState.DONE:
                raise JobFailed(f"the job ended in state {state}; run it again to resume")
            return result
        except TablelinkError as error:
            raise type(error)(_without_step(str(error))) from error
        except Exception as error:
            raise _explain(error) from error


def _wait(result: PipelineResult) -> str:
    try:
        return result.wait_until_finish() or result.state
    except KeyboardInterrupt:
        result.cancel()
        raise


class _FlagParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise JobError(message)

    def add_value_provider_argument(self, *names: str, **settings: Any) -> None:
        self.add_argument(*names, **settings)


def _flag_parser() -> _FlagParser:
    parser = _FlagParser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for group in PipelineOptions.__subclasses__():
        group._add_argparse_args(cast(Any, parser))
    return parser


def _parse(
    flags: Sequence[str], add_more: Callable[[Any], None] | None = None
) -> tuple[argparse.Namespace, list[str]]:
    parser = _flag_parser()
    if add_more:
        add_more(parser)
    return parser.parse_known_args(flags)


def _nearest(flag: str, options: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(flag.partition("=")[0], list(options), 1, 0.8)


def _refuse_unknown(unknown: Sequence[str], own: Iterable[str]) -> None:
    if not unknown:
        return
    flag = unknown[0].partition("=")[0]
    if not flag.startswith("-"):
        raise JobError(f"unexpected argument {unknown[0]}; put all inputs before the options")
    near = _nearest(flag, own) or _nearest(flag, _flag_parser()._option_string_actions)
    advice = f"did you mean {near[0]}?" if near else "see --help"
    raise JobError(f"neither tablelink nor Beam has an option {flag}; {advice}")


def _without_step(message: str) -> str:
    return message.partition(" [while running ")[0].strip()


def _explain(error: Exception) -> TablelinkError:
    """A worker's error arrives as the text of its traceback. This finds the cause in it."""
    kinds: dict[str, type[TablelinkError]] = {}
    pending = [TablelinkError]
    while pending:
        kind = pending.pop()
        kinds[f"{kind.__module__}.{kind.__name__}"] = kind
        pending += kind.__subclasses__()
    text = str(error).strip()
    for name, message in re.findall(r"(tablelink\.[\w.]+): (.+)", text):
        if name in kinds:
            return kinds[name](_without_step(message))
    last = text.splitlines()[-1] if text else ""
    return JobFailed(
        f"the job failed with {type(error).__name__}: {last[:500]}; "
        "run it again to resume, with TABLELINK_DEBUG=1 to see more"
    )
