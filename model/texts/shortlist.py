"""The first stage for texts: each name's plausible candidates, and how well they fit it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, number_groups, numbers
from tablelink.kb.build.name_table import TITLE
from tablelink.kb.lookup.lexicon import Texts
from tablelink.kb.lookup.retrieval import (
    ACRONYM,
    EXACT,
    HEAD,
    as_candidates,
    as_table,
    find_candidates,
    folded_openings,
)
from tablelink.model.features.name_features import NAME_FEATURES, name_features
from tablelink.model.features.weights import with_columns
from tablelink.model.tables.candidates import by_mention, renumbered
from tablelink.model.texts.casing import casing_of
from tablelink.model.texts.cued_prior import CUED_FEATURES, cued_features, team_weights
from tablelink.model.texts.passages import LEAST_SPORT, Reading
from tablelink.model.texts.sports import teams_named
from tablelink.model.texts.variants import lookup_forms

TEXT_NAME_FEATURES = (
    *NAME_FEATURES,
    *("tag", "trimmed", "ordinary", "capitals", "name_idf", "rarest_idf"),
    *("title_in_text", "title_nearby", "title_missing", "same_sport"),
    *CUED_FEATURES,
)
# A name keeps this many candidates by each of: its prior, their popularity, being a likely team,
# the words of their titles that are in the text, and likeness, which counts less beside an exact
# candidate. A name that is only evidence keeps a few by its prior.
_BY_PRIOR, _BY_POPULARITY, _AS_TEAM, _BY_TITLE, _BY_LIKENESS = 8, 3, 5, 3, 4
_BESIDE_EXACT, _AS_EVIDENCE = 1, 2
_LEAST_PRIOR = 0.003


def named(reading: Reading) -> pa.Table:
    """The candidates of each name, with TEXT_NAME_FEATURES."""
    index, words = reading.index, reading.words
    forms, trimmed, known = lookup_forms(index, reading.written, reading.is_tag)
    short, full, _ = reading.shortenings
    needed = reading.asked
    needed[full[needed[short]]] = True
    may_be_team = needed & (reading.sporting >= LEAST_SPORT)
    found, rows = _looked_up(reading, forms, needed | known, may_be_team)

    name, at = rows.rows, rows.values
    entity, routes, prior, match = (
        numbers(found[column])[at] for column in ("entity", "found", "prior", "match")
    )
    exact, popularity = routes & EXACT > 0, index.popularity[entity]
    pairs = pa.table({"mention": name, "entity": entity})
    title = words.overlap(index.title_words, pairs, words.in_text)
    in_text = title.shared / (title.others + 0.05)
    own_square = words.own_square[name]
    in_title = (title.whole - title.others > 0.99 * own_square) & (own_square > 0)
    team = np.flatnonzero(may_be_team[name] & (exact | in_title))
    same_sport, fit = np.zeros((2, len(name)))
    same_sport[team], fit[team] = reading.sport.fit(
        index, reading.firsts.text[name[team]], entity[team]
    )

    def best(values: np.ndarray, count: int | np.ndarray, least: float = 0) -> np.ndarray:
        return (Ragged(rows.offsets, values).ranks(np.max(count, initial=1)) < count) & (
            values > least
        )

    keep = best(prior, np.where(needed, _BY_PRIOR, _AS_EVIDENCE)[name], _LEAST_PRIOR)
    keep |= best(team_weights(fit, popularity, prior), _AS_TEAM)
    keep |= needed[name] & (
        best(popularity * (routes & (EXACT | HEAD | ACRONYM) > 0), _BY_POPULARITY)
        | best(match * in_text * (in_text > 0.5), _BY_TITLE)
        | best(match * ~exact, np.where(known, _BESIDE_EXACT, _BY_LIKENESS)[name])
    )
    name, names = name[keep], pa.array(forms, pa.string())
    candidates = name_features(index, renumbered(found.take(at[keep]), name), names)
    nearby = words.overlap(index.title_words, candidates, words.nearby)
    return with_columns(
        candidates,
        tag=reading.is_tag[name],
        trimmed=trimmed[name],
        ordinary=numbers(pc.is_in(pc.utf8_lower(names), casing_of(index).ordinary))[name],
        capitals=numbers(pc.utf8_is_upper(names))[name],
        name_idf=np.sqrt(own_square[keep]).clip(max=2),
        # Stretched, as the networks do not scale up a narrow feature.
        rarest_idf=4 * words.own.mapped(index.word_idf).maxima(1)[name],
        title_in_text=in_text[keep],
        title_nearby=nearby.shared / (nearby.others + 0.05),
        title_missing=np.sqrt((title.others - title.shared)[keep].clip(0)),
        same_sport=same_sport[keep],
        **cued_features(reading, candidates, in_title[keep], fit[keep]),
    )


def _looked_up(
    reading: Reading, forms: list[str], wanted: np.ndarray, may_be_team: np.ndarray
) -> tuple[pa.Table, Ragged]:
    """CANDIDATES, and the rows of each name. What several texts ask alike is looked up once."""
    index, own = reading.index, reading.words.own
    form = numbers(pa.array(forms, pa.string()).dictionary_encode().indices)
    # A team is found by the words as written, so those must be the form's.
    as_written = np.array([a == b for a, b in zip(forms, reading.written, strict=True)], bool)
    may_be_team = may_be_team & as_written & (own.lengths > 0)
    qualifier = np.where(reading.qualifier < 0, 0, 1 + form[reading.qualifier])
    query, firsts = number_groups(form[wanted], (2 * qualifier + may_be_team)[wanted])
    firsts = np.flatnonzero(wanted)[firsts]
    asked, qualifier = [forms[at] for at in firsts.tolist()], reading.qualifier[firsts]
    contexts = [forms[at] for at in qualifier[qualifier >= 0].tolist()]
    context_rows = Ragged.of_lengths(qualifier >= 0, np.arange(len(contexts)))
    found = find_candidates(index, asked, contexts, context_rows)

    if len(playing := np.flatnonzero(may_be_team[firsts])):
        teams = teams_named(index, own.take(firsts[playing]))
        listed = by_mention(found, len(asked)).mapped(numbers(found["entity"]))
        names = index.entity_names.gather(teams.without(listed.take(playing)))
        names = index.visible(names.where(index.name_origin[names.values] & TITLE > 0))
        texts, unscored = Texts.of(index, folded_openings(asked)), np.zeros(len(names.values), "f4")
        more = as_candidates(index, texts, playing, names, unscored)
        more["mention"] = playing[more["mention"]]
        found = pa.concat_tables([found, as_table(more)])
        found = found.sort_by([("mention", "ascending"), ("entity", "ascending")])
    rows = by_mention(found, len(asked)).take(query)
    lengths = np.zeros(len(forms), int)
    lengths[wanted] = rows.lengths
    return found, Ragged.of_lengths(lengths, rows.values)
