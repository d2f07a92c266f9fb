"""Which NIL mentions name the same entity, by their names, types and rows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log

from rapidfuzz.fuzz import ratio

from tablelink.knowledge.columns.value_relations import CLOSE
from tablelink.knowledge.entities.row_facts import RowFact, decode
from tablelink.knowledge.knowledge_records import AS_DATE, AS_NUMBER
from tablelink.knowledge.observations import Claim, Observation
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.statements.dates import is_later
from tablelink.knowledge.statements.literal_values import same_value

# Log odds that two mentions are one entity, before their rows are compared: for one name, and for
# two that are nearly the same. Those fall with each further point of difference, and in one table.
_SAME_NAME, _RESPELLED, _PER_POINT, _ONE_TABLE = 1.0, -1.0, -0.15, -3.0
_LEAST_RATIO = 75
# These bound the work for a name or a fact that very many rows have.
_MOST_COMPARED = 50


@dataclass(eq=False)
class Cluster:
    # The narrowest type of its mentions, or "".
    kind: str
    observations: list[Observation] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)
    # By property, and whether the entity is its object.
    facts: dict[tuple[str, bool], list[RowFact]] = field(default_factory=lambda: defaultdict(list))


def clusters(observations: Iterable[Observation], ontology: Ontology) -> list[Cluster]:
    """Each mention joins the cluster with which its odds are best, if they are better than even."""
    found: list[Cluster] = []
    # By the key of a name, or the blocking key of a fact.
    having: dict[object, list[Cluster]] = defaultdict(list)

    def order(observation: Observation) -> tuple[object, ...]:
        kind = observation.value
        depth = len(ontology.ancestors(ontology.type_number(kind))) if kind else 0
        return not observation.row_facts, -depth, -observation.linked, observation

    for observation in sorted(observations, key=order):
        facts = list(decode(observation.row_facts))
        blocking_keys = [observation.property, *map(_blocking_key, facts)]
        near = dict.fromkeys(c for key in blocking_keys for c in having[key][:_MOST_COMPARED])
        odds = {
            c: _log_odds(observation, facts, c)
            for c in near
            if _fits(observation.value, c.kind, ontology)
        }
        home = max(odds, key=lambda c: (odds[c], len(c.observations)), default=None)
        if home is None or odds[home] <= 0:
            found.append(home := Cluster(observation.value))
        if observation.value and (not home.kind or ontology.is_a(observation.value, home.kind)):
            home.kind = observation.value
        home.observations.append(observation)
        home.keys.add(observation.property)
        home.tables.add(observation.table_id)
        for fact in facts:
            home.facts[_slot(fact)].append(fact)
        for key in blocking_keys:
            if len(having[key]) < _MOST_COMPARED and home not in having[key]:
                having[key].append(home)
    return found


def _fits(one: str, other: str, ontology: Ontology) -> bool:
    return not (one and other) or ontology.is_a(one, other) or ontology.is_a(other, one)


def _log_odds(observation: Observation, facts: list[RowFact], cluster: Cluster) -> float:
    key, odds = observation.property, _SAME_NAME
    if key not in cluster.keys:
        # "Apollo 12" is no spelling of "Apollo 13".
        alike = (ratio(key, k) for k in cluster.keys if _numbers(k) == _numbers(key))
        if (likeness := max(alike, default=0)) < _LEAST_RATIO:
            return -1
        odds = _RESPELLED + _PER_POINT * (100 - likeness)
        odds += _ONE_TABLE * (observation.table_id in cluster.tables)
    weights = defaultdict(list)
    for fact in facts:
        for other in cluster.facts.get(_slot(fact), [])[:_MOST_COMPARED]:
            weights[_slot(fact)].append(_weight(fact, other))
    return odds + sum(map(max, weights.values()))


def _numbers(key: str) -> list[str]:
    return re.findall(r"\d+", key)


def _weight(one: RowFact, other: RowFact) -> float:
    """The log likelihood ratio of two facts with the same property."""
    (datatype, first), (_, second) = _other_end(one), _other_end(other)
    if first == second or (datatype and same_value(datatype, first, second)):
        return -log(max(one.by_chance, other.by_chance))
    if datatype == AS_NUMBER:
        dates = one.observation.as_of, other.observation.as_of
        small, large = sorted(abs(float(number)) for number in (first, second))
        if large <= CLOSE * small or is_later(max(dates), min(dates)):
            return 0
    return log(1 - one.agrees * other.agrees) if one.is_exclusive else 0


def _slot(fact: RowFact) -> tuple[str, bool]:
    return fact.observation.property, bool(fact.observation.topic)


def _other_end(fact: RowFact) -> tuple[str, str]:
    """A datatype and a literal, or "" and an id."""
    if fact.observation.claim == Claim.FACT:
        return "", fact.observation.topic or fact.observation.value
    datatype, _, value = fact.observation.value.split("\t", 2)
    return datatype, value


def _blocking_key(fact: RowFact) -> tuple[object, ...]:
    """The same for facts that agree, however exactly they are given."""
    datatype, value = _other_end(fact)
    if datatype == AS_NUMBER:
        value = f"{float(value):.1e}"
    return _slot(fact), value[:4] if datatype == AS_DATE else value
