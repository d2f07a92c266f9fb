"""A KB without what it learned from the very pages that a model is trained on.

Where a KB's counts and links come from pages whose hyperlinks are also the labels, each label
would vouch for itself, and the model would learn to trust the counts blindly.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tablelink.kb.index import Index
from tablelink.kb.lookup import exact_names
from tablelink.kb.names import ANCHOR
from tablelink.kb.ragged import Ragged
from tablelink.model.training.sets import Label, Labelled

# A page is taken to be among the KB's sources if the KB has this share of its links.
_COUNTED = 0.9


def without_own_links(index: Index, group: Sequence[Labelled]) -> Index:
    """The index less the anchor counts and links of these tables' pages, if it has them."""
    pages: dict[str, list[Label]] = defaultdict(list)
    for table, labels in group:
        pages[table.url] += labels
    counted, sources = [np.zeros(0, np.int32)], []
    for labels in pages.values():
        entities = index.find([label.entity for label in labels])
        known = np.flatnonzero(entities >= 0)
        if not len(known):
            continue
        names = exact_names(index, [labels[at].mention or "" for at in known])
        own = index.name_entity[names.values] == entities[known][names.rows]
        names = names.where(own & (index.name_count[names.values] > 0))
        if (names.lengths > 0).mean() >= _COUNTED:
            counted.append(names.values)
        targets = np.unique(entities[known])
        linking, links = np.unique(index.in_links.take(targets).values, return_counts=True)
        sources += linking[links >= _COUNTED * len(targets)].tolist()
    if len(counted) == 1 and not sources:
        return index
    return _less(index, np.concatenate(counted), np.array(sources))


def _less(index: Index, names: np.ndarray, sources: np.ndarray) -> Index:
    counts = (index.name_count - np.bincount(names, minlength=len(index.name_count))).clip(0)
    in_links = index.in_links.where(~np.isin(index.in_links.values, sources))
    outgoing = ~np.isin(index.out_links.rows, sources)
    lost = np.bincount(index.name_entity, index.name_count - counts, len(index))
    fame = (index.fame - lost - index.in_links.lengths + in_links.lengths).clip(0)
    unused = (counts == 0) & (index.name_count > 0)
    columns: dict[str, np.ndarray | Ragged] = {
        "name_count": counts.astype(np.float32),
        "name_origin": np.where(unused, index.name_origin & ~np.uint8(ANCHOR), index.name_origin),
        "fame": fame.astype(np.float32),
        "in_links": in_links,
        "out_links": index.out_links.where(outgoing),
        "out_properties": index.out_properties[outgoing],
    }
    return index.altered(columns)
