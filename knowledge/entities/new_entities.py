"""New entities: the NIL mentions that are names of things that the KB lacks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from statistics import fmean
from typing import Any

import numpy as np
import xxhash

from tablelink.kb.added import MARK
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.knowledge.additions import settle
from tablelink.knowledge.classifiers import ABSENCE, NAMES, probabilities
from tablelink.knowledge.columns.column_types import column_type, supported_type
from tablelink.knowledge.columns.linked_tables import LinkedTable
from tablelink.knowledge.columns.relations import MOST_SUBJECTS
from tablelink.knowledge.entities import row_facts
from tablelink.knowledge.entities.absence import absence_features
from tablelink.knowledge.entities.clustering import Cluster, clusters
from tablelink.knowledge.entities.duplicates import duplicate_ratio
from tablelink.knowledge.entities.entity_features import LIKENESS, Peers, entity_features
from tablelink.knowledge.entities.name_keys import LONGEST_NAME, name_block, name_key, spellings
from tablelink.knowledge.entities.row_facts import NilFact
from tablelink.knowledge.knowledge_records import Kind, Record
from tablelink.knowledge.observations import (
    Claim,
    Observation,
    Verdict,
    best_of_each_page,
    sketch,
    weigh,
)
from tablelink.knowledge.ontology import Ontology
from tablelink.knowledge.rejections import Rejections

# Peers pass their type on if it has this confidence, and rests on this many entities.
_LEAST_TYPED, _LEAST_LINKED = 0.5, 3
_UNLIKE = 0.7
# The trees for names learn from a KB whose types are only guessed from its abstracts. A sure type
# that lies in a taxonomy multiplies their odds by this.
_TYPED_ODDS = 20
_LEAST_FOR_DUPLICATE_CHECK = 0.3
# Letters that were lost in decoding: "Rash?mon".
_GARBLED = re.compile(r"\?\w|\ufffd")
# Further pages raise an entity's odds by the square root of their number, up to this many.
_MOST_SUPPORT = 3
# An entity of the ledger is recognised by this many of its cells.
_REMEMBERED_CELLS = 20


def peer_groups(tables: list[LinkedTable], ontology: Ontology) -> list[Peers]:
    """Those that hold a NIL."""
    return [
        Peers(table, part, column_type(part, ontology))
        for table in tables
        for column in table.columns
        for part in column.parts
        if part.nils
    ]


def entity_observations(
    tables: list[LinkedTable], nil_facts: list[NilFact], ontology: Ontology
) -> Iterator[Observation]:
    if not (groups := peer_groups(tables, ontology)):
        return
    # By identity, since cells of two tables may be equal.
    rows = defaultdict(list)
    for one in nil_facts:
        rows[id(one.cell)].append(one)
    features = entity_features(groups, ontology.index)
    _, like_linked, like_nils, linked_alike = features[:, -len(LIKENESS) :].T
    # Unknown athletes among linked countries resemble each other, and not those. NaN is False here.
    apart = like_linked < _UNLIKE * np.minimum(like_nils, linked_alike)
    absent = probabilities(ABSENCE, absence_features(groups, ontology))
    judged = zip(probabilities(NAMES, features), absent, apart.tolist(), strict=True)
    for group in groups:
        content, kind = sketch(group.part.names), _shared_type(group, ontology)
        named_elsewhere = _named_in_other_column(group)
        for cell, (is_name, is_absent, is_apart) in zip(group.part.nils, judged, strict=False):
            key, facts = name_key(cell.mention), [] if is_apart else rows[id(cell)]
            is_repeat = cell.absorbed or group.table.record_of(cell) in named_elsewhere
            if not key or is_repeat or len(cell.mention) > LONGEST_NAME:
                continue
            if group.type and group.kind is not None:
                if len(ontology.ancestors(group.type.number)) > 1:
                    is_name = _times(is_name, _TYPED_ODDS**group.type.confidence)
                # Below this, no row could make the mention an entity.
                if facts and min(is_name, is_absent) > _LEAST_FOR_DUPLICATE_CHECK:
                    ratio = duplicate_ratio(cell, facts, group.part, group.kind, ontology)
                    is_absent = _times(is_absent, 1 / ratio)
            # A reviewer's NIL, the only one that is certain, settles that the KB lacks it.
            is_absent = 1 if cell.confidence == 1 and cell.rivals else is_absent
            is_name *= 0.5 if _GARBLED.search(cell.mention) else 1
            claim = (
                Claim.NEW_ENTITY,
                name_block(key),
                key,
                "" if is_apart else kind,
                is_name,
                is_absent,
            )
            observation = Observation(
                *claim, content, *group.table.source_of(cell), added=cell.added
            )
            yield observation._replace(row_facts=row_facts.encode([one.fact for one in facts]))


def _named_in_other_column(group: Peers) -> set[int]:
    """The records to skip because another column names the same entities, as with names and
    codes: those where that column is linked, or all if it comes first."""
    part, found = group.part, set()
    own = {
        (record, c.entity) for record, cells in part.records.items() for c in cells if c.entity >= 0
    }
    for other in group.table.columns[:MOST_SUBJECTS] if own else ():
        same = sum(
            any(c.entity == entity for c in other.records.get(record, ())) for record, entity in own
        )
        if other.number != part.number and 2 * same > max(len(own), 2):
            for record, cells in other.records.items():
                if other.number < part.number or any(cell.entity >= 0 for cell in cells):
                    found.add(record)
    return found


def _times(probability: float, odds: float) -> float:
    """The probability whose odds are multiplied by `odds`."""
    return probability * odds / (probability * odds + 1 - probability)


def _shared_type(group: Peers, ontology: Ontology) -> str:
    """The type that a group's linked mentions pass on to the others, or ""."""
    if group.type is None or group.type.shared is None or group.type.confidence < _LEAST_TYPED:
        return ""
    linked = len(group.part.entities)
    is_headed = ontology.type_named(group.part.header) == group.type.number
    is_most = linked > 1 and 2 * linked > len(group.part.names)
    is_passed_on = is_headed or is_most or linked >= _LEAST_LINKED
    kind = (
        group.type.shared if is_headed else supported_type(group.type.shared, group.part, ontology)
    )
    return ontology.type_names[kind] if is_passed_on else ""


def earlier_observations(ledger: Iterable[dict[str, Any]]) -> Iterator[Observation]:
    for entry in (entry for entry in ledger if entry["kind"] == Kind.ENTITY):
        for cell in entry["sources"][:_REMEMBERED_CELLS]:
            key = name_key(cell["mention"])
            claim = Claim.EARLIER_ENTITY, name_block(key), key, entry["subject"], 1.0, 1.0
            yield Observation(*claim, b"", **cell)


def judge_entities(
    observations: list[Observation], ontology: Ontology, threshold: float, rejected: Rejections
) -> Iterator[Record | Observation]:
    """Of one block of names: its entities, and the observations for their facts."""
    found = clusters((o for o in observations if o.claim == Claim.NEW_ENTITY), ontology)
    found.sort(key=lambda cluster: -len(cluster.observations))
    earlier = [
        observation for observation in observations if observation.claim == Claim.EARLIER_ENTITY
    ]
    added = {cluster: _added_ids(cluster, ontology) for cluster in found}
    for cluster, id in _ids(found, earlier, added).items():
        if rejected.entity(id, *cluster.keys):
            continue
        name, *aliases = spellings(observation.mention for observation in cluster.observations)
        claim = {"kind": Kind.ENTITY, "subject": id, "object": cluster.kind or None}
        verdict = _verdict(cluster.observations)
        yield from settle(
            claim | {"value": name, "aliases": aliases}, verdict, id in added[cluster], threshold
        )
        for fact in (fact.about(id) for own in cluster.facts.values() for fact in own):
            # No fact is surer than its entity.
            linked = min(fact.linked, verdict.confidence)
            trust = min(fact.linked * fact.trust / (linked or 1), 1)
            yield fact._replace(linked=linked, trust=trust)


def _ids(
    found: list[Cluster], earlier: list[Observation], added: dict[Cluster, list[str]]
) -> dict[Cluster, str]:
    """An entity keeps its id while it has a cell that it had, or else its name."""
    by_cell = {(o.table_id, o.row, o.col, o.property): o.value for o in earlier}
    by_key = defaultdict(list)
    for observation in earlier:
        by_key[observation.property].append(observation.value)

    def of_cells(cluster: Cluster) -> list[str]:
        ids = (by_cell.get((o.table_id, o.row, o.col, o.property)) for o in cluster.observations)
        return [id for id, _ in Counter(filter(None, ids)).most_common()]

    def of_names(cluster: Cluster) -> list[str]:
        return [*added[cluster], *(id for key in sorted(cluster.keys) for id in by_key[key])]

    def fresh(cluster: Cluster) -> Iterator[str]:
        text = f"{cluster.observations[0].property}\t{cluster.kind}"
        return (MARK + xxhash.xxh3_64_hexdigest(text.encode(), seed) for seed in count())

    ids: dict[Cluster, str] = {}
    taken = set()
    for choices in (of_cells, of_names, fresh):
        for cluster in (cluster for cluster in found if cluster not in ids):
            if id := next((id for id in choices(cluster) if id not in taken), None):
                ids[cluster] = id
                taken.add(id)
    return ids


def _added_ids(cluster: Cluster, ontology: Ontology) -> list[str]:
    """The entities of its names that the index has from earlier runs."""
    if not (mentions := sorted({o.mention for o in cluster.observations if o.added})):
        return []
    entities = ontology.index.name_entity[exact_names(ontology.index, mentions).values]
    return sorted(id for id in set(map(ontology.id, entities.tolist())) if id.startswith(MARK))


def _verdict(observations: list[Observation]) -> Verdict:
    """Means over pages, not sums: text such as "First quarter" recurs more than names do."""
    verdict, pages = weigh(observations), best_of_each_page(observations)
    # Each page counts as much as it is sure, since a name also turns up in notes and prose.
    weights = [page.linked + 1e-9 for page in pages]
    is_name = fmean([page.linked for page in pages], weights)
    least = min(is_name, fmean([page.trust for page in pages], weights))
    return verdict._replace(confidence=_times(least, min(verdict.support, _MOST_SUPPORT) ** 0.5))
