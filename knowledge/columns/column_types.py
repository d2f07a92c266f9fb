"""The most specific type that fits a column."""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from tablelink.knowledge.columns.linked_tables import Column
from tablelink.knowledge.ontology import Ontology

# A type needs this share of the typed entities, and more for it than against it. An entity of a
# wider type is not against it, since KBs often call a city only a settlement.
_LEAST_SHARE = 0.3
# What an entity without a type, or a NIL, counts against any type.
_UNKNOWN = 0.1
# With less confidence than this, a column holds words that only happen to be names.
_LEAST = 0.2
_NEARLY_ALL = 0.85
# A property is usual if this share of a type's members have it, of whom this many are counted.
_USUAL, _SAMPLE = 0.4, 200


class ColumnType(NamedTuple):
    number: int
    name: str
    confidence: float
    # The narrowest type at or above it that nearly all the column's entities have, if any.
    shared: int | None


def column_type(column: Column, ontology: Ontology) -> ColumnType | None:
    # Entities with the same types vote together.
    votes: dict[frozenset[int], float] = defaultdict(float)
    for entity, confidence in column.entities.items():
        if types := ontology.types(entity):
            votes[types] += confidence
    typed, shares = sum(votes.values()), defaultdict[int, float](float)
    for types, weight in votes.items():
        for kind in types:
            shares[kind] += weight
    if len(column.cells) < 2 or not typed:
        return None

    def against(kind: int) -> float:
        above = ontology.ancestors(kind)
        return sum(w for types, w in votes.items() if kind not in types and not types <= above)

    fitting = [k for k, w in shares.items() if w >= _LEAST_SHARE * typed and w > against(k)]
    best = max(fitting, key=lambda kind: _specificity(kind, shares, ontology), default=None)
    named = ontology.type_named(column.header)
    if named is not None and _header_wins(named, best, shares, len(column.names), ontology):
        best = named
    if best is None:
        return None
    contrary = against(best)
    vague = typed - shares[best] - contrary
    unknown = _UNKNOWN * max(len(column.names) - typed, 0)
    # A header that names the type also votes for the untyped and NIL names.
    headed = (1 + 2 * unknown) * (best == named)
    support = shares[best] + vague / 2 + headed
    confidence = support / (typed + headed + unknown + 0.5)
    # If only the header gives this type, the KB is less specific: pass it on all the same.
    above = [k for k in ontology.ancestors(best) if shares[k] >= _NEARLY_ALL * typed]
    above += [best] if not shares[best] else []
    shared = max(above, key=lambda kind: _specificity(kind, shares, ontology), default=None)
    found = ColumnType(best, ontology.type_names[best], confidence, shared)
    return found if confidence >= _LEAST else None


def supported_type(kind: int, column: Column, ontology: Ontology) -> int:
    """The type, or the one above it if the column's entities mostly lack its usual properties.

    A KB may call racing teams soccer clubs, but it gives them no ground or league.
    """
    usual = _usual_properties(kind, ontology)
    found = sum(property in ontology.values(e) for e in column.entities for property in usual)
    if 3 * found >= len(column.entities) * sum(usual.values()):
        return kind
    above = sorted(ontology.ancestors(kind) - {kind})
    return max(above, key=lambda other: len(ontology.ancestors(other)), default=kind)


@lru_cache(maxsize=512)
def _usual_properties(kind: int, ontology: Ontology) -> dict[int, float]:
    members = ontology.members(kind)
    sample = members[:: len(members) // _SAMPLE + 1].tolist()
    counts = Counter(property for entity in sample for property in ontology.values(entity))
    return {p: count / len(sample) for p, count in counts.items() if count >= _USUAL * len(sample)}


def _specificity(kind: int, shares: dict[int, float], ontology: Ontology) -> tuple[float, ...]:
    return len(ontology.ancestors(kind)), shares[kind], -ontology.index.type_counts[kind], -kind


def _header_wins(
    named: int, best: int | None, shares: dict[int, float], names: int, ontology: Ontology
) -> bool:
    """A header may narrow the type down, or replace one that few of the column's names have."""
    if best is None or not ontology.index.type_counts[named]:
        return shares[named] > 0
    above = ontology.ancestors(named)
    is_as_narrow = len(above) >= len(ontology.ancestors(best))
    return best in above or (is_as_narrow and shares[named] > 0 and 2 * shares[best] < names)
