"""Why a mention got its answer, in a sentence or two.

Each reason is a fact that a reviewer can check in the table or the KB. It is given only if it holds
for the answer and not for its nearest rival, so no reason ever favours the loser.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from rapidfuzz.fuzz import ratio

from tablelink.corpus.table import Table
from tablelink.kb.words import STOP_WORDS, fold
from tablelink.review.report.cases import Candidate, Case, Fact
from tablelink.review.report.profiles import Profile, Profiles, clipped
from tablelink.sheets.annotated import SURE

_STOP_WORDS = frozenset(STOP_WORDS.to_pylist())
_ROW_CELLS = 16
_DESCRIPTION = "description"
# The scores at which another candidate is worth a comparison, and a warning.
RIVAL, _CLOSE = 0.02, 0.15
# The likeness of two spellings, out of 100, below which they are different names.
_ALIKE = 75


class Reasons:
    """For the mentions of one table."""

    def __init__(self, table: Table, cases: list[Case], profiles: Profiles) -> None:
        self._table, self._profiles = table, profiles
        self._rows, self._columns = defaultdict(list), defaultdict(list)
        for case in cases:
            record, column = self._place(case)
            self._rows[record].append(case)
            self._columns[column].append(case)
        self._page = set(fold(f"{table.title} {table.caption} {table.section}").split())
        self._kinds: dict[int, tuple[dict[str, Profile], Counter[str], Counter[str]]] = {}
        self._telling: dict[int, list[str]] = {}
        self._nil_shares = {
            column: sum(not case.linked for case in own) / len(own)
            for column, own in self._columns.items()
        }

    def why(self, case: Case) -> str:
        if not case.linked:
            return self._why_nil(case)
        if case.given_by:
            return f"{case.given_by} leads to this entity."
        winner, *others = case.candidates
        rival = next((one for one in others if one.prior or one.score >= RIVAL), None)
        doubt = _doubt(winner, rival) if case.confidence < SURE else ""
        kinds = (
            self._row_reasons(case, winner, rival),
            self._column_reasons(case, winner, rival),
            self._page_reasons(case, winner, rival),
            _name_reasons(case, winner, rival),
        )
        reasons = list(islice(chain.from_iterable(islice(k, 1) for k in kinds), 1 if doubt else 2))
        if not reasons and rival:
            reasons = [f"No one fact decides between it and {_other(winner, rival)}."]
            doubt = doubt if _against(winner) else ""
        return " ".join([*reasons, doubt]).strip()

    def telling_headers(self, case: Case) -> list[str] | None:
        """The other columns that bear on its column, the most first, or None if the KB knows of
        none and yet has several entities with its name.
        """
        if (column := self._place(case)[1]) not in self._telling:
            facts = (
                self._facts(one, one.candidates[0])
                for one in self._columns[column][:200]
                if one.candidates
            )
            counts = Counter(header for own in facts for header in {fact.header for fact in own})
            self._telling[column] = [header for header, _ in counts.most_common()]
        has_namesakes = sum(one.prior > 0 for one in case.candidates) > 1
        return self._telling[column] or (None if has_namesakes else [])

    def _row_reasons(self, case: Case, winner: Candidate, rival: Candidate | None) -> Iterator[str]:
        rivals = self._facts(case, rival) if rival else []
        theirs = {fact[:2]: fact for fact in rivals[::-1]}
        shared = {fact[:2] for fact in rivals if fact.agrees}
        own = [f for f in self._facts(case, winner) if f.agrees and f[:2] not in shared]
        # A fact on which the rival differs says more than one on which the KB is silent.
        for fact in sorted(own, key=lambda fact: fact[:2] not in theirs):
            cell, other = _in_column(fact), _other(winner, rival) if rival else ""
            if rival and (value := self._value(rival.entity, fact, theirs.get(fact[:2]))):
                yield f"{cell} agrees; {other} has {value}."
            elif fact.value:
                rest = f", and not with what the KB has on {other}" if rival else ""
                yield f"{cell} agrees with its {fact.property}{rest}."
            elif fact.property == _DESCRIPTION:
                rest = f"; that of {other} does not" if rival else ""
                yield f"Its description mentions {cell}{rest}."
            else:
                rest = f", and does not link {other}" if rival else ""
                yield f"The KB links it with {cell}{rest}."

    def _value(self, entity: Profile, fact: Fact, own: Fact | None) -> str:
        """What an entity has in the place of a fact that agrees for another."""
        if own and own.value:
            return _has(own.property, own.value)
        targets = (target for target, name in entity.links.items() if name == fact.property)
        target = next(targets, None) if fact.property else None
        return "" if target is None else _has(fact.property, self._profiles.title_of(target))

    def _column_reasons(
        self, case: Case, winner: Candidate, rival: Candidate | None
    ) -> Iterator[str]:
        if rival is None:
            return
        own, other, name = winner.entity, rival.entity, _other(winner, rival)
        types, words = self._usual(case, own)
        for kind, count in types:
            if other.types and kind not in other.all_types:
                yield (
                    f"Its type, {kind}, is that of {count} others in this column; "
                    f"the type of {name} is {other.types[0]}."
                )
        for word, count in words:
            if other.kind_words and f" {word} " not in other.words and word not in other.kind_words:
                yield (
                    f"The KB describes it as “{word}”, like {count} others in this column "
                    f"and unlike {name}."
                )

    def _page_reasons(
        self, case: Case, winner: Candidate, rival: Candidate | None
    ) -> Iterator[str]:
        known = f"{fold(case.text)} {rival.entity.words if rival else ''}".split()
        header = fold(self._header(self._place(case)[1])).split()
        title = _words(winner.entity.title).items()
        extra = {
            word: text for word, text in title if word not in known and word not in _STOP_WORDS
        }
        for words, whose in ((header, "the column's header"), (self._page, "the table's")):
            if shared := " ".join(text for word, text in extra.items() if word in words):
                yield f"Its title has {_quoted(shared)}, as {whose} does."

    def _why_nil(self, case: Case) -> str:
        named = (one for one in case.candidates if one.prior or one.score >= _CLOSE)
        nearest = next(chain(named, (one for one in case.candidates if _is_like(case, one))), None)
        if nearest is None:
            hint = " The KB may still have it under another." if case.confidence < SURE else ""
            return f"No name in the KB is close to this one.{hint}"
        entity = nearest.entity
        title = _quoted(entity.title)
        start = f"{title} has this name, but" if nearest.prior else f"The nearest is {title}, but"
        if against := _against(nearest):
            return f"{start} {against}."
        if not nearest.prior:
            return f"{start} {_difference(case.text, entity.title)}."
        members, types, _ = self._column(case)
        usual = [kind for kind, count in types.items() if count >= max(2, len(members) / 2)]
        if entity.types and (missing := [kind for kind in usual if kind not in entity.all_types]):
            return f"{start} its type is {entity.types[0]}, and this column's is {missing[0]}."
        column = self._place(case)[1]
        if len(self._columns[column]) > 2 and self._nil_shares[column] > 2 / 3:
            return f"{start} it may be a namesake: most of this column is not in the KB."
        if any(fact.agrees for fact in self._facts(case, nearest)):
            return f"{start} the rest of the table says too little for it."
        return f"{start} nothing else in the row points to it."

    def _facts(self, case: Case, candidate: Candidate) -> list[Fact]:
        """The model's own comparisons, then the row's entities that it is linked with, and the
        row's cells that its description holds.
        """
        entity, (record, column) = candidate.entity, self._place(case)
        facts = list(candidate.facts)
        for other in self._rows[record][:_ROW_CELLS]:
            place = self._place(other)[1]
            if other.linked and place != column and other.text != case.text:
                beside = other.candidates[0].entity
                if beside.number in entity.links or entity.number in beside.links:
                    property = entity.links.get(beside.number, "")
                    facts.append(Fact(self._header(place), other.text, property, "", True))
        own = f" {fold(case.text)} "
        for place, cell in enumerate(self._record(record)[:_ROW_CELLS]):
            words = f" {fold(cell[:100])} "
            if place != column and len(words) > 5 and words in entity.words and words not in own:
                facts.append(Fact(self._header(place), cell, _DESCRIPTION, "", True))
        differing = {fact[:2] for fact in candidate.facts if not fact.agrees}
        return [fact for fact in facts if not (fact.agrees and fact[:2] in differing)]

    def _column(self, case: Case) -> tuple[dict[str, Profile], Counter[str], Counter[str]]:
        """The different entities of its column, and how many have each type and kind word."""
        column = self._place(case)[1]
        if column not in self._kinds:
            linked = (one.candidates[0].entity for one in self._columns[column] if one.linked)
            members = {entity.id: entity for entity in linked}
            types = Counter(kind for e in members.values() for kind in dict.fromkeys(e.all_types))
            words = Counter(word for e in members.values() for word in set(e.kind_words))
            self._kinds[column] = members, types, words
        return self._kinds[column]

    def _usual(self, case: Case, entity: Profile) -> list[list[tuple[str, int]]]:
        """Its types and kind words that half of the column's other entities have, with how many."""
        members, types, words = self._column(case)
        least = max(2, (len(members) - 1) / 2)
        return [
            [(kind, counts[kind] - 1) for kind in own if counts[kind] - 1 >= least]
            for own, counts in ((entity.all_types, types), (entity.kind_words, words))
        ]

    def _place(self, case: Case) -> tuple[int, int]:
        """Where a table's entities run across, its rows are its columns."""
        return (case.col, case.row) if self._table.across else (case.row, case.col)

    def _record(self, record: int) -> list[str]:
        grid = self._table.grid
        if self._table.across:
            return [row[record] for row in grid[:_ROW_CELLS] if record < len(row)]
        return grid[record] if record < len(grid) else []

    def _header(self, column: int) -> str:
        labels = self._record(0) if self._table.across else self._table.header
        return labels[column] if column < len(labels) else ""


def _name_reasons(case: Case, winner: Candidate, rival: Candidate | None) -> Iterator[str]:
    if not winner.prior:
        if not any(one.prior for one in case.candidates):
            yield "No entity has exactly this name, and this one fits it best."
    elif not any(one.prior for one in case.candidates[1:]):
        yield "It alone has exactly this name."
    elif rival and not rival.prior:
        yield f"It has exactly this name; {_other(winner, rival)} does not."
    elif rival and winner.prior > 1.5 * rival.prior:
        yield f"This name more often means it than {_other(winner, rival)}."


def _doubt(winner: Candidate, rival: Candidate | None) -> str:
    if against := _against(winner):
        return f"But {against}."
    if rival and rival.score >= _CLOSE:
        return f"Still, {_other(winner, rival)} is possible."
    return "Still, the cell may mean something that is not listed here."


def _against(candidate: Candidate) -> str:
    fact = next((fact for fact in candidate.facts if not fact.agrees and fact.value), None)
    return f"it has {_has(fact.property, fact.value)}, not {_in_column(fact)}" if fact else ""


def _is_like(case: Case, candidate: Candidate) -> bool:
    own, theirs = fold(case.text), fold(candidate.entity.title)
    shared = set(own.split()) & set(theirs.split()) - _STOP_WORDS
    return 2 * len(shared) >= len(own.split()) > 0 or ratio(own, theirs) >= _ALIKE


def _words(text: str) -> dict[str, str]:
    """Each folded word, with how the text writes it."""
    return {fold(word): word for word in re.findall(r"\w+(?:['’]\w+)?", text)}


def _quoted(text: str) -> str:
    return f"“{clipped(text, 60)}”"


def _has(property: str, value: str) -> str:
    return f"{property} {_quoted(value)}"


def _in_column(fact: Fact) -> str:
    where = f"column {clipped(fact.header, 40)}" if fact.header.strip() else "this row"
    return f"{_quoted(fact.cell)} in {where}"


def _other(winner: Candidate, rival: Candidate) -> str:
    title = clipped(rival.entity.title, 60)
    # "Athens" beside "Athens, Texas" would read as the cell's own text.
    is_namesake = f"{fold(winner.entity.title)} ".startswith(f"{fold(rival.entity.title)} ")
    return f"the other {title}" if is_namesake else f"“{title}”"


def _difference(text: str, title: str) -> str:
    own, theirs = _words(text), _words(title)
    only_own = " ".join(written for word, written in own.items() if word not in theirs)
    only_theirs = " ".join(written for word, written in theirs.items() if word not in own)
    if own.keys().isdisjoint(theirs) or not (only_own or only_theirs):
        return "its name is not the same"
    if only_own and only_theirs:
        return f"it has {_quoted(only_theirs)} where the cell has {_quoted(only_own)}"
    return f"it lacks {_quoted(only_own)}" if only_own else f"it adds {_quoted(only_theirs)}"
