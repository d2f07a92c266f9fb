"""The verdict of all the observations on a subject's property."""

from collections.abc import Iterator

from tablelink.kb.added import MARK
from tablelink.kb.datatypes import OUTRANKED
from tablelink.knowledge.additions import settle
from tablelink.knowledge.knowledge_records import Kind, Record
from tablelink.knowledge.observations import Claim, Observation, Verdict, weigh
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import Rejections
from tablelink.knowledge.statements.dates import is_later
from tablelink.knowledge.statements.literal_values import same_value


def judge_facts(
    values: dict[str, list[Observation]], ontology: Ontology, threshold: float, rejected: Rejections
) -> Iterator[Record]:
    """`values` has the observations for each object, or for each literal."""
    claim, subject, property, *_ = next(iter(values.values()))[0]
    added = ontology.stated(subject, MARK + property)
    outranked = ontology.stated(subject, property + OUTRANKED)
    # Literals that differ only by rounding are one, in the form that was added or else is surest.
    groups: dict[tuple[str, str, str], list[Observation]] = {}
    for key, own in sorted(values.items(), key=lambda item: -item[1][0].linked * item[1][0].trust):
        datatype, unit, value = key.split("\t", 2) if claim == Claim.VALUE else ("", "", key)
        forms = [*outranked, *added, *(group[2] for group in groups)] if datatype else []
        form = next((form for form in forms if same_value(datatype, value, form)), value)
        if form not in outranked and not rejected.statement(subject, property, value, datatype):
            groups.setdefault((datatype, unit, form), []).extend(own)
    verdicts = _competing_verdicts(list(groups.values()))
    for ((datatype, unit, value), own), verdict in zip(groups.items(), verdicts, strict=True):
        literal = {"kind": Kind.VALUE, "value": value, "unit": unit or None, "datatype": datatype}
        fact = {"subject": subject, "property": property, "conflict": own[0].conflict}
        fact |= literal if datatype else {"kind": Kind.FACT, "object": value}
        yield from settle(fact, verdict, value in added, threshold)


def _competing_verdicts(groups: list[list[Observation]]) -> list[Verdict]:
    """Where a subject has one value, a later one supersedes, and those of one time compete."""
    verdicts = list(map(weigh, groups))
    rivals = [verdict for verdict, own in zip(verdicts, groups, strict=True) if own[0].single]

    def current(verdict: Verdict) -> float:
        later = (rival.confidence for rival in rivals if is_later(rival.as_of, verdict.as_of))
        return verdict.confidence * (1 - max(later, default=0))

    if len(rivals) < 2:
        return verdicts
    odds = [(own := current(verdict)) / (1.001 - own) for verdict in verdicts]

    def against(verdict: Verdict) -> float:
        others = zip(verdicts, groups, odds, strict=True)
        return sum(
            o for v, own, o in others if own[0].single and not is_later(verdict.as_of, v.as_of)
        )

    return [
        verdict._replace(confidence=own / (1 + against(verdict))) if group[0].single else verdict
        for verdict, group, own in zip(verdicts, groups, odds, strict=True)
    ]
