import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.words import fold, fold_all, spell, split_words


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


@pytest.mark.parametrize(
    "spellings",
    [
        ("PKC-λ", "PKC lambda", "PKCλ"),
        ("γδ T cell", "gamma-delta T cell"),
        ("كرمانشاه", "کرمانشاه", "كِرمـانشاه"),
        ("منطقة ٣", "منطقه ۳", "منطقه 3"),
        ("廣島鐵道", "広島鉄道", "广岛铁道"),
        ("髙橋", "高橋", "高\U000e0100橋"),
        ("ｶﾞｽ", "ガス", "カ\u3099ス"),
        ("Gəncə", "Gence"),
        ("Ɗanjuma", "Danjuma"),
        ("Sanʿaʾ", "San'a"),
        ("T\ufe20s\ufe21vetaeva", "Tsvetaeva"),
        ("Fifth Street", "5th Street"),
        ("Louis XIV", "Louis 14"),
    ],
)
def test_variants_of_a_name_fold_alike(spellings):
    assert len(set(map(fold, spellings))) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("バス", "パス", "ハス"),
        ("ข้าว", "ขาว", "ข่าว"),
        ("कमल", "कमाल"),
        ("청주", "충주"),
        ("山西", "陕西"),
        ("IFN-α", "IFN-β", "IFN-a"),
        ("Бор", "Bor"),
        ("Second", "2"),
        ("Xi Jinping", "11 Jinping"),
    ],
)
def test_different_names_stay_apart(names):
    assert len(set(map(fold, names))) == len(names)


def test_greek_words_and_korean_syllables():
    assert fold("Η Καθημερινή") == "η καθημερινη"
    assert fold("서울특별시") == "서 울 특 별 시"


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("TNF-α", "tnf α"),
        ("ピザ", "ヒ\u309a サ\u3099"),
        ("ﾋﾟｻﾞ", "ヒ \u309a サ \u3099"),
        ("서울", "\u1109\u1165\u110b\u116e\u11af"),
        ("㍿國際", "株式会社 國 際"),
        ("น้ำ", "น \u0e49 \u0e4d\u0e32"),
        ("Third Saint", "third st"),
    ],
)
def test_names_that_the_first_release_folded_are_upgraded_by_folding(text, stored):
    assert fold(stored) == fold(text)


@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert fold(fold(text)) == fold(text)


PIECES = st.sampled_from(
    [*" '?-.;&+#\0\né½ßα東か\u3099한й\u0301😀", "Saint", "III", "2nd", "second", "a", "B7", "&amp"]
)


@given(st.lists(st.lists(PIECES).map("".join) | st.text(), max_size=6))
def test_texts_fold_together_as_they_do_alone(texts):
    assert fold_all(texts).to_pylist() == [fold(text) for text in texts]


def test_every_character_folds_together_as_it_does_alone():
    letters = [chr(code) for code in range(0x10010) if not 0xD800 <= code < 0xE000]
    texts = [*letters[:0x3400], *map("".join, zip(letters[::5], letters[1::5], strict=False))]
    assert fold_all(texts).to_pylist() == [fold(text) for text in texts]


@given(st.lists(st.text(), max_size=5))
def test_splitting_gives_back_each_texts_words(texts):
    rows, words = split_words(fold_all(texts))
    spelled = [words.take(rows.row(at)).to_pylist() for at in range(rows.size)]
    assert spelled == [fold(text).split() for text in texts]
    assert words.to_pylist() == list(dict.fromkeys(word for own in spelled for word in own))


def test_stop_words_and_numerals_are_told_from_words_like_them():
    spellings = spell(fold_all(["the", "them", "x", "xy", "b52", "with", "wit"]))
    assert spellings.stop.tolist() == [1, 0, 0, 0, 0, 1, 0]
    assert spellings.numeral.tolist() == [0, 0, 1, 0, 1, 0, 0]
