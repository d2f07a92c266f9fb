"""Parsing a dump a byte range at a time.

No range needs another's rows, so nothing is shuffled: ids are joined when the source is read.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from tablelink.common.errors import KbError
from tablelink.common.files import open_input
from tablelink.kb.editions import language_of, site_of
from tablelink.kb.sources.dumps import kinds, mediawiki, rdf
from tablelink.kb.sources.dumps.byte_ranges import Span, can_split, read_runs
from tablelink.kb.sources.dumps.kinds import Dump, Records, Stream, read_head
from tablelink.kb.sources.dumps.options import ImportOptions
from tablelink.kb.sources.dumps.rows import Rows

_MOST_SPANS = 2000
_ENCYCLOPEDIA = re.compile(rb"wikidata\.org/|dbpedia\.org/ontology/|yago-knowledge\.org/")


def settle_options(dumps: Sequence[Dump], options: ImportOptions) -> ImportOptions:
    """Fills in the defaults: the languages and the site from a MediaWiki dump if there is one."""
    wikis = [dump.file.path for dump in dumps if dump.kind == kinds.MEDIAWIKI]
    sites = [mediawiki.read_site(read_head(path)) for path in wikis]
    names = sorted({site.name for site in sites} - {""})
    if len(names) > 1:
        raise KbError(
            f"the dumps are of {' and '.join(names)}, where one title can mean two things; "
            "give one edition, and a Wikidata dump with --language for names in other languages"
        )
    languages = options.languages or tuple(site.language for site in sites if site.language)[:1]
    site = options.site or (names[0] if names else site_of(languages[0] if languages else "en"))
    languages = tuple(map(language_of, languages or ("en",)))
    infoboxes = not any(map(_has_facts, dumps)) if options.infoboxes is None else options.infoboxes
    return replace(options, languages=languages, site=site, infoboxes=infoboxes)


def _has_facts(dump: Dump) -> bool:
    """Infoboxes would repeat these facts under other names, which `populate` might then choose."""
    if dump.kind in (kinds.MEDIAWIKI, kinds.PAGE_VIEWS):
        return False
    return dump.kind == kinds.WIKIDATA or bool(_ENCYCLOPEDIA.search(read_head(dump.file.path)))


def most_spans(dump: Dump, size: int, options: ImportOptions) -> int:
    """Into how many ranges so many bytes of a dump can well be cut."""
    path = dump.file.path
    if size <= options.unit_bytes or not can_split(path, head := read_head(path)):
        return 1
    by_lines = dump.kind == kinds.TURTLE and rdf.has_triple_a_line(head)
    if not (by_lines or isinstance(dump.kind, Records)):
        return 1
    return min(ceil(size / options.unit_bytes), _MOST_SPANS)


def parse_span(dump: Dump, span: Span | None, options: ImportOptions) -> Iterator[Rows]:
    path = dump.file.path
    kind = kinds.TURTLE_LINES if span and dump.kind == kinds.TURTLE else dump.kind
    try:
        if isinstance(kind, Stream):
            with open_input(path) as file:
                yield from kind.parse(file, options)
        else:
            head = read_head(path)
            for run in read_runs(path, span, kind.opener):
                yield kind.parse(run, head, options)
    except SyntaxError as error:
        where = f" after byte {span[0]:,}" if span else ""
        raise KbError(
            f"{path} is not valid {kind.name}{where}: {error.msg}; mend it or fetch it again"
        ) from error
