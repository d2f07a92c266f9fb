"""One module for each command.

A module has `add_parser(subparsers)`, which sets the default `run` to a function of the parsed
arguments. It imports heavy libraries only inside that function, so that `--help` stays quick.
"""

import argparse
import codecs
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from tablelink.pipeline.runners import Runner

Subparsers: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def for_terminal(line: str) -> str:
    """Without control characters, by which text from an input or a KB could steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in line)


def positive(text: str) -> int:
    """The type of an option that counts something."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def _column_pair(text: str) -> tuple[str, str]:
    column, _, name = text.partition("=")
    if not (column.strip() and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=NAME, as in State=region")
    return column.strip(), name.strip()


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except (LookupError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no encoding such as cp1250") from error
    return codecs.lookup(text).name


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """How files without markup are read: `args.header_rows` and `args.encoding`."""
    parser.add_argument(
        "--header-rows",
        type=whole_number,
        metavar="N",
        help="header rows in each CSV file or sheet, 0 for none (default: detected)",
    )
    add_encoding(parser)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="the encoding of text files, such as cp1250 (default: UTF-8, else a guess)",
    )


def add_accept_guess(parser: argparse.ArgumentParser) -> None:
    """For a command that writes the user's text in UTF-8, which would make a wrong guess last."""
    parser.add_argument(
        "--accept-guess", action="store_true", help="also write text whose encoding was guessed"
    )


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """What a user knows of the tables: how to read them, and `require`, `types` and `closest`."""
    add_reading_options(parser)
    add_pair = partial(parser.add_argument, action="append", default=[], type=_column_pair)
    add_pair(
        "--require",
        metavar="COLUMN=PROPERTY",
        help="link only to entities whose property agrees with this column; repeatable",
    )
    add_pair(
        "--type",
        dest="types",
        metavar="COLUMN=TYPE",
        help="link this column only to entities of a type or those below it; repeatable",
    )
    parser.add_argument(
        "--closest",
        action=argparse.BooleanOptionalAction,
        help="every cell has an answer in the KB: give each its best candidate, however unlikely",
    )


def add_beam_options(parser: argparse.ArgumentParser) -> None:
    """Marks a command as a Beam job: options that it does not know arrive in `args.beam_args`."""
    parser.add_argument(
        "--workers",
        type=positive,
        metavar="N",
        help="worker processes (default: every core); on a cluster, its parallelism",
    )
    parser.epilog = "Any other option goes to Apache Beam, such as --runner FlinkRunner."
    parser.set_defaults(beam_args=[], own_options=parser._option_string_actions)


def runner_of(args: argparse.Namespace) -> "Runner":
    """The runner that a Beam job's arguments name. Refuses unknown and invalid options."""
    from tablelink.pipeline.runners import Runner

    return Runner.from_flags(args.beam_args, args.workers, args.own_options)


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
