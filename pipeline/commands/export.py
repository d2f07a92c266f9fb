"""`tablelink export`."""

import argparse
import re
from datetime import UTC, datetime

from tablelink.common.errors import InputError
from tablelink.pipeline.commands import Subparsers, add_accept_guess, share


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write a run as CSV, Excel, SemTab results, N-Triples or QuickStatements",
        description="Write a finished run's tables with their links, or the facts and new "
        "entities that `populate` found in them, for other tools.",
    )
    add = parser.add_argument
    add("folder", metavar="DIR", help="the output folder of `tablelink link`")
    add(
        "--format",
        choices=("csv", "xlsx", "semtab", "ntriples", "quickstatements"),
        default="csv",
        help="the first two give the tables, the last two the facts (default: %(default)s)",
    )
    add("--output", metavar="FOLDER", help="where the files go (default: DIR/export)")
    add(
        "--min-confidence",
        type=share,
        metavar="CONFIDENCE",
        help="leave out what is less sure (default: 0; for facts, populate's threshold)",
    )
    recent = parser.add_mutually_exclusive_group().add_argument
    recent("--new", action="store_true", help="only what the last `populate` added")
    recent(
        "--since", type=_time, metavar="TIME", help="only what was added after a date or UTC time"
    )
    add(
        "--namespace",
        metavar="IRI",
        help="what goes before ids that are neither IRIs nor Wikidata's; "
        "`dbpedia` for Wikipedia titles with DBpedia's types and properties",
    )
    add(
        "--language",
        type=_language,
        default="en",
        metavar="CODE",
        help="the language of new entities' labels in QuickStatements (default: %(default)s)",
    )
    add_accept_guess(parser)
    parser.set_defaults(run=run)


def _language(text: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z]+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no language code such as en, zh-hans or mul")
    return text


def _time(text: str) -> str:
    try:
        time = datetime.fromisoformat(text)
        return (
            time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat("T", "milliseconds")
        )
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is no date such as 2026-03-01") from None


def run(args: argparse.Namespace) -> None:
    from tablelink.knowledge.iris import Iris
    from tablelink.pipeline.export import ntriples, quickstatements, semtab, spreadsheets
    from tablelink.pipeline.export.populated import LAST_RUN, Additions, open_populated
    from tablelink.runs.output.results import open_results

    since = LAST_RUN if args.new else args.since
    if since and args.format not in ("ntriples", "quickstatements"):
        raise InputError(
            "--new and --since choose additions; give --format ntriples or quickstatements"
        )
    results, least = open_results(args.folder), args.min_confidence
    # Refuses a run without tables, or with a file missing, before anything is written.
    results.pairs()
    # SemTab's files hold none of the user's text.
    if not (args.accept_guess or args.format == "semtab"):
        results.check_encodings()
    folder = args.output.rstrip("/") if args.output else f"{args.folder.rstrip('/')}/export"
    iris = Iris.under(args.namespace) if args.namespace else None

    def additions() -> Additions:
        return Additions(open_populated(results), least, since)

    writers = {
        "csv": lambda: spreadsheets.write_csv(results, folder, least or 0),
        "xlsx": lambda: spreadsheets.write_excel(results, folder, least or 0),
        "semtab": lambda: semtab.write_semtab(results, folder, least or 0, iris),
        "ntriples": lambda: ntriples.write_ntriples(results, folder, additions(), iris),
        "quickstatements": lambda: quickstatements.write_quickstatements(
            results, folder, additions(), args.language
        ),
    }
    print("Wrote", writers[args.format]())
