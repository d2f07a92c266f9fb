"""The XML of an .xlsx workbook, for what calamine does not tell: formulas and Excel's tables."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from tablelink.corpus.formats.references import Area, column_number

Element = Any
# What reading a broken package raises.
ERRORS = (etree.XMLSyntaxError, KeyError, ValueError, zipfile.BadZipFile)

_FORMULA = re.compile(rb"[<:]f[\s>/]")


class Formula(NamedTuple):
    # The cells that it fills: one, or those of an array or a shared formula.
    area: Area
    # Empty in the cells that share another's.
    text: str
    # The result that was saved with it, or None.
    value: str | None
    # Whether its relative references move from cell to cell.
    is_shared: bool


def parse(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def numbered_cells(row: Element) -> Iterator[tuple[int, Element]]:
    """A cell that does not give its place follows the one before."""
    col = -1
    for cell in row.iterchildren("{*}c"):
        place = cell.get("r")
        col = column_number(place.rstrip("0123456789")) if place else col + 1
        yield col, cell


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.zip = archive
        [self.workbook_path] = self.related("", "officeDocument").values()
        self.workbook = self.xml(self.workbook_path)
        paths = self.related(self.workbook_path, "worksheet")
        # The path of each worksheet, by its name.
        self.sheets: dict[str, str] = {
            sheet.get("name"): paths[id]
            for sheet in self.workbook.iterfind("{*}sheets/{*}sheet")
            for key, id in sheet.items()
            if key.endswith("}id") and id in paths
        }

    def xml(self, path: str) -> Element:
        return parse(self.zip.read(path))

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of a kind that belong to `part`, by their relationships' ids."""
        path, folder = relationships_of(part), posixpath.dirname(part)
        found = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for link in (self.xml(path) if path in self.zip.NameToInfo else [])
            if link.get("Type", "").endswith(f"/{kind}")
        }
        return {id: target for id, target in found.items() if target in self.zip.NameToInfo}

    def tables(self, sheet: str) -> list[Element]:
        return list(map(self.xml, self.related(self.sheets[sheet], "table").values()))

    def formulas(self, sheet: str) -> Iterator[Formula]:
        """Those in a sheet's cells."""
        xml, number = self.zip.read(self.sheets[sheet]), -1
        if not _FORMULA.search(xml):
            return
        for _, row in etree.iterparse(io.BytesIO(xml), tag="{*}row", resolve_entities=False):
            number = int(row.get("r", number + 2)) - 1
            for col, cell in numbered_cells(row):
                if len(cell) and (formula := cell[0]).tag[-2:] == "}f":
                    ref, value = formula.get("ref"), cell.findtext("{*}v")
                    yield Formula(
                        Area.of(ref) if ref else Area(number, col, number, col),
                        formula.text or "",
                        value if cell.get("t") == "str" else value or None,
                        formula.get("t") == "shared",
                    )
            row.clear()

    @property
    def awaits_calculation(self) -> bool:
        settings = self.workbook.find("{*}calcPr")
        return settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")


def relationships_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")
