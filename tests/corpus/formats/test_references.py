import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter.utility import xl_range

from tablelink.corpus.formats.references import COLUMNS, ROWS, Area, reach

ANY = COLUMNS - 1


@pytest.mark.parametrize(
    ("formula", "last"),
    [
        ('LOG10(B2)&"Z9"&ZZZ1&T[[#This Row],[Z9]]', 1),
        ("Other!Z1+[1]Data!Z1+'Data'!$C:$D", 3),
        ("First:Last!E3", 4),
        ("SUM(Data!2:2)", ANY),
        ("SUM(Other!2:2)", -1),
        ('SUMIF(A1:C1,"x",D2)', 5),
        ("OFFSET($B$2,COUNTA(A:A),2,MAX(1,2),3)", 5),
        ("OFFSET(B2,0,-1)", 1),
        ("OFFSET(B2,0,0,1,COUNTA(A1:B1))", ANY),
        ("OFFSET(Other!B2,0,A1)+0*0", ANY),
        ("OFFSET(Start,0,1)", ANY),
        ('indirect("A"&1)', ANY),
    ],
)
def test_the_last_column_that_a_formula_may_read(formula, last):
    assert min(reach(formula, "data"), ANY) == last


def test_only_relative_references_move_where_a_formula_is_repeated():
    assert [reach(text, "S", filled=3) for text in ("$B1", "B$1", "A1:$C1")] == [1, 4, 3]


@given(st.text("ABCXZ$:!'\"(),[]{} 019.#+") | st.text("OFSET(),A1-").map("OFFSET({}".format))
def test_any_text_can_be_read_as_a_formula(text):
    assert reach(text, "S") >= -1


@given(*[st.integers(0, limit - 1) for limit in (ROWS, COLUMNS)] * 2)
def test_areas_are_read_as_xlsxwriter_writes_them(top, left, bottom, right):
    area = Area(min(top, bottom), min(left, right), max(top, bottom), max(left, right))
    assert Area.of(xl_range(*area)) == Area.of(str(area)) == area
    assert reach(f"SUM({xl_range(*area)})", "S") == area.right
