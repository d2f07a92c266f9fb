"""New cells in the XML of one worksheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from lxml import etree

from tablelink.common.errors import InputError
from tablelink.corpus.formats.references import COLUMNS, Area, column_letters
from tablelink.corpus.formats.xlsx import Element, numbered_cells, parse
from tablelink.sheets.annotated import Insertion, Value

CELL_CHARACTERS = 32_767
_CHUNK_BYTES = 1 << 20
_NEW_COLUMN = (("width", "18"), ("customWidth", "1"))
_ROWS_START = re.compile(rb"<((?:[\w.-]+:)?)sheetData\b[^>]*(?<!/)>")
# What XML cannot hold, and what Excel would take for its own way of writing that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def serialised(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def without_rows(xml: bytes) -> Element:
    if not (opening := _ROWS_START.search(xml)):
        return parse(xml)
    return parse(xml[: opening.end()] + xml[xml.rindex(b"</%bsheetData>" % opening[1]) :])


def new_sheet(namespace: str, rows: Sequence[Sequence[Value]]) -> Iterator[bytes]:
    empty = "<row></row>" * len(rows)
    xml = f'<worksheet xmlns="{namespace}"><sheetData>{empty}</sheetData></worksheet>'
    width = len(rows[0])
    return rewrite_sheet(xml.encode(), Insertion({-1: width}, [""] * width, None, lambda: rows))


def rewrite_sheet(xml: bytes, new: Insertion) -> Iterator[bytes]:
    """The sheet's new XML, in pieces. Rows are parsed a megabyte at a time, to bound memory."""
    if not (opening := _ROWS_START.search(xml)):
        raise ValueError("the sheet's rows cannot be found")
    closing, row_end = b"</%bsheetData>" % opening[1], b"</%brow>" % opening[1]
    start, stop = opening.end(), xml.rindex(closing)
    head, frame, rows = xml[:start], without_rows(xml), _Rows(new)
    if added := new.targets()[: new.added]:
        _set_widths(frame, new, added)
        # A filter must take in the answers, if sorting is to keep them with their rows.
        for element in frame.iterchildren("{*}dimension", "{*}autoFilter"):
            area = Area.of(element.get("ref", "A1"))
            element.set("ref", str(area._replace(right=max(new.moved(area.right), *added))))
    frame.find("{*}sheetData").text = ""
    before, _, after = serialised(frame).partition(closing)
    yield before
    while start < stop:
        end = xml.find(row_end, start + _CHUNK_BYTES, stop)
        end = stop if end < 0 else end + len(row_end)
        data = parse(head + xml[start:end] + closing + xml[xml.rindex(b"</") :])
        data = data.find("{*}sheetData")
        for row in data.findall("{*}row"):
            rows.rewrite(row)
        text = etree.tostring(data, encoding="UTF-8", with_tail=False)
        yield text[text.index(b">") + 1 :].removesuffix(closing)
        start = end
    yield closing + after


def _set_widths(sheet: Element, new: Insertion, added: list[int]) -> None:
    """New columns get a width of their own, and are never hidden or styled by their neighbours."""
    namespace = sheet.tag.removesuffix("worksheet")
    if (cols := sheet.find("{*}cols")) is None:
        sheet.find("{*}sheetData").addprevious(cols := etree.Element(f"{namespace}cols"))
    formats = {
        new.moved(number): tuple(col.items())
        for col in cols.iterfind("{*}col")
        for number in range(int(col.get("min")) - 1, min(int(col.get("max")), COLUMNS))
    } | dict.fromkeys(added, _NEW_COLUMN)
    cols.clear()
    ordered = enumerate(sorted(number for number in formats if number < COLUMNS))
    for (own, _), run in groupby(ordered, lambda pair: (formats[pair[1]], pair[1] - pair[0])):
        numbers = [str(number + 1) for _, number in run]
        etree.SubElement(cols, f"{namespace}col", dict(own, min=numbers[0], max=numbers[-1]))


class _Rows:
    """Rewrites a sheet's rows, in their order."""

    def __init__(self, new: Insertion) -> None:
        self._new, self._targets, self._number = new, new.targets(), 0
        self._values, self._moved = new.rows(), [new.moved(col) for col in range(COLUMNS)]
        # The column whose header gives its style to each label.
        self._styled_as = [after for after, width in new.widths.items() for _ in range(width)]

    def rewrite(self, row: Element) -> None:
        number = int(row.get("r", self._number + 1))
        # A row that lies wholly under merged cells need not be in the file.
        skipped = islice(self._values, max(number - self._number - 1, 0))
        for missing, values in enumerate(skipped, self._number + 1):
            if any(values):
                row.addprevious(absent := etree.Element(row.tag))
                self._fill(absent, missing, values)
        if number <= self._number:
            raise ValueError("the sheet's rows are out of order")
        self._number = number
        self._fill(row, number, next(self._values))

    def _fill(self, row: Element, number: int, values: Sequence[Value]) -> None:
        row.attrib.pop("spans", None)
        row.set("r", str(number))
        own, cells = dict(numbered_cells(row)), {}
        for col, cell in own.items():
            if col < COLUMNS and self._moved[col] < COLUMNS:
                cells[self._moved[col]] = cell
            elif len(cell):
                raise InputError("a sheet has no room for more columns")
        namespace, is_header = row.tag.removesuffix("row"), number - 1 == self._new.header_row
        for at, (col, value) in enumerate(zip(self._targets, values, strict=True)):
            old = cells.get(col)
            # A formula that a user put among earlier answers stays.
            if value is None or (old is not None and old.find("{*}f") is not None):
                continue
            if value == "" and old is None:
                continue
            cells[col] = cell = etree.SubElement(row, f"{namespace}c")
            if at < self._new.added:
                old = own.get(self._styled_as[at]) if is_header else None
            if old is not None and (style := old.get("s")):
                cell.set("s", style)
            if value != "":
                _set_value(cell, namespace, value)
        for col, cell in cells.items():
            cell.set("r", f"{column_letters(col)}{number}")
        row[:] = [cells[col] for col in sorted(cells)] + row.findall("{*}extLst")


def _set_value(cell: Element, namespace: str, value: str | float) -> None:
    if not isinstance(value, str):
        etree.SubElement(cell, f"{namespace}v").text = repr(value)
        return
    # Whatever it starts with, a string is never a formula.
    cell.set("t", "inlineStr")
    text = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
    text.text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value[:CELL_CHARACTERS])
    if value != value.strip():
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
