"""Telling navigation and other furniture from the content of a page."""

import re
from functools import lru_cache
from itertools import islice

from tablelink.corpus.html.tree import Element
from tablelink.corpus.table import Table

_MENU_TAGS = frozenset({"nav", "footer", "menu"})
_MENU_ROLES = frozenset({"navigation", "menu", "menubar", "tablist", "contentinfo", "banner"})
_MENU_NAME = re.compile(
    r"(?:^|\s)(?:(?:(?:main|top|site|side|sub|left|page|vertical)[-_]?)?nav(?:bar|box|igation)?"
    r"|(?:main|top|site|side|sub|nav|dropdown)[-_]?menu|menu(?:bar)?|navbox-\S+|breadcrumbs?"
    r"|pagination|pager|toc(?:title)?|(?:site[-_]?)?footer|catlinks|references|reflist|persondata|[atoc]mbox"
    r"|mbox-small\S*)(?:\s|$)",
    re.IGNORECASE,
)
_FRONT_PAGE = re.compile(r"(?:https?://[^/]+)?(?:/(?:[a-z]{2}/)?(?:index\.\w+)?)?")
_MENU_CHARACTERS = 30
_MENU_ITEM = re.compile(
    r"home|(?:about|contact)(?: us)?|(?:log|sign) ?(?:in|up|out)|register|search|help|faq|blog"
    r"|privacy(?: policy)?|terms(?: of \w+)?|site ?map|next|previous",
    re.IGNORECASE,
)


def has_headers(table: Element) -> bool:
    """Whether one of a table's first rows has a <th>."""
    rows = islice(table.iter("tr"), 3)
    return any(
        row.find("th") is not None and next(row.iterancestors("table")) is table for row in rows
    )


def reads_as_menu(items: list[str]) -> bool:
    """Whether a quarter of the items are such as "Home" and "Contact us"."""
    words = {item.lower() for item in items[:40] if _MENU_ITEM.fullmatch(item)}
    return len(words) > 1 and 4 * len(words) >= len(items)


def links_as_menu(table: Table) -> bool:
    """Whether each cell is a short link within one site, and one leads to its front page."""
    cells = [cell for row in table.rows for cell in row if cell]
    if len(table.anchors) < len(cells) or any(len(cell) > _MENU_CHARACTERS for cell in cells):
        return False
    urls = {anchor[-1] for anchor in table.anchors}
    sites = {url.split("/")[2] if "//" in url[:8] else "" for url in urls}
    return len(urls) > 1 and len(sites) == 1 and any(map(_FRONT_PAGE.fullmatch, urls))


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
