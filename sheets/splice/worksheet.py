"""New columns in the XML of one worksheet."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from lxml import etree

from tablelink.common.errors import InputError
from tablelink.sheets.annotated import Insertion, Value
from tablelink.sheets.splice.cell_references import (
    COLUMNS,
    Formulas,
    column_letters,
    column_number,
    copied,
    extent,
    shifted,
)

Element = Any
CELL_CHARACTERS = 32_767
_CHUNK_BYTES = 1 << 20
_DIGITS = "0123456789"
_NEW_WIDTH = "18"
_AREAS = ("ref", "sqref", "activeCell", "topLeftCell", "r1", "r2")
_GROWING = ("autoFilter", "sortState", "table", "dimension")
_FORMULAS = ("f", "formula", "formula1", "formula2", "calculatedColumnFormula", "totalsRowFormula")
# What XML cannot hold, and what Excel would take for its own way of writing that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def serialised(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def excel_text(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text[:CELL_CHARACTERS])


def shift_references(root: Element, sheet: str, formulas: Formulas) -> None:
    """Updates what names cells in a part of the workbook that belongs to `sheet`, or to none."""
    insertion = formulas.insertions.get(sheet.casefold())
    for element in root.iter(etree.Element):
        tag = etree.QName(element).localname
        if tag in _FORMULAS and element.text:
            element.text = formulas.rewritten(element.text, sheet, tag.endswith("Formula"))
        if tag == "hyperlink" and element.get("location") and _own(element):
            element.set("location", formulas.rewritten(element.get("location"), sheet))
        if not insertion:
            continue
        if tag == "autoFilter":
            first = extent(element.get("ref", "A1"))[0]
            for column in element.iterfind("{*}filterColumn"):
                new = insertion.moved(first + int(column.get("colId"))) - insertion.moved(first)
                column.set("colId", str(new))
        for name in _AREAS:
            if areas := element.get(name):
                element.set(name, shifted(areas, insertion, tag in _GROWING))
        if tag == "sqref" and element.text:
            element.text = shifted(element.text, insertion)
        elif tag == "col" and element.text and element.text.isdecimal():
            # The anchor of a picture or a chart.
            element.text = str(insertion.moved(int(element.text)))
        elif tag == "pane" and element.get("state", "").startswith("frozen"):
            if frozen := int(float(element.get("xSplit", 0))):
                element.set("xSplit", str(insertion.moved(frozen - 1) + 1))
        elif tag == "brk" and element.getparent().tag.endswith("colBreaks"):
            element.set("id", str(insertion.moved(int(element.get("id", 0)))))


def _own(hyperlink: Element) -> bool:
    """A hyperlink with a relationship leads to another file."""
    return not any(name.endswith("}id") for name in hyperlink.attrib)


def rewrite_sheet(xml: bytes, sheet: str, formulas: Formulas) -> Iterator[bytes]:
    """The sheet's new XML, in pieces. Rows are parsed a megabyte at a time, to bound memory."""
    opening = re.search(rb"<((?:[\w.-]+:)?)sheetData\b[^>]*(?<!/)>", xml)
    if not opening:
        shift_references(empty := parse(xml), sheet, formulas)
        yield serialised(empty)
        return
    closing, row_end = b"</%bsheetData>" % opening[1], b"</%brow>" % opening[1]
    start, stop = opening.end(), xml.rindex(closing)
    head, rows = xml[:start], _Rows(sheet, formulas)
    frame = parse(head + xml[stop:])
    shift_references(frame, sheet, formulas)
    if insertion := formulas.insertions.get(sheet.casefold()):
        _insert_widths(frame, insertion)
    frame.find("{*}sheetData").text = ""
    before, _, after = serialised(frame).partition(closing)
    yield before
    while start < stop:
        end = xml.find(row_end, start + _CHUNK_BYTES, stop)
        end = stop if end < 0 else end + len(row_end)
        data = parse(head + xml[start:end] + closing + xml[xml.rindex(b"</") :])
        data = data.find("{*}sheetData")
        for row in data.iterfind("{*}row"):
            rows.rewrite(row)
        text = etree.tostring(data, encoding="UTF-8", with_tail=False)
        yield text[text.index(b">") + 1 :].removesuffix(closing)
        start = end
    yield closing + after


def _insert_widths(sheet: Element, insertion: Insertion) -> None:
    """New columns get a width of their own, and are never hidden or styled by their neighbours."""
    namespace = sheet.tag.removesuffix("worksheet")
    if (cols := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(cols := etree.Element(f"{namespace}cols"))
    runs = []
    for col in cols.iterfind("{*}col"):
        first, last = int(col.get("min")) - 1, int(col.get("max")) - 1
        cuts = [after for after in insertion.widths if first <= after < last]
        for start, end in zip([first, *(cut + 1 for cut in cuts)], [*cuts, last], strict=True):
            runs.append((insertion.moved(start), insertion.moved(end), deepcopy(col)))
    for after, width in insertion.widths.items():
        new = etree.Element(f"{namespace}col", width=_NEW_WIDTH, customWidth="1")
        runs.append((insertion.moved(after) + 1, insertion.moved(after) + width, new))
    cols.clear()
    for start, end, col in sorted(runs, key=lambda run: run[0]):
        if start < COLUMNS:
            col.attrib.update({"min": str(start + 1), "max": str(min(end + 1, COLUMNS))})
            cols.append(col)


class _Rows:
    """Rewrites a sheet's rows, in their order."""

    def __init__(self, sheet: str, formulas: Formulas) -> None:
        self._sheet, self._formulas, self._number = sheet, formulas, 0
        self._insertion = formulas.insertions.get(sheet.casefold())
        self._new = enumerate(self._insertion.rows() if self._insertion else [], 1)
        self._shared: dict[str, tuple[str, int, int]] = {}
        self._letters: dict[int, str] = {}

    def rewrite(self, row: Element) -> None:
        # A row or a cell that does not give its place follows the one before.
        self._number, col, cells = int(row.get("r", self._number + 1)), -1, {}
        for cell in row.iterchildren("{*}c"):
            place = cell.get("r")
            col = column_number(place.rstrip(_DIGITS)) if place else col + 1
            cells[col] = cell
            if len(cell) and cell[0].tag[-2:] == "}f":
                self._rewrite_formula(cell[0], col)
        if insertion := self._insertion:
            row.attrib.pop("spans", None)
            new = next((values for number, values in self._new if number >= self._number), [])
            self._insert(row, cells, insertion, new)

    def _rewrite_formula(self, formula: Element, col: int) -> None:
        if formula.get("t") == "shared":
            # Cells that shared a formula may now lie at other distances from what it names.
            key = formula.get("si")
            if formula.text:
                self._shared[key] = formula.text, self._number, col
            text, first_row, first_col = self._shared[key]
            formula.text = copied(text, self._number - first_row, col - first_col)
            for name in ("t", "si", "ref"):
                formula.attrib.pop(name, None)
        if formula.text:
            formula.text = self._formulas.rewritten(formula.text, self._sheet, in_cell=True)
        for name in _AREAS:
            if self._insertion and formula.get(name):
                formula.set(name, shifted(formula.get(name), self._insertion))

    def _insert(
        self, row: Element, cells: dict[int, Element], insertion: Insertion, new: Sequence[Value]
    ) -> None:
        placed = {}
        for col, cell in cells.items():
            if col not in self._letters:
                self._letters[col] = column_letters(insertion.moved(col))
            if col + len(new) >= COLUMNS and len(cell):
                raise InputError(f"the sheet {self._sheet} has no room for more columns")
            cell.set("r", f"{self._letters[col]}{self._number}")
            placed[col, 0] = cell
        namespace, is_header = row.tag.removesuffix("row"), self._number - 1 == insertion.header_row
        for after, values in insertion.groups(new):
            first = insertion.moved(after)
            for offset, value in enumerate(values, 1):
                if value is None or value == "":
                    continue
                cell = etree.SubElement(row, f"{namespace}c")
                cell.set("r", f"{column_letters(first + offset)}{self._number}")
                if is_header and after in cells and (style := cells[after].get("s")):
                    cell.set("s", style)
                _fill(cell, namespace, value)
                placed[after, offset] = cell
        if len(placed) > len(cells):
            row[:] = [placed[place] for place in sorted(placed)] + row.findall("{*}extLst")


def _fill(cell: Element, namespace: str, value: str | float) -> None:
    if not isinstance(value, str):
        etree.SubElement(cell, f"{namespace}v").text = repr(value)
        return
    # Whatever it starts with, a string is never a formula.
    cell.set("t", "inlineStr")
    text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
    text.text = excel_text(value)
    if value != value.strip():
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
