"""Which property each column stands for, and what agreeing with it is worth, from the table alone.

The weights of level_weights.py are estimated by EM from the candidates' probabilities, leaving out
the column's own evidence and the row that is being judged.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.process import cpdist

from tablelink.common.ragged import Ragged, number_groups
from tablelink.kb.literals import NEAR
from tablelink.model.answers import probabilities
from tablelink.model.tables.encoding import Cells, Encoded
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.fact_levels import LEVELS, Comparison, Levels
from tablelink.model.tables.level_weights import estimate_weights
from tablelink.model.tables.properties import BUILT_IN, property_words
from tablelink.model.tables.value_codes import recoded_weights

_ROUNDS = 3
_HEADER_LIKENESS = 80
# From this many comparisons a candidate, a sample of rows chooses a few properties for each field.
_WIDE, _SAMPLE, _PROPERTIES_TRIED = 500, 40, 3
# Chance agreement is counted on about this many rows of a column.
_SHUFFLED_ROWS = 200
# A column stands for a property from this mean weight of a right candidate's agreement.
LEAST_INFORMATION = 0.5


@dataclass(frozen=True)
class FieldMatches:
    """A pairing is a linked column, another field of its table, and a property."""

    cells: Cells
    records: Records
    groups: Ragged
    levels: Levels
    # By level: its pairing, its weight, and the mean weight of a right candidate's there.
    pairing: np.ndarray
    weight: np.ndarray
    expected: np.ndarray
    # By level: whether it is the one that speaks for its candidate and cell.
    chosen: np.ndarray
    # By pairing: whether the header is the property's name, and the information in its agreement.
    named: np.ndarray
    information: np.ndarray
    # By candidate: `_displaced` and `recoded_weights`.
    displaced: np.ndarray
    recoded: np.ndarray

    @classmethod
    def of(cls, encoded: Encoded, records: Records, groups: Ragged, logits: np.ndarray) -> Self:
        """`groups` holds each mention's entities, and `logits` their scores so far."""
        cells, layout, owner = encoded.cells, encoded.layout, groups.rows
        comparison = Comparison.of(encoded, records, groups.values)
        names, fields = records.facts.property_names, len(cells.headers)

        def keys(found: Levels, mentions: np.ndarray) -> np.ndarray:
            columns = layout.column[mentions[found.candidate]]
            return (columns * fields + cells.field[found.cell]) * len(names) + found.property

        # Each row also meets the best entity of another row, which shows agreement by chance.
        best = groups.where(Ragged(groups.offsets, logits).ranks(1) == 0)
        shuffled = _shuffled(layout.column, best)
        rows = cells.of_mention.where((groups.lengths > 0)[cells.of_mention.rows])
        tried = None
        if len(sample := _sample_of_wide_columns(layout.column, best, rows, records)):
            found = comparison.levels(best.take(sample), rows.take(sample))
            found = found.where(found.level > 2)
            asked = layout.column[rows.rows] * fields + cells.field[rows.values]
            is_wide = np.isin(layout.column, layout.column[sample])[rows.rows]
            tried = _best_properties(keys(found, sample), found.level, len(names), asked, is_wide)
        levels = comparison.levels(groups.then(shuffled), rows, tried)
        _, is_shuffled = Ragged.labelled([groups, shuffled])
        all_keys = keys(levels, groups.then(shuffled).rows)
        pairing, firsts = number_groups(all_keys)
        by_chance = is_shuffled[levels.candidate] > 0
        chance = pairing[by_chance] * LEVELS + levels.level[by_chance]
        chance = np.bincount(chance, minlength=len(firsts) * LEVELS).reshape(-1, LEVELS)
        named = _are_named(cells, names, cells.field[levels.cell[firsts]], levels.property[firsts])
        levels, pairing = levels.where(~by_chance), pairing[~by_chance]
        levels = levels._replace(candidate=np.cumsum(is_shuffled == 0)[levels.candidate] - 1)

        likely = probabilities(Ragged(groups.offsets, logits))
        # A column that agrees as it is written needs no other reading.
        unlike = np.bincount(pairing, likely[levels.candidate] * (levels.level - 2.5))[pairing] < 0
        repeated = np.bincount(cells.of_mention.values, minlength=len(cells.field)) > 2
        query = layout.query[owner]
        recoded = recoded_weights(levels.where(unlike), pairing[unlike], query, likely, repeated)
        displaced = _displaced(levels, records.facts.named_as, len(logits))
        # Only a pairing with some agreement, or with the header's word for it, is worth weighing.
        worthy = (named | (np.bincount(pairing, levels.level > 1, len(named)) > 0))[pairing]
        levels, pairing = levels.where(worthy), pairing[worthy]

        slots, mention = cell_slots(levels), owner[levels.candidate]
        own, total = np.zeros(slots.size), np.zeros(len(logits))
        for _ in range(_ROUNDS):
            scores = Ragged(groups.offsets, (logits + total / 2).astype(np.float32))
            likely = probabilities(scores).clip(1e-4, 1 - 1e-4)[levels.candidate]
            odds = likely / (1 - likely) * np.exp(-own / 2).repeat(slots.lengths)
            weight, expected, information = estimate_weights(
                pairing, levels.level, mention, odds / (1 + odds), chance, named
            )
            chosen = Ragged(slots.offsets, expected).ranks(1) == 0
            own = weight[chosen]
            total = np.bincount(levels.candidate[chosen], own, len(logits)).astype(float)
        by_level = pairing, weight, expected, chosen
        return cls(
            cells, records, groups, levels, *by_level, named, information, displaced, recoded
        )

    @property
    def matched(self) -> np.ndarray:
        """By level: whether it speaks for a column that stands for its property."""
        return self.chosen & (self.expected >= LEAST_INFORMATION)

    def columns(self) -> list[tuple[str, str]]:
        """The header and property of each column that stands for one, and mostly agrees with it."""
        levels, pairing = self.levels.where(self.matched), self.pairing[self.matched]
        rows, firsts = number_groups(pairing, self.groups.rows[levels.candidate])
        agreeing = np.bincount(rows, levels.level >= NEAR - 1) > 0
        shown = np.bincount(pairing[firsts], agreeing - 0.5) >= 0
        fields, best = self.cells.field[levels.cell], {}
        for at in sorted(number_groups(pairing)[1], key=lambda at: self.information[pairing[at]]):
            if shown[pairing[at]] or self.named[pairing[at]]:
                best[fields[at]] = self.records.facts.property_names[levels.property[at]]
        return [(self.cells.header(field), name) for field, name in sorted(best.items())]


def cell_slots(levels: Levels) -> Ragged:
    """The positions of the levels of each candidate and cell."""
    starts = np.ones(len(levels.cell) + 1, bool)
    starts[1:-1] = (np.diff(levels.candidate) != 0) | (np.diff(levels.cell) != 0)
    return Ragged(np.flatnonzero(starts), np.arange(len(levels.cell)))


def _displaced(levels: Levels, named_as: Ragged, size: int) -> np.ndarray:
    """By candidate: the cells that name another such thing as one of its links leads to.

    "Colombia" is the country of other towns, so it speaks against one in another country,
    whatever its header and however short its table.
    """
    if not len(named_as.values):
        return np.zeros(size)
    slot = cell_slots(levels).rows
    at = np.flatnonzero((np.bincount(slot, levels.level > 2) == 0)[slot])
    at = at[named_as.as_sets().find(levels.cell[at], levels.property[at]) >= 0]
    return np.bincount(levels.candidate[at[number_groups(slot[at])[1]]], minlength=size)


def _shuffled(column: np.ndarray, best: Ragged) -> Ragged:
    """For some mentions, the best entity of another mention of their column."""
    order = np.argsort(column[best.rows], kind="stable")
    column = column[best.rows[order]]
    starts = np.searchsorted(column, column)
    sizes, place = np.searchsorted(column, column, "right") - starts, np.arange(len(order)) - starts
    others, kept = np.empty_like(best.values), np.empty(len(order), bool)
    # Half a column away, since neighbours in a sorted table are alike.
    others[order] = best.values[order[starts + (place + sizes // 2) % sizes]]
    kept[order] = place % (1 + sizes // _SHUFFLED_ROWS) == 0
    return Ragged(best.offsets, others).where(kept & (others != best.values))


def _sample_of_wide_columns(
    column: np.ndarray, best: Ragged, rows: Ragged, records: Records
) -> np.ndarray:
    """The first mentions of each column in which many cells meet many facts."""
    mentions = best.rows
    costs = rows.lengths[mentions] * records.facts.listed.lengths[best.values]
    if costs.max(initial=0) <= _WIDE:
        return mentions[:0]
    members = Ragged.grouped(column[mentions], mentions, column.max() + 1)
    is_wide = np.bincount(column[mentions], costs, members.size) > _WIDE * members.lengths
    return members.take(np.flatnonzero(is_wide), _SAMPLE).values


def _best_properties(
    keys: np.ndarray, levels: np.ndarray, properties: int, asked: np.ndarray, is_wide: np.ndarray
) -> Ragged:
    """For each `asked` column and field that `is_wide`, the properties that agreed with it most."""
    distinct, pairing = np.unique(keys, return_inverse=True)
    fields, counts = np.unique(distinct // properties, return_counts=True)
    merits = Ragged.of_lengths(counts, np.bincount(pairing, 3.0**levels))
    chosen = Ragged(merits.offsets, distinct % properties)
    chosen = chosen.where(merits.ranks(_PROPERTIES_TRIED) < _PROPERTIES_TRIED)
    # Two further rows: no property at all, and no limit.
    chosen = Ragged.stacked([chosen, Ragged(np.array([0, 1, 1]), np.array([-1]))])
    at = fields.searchsorted(asked)
    at[np.append(fields, -1)[at] != asked] = len(fields)
    return chosen.take(np.where(is_wide, at, len(fields) + 1))


def _are_named(cells: Cells, names: list[str], fields: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Whether each field's header is the name of its property."""
    named, asked = np.zeros(len(kinds), bool), np.flatnonzero(kinds >= len(BUILT_IN))
    if len(asked):
        headers = [property_words(cells.headers[field][:100]) for field in fields[asked].tolist()]
        listed = [property_words(names[kind]) for kind in kinds[asked].tolist()]
        named[asked] = cpdist(headers, listed, scorer=fuzz.ratio, score_cutoff=_HEADER_LIKENESS) > 0
    return named
