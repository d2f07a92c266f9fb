"""Parsing an HTML page, and what belongs to the page as a whole."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urljoin

from w3lib.encoding import html_to_unicode

from tablelink.common.errors import InputError
from tablelink.corpus.html.tree import Element, build_cut_tree, build_tree
from tablelink.corpus.limits import MAX_DEPTH, MAX_LABEL, MAX_PAGE_BYTES, MAX_TAGS, too_large
from tablelink.corpus.table import Page

ARIA_ROW = re.compile(rb"""role=["']?row""")
# A prime, so that the sample does not fall in step with a repeated tag.
_STRIDE = 61
_PAGE_END = re.compile(rb"</(?:body|html)", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    root: Element
    title: str
    base: str
    # What the base puts before "//x", "/x" and "./x". urljoin would take a fifth of the time.
    scheme: str
    site: str
    folder: str
    # Of a page that was cut short, the elements that it ends in.
    unclosed: frozenset[Element]
    has_aria_rows: bool

    def resolve(self, href: str) -> str:
        """The absolute URL that a link leads to, or "" if it leads to no other page."""
        if href[0] == "/" and "/." not in href:
            return (self.scheme if href.startswith("//") else self.site) + href
        if href.startswith(("https://", "http://")):
            return href
        if href.startswith(("#", "javascript:", "mailto:", "tel:", "data:")):
            return ""
        if href.startswith("./") and "/." not in href:
            return self.folder + href[2:]
        return _join(self.base, href.strip())


def may_hold(page: Page, patterns: Iterable[re.Pattern[bytes]]) -> bool:
    """False for a sound page that surely lacks the markup. This is far quicker than parsing."""
    content = page.content
    if isinstance(content, str):
        content = content.encode(errors="replace")
    # Zeros are UTF-16's or a binary file's.
    if not isinstance(content, bytes) or b"\0" in content[:1024]:
        return True
    if any(pattern.search(content) for pattern in patterns):
        return True
    # One that is past a limit is rejected all the same. A sample rules most pages out.
    has_many_tags = 2 * _STRIDE * content[::_STRIDE].count(b"<") > MAX_DEPTH
    return len(content) > MAX_PAGE_BYTES or (
        has_many_tags and content.count(b"<") - 2 * content.count(b"</") > MAX_DEPTH
    )


def _as_utf8(page: Page) -> bytes:
    content = page.content
    if not isinstance(content, str | bytes):
        raise InputError(f"the page is {type(content).__name__}, not HTML as text or bytes")
    if len(content) > MAX_PAGE_BYTES:
        raise too_large("the page")
    if isinstance(content, str):
        return content.encode(errors="replace")
    # Browsers, which w3lib follows, no longer read UTF-32.
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return content.decode("utf-32", "replace").encode(errors="replace")
    encoding, text = html_to_unicode(page.content_type, content)
    if encoding == "utf-8" and "\ufffd" not in text:
        return content.removeprefix(codecs.BOM_UTF8)
    return text.encode(errors="replace")


def parse(page: Page) -> Document:
    html = _as_utf8(page) or b" "
    if b"\0" in html[:1024] and b"<" not in html[:4]:
        raise InputError("the page is binary data, not HTML")
    if len(html) > MAX_TAGS and html.count(b"<") - html.count(b"</") > MAX_TAGS:
        raise InputError(f"the page has more than the limit of {MAX_TAGS:,} tags; split it")
    is_cut = _lacks_end(html) if page.is_cut is None else page.is_cut
    root, unclosed = build_cut_tree(html) if is_cut else (build_tree(html), frozenset())
    base = page.url
    # A saved page may say where it came from.
    for path in ["head/link[@rel='canonical'][@href]"] * (not base) + ["head/base[@href]"]:
        if (declared := root.find(path)) is not None:
            base = _join(base, declared.get("href").strip())
    title = page.title or root.findtext("head/title") or ""
    scheme, site = _join(base, "//x")[:-3], _join(base, "/")[:-1]
    title, folder = " ".join(title.split())[:MAX_LABEL], _join(base, "./x")[:-1]
    return Document(root, title, base, scheme, site, folder, unclosed, bool(ARIA_ROW.search(html)))


def _lacks_end(html: bytes) -> bool:
    """Whether no </body> or </html> follows the last tag that may be part of a table."""
    return not _PAGE_END.search(html, max(html.rfind(b"<t"), html.rfind(b"<T"), 0))


def _join(base: str, href: str) -> str:
    try:
        return urljoin(base, href)
    except ValueError:
        return ""
