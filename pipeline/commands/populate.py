"""`tablelink populate`."""

import argparse
import time

from tablelink.pipeline.commands import (
    Subparsers,
    add_accept_guess,
    add_beam_options,
    runner_of,
    share,
)


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "populate",
        help="find column types, relations, facts and new entities in a run's links",
        description="Write columns/, relations/, facts/, new_entities/ and new_aliases/ into a "
        "finished run's folder, the surest of them as a KB source, additions/, and their history, "
        "ledger/.",
    )
    parser.add_argument("folder", metavar="DIR", help="the output folder of `tablelink link`")
    parser.add_argument("--kb", help="an index or a KB source (default: that of the run)")
    parser.add_argument(
        "--threshold",
        type=share,
        default=0.9,
        metavar="CONFIDENCE",
        help="the least confidence of what goes into additions/ (default: %(default)s)",
    )
    parser.add_argument(
        "--reject",
        metavar="FILE",
        help="lines of subject,property,object never to propose, beside those in DIR/rejected.csv",
    )
    add_accept_guess(parser)
    add_beam_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    runner = runner_of(args)
    from tablelink.pipeline.job import run_job
    from tablelink.pipeline.populate import populate_job, summarise
    from tablelink.runs.output.results import open_results

    runner.check_reachable([args.folder, args.kb])
    results = open_results(args.folder)
    job = populate_job(results, args.kb, args.threshold, args.reject)
    if not args.accept_guess:
        results.check_encodings()
    if manifest := run_job(job, runner):
        print(summarise(manifest, args.folder.rstrip("/"), time.monotonic() - started))
