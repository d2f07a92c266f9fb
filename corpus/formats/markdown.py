"""Markdown, which is read as the page that it stands for."""

from collections.abc import Iterator

from tablelink.common.files import WEB
from tablelink.corpus.formats.plain_text import whole_text
from tablelink.corpus.table import Page, Stream


def read_markdown(stream: Stream) -> Iterator[Page]:
    from pyromark import Options, html

    text, notes = whole_text(stream)
    options = (
        Options.ENABLE_TABLES
        | Options.ENABLE_FOOTNOTES
        | Options.ENABLE_STRIKETHROUGH
        | Options.ENABLE_YAML_STYLE_METADATA_BLOCKS
    )
    url = stream.path if stream.path.startswith(WEB) else ""
    yield Page(stream.path, url, html(text, options=options), name=stream.name, notes=notes)
