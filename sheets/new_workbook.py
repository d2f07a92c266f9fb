"""A new .xlsx workbook of plain sheets. XlsxWriter took three times as long as all the rest of
an export, so the few parts that such a workbook needs are written here."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any
from xml.sax.saxutils import escape, quoteattr

from tablelink.common.errors import InputError
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.sheets.splice.cell_references import COLUMNS, column_letters
from tablelink.sheets.splice.worksheet import CELL_CHARACTERS, excel_text

Rows = Sequence[Sequence[Any]]

_ROWS = 1_048_576
_MEASURED_ROWS, _NARROWEST, _WIDEST = 30, 8, 45
_EPOCH, _DAY = datetime.datetime(1899, 12, 30), datetime.timedelta(1)
_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_STYLES = {kind: number for number, kind in enumerate(_FORMATS, 1)}
_PLAIN = re.compile(r"[^\s&<>_\x00-\x1f\ufffe\uffff](?:[^&<>\x00-\x1f\ufffe\uffff]*+(?<!\s))")
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _LINKS = (
    f"{_SCHEMAS}/spreadsheetml/2006/main",
    f"{_SCHEMAS}/officeDocument/2006/relationships",
)
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


class Sheets:
    def __init__(self, package: zipfile.ZipFile) -> None:
        self._package, self._names = package, list[str]()

    def add(self, name: str, rows: Rows, what: str) -> None:
        """`what` names the rows if they are more than Excel can hold."""
        _check_fits(rows, what)
        self._names.append(name)
        self._write(f"xl/worksheets/sheet{len(self._names)}.xml", "".join(_sheet(rows)))

    def finish(self) -> None:
        numbers = range(1, len(self._names) + 1)
        parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in numbers} | {
            "styles.xml": "styles"
        }
        sheets = "".join(
            f'<sheet name={quoteattr(name)} sheetId="{number}" r:id="rId{number}"/>'
            for number, name in enumerate(self._names, 1)
        )
        types = "".join(
            f'<Override PartName="/xl/{path}" ContentType="application/vnd.openxmlformats-'
            f'officedocument.spreadsheetml.{kind}+xml"/>'
            for path, kind in (parts | {"workbook.xml": "sheet.main"}).items()
        )
        self._write(
            "xl/workbook.xml",
            f'<workbook xmlns="{_MAIN}" xmlns:r="{_LINKS}"><sheets>{sheets}</sheets></workbook>',
        )
        self._write("xl/styles.xml", _styles())
        self._write("xl/_rels/workbook.xml.rels", _relationships(parts))
        self._write("_rels/.rels", _relationships({"xl/workbook.xml": "officeDocument"}))
        self._write(
            "[Content_Types].xml",
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
            'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        )

    def _write(self, path: str, xml: str) -> None:
        self._package.writestr(path, _DECLARATION + xml)


@contextmanager
def new_workbook(file: IO[bytes]) -> Iterator[Sheets]:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        yield (sheets := Sheets(package))
        sheets.finish()


def _relationships(parts: dict[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_LINKS}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(parts.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _styles() -> str:
    # Numbers of formats below 164 are Excel's own.
    codes = dict(enumerate(_FORMATS.values(), 164))
    formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in codes.items())
    plain = '<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'
    styles = "".join(f'<xf numFmtId="{n}" fontId="0" applyNumberFormat="1"/>' for n in codes)
    fills = "".join(f'<fill><patternFill patternType="{t}"/></fill>' for t in ("none", "gray125"))
    return (
        f'<styleSheet xmlns="{_MAIN}"><numFmts>{formats}</numFmts><fonts><font><sz val="11"/>'
        f'<name val="Calibri"/></font></fonts><fills>{fills}</fills><borders><border/></borders>'
        f"<cellStyleXfs>{plain}</cellStyleXfs><cellXfs>{plain}{styles}</cellXfs><cellStyles>"
        '<cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )


def _sheet(rows: Rows) -> Iterator[str]:
    letters = [column_letters(col) for col in range(len(rows[0]) if rows else 0)]
    columns = zip(*rows[:_MEASURED_ROWS], strict=True)
    widths = (min(max(_NARROWEST, *map(len, map(str, cells))) + 1, _WIDEST) for cells in columns)
    cols = "".join(
        f'<col min="{col}" max="{col}" width="{width}" customWidth="1"/>'
        for col, width in enumerate(widths, 1)
    )
    yield f'<worksheet xmlns="{_MAIN}">{cols and f"<cols>{cols}</cols>"}<sheetData>'
    for number, row in enumerate(rows, 1):
        cells = [
            f'<c r="{letter}{number}"{_cell(value)}</c>'
            for letter, value in zip(letters, row, strict=True)
            if value is not None and value != ""
        ]
        yield f'<row r="{number}">{"".join(cells)}</row>'
    yield "</sheetData></worksheet>"


def _cell(value: Any) -> str:
    """The rest of a cell's opening tag, and its content. A string is never a formula."""
    kind = type(value)
    if kind is not str:
        if kind in (int, float) and abs(value) < 1e15:
            return f"><v>{value}</v>"
        if kind is bool:
            return f' t="b"><v>{value:d}</v>'
        # Excel has no time zones, and counts days rightly only after 1900.
        if (
            kind in _STYLES
            and not getattr(value, "tzinfo", 0)
            and getattr(value, "year", 2e3) > 1900
        ):
            return f' s="{_STYLES[kind]}"><v>{_days(value)}</v>'
        value = cell_text(value)
    if _PLAIN.fullmatch(value) and "_x" not in value:
        return f' t="inlineStr"><is><t>{value}</t></is>'
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(excel_text(value))}</t></is>'


def _days(value: Any) -> float:
    if type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    elif type(value) is datetime.time:
        value = datetime.datetime.combine(_EPOCH, value)
    return (value if type(value) is datetime.timedelta else value - _EPOCH) / _DAY


def _check_fits(rows: Rows, what: str) -> None:
    texts = [cell for cell in chain.from_iterable(rows) if type(cell) is str]
    sizes = len(rows), max(map(len, rows), default=0), max(map(len, texts), default=0)
    limits, nouns = (_ROWS, COLUMNS, CELL_CHARACTERS), ("rows", "columns", "characters")
    for size, limit, noun in zip(sizes, limits, nouns, strict=True):
        if size > limit:
            raise InputError(f"{what} needs {size:,} {noun} where Excel allows {limit:,}; use CSV")
