"""The character LSTM, and searching a KB's vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.kb.summaries.scripts import script_of
from tablelink.kb.words import fold_all
from tablelink.model.tables.jhstabel.encoders.characters import CharacterLstm, letters_of
from tablelink.model.tables.jhstabel.encoders.kb_vectors import KbVectors, Search, unit
from tablelink.model.tables.jhstabel.model_folder import shipped_encoders

LSTM = CharacterLstm(shipped_encoders())


def test_a_name_is_read_as_its_romanised_letters():
    letters = letters_of(fold_all(["Щука 7", "北京", ""]))
    texts = [bytes((letters.row(at) & 127).astype(np.uint8)) for at in range(3)]
    assert texts == [b"shchuka 7", b"beijing", b""]
    assert {chr(code) for code in letters.row(1) >> 7} == set("北京")


@given(st.lists(st.text(max_size=90), min_size=1, max_size=6))
def test_a_vector_has_unit_length_whatever_stands_beside_it(texts):
    together, alone = LSTM.encode(fold_all(texts)), LSTM.encode(fold_all(texts[-1:]))
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-4)
    assert together[-1] == pytest.approx(alone[0], abs=1e-4)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=12), st.integers(0, 99))
def test_a_search_gives_what_comparing_every_name_gives(counts, seed):
    counts, rng = np.array([*counts, 1]), np.random.default_rng(seed)
    owner, hidden = (
        np.arange(len(counts)).repeat(counts),
        np.flatnonzero(rng.random(len(counts)) < 0.2),
    )
    names, queries = (unit(rng.normal(size=(n, 8))).astype("f4") for n in (len(owner), 3))
    kb = KbVectors(np.append(0, counts.cumsum()), np.arange(len(owner)), names)
    nearest, _ = (search := Search(kb, queries)).nearest(np.arange(3), 4, hidden)
    for row, cosines in enumerate(queries @ names.T):
        best = {e: cosines[owner == e].max() for e in set(owner) - set(hidden)}
        entities = nearest.row(row)
        assert set(entities) == set(sorted(best, key=best.get)[-4:])
        found, scores, _ = search.compared(np.full(len(entities), row), entities)
        assert owner[found].tolist() == entities.tolist()
        assert scores == pytest.approx([best[e] for e in entities], abs=1e-5)


@pytest.mark.parametrize(
    ("text", "script"),
    [("Łódź", "LATIN"), ("г. Омск (RU)", "CYRILLIC"), ("ｶﾞｽ", "KATAKANA"), ("42", "")],
)
def test_a_text_has_the_script_of_most_of_its_letters(text, script):
    assert script_of(text) == script
