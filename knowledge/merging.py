"""From the whole corpus's observations to new entities, and then to facts and aliases."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import xxhash

from tablelink.knowledge import classifiers
from tablelink.knowledge.entities.new_aliases import judge_aliases
from tablelink.knowledge.entities.new_entities import judge_entities
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.observations import Claim, Observation
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import ALIAS, Rejections
from tablelink.knowledge.statements.facts import judge_facts


def settings(threshold: float, rejected: Rejections) -> dict[str, object]:
    """All that the results depend on, beside the links and the KB."""
    lines = xxhash.xxh3_64_hexdigest(repr(sorted(rejected.lines)).encode())
    return {"threshold": threshold, "rejected": lines, "model": classifiers.fingerprint()}


def merge_entities(
    observations: Iterable[Observation], ontology: Ontology, threshold: float, rejected: Rejections
) -> Iterator[Record | Observation]:
    """`observations` hold the whole of each of their topics. Those that come back are for facts."""
    for _, block in groupby(sorted(observations, key=lambda o: o.topic), lambda o: o.topic):
        yield from judge_entities(list(block), ontology, threshold, rejected)


def merge_statements(
    observations: Iterable[Observation], ontology: Ontology, threshold: float, rejected: Rejections
) -> Iterator[Record]:
    """`observations` are as `combine` returns them, and hold the whole of each of their topics."""
    for (claim, topic, _), group in groupby(observations, lambda observation: observation[:3]):
        values = {
            value: list(own) for value, own in groupby(group, lambda observation: observation.value)
        }
        if claim == Claim.ALIAS:
            kept = {e: own for e, own in values.items() if not rejected.statement(e, ALIAS, topic)}
            yield from judge_aliases(kept, threshold)
        else:
            yield from judge_facts(values, ontology, threshold, rejected)
