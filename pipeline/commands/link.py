"""`tablelink link` and `tablelink link-text`."""

import argparse
import time
from dataclasses import fields

from tablelink.pipeline.commands import (
    Subparsers,
    add_beam_options,
    add_encoding,
    add_table_options,
    runner_of,
    share,
)
from tablelink.pipeline.commands.kb import add_kb_columns, catalogue_of

_AGAIN = "Run again into the same folder, it links only what is new, changed or unfinished."


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "link",
        help="link the cells of tables to a KB",
        description=f"Link the cells of tables to a KB. {_AGAIN}",
    )
    _add_job_options(parser, "HTML, WARC, Markdown, JSON Lines, CSV, Excel or Parquet")
    add = parser.add_argument
    add(
        "--columns",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="link only these columns, each cell whole: headers, or numbers from 0",
    )
    add_table_options(parser)
    add("--targets", metavar="CSV", help="link only these cells: table_id,row,col[,mention]")
    add("--corrections", metavar="CSV", help="answers to keep: [table_id,row,col,]mention,entity")
    add(
        "--method",
        choices=("jhstabel", "liege", "prior"),
        default="jhstabel",
        help="prior takes the commonest entity of the exact name (default: %(default)s)",
    )
    add("--lists", action="store_true", help="also link HTML lists, as tables of one column")
    add("--device", default="cpu", help="where the model runs: cpu (default) or cuda")
    add(
        "--join",
        choices=("auto", "local", "shuffle"),
        default="auto",
        help="whether each worker holds the whole index, or one shard at a time "
        "(default: the whole, if it fits)",
    )
    parser.set_defaults(run=run, texts=False, closest=False)

    parser = subparsers.add_parser(
        "link-text",
        help="link the names in documents or tweets to a KB",
        description="Link the names in documents or tweets to a KB: a text's `mentions` if it has "
        f"that field, else the names found in it. {_AGAIN}",
    )
    _add_job_options(parser, "JSON Lines, plain text, HTML or WARC")
    parser.add_argument(
        "--method",
        choices=("linden", "kauri", "prior"),
        default="linden",
        help="linden for documents, kauri for users' posts, or plain lookup (default: %(default)s)",
    )
    add_encoding(parser)
    parser.set_defaults(run=run, texts=True)


def _add_job_options(parser: argparse.ArgumentParser, formats: str) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help=f"{formats}: files, folders, globs or URLs")
    add("--kb", required=True, help="an index, or a KB source, which is then indexed and cached")
    add("--output", required=True, metavar="DIR", help="a new folder, or that of an earlier run")
    add("--model", metavar="DIR", help="a trained model (default: the one shipped)")
    add(
        "--relink",
        choices=("all", "new"),
        default="all",
        help="what to link when the index or the model has changed (default: %(default)s)",
    )
    add(
        "--missing",
        choices=("keep", "retire"),
        help="what to do with the records of earlier inputs that this run lacks "
        "(default: retire them if they were plainly deleted, else stop)",
    )
    add(
        "--max-rejects",
        type=share,
        metavar="SHARE",
        help="fail if more of the input than this, from 0 to 1, is rejected "
        "(default: 0.1, once there are over 20 rejects)",
    )
    add_kb_columns(parser)
    add_beam_options(parser)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    runner = runner_of(args)
    from tablelink.model.tables.constraints import Constraints
    from tablelink.pipeline.job import run_job
    from tablelink.pipeline.link import LinkSettings, link_job, link_text_job
    from tablelink.pipeline.summary import summarise
    from tablelink.runs.empty_columns import empty_columns
    from tablelink.runs.output.results import Results

    given = {f.name: getattr(args, f.name) for f in fields(LinkSettings) if f.name in args}
    settings = LinkSettings(**given, catalogue=catalogue_of(args))
    files = [settings.kb, settings.model, settings.targets, settings.corrections]
    runner.check_reachable([*settings.inputs, *files])
    job = link_text_job(settings) if args.texts else link_job(settings, runner)
    if manifest := run_job(job, runner):
        results, [kb, *_] = Results(job.output.folder, manifest), job.resources
        constraints = Constraints(tuple(settings.require), tuple(settings.types), settings.closest)
        empty = [] if args.texts else empty_columns(results, kb.get(), constraints)
        print(summarise(manifest, args.output.rstrip("/"), time.monotonic() - started, empty))
