import random

from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import DamerauLevenshtein

from tablelink.model.training.name_variants import HAN, Variants, unspaced

NAMES = st.lists(st.sampled_from([*"Aab é1.0-(北", "The ", " of ", " Inc"]), min_size=1).map(
    "".join
)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(NAMES.filter(str.strip), st.integers())
def test_no_change_leaves_a_name_empty(name, seed):
    variants = Variants(random.Random(seed), ["Word"])
    for change in (variants.reworded, variants.restated, variants.misspelled):
        assert change(name).strip()
    assert variants.writer()(name, ()).strip()
    assert variants.renumbered(name) != name


def test_a_typo_is_a_few_edits():
    variants, name = Variants(random.Random(0)), "Wolverhampton Wanderers"
    edits = [DamerauLevenshtein.distance(name, variants.misspelled(name)) for _ in range(300)]
    assert 1 <= sum(edits) / len(edits) < 2
    assert max(edits) <= 4


def test_rewording_never_gives_another_entitys_name():
    name, taken = "Royal Bank Tower", {"Royal Bank", "Bank Tower", "Royal Tower"}
    variants = Variants(random.Random(0))
    assert taken & {variants.writer()(name, ()) for _ in range(500)}
    assert not taken & {variants.writer()(name, taken) for _ in range(500)}


def test_a_word_is_always_the_same_two_letters_without_spaces():
    assert unspaced("Royal Bank 2", HAN) == unspaced("royal", HAN) + unspaced("Bank", HAN) + "2"
    assert len(unspaced("Royal Bank", HAN)) == 4
