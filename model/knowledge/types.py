"""The most specific type that fits a column."""

from collections import defaultdict
from typing import NamedTuple

from tablelink.model.knowledge.columns import Column
from tablelink.model.knowledge.ontology import Ontology

# A type needs a majority of the entities that the KB describes in as much detail as that, and this
# share of all typed ones: KBs often call a city no more than a settlement.
_LEAST_SHARE = 0.3
# What an entity without a type, or a NIL, counts against any type.
_UNKNOWN = 0.1


class ColumnType(NamedTuple):
    name: str
    confidence: float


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
    if named is not None and _refines(named, best, shares, ontology):
        best = named
    if best is None:
        return None
    contrary = against(best)
    vague = typed - shares[best] - contrary
    headed = float(best == named)
    support = shares[best] + vague / 2 + headed
    unknown = _UNKNOWN * max(len(column.names) - typed, 0)
    return ColumnType(ontology.type_names[best], support / (typed + headed + unknown + 0.5))


def _specificity(kind: int, shares: dict[int, float], ontology: Ontology) -> tuple[float, ...]:
    return len(ontology.ancestors(kind)), shares[kind], -ontology.index.type_counts[kind], -kind


def _refines(named: int, best: int | None, shares: dict[int, float], ontology: Ontology) -> bool:
    """Whether a header's type narrows down what the entities agree on, or settles a split vote."""
    return shares[named] > 0 if best is None else best in ontology.ancestors(named)
