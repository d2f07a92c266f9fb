"""What answers teach the columns that they were given in, and how that moves other cells' links.

A lesson is evidence, never a pin: it changes probabilities, which the rest of the row may outweigh.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import NO_CANDIDATES, exact_names, folded_openings, knows
from tablelink.kb.lookup.word_match import CANDIDATE
from tablelink.model.answers import Chances
from tablelink.model.tables.candidates import Joined
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.evidence import DIFFERS, gather_evidence
from tablelink.model.tables.layout import Places
from tablelink.model.tables.teaching.alike_texts import alike_pairs, name_odds

# What several lessons say of a cell adds up.
LESSONS = pa.schema(
    [
        # Where it holds: `table_keys`, and a column or, where entities run across, a row.
        # Null is for all.
        ("tables", pa.list_(pa.string())),
        ("field", pa.int32()),
        # What is added to the logits of NIL and of an entity that lookup missed.
        ("nil_shift", pa.float64()),
        ("missed_shift", pa.float64()),
        # The log of `column_agreement`.
        ("agreement", pa.float64()),
        # Answered texts, and the id or NIL that each was given.
        ("texts", pa.list_(pa.string())),
        ("entities", pa.list_(pa.string())),
    ]
)
_SUMMED = ("nil_shift", "missed_shift", "agreement")
# So many of a table's mentions show which property each of its columns stands for.
_CONTEXT = 256
# Only a reviewer's confidence is 1.
_SUREST = 0.9999


def table_keys(tables: pa.Table) -> pa.Array:
    return whole(pc.binary_join_element_wise(tables["source"], tables["table_id"], "\t"))


class Taught(NamedTuple):
    """What lessons say of each mention."""

    nil_shift: np.ndarray
    missed_shift: np.ndarray
    # The entity of the answered text that is most like it, or -1; that text; and the entity's odds.
    entity: np.ndarray
    text: list[str | None]
    odds: np.ndarray

    @classmethod
    def of(
        cls,
        lessons: pa.Table,
        joined: Joined,
        best: np.ndarray,
        index: Index,
        constraints: Constraints,
    ) -> Self:
        """`best` is each mention's likeliest candidate, or -1."""
        reach = list(_reach(joined, lessons))
        sums = np.zeros((len(joined.mentions), len(_SUMMED)))
        for lesson, rows in reach:
            sums[rows] += [lesson[name] or 0 for name in _SUMMED]
        entity, text, cosine = _nearest_answers(joined.mentions, reach, index)
        if (entity >= 0).any():
            entity[~_allowed(joined, entity, best, index, constraints)] = -1
        nil_shift, missed_shift, agreement = sums.T
        return cls(nil_shift, missed_shift, entity, text, name_odds(cosine, np.exp(agreement)))

    def applied(self, chances: Chances) -> Chances:
        nil = chances.nil * np.exp(self.nil_shift)
        none = nil + chances.missed * np.exp(self.missed_shift)
        named = np.flatnonzero(self.entity >= 0)
        rows = np.append(chances.entities.rows, named)
        entities = np.append(chances.entities.values, self.entity[named])
        weights = np.append(chances.scores, (none * self.odds)[named])
        total = none + np.bincount(rows, weights, len(nil))
        pair, firsts = number_groups(rows, entities)
        rows = rows[firsts]
        scores = np.bincount(pair, weights, len(firsts)) / total[rows]
        # A method that is certain stays so.
        scores = np.minimum(scores, np.where(none > 0, _SUREST, 1)[rows])
        return Chances(
            Ragged.of_lengths(np.bincount(rows, minlength=len(nil)), entities[firsts]),
            scores.astype(np.float32),
            np.minimum(nil / total, np.maximum(chances.nil, _SUREST)),
        )


def _reach(joined: Joined, lessons: pa.Table) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Each lesson with the mentions that it is for, if there are any."""
    places, keys = Places.of(joined.tables, joined.mentions), table_keys(joined.tables)
    is_open = numbers(joined.mentions["answer"].is_null())
    for tables, lesson in zip(
        lessons["tables"], lessons.drop_columns("tables").to_pylist(), strict=True
    ):
        holds = is_open.copy()
        if tables.is_valid:
            holds &= numbers(pc.is_in(keys, tables.values))[places.table]
        if lesson["field"] is not None:
            holds &= places.field == lesson["field"]
        if holds.any():
            yield lesson, np.flatnonzero(holds)


def _nearest_answers(
    mentions: pa.Table, reach: list[tuple[dict[str, Any], np.ndarray]], index: Index
) -> tuple[np.ndarray, list[str | None], np.ndarray]:
    """By mention: the entity of the answered text that is most like it, that text, and its cosine.

    There is none where such texts have different answers, or the KB has the name already.
    """
    nearest: dict[int, tuple[float, int, str]] = {}
    entity, cosine = np.full(len(mentions), -1, np.int32), np.zeros(len(mentions))
    text: list[str | None] = [None] * len(mentions)
    if not reach:
        return entity, text, cosine
    folded = folded_openings(whole(mentions["mention"])).dictionary_encode()
    is_name = knows(index, folded.dictionary)
    for lesson, rows in reach:
        answered, given = lesson["texts"], index.find(lesson["entities"])
        named = exact_names(index, answered).mapped(index.name_entity)
        is_known = np.bincount(named.rows, named.values == given[named.rows], len(given)) > 0
        given[is_known] = -1
        distinct, same = np.unique(numbers(folded.indices)[rows], return_inverse=True)
        cells, own = Ragged.grouped(same, rows, len(distinct)), folded.dictionary.take(distinct)
        pairs = alike_pairs(own.to_pylist(), folded_openings(answered).to_pylist())
        for at, other, likeness in zip(*(part.tolist() for part in pairs), strict=True):
            # A text that is a name itself is not taken for a variant of another.
            for row in () if is_name[distinct[at]] and likeness < 1 else cells.row(at).tolist():
                best = nearest.get(row)
                if best is None or likeness > best[0]:
                    nearest[row] = likeness, given[other], answered[other]
                elif likeness == best[0] and given[other] != best[1]:
                    nearest[row] = likeness, -1, ""
    for row, found in nearest.items():
        cosine[row], entity[row], text[row] = found
    return entity, text, cosine


def _allowed(
    joined: Joined, entity: np.ndarray, best: np.ndarray, index: Index, constraints: Constraints
) -> np.ndarray:
    """Whether each mention's entity meets the constraints, and differs from no cell of its row."""
    tables, mentions, allowed = joined.tables, joined.mentions, entity >= 0
    for rows, view in constraints.views(tables, mentions, index):
        if len(view.hidden):
            allowed[rows] &= ~view.hidden[entity[rows]]

    table = numbers(mentions["table"])
    place = np.arange(len(table)) - table.searchsorted(table)
    is_context = np.isin(table, table[allowed]) & (place < _CONTEXT)
    if not len(rows := np.flatnonzero(allowed | is_context)):
        return allowed
    has_rival = (best[rows] >= 0) & (best[rows] != entity[rows])
    rivals = Ragged.of_lengths(has_rival, best[rows][has_rival])
    listed = rivals.then(Ragged.of_lengths(allowed[rows], entity[allowed]))
    part, own = mentions.take(rows), listed.offsets[1:][allowed[rows]] - 1
    evidence = gather_evidence(
        tables, part, NO_CANDIDATES, listed, 0.5 / listed.lengths[listed.rows], index
    )
    fits = np.array([all(f.agreement != DIFFERS for f in evidence[at].facts) for at in own], bool)
    if constraints.require:
        pairs = np.zeros(len(listed.values), CANDIDATE)
        pairs["mention"], pairs["entity"] = listed.rows, listed.values
        fits &= constraints.met(tables, part, pairs, index)[own]
    allowed[allowed] = fits
    return allowed
