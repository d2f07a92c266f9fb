"""An HTML list as a table of one column."""

from tablelink.corpus.html.document import Document
from tablelink.corpus.html.grid import unmark_cells
from tablelink.corpus.html.menus import has_headers, reads_as_menu
from tablelink.corpus.html.tree import Element
from tablelink.corpus.html.visible_text import CELL, Gatherer, tidy
from tablelink.corpus.shape import square
from tablelink.corpus.table import Table


def read_list(element: Element, document: Document) -> Table | None:
    """A row for each <li>, or None for a menu, a single item, or a list in a data cell."""
    items = element.findall("li")
    if items and items[-1] in document.unclosed:
        items.pop()
    if len(items) < 2 or _is_in_data_cell(element):
        return None
    # A list inside an item is a table of its own.
    text = Gatherer(leave_out=("ul", "ol"))
    for item in items:
        text.add(item)
        text.pieces.append(CELL)
    texts = tidy("".join(text.pieces)).split(CELL)[:-1]
    table = Table()
    unmark_cells(texts, [(row, 0) for row in range(len(texts))], text.hrefs, document, table)
    table.grid = square([[item] for item in texts])
    table.body = [row for row, item in enumerate(texts) if item]
    within_page = sum(href.startswith("#") for href in text.hrefs)
    if not table.body or within_page >= len(items) or reads_as_menu(texts):
        return None
    return table


def _is_in_data_cell(element: Element) -> bool:
    """Whether the list's items are already read as the lines of a cell."""
    table = next(element.iterancestors("table"), None)
    return table is not None and has_headers(table)
