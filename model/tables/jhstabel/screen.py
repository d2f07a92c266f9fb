"""A few trees that drop hopeless candidates before their records are fetched from the index.

They read what lookup already knows. Every bearer of a mention's name passes, since only its row can
tell which one is meant.
"""

import numpy as np

from tablelink.common.ragged import Ragged, number_groups
from tablelink.kb.build.name_table import SHORT_TITLE, TITLE
from tablelink.kb.lookup.word_match import BY_ROW, EXACT, GIVEN, HEAD
from tablelink.model.answers import probabilities
from tablelink.model.forest import Forest
from tablelink.model.tables.candidates import Slice
from tablelink.model.tables.entity_records import Bags, KbProfile
from tablelink.model.tables.jhstabel.features.matrix import SCREEN, add_leads, as_matrix, names_of
from tablelink.model.tables.jhstabel.features.votes import FITTING, Voters, coverage

_COPIED = "prior match mention_alike name_shared name_in_context rarest_extra same_ends".split()  # noqa: SIM905
_NEAR = 0.04


def screen_features(part: Slice, popularity: np.ndarray, titles: Bags, kb: KbProfile) -> np.ndarray:
    """SCREEN for each candidate. `popularity` and the words of `titles` are by candidate too."""
    found, layout = part.candidates, part.encoded.layout
    features, query = np.empty(len(found), SCREEN), layout.query[found["mention"]]
    for name in _COPIED:
        features[name] = found[name]
    features["is_title"] = found["origin"] & TITLE > 0
    features["is_short_title"] = found["origin"] & SHORT_TITLE > 0
    features["by_row"] = found["found"] & BY_ROW > 0
    features["popularity"], features["title_words"] = np.log1p(popularity), titles.lists.lengths
    features["namesakes"] = np.bincount(found["mention"], found["found"] & EXACT)[found["mention"]]
    features["mention_words"] = part.encoded.own.lengths[query]
    features["kb_size"], features["kb_links"] = kb.digits // 1, kb.has_links
    pair, firsts = number_groups(query, found["entity"])
    is_fitting = features["mention_alike"][firsts] > FITTING
    voters = Voters.of(layout.query_columns, query[firsts], firsts, is_fitting)
    features["title_coverage"] = coverage(voters, titles, 8)[1, pair]
    add_leads(part.groups, features)
    return features


def screened(part: Slice, features: np.ndarray, trees: Forest, least: float) -> Slice:
    """With the candidates to which the trees give at least that probability, and each best one."""
    margins = trees.margins(names_of(SCREEN), as_matrix(features), np.arange(len(features)))
    logits, is_named = (
        Ragged(part.groups.offsets, margins),
        part.candidates["found"] & (EXACT | HEAD | GIVEN) > 0,
    )
    if part.nearness is not None:
        # The screen knows only spelling. What an encoder puts near stays whatever its spelling.
        is_named |= (part.nearness["meaning_margin"] > -_NEAR) | (
            part.nearness["letters_margin"] > -_NEAR
        )
    return part.where(is_named | (logits.ranks(1) == 0) | (probabilities(logits) >= least))
