"""New columns and sheets in an .xlsx workbook.

Libraries that load and save a workbook drop what they do not model, such as charts and the
results of formulas. So this edits the XML of the parts that must change, and copies the rest.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import count

from lxml import etree

from tablelink.corpus.formats.references import Area, column_letters
from tablelink.corpus.formats.xlsx import Package, relationships_of
from tablelink.sheets.annotated import Insertion, Value
from tablelink.sheets.splice.worksheet import new_sheet, rewrite_sheet, serialised, without_rows

_TYPES = "[Content_Types].xml"
_WORKSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"


class WorkbookEditor:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._links = relationships_of(package.workbook_path)
        self._trees = {name: package.xml(name) for name in (_TYPES, self._links)}
        self._trees[package.workbook_path] = self._workbook = package.xml(package.workbook_path)
        self._sheets: dict[str, Iterable[bytes]] = {}

    def add_columns(self, sheet: str, new: Insertion) -> None:
        xml = self._package.zip.read(path := self._package.sheets[sheet])
        self._sheets[path] = rewrite_sheet(xml, new)
        if new.replaced and (settings := self._workbook.find("{*}calcPr")) is not None:
            # The user's formulas may read the answers that change.
            settings.set("fullCalcOnLoad", "1")
        if new.added and without_rows(xml).find("{*}autoFilter") is not None:
            self._widen_filter(sheet, new.targets()[new.added - 1])

    def _widen_filter(self, sheet: str, last: int) -> None:
        """Excel keeps a second copy of a filter's range, as a hidden name."""
        number = [each.get("name") for each in self._workbook.find("{*}sheets")].index(sheet)
        wanted = f'.//{{*}}definedName[@name="_xlnm._FilterDatabase"][@localSheetId="{number}"]'
        for name in self._workbook.iterfind(wanted):
            end = re.search(r":(\$[A-Z]+)(\$\d+)?$", name.text or "")
            if end and Area.of(end[1]).right < last:
                name.text = f"{name.text[: end.start()]}:${column_letters(last)}{end[2] or ''}"

    def add_sheet(self, name: str, rows: Sequence[Sequence[Value]]) -> None:
        """It comes last, so that no other sheet's number changes."""
        sheets = self._workbook.find("{*}sheets")
        links, types = self._trees[self._links], self._trees[_TYPES]
        folder = posixpath.dirname(self._package.workbook_path)
        taken = {path.casefold() for path in (*self._package.zip.namelist(), *self._sheets)}
        ids = {link.get("Id") for link in links}
        for number in count(max(int(sheet.get("sheetId")) for sheet in sheets) + 1):
            target, id = f"worksheets/sheet{number}.xml", f"rId{number}"
            if (path := posixpath.join(folder, target)) not in taken and id not in ids:
                break
        # The strict and the usual form of the standard have other namespaces.
        kind = next(link.get("Type") for link in links if link.get("Type").endswith("/worksheet"))
        key = next(key for key in sheets[0].attrib if key.endswith("}id"))
        etree.SubElement(sheets, sheets[0].tag, {"name": name, "sheetId": str(number), key: id})
        etree.SubElement(links, links[0].tag, Id=id, Type=kind, Target=target)
        override = etree.QName(types, "Override")
        etree.SubElement(types, override, PartName=f"/{path}", ContentType=_WORKSHEET)
        self._sheets[path] = new_sheet(str(etree.QName(sheets).namespace), rows)

    def zipped(self) -> bytes:
        source, result = self._package.zip, io.BytesIO()
        parts = {name: [serialised(tree)] for name, tree in self._trees.items()} | self._sheets
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as package:
            for name in dict.fromkeys([*source.namelist(), *parts]):
                if not name.endswith("/"):
                    with package.open(name, "w") as part:
                        part.writelines(parts.get(name) or [source.read(name)])
        return result.getvalue()
