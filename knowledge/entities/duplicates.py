"""Whether the KB has an entity with a row's facts under another name: Howrah for "Haora"."""

from functools import lru_cache

import numpy as np
import pyarrow.compute as pc
from rapidfuzz import fuzz
from rapidfuzz.process import cdist

from tablelink.kb.words import fold_all
from tablelink.knowledge.columns.linked_tables import Cell, Column
from tablelink.knowledge.entities.row_facts import NilFact
from tablelink.knowledge.ontology import Ontology

# The names of this many entities are compared: those that agree best, and a sample of the type.
_COMPARED = 100
# A fact that more entities than this share leads to none of them.
_MOST_HOLDERS = 20_000
# Two names of one entity are this much likelier than unrelated ones for each point of likeness...
_GROWTH, _UNRELATED_RATIO, _MOST_RATIO = 1.25, 47, 85
# ...but this share of other names are nothing like the title.
_UNLIKE = 0.4
# The facts of a row are correlated, and a KB's errors too, so their evidence is bounded.
_BOUNDS = 0.5, 100


def duplicate_ratio(
    cell: Cell, facts: list[NilFact], column: Column, kind: int, ontology: Ontology
) -> float:
    """How much likelier a row is if its entity is a member of the type than if the KB lacks it.

    That is the mean, over the members, of the likelihood ratios of Fellegi and Sunter.
    """
    members = ontology.members(kind)
    # Of a property's facts, such as a height in feet and in metres, only the rarest counts.
    facts = sorted(facts, key=lambda fact: -len(fact.holders))
    facts = list({f.fact.observation.property: f for f in facts if f.held_share > 0}.values())
    facts = [fact for fact in facts if len(fact.holders) <= _MOST_HOLDERS]
    if not facts or not len(members):
        return 1
    holders = [_among(fact.holders, members) for fact in facts]
    others = np.maximum([len(own) - 1 for own in holders], [fact.expected for fact in facts])
    chance = np.minimum(others / (len(members) + 1), 0.99)
    shares = np.clip([fact.held_share for fact in facts], chance, 0.99)
    unheld = np.log((1 - shares) / (1 - chance))
    gains = np.repeat(np.log(shares / chance) - unheld, list(map(len, holders)))
    entities, places = np.unique(np.concatenate(holders), return_inverse=True)
    ratios = np.exp(np.bincount(places, gains, len(entities)))
    # Another row's entity is not this one's.
    ratios[[entity in column.entities for entity in entities.tolist()]] = 0
    best = np.argsort(-ratios, kind="stable")[:_COMPARED]
    titles = _titles(entities[best], ontology)
    likeness = cdist(
        [cell.folded], [*titles, *_sample(kind, ontology)], scorer=fuzz.token_sort_ratio
    )[0]
    # Where all names are alike, as airports' are, a likeness says less.
    unrelated = max(_UNRELATED_RATIO, np.percentile(likeness[len(best) :], 90))
    ratios[best] *= _UNLIKE + _GROWTH ** (likeness[: len(best)].clip(0, _MOST_RATIO) - unrelated)
    mean = np.exp(unheld.sum()) * (ratios.sum() + len(members) - len(entities)) / len(members)
    return float(np.clip(mean, *_BOUNDS))


def _among(entities: np.ndarray, members: np.ndarray) -> np.ndarray:
    return np.unique(entities[members[members.searchsorted(entities) % len(members)] == entities])


@lru_cache(maxsize=512)
def _sample(kind: int, ontology: Ontology) -> list[str]:
    members = ontology.members(kind)
    return _titles(members[:: len(members) // _COMPARED + 1], ontology)


def _titles(entities: np.ndarray, ontology: Ontology) -> list[str]:
    """Less what tells namesakes apart."""
    titles = ontology.index.entity_title.take(entities)
    return list(fold_all(pc.replace_substring_regex(titles, r"( \(|, ).*", "")).to_pylist())
