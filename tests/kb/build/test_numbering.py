import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged
from tablelink.kb.build.numbering import Numbering


@given(st.lists(st.lists(st.text("abé\0", max_size=3), unique=True)))
def test_strings_are_numbered_as_they_first_appear(parts):
    numbering, known = Numbering(), {}
    for part in parts:
        found = numbering.add(Ragged.of_strings(pa.array(part, pa.string())))
        assert found.tolist() == [known.setdefault(text, len(known)) for text in part]
    assert numbering.strings().to_pylist() == list(known)


def test_a_full_numbering_still_knows_its_first_strings():
    numbering = Numbering(most=2)
    found = [numbering.add(Ragged.of_strings(pa.array(list(part)))) for part in ("ab", "ca", "bc")]
    assert [numbers.tolist() for numbers in found] == [[0, 1], [2, 0], [1, 3]]
