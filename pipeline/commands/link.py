"""`tablelink link`."""

import argparse
import time
from dataclasses import fields

from tablelink.pipeline.commands import Subparsers, add_job_options, runner_of


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "link",
        help="link the cells of tables to a KB",
        description="Link the cells of tables to a KB. Run again into the same folder, it links "
        "only what is new, changed or unfinished.",
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="HTML, WARC, JSON Lines, CSV, Excel or Parquet: files, folders, globs or URLs",
    )
    add("--kb", required=True, help="an index, or a KB source, which is then indexed and cached")
    add("--output", required=True, metavar="DIR", help="a new folder, or that of an earlier run")
    add("--targets", metavar="CSV", help="link only these cells: table_id,row,col[,mention]")
    add("--corrections", metavar="CSV", help="answers to keep: table_id,row,col,mention,entity")
    add("--model", metavar="DIR", help="a trained model (default: the one shipped)")
    add(
        "--method",
        choices=("jhstabel", "liege", "prior"),
        default="jhstabel",
        help="the linking method (default: %(default)s)",
    )
    add("--lists", action="store_true", help="also link HTML lists, as tables of one column")
    add("--device", default="cpu", help="where the model runs: cpu (default) or cuda")
    add_job_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    runner = runner_of(args)
    from tablelink.pipeline.job import run_job
    from tablelink.pipeline.link import LinkSettings, link_job
    from tablelink.pipeline.summary import summarise

    runner.check_reachable([*args.inputs, args.kb, args.model, args.targets, args.corrections])
    settings = LinkSettings(**{f.name: getattr(args, f.name) for f in fields(LinkSettings)})
    if manifest := run_job(link_job(settings), runner):
        print(summarise(manifest, args.output.rstrip("/"), time.monotonic() - started))
