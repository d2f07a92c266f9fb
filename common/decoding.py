"""Bytes as text: in the encoding that the user names, or else the one that they seem to have."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

from tablelink.common.errors import InputError
from tablelink.common.streams import rejoined

# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SAMPLE_BYTES = 1 << 20
_SAMPLE_LINES = 5000
# A byte order mark of UTF-16 or UTF-32, or their zeros between the first letters.
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|.{0,40}(?:[^\0]\0{1,3}){3}", re.DOTALL)
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")
_UNDECODED = re.compile("[\udc80-\udcff]")


def encoding_of(content: bytes) -> str:
    """Guessed from the first lines that are not plain ASCII, since only those hold evidence."""
    if _is_plain(content):
        return "utf-8"
    sample = content[:_SAMPLE_BYTES]
    # Lines cannot be found byte by byte in UTF-16.
    if not (is_wide := _WIDE.match(sample)):
        lines = (line for line in io.BytesIO(content) if not _is_plain(line))
        sample = b"".join(islice(lines, _SAMPLE_LINES)).replace(b"\0", b"")[:_SAMPLE_BYTES]
    runs = _NOT_ASCII.findall(sample)
    # Text in a code page is seldom valid UTF-8 by chance, so this is UTF-8 even with stray bytes.
    if runs and not is_wide and 2 * sum(map(_is_utf8, runs)) >= len(runs):
        return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=_SAMPLE_BYTES,
        prefer_superset=True,
    )
    # A few accented letters fit many code pages, of which the Western one is by far the commonest.
    priors = {"Windows-1252": 1.2 + 3 / (sum(map(len, runs)) or 1), "cp1258": 0.5}
    best = max(guesses, key=lambda g: g["confidence"] * priors.get(g["encoding"] or "", 1))
    return best["encoding"] or "utf-8"


class TextLines:
    """A stream's lines with their ends. A line longer than `limit` is cut up.

    A byte order mark overrules `encoding`. The attributes are settled once the lines are read.
    """

    def __init__(self, file: IO[bytes], limit: int, encoding: str | None = None) -> None:
        self._file, self._limit, self._head = file, limit, file.read(4)
        self.mark = next((mark for mark in _MARKS if self._head.startswith(mark)), b"")
        # These two codecs would strip or add a byte order mark, which `mark` already keeps.
        given = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}.get(encoding or "", encoding)
        self._known = _MARKS.get(self.mark, given)
        self.encoding = self._known or "utf-8"

    @property
    def is_guess(self) -> bool:
        """Whether the text may not be what was written. Only code pages are in doubt."""
        return not (self._known or self.encoding.lower().startswith("utf"))

    def __iter__(self) -> Iterator[str]:
        try:
            for number, line in enumerate(self._lines(), 1):
                if not line.isascii() and (found := _UNDECODED.search(line)):
                    near = line[max(found.start() - 20, 0) : found.end() + 20].strip()
                    advice = "" if self.encoding == "utf-8" else ", or name another encoding"
                    raise InputError(
                        f"line {number} is not in {self.encoding.upper()}, in which the rest is "
                        f"read: {_UNDECODED.sub('�', near)!r}; correct it{advice}"
                    )
                yield line
        except UnicodeError as error:
            raise InputError(f"it is not text in {self.encoding}; save it as UTF-8") from error

    def _lines(self) -> Iterator[str]:
        file, limit, head = self._file, self._limit, self._head.removeprefix(self.mark)
        if not self._known:
            head += file.read(_SAMPLE_BYTES) + file.readline(limit)
            while _is_plain(head) and head.endswith(b"\n"):
                yield from iter(partial(io.StringIO(head.decode(), newline="").readline, limit), "")
                head = file.read(_SAMPLE_BYTES) + file.readline(limit)
            head += file.read(_SAMPLE_BYTES)
            self.encoding = encoding_of(head)
        text = io.TextIOWrapper(rejoined(head, file), self.encoding, "surrogateescape", newline="")
        yield from iter(partial(text.readline, limit), "")


def _is_plain(content: bytes) -> bool:
    # Zeros are UTF-16's, and escapes are ISO 2022's.
    return content.isascii() and b"\0" not in content and b"\x1b" not in content


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
