"""Reading a unit's tables or texts into blocks."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any

import pyarrow as pa

from tablelink.common.errors import InputError, TablelinkError
from tablelink.common.files import InputFile, printable
from tablelink.common.mapped import mapped_if_large
from tablelink.common.retries import retry, retry_items
from tablelink.corpus import table
from tablelink.corpus.formats import running_text
from tablelink.corpus.formats.running_text import Text, page_text, passages, read_texts
from tablelink.corpus.html.page import page_tables
from tablelink.corpus.readers import Unopened, read_items
from tablelink.corpus.table import Page, PageRead, ReadOptions, Reject, Skipped, Table, joined_notes
from tablelink.runs.blocks import (
    CUT_PAGES,
    DAMAGED,
    GUESSED_ENCODINGS,
    HEADERS,
    SKIPPED,
    UNOPENED,
    Block,
    Counts,
)
from tablelink.runs.output.folder import Folder
from tablelink.runs.output.receipts import rows_by_input
from tablelink.runs.output.run import rejects_table
from tablelink.runs.splitting import is_striped, stripe
from tablelink.runs.units import Piece, Unit

# About 4,000 mentions.
BLOCK_CELLS = 12_000
# How many characters cost as much as a cell does, in a table and in running text.
_TABLE_CHARACTERS, _TEXT_CHARACTERS = 500, 25
_READ_COUNTS = ("pages", "documents", "records", CUT_PAGES, DAMAGED, GUESSED_ENCODINGS, SKIPPED)

# An input's path, something found in it, and the counts that this adds to.
Found = tuple[str, object, Mapping[str, int]]


@dataclass(frozen=True)
class Corpus:
    """How to read one kind of row, tables or texts, into the block's part of that name."""

    part: str
    # From a path, a span and a name, the file's items, with its pages still unparsed.
    read: Callable[..., Iterator[Any]]
    # An item's rows and whatever else it holds.
    parse: Callable[[Any], Iterable[Any]]
    to_arrow: Callable[[list[Any]], pa.Table]
    from_arrow: Callable[[pa.Table], Iterable[Any]]


def table_corpus(options: ReadOptions) -> Corpus:
    read, parse = partial(read_items, options=options), partial(_tables_of, options=options)
    return Corpus("tables", read, parse, table.to_arrow, partial(table.from_arrow, pack=True))


def text_corpus(options: ReadOptions) -> Corpus:
    read = partial(read_texts, options=options)
    return Corpus("texts", read, _texts_of, running_text.to_arrow, _texts_from_arrow)


def read_unit(unit: Unit, corpus: Corpus, folder: Folder | None = None) -> Iterator[Block]:
    """Blocks with the corpus's part and `rejects`. `folder` holds the unit's stored pieces."""

    def found() -> Iterator[Found]:
        for unit_id, pieces in groupby(unit.pieces, lambda piece: piece.stored):
            if unit_id and folder:
                yield from _read_stored(folder, unit_id, pieces, corpus)
            else:
                yield from chain.from_iterable(_read_piece(piece, corpus) for piece in pieces)

    return pack(unit, corpus, found())


def as_page(element: object) -> Page | Reject:
    """An element of a user's own source."""
    match element:
        case Page():
            return element
        case (str() as url, str() | bytes() as content):
            return Page(url, url, content)
        case (url, content):
            got = f"({type(url).__name__}, {type(content).__name__})"
            return Reject(str(url), str(url), f"a page must be a URL and its HTML, not {got}")
    raise InputError(f"ExtractTables got a {type(element).__name__}; give it (url, html) pairs")


def read_pages(pages: Iterable[Page | Reject], corpus: Corpus) -> Iterator[Block]:
    """The blocks of a new unit, in which each URL stands for an input file."""
    ordered = sorted(pages, key=lambda page: page.source)
    pieces = dict.fromkeys(Piece.of(InputFile(page.source, 0, "")) for page in ordered)
    found = chain.from_iterable(_parse(page.source, page, corpus) for page in ordered)
    return pack(Unit(uuid.uuid4().hex, tuple(pieces)), corpus, found)


def pack(unit: Unit, corpus: Corpus, found: Iterable[Found]) -> Iterator[Block]:
    items: list[object] = []
    counts: Counts = {}
    size = 0

    def block(last: bool) -> Block:
        read = [item for item in items if isinstance(item, Table | Text)]
        rows = corpus.to_arrow(read)
        rejects = rejects_table(item for item in items if isinstance(item, Reject))
        notes = [f"{item.source}: {note}" for item in read if (note := joined_notes(item.notes))]
        items.clear()
        read.clear()
        parts = {corpus.part: mapped_if_large(rows), "rejects": rejects}
        return Block(unit, parts, counts, last=last).with_notes(HEADERS, notes)

    for path, item, tally in found:
        cells = _cells(item)
        if size and size + cells > BLOCK_CELLS:
            yield block(last=False)
            counts, size = {}, 0
        items.append(item)
        size += cells
        own = counts.setdefault(path, {})
        for name, count in tally.items():
            own[name] = own.get(name, 0) + count
    # Frees a long table's Python objects before it is linked.
    item = None
    yield block(last=True)


def _parse(path: str, item: Any, corpus: Corpus) -> Iterator[Found]:
    for found in _or_reject(partial(corpus.parse, item), item.source):
        yield path, found, dict.fromkeys(_count_names(found, isinstance(item, Page)), 1)


def _read_piece(piece: Piece, corpus: Corpus) -> Iterator[Found]:
    def read() -> Iterator[Any]:
        if piece.span and is_striped(piece.path):
            return stripe(corpus.read(piece.path, None, piece.name), piece)
        return corpus.read(piece.path, piece.span, piece.name)

    item = None
    for item in _or_reject(partial(retry_items, read, f"read {piece.path}"), piece.path):
        yield from _parse(piece.path, item, corpus)
    # A text format cannot show that it was cut, but its last record is then broken.
    if isinstance(item, Reject) and not item.damaged:
        yield piece.path, None, {DAMAGED: 1}


def _read_stored(
    folder: Folder, unit_id: str, pieces: Iterable[Piece], corpus: Corpus
) -> Iterator[Found]:
    read = partial(rows_by_input, folder, unit_id, [corpus.part, "rejects"])
    stored = retry(read, f"read {folder.url}")
    for path in (piece.path for piece in pieces if piece.path in stored):
        counts, parts = stored[path]
        yield path, None, {name: n for name, n in counts.items() if name.startswith(_READ_COUNTS)}
        for batch in parts[corpus.part].to_batches(100):
            for row in corpus.from_arrow(pa.table(batch)):
                yield path, row, {corpus.part: 1}
        for reject in parts["rejects"].to_pylist() if "rejects" in parts else ():
            yield path, Reject(reject["source"], reject["url"], reject["reason"]), {"rejects": 1}


def _or_reject(items: Callable[[], Iterable[Any]], source: str) -> Iterator[Any]:
    """An input that trips a parser in a way that no reader foresaw is a reject like any other."""
    try:
        yield from items()
    except (TablelinkError, MemoryError):
        raise
    except Exception as error:
        yield Reject(
            printable(source), "", f"it cannot be read ({error!a:.200}); please report this"
        )


def _count_names(item: object, is_from_page: bool) -> list[str]:
    """A record is what stands alone in its file: a page, a document, or a table with data."""
    match item:
        case Table():
            is_record = bool(item.body) and not is_from_page
            return ["tables", *["records"] * is_record, *_doubts(item.notes)]
        case Text():
            return (
                ["texts"]
                if item.offset
                else ["texts", "documents", "records", *_doubts(item.notes)]
            )
        case PageRead():
            return ["pages", "records"]
        case Skipped():
            return [SKIPPED + item.reason]
        case Unopened():
            return ["rejects", DAMAGED, UNOPENED]
        case Reject(damaged=True):
            return ["rejects", DAMAGED, *[CUT_PAGES] * is_from_page]
        case Reject():
            return ["rejects"]
    return []


def _doubts(notes: dict[str, str]) -> list[str]:
    return ["close_calls"] * any(notes.values()) + [GUESSED_ENCODINGS] * ("encoding" in notes)


def _cells(item: object) -> int:
    if isinstance(item, Table):
        if len(item.grid) > BLOCK_CELLS:
            return len(item.grid)
        characters = sum(map(len, chain.from_iterable(item.grid)))
        return 1 + sum(map(len, item.grid)) + characters // _TABLE_CHARACTERS
    return 1 + len(item.text) // _TEXT_CHARACTERS if isinstance(item, Text) else 1


def _tables_of(item: object, options: ReadOptions) -> Iterable[object]:
    return page_tables(item, options) if isinstance(item, Page) else [item]


def _texts_of(item: object) -> Iterable[object]:
    item = page_text(item) if isinstance(item, Page) else item
    return passages(item) if isinstance(item, Text) else [item]


def _texts_from_arrow(texts: pa.Table) -> list[Text]:
    return [Text(**row) for row in texts.to_pylist()]
