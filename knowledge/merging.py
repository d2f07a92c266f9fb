"""From the whole corpus's witnesses to facts, new entities, aliases, and additions to the KB."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import xxhash

from tablelink.knowledge import classifiers
from tablelink.knowledge.entities.new_aliases import judge_aliases
from tablelink.knowledge.entities.new_entities import judge_entities
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import ALIAS, Rejections, is_rejected
from tablelink.knowledge.statements.facts import judge_facts
from tablelink.knowledge.statements.value_facts import judge_values
from tablelink.knowledge.witnesses import Claim, Witness


def settings(threshold: float, rejected: Rejections) -> dict[str, object]:
    """All that the results depend on, beside the links and the KB."""
    lines = xxhash.xxh3_64_hexdigest(repr(sorted(rejected)).encode())
    return {"threshold": threshold, "rejected": lines, "model": classifiers.fingerprint()}


def merge(
    witnesses: Iterable[Witness],
    ontology: Ontology,
    threshold: float,
    rejected: Rejections = frozenset(),
) -> Iterator[Record]:
    """`witnesses` are as `combine` returns them, and hold the whole of each of their topics."""
    for (claim, topic, property), group in groupby(witnesses, lambda witness: witness[:3]):
        values = {value: list(own) for value, own in groupby(group, lambda witness: witness.value)}
        if claim == Claim.NEW_ENTITY:
            yield from judge_entities(topic, values, ontology, threshold, rejected)
        elif claim == Claim.ALIAS:
            kept = {
                e: own for e, own in values.items() if not is_rejected(rejected, e, ALIAS, topic)
            }
            yield from judge_aliases(kept, threshold)
        elif claim == Claim.VALUE:
            yield from judge_values(topic, property, values, threshold, rejected)
        else:
            kept = {
                v: own for v, own in values.items() if not is_rejected(rejected, topic, property, v)
            }
            yield from judge_facts(topic, property, kept, threshold)
