"""The `tablelink` command."""

import argparse
import atexit
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from tablelink.common.errors import TablelinkError
from tablelink.common.processes import configure_logging, tune_memory, use_one_thread
from tablelink.common.retries import storage_error
from tablelink.pipeline import commands
from tablelink.pipeline.startup import start_lean

FAILED = 1
UNUSABLE = 2
INTERRUPTED = 130
CLOSED_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation could swallow one of Beam's options.
        super().__init__(**settings, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        self.exit(UNUSABLE, f"tablelink: {message}; see `{self.prog} --help`\n")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        # This import would cost every command 25 ms.
        from importlib.metadata import version

        print(version("tablelink"))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    """Every command and option, for `--help` and for docs/reference/commands.md."""
    parser = _Parser(
        prog="tablelink", description="Link the cells of web tables to a knowledge base."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").add_parser(subparsers)
    return parser


def parse_args(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    args, unknown = parser.parse_known_args(argv)
    if "beam_args" in args:
        args.beam_args = unknown
    elif unknown:
        parser.error(f"unknown option {unknown[0]}")
    return args


def _is_interrupt(error: BaseException | None) -> bool:
    """Beam and Numba wrap Ctrl-C in errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__ or error.__context__)
    )


def main(argv: Sequence[str] | None = None) -> int:
    args = parse_args(argv)
    configure_logging()
    if "beam_args" in args or "one_thread" in args:
        use_one_thread()
    tune_memory()
    try:
        # Only as a program, and not for a cluster: a caller or a runner may need any library.
        if argv is None and not getattr(args, "beam_args", ()):
            start_lean(args)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    except (Exception, KeyboardInterrupt) as error:
        if _is_interrupt(error):
            print("tablelink: interrupted", file=sys.stderr)
            return INTERRUPTED
        is_ours = isinstance(error, TablelinkError)
        if os.environ.get("TABLELINK_DEBUG") or not (is_ours or storage_error(error)):
            raise
        print("tablelink:", *(str(error) or repr(error)).splitlines(), file=sys.stderr)
        return getattr(error, "exit_code", UNUSABLE if is_ours else FAILED)
    return 0


def program() -> NoReturn:
    """`main` as a whole process, which ends without the third of a second that freeing torch and
    Beam would take. Threads and other exit handlers still finish first."""
    statuses: list[int] = []

    def leave() -> None:
        for status in statuses:
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(status)

    atexit.register(leave)
    statuses.append(main())
    sys.exit(statuses[0])
