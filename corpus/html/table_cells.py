"""The rows and cells of an HTML table, in document order, however its tags are nested."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from lxml import etree

from tablelink.corpus.html.tree import Element
from tablelink.corpus.html.visible_text import (
    CELL,
    Gatherer,
)
from tablelink.corpus.limits import MAX_COLSPAN, MAX_ROWSPAN

_GROUPS = ("thead", "tbody", "tfoot")
CELL_TAGS = ("td", "th")
_NOT_ROWS = ("caption", "colgroup", "col", "script", "style", "template")
_DIGITS = re.compile(r"\s*\+?(\d{1,9})", re.ASCII)


@dataclass
class Cells:
    """A table's cells in document order, before they are laid out."""

    text: Gatherer
    rows: list[Element] = field(default_factory=list)
    # For each row, the number of cells up to its end, and the row at which its group ends.
    ends: list[int] = field(default_factory=list)
    group_ends: list[int] = field(default_factory=list)
    # By a cell's number.
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    images: dict[int, Element] = field(default_factory=dict)
    th: set[int] = field(default_factory=set)


def _row_groups(table: Element) -> tuple[list[list[Element]], bool]:
    """The rows of each <thead>, <tbody> and <tfoot>, and whether anything else is among them."""
    groups: list[list[Element]] = [[]]
    stray = False
    for child in table[:]:
        tag = child.tag
        if tag == "tr":
            groups[-1].append(child)
        elif tag in _GROUPS:
            groups += [[row for row in child[:] if row.tag == "tr"], []]
            stray |= len(groups[-2]) != len(child)
        else:
            stray |= tag not in _NOT_ROWS
    return groups, stray


def gather_cells(table: Element, links: bool) -> Cells:
    cells = _gather_rows(table, links)
    if cells.text.misnested:
        _renest(table)
        return _gather_rows(table, links)
    return cells


def drop_open_row(table: Element, unclosed: frozenset[Element]) -> None:
    """Takes the last row out of a table if the page ends inside it. Tables within it stay."""
    for row in gather_cells(table, links=False).rows[-1:]:
        if not unclosed.isdisjoint([row, *row[-1:]]):
            row.tag = "template"


def _gather_rows(table: Element, links: bool) -> Cells:
    cells = Cells(Gatherer(links))
    text = cells.text
    append = text.pieces.append
    groups, text.misnested = _row_groups(table)
    number = 0
    for group in groups:
        cells.rows += group
        cells.group_ends += [len(cells.rows)] * len(group)
        for row in group:
            for cell in row[:]:
                tag = cell.tag
                if tag != "td":
                    if tag != "th":
                        text.misnested |= tag not in _NOT_ROWS
                        continue
                    cells.th.add(number)
                names = cell.keys()
                if names and ("colspan" in names or "rowspan" in names):
                    cells.spans[number] = _spans(cell.get("rowspan", ""), cell.get("colspan", ""))
                if len(cell):
                    text.add(cell)
                    if text.image is not None:
                        cells.images[number], text.image = text.image, None
                elif content := cell.text:
                    append(content)
                append(CELL)
                number += 1
            cells.ends.append(number)
    return cells


@lru_cache(maxsize=1024)
def _spans(rowspan: str, colspan: str) -> tuple[int, int]:
    """A cell's height and width. A rowspan of 0 reaches the end of its group of rows."""
    down, along = _DIGITS.match(rowspan), _DIGITS.match(colspan)
    height = min(int(down[1]) or MAX_ROWSPAN, MAX_ROWSPAN) if down else 1
    return height, min(int(along[1]) or 1, MAX_COLSPAN) if along else 1


def _renest(table: Element) -> None:
    """Puts rows and cells where a browser does: lxml leaves them inside unclosed tags and forms."""
    # Each part, with the tag of the row or group that it lies in.
    parts, pending = [], [(child, "") for child in reversed(table)]
    while pending:
        element, within = pending.pop()
        if element.tag in (*_GROUPS, "tr", *CELL_TAGS):
            parts.append((element, within))
            within = within if element.tag in CELL_TAGS else element.tag
        if element.tag not in ("table", "template"):
            pending.extend((child, within) for child in reversed(element))
    # Innermost first, so that no subtree is moved twice.
    for part, _ in reversed(parts):
        part.getparent().remove(part)
    group, row, implied = table, None, False
    for part, within in parts:
        if part.tag in _GROUPS:
            table.append(group := part)
            row = None
        elif part.tag == "tr":
            group = group if within else table
            group.append(row := part)
            implied = False
        else:
            if row is None or (within != "tr" and not implied):
                row, implied = etree.SubElement(group, "tr"), True
            row.append(part)
