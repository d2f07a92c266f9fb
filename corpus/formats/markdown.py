"""Markdown, which is read as the page that it stands for."""

from collections.abc import Iterator

from tablelink.common.decoding import TextLines
from tablelink.common.files import WEB
from tablelink.corpus.limits import MAX_PAGE_BYTES, too_large
from tablelink.corpus.table import Page, Stream, encoding_note


def read_markdown(stream: Stream) -> Iterator[Page]:
    from pyromark import Options, html

    lines, size = [], 0
    for line in (text := TextLines(stream.file, MAX_PAGE_BYTES, stream.options.encoding)):
        lines.append(line)
        if (size := size + len(line)) > MAX_PAGE_BYTES:
            raise too_large("the page")
    options = (
        Options.ENABLE_TABLES
        | Options.ENABLE_FOOTNOTES
        | Options.ENABLE_STRIKETHROUGH
        | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    )
    url = stream.path if stream.path.startswith(WEB) else ""
    content = html("".join(lines), options=options)
    notes = encoding_note(text.encoding, content.split()) if text.is_guess else {}
    yield Page(stream.path, url, content, name=stream.name, notes=notes)
