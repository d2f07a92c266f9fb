"""Tables as they are read, for linking alone: every output has them as they are written."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.mapped import mapped_if_large
from tablelink.common.ragged import batches, offsets_of, whole
from tablelink.corpus.cells import OWN, WIDE, Cells, lists_of, with_columns
from tablelink.corpus.mentions.reading.coordinates import coordinate_columns
from tablelink.corpus.mentions.reading.dittos import find_dittos
from tablelink.corpus.mentions.reading.groups import Added, inherited_columns
from tablelink.corpus.mentions.reading.rewriting import NOT_REWRITTEN, REWRITTEN, respanned
from tablelink.corpus.mentions.reading.spelling import respellings


class Reading(NamedTuple):
    # Of tables with the same rows, and perhaps further columns, whose cells are not `in_body`.
    cells: Cells
    rewritten: pa.Table
    # For each table that has further columns, the written column that each comes from.
    sources: dict[int, list[int]]


def as_read(written: Cells) -> Reading:
    cells, rewritten = written, NOT_REWRITTEN
    garbled, texts = _garbled(cells)
    if len(garbled):
        cells = _with_texts(cells, garbled, texts)
    ditto, source = find_dittos(cells)
    if len(ditto):
        cells = _with_texts(cells, ditto, cells.text.take(source))
    if cells is not written:
        changed = np.union1d(garbled, ditto)
        both = (side.text.take(changed) for side in (written, cells))
        columns = [*cells.place(changed), *both, np.isin(changed, ditto)]
        rewritten = pa.table(columns, schema=REWRITTEN)
        cells = Cells.of(_with_marks_moved(cells.tables, rewritten))
    added = sorted([*inherited_columns(cells), *coordinate_columns(cells)], key=attrgetter("table"))
    by_table = {table: list(own) for table, own in groupby(added, attrgetter("table"))}
    if added:
        cells = Cells.of(_widened(cells, by_table))
    if cells is not written:
        cells = Cells.of(mapped_if_large(cells.tables))
    sources = {table: [column.source for column in own] for table, own in by_table.items()}
    return Reading(cells, rewritten, sources)


def _garbled(cells: Cells) -> tuple[np.ndarray, pa.Array]:
    """The cells that need respelling, and their right texts."""
    wide = cells.having(WIDE).nonzero()[0]
    garbled, texts = [], []
    for part in batches(len(wide)):
        listed = cells.text.take(wide[part]).to_pylist()
        if mended := respellings(listed):
            found = [(cell, t) for cell, t in zip(wide[part], listed, strict=True) if t in mended]
            garbled += [cell for cell, _ in found]
            texts += [mended[text] for _, text in found]
    return np.array(garbled, np.int64), pa.array(texts, pa.string())


def _with_texts(cells: Cells, changed: np.ndarray, texts: pa.Array) -> Cells:
    mask = np.zeros(len(cells.text), bool)
    mask[changed] = True
    text = pc.replace_with_mask(cells.text, mask, texts.take(changed.argsort()))
    grid = lists_of(cells.first_row, lists_of(cells.first_cell, text))
    return Cells.of(with_columns(cells.tables, grid=grid))


def _with_marks_moved(tables: pa.Table, rewritten: pa.Table) -> pa.Table:
    """With the hyperlinks and line breaks of rewritten cells in their new places."""
    for name, (start, end) in {"anchors": ("start", "end"), "breaks": ("at", "at")}.items():
        lists = whole(tables[name])
        if len(items := lists.flatten()):
            fields = {field.name: items.field(field.name) for field in items.type}
            spans = {"table": pc.list_parent_indices(lists).cast(pa.int32())}
            spans |= {"start": fields[start], "end": fields[end]}
            moved = respanned(pa.table(fields | spans), rewritten, "read")
            fields |= {end: whole(moved["end"]), start: whole(moved["start"])}
            items = pa.StructArray.from_arrays(list(fields.values()), fields=list(items.type))
            offsets = lists.offsets.to_numpy()
            tables = with_columns(tables, **{name: lists_of(offsets - offsets[0], items)})
    return tables


def _widened(cells: Cells, added: dict[int, list[Added]]) -> pa.Table:
    texts, owns, done = [], [], 0
    widths, headers = cells.widths.copy(), cells.tables["header"].to_pylist()
    for table, columns in added.items():
        first, last = cells.first_cell[cells.first_row[table : table + 2]].tolist()
        height, width, count = cells.heights[table], widths[table], len(columns)
        both = pa.concat_arrays([cells.text[first:last], *(column.texts for column in columns)])
        order = np.arange(len(both), dtype=np.int32)
        old, new = order[: last - first].reshape(height, -1), order[last - first :]
        order = np.hstack([old, new.reshape(count, -1).T]).ravel()
        own = np.append(cells.in_body[first:last], np.zeros(len(new), bool))
        texts += [cells.text[done:first], both.take(order)]
        owns += [cells.in_body[done:first], own[order]]
        headers[table] = [*headers[table], *[""] * width][:width] + [c.header for c in columns]
        widths[table], done = width + count, last
    first_cell = offsets_of(widths.repeat(cells.heights))
    rows = lists_of(first_cell, pa.concat_arrays([*texts, cells.text[done:]]))
    in_body = pa.array(np.concatenate([*owns, cells.in_body[done:]]))
    lists = {OWN: lists_of(first_cell[cells.first_row], in_body), "header": headers}
    return with_columns(cells.tables, grid=lists_of(cells.first_row, rows), **lists)
