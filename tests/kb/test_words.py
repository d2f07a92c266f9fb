import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.words import fold, fold_all, split_words


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("  SÃO  Paulo!", "sao paulo"),
        ("Łódź–Tromsø", "lodz tromso"),
        ("Straße", "strasse"),
        ("Saint John’s", "st johns"),
        ("AT&T", "at and t"),
        ("Rocky III", "rocky 3"),
        ("28th district", "28 district"),
        ("北京大学ABC", "北 京 大 学 abc"),
        ("ＴＯＫＹＯ", "tokyo"),
    ],
)
def test_fold(text, folded):
    assert fold(text) == folded


@given(st.lists(st.text(), max_size=5))
def test_splitting_gives_back_each_texts_words(texts):
    rows, words = split_words(fold_all(texts))
    spelled = [words.take(rows.row(at)).to_pylist() for at in range(rows.size)]
    assert spelled == [fold(text).split() for text in texts]
