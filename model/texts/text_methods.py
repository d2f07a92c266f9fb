"""The ways to link texts."""

from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.errors import ModelError
from tablelink.common.ragged import numbers
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import find_candidates
from tablelink.model.answers import Decision
from tablelink.model.texts.kauri.kauri import Kauri
from tablelink.model.texts.linden.linden import Linden
from tablelink.model.texts.passages import Reading
from tablelink.model.texts.staged_method import entities_of, of_mentions, places, records


class TextMethod(Protocol):
    @property
    def fingerprint(self) -> str: ...

    def link(self, texts: pa.Table, index: Index) -> pa.Table:
        """TEXT_LINKS for the mentions of TEXTS, in order."""


class Prior:
    """Lookup: the entity most often meant by exactly this name."""

    fingerprint = "prior"

    def link(self, texts: pa.Table, index: Index) -> pa.Table:
        reading = Reading.of(texts, index)
        found = find_candidates(index, reading.written)
        found = of_mentions(reading, found.filter(pc.greater(found["prior"], 0)))
        entities = entities_of(found, len(reading.name))
        return records(index, places(reading), entities, Decision(numbers(found["prior"])))


def load_text_method(name: str, model: str | None = None) -> TextMethod:
    """A method with the model in the folder `model`, or else the shipped one."""
    if name == "linden":
        return Linden(model)
    if name == "kauri":
        return Kauri(model)
    if name != "prior":
        raise ModelError(f"there is no method {name!r} for texts; choose linden, kauri or prior")
    if model:
        raise ModelError("the method prior has no model; leave out --model")
    return Prior()
