import numpy as np
import pyarrow as pa
import pytest

from tablelink.kb import buckets as module
from tablelink.kb.buckets import Buckets
from tablelink.kb.workspace import workspace

ROWS = pa.table({"number": np.arange(100), "text": [f"row {n}" for n in range(100)]})


@pytest.mark.parametrize("room", [0, 300, 1 << 20])
def test_a_bucket_has_its_rows_in_order_however_few_fit_in_memory(monkeypatch, room):
    monkeypatch.setattr(module, "_KEPT_BYTES", room)
    monkeypatch.setattr(module, "_RUN_BYTES", room)
    with workspace() as work:
        buckets = Buckets(work, ROWS.schema)
        for start in range(0, 100, 10):
            buckets.deal(ROWS.slice(start, 10), np.arange(start, start + 10) % 3 * 2)
        found = [buckets.read(n, ["text", "number"])["number"].to_pylist() for n in range(6)]
    assert found == [rows for n in range(3) for rows in (list(range(n, 100, 3)), [])]


def test_rows_are_counted_while_another_thread_deals_them_out(monkeypatch):
    counts, store = [], Buckets._store

    def counting(self, *arguments):
        counts.append(self.rows)
        store(self, *arguments)

    monkeypatch.setattr(Buckets, "_store", counting)
    with workspace() as work:
        buckets = Buckets(work, ROWS.schema)
        buckets.deal(ROWS, np.arange(100) % 3)
        buckets.read(0)
    assert counts == [100] * 3
