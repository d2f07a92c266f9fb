"""New columns in an .xlsx workbook.

Libraries that load and save a workbook drop what they do not model, such as charts and the
results of formulas, and move no reference. So this edits the package's XML and copies the rest.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lxml import etree

from tablelink.common.errors import InputError
from tablelink.sheets.annotated import Insertion
from tablelink.sheets.splice.cell_references import Formulas, Unshiftable, extent, shifted
from tablelink.sheets.splice.worksheet import (
    Element,
    excel_text,
    parse,
    rewrite_sheet,
    serialised,
    shift_references,
)

# The parts of a sheet that name its cells, by the ends of their relationships' types.
_ATTACHED = ("comments", "threadedComment", "drawing", "pivotTable")
_REFERS = re.compile(rb"<(?:\w+:)?(?:f|formula\d?|hyperlink)[ >]")
_NOTE_COLUMN = re.compile(rb"(?<=:Column>)\d+")
_NOTE_ANCHOR = re.compile(rb"(?<=:Anchor>)[\d,\s]+(?=<)")
_CALCULATION_ORDER = re.compile(rb"<(?:\w+:)?(?:Override|Relationship)\b[^>]*calcChain[^>]*/>")


def splice_xlsx(
    content: bytes, insertions: dict[str, Insertion], last_columns: dict[str, int]
) -> tuple[bytes, str | None]:
    """The new workbook. Both arguments are by the sheet's name.

    If moving columns would change a formula's result, the new ones go after each sheet's last
    column instead, and that formula is returned too.
    """
    try:
        try:
            return _Package(content, insertions, careful=True).rewritten(), None
        except Unshiftable as formula:
            at_end = {
                name: replace(new, widths={last_columns[name]: len(new.labels)})
                for name, new in insertions.items()
            }
            return _Package(content, at_end, careful=False).rewritten(), f"={formula}"
    except (etree.XMLSyntaxError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"columns cannot be added to it ({error!r}); open it and save it as .xlsx"
        ) from error


class _Package:
    def __init__(self, content: bytes, insertions: dict[str, Insertion], careful: bool) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._formulas = Formulas({name.casefold(): i for name, i in insertions.items()}, careful)
        self._parts: dict[str, Iterable[bytes]] = {}

    def rewritten(self) -> bytes:
        [path] = self._related("", "officeDocument").values()
        workbook, paths = parse(self._zip.read(path)), self._related(path, "worksheet")
        sheets = {
            sheet.get("name"): paths[id]
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, id in sheet.items()
            if key.endswith("}id") and id in paths
        }
        self._shift_names(workbook)
        self._parts[path] = [serialised(workbook)]
        for name, part in sheets.items():
            self._shift_attached(name, part)
        for name, part in sheets.items():
            xml = self._zip.read(part)
            if name.casefold() in self._formulas.insertions or _REFERS.search(xml):
                self._parts[part] = rewrite_sheet(xml, name, self._formulas)
        self._shift_charts_and_pivots(path)
        return self._zipped()

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of a kind that belong to `part`, by their relationships' ids."""
        folder, name = posixpath.split(part)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        listed = parse(self._zip.read(path)) if path in self._zip.NameToInfo else []
        found = {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for link in listed
            if link.get("Type", "").endswith(f"/{kind}")
        }
        return {id: target for id, target in found.items() if target in self._zip.NameToInfo}

    def _shift_names(self, workbook: Element) -> None:
        names = [sheet.get("name") for sheet in workbook.iterfind("{*}sheets/{*}sheet")]
        for defined in workbook.iterfind("{*}definedNames/{*}definedName"):
            text, name = defined.text or "", defined.get("name")
            self._formulas.define(name, text)
            defined.text = self._formulas.rewritten(text)
            if name.endswith(("._FilterDatabase", ".Print_Area")) and text.count("!") == 1:
                sheet = names[int(defined.get("localSheetId", 0))].casefold()
                if insertion := self._formulas.insertions.get(sheet):
                    prefix, _, area = text.rpartition("!")
                    defined.text = f"{prefix}!{shifted(area, insertion, grow=True)}"

    def _shift_attached(self, sheet: str, part: str) -> None:
        insertion = self._formulas.insertions.get(sheet.casefold())
        for path in self._related(part, "table").values():
            table = parse(self._zip.read(path))
            if insertion:
                self._formulas.define(table.get("displayName"), table.get("ref"), sheet)
                _add_table_columns(table, insertion)
            shift_references(table, sheet, self._formulas)
            self._parts[path] = [serialised(table)]
        if not insertion:
            return
        for kind in _ATTACHED:
            for path in self._related(part, kind).values():
                shift_references(root := parse(self._zip.read(path)), sheet, self._formulas)
                self._parts[path] = [serialised(root)]
        for path in self._related(part, "vmlDrawing").values():
            self._parts[path] = [_shifted_notes(self._zip.read(path), insertion)]

    def _shift_charts_and_pivots(self, workbook: str) -> None:
        for path in self._zip.namelist():
            if re.search(r"/charts/chart[^/]*\.xml$", path):
                shift_references(chart := parse(self._zip.read(path)), "", self._formulas)
                self._parts[path] = [serialised(chart)]
        for path in self._related(workbook, "pivotCacheDefinition").values():
            cache = parse(self._zip.read(path))
            for source in cache.iterfind(".//{*}worksheetSource[@ref][@sheet]"):
                if insertion := self._formulas.insertions.get(source.get("sheet").casefold()):
                    source.set("ref", shifted(source.get("ref"), insertion))
            self._parts[path] = [serialised(cache)]

    def _zipped(self) -> bytes:
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as package:
            for name in dict.fromkeys(self._zip.namelist()):
                # The order of calculation lists cells by their old places. Excel makes it anew.
                if not name.endswith(("/calcChain.xml", "/")):
                    with package.open(name, "w") as part:
                        part.writelines(self._parts.get(name) or self._copied(name))
        return result.getvalue()

    def _copied(self, name: str) -> Iterator[bytes]:
        content = self._zip.read(name)
        lists_parts = name == "[Content_Types].xml" or name.endswith(".rels")
        yield _CALCULATION_ORDER.sub(b"", content) if lists_parts else content


def _add_table_columns(table: Element, insertion: Insertion) -> None:
    """Excel repairs a table whose list of columns differs from its range or its header's cells."""
    (first, last), listed = extent(table.get("ref")), table.find("{*}tableColumns")
    own = listed.findall("{*}tableColumn")
    top = int(re.findall(r"\d+", table.get("ref"))[0]) - 1
    number = max(int(column.get("id")) for column in own)
    for after, group in insertion.groups(insertion.labels):
        for label in reversed(group) if first <= after <= last else ():
            number += 1
            name = label if top == insertion.header_row else f"Column {number} (added)"
            name = excel_text(name).replace("\n", "_x000a_")
            own[after - first].addnext(etree.Element(own[0].tag, id=str(number), name=name))
    listed.set("count", str(len(listed)))


def _shifted_notes(vml: bytes, insertion: Insertion) -> bytes:
    """The boxes of notes are in VML, which is often not well-formed XML."""

    def moved(number: bytes) -> bytes:
        return b"%d" % insertion.moved(int(number))

    def anchor(found: re.Match[bytes]) -> bytes:
        numbers = found[0].split(b",")
        return b",".join(n if at % 4 else moved(n) for at, n in enumerate(numbers))

    return _NOTE_ANCHOR.sub(anchor, _NOTE_COLUMN.sub(lambda found: moved(found[0]), vml))
