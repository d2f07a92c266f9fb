"""What tells the name of something from other text, among the mentions that the KB lacks.

No feature lists the words of a language, and none counts what `populate` added.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tablelink.kb.index import Index
from tablelink.kb.vectors import SCALE, pool
from tablelink.kb.words import fold_all, split_words
from tablelink.knowledge.columns.column_types import ColumnType
from tablelink.knowledge.columns.linked_tables import Column, LinkedTable

_SHAPE = "characters words capitalised first_capital last_capital capitals digits signs shortest"
_PLACE = "nil namesakes whole letters_before letters_after digits_around bracketed in_cell"
_PLACE += " repeats row_linked row_filled row_repeats"
_PEERS = "names variety linked sure named wholes typed filled"
_TABLE = "table_linked position columns across"
# Mean cosines: with the other names of its group, those linked, those NIL; and among the linked.
LIKENESS = ["like_peers", "like_linked", "like_nils", "linked_alike"]

_NAMES = [
    *(f"{prefix}{name}" for prefix in ("", "peers_", "unlike_") for name in _SHAPE.split()),
    *f"{_PLACE} {_PEERS} {_TABLE}".split(),
    *LIKENESS,
]
_RISING = {"nil", "whole", "names", "linked", "sure", "wholes", "typed", "like_peers"}
# Each feature, and 1 if a name can only get likelier as it grows.
ENTITY_FEATURES = {name: int(name in _RISING) for name in _NAMES}


class Peers(NamedTuple):
    """Mentions that have the same place in the cells of one column."""

    table: LinkedTable
    part: Column
    type: ColumnType | None

    @property
    def kind(self) -> int | None:
        """The type among whose members a NIL's entity would be, if the KB had it."""
        if self.type is None:
            return None
        return self.type.number if self.type.shared is None else self.type.shared


def entity_features(groups: list[Peers], index: Index) -> np.ndarray:
    """ENTITY_FEATURES, in a row for each NIL of each group."""
    texts = sorted({cell.mention for group in groups for cell in group.part.cells})
    numbers, vectors = {text: n for n, text in enumerate(texts)}, _vectors(texts, index)
    shapes = np.array([_shape(text) for text in texts], np.float32)
    rows = []
    for group in groups:
        nils = [numbers[cell.mention] for cell in group.part.nils]
        peers = sorted({numbers[cell.mention] for cell in group.part.cells})
        usual = shapes[peers].mean(axis=0)
        parts = [
            shapes[nils],
            usual,
            shapes[nils] - usual,
            np.array(list(_places(group))),
            np.array(_group_features(group)),
            _likeness(
                vectors[nils], vectors[sorted(set(nils))], vectors[sorted(set(peers) - set(nils))]
            ),
        ]
        rows.append(np.hstack([np.broadcast_to(p, (len(nils), p.shape[-1])) for p in parts]))
    return np.concatenate(rows, dtype=np.float32)


def _likeness(own: np.ndarray, nils: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """LIKENESS for each of `own`, which are among the distinct `nils`; NaN for want of others."""
    with_nils, with_linked = own @ nils.sum(axis=0) - (own**2).sum(axis=1), own @ linked.sum(axis=0)
    among_linked = np.full(len(own), (linked.sum(axis=0) ** 2).sum() - (linked**2).sum())
    sums = np.stack([with_nils + with_linked, with_linked, with_nils, among_linked], axis=1)
    others, size = len(nils) - 1, len(linked)
    return sums / [count or np.nan for count in (others + size, size, others, size * (size - 1))]


def _vectors(texts: list[str], index: Index) -> np.ndarray:
    """The mean of each text's word vectors, at unit length."""
    words, distinct = split_words(fold_all(texts))
    vectors = index.vectors.embed(distinct)
    return pool(words, vectors, np.ones(len(vectors), np.float32)).astype(np.float32) / SCALE


def _shape(text: str) -> tuple[float, ...]:
    words, size = text.split() or [" "], len(text) or 1
    # A letter of a script without case is as good as a capital.
    capital = [word[0].isalpha() and not word[0].islower() for word in words]
    letters, digits = sum(map(str.isalpha, text)), sum(map(str.isdigit, text))
    return (
        size,
        len(words),
        sum(capital) / len(words),
        capital[0],
        capital[-1],
        sum(map(str.isupper, text)) / size,
        digits,
        size - letters - digits - (len(words) - 1),
        min(map(len, words)),
    )


def _places(group: Peers) -> Iterator[tuple[float, ...]]:
    table, counts = group.table, Counter(cell.folded for cell in group.part.cells)
    column = next(column for column in table.columns if column.number == group.part.number)
    for record, cells in group.part.records.items():
        for cell in cells:
            if cell.entity < 0:
                texts = table.records.get(record, [])
                yield (
                    cell.confidence,
                    cell.namesakes,
                    cell.whole,
                    sum(map(str.isalpha, cell.before[-40:])),
                    sum(map(str.isalpha, cell.after[:40])),
                    sum(map(str.isdigit, cell.before[-40:] + cell.after[:40])),
                    cell.is_bracketed,
                    len(column.records[record]),
                    counts[cell.folded],
                    table.linked_in_record[record],
                    1 - texts.count("") / max(len(texts), 1),
                    texts.count(table.text(cell.row, cell.col)),
                )


def _group_features(group: Peers) -> tuple[float, ...]:
    table, part = group.table, group.part
    names = {cell.folded: cell for cell in part.cells}.values()
    return (
        len(names),
        len(names) / len(part.cells),
        sum(cell.entity >= 0 for cell in names) / len(names),
        sum(cell.confidence for cell in names if cell.entity >= 0) / (len(names) + 1),
        sum(cell.named or cell.namesakes for cell in names) / (len(names) + 1),
        sum(cell.whole for cell in names) / len(names),
        group.type.confidence if group.type else 0,
        len(part.records) / max(len(table.records), 1),
        table.linked_share,
        sum(column.number < part.number for column in table.columns),
        len(table.columns),
        table.across,
    )
