"""Tables that only arrange a page, told by their markup and their shape."""

from itertools import chain

from lxml import etree

from tablelink.corpus.html.menus import links_as_menu, reads_as_menu
from tablelink.corpus.html.tree import Element
from tablelink.corpus.html.visible_text import alternative_text, is_inset
from tablelink.corpus.table import Table

_PROSE_CHARACTERS = 600
_MAX_LAYOUT_ROWS = 300
_HAS_SPACERS = etree.XPath("count((tr|tbody/tr)/td/img[@width=1 or @height=1]) > 2")


def is_layout(element: Element, table: Table) -> bool:
    if not table.body or element.get("role") in ("presentation", "none"):
        return True
    is_bare = (
        len(table.grid) <= _MAX_LAYOUT_ROWS and next(element.iter("th", "thead"), None) is None
    )
    if is_bare and (_is_spaced_out(element, table) or _is_mostly_icons(element, table)):
        return True
    if table.header or table.across:
        return False
    if len(table.body) < 2 or (
        next(element.iterancestors("td"), None) is not None and is_inset(element)
    ):
        return True
    cells = [cell for row in table.rows for cell in row if cell]
    if reads_as_menu(cells) or links_as_menu(table):
        return True
    controls = sum(1 for _ in element.iter("input", "select", "textarea"))
    # A quotation between two large marks is laid out in four slots.
    if sum(any(map(str.isalnum, cell)) for cell in cells[:40]) < 3 or 2 * controls >= len(cells):
        return True
    return len(table.body) < 5 and (
        max(map(len, cells)) > _PROSE_CHARACTERS
        or not all(map(is_inset, element.iterdescendants("table")))
    )


def _is_spaced_out(element: Element, table: Table) -> bool:
    """Whether transparent pixels or empty columns place a few texts on the page.

    Tournament brackets and route maps have empty columns too, but many short texts.
    """
    texts = set(chain.from_iterable(table.grid)) - {""}
    slots = len(table.grid) * len(table.grid[0])
    if len(texts) < 3:
        return sum(not any(column) for column in zip(*table.grid, strict=True)) > 1
    return 4 * len(texts) < slots and bool(table.spans) and bool(_HAS_SPACERS(element))


def _is_mostly_icons(element: Element, table: Table) -> bool:
    """Whether most of the words are images' alternative texts, such as "Next" and "Avatar"."""
    alternatives = set(map(alternative_text, element.iter("img"))) - {""}
    if not alternatives:
        return False
    worded = [cell for row in table.rows for cell in row if any(map(str.isalpha, cell))]
    shown = "".join(element.itertext())
    icons = {text for text in alternatives if text not in shown}
    if 2 * sum(cell in icons for cell in worded) <= len(worded):
        return False
    # Ticks beside a column of names are data, and so are flags beside scores.
    columns = (set(column) - {""} for column in zip(*table.rows, strict=True))
    return not any(len(texts) > 2 and texts.isdisjoint(icons) for texts in columns)
