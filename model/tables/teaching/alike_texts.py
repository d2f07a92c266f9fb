"""Which texts of a column are alike, and how strongly that says that they mean one entity."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tablelink.common.ragged import batches, numbers
from tablelink.kb.lookup.grams import trigrams

# Cosines: that at which `name_odds` are even, and the least at which texts are alike.
_EVEN, _LEAST = 0.7, 0.6
# `name_odds` of equal texts.
_SAME_ODDS = 20
# The most by which a column whose alike texts share entities raises the odds.
_MOST_AGREEMENT = 3
_MOST_COMPARED = 1024
_NUMERAL = re.compile(r"\S*\d\S*")
Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]


def alike_pairs(texts: Sequence[str], others: Sequence[str]) -> Pairs:
    """Positions in two lists of folded texts, with the cosine of their trigrams where it is high.

    It is 1 only for equal texts. Those whose numbers differ are not alike.
    """
    # Only a run with corrections should pay for the import.
    from scipy.sparse import csr_array

    both = [*texts, *others]
    grams = trigrams(folded := pa.array(both, pa.large_string()))
    distinct, gram = np.unique(grams.values, return_inverse=True)
    weights = grams.lengths[grams.rows] ** np.float32(-0.5)
    vectors = csr_array((weights, gram, grams.offsets), (len(both), len(distinct) + 1))
    right, found = vectors[len(texts) :].T.tocsr(), [(np.zeros(0, int),) * 2 + (np.zeros(0),)]
    for rows in batches(len(texts), 256):
        product = (vectors[rows] @ right).tocoo()
        kept = product.data >= _LEAST
        found.append((rows[product.row[kept]], product.col[kept], product.data[kept]))
    text, other, cosine = map(np.concatenate, zip(*found, strict=True))
    numerals = pa.array([" ".join(_NUMERAL.findall(own)) for own in both], pa.string())
    is_same, kept = (
        codes[text] == codes[other + len(texts)]
        for codes in (numbers(own.dictionary_encode().indices) for own in (folded, numerals))
    )
    return text[kept], other[kept], np.where(is_same, 1, cosine.clip(max=0.99))[kept]


def name_odds(cosine: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """The odds of an alike answered text's entity against "none of the candidates"."""
    odds = _SAME_ODDS ** ((cosine - _EVEN) / (1 - _EVEN))
    return np.where(cosine < 1, odds * agreement, odds).clip(max=_SAME_ODDS)


def column_agreement(texts: Sequence[str], entities: np.ndarray, is_name: np.ndarray) -> float:
    """The odds that a loosely linked text has the entity of the text that is most like it.

    They are high in a column of spellings of a few firms, and low in one of similar products.
    """
    texts = texts[:_MOST_COMPARED]
    text, other, cosine = alike_pairs(texts, texts)
    order = np.argsort(-cosine, kind="stable")
    order = order[((text != other) & ~is_name[text])[order]]
    nearest = order[np.unique(text[order], return_index=True)[1]]
    same = np.count_nonzero(entities[text[nearest]] == entities[other[nearest]])
    return min((same + 1) / (len(nearest) - same + 1), _MOST_AGREEMENT)
