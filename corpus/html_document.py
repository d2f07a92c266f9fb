"""Parsing an HTML page, and what belongs to the page as a whole."""

import codecs
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import html_to_unicode

from tablelink.corpus.errors import InputError
from tablelink.corpus.limits import MAX_PAGE_BYTES, too_large
from tablelink.corpus.table import Page

# An lxml element. Its stubs type tags and attributes as text or bytes; here all are text.
Element: TypeAlias = Any

_MENU_TAGS = frozenset({"nav", "footer", "menu"})
_MENU_ROLES = frozenset({"navigation", "menu", "menubar", "tablist", "contentinfo", "banner"})
_MENU_NAME = re.compile(
    r"(?:^|\s)(?:(?:(?:main|top|site|side|sub|left|page|vertical)[-_]?)?nav(?:bar|box|igation)?"
    r"|(?:main|top|site|side|sub|nav|dropdown)[-_]?menu|menu(?:bar)?|navbox-\S+|breadcrumbs?"
    r"|pagination|pager|toc(?:title)?|(?:site[-_]?)?footer|catlinks|references|reflist|[atoc]mbox"
    r"|mbox-small\S*)(?:\s|$)",
    re.IGNORECASE,
)
_MENU_ITEM = re.compile(
    r"home|(?:about|contact)(?: us)?|(?:log|sign) ?(?:in|up|out)|register|search|help|faq|blog"
    r"|privacy(?: policy)?|terms(?: of \w+)?|site ?map|next|previous",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Document:
    root: Element
    title: str
    base: str
    # What the base puts before "//x", "/x" and "./x". urljoin would take a fifth of the time.
    scheme: str
    site: str
    folder: str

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


def parse(page: Page) -> Document:
    content = page.content
    if len(content) > MAX_PAGE_BYTES:
        raise too_large("the page")
    if isinstance(content, bytes):
        # Browsers, which w3lib follows, no longer read UTF-32.
        wide = content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
        text = content.decode("utf-32", "replace") if wide else None
        content = text or html_to_unicode(page.content_type, content)[1]
    if "\0" in content[:1024] and "<" not in content[:4]:
        raise InputError("the page is binary data, not HTML")
    # Without huge_tree, all that follows 256 unclosed tags is lost.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    root: Element = etree.fromstring(content.encode(errors="replace") or b" ", parser)
    for fault in parser.error_log.filter_from_fatals():
        if "depth" in fault.message:
            raise InputError("the page nests its elements deeper than the limit of 2,048")
        raise InputError(f"the page cannot be parsed: {fault.message.strip()}")
    if root is None:
        root = etree.Element("html")
    base = page.url
    # A saved page may say where it came from.
    for path in ["head/link[@rel='canonical'][@href]"] * (not base) + ["head/base[@href]"]:
        if (declared := root.find(path)) is not None:
            base = _join(base, declared.get("href").strip())
    title = page.title or root.findtext("head/title") or ""
    scheme, site = _join(base, "//x")[:-3], _join(base, "/")[:-1]
    return Document(root, " ".join(title.split()), base, scheme, site, _join(base, "./x")[:-1])


def has_headers(table: Element) -> bool:
    """Whether a table's own rows hold a <th>."""
    return any(table.find(path) is not None for path in ("tr/th", "*/tr/th"))


def reads_as_menu(items: list[str]) -> bool:
    """Whether a quarter of the items are such as "Home" and "Contact us"."""
    words = {item.lower() for item in items[:40] if _MENU_ITEM.fullmatch(item)}
    return len(words) > 1 and 4 * len(words) >= len(items)


def is_menu(element: Element) -> bool:
    """Whether an element says that it is navigation, or other furniture around the content."""
    tag = element.tag
    if tag in _MENU_TAGS:
        return True
    if tag in ("body", "html"):
        return False
    for name, value in element.items():
        if (
            value in _MENU_ROLES
            if name == "role"
            else name in ("class", "id") and _names_menu(value)
        ):
            return True
    return False


@lru_cache(maxsize=4096)
def _names_menu(names: str) -> bool:
    return _MENU_NAME.search(names) is not None


def _join(base: str, href: str) -> str:
    try:
        return urljoin(base, href)
    except ValueError:
        return ""
