"""Cells that stand for the cell above them."""

import re

import numpy as np
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.corpus.cells import DIGIT, Cells, matching

_QUOTE = '["“”„‟«»″〃＂]'
# Two quotes side by side are how programs write an empty text.
_SIGN = rf"{_QUOTE}(?: +{_QUOTE})*|['‘’,`´′] ?['‘’,`´′]|[-–—] ?(?://|\|\|) ?[-–—]"
_PHRASE = (
    r"(?:do|dto|ditto|dito|id|idem|ib|ibid|desgl|ebd)\.|(?:same as|as|see) above|同上|仝|то же"
)
_PLAIN = rf"[-–— ]*(?:{_SIGN}|(?i:{_PHRASE}))[-–— ]*"
# These are names and words too.
_WORD = r"[Dd]o|(?i:ditto|dito|idem|ibid|ibidem|same)|ídem|Ídem"
_MARK = f"^(?:{_PLAIN}|{_WORD})$"
_LONGEST = 16
# From this share of its column on, a capitalised word is too frequent for a name.
_FREQUENT = 0.2


def find_dittos(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """The cells that hold a ditto mark, and the cell that each stands for."""
    is_short = (cells.lengths > 0) & (cells.lengths <= _LONGEST)
    marked = (cells.in_body & cells.having(0, DIGIT) & is_short).nonzero()[0]
    marked = marked[matching(cells.text.take(marked), _MARK)]
    if not len(marked):
        return marked, marked
    marked = np.setdiff1d(marked, cells.marks("anchors")[0])
    table, _, col = cells.place(marked)
    found = [np.zeros((2, 0), np.int64)]
    for number, place in set(zip(table.tolist(), col.tolist(), strict=True)):
        if not cells.across[number]:
            rows = np.arange(*cells.first_row[number : number + 2])
            column = cells.first_cell[rows[cells.is_data[rows]]] + place
            column = column[cells.lengths[column] > 0]
            found.append(_in_column(cells, column, np.isin(column, marked)))
    ditto, source = np.hstack(found)
    # In a table of signs, a quotation mark is itself.
    is_value = numbers(pc.match_substring_regex(cells.text.take(source), r"[\pL\pN]"))
    return ditto[is_value], source[is_value]


def _in_column(cells: Cells, column: np.ndarray, is_mark: np.ndarray) -> np.ndarray:
    """[2, ditto] among a column's filled cells."""
    texts = cells.text.take(column).dictionary_encode()
    text, distinct = numbers(texts.indices), texts.dictionary
    uses = np.bincount(text[is_mark], minlength=len(distinct))
    marks = {number: distinct[number].as_py() for number in uses.nonzero()[0].tolist()}
    # With nothing above it, a mark means something else, such as inches.
    marks.pop(text[0], None)
    if all(re.fullmatch(_WORD, mark) for mark in marks.values()):
        # A column that repeats a value in full does not use ditto marks.
        repeats = (text[1:] == text[:-1]) & ~is_mark[1:] & cells.in_body[column[1:]]
        is_capitalised = 2 * matching(distinct, "^[^a-z]").sum() >= len(distinct)
        marks = {
            number: mark
            for number, mark in marks.items()
            if (mark.islower() and is_capitalised)
            or (uses[number] >= max(2, _FREQUENT * len(text)) and not repeats.any())
        }
    is_ditto = is_mark & np.isin(text, list(marks))
    above = np.maximum.accumulate(np.arange(len(text)) * ~is_ditto)
    return np.array([column[is_ditto], column[above[is_ditto]]])
