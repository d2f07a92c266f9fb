"""What the row's other cells say for and against a candidate."""

import numpy as np

from tablelink.common.ragged import Ragged
from tablelink.kb.index import Index
from tablelink.kb.literals import EQUAL, NEAR
from tablelink.model.answers import probabilities
from tablelink.model.tables.fact_levels import BUILT_IN, TITLE
from tablelink.model.tables.field_matching import FieldMatches
from tablelink.model.tables.jhstabel.context import Context
from tablelink.model.tables.jhstabel.kernels import leads, overlaps
from tablelink.model.tables.layout import number_groups

Features = dict[str, np.ndarray]


def term_features(context: Context, groups: Ragged, index: Index) -> Features:
    """The row as a bag of terms against all that is said of the entity, for the first pass."""
    inverted, rows = index.entities_by_term, groups.rows
    own = context.terms.take(context.layout.query)
    terms, part = Ragged.labelled([own, context.cells.row_terms(own)])
    counts = inverted.find(terms.values)[1]
    idf = inverted.idf(counts)
    total, best = overlaps(terms, part, np.square(idf), groups, index.entity_terms)
    owner, in_row = terms.rows, part == 1
    possible = np.bincount(owner, np.square(idf) * in_row * (counts > 0), groups.size)[rows]
    own_total = np.bincount(owner, np.square(idf) * ~in_row, groups.size)[rows]
    norms = inverted.norms[groups.values]
    features = {
        "facts_terms": total[1],
        "facts_rarest_term": best[1],
        "facts_terms_share": total[1] / (possible + 0.2),
        "facts_terms_cosine": (total[0] + total[1])
        / np.sqrt((possible + own_total) * norms + 0.01),
        "facts_terms_possible": possible,
        "mention_in_facts": total[0] / (own_total + 0.01),
        "facts_held": index.values.lengths_at(groups.values).clip(max=6),
    }
    return features | {
        f"{name}_lead": leads(groups.offsets, features[name].astype(np.float32))
        for name in ("facts_terms", "facts_terms_cosine", "mention_in_facts")
    }


def field_features(matches: FieldMatches, groups: Ragged, logits: np.ndarray) -> Features:
    """Each cell against the property that its column stands for."""
    levels, size, rows = matches.levels, len(logits), groups.rows
    chosen, matched, agreeing = matches.chosen, matches.matched, levels.level >= NEAR
    candidate, weight = levels.candidate, matches.weight

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(candidate, values, size)

    def largest(values: np.ndarray) -> np.ndarray:
        return Ragged.of_lengths(np.bincount(candidate, minlength=size), values).maxima(0)

    def cells(where: np.ndarray) -> np.ndarray:
        """In how many cells a candidate has such a level."""
        firsts = number_groups(candidate[where], levels.cell[where])[1]
        return np.bincount(candidate[where][firsts], minlength=size)

    # A rival's agreement shows what a column stands for, even in a table of one row.
    same_pairing, _ = number_groups(rows[candidate], matches.pairing)
    differing = levels.level <= 1
    outdone = differing & (np.bincount(same_pairing, agreeing)[same_pairing] > 0)
    is_equal = levels.level == EQUAL
    bettered = ~is_equal & (np.bincount(same_pairing, is_equal)[same_pairing] > 0)
    named = matches.named[matches.pairing]
    specific = levels.property >= len(BUILT_IN)
    support, expected = total(weight * chosen), total(matches.expected * chosen)
    features = {
        "facts_weight": support,
        "facts_for": total(weight.clip(0) * chosen),
        "facts_against": total(weight.clip(max=0) * chosen),
        "facts_best": largest(weight * chosen),
        "facts_worst": -largest(-weight * chosen),
        "facts_expected": expected,
        "facts_shortfall": support - expected,
        "facts_ratio": support / (expected + 1),
        "facts_columns": total(matched),
        "facts_agreed": total(matched & agreeing),
        "facts_contradicted": total(matched & differing),
        "facts_agreed_by_header": total(named & agreeing),
        "facts_contradicted_by_header": total(named & differing),
        "facts_agreed_anyhow": cells(agreeing),
        "facts_agreed_in_property": cells(agreeing & specific),
        "facts_displaced": matches.displaced,
        "facts_recoded": matches.recoded,
        "facts_outdone": cells(outdone),
        # Another cell is its title, so that this one may be only something said of it.
        "facts_title_level": largest(levels.level * (levels.property == TITLE)),
        "facts_bettered": cells(bettered),
        "facts_equal_anyhow": cells(is_equal),
        "facts_unequal_by_header": total(named & ~is_equal),
    }
    for name in ("weight", "agreed_anyhow", "equal_anyhow", "agreed_by_header", "recoded"):
        values = features[f"facts_{name}"].astype(np.float32)
        features[f"facts_{name}_lead"] = leads(groups.offsets, values)
    features["facts_displaced_share"] = matches.displaced / (
        matches.displaced + features["facts_agreed_anyhow"] + 0.5
    )
    features["facts_only_against"] = (features["facts_agreed_anyhow"] == 0) * (
        matches.displaced + features["facts_contradicted_by_header"] + features["facts_outdone"]
    )
    features["facts_expected_of_rivals"] = Ragged(groups.offsets, expected).maxima(0)[rows]
    weighed = (logits + support / 2).astype(np.float32)
    features["facts_logit"] = weighed
    features["facts_logit_lead"] = leads(groups.offsets, weighed)
    features["facts_probability"] = probabilities(Ragged(groups.offsets, weighed))
    return features
