"""Which property each column stands for, and what agreeing with it is worth, from the table alone.

The weights of level_weights.py are estimated by EM from the candidates' probabilities, leaving out
the column's own evidence and the row that is being judged.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.process import cpdist

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.literals import NEAR
from tablelink.kb.words import fold
from tablelink.model.answers import probabilities
from tablelink.model.tables.fact_levels import (
    BUILT_IN,
    LEVELS,
    Comparison,
    Levels,
    all_property_names,
)
from tablelink.model.tables.layout import Layout, number_groups
from tablelink.model.tables.level_weights import estimate_weights
from tablelink.model.tables.row_cells import RowCells
from tablelink.model.tables.value_codes import recoded_weights

_ROUNDS = 3
_HEADER_LIKENESS = 80
# A column is wide from this many comparisons a candidate. That many are then made at once.
_WIDE, _AT_ONCE = 500, 1_000_000
_SAMPLE, _PROPERTIES_TRIED = 100, 3
# A column stands for a property from this mean weight of a right candidate's agreement.
LEAST_INFORMATION = 0.5
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Fact(NamedTuple):
    """A cell beside what the KB says of a candidate."""

    header: str
    cell: str
    property: str
    # "" where the property is a description or a link that is not shown.
    value: str
    # None where they are only alike.
    agrees: bool | None
    # In log odds.
    weight: float


@dataclass(frozen=True)
class FieldMatches:
    """A pairing is a linked column, another column of its table, and a property."""

    comparison: Comparison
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
    # By candidate: `Comparison.displaced` and `recoded_weights`.
    displaced: np.ndarray
    recoded: np.ndarray

    @classmethod
    def of(
        cls, index: Index, cells: RowCells, layout: Layout, groups: Ragged, logits: np.ndarray
    ) -> Self:
        """`groups` holds each mention's entities, and `logits` their scores so far."""
        comparison, rows = Comparison.of(index, cells, groups.values), groups.rows

        def keys(found: Levels, mentions: np.ndarray) -> np.ndarray:
            columns = layout.column[mentions][found.candidate] * len(cells.headers)
            return (columns + cells.field[found.cell]) << 32 | found.property

        compare = _narrowed(comparison, layout, groups, logits, keys)
        levels, likely = compare(rows, groups.values), probabilities(Ragged(groups.offsets, logits))
        displaced = comparison.displaced(levels, len(logits))
        stranger_rows, others = _strangers(layout, groups, logits)
        strangers = compare(stranger_rows, others)

        # Only a pairing with some agreement, or with the header's word for it, is worth weighing.
        all_keys = keys(levels, rows)
        distinct, pairing = np.unique(all_keys, return_inverse=True)
        repeated = np.bincount(cells.of_mention.values, minlength=len(cells.field))
        # A column that agrees as it is written needs no other reading.
        unlike = np.bincount(pairing, likely[levels.candidate] * (levels.level - 2.5)) < 0
        recoded = recoded_weights(
            levels.where(unlike[pairing]),
            pairing[unlike[pairing]],
            layout.query[rows],
            likely,
            repeated > 2,
        )
        fields, kinds = (distinct >> 32) % max(len(cells.headers), 1), distinct & 0xFFFFFFFF
        named = _header_names_property(index, cells.headers, fields, kinds)
        worthy = (named | (np.bincount(pairing, levels.level > 1, len(distinct)) > 0))[pairing]
        levels, pairing = levels.where(worthy), pairing[worthy]

        stranger_keys = keys(strangers, stranger_rows)
        at = np.searchsorted(distinct, stranger_keys)
        shared = np.append(distinct, -1)[at] == stranger_keys
        by_chance = np.bincount(
            at[shared] * LEVELS + strangers.level[shared], minlength=len(distinct) * LEVELS
        ).reshape(-1, LEVELS)
        # Levels are sorted by candidate, then cell.
        fresh = np.diff(levels.candidate.astype(np.int64) << 32 | levels.cell, prepend=-1) != 0
        slots = np.append(np.flatnonzero(fresh), len(fresh))
        mention = rows[levels.candidate]
        own = np.zeros(len(slots) - 1)
        total: np.ndarray = np.zeros(len(logits))
        for _ in range(_ROUNDS):
            scores = Ragged(groups.offsets, (logits + total / 2).astype(np.float32))
            likely = probabilities(scores).clip(1e-4, 1 - 1e-4)[levels.candidate]
            odds = likely / (1 - likely) * np.exp(-own / 2).repeat(np.diff(slots))
            weight, expected, information = estimate_weights(
                pairing, levels.level, mention, odds / (1 + odds), by_chance, named
            )
            chosen = Ragged(slots, expected).ranks(1) == 0
            own = weight[chosen]
            total = np.bincount(levels.candidate[chosen], own, len(logits))
        return cls(
            comparison,
            groups,
            levels,
            pairing,
            weight,
            expected,
            chosen,
            named,
            information,
            displaced,
            recoded,
        )

    @property
    def matched(self) -> np.ndarray:
        """By level: whether it speaks for a column that stands for its property."""
        return self.chosen & (self.expected >= LEAST_INFORMATION)

    def columns(self) -> list[tuple[str, str]]:
        """The header and property of each column that stands for one, and mostly agrees with it."""
        cells, levels = self.comparison.cells, self.levels.where(self.matched)
        names, pairing = all_property_names(self.comparison.index), self.pairing[self.matched]
        rows, firsts = number_groups(pairing, self.groups.rows[levels.candidate])
        agreeing = np.bincount(rows, levels.level >= NEAR - 1) > 0
        shown = np.bincount(pairing[firsts], agreeing - 0.5) >= 0
        fields, best = cells.field[levels.cell], {}
        for at in sorted(number_groups(pairing)[1], key=lambda at: self.information[pairing[at]]):
            if shown[pairing[at]] or self.named[pairing[at]]:
                best[fields[at]] = names[levels.property[at]]
        return [(cells.header(field), name) for field, name in sorted(best.items())]

    def facts(self) -> dict[tuple[int, int], list[Fact]]:
        """By mention and entity: the columns that stand for a property, and others that agree."""
        shown = self.matched | (self.chosen & self.named[self.pairing])
        agreeing = self.levels.level >= NEAR
        slots, _ = number_groups(self.levels.candidate, self.levels.cell)
        spare = np.flatnonzero(agreeing & (np.bincount(slots, shown)[slots] == 0))
        shown[spare[number_groups(slots[spare])[1]]] = True
        cells, levels = self.comparison.cells, self.levels.where(shown)
        names, rows = all_property_names(self.comparison.index), self.groups.rows
        values, texts = self.comparison.fact_texts(levels.fact), cells.text.to_pylist()
        found = defaultdict(list)
        for candidate, cell, kind, level, value, weight in zip(
            *levels[:4], values, self.weight[shown].round(2).tolist(), strict=True
        ):
            agrees = True if level >= NEAR else False if level <= 1 or weight < -0.5 else None
            fact = Fact(
                cells.header(cells.field[cell]), texts[cell], names[kind], value, agrees, weight
            )
            found[int(rows[candidate]), int(self.groups.values[candidate])].append(fact)
        return found


def _narrowed(
    comparison: Comparison,
    layout: Layout,
    groups: Ragged,
    logits: np.ndarray,
    keys: Callable[[Levels, np.ndarray], np.ndarray],
) -> Callable[[np.ndarray, np.ndarray], Levels]:
    """`comparison.levels` in bounded memory.

    Where many cells meet many values, a sample of rows chooses a few properties for each column.
    """
    column = layout.column[groups.rows]
    sizes = np.bincount(column, minlength=layout.column.max() + 1)
    costs = np.bincount(column, comparison.costs(groups.rows, groups.values), len(sizes))
    is_wide = costs > _WIDE * sizes
    if not is_wide.any():
        return comparison.levels

    def in_parts(
        mentions: np.ndarray, entities: np.ndarray, keep: Callable[[Levels], np.ndarray]
    ) -> Levels:
        part = np.cumsum(comparison.costs(mentions, entities)) // _AT_ONCE
        parts = []
        for at in np.split(np.arange(len(part)), np.flatnonzero(np.diff(part)) + 1):
            found = comparison.levels(mentions[at], entities[at])
            found = found._replace(candidate=at[found.candidate].astype(np.int32))
            parts.append(found.where(keep(found)))
        return Levels(*map(np.concatenate, zip(*parts, strict=True)))

    best = np.flatnonzero(is_wide[column] & (Ragged(groups.offsets, logits).ranks(1) == 0))
    sample = Ragged.grouped(column[best], best, len(sizes)).take(np.arange(len(sizes)), _SAMPLE)
    sampled = groups.rows[sample.values]
    agreeing = in_parts(sampled, groups.values[sample.values], lambda found: found.level > 2)
    distinct, pairing = np.unique(keys(agreeing, sampled), return_inverse=True)
    merits = np.bincount(pairing, 3.0**agreeing.level)
    by_field = Ragged.of_lengths(np.unique(distinct >> 32, return_counts=True)[1], merits)
    chosen = distinct[by_field.ranks(_PROPERTIES_TRIED) < _PROPERTIES_TRIED]

    def compare(mentions: np.ndarray, entities: np.ndarray) -> Levels:
        narrow = ~is_wide[layout.column[mentions]]
        return in_parts(
            mentions,
            entities,
            lambda found: narrow[found.candidate] | np.isin(keys(found, mentions), chosen),
        )

    return compare


def _strangers(layout: Layout, groups: Ragged, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows against the best candidates of other rows of their columns: agreement by chance."""
    best = np.flatnonzero(Ragged(groups.offsets, logits).ranks(1) == 0)
    best = best[np.argsort(layout.column[groups.rows[best]], kind="stable")]
    mentions, entities = groups.rows[best], groups.values[best]
    column = layout.column[mentions]
    starts = np.searchsorted(column, column)
    sizes, place = np.searchsorted(column, column, "right") - starts, np.arange(len(best)) - starts
    # Half a column away, since neighbours in a sorted table are alike.
    other = entities[starts + (place + sizes // 2) % sizes]
    kept = (other != entities) & (place % (1 + sizes // 200) == 0)
    return mentions[kept], other[kept]


def property_words(name: str) -> str:
    """ "dbo:birthDate" as "birth date"."""
    return fold(_CAMEL_HUMP.sub(" ", re.sub(r"^\S*[/#:]", "", name)))


def _header_names_property(
    index: Index, headers: list[str], fields: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    distinct, places = np.unique(kinds, return_inverse=True)
    known = all_property_names(index)
    names = np.array([property_words(known[number]) for number in distinct], object)
    folded = np.array([property_words(header[:100]) for header in headers], object)
    pairs, firsts = number_groups(fields, kinds)
    left, right = folded[fields[firsts]].tolist(), names[places[firsts]].tolist()
    alike = cpdist(left, right, scorer=fuzz.ratio, score_cutoff=_HEADER_LIKENESS) > 0
    return alike[pairs] & (kinds >= len(BUILT_IN))
