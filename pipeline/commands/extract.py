"""`tablelink extract`: the tables of pages and files, as JSON Lines."""

import argparse
import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tablelink.common.errors import InputError
from tablelink.pipeline.commands import Subparsers, add_accept_guess, add_reading_options

if TYPE_CHECKING:
    from tablelink.common.files import InputFile
    from tablelink.corpus.table import PageRead, ReadOptions, Reject, Skipped, Table

_LOG = logging.getLogger(__name__)
_SHOWN = 20


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "extract",
        help="write the tables of pages and files as JSON Lines",
        description="Write the data tables of pages and files as JSON Lines, which `link` reads.",
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders, globs or URLs")
    parser.add_argument(
        "--output", required=True, metavar="FILE.jsonl", help="compressed if it ends in .gz or .zst"
    )
    parser.add_argument("--lists", action="store_true", help="also read HTML lists, as tables")
    add_reading_options(parser)
    add_accept_guess(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tablelink.common.files import expand
    from tablelink.common.outputs import is_own, is_same_file, open_result, results_among
    from tablelink.corpus.formats.extracted import SIGNATURE, table_lines
    from tablelink.corpus.table import ReadOptions
    from tablelink.corpus.table_ids import with_table_names

    started = time.monotonic()
    inputs = expand(args.inputs)
    if has_earlier := is_own(args.output, SIGNATURE):
        # An earlier result that lies in a folder of inputs is not one of them.
        inputs = [file for file in inputs if not is_same_file(file.path, args.output)] or inputs
    results = results_among(inputs) - set(map(os.path.abspath, args.inputs))
    for path in sorted(results)[:_SHOWN]:
        _LOG.info("Left out %s, which tablelink wrote", path)
    inputs = with_table_names([file for file in inputs if file.path not in results])
    options = ReadOptions(lists=args.lists, header_rows=args.header_rows, encoding=args.encoding)
    paths = [*args.inputs, *(file.path for file in inputs)]
    with open_result(args.output, paths, SIGNATURE) as file:
        file.writelines(table_lines(_read(inputs, options, args.accept_guess)))
        if has_earlier and not any(source.size or "://" in source.path for source in inputs):
            raise InputError(f"every input is empty, so {args.output} is left as it was")
    _LOG.info("Wrote %s in %.1f s", args.output, time.monotonic() - started)


def _read(
    inputs: "list[InputFile]", options: "ReadOptions", accept_guess: bool
) -> "Iterator[Table]":
    """Yields the tables, and reports on all else."""
    from tablelink.corpus.table import PageRead, Reject, Table

    pages = tables = 0
    rejects: list[str] = []
    notes: list[str] = []
    rejected = 0
    skipped: Counter[str] = Counter()
    for item in _items(inputs, options):
        if isinstance(item, Table):
            if "encoding" in item.notes and not accept_guess:
                raise InputError(
                    f"{item.source} was {item.notes['encoding']}; if it is right, --accept-guess"
                )
            tables += not item.layout
            if item.note and len(notes) < _SHOWN:
                notes.append(f"{item.source}: {item.note}")
            yield item
        elif isinstance(item, PageRead):
            pages += 1
        elif isinstance(item, Reject):
            rejected += 1
            if rejected <= _SHOWN:
                rejects.append(f"{item.source}: {item.reason}")
        else:
            skipped[item.reason] += 1
    if rejected and not (tables or pages):
        raise InputError(
            rejects[0] + (f" ({rejected - 1:,} more rejected)" if rejected > 1 else "")
        )
    for note in notes:
        _LOG.info("%s", note)
    for reject in rejects:
        _LOG.info("Rejected %s", reject)
    for reason, count in skipped.most_common():
        _LOG.info("Skipped %s: %s", f"{count:,}", reason)
    _LOG.info("Pages %s, tables %s, rejected %s", f"{pages:,}", f"{tables:,}", f"{rejected:,}")


def _items(
    inputs: "list[InputFile]", options: "ReadOptions"
) -> "Iterator[Table | PageRead | Reject | Skipped]":
    """All that the inputs hold, with a progress bar if there is a terminal to show it."""
    from tablelink.corpus.readers import read_tables

    items = (item for file in inputs for item in read_tables(file.path, options, name=file.name))
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return iter(tqdm(items, unit=" pages and tables", delay=1, leave=False))
