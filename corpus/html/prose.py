"""The running text of an HTML page, without its tables and menus."""

from dataclasses import dataclass, replace

from tablelink.corpus.html.document import parse
from tablelink.corpus.html.menus import has_headers, is_menu
from tablelink.corpus.html.tree import Element
from tablelink.corpus.html.visible_text import Gatherer, tidy, unmark
from tablelink.corpus.table import Page

_FURNITURE = ("aside", "button", "label")
_CONTAINERS = ("div", "footer", "menu", "nav", "ol", "section", "table", "ul", *_FURNITURE)
_PARAGRAPH_CHARACTERS = 200


@dataclass(frozen=True)
class Prose:
    title: str
    # A line for each paragraph, heading or list item.
    text: str
    # The start, end and absolute URL of each hyperlink.
    anchors: list[tuple[int, int, str]]


def read_prose(page: Page) -> Prose:
    """Raises InputError if the page is past a limit."""
    # Running text often stops without an end tag, so its end shows no cut.
    document = parse(replace(page, is_cut=bool(page.is_cut)))
    main = next(document.root.iter("main"), document.root)
    for element in reversed(list(main.iter(*_CONTAINERS))):
        if element.tag in _FURNITURE or is_menu(element) or _is_data_table(element):
            element.clear(keep_tail=True)
    # What tables are left lay out the page, so their cells are read as paragraphs.
    for element in list(main.iter("table")):
        element.tag = "div"
    gatherer = Gatherer()
    gatherer.add(main)
    lines, anchors, position = [], [], 0
    text, breaks, spans = unmark(tidy("".join(gatherer.pieces)))
    for (start, end), href in zip(spans, gatherer.hrefs, strict=False):
        if start < end and (url := document.resolve(href)):
            anchors.append((start, end, url))
    for at in (*breaks, len(text)):
        lines.append(text[position:at])
        position = at + 1
    return Prose(document.title, "\n".join(lines), anchors)


def _is_data_table(element: Element) -> bool:
    """Whether it is a table with headers or with no paragraph. Inner tables are already judged."""
    if element.tag != "table":
        return False
    if has_headers(element):
        return True
    return not any(
        len("".join(cell.itertext())) > _PARAGRAPH_CHARACTERS for cell in element.iter("td")
    )
