"""What the methods for texts have in common: stages that add features, and the records."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.index import Index
from tablelink.model.answers import Decision, answer_columns
from tablelink.model.features.name_features import regrouped
from tablelink.model.features.weights import Scorer, Weights, per_mention, with_columns
from tablelink.model.records import ANSWER
from tablelink.model.tables.candidates import by_mention
from tablelink.model.texts.concepts import CONCEPT_FEATURES, SETTING_FEATURES, Concepts
from tablelink.model.texts.context_words import SIGNED_WORD_FEATURES, WORD_FEATURES
from tablelink.model.texts.cues import CUES
from tablelink.model.texts.expansion import full_names
from tablelink.model.texts.kinds import KINDS, kinds_of
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.shortlist import TEXT_NAME_FEATURES, named

# Features that may count for or against a candidate.
SIGNED_FEATURES = (
    *TEXT_NAME_FEATURES,
    *SETTING_FEATURES,
    *SIGNED_WORD_FEATURES,
    *CUES,
    *KINDS,
    "length",
    "repeats",
    "sport",
)
# What all stages after the first have.
CONTEXT_FEATURES = (*SIGNED_FEATURES, *WORD_FEATURES, *CONCEPT_FEATURES)
# No context saves a candidate that its name alone makes less likely than this.
_HOPELESS = 0.008
_JUDGED = ["mention", "entity", "probability"]
SHORT_NAMES = "short_names"
PLACE = [
    ("source", pa.string()),
    ("url", pa.string()),
    ("doc_id", pa.string()),
    ("user", pa.string()),
    ("mention", pa.string()),
    ("start", pa.int32()),
    ("end", pa.int32()),
]
TEXT_LINKS = pa.schema([*PLACE, *ANSWER])


class Draft(NamedTuple):
    """Texts part of the way to their links. A candidate's `mention` is the number of a name."""

    reading: Reading
    candidates: pa.Table
    concepts: Concepts

    @classmethod
    def of(cls, reading: Reading, named: pa.Table, rules: Collection[str]) -> Self:
        """The likely candidates, with their words compared. Short names give way to full ones."""
        name, entity, probability = (
            numbers(named[n]) for n in ("mention", "entity", "probability")
        )
        keep = (probability >= _HOPELESS) | (per_mention(named, probability).ranks(1) == 0)
        if SHORT_NAMES in rules:
            full, ruled_out = full_names(reading, named)
            keep &= (full[name] == name) & (entity != ruled_out[name])
            reading = reading.expanded(full)
        concepts = Concepts.of(reading, named.select(_JUDGED).filter(keep))
        candidates = named.take(np.flatnonzero(keep)[concepts.judged])
        name, entity = name[keep][concepts.judged], entity[keep][concepts.judged]
        kinds, text = kinds_of(reading.index, entity), reading.firsts.text[name]
        candidates = with_columns(
            candidates,
            **reading.words.features(candidates),
            **{cue: values[name] for cue, values in reading.cues.items()},
            **{kind: kinds >> bit & 1 for bit, kind in enumerate(KINDS)},
            length=np.log1p(reading.words.in_text.words.lengths[text]).clip(max=6) / 3,
            repeats=np.log(reading.repeats[name]).clip(max=2),
            sport=reading.sport.amount[text],
        )
        return cls(reading, candidates, concepts)

    def judged(self, scorer: Scorer) -> "Draft":
        candidates = scorer.judge(self.candidates)
        return Draft(self.reading, candidates, self.concepts.given(candidates))

    def adding(self, **features: np.ndarray) -> "Draft":
        return self._replace(candidates=with_columns(self.candidates, **features))


class StagedMethod:
    """After `named`, each of STEPS adds the features of the stage that it is named for."""

    NAME: ClassVar[str]
    FEATURES: ClassVar[Mapping[str, Sequence[str]]]
    STEPS: ClassVar[Mapping[str, Callable[[Draft], Draft]]]
    RULES: ClassVar[Sequence[str]] = (SHORT_NAMES,)

    def __init__(self, model: str | None = None) -> None:
        self.weights = Weights.load(self.NAME, model, self.FEATURES)
        self.fingerprint = self.weights.fingerprint

    def draft(self, reading: Reading) -> Draft:
        """The candidates with the features of all STEPS, judged by all stages but the last."""
        stages = self.weights.stages
        draft = Draft.of(reading, stages["names"].judge(named(reading)), self.weights.rules)
        for stage, step in self.STEPS.items():
            draft = step(draft)
            if stage != list(stages)[-1]:
                draft = draft.judged(stages[stage])
        return draft


def of_mentions(reading: Reading, candidates: pa.Table) -> pa.Table:
    """From the candidates of names, those of each mention that is to be answered."""
    return regrouped(candidates, len(reading.written), reading.name)


def places(reading: Reading) -> dict[str, pa.Array]:
    """The PLACE columns of the mentions."""
    text, start, end = reading.mentions
    owners = reading.block.drop_columns(["text", "spans"]).take(text)
    offset = numbers(owners["offset"])
    return {name: owners[name] for name in ("source", "url", "doc_id", "user")} | {
        "mention": pa.array(reading.mentions.strings(reading.texts), pa.string()),
        "start": pa.array(start + offset, pa.int32()),
        "end": pa.array(end + offset, pa.int32()),
    }


def entities_of(candidates: pa.Table, size: int) -> Ragged:
    return by_mention(candidates, size).mapped(numbers(candidates["entity"]))


def records(
    index: Index, place: dict[str, pa.Array], entities: Ragged, decision: Decision
) -> pa.Table:
    answers = answer_columns(index, entities, decision.probabilities, nil=decision.nil)
    return pa.table(place | answers, schema=TEXT_LINKS)
