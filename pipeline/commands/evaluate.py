"""`tablelink evaluate`."""

import argparse
import json

from tablelink.common.errors import InputError
from tablelink.pipeline.commands import Subparsers


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score a run or a matched file against labels",
        description="Score a run or a matched file against labels, and print the figures as JSON.",
    )
    add = parser.add_argument
    add("labels", metavar="LABELS", help="table_id,row,col,mention,entity; or labelled texts")
    add("links", metavar="RUN", help="the output of link, link-text or match")
    add("--found", action="store_true", help="the run found its own mentions: precision and recall")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import pyarrow as pa

    from tablelink.common.files import file_system
    from tablelink.model.evaluation import evaluate
    from tablelink.runs.output.results import open_results, read_records
    from tablelink.sheets.held_answers import evaluate_matched

    system, inner = file_system(args.links)
    if not system.isfile(inner):
        links = pa.concat_tables(map(read_records, open_results(args.links).files("links")))
        figures = evaluate(args.labels, links, args.found)
    elif args.found:
        raise InputError("`match` takes each cell whole and finds no mentions; leave out --found")
    else:
        figures = evaluate_matched(args.labels, args.links)
    rounded = {name: figure and round(figure, 4) for name, figure in figures.items()}
    print(json.dumps(rounded, indent=1))
