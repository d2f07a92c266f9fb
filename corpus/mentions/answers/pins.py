"""The spans of a table that corrections are for, after its rows may have moved."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from hashlib import blake2b
from itertools import product
from typing import NamedTuple

import numpy as np

from tablelink.corpus.cells import positions
from tablelink.corpus.mentions.answers.corrections import EMPTY, Correction, Corrections
from tablelink.corpus.mentions.answers.phrases import Phrase, Phrases, phrase
from tablelink.corpus.mentions.columns import Column, find_column
from tablelink.corpus.table import Table
from tablelink.corpus.table_ids import table_names

_KEYED_COLUMNS = 32
_EMPTY = phrase(EMPTY)


class Basis(IntEnum):
    """How far a pin can be trusted."""

    SURE = 0
    # Only a row and column number say that this is the cell.
    NUMBERS = 1
    # It holds if the span is a mention anyway: "Paris" in "Paris; Rome", but not in "Paris Hilton".
    PART = 2
    # Only its numbers and its name say so, and a namesake may have been sorted into its place.
    PLACE = 3
    # Only its name, or a row that has changed, says so. It holds unless the row's facts refute it.
    NAME = 4


class Pin(NamedTuple):
    row: int
    col: int
    mention: str
    # Both -1 if the cell lacks the mention, which a target may still name.
    start: int
    end: int
    correction: Correction
    basis: Basis = Basis.SURE

    def overlaps(self, row: int, col: int, start: int, end: int) -> bool:
        return (self.row, self.col) == (row, col) and self.start < end and start < self.end


def row_keys(grid: Sequence[list[str]]) -> list[str]:
    """For each row, a key by which it is found again: ALL-WORDS-N-COUNT-UNIQUE.

    ALL is a hash of its cells, and it is the Nth of COUNT rows with that hash. WORDS hashes only
    the cells with letters, since ranks and scores change; it is empty if another row shares it.
    UNIQUE has a bit for each of its cells that no other in the column equals.
    """
    alls, words, widths, hashes = [], [], [], array("q")
    # A row at a time, since a long grid is packed.
    for row in grid:
        texts = [" ".join(text.split()) for text in row]
        cells = sorted(filter(None, texts))
        alls.append(_hash(cells))
        words.append(_hash([text for text in cells if any(map(str.isalpha, text))]))
        widths.append(min(len(texts), _KEYED_COLUMNS))
        hashes.extend(map(hash, enumerate(texts[:_KEYED_COLUMNS])))
    _, same, uses = np.unique(hashes, return_inverse=True, return_counts=True)
    bits = (uses == 1)[same] << positions(np.array(widths, int))
    uniques = np.bincount(np.arange(len(alls)).repeat(widths), bits, len(alls)).astype(int)
    twins, alike, seen = Counter(alls), Counter(words), Counter[str]()
    keys = []
    for whole, worded, unique in zip(alls, words, uniques.tolist(), strict=True):
        seen[whole] += 1
        parts = whole, worded * (alike[worded] == 1), seen[whole], twins[whole], unique
        keys.append("-".join(map(str, parts)))
    return keys


def _hash(texts: list[str]) -> str:
    # The letter keeps a spreadsheet from reading a number.
    return "k" + blake2b("\n".join(texts).encode(errors="replace"), digest_size=6).hexdigest()


def find_pins(corrections: Corrections, table: Table) -> list[Pin]:
    """The strongest first: those of cells, the latest leading, and then those by value."""
    lines = corrections.of_table(table.table_id, table.source)
    pins = [*_keyed([c for c in lines if c.row_key], table)]
    pins += _numbered([c for c in lines if not c.row_key], table)
    pins.sort(key=lambda pin: -pin.correction.line)
    found, exempt = [], defaultdict[int, list[Pin]](list)
    for pin in (*pins, *_by_value(corrections, table)):
        if not pin.correction.entity:
            exempt[pin.row].append(pin)
        elif not any(blank.overlaps(*pin[:2], pin.start, pin.end) for blank in exempt[pin.row]):
            found.append(pin)
    return found


def labels(corrections: Corrections, table: Table) -> list[tuple[int, int, str, str]]:
    """(row, col, mention, entity) for training. A value labels the cells and lines that it is."""
    found: dict[tuple[int, int, str], str] = {}
    for pin in find_pins(corrections, table):
        if pin.basis != Basis.PART or pin.correction.row == pin.row:
            found.setdefault(pin[:3], pin.correction.entity or "")
    return sorted((*place, entity) for place, entity in found.items())


def _cell(table: Table, row: int, col: int) -> str:
    return table.grid[row][col] if row < len(table.grid) and col < len(table.grid[row]) else ""


def _in_cell(line: Correction, table: Table, row: int, col: int) -> Pin | None:
    """The line's mention in this cell, unless it is not there or could be either of two."""
    text = _cell(table, row, col)
    if line.mention is None:
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        return Pin(row, col, text[start:end], start, end, line) if start < end else None
    spans = [span for _, *span in Phrases([phrase(line.mention)]).find(text)]
    if line.start is not None and len(spans) != 1:
        spans = [span for span in spans if span[0] == line.start]
        if not spans and text.startswith(line.mention, line.start):
            spans = [[line.start, line.start + len(line.mention)]]
    return Pin(row, col, text[slice(*spans[0])], spans[0][0], spans[0][1], line) if spans else None


def _keyed(lines: list[Correction], table: Table) -> Iterator[Pin]:
    rows, columns = defaultdict(list), {}
    for row, key in enumerate(row_keys(table.grid) if lines else ()):
        for part in set(filter(None, key.split("-")[:2])):
            rows[part].append(row)
    for line in lines:
        whole, worded, nth, count, unique = [*(line.row_key or "").split("-"), *[""] * 4][:5]
        same, col = rows.get(whole) or rows.get(worded, []), int(line.col or 0)
        basis = Basis.SURE if whole in rows else Basis.NAME
        # "Ajax, PSV" and "PSV, Ajax" have one hash.
        if len(own := [row for row in same if _in_cell(line, table, row, col)]) == 1 < len(same):
            same = own
        elif count == str(len(same)) and nth.isdecimal():
            same = same[int(nth) - 1 : int(nth)]
        elif count == "1":
            # The row was copied since, and the answer is as true of each copy.
            same = same if whole in rows else []
        else:
            same = []
        if not same and line.mention and unique.isdecimal() and int(unique[:10]) >> col & 1:
            # Other cells of the row were edited, if the name is in its place and has no namesake.
            wanted = phrase(line.mention)
            if col not in columns:
                columns[col] = [phrase(_cell(table, row, col)) for row in range(len(table.grid))]
            same = [row for row, words in enumerate(columns[col]) if words == wanted]
            same = same if same == [line.row] else []
        for row in same:
            pin = _in_cell(line, table, row, col)
            if pin is None and line.mention:
                # Columns may have changed places too.
                wanted = phrase(line.mention)
                cols = [n for n, text in enumerate(table.grid[row]) if phrase(text) == wanted]
                pin = _in_cell(line, table, row, cols[0]) if len(cols) == 1 else None
            if pin:
                yield pin._replace(basis=basis)


def _numbered(lines: list[Correction], table: Table) -> Iterator[Pin]:
    """Lines with no row key hold where they point, until their mentions show that rows moved."""
    groups = defaultdict(list)
    for line in lines:
        groups[int(line.col or 0), phrase(line.mention or "")].append(line)
    # For each column and mention, the rows that hold it, and whether it is all that they hold.
    holders: dict[tuple[int, Phrase], dict[int, bool]] = {key: {} for key in groups}
    mentions = Phrases(words for _, words in groups)
    for col in {col for col, _ in groups}:
        for row in range(len(table.grid)):
            for words, start, end in mentions.find(text := _cell(table, row, col)):
                holders.get((col, words), {})[row] = text[start:end] == text.strip()
    moved = any(
        holders[key] and line.row not in holders[key] for key in groups for line in groups[key]
    )
    for (col, words), group in groups.items():
        rows = holders[col, words]
        # Namesakes cannot be told apart after a move, unless all have the same answer.
        follows = len({c.entity for c in group}) == 1 and len(rows) == len({c.row for c in group})
        if moved and rows and not follows:
            continue
        places = dict(zip(sorted({c.row or 0 for c in group}), rows, strict=False))
        for line in group:
            row = places[line.row or 0] if moved and rows else line.row or 0
            pin = _in_cell(line, table, row, col)
            if not words:
                if pin and not moved:
                    yield pin._replace(basis=Basis.NUMBERS)
            elif pin:
                in_place = row == line.row and not any(rows.values())
                yield pin._replace(basis=Basis.PLACE if rows.get(row) or in_place else Basis.PART)
            elif not rows:
                yield Pin(row, col, line.mention or "", -1, -1, line, Basis.PART)


def _by_value(corrections: Corrections, table: Table) -> Iterator[Pin]:
    if not corrections.by_value:
        return
    breaks = defaultdict(list)
    for row, col, at in table.breaks:
        breaks[row, col].append(at)
    names = {None, *table_names(table.table_id, table.source)}
    labelled = [row[0] for row in table.grid if row] if table.across else table.header

    @cache
    def named(column: Column) -> list[int]:
        return find_column(labelled, column, len(table.grid if table.across else table.grid[0]))

    def fitting(words: Phrase, row: int, col: int) -> Iterator[Correction]:
        def held(header: str) -> set[Phrase]:
            cells = ((at, col) if table.across else (row, at) for at in named(header))
            return {phrase(_cell(table, *cell)) or _EMPTY for cell in cells}

        for name in names:
            for (column, headers), lines in corrections.by_conditions.get(
                (words, name), {}
            ).items():
                if column is None or (row if table.across else col) in named(column):
                    yield from filter(None, map(lines.get, product(*map(held, headers))))

    for row in table.body:
        for col, text in enumerate(table.grid[row]):
            found = sorted(corrections.values.find(text), key=lambda hit: hit[1] - hit[2])
            for words, start, end in found:
                if line := max(fitting(words, row, col), key=lambda c: c.precedence, default=None):
                    cuts = breaks.get((row, col), ())
                    left = max((at for at in cuts if at < start), default=0)
                    right = min((at for at in cuts if at >= end), default=len(text))
                    basis = Basis.SURE if line.others or line.row_key else Basis.NAME
                    if text[left:right].strip() != text[start:end]:
                        basis = Basis.PART
                    yield Pin(row, col, text[start:end], start, end, line, basis)
