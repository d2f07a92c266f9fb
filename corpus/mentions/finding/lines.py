"""The lines of a block's cells, and the names in them: each line alone, then with its column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common import ragged
from tablelink.common.ragged import Ragged
from tablelink.corpus.cells import (
    CAPITAL,
    DIGIT,
    JOINER,
    SMALL,
    SPACE,
    STRIDE,
    WIDE,
    Cells,
    matching,
)
from tablelink.corpus.mentions.finding.characters import as_spans
from tablelink.corpus.mentions.finding.column_evidence import revise
from tablelink.corpus.mentions.finding.column_lines import Entries
from tablelink.corpus.mentions.finding.common_words import common_words
from tablelink.corpus.mentions.finding.detection import find_names
from tablelink.corpus.mentions.finding.kb_names import KbNames
from tablelink.corpus.mentions.finding.places import Places
from tablelink.corpus.mentions.finding.plain_words import are_plain_words
from tablelink.corpus.mentions.finding.vocabulary import LETTERS
from tablelink.corpus.schemas import LINES

_LONG_NUMBER = r"^ *(?:\d[\d ./-]*[ /-])?(?:\d{5}|\d{4}\.\d{5}|(?:\d{2,}[ -]){3})"


def lines_of(cells: Cells) -> pa.Table:
    """LINES for the data cells that have letters, or are a number that may be a name."""
    numbers = np.flatnonzero(cells.in_body)
    numbers = numbers[_may_hold_names(cells, numbers)]
    broken, breaks = cells.marks("breaks")
    is_read, is_broken = np.zeros((2, len(cells.text)), bool)
    is_read[numbers] = is_broken[broken] = True
    after = (broken * STRIDE + breaks.field("at").to_numpy() + 1)[is_read[broken]]
    keys = np.sort(np.concatenate([numbers * STRIDE, after]), kind="stable")
    cell, start = np.divmod(keys, STRIDE)
    cut = is_broken[cell]
    text = cells.text.take(cell)
    if cut.any():
        distinct = np.unique(cell[cut])
        whole = dict(zip(distinct.tolist(), cells.text.take(distinct).to_pylist(), strict=True))
        stop = np.append(np.where(cell[1:] == cell[:-1], start[1:] - 1, STRIDE), STRIDE)
        pieces = zip(cell[cut].tolist(), start[cut].tolist(), stop[cut].tolist(), strict=True)
        lines = pa.array([whole[number][first:last] for number, first, last in pieces])
        text = pc.replace_with_mask(text, pa.array(cut), lines)
    end = start + pc.utf8_length(text).to_numpy()
    linked, anchors = cells.marks("anchors")
    kept = is_read[linked]
    anchors = anchors.filter(pa.array(kept))
    at = linked[kept] * STRIDE + anchors.field("start").to_numpy()
    offsets = np.append(np.searchsorted(at, keys), len(at)).astype(np.int32)
    nothing = pa.nulls(len(cell), pa.string())
    columns = [*cells.place(cell), text, start, end, nothing, nothing]
    return pa.table([*columns, pa.ListArray.from_arrays(offsets, anchors)], schema=LINES)


def names_in_lines(
    cells: Cells, lines: pa.Table, cell: np.ndarray, kb: KbNames
) -> tuple[np.ndarray, np.ndarray, pa.Array, np.ndarray]:
    """For each name: its line, its span there [2, name], its text, and [2, name] whether it is
    a plain word, and whether it is one if it links to another site than the KB's.

    `cell` has the number of each line's cell.
    """
    raw = ragged.whole(lines["mention"])
    trimmed = pc.utf8_trim_whitespace(raw)
    encoded = trimmed.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    found, is_value = find_names(texts, kb)
    table, row = (lines[key].to_numpy() for key in ("table", "row"))
    column = cells.columns(cell)
    # An entry is a distinct line of a column.
    keys, entry = np.unique(column * len(texts) + encoded.indices.to_numpy(), return_inverse=True)
    examples = np.zeros(column.max(initial=-1) + 1, int)
    examples[column] = cell
    owner, text = np.divmod(keys, max(len(texts), 1))
    entries = Entries(owner, text, texts, found, is_value)
    is_last, is_whole, last_label = _entry_positions(cells, cell, table, row, entry, entries)
    revised, ends = as_spans(list(revise(entries, cells.headers(examples), is_last, kb).items()))

    # A revised entry has a row of its own, after the rows of the texts.
    source = entries.text.copy()
    source[revised] = len(texts) + np.arange(len(revised))
    text = np.append(found.line, entries.text[revised])
    spans = np.hstack([found.spans, [0 * ends, ends]])
    counts = np.append(entries.names.lengths, np.ones(len(revised), int))
    listed = Ragged.of_lengths(counts, np.arange(len(text))).take(source)
    names = [texts[t][s:e] for t, s, e in zip(text.tolist(), *spans.tolist(), strict=True)]
    at = listed.rows
    start, end = spans[:, listed.values]
    is_whole = is_whole[at] & (start < 2)
    has_more = np.flatnonzero(is_whole & (end + 1 < entries.length[at]))
    rests = zip(entries.lines(at[has_more]), end[has_more].tolist(), strict=True)
    is_whole[has_more] = [line.startswith((" (", '" ('), end) for line, end in rests]
    place = owner[at]
    repeats = np.bincount(column)[place] / entries.sizes[place]
    tables = cells.place(examples)[0][place]
    places = Places(names, listed.values, tables, place, repeats, is_whole, last_label[at])
    is_plain = np.zeros((2, len(at)), bool)
    if kb.is_encyclopedia:
        is_plain[:] = common_words(places, cells, kb)
    is_plain[0] |= are_plain_words(places, cells, kb)
    listed = listed.places(entry)
    line, name = listed.rows, places.name[listed.values]
    spans = spans[:, name]
    if trimmed != raw:
        indent = pc.subtract(pc.utf8_length(raw), pc.utf8_length(pc.utf8_ltrim_whitespace(raw)))
        spans += ragged.numbers(indent)[line]
    return line, spans, pa.array(names, pa.string()).take(name), is_plain[:, listed.values]


def _entry_positions(
    cells: Cells,
    cell: np.ndarray,
    table: np.ndarray,
    row: np.ndarray,
    entry: np.ndarray,
    entries: Entries,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each entry: if it is ever in a last row, if it is ever a cell's only line, and its cell
    if it is a last row's only line with a name, or else -1.
    """
    size = len(entries.text)
    is_last, is_whole = np.zeros((2, size), bool)
    last = np.flatnonzero(row == cells.last_rows[table])
    is_last[entry[last]] = True
    is_new = np.diff(cell, prepend=-1, append=-1) != 0
    is_whole[entry[is_new[:-1] & is_new[1:]]] = True
    last = last[entries.name_count[entry[last]] > 0]
    last = last[np.bincount(table[last])[table[last]] == 1]
    last_label = np.full(size, -1)
    last_label[entry[last]] = cell[last]
    return is_last, is_whole, last_label


def _may_hold_names(cells: Cells, numbers: np.ndarray) -> np.ndarray:
    """A number may be a name among names, as 1984 among books, or if it is as long as a code."""
    kinds = cells.kinds[numbers]
    worded = kinds & (CAPITAL | SMALL) > 0
    if (wide := ~worded & (kinds & WIDE > 0)).any():
        texts = cells.text.take(numbers[wide]).to_pylist()
        worded[wide] = np.fromiter(map(LETTERS.search, texts), bool, len(texts))
    digits = (kinds | SPACE | JOINER) == (DIGIT | SPACE | JOINER)
    if not digits.any():
        return worded
    column = cells.columns(numbers)
    among_names = (np.bincount(column, worded) >= np.bincount(column, digits))[column]
    if (long := digits & ~among_names & (cells.lengths[numbers] > 4)).any():
        long[long] = matching(cells.text.take(numbers[long]), _LONG_NUMBER)
    return np.asarray(worded | long | (digits & among_names))
