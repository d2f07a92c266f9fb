"""Moving spans between a cell as it is written and as it is read."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import Levenshtein

from tablelink.corpus.cells import with_columns

_CELL = ("table", "row", "col")
# The cells that are read otherwise than they are written, in order.
REWRITTEN = pa.schema(
    [
        *((key, pa.int32()) for key in _CELL),
        ("written", pa.string()),
        ("read", pa.string()),
        ("is_ditto", pa.bool_()),
    ]
)
NOT_REWRITTEN = REWRITTEN.empty_table()


def rewritten_at(records: pa.Table, rewritten: pa.Table) -> np.ndarray:
    """The position in `rewritten` of each record's cell, or -1."""
    places = [[part[key].to_numpy() for key in _CELL] for part in (rewritten, records)]
    # What lies past the last rewritten table, row or column is clipped to one that has no cell.
    shape = [int(side.max()) + 2 for side in places[0]]
    keys, wanted = (np.ravel_multi_index(place, shape, mode="clip") for place in places)
    at = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)


def respanned(records: pa.Table, rewritten: pa.Table, to: str) -> pa.Table:
    """Records with `start`, `end` and perhaps `mention` in the text `to`: "read" or "written"."""
    if not (len(rewritten) and len(records)):
        return records
    at = rewritten_at(records, rewritten)
    spans = np.array([records[key].fill_null(-1).to_numpy() for key in ("start", "end")])
    moved = ((at >= 0) & (spans[0] >= 0)).nonzero()[0]
    if not len(moved):
        return records
    cells = rewritten.take(at[moved]).to_pydict()
    old, new = cells["read" if to == "written" else "written"], cells[to]
    found = list(map(_moved, old, new, cells["is_ditto"], *spans[:, moved].tolist()))
    spans[:, moved] = np.array(found).T
    is_lost = records["start"].is_null().to_numpy()
    start, end = (pa.array(side, mask=is_lost) for side in spans)
    if "mention" in records.column_names:
        texts = records["mention"].to_pylist()
        for record, text, span in zip(moved.tolist(), new, found, strict=True):
            texts[record] = text[slice(*span)]
        records = with_columns(records, mention=pa.array(texts, pa.string()))
    return with_columns(records, start=start, end=end)


@lru_cache(maxsize=1024)
def _moved(old: str, new: str, is_ditto: bool, start: int, end: int) -> tuple[int, int]:
    """The span of `new` that covers what this span of `old` has become."""
    if is_ditto or (start, end) == (0, len(old)):
        return 0, len(new)
    # Where the texts are in step: before and after each character that they share.
    before, after = np.array(
        [(0, 0)]
        + [
            (block.a + step, block.b + step)
            for block in Levenshtein.editops(old, new).as_matching_blocks()
            for step in range(block.size + 1)
        ]
    ).T
    first = before.searchsorted(start, "right") - 1
    return int(after[first]), int(after[min(before.searchsorted(end), len(after) - 1)])
