"""The prior that a name has where it stands.

A KB's counts take "German" for the language and "Lyon" for the city. Mostly the one means Germany,
and in a sports report the other means a team. Counts of abbreviations are few and unreliable.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import numbers
from tablelink.model.features.weights import per_mention, share_of_mention
from tablelink.model.texts.cues import DEMONYM
from tablelink.model.texts.kinds import LANGUAGE, PLACE, REGION, kinds_of
from tablelink.model.texts.passages import Reading

CUED_FEATURES = (
    "demonym",
    "cued_prior",
    "log_cued_prior",
    "team_meant",
    "team_passed_over",
    "country_meant",
    "country_passed_over",
)
# The share of a name's prior that moves to its countries, to its teams, and to its teams where
# the words beside it speak of playing.
_COUNTRY_SHARE, _TEAMS_SHARE, _PLAYING_SHARE = 0.9, 0.7, 0.95
# The share of an abbreviation's prior that goes by popularity.
_KNOWN_SHARE = 0.6
_ABBREVIATION = "^([A-Z]{2,4}|[b-df-hj-np-tv-z]{2,4})$"
# A prior from which an entity is one of a name's usual meanings.
_USUAL = 0.1


def team_weights(fit: np.ndarray, popularity: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """In proportion to how likely each of a place's teams is the one meant."""
    return fit**2 * (1 + popularity) * np.sqrt(0.02 + prior)


def cued_features(
    reading: Reading, candidates: pa.Table, in_title: np.ndarray, fit: np.ndarray
) -> dict[str, np.ndarray]:
    """CUED_FEATURES, from NAME_FEATURES.

    `in_title` says that a candidate's title has the name's words, and `fit` how far it is a team
    that the text may be about.
    """
    name, entity, prior = (numbers(candidates[n]) for n in ("mention", "entity", "prior"))
    exact, title, short_title = (
        numbers(candidates[n]) > 0.5 for n in ("exact", "title", "short_title")
    )
    cues, popularity = reading.cues, reading.index.popularity[entity]

    def of_any(flags: np.ndarray) -> np.ndarray:
        return np.bincount(name, flags)[name] > 0

    def towards(prior: np.ndarray, weights: np.ndarray, share: np.ndarray) -> np.ndarray:
        return prior + share * (share_of_mention(name, weights) - prior)

    # A demonym has the ending of one, and is an alias of a region but no usual title.
    written = pa.array(reading.written, pa.string())
    demonym = numbers(pc.match_substring_regex(written, DEMONYM))[name]
    kinds = np.zeros(len(name), int)
    kinds[demonym & exact] = kinds_of(reading.index, entity[demonym & exact])
    country = (kinds == REGION) & ~in_title
    demonym &= of_any(country & (prior > _USUAL)) | of_any(in_title & (kinds == LANGUAGE))
    own_name = (title & (kinds == LANGUAGE)) | ((title | short_title) & (kinds & PLACE > 0))
    demonym &= of_any(country) & ~of_any(own_name & (prior > _USUAL))
    national = demonym * (1 - cues["of_language"][name])
    cued = towards(prior, country * (0.01 + prior) * (1 + popularity), _COUNTRY_SHARE * national)

    # People shorten only names that are well known, whatever else the letters may spell.
    short = numbers(pc.match_substring_regex(written, _ABBREVIATION))[name]
    stands_for = (exact + 0.5 * (numbers(candidates["acronym"]) > 0)) * (1 + popularity) ** 1.5
    cued = towards(cued, stands_for, _KNOWN_SHARE * short * of_any(exact))

    playing = np.maximum(cues["playing"], cues["scored"])[name] > 0
    meant = np.where(playing, _PLAYING_SHARE, _TEAMS_SHARE) * reading.sporting[name] ** 2 * ~demonym
    meant *= per_mention(candidates, 2 * fit).maxima(0).clip(0, 1)[name]
    cued = towards(cued, team_weights(fit, popularity, prior), meant * of_any(exact))
    return {
        "demonym": demonym,
        "cued_prior": cued,
        "log_cued_prior": np.log1p(200 * cued) / 5,
        "team_meant": (fit > 0) * meant,
        "team_passed_over": (fit == 0) * meant,
        "country_meant": country * national,
        "country_passed_over": ~country * national,
    }
