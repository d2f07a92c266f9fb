"""The sheets of Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tablelink.corpus.delimited import cell_text
from tablelink.corpus.errors import InputError
from tablelink.corpus.limits import check_cells, read_limited, too_large

_MAX_UNPACKED_BYTES = 512 << 20


@dataclass(frozen=True)
class Sheet:
    name: str
    # From cell A1 on.
    rows: list[list[str]]
    # The first and last (row, col) of each merged range.
    merged: list[tuple[tuple[int, int], tuple[int, int]]]


def read_sheets(file: IO[bytes]) -> Iterator[Sheet]:
    """The sheets that are neither hidden nor empty."""
    content = io.BytesIO(read_limited(file, "the workbook"))
    try:
        if zipfile.is_zipfile(content):
            parts = zipfile.ZipFile(content).infolist()
            if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
                raise too_large("the workbook, unpacked,", _MAX_UNPACKED_BYTES)
        content.seek(0)
        workbook = CalamineWorkbook.from_filelike(content)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name)
            if sheet.end is not None:
                check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
                rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                yield Sheet(about.name, rows, sheet.merged_cell_ranges or [])
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"not a readable workbook ({error}); save it as .xlsx or CSV") from error
