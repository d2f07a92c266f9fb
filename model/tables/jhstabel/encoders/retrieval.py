"""The candidates that the encoders find, and how near they put each of a mention's candidates."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import safetensors.numpy
import xxhash

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import as_candidates
from tablelink.kb.store import Store
from tablelink.kb.summaries.scripts import in_other_script
from tablelink.model.tables.candidates import Slice, by_mention, united
from tablelink.model.tables.index_names import IndexNames
from tablelink.model.tables.jhstabel.encoders.choice import available_encoder, available_folder
from tablelink.model.tables.jhstabel.encoders.files import (
    ENGLISH,
    MULTILINGUAL,
    NO_ENCODER,
    share_encoders,
)
from tablelink.model.tables.jhstabel.encoders.kb_vectors import (
    KbVectors,
    Search,
    kept,
    meaning_vectors,
)
from tablelink.model.tables.jhstabel.encoders.need import (
    Need,
    common_noun_share,
    in_other_language,
)
from tablelink.model.tables.jhstabel.features.matrix import NEARNESS

if TYPE_CHECKING:
    from tablelink.model.tables.jhstabel.encoders.characters import CharacterLstm

_LOG = logging.getLogger(__name__)
COMMON_NOUNS = "common_nouns"
# A KB is one of concepts from this share of common nouns. Lists of firms have about 0.6.
_CONCEPTS = 0.67
# The most names that are encoded unasked: in any KB; by meaning in a KB of concepts, and by letters
# where spelling has failed; and by letters for a script that the KB lacks.
_FEW_NAMES, _MANY_NAMES, _MOST_NAMES = 5_000, 150_000, 1_500_000
# For the advice about a larger KB.
_NAMES_A_MINUTE = 100_000
# How many entities each encoder adds to a mention's candidates.
_NEAREST = {"meaning": 10, "letters": 6}

T = TypeVar("T")
# Groups of a slice's mentions, each with the view of the index that it may be linked to.
Views = Sequence[tuple[np.ndarray, Index]]


class _Asked(NamedTuple):
    # A key of `_NEAREST`.
    kind: str
    queries: np.ndarray
    search: Search


class Encoders:
    """`saved` holds the character LSTM and the regression for common nouns.

    `shared` is the folder from which a cluster's workers take sentence encoders.
    """

    def __init__(self, saved: bytes, device: str = "cpu", shared: str = "") -> None:
        self.saved, self._device, self._shared = saved, device, shared
        self._common_nouns = safetensors.numpy.load(saved)[COMMON_NOUNS]
        self._known: WeakKeyDictionary[Store, dict] = WeakKeyDictionary()

    @cached_property
    def _lstm(self) -> "CharacterLstm":
        from tablelink.model.tables.jhstabel.encoders.characters import CharacterLstm

        return CharacterLstm(self.saved, self._device)

    def _once(self, index: Index, key: str, make: Callable[[], T]) -> T:
        known = self._known.setdefault(index.store, {})
        if key not in known:
            known[key] = make()
        return known[key]

    def _has_concepts(self, index: Index) -> bool:
        share = partial(common_noun_share, index, self._common_nouns)
        return self._once(index, COMMON_NOUNS, share) >= _CONCEPTS

    def share(self, index: Index, is_crawl: bool) -> None:
        """Gives a cluster's workers the sentence encoders that a job may need."""
        names, encoder = index.info["names"], index.info.get("encoder")
        may_help = names <= _FEW_NAMES or (names <= _MANY_NAMES and self._has_concepts(index))
        wanted = [] if is_crawl else [encoder] if encoder else [ENGLISH, MULTILINGUAL] * may_help
        found = [(name, available_folder(name)) for name in wanted if name != NO_ENCODER]
        share_encoders([(name, folder) for name, folder in found if folder], self._shared)

    def retrieved(self, part: Slice, views: Views, index: Index, encoder: str | None) -> Slice:
        """With the nearest entities among the candidates, and the `nearness` of all.

        `encoder` names the sentence encoder, or is NO_ENCODER, or None for the default ones.
        """
        names, is_chosen = index.info["names"], encoder not in (None, NO_ENCODER)
        if not is_chosen and names > _FEW_NAMES and IndexNames(index).is_encyclopedia:
            return with_blind_spots(part, index)
        is_unknown, is_unread, is_other = Need.of(part, index)
        is_small, has_concepts = names <= _FEW_NAMES, self._has_concepts(index)
        wants_meaning = is_unknown & (is_chosen or has_concepts or (is_small and is_unread))
        asked, is_translated = [], is_other
        if wants_meaning.any() and not encoder and names > _MANY_NAMES:
            self._once(index, "advice", partial(_advise, names))
        elif wants_meaning.any() and encoder != NO_ENCODER:
            is_translated = is_other | in_other_language(part.encoded, index)
            for name, is_its in ((ENGLISH, ~is_translated), (MULTILINGUAL, is_translated)):
                asked += self._by_meaning(part, wants_meaning & is_its, index, encoder or name)
        has_meaning = np.zeros(len(is_unknown), bool)
        for own in asked:
            has_meaning[own.queries] = True

        # The LSTM takes a twentieth of the sentence encoder's time, so it reads all that this does.
        is_seen = is_unread & (names <= _MANY_NAMES) | is_other & (names <= _MOST_NAMES)
        is_seen = has_meaning | is_unknown & (is_seen | is_small)
        is_blind = is_other & ~is_seen | wants_meaning & ~has_meaning & (encoder != NO_ENCODER)
        part = replace(part, is_blind=is_blind[part.encoded.layout.query])
        if not is_seen.any():
            return part
        asked.append(self._by_letters(part, np.flatnonzero(is_seen), index))
        by_query = np.full(len(is_seen), np.nan, NEARNESS)
        by_query["other_script"][is_seen] = is_other[is_seen]
        by_query["other_language"][is_seen] = is_translated[is_seen]
        by_query["kb_common_nouns"][is_seen] = has_concepts
        return _with_nearest(part, views, index, asked, by_query)

    def _by_letters(self, part: Slice, queries: np.ndarray, index: Index) -> _Asked:
        def make() -> KbVectors:
            key = xxhash.xxh3_128_hexdigest(self.saved)
            return kept(index, "letters", key, partial(KbVectors.of_letters, index, self._lstm))

        vectors = self._lstm.encode(part.encoded.texts.folded.take(queries))
        return _Asked("letters", queries, Search(self._once(index, "letters", make), vectors))

    def _by_meaning(self, part: Slice, wanted: np.ndarray, index: Index, name: str) -> list[_Asked]:
        """Nothing if no query is wanted, or if the encoder of that name cannot be had."""
        if not (wanted.any() and (encoder := available_encoder(name, self._device, self._shared))):
            return []
        kb = self._once(index, encoder.identity, partial(meaning_vectors, index, encoder))
        vectors = encoder.encode(part.encoded.written.filter(wanted).to_pylist())
        return [_Asked("meaning", np.flatnonzero(wanted), Search.by_meaning(kb, vectors))]


def with_blind_spots(part: Slice, index: Index) -> Slice:
    """Of mentions that no encoder reads."""
    is_other = in_other_script(part.encoded.written, index)
    return replace(part, is_blind=is_other[part.encoded.layout.query])


def _advise(names: int) -> None:
    _LOG.warning(
        "Linking by spelling alone: encoding the meaning of the KB's %s names would take about %d "
        "CPU minutes and %.1f GB, once. To have it done: tablelink kb build KB --encoder %s",
        *(f"{names:,}", names / _NAMES_A_MINUTE + 1, names * 3e-6, ENGLISH),
    )


def _with_nearest(
    part: Slice, views: Views, index: Index, asked: Sequence[_Asked], by_query: np.ndarray
) -> Slice:
    """`by_query` is the NEARNESS that all of a query's candidates share."""
    layout, size = part.encoded.layout, len(by_query)
    queries, names = [], []
    # By kind and query: the mean score of its nearest entities.
    usual = {kind: np.full(size, np.nan) for kind in _NEAREST}
    for (kind, own, search), (mentions, view) in product(asked, views):
        rows = np.flatnonzero(np.isin(own, layout.query[mentions]))
        nearest, scores = search.nearest(rows, _NEAREST[kind], np.flatnonzero(view.hidden))
        queries.append(own[rows[nearest.rows]])
        names.append(search.compared(rows[nearest.rows], nearest.values)[0])
        totals = np.bincount(nearest.rows, scores, nearest.size)
        usual[kind][own[rows]] = totals / nearest.lengths.clip(1)
        best = Ragged(nearest.offsets, scores).maxima(0)
        by_query[f"column_{kind}"][own[rows]] = best
    listed = Ragged.grouped(np.concatenate(queries), np.concatenate(names), size)
    cosines = np.zeros(len(listed.values), np.float32)
    found = as_candidates(index, part.encoded.texts, np.arange(size), listed, cosines)
    copies = by_mention(found, size).take(layout.query)
    added = found.take(copies.values)
    added["mention"] = copies.rows

    for kind in _NEAREST:
        best, column = by_query[f"column_{kind}"], layout.query_columns
        is_read = ~np.isnan(best)
        means = np.bincount(column, np.nan_to_num(best)) / np.bincount(column, is_read).clip(1)
        best[is_read] = means[column[is_read]]
    candidates = united(part.candidates, added)
    query, entity = layout.query[candidates["mention"]], candidates["entity"]
    nearness = by_query.take(query)
    for kind, own, search in asked:
        at = np.flatnonzero(np.isin(query, own))
        _, by_name, whole = search.compared(own.searchsorted(query[at]), entity[at])
        nearness[kind][at] = scores = (by_name + whole) / 2
        nearness[f"{kind}_margin"][at] = scores - usual[kind][query[at]]
        if kind == "meaning":
            nearness["meaning_of_name"][at], nearness["meaning_of_entity"][at] = by_name, whole
    return replace(part, candidates=candidates, nearness=nearness)
