"""Labelled texts, rewritten to have what news has and encyclopedias lack."""

import random
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tablelink.kb.build.abstracts import split_title
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import exact_names
from tablelink.model.features.name_features import obscurity
from tablelink.model.linking import NIL
from tablelink.model.texts.cues import DEMONYM
from tablelink.model.texts.kinds import PERSON, PLACE, REGION, TEAM, TOWN, kinds_of
from tablelink.model.training.labelled_texts import LabelledText

_TEAMS_RENAMED = 0.6
_STRANGERS = 0.1
# What follows a demonym in the id of its people.
_PEOPLE = "s| peoples?"
_LONGEST_PLACE = 3
_SAMPLE = 2000
# How fast a name gets less likely to be a stranger's with the IDF of its rarest word.
_RARITY = 14
# A post says too little to tell a stranger from a namesake.
_LEAST_CHARACTERS = 300


def places_of_teams(index: Index, teams: np.ndarray) -> dict[int, tuple[str, int]]:
    """For each team whose title holds the name of a place: the longest such name, and the place."""
    titles = index.entity_title.take(teams).to_pylist()
    parts = [
        (team, " ".join(words[start : start + length]))
        for team, title in zip(teams.tolist(), titles, strict=True)
        for words in [title.partition(" (")[0].split()]
        for length in range(1, min(len(words), 1 + _LONGEST_PLACE))
        for start in reversed(range(len(words) - length + 1))
        if words[start].istitle() and words[0][0].isalpha()
    ]
    names = exact_names(index, [part for _, part in parts])
    titled = index.name_origin[names.values] & (TITLE | SHORT_TITLE) > 0
    places = names.where(titled).mapped(index.name_entity)
    places = places.where(kinds_of(index, places.values) & PLACE > 0)
    return {
        parts[row][0]: (parts[row][1], int(places.row(row)[0]))
        for row in np.flatnonzero(places.lengths).tolist()
    }


def rewritten(texts: list[LabelledText], index: Index, rng: random.Random) -> list[LabelledText]:
    """Teams are called by their places, and some people and towns become strangers.

    A stranger has the common name of another entity of its kind, and is NIL: a local person or
    place that the KB lacks, but for a namesake.
    """
    ids = sorted({entity for _, entities in texts for entity in entities})
    found = index.find(ids)
    number = dict(zip(ids, found.tolist(), strict=True))
    found = found[found >= 0]
    kinds = dict(zip(found.tolist(), kinds_of(index, found).tolist(), strict=True))
    obscure = dict(zip(found.tolist(), obscurity(index, found).tolist(), strict=True))
    places = places_of_teams(index, found[kinds_of(index, found) == TEAM])
    # Labelled entities mostly have abstracts. If strangers did not, having none would mean NIL.
    described = np.flatnonzero(index.store.ragged("entity_abstract").lengths)
    strangers = sampled(index, described, rng, common=True)

    def rewrite(labelled: LabelledText) -> LabelledText:
        changes: dict[str, tuple[str, str]] = {}
        for id in dict.fromkeys(labelled.entities):
            entity = number[id]
            if entity in places and rng.random() < _TEAMS_RENAMED:
                changes[id] = places[entity][0], id
            elif (
                len(labelled.text.text) >= _LEAST_CHARACTERS
                and (others := strangers.get(kinds.get(entity, 0)))
                and rng.random() < _STRANGERS * obscure[entity]
                and (other := rng.choice(others)) != entity
            ):
                changes[id] = bare_title(index, other), NIL
        return _changed(_with_countries(labelled, index), changes)

    return list(map(rewrite, texts))


def _with_countries(labelled: LabelledText, index: Index) -> LabelledText:
    """Some sets label "British" with the people. Here it is always the country."""
    whole, entities = labelled.text, list(labelled.entities)
    for at, (start, end) in enumerate(whole.spans or ()):
        written = whole.text[start:end]
        people = f"{re.escape(written)}({_PEOPLE})"
        if re.search(DEMONYM, written) and re.fullmatch(people, entities[at].replace("_", " ")):
            found = index.name_entity[exact_names(index, [written]).values]
            if len(found := found[kinds_of(index, found) == REGION]):
                entities[at] = index.entity_id[found[index.popularity[found].argmax()]].as_py()
    return LabelledText(whole, entities)


def sampled(
    index: Index, among: np.ndarray, rng: random.Random, common: bool
) -> dict[int, list[int]]:
    """People and towns: more of those whose names are `common`, or else of the better known."""
    among = among[kinds_of(index, among) & (PERSON | TOWN) > 0]
    kinds, found = kinds_of(index, among), {}
    for kind, words in ((PERSON, 2), (TOWN, 1)):
        own = among[kinds == kind]
        rarest = index.title_words.take(own, words).mapped(index.word_idf).maxima(1)
        weights = np.exp(-_RARITY * rarest) if common else np.sqrt(1 + index.popularity[own])
        found[kind] = rng.choices(own.tolist(), weights.tolist(), k=_SAMPLE) if len(own) else []
    return found


def bare_title(index: Index, entity: int) -> str:
    title: str = index.entity_title[entity].as_py()
    return split_title(title)[0] or title


def _changed(labelled: LabelledText, changes: Mapping[str, tuple[str, str]]) -> LabelledText:
    """With a new text and label for the mentions of some entities, unless mentions overlap."""
    whole, entities = labelled
    text, spans, labels, done = "", [], [], 0
    for (start, end), entity in zip(whole.spans or (), entities, strict=True):
        if start < done:
            return labelled
        written, label = changes.get(entity, (whole.text[start:end], entity))
        text += whole.text[done:start] + written
        spans.append((len(text) - len(written), len(text)))
        labels.append(label)
        done = end
    return LabelledText(replace(whole, text=text + whole.text[done:], spans=spans), labels)
