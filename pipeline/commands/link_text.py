"""`tablelink link-text`."""

import argparse
import time
from dataclasses import fields

from tablelink.pipeline.commands import Subparsers, add_job_options, runner_of


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "link-text",
        help="link the names in documents or tweets to a KB",
        description="Link the names in documents or tweets to a KB: a text's `mentions` if it has "
        "that field, else the names found in it.",
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="JSON Lines, plain text, HTML or WARC: files, folders, globs or URLs",
    )
    add("--kb", required=True, help="an index, or a KB source, which is then indexed and cached")
    add("--output", required=True, metavar="DIR", help="a new folder, or that of an earlier run")
    add(
        "--method",
        choices=("linden", "kauri", "prior"),
        default="linden",
        help="linden for documents, kauri for users' posts, or plain lookup (default: %(default)s)",
    )
    add("--model", metavar="DIR", help="a trained model (default: the one shipped)")
    add_job_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    runner = runner_of(args)
    from tablelink.pipeline.job import run_job
    from tablelink.pipeline.link_text import TextSettings, link_text_job
    from tablelink.pipeline.summary import summarise

    runner.check_reachable([*args.inputs, args.kb, args.model])
    settings = TextSettings(**{f.name: getattr(args, f.name) for f in fields(TextSettings)})
    if manifest := run_job(link_text_job(settings), runner):
        print(summarise(manifest, args.output.rstrip("/"), time.monotonic() - started))
