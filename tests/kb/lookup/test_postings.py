from collections import defaultdict

import numpy as np
import pytest

from tablelink.kb.build.steps import Build
from tablelink.kb.build.term_indexes import write_postings
from tablelink.kb.lookup.postings import Postings
from tablelink.kb.store import Store
from tablelink.kb.store_writer import StoreWriter
from tablelink.kb.workspace import workspace


@pytest.mark.parametrize("expected", [0, 30_000_000])
def test_a_key_gives_its_first_values_whatever_the_number_of_parts_sorted(tmp_path, expected):
    rng = np.random.default_rng(0)
    distinct = rng.integers(2**64, size=600, dtype=np.uint64)
    keys, values = rng.choice(distinct[:500], 3000), np.arange(3000)
    writer = StoreWriter(str(tmp_path))
    halves = [(keys[at], values[at], np.full(1500, 4)) for at in np.split(values, 2)]
    with workspace() as work:
        write_postings(Build(None, writer, work), "test", halves.__getitem__, 2, expected)
    writer.finish({})
    filed = defaultdict(list)
    for key, value in zip(keys, values, strict=True):
        filed[key].append(value)

    found = Postings(Store(str(tmp_path)), "test").get(distinct)

    assert [found.row(at).tolist() for at in range(600)] == [filed[key][:4] for key in distinct]
    assert len(list(tmp_path.glob("*.table-*"))) == 1
