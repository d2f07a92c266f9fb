"""LINDEN (Shen et al., WWW 2012): a document's entities are related, and alike in type."""

from typing import ClassVar

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, kernel, numbers
from tablelink.kb.index import Index
from tablelink.model.features.coherence import Coherence
from tablelink.model.features.type_similarity import Taxonomy, Typings, compare_types
from tablelink.model.features.weights import with_columns
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.shortlist import TEXT_NAME_FEATURES
from tablelink.model.texts.staged_method import (
    CONTEXT_FEATURES,
    Draft,
    StagedMethod,
    entities_of,
    of_mentions,
    places,
    records,
)

_DOCUMENT_FEATURES = (*CONTEXT_FEATURES, "semantic_associativity", "semantic_similarity")
# Semantic similarity is to this many of the concepts, the most alike.
TOP_CONCEPTS = 3


def concept_features(draft: Draft) -> Draft:
    """The paper's concepts are the entities that the names alone make likelier than not."""
    concepts, coherence = draft.concepts, draft.concepts.coherence
    sure = coherence.probability * (coherence.probability > 0.5)
    similarity = semantic_similarity(draft.reading.index, coherence, coherence.voters(sure))
    return draft.adding(
        **concepts.features(),
        semantic_associativity=concepts.relatedness(sure),
        semantic_similarity=similarity[concepts.judged],
    )


def coherence_features(draft: Draft) -> Draft:
    """The other mentions' entities are those that the concepts have pointed to."""
    concepts = draft.concepts
    return draft.adding(**concepts.features(), global_coherence=concepts.answers_relatedness())


class Linden(StagedMethod):
    NAME = "linden"
    FEATURES: ClassVar = {
        "names": TEXT_NAME_FEATURES,
        "concepts": _DOCUMENT_FEATURES,
        "document": (*_DOCUMENT_FEATURES, "global_coherence"),
    }
    STEPS: ClassVar = {"concepts": concept_features, "document": coherence_features}

    def link(self, texts: pa.Table, index: Index) -> pa.Table:
        reading, candidates, _ = self.draft(Reading.of(texts, index))
        scorer = self.weights.stages["document"]
        scored = with_columns(
            candidates.select(["mention", "entity"]), own=scorer.scores(candidates)
        )
        scored = of_mentions(reading, scored)
        entities = entities_of(scored, len(reading.name))
        decision = scorer.decide(Ragged(entities.offsets, numbers(scored["own"])))
        return records(index, places(reading), entities, decision)


def semantic_similarity(index: Index, coherence: Coherence, concepts: Ragged) -> np.ndarray:
    """The mean of each candidate's highest type similarities to other mentions' `concepts`."""
    entities = coherence.by_group(coherence.entity)
    typings = Typings.of(index, entities)
    top = _top_similarities(
        Taxonomy.of(index), typings, entities.offsets, coherence.mention, concepts
    )
    return top.mean(axis=1)


@kernel
def _top_similarities(
    taxonomy: Taxonomy, typings: Typings, offsets: np.ndarray, mention: np.ndarray, concepts: Ragged
) -> np.ndarray:
    top = np.zeros((len(mention), TOP_CONCEPTS))
    for group in range(len(offsets) - 1):
        for concept in concepts.values[concepts.offsets[group] : concepts.offsets[group + 1]]:
            similarities = compare_types(taxonomy, typings, group, typings.number[concept])
            for at in range(offsets[group], offsets[group + 1]):
                if mention[at] != mention[concept]:
                    value = similarities[typings.number[at] - typings.starts[group]]
                    for rank in range(TOP_CONCEPTS):
                        if value > top[at, rank]:
                            value, top[at, rank] = top[at, rank], value
    return top
