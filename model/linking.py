"""The three steps from mentions to links. Transforms, training and the API all call these."""

from collections import defaultdict
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import InputError, ModelError
from tablelink.common.ragged import Ragged, numbers
from tablelink.corpus.mentions.answers.corrections import Corrections
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import CANDIDATES
from tablelink.model.answers import Decision, answer_columns
from tablelink.model.records import LINKS
from tablelink.model.records import NIL as NIL
from tablelink.model.tables.candidates import by_mention, table_candidates
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.settling import settle_mentions

# The confidence of an answer that an identifier gives. Only a reviewer's is 1.
_IDENTIFIED = 0.99


class Method(Protocol):
    """A way to link tables. Candidates come and go sorted by `mention`, then `entity`.

    A reviewer's or an identifier's answer is in the mentions' `answer`: an entity, -1 for NIL, null
    for none. The steps here enforce it; a method may let it inform other mentions.
    """

    @property
    def fingerprint(self) -> str: ...

    def check_fits(self, index: Index) -> None:
        """Raise ModelError if the method cannot work with this index."""

    def score(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> pa.Table:
        """The candidates worth keeping, with whatever `decide` needs."""

    def decide(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> Decision:
        """How likely each answer is, given the rest of its column."""


class Prior:
    """Lookup: the entity most often meant by exactly this name."""

    fingerprint = "prior"
    searches = False

    def check_fits(self, index: Index) -> None:
        pass

    def score(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> pa.Table:
        return candidates.filter(pc.greater(candidates["prior"], 0))

    def decide(
        self, tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index
    ) -> Decision:
        return Decision(numbers(candidates["prior"]))


def searches(method: Method | None) -> bool:
    """Whether a method can judge names that only a search finds; it can unless it says not."""
    return getattr(method, "searches", True)


def load_method(name: str, model: str | None = None, device: str = "cpu") -> Method:
    """A method with the model in the folder `model`, or else the shipped one."""
    if name == "jhstabel":
        from tablelink.model.tables.jhstabel.jhstabel import Jhstabel

        return Jhstabel(model, device)
    if name == "liege":
        from tablelink.model.tables.liege.liege import Liege

        return Liege(model)
    if name == "prior":
        return Prior()
    raise ModelError(f"there is no method {name!r}; choose jhstabel, liege or prior")


def join_candidates(
    tables: pa.Table,
    mentions: pa.Table,
    index: Index,
    constraints: Constraints | None = None,
    search: bool = True,
) -> tuple[pa.Table, pa.Table]:
    """The mentions, their spans settled by the KB's names, and their candidates."""
    mentions = settle_mentions(tables, mentions, index)
    return mentions, table_candidates(tables, mentions, index, constraints, search)


def check_corrections(corrections: Corrections, index: Index) -> None:
    """Raise InputError, naming every line whose entity the KB lacks."""
    found = index.find([line.entity for line in corrections.lines])
    rows = defaultdict(list)
    for line, entity in zip(corrections.lines, found, strict=True):
        if entity < 0 and line.entity not in (NIL, None):
            rows[line.entity].append(str(line.line))
    if rows:
        listed = ", ".join(f"{entity!r} (row {', '.join(at)})" for entity, at in rows.items())
        raise InputError(f"{corrections.source}: the KB lacks {listed}; give an id or {NIL}")


def score_candidates(
    tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index, method: Method
) -> pa.Table:
    if not len(mentions):
        return CANDIDATES.empty_table()
    return method.score(tables, mentions, candidates, index)


def decide_columns(
    tables: pa.Table, mentions: pa.Table, candidates: pa.Table, index: Index, method: Method
) -> pa.Table:
    """One LINKS record for each mention."""
    if not len(mentions):
        return LINKS.empty_table()
    scores, nil = method.decide(tables, mentions, candidates, index)
    groups = by_mention(candidates, len(mentions))
    groups = groups.where(numbers(mentions["answer"].is_null())[groups.rows])
    answer = numbers(mentions["answer"].fill_null(-1))
    sure = np.where(mentions["pinned"].is_valid(), 1, _IDENTIFIED).astype("f4")
    if nil is None:
        nil = (1 - np.bincount(groups.rows, scores[groups.values], len(mentions))).clip(0, 1)
    nil = np.where(mentions["answer"].is_null(), nil, np.where(answer < 0, sure, 1 - sure))
    pins = Ragged.of_lengths(answer >= 0, answer[answer >= 0])
    entities = groups.mapped(numbers(candidates["entity"])).then(pins)
    scores = groups.mapped(scores).then(Ragged(pins.offsets, sure[answer >= 0])).values
    columns = {name: tables[name].take(mentions["table"]) for name in ("source", "url", "table_id")}
    columns |= {name: mentions[name] for name in ("row", "col", "mention", "start", "end")}
    return pa.table(columns | answer_columns(index, entities, scores, nil=nil), schema=LINKS)


def link_tables(
    tables: pa.Table,
    mentions: pa.Table,
    index: Index,
    method: Method,
    constraints: Constraints | None = None,
) -> pa.Table:
    """All three steps."""
    mentions, candidates = join_candidates(tables, mentions, index, constraints, searches(method))
    candidates = score_candidates(tables, mentions, candidates, index, method)
    return decide_columns(tables, mentions, candidates, index, method)
