"""The table of names: each way of writing an entity, once, the best known first."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, run_starts, whole
from tablelink.kb.added import ADDED, MARK
from tablelink.kb.build.abstracts import other_names
from tablelink.kb.words import fold_all

# Where a name comes from, as bits.
TITLE, SHORT_TITLE, ALIAS, ANCHOR, FROM_ABSTRACT = (1 << bit for bit in range(5))
# Characters past this many are ignored, in names and mentions alike.
LONGEST_NAME = 300
# Names are in the order of `rank`, and then in that of their entities and texts.
NAMES = pa.schema(
    [
        ("text", pa.large_string()),
        ("entity", pa.int32()),
        ("origin", pa.uint8()),
        ("count", pa.float32()),
        ("rank", pa.uint64()),
    ]
)


def list_names(
    entities: np.ndarray,
    titles: pa.Array,
    short_titles: pa.Array,
    abstracts: pa.Array,
    aliases: pa.Table,
    popularity: np.ndarray,
) -> pa.Table:
    """The names of some entities, by entity and text. A `rank` has its lowest 16 bits free."""
    described = numbers(pc.not_equal(abstracts, ""))
    derived = [other_names(text) for text in abstracts.filter(described).to_pylist()]
    owners = entities[described].repeat([len(names) for names in derived])
    told = pa.array([name for names in derived for name in names], pa.large_string())
    counts, written = numbers(aliases["count"]), whole(aliases["alias"])
    added = numbers(pc.starts_with(written, MARK))
    written = pc.if_else(added, pc.utf8_slice_codeunits(written, len(MARK)), written)

    sizes = [len(titles), len(titles), len(told)]
    origins = np.repeat([TITLE, SHORT_TITLE, FROM_ABSTRACT], sizes)
    texts = pa.concat_arrays([titles, short_titles, told, written])
    columns = [
        fold_all(pc.utf8_slice_codeunits(texts, 0, LONGEST_NAME)),
        np.concatenate([entities, entities, owners, numbers(aliases["entity"])]).astype(np.int32),
        np.append(origins, np.where(counts > 0, ANCHOR, ALIAS) | ADDED * added).astype(np.uint8),
        np.append(np.zeros(sum(sizes)), counts).astype(np.float32),
    ]
    rows = pa.table(columns, NAMES.names[:4]).filter(pc.not_equal(columns[0], ""))
    return _merged(rows, popularity)


def _merged(rows: pa.Table, popularity: np.ndarray) -> pa.Table:
    rows = rows.sort_by([("entity", "ascending"), ("text", "ascending")])
    starts = np.flatnonzero(run_starts(rows.select(["entity", "text"])))
    text, entity = rows["text"].take(starts), numbers(rows["entity"])[starts]
    origin = np.bitwise_or.reduceat(numbers(rows["origin"]), starts)
    count = np.add.reduceat(numbers(rows["count"]), starts)
    # A name that is only an anchor is ranked by its count, without its entity's popularity.
    weight = np.where(origin == ANCHOR, count, count + popularity[entity])
    # The heaviest first, then the shortest. Floats from 0 up are in the order of their bits.
    length = numbers(pc.binary_length(text)).clip(max=0xFFFF).astype(np.uint64)
    rank = (~weight.view(np.uint32)).astype(np.uint64) << 32 | length << 16
    return pa.table([text, entity, origin, count, rank], schema=NAMES)
