import threading

import pyarrow as pa

from tablelink.runs.blocks import Block
from tablelink.runs.sharing import Exchange, shares_begun
from tablelink.runs.units import Unit

BLOCKS = [Block(Unit("u"), {"n": pa.table({"n": [n]})}, sequence=n, last=n == 9) for n in range(10)]


def test_nothing_is_offered_while_all_are_busy(tmp_path):
    busy, _ = Exchange(tmp_path), Exchange(tmp_path)
    assert not any(map(busy.offer, BLOCKS))


def test_an_idle_worker_takes_blocks_until_the_last_busy_one_ends(tmp_path):
    busy, idle, taken = Exchange(tmp_path), Exchange(tmp_path), []
    helper = threading.Thread(target=lambda: taken.extend(idle.take()), daemon=True)
    helper.start()
    while not busy.offer(BLOCKS[0]):
        pass
    while not taken:
        assert helper.is_alive()
    kept = [block for block in BLOCKS[1:] if not busy.offer(block)] + list(busy.take())
    helper.join()
    assert taken[0] == BLOCKS[0] and BLOCKS[-1] in kept
    assert sorted(taken + kept, key=lambda block: block.sequence) == BLOCKS


def test_progress_through_a_long_table_is_that_of_its_latest_window(tmp_path):
    assert shares_begun(tmp_path) == {}
    exchange = Exchange(tmp_path)
    for window in (1, 2, 3):
        exchange.offer(Block(Unit("u"), window=window, windows=8))
    assert shares_begun(tmp_path) == {"u": 0.25}
