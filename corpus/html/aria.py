"""Tables made of other elements, which say what they are by ARIA roles."""

from tablelink.corpus.html.tree import Element, inherited

_TABLES = ("table", "grid", "treegrid")
_TAGS = {
    "rowgroup": "tbody",
    "row": "tr",
    "cell": "td",
    "gridcell": "td",
    "columnheader": "th",
    "rowheader": "th",
    "caption": "caption",
}
_NATIVE = ("table", "thead", "tfoot", *_TAGS.values())


def retag_tables(root: Element) -> set[Element]:
    """Gives such tables and their parts the tags of HTML's own, and returns the tables."""
    tables: set[Element] = set()
    # For each element that was looked at, the table that it lies in.
    within: dict[Element, Element] = {}
    for element in root.xpath("descendant::*[@role]"):
        if element.tag in _NATIVE or not (tag := _TAGS.get(element.get("role"))):
            continue
        table = _table_around(element, within)
        if table is None or (table.tag in _NATIVE and table not in tables):
            continue
        element.tag = tag
        for name in ("rowspan", "colspan"):
            if (span := element.get(f"aria-{name}", "")).isdecimal():
                element.set(name, span)
        if tag == "tr":
            table.tag = "table"
            tables.add(table)
    return tables


def _table_around(element: Element, within: dict[Element, Element]) -> Element:
    def nearest(above: Element, own: Element) -> Element:
        return own if own.tag == "table" or own.get("role") in _TABLES else above

    return inherited(element, within, None, nearest)
