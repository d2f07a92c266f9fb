"""Tables that a site repeats around its content: consent notices, calendars, widgets and teasers.

They are told by their markup and their shape, in any language. The names of classes below are
those that site builders use everywhere.
"""

import re
from functools import lru_cache
from itertools import chain

from tablelink.corpus.html.tree import Element, inherited
from tablelink.corpus.table import Table

_OVERLAY, _MARGIN = "overlay", "margin"
_CONTENT = ("main", "article", "h1")
_ROLES = {"dialog": _OVERLAY, "alertdialog": _OVERLAY, "complementary": _MARGIN}
_TAGS = {"dialog": _OVERLAY, "aside": _MARGIN}
_OVERLAY_NAME = re.compile(r"cookie|consent|gdpr|(?<![a-z])cmp(?:lz|box|[-_](?:ui|banner))")
_MARGIN_NAME = re.compile(
    r"(?<!\S)(?:widget|(?:(?:left|right|main)[-_]?)?sidebar(?:[-_]?\w+)?)(?!\S)"
)
# Such as _ga, wp-settings_1 and PHPSESSID.
_COOKIE_NAME = re.compile(
    r"(?<![\w/.=@])(?:_+[a-zA-Z]\w*|[a-zA-Z][\w-]*_\w+|\w*SESS(?:ION)?ID)(?![\w/@])"
)
_DAY = re.compile(r"\d{1,2}(?!\d)")
_COUNT = re.compile(r"[-+]?\d[\d.,]{0,6}")
_HEADLINE_WORDS = 6


def is_boilerplate(element: Element, table: Table, places: dict[Element, frozenset[str]]) -> bool:
    """`places` remembers what is known of the page's elements."""
    place = _place(element, places)
    if _OVERLAY in place or _is_calendar(table) or _lists_cookies(table):
        return True
    rows = table.rows
    if table.header:
        return False
    # In a sidebar, standings and key-value facts are data. Latest comments and offers are not.
    if _MARGIN in place and not table.across and not _has_numbers(rows):
        return True
    return _lists_headlines(table, rows)


def _place(element: Element, known: dict[Element, frozenset[str]]) -> frozenset[str]:
    """What an element and those around it say that they are."""
    return inherited(element, known, frozenset[str](), lambda above, own: above | {_kind(own)})


def _kind(element: Element) -> str:
    if kind := _TAGS.get(element.tag) or _ROLES.get(element.get("role")):
        return kind
    if element.get("aria-modal") == "true":
        return _OVERLAY
    if element.get("id") == "sidebar":
        return _MARGIN
    kind = _named_kind(element.get("id", ""), element.get("class", ""))
    # A page's wrapper may say that it has a sidebar, and a recipe that it is for cookies.
    if (
        kind
        and next(chain(element.iter(*_CONTENT), element.iterancestors(*_CONTENT)), None) is None
    ):
        return kind
    return ""


@lru_cache(maxsize=4096)
def _named_kind(id: str, classes: str) -> str:
    names = f"{id} {classes}".lower()
    return (
        _OVERLAY if _OVERLAY_NAME.search(names) else _MARGIN if _MARGIN_NAME.search(names) else ""
    )


def _is_calendar(table: Table) -> bool:
    """Whether the days of a month run through seven columns, after any column of weeks."""
    if len(table.grid[0]) not in (7, 8) or not 4 <= len(table.grid) <= 12:
        return False
    days = [day for row in table.grid for cell in row[-7:] if (day := _DAY.match(cell))]
    # A schedule, with something to say of most days, is data.
    if 3 * sum(day[0] == day.string for day in days) < 2 * len(days):
        return False
    return " ".join(map(str, range(1, 29))) in " ".join(str(int(day[0])) for day in days)


def _lists_cookies(table: Table) -> bool:
    """Whether a table has the word "cookie", which most languages borrow, and a cookie's name."""
    text = "\n".join(chain(*table.grid[:12], [table.section, table.caption]))
    return "cookie" in text.lower() and _COOKIE_NAME.search(text) is not None


def _has_numbers(rows: list[list[str]]) -> bool:
    """Whether some column is all plain counts, such as ranks or points, and not times."""
    columns = zip(*rows, strict=True)
    return len(rows) > 2 and any(all(map(_COUNT.fullmatch, column)) for column in columns)


def _lists_headlines(table: Table, rows: list[list[str]]) -> bool:
    """Whether nearly all of a table's text is in links, and it is one row or a sentence in each."""
    linked = sum(end - start for _, _, start, end, _ in table.anchors)
    if linked < 0.8 * sum(len(cell) for row in rows for cell in set(row)):
        return False
    longest = dict.fromkeys(table.body, 0)
    for row, col, start, end, _ in table.anchors:
        longest[row] = max(longest.get(row, 0), len(table.grid[row][col][start:end].split()))
    return len(table.grid) == 1 or 2 * sum(n >= _HEADLINE_WORDS for n in longest.values()) > len(
        longest
    )
