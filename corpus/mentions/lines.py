"""The lines of a block's cells, and the names in them: each line alone, then with its column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common import ragged
from tablelink.common.ragged import Ragged
from tablelink.corpus.cells import STRIDE, Cells
from tablelink.corpus.mentions.characters import as_spans
from tablelink.corpus.mentions.column_evidence import revise
from tablelink.corpus.mentions.column_lines import Entries
from tablelink.corpus.mentions.detection import find_names
from tablelink.corpus.mentions.kb_names import KbNames
from tablelink.corpus.schemas import LINES


def lines_of(cells: Cells) -> pa.Table:
    """LINES for the data cells that have letters, or are a number that may be a name."""
    numbers = np.flatnonzero(cells.in_body())
    numbers = numbers[_may_hold_names(cells, numbers)]
    broken, breaks = cells.marks("breaks")
    after = (broken * STRIDE + breaks.field("at").to_numpy() + 1)[np.isin(broken, numbers)]
    keys = np.sort(np.concatenate([numbers * STRIDE, after]))
    cell, start = np.divmod(keys, STRIDE)
    cut = np.isin(cell, broken)
    text = cells.text.take(pa.array(cell, mask=cut))
    if cut.any():
        distinct = np.unique(cell[cut])
        whole = dict(zip(distinct.tolist(), cells.text.take(distinct).to_pylist(), strict=True))
        stop = np.append(np.where(cell[1:] == cell[:-1], start[1:] - 1, STRIDE), STRIDE)
        pieces = zip(cell[cut].tolist(), start[cut].tolist(), stop[cut].tolist(), strict=True)
        lines = pa.array([whole[number][first:last] for number, first, last in pieces])
        text = pc.replace_with_mask(text, pa.array(cut), lines)
    end = start + pc.utf8_length(text).to_numpy()
    linked, anchors = cells.marks("anchors")
    kept = np.isin(linked, numbers)
    anchors = anchors.filter(pa.array(kept))
    at = linked[kept] * STRIDE + anchors.field("start").to_numpy()
    offsets = np.append(np.searchsorted(at, keys), len(at)).astype(np.int32)
    nothing = pa.nulls(len(cell), pa.string())
    columns = [*cells.place(cell), text, start, end, nothing, nothing]
    return pa.table([*columns, pa.ListArray.from_arrays(offsets, anchors)], schema=LINES)


def names_in_lines(
    cells: Cells, lines: pa.Table, kb: KbNames
) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each name: the number of its line, its span there [2, name], and its text."""
    raw = ragged.whole(lines["mention"])
    trimmed = pc.utf8_trim_whitespace(raw)
    encoded = trimmed.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    found, is_value = find_names(texts, kb)
    table, row, col = (lines[key].to_numpy() for key in ("table", "row", "col"))
    cell = cells.number(table, row, col)
    column = cells.columns(cell)
    # An entry is a distinct line of a column.
    keys, entry = np.unique(column * len(texts) + encoded.indices.to_numpy(), return_inverse=True)
    is_last, examples = np.zeros(len(keys), bool), np.zeros(column.max(initial=-1) + 1, int)
    is_last[entry[row == np.diff(cells.first_row)[table] - 1]] = True
    examples[column] = cell
    owner, text = np.divmod(keys, max(len(texts), 1))
    entries = Entries(owner, text, texts, found, is_value)
    revised, ends = as_spans(list(revise(entries, cells.headers(examples), is_last, kb).items()))

    # A revised entry has a row of its own, after the rows of the texts.
    source = entries.text.copy()
    source[revised] = len(texts) + np.arange(len(revised))
    text = np.append(found.line, entries.text[revised])
    spans = np.hstack([found.spans, [0 * ends, ends]])
    counts = np.append(entries.names.lengths, np.ones(len(revised), int))
    listed = Ragged.of_lengths(counts, np.arange(len(text))).take(source[entry])
    names = [texts[t][s:e] for t, s, e in zip(text.tolist(), *spans.tolist(), strict=True)]
    spans = spans[:, listed.values]
    if trimmed != raw:
        indent = pc.subtract(pc.utf8_length(raw), pc.utf8_length(pc.utf8_ltrim_whitespace(raw)))
        spans += ragged.numbers(indent)[listed.rows]
    return listed.rows, spans, pa.array(names, pa.string()).take(listed.values)


def _may_hold_names(cells: Cells, numbers: np.ndarray) -> np.ndarray:
    """A number may be a name among names, as 1984 among books, or if it is as long as a code."""
    text = cells.text.take(numbers)
    worded, digits, long = (
        ragged.numbers(pc.match_substring_regex(text, pattern))
        for pattern in (r"\pL", r"^\s*\d[\d ./-]*$", r"\d{5}|(\d{2,}[ -]){3}")
    )
    column = cells.columns(numbers)
    among_names = np.bincount(column, worded) >= np.bincount(column, digits)
    return worded | (digits & (long | among_names[column]))
