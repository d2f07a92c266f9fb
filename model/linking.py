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
from tablelink.model.answers import Chances, Decision, answer_columns
from tablelink.model.records import LINKS
from tablelink.model.records import NIL as NIL
from tablelink.model.tables.candidates import EntityLabels, Joined, by_mention
from tablelink.model.tables.constraints import Constraints
from tablelink.model.tables.layout import slices
from tablelink.model.tables.obsolete import favour_live
from tablelink.model.tables.settling import settle_mentions
from tablelink.model.tables.teaching.lessons import Taught

# The confidence of an answer that an identifier gives. Only a reviewer's is 1.
_IDENTIFIED = 0.99


class Method(Protocol):
    """A way to link tables. The steps here enforce known answers; it may let them inform others."""

    @property
    def fingerprint(self) -> str: ...

    def check_fits(self, index: Index) -> None:
        """Raise ModelError if the method cannot work with this index."""

    def score(self, joined: Joined, index: Index) -> Joined:
        """With the candidates worth keeping, and whatever `decide` needs of them."""

    def decide(self, joined: Joined, index: Index) -> Decision:
        """How likely each answer is, given the rest of its column."""


class Prior:
    """Lookup: the entity most often meant by exactly this name."""

    fingerprint = "prior"
    searches = False

    def check_fits(self, index: Index) -> None:
        pass

    def score(self, joined: Joined, index: Index) -> Joined:
        found = joined.candidates
        return joined._replace(candidates=found.filter(pc.greater(found["prior"], 0)))

    def decide(self, joined: Joined, index: Index) -> Decision:
        return Decision(numbers(joined.candidates["prior"]))


def searches(method: Method | None) -> bool:
    """Whether a method can judge names that only a search finds; it can unless it says not."""
    return getattr(method, "searches", True)


def load_method(
    name: str, model: str | None = None, device: str = "cpu", shared: str = ""
) -> Method:
    """A method with the model in the folder `model`, or else the shipped one.

    `shared` is the folder through which a cluster's workers get sentence encoders.
    """
    if name == "jhstabel":
        from tablelink.model.tables.jhstabel.jhstabel import Jhstabel

        return Jhstabel(model, device, shared)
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
    were_found: bool = False,
) -> Joined:
    """The mentions, their spans settled by the KB's names, with their candidates.

    `were_found` says that an earlier run found these spans, as against a user's naming them.
    """
    joined = Joined.of(tables, settle_mentions(tables, mentions, index), index, constraints, search)
    if not (were_found or "anchors" in mentions.column_names):
        return joined
    parts = zip(joined.slices, slices(joined.mentions), strict=True)
    found = (part.as_found(tables, joined.mentions[start:stop]) for part, (start, stop) in parts)
    return joined._replace(slices=tuple(found))


def fetch_records(joined: Joined, index: Index, method: Method) -> Joined:
    """The last step of the join, for a method that reads nothing from the index afterwards."""
    fetch = getattr(method, "fetch", None)
    return fetch(joined, index) if fetch else joined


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


def score_candidates(joined: Joined, index: Index, method: Method) -> Joined:
    return method.score(joined, index) if len(joined.mentions) else joined


def weigh_answers(joined: Joined, index: Index, method: Method, closest: bool = False) -> Chances:
    """What the method makes of scored mentions, whatever their known answers."""
    candidates, size = joined.candidates, len(joined.mentions)
    mention, entity = numbers(candidates["mention"]), numbers(candidates["entity"])
    scores, nil = method.decide(joined, index)
    scores = favour_live(scores, mention, entity, joined.labels, index)
    entities = by_mention(candidates, size).mapped(entity)
    if nil is None:
        # Such a method cannot tell NIL from an entity that lookup missed.
        rest = (1 - np.bincount(mention, scores, size)).clip(0, 1)
        return Chances(entities, scores, rest * (not closest))
    chances = Chances(entities, scores, nil)
    return chances.without_nil() if closest else chances


def decide_columns(
    joined: Joined,
    index: Index,
    method: Method,
    constraints: Constraints | None = None,
    lessons: pa.Table | None = None,
) -> pa.Table:
    """One LINKS record for each mention. `lessons` are what answers teach (learning.py)."""
    tables, mentions, labels = joined.tables, joined.mentions, joined.labels
    if not len(mentions):
        return LINKS.empty_table()
    constraints = constraints or Constraints()
    chances = weigh_answers(joined, index, method, constraints.closest)
    if lessons:
        taught = Taught.of(lessons, joined, chances.best(), index, constraints)
        chances = taught.applied(chances)
        if (taught.entity >= 0).any():
            known = np.union1d(labels.number, taught.entity[taught.entity >= 0])
            labels = EntityLabels(
                known, index.entity_id.take(known), index.entity_title.take(known)
            )
    entities, scores, nil = _with_known(chances, mentions)
    entities = Ragged(entities.offsets, labels.number.searchsorted(entities.values))
    linked = np.ones(len(mentions), bool) if constraints.closest else None
    columns = {name: tables[name].take(mentions["table"]) for name in ("source", "url", "table_id")}
    columns |= {name: mentions[name] for name in ("row", "col", "mention", "start", "end")}
    return pa.table(columns | answer_columns(labels, entities, scores, linked, nil), schema=LINKS)


def _with_known(chances: Chances, mentions: pa.Table) -> Chances:
    """A reviewer's or an identifier's answer takes the place of its mention's candidates."""
    if mentions["answer"].null_count == len(mentions):
        return chances
    is_open, answer = (
        numbers(mentions["answer"].is_null()),
        numbers(mentions["answer"].fill_null(-1)),
    )
    sure = np.where(mentions["pinned"].is_valid(), 1, _IDENTIFIED).astype("f4")
    known = Ragged.of_lengths(answer >= 0, np.flatnonzero(answer >= 0))
    kept = Ragged(chances.entities.offsets, np.arange(len(chances.scores)))
    kept = kept.where(is_open[kept.rows])
    return Chances(
        kept.mapped(chances.entities.values).then(known.mapped(answer)),
        kept.mapped(chances.scores).then(known.mapped(sure)).values,
        np.where(is_open, chances.nil, np.where(answer < 0, sure, 1 - sure)),
    )


def link_tables(
    tables: pa.Table,
    mentions: pa.Table,
    index: Index,
    method: Method,
    constraints: Constraints | None = None,
) -> pa.Table:
    """All three steps."""
    joined = join_candidates(tables, mentions, index, constraints, searches(method))
    return decide_columns(score_candidates(joined, index, method), index, method, constraints)
