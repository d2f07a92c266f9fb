"""KAURI (Shen et al., KDD 2013): a tweet says little, but its author keeps to a few interests."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.model.features.weights import with_columns
from tablelink.model.texts.kauri.interests import Interests
from tablelink.model.texts.kauri.posts import candidates_of, nodes_of, posted
from tablelink.model.texts.kauri.surnames import Surnames
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.shortlist import TEXT_NAME_FEATURES
from tablelink.model.texts.staged_method import (
    CONTEXT_FEATURES,
    PLACE,
    SHORT_NAMES,
    Draft,
    StagedMethod,
    of_mentions,
    records,
)

SURNAMES = "surnames_across_posts"
_LOCAL = (*CONTEXT_FEATURES, "coherence")


def tweet_features(draft: Draft) -> Draft:
    return draft.adding(**draft.concepts.features(), coherence=draft.concepts.answers_relatedness())


class Kauri(StagedMethod):
    NAME = "kauri"
    FEATURES: ClassVar = {
        "names": TEXT_NAME_FEATURES,
        "tweet": _LOCAL,
        "user": (*_LOCAL, "interest"),
    }
    STEPS: ClassVar = {"tweet": tweet_features}
    RULES = (SHORT_NAMES, SURNAMES)

    def link(self, texts: pa.Table, index: Index) -> pa.Table:
        """Links texts that are all of their users' posts."""
        [links] = self.link_users([self.post(texts, index)], index)
        return links

    def post(self, texts: pa.Table, index: Index) -> pa.Table:
        """POSTED for the mentions of TEXTS, from each tweet alone."""
        reading, candidates, _ = self.draft(Reading.of(texts, index))
        own = self.weights.stages["user"].only(_LOCAL).scores(candidates)
        scored = with_columns(candidates.select(["mention", "entity", "probability"]), own=own)
        scored = of_mentions(reading, scored)
        return posted(reading, scored, numbers(scored["own"]))

    def link_users(self, parts: Iterable[pa.Table], index: Index) -> Iterator[pa.Table]:
        """TEXT_LINKS for each part. The parts hold whole users' POSTED, and are read thrice."""
        scorer = self.weights.stages["user"]
        surnames = Surnames.of(index, parts if SURNAMES in self.weights.rules else ())
        interests = Interests.of(index, map(nodes_of, map(surnames.applied, parts)))
        for part in map(surnames.applied, parts):
            entities, _, own = candidates_of(part)
            scores = own + scorer.weights.get("interest", 0) * interests.received(nodes_of(part))
            place = {name: part[name] for name, _ in PLACE}
            yield records(index, place, entities, scorer.decide(Ragged(entities.offsets, scores)))
