"""The features by name and group, and those that are derived from others by their names.

Features are a structured array with a row for each candidate, so kernels and NumPy both write them
by name, and the trees read the same memory as a matrix.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tablelink.common.ragged import Ragged, bare_kernel

# X_lead is how far a candidate's X is ahead of that of the mention's best other candidate.
LOCAL_GROUPS = {
    "lookup": """prior match match_lead match_rank name_shared rarest_missing rarest_extra
        numerals_missing numerals_extra exact is_title count popularity popularity_share namesakes
        entity_names entity_names_lead is_alias mention_in_names shared_idf""",
    "spelling": """gram_cosine gram_cosine_lead joined_gram_cosine head_gram_cosine code_shared
        code_shared_lead name_likeness name_likeness_lead title_as_written""",
    "coverage": """types_coverage types_coverage_lead types_coverage_total words_coverage
        words_coverage_total words_coverage_total_lead sources_coverage sources_coverage_lead""",
    "context": """mention_in_title page_in_title row_in_title title_unexplained
        title_unexplained_lead title_words header_in_kind rarest_page_in_text context_in_text
        context_in_text_lead text_words header_like_kind page_like_topic""",
    "header kind": "header_fit header_contradicts header_kind_purity",
    "row terms": """facts_terms facts_terms_lead facts_terms_cosine facts_terms_cosine_lead
        facts_terms_share facts_terms_possible facts_held mention_in_facts""",
    "table": """mention_words mention_cell_share table_cell_share page_words row_words column_size
        column_named table_named column_gram_cosine column_specific kb_size kb_links kb_thesaurus
        mention_idf mention_length table_unknown""",
    "encoders": """meaning meaning_of_name meaning_of_entity meaning_margin column_meaning letters
        letters_margin column_letters other_script other_language kb_common_nouns meaning_lead
        meaning_of_name_lead letters_lead""",
}
# X_in_column is the mean X of the likely entities of the column's other names, X_over_column is X
# less that, and column_best_X is the mean X of their best candidates.
JOINT_GROUPS = {
    "first pass": "first_logit first_probability first_nil column_linked table_linked",
    "coherence": """kind_common kind_common_over_column types_common types_common_in_column
        title_common title_common_lead text_common text_common_lead text_common_over_column
        sources_typical roles_common table_sources_common table_sources_typical elsewhere_in_table
        row_links row_links_lead""",
    "column means": """title_unexplained_over_column is_title_over_column title_words_over_column
        popularity_over_column exact_over_column gram_cosine_in_column facts_terms_cosine_in_column
        column_best_gram_cosine_lead column_best_facts_terms_cosine_lead meaning_over_column
        letters_over_column""",
    "facts": """facts_weight facts_logit facts_logit_lead facts_probability facts_shortfall
        facts_worst facts_title_level facts_only_against facts_recoded facts_recoded_lead
        facts_agreed_anyhow facts_agreed_anyhow_lead facts_equal_anyhow facts_agreed_by_header
        facts_agreed_by_header_lead facts_by_chance""",
    "word edits": """edit_odds edit_odds_lead edit_odds_in_column edit_odds_over_column
        least_edit_odds words_missing words_extra real_words_swapped words_abbreviated
        numbers_unmatched prefix_changed qualifier_conflict""",
    "rivals": """rival_share rival_probability rival_facts_logit_lead column_shared_entities
        column_contested""",
}
GROUPS = {group: names.split() for group, names in (LOCAL_GROUPS | JOINT_GROUPS).items()}
LOCAL = np.dtype([(name, "f4") for group in LOCAL_GROUPS for name in GROUPS[group]])
JOINT = np.dtype([(name, "f4") for names in GROUPS.values() for name in names])
NEARNESS = np.dtype([(name, "f4") for name in GROUPS["encoders"] if not name.endswith("_lead")])
ENCODED = (*GROUPS["encoders"], "meaning_over_column", "letters_over_column")
_SCREEN = """prior match match_lead mention_alike name_shared name_in_context name_in_context_lead
    rarest_extra same_ends is_title is_short_title by_row popularity popularity_lead namesakes
    title_words title_coverage title_coverage_lead mention_words kb_size kb_links"""
SCREEN = np.dtype([(name, "f4") for name in _SCREEN.split()])


def names_of(features: np.ndarray | np.dtype) -> tuple[str, ...]:
    return (features if isinstance(features, np.dtype) else features.dtype).names or ()


def as_matrix(features: np.ndarray) -> np.ndarray:
    """[candidate, feature], without a copy."""
    return features.view(np.float32).reshape(-1, len(names_of(features)))


@cache
def derived(kind: np.dtype, pattern: str, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The columns from `first` on whose names are `pattern` of another's, and those others."""
    places = {name: at for at, name in enumerate(names_of(kind))}
    pairs = [(places.get(pattern.format(name), -1), at) for name, at in places.items()]
    targets, sources = np.array([pair for pair in pairs if pair[0] >= first]).reshape(-1, 2).T
    return targets.copy(), sources.copy()


def add_leads(groups: Ragged, features: np.ndarray, first: int = 0) -> None:
    """Fills in each X_lead from column `first` on. `groups` has a row for each mention."""
    _leads(groups.offsets, as_matrix(features), *derived(features.dtype, "{}_lead", first))


def leads(offsets: np.ndarray, values: np.ndarray | Sequence[float]) -> np.ndarray:
    """How far each value is ahead of the best other in its row; NaN without another."""
    both = np.stack([values, values], axis=1, dtype=np.float32)
    _leads(offsets, both, np.array([1]), np.array([0]))
    return both[:, 1]


@bare_kernel
def _leads(
    offsets: np.ndarray, matrix: np.ndarray, targets: np.ndarray, sources: np.ndarray
) -> None:
    for row in range(len(offsets) - 1):
        for feature in range(len(sources)):
            best = second = np.float32(-np.inf)
            for at in range(offsets[row], offsets[row + 1]):
                value = matrix[at, sources[feature]]
                lower = best if value > best else value
                second = lower if lower > second else second
                best = value if value > best else best
            for at in range(offsets[row], offsets[row + 1]):
                value = matrix[at, sources[feature]]
                rival = second if value == best else best
                matrix[at, targets[feature]] = value - rival if rival > -np.inf else np.nan
