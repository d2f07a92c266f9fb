"""Times the dump importers on one core, each beside a library that only parses the same dump.

    python benchmarks/importers.py

Both sides decompress the same bzip2 file. The MediaWiki and Wikidata samples in TABLELINK_DATA are
small and are repeated, from which neither side gains. The N-Triples are kb-dbpedia's links.
The sample's articles are unusually long, so they are also timed cut to about the usual length.
"""

import bz2
import json
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import mwparserfromhell
import pyarrow.parquet as pq
import pyoxigraph
from lxml import etree

from common import DATA
from tablelink.common.files import open_input
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.tables.discovery import find_files
from tablelink.pipeline.importing import import_dumps
from tablelink.pipeline.runners import Runner


def mediawiki_dump() -> bytes:
    [sample] = DATA.glob("formats/mediawiki-xml/*pages-articles*")
    head, opener, rest = bz2.decompress(sample.read_bytes()).partition(b"<page>")
    pages, closer, _ = (opener + rest).rpartition(b"</mediawiki>")
    return head + 2 * pages + closer


def short_articles() -> bytes:
    """Each lead section, with its infobox, and the next 2,000 bytes."""
    cut = re.compile(rb"(<text[^<>]*>[^<]*?\n==[^<]{2000}[^<\n]*)[^<]*")
    head, opener, rest = cut.sub(rb"\1", mediawiki_dump()).partition(b"<page>")
    pages, closer, _ = (opener + rest).rpartition(b"</mediawiki>")
    return head + 4 * pages + closer


def wikidata_dump() -> bytes:
    [sample] = DATA.glob("formats/wikidata-json/*")
    with open_input(str(sample)) as file:
        items = [line.rstrip(b",") for line in file.read().splitlines()[1:-1]]
    return b"[\n" + b",\n".join(300 * items) + b"\n]\n"


def ntriples_dump() -> bytes:
    links = next(pq.ParquetFile(DATA / "kb-dbpedia/links.parquet").iter_batches(200_000))
    line = "<{0}resource/{1}> <{0}ontology/{3}> <{0}resource/{2}> .\n"
    rows = (map(quote, link.values()) for link in links.to_pylist())
    return "".join(line.format("http://dbpedia.org/", *row) for row in rows).encode()


def parse_wikitext(path: Path) -> None:
    with bz2.open(path) as file:
        for _, text in etree.iterparse(file, tag="{*}text"):
            mwparserfromhell.parse(text.text).filter_wikilinks()


def parse_json(path: Path) -> None:
    with bz2.open(path) as file:
        for line in file:
            if line.startswith(b"{"):
                json.loads(line.rstrip(b",\n"))


def parse_triples(path: Path) -> None:
    with bz2.open(path) as file:
        for _ in pyoxigraph.parse(file, pyoxigraph.RdfFormat.N_TRIPLES):
            pass


def run_import(path: Path) -> dict[str, int]:
    dumps = find_files([str(path)]).dumps
    # Cut in two, to take the path that the units of a large dump take.
    options = ImportOptions(unit_bytes=dumps[0].file.size // 2 + 1)
    return import_dumps(dumps, f"{path}.source", options, Runner.from_flags(workers=1)) or {}


def cpu_seconds(work: Callable[[Path], object], path: Path) -> float:
    started = time.process_time()
    work(path)
    return time.process_time() - started


def main() -> None:
    cases = [
        ("MediaWiki XML", mediawiki_dump, "lxml + mwparserfromhell", parse_wikitext),
        ("MediaWiki XML, cut short", short_articles, "lxml + mwparserfromhell", parse_wikitext),
        ("Wikidata JSON", wikidata_dump, "json.loads", parse_json),
        ("N-Triples", ntriples_dump, "pyoxigraph", parse_triples),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, make, peer_name, peer) in enumerate(cases):
            path, content = Path(folder, f"{number}.bz2"), make()
            path.write_bytes(bz2.compress(content))
            ours, theirs = cpu_seconds(run_import, path), cpu_seconds(peer, path)
            # A finished import is not done again, and gives its counts.
            records = sum(run_import(path).values())
            print(
                f"{name}: {len(content) / 1e6 / ours:.1f} MB and {records / ours:,.0f} records "
                f"per CPU second, {theirs / ours:.2f}× the speed of {peer_name}"
            )


if __name__ == "__main__":
    main()
