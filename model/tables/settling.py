"""What is settled before lookup: the mentions' spans, and the answers that are already known."""

from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError
from tablelink.common.ragged import numbers, whole
from tablelink.corpus.cells import Cells, matching, with_columns
from tablelink.corpus.mentions.explode import choose_spans
from tablelink.corpus.mentions.reading.amounts import AMOUNT, in_other_units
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

    `hyperlinked` is the entity that a mention's hyperlink points to, or -1. If any `mention` is
    respelled, the column `written` has the texts for the output.
    """
    if not len(tables):
        none = pa.nulls(0, pa.int32())
        return mentions.append_column("hyperlinked", none).append_column("answer", none)
    cells = Cells.of(tables)
    wanted = np.zeros(0, int) if "anchors" in mentions.column_names else cells.at(mentions)
    identified = identified_cells(cells, wanted, index)
    mentions = without_shifted_pins(tables, mentions, index)
    names = IndexNames(index)
    mentions = choose_spans(cells, mentions, names, list(identified.cells))
    mentions = without_refuted_pins(tables, mentions, index)
    answers = identified_answers(cells, mentions, identified, index)
    if mentions["pinned"].null_count < len(mentions):
        answers = pc.coalesce(_pinned_entities(mentions, index), answers)
    mentions = mentions.append_column("hyperlinked", pa.array(hyperlinked(mentions, index)))
    mentions = mentions.append_column("answer", answers)
    return mentions if names.is_encyclopedia else _as_kb_spells(mentions, names)


def _as_kb_spells(mentions: pa.Table, kb: IndexNames) -> pa.Table:
    """A name that the KB has only in another unit, or only garbled, is linked in that spelling."""
    texts = whole(mentions["mention"]).dictionary_encode()
    at = matching(texts.dictionary, rf"{AMOUNT}|[^\x00-\x7f]").nonzero()[0]
    if not len(at):
        return mentions
    names = texts.dictionary.to_pylist()
    unknown = at[~kb.knows([names[n] for n in at])].tolist()
    forms = [(n, form) for n in unknown for form in in_other_units(names[n])]
    known = dict(compress(forms, kb.knows([form for _, form in forms])))
    wide = [n for n in unknown if not names[n].isascii()]
    garbled = [names[n].encode().decode("cp1252", "ignore") for n in wide]
    # "MalmÃ¶" and Malma are alike once they are folded, so only the very title will do.
    for n, form, namesakes in zip(wide, garbled, kb.namesakes(garbled), strict=True):
        if any(namesake.is_title for namesake in namesakes):
            known[n] = form
    if not known:
        return mentions
    read = pa.array([known.get(n, name) for n, name in enumerate(names)]).take(texts.indices)
    return with_columns(mentions, mention=read, written=whole(mentions["mention"]))


def _pinned_entities(mentions: pa.Table, index: Index) -> pa.Array:
    """-1 for NIL, and null where there is no correction."""
    ids = mentions["pinned"].to_pylist()
    found = index.find([None if entity == NIL else entity for entity in ids])
    if lacking := {ids[at] for at in np.flatnonzero(found < 0)} - {None, NIL}:
        raise InputError(
            f"the corrections name {min(lacking)!r}, which is not in the KB; give an id or {NIL}"
        )
    return pa.array(found, mask=numbers(mentions["pinned"].is_null()))
