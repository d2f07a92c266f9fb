"""The formats that hold running text: JSON Lines, plain text, and the prose of pages."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from tablelink.common.errors import InputError
from tablelink.common.files import split_name
from tablelink.common.streams import Span
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.json_lines import fields_of, read_values
from tablelink.corpus.formats.json_tables import enterprise_page
from tablelink.corpus.formats.plain_text import whole_text
from tablelink.corpus.formats.warc import read_warc
from tablelink.corpus.html.page import read_html
from tablelink.corpus.html.prose import read_prose
from tablelink.corpus.readers import Readers, read_with
from tablelink.corpus.table import Page, ReadOptions, Reject, Skipped, Stream

# A longer document is linked in passages of at most this many characters, which bounds memory.
PASSAGE = 100_000
MAX_MENTION_CHARACTERS = 1000

TEXTS = pa.schema(
    [
        ("source", pa.string()),
        ("url", pa.string()),
        ("doc_id", pa.string()),
        ("user", pa.string()),
        ("text", pa.string()),
        # The mentions to link, in order and within `text`; null if they are to be found.
        ("spans", pa.list_(pa.list_(pa.int32(), 2))),
        # Where `text` starts in its document.
        ("offset", pa.int32()),
    ]
)


@dataclass(frozen=True, slots=True)
class Text:
    """One row of TEXTS. `user` is empty if the author is unknown."""

    source: str = ""
    url: str = ""
    doc_id: str = ""
    user: str = ""
    text: str = ""
    spans: Sequence[tuple[int, int]] | None = None
    offset: int = 0
    # As a table's.
    notes: dict[str, str] = field(default_factory=dict, compare=False)


Item = Text | Page | Reject | Skipped


def read_plain(stream: Stream) -> Iterator[Text]:
    text, notes = whole_text(stream)
    if "\0" in text:
        raise InputError("not text; save it as UTF-8")
    yield Text(stream.path, doc_id=stream.name, text=text, notes=notes)


def read_json(stream: Stream) -> Iterator[Item]:
    for item in read_values(stream):
        if isinstance(item, Reject):
            yield item
            continue
        source, value = item
        record, notes = fields_of(value), stream.take_notes()
        try:
            if "article_body" in record:
                yield enterprise_page(record, source)
            elif "text" not in record and split_name(stream.path)[1] == ".json":
                yield Skipped(source, "JSON that is not a text")
            else:
                yield replace(text_of(record, source), notes=notes)
        except InputError as error:
            yield Reject(source, cell_text(record.get("url")), str(error))


READERS: Readers[Any] = {
    (".html", ".htm", ".xhtml", ".shtml"): read_html,
    (".warc",): read_warc,
    (".json", ".jsonl", ".ndjson"): read_json,
    (".txt", ".text", ".md"): read_plain,
}


def read_texts(
    path: str, span: Span = None, name: str = "", options: ReadOptions | None = None
) -> Iterator[Item]:
    """The texts of a file, with its pages still unparsed. Bad content comes as Rejects."""
    return read_with(READERS, path, span, name, options)


def page_text(page: Page) -> Text | Reject:
    try:
        text = read_prose(page).text
    except InputError as error:
        return Reject(page.source, page.url, str(error))
    return Text(page.source, page.url, page.url or page.name or page.source, text=text)


def text_of(record: dict[str, Any], source: str) -> Text:
    text, user, mentions = (record.get(key) for key in ("text", "user", "mentions"))
    if not isinstance(text, str):
        raise InputError('not a text: give an object with "id" and a string as "text"')
    # Twitter's own exports describe the author in an object.
    if isinstance(user, dict):
        user = user.get("id") or user.get("screen_name")
    if mentions is not None and not isinstance(mentions, list):
        raise InputError('"mentions" must be a list of objects with "start" and "end"')
    spans = None if mentions is None else sorted({span_of(mention, text) for mention in mentions})
    if spans and sum(end - start for start, end in spans) > 10 * len(text):
        raise InputError("the mentions cover the text more than 10 times over; give fewer")
    url, doc_id = cell_text(record.get("url")), cell_text(record.get("id"))
    return Text(source, url, doc_id or source, cell_text(user), text, spans)


def span_of(mention: Any, text: str) -> tuple[int, int]:
    fields = fields_of(mention)
    places = fields.get("start"), fields.get("end")
    whole = [int(at) for at in places if isinstance(at, int | float) and at % 1 == 0]
    if len(whole) < 2:
        raise InputError('each mention must be an object with whole numbers as "start" and "end"')
    start, end = whole
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"the mention from {start} to {end} is empty or outside the text of {len(text)} "
            "characters; count code points from 0"
        )
    if end - start > MAX_MENTION_CHARACTERS:
        raise InputError(f"the mention at {start} is over {MAX_MENTION_CHARACTERS:,} characters")
    return start, end


def passages(whole: Text) -> Iterator[Text]:
    """A text in pieces of at most about PASSAGE characters, cut between lines where it can be."""
    text, spans, start, first = whole.text, whole.spans or (), 0, 0
    if len(text) <= PASSAGE:
        yield whole
        return
    while start < len(text):
        stop = start + PASSAGE
        if stop < len(text):
            cuts = (text.rfind(mark, start + PASSAGE // 2, stop) + 1 for mark in ("\n", ". ", " "))
            stop = next(filter(None, cuts), stop)
        last = bisect_left(spans, (stop, 0))
        own = [(begin - start, end - start) for begin, end in spans[first:last]]
        # A given mention is never cut.
        piece = text[start : start + max([stop - start, *(end for _, end in own)])]
        given, notes = None if whole.spans is None else own, {} if start else whole.notes
        yield replace(whole, text=piece, spans=given, offset=start, notes=notes)
        start, first = stop, last


def to_arrow(texts: Sequence[Text]) -> pa.Table:
    return pa.table({name: [getattr(t, name) for t in texts] for name in TEXTS.names}, schema=TEXTS)
