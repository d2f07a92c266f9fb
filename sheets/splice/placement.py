"""Where new columns can go in a workbook, so that no result and no table changes.

References are only read, never rewritten: no rewriting keeps every formula's result.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from html import unescape
from typing import NamedTuple

from lxml import etree

from tablelink.corpus.formats.references import COLUMNS, Area, column_letters, reach
from tablelink.corpus.formats.xlsx import Element, Formula, Package
from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice.worksheet import without_rows

# Elements that name cells, but on which nothing depends.
_HARMLESS = ("dimension", "selection", "pageSetup")
_NOUNS = {
    "autoFilter": "a filter",
    "mergeCell": "merged cells",
    "conditionalFormatting": "a conditional format",
    "dataValidation": "a validation rule",
    "hyperlink": "a hyperlink",
    "drawing": "a chart or a picture",
    "legacyDrawing": "a note or a control",
    "tablePart": "a table",
    "pane": "frozen columns",
    "colBreaks": "a page break",
}
# These say what is printed or filtered, and compute nothing.
_VIEW_NAMES = ("._FilterDatabase", ".Print_Area", ".Print_Titles")
_ATTACHED = re.compile(r"/(charts|ctrlProps|drawings|tables)/[^/]*\.[xv]ml$")
# Searched as text, since the VML of controls is often not well-formed.
_ATTACHED_FORMULA = re.compile(r'[<:](?:f|\w+Formula|Fmla\w+)\b[^<>]*>([^<]+)| fmla\w+="([^"]+)')


class Placement(NamedTuple):
    insertion: Insertion
    # For the user: where the new columns are, and why.
    note: str
    # The name of a new sheet that takes the table and the new columns, or "".
    own_sheet: str = ""


class _Reference(NamedTuple):
    """A formula or range: in a cell, a rule, a name, a chart or a pivot table."""

    text: str
    # The sheet of its references that name none. None stands for any.
    sheet: str | None
    # Over how many further columns it is repeated.
    filled: int = 0


def own_sheet_stem(sheet: str) -> str:
    """A sheet's name may have 31 characters."""
    return f"{sheet[:19]} matched"


def beside(new: Insertion) -> Placement:
    return Placement(new, "beside their column" if new.widths else "in place of the earlier ones")


def after_last(new: Insertion, last: int, cause: str) -> Placement:
    where = f"after the last used column, from {column_letters(last + 1)}"
    return Placement(new.after(last), f"{where}, since inserting them could upset {cause}")


class Layout:
    """What refers to the cells of a workbook."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._names = {sheet.get("name").casefold() for sheet in self._all("sheets", "sheet")}

    def place(self, sheet: str, new: Insertion, width: int) -> Placement:
        """`width` is the number of the sheet's columns up to its last value."""
        if not new.widths or not (cause := self._referrer):
            return beside(new)
        top = new.header_row or 0
        frame = self._frames[sheet]
        merged = [Area.of(cell.get("ref")) for cell in frame.iterfind("{*}mergeCells/{*}mergeCell")]
        tables = [Area.of(table.get("ref")) for table in self._package.tables(sheet)]
        used = [area.right for area in merged + tables if area.bottom >= top]
        last = max(width - 1, *used, *(f.area.right for f in self._formulas[sheet]), 0)
        if not (obstacle := self._obstacle(sheet, new, last, tables)):
            return after_last(new, last, cause)
        stem = own_sheet_stem(sheet)
        names = (stem, *(f"{stem} {number}" for number in range(2, len(self._names) + 2)))
        name = next(name for name in names if name.casefold() not in self._names)
        self._names.add(name.casefold())
        return Placement(new, f"on the new sheet {name!r}, since {obstacle}", name)

    def _obstacle(self, sheet: str, new: Insertion, last: int, tables: list[Area]) -> str:
        """Why the columns after `last` cannot be used, or ""."""
        # Sorting a table would leave behind the answers next to it.
        if any(area.left <= col <= area.right for area in tables for col in new.widths):
            return "more columns would change an Excel table"
        if last + sum(new.widths.values()) >= COLUMNS:
            return "the sheet has no room for them"
        filtered = self._frames[sheet].find("{*}autoFilter[@ref]")
        if filtered is not None and Area.of(filtered.get("ref")).right < last:
            return "the sheet's filter would sort the rows without them"
        for text, home, filled in self._references():
            if reach(text, sheet, home in (None, sheet), filled) > last:
                return f"more columns could change the result of ={text:.80}"
        return ""

    @cached_property
    def _frames(self) -> dict[str, Element]:
        sheets = self._package.sheets.items()
        return {name: without_rows(self._package.zip.read(path)) for name, path in sheets}

    @cached_property
    def _formulas(self) -> dict[str, list[Formula]]:
        return {name: list(self._package.formulas(name)) for name in self._package.sheets}

    @cached_property
    def _referrer(self) -> str:
        """The first thing in the workbook that refers to a cell, in words, or ""."""
        package = self._package
        if reference := next(self._references(), None):
            return f"={reference.text:.80}"
        for sheet, frame in self._frames.items():
            for element in frame.iter(etree.Element):
                tag = etree.QName(element).localname
                if self._refers(sheet, element, tag):
                    return f"{_NOUNS.get(tag, 'a setting')} of {sheet!r}"
            # A data table's formula has no text.
            if self._formulas[sheet]:
                return f"a formula of {sheet!r}"
        if self._all("definedNames", "definedName"):
            return "a print area or a filter"
        if self._all("pivotCaches", "pivotCache"):
            return "a pivot table"
        is_plain = len(package.sheets) == len(self._all("sheets", "sheet"))
        has_macros = package.related(package.workbook_path, "vbaProject")
        return "" if is_plain and not has_macros else "a macro or a chart sheet"

    def _refers(self, sheet: str, element: Element, tag: str) -> bool:
        if tag in _HARMLESS:
            return False
        ids = [value for name, value in element.items() if name.endswith("}id")]
        if tag == "drawing":
            # Google Sheets gives every sheet an empty one.
            path = self._package.related(self._package.sheets[sheet], tag).get("".join(ids))
            return bool(path and len(self._package.xml(path)))
        names_cells = not {"ref", "sqref", "r"}.isdisjoint(element.attrib)
        is_split = float(element.get("xSplit", 0)) > 0
        return bool(ids) or names_cells or is_split or tag in ("sqref", "colBreaks")

    def _references(self) -> Iterator[_Reference]:
        package = self._package
        for sheet, frame in self._frames.items():
            for area, text, _, is_shared in self._formulas[sheet]:
                if text:
                    yield _Reference(text, sheet, is_shared * (area.right - area.left))
            for rule in frame.iter("{*}f", "{*}formula", "{*}formula1", "{*}formula2"):
                if rule.text and rule.text.strip():
                    yield _Reference(rule.text, sheet, _filled(rule))
            for bound in frame.iterfind(".//{*}cfvo[@val]"):
                yield _Reference(bound.get("val"), sheet)
        for name in self._all("definedNames", "definedName"):
            if name.text and not name.get("name").endswith(_VIEW_NAMES):
                # A name's relative references are relative to whichever cell uses it.
                yield _Reference(name.text, None, COLUMNS)
        for path in filter(_ATTACHED.search, package.zip.namelist()):
            for found in _ATTACHED_FORMULA.findall(package.zip.read(path).decode(errors="replace")):
                if text := unescape("".join(found)).strip():
                    yield _Reference(text, None)
        for path in package.related(package.workbook_path, "pivotCacheDefinition").values():
            for source in package.xml(path).iterfind(".//*[@ref]"):
                yield _Reference(source.get("ref"), source.get("sheet"))

    def _all(self, group: str, tag: str) -> list[Element]:
        return list(self._package.workbook.iterfind(f"{{*}}{group}/{{*}}{tag}"))


def _filled(rule: Element) -> int:
    """How many further columns a rule covers. Its formula is written for the first."""
    for parent in rule.iterancestors():
        if cells := parent.get("sqref") or parent.findtext("{*}sqref"):
            area = Area.of(cells)
            return area.right - area.left
    return 0
