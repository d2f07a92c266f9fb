"""`tablelink match`."""

import argparse
import posixpath
import shlex
import sys
import time
from typing import TYPE_CHECKING

from tablelink.common.errors import InputError
from tablelink.pipeline.commands import Subparsers, add_table_options, for_terminal, positive
from tablelink.pipeline.commands.kb import add_kb_columns, catalogue_of

if TYPE_CHECKING:
    from tablelink.model.tables.constraints import Constraints
    from tablelink.pipeline.linker import Linker
    from tablelink.sheets.match_file import Matching

# The options that a matched file records.
_RECORDED = (
    "kb",
    "kb_columns",
    "list_separators",
    "require",
    "types",
    "closest",
    "header_rows",
    "encoding",
    "model",
    "method",
    "corrections",
)
_REPEATED = {"kb_columns": "--kb-column", "require": "--require", "types": "--type"}


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "match",
        help="add a KB's ids beside columns of a spreadsheet",
        description="Give a CSV, Excel or Parquet file back with the id, title and confidence of "
        "each cell's entity in the named columns. The other columns are evidence. A file that "
        "`match` wrote needs only --output: it is matched as before, and its answers are replaced.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV, Excel or Parquet file")
    add("--kb", help="an index, or a catalogue, which is then indexed and cached")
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
    add_matching_options(parser)
    parser.set_defaults(run=run, one_thread=True)


def add_matching_options(parser: argparse.ArgumentParser) -> None:
    """How a file is read and matched."""
    add = parser.add_argument
    add(
        "--columns",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the columns to match, by header or by number from 0",
    )
    add("--sheet", metavar="NAME", help="one sheet (default: all visible ones with the columns)")
    add_table_options(parser)
    add("--model", metavar="DIR", help="a trained model (default: the one shipped)")
    add(
        "--method",
        choices=("jhstabel", "liege", "prior"),
        help="the linking method (default: jhstabel)",
    )
    add("--device", default="cpu", help="where the model runs: cpu (default) or cuda")
    add(
        "--workers",
        type=positive,
        metavar="N",
        help="processes for a long table (default: every core)",
    )
    add_kb_columns(parser)


def linker_of(args: argparse.Namespace) -> "Linker":
    from tablelink.kb.resolve import resolve_kb
    from tablelink.pipeline.linker import Linker

    index = resolve_kb(args.kb, catalogue_of(args))
    return Linker(index, args.model, args.method or "jhstabel", args.device)


def constraints_of(args: argparse.Namespace) -> "Constraints":
    from tablelink.model.tables.constraints import Constraints

    return Constraints(tuple(args.require), tuple(args.types), bool(args.closest))


def default_corrections(path: str) -> str:
    """Where `serve` saves the answers for a file that was matched without corrections."""
    from tablelink.common.files import split_name

    return posixpath.join(posixpath.dirname(path), f"{split_name(path)[0]}.corrections.csv")


def open_matching(args: argparse.Namespace, path: str) -> "Matching":
    """Reads a file to match. If `match` wrote it, its recorded options fill in `args`."""
    from tablelink.common.files import file_system
    from tablelink.corpus.table import ReadOptions
    from tablelink.sheets.match_file import Matching
    from tablelink.sheets.recipe import Recipe

    recipe = Recipe.of(path)
    for name in _RECORDED:
        if recipe and name in recipe.options and getattr(args, name) in (None, []):
            value = recipe.options[name]
            setattr(args, name, list(map(tuple, value)) if name in _REPEATED else value)
    options = ReadOptions(header_rows=args.header_rows, encoding=args.encoding)
    evidence = constraints_of(args).columns
    matching = Matching.open(path, options, args.sheet, args.columns or [], evidence, recipe)
    if not args.kb:
        raise InputError(f"{path} has no record of a KB to match it with; give one as --kb")
    if not args.corrections and any(target.earlier for target in matching.targets):
        system, inner = file_system(default_corrections(path))
        args.corrections = default_corrections(path) if system.exists(inner) else None
    return matching


def command_line(args: argparse.Namespace, *start: str) -> str:
    """A command that reads and matches a file as `args` did."""
    return shlex.join(["tablelink", *start, *_options(args, ("sheet", *_RECORDED))])


def _options(args: argparse.Namespace, names: "tuple[str, ...]") -> list[str]:
    words = []
    for name in names:
        if name in _REPEATED:
            words += [w for pair in getattr(args, name) for w in (_REPEATED[name], "=".join(pair))]
        elif isinstance(value := getattr(args, name), bool):
            words.append(f"--{'' if value else 'no-'}{name}")
        elif value is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return words


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    from dataclasses import replace

    from tablelink.common.files import is_stream
    from tablelink.common.outputs import check_result
    from tablelink.sheets.answer_columns import Extras
    from tablelink.sheets.recipe import Recipe

    check_result(args.output, filter(None, [args.file, args.kb, args.corrections]))
    lacking = tuple(name for name in _RECORDED if getattr(args, name) in (None, []))
    matching = open_matching(args, args.file)
    matching.check_output(args.output)
    linker = linker_of(args)
    extras = Extras(args.fields, args.runners_up).checked(linker.index)
    matching, fixes = replace(matching, extras=extras), linker.corrections(args.corrections)
    linked = matching.link(linker, fixes, constraints_of(args), args.workers)
    inputs = list(filter(None, [args.file, args.kb, args.corrections]))
    recipe = Recipe({name: getattr(args, name) for name in _RECORDED})
    written = matching.save(linked.links, linker.index, args.output, inputs, recipe)

    lines = [*matching.summary(linked, fixes, linker.index, constraints_of(args)), *written]
    if recalled := _options(args, lacking):
        lines.append(f"Kept from the earlier match: {shlex.join(recalled)}")
    lines.append(f"Wrote {args.output} in {time.monotonic() - started:.1f} s")
    if is_piped := is_stream(args.output):
        columns = ["--columns", *args.columns] if args.columns else []
        lines.append(f"Review: {command_line(args, 'serve', args.file, *columns)}")
    else:
        lines.append(f"Review: {shlex.join(['tablelink', 'serve', args.output])}")
    print(*map(for_terminal, lines), sep="\n", file=sys.stderr if is_piped else sys.stdout)
