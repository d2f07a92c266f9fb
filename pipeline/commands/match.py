"""`tablelink match`."""

import argparse
import shlex
import sys
import time
from typing import TYPE_CHECKING

from tablelink.pipeline.commands import Subparsers, add_table_options, positive
from tablelink.pipeline.commands.kb import add_kb_columns, catalogue_of

if TYPE_CHECKING:
    from tablelink.model.tables.constraints import Constraints
    from tablelink.pipeline.linker import Linker


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "match",
        help="add a KB's ids beside columns of a spreadsheet",
        description="Give a CSV, Excel or Parquet file back with the id, title and confidence of "
        "each cell's entity after the named columns. The other columns are evidence.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV, Excel or Parquet file")
    add("--kb", required=True, help="an index, or a catalogue, which is then indexed and cached")
    add("--output", required=True, metavar="FILE", help="the file to write")
    add("--corrections", metavar="CSV", help="answers to keep, such as mention,entity")
    add(
        "--fields",
        nargs="+",
        action="extend",
        default=[],
        metavar="FIELD",
        help="also add these of each entity: a column of the catalogue, abstract or types",
    )
    add("--runners-up", type=int, default=0, metavar="N", help="also add the next 1 to 4 entities")
    add_matching_options(parser, required=True)
    parser.set_defaults(run=run, one_thread=True)


def add_matching_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    """How a file is read and matched, which `serve` must be told as `match` was."""
    add = parser.add_argument
    add(
        "--columns",
        nargs="+",
        action="extend",
        required=required,
        metavar="NAME",
        help="the columns to match, by header or by number from 0",
    )
    add("--sheet", metavar="NAME", help="(default: the first sheet that has the columns)")
    add_table_options(parser)
    add("--model", metavar="DIR", help="a trained model (default: the one shipped)")
    add("--method", choices=("jhstabel", "liege", "prior"), help="(default: jhstabel)")
    add("--device", default="cpu", help="where the model runs: cpu (default) or cuda")
    add("--workers", type=positive, metavar="N", help="for a long table (default: every core)")
    add_kb_columns(parser)


def linker_of(args: argparse.Namespace) -> "Linker":
    from tablelink.kb.resolve import resolve_kb
    from tablelink.pipeline.linker import Linker

    index = resolve_kb(args.kb, catalogue_of(args))
    return Linker(index, args.model, args.method or "jhstabel", args.device)


def constraints_of(args: argparse.Namespace) -> "Constraints":
    from tablelink.model.tables.constraints import Constraints

    return Constraints(tuple(args.require), tuple(args.types))


def command_line(args: argparse.Namespace, *start: str) -> str:
    """A command that reads and matches a file as `args` did."""
    words = ["tablelink", *start, "--kb", args.kb]
    pairs = {"--kb-column": args.kb_columns, "--require": args.require, "--type": args.types}
    for option, given in pairs.items():
        words += [word for pair in given for word in (option, "=".join(pair))]
    for name in ("list_separators", "sheet", "header_rows", "model", "method", "corrections"):
        if (value := getattr(args, name)) is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    from tablelink.common.files import is_stream
    from tablelink.common.outputs import check_result, open_result
    from tablelink.corpus.table import ReadOptions
    from tablelink.sheets import match_file
    from tablelink.sheets.answer_columns import Extras, answers_for
    from tablelink.sheets.splice.table_file import TableFile

    inputs = list(filter(None, [args.file, args.kb, args.corrections]))
    check_result(args.output, inputs)
    file = TableFile.read(args.file, ReadOptions(header_rows=args.header_rows))
    match_file.check_format(file, args.output)
    constraints = constraints_of(args)
    part = match_file.choose_sheet(file, args.sheet, [*args.columns, *constraints.columns])
    linker, table = linker_of(args), part.table
    extras = Extras(args.fields, args.runners_up).checked(linker.index)
    fixes = linker.corrections(args.corrections)
    cols, linked = linker.match_table(table, args.columns, fixes, constraints, args.workers)
    new = answers_for(table, cols, linked.links, linker.index, extras).insertion()
    with open_result(args.output, inputs) as sink:
        note = match_file.write_matched(file, part, new, args.output, sink)

    lines = match_file.summarise(part, cols, linked, fixes)
    lines += [f"Note: {text}" for text in (table.note, note) if text]
    lines.append(f"Wrote {args.output} in {time.monotonic() - started:.1f} s")
    # The output says which columns were matched, if it has a header. But corrections of cells
    # name the input's table.
    is_piped = is_stream(args.output)
    is_known = table.header and not (fixes.by_table or is_piped or args.sheet)
    reviewed = [args.output] if is_known else [args.file, "--columns", *args.columns]
    lines.append(f"Review: {command_line(args, 'serve', *reviewed)}")
    print(*lines, sep="\n", file=sys.stderr if is_piped else sys.stdout)
