"""A whole file as text, for the formats that are not read line by line."""

from tablelink.common.decoding import TextLines
from tablelink.corpus.limits import MAX_PAGE_BYTES, too_large
from tablelink.corpus.table import Stream, encoding_note


def whole_text(stream: Stream) -> tuple[str, dict[str, str]]:
    """The text, and the note on its encoding if that was guessed."""
    lines, size = [], 0
    for line in (decoded := TextLines(stream.file, MAX_PAGE_BYTES, stream.options.encoding)):
        lines.append(line)
        if (size := size + len(line)) > MAX_PAGE_BYTES:
            raise too_large("the file")
    text = "".join(lines)
    return text, encoding_note(decoded.encoding, text.split()) if decoded.is_guess else {}
