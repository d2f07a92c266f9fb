"""One module for each command.

A module has `add_parser(subparsers)`, which sets the default `run` to a function of the parsed
arguments. It imports heavy libraries only inside that function, so that `--help` stays quick.
"""

import argparse
from typing import TypeAlias

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_beam_options(parser: argparse.ArgumentParser) -> None:
    """Marks a command as a Beam job: options that it does not know arrive in `args.beam_args`."""
    parser.add_argument(
        "--workers",
        type=positive,
        metavar="N",
        help="worker processes (default: every core); on a cluster, its parallelism",
    )
    parser.epilog = "Any other option goes to Apache Beam, such as --runner FlinkRunner."
    parser.set_defaults(beam_args=[])
