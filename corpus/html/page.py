"""The tables of an HTML page, with their captions and sections."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count

from tablelink.common.errors import InputError
from tablelink.common.files import WEB
from tablelink.corpus.html.aria import retag_tables
from tablelink.corpus.html.boilerplate import is_boilerplate
from tablelink.corpus.html.document import ARIA_ROW, Document, may_hold, parse
from tablelink.corpus.html.grid import read_grid, read_menu_grid
from tablelink.corpus.html.layout import is_layout
from tablelink.corpus.html.lists import read_list
from tablelink.corpus.html.menus import is_menu
from tablelink.corpus.html.table_cells import drop_open_row
from tablelink.corpus.html.tree import Element, inherited
from tablelink.corpus.html.visible_text import label_text
from tablelink.corpus.limits import MAX_CELLS, MAX_LABEL, MAX_TABLE_CHARACTERS, read_limited
from tablelink.corpus.table import Page, PageRead, ReadOptions, Reject, Skipped, Stream, Table

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LISTS = ("ul", "ol")
_TABLE = (re.compile(rb"<[tT][aA][bB][lL][eE]"), ARIA_ROW)
_TABLE_OR_LIST = (re.compile(rb"<(?:table|[uo]l)", re.IGNORECASE), ARIA_ROW)
_MAX_REJECTED = 10


def read_html(stream: Stream) -> Iterator[Page]:
    url = stream.path if stream.path.startswith(WEB) else ""
    content = read_limited(stream.file, "the page")
    yield Page(stream.path, url, content, name=stream.name, is_cut=None)


def read_page(
    content: bytes | str,
    url: str = "",
    source: str = "",
    options: ReadOptions | None = None,
) -> Iterator[Table | Reject | Skipped | PageRead]:
    """The tables of a page in memory."""
    return page_tables(Page(source or url, url, content), options or ReadOptions())


def page_tables(page: Page, options: ReadOptions) -> Iterator[Table | Reject | Skipped | PageRead]:
    try:
        if not may_hold(page, _TABLE_OR_LIST if options.lists else _TABLE):
            yield PageRead(page.source, page.url)
            return
        document = parse(page)
    except InputError as error:
        yield Reject(page.source, page.url, str(error))
        return
    yield PageRead(page.source, page.url)
    title = document.title or next(map(label_text, document.root.iter("h1")), "")
    menus: dict[Element, bool] = {}
    places: dict[Element, frozenset[str]] = {}
    cells = characters = rejected = 0
    found = _find(document, options)
    if cut := [element for _, element, _ in found if element in document.unclosed]:
        yield _cut_notice(page)
    for element in cut:
        if element.tag == "table":
            drop_open_row(element, document.unclosed)
    for name, element, section in found:
        table_id = f"{page.url or page.name or page.source}#{name}"
        is_list = element.tag != "table"
        in_menu = _in_menu(element, menus) and (is_list or not _has_header_row(element))
        if in_menu and (is_list or not options.layout):
            continue
        try:
            read = read_list if is_list else read_grid
            table = read_menu_grid(element) if in_menu else read(element, document)
        except InputError as error:
            rejected += 1
            yield Reject(page.source, page.url, f"table {table_id}: {error}")
            table = None
        if table is not None:
            cells += sum(map(len, table.grid))
            characters += sum(len(table.grid[r][c]) * h * w for r, c, h, w in table.spans)
        # The limits hold for a page too, or many tables at a limit would take hours.
        if cells > MAX_CELLS or characters > MAX_TABLE_CHARACTERS or rejected == _MAX_REJECTED:
            reason = f"the tables from {table_id} on: together they pass the limits of one page"
            yield Reject(page.source, page.url, reason)
            return
        if table is None:
            continue
        table.caption = _caption(element) or table.caption or section
        table.source, table.url, table.table_id = page.source, page.url, table_id
        table.title, table.section, table.date = title, section, page.date
        table.notes |= page.notes
        table.layout = in_menu or (not is_list and is_layout(element, table))
        table.layout = table.layout or is_boilerplate(element, table, places)
        if not table.layout or (options.layout and not is_list):
            yield table


def _caption(table: Element) -> str:
    if (caption := next(table.iterchildren("caption"), None)) is not None:
        return label_text(caption)
    return " ".join(table.get("aria-label", "").split())[:MAX_LABEL] if table.get("role") else ""


def _cut_notice(page: Page) -> Reject | Skipped:
    """Crawlers cut long pages on purpose, whereas a saved page that is cut can be fetched again."""
    if page.is_cut:
        return Skipped(page.source, "end of a table that the crawler cut short")
    reason = "the page ends inside a table or list, whose rest is not read; fetch it again"
    return Reject(page.source, page.url, reason, damaged=True)


def _find(document: Document, options: ReadOptions) -> list[tuple[str, Element, str]]:
    """Each table or list, with the end of its id and the headings above it."""
    found = []
    headings: list[Element] = []
    text_of, section = cache(label_text), None
    tables = lists = 0
    # These are numbered after the page's <table>s, so that they change no other table's id.
    retagged = retag_tables(document.root) if document.has_aria_rows else set()
    later = count(sum(1 for _ in document.root.iter("table")) - len(retagged) if retagged else 0)
    for element in document.root.iter("table", *_HEADINGS, *(_LISTS if options.lists else ())):
        tag = element.tag
        if tag in _HEADINGS:
            if not is_menu(element.getparent()):
                headings = [*(above for above in headings if above.tag < tag), element]
                section = None
            continue
        if element in retagged:
            name = str(next(later))
        elif tag == "table":
            name, tables = str(tables), tables + 1
        else:
            name, lists = f"list-{lists}", lists + 1
        if section is None:
            # An <h1> is the page's title, and says something new only where it stands alone.
            path = [above for above in headings if above.tag != "h1"] or headings
            section = " -- ".join(filter(None, map(text_of, path)))
        found.append((name, element, section))
    return found


def _in_menu(element: Element, known: dict[Element, bool]) -> bool:
    """Whether an element is or lies in a menu. `known` holds the ancestors asked before."""
    return inherited(element, known, False, lambda inside, own: inside or is_menu(own))


def _has_header_row(table: Element) -> bool:
    """Whether a table starts with column headers, and so holds data whatever lies around it."""
    first = next(table.iter("tr"), ())
    return len(first) > 1 and all(cell.tag == "th" for cell in first)
