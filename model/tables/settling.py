"""What is settled before lookup: the mentions' spans, and the answers that are already known."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.ragged import numbers
from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.explode import choose_spans
from tablelink.kb.index import Index
from tablelink.model.records import NIL
from tablelink.model.tables.identified import identified_answers, identified_cells
from tablelink.model.tables.index_names import IndexNames
from tablelink.model.tables.known_answers import (
    hyperlinked,
    without_refuted_pins,
    without_shifted_pins,
)


def settle_mentions(tables: pa.Table, mentions: pa.Table, index: Index) -> pa.Table:
    """The mentions with their spans, which depend on the KB, and the `answer`s already known.

    `hyperlinked` is the entity that a mention's hyperlink points to, or -1.
    """
    if not len(tables):
        none = pa.nulls(0, pa.int32())
        return mentions.append_column("hyperlinked", none).append_column("answer", none)
    cells = Cells.of(tables)
    wanted = np.zeros(0, int) if "anchors" in mentions.column_names else cells.at(mentions)
    identified = identified_cells(cells, wanted, index)
    mentions = without_shifted_pins(tables, mentions, index)
    mentions = choose_spans(cells, mentions, IndexNames(index), list(identified.cells))
    mentions = without_refuted_pins(tables, mentions, index)
    answers = identified_answers(cells, mentions, identified, index)
    if mentions["pinned"].null_count < len(mentions):
        answers = pc.coalesce(_pinned_entities(mentions, index), answers)
    mentions = mentions.append_column("hyperlinked", pa.array(hyperlinked(mentions, index)))
    return mentions.append_column("answer", answers)


def _pinned_entities(mentions: pa.Table, index: Index) -> pa.Array:
    """-1 for NIL, and null where there is no correction."""
    ids = mentions["pinned"].to_pylist()
    found = index.find([None if entity == NIL else entity for entity in ids])
    if lacking := {ids[at] for at in np.flatnonzero(found < 0)} - {None, NIL}:
        raise InputError(
            f"the corrections name {min(lacking)!r}, which is not in the KB; give an id or {NIL}"
        )
    return pa.array(found, mask=numbers(mentions["pinned"].is_null()))
