"""JHSTabEL: its parts, in the order in which they work (figure 2 of the paper)."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tablelink.common.errors import ModelError
from tablelink.common.ragged import Ragged, numbers, whole
from tablelink.kb.index import Index
from tablelink.kb.lookup.word_match import GIVEN
from tablelink.model.answers import Decision, probabilities
from tablelink.model.tables.candidates import EntityLabels, Joined, Slice, by_mention
from tablelink.model.tables.entity_records import Bags, KbProfile
from tablelink.model.tables.jhstabel.absence import absence, absence_features
from tablelink.model.tables.jhstabel.encoders.retrieval import Encoders, with_blind_spots
from tablelink.model.tables.jhstabel.model_folder import ENCODERS, Model, ModelFolder
from tablelink.model.tables.jhstabel.networks.pairs import Pairs
from tablelink.model.tables.jhstabel.pruner import Shortlist
from tablelink.model.tables.jhstabel.screen import screen_features, screened
from tablelink.model.tables.layout import slices

if TYPE_CHECKING:
    from tablelink.model.tables.jhstabel.networks.networks import Networks


class Jhstabel:
    """Only `fetch`, the last step of the join, reads the index."""

    def __init__(self, path: str | None = None, device: str = "cpu", shared: str = "") -> None:
        self.folder, self._device, self._shared = ModelFolder(path), device, shared
        self.fingerprint = self.folder.fingerprint

    def check_fits(self, index: Index) -> None:
        if index.info["vectors_id"] != self.folder.vectors_id:
            raise ModelError(
                f"the model {self.folder.path} learned from the vectors {self.folder.vectors}, and "
                f"the index {index.store.path} holds others, from {index.info['vectors']}; "
                "build the index with the model's --vectors, or train a model on this index"
            )

    @cached_property
    def model(self) -> Model:
        return self.folder.model()

    @cached_property
    def networks(self) -> "Networks":
        """Importing torch takes longer than linking a small table, so it waits until now."""
        from tablelink.model.tables.jhstabel.networks.networks import Networks

        model = self.model
        return Networks(model.settings, len(model.joint.names), model.networks, self._device)

    @cached_property
    def encoders(self) -> Encoders | None:
        saved = self.folder.files.get(ENCODERS)
        return Encoders(saved, self._device, self._shared) if saved else None

    def fetch(self, joined: Joined, index: Index) -> Joined:
        """Adds what the encoders find, screens all, and takes along the records of those left."""
        if all(part.records for part in joined.slices):
            return joined
        model, parts = self.model, []
        for part, (start, stop) in zip(joined.slices, slices(joined.mentions), strict=True):
            part = self._retrieved(part, joined.tables, joined.mentions[start:stop], index)
            entities = np.ascontiguousarray(part.candidates["entity"])
            titles = Bags.of(index.title_words.take(entities, 32).distinct(8), index.word_idf)
            popularity = index.popularity.take(entities)
            features = screen_features(part, popularity, titles, KbProfile.of(index))
            part = screened(part, features, model.screen, model.settings.screened)
            parts.append(part.with_records(index))
        if any(part.nearness is not None for part in parts):
            joined = joined._replace(labels=EntityLabels.of(parts, index))
        return joined._replace(slices=tuple(parts))

    def _retrieved(self, part: Slice, tables: pa.Table, mentions: pa.Table, index: Index) -> Slice:
        """Most columns of a crawl name nothing in a KB, so they are encoded only if asked for."""
        if np.all(part.is_crawled) or not (self.encoders and index.is_whole):
            return with_blind_spots(part, index)
        views = list(part.constraints.views(tables, mentions, index))
        part = self.encoders.retrieved(part, views, index, index.info.get("encoder"))
        if part.nearness is None or not part.constraints.require:
            return part
        is_given = part.candidates["found"] & GIVEN > 0
        return part.where(is_given | part.constraints.met(tables, mentions, part.candidates, index))

    def score(self, joined: Joined, index: Index) -> Joined:
        """Leaves each mention's top K, with their local scores and hybrid features."""
        model, settings, parts, start = self.model, self.model.settings, [], 0
        matched: list[tuple[str, str]] = []
        if self._device != "cpu" and model.networks:
            self.networks.eval()
        # A pipeline of the user's own may have joined without the model.
        joined = self.fetch(joined, index)
        for part in joined.slices:
            shortlist = Shortlist.of(part).scored(model.first).joined(model.edits, settings)
            shortlist = shortlist.scored(model.joint).finalists(settings)
            logits, is_read = shortlist.logits, np.zeros(len(shortlist.logits), bool)
            hybrid = np.zeros((len(logits), max(settings.hybrid_size, 1)), np.float32)
            chosen = shortlist.contenders(settings.settled, settings.contending)
            if model.networks and len(at := chosen.values):
                pairs, is_read[at] = Pairs.of(shortlist, chosen, model.joint.names, settings), True
                logits[at], hybrid[at] = self.networks.match(pairs)
            columns = {
                "mention": shortlist.groups.rows + start,
                "entity": shortlist.entities,
                "local": logits,
                "likeness": shortlist.likeness,
                "is_read": is_read,
                "hybrid": pa.FixedSizeListArray.from_arrays(hybrid.ravel(), hybrid.shape[1]),
            }
            parts.append(pa.table(columns))
            matched += shortlist.matched
            start += shortlist.groups.size
        return joined._replace(candidates=pa.concat_tables(parts), matched=matched)

    def decide(self, joined: Joined, index: Index) -> Decision:
        scored, decisions, start = joined.candidates, [], 0
        offsets = by_mention(scored, len(joined.mentions)).offsets
        for part in joined.slices:
            assert part.records
            own, start = offsets[start : start + len(part.answers) + 1], start + len(part.answers)
            listed, layout = scored[own[0] : own[-1]], part.encoded.layout
            groups = Ragged(own - own[0], np.arange(len(listed)))
            logits, read = numbers(listed["local"]), groups.where(numbers(listed["is_read"]))
            if len(read.values):
                hybrid = numbers(whole(listed["hybrid"]).flatten()).reshape(len(logits), -1)
                logits = self.networks.decide(layout.column, read, logits, hybrid)
            likeness = numbers(listed["likeness"])
            decisions.append(decision(self.model, part, groups.mapped(logits), likeness))
        return Decision(*map(np.concatenate, zip(*decisions, strict=True)))


def decision(model: Model, part: Slice, logits: Ragged, likeness: np.ndarray) -> Decision:
    """What the candidates leave is shared between NIL and an entity that was not retrieved."""
    likely = probabilities(logits)
    absent = absence(absence_features(part, logits, likeness), model.absence)
    # Of a name that could not be read, it is no likelier that the KB lacks it than that it has it.
    absent = np.where(part.is_blind, absent.clip(max=0.5), absent)
    return Decision(likely, absent * (1 - np.bincount(logits.rows, likely, logits.size)).clip(0))
