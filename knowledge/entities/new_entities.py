"""New entities: the NIL mentions that are names, clustered by name and type."""

import re
from collections.abc import Iterator

import numpy as np
import xxhash

from tablelink.kb.added import MARK
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.knowledge.classifiers import NEW_ENTITIES, probabilities
from tablelink.knowledge.columns.column_types import column_type
from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.entities.entity_features import LIKENESS, Peers, entity_features
from tablelink.knowledge.entities.name_keys import LONGEST_NAME, name_key, spellings
from tablelink.knowledge.knowledge_records import Record
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import Rejections, is_rejected
from tablelink.knowledge.witnesses import (
    Claim,
    Verdict,
    Witness,
    best_of_each_page,
    passes,
    sketch,
    weigh,
)

# Peers pass their type on if it has this confidence, and rests on this many entities.
_LEAST_TYPED, _LEAST_LINKED = 0.5, 3
_UNLIKE = 0.7
# Letters that were lost in decoding: "Rash?mon".
_GARBLED = re.compile(r"\?\w|\ufffd")
# Further pages raise the odds of a name by the square root of their number, up to this many.
_MOST_SUPPORT = 3
# The witnesses of one name, by their type.
Typed = dict[str, list[Witness]]


def peer_groups(tables: list[LinkedTable], ontology: Ontology) -> list[Peers]:
    """Those that hold a NIL."""
    return [
        Peers(table, part, column_type(part, ontology))
        for table in tables
        for column in table.columns
        for part in column.parts
        if any(cell.entity < 0 for cell in part.cells)
    ]


def entity_witnesses(tables: list[LinkedTable], ontology: Ontology) -> Iterator[Witness]:
    if not (groups := peer_groups(tables, ontology)):
        return
    features = entity_features(groups, ontology.index)
    _, like_linked, like_nils, linked_alike = features[:, -len(LIKENESS) :].T
    # Unknown athletes among linked countries resemble each other, and not those. NaN is False here.
    apart = like_linked < _UNLIKE * np.minimum(like_nils, linked_alike)
    judged = zip(probabilities(NEW_ENTITIES, features), apart.tolist(), strict=True)
    for group in groups:
        content, kind = sketch(group.part.names), _shared_type(group, ontology)
        for cell, (score, is_apart) in zip(group.nils, judged, strict=False):
            key = name_key(cell.mention)
            if key and not cell.absorbed and len(cell.mention) <= LONGEST_NAME:
                score = min(score, cell.confidence) * (0.5 if _GARBLED.search(cell.mention) else 1)
                claim = Claim.NEW_ENTITY, key, "", "" if is_apart else kind, score, 1.0
                source = group.table.source_of(cell)
                yield Witness(*claim, False, False, cell.added, content, *source)


def _shared_type(group: Peers, ontology: Ontology) -> str:
    """The type that a group's linked mentions pass on to the others, or ""."""
    if group.type is None or group.type.confidence < _LEAST_TYPED:
        return ""
    named, linked = ontology.type_named(group.part.header), len(group.part.entities)
    is_headed = named is not None and ontology.type_names[named] == group.type.name
    is_most = linked > 1 and 2 * linked > len(group.part.names)
    return group.type.name if is_headed or is_most or linked >= _LEAST_LINKED else ""


def judge_entities(
    key: str, types: Typed, ontology: Ontology, threshold: float, rejected: Rejections
) -> Iterator[Record]:
    if is_rejected(rejected, key):
        return
    clusters = _clusters(types, ontology)
    ids = {kind: _id(key, kind) for kind in clusters}
    # An entity keeps its id when more tables change its type.
    earlier = _added_ids([w for own in types.values() for w in own], ontology)
    unclaimed = [id for id in earlier if id not in ids.values()]
    for kind, own in sorted(clusters.items(), key=lambda item: -len(item[1])):
        id = unclaimed.pop(0) if unclaimed and ids[kind] not in earlier else ids[kind]
        if any(is_rejected(rejected, one) for one in {id, *(_id(key, w.value) for w in own)}):
            continue
        (name, *aliases), verdict = spellings(w.mention for w in own), _verdict(own)
        entity = {"id": id, "aliases": aliases}
        if id not in earlier:
            proposal = {"name": name, "type": kind or None, **verdict._asdict()}
            yield "new_entities", entity | proposal
        if passes(verdict, id in earlier, threshold):
            yield "additions/entities", entity | {"title": name, "types": [kind] if kind else []}


def _id(key: str, kind: str) -> str:
    return MARK + xxhash.xxh3_64_hexdigest(f"{key}\t{kind}".encode())


def _added_ids(witnesses: list[Witness], ontology: Ontology) -> list[str]:
    if not (mentions := sorted({witness.mention for witness in witnesses if witness.added})):
        return []
    entities = ontology.index.name_entity[exact_names(ontology.index, mentions).values]
    return sorted(id for id in set(map(ontology.id, entities.tolist())) if id.startswith(MARK))


def _verdict(witnesses: list[Witness]) -> Verdict:
    """A mean over pages, not a sum: text such as "First quarter" recurs more than names do."""
    verdict, scores = weigh(witnesses), [w.linked for w in best_of_each_page(witnesses)]
    # Each page counts as much as it is sure, since a name also turns up in notes and prose.
    mean = sum(score**2 for score in scores) / (sum(scores) or 1)
    raised = mean * min(verdict.support, _MOST_SUPPORT) ** 0.5
    return verdict._replace(confidence=raised / (raised + 1 - mean))


def _clusters(types: Typed, ontology: Ontology) -> Typed:
    """Mentions of one name are one entity, unless their columns have unrelated types."""
    typed = [kind for kind in types if kind]
    narrowest = [k for k in typed if not any(o != k and ontology.is_a(o, k) for o in typed)]
    narrowest.sort(key=lambda kind: -len(types[kind]))
    clusters: Typed = {}
    for kind, own in types.items():
        home = next((n for n in narrowest if not kind or ontology.is_a(n, kind)), kind)
        clusters.setdefault(home, []).extend(own)
    return clusters
