import datetime
import io

import openpyxl
from hypothesis import example, given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from tablelink.sheets.new_workbook import new_workbook


def written(*rows):
    file = io.BytesIO()
    with new_workbook(file) as sheets:
        sheets.add("A & <B>", rows, "the rows")
    file.seek(0)
    return file


@given(st.lists(st.text(min_size=1) | st.text("_x0aF <&\r\n", min_size=1), min_size=1, max_size=30))
@example(["<r><t>x</r>", "=1", "{=1}", "https://example.org"])
def test_any_text_is_read_back(texts):
    book = CalamineWorkbook.from_filelike(written(texts))
    assert book.get_sheet_by_name("A & <B>", load_merged_cells=False).to_python() == [texts]


def test_values_keep_their_types_and_what_excel_lacks_is_text():
    moment = datetime.datetime(2024, 2, 1, 9, 30)
    kept = (1, 2.5, True, None, moment, moment.time(), datetime.timedelta(hours=30))
    lacking = [2**60, float("inf"), datetime.date(1626, 9, 6), moment.replace(tzinfo=datetime.UTC)]
    [row] = openpyxl.load_workbook(written([*kept, *lacking])).active.values
    assert row == (*kept, str(2**60), "inf", "1626-09-06", "2024-02-01 09:30:00+00:00")
