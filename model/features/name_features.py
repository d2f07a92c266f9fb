"""The first stage of each method: how well a candidate fits the mention's name alone.

No feature counts a mention's candidates or asks whether an entity has an abstract or links: those
tell how a KB was put together, not what a mention means.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tablelink.common.ragged import Ragged, numbers
from tablelink.kb.build.name_table import ALIAS, FROM_ABSTRACT, SHORT_TITLE, TITLE
from tablelink.kb.index import Index
from tablelink.kb.lookup.retrieval import ACRONYM, EXACT, HEAD, RESPELLED
from tablelink.model.features.weights import per_mention, share_of_mention, with_columns
from tablelink.model.tables.candidates import by_mention, renumbered

# How lookup found a name.
_ROUTES = {"exact": EXACT, "head": HEAD, "respelled": RESPELLED, "acronym": ACRONYM}
# Where an exact name comes from.
_ORIGINS = {
    "title": TITLE,
    "short_title": SHORT_TITLE,
    "redirect": ALIAS,
    "from_abstract": FROM_ABSTRACT,
}
# Lookup's comparison of the words.
_MEASURES = (
    *("mention_shared", "mention_alike", "name_shared", "name_in_context"),
    *("rarest_missing", "rarest_extra", "numerals_missing", "numerals_extra"),
)
NAME_FEATURES = (
    "prior",
    "log_prior",
    *_ROUTES,
    *_ORIGINS,
    *_MEASURES,
    "same_first",
    "same_last",
    "name_inside",
    "mention_inside",
    "rare_name_inside",
    "match",
    "written_title",
    "written_short_title",
    "folded_title",
    "outranked",
    "popularity_share",
    "popularity_gap",
    "one_word",
    "lower_case",
    "obscure",
    "obscure_one_word",
    "obscure_qualified",
    "abbreviation_popularity",
    "acronym_popularity",
)
# How many of a mention's candidates are compared with its context.
KEPT = 12
_ABBREVIATION = r"^([A-Z]\.?){2,4}$"


def name_features(index: Index, candidates: pa.Table, texts: pa.Array) -> pa.Table:
    """Adds NAME_FEATURES to the CANDIDATES of the mentions `texts`."""
    mention, entity = numbers(candidates["mention"]), numbers(candidates["entity"])
    origin, match, ends = (numbers(candidates[name]) for name in ("origin", "match", "same_ends"))
    routes = {name: numbers(candidates["found"]) & bit > 0 for name, bit in _ROUTES.items()}
    exact, popularity = routes["exact"], np.log1p(index.popularity[entity]).astype(np.float64)
    # Among the candidates that match about as well as the best.
    share = share_of_mention(mention, np.exp(popularity - 8 * (_highest(mention, match) - match)))
    one_word = ~numbers(pc.match_substring(texts, " "))[mention]
    spelled = index.name_words.take(numbers(candidates["name"]))
    words, idf = spelled.lengths, spelled.mapped(index.word_idf).maxima(0)
    inside = ~exact & (numbers(candidates["name_shared"]) > 0.999)
    whole, short = _written_alike(index, entity, texts.take(mention), exact)
    folded_title = exact & (origin & (TITLE | SHORT_TITLE) > 0) & ~whole & ~short
    # "TX" folds to the title "T-X". Such a match is discounted unless it is the most popular.
    discount = np.exp(3 * folded_title * (popularity - _highest(mention, popularity * exact)))
    prior = share_of_mention(mention, numbers(candidates["prior"]) * discount)
    obscure = obscurity(index, entity)
    abbreviation = numbers(pc.match_substring_regex(texts, _ABBREVIATION))[mention]
    exact_share = share_of_mention(mention, np.exp(popularity) * (exact | routes["acronym"]))
    return with_columns(
        candidates.select(["mention", "entity", *_MEASURES]),
        prior=prior,
        log_prior=np.log1p(200 * prior) / 5,
        **routes,
        **{name: discount * (exact & (origin & bit > 0)) for name, bit in _ORIGINS.items()},
        same_first=~exact & (ends % 2 > 0),
        same_last=~exact & (ends >= 2),
        name_inside=inside & (words > 1),
        rare_name_inside=inside * idf**2,
        mention_inside=~exact & (numbers(candidates["mention_shared"]) > 0.999) & ~one_word,
        match=match - _highest(mention, match),
        written_title=whole,
        written_short_title=short,
        folded_title=discount * folded_title,
        outranked=~exact & (_highest(mention, exact) > 0),
        popularity_share=share,
        popularity_gap=popularity - _highest(mention, popularity),
        one_word=one_word,
        lower_case=numbers(pc.utf8_is_lower(texts))[mention],
        obscure=obscure,
        obscure_one_word=obscure * one_word,
        obscure_qualified=obscure * short,
        abbreviation_popularity=exact_share * abbreviation * exact,
        acronym_popularity=exact_share * ~exact * (1 - obscure),
    )


def obscurity(index: Index, entity: np.ndarray | slice) -> np.ndarray:
    """From 0, for the best known, to 1. KBs count in different units, so it goes by the median."""
    usual = 3 * (1 + np.median(index.popularity[:: 1 + len(index) // 2000]))
    return usual / (usual + index.popularity[entity])


def likeliest(candidates: pa.Table, count: int = KEPT) -> pa.Table:
    ranks = per_mention(candidates, numbers(candidates["probability"])).ranks(count)
    return candidates.filter(ranks < count)


def regrouped(candidates: pa.Table, size: int, wanted: np.ndarray) -> pa.Table:
    """The candidates of each `wanted` mention out of `size`, numbered by its place in `wanted`."""
    rows = by_mention(candidates, size).take(wanted)
    return renumbered(candidates.take(rows.values), rows.rows)


def _highest(mention: np.ndarray, values: np.ndarray) -> np.ndarray:
    return Ragged.of_lengths(np.bincount(mention), values).maxima(0)[mention]


def _written_alike(
    index: Index, entity: np.ndarray, texts: pa.Array, exact: np.ndarray
) -> np.ndarray:
    """Whether the title, and whether the title less its qualifier, is the text but for case.

    Lookup ignores accents, spaces and punctuation, so it cannot tell "Florida" from "Flo Rida".
    """
    titles = pc.utf8_lower(index.entity_title.take(entity[exact]))
    written = pc.utf8_lower(texts.filter(exact))
    whole = numbers(pc.equal(titles, written))
    short = pc.list_element(pc.split_pattern(titles, " (", max_splits=1), 0)
    short = pc.list_element(pc.split_pattern(short, ", ", max_splits=1), 0)
    alike = np.zeros((2, len(entity)), bool)
    alike[:, exact] = whole, numbers(pc.equal(short, written)) & ~whole
    return alike
