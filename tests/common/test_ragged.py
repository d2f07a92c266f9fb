import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablelink.common.ragged import Ragged, stable_order

ROWS = st.lists(st.lists(st.integers(0, 9), max_size=6), min_size=1, max_size=8)


def ragged(rows):
    values = np.array([value for row in rows for value in row], np.int32)
    return Ragged.of_lengths(np.array([len(row) for row in rows]), values)


def lists(rows):
    return [rows.row(number).tolist() for number in range(rows.size)]


@given(ROWS, st.integers(1, 5))
def test_operations_agree_with_lists(rows, limit):
    packed, backwards = ragged(rows), np.arange(len(rows))[::-1]
    assert lists(packed.take(backwards, limit)) == [row[:limit] for row in rows[::-1]]
    assert lists(packed.distinct(limit)) == [list(dict.fromkeys(row))[:limit] for row in rows]
    assert lists(packed.where(packed.values > 4)) == [[v for v in row if v > 4] for row in rows]
    joined = packed.then(ragged(rows[::-1]))
    assert lists(joined) == [a + b for a, b in zip(rows, rows[::-1], strict=True)]
    assert lists(Ragged.grouped(packed.rows, packed.values, len(rows))) == rows


@given(ROWS, st.integers(1, 5))
def test_ranks_put_the_largest_first_and_the_earlier_of_a_tie(rows, limit):
    expected = []
    for row in rows:
        order = sorted(range(len(row)), key=lambda at: -row[at])
        expected += [min(order.index(at), limit) for at in range(len(row))]
    assert ragged(rows).ranks(limit).tolist() == expected


@pytest.mark.parametrize("size", [0, 10, 5000])
@pytest.mark.parametrize("bits", [3, 49, 50, 51, 63])
def test_the_stable_order_is_numpys_whether_or_not_positions_fit_beside_the_keys(size, bits):
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(-(1 << bits), 1 << bits, 100), size)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


@given(st.lists(st.text()))
def test_a_slice_of_strings_survives_the_round_trip(strings):
    assert (
        Ragged.of_strings(pa.array(strings, pa.string())[1:]).strings().to_pylist() == strings[1:]
    )


def test_kernels_are_kept_in_the_cache_where_the_package_is_read_only(tmp_path, monkeypatch):
    # Root may write anywhere, so the answer for the package's folder is given.
    script = """if True:
        import os
        access = os.access
        os.access = lambda path, *more: not str(path).endswith("common") and access(path, *more)
        from tablelink.common.ragged import Ragged, np
        Ragged(np.arange(3), np.arange(2)).take(np.arange(1))"""
    monkeypatch.setenv("TABLELINK_CACHE", str(tmp_path))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(tmp_path.glob("numba/**/ragged._count_from*"))
