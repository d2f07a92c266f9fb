"""What becomes of a judged claim: a proposal, an addition to the KB, and a line of the ledger."""

from collections.abc import Iterator
from typing import Any

from tablelink.kb.added import MARK
from tablelink.knowledge.knowledge_records import PASSED, Kind, Record
from tablelink.knowledge.observations import Verdict

# An earlier addition stays while it is likelier than not, so that it does not come and go.
_STAYS = 0.5


def settle(
    claim: dict[str, Any], verdict: Verdict, is_added: bool, threshold: float
) -> Iterator[Record]:
    """`claim` has fields of the ledger. `is_added` says that the index has it already."""
    record = claim | verdict._asdict()
    proposal, addition = _forms(record)
    if not is_added:
        yield proposal
    if verdict.confidence >= (min(_STAYS, threshold) if is_added else threshold):
        yield PASSED, record
        if not record.get("conflict"):
            yield addition


def _forms(record: dict[str, Any]) -> tuple[Record, Record]:
    """As a proposal, and as a row of a KB source."""
    kind, subject, object, value = map(record.get, ("kind", "subject", "object", "value"))
    if kind == Kind.ENTITY:
        entity = record | {"id": subject, "name": value, "title": value, "type": object}
        types = [object] if object else []
        return ("new_entities", entity), ("additions/entities", entity | {"types": types})
    if kind == Kind.ALIAS:
        proposal = record | {"entity_id": subject, "alias": value}
        return ("new_aliases", proposal), (
            "additions/aliases",
            {"alias": f"{MARK}{value}", "entity": subject},
        )
    row = record | {"property": MARK + record["property"]}
    if kind == Kind.FACT:
        return ("facts", record), ("additions/links", row | {"source": subject, "target": object})
    return ("facts", record), ("additions/values", row | {"entity": subject})
