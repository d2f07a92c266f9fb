"""New aliases: the linked mentions that are not yet names of their entities, and should be."""

from collections import Counter
from collections.abc import Iterator

from tablelink.kb.words import fold
from tablelink.knowledge.additions import settle
from tablelink.knowledge.columns.linked_tables import Column, LinkedTable
from tablelink.knowledge.entities.alias_forms import Form, alias_form
from tablelink.knowledge.entities.name_keys import LONGEST_NAME, spellings
from tablelink.knowledge.knowledge_records import Kind, Record
from tablelink.knowledge.observations import Claim, Observation, sketch, weigh
from tablelink.knowledge.ontology import Ontology

# "Ford, John" is a name of the director even if this cell means another John Ford, so only this
# share of the doubt about the link counts against it.
_FULL_NAME_DOUBT = 0.3


def alias_observations(
    table: LinkedTable, column: Column, ontology: Ontology
) -> Iterator[Observation]:
    cells = [cell for cell in column.cells if cell.entity >= 0 and not cell.named]
    if not (cells := [cell for cell in cells if len(cell.mention) <= LONGEST_NAME]):
        return
    index, content = ontology.index, sketch(column.names)
    titles = {entity: index.entity_title[entity].as_py() for entity in column.entities}
    peer_words = Counter(word for title in titles.values() for word in set(fold(title).split()))
    for cell in cells:
        abstract = index.entity_abstract[cell.entity].as_py()
        form = alias_form(cell.mention, titles[cell.entity], abstract, peer_words)
        if cell.namesakes and form is not Form.REMARK:
            form = Form.PARTIAL
        # Trust a spelling that a reviewer confirmed (confidence 1), or that is already an added
        # alias, so that it stays while cells link through it.
        trust = 1.0 if cell.confidence == 1 or cell.added else form.trust
        doubt = 1 - cell.confidence
        if form is Form.FULL and " " in cell.folded:
            doubt *= _FULL_NAME_DOUBT
        claim = Claim.ALIAS, cell.folded, "", cell.entity_id or "", (1 - doubt) * form.is_name
        fields = *claim, trust, content, *table.source_of(cell)
        yield Observation(*fields, added=cell.added)


def judge_aliases(entities: dict[str, list[Observation]], threshold: float) -> Iterator[Record]:
    """Entities that pages call by the same text share the confidence: "Report" is nobody's name."""
    verdicts = {entity: weigh(own) for entity, own in entities.items()}
    weights = {entity: v.confidence * v.support for entity, v in verdicts.items()}
    total = sum(weights.values()) or 1
    for entity, own in entities.items():
        verdict = verdicts[entity]
        verdict = verdict._replace(confidence=verdict.confidence * weights[entity] / total)
        alias = spellings(observation.mention for observation in own)[0]
        claim = {"kind": Kind.ALIAS, "subject": entity, "value": alias}
        yield from settle(claim, verdict, own[0].added, threshold)
