"""The mentions of a block of tables: those that targets name, or those that its cells hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers, whole
from tablelink.corpus.cells import STRIDE, Cells, with_columns
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.corpus.mentions.answers.phrases import phrase
from tablelink.corpus.mentions.answers.pins import Basis, find_pins
from tablelink.corpus.mentions.columns import Column, in_columns
from tablelink.corpus.mentions.finding.kb_names import KbNames
from tablelink.corpus.mentions.finding.lines import lines_of, names_in_lines
from tablelink.corpus.mentions.targets import Targets
from tablelink.corpus.schemas import MENTIONS, PINNING, TABLES
from tablelink.corpus.table import from_arrow

_CELL = ["table", "row", "col"]
_CELLS = [(key, "ascending") for key in _CELL]
_PINNED = pa.schema([*MENTIONS, *PINNING])


def explode_mentions(
    tables: pa.Table,
    targets: Targets | None = None,
    corrections: Corrections | None = None,
    columns: Sequence[Column] | None = None,
) -> pa.Table:
    """MENTIONS for the targets or the cells of `columns`; without either, the cells' LINES.

    Given both, the targets in those columns are taken. A correction pins the target or cell that
    has its mention. Among LINES it is a row of its own, which `choose_spans` puts in its place.
    """
    cells = Cells.of(tables)
    wanted = None if targets is None else targets_in(cells, targets, columns)
    mentions = mentions_of(cells, wanted, columns)
    return with_pins(mentions, pinned_mentions(tables, corrections)) if corrections else mentions


def targets_in(cells: Cells, targets: Targets, columns: Sequence[Column] | None) -> pa.Table:
    """The `table`, `row`, `col` and `mention` of the tables' targets, in `columns` if given."""
    wanted = targets.select(starmap(targets.name_of, ids_and_sources(cells.tables)))
    if columns:
        wanted = wanted.filter(np.append(in_columns(cells, columns), False)[cells.at(wanted)])
    return wanted.select([*_CELL, "mention"])


def mentions_of(
    cells: Cells, wanted: pa.Table | None, columns: Sequence[Column] | None
) -> pa.Table:
    """`explode_mentions` without corrections. `wanted` is what `targets_in` gives."""
    if not len(cells.tables):
        return MENTIONS.empty_table()
    if wanted is not None:
        return _locate(cells, wanted)
    if columns:
        return _whole_cells(cells, np.flatnonzero(cells.in_body & in_columns(cells, columns)))
    return lines_of(cells)


def with_pins(mentions: pa.Table, pins: pa.Table) -> pa.Table:
    if "anchors" in mentions.column_names:
        return pa.concat_tables([mentions, pins], promote_options="default").sort_by(_CELLS)
    return _pin(mentions, pins)


def without_pins(mentions: pa.Table) -> pa.Table:
    """The mentions that `with_pins` was given."""
    mentions = mentions.drop_columns([field.name for field in PINNING])
    if "anchors" in mentions.column_names:
        return mentions.filter(mentions["pinned"].is_null())
    return with_columns(mentions, pinned=pa.nulls(len(mentions), pa.string()))


def choose_spans(
    cells: Cells, mentions: pa.Table, kb: KbNames, codes: Sequence[int] = ()
) -> pa.Table:
    """The names in LINES, none overlapping, as MENTIONS. Other mentions stay as they are.

    The cells numbered in `codes` are one mention each, whatever they hold.
    """
    if "anchors" not in mentions.column_names:
        return mentions
    cell, lines = cells.at(mentions), mentions
    if codes or mentions["anchors"].null_count:
        is_line = mentions["anchors"].is_valid().to_numpy() & ~np.isin(cell, codes)
        cell, lines = cell[is_line], mentions.filter(is_line)
    line, spans, names, (is_plain, is_loose) = names_in_lines(cells, lines, cell, kb)
    start, end = (spans + lines["start"].to_numpy()[line]).astype(np.int32)
    anchors, nothing = whole(lines["anchors"]), pa.nulls(len(line), pa.string())
    href = nothing
    if len(anchors.values):
        owner = pc.list_parent_indices(anchors).to_numpy()
        href = _hrefs(line, start, end, owner, anchors.flatten())
        is_linked = (is_plain | is_loose) & numbers(href.is_valid())
        is_plain[is_linked] = ~kb.are_articles(href.filter(is_linked).to_pylist())
    place = (lines[key].to_numpy()[line] for key in _CELL)
    found = pa.table([*place, names, start, end, href, nothing], schema=MENTIONS)
    if is_plain.any():
        found = found.filter(~is_plain)
    if codes:
        found = pa.concat_tables([found, _whole_cells(cells, np.array(codes))]).sort_by(_CELLS)
    if "line" not in mentions.column_names:
        return found
    return _replace(found, mentions.filter(mentions["pinned"].is_valid()).drop_columns("anchors"))


def recorded_mentions(tables: pa.Table, records: pa.Table) -> pa.Table:
    """MENTIONS from all their other columns, as a run recorded them, with their hyperlinks."""
    cells = Cells.of(tables)
    cell = cells.at(records)
    start, end = (records[key].fill_null(-1).to_numpy() for key in ("start", "end"))
    href = _hrefs(np.where(start < 0, -1, cell), start, end, *cells.marks("anchors"))
    return records.append_column("href", href).select(MENTIONS.names).cast(MENTIONS)


def ids_and_sources(tables: pa.Table) -> list[tuple[str, str]]:
    return list(zip(tables["table_id"].to_pylist(), tables["source"].to_pylist(), strict=True))


def _whole_cells(cells: Cells, chosen: np.ndarray) -> pa.Table:
    text = pc.utf8_trim_whitespace(cells.text.take(chosen))
    wanted = pa.table([*cells.place(chosen), text], [*_CELL, "mention"])
    return _locate(cells, wanted.filter(pc.not_equal(text, "")))


def _locate(cells: Cells, targets: pa.Table) -> pa.Table:
    """A mention for each target, without a span where its cell or its text is not there."""
    table, row, col = (targets[key].to_numpy() for key in _CELL)
    cell = cells.number(table, row, col)
    text = cells.text.take(pa.array(cell, mask=cell < 0))
    mention = pc.coalesce(targets["mention"].combine_chunks(), text, "")
    start = np.where(cell < 0, -1, 0)
    end = pc.utf8_length(mention).to_numpy().astype(np.int64)
    parts = np.flatnonzero(
        pc.not_equal(mention, text).fill_null(False).to_numpy(zero_copy_only=False)
    )
    if len(parts):
        pairs = zip(mention.take(parts).to_pylist(), text.take(parts).to_pylist(), strict=True)
        start[parts], end[parts] = np.array(list(starmap(_find, pairs))).T
    lost = start < 0
    href = _hrefs(np.where(lost, -1, cell), start, end, *cells.marks("anchors"))
    span = [pa.array(offsets, mask=lost) for offsets in (start, end)]
    pinned = pa.nulls(len(cell), pa.string())
    return pa.table([table, row, col, mention, *span, href, pinned], schema=MENTIONS)


def _find(mention: str, text: str) -> tuple[int, int]:
    """Where a mention is in a cell: as whole words if it can be, and however it is spaced."""
    first = at = text.find(mention)
    while at >= 0:
        end = at + len(mention)
        if not (text[max(at - 1, 0) : at].isalnum() or text[end : end + 1].isalnum()):
            return at, end
        at = text.find(mention, at + 1)
    if first >= 0:
        return first, first + len(mention)
    letters = "".join(mention.split())
    places = [match.start() for match in re.finditer(r"\S", text)]
    at = "".join(text[place] for place in places).find(letters)
    return (places[at], places[at + len(letters) - 1] + 1) if letters and at >= 0 else (-1, -1)


def _hrefs(
    group: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    owner: np.ndarray,
    anchors: pa.StructArray,
) -> pa.Array:
    """For each span, the link in its group (a cell or a line) that lies over its middle."""
    if not len(anchors):
        return pa.nulls(len(group), pa.string())
    first, last = (owner * STRIDE + anchors.field(key).to_numpy() for key in ("start", "end"))
    middle = group * STRIDE + (start + end) // 2
    link = np.maximum(np.searchsorted(first, middle, "right") - 1, 0)
    over = (first[link] <= middle) & (middle < last[link])
    # A link on one word of a long name is about something else.
    over &= 2 * (last - first)[link] >= end - start
    return anchors.field("href").take(pa.array(link, mask=~over))


def pinned_mentions(tables: pa.Table, corrections: Corrections) -> pa.Table:
    """A mention for each pin. Within a cell the strongest comes first."""
    named = enumerate(ids_and_sources(tables))
    numbers = [n for n, name in named if corrections.by_value or corrections.of_table(*name)]
    found = from_arrow(tables.select(TABLES.names).take(pa.array(numbers, pa.int32())), pack=True)
    rows = [
        pin._asdict() | {"table": n, "pinned": pin.correction.entity, "line": pin.correction.line}
        for n, table in zip(numbers, found, strict=True)
        for pin in find_pins(corrections, table)
    ]
    return pa.Table.from_pylist(rows, _PINNED)


def _by_cell(mentions: pa.Table) -> dict[tuple[int, ...], list[dict[str, Any]]]:
    found = defaultdict(list)
    for row in mentions.to_pylist():
        found[tuple(row[key] for key in _CELL)].append(row)
    return found


def _overlap(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return bool(one["start"] < other["end"] and other["start"] < one["end"])


def _is_for(pin: dict[str, Any], mention: dict[str, Any]) -> bool:
    unplaced = pin["start"] < 0 or mention["start"] is None
    return (unplaced or _overlap(pin, mention)) and phrase(pin["mention"]) == phrase(
        mention["mention"]
    )


def _pin(mentions: pa.Table, pins: pa.Table) -> pa.Table:
    """Gives each mention the answer of the strongest pin that is for it."""
    listed, rows = _by_cell(pins), mentions.to_pylist()
    for row in rows:
        near = listed.get(tuple(row[key] for key in _CELL), ())
        if pin := next((pin for pin in near if _is_for(pin, row)), None):
            row |= {key: pin[key] for key in ("pinned", "line", "basis")}
    return pa.Table.from_pylist(rows, _PINNED)


def _replace(found: pa.Table, pins: pa.Table) -> pa.Table:
    """Puts pins in the place of the mentions that they overlap."""
    by_cell = _by_cell(found)
    for cell, listed in _by_cell(pins).items():
        mentions = by_cell[cell]
        for pin in listed:
            if pin["basis"] == Basis.PART:
                same = next((row for row in mentions if _is_for(pin, row)), None)
                if same is None:
                    continue
                pin |= {key: same[key] for key in ("mention", "start", "end")}
            if not any(row["pinned"] and _overlap(row, pin) for row in mentions):
                mentions[:] = [*(row for row in mentions if not _overlap(row, pin)), pin]
    rows = [row for mentions in by_cell.values() for row in mentions]
    return pa.Table.from_pylist(rows, _PINNED).sort_by([*_CELLS, ("start", "ascending")])
