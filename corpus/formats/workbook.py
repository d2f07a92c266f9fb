"""The sheets of Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

from tablelink.common.errors import DamagedInput
from tablelink.corpus.formats.cell_text import cell_text
from tablelink.corpus.formats.references import Area, column_number, sums_rows_above
from tablelink.corpus.limits import check_cells, read_limited, too_large

if TYPE_CHECKING:
    from tablelink.corpus.formats.xlsx import Package

_MAX_UNPACKED_BYTES = 512 << 20
_FILLED_CELL = re.compile(rb'c\s[^<>]{0,40}?r="([A-Z]{1,3})(\d{1,7})"[^<>]{0,200}(?<!/)>')


@dataclass(frozen=True)
class Sheet:
    name: str
    # From cell A1 on.
    rows: list[list[str]]
    # The first and last (row, col) of each merged range.
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    # The row, column and URL of each hyperlink.
    links: list[tuple[int, int, str]]
    # The cells of `rows` with their types.
    values: list[list[Any]]
    # A hidden sheet is not read, and has no rows.
    hidden: bool = False
    # The rows that add up others.
    totals: set[int] = field(default_factory=set)
    # The row and column of each formula that was saved without its result.
    unsaved: list[tuple[int, int]] = field(default_factory=list)


def read_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    """The sheets that are not empty. One that is hidden or only a cover note comes last."""
    covers = []
    for sheet in _read_in_order(file):
        if sum(any(row) for row in sheet.rows) < 2 or (
            len(sheet.rows) < 4 and len(sheet.rows[0]) < 2
        ):
            covers.append(sheet)
        else:
            yield sheet
    yield from covers


def _read_in_order(file: IO[bytes]) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from tablelink.corpus.formats.xlsx import ERRORS, Package

    content = io.BytesIO(read_limited(file, "the workbook"))
    try:
        is_xlsx = zipfile.is_zipfile(content) and _check_package(zipfile.ZipFile(content))
        package = Package(zipfile.ZipFile(io.BytesIO(content.getvalue()))) if is_xlsx else None
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            if about.visible != SheetVisibleEnum.Visible:
                yield Sheet(about.name, [], [], [], [], hidden=True)
                continue
            if is_xlsx:
                sheet = workbook.get_sheet_by_name(
                    about.name, load_merged_cells=True, load_hyperlinks=True
                )
            else:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end is None:
                continue
            check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
            values = sheet.to_python(skip_empty_area=False)
            totals, unsaved = _computed(package, about.name) if package else (set(), [])
            for row, col in unsaved:
                if row < len(values) and col < len(values[row]):
                    values[row][col] = ""
            rows = [list(map(cell_text, row)) for row in values]
            merged, links = (sheet.merged_cell_ranges, sheet.hyperlinks) if is_xlsx else ([], [])
            targets = [(*link.range[0], link.target) for link in links if link.target]
            yield Sheet(about.name, rows, merged or [], targets, values, False, totals, unsaved)
    except (CalamineError, *ERRORS) as error:
        raise DamagedInput(f"not a readable workbook ({error}); save it as .xlsx or CSV") from error


def _computed(package: "Package", sheet: str) -> tuple[set[int], list[tuple[int, int]]]:
    """A sheet's `totals` and `unsaved`."""
    if sheet not in package.sheets:
        return set(), []
    tables = [t for t in package.tables(sheet) if t.get("totalsRowCount", "0") != "0"]
    totals = {Area.of(table.get("ref")).bottom for table in tables}
    unsaved, zeros = [], []
    # Some libraries write 0 for every result, and leave the calculation to Excel.
    are_placeholders = package.awaits_calculation
    for (row, col, _, _), text, value, _ in package.formulas(sheet):
        if sums_rows_above(text, row, col):
            totals.add(row)
        if value is None:
            unsaved.append((row, col))
        elif are_placeholders := are_placeholders and value == "0":
            zeros.append((row, col))
    return totals, sorted(unsaved + zeros * are_placeholders)


def _check_package(package: zipfile.ZipFile) -> bool:
    """Refuses a zipped workbook that is past a limit, and says whether it is an .xlsx."""
    if sum(part.file_size for part in package.infolist()) > _MAX_UNPACKED_BYTES:
        raise too_large("the workbook, unpacked,", _MAX_UNPACKED_BYTES)
    for name in package.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            # calamine allocates a sheet's whole extent, and aborts the process if it cannot.
            height = width = 0
            with package.open(name) as sheet:
                while chunk := sheet.read(1 << 22):
                    cells = _FILLED_CELL.findall(chunk)
                    height = max([height, *(int(row) for _, row in cells)])
                    width = max(
                        [width, *(column_number(c.decode()) + 1 for c in {c for c, _ in cells})]
                    )
            check_cells(height * width)
    return "xl/workbook.xml" in package.namelist()
