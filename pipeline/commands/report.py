"""`tablelink report`."""

import argparse

from tablelink.pipeline.commands import Subparsers, positive


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "report",
        help="write an HTML page in which to review and correct a run",
        description="Write one self-contained HTML file that shows a finished run, explains its "
        "links, and lets a reviewer correct them.",
    )
    add = parser.add_argument
    add("folder", metavar="DIR", help="the output folder of `tablelink link`")
    add("--kb", help="an index or a KB source (default: that of the run)")
    add("--output", metavar="FILE.html", help="the file to write (default: DIR/report.html)")
    add(
        "--mentions",
        type=positive,
        default=15_000,
        metavar="N",
        help="show the most doubtful tables, with about this many mentions in all, and every "
        "corrected one (default: %(default)s)",
    )
    add(
        "--entities",
        type=positive,
        default=0,
        metavar="N",
        help="put the names of this many entities, the best known, in the file, so that the "
        "reviewer can search them (default: only the candidates)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tablelink.common.outputs import check_result, open_result
    from tablelink.review.report.mailed import mailed_report
    from tablelink.review.report.page_html import SIGNATURE
    from tablelink.runs.finished import run_index
    from tablelink.runs.output.results import open_results

    results = open_results(args.folder)
    path = args.output or f"{args.folder.rstrip('/')}/report.html"
    check_result(path, signature=SIGNATURE)
    index = run_index(results, args.kb)
    page, left_out = mailed_report(results, index, args.mentions, args.entities)
    with open_result(path, signature=SIGNATURE) as file:
        file.write(page)
    print(f"Report: {path}")
    if left_out:
        print(left_out)
