"""`tablelink kb build`, `kb fetch`, `kb import`, `kb info` and `kb search`."""

import argparse
import json
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tablelink.common.errors import KbError
from tablelink.kb.editions import language_of, site_of
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.pipeline.commands import (
    Subparsers,
    add_beam_options,
    for_terminal,
    positive,
    runner_of,
)

if TYPE_CHECKING:
    from tablelink.kb.index import Index
    from tablelink.kb.sources.tables.table_reader import Catalogue
    from tablelink.kb.store import Store

_KB_HELP = "an index, or a KB source, which is then indexed and cached"
_DUMPS = "MediaWiki XML, Wikidata JSON, page view or RDF dumps"
_ABSTRACT_SHOWN = 70


def add_parser(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser("kb", help="build, fetch, import and inspect knowledge bases")
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    build = actions.add_parser("build", help="build an index from KB sources and dumps")
    add = build.add_argument
    add(
        "sources", nargs="+", metavar="SOURCE", help=f"KB sources, catalogues, indexes, or {_DUMPS}"
    )
    _add_index_options(build)
    add_kb_columns(build, "--column")
    _add_dump_options(build)
    build.set_defaults(run=run_build)

    fetch = actions.add_parser("fetch", help="download Wikipedia or Wikidata, and build an index")
    add = fetch.add_argument
    add("projects", nargs="+", choices=("wikipedia", "wikidata"), help="both make one merged KB")
    _add_index_options(fetch)
    add("--mirror", metavar="URL", help="a copy of dumps.wikimedia.org, which may be a folder")
    add("--contact", type=_contact, metavar="EMAIL", help="your address, which Wikimedia asks for")
    add("--downloads", type=Path, metavar="DIR", help="keep the dumps here, for the next build")
    add("--dry-run", dest="only_estimate", action="store_true", help="only estimate size and time")
    _add_dump_options(fetch, all_items=False)
    fetch.set_defaults(run=run_fetch)

    imports = actions.add_parser("import", help="write dumps as a KB source, on any Beam runner")
    imports.add_argument("dumps", nargs="+", metavar="DUMP", help=_DUMPS)
    imports.add_argument(
        "--output", required=True, metavar="DIR", help="a new folder, or an import to finish"
    )
    _add_dump_options(imports)
    imports.set_defaults(run=run_import)

    info = actions.add_parser("info", help="show what an index holds")
    info.add_argument("kb", metavar="KB", help=_KB_HELP)
    info.add_argument("--json", action="store_true", help="print JSON")
    add_kb_columns(info)
    info.set_defaults(run=run_info)

    search = actions.add_parser("search", help="show the candidates for a name")
    add = search.add_argument
    add("name", metavar="NAME", help="the name to look up")
    add("--kb", required=True, help=_KB_HELP)
    add("--limit", type=positive, default=10, metavar="N", help="at most N (default: %(default)s)")
    add_kb_columns(search)
    search.set_defaults(run=run_search)


def _add_index_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", required=True, metavar="INDEX", help="a new folder, or an index to replace")
    add("--vectors", help="word vectors: a hub model, a model folder, or a word2vec or GloVe file")
    add(
        "--encoder",
        metavar="MODEL",
        help="the sentence encoder for linking by meaning: a hub model, a folder, or none "
        "(default: an English or a multilingual one, where it helps)",
    )
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where --encoder runs")
    add(
        "--shards",
        type=positive,
        metavar="N",
        help="cut the index into N shards (default: one up to 8 GB, else one for each 4 GB)",
    )


def _add_dump_options(parser: argparse.ArgumentParser, all_items: bool = True) -> None:
    add = parser.add_argument_group("dumps").add_argument
    add(
        "--language",
        action="extend",
        default=[],
        type=lambda text: text.replace(",", " ").split(),
        metavar="CODES",
        help="languages of names, the main one first, as in de,en (default: the wiki's, else en)",
    )
    add("--site", default="", help="the Wikipedia whose titles and page views count, as in dewiki")
    add(
        "--only-with-article",
        action=argparse.BooleanOptionalAction,
        default=not all_items,
        help="leave out Wikidata items that have no article in that Wikipedia"
        f" (default: {'no' if all_items else 'yes'})",
    )
    add(
        "--infoboxes",
        action=argparse.BooleanOptionalAction,
        help="take types, links and values from Wikipedia's infoboxes"
        " (default: yes, unless a dump of Wikidata, DBpedia or YAGO is given too)",
    )
    add(
        "--disambiguation-template",
        action="append",
        default=[],
        metavar="NAME",
        help="another template that marks a disambiguation page; may be repeated",
    )
    add_beam_options(parser)


def _mapping(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if not column.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=NAME, as in title=Product")
    return field.strip().lower(), column


def _contact(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise argparse.ArgumentTypeError("give an email address or a URL, in ASCII")
    return text


def add_kb_columns(parser: argparse.ArgumentParser, option: str = "--kb-column") -> None:
    """Adds the options that `catalogue_of` reads."""
    add = parser.add_argument_group("catalogues").add_argument
    add(
        option,
        dest="kb_columns",
        action="append",
        default=[],
        type=_mapping,
        metavar="FIELD=NAME",
        help="the KB's column for id, title, abstract, aliases, types or popularity; repeatable",
    )
    add("--list-separators", metavar="CHARS", help="what divides aliases and types (default: |;)")


def catalogue_of(args: argparse.Namespace) -> "Catalogue":
    from tablelink.kb.sources.tables.table_reader import Catalogue

    return Catalogue(tuple(args.kb_columns), args.list_separators or Catalogue.list_separators)


def run_build(args: argparse.Namespace) -> None:
    started = time.monotonic()
    from tablelink.kb.store_writer import claim

    with claim(args.output):
        _build(args, args.sources, _import_options(args), catalogue_of(args))
    print(f"Index: {args.output}, in {time.monotonic() - started:.1f} s")


def run_fetch(args: argparse.Namespace) -> None:
    started = time.monotonic()
    if args.contact:
        os.environ["TABLELINK_CONTACT"] = args.contact
    from tablelink.kb.fetch import fetching, wikimedia
    from tablelink.kb.store_writer import claim

    codes, mirror = args.language or ["en"], args.mirror or wikimedia.WIKIMEDIA
    languages = tuple(map(language_of, codes))
    site = args.site or site_of(codes[0])
    folder, keep = args.downloads or fetching.default_folder(args.output), bool(args.downloads)
    runner = runner_of(args)
    runner.check_reachable([str(folder)])
    with claim(args.output):
        snapshots = []
        if "wikipedia" in args.projects:
            begun = fetching.begun_dates(folder, site, keep)
            snapshots.append(wikimedia.newest_wikipedia(mirror, site, begun))
        if "wikidata" in args.projects:
            begun = fetching.begun_dates(folder, "wikidata", keep)
            snapshots.append(wikimedia.newest_wikidata(mirror, begun))
        if args.only_with_article and "wikipedia" not in args.projects:
            wikimedia.check_site(mirror, site, snapshots[0])
        print(fetching.estimate(snapshots, folder, runner.workers, keep), flush=True)
        if args.only_estimate:
            return
        with fetching.downloaded(snapshots, folder, keep) as dumps:
            _build(args, dumps, replace(_import_options(args), languages=languages, site=site))
    print(f"Index: {args.output}, in {time.monotonic() - started:.1f} s")


def _build(
    args: argparse.Namespace,
    sources: list[str],
    options: ImportOptions,
    catalogue: "Catalogue | None" = None,
) -> None:
    from tablelink.kb.building import build_from
    from tablelink.kb.sources.tables.discovery import find_files
    from tablelink.kb.store import Store
    from tablelink.model.tables.jhstabel.encoders.choice import checked_encoder, encode_index

    files = find_files(sources)
    encoder = args.encoder and checked_encoder(args.encoder, args.device)
    # Checking Beam's options imports Beam, which a build from tables alone can do without.
    runner = runner_of(args) if files.dumps or args.beam_args else None
    run = None
    if runner and args.beam_args:
        from tablelink.pipeline.shard_build import check_runner, run_shards

        check_runner(runner, args.output)
        run = partial(run_shards, runner)
    with ExitStack() as stack:
        if files.dumps and runner:
            from tablelink.pipeline.importing import imported_beside

            job = imported_beside(args.output, files.dumps, options, runner)
            folder, counts = stack.enter_context(job)
            _report_import(counts)
            files.tables += find_files([folder]).tables
        choices = args.vectors, args.workers, args.shards, run, encoder
        build_from(files, args.output, catalogue, *choices)
    if encoder:
        encode_index(args.output, args.device)
    _print_info(Store(args.output))


def run_import(args: argparse.Namespace) -> None:
    started = time.monotonic()
    runner = runner_of(args)
    from tablelink.kb.sources.tables.discovery import find_files
    from tablelink.pipeline.importing import import_dumps

    files = find_files(args.dumps)
    if files.tables:
        path = getattr(files.tables[0][1], "path", None) or files.indexes[0].store.path
        raise KbError(f"{path} is not a dump; give it to `kb build`")
    counts = import_dumps(files.dumps, args.output.rstrip("/"), _import_options(args), runner)
    if counts is None:
        print("The job has not run yet; once it has, run this command again to complete the source")
        return
    _report_import(counts)
    print(f"KB source: {args.output}, in {time.monotonic() - started:.1f} s")


def run_info(args: argparse.Namespace) -> None:
    index = _open(args)
    index.store.verify(again=True)
    if args.json:
        print(json.dumps(index.info | {"fingerprint": index.fingerprint}, indent=1))
    else:
        _print_info(index.store)


def run_search(args: argparse.Namespace) -> None:
    from tablelink.kb.lookup.retrieval import search

    found = search(_open(args), args.name).slice(0, args.limit).to_pylist()
    if not found:
        print(f"No candidates for {args.name!r}")
        return
    rows = [["id", "title", "found as", "prior", "match", "abstract"]]
    for row in found:
        names = [row["entity_id"], row["entity_title"], row["name"]]
        abstract = row["abstract"]
        if len(abstract) > _ABSTRACT_SHOWN:
            abstract = f"{abstract[:_ABSTRACT_SHOWN]}…"
        rows.append([*names, f"{row['prior']:.3f}", f"{row['match']:.2f}", abstract])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        print(for_terminal(line).rstrip())


def _open(args: argparse.Namespace) -> "Index":
    from tablelink.kb.index import Index
    from tablelink.kb.resolve import resolve_kb

    return Index.open(resolve_kb(args.kb, catalogue_of(args)))


def _import_options(args: argparse.Namespace) -> ImportOptions:
    return ImportOptions(
        languages=tuple(args.language),
        site=args.site,
        only_with_article=args.only_with_article,
        disambiguation_templates=tuple(args.disambiguation_template),
        infoboxes=args.infoboxes,
    )


def _report_import(counts: Mapping[str, int]) -> None:
    from tablelink.kb.sources.dumps.rows import check_readable

    _print_counts("Read from the dumps", counts)
    check_readable(counts)


def _print_info(store: "Store") -> None:
    info = {**store.info, "bytes": store.size}
    counts = {name: value for name, value in info.items() if isinstance(value, int)}
    _print_counts("In the index", counts)
    if base := info.get("base"):
        print(
            f"The last shard holds additions, with {info['entities'] - base['entities']:,} entities"
        )
    _print_counts("Repaired", info["repairs"])
    if wikis := info.get("wikis"):
        print(f"Imported from: {', '.join(wikis)}")
    print(f"Word vectors: {info['vectors']}")
    if encoder := info.get("encoder"):
        print(f"Sentence encoder: {encoder}")


def _print_counts(heading: str, counts: Mapping[str, int]) -> None:
    if counts:
        print(f"{heading}:")
    for name, count in counts.items():
        print(f"{count:>15,}  {name}")
