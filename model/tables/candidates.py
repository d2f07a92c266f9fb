"""Joining a table's mentions with the KB."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import NO_CANDIDATES, as_candidates, as_table, look_up
from tablelink.kb.lookup.similar import MOST_NAMESAKES, names_by_row
from tablelink.kb.lookup.word_match import BY_ROW, CANDIDATE, EXACT, GIVEN, SEARCHED
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.encoding import Encoded
from tablelink.model.tables.entity_records import Records
from tablelink.model.tables.layout import slices

# Beside an entity, or -1 for NIL.
UNANSWERED = -2
# Beside a hyperlink's entity, a candidate is kept from this prior.
_LIKELY = 0.1


@dataclass(frozen=True)
class Slice:
    """Some consecutive mentions of a block, with all that a method needs to link them."""

    encoded: Encoded
    # CANDIDATEs, sorted by mention and then entity.
    candidates: np.ndarray
    # By mention: the entity that a reviewer, an identifier or a hyperlink gives.
    answers: np.ndarray
    # By mention: whether a reviewer has answered one of its column.
    is_reviewed: np.ndarray
    # What JHSTabEL reads of the candidates that pass its screen.
    records: Records | None = None
    constraints: Constraints = field(default_factory=Constraints)
    # Whether a user named these cells or columns. If not, by mention: whether it is in a page.
    is_asked: bool = True
    is_crawled: np.ndarray | bool = False
    # By candidate, where JHSTabEL's encoders have been used: their features.
    nearness: np.ndarray | None = None
    # By mention: whether it needs an encoder that has not read it.
    is_blind: np.ndarray | bool = False

    @classmethod
    def of(
        cls,
        tables: pa.Table,
        mentions: pa.Table,
        index: Index,
        constraints: Constraints | None = None,
        search: bool = True,
    ) -> Self:
        """Without `search`, only keys lead to inexact names."""
        encoded, constraints = Encoded.of(tables, mentions, index), constraints or Constraints()
        linked, given = numbers(mentions["hyperlinked"]), mentions["answer"]
        answers = numbers(given.fill_null(UNANSWERED))
        answers = np.where((answers == UNANSWERED) & (linked >= 0), linked, answers)
        views = constraints.views(tables, mentions, index)
        found = united(
            *(part for rows, view in views for part in _found(encoded, rows, linked, view, search))
        )
        if constraints.require:
            found = found[constraints.met(tables, mentions, found, index)]
        if constraints.columns:
            # After some namesakes are ruled out, the others share the whole prior.
            prior = found["prior"] + 1e-6 * (found["found"] & EXACT)
            found["prior"] = (
                prior / np.bincount(found["mention"], prior).clip(1e-9)[found["mention"]]
            )
        column = encoded.layout.column
        is_reviewed = np.bincount(column, numbers(mentions["pinned"].is_valid()))[column] > 0
        found = united(found, _given(answers))
        return cls(encoded, found, answers, is_reviewed, constraints=constraints)

    def where(self, keep: np.ndarray) -> Self:
        kept = np.flatnonzero(keep)
        records = self.records and self.records.take(kept)
        nearness = None if self.nearness is None else self.nearness.take(kept)
        candidates = self.candidates.take(kept)
        return replace(self, candidates=candidates, records=records, nearness=nearness)

    def as_found(self, tables: pa.Table, mentions: pa.Table) -> Self:
        """Of mentions that nobody asked for."""
        sizes = (pc.binary_length(tables[name]).fill_null(0) for name in ("url", "title"))
        is_page = numbers(pc.add(*sizes)) > 0
        return replace(self, is_asked=False, is_crawled=is_page[numbers(mentions["table"])])

    def with_records(self, index: Index) -> Self:
        return replace(self, records=Records.of(index, self.encoded, self.candidates))

    @property
    def groups(self) -> Ragged:
        """The positions of each mention's candidates."""
        return by_mention(self.candidates, len(self.answers))


class EntityLabels(NamedTuple):
    """The ids and titles of a block's candidates, in the order of their numbers in the index."""

    number: np.ndarray
    entity_id: pa.Array
    entity_title: pa.Array

    @classmethod
    def of(cls, slices: Sequence[Slice], index: Index) -> Self:
        listed = [np.zeros(0, np.int32), *(part.candidates["entity"] for part in slices)]
        entities = np.sort(numbers(pa.array(np.concatenate(listed)).unique()))
        return cls(entities, index.entity_id.take(entities), index.entity_title.take(entities))


class Joined(NamedTuple):
    """A block's mentions with their candidates."""

    tables: pa.Table
    # A reviewer's or an identifier's answer is in `answer`: an entity, -1 for NIL, null for none.
    mentions: pa.Table
    # Sorted by `mention`, then `entity`: CANDIDATES, and later whatever a method keeps.
    candidates: pa.Table
    slices: tuple[Slice, ...]
    labels: EntityLabels
    # The header and property of each column that scoring found to stand for one.
    matched: Sequence[tuple[str, str]] = ()

    @classmethod
    def of(
        cls,
        tables: pa.Table,
        mentions: pa.Table,
        index: Index,
        constraints: Constraints | None = None,
        search: bool = True,
    ) -> Self:
        """Of mentions that are settled."""
        parts = slices_of(tables, mentions, index, constraints, search)
        return cls.of_slices(tables, mentions, parts, index)

    @classmethod
    def of_slices(
        cls, tables: pa.Table, mentions: pa.Table, parts: tuple[Slice, ...], index: Index
    ) -> Self:
        listed = [NO_CANDIDATES]
        for (start, _), part in zip(slices(mentions), parts, strict=True):
            listed.append(renumbered(as_table(part.candidates), part.candidates["mention"] + start))
        candidates = pa.concat_tables(listed[len(parts) > 0 :])
        return cls(tables, mentions, candidates, parts, EntityLabels.of(parts, index))


def slices_of(
    tables: pa.Table,
    mentions: pa.Table,
    index: Index,
    constraints: Constraints | None,
    search: bool,
) -> tuple[Slice, ...]:
    parts = (mentions[start:stop] for start, stop in slices(mentions))
    return tuple(Slice.of(tables, part, index, constraints, search) for part in parts)


def by_mention(candidates: pa.Table | np.ndarray, size: int) -> Ragged:
    """The positions of each mention's candidates."""
    counts = np.bincount(numbers(candidates["mention"]), minlength=size)
    return Ragged.of_lengths(counts, np.arange(len(candidates)))


def renumbered(candidates: pa.Table, mentions: np.ndarray) -> pa.Table:
    return candidates.set_column(0, "mention", pa.array(mentions, pa.int32()))


def _found(
    encoded: Encoded, mentions: np.ndarray, linked: np.ndarray, index: Index, search: bool
) -> Iterator[np.ndarray]:
    """Each distinct text of a column is looked up once. Then a mention is, with its row."""
    layout, size = encoded.layout, len(encoded.written)
    query, linked = layout.query[mentions], linked[mentions]
    # A hyperlink gives the answer, so its mention needs only what says something of its column.
    is_open = np.bincount(query, linked < 0, size) > 0
    by_query = look_up(
        index, encoded.queries, np.flatnonzero(is_open), searched=is_open if search else None
    )
    if len(given := np.unique(query[~is_open[query]])):
        by_query = united(by_query, look_up(index, encoded.queries, given, exact=True))
    listed = by_mention(by_query, size)
    own = listed.take(query)
    if (linked >= 0).any():
        answer = linked[own.rows]
        is_likely = by_query["prior"][own.values] > _LIKELY
        own = own.where((answer < 0) | (by_query["entity"][own.values] == answer) | is_likely)
    found = by_query.take(own.values)
    found["mention"] = mentions[own.rows]
    yield found

    # Only its row finds the right one among more namesakes than a key keeps, and only values lead
    # from a name to an entity with another.
    bearers = listed.mapped(by_query["entity"]).where(by_query["found"] & EXACT > 0)
    is_asked = (bearers.lengths[query] >= MOST_NAMESAKES) | (search and index.info["values"] > 0)
    is_asked &= (linked < 0) & (encoded.cells.of_mention.lengths[mentions] > 0)
    if is_asked.any():
        asked, query, texts = mentions[is_asked], query[is_asked], encoded.texts
        rows, column = encoded.row_terms(asked), layout.column[asked]
        names, cosines = names_by_row(index, texts, query, rows, column, bearers.take(query))
        if len(cosines):
            found = as_candidates(index, texts, query, names, cosines)
            found["mention"] = asked[found["mention"]]
            found["found"] |= BY_ROW
            yield found


def _given(answers: np.ndarray) -> np.ndarray:
    """A known answer is a candidate even if lookup does not find it. It then has no real name."""
    mentions = np.flatnonzero(answers >= 0)
    given = np.zeros(len(mentions), CANDIDATE)
    given["mention"], given["entity"], given["found"] = (
        mentions,
        answers[mentions],
        GIVEN | SEARCHED,
    )
    return given


def united(*parts: np.ndarray) -> np.ndarray:
    """Each mention's entity once, as the first part has it. The first part is in order."""
    if not any(map(len, parts[1:])):
        return parts[0]
    both = np.concatenate([part.view(np.uint8) for part in parts]).view(CANDIDATE)
    return both.take(number_groups(both["mention"], both["entity"])[1])
