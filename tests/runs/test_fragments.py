import random

from tablelink.runs.fragments import fragments, reassembled


def test_values_of_any_size_come_whole_from_small_fragments_in_any_order():
    rng = random.Random(0)
    values = [rng.randbytes(size) for size in (0, 1, 1 << 17, 1 + (1 << 17), 3_000_000)] * 2
    sent = [fragment for _, fragment in fragments(("key", value) for value in values)]
    rng.shuffle(sent)
    assert max(map(len, sent)) < 200_000
    assert sorted(reassembled(sent)) == sorted(values)
