"""`tablelink serve`."""

import argparse
import posixpath
import tempfile
from contextlib import ExitStack
from ipaddress import ip_address
from typing import TYPE_CHECKING

from tablelink.common.errors import InputError
from tablelink.pipeline.commands import Subparsers
from tablelink.pipeline.commands.kb import catalogue_of
from tablelink.pipeline.commands.match import (
    add_matching_options,
    command_line,
    constraints_of,
    default_corrections,
    linker_of,
    open_matching,
)

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

    from tablelink.pipeline.linker import Linker


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "serve",
        help="review a run or a matched file in the browser, and answer OpenRefine",
        description="Serve the review page of a run or a matched file at /, and the "
        "Reconciliation API, which OpenRefine uses, at /reconcile.",
    )
    add = parser.add_argument
    add("path", nargs="?", metavar="RUN", help="the output of `tablelink link` or `match`")
    add("--kb", help="an index or a KB source (default: that of the run or file)")
    add(
        "--corrections",
        metavar="CSV",
        help="where answers are saved (default: with the earlier ones)",
    )
    add(
        "--port",
        type=_port,
        default=8765,
        metavar="N",
        help="the port, 0 for any (default: %(default)s)",
    )
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name for the server, besides localhost and IP addresses",
    )
    add(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="a site whose pages may use /reconcile, such as a hosted OpenRefine",
    )
    add_matching_options(parser)
    parser.set_defaults(run=run, one_thread=True)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def run(args: argparse.Namespace) -> None:
    from tablelink.common.files import split_name
    from tablelink.review.server.app import address_of, create_app, create_server, listen
    from tablelink.review.server.guard import RECONCILE, Access
    from tablelink.review.server.queries import answer_batch
    from tablelink.review.server.reconcile import home_route, reconcile_routes

    if not (args.path or args.kb):
        raise InputError("give a run or a matched file to review, or --kb to serve OpenRefine")
    with listen(args.host, args.port) as listener, ExitStack() as stack:
        address = address_of(listener)
        if args.path:
            routes, linker = _open(args, address, stack)
            print(f"Review: {address}/")
        else:
            linker, routes = linker_of(args), [home_route()]
            # The first query loads the model, which no client should have to wait for.
            answer_batch({"q": linker.index.entity_title[0].as_py()}, linker)
        name = split_name(args.kb.rstrip("/"))[0] or "KB"
        routes = [*reconcile_routes(linker, name, bool(args.closest)), *routes]
        if not ip_address(listener.getsockname()[0]).is_loopback:
            print("There is no login: whoever can reach this port can read and answer")
        print(f"OpenRefine: {address}{RECONCILE}\nStop with Ctrl-C", flush=True)
        access = Access((args.host, *args.allow_host), tuple(args.allow_origin))
        create_server(create_app(routes, access)).run([listener])


def _open(
    args: argparse.Namespace, address: str, stack: ExitStack
) -> tuple[list["BaseRoute"], "Linker"]:
    """The review of a run or a file, and a Linker like the one that made it. Completes `args`."""
    from tablelink.common.files import file_system
    from tablelink.pipeline.linker import Linker
    from tablelink.review.additions.routes import additions_routes
    from tablelink.review.report.given import given_corrections
    from tablelink.review.server.review_routes import review_routes
    from tablelink.runs.finished import run_index
    from tablelink.runs.output.results import open_results

    system, inner = file_system(args.path)
    if system.isfile(inner):
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tablelink-"))
        return _open_file(args, folder)
    if args.columns or args.require or args.types or args.sheet:
        raise InputError("a run is reviewed as it was linked; leave out the options for a file")
    results = open_results(args.path)
    closest = bool(results.manifest["settings"].get("closest"))
    if args.closest not in (None, closest):
        raise InputError("a run is reviewed as it was linked; give --closest to `tablelink link`")
    args.closest = closest
    # Refuses a run without tables, such as one of texts.
    results.pairs()
    index = run_index(results, args.kb, catalogue_of(args))
    paths = results.manifest.get("paths", {})
    args.kb = args.kb or paths["kb"]
    if not (args.method or args.model):
        args.method, args.model = results.manifest["settings"].get("method"), paths.get("model")
    linker = Linker(index.store.path, args.model, args.method or "jhstabel", args.device)
    routes = review_routes(results, linker.index, given_corrections(results, args.corrections))
    if results.folder.exists("populate.json"):
        print(f"Additions: {address}/additions")
    return [*routes, *additions_routes(results, linker.index)], linker


def _open_file(args: argparse.Namespace, folder: str) -> tuple[list["BaseRoute"], "Linker"]:
    from tablelink.review.matched_run import MatchedFile
    from tablelink.review.server.review_routes import review_routes
    from tablelink.runs.output.folder import absolute

    chosen, args.corrections = args.corrections, None
    matching = open_matching(args, args.path)
    linker = linker_of(args)
    file = MatchedFile(matching, linker, constraints_of(args), args.workers)
    links, given = file.open(folder, chosen, args.corrections, default_corrections(args.path))
    args.corrections = given.file.path
    columns = ["--columns", *args.columns] if args.columns else []
    output = posixpath.join(posixpath.dirname(args.path), file.corrected_name)
    entries = {
        "settings": {
            "method": args.method or "jhstabel",
            "require": args.require,
            "types": args.types,
            "closest": bool(args.closest),
        },
        "paths": {"model": args.model and absolute(args.model), "matched": absolute(args.path)},
        "rerun": command_line(args, "match", args.path, *columns, "--output", output),
    }
    results = file.as_run(links, folder, entries)
    return review_routes(results, linker.index, given, file.corrected), linker
