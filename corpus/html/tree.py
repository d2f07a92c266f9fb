"""HTML as a tree of lxml elements."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from lxml import etree

from tablelink.common.errors import InputError
from tablelink.corpus.limits import MAX_DEPTH

# An lxml element. Its stubs type tags and attributes as text or bytes; here all are text.
Element: TypeAlias = Any
T = TypeVar("T")

_MISREAD_END = re.compile(rb"</(?=[tTbBhH][rRoOtT])(?i:(tr)>(?=\s*<t[dh][\s>])|(?:body|html)\s*>)")
_XML_NAME = re.compile(r"[a-z][a-z0-9-]*")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def build_tree(html: bytes) -> Element:
    # libxml2 ignores the end of a row that was never opened, and would run such rows together.
    # And it drops all that follows the end of the page, which browsers ignore.
    html = _MISREAD_END.sub(lambda end: b"</tr><tr>" if end[1] else b"", html)
    # Without huge_tree, all that follows 256 unclosed tags is lost.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    root = etree.fromstring(html, parser)
    for fault in parser.error_log.filter_from_fatals():
        if "depth" not in fault.message:
            raise InputError(f"the page cannot be parsed: {fault.message.strip()}")
        deep: Any = _DeepBuilder()
        return etree.fromstring(
            html, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=deep)
        )
    return etree.Element("html") if root is None else root


def build_cut_tree(html: bytes) -> tuple[Element, frozenset[Element]]:
    """The tree up to the last whole tag, and the elements that are still open there."""
    # The comment ends an unfinished one. The script then lands in whatever is open, unseen.
    root = last = build_tree(html[: html.rfind(b">") + 1] + b"<!-- --><script></script>")
    while len(last):
        last = last[-1]
    return root, frozenset(last.iterancestors())


def inherited(
    element: Element, known: dict[Element, T], top: T, step: Callable[[T, Element], T]
) -> T:
    """Folds `step` over an element's ancestors and itself, from the root. `known` is a cache."""
    path = []
    while element is not None and element not in known:
        path.append(element)
        element = element.getparent()
    value = top if element is None else known[element]
    for below in reversed(path):
        known[below] = value = step(value, below)
    return value


class _DeepBuilder:
    """Builds the tree, slowly, for a page that leaves more tags open than libxml2's 2,048."""

    def __init__(self) -> None:
        self._root: Element = etree.Element("html")
        self._open = [self._root]
        self._closed: Element = None
        self._text: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise InputError(f"the page nests its tags deeper than the limit of {MAX_DEPTH:,}")
        self._flush()
        # lxml takes only what XML allows.
        kept = {k: _NOT_XML.sub("", v) for k, v in attributes.items() if _XML_NAME.fullmatch(k)}
        name = tag if _XML_NAME.fullmatch(tag) else "span"
        self._open.append(
            self._root if tag == "html" else etree.SubElement(self._open[-1], name, kept)
        )
        self._closed = None

    def end(self, tag: str) -> None:
        self._flush()
        self._closed = self._open.pop()

    def data(self, text: str) -> None:
        self._text.append(text)

    def close(self) -> Element:
        return self._root

    def _flush(self) -> None:
        text, self._text = _NOT_XML.sub("", "".join(self._text)), []
        if self._closed is None:
            self._open[-1].text = text
        else:
            self._closed.tail = text
