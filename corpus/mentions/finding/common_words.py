"""Ordinary words that are not mentions, although an encyclopedia has an article on nearly each.

The evidence is how the KB writes and links a word, and what else its column holds.
"""

from itertools import compress

import numpy as np

from tablelink.corpus.cells import Cells
from tablelink.corpus.mentions.finding.kb_names import KbNames
from tablelink.corpus.mentions.finding.places import Places, is_common
from tablelink.corpus.mentions.finding.vocabulary import letters_of

# A column is a list of things, as one of genres is, if the KB knows this share of its names.
_LEAST_KNOWN = 0.7
# A column of at most this many repeated names holds categories, such as "Home" and "Away".
_FEW = 4


def common_words(places: Places, cells: Cells, kb: KbNames) -> tuple[np.ndarray, np.ndarray]:
    """For each place: whether to drop it, and whether to drop it if it links to another site.

    A game's wiki has a page on its own "Honey", and a shop one on its own "Black".
    """
    commons = list(map(is_common, places.names))
    is_ordinary, is_single = np.zeros((2, len(commons)), bool)
    is_ordinary[commons] = kb.are_ordinary(list(compress(places.names, commons)))
    is_single[commons] = [" " not in name for name in compress(places.names, commons)]
    is_ordinary, is_single = is_ordinary[places.name], is_single[places.name]
    is_whole = places.is_whole_cell
    is_fragment = is_single & ~is_ordinary & ~is_whole & (places.share(is_whole) < 0.5)
    is_known = places.ask(kb.knows, places.share(is_ordinary | is_fragment) > 0)

    known = places.share(is_known)
    is_list = known >= _LEAST_KNOWN
    is_category = (places.repeats >= 2) & (~is_list | (places.sizes <= _FEW))
    # "Monk" among other television series.
    is_doubted = is_ordinary & (places.share(is_known & ~is_ordinary) < 0.5)
    is_loose = is_doubted & is_single & is_known & (~is_list | is_category | (places.sizes < 2))

    # A phrase that the KB knows is a term, such as "Barn owl", unless it is running text.
    is_none = is_ordinary & ~is_whole & ~is_list
    is_term = is_none & is_known & ~is_single
    is_none[is_term] = [name.islower() for name in places.at(is_term)]
    # "Wood duck" is a thing that the KB lacks, if it has other ducks. "Oil leak" is a remark.
    is_remark = (known < 0.2) & (~is_single | (places.share(is_ordinary) > 0.5))
    is_none |= is_ordinary & ~is_known & ~is_list & (is_remark | is_category)
    is_none |= places.ask(kb.are_seldom_linked, is_loose)
    is_none |= _in_foreign_table(places, is_doubted & is_single & is_known & ~is_none, cells, kb)
    # In "Works with Chef/Ohai" a capital says little, and the KB has a village for most words.
    is_none |= places.ask(kb.are_obscure, is_fragment & is_known & ~is_list)
    return is_none, is_loose


def _in_foreign_table(places: Places, chosen: np.ndarray, cells: Cells, kb: KbNames) -> np.ndarray:
    """Those under headers that are not in the KB's language, where "Gift" is another word."""
    tables, table = np.unique(places.table[chosen], return_inverse=True)
    headers = [{w for w in letters_of(" ".join(cells.fields[t])) if len(w) > 3} for t in tables]
    is_foreign = [
        len(words) > 1 and 4 * kb.are_ordinary(list(words)).sum() < len(words) for words in headers
    ]
    found = chosen.copy()
    found[chosen] = np.array(is_foreign, bool)[table]
    return found
